use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use gdd_files::Lock;

use crate::rows::Rows;
use crate::{Card, Error, Target};

pub(crate) const LEARNINGS: &str = ".orchestrator/metrics/learnings.jsonl";
pub(crate) const SESSIONS: &str = ".orchestrator/metrics/sessions.jsonl";
pub(crate) const PENDING: &str = ".orchestrator/dialectic-pending.md";
pub(crate) const LAST_RUN: &str = ".orchestrator/dialectic-last-run";
const LOCK: &str = ".orchestrator/dialectic.lock";

/// A project's cards and their inputs, under `.orchestrator/`. Any file may be missing.
///
/// Writers in any number of processes take turns. A link that leaves the project is never followed.
#[derive(Debug, Clone)]
pub struct Cards {
    pub(crate) root: PathBuf,
    /// Texts that are read in place of the cards' files.
    given: Vec<(Target, String)>,
}

impl Cards {
    /// The cards of the project at `root`. This reads and creates nothing.
    pub fn new(root: impl Into<PathBuf>) -> Cards {
        Cards {
            root: root.into(),
            given: Vec::new(),
        }
    }

    /// Reads `text` in place of a card's file, such as the version that was last committed. An
    /// empty text is no card.
    pub fn with_card(mut self, target: Target, text: impl Into<String>) -> Cards {
        self.given.retain(|(given, _)| *given != target);
        self.given.push((target, text.into()));
        self
    }

    /// Reads a card. A missing or empty file is `None`.
    pub fn card(&self, target: Target) -> Result<Option<Card>, Error> {
        let path = self.root.join(target.path());
        let bytes = match self.given.iter().find(|(given, _)| *given == target) {
            Some((_, text)) => {
                Error::check_size(path.display(), text.len())?;
                text.clone().into_bytes()
            }
            None => {
                let size = fs::metadata(self.path(target.path())?).map_or(0, |file| file.len());
                Error::check_size(path.display(), usize::try_from(size).unwrap_or(usize::MAX))?;
                self.read(target.path())?.unwrap_or_default()
            }
        };
        let card = Card::parse(target, &bytes).map_err(Error::io(&path))?;
        Ok((!card.text.trim().is_empty()).then_some(card))
    }

    /// What both cards say, each under a title, as plain Markdown. Empty if they say nothing.
    ///
    /// The cards come with a clone of the project, so put this in a prompt as data.
    pub fn guidance(&self) -> Result<String, Error> {
        let mut parts = Vec::new();
        for &target in Target::ALL {
            let guidance = self.card(target)?.map(|card| card.guidance());
            if let Some(text) = guidance.filter(|text| !text.is_empty()) {
                parts.push(format!("# {}\n\n{text}", target.topic()));
            }
        }
        Ok(parts.join("\n\n"))
    }

    pub(crate) fn path(&self, relative: &str) -> Result<PathBuf, Error> {
        let mut path = self.root.clone();
        for part in relative.split('/') {
            path.push(part);
            if path.is_symlink() {
                let root = fs::canonicalize(&self.root).map_err(Error::io(&self.root))?;
                if !fs::canonicalize(&path).is_ok_and(|real| real.starts_with(root)) {
                    return Err(Error::LeavesProject { path });
                }
            }
        }
        Ok(path)
    }

    pub(crate) fn read(&self, relative: &str) -> Result<Option<Vec<u8>>, Error> {
        let path = self.path(relative)?;
        // Opening a named pipe would wait for ever.
        let bytes = fs::metadata(&path).and_then(|found| {
            if found.is_file() {
                fs::read(&path)
            } else {
                Err(io::Error::other("this is not a file; move it away"))
            }
        });
        match bytes {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            other => other.map(Some).map_err(Error::io(&path)),
        }
    }

    pub(crate) fn read_text(&self, relative: &str) -> Result<Option<String>, Error> {
        let text = self.read(relative)?.map(|bytes| gdd_files::decode(&bytes));
        text.transpose()
            .map_err(Error::io(&self.root.join(relative)))
    }

    pub(crate) fn rows(&self, relative: &'static str) -> Result<Rows, Error> {
        Rows::parse(relative, &self.read(relative)?.unwrap_or_default())
            .map_err(Error::io(&self.root.join(relative)))
    }

    pub(crate) fn write(&self, relative: &str, bytes: &[u8]) -> Result<(), Error> {
        let path = self.path(relative)?;
        gdd_files::replace(&path, bytes).map_err(Error::io(&path))
    }

    pub(crate) fn lock(&self) -> Result<Lock, Error> {
        let path = self.path(LOCK)?;
        Lock::acquire(&path).map_err(Error::io(&path))
    }
}
