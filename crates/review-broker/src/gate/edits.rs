//! Gathers the reviewed edits of one file that may have been carried to another base, under any name
//! that the file has had.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{Gate, Reason};
use crate::Error;
use crate::diff::{Blob, Mode};
use crate::difference::Difference;
use crate::store::file_transitions::{self, Among, Link};
use crate::transitions::{self, State};

/// How many of a file's latest steps are listed, and how many of those are read.
const LISTED: u16 = 256;
const MOST_EDITS: usize = 64;
/// The most bytes that are read for one file, and for all that have vanished.
const MOST_BYTES: usize = 32 << 20;
const MOST_VANISHED_BYTES: usize = 8 << 20;
/// How many of the latest steps of all files are searched for a file's former name.
const ALL_LISTED: u16 = 2000;

/// What a review did to a file's text or mode.
#[derive(Debug)]
pub(super) struct Edit {
    pub(super) path: String,
    /// Where the file was, if this edit renames it.
    pub(super) old_path: Option<String>,
    pub(super) link: Link,
    pub(super) review: String,
    pub(super) proposal: i64,
    /// For a rename, the first is the source's.
    pub(super) ends: [State; 2],
    pub(super) difference: Difference,
    /// It removes the marks of a conflict.
    pub(super) resolves: bool,
}

impl Edit {
    /// The path that it found its file at.
    pub(super) fn first_name(&self) -> &str {
        self.old_path.as_ref().unwrap_or(&self.path)
    }
}

#[derive(Default)]
pub(super) struct Cache {
    /// By link: its edit if it is one, and how many bytes that took to read.
    by_link: HashMap<i64, (Option<Arc<Edit>>, usize)>,
    /// The edits of files that are no longer at their paths.
    vanished: Option<Vec<Arc<Edit>>>,
}

/// The lines and the mode in which two versions differ.
pub(crate) fn difference(before: &Blob, after: &Blob) -> Difference {
    let modes = Difference::of([before.mode.as_str()], [after.mode.as_str()]);
    Difference::of_lines(&before.bytes, &after.bytes).then(&modes)
}

pub(super) fn conflicts_in(text: &Blob) -> usize {
    let marks = memchr::memmem::find_iter(&text.bytes, b"<<<<<<< ");
    let starts_line = |at: &usize| *at == 0 || text.bytes[at - 1] == b'\n';
    marks.filter(starts_line).count()
}

impl Gate<'_> {
    /// The content of a regular file. `None` for any other kind, or if it is no longer to be had.
    pub(super) fn text(&self, state: &str) -> Result<Option<Blob>, Error> {
        let stored = self.blob(state)?;
        let Some(stored) = stored.filter(|blob| blob.mode.same_kind(Mode::File)) else {
            return Ok(None);
        };
        let Some(pin) = transitions::pin(state).filter(|_| stored.is_hash_only()) else {
            return Ok(Some(stored));
        };
        let bytes = self.checkout.content(&pin).map_err(Error::storage)?;
        Ok(bytes.map(|bytes| Blob::new(stored.mode, bytes)))
    }

    /// A file's latest edits, newest first, less those that have led to the version `base`.
    pub(super) fn edits_of(
        &mut self,
        path: &str,
        base: Option<&State>,
    ) -> Result<Vec<Arc<Edit>>, Error> {
        self.read_edits(path, base, &mut { MOST_BYTES })
    }

    fn read_edits(
        &mut self,
        path: &str,
        base: Option<&State>,
        room: &mut usize,
    ) -> Result<Vec<Arc<Edit>>, Error> {
        let links = (self.broker)
            .read_small(|db| file_transitions::links(db, path, Among::All, i64::MAX, LISTED))?;
        let mut landed = HashSet::<State>::from_iter(base.cloned());
        let mut edits = Vec::new();
        for link in links {
            let Some([before, after]) = &link.ends else {
                continue;
            };
            if landed.contains(after) {
                landed.extend(Some(before.clone()).filter(|before| !before.is_empty()));
            } else if edits.len() < MOST_EDITS && *room > 0 {
                if !self.edits.by_link.contains_key(&link.id) {
                    let read = self.read_edit(path, &link)?;
                    self.edits.by_link.insert(link.id, read);
                }
                let (edit, bytes) = &self.edits.by_link[&link.id];
                *room = room.saturating_sub(*bytes);
                edits.extend(edit.clone());
            }
        }
        Ok(edits)
    }

    /// An override is no edit, and neither is a creation, a copy or a deletion.
    fn read_edit(&mut self, path: &str, link: &Link) -> Result<(Option<Arc<Edit>>, usize), Error> {
        let (Some(mut ends), Some((review, proposal))) = (link.ends.clone(), link.source.clone())
        else {
            return Ok((None, 0));
        };
        let mut old_path = None;
        if ends[0].is_empty() {
            let standing = self.load_standing(&review, proposal)?;
            if let Some((source, state)) = standing.sources.get(path)
                && standing.renames.get(source).is_some_and(|to| to == path)
            {
                old_path = Some(source.clone());
                ends[0].clone_from(state);
            }
        }
        if ends.iter().any(String::is_empty) {
            return Ok((None, 0));
        }
        let (Some(before), Some(after)) = (self.text(&ends[0])?, self.text(&ends[1])?) else {
            return Ok((None, 0));
        };
        let edit = Edit {
            path: path.to_owned(),
            old_path,
            link: link.clone(),
            review,
            proposal,
            ends,
            difference: difference(&before, &after),
            resolves: conflicts_in(&before) > conflicts_in(&after),
        };
        Ok((Some(Arc::new(edit)), before.bytes.len() + after.bytes.len()))
    }

    /// The edits of files that have vanished, one of which may be another file's former self.
    pub(super) fn vanished_edits(&mut self) -> Result<Vec<Arc<Edit>>, Error> {
        if let Some(known) = &self.edits.vanished {
            return Ok(known.clone());
        }
        let mut paths =
            (self.broker).read_small(|db| file_transitions::lately_edited(db, ALL_LISTED))?;
        if !paths.is_empty() {
            paths = self.checkout.vanished(paths).map_err(Error::storage)?;
        }
        let (mut edits, mut room) = (Vec::new(), MOST_VANISHED_BYTES);
        for path in paths {
            edits.extend(self.read_edits(&path, Some(&State::new()), &mut room)?);
        }
        Ok(self.edits.vanished.insert(edits).clone())
    }

    /// Why an edit does not count for the file that is now at `path`; `None` if it does.
    pub(super) fn fault_at(&mut self, path: &str, edit: &Edit) -> Result<Option<Reason>, Error> {
        let fault = self.fault(&edit.path, &edit.link)?;
        // Renaming a file to an excluded name must not excuse it from being read.
        let is_excused =
            self.exclusions.matches(path) && self.exclusions.matches(edit.first_name());
        self.load_standing(&edit.review, edit.proposal)?;
        let standing = &self.standings[&edit.proposal];
        let is_unseen = standing.skipped.contains(&edit.path) && !is_excused;
        let fault = fault.or(is_unseen.then_some(Reason::Skipped));
        Ok(fault.or(self.lacks_person(path, standing)))
    }
}
