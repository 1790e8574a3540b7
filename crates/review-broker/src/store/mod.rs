//! The SQLite file: connections, transactions and rows. The files in `upgrades/` are the format.

pub(crate) mod background_jobs;
mod contents;
pub(crate) mod diffs;
pub(crate) mod drafts;
pub(crate) mod file_transitions;
pub(crate) mod findings;
pub(crate) mod finished_parts;
pub(crate) mod format;
pub(crate) mod latest;
mod migrate;
mod open;
mod packing;
pub(crate) mod past_verdicts;
mod presence;
pub(crate) mod pruning;
pub(crate) mod records;
pub(crate) mod reviews;
mod search;
mod space;
mod sql;

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::Connection;

use self::diffs::Hashed;
use self::format::transaction;
use self::presence::Presence;
pub(crate) use self::sql::{Result, now};
use crate::Error;

/// Idle read connections beyond this many are closed.
const IDLE_READERS: usize = 4;
/// Longer than a writer in another process sleeps between its tries.
const TURN_FOR_OTHERS: Duration = Duration::from_millis(2);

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

    /// Packs a change and stores the bulk of it now, which leaves little for [`Hashed::insert`].
    pub(crate) fn store_contents(&self, mut change: Hashed) -> Result<Hashed, Error> {
        change.store_ahead(self)?;
        Ok(change)
    }

    /// One of a series of writes, after which other writers get a turn.
    fn write_and_yield<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T, Error> {
        let value = self.write(work)?;
        std::thread::sleep(TURN_FOR_OTHERS);
        Ok(value)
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

/// Locks a mutex. A panic elsewhere cannot leave the broker's guarded values half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
