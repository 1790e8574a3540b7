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
    pub(crate) proposal_id: i64,
    /// 0 for a plan.
    pub(crate) diff_id: i64,
    pub(crate) decision: Decision,
    pub(crate) origin: Origin,
}

/// The two columns of `steps` that name a file's version after a change.
const VERSION_COLUMNS: [&str; 2] = ["after", "after_lf"];

/// The verdicts on proposals that leave a file in this version, oldest first.
pub(crate) fn on_version(
    db: &Connection,
    path: &str,
    version: &Version,
) -> Result<Vec<PastVerdict>> {
    // One query with `IN` would build temporary tables, which costs more than these lookups do.
    let mut names = version.names().to_vec();
    names.dedup();
    let mut found = Vec::new();
    for query in VERSION_COLUMNS.map(version_query) {
        for name in &names {
            found.extend(verdicts(db, &query, params![path, name])?);
        }
    }
    found.sort_by_key(|verdict| verdict.verdict_id);
    found.dedup_by_key(|verdict| verdict.verdict_id);
    Ok(found)
}

/// The verdicts on any version of a file since the verdict `after`, oldest first.
pub(crate) fn on_file(db: &Connection, path: &str, after: i64) -> Result<Vec<PastVerdict>> {
    let condition = "s.path = ?1 AND p.diff_id = s.diff_id AND v.id > ?2";
    let query = query("steps s CROSS JOIN proposals p", condition);
    verdicts(db, &query, params![path, after])
}

/// The rejections among the latest `most` verdicts, oldest first.
pub(crate) fn latest_rejections(db: &Connection, most: i64) -> Result<Vec<PastVerdict>> {
    let sql = "SELECT v.id, v.review_id, p.id, p.diff_id, v.decision, v.origin
               FROM verdicts v CROSS JOIN proposals p ON p.id = v.proposal_id
               WHERE v.id > (SELECT max(id) FROM verdicts) - ?1 AND p.diff_id NOTNULL
                   AND v.decision = 'changes_requested' AND v.origin NOTNULL";
    verdicts(db, sql, [most])
}

/// The reviews that were withdrawn after an approval, or in which a no follows one.
pub(crate) fn taken_back(db: &Connection) -> Result<Vec<String>> {
    let sql = "SELECT r.id FROM verdicts yes CROSS JOIN reviews r ON r.id = yes.review_id
               WHERE yes.decision = 'approved' AND (
                   NOT r.approved AND (r.status = 'closed' OR r.proposal_id = yes.proposal_id)
                   OR EXISTS (SELECT 1 FROM verdicts later
                       WHERE later.review_id = r.id AND later.proposal_id = yes.proposal_id
                           AND later.id > yes.id AND later.decision = 'changes_requested'))";
    select(db, sql, [], |row| row.get())
}

fn version_query(column: &str) -> String {
    let condition = format!("s.path = ?1 AND s.{column} = ?2 AND p.diff_id = s.diff_id");
    query("steps s CROSS JOIN proposals p", &condition)
}

/// The verdicts on plans with this one's text, or on diffs with this one's text if either of the two
/// is unchecked. Oldest first.
pub(crate) fn on_text(db: &Connection, proposal: &Proposal) -> Result<Vec<PastVerdict>> {
    let Some(diff) = &proposal.diff else {
        let same_plan = "p.diff_id IS NULL AND coalesce(p.description, p.intent) = ?1";
        let text = proposal.description.as_ref().unwrap_or(&proposal.intent);
        return verdicts(db, &query("proposals p", same_plan), [text]);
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
    verdicts(
        db,
        &query("proposals p", &same_diff),
        [&file.path, &diff.sha256],
    )
}

/// The broker's own check of a diff has no origin, and is no verdict here.
fn query(tables: &str, condition: &str) -> String {
    format!(
        "SELECT v.id, v.review_id, p.id, ifnull(p.diff_id, 0), v.decision, v.origin FROM {tables}
         CROSS JOIN verdicts v ON v.review_id = p.review_id AND v.proposal_id = p.id
         CROSS JOIN reviews r ON r.id = p.review_id
         WHERE {condition} AND v.origin NOTNULL AND (v.decision = 'changes_requested'
             OR v.decision = 'approved' AND (r.approved OR r.status != 'closed'))"
    )
}

fn verdicts(
    db: &Connection,
    query: &str,
    values: impl rusqlite::Params,
) -> Result<Vec<PastVerdict>> {
    let mut verdicts = select(db, query, values, |row| {
        Ok(PastVerdict {
            verdict_id: row.get()?,
            review_id: row.get()?,
            proposal_id: row.get()?,
            diff_id: row.get()?,
            decision: row.word()?,
            origin: row.word()?,
        })
    })?;
    verdicts.sort_by_key(|verdict| verdict.verdict_id);
    Ok(verdicts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdicts_on_a_version_are_found_by_index() {
        let db = crate::store::open::memory().unwrap();
        for (column, index) in VERSION_COLUMNS
            .iter()
            .zip(["steps_by_end ", "steps_by_end_lf "])
        {
            let sql = format!("EXPLAIN QUERY PLAN {}", version_query(column));
            let plan = select(&db, &sql, ["", ""], |row| {
                Ok(row.row.get::<_, String>(3)?)
            });
            let plan = plan.unwrap().join("\n");
            let is_indexed = plan.contains(index) && plan.contains("proposals_by_diff ");
            assert!(is_indexed && !plan.contains("SCAN"), "{plan}");
        }
    }
}
