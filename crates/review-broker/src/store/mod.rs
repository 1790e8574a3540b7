//! The SQLite file: connections, transactions and rows. The files in `upgrades/` are the format.

mod contents;
pub(crate) mod diffs;
pub(crate) mod file_transitions;
pub(crate) mod format;
mod migrate;
mod open;
pub(crate) mod past_verdicts;
mod presence;
pub(crate) mod records;
pub(crate) mod reviews;

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Row};
use serde::de::DeserializeOwned;

use self::presence::Presence;
use crate::Error;

/// Idle read connections beyond this many are closed.
const IDLE_READERS: usize = 4;

/// One writer and a few readers, so that a read never waits for a write or sees half of one.
#[derive(Debug)]
pub(crate) struct Store {
    /// `None` for a store in memory, which has only its writer.
    path: Option<PathBuf>,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
    /// While this is set the file is not open, and the writer is an empty database in memory.
    deferred: Mutex<Option<Preparation>>,
    presence: Mutex<Presence>,
}

/// What the host does before the file is opened.
struct Preparation(Box<dyn Fn() + Send>);

impl std::fmt::Debug for Preparation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Preparation")
    }
}

/// A refusal or a failure of SQLite. It keeps SQLite's types out of the public [`Error`].
#[derive(Debug)]
pub(crate) enum Fault {
    Refused(Error),
    Sql(rusqlite::Error),
}

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault::Refused(error)
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Fault {
        Fault::Sql(error)
    }
}

impl Fault {
    fn at(self, path: Option<&Path>) -> Error {
        let error = match self {
            Fault::Refused(error) => return error,
            Fault::Sql(error) => error,
        };
        let advice = match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => "; free some space and try again",
            // This is all that SQLite says when it is the log's index that has no room.
            Some(ErrorCode::SystemIoFailure) => "; check whether the disk is full",
            Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                "; check that the file and its folder can be written"
            }
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                "; another program has kept it locked, so close that and try again"
            }
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
                "; restore it from a copy, or move it away to start afresh"
            }
            _ => "",
        };
        let name = path.map_or("the database".into(), Path::to_string_lossy);
        Error::storage(format!("{name}: {error}{advice}"))
    }
}

impl Store {
    /// Opens or creates the file. Also returns where an older format was backed up to.
    pub(crate) fn open(path: &Path) -> Result<(Store, Option<PathBuf>), Error> {
        let (writer, backup) = open::file(path).map_err(|fault| fault.at(Some(path)))?;
        Ok((Store::new(Some(path.to_owned()), writer), backup))
    }

    /// Whether there is a database of gdd's own at `path`. The Python broker's is none.
    pub(crate) fn exists(path: &Path) -> Result<bool, Error> {
        open::exists(path).map_err(|fault| fault.at(Some(path)))
    }

    pub(crate) fn in_memory() -> Result<Store, Error> {
        Ok(Store::new(
            None,
            open::memory().map_err(|fault| fault.at(None))?,
        ))
    }

    /// A store whose file is opened at the first write, or at the first read that finds it there.
    pub(crate) fn deferred(path: &Path, prepare: Box<dyn Fn() + Send>) -> Result<Store, Error> {
        Ok(Store {
            path: Some(path.to_owned()),
            deferred: Mutex::new(Some(Preparation(prepare))),
            presence: Mutex::new(Presence::of_place(path)),
            ..Store::in_memory()?
        })
    }

    /// Fails if the file that the store has open is no longer the one at its path.
    pub(crate) fn check_presence(&self) -> Result<(), Error> {
        lock(&self.presence).check()
    }

    /// Opens a deferred file if it exists or is to be created. False if it stays deferred.
    fn settle(&self, create: bool) -> Result<bool, Error> {
        self.check_presence()?;
        let mut deferred = lock(&self.deferred);
        if let (Some(Preparation(prepare)), Some(path)) = (&*deferred, self.path())
            && (create || path.exists())
        {
            prepare();
            *lock(&self.writer) = open::file(path).map_err(|it| it.at(Some(path)))?.0;
            *lock(&self.presence) = Presence::of_database(path);
            *deferred = None;
        }
        Ok(deferred.is_none())
    }

