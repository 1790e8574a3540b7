//! Opening the file: creating it, or backing it up and bringing it to the current format.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gdd_files::with_suffix;
use rusqlite::{Connection, OpenFlags};

use super::format::transaction;
use super::sql::Result;
use super::{format, migrate};
use crate::Error;

/// A locked database is tried this often, a millisecond apart, before a write fails.
const BUSY_TRIES: i32 = 30_000;

pub(super) fn memory() -> Result<Connection> {
    let db = Connection::open_in_memory()?;
    format::create(&db)?;
    Ok(db)
}

/// A connection to a file that exists.
pub(super) fn connect(path: &Path) -> Result<Connection> {
    connect_with(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)
}

fn connect_with(path: &Path, flags: OpenFlags) -> Result<Connection> {
    let mut db = Connection::open_with_flags(path, flags)?;
    // SQLite's own handler backs off to 100 ms, which starves a writer beside a busy one.
    db.busy_handler(Some(|tries| {
        if tries == BUSY_TRIES / 15 {
            log::warn!("another process is writing to the review database; waiting for it");
        }
        std::thread::sleep(Duration::from_millis(1));
        tries < BUSY_TRIES
    }))?;
    db.set_prepared_statement_cache_capacity(64);
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608")?;
    Ok(db)
}

/// Whether there is a database of gdd's own here, of this format or an older one.
pub(super) fn exists(path: &Path) -> Result<bool> {
    Ok(path.exists() && format::read(&connect(path)?)? > 0)
}

/// Opens the file in the current format. Also returns where an older one was backed up to.
pub(super) fn file(path: &Path) -> Result<(Connection, Option<PathBuf>)> {
    if path.exists() {
        let db = connect(path)?;
        let journal: String = db.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
        if format::read(&db)? == format::CURRENT && journal == "wal" {
            return Ok((db, None));
        }
    }

    // Switching to WAL ignores the busy handler, so racing first runs take turns here.
    let failed = |error: std::io::Error| Error::storage(format!("{}: {error}", path.display()));
    let _alone = gdd_files::Lock::acquire(&with_suffix(path, ".lock")).map_err(failed)?;
    let db = connect_with(path, OpenFlags::default())?;
    let found = format::read(&db)?;
    let tables: i64 = db.query_row("SELECT count(*) FROM sqlite_schema", [], |row| row.get(0))?;
    if found == 0 && tables > 0 && !migrate::recognises(&db)? {
        return Err(Error::storage(format!("{} is not a review database", path.display())).into());
    }
    if tables == 0 {
        // This lets a prune shrink the file in short steps, and can be set only on an empty one.
        db.pragma_update(None, "auto_vacuum", "incremental")?;
    }
    switch_to_wal(&db)?;

    // Tables refer to each other, and a migration replaces them one at a time.
    db.pragma_update(None, "foreign_keys", false)?;
    let backup = match (found, tables) {
        (0, 0) => transaction(&db, "BEGIN IMMEDIATE", format::create).map(|()| None)?,
        (0, _) => transaction(&db, "BEGIN IMMEDIATE", |db| {
            // The write lock is held from before the copy, so the copy is what gets migrated.
            let backup = back_up(path)?;
            migrate::from_python(db)?;
            Ok(Some(backup))
        })?,
        _ => format::upgrade(&db, || back_up(path))?,
    };
    db.pragma_update(None, "foreign_keys", true)?;
    Ok((db, backup))
}

/// Another process that is only reading the version can make the switch fail for a moment.
fn switch_to_wal(db: &Connection) -> Result<()> {
    let switch = || db.pragma_update(None, "journal_mode", "wal");
    for _ in 0..BUSY_TRIES / 10 {
        match switch() {
            Err(error) if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) => {
                std::thread::sleep(Duration::from_millis(10));
            }
            done => return Ok(done?),
        }
    }
    Ok(switch()?)
}

/// Copies the database, with whatever is still in its log, to a name that is free.
fn back_up(path: &Path) -> Result<PathBuf> {
    let mut backup = with_suffix(path, ".bak");
    for n in 2.. {
        if backup.symlink_metadata().is_err() {
            break;
        }
        backup = with_suffix(path, &format!(".{n}.bak"));
    }
    let draft = with_suffix(&backup, ".part");
    let failed = |error: std::io::Error| {
        Error::storage(format!("cannot back up to {}: {error}", backup.display()))
    };
    let _ = fs::remove_file(&draft);
    let name = draft
        .to_str()
        .ok_or_else(|| failed(std::io::ErrorKind::InvalidFilename.into()))?;
    connect(path)?.execute("VACUUM INTO ?1", [name])?;
    fs::File::options()
        .write(true)
        .open(&draft)
        .and_then(|file| file.sync_all())
        .and_then(|()| fs::set_permissions(&draft, fs::metadata(path)?.permissions()))
        .and_then(|()| fs::rename(&draft, &backup))
        .map_err(failed)?;
    Ok(backup)
}
