//! Gives up the diffs of finished reviews, and deletes the contents that nothing needs any more.
//!
//! Diffs are marked first and contents deleted afterwards, each in short transactions. So a prune
//! that is killed leaves every other diff whole, and the next one finishes its work.

use std::collections::HashSet;

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::Store;
use super::drafts::DRAFTED;
use super::packing::PIECE;
use super::sql::{Result, now, select};
use crate::{Error, FileSummary, Review};

/// The most reviews, and the most contents, in one transaction.
const REVIEWS_AT_ONCE: usize = 16;
const CONTENTS_AT_ONCE: usize = 256;

/// The condition on a diff that the review `r` can give up. A counter-patch that a person may have
/// written is their text, and stays.
const CAN_GO: &str = "pruned_at IS NULL AND diffs.id IN (
        SELECT diff_id FROM proposals WHERE review_id = r.id
        UNION ALL SELECT diff_id FROM counter_patches WHERE review_id = r.id
    ) AND diffs.id NOT IN (
        SELECT c.diff_id FROM counter_patches c JOIN verdicts v ON v.id = c.verdict_id
        WHERE c.review_id = r.id AND v.origin NOT IN ('peer', 'mcp'))";
const IS_FINISHED: &str = "r.status IN ('closed', 'approved')";

/// The closed and the approved reviews that last moved before this time, and have a diff to give up.
/// A draft needs the lines that it is about, so its review is left out.
pub(crate) fn finished_before(db: &Connection, time: Timestamp) -> Result<Vec<String>> {
    let sql = format!(
        "SELECT id FROM reviews r WHERE {IS_FINISHED} AND updated_at < ?1
         AND id NOT IN ({DRAFTED})
         AND EXISTS (SELECT 1 FROM diffs WHERE {CAN_GO}) ORDER BY seq"
    );
    select(db, &sql, [time.as_millisecond()], |row| row.get())
}

/// Marks the diffs of each review that has not moved since it was read, and returns their ids.
pub(crate) fn mark(store: &Store, reviews: &[&Review]) -> Result<Vec<String>, Error> {
    let sql = format!(
        "UPDATE diffs SET pruned_at = ?3, text = x'', packed_text = NULL WHERE id IN (
             SELECT diffs.id FROM reviews r CROSS JOIN diffs
             WHERE r.id = ?1 AND r.cursor = ?2 AND r.id NOT IN ({DRAFTED})
                 AND {IS_FINISHED} AND {CAN_GO})"
    );
    let mut marked = Vec::new();
    for batch in reviews.chunks(REVIEWS_AT_ONCE) {
        store.write_and_yield(|db| {
            for review in batch {
                let values = params![review.id, review.cursor, now().as_millisecond()];
                if db.prepare_cached(&sql)?.execute(values)? > 0 {
                    marked.push(review.id.clone());
                }
            }
            Ok(())
        })?;
    }
    Ok(marked)
}

/// The contents that unpruned diffs name.
#[derive(Default)]
struct Named {
    hashes: HashSet<String>,
    last_diff: i64,
}

impl Named {
    /// Reads the diffs that have come since the last call. No diff's row is ever deleted, so their
    /// ids only rise.
    fn catch_up(&mut self, db: &Connection) -> Result<()> {
        let sql =
            "SELECT id, sha256, files FROM diffs WHERE id > ?1 AND pruned_at IS NULL ORDER BY id";
        select(db, sql, [self.last_diff], |row| {
            self.last_diff = row.get()?;
            self.hashes.insert(row.get()?);
            let files: Vec<FileSummary> = row.json()?;
            let pins = files.into_iter().flat_map(|file| [file.before, file.after]);
            self.hashes.extend(pins.flatten().map(|pin| pin.sha256));
            Ok(())
        })?;
        Ok(())
    }
}

/// Deletes each content that no unpruned diff names and no other content rests on, and counts them.
pub(crate) fn sweep(store: &Store) -> Result<usize, Error> {
    let mut named = Named::default();
    let mut unused = store.read(|db| {
        named.catch_up(db)?;
        // The deepest come last and are taken first, which frees their bases.
        let sql = "SELECT hash, sum(length) FROM (
                       SELECT lower(hex(sha256)) hash, depth, length(bytes) length FROM packed_contents
                       UNION ALL SELECT substr(sha256, 1, 64), 0, length(bytes) FROM contents
                   ) GROUP BY hash ORDER BY max(depth)";
        select(db, sql, [], |row| Ok((row.get::<String>()?, row.get::<u32>()? as usize)))
    })?;
    unused.retain(|(sha256, _)| !named.hashes.contains(sha256));
    let mut deleted = 0;
    while !unused.is_empty() {
        store.write_and_yield(|db| {
            named.catch_up(db)?;
            let mut load = 0;
            for _ in 0..CONTENTS_AT_ONCE {
                let Some((sha256, length)) = unused.pop_if(|_| load < PIECE) else {
                    break;
                };
                if !named.hashes.contains(&sha256) && delete_unless_base(db, &sha256)? {
                    deleted += 1;
                    load += length;
                }
            }
            Ok(())
        })?;
    }
    Ok(deleted)
}

fn delete_unless_base(db: &Connection, sha256: &str) -> Result<bool> {
    // This is the expression of an index. A chance match only keeps a content that could have gone.
    let resting = "SELECT 1 FROM packed_contents
                   WHERE base NOTNULL AND substr(base, 1, 8) = substr(unhex(?1), 1, 8)";
    if db.prepare_cached(resting)?.exists([sha256])? {
        return Ok(false);
    }
    let mut rows = 0;
    for sql in [
        "DELETE FROM packed_contents WHERE sha256 = unhex(?1)",
        "DELETE FROM contents WHERE sha256 >= ?1 AND sha256 < ?1 || '/'",
    ] {
        rows += db.prepare_cached(sql)?.execute([sha256])?;
    }
    Ok(rows > 0)
}
