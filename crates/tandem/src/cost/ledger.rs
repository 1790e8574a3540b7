//! The ledger's file: one SQLite database for all of a user's projects. `ledger.sql` has its format.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gdd_files::{Lock, with_suffix};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, OptionalExtension, TransactionBehavior, params};

use crate::Error;

const FORMAT: i64 = 1;
/// A locked ledger is tried this often, a millisecond apart, before it counts as unwritable.
const BUSY_TRIES: i32 = 15_000;
/// How many of a peer's latest answers make up its [`Habits`].
const RECENT: u32 = 20;

pub(super) const ANSWERED: &str = "answered";
pub(super) const INTERRUPTED: &str = "interrupted";

/// An open ledger.
pub(super) struct Ledger {
    db: Connection,
    path: PathBuf,
}

/// One call, or one earlier record of several.
#[derive(Debug, Clone, Default)]
pub(super) struct Row {
    pub(super) started_at: Timestamp,
    pub(super) project: String,
    pub(super) review: Option<String>,
    pub(super) session: Option<String>,
    pub(super) peer: String,
    pub(super) role: Option<String>,
    pub(super) end: End,
    pub(super) copied_from: Option<String>,
    pub(super) calls: u32,
}

/// What is known of a call when it has ended.
#[derive(Debug, Clone, Default)]
pub(super) struct End {
    pub(super) outcome: String,
    pub(super) model: Option<String>,
    pub(super) input_tokens: Option<u64>,
    pub(super) output_tokens: Option<u64>,
    pub(super) cost_usd: Option<f64>,
    pub(super) is_estimate: bool,
}

/// A row of `sums`, or a change to one.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) calls: i64,
    pub(super) cost_usd: f64,
    pub(super) held_usd: f64,
}

/// The means of a peer's latest answers in one role.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Habits {
    pub(super) output_tokens: Option<f64>,
    pub(super) cost_usd: Option<f64>,
}

impl Ledger {
    /// Opens the ledger, creating it if need be.
    pub(super) fn create(path: &Path) -> Result<Ledger, Error> {
        if let Some(ledger) = Ledger::existing(path)? {
            return Ok(ledger);
        }
        // Switching to WAL ignores the busy handler, so the file is made whole under another name.
        let _alone = Lock::acquire(&with_suffix(path, ".lock")).map_err(Error::io(path))?;
        if let Some(ledger) = Ledger::existing(path)? {
            return Ok(ledger);
        }
        let draft = with_suffix(path, ".part");
        for leftover in [
            &draft,
            &with_suffix(path, "-wal"),
            &with_suffix(path, "-shm"),
        ] {
            let _ = std::fs::remove_file(leftover);
        }
        let make = || {
            let db = Connection::open(&draft)?;
            db.execute_batch(&format!(
                "PRAGMA journal_mode = off; BEGIN; {} PRAGMA user_version = {FORMAT}; COMMIT;
                 PRAGMA journal_mode = wal",
                include_str!("ledger.sql")
            ))?;
            db.close().map_err(|(_, error)| error)
        };
        make().map_err(fault(path))?;
        std::fs::rename(&draft, path).map_err(Error::io(path))?;
        Ledger::connect(path)
    }

    /// Opens the ledger if there is one.
    pub(super) fn existing(path: &Path) -> Result<Option<Ledger>, Error> {
        let is_there = path
            .metadata()
            .is_ok_and(|file| file.len() > 0 || file.is_dir());
        is_there.then(|| Ledger::connect(path)).transpose()
    }

    fn connect(path: &Path) -> Result<Ledger, Error> {
        let open = || {
            let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
            let mut db = Connection::open_with_flags(path, flags)?;
            // SQLite's own handler backs off to 100 ms, which starves a writer beside busy ones.
            db.busy_handler(Some(|tries| {
                if tries == BUSY_TRIES / 7 {
                    log::warn!("another process is writing to the ledger of calls; waiting for it");
                }
                std::thread::sleep(Duration::from_millis(1));
                tries < BUSY_TRIES
            }))?;
            db.execute_batch("PRAGMA synchronous = FULL")?;
            Ok(db)
        };
        Ok(Ledger {
            db: open().map_err(fault(path))?,
            path: path.to_owned(),
        })
    }

