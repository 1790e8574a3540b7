//! What each stored diff does to each file, indexed so that the gate never reads every review.

use rusqlite::{Connection, params};

use super::sql::{Result, insert, select};
use crate::transitions::{State, Step, Transition, Transitions, Version};

/// A step of a review's current proposal, of an earlier one that was approved, or of an override.
#[derive(Debug, Clone)]
pub(crate) struct Link {
    pub(crate) id: i64,
    /// Before and after. `None` if the diff does not say what the file holds.
    pub(crate) ends: Option<[State; 2]>,
    /// The review and its proposal. `None` for an override.
    pub(crate) source: Option<(String, i64)>,
}

/// Which of a file's steps to read.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Among<'a> {
    From(&'a str),
    To(&'a str),
    All,
    /// Those whose contents were read from disk, where git may have converted them.
    ReadFromDisk,
}

pub(crate) fn add_diff(
    db: &Connection,
    diff_id: i64,
    transitions: &[(String, Option<Transition>)],
) -> Result<()> {
    let sql = "INSERT INTO steps (path, before, after, before_lf, after_lf, diff_id)
               VALUES (?, ?, ?, ?, ?, ?)";
    for (path, transition) in transitions {
        let before = transition.as_ref().map(|known| &known.before);
        let after = transition.as_ref().map(|known| &known.after);
        let values = params![
            path,
            before.map(|version| &version.state),
            after.map(|version| &version.state),
            before.and_then(|version| version.with_lf.as_ref()),
            after.and_then(|version| version.with_lf.as_ref()),
            diff_id,
        ];
        insert(db, sql, values)?;
    }
    Ok(())
}

pub(crate) fn add_override(db: &Connection, event: i64, step: &Step) -> Result<()> {
    let sql = "INSERT INTO steps (path, before, after, event_id) VALUES (?, ?, ?, ?)";
    let [before, after] = step.ends();
    insert(db, sql, params![step.path, before, after, event]).map(drop)
}

/// What a stored diff does to the files whose contents it knows.
pub(crate) fn transitions(db: &Connection, diff_id: i64) -> Result<Transitions> {
    let sql = "SELECT path, before, before_lf, after, after_lf FROM steps INDEXED BY steps_by_diff
               WHERE diff_id = ?1 AND after NOTNULL";
    let rows = select(db, sql, [diff_id], |row| {
        let path = row.get()?;
        let mut version = || -> Result<Version> {
            Ok(Version {
                state: row.get()?,
                with_lf: row.get()?,
            })
        };
        let transition = Transition {
            before: version()?,
            after: version()?,
        };
        Ok((path, Some(transition)))
    });
    Ok(rows?.into_iter().collect())
}

/// The open reviews that, in some round, changed a file from this version.
pub(crate) fn open_reviews_from(
    db: &Connection,
    path: &str,
    version: &Version,
) -> Result<Vec<String>> {
    let sql = "SELECT r.id FROM proposals p CROSS JOIN reviews r ON r.id = p.review_id
               WHERE r.status != 'closed' AND p.diff_id IN (
                   SELECT diff_id FROM steps WHERE path = ?1 AND before IN (?2, ?3)
                   UNION ALL SELECT diff_id FROM steps WHERE path = ?1 AND before_lf IN (?2, ?3))";
    let [exact, with_lf] = version.names();
    select(db, sql, params![path, exact, with_lf], |row| row.get())
}

/// The files that the latest `most` steps edit, without creating or deleting them. Latest first.
pub(crate) fn lately_edited(db: &Connection, most: u16) -> Result<Vec<String>> {
    let sql = "SELECT path FROM steps
               WHERE id > (SELECT max(id) FROM steps) - ?1 AND before != '' AND after != ''
               GROUP BY +path ORDER BY max(id) DESC";
    select(db, sql, [most], |row| row.get())
}

/// The ends of those of a file's latest `most` steps on which some verdict asked for changes.
pub(crate) fn lately_rejected(db: &Connection, path: &str, most: u16) -> Result<Vec<[State; 2]>> {
    let sql = "SELECT DISTINCT s.before, s.after
               FROM (SELECT * FROM steps WHERE path = ?1 ORDER BY id DESC LIMIT ?2 + 0) s
               CROSS JOIN proposals p ON p.diff_id = s.diff_id
               CROSS JOIN verdicts v ON v.review_id = p.review_id AND v.proposal_id = p.id
               WHERE v.decision = 'changes_requested' AND s.after NOTNULL";
    select(db, sql, params![path, most], |row| {
        Ok([row.get()?, row.get()?])
    })
}

fn query(among: Among<'_>) -> String {
    let condition = match among {
        Among::From(_) => "s.before = ?4",
        Among::To(_) => "s.after = ?4",
        Among::All => "?4 NOTNULL",
        // A counter-patch may be pinned to bytes that an earlier diff took from disk.
        Among::ReadFromDisk => {
            "(p.from_counter_patch OR (SELECT basis FROM diffs WHERE id = s.diff_id) != ?4)"
        }
    };
    format!(
        "SELECT s.id, s.before, s.after, r.id, p.id FROM steps s
         LEFT JOIN proposals p ON p.diff_id = s.diff_id
         LEFT JOIN reviews r ON r.id = p.review_id AND (r.proposal_id = p.id OR EXISTS (
             SELECT 1 FROM verdicts v
             WHERE v.review_id = r.id AND v.proposal_id = p.id AND v.decision = 'approved'))
         WHERE s.path = ?1 AND s.id < ?2 AND {condition} AND (r.id NOTNULL OR s.event_id NOTNULL)
         ORDER BY s.id DESC LIMIT ?3 + 0"
    )
}

/// At most `most` steps with ids under `below`, latest first.
pub(crate) fn links(
    db: &Connection,
    path: &str,
    among: Among<'_>,
    below: i64,
    most: u16,
) -> Result<Vec<Link>> {
    let key = match among {
        Among::From(state) | Among::To(state) => state,
        Among::All => "",
        Among::ReadFromDisk => crate::diff::Basis::Pinned.as_str(),
    };
    select(db, &query(among), params![path, below, most, key], |row| {
        Ok(Link {
            id: row.get()?,
            ends: (row.get::<Option<State>>()?.zip(row.get()?)).map(Into::into),
            source: row.get::<Option<String>>()?.zip(row.get()?),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_query_scans_or_sorts_a_table() {
        let db = crate::store::open::memory().unwrap();
        for (among, index) in [
            (Among::From(""), "steps_by_start"),
            (Among::To(""), "steps_by_end"),
            (Among::All, "steps_by_path"),
            (Among::ReadFromDisk, "steps_by_path"),
        ] {
            let sql = format!("EXPLAIN QUERY PLAN {}", query(among));
            let plan = select(&db, &sql, params!["", 0, 0, ""], |row| {
                Ok(row.row.get::<_, String>(3)?)
            });
            let plan = plan.unwrap().join("\n");
            let is_slow = ["SCAN", "TEMP", "AUTOMATIC"].map(|word| plan.contains(word));
            assert!(plan.contains(index) && is_slow == [false; 3], "{plan}");
        }
    }
}
