//! Opening the file: checking its version, creating it, and backing it up before a migration.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;

use super::{Result, migrate, transaction};
use crate::{Code, Error};

/// The format that this release writes, kept in `PRAGMA user_version`. The Python broker's is 0.
const FORMAT: i64 = 1;
pub(super) const SCHEMA: &str = include_str!("schema.sql");

/// A locked database is tried this often, a millisecond apart, before a write fails.
const BUSY_TRIES: i32 = 30_000;

pub(super) fn memory() -> Result<Connection> {
    let db = Connection::open_in_memory()?;
    db.execute_batch(SCHEMA)?;
    Ok(db)
}

pub(super) fn connect(path: &Path) -> Result<Connection> {
    let mut db = Connection::open(path)?;
    // SQLite's own handler backs off to 100 ms, which starves a writer beside a busy one.
    db.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_millis(1));
        tries < BUSY_TRIES
    }))?;
    db.set_prepared_statement_cache_capacity(64);
    db.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8388608")?;
    Ok(db)
}

/// The file, if it is ready for use as it is.
pub(super) fn existing(path: &Path) -> Result<Option<Connection>> {
    if !path.exists() {
        return Ok(None);
    }
    let db = connect(path)?;
    let journal: String = db.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
    Ok((is_current(&db, path)? && journal == "wal").then_some(db))
}

pub(super) fn file(path: &Path) -> Result<(Connection, Option<PathBuf>)> {
    let failed = |error: std::io::Error| Error::storage(format!("{}: {error}", path.display()));
    if let Some(db) = existing(path)? {
        return Ok((db, None));
    }

    // Switching to WAL ignores the busy handler, so racing first runs take turns here.
    let _alone = gdd_files::Lock::acquire(&with_suffix(path, ".lock")).map_err(failed)?;
    let db = connect(path)?;
    let needs_schema = !is_current(&db, path)?;
    let tables: i64 = db.query_row("SELECT count(*) FROM sqlite_schema", [], |row| row.get(0))?;
    if needs_schema && tables > 0 && !migrate::recognises(&db)? {
        return Err(Error::storage(format!("{} is not a review database", path.display())).into());
    }
    switch_to_wal(&db)?;
    if !needs_schema {
        return Ok((db, None));
    }

    // The old tables refer to each other, and are dropped one at a time.
    db.pragma_update(None, "foreign_keys", false)?;
    let backup = transaction(&db, "BEGIN IMMEDIATE", |db| {
        // The write lock is held from before the copy, so the copy is what gets migrated.
        let backup = (tables > 0).then(|| back_up(path)).transpose()?;
        match backup {
            Some(_) => migrate::from_python(db)?,
            None => db.execute_batch(SCHEMA)?,
        }
        db.pragma_update(None, "user_version", FORMAT)?;
        Ok(backup)
    })?;
    db.pragma_update(None, "foreign_keys", true)?;
    Ok((db, backup))
}

fn is_current(db: &Connection, path: &Path) -> Result<bool> {
    let version: i64 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    if !(0..=FORMAT).contains(&version) {
        let message = format!(
            "{} has format {version}, and this gdd reads up to {FORMAT}; upgrade gdd to open it",
            path.display()
        );
        return Err(Error::new(Code::NewerFormat, message).into());
    }
    Ok(version == FORMAT)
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

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
