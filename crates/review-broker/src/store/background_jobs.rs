//! The `background_jobs` table.

use rusqlite::{Connection, params};

use super::sql::{Result, insert, select};
use crate::{BackgroundJob, Review};

/// A job lapses with a verdict, a revision or a hand-over to a person, whoever brings that about.
const WANTED: &str = "FROM background_jobs AS job JOIN reviews ON reviews.id = job.review_id
    WHERE reviews.proposal_id = job.proposal_id AND status IN ('pending', 'claimed')
      AND needs_person IS NULL
      AND NOT EXISTS (SELECT 1 FROM audit_events AS event
                      WHERE event.review_id = job.review_id AND event.id > job.id
                        AND event.new_status IN ('approved', 'changes_requested'))";

/// The jobs that have not lapsed, oldest first.
pub(crate) fn wanted(db: &Connection) -> Result<Vec<BackgroundJob>> {
    let sql = format!("SELECT job.id, job.review_id, starts, note {WANTED} ORDER BY job.id");
    select(db, &sql, [], |row| {
        Ok(BackgroundJob {
            id: row.get()?,
            review_id: row.get()?,
            starts: row.get()?,
            note: row.get()?,
        })
    })
}

/// Adds a job under the id of the review's latest event, and clears away those that have lapsed.
pub(crate) fn add(db: &Connection, review: &Review, note: &str) -> Result<()> {
    let lapsed = format!("DELETE FROM background_jobs WHERE id NOT IN (SELECT job.id {WANTED})");
    db.execute(&lapsed, [])?;
    let sql = "INSERT OR REPLACE INTO background_jobs (id, review_id, proposal_id, note)
               VALUES (?, ?, ?, ?)";
    let values = params![review.cursor, review.id, review.proposal_id, note];
    insert(db, sql, values).map(drop)
}

pub(crate) fn count_start(db: &Connection, id: i64) -> Result<()> {
    let sql = "UPDATE background_jobs SET starts = starts + 1 WHERE id = ?";
    db.execute(sql, [id])?;
    Ok(())
}

pub(crate) fn remove(db: &Connection, id: i64) -> Result<()> {
    db.execute("DELETE FROM background_jobs WHERE id = ?", [id])?;
    Ok(())
}

pub(crate) fn remove_for_review(db: &Connection, id: &str) -> Result<()> {
    db.execute("DELETE FROM background_jobs WHERE review_id = ?", [id])?;
    Ok(())
}
