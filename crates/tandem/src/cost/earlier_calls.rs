//! Copies into the ledger what gdd 0.1.0 recorded: reviewers' turns, and councils' calls.
//!
//! A copy names its source, so copying again adds nothing. It counts towards no cap.

use gdd_review_broker::{Attempt, Broker};
use gdd_synod::{Archive, FaultKind, Status};
use jiff::SignedDuration;
use rusqlite::{Connection, params};

use super::ledger::{self, ANSWERED, End, Row};
use super::{Account, COUNCIL, REVIEW};
use crate::{CouncilError, Error};

impl Account {
    /// Adds the calls that this project recorded before there was a ledger, once.
    pub fn add_earlier_calls(&self, broker: &Broker, deliberations: &Archive) -> Result<(), Error> {
        // These come first, because a council's turn is copied only if its own calls are gone.
        let listing = deliberations.list().map_err(CouncilError::from)?;
        self.add_earlier_sessions(deliberations, &listing.sessions)?;
        self.add_earlier_turns(broker)
    }

    /// Copies the calls of each session of which the ledger has none.
    pub(crate) fn add_earlier_sessions(
        &self,
        archive: &Archive,
        sessions: &[Status],
    ) -> Result<(), Error> {
        let is_known = |db: &Connection, id: &str| {
            db.prepare_cached("SELECT 1 FROM calls WHERE session = ?")?
                .exists([id])
        };
        let known: Vec<bool> = self.read(|db| {
            let ids = sessions.iter().map(|status| &status.session_id);
            ids.map(|id| is_known(db, id)).collect()
        })?;
        let mut copies = Vec::new();
        for (place, status) in sessions.iter().enumerate() {
            if known.get(place) == Some(&true) {
                continue;
            }
            let id = &status.session_id;
            let mut calls = archive.attempts(id).map_err(CouncilError::from)?;
            // A seat that was not installed, or had no key, was sent nothing.
            calls.retain(|call| {
                let kind = call.fault.as_ref().map(|fault| fault.kind());
                !matches!(kind, Some(FaultKind::Unavailable | FaultKind::Auth))
            });
            let rows = calls.into_iter().enumerate().map(|(line, call)| Row {
                started_at: status.created_at.parse().unwrap_or_default(),
                project: self.project_name(),
                review: status.subject.clone(),
                session: Some(id.clone()),
                peer: call.provider,
                role: Some(COUNCIL.to_owned()),
                end: End {
                    outcome: (call.fault)
                        .map_or(ANSWERED.to_owned(), |fault| fault.kind().to_string()),
                    model: call.model,
                    input_tokens: call.input_tokens,
                    output_tokens: call.output_tokens,
                    cost_usd: call.cost_usd,
                    is_estimate: false,
                },
                copied_from: Some(format!("{id} line {line}")),
                calls: 1,
            });
            let rows: Vec<Row> = rows.collect();
            copies.extend((!rows.is_empty()).then_some((id, rows)));
        }
        if copies.is_empty() {
            return Ok(());
        }
        self.create_ledger()?.write(|db| {
            for (id, rows) in copies {
                // A session that is running may have made its first call meanwhile.
                if !is_known(db, id)? {
                    rows.iter()
                        .try_for_each(|row| ledger::insert(db, row).map(drop))?;
                }
            }
            Ok(())
        })
    }

    fn add_earlier_turns(&self, broker: &Broker) -> Result<(), Error> {
        let attempts = broker.attempts_before_ledger()?;
        if attempts.is_empty() {
            return Ok(());
        }
        self.create_ledger()?.write(|db| {
            for attempt in attempts {
                if attempt.reviewer != COUNCIL || !has_its_session(db, &attempt)? {
                    ledger::insert(db, &self.copy_of(attempt))?;
                }
            }
            Ok(())
        })
    }

    fn copy_of(&self, attempt: Attempt) -> Row {
        let peer = attempt.reviewer.split(':').next().unwrap_or_default();
        Row {
            started_at: attempt.created_at,
            project: self.project_name(),
            copied_from: Some(format!("{} attempt {}", attempt.review_id, attempt.id)),
            review: Some(attempt.review_id),
            session: None,
            peer: peer.to_owned(),
            role: Some(REVIEW.to_owned()),
            end: End {
                outcome: (attempt.failure).map_or(ANSWERED.to_owned(), |failure| failure.class),
                model: attempt.model,
                input_tokens: attempt.usage.input_tokens,
                output_tokens: attempt.usage.output_tokens,
                cost_usd: attempt.usage.cost_usd,
                is_estimate: false,
            },
            calls: attempt.calls,
        }
    }
}

/// Whether the ledger has the calls of a council that sat during this turn.
fn has_its_session(db: &Connection, attempt: &Attempt) -> rusqlite::Result<bool> {
    let ended = attempt.created_at.as_millisecond();
    // The turn was recorded a moment after it was timed.
    let length = SignedDuration::try_from_secs_f64(attempt.seconds + 2.0).unwrap_or_default();
    let began = ended.saturating_sub(i64::try_from(length.as_millis()).unwrap_or(i64::MAX));
    let sql = "SELECT 1 FROM calls INDEXED BY calls_by_review
               WHERE review = ? AND session IS NOT NULL AND started_at BETWEEN ? AND ?";
    db.prepare_cached(sql)?
        .exists(params![attempt.review_id, began, ended])
}
