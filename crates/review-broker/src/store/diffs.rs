//! Diffs, and the file contents that they pin.

use rusqlite::{Connection, params};

use super::contents::{self, Piece};
use super::file_transitions;
use super::sql::{Fault, Result, insert, select, to_json};
use crate::diff::{Blob, Change, FileChange, Mode, sha256};
use crate::transitions::{self, Transition};
use crate::{Code, Error, FileSummary, Pin, StoredDiff};

/// A change with its hashes worked out, so that the write lock is held only to store it.
#[derive(Debug)]
pub(crate) struct Hashed {
    change: Change,
    pub(crate) summary: StoredDiff,
    pub(crate) transitions: Vec<(String, Option<Transition>)>,
    pub(super) has_stored_contents: bool,
}

impl Hashed {
    pub(crate) fn new(change: Change, checkout: Option<String>) -> Hashed {
        let summary = StoredDiff {
            id: 0,
            sha256: sha256(&change.text),
            basis: change.basis,
            checkout,
            files: change.files.iter().map(FileSummary::of).collect(),
            repairs: change.repairs.clone(),
        };
        Hashed {
            transitions: transitions::list(&change, &summary.files),
            change,
            summary,
            has_stored_contents: false,
        }
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.change.text
    }

    /// The text, if it is short enough for the diff's own row.
    fn short_text(&self) -> Option<&[u8]> {
        Some(&self.change.text[..]).filter(|text| text.len() <= contents::PIECE)
    }

    pub(super) fn pieces(&self) -> Vec<Piece<'_>> {
        let mut pieces = match self.short_text() {
            Some(_) => Vec::new(),
            None => contents::pieces(&self.summary.sha256, &self.change.text),
        };
        for (file, pins) in self.change.files.iter().zip(&self.summary.files) {
            for pair in [(&file.before, &pins.before), (&file.after, &pins.after)] {
                if let (Some(blob), Some(pin)) = pair
                    && !blob.is_hash_only()
                {
                    pieces.extend(contents::pieces(&pin.sha256, &blob.bytes));
                }
            }
        }
        pieces
    }

    pub(crate) fn insert(&self, db: &Connection) -> Result<StoredDiff> {
        if !self.has_stored_contents {
            contents::add(db, &self.pieces())?;
        }
        let diff = &self.summary;
        let id = insert(
            db,
            "INSERT INTO diffs (sha256, basis, checkout, repairs, files, text) VALUES (?, ?, ?, ?, ?, ?)",
            params![
                diff.sha256,
                diff.basis.as_str(),
                diff.checkout,
                to_json(&diff.repairs)?,
                to_json(&diff.files)?,
                self.short_text().unwrap_or_default(),
            ],
        )?;
        let stored = StoredDiff { id, ..diff.clone() };
        file_transitions::add_diff(db, id, &self.transitions)?;
        Ok(stored)
    }
}

pub(crate) fn summary(db: &Connection, id: i64) -> Result<StoredDiff> {
    let sql = "SELECT sha256, json_quote(basis), checkout, repairs, files FROM diffs WHERE id = ?1";
    let found = select(db, sql, [id], |row| {
        Ok(StoredDiff {
            id,
            sha256: row.get()?,
            basis: row.json()?,
            checkout: row.get()?,
            repairs: row.json()?,
            files: row.json()?,
        })
    });
    found?
        .pop()
        .ok_or_else(|| Error::new(Code::NotFound, format!("there is no diff {id}")).into())
}

pub(crate) fn text(db: &Connection, id: i64) -> Result<Vec<u8>> {
    let (sha256, text): (String, Vec<u8>) = db
        .prepare_cached("SELECT sha256, text FROM diffs WHERE id = ?1")?
        .query_row([id], |row| row.try_into())?;
    match text.is_empty() {
        true => contents::get(db, &sha256),
        false => Ok(text),
    }
}

fn parse_mode(mode: &str) -> Result<Mode, Error> {
    Mode::parse(mode).ok_or_else(|| Error::storage("a stored mode is damaged"))
}

/// The content that one of the gate's steps names. A step does not say whether its content was
/// stored, so what the store cannot give comes back as its hash, with no size.
pub(crate) fn blob(db: &Connection, mode: &str, sha256: &str) -> Result<Blob> {
    let mode = parse_mode(mode)?;
    match contents::get(db, sha256) {
        Err(Fault::Refused(_)) => Ok(Blob::hash_only(mode, 0, sha256)),
        bytes => Ok(Blob::new(mode, bytes?)),
    }
}

pub(crate) fn change(db: &Connection, diff: &StoredDiff) -> Result<Change> {
    let content = |pin: &Option<Pin>, unstored: Option<u64>| -> Result<Option<Blob>> {
        let Some(pin) = pin else { return Ok(None) };
        let mode = parse_mode(&pin.mode)?;
        Ok(Some(match unstored {
            Some(size) => Blob::hash_only(mode, size, &pin.sha256),
            None => Blob::new(mode, contents::get(db, &pin.sha256)?),
        }))
    };
    let files = diff.files.iter().map(|file| {
        let before = content(&file.before, file.unstored_before)?;
        let mut change = FileChange::new(
            &file.path,
            before,
            content(&file.after, file.unstored_after)?,
        );
        change.old_path.clone_from(&file.old_path);
        change.operation = file.operation;
        change.added = file.added;
        change.removed = file.removed;
        change.binary = file.binary;
        Ok(change)
    });
    let files = files.collect::<Result<_>>()?;
    let mut change = Change::from_parts(text(db, diff.id)?, files, diff.basis);
    change.repairs.clone_from(&diff.repairs);
    Ok(change)
}
