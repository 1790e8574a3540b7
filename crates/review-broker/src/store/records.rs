//! The rows that make up a review's history. On the way in, a record's `id` is ignored.

use rusqlite::{Connection, params};
use serde_json::Value;

use super::sql::{Columns, Result, insert, select, to_json};
use super::{diffs, findings, format, reviews};
use crate::call::{Failure, Usage};
use crate::{
    Attempt, CounterPatch, Decision, Error, Event, History, Message, Origin, PatchStatus, Proposal,
    ReviewerTotals, Verdict,
};

pub(crate) fn history(db: &Connection, id: &str) -> Result<History> {
    Ok(History {
        proposals: select(
            db,
            &format!("{PROPOSAL} review_id = ?1 ORDER BY id"),
            [id],
            |row| read_proposal(db, row),
        )?,
        verdicts: verdicts(db, id)?,
        messages: messages(db, id)?,
        findings: findings::of_review(db, id)?,
        counter_patches: counter_patches(db, id)?,
        attempts: attempts(db, id)?,
        review: reviews::get(db, id)?,
    })
}

const PROPOSAL: &str = "SELECT id, round, intent, description, diff_id, from_counter_patch, created_at, commits FROM proposals WHERE";

fn read_proposal(db: &Connection, row: &mut Columns<'_>) -> Result<Proposal> {
    Ok(Proposal {
        id: row.get()?,
        round: row.get()?,
        intent: row.get()?,
        description: row.get()?,
        diff: row
            .get::<Option<i64>>()?
            .map(|id| diffs::summary(db, id))
            .transpose()?,
        from_counter_patch: row.get()?,
        created_at: row.time()?,
        commits: row.json()?,
    })
}

pub(crate) fn proposal(db: &Connection, id: i64) -> Result<Proposal> {
    let mut found = select(db, &format!("{PROPOSAL} id = ?1"), [id], |row| {
        read_proposal(db, row)
    })?;
    found
        .pop()
        .ok_or_else(|| Error::storage(format!("proposal {id} is missing")).into())
}

/// `retry` is the idempotency key, and the fingerprint of the submission that carried it.
pub(crate) fn add_proposal(
    db: &Connection,
    review_id: &str,
    it: &Proposal,
    retry: Option<(&str, &str)>,
) -> Result<i64> {
    let (key, fingerprint) = retry.unzip();
    insert(
        db,
        "INSERT INTO proposals (review_id, round, intent, description, diff_id, from_counter_patch,
             created_at, retry_key, fingerprint, commits) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            review_id,
            it.round,
            it.intent,
            it.description,
            it.diff.as_ref().map(|diff| diff.id),
            it.from_counter_patch,
            it.created_at.as_millisecond(),
            key,
            fingerprint,
            it.commits.as_ref().map(to_json).transpose()?,
        ],
    )
}

/// The review, proposal and fingerprint that were stored under an idempotency key.
pub(crate) fn keyed(db: &Connection, key: &str) -> Result<Option<(String, i64, String)>> {
    let sql = "SELECT review_id, id, fingerprint FROM proposals WHERE retry_key = ?1";
    Ok(select(db, sql, [key], |row| {
        Ok((row.get()?, row.get()?, row.get()?))
    })?
    .pop())
}

pub(crate) fn verdicts(db: &Connection, review_id: &str) -> Result<Vec<Verdict>> {
    let sql =
        "SELECT id, round, proposal_id, decision, reason, reviewer, origin, skipped, overrules,
                   created_at FROM verdicts WHERE review_id = ?1 ORDER BY id";
    select(db, sql, [review_id], |row| {
        Ok(Verdict {
            id: row.get()?,
            round: row.get()?,
            proposal_id: row.get()?,
            decision: row.word()?,
            reason: row.get()?,
            reviewer: row.get()?,
            origin: row.optional_word()?,
            skipped: row.json()?,
            overrules: row.get()?,
            created_at: row.time()?,
        })
    })
}

pub(crate) fn add_verdict(db: &Connection, review_id: &str, it: &Verdict) -> Result<i64> {
    insert(
        db,
        "INSERT INTO verdicts (review_id, round, proposal_id, decision, reason, reviewer, origin,
             skipped, overrules, created_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            review_id,
            it.round,
            it.proposal_id,
            it.decision.as_str(),
            it.reason,
            it.reviewer,
            it.origin.map(Origin::as_str),
            to_json(&it.skipped)?,
            it.overrules,
            it.created_at.as_millisecond(),
        ],
    )
}

