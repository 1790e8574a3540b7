//! Finds the verdicts on some bytes, across all reviews.

use rusqlite::{Connection, params};

use super::sql::{Result, select};
use crate::transitions::Version;
use crate::{Decision, Origin, Proposal};

/// A rejection, or an approval that has not been withdrawn.
#[derive(Debug, Clone)]
pub(crate) struct PastVerdict {
    pub(crate) verdict_id: i64,
    pub(crate) review_id: String,
    /// 0 for a plan.
    pub(crate) diff_id: i64,
    pub(crate) decision: Decision,
    pub(crate) origin: Origin,
}

const HAS_VERSION: &str = "p.diff_id IN (
    SELECT diff_id FROM steps WHERE path = ?1 AND after IN (?2, ?3)
    UNION ALL SELECT diff_id FROM steps WHERE path = ?1 AND after_lf IN (?2, ?3))";

/// The rulings on proposals that leave a file in this version, oldest first.
pub(crate) fn on_version(
    db: &Connection,
    path: &str,
    version: &Version,
) -> Result<Vec<PastVerdict>> {
    let [exact, with_lf] = version.names();
    rulings(db, HAS_VERSION, params![path, exact, with_lf])
}

/// The rulings on plans with this one's text, or on diffs with this one's text if either of the two
/// is unchecked. Oldest first.
pub(crate) fn on_text(db: &Connection, proposal: &Proposal) -> Result<Vec<PastVerdict>> {
    let Some(diff) = &proposal.diff else {
        let same_plan = "p.diff_id IS NULL AND coalesce(p.description, p.intent) = ?1";
        let text = proposal.description.as_ref().unwrap_or(&proposal.intent);
        return rulings(db, same_plan, [text]);
    };
    let Some(file) = diff.files.first() else {
        return Ok(Vec::new());
    };
    let among = match file.before.is_none() && file.after.is_none() {
        true => "",
        false => "AND s.after IS NULL",
    };
    let same_diff = format!(
        "p.diff_id IN (SELECT d.id FROM steps s JOIN diffs d ON d.id = s.diff_id
                       WHERE s.path = ?1 {among} AND d.sha256 = ?2)"
    );
    rulings(db, &same_diff, [&file.path, &diff.sha256])
}

/// The broker's own check of a diff has no origin, and is no ruling.
fn query(proposals: &str) -> String {
    format!(
        "SELECT v.id, v.review_id, ifnull(p.diff_id, 0), v.decision, v.origin FROM proposals p
         CROSS JOIN verdicts v ON v.review_id = p.review_id AND v.proposal_id = p.id
         CROSS JOIN reviews r ON r.id = p.review_id
         WHERE {proposals} AND v.origin NOTNULL AND (v.decision = 'changes_requested'
             OR v.decision = 'approved' AND (r.approved OR r.status != 'closed'))"
    )
}

fn rulings(
    db: &Connection,
    proposals: &str,
    values: impl rusqlite::Params,
) -> Result<Vec<PastVerdict>> {
    let mut rulings = select(db, &query(proposals), values, |row| {
        Ok(PastVerdict {
            verdict_id: row.get()?,
            review_id: row.get()?,
            diff_id: row.get()?,
            decision: row.word()?,
            origin: row.word()?,
        })
    })?;
    rulings.sort_by_key(|ruling| ruling.verdict_id);
    Ok(rulings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rulings_on_a_version_are_found_by_index() {
        let db = crate::store::open::memory().unwrap();
        let sql = format!("EXPLAIN QUERY PLAN {}", query(HAS_VERSION));
        let plan = select(&db, &sql, ["", "", ""], |row| {
            Ok(row.row.get::<_, String>(3)?)
        });
        let plan = plan.unwrap().join("\n");
        let indexes = ["steps_by_end ", "steps_by_end_lf ", "proposals_by_diff "];
        assert!(
            indexes.iter().all(|index| plan.contains(index)) && !plan.contains("SCAN"),
            "{plan}"
        );
    }
}
