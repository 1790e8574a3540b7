//! Running statements, reading rows, and explaining SQLite's failures.

use std::path::Path;
use std::str::FromStr;

use jiff::Timestamp;
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Row};
use serde::de::DeserializeOwned;

use crate::Error;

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
    pub(super) fn at(self, path: Option<&Path>) -> Error {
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

/// The present, as precisely as it is stored.
pub(crate) fn now() -> Timestamp {
    instant(Timestamp::now().as_millisecond())
}

pub(super) fn instant(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string(value).map_err(Error::storage)?)
}

/// Inserts a row and returns its rowid.
pub(super) fn insert(db: &Connection, sql: &str, values: impl rusqlite::Params) -> Result<i64> {
    db.prepare_cached(sql)?.execute(values)?;
    Ok(db.last_insert_rowid())
}

/// Write a bound limit as `LIMIT ?1 + 0`. SQLite would plan the query afresh on each run for a bare one.
pub(super) fn select<T>(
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
pub(super) struct Columns<'a> {
    pub(super) row: &'a Row<'a>,
    next: usize,
}

impl<'a> Columns<'a> {
    pub(super) fn get<T: rusqlite::types::FromSql>(&mut self) -> Result<T> {
        self.next += 1;
        Ok(self.row.get(self.next - 1)?)
    }

    pub(super) fn text(&mut self) -> Result<Option<&'a str>> {
        self.next += 1;
        self.row
            .get_ref(self.next - 1)?
            .as_str_or_null()
            .map_err(|error| self.damaged(error))
    }

    pub(super) fn time(&mut self) -> Result<Timestamp> {
        self.get().map(instant)
    }

    pub(super) fn word<T: FromStr<Err = Error>>(&mut self) -> Result<T> {
        self.text()?
            .unwrap_or_default()
            .parse()
            .map_err(|error| self.damaged(error))
    }

    pub(super) fn optional_word<T: FromStr<Err = Error>>(&mut self) -> Result<Option<T>> {
        self.text()?
            .map(str::parse)
            .transpose()
            .map_err(|error| self.damaged(error))
    }

    /// A null reads as JSON's null.
    pub(super) fn json<T: DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_str(self.text()?.unwrap_or("null")).map_err(|error| self.damaged(error))
    }

    fn damaged(&self, error: impl std::error::Error + Send + Sync + 'static) -> Fault {
        rusqlite::Error::FromSqlConversionFailure(self.next - 1, Type::Text, Box::new(error)).into()
    }
}
