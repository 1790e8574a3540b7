//! Reads many blobs in few runs of git, and in bounded memory.

use std::collections::{BTreeSet, HashMap};

use gdd_review_broker::Pin;
use gdd_review_broker::diff::{Blob, MAX_BYTES, Mode};

use super::Git;
use crate::Error;

/// Most changes are smaller than this, and are read without asking for their sizes first.
const SMALL: usize = 4 << 20;

const READ: [&str; 2] = ["cat-file", "--batch"];

impl Git {
    /// Starts the git that the next [`Git::read_blobs`] will use, so that it loads meanwhile.
    pub(crate) fn expect_blobs(&self) {
        let started = self.start(&READ).ok();
        if let Ok(mut reader) = self.reader.lock() {
            *reader = started;
        }
    }

    /// Gives each blob to `each`, a batch at a time. One that no review could hold is left out.
    pub(crate) fn read_blobs(
        &self,
        ids: &BTreeSet<&str>,
        mut each: impl FnMut(&str, &[u8]),
    ) -> Result<(), Error> {
        let ids: Vec<&str> = ids.iter().copied().collect();
        if ids.is_empty() {
            return Ok(());
        }
        let wary = Git {
            most_output: SMALL,
            ..self.clone()
        };
        if let Ok(output) = wary.cat(&ids) {
            return split(&output, &ids, &mut each);
        }
        for batch in self.batches(&ids)? {
            split(&self.cat(&batch)?, &batch, &mut each)?;
        }
        Ok(())
    }

    /// The hash by which reviews and the gate name each blob: its SHA-256, or for one that is too
    /// large to read, [its id](unread_hash).
    pub(crate) fn hashes(&self, ids: &BTreeSet<&str>) -> Result<HashMap<String, String>, Error> {
        let unread = ids.iter().map(|id| ((*id).to_owned(), unread_hash(id)));
        let mut hashes: HashMap<String, String> = unread.collect();
        self.read_blobs(ids, |id, bytes| {
            hashes.insert(id.to_owned(), Pin::of(&Blob::new(Mode::File, bytes)).sha256);
        })?;
        Ok(hashes)
    }

    /// The size in bytes of each blob.
    pub(super) fn sizes(&self, ids: &BTreeSet<&str>) -> Result<HashMap<String, u64>, Error> {
        let ids: Vec<&str> = ids.iter().copied().collect();
        let headers = self.run(&["cat-file", "--batch-check"], &lines(&ids))?;
        let mut rest = headers.as_slice();
        let size_of = |id: &str| {
            let size = take_header(&mut rest).ok_or_else(|| missing(id))?;
            Ok((id.to_owned(), size))
        };
        ids.into_iter().map(size_of).collect()
    }

    fn batches<'a>(&self, ids: &[&'a str]) -> Result<Vec<Vec<&'a str>>, Error> {
        let sizes = self.sizes(&ids.iter().copied().collect())?;
        let (mut batches, mut room) = (Vec::<Vec<&str>>::new(), 0);
        for id in ids {
            let size = usize::try_from(sizes[*id]).unwrap_or(usize::MAX);
            match batches.last_mut() {
                _ if size > MAX_BYTES => continue,
                Some(batch) if size <= room => batch.push(id),
                _ => {
                    batches.push(vec![id]);
                    room = MAX_BYTES;
                }
            }
            room -= size;
        }
        Ok(batches)
    }

    fn cat(&self, ids: &[&str]) -> Result<Vec<u8>, Error> {
        let waiting = self.reader.lock().ok().and_then(|mut it| it.take());
        let reader = waiting.map_or_else(|| self.start(&READ), Ok)?;
        let is_whole = |output: &[u8]| holds(output, ids.len());
        let finished = self.hear_out(reader, &READ, &lines(ids), &is_whole)?;
        finished.output(&READ)
    }
}

/// The hash of a blob of more than [`MAX_BYTES`]. Git has hashed it already, and reading it again
/// at every commit could take longer than a hook may. Stored overrides rely on this form.
pub(super) fn unread_hash(id: &str) -> String {
    format!("git:{id}")
}

fn lines(ids: &[&str]) -> Vec<u8> {
    (ids.join("\n") + "\n").into_bytes()
}

fn split(mut rest: &[u8], ids: &[&str], each: &mut impl FnMut(&str, &[u8])) -> Result<(), Error> {
    for id in ids {
        each(id, take_blob(&mut rest).ok_or_else(|| missing(id))?);
    }
    Ok(())
}

fn holds(mut rest: &[u8], blobs: usize) -> bool {
    (0..blobs).all(|_| take_blob(&mut rest).is_some())
}

/// Git ends a blob with a line feed only once it has read all of it without fault.
fn take_blob<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let size = usize::try_from(take_header(rest)?).ok()?;
    rest.split_off(..=size)?.strip_suffix(b"\n")
}

/// Takes the line `ID blob SIZE`, and returns the size.
fn take_header(rest: &mut &[u8]) -> Option<u64> {
    let end = rest.iter().position(|byte| *byte == b'\n')?;
    let header = std::str::from_utf8(rest.split_off(..=end)?).ok()?;
    header.split_once(" blob ")?.1.trim_end().parse().ok()
}

fn missing(id: &str) -> Error {
    Error::git(format!("object {id} cannot be read; run `git fsck`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_that_is_cut_short_anywhere_is_not_whole() {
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
            let ids = ids.iter().copied().collect();
            git.read_blobs(&ids, |id, bytes| {
                found.insert((id.to_owned(), bytes.to_vec()));
            })
            .map(|()| found)
        };
        for size in [1, SMALL] {
            let blobs = [Vec::new(), b"a blob 1\n\n".to_vec(), vec![b'\n'; size]];
            let stored = BTreeSet::from(blobs.map(|bytes| (store(&bytes), bytes)));
            let mut ids: Vec<&str> = stored.iter().map(|it| it.0.as_str()).collect();
            assert!(read(&ids).unwrap() == stored);
            git.expect_blobs();
            assert!(read(&ids).unwrap() == stored);
            assert!(git.reader.lock().unwrap().is_none());

            let lost = "f".repeat(ids[0].len());
            ids.push(&lost);
            let error = read(&ids).map(drop).unwrap_err();
            assert_eq!(error.to_string(), missing(&lost).to_string());
        }
    }

    #[test]
    fn a_reader_that_was_started_early_sees_later_blobs_and_serves_no_other_store() {
        let folder = tempfile::tempdir().unwrap();
        let git = Git::at(folder.path());
        git.run(&["init", "-q", "--template="], b"").unwrap();
        git.expect_blobs();
        let objects = tempfile::tempdir().unwrap();
        let other = git.clone().with("GIT_OBJECT_DIRECTORY", objects.path());
        for (git, bytes) in [(other, b"ebb"), (git, b"low")] {
            let id = git.line(&["hash-object", "-w", "--stdin"], bytes).unwrap();
            let output = git.cat(&[&id]).unwrap();
            assert_eq!(take_blob(&mut output.as_slice()), Some(&bytes[..]));
        }
    }
}