    /// Runs `work` on one state of the ledger.
    pub(super) fn read<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        self.transaction(TransactionBehavior::Deferred, work)
    }

    /// Runs `work` while no other process can write, and makes all of it durable or none.
    pub(super) fn write<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        self.transaction(TransactionBehavior::Immediate, work)
    }

    fn transaction<T>(
        &mut self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let path = &self.path;
        let transaction = (self.db.transaction_with_behavior(behavior)).map_err(fault(path))?;
        let format = transaction.pragma_query_value(None, "user_version", |row| row.get(0));
        let problem = match format.map_err(fault(path))? {
            FORMAT => {
                let value = work(&transaction).map_err(fault(path))?;
                transaction.commit().map_err(fault(path))?;
                return Ok(value);
            }
            ..FORMAT => "this is not a ledger; move it away",
            _ => "a newer gdd wrote this ledger; upgrade gdd",
        };
        Err(Error::io(path)(io::Error::other(problem)))
    }
}

fn fault(path: &Path) -> impl FnOnce(rusqlite::Error) -> Error {
    |error| Error::io(path)(io::Error::other(error))
}

/// SQLite's integers are signed.
fn count(tokens: Option<u64>) -> Option<i64> {
    tokens.map(|tokens| i64::try_from(tokens).unwrap_or(i64::MAX))
}

/// Adds a row, unless it is a copy that is there already. Returns the last row that was added.
pub(super) fn insert(db: &Connection, row: &Row) -> rusqlite::Result<i64> {
    let mut statement = db.prepare_cached(
        "INSERT INTO calls (started_at, project, review, session, peer, model, role, outcome,
             input_tokens, output_tokens, cost_usd, copied_from, calls)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (copied_from) DO NOTHING",
    )?;
    statement.execute(params![
        row.started_at.as_millisecond(),
        row.project,
        row.review,
        row.session,
        row.peer,
        row.end.model,
        row.role,
        row.end.outcome,
        count(row.end.input_tokens),
        count(row.end.output_tokens),
        row.end.cost_usd,
        row.copied_from,
        row.calls,
    ])?;
    Ok(db.last_insert_rowid())
}

pub(super) fn complete(db: &Connection, id: i64, end: &End) -> rusqlite::Result<()> {
    let sql = "UPDATE calls SET outcome = ?, model = ifnull(?, model), input_tokens = ?,
                   output_tokens = ?, cost_usd = ?, is_estimate = ? WHERE id = ?";
    let values = params![
        end.outcome,
        end.model,
        count(end.input_tokens),
        count(end.output_tokens),
        end.cost_usd,
        end.is_estimate,
        id
    ];
    db.execute(sql, values).map(drop)
}

pub(super) fn sum(db: &Connection, scope: &str) -> rusqlite::Result<Sum> {
    let sql = "SELECT calls, cost_usd, held_usd FROM sums WHERE scope = ?";
    let found = db.prepare_cached(sql)?.query_row([scope], |row| {
        Ok(Sum {
            calls: row.get(0)?,
            cost_usd: row.get(1)?,
            held_usd: row.get(2)?,
        })
    });
    Ok(found.optional()?.unwrap_or_default())
}

pub(super) fn add_to_sums(db: &Connection, scopes: &[String], more: Sum) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "INSERT INTO sums VALUES (?1, ?2, ?3, ?4) ON CONFLICT (scope) DO UPDATE SET
             calls = calls + ?2, cost_usd = cost_usd + ?3, held_usd = max(0, held_usd + ?4)",
    )?;
    for scope in scopes {
        statement.execute(params![scope, more.calls, more.cost_usd, more.held_usd])?;
    }
    Ok(())
}

pub(super) fn habits(db: &Connection, peer: &str, role: Option<&str>) -> rusqlite::Result<Habits> {
    // `INDEXED BY` fails rather than let a call's check scan the ledger.
    let sql = "SELECT avg(output_tokens * 1.0), avg(cost_usd) FROM (
                   SELECT output_tokens, cost_usd FROM calls INDEXED BY answers_by_peer
                   WHERE peer = ? AND role IS ? AND outcome = 'answered' AND copied_from IS NULL
                   ORDER BY id DESC LIMIT ?)";
    db.query_row(sql, params![peer, role, RECENT], |row| {
        Ok(Habits {
            output_tokens: row.get(0)?,
            cost_usd: row.get(1)?,
        })
    })
}
