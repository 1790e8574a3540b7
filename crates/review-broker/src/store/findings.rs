//! Findings. A row says where its finding is now, and what has become of it.

use gdd_reviewer::Anchor;
use rusqlite::{Connection, ToSql, params};

use super::sql::{Columns, Result, insert, select, to_json};
use crate::Finding;

const COLUMNS: &str =
    "round, proposal_id, verdict_id, path, line, side, severity, message, verified,
    author, origin, dismissal, created_at, end_line, quote, suggestion, second_reading, state,
    raised_by, other_wordings, earlier, raised_on, closed_in_round";
const VALUES: &str = "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18,
    ?19, ?20, ?21, ?22, ?23, ?24";

fn read(row: &mut Columns<'_>) -> Result<Finding> {
    Ok(Finding {
        id: row.get()?,
        round: row.get()?,
        proposal_id: row.get()?,
        verdict_id: row.get()?,
        path: row.get()?,
        line: row.get()?,
        side: row.word()?,
        severity: row.word()?,
        message: row.get()?,
        verified: row.get()?,
        author: row.get()?,
        origin: row.word()?,
        dismissal: row.json()?,
        created_at: row.time()?,
        end_line: row.get()?,
        quote: row.get()?,
        suggestion: row.get()?,
        check: row.json()?,
        state: row.word()?,
        raised_by: row.json()?,
        other_wordings: row.json()?,
        earlier: row.json()?,
        raised_on: row.get()?,
        closed_in_round: row.get()?,
    })
}

/// Runs a statement that takes `key` and then the [`VALUES`].
fn write(db: &Connection, sql: &str, key: &dyn ToSql, finding: &Finding) -> Result<i64> {
    insert(
        db,
        sql,
        params![
            key,
            finding.round,
            finding.proposal_id,
            finding.verdict_id,
            finding.path,
            finding.line,
            finding.side.as_str(),
            finding.severity.as_str(),
            finding.message,
            finding.verified,
            finding.author,
            finding.origin.as_str(),
            finding.dismissal.as_ref().map(to_json).transpose()?,
            finding.created_at.as_millisecond(),
            finding.end_line,
            finding.quote,
            finding.suggestion,
            finding.check.as_ref().map(to_json).transpose()?,
            finding.state.as_str(),
            to_json(&finding.raised_by)?,
            to_json(&finding.other_wordings)?,
            to_json(&finding.earlier)?,
            finding.raised_on,
            finding.closed_in_round,
        ],
    )
}

pub(crate) fn of_review(db: &Connection, review_id: &str) -> Result<Vec<Finding>> {
    let sql = format!("SELECT id, {COLUMNS} FROM findings WHERE review_id = ?1 ORDER BY id");
    select(db, &sql, [review_id], read)
}

pub(crate) fn add(db: &Connection, review_id: &str, finding: &Finding) -> Result<i64> {
    let sql = format!("INSERT INTO findings (review_id, {COLUMNS}) VALUES (?1, {VALUES})");
    write(db, &sql, &review_id, finding)
}

pub(crate) fn update(db: &Connection, finding: &Finding) -> Result<()> {
    let sql = format!("UPDATE findings SET ({COLUMNS}) = ({VALUES}) WHERE id = ?1");
    write(db, &sql, &finding.id, finding).map(drop)
}

/// Makes a dismissal hold in later reviews that have this code, or with `None` ends that.
pub(crate) fn set_anchor(db: &Connection, id: i64, anchor: Option<&Anchor>) -> Result<()> {
    let sql = "UPDATE findings SET anchor = ?2 WHERE id = ?1";
    insert(db, sql, params![id, anchor.map(to_json).transpose()?]).map(drop)
}

/// The findings on these files whose dismissal holds in later reviews.
pub(crate) fn dismissed_for_good(
    db: &Connection,
    paths: &[&String],
) -> Result<Vec<(Finding, Anchor)>> {
    let sql = format!(
        "SELECT id, {COLUMNS}, anchor FROM findings WHERE path = ?1 AND anchor IS NOT NULL"
    );
    let mut found = Vec::new();
    for path in paths {
        found.extend(select(db, &sql, [path], |row| {
            Ok((read(row)?, row.json()?))
        })?);
    }
    Ok(found)
}
