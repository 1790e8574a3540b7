//! Turns a database of the Python broker, of any generation, into the current format.
//!
//! Its generations differ only in which tables and columns exist, so everything is read by name
//! and whatever is missing takes its default. The `reviewers` table is left as it is.

use jiff::Timestamp;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};

use super::diffs::Hashed;
use super::sql::{Result, insert, instant};
use super::{format, records, reviews};
use crate::diff::{Basis, Change};
use crate::ledger::Ledger;
use crate::lifecycle::VALIDATOR;
use crate::stats::Tally;
use crate::{
    CounterPatch, Decision, Event, Identity, Message, PatchStatus, Priority, Proposal, Review,
    Role, Status, StoredDiff, Verdict,
};

pub(super) fn recognises(db: &Connection) -> Result<bool> {
    let sql = "SELECT count(*) = 4 FROM pragma_table_info('reviews')
               WHERE name IN ('id', 'status', 'intent', 'agent_type')";
    Ok(db.query_row(sql, [], |row| row.get(0))?)
}

pub(super) fn from_python(db: &Connection) -> Result<()> {
    let mut present = Vec::new();
    for table in ["audit_events", "messages", "reviews"] {
        if db.table_exists(None, table)? {
            db.execute_batch(&format!("ALTER TABLE {table} RENAME TO python_{table}"))?;
            present.push(table);
        }
    }
    format::create(db)?;
    // Reviews come last, because each is completed from its events and messages.
    for table in &present {
        let mut statement = db.prepare(&format!("SELECT * FROM python_{table} ORDER BY rowid"))?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            match *table {
                "audit_events" => copy_event(db, Old(row))?,
                "messages" => copy_message(db, Old(row))?,
                _ => copy_review(db, Old(row))?,
            }
        }
    }
    let sql = "INSERT INTO bookmarks (name, event, format) VALUES ('', ?1, ?2)";
    db.execute(sql, (records::cursor(db)?, format::CURRENT))?;
    present
        .iter()
        .try_for_each(|table| Ok(db.execute_batch(&format!("DROP TABLE python_{table}"))?))
}

/// A row whose columns may be missing, or hold another type than they should.
#[derive(Clone, Copy)]
struct Old<'a>(&'a Row<'a>);

impl Old<'_> {
    fn bytes(self, column: &str) -> Option<Vec<u8>> {
        match self.0.get_ref(column).ok()? {
            ValueRef::Null => None,
            ValueRef::Integer(number) => Some(number.to_string().into_bytes()),
            ValueRef::Real(number) => Some(number.to_string().into_bytes()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(bytes.to_vec()),
        }
    }

    fn text(self, column: &str) -> Option<String> {
        self.bytes(column)
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    fn required(self, column: &str) -> String {
        self.text(column).unwrap_or_default()
    }

    fn parsed<T: std::str::FromStr>(self, column: &str) -> Option<T> {
        self.text(column)?.parse().ok()
    }

    /// Times are UTC, with or without the `Z`.
    fn time(self, column: &str) -> Option<Timestamp> {
        let text = self.text(column)?;
        let time: Timestamp = text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
        Some(instant(time.as_millisecond()))
    }
}

fn copy_event(db: &Connection, old: Old<'_>) -> Result<()> {
    let sql = "INSERT INTO audit_events (id, review_id, event_type, actor, old_status, new_status,
                   metadata, created_at, format) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    let values = rusqlite::params![
        old.parsed::<i64>("id"),
        old.text("review_id"),
        old.required("event_type"),
        old.text("actor"),
        old.text("old_status"),
        old.text("new_status"),
        old.text("metadata"),
        old.time("created_at").unwrap_or_default().as_millisecond(),
        format::CURRENT,
    ];
    insert(db, sql, values).map(drop)
}

