//! Reviewers' answers on the parts of a change, kept so that no part is paid for twice.

use gdd_reviewer::{Finding, Opinion, Recheck};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::sql::{Result, insert, select, to_json};

#[derive(Serialize, Deserialize)]
struct StoredOpinion {
    approves: bool,
    summary: Option<String>,
    findings: Vec<Finding>,
    suppressed: Vec<Finding>,
    rechecks: Vec<(i64, Recheck)>,
}

pub(crate) fn get(db: &Connection, review_id: &str, key: &str) -> Result<Option<Opinion>> {
    let sql = "SELECT opinion FROM finished_parts WHERE review_id = ? AND key = ?";
    let stored: Option<StoredOpinion> = select(db, sql, [review_id, key], |row| row.json())?.pop();
    Ok(stored.map(|stored| {
        let mut opinion = Opinion::default();
        opinion.approves = stored.approves;
        opinion.summary = stored.summary;
        opinion.findings = stored.findings;
        opinion.suppressed = stored.suppressed;
        opinion.rechecks = stored.rechecks;
        opinion
    }))
}

pub(crate) fn add(db: &Connection, review_id: &str, key: &str, opinion: Opinion) -> Result<()> {
    let stored = to_json(&StoredOpinion {
        approves: opinion.approves,
        summary: opinion.summary,
        findings: opinion.findings,
        suppressed: opinion.suppressed,
        rechecks: opinion.rechecks,
    })?;
    let sql = "INSERT OR IGNORE INTO finished_parts (review_id, key, opinion) VALUES (?, ?, ?)";
    insert(db, sql, [review_id, key, &stored]).map(drop)
}

pub(crate) fn any(db: &Connection, review_id: &str) -> Result<bool> {
    let sql = "SELECT 1 FROM finished_parts WHERE review_id = ? LIMIT 1";
    Ok(db.prepare_cached(sql)?.exists([review_id])?)
}

pub(crate) fn clear(db: &Connection, review_id: &str) -> Result<()> {
    let sql = "DELETE FROM finished_parts WHERE review_id = ?";
    db.prepare_cached(sql)?.execute([review_id])?;
    Ok(())
}
