//! The format's versions, and the steps that lead from each to the next.
//!
//! A new database is made by the same steps that upgrade an old one, so the two cannot differ.
//! To change the schema, add a file to `upgrades/` and to [`STEPS`]. Never edit a released one.

use rusqlite::Connection;

use super::sql::Result;
use crate::{Code, Error};

/// The SQL that makes format 1 from nothing, then format 2 from format 1, and so on.
const STEPS: [&str; 2] = [
    include_str!("upgrades/1.sql"),
    include_str!("upgrades/2.sql"),
];

/// The format that this release writes, kept in `PRAGMA user_version`. The Python broker's is 0.
pub(crate) const CURRENT: u32 = STEPS.len() as u32;

/// The database's format. A newer one than this release reads is an error.
pub(super) fn read(db: &Connection) -> Result<u32> {
    let mut pragma = db.prepare_cached("PRAGMA user_version")?;
    let found: i64 = pragma.query_row([], |row| row.get(0))?;
    match u32::try_from(found) {
        Ok(format) if format <= CURRENT => Ok(format),
        _ => {
            let name = db.path().unwrap_or("the database");
            let message = format!(
                "{name} has format {found}, and this gdd reads up to {CURRENT}; upgrade gdd to \
                 open it, and restart any gdd that is still running"
            );
            Err(Error::new(Code::NewerFormat, message).into())
        }
    }
}

/// Makes the tables of the current format, within the caller's transaction.
pub(super) fn create(db: &Connection) -> Result<()> {
    for step in STEPS {
        db.execute_batch(step)?;
    }
    Ok(db.pragma_update(None, "user_version", CURRENT)?)
}

/// Brings a database of format 1 or later up to date, and returns what `back_up` returned.
pub(super) fn upgrade<T>(db: &Connection, back_up: impl Fn() -> Result<T>) -> Result<Option<T>> {
    upgrade_through(db, &STEPS, back_up)
}

/// Each step is one transaction, so a process that dies leaves some whole format, from which the
/// next one goes on.
fn upgrade_through<T>(
    db: &Connection,
    steps: &[&str],
    back_up: impl Fn() -> Result<T>,
) -> Result<Option<T>> {
    let mut backup = None;
    for (step, format) in steps.iter().zip(1_u32..) {
        transaction(db, "BEGIN IMMEDIATE", |db| {
            if read(db)? >= format {
                return Ok(());
            }
            // The write lock is held from before the copy, so the copy is what gets upgraded.
            if backup.is_none() {
                backup = Some(back_up()?);
            }
            db.execute_batch(step)?;
            Ok(db.pragma_update(None, "user_version", format)?)
        })?;
    }
    Ok(backup)
}

/// Runs `work` in one transaction, unless the database is of a newer format.
pub(super) fn transaction<T>(
    db: &Connection,
    begin: &str,
    work: impl FnOnce(&Connection) -> Result<T>,
) -> Result<T> {
    struct UndoUnlessCommitted<'a>(&'a Connection);
    impl Drop for UndoUnlessCommitted<'_> {
        fn drop(&mut self) {
            if !self.0.is_autocommit() {
                // If this fails too, the next BEGIN reports it.
                let _ = self.0.execute_batch("ROLLBACK");
            }
        }
    }

    db.prepare_cached(begin)?.execute([])?;
    let _guard = UndoUnlessCommitted(db);
    // A newer gdd may have upgraded the file since it was opened.
    read(db)?;
    let value = work(db)?;
    db.prepare_cached("COMMIT")?.execute([])?;
    Ok(value)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_step_that_fails_is_undone_and_the_next_try_goes_on_from_the_last_whole_format() {
        let db = Connection::open_in_memory().unwrap();
        let backups = Cell::new(0);
        let back_up = || Ok(backups.replace(backups.get() + 1));
        let first = "CREATE TABLE a (x)";

        let broken = [first, "CREATE TABLE b (x); no such statement"];
        upgrade_through(&db, &broken, back_up).unwrap_err();
        assert_eq!((read(&db).unwrap(), backups.get()), (1, 1));
        assert!(!db.table_exists(None, "b").unwrap());

        let mended = [first, "CREATE TABLE b (x)"];
        assert!(upgrade_through(&db, &mended, back_up).unwrap().is_some());
        assert!(upgrade_through(&db, &mended, back_up).unwrap().is_none());
        assert_eq!((read(&db).unwrap(), backups.get()), (2, 2));
    }

    #[test]
    fn nothing_is_upgraded_without_a_backup() {
        let db = Connection::open_in_memory().unwrap();
        let no_room = || Err::<(), _>(Error::storage("no room").into());
        upgrade(&db, no_room).unwrap_err();
        assert_eq!(read(&db).unwrap(), 0);
    }
}
