//! The files of a checkout that reviewers may see: none that git ignores, and none of gdd's own.

use std::io;
use std::path::{Path, PathBuf};

use gdd_git::Git;
use gdd_review_broker::diff::{Blob, FileChange, Mode, Operation, Tree, check_path};

use crate::Project;
use crate::project::disk_tree::DiskTree;
use crate::project::is_own_state;

/// A folder without git has no ignore rules, and may be a whole home folder.
const MOST_PLAIN_FILES: usize = 100_000;

#[derive(Debug)]
pub(super) struct CheckoutFiles {
    pub(super) top: PathBuf,
    pub(super) git: Option<Git>,
    disk: DiskTree,
}

impl CheckoutFiles {
    pub(super) fn of(project: &Project) -> CheckoutFiles {
        CheckoutFiles {
            top: project.work_tree().to_owned(),
            git: project.git().ok(),
            disk: project.disk_tree(),
        }
    }

    pub(super) fn ignores(&self, path: &str) -> io::Result<bool> {
        let ignored = self.git.as_ref().map(|git| git.ignores(path));
        ignored.unwrap_or(Ok(false)).map_err(io::Error::other)
    }

    /// Whether git lists a file under exactly this name. It lists none inside another repository.
    pub(super) fn lists(&self, path: &str) -> io::Result<bool> {
        let listed = self.git.as_ref().map(|git| git.lists(path));
        listed.unwrap_or(Ok(true)).map_err(io::Error::other)
    }

    /// Reads a file, whether or not git ignores it.
    pub(super) fn read(&self, path: &str) -> io::Result<Option<Blob>> {
        self.disk.entry(path)
    }

    pub(super) fn paths(&self) -> io::Result<Vec<String>> {
        match &self.git {
            Some(git) => git.listed_files().map_err(io::Error::other),
            None => plain_files(&self.top),
        }
    }

    pub(super) fn paths_with(&self, text: &str) -> io::Result<Vec<String>> {
        if let Some(git) = &self.git {
            return git.paths_with(text, None).map_err(io::Error::other);
        }
        let mut paths = self.paths()?;
        paths.retain(|path| matches!(self.read(path), Ok(Some(blob)) if has_text(&blob, text)));
        Ok(paths)
    }

    /// Whether the disk has this file as the change leaves it, whatever its line ends.
    pub(super) fn holds_result(&self, file: &FileChange) -> bool {
        let is_absent = |path: &str| matches!(self.read(path), Ok(None));
        let moved_from = (file.old_path.as_deref()).filter(|_| file.operation == Operation::Rename);
        let holds = match &file.after {
            None => !file.is_known() || is_absent(&file.path),
            Some(after) if after.mode == Mode::Submodule => true,
            Some(after) if after.is_hash_only() => {
                let found = self.top.join(&file.path).symlink_metadata();
                found.is_ok_and(|found| found.len() == after.size())
            }
            Some(after) => matches!(
                self.read(&file.path),
                Ok(Some(found)) if lines(&found.bytes).eq(lines(&after.bytes))
            ),
        };
        holds && moved_from.is_none_or(is_absent)
    }
}

/// Whether this is a text file with `text` in it.
pub(super) fn has_text(blob: &Blob, text: &str) -> bool {
    blob.mode.same_kind(Mode::File)
        && !blob.bytes.iter().take(8000).any(|byte| *byte == 0)
        && String::from_utf8_lossy(&blob.bytes).contains(text)
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.split(|byte| *byte == b'\n');
    lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

fn plain_files(top: &Path) -> io::Result<Vec<String>> {
    let mut files = Vec::new();
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        for entry in top.join(&folder).read_dir().into_iter().flatten().flatten() {
            let path = format!("{folder}{}", entry.file_name().to_string_lossy());
            if check_path(&path).is_err() || is_own_state(&path) {
                continue;
            }
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => folders.push(path + "/"),
                _ => files.push(path),
            }
        }
        if files.len() > MOST_PLAIN_FILES {
            return Err(io::Error::other(format!(
                "{} has more than {MOST_PLAIN_FILES} files; run `git init` there, and ignore some",
                top.display()
            )));
        }
    }
    Ok(files)
}