fn copy_message(db: &Connection, old: Old<'_>) -> Result<()> {
    let message = Message {
        id: old.required("id"),
        round: old.parsed("round").unwrap_or(1),
        role: old.parsed("sender_role").unwrap_or(Role::Reviewer),
        author: None,
        origin: None,
        body: old.required("body"),
        metadata: old.text("metadata"),
        created_at: old.time("created_at").unwrap_or_default(),
        finding_id: None,
        lists_findings: false,
    };
    records::add_message(db, &old.required("review_id"), &message).map(drop)
}

fn copy_review(db: &Connection, old: Old<'_>) -> Result<()> {
    let id = old.required("id");
    let events = records::events(db, Some(&id), 0, None)?;
    let status = old.parsed("status").unwrap_or(Status::Pending);
    let round = old.parsed("current_round").unwrap_or(1);
    let created_at = old.time("created_at").unwrap_or_default();
    let updated_at = old.time("updated_at").unwrap_or(created_at);

    let revised = events
        .iter()
        .rfind(|event| event.event_type == "review_revised");
    let proposal = Proposal {
        id: 0,
        round,
        intent: old.required("intent"),
        description: old.text("description"),
        diff: copy_diff(db, old, "diff", "affected_files")?,
        commits: None,
        from_counter_patch: None,
        created_at: revised.map_or(created_at, |event| event.created_at),
    };
    // Early versions also closed rejected reviews, so only the log can show an approval.
    let closed_approved = |event: &Event| {
        event.event_type == "review_closed" && event.old_status.as_deref() == Some("approved")
    };
    let mut review = Review {
        proposal_id: records::add_proposal(db, &id, &proposal, None)?,
        diff_sha256: proposal.diff.map(|diff| diff.sha256),
        intent: proposal.intent,
        status,
        approved: status == Status::Approved
            || (status == Status::Closed && events.iter().any(closed_approved)),
        identity: Identity {
            agent_type: old.required("agent_type"),
            agent_role: old.required("agent_role"),
            phase: old.required("phase"),
            plan: old.text("plan"),
            task: old.text("task"),
        },
        project: old.text("project"),
        category: old.text("category"),
        priority: old.parsed("priority").unwrap_or(Priority::Normal),
        round,
        assigned_to: None,
        claimed_by: old.text("claimed_by"),
        claim_generation: old.parsed("claim_generation").unwrap_or(0),
        verdict_reason: old.text("verdict_reason"),
        verdict_origin: None,
        counter_patch_status: old.parsed("counter_patch_status"),
        needs_person: None,
        cursor: events.last().map_or(0, |event| event.id),
        created_at,
        updated_at,
        ledger: Ledger::default(),
        tally: tally(&events),
        id,
    };
    review.ledger = ledger(&review, &events, &records::messages(db, &review.id)?);

    let mut verdict_id = None;
    for verdict in verdicts(&review, &events) {
        verdict_id = Some(records::add_verdict(db, &review.id, &verdict)?);
    }
    if let Some(diff) = copy_diff(db, old, "counter_patch", "counter_patch_affected_files")? {
        let status = *review
            .counter_patch_status
            .get_or_insert(PatchStatus::Pending);
        let patch = CounterPatch {
            id: 0,
            round,
            verdict_id,
            status,
            diff,
            created_at: updated_at,
        };
        records::add_counter_patch(db, &review.id, &patch)?;
    }
    reviews::insert(db, &review)
}

/// The diff is kept unchecked, since the files that it was written against are not known.
fn copy_diff(db: &Connection, old: Old<'_>, text: &str, files: &str) -> Result<Option<StoredDiff>> {
    let Some(text) = old.bytes(text) else {
        return Ok(None);
    };
    let change =
        Change::unchecked(&text).unwrap_or(Change::from_parts(text, Vec::new(), Basis::Unchecked));
    let mut diff = Hashed::new(change, None);
    if diff.summary.files.is_empty() {
        diff.summary.files = serde_json::from_str(&old.required(files)).unwrap_or_default();
        let paths = diff.summary.files.iter().map(|file| file.path.clone());
        diff.transitions = paths.map(|path| (path, None)).collect();
    }
    diff.insert(db).map(Some)
}

