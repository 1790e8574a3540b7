//! A signer's tree, in which records are found by what they are about and never by reading them all.
//!
//! A record is filed under each of its keys, as `AB/CD/REST.ID`. `ABCDREST` is the key, and `ID` the
//! record's own hash. Entries are only ever added, so two trees are joined by taking both.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use gdd_git::Git;
use gdd_review_broker::Pin;

use super::record::{MOST_BYTES, Record, Verdict, short_hash};
use crate::Error;

/// Something that records are looked up by.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Key {
    folder: String,
    rest: String,
}

impl Key {
    fn new(words: &[&str]) -> Key {
        let hash = short_hash(words.join("\0").as_bytes());
        Key {
            folder: format!("{}/{}", &hash[..2], &hash[2..4]),
            rest: hash[4..].to_owned(),
        }
    }

    fn of_version(end: &str, path: &str, version: Option<&Pin>) -> Key {
        Key::new(&[end, path, version.map_or("", |pin| &pin.sha256)])
    }

    /// The approvals that leave a file with this content, or with none.
    pub(super) fn to(path: &str, version: Option<&Pin>) -> Key {
        Key::of_version("to", path, version)
    }

    /// The approvals that change a file from this content.
    pub(super) fn from(path: &str, version: Option<&Pin>) -> Key {
        Key::of_version("from", path, version)
    }

    /// The rejections of any change to a file.
    pub(super) fn rejected(path: &str) -> Key {
        Key::new(&["rejected", path])
    }

    /// The approvals and rejections that rest on a review.
    pub(super) fn review(id: &str) -> Key {
        Key::new(&["review", id])
    }

    fn revoked(record_id: &str) -> Key {
        Key::new(&["revoked", record_id])
    }

    pub(super) fn entry(&self, record_id: &str) -> String {
        format!("{}/{}.{record_id}", self.folder, self.rest)
    }
}

impl Record {
    pub(super) fn keys(&self) -> BTreeSet<Key> {
        if let Some(id) = &self.revokes {
            return BTreeSet::from([Key::revoked(id)]);
        }
        let mut keys = BTreeSet::from_iter(self.reviews.iter().map(|cited| Key::review(&cited.id)));
        for file in &self.files {
            if self.verdict == Verdict::Rejected {
                keys.insert(Key::rejected(&file.path));
                continue;
            }
            keys.insert(Key::to(&file.path, file.after.as_ref()));
            keys.insert(Key::from(file.source(), file.before.as_ref()));
            keys.extend(file.old_path.iter().map(|path| Key::to(path, None)));
        }
        keys
    }
}

/// A commit whose signature has been verified, and the ref that it was found at.
#[derive(Debug, Clone)]
pub(crate) struct Tip {
    pub(super) name: String,
    pub(super) commit: String,
}

/// A record as some tree holds it.
pub(super) struct Found {
    pub(super) record: Record,
    pub(super) is_revoked: bool,
}

/// The records that have been looked up in some signers' trees.
pub(super) struct Index<'a> {
    git: &'a Git,
    tips: &'a [Tip],
    asked: HashSet<Key>,
    /// By id.
    pub(super) records: BTreeMap<String, Found>,
    /// What is wrong with those that could not be read.
    pub(super) faults: BTreeSet<String>,
}

struct Hit<'a> {
    tip: &'a Tip,
    key: Key,
    record_id: String,
    blob: String,
}

impl<'a> Index<'a> {
    pub(super) fn new(git: &'a Git, tips: &'a [Tip]) -> Index<'a> {
        Index {
            git,
            tips,
            asked: HashSet::new(),
            records: BTreeMap::new(),
            faults: BTreeSet::new(),
        }
    }

    pub(super) fn has_no_signer(&self) -> bool {
        self.tips.is_empty()
    }

    /// The records that are not revoked.
    pub(super) fn standing(&self) -> impl Iterator<Item = (&String, &Record)> {
        let standing = self.records.iter().filter(|(_, found)| !found.is_revoked);
        standing.map(|(id, found)| (id, &found.record))
    }

    /// Adds the records with these keys, and says whether there were new ones.
    pub(super) fn find(&mut self, keys: impl IntoIterator<Item = Key>) -> Result<bool, Error> {
        let keys = keys.into_iter();
        let keys = keys.filter(|key| self.asked.insert(key.clone())).collect();
        let mut hits = self.hits(keys)?;
        let mut seen = HashSet::new();
        hits.retain(|hit| {
            !self.records.contains_key(&hit.record_id) && seen.insert(hit.blob.clone())
        });
        let blobs: Vec<&str> = hits.iter().map(|hit| hit.blob.as_str()).collect();
        let contents = self.git.objects("blob", &blobs, MOST_BYTES)?;

        // A revocation counts in whichever tree it is, so that an old copy of a ref undoes none.
        let revoked = hits.iter().map(|hit| Key::revoked(&hit.record_id));
        let revoked = self.hits(revoked.collect())?.into_iter();
        let revoked: HashSet<Key> = revoked.map(|hit| hit.key).collect();

        let known = self.records.len();
        for (hit, content) in hits.into_iter().zip(contents) {
            let record = match content {
                None => Err("is missing, or larger than 1 MiB".to_owned()),
                Some(bytes) if short_hash(&bytes) != hit.record_id => {
                    Err("has been altered".to_owned())
                }
                Some(bytes) => Record::parse(&bytes),
            };
            match record {
                Ok(record) => {
                    let is_revoked = revoked.contains(&Key::revoked(&hit.record_id));
                    (self.records).insert(hit.record_id, Found { record, is_revoked });
                }
                Err(fault) => {
                    let (name, entry) = (&hit.tip.name, hit.key.entry(&hit.record_id));
                    let entry = entry.escape_debug();
                    (self.faults).insert(format!("{name}:{entry} {fault}, and covers nothing"));
                }
            }
        }
        Ok(self.records.len() > known)
    }

    fn hits(&self, keys: Vec<Key>) -> Result<Vec<Hit<'a>>, Error> {
        let mut by_folder: HashMap<&str, Vec<&Key>> = HashMap::new();
        for key in &keys {
            by_folder.entry(&key.folder).or_default().push(key);
        }
        let in_tip = |tip: &'a Tip| by_folder.keys().map(move |folder| (tip, *folder));
        let places: Vec<(&Tip, &str)> = self.tips.iter().flat_map(in_tip).collect();
        let names = (places.iter()).map(|(tip, folder)| (tip.commit.as_str(), *folder));
        let listings = self.git.folders(&names.collect::<Vec<_>>())?;
        let mut hits = Vec::new();
        for ((tip, folder), listing) in places.into_iter().zip(listings) {
            for (name, blob) in listing {
                let (rest, record_id) = name.split_once('.').unwrap_or_default();
                if let Some(&key) = by_folder[folder].iter().find(|key| key.rest == rest) {
                    hits.push(Hit {
                        tip,
                        key: key.clone(),
                        record_id: record_id.to_owned(),
                        blob,
                    });
                }
            }
        }
        Ok(hits)
    }
}
