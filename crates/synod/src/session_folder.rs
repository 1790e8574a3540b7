//! One session's folder.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::plan::StoredPlan;
use crate::{Error, Phase};

/// The version of every stored format. A session's is that of its `meta.json`.
pub(crate) const VERSION: u32 = 1;

pub(crate) const META: &str = "meta.json";
pub(crate) const PROMPT: &str = "problem.md";
pub(crate) const PROBLEM_AS_SENT: &str = "phase0.5/problem.md";
pub(crate) const STATUS: &str = "status.json";
pub(crate) const RESULT: &str = "result.json";
pub(crate) const CALLS: &str = "calls.jsonl";
pub(crate) const LOCK: &str = "lock";
pub(crate) const CANCEL: &str = "cancel";

/// The folder that holds a phase's stored results.
pub(crate) fn replies_of(phase: Phase) -> String {
    format!("replies/{phase}")
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Meta {
    pub(crate) version: u32,
    pub(crate) created_at: jiff::Timestamp,
    pub(crate) project: Option<String>,
    pub(crate) title: String,
    /// One for each seat of the panel, in its order.
    pub(crate) letters: Vec<char>,
    #[serde(flatten)]
    pub(crate) charter: StoredPlan,
}

#[derive(Debug, Clone)]
pub(crate) struct Folder {
    pub(crate) id: String,
    pub(crate) path: PathBuf,
}

impl Folder {
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.file(name).exists()
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.file(name);
        gdd_files::replace(&path, text.as_bytes()).map_err(Error::io(&path))
    }

    pub(crate) fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        write_json(&self.file(name), value)
    }

    /// Writes a file that only people read. It is not synced, as that would hold up the next call.
    pub(crate) fn note(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.file(name);
        let folder = path.parent().unwrap_or(&self.path);
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
        written.map_err(Error::io(&path))
    }

    pub(crate) fn note_json(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        let text = serde_json::to_string_pretty(value).map_err(std::io::Error::from);
        self.note(name, &(text.map_err(Error::io(&self.file(name)))? + "\n"))
    }

    pub(crate) fn append_json(&self, name: &str, value: &impl Serialize) -> Result<(), Error> {
        let path = self.file(name);
        let append = || {
            let line = serde_json::to_string(value)? + "\n";
            gdd_files::append(&path, line.as_bytes()).map(drop)
        };
        append().map_err(Error::io(&path))
    }

    pub(crate) fn read(&self, name: &str) -> Result<String, Error> {
        let path = self.file(name);
        let text = gdd_files::read_text(&path).map_err(Error::io(&path))?;
        text.ok_or_else(|| unreadable(&path, "the file is missing"))
    }

    pub(crate) fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        read_json(&self.file(name))
    }

    pub(crate) fn remove(&self, name: &str) -> Result<(), Error> {
        match fs::remove_file(self.file(name)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(Error::io(&self.file(name))),
        }
    }

    pub(crate) fn meta(&self) -> Result<Meta, Error> {
        let sound = |meta: &Meta| {
            let roster = &meta.charter.roster;
            roster.is_sound() && meta.letters.len() == roster.panel
        };
        (self.read_json(META)?.filter(sound))
            .ok_or_else(|| unreadable(&self.file(META), "it holds no usable roster"))
    }

    /// Whether a process is running this session. Askers share the lock, so they never see each
    /// other as the runner.
    pub(crate) fn is_locked(&self) -> bool {
        File::open(self.file(LOCK))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
    }

    /// Takes the runner's lock, waiting out anyone who is only asking about it.
    pub(crate) fn lock(&self) -> Result<gdd_files::Lock, Error> {
        let path = self.file(LOCK);
        for _ in 0..50 {
            if let Some(lock) = gdd_files::Lock::try_acquire(&path).map_err(Error::io(&path))? {
                return Ok(lock);
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        Err(Error::Running {
            session_id: self.id.clone(),
        })
    }
}

fn unreadable(path: &Path, problem: impl ToString) -> Error {
    Error::Damaged {
        path: path.to_owned(),
        problem: problem.to_string(),
    }
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let write = || {
        gdd_files::replace(
            path,
            (serde_json::to_string_pretty(value)? + "\n").as_bytes(),
        )
    };
    write().map_err(Error::io(path))
}

/// Reads a stored file, and refuses one of a newer version.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let Some(text) = gdd_files::read_text(path).map_err(Error::io(path))? else {
        return Ok(None);
    };
    let damaged = |error: serde_json::Error| unreadable(path, format!("it is damaged: {error}"));
    let value: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
    if value["version"]
        .as_u64()
        .is_some_and(|version| version > VERSION.into())
    {
        return Err(Error::Newer {
            path: path.to_owned(),
        });
    }
    serde_json::from_value(value).map(Some).map_err(damaged)
}
