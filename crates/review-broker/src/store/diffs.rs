//! Diffs, and the file contents that they pin.

use flate2::Compression;
use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::contents::{self, Arriving, Content, Piece};
use super::packing::{self, Base, LARGEST_BASE, PIECE};
use super::sql::{Fault, Result, insert, instant, select, to_json};
use super::{Store, file_transitions};
use crate::diff::{Blob, Change, FileChange, Mode, sha256};
use crate::transitions::{self, Transition};
use crate::{Code, Error, FileSummary, Pin, StoredDiff};

/// A shorter text is packed by itself, so that reading it reads no file.
const SHORTEST_TEXT_WITH_BASE: usize = 1_000;

/// A change with its hashes worked out, so that the write lock is held only to store it.
#[derive(Debug)]
pub(crate) struct Hashed {
    change: Change,
    pub(crate) summary: StoredDiff,
    pub(crate) transitions: Vec<(String, Option<Transition>)>,
    /// What [`Hashed::store_ahead`] has packed and left to be written.
    last_pieces: Vec<Piece>,
    packed_text: Option<Vec<u8>>,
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
            pruned_at: None,
        };
        Hashed {
            transitions: transitions::list(&change, &summary.files),
            change,
            summary,
            last_pieces: Vec::new(),
            packed_text: None,
        }
    }

    pub(crate) fn files(&self) -> &[FileChange] {
        &self.change.files
    }

    pub(crate) fn text(&self) -> &[u8] {
        &self.change.text
    }

    /// The text for the diff's own row. A longer one is among the contents.
    fn pack_text(&self) -> Option<Vec<u8>> {
        let text = Some(self.text()).filter(|text| text.len() <= PIECE)?;
        let size: usize = sides(&self.change.files).map(<[u8]>::len).sum();
        let has_base = text.len() >= SHORTEST_TEXT_WITH_BASE && size <= LARGEST_BASE;
        let joined = has_base.then(|| joined(&self.change.files));
        let base = joined.as_deref().map(Base::new);
        Some(packing::pack(text, base.as_ref(), Compression::default()))
    }

    fn contents(&self) -> Vec<Arriving<'_>> {
        let mut contents = Vec::new();
        if self.text().len() > PIECE {
            let content = Content {
                sha256: &self.summary.sha256,
                bytes: self.text(),
            };
            contents.push(Arriving {
                content,
                replaces: None,
                path: None,
            });
        }
        for (file, pins) in self.change.files.iter().zip(&self.summary.files) {
            let before = content(&file.before, &pins.before);
            let after = content(&file.after, &pins.after);
            let old_path = file.old_path.as_ref().unwrap_or(&file.path);
            for (content, replaces, path) in [(before, None, old_path), (after, before, &file.path)]
            {
                let path = Some(path.as_str());
                contents.extend(content.map(|content| Arriving {
                    content,
                    replaces,
                    path,
                }));
            }
        }
        contents
    }

    pub(super) fn store_ahead(&mut self, store: &Store) -> Result<(), Error> {
        self.last_pieces = contents::add_ahead(store, &self.contents())?;
        self.packed_text = self.pack_text();
        Ok(())
    }

    pub(crate) fn insert(&self, db: &Connection) -> Result<StoredDiff> {
        contents::complete(db, &self.last_pieces, &self.contents())?;
        let diff = &self.summary;
        let id = insert(
            db,
            "INSERT INTO diffs (sha256, basis, checkout, repairs, files, text, packed_text)
             VALUES (?, ?, ?, ?, ?, x'', ?)",
            params![
                diff.sha256,
                diff.basis.as_str(),
                diff.checkout,
                to_json(&diff.repairs)?,
                to_json(&diff.files)?,
                self.packed_text.clone().or_else(|| self.pack_text()),
            ],
        )?;
        let stored = StoredDiff { id, ..diff.clone() };
        file_transitions::add_diff(db, id, &self.transitions)?;
        Ok(stored)
    }
}

fn content<'a>(blob: &'a Option<Blob>, pin: &'a Option<Pin>) -> Option<Content<'a>> {
    Some(Content {
        sha256: &pin.as_ref()?.sha256,
        bytes: &blob.as_ref().filter(|blob| !blob.is_hash_only())?.bytes,
    })
}

fn sides(files: &[FileChange]) -> impl Iterator<Item = &[u8]> {
    let blobs = files
        .iter()
        .flat_map(|file| file.before.iter().chain(&file.after));
    blobs
        .filter(|blob| !blob.is_hash_only())
        .map(|blob| &blob.bytes[..])
}

/// The base that a diff's text is packed against.
fn joined(files: &[FileChange]) -> Vec<u8> {
    sides(files).collect::<Vec<_>>().concat()
}

