//! How much disk the database takes, and giving free pages back.
//!
//! Space goes back in small steps, so that other writers never wait long. A small file, or one that
//! gdd 0.1.0 created, is rewritten in one write instead.

use std::time::Duration;

use gdd_files::with_suffix;
use rusqlite::Connection;

use super::sql::{Result, select};
use super::{Store, open};
use crate::Error;

/// A file with no more than this in use is rewritten, which also closes the gaps within pages.
const QUICK_TO_REWRITE: i64 = 16 << 20;
/// Writers wait while a checkpoint waits for readers, so it does not wait long.
const WAIT_FOR_READERS: Duration = Duration::from_millis(250);
/// The value of `PRAGMA auto_vacuum` in a file that can shrink in steps.
const INCREMENTAL: i64 = 2;

fn pragma(db: &Connection, name: &str) -> Result<i64> {
    Ok(db.pragma_query_value(None, name, |row| row.get(0))?)
}

impl Store {
    /// The bytes of the file and of its log.
    pub(crate) fn size(&self) -> u64 {
        let files = self.path().into_iter();
        let files = files.flat_map(|path| [path.to_owned(), with_suffix(path, "-wal")]);
        files
            .filter_map(|file| file.metadata().ok())
            .map(|about| about.len())
            .sum()
    }

    /// Shrinks the file. `has_gaps` says that rows were just deleted, if perhaps no whole page.
    pub(crate) fn shrink(&self, has_gaps: bool) -> Result<(), Error> {
        let (true, Some(path)) = (self.settle(false)?, self.path()) else {
            return Ok(());
        };
        let shrink = || -> Result<()> {
            let db = open::connect(path)?;
            let free = pragma(&db, "freelist_count")?;
            let used = (pragma(&db, "page_count")? - free) * pragma(&db, "page_size")?;
            if used > QUICK_TO_REWRITE && pragma(&db, "auto_vacuum")? == INCREMENTAL {
                let step =
                    |db: &Connection| select(db, "PRAGMA incremental_vacuum(256)", [], |_| Ok(()));
                for _ in 0..(free + 255) / 256 {
                    self.write_and_yield(step)?;
                }
            } else if has_gaps || free > 0 {
                db.execute_batch("PRAGMA auto_vacuum = incremental; VACUUM")?;
            }
            // The first does the copying, and holds no writer up. If a reader is in the way of the
            // second, the file shrinks at a later checkpoint.
            db.busy_timeout(WAIT_FOR_READERS)?;
            for mode in ["PASSIVE", "TRUNCATE"] {
                db.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |_| Ok(()))?;
            }
            Ok(())
        };
        shrink().map_err(|fault| fault.at(Some(path)))
    }
}
