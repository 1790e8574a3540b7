//! The working tree with edits merged into it, in memory until all of them fit.

use std::collections::BTreeMap;

use gdd_git::Scratch;
use gdd_review_broker::diff::{Blob, Mode, Tree, merge_lines};

use super::line_ends;
use super::transaction::{self, Content, Step};
use super::{Applied, is_kind};
use crate::{Error, Project};

pub(super) struct Overlay<'a> {
    project: &'a Project,
    /// Gives contents, which may be as git stores them, the form that they have in a checkout.
    checkout: Option<Scratch>,
    /// By path: what is on disk, and what is to be.
    files: BTreeMap<String, [Option<Blob>; 2]>,
}

impl<'a> Overlay<'a> {
    pub(super) fn new(project: &'a Project) -> Result<Overlay<'a>, Error> {
        let checkout = match project.repository() {
            Some(_) => Some(Scratch::over(&project.git()?)?),
            None => None,
        };
        Ok(Overlay {
            project,
            checkout,
            files: BTreeMap::new(),
        })
    }

    /// Makes the edit that leads from one version of a file to another.
    pub(super) fn edit(&mut self, path: &str, sides: [Option<&Blob>; 2]) -> Result<(), Error> {
        if sides[0] != sides[1] {
            let edited = self.edited(path, sides)?;
            self.file(path)?[1] = edited;
        }
        Ok(())
    }

    /// Whether that edit fits the file, and has yet to be made.
    pub(super) fn lacks(&mut self, path: &str, sides: [Option<&Blob>; 2]) -> Result<bool, Error> {
        match self.edited(path, sides) {
            Ok(edited) => Ok(edited != self.file(path)?[1]),
            Err(Error::EditConflict { .. }) => Ok(false),
            Err(error) => Err(error),
        }
    }

    fn file(&mut self, path: &str) -> Result<&mut [Option<Blob>; 2], Error> {
        if !self.files.contains_key(path) {
            let found = self.project.disk_tree().entry(path);
            let found = found.map_err(Error::io(&self.project.work_tree().join(path)))?;
            self.files.insert(path.to_owned(), [found.clone(), found]);
        }
        Ok(self.files.entry(path.to_owned()).or_default())
    }

    fn edited(&mut self, path: &str, sides: [Option<&Blob>; 2]) -> Result<Option<Blob>, Error> {
        let conflict = |problem: String| Error::EditConflict {
            path: path.to_owned(),
            problem,
        };
        let is_opaque = |blob: &&Blob| blob.is_hash_only() || blob.mode == Mode::Submodule;
        if sides.iter().flatten().any(is_opaque) {
            let problem = "it is a submodule, or too large for the review to hold";
            return Err(conflict(problem.to_owned()));
        }
        let now = self.file(path)?[1].clone();
        // A file that is there shows whether the contents need converting.
        if let Some(now) = &now {
            let converted = line_ends::like(now, sides);
            let sides =
                (converted.as_ref()).map_or(sides, |sides| sides.each_ref().map(Option::as_ref));
            if let Ok(edited) = merge_file(Some(now), sides) {
                return Ok(edited);
            }
        }
        let from = self.checked_out(path, sides[0])?;
        let to = self.checked_out(path, sides[1])?;
        merge_file(now.as_ref(), [from.as_ref(), to.as_ref()]).map_err(conflict)
    }

    fn checked_out(&self, path: &str, blob: Option<&Blob>) -> Result<Option<Blob>, Error> {
        Ok(match (blob, &self.checkout) {
            (Some(blob), Some(git)) if blob.mode != Mode::Symlink => {
                Some(Blob::new(blob.mode, git.checked_out(path, &blob.bytes)?))
            }
            _ => blob.cloned(),
        })
    }

    /// Writes every edited file and calls `record`, or leaves the tree as it was.
    pub(super) fn write(
        self,
        record: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Applied, Error> {
        let mut applied = Applied::default();
        let mut steps = Vec::new();
        for (path, [found, wanted]) in self.files.iter().filter(|(_, [old, new])| old != new) {
            match wanted {
                Some(_) => applied.written.push(path.clone()),
                None => applied.deleted.push(path.clone()),
            }
            let found = found.as_ref().map(|blob| blob.mode);
            let content = wanted.as_ref().map(|blob| Content {
                bytes: blob.bytes.clone(),
                mode: blob.mode,
                sets_mode: found != Some(blob.mode),
            });
            steps.push(Step {
                path,
                found,
                content,
            });
        }
        let kept: Vec<&str> = applied.written.iter().map(String::as_str).collect();
        transaction::run(self.project.work_tree(), &steps, &kept, record)?;
        Ok(applied)
    }
}

/// The file `now` with the edit made, or why that cannot be done.
fn merge_file(now: Option<&Blob>, [from, to]: [Option<&Blob>; 2]) -> Result<Option<Blob>, String> {
    let holds = |side: Option<&Blob>| match (now, side) {
        (Some(now), Some(side)) => is_kind(now.mode, side.mode) && now.bytes == side.bytes,
        (now, side) => now.is_none() && side.is_none(),
    };
    let is_text = |blob: &Blob| blob.mode.same_kind(Mode::File) && !blob.bytes.contains(&0);
    let bytes = match (now, from, to) {
        _ if holds(from) || holds(to) => to.map(|blob| blob.bytes.clone()),
        (Some(now), Some(from), Some(to)) if [now, from, to].into_iter().all(is_text) => {
            let merged = merge_lines(&from.bytes, &now.bytes, &to.bytes);
            Some(merged.map_err(|line| {
                format!("line {line} of the reviewed file is no longer as the reviewer saw it")
            })?)
        }
        (None, ..) => return Err("it is gone".to_owned()),
        (_, None, _) => return Err("it already exists, with other content".to_owned()),
        _ => return Err("it has changed since the review".to_owned()),
    };
    // The mode is touched only if the edit is about it.
    let mode = to.map(|to| match (now, from) {
        (Some(now), Some(from)) if from.mode == to.mode => now.mode,
        _ => to.mode,
    });
    Ok(mode.zip(bytes).map(|(mode, bytes)| Blob::new(mode, bytes)))
}