fn tally(events: &[Event]) -> Tally {
    let (mut tally, mut from) = (Tally::default(), None);
    for event in events {
        if let Some(to) = event
            .new_status
            .as_deref()
            .and_then(|word| word.parse().ok())
        {
            tally.count(
                &event.event_type,
                from.replace(to),
                to,
                event.created_at.as_millisecond(),
            );
        }
    }
    tally
}

fn ledger(review: &Review, events: &[Event], messages: &[Message]) -> Ledger {
    let claims = events
        .iter()
        .filter(|event| event.event_type == "review_claimed");
    let mut claimants: Vec<String> = claims.filter_map(|event| event.actor.clone()).collect();
    if claimants.is_empty() {
        // With no log, any earlier claim must be taken for the holder's own.
        let had_earlier = review.round > 1 || review.claim_generation > 1;
        let claims = usize::from(had_earlier) + usize::from(review.claimed_by.is_some());
        claimants = vec![review.claimed_by.clone().unwrap_or_default(); claims];
    }
    let resets_turn =
        |event: &&Event| decision(event).is_some() || event.event_type == "review_revised";
    let mut since_reset = events.iter().rev().take_while(|event| !resets_turn(event));
    let spoken = if events.is_empty() {
        review.status.is_claimed()
    } else {
        since_reset.any(|event| event.event_type == "message_sent")
    };
    Ledger {
        claimants,
        last_speaker: messages
            .last()
            .filter(|_| spoken)
            .map(|message| message.role),
        patch_generation: -1,
        ..Ledger::default()
    }
}

fn decision(event: &Event) -> Option<Decision> {
    match event.event_type.as_str() {
        "verdict_submitted" | "review_auto_rejected" => event.new_status.as_deref()?.parse().ok(),
        "verdict_comment" => Some(Decision::Comment),
        _ => None,
    }
}

/// The verdicts that the log tells of. Only the last one's reason was ever kept in full.
fn verdicts(review: &Review, events: &[Event]) -> Vec<Verdict> {
    let verdict = |decision, round, reviewer: Option<&str>, created_at| Verdict {
        id: 0,
        round,
        proposal_id: (round == review.round).then_some(review.proposal_id),
        decision,
        reason: None,
        reviewer: reviewer.unwrap_or("reviewer").to_owned(),
        origin: None,
        skipped: Vec::new(),
        overrules: None,
        created_at,
    };
    // Counted back from the present, because the log may have begun after the first round.
    let revisions = events
        .iter()
        .filter(|event| event.event_type == "review_revised")
        .count();
    let mut round = review
        .round
        .saturating_sub(u32::try_from(revisions).unwrap_or(u32::MAX))
        .max(1);
    let (mut found, mut holder) = (Vec::new(), None);
    for event in events {
        match event.event_type.as_str() {
            "review_revised" => round = review.round.min(round.saturating_add(1)),
            "review_claimed" => holder = event.actor.as_deref(),
            "review_auto_rejected" => holder = Some(VALIDATOR),
            _ => {}
        }
        found.extend(decision(event).map(|decision| Verdict {
            reason: event.metadata["reason"].as_str().map(str::to_owned),
            ..verdict(decision, round, holder, event.created_at)
        }));
    }
    if found.last().is_none_or(|last| last.round != review.round) {
        let unlogged = match review.status {
            Status::Approved => Some(Decision::Approved),
            Status::ChangesRequested => Some(Decision::ChangesRequested),
            _ => review.verdict_reason.as_ref().map(|_| Decision::Comment),
        };
        let holder = review.claimed_by.as_deref();
        found.extend(unlogged.map(|it| verdict(it, review.round, holder, review.updated_at)));
    }
    if let Some(last) = found.last_mut().filter(|last| last.round == review.round) {
        last.reason = review.verdict_reason.clone().or(last.reason.take());
    }
    found
}