pub(crate) fn messages(db: &Connection, review_id: &str) -> Result<Vec<Message>> {
    let sql = "SELECT id, round, sender_role, author, origin, body, metadata, created_at,
                   finding_id, lists_findings
               FROM messages WHERE review_id = ?1 ORDER BY seq";
    select(db, sql, [review_id], |row| {
        Ok(Message {
            id: row.get()?,
            round: row.get()?,
            role: row.word()?,
            author: row.get()?,
            origin: row.optional_word()?,
            body: row.get()?,
            metadata: row.get()?,
            created_at: row.time()?,
            finding_id: row.get()?,
            lists_findings: row.get()?,
        })
    })
}

/// The undecided reviews of a project that have no diff. The one that moved last comes first.
pub(crate) fn undecided_plans(db: &Connection, project: Option<&str>) -> Result<Vec<String>> {
    let sql = "SELECT id FROM reviews WHERE status IN ('pending', 'claimed', 'in_review')
                   AND diff_sha256 IS NULL AND project IS ?1 ORDER BY cursor DESC";
    select(db, sql, [project], |row| row.get())
}

/// A message keeps the id that it comes with.
pub(crate) fn add_message(db: &Connection, review_id: &str, it: &Message) -> Result<i64> {
    insert(
        db,
        "INSERT INTO messages (review_id, id, round, sender_role, author, origin, body, metadata,
             created_at, finding_id, lists_findings) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            review_id,
            it.id,
            it.round,
            it.role.as_str(),
            it.author,
            it.origin.map(Origin::as_str),
            it.body,
            it.metadata,
            it.created_at.as_millisecond(),
            it.finding_id,
            it.lists_findings,
        ],
    )
}

pub(crate) fn counter_patches(db: &Connection, review_id: &str) -> Result<Vec<CounterPatch>> {
    let sql = "SELECT id, round, verdict_id, status, diff_id, created_at
               FROM counter_patches WHERE review_id = ?1 ORDER BY id";
    select(db, sql, [review_id], |row| {
        Ok(CounterPatch {
            id: row.get()?,
            round: row.get()?,
            verdict_id: row.get()?,
            status: row.word()?,
            diff: diffs::summary(db, row.get()?)?,
            created_at: row.time()?,
        })
    })
}

pub(crate) fn add_counter_patch(
    db: &Connection,
    review_id: &str,
    it: &CounterPatch,
) -> Result<i64> {
    insert(
        db,
        "INSERT INTO counter_patches (review_id, round, verdict_id, status, diff_id, created_at)
         VALUES (?, ?, ?, ?, ?, ?)",
        params![
            review_id,
            it.round,
            it.verdict_id,
            it.status.as_str(),
            it.diff.id,
            it.created_at.as_millisecond()
        ],
    )
}

/// Records what became of the review's pending counter-patch.
pub(crate) fn settle_counter_patch(
    db: &Connection,
    review_id: &str,
    status: PatchStatus,
) -> Result<()> {
    let sql = "UPDATE counter_patches SET status = ?2 WHERE review_id = ?1 AND status = 'pending'";
    db.execute(sql, [review_id, status.as_str()])?;
    Ok(())
}

/// Events after a cursor, of one review or of all.
pub(crate) fn events(
    db: &Connection,
    review_id: Option<&str>,
    after: i64,
    limit: Option<usize>,
) -> Result<Vec<Event>> {
    let sql = format!(
        "SELECT id, review_id, event_type, actor, old_status, new_status, metadata, created_at
         FROM audit_events WHERE {} AND id > ?2 ORDER BY id LIMIT ?3 + 0",
        if review_id.is_some() {
            "review_id = ?1"
        } else {
            "?1 IS NULL"
        }
    );
    let limit = limit
        .and_then(|limit| i64::try_from(limit).ok())
        .unwrap_or(-1);
    select(db, &sql, params![review_id, after, limit], |row| {
        Ok(Event {
            id: row.get()?,
            review_id: row.get()?,
            event_type: row.get()?,
            actor: row.get()?,
            old_status: row.get()?,
            new_status: row.get()?,
            metadata: loose_json(row.text()?),
            created_at: row.time()?,
        })
    })
}

pub(crate) fn add_event(db: &Connection, it: &Event) -> Result<i64> {
    insert(
        db,
        "INSERT INTO audit_events (review_id, event_type, actor, old_status, new_status, metadata,
             created_at, format) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            it.review_id,
            it.event_type,
            it.actor,
            it.old_status,
            it.new_status,
            (!it.metadata.is_null()).then(|| it.metadata.to_string()),
            it.created_at.as_millisecond(),
            format::CURRENT,
        ],
    )
}

/// The id of the latest event, or 0.
pub(crate) fn cursor(db: &Connection) -> Result<i64> {
    let mut statement = db.prepare_cached("SELECT ifnull(max(id), 0) FROM audit_events")?;
    Ok(statement.query_row([], |row| row.get(0))?)
}