pub(crate) fn summary(db: &Connection, id: i64) -> Result<StoredDiff> {
    let sql = "SELECT sha256, json_quote(basis), checkout, repairs, files, pruned_at FROM diffs WHERE id = ?1";
    let found = select(db, sql, [id], |row| {
        Ok(StoredDiff {
            id,
            sha256: row.get()?,
            basis: row.json()?,
            checkout: row.get()?,
            repairs: row.json()?,
            files: row.json()?,
            pruned_at: row.get::<Option<i64>>()?.map(instant),
        })
    });
    found?
        .pop()
        .ok_or_else(|| Error::new(Code::NotFound, format!("there is no diff {id}")).into())
}

pub(crate) fn text(db: &Connection, id: i64) -> Result<Vec<u8>> {
    let stored = summary(db, id)?;
    refuse_pruned(stored.pruned_at)?;
    read_text(db, id, || Ok(joined(&files(db, &stored)?)))
}

fn read_text(db: &Connection, id: i64, base: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let (hash, plain, packed): (String, Vec<u8>, Option<Vec<u8>>) = db
        .prepare_cached("SELECT sha256, text, packed_text FROM diffs WHERE id = ?1")?
        .query_row([id], |row| row.try_into())?;
    let Some(packed) = packed else {
        let is_here = !plain.is_empty() || hash == sha256(&plain);
        return if is_here {
            Ok(plain)
        } else {
            contents::get(db, &hash, None)
        };
    };
    let base = packing::needs_base(&packed).then(base).transpose()?;
    packing::unpack(&packed, &base.unwrap_or_default())
        .filter(|text| sha256(text) == hash)
        .ok_or_else(|| contents::damaged(&hash))
}

fn refuse_pruned(pruned_at: Option<Timestamp>) -> Result<(), Error> {
    pruned_at.map_or(Ok(()), |time| {
        Err(Error::new(Code::Pruned, pruned_notice(time)))
    })
}

pub(crate) fn pruned_notice(time: Timestamp) -> String {
    format!(
        "this diff's contents were pruned on {}; its verdicts and comments are kept, and git has \
         whatever was committed",
        time.strftime("%Y-%m-%d")
    )
}

fn parse_mode(mode: &str) -> Result<Mode, Error> {
    Mode::parse(mode).ok_or_else(|| Error::storage("a stored mode is damaged"))
}

/// A content by its hash. `None` if it was never stored, or has been pruned.
pub(crate) fn stored_blob(db: &Connection, mode: &str, sha256: &str) -> Result<Option<Blob>> {
    let mode = parse_mode(mode)?;
    Ok(contents::find(db, sha256, None)?.map(|bytes| Blob::new(mode, bytes)))
}

/// The content that one of the gate's steps names. A step does not say whether its content was
/// stored, so what the store cannot give comes back as its hash, with no size.
pub(crate) fn blob(db: &Connection, mode: &str, sha256: &str) -> Result<Blob> {
    match stored_blob(db, mode, sha256) {
        Ok(Some(blob)) => Ok(blob),
        Ok(None) | Err(Fault::Refused(_)) => Ok(Blob::hash_only(parse_mode(mode)?, 0, sha256)),
        Err(fault) => Err(fault),
    }
}

fn files(db: &Connection, diff: &StoredDiff) -> Result<Vec<FileChange>> {
    let load =
        |pin: &Option<Pin>, unstored, at_hand: Option<Content<'_>>| -> Result<Option<Blob>> {
            let Some(pin) = pin else { return Ok(None) };
            let mode = parse_mode(&pin.mode)?;
            Ok(Some(match unstored {
                Some(size) => Blob::hash_only(mode, size, &pin.sha256),
                None => Blob::new(mode, contents::get(db, &pin.sha256, at_hand)?),
            }))
        };
    let files = diff.files.iter().map(|file| {
        let before = load(&file.before, file.unstored_before, None)?;
        let after = load(
            &file.after,
            file.unstored_after,
            content(&before, &file.before),
        )?;
        let mut change = FileChange::new(&file.path, before, after);
        change.old_path.clone_from(&file.old_path);
        change.operation = file.operation;
        change.added = file.added;
        change.removed = file.removed;
        change.binary = file.binary;
        Ok(change)
    });
    files.collect()
}

pub(crate) fn change(db: &Connection, diff: &StoredDiff) -> Result<Change> {
    let stored = summary(db, diff.id)?;
    refuse_pruned(stored.pruned_at)?;
    let files = files(db, diff)?;
    // A caller may have narrowed `diff` to some of its files, and the text rests on all of them.
    let text = if stored.files == diff.files {
        read_text(db, diff.id, || Ok(joined(&files)))?
    } else {
        text(db, diff.id)?
    };
    let mut change = Change::from_parts(text, files, diff.basis);
    change.repairs.clone_from(&diff.repairs);
    Ok(change)
}
