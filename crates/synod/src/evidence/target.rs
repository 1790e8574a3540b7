//! The file or folder that a question is about. Nothing outside it is ever opened.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Citation, CitationCheck, Error};

const MOST_FILES: usize = 200_000;
const LARGEST_FILE: u64 = 32 << 20;
/// Skipped even where no ignore file names them.
const NEVER_WALKED: [&str; 8] = [
    ".git",
    ".hg",
    ".jj",
    ".design",
    ".orchestrator",
    "node_modules",
    "__pycache__",
    ".venv",
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Target {
    pub(crate) root: PathBuf,
    /// Set when the target is this one file in `root`.
    pub(crate) only: Option<String>,
    /// The files that the seats were shown, as they were then.
    pub(crate) sent: BTreeMap<String, SentFile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SentFile {
    pub(crate) sha256: String,
    pub(crate) lines: u64,
}

impl Target {
    pub(crate) fn open(path: &Path) -> Result<Target, Error> {
        let real = dunce::canonicalize(path).map_err(Error::io(path))?;
        let (root, only) = match (real.is_dir(), real.parent(), real.file_name()) {
            (false, Some(folder), Some(name)) => {
                (folder, Some(name.to_string_lossy().into_owned()))
            }
            _ => (real.as_path(), None),
        };
        Ok(Target {
            root: root.to_owned(),
            only,
            sent: BTreeMap::new(),
        })
    }

    /// Every file and link that is not ignored, by path.
    pub(crate) fn files(&self) -> Vec<String> {
        if let Some(only) = &self.only {
            return vec![only.clone()];
        }
        let walk = ignore::WalkBuilder::new(&self.root)
            .hidden(false)
            .require_git(false)
            .git_global(false)
            .filter_entry(|entry| !NEVER_WALKED.iter().any(|name| entry.file_name() == *name))
            .sort_by_file_name(Ord::cmp)
            .build();
        walk.flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
            .filter_map(|entry| self.relative(entry.path()))
            .take(MOST_FILES)
            .collect()
    }

    pub(crate) fn relative(&self, path: &Path) -> Option<String> {
        Some(
            path.strip_prefix(&self.root)
                .ok()?
                .to_str()?
                .replace('\\', "/"),
        )
    }

    /// A regular file's bytes, or why they cannot be had.
    pub(crate) fn read(&self, file: &str) -> Result<Vec<u8>, &'static str> {
        let real = dunce::canonicalize(self.root.join(file)).map_err(|_| "unreadable")?;
        if !real.starts_with(&self.root) {
            return Err("a link that leaves the target");
        }
        match real.metadata() {
            Ok(about) if about.len() > LARGEST_FILE => return Err("too large"),
            Ok(about) if about.is_file() => {}
            _ => return Err("not a regular file"),
        }
        let mut bytes = Vec::new();
        let read =
            File::open(real).and_then(|file| file.take(LARGEST_FILE).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(|_| "unreadable")
    }

    pub(crate) fn text(&self, file: &str) -> Option<String> {
        gdd_files::decode(&self.read(file).ok()?).ok()
    }

    /// The one file that a written path means. A partial path resolves by its unique suffix.
    pub(crate) fn resolve(&self, written: &str, files: &[String]) -> Result<String, CitationCheck> {
        let written = written.trim_start_matches("./").replace('\\', "/");
        let path = self.relative(Path::new(&written)).unwrap_or(written);
        let plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        if !Path::new(&path).components().all(plain) || path.starts_with('~') || path.contains(':')
        {
            return Err(CitationCheck::Outside);
        }
        let exact = self.sent.contains_key(&path)
            || self.only.is_none() && self.root.join(&path).symlink_metadata().is_ok();
        let file = if exact {
            path
        } else {
            // A path may also start above the target, as it does when the target is `src`.
            let mut matches = files
                .iter()
                .filter(|file| self.root.join(file).ends_with(&path));
            match (matches.next(), matches.next()) {
                (Some(file), None) => file.clone(),
                (Some(_), Some(_)) => return Err(CitationCheck::Ambiguous),
                (None, _) => return Err(CitationCheck::NotFound),
            }
        };
        match dunce::canonicalize(self.root.join(&file)) {
            Ok(real) if !real.starts_with(&self.root) => Err(CitationCheck::Outside),
            _ => Ok(file),
        }
    }

    /// The citations in a text, checked. A file that was sent is judged as it was sent.
    pub(crate) fn check(&self, text: &str) -> Vec<Citation> {
        let mut citations = Citation::find(text);
        if citations.is_empty() {
            return citations;
        }
        let files = self.files();
        let mut counts = BTreeMap::new();
        for citation in &mut citations {
            let lines = self.resolve(&citation.path, &files).map(|file| {
                *counts
                    .entry(file)
                    .or_insert_with_key(|file| self.line_count(file))
            });
            citation.check = match lines {
                Ok(Some(lines))
                    if (1..=citation.end).contains(&citation.start) && citation.end <= lines =>
                {
                    CitationCheck::Verified
                }
                Ok(Some(_)) => CitationCheck::BadLine,
                Ok(None) => CitationCheck::Unchecked,
                Err(check) => check,
            };
        }
        citations
    }

    fn line_count(&self, file: &str) -> Option<u64> {
        let sent = self.sent.get(file).map(|sent| sent.lines);
        sent.or_else(|| Some(self.text(file)?.lines().count() as u64))
    }

    /// The files that are no longer as they were sent.
    pub(crate) fn changed(&self) -> Vec<&str> {
        let differs = |file: &str, sent: &SentFile| {
            !self
                .read(file)
                .is_ok_and(|bytes| crate::text::sha256(bytes) == sent.sha256)
        };
        (self.sent.iter())
            .filter(|(file, sent)| differs(file, sent))
            .map(|(file, _)| file.as_str())
            .collect()
    }
}
