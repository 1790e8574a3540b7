//! Reads many blobs in few runs of git, and in bounded memory.

use std::collections::{BTreeSet, HashMap};

use gdd_diff::{Blob, MAX_BYTES, Mode, Pin, sha256};

use crate::{Error, Git, Object};

/// The size in bytes of each blob, by its id.
pub(crate) type Sizes = HashMap<String, u64>;

impl Git {
    /// The content of one blob.
    pub fn blob(&self, id: &str) -> Result<Vec<u8>, Error> {
        self.read_object("blob", id)
    }

    /// The content of the first of these blobs, and of as many others as fit in `room` bytes, by id.
    /// One that is too large for a change is left out.
    pub fn blobs(&self, ids: &[&str], mut room: u64) -> Result<HashMap<String, Vec<u8>>, Error> {
        let sizes = self.sizes(ids.iter().copied())?;
        let mut wanted = Sizes::new();
        for id in ids {
            if wanted.is_empty() || sizes[*id] <= room {
                room = room.saturating_sub(sizes[*id]);
                wanted.insert((*id).to_owned(), sizes[*id]);
            }
        }
        let mut contents = HashMap::new();
        self.read_blobs(&wanted, |id, bytes| {
            contents.insert(id.to_owned(), bytes.to_vec());
        })?;
        Ok(contents)
    }

    /// The pin of each of these versions. Asking for many at once is far quicker than one by one.
    pub fn pins<'a>(
        &self,
        objects: impl IntoIterator<Item = &'a Object>,
    ) -> Result<HashMap<Object, Pin>, Error> {
        let objects: Vec<&Object> = objects.into_iter().collect();
        let blobs = objects.iter().filter(|(mode, _)| *mode != Mode::Submodule);
        let hashes = self.hashes(&self.sizes(blobs.map(|(_, id)| id.as_str()))?)?;
        let pins = objects.into_iter().map(|(mode, id)| {
            let blob = match mode {
                // A submodule's content is its id.
                Mode::Submodule => Blob::new(*mode, id.as_str()),
                _ => Blob::hash_only(*mode, 0, &hashes[id]),
            };
            ((*mode, id.clone()), Pin::of(&blob))
        });
        Ok(pins.collect())
    }

    /// The SHA-256 of each blob, or for one that is too large to read, [its id](unread_hash).
    pub(crate) fn hashes(&self, blobs: &Sizes) -> Result<HashMap<String, String>, Error> {
        let unread = blobs.keys().map(|id| (id.clone(), unread_hash(id)));
        let mut hashes: HashMap<String, String> = unread.collect();
        self.read_blobs(blobs, |id, bytes| {
            hashes.insert(id.to_owned(), sha256(bytes));
        })?;
        Ok(hashes)
    }

    pub(crate) fn sizes<'a>(&self, ids: impl IntoIterator<Item = &'a str>) -> Result<Sizes, Error> {
        let ids = Vec::from_iter(BTreeSet::from_iter(ids));
        if ids.is_empty() {
            return Ok(Sizes::new());
        }
        let headers = self.run(&["cat-file", "--batch-check"], &lines(&ids))?;
        let mut rest = headers.as_slice();
        let size_of = |id: &str| {
            let size = take_header(&mut rest, "blob").ok_or_else(|| missing(id))?;
            Ok((id.to_owned(), size))
        };
        ids.into_iter().map(size_of).collect()
    }

    /// Gives each blob to `each`, a batch at a time. One of more than [`MAX_BYTES`] is left out.
    pub(crate) fn read_blobs(
        &self,
        blobs: &Sizes,
        mut each: impl FnMut(&str, &[u8]),
    ) -> Result<(), Error> {
        let mut batches: Vec<Vec<&str>> = Vec::new();
        let mut room = 0;
        for (id, &size) in blobs {
            match batches.last_mut() {
                _ if size > MAX_BYTES as u64 => continue,
                Some(batch) if size <= room => batch.push(id),
                _ => {
                    batches.push(vec![id]);
                    room = MAX_BYTES as u64;
                }
            }
            room -= size;
        }
        for batch in batches {
            self.read_batch("blob", &batch, &mut each)?;
        }
        Ok(())
    }

    pub(crate) fn read_object(&self, kind: &str, id: &str) -> Result<Vec<u8>, Error> {
        let mut content = Vec::new();
        self.read_batch(kind, &[id], |_, bytes| content = bytes.to_vec())?;
        Ok(content)
    }

    fn read_batch(
        &self,
        kind: &str,
        ids: &[&str],
        mut each: impl FnMut(&str, &[u8]),
    ) -> Result<(), Error> {
        let output = self.run(&["cat-file", "--batch"], &lines(ids))?;
        let mut rest = output.as_slice();
        for id in ids {
            each(id, take_object(&mut rest, kind).ok_or_else(|| missing(id))?);
        }
        Ok(())
    }
}

