//! The bytes of the versions that the gate is asked about, read from git in batches when needed.

use std::collections::HashMap;

use gdd_git::Git;
use gdd_review_broker::Pin;

use crate::Error;

/// The most blobs in a batch, and about the most bytes.
const BATCH: usize = 256;
const BATCH_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(super) struct Contents<'a> {
    /// By hash: the bytes that are in memory anyway.
    given: HashMap<String, &'a [u8]>,
    /// Git's ids in the order in which they may be needed, and the place of each by its hash.
    ids: Vec<String>,
    places: HashMap<String, usize>,
    /// The last batch, by id.
    batch: HashMap<String, Vec<u8>>,
}

impl<'a> Contents<'a> {
    pub(super) fn add_bytes(&mut self, version: &Pin, bytes: &'a [u8]) {
        self.given.insert(version.sha256.clone(), bytes);
    }

    pub(super) fn add_blob(&mut self, version: &Pin, id: &str) {
        if !self.places.contains_key(&version.sha256) {
            self.places.insert(version.sha256.clone(), self.ids.len());
            self.ids.push(id.to_owned());
        }
    }

    pub(super) fn get(&mut self, git: &Git, version: &Pin) -> Result<Option<Vec<u8>>, Error> {
        if let Some(bytes) = self.given.get(&version.sha256) {
            return Ok(Some(bytes.to_vec()));
        }
        let Some(&place) = self.places.get(&version.sha256) else {
            return Ok(None);
        };
        if !self.batch.contains_key(&self.ids[place]) {
            let ids = self.ids[place..].iter().take(BATCH);
            self.batch = git.blobs(&ids.map(String::as_str).collect::<Vec<_>>(), BATCH_BYTES)?;
        }
        Ok(self.batch.get(&self.ids[place]).cloned())
    }
}
