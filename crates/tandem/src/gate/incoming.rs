//! Follows a file through a merge or a cherry-pick whose sides git has recorded.
//!
//! Git does not record where a committed cherry-pick came from. Its source is taken to be a
//! commit with the same author, date and subject, among the latest 1,000 that only a remote's
//! default branch has. Only what is exactly the clean merge of that commit passes.

use std::collections::HashMap;

use gdd_git::{Git, Merge, Version};
use gdd_review_broker::Pin;
use gdd_review_broker::gate::{Reason, Step};

use super::Uncovered;
use super::inspect::Inspection;
use crate::Error;

/// The changes that a merge or a cherry-pick brings in.
pub(super) struct Incoming {
    files: HashMap<String, [Version; 2]>,
    /// They have landed elsewhere already, so they are not this user's to review.
    is_published: bool,
    /// The renames of that side and of ours, from old path to new. The broker's gate follows
    /// approved changes across renames, so these are listed only for a published side.
    their_renames: HashMap<String, String>,
    our_renames: HashMap<String, String>,
}

/// One file as a merge sees it.
struct Sides {
    ours: Option<Pin>,
    /// Their change, under the name that they leave it with.
    theirs: Step,
    /// The step that holds the merge's result.
    result: Step,
    is_renamed: bool,
}

impl Incoming {
    /// What each side of a merge has changed. `commit` is the merge's own, once it is made.
    pub(super) fn of(
        git: &Git,
        merge: &Merge,
        commit: Option<&str>,
    ) -> Result<Vec<Incoming>, Error> {
        let mut incoming = Vec::new();
        for side in &merge.sides {
            let Some(base) = side.bases.first() else {
                continue;
            };
            let files = git.tree_against(base, &side.theirs)?.into_iter();
            let is_published = git.is_published(&side.theirs, commit)?;
            let renames = |tip| match is_published {
                true => git.renames(base, tip),
                false => Ok(HashMap::new()),
            };
            incoming.push(Incoming {
                files: files.map(|file| (file.path, file.sides)).collect(),
                is_published,
                their_renames: renames(&side.theirs)?,
                our_renames: renames(&merge.ours)?,
            });
        }
        Ok(incoming)
    }

    /// The same for a commit that is made, which need not be a merge.
    pub(super) fn of_commit(
        git: &Git,
        commit: &str,
        parents: &[String],
    ) -> Result<Vec<Incoming>, Error> {
        match parents.split_first() {
            Some((ours, theirs)) => Incoming::of(git, &git.merge(ours, theirs)?, Some(commit)),
            None => Ok(Vec::new()),
        }
    }
}

fn old_path<'a>(renames: &'a HashMap<String, String>, path: &str) -> Option<&'a String> {
    renames
        .iter()
        .find(|(_, to)| *to == path)
        .map(|(from, _)| from)
}

impl Inspection<'_, '_> {
    /// Whether the file holds just what git makes of an incoming change that may land, or an
    /// approved resolution of their conflict. If not, `file` learns of any conflict.
    pub(super) fn is_merged(
        &mut self,
        file: &mut Uncovered,
        incoming: &[Incoming],
    ) -> Result<bool, Error> {
        for side in incoming {
            let Some(sides) = self.sides(&file.step, side)? else {
                continue;
            };
            let Step { before, after, .. } = &sides.theirs;
            if !side.is_published && self.follow_step(sides.theirs.clone())?.is_some() {
                continue;
            }
            let is_their_version = sides.result.after == *after;
            let found = match (&sides.ours, before, after) {
                _ if sides.ours == *before && is_their_version => return Ok(true),
                (Some(ours), Some(base), Some(theirs)) => {
                    match self.gate.check_merge(&sides.result, [ours, base, theirs])? {
                        Some(coverage) => self.note(file.step.clone(), coverage),
                        None => continue,
                    }
                }
                _ if sides.ours == *before || sides.ours == *after => continue,
                // Both sides have added the file, or one has deleted what the other changed.
                _ => Some(Uncovered {
                    reason: Reason::Conflict,
                    review_id: None,
                    is_resolution: true,
                    ..file.clone()
                }),
            };
            let Some(found) = found else {
                return Ok(true);
            };
            if found.reason.says_more_than(file.reason) {
                (file.reason, file.review_id) = (found.reason, found.review_id);
            }
            file.is_resolution |= found.is_resolution;
            if !sides.is_renamed && found.conflicted.is_some() {
                file.conflicted = found.conflicted;
            }
        }
        Ok(false)
    }

    /// The sides of the merge that led to this step, if the incoming side has changed its file.
    fn sides(&mut self, step: &Step, side: &Incoming) -> Result<Option<Sides>, Error> {
        let path = &step.path;
        let find = |path: &String| self.change.iter().find(|other| other.path == *path);
        // Each has their file's old path and its new one, then our version's step and the result's.
        let by_them = match (side.their_renames.get(path), &step.before, &step.after) {
            (Some(to), _, None) => {
                (find(to).filter(|new| new.before.is_none())).map(|new| (path, to, step, new))
            }
            (_, None, _) => old_path(&side.their_renames, path).and_then(|from| {
                let old = find(from).filter(|old| old.after.is_none())?;
                Some((from, path, old, step))
            }),
            _ => None,
        };
        let by_us = || {
            let from = old_path(&side.our_renames, path)?;
            (!side.files.contains_key(path)).then_some((from, from, step, step))
        };
        let renamed = by_them.or_else(by_us);
        let is_renamed = renamed.is_some();
        let (from, to, ours, result) = renamed.unwrap_or((path, path, step, step));
        let (ours, result) = (ours.before.clone(), result.clone());
        let (Some([base, _]), Some([_, theirs])) = (side.files.get(from), side.files.get(to))
        else {
            return Ok(None);
        };
        Ok(Some(Sides {
            ours,
            theirs: self.step(to, [base, theirs])?,
            result,
            is_renamed,
        }))
    }
}