/// The hash of a blob of more than [`MAX_BYTES`]. Git has hashed it already, and reading it again
/// at every commit could take longer than a hook may. Stored overrides rely on this form.
pub(crate) fn unread_hash(id: &str) -> String {
    format!("git:{id}")
}

pub(crate) fn lines(ids: &[&str]) -> Vec<u8> {
    (ids.join("\n") + "\n").into_bytes()
}

/// Git ends an object with a line feed only once it has read all of it without fault.
pub(crate) fn take_object<'a>(rest: &mut &'a [u8], kind: &str) -> Option<&'a [u8]> {
    let size = usize::try_from(take_header(rest, kind)?).ok()?;
    rest.split_off(..=size)?.strip_suffix(b"\n")
}

/// Takes the line `ID KIND SIZE`, and returns the size.
pub(crate) fn take_header(rest: &mut &[u8], kind: &str) -> Option<u64> {
    let end = rest.iter().position(|byte| *byte == b'\n')?;
    let header = std::str::from_utf8(rest.split_off(..=end)?).ok()?;
    let (_, size) = header.split_once(&format!(" {kind} "))?;
    size.trim_end().parse().ok()
}

pub(crate) fn missing(id: &str) -> Error {
    Error::git(format!("object {id} cannot be read; run `git fsck`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_that_is_cut_short_anywhere_is_not_whole() {
        let holds =
            |mut rest: &[u8], blobs| (0..blobs).all(|_| take_object(&mut rest, "blob").is_some());
        let output = b"a blob 0\n\nb blob 10\nc blob 1\n\n\n";
        assert!(holds(output, 2));
        for end in 0..output.len() {
            assert!(!holds(&output[..end], 2), "{end}");
        }
        assert!(!holds(b"a blob 18446744073709551615\n", 1));
    }

    #[test]
    fn blobs_are_read_alike_in_one_run_and_in_batches() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::at(folder.path());
        git.run(&["init", "-q", "--template="], b"").unwrap();
        let store = |bytes: &[u8]| git.line(&["hash-object", "-w", "--stdin"], bytes).unwrap();
        let read = |ids: &[&str]| {
            let mut found = BTreeSet::new();
            git.read_blobs(&git.sizes(ids.iter().copied())?, |id, bytes| {
                found.insert((id.to_owned(), bytes.to_vec()));
            })
            .map(|()| found)
        };
        for size in [1, MAX_BYTES] {
            let blobs = [Vec::new(), b"a blob 1\n\n".to_vec(), vec![b'\n'; size]];
            let stored = BTreeSet::from(blobs.map(|bytes| (store(&bytes), bytes)));
            let mut ids: Vec<&str> = stored.iter().map(|it| it.0.as_str()).collect();
            assert!(read(&ids).unwrap() == stored);

            let lost = "f".repeat(ids[0].len());
            ids.push(&lost);
            let error = read(&ids).map(drop).unwrap_err();
            assert_eq!(error.to_string(), missing(&lost).to_string());
        }
    }
}
