//! Narrowing a change to the files and folders that the user names.

use std::path::{Component, Path, PathBuf};

use gdd_git::is_within;
use gdd_review_broker::diff::{Change, FileChange};

use crate::project::real_path;
use crate::{Error, Project};

impl Project {
    /// A path as git names it, given as the user typed it in `folder`. It need not exist, and is
    /// empty for the top of the work tree.
    pub fn path_from_top(&self, folder: &Path, typed: &Path) -> Result<String, Error> {
        let mut full = PathBuf::new();
        let folder = real_path(folder).map_err(Error::io(folder))?;
        for part in folder.join(typed).components() {
            match part {
                Component::ParentDir => drop(full.pop()),
                part => full.push(part),
            }
        }
        // The work tree may have been reached through a link. A link inside it is not followed.
        let is_top = |above: &&Path| real_path(above).is_ok_and(|real| real == self.work_tree());
        let top = full.ancestors().filter(is_top).last();
        let below = top.and_then(|top| full.strip_prefix(top).ok());
        let below = below.ok_or_else(|| {
            Error::git(format!(
                "{} is outside {}; name a file or a folder of this project",
                typed.display(),
                self.work_tree().display()
            ))
        })?;
        let parts: Vec<_> = below.iter().map(|part| part.to_string_lossy()).collect();
        Ok(parts.join("/"))
    }
}

/// The part of a diff that is at these paths, if any is. A rename is kept whole.
pub(super) fn narrow(change: Change, paths: &[String]) -> Result<Option<Change>, Error> {
    let is_named = |file: &FileChange| {
        let mut names = std::iter::once(&file.path).chain(&file.old_path);
        names.any(|name| is_within(name, paths))
    };
    if change.files.iter().all(is_named) {
        return Ok(Some(change));
    }
    let files: Vec<FileChange> = change.files.into_iter().filter(is_named).collect();
    if files.is_empty() {
        return Ok(None);
    }
    let mut narrowed = Change::pinned(files)?;
    narrowed.basis = change.basis;
    narrowed.repairs = change.repairs;
    Ok(Some(narrowed))
}
