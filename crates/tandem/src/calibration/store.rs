//! Keeps what has been paid for, and the latest report.
//!
//! The folder is `gdd/calibration/` in the git folder, which no clone or pull can write to and no
//! reviewer is shown. `replies/<key>.json` holds one replay or one judge's answer, and `report.json`
//! the latest report. Each is `{"version": 1, ...}`, and is replaced whole.

use std::path::PathBuf;

use gdd_files::Lock;
use gdd_review_broker::diff::sha256;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Report;
use crate::{Error, Project};

const VERSION: u64 = 1;
const REPORT: &str = "report.json";

#[derive(Debug, Clone)]
pub(super) struct Store {
    folder: PathBuf,
}

/// Names a reply by all that it depends on.
#[derive(Debug, Clone)]
pub(super) struct Key(String);

impl Key {
    pub(super) fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Key {
        let hashes: String = parts
            .into_iter()
            .map(|part| sha256(part.as_bytes()))
            .collect();
        Key(format!("replies/{}.json", sha256(hashes.as_bytes())))
    }
}

#[derive(Serialize)]
struct Stored<'a, T> {
    version: u64,
    #[serde(flatten)]
    content: &'a T,
}

#[derive(Deserialize)]
struct Header {
    version: u64,
}

impl Store {
    /// `None` outside a git repository.
    pub(super) fn of(project: &Project) -> Option<Store> {
        let folder = project
            .repository()?
            .common_dir
            .join("gdd")
            .join("calibration");
        Some(Store { folder })
    }

    /// Keeps two runs from paying for the same replies.
    pub(super) fn lock(&self) -> Result<Lock, Error> {
        let path = self.folder.join("lock");
        let lock = Lock::try_acquire(&path).map_err(Error::io(&path))?;
        let busy = "another calibration is running in this repository; wait for it to end";
        lock.ok_or_else(|| Error::git(busy))
    }

    pub(super) fn reply<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, Error> {
        self.read(&key.0)
    }

    pub(super) fn keep_reply(&self, key: &Key, reply: &impl Serialize) -> Result<(), Error> {
        self.write(&key.0, reply)
    }

    pub(super) fn report(&self) -> Result<Option<Report>, Error> {
        self.read(REPORT)
    }

    pub(super) fn keep_report(&self, report: &Report) -> Result<(), Error> {
        self.write(REPORT, report)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let path = self.folder.join(name);
        let Some(text) = gdd_files::read_text(&path).map_err(Error::io(&path))? else {
            return Ok(None);
        };
        let damaged = |error| format!("it is damaged ({error}); delete it, and run gdd calibrate");
        let content = match serde_json::from_str(&text) {
            Ok(Header { version }) if version > VERSION => Err(format!(
                "a newer gdd wrote it, in format {version}; upgrade gdd"
            )),
            Ok(_) => serde_json::from_str(&text).map_err(damaged),
            Err(error) => Err(damaged(error)),
        };
        content
            .map(Some)
            .map_err(|problem| Error::Config { path, problem })
    }

    fn write(&self, name: &str, content: &impl Serialize) -> Result<(), Error> {
        let path = self.folder.join(name);
        let stored = Stored {
            version: VERSION,
            content,
        };
        let write = || gdd_files::replace(&path, &serde_json::to_vec(&stored)?);
        write().map_err(Error::io(&path))
    }
}
