//! Loads the contents of a change, and pins by hash the files that do not fit in it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use gdd_diff::{Blob, Change, DiffError, FileChange, MAX_BYTES, Mode};

use crate::blobs::Sizes;
use crate::raw::blob_id;
use crate::{Entry, Error, Git, Version};

/// A diff's text is at most four times the size of one side, plus its headers.
const LEAST_ROOM: u64 = MAX_BYTES as u64 / 8;

impl Git {
    /// The change that these files make.
    pub(crate) fn load(&self, files: &[Entry]) -> Result<Change, Error> {
        DiffError::past_file_limit(files.iter().map(|file| file.path.as_str()))?;
        let sizes = self.sizes(files.iter().flat_map(Entry::blob_ids))?;
        let mut room = MAX_BYTES as u64;
        loop {
            match Change::pinned(self.read_files(files, &sizes, room)?) {
                // The files fit, but the text of their diff does not.
                Err(error) if error.is_too_large() && room > LEAST_ROOM => room /= 2,
                outcome => return Ok(outcome?),
            }
        }
    }

    /// Reads as many of the files as fit in `room` bytes on each side, and hashes the others.
    fn read_files(
        &self,
        files: &[Entry],
        sizes: &Sizes,
        room: u64,
    ) -> Result<Vec<FileChange>, Error> {
        let too_large = largest_past(room, files, sizes);
        let is_omitted = |file: &Entry, mode: Mode| {
            mode.same_kind(Mode::File) && too_large.contains(file.path.as_str())
        };
        let mut to_read = Sizes::new();
        let mut to_hash = Sizes::new();
        for file in files {
            for (mode, id) in file.sides.iter().flatten() {
                if is_omitted(file, *mode) {
                    to_hash.insert(id.clone(), sizes[id]);
                } else if *mode != Mode::Submodule {
                    to_read.insert(id.clone(), sizes[id]);
                }
            }
        }
        let hashes = self.hashes(&to_hash)?;
        let mut contents = HashMap::new();
        self.read_blobs(&to_read, |id, bytes| {
            contents.insert(id.to_owned(), bytes.to_vec());
        })?;

        let blob = |file: &Entry, side: &Version| -> Result<Option<Blob>, Error> {
            let Some((mode, id)) = side else {
                return Ok(None);
            };
            Ok(Some(match contents.get(id) {
                _ if *mode == Mode::Submodule => Blob::new(*mode, id.as_str()),
                _ if is_omitted(file, *mode) => Blob::hash_only(*mode, sizes[id], &hashes[id]),
                Some(bytes) => Blob::new(*mode, bytes.clone()),
                None => {
                    let path = file.path.escape_debug();
                    return Err(Error::git(format!(
                        "{path} is too long for a link; remove it"
                    )));
                }
            }))
        };
        let read = |file: &Entry| {
            let before = blob(file, &file.sides[0])?;
            let after = blob(file, &file.sides[1])?;
            Ok(match (&file.old_path, before, after) {
                (Some(old_path), Some(before), Some(after)) => {
                    FileChange::renamed(old_path, &file.path, before, after)
                }
                (_, before, after) => FileChange::new(&file.path, before, after),
            })
        };
        files.iter().map(read).collect()
    }
}

/// The paths of the largest files, without which the rest fit in `room` bytes on each side.
fn largest_past<'a>(room: u64, files: &'a [Entry], sizes: &Sizes) -> BTreeSet<&'a str> {
    let size = |file: &Entry, side: usize| blob_id(&file.sides[side]).map_or(0, |id| sizes[id]);
    let total = |side: usize| files.iter().map(|file| u128::from(size(file, side))).sum();
    let mut totals: [u128; 2] = [total(0), total(1)];
    let mut largest_first: Vec<&Entry> = files.iter().collect();
    largest_first.sort_by_key(|file| Reverse(size(file, 0).max(size(file, 1))));
    let mut omitted = BTreeSet::new();
    for file in largest_first {
        if (0..2).any(|side| totals[side] > room.into() && size(file, side) > 0) {
            omitted.insert(file.path.as_str());
            for (side, total) in totals.iter_mut().enumerate() {
                *total -= u128::from(size(file, side));
            }
        }
    }
    omitted
}