    fn new(path: Option<PathBuf>, writer: Connection) -> Store {
        let presence = path.as_deref().map(Presence::of_database);
        Store {
            presence: Mutex::new(presence.unwrap_or_default()),
            path,
            writer: Mutex::new(writer),
            readers: Mutex::default(),
            deferred: Mutex::default(),
        }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// Runs `work` on one snapshot of the database.
    pub(crate) fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T, Error> {
        let (true, Some(path)) = (self.settle(false)?, self.path()) else {
            return transaction(&lock(&self.writer), "BEGIN", work).map_err(|it| it.at(None));
        };
        let idle = lock(&self.readers).pop();
        let reader = idle
            .map_or_else(|| open::connect(path), Ok)
            .map_err(|it| it.at(Some(path)))?;
        let result = transaction(&reader, "BEGIN", work);
        let mut idle = lock(&self.readers);
        if idle.len() < IDLE_READERS {
            idle.push(reader);
        }
        result.map_err(|fault| fault.at(Some(path)))
    }

    /// As [`Store::read`], for work that is soon done. It borrows the writer if that is idle,
    /// because each write empties the cache of every other connection.
    pub(crate) fn read_small<T>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T>,
    ) -> Result<T, Error> {
        self.settle(false)?;
        match self.writer.try_lock() {
            Ok(writer) => transaction(&writer, "BEGIN", work).map_err(|it| it.at(self.path())),
            Err(_) => self.read(work),
        }
    }

    /// Runs `work` as the only writer, and makes it durable. An error undoes all of it.
    pub(crate) fn write<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T, Error> {
        self.settle(true)?;
        let written = transaction(&lock(&self.writer), "BEGIN IMMEDIATE", work);
        // The file may have gone during the write, which must then not be acknowledged.
        self.check_presence()?;
        written.map_err(|fault| fault.at(self.path()))
    }
}

fn transaction<T>(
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
    format::read(db)?;
    let value = work(db)?;
    db.prepare_cached("COMMIT")?.execute([])?;
    Ok(value)
}

/// Locks a mutex. A panic elsewhere cannot leave the broker's guarded values half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The present, as precisely as it is stored.
pub(crate) fn now() -> Timestamp {
    instant(Timestamp::now().as_millisecond())
}

fn instant(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).map_err(Error::storage)?)
}

/// Inserts a row and returns its rowid.
fn insert(db: &Connection, sql: &str, values: impl rusqlite::Params) -> Result<i64> {
    db.prepare_cached(sql)?.execute(values)?;
    Ok(db.last_insert_rowid())
}

fn select<T>(
    db: &Connection,
    sql: &str,
    values: impl rusqlite::Params,
    mut read: impl FnMut(&mut Columns<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query(values)?;
    let mut found = Vec::new();
    while let Some(row) = rows.next()? {
        found.push(read(&mut Columns { row, next: 0 })?);
    }
    Ok(found)
}

/// Reads a row's columns from left to right.
struct Columns<'a> {
    row: &'a Row<'a>,
    next: usize,
}

impl<'a> Columns<'a> {
    fn get<T: rusqlite::types::FromSql>(&mut self) -> Result<T> {
        self.next += 1;
        Ok(self.row.get(self.next - 1)?)
    }

    fn text(&mut self) -> Result<Option<&'a str>> {
        self.next += 1;
        self.row
            .get_ref(self.next - 1)?
            .as_str_or_null()
            .map_err(|error| self.damaged(error))
    }

    fn time(&mut self) -> Result<Timestamp> {
        self.get().map(instant)
    }

    fn word<T: FromStr<Err = Error>>(&mut self) -> Result<T> {
        self.text()?
            .unwrap_or_default()
            .parse()
            .map_err(|error| self.damaged(error))
    }

    fn optional_word<T: FromStr<Err = Error>>(&mut self) -> Result<Option<T>> {
        self.text()?
            .map(str::parse)
            .transpose()
            .map_err(|error| self.damaged(error))
    }

    /// A null reads as JSON's null.
    fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_str(self.text()?.unwrap_or("null")).map_err(|error| self.damaged(error))
    }

    fn damaged(&self, error: impl std::error::Error + Send + Sync + 'static) -> Fault {
        rusqlite::Error::FromSqlConversionFailure(self.next - 1, Type::Text, Box::new(error)).into()
    }
}
