//! A diff's text, joined to each file's content before and after it.

use std::collections::HashMap;

use crate::check::{self, holds, within_limits};
use crate::hunk::{CONTEXT, Differ};
use crate::{Basis, DiffError, FileChange, FileSummary, Hunk, Operation, Tree, body, parse, write};

/// A diff on its way in.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Diff {
    /// Text to check against the tree, where it may be applied already or not yet.
    Text(Vec<u8>),
    /// Text to store as it is. Its approval covers nothing.
    Unchecked(Vec<u8>),
    /// A change whose contents are known, such as one made by [`Change::pinned`].
    Ready(Change),
}

impl Diff {
    /// Its text.
    pub fn text(&self) -> &[u8] {
        match self {
            Diff::Text(text) | Diff::Unchecked(text) => text,
            Diff::Ready(change) => &change.text,
        }
    }

    /// The change that it makes to `tree`.
    pub fn into_change(self, tree: &dyn Tree) -> Result<Change, DiffError> {
        match self {
            Diff::Text(text) => Change::check(&text, tree),
            Diff::Unchecked(text) => Change::unchecked(&text),
            Diff::Ready(change) => Ok(change),
        }
    }
}

/// A diff, and what it does to each file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The diff: as it was given, or well formed if it needed repair.
    pub text: Vec<u8>,
    /// The files that it changes, each once.
    pub files: Vec<FileChange>,
    /// Where the files' contents came from.
    pub basis: Basis,
    /// What was repaired, as sentences for the proposer.
    pub repairs: Vec<String>,
}

impl Change {
    /// Puts a stored change together again. Nothing is checked.
    pub fn from_parts(text: Vec<u8>, files: Vec<FileChange>, basis: Basis) -> Change {
        Change {
            text,
            files,
            basis,
            repairs: Vec::new(),
        }
    }

    /// Reads a diff that is not yet applied to `tree`, or is already in it.
    ///
    /// A near miss with only one meaning is repaired. Anything ambiguous, partly applied or
    /// leading out of the tree is refused.
    pub fn check(text: &[u8], tree: &dyn Tree) -> Result<Change, DiffError> {
        let patch = parse::parse(text);
        if let Some(fault) = patch.fault {
            return Err(fault);
        }
        let found = check::against(&patch.sections, tree)?;
        let (mut files, mut repairs) = (found.files, patch.repairs);
        repairs.extend(found.repairs);
        let text = if repairs.list.is_empty() {
            let differ = Differ::new();
            for file in &mut files {
                file.count(&differ.compare(file));
            }
            text.to_vec()
        } else {
            write::diff(&mut files)?
        };
        Ok(Change {
            text,
            files,
            basis: found.basis,
            repairs: repairs.finish(),
        })
    }

    /// Takes a diff on trust, listing its files as far as they can be read. Only limits refuse.
    pub fn unchecked(text: &[u8]) -> Result<Change, DiffError> {
        let patch = parse::parse(text);
        if let Some(fault) = patch.fault.filter(DiffError::is_too_large) {
            return Err(fault);
        }
        let mut files: Vec<FileChange> = Vec::new();
        let mut places = HashMap::new();
        for section in &patch.sections {
            let listed = section.listing();
            let place = *places.entry(&section.path).or_insert(files.len());
            match files.get_mut(place) {
                None => files.push(listed),
                Some(file) => {
                    file.added += listed.added;
                    file.removed += listed.removed;
                    file.binary |= listed.binary;
                    file.operation = match (file.operation, listed.operation) {
                        (Operation::Delete, _) => Operation::Modify,
                        (Operation::Modify, Operation::Delete) => Operation::Delete,
                        (first, _) => first,
                    };
                }
            }
        }
        Ok(Change::from_parts(text.to_vec(), files, Basis::Unchecked))
    }

    /// Makes a change from known contents, writing a diff that `git apply` accepts.
    ///
    /// A [hash-only](crate::Blob::hash_only) file counts towards no limit on bytes. The diff lists it
    /// without data, which `git apply` refuses.
    pub fn pinned(mut files: Vec<FileChange>) -> Result<Change, DiffError> {
        within_limits(&files)?;
        let text = write::diff(&mut files)?;
        Ok(Change::from_parts(text, files, Basis::Pinned))
    }

    /// Checks again, as at a claim or an approval, that the tree has not moved on under the diff.
    pub fn still_fits(&self, tree: &dyn Tree) -> Result<(), DiffError> {
        let files = || self.files.iter().map(FileSummary::of).collect::<Vec<_>>();
        if matches!(self.basis, Basis::Pinned | Basis::Unchecked) || holds(&files(), tree)? {
            return Ok(());
        }
        Change::check(&self.text, tree).map(drop)
    }

    /// One list of hunks for each of [`files`](Self::files).
    ///
    /// They come from the contents where those are known, so line numbers are true even when the
    /// text's are not.
    pub fn hunks(&self) -> Vec<Vec<Hunk>> {
        let mut stated: HashMap<String, Vec<Hunk>> = HashMap::new();
        if self.basis == Basis::Unchecked {
            for section in parse::parse(&self.text).sections {
                let hunks = section.hunks.iter().map(body::Stated::shown);
                stated.entry(section.path).or_default().extend(hunks);
            }
        }
        let differ = Differ::new();
        let of_file = |file: &FileChange| {
            stated
                .remove(&file.path)
                .unwrap_or_else(|| differ.compare(file).hunks(CONTEXT))
        };
        self.files.iter().map(of_file).collect()
    }
}
