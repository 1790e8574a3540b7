//! Writes an approved change, or a reviewer's edits, to the working tree.

mod accept;
mod hash_only;
mod line_ends;
mod overlay;
mod suggestions;
mod transaction;

use std::collections::BTreeMap;

use gdd_files::Lock;
use gdd_git::{Git, Repository, Scratch};
use gdd_review_broker::diff::{Basis, Blob, Change, Mode, Operation, Tree, check_path};

use crate::{Error, Project};
pub use accept::Accepted;
pub(crate) use accept::untaken_suggestions;
use transaction::{Content, Step};

/// What [`Project::apply`] did. Both lists are empty if the tree already held the change.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// The paths that were created or changed.
    pub written: Vec<String>,
    /// The paths that were removed, with the old names of renamed files.
    pub deleted: Vec<String>,
}

impl Project {
    /// Writes each file's `after` content to the working tree: all of them, or none.
    ///
    /// A file must hold its `before` content, or already its `after`. Nothing is merged, since
    /// the result would not be what was approved. Git's index is left alone. A file that is
    /// [pinned by hash only](Blob::is_hash_only) is never written or deleted, so it must be in place.
    pub fn apply(&self, change: &Change) -> Result<Applied, Error> {
        let sides = sides(change)?;
        let _lock = self.lock_work_tree()?;
        // Pinned contents are as git stores them, and a checkout may convert them.
        let checkout = match change.basis == Basis::Pinned && self.repository().is_some() {
            true => Some(Scratch::over(&self.git()?)?),
            false => None,
        };

        let mut applied = Applied::default();
        let mut steps = Vec::new();
        for (path, [before, after]) in &sides {
            if let Some(step) = self.step(path, *before, *after, checkout.as_ref())? {
                let list = if after.is_some() {
                    &mut applied.written
                } else {
                    &mut applied.deleted
                };
                list.push((*path).to_owned());
                steps.push(step);
            }
        }
        let kept = sides.iter().filter(|(_, [_, after])| after.is_some());
        transaction::run(
            self.work_tree(),
            &steps,
            &kept.map(|(path, _)| *path).collect::<Vec<_>>(),
            || Ok(()),
        )?;
        Ok(applied)
    }

    fn lock_work_tree(&self) -> Result<Lock, Error> {
        let lock = match self.repository() {
            Some(repository) => repository.common_dir.join("gdd-apply.lock"),
            None => self.state_path(".planning/apply.lock")?,
        };
        Lock::acquire(&lock).map_err(Error::io(&lock))
    }

    /// What must be done to one path, if anything.
    fn step<'a>(
        &self,
        path: &'a str,
        before: Option<&Blob>,
        after: Option<&Blob>,
        checkout: Option<&Scratch>,
    ) -> Result<Option<Step<'a>>, Error> {
        if before.into_iter().chain(after).any(Blob::is_hash_only) {
            return self
                .require_in_place(path, before, after, checkout)
                .map(|()| None);
        }
        let place = self.work_tree().join(path);
        let mut found = self.disk_tree().entry(path).map_err(Error::io(&place))?;
        if before
            .iter()
            .chain(&after)
            .any(|blob| blob.mode == Mode::Submodule)
        {
            if found.is_none() && Repository::at(&place).is_some() {
                let head = Git::at(&place).line(&["rev-parse", "HEAD"], b"")?;
                found = Some(Blob::new(Mode::Submodule, head));
            }
            return match found.as_ref() == after {
                true => Ok(None),
                false => Err(cannot_apply(format!(
                    "{path} is a submodule; move it with git first"
                ))),
            };
        }

        let converter = |blob: &Blob| checkout.filter(|_| blob.mode != Mode::Symlink);
        let holds = |side: Option<&Blob>| match (&found, side) {
            (Some(found), Some(side)) if is_kind(found.mode, side.mode) => match converter(side) {
                Some(git) if found.bytes != side.bytes => {
                    git.stores_as(path, &found.bytes, &side.bytes)
                }
                _ => Ok(found.bytes == side.bytes),
            },
            (found, side) => Ok(found.is_none() && side.is_none()),
        };
        // The executable bit is touched only if the change is about it.
        let new_mode = after
            .map(|it| it.mode)
            .filter(|mode| Some(*mode) != before.map(|it| it.mode));
        let has_content = holds(after)?;
        // Some file systems call every file executable, which is no reason to rewrite a new one.
        let mode_matters = cfg!(unix) && (before.is_some() || new_mode == Some(Mode::Executable));
        let lacks_mode = new_mode
            .zip(found.as_ref())
            .is_some_and(|(mode, it)| mode != it.mode);
        if has_content && !(mode_matters && lacks_mode) {
            return Ok(None);
        } else if !has_content && !holds(before)? {
            return Err(Error::Conflict {
                path: path.to_owned(),
                problem: match (before, &found) {
                    (None, _) => "it already exists, with other content",
                    (_, None) => "it is gone",
                    _ => "it has changed since the review",
                }
                .to_owned(),
            });
        }

        let content = after.map(|after| {
            let is_unconverted = found
                .as_ref()
                .zip(before)
                .is_some_and(|(a, b)| a.bytes == b.bytes);
            let bytes = match converter(after).filter(|_| !is_unconverted) {
                Some(git) => git.checked_out(path, &after.bytes)?,
                None => after.bytes.clone(),
            };
            Ok::<_, Error>(Content {
                bytes,
                mode: after.mode,
                sets_mode: new_mode.is_some(),
            })
        });
        Ok(Some(Step {
            path,
            found: found.map(|blob| blob.mode),
            content: content.transpose()?,
        }))
    }
}

/// Where links cannot be made, git writes a link's target as a file.
fn is_kind(on_disk: Mode, wanted: Mode) -> bool {
    on_disk.same_kind(wanted) || (!cfg!(unix) && wanted == Mode::Symlink)
}

fn cannot_apply(problem: String) -> Error {
    Error::CannotApply { problem }
}

/// What each path holds before the change and after it.
fn sides(change: &Change) -> Result<BTreeMap<&str, [Option<&Blob>; 2]>, Error> {
    if change.basis == Basis::Unchecked {
        let problem = "the diff was never checked, so what it produces is unknown; propose it \
                       again with the check on";
        return Err(cannot_apply(problem.to_owned()));
    }
    let mut sides: BTreeMap<&str, [Option<&Blob>; 2]> = BTreeMap::new();
    for file in &change.files {
        let source = file.old_path.as_ref().unwrap_or(&file.path);
        check_path(source)?;
        check_path(&file.path)?;
        if !file.is_known() {
            return Err(cannot_apply(format!(
                "the diff has no data for {}; propose it again from `git diff --binary`",
                file.path
            )));
        }
        if file.operation != Operation::Copy {
            sides.entry(source).or_default()[0] = file.before.as_ref();
        }
        sides.entry(&file.path).or_default()[1] = file.after.as_ref();
    }
    Ok(sides)
}
