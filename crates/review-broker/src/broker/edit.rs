//! One transaction on one review: run the state machine, log, store, wake the waiters.

use jiff::Timestamp;
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::lifecycle::{self, Move};
use crate::rules::Rules;
use crate::store::{self, Result, records, reviews};
use crate::{
    Broker, Code, Decision, Error, Event, PatchStatus, Review, Status, Verdict, admission,
};

pub(crate) struct Edit<'a> {
    pub(crate) db: &'a Connection,
    pub(crate) review: Review,
    pub(crate) now: Timestamp,
    pub(crate) rules: Rules,
    /// The status that the log last recorded; `None` for a review that is being created.
    logged: Option<Status>,
    /// Whether this transaction has logged an event.
    has_logged: bool,
}

impl Broker {
    /// Changes a stored review. Returns it as it then stands, with what `work` returned.
    pub(crate) fn edit<T>(
        &self,
        id: &str,
        work: impl FnOnce(&mut Edit<'_>) -> Result<T>,
    ) -> Result<(Review, T), Error> {
        let start = |db: &Connection| Ok((reviews::get(db, id)?, true, ()));
        self.transact(start, |edit, ()| work(edit))
    }

    /// Logs events of the reviewer pool, which belong to no review.
    pub(crate) fn log_pool(&self, events: Vec<(&str, Value)>) -> Result<(), Error> {
        self.shared.store.write(|db| {
            events.into_iter().try_for_each(|(event_type, metadata)| {
                let event = Event {
                    id: 0,
                    review_id: None,
                    event_type: event_type.to_owned(),
                    actor: Some("pool-manager".to_owned()),
                    old_status: None,
                    new_status: None,
                    metadata,
                    created_at: store::now(),
                };
                records::add_event(db, &event).map(drop)
            })
        })
    }

    /// As [`Broker::edit`], for the review that `start` gives. It also says whether that is stored
    /// already, and may pass something on to `work`.
    pub(super) fn transact<S, T>(
        &self,
        start: impl FnOnce(&Connection) -> Result<(Review, bool, S)>,
        work: impl FnOnce(&mut Edit<'_>, S) -> Result<T>,
    ) -> Result<(Review, T), Error> {
        let (review, has_logged, value) = self.shared.store.write(|db| {
            let (review, stored, passed) = start(db)?;
            let logged = stored.then_some(review.status);
            let mut edit = Edit {
                db,
                review,
                now: store::now(),
                rules: self.rules,
                logged,
                has_logged: false,
            };
            let value = work(&mut edit, passed)?;
            if !stored {
                reviews::insert(db, &edit.review)?;
            } else if edit.has_logged {
                reviews::update(db, &edit.review)?;
            }
            Ok((edit.review, edit.has_logged, value))
        })?;
        if has_logged {
            self.shared.notifier.notify(review.cursor);
        }
        Ok((review, value))
    }
}

impl Edit<'_> {
    /// Makes a move, which [`Edit::log`] must then record.
    pub(crate) fn step(&mut self, step: Move<'_>) -> Result<()> {
        let next = lifecycle::next(&self.review, step, self.rules)?;
        self.refuse_if_cancelled(step)?;
        let judge = match step {
            Move::Claim(actor) | Move::TakeOver(actor) => Some(actor.origin),
            // A person may have said no in another review since the claim.
            Move::Verdict {
                ticket,
                decision: Decision::Approved,
                ..
            } => Some(ticket.origin),
            _ => None,
        };
        if judge.is_some_and(|origin| !self.rules.is_person(origin))
            && let Some(why) = admission::barrier(self.db, &self.review, self.rules)?
        {
            return Err(lifecycle::waits_for_person(&why).into());
        }
        let replaced = matches!(
            step,
            Move::Verdict {
                has_patch: true,
                ..
            }
        );
        let fate = next
            .counter_patch_status
            .filter(|_| !replaced)
            .unwrap_or(PatchStatus::Superseded);
        if self.review.counter_patch_status == Some(PatchStatus::Pending)
            && fate != PatchStatus::Pending
        {
            records::settle_counter_patch(self.db, &self.review.id, fate)?;
        }
        self.review = next;
        Ok(())
    }

    /// Keeps a pending review for a person, if an earlier rejection stands against it.
    pub(super) fn divert_if_barred(&mut self) -> Result<()> {
        match admission::barrier(self.db, &self.review, self.rules)? {
            Some(why) => self.divert(&why),
            None => Ok(()),
        }
    }

    /// Keeps this round for a person, unless it has left the queue or is kept for one already.
    pub(super) fn divert(&mut self, why: &str) -> Result<()> {
        if self.review.status != Status::Pending || self.review.ledger.capped {
            return Ok(());
        }
        self.step(Move::Divert { why })?;
        self.note(
            "person_needed",
            lifecycle::VALIDATOR,
            json!({"reason": why}),
        )
    }

    /// Logs an event that begins a new spell in the review's present status.
    pub(crate) fn log(&mut self, event_type: &str, actor: &str, metadata: Value) -> Result<()> {
        let (from, to) = (self.logged.replace(self.review.status), self.review.status);
        self.review
            .tally
            .count(event_type, from, to, self.now.as_millisecond());
        self.append(event_type, actor, (from, Some(to)), metadata)
    }

    /// Logs an event that says nothing of the status.
    pub(crate) fn note(&mut self, event_type: &str, actor: &str, metadata: Value) -> Result<()> {
        self.append(event_type, actor, (None, None), metadata)
    }

    /// Whether a move has changed the status since the log last recorded it.
    pub(super) fn has_moved(&self) -> bool {
        self.logged != Some(self.review.status)
    }

    /// The holder has done something, so their claim's time starts again.
    pub(super) fn renew_claim(&mut self) {
        self.review.ledger.heard_at = Some(self.now.as_millisecond());
    }

    /// Refuses unless this is still the proposal under review.
    pub(super) fn require_proposal(&self, id: i64) -> Result<()> {
        if id == self.review.proposal_id {
            return Ok(());
        }
        let round = self.review.round;
        let message =
            format!("the proposal has changed since you read it; read round {round} first");
        Err(Error::new(Code::StaleRound, message).into())
    }

    fn append(
        &mut self,
        event_type: &str,
        actor: &str,
        (from, to): (Option<Status>, Option<Status>),
        metadata: Value,
    ) -> Result<()> {
        let event = Event {
            id: 0,
            review_id: Some(self.review.id.clone()),
            event_type: event_type.to_owned(),
            actor: Some(actor.to_owned()),
            old_status: from.map(|status| status.to_string()),
            new_status: to.map(|status| status.to_string()),
            metadata,
            created_at: self.now,
        };
        self.review.cursor = records::add_event(self.db, &event)?;
        self.review.updated_at = self.now;
        self.has_logged = true;
        Ok(())
    }
}

/// A verdict by whoever holds the review, yet to be stored.
pub(super) fn new_verdict(edit: &Edit<'_>, decision: Decision, reason: Option<&str>) -> Verdict {
    Verdict {
        id: 0,
        round: edit.review.round,
        proposal_id: Some(edit.review.proposal_id),
        decision,
        reason: reason.map(str::to_owned),
        reviewer: edit.review.claimed_by.clone().unwrap_or_default(),
        origin: edit.review.verdict_origin,
        skipped: Vec::new(),
        overrules: None,
        created_at: edit.now,
    }
}
