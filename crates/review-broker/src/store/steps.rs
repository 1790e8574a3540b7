//! What each stored diff does to each file, indexed so that the gate never reads every review.

use rusqlite::{Connection, params};

use super::{Result, insert, select};
use crate::diff::Operation;
use crate::gate::Step;
use crate::{Pin, StoredDiff};

/// One version of a file: its mode and hash, or nothing where there is no file.
pub(crate) type State = String;

pub(crate) fn state(pin: Option<&Pin>) -> State {
    pin.map_or_else(State::new, |pin| format!("{} {}", pin.mode, pin.sha256))
}

/// A step of a review's current proposal, or of an override.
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
    /// Those whose contents were read from disk, where git may have converted them.
    ReadFromDisk,
}

const ADD: &str =
    "INSERT INTO steps (path, before, after, diff_id, event_id) VALUES (?, ?, ?, ?, ?)";

/// A rename is two steps, as it is in a tree: one file goes and another comes.
pub(crate) fn add_diff(db: &Connection, diff: &StoredDiff) -> Result<()> {
    let add = |path: &str, ends: Option<(Option<&Pin>, Option<&Pin>)>| {
        let (before, after) = ends.map(|it| (state(it.0), state(it.1))).unzip();
        insert(db, ADD, params![path, before, after, diff.id, None::<i64>])
    };
    for file in &diff.files {
        let (before, after) = (file.before.as_ref(), file.after.as_ref());
        match &file.old_path {
            _ if before.is_none() && after.is_none() => add(&file.path, None)?,
            None => add(&file.path, Some((before, after)))?,
            Some(old_path) => {
                if file.operation == Operation::Rename {
                    add(old_path, Some((before, None)))?;
                }
                add(&file.path, Some((None, after)))?
            }
        };
    }
    Ok(())
}

pub(crate) fn add_override(db: &Connection, event: i64, step: &Step) -> Result<()> {
    let [before, after] = step.ends();
    insert(
        db,
        ADD,
        params![step.path, before, after, None::<i64>, event],
    )
    .map(drop)
}

fn query(among: Among<'_>) -> String {
    let condition = match among {
        Among::From(_) => "s.before = ?4",
        Among::To(_) => "s.after = ?4",
        // A counter-patch may be pinned to bytes that an earlier diff took from disk.
        Among::ReadFromDisk => {
            "(p.from_counter_patch OR (SELECT basis FROM diffs WHERE id = s.diff_id) != ?4)"
        }
    };
    format!(
        "SELECT s.id, s.before, s.after, r.id, p.id FROM steps s
         LEFT JOIN proposals p ON p.diff_id = s.diff_id
         LEFT JOIN reviews r ON r.id = p.review_id AND r.proposal_id = p.id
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
