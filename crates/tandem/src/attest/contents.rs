//! The contents that records name, as far as a clone has them or can work them out.
//!
//! After a rebase a clone has the old base and the new result, but not the old result. Merging the
//! rebase backwards gives that, and its hash shows whether it is the one that was approved. Nothing
//! is decided here: the gate repeats the merge forwards.

use std::collections::{HashMap, HashSet};

use gdd_git::{Git, Object};
use gdd_review_broker::Pin;
use gdd_review_broker::diff::{Blob, Mode, sha256};

use crate::Error;

/// The most bytes that are held, and the most merges that are tried.
const MOST_BYTES: usize = 256 << 20;
const MOST_MERGES: usize = 2048;

/// Each content is named by its SHA-256.
pub(super) struct Contents<'a> {
    git: &'a Git,
    /// Git's id of each.
    located: HashMap<String, String>,
    loaded: HashMap<String, Vec<u8>>,
    room: usize,
    tried: HashSet<[String; 3]>,
}

impl<'a> Contents<'a> {
    pub(super) fn new(git: &'a Git) -> Contents<'a> {
        Contents {
            git,
            located: HashMap::new(),
            loaded: HashMap::new(),
            room: MOST_BYTES,
            tried: HashSet::new(),
        }
    }

    pub(super) fn locate(&mut self, (mode, id): &Object, pin: &Pin) {
        // A file that is named by git's id is too large to read.
        if mode.same_kind(Mode::File) && !pin.sha256.starts_with("git:") {
            self.located.insert(pin.sha256.clone(), id.clone());
        }
    }

    pub(super) fn has(&self, hash: &str) -> bool {
        self.located.contains_key(hash) || self.loaded.contains_key(hash)
    }

    fn keep(&mut self, hash: String, bytes: Vec<u8>) {
        self.room = self.room.saturating_sub(bytes.len());
        self.loaded.insert(hash, bytes);
    }

    fn load(&mut self, hash: &str) -> Result<Option<Vec<u8>>, Error> {
        if !self.loaded.contains_key(hash)
            && self.room > 0
            && let Some(id) = self.located.get(hash)
        {
            self.keep(hash.to_owned(), self.git.blob(id)?);
        }
        Ok(self.loaded.get(hash).cloned())
    }

    /// A version with its bytes, if they are at hand.
    pub(super) fn blob(&mut self, pin: &Pin) -> Result<Blob, Error> {
        let mode = Mode::parse(&pin.mode).unwrap_or(Mode::File);
        Ok(match self.load(&pin.sha256)? {
            Some(bytes) => Blob::new(mode, bytes),
            None => Blob::hash_only(mode, 0, &pin.sha256),
        })
    }

    /// Whether all that was asked for has been tried.
    pub(super) fn is_within_limits(&self) -> bool {
        self.room > 0 && self.tried.len() < MOST_MERGES
    }

    /// Whether [`Contents::move_back`] could still find something new.
    pub(super) fn is_untried(&self, [before, after]: &[String; 2], old_base: &str) -> bool {
        let merge = [after, before, old_base].map(str::to_owned);
        before != old_base && self.is_within_limits() && !self.tried.contains(&merge)
    }

    /// Works out what a step would have made of `old_base`, and keeps that if it is `wanted`.
    pub(super) fn move_back(
        &mut self,
        [before, after]: &[String; 2],
        old_base: &str,
        wanted: &HashSet<&String>,
    ) -> Result<Option<String>, Error> {
        (self.tried).insert([after, before, old_base].map(str::to_owned));
        let texts = (self.load(after)?, self.load(before)?, self.load(old_base)?);
        if let (Some(ours), Some(base), Some(theirs)) = texts
            && let Some((merged, true)) = self.git.merge_texts([&ours, &base, &theirs])?
        {
            let hash = sha256(&merged);
            if wanted.contains(&hash) {
                self.keep(hash.clone(), merged);
                return Ok(Some(hash));
            }
        }
        Ok(None)
    }
}