/// Stored metadata: parsed if it is JSON, and the text itself otherwise.
pub(crate) fn loose_json(text: Option<&str>) -> Value {
    text.map_or(Value::Null, |text| {
        serde_json::from_str(text).unwrap_or_else(|_| text.into())
    })
}

const ATTEMPT: &str =
    "SELECT id, review_id, round, reviewer, model, verdict_id, failure, calls, usage, seconds,
                           created_at, decision, whole_reader FROM attempts";

fn read_attempt(row: &mut Columns<'_>) -> Result<Attempt> {
    Ok(Attempt {
        id: row.get()?,
        review_id: row.get()?,
        round: row.get()?,
        reviewer: row.get()?,
        model: row.get()?,
        verdict_id: row.get()?,
        failure: row.json()?,
        calls: row.get()?,
        usage: row.json()?,
        seconds: row.get()?,
        created_at: row.time()?,
        decision: row.optional_word()?,
        whole_reader: row.get()?,
    })
}

pub(crate) fn attempts(db: &Connection, review_id: &str) -> Result<Vec<Attempt>> {
    select(
        db,
        &format!("{ATTEMPT} WHERE review_id = ?1 ORDER BY id"),
        [review_id],
        read_attempt,
    )
}

pub(crate) fn latest_attempts(db: &Connection, limit: u32) -> Result<Vec<Attempt>> {
    select(
        db,
        &format!("{ATTEMPT} ORDER BY id DESC LIMIT ?1 + 0"),
        [limit],
        read_attempt,
    )
}

/// gdd 0.1.0 wrote no `unpriced_calls`.
pub(crate) fn attempts_before_ledger(db: &Connection) -> Result<Vec<Attempt>> {
    let sql = format!("{ATTEMPT} WHERE calls > 0 AND usage ->> 'unpriced_calls' IS NULL");
    select(db, &sql, [], read_attempt)
}

pub(crate) fn reviewer_totals(db: &Connection) -> Result<Vec<ReviewerTotals>> {
    // Tokens are summed as reals, because a sum of integers fails when it overflows.
    let sql = "SELECT reviewer, count(*), total(failure ->> 'class' NOT IN (?1, ?2)),
                   sum(usage ->> 'input_tokens' * 1.0), sum(usage ->> 'output_tokens' * 1.0),
                   sum(usage ->> 'cost_usd'),
                   total(ifnull(usage ->> 'unpriced_calls', calls * (usage ->> 'cost_usd' IS NULL))),
                   total(usage ->> 'estimated_calls')
               FROM attempts GROUP BY reviewer ORDER BY reviewer";
    select(db, sql, Failure::BLAMELESS, |row| {
        Ok(ReviewerTotals {
            reviewer: row.get()?,
            turns: row.get::<f64>()? as u64,
            failures: row.get::<f64>()? as u64,
            usage: Usage {
                input_tokens: row.get::<Option<f64>>()?.map(|it| it as u64),
                output_tokens: row.get::<Option<f64>>()?.map(|it| it as u64),
                cost_usd: row.get()?,
                unpriced_calls: row.get::<f64>()? as u64,
                estimated_calls: row.get::<f64>()? as u64,
            },
        })
    })
}

pub(crate) fn add_attempt(db: &Connection, review_id: &str, it: &Attempt) -> Result<i64> {
    insert(
        db,
        "INSERT INTO attempts (review_id, round, reviewer, model, verdict_id, failure, calls, usage,
             seconds, created_at, decision, whole_reader) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            review_id,
            it.round,
            it.reviewer,
            it.model,
            it.verdict_id,
            it.failure.as_ref().map(to_json).transpose()?,
            it.calls,
            to_json(&it.usage)?,
            it.seconds,
            it.created_at.as_millisecond(),
            it.decision.map(Decision::as_str),
            it.whole_reader,
        ],
    )
}

/// Ties to a verdict the attempt in which a panel's member gave its answer, while another member had
/// none. Returns that attempt's id, if there is one.
pub(crate) fn adopt_attempt(db: &Connection, attempt: &Attempt) -> Result<Option<i64>> {
    let sql =
        "UPDATE attempts SET verdict_id = ?4, decision = ?5 WHERE review_id = ?1 AND round = ?2
                   AND reviewer = ?3 AND verdict_id IS NULL AND decision IS NOT NULL RETURNING id";
    let decision = attempt.decision.map(Decision::as_str);
    let values = params![
        attempt.review_id,
        attempt.round,
        attempt.reviewer,
        attempt.verdict_id,
        decision
    ];
    Ok(select(db, sql, values, |row| row.get())?.pop())
}
