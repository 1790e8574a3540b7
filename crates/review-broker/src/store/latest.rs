//! Reviews in the order in which their present proposals were made.

use rusqlite::Connection;

use super::sql::{Result, select};
use super::{records, reviews};
use crate::{Proposal, Review};

pub(crate) fn before(db: &Connection, before: i64, limit: u32) -> Result<Vec<(Review, Proposal)>> {
    let sql = "SELECT review_id FROM proposals
               WHERE id < ?1 AND id = (SELECT proposal_id FROM reviews WHERE id = review_id)
               ORDER BY id DESC LIMIT ?2 + 0";
    select(db, sql, (before, limit), |row| {
        let review = reviews::get(db, &row.get::<String>()?)?;
        let proposal = records::proposal(db, review.proposal_id)?;
        Ok((review, proposal))
    })
}

/// The review to which a pull request was last proposed.
pub(crate) fn of_pull_request(db: &Connection, url: &str) -> Result<Option<String>> {
    let sql = "SELECT review_id FROM proposals
               WHERE lower(commits ->> 'pull_request') = lower(?1) ORDER BY id DESC LIMIT 1";
    Ok(select(db, sql, [url], |row| row.get())?.pop())
}
