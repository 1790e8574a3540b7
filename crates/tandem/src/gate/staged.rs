//! The commit that is about to be made.

use std::collections::HashMap;

use gdd_git::{Entry, Git, Merge, Version};

use super::drops::Drops;
use super::incoming::Incoming;
use super::inspect::Inspection;
use crate::Error;

/// What there is to know about that commit, beyond its files.
pub(super) struct NextCommit<'a> {
    pub(super) head: &'a str,
    pub(super) amends: bool,
    /// The merge or cherry-pick that it concludes.
    pub(super) merge: Option<&'a Merge>,
    /// Git with the user's own index, which the commit may not be made from.
    pub(super) own_index: &'a Git,
}

impl Inspection<'_, '_> {
    pub(super) fn staged(
        &mut self,
        mut files: Vec<Entry>,
        drops: &Drops,
        commit: &NextCommit<'_>,
    ) -> Result<(), Error> {
        let in_commit = versions(files.clone());
        files.retain(|file| !drops.has(None, &file.path));
        let lacking = self.check(files)?;
        let unapproved = self.unapproved(drops)?;
        if lacking.is_empty() && unapproved.is_empty() {
            return Ok(());
        }
        let incoming = match commit.merge {
            Some(merge) => Incoming::of(self.git, merge, None)?,
            None => Vec::new(),
        };
        let amends_merge = commit.amends && self.git.parents(commit.head)?.len() > 1;
        let in_parent = match commit.amends {
            true => versions(
                self.git
                    .tree_against(commit.head, &self.git.first_parent(commit.head)?)?,
            ),
            false => HashMap::new(),
        };
        let in_index = if commit.own_index.path("index")? == self.git.path("index")? {
            in_commit.clone()
        } else {
            // This only shapes the advice, and fails in the middle of a conflict.
            versions(
                commit
                    .own_index
                    .index_against(commit.head)
                    .unwrap_or_default(),
            )
        };

        for (file, mut uncovered) in lacking
            .iter()
            .zip(std::mem::take(&mut self.decision.uncovered))
        {
            let after = &file.sides[1];
            let is_covered = match in_parent.get(&file.path) {
                // In a merge, going back to the first parent's version drops the other side's.
                Some(before) if amends_merge && before == after => false,
                Some(before) => self.check_step(&file.path, [before, after])?.is_none(),
                None => false,
            };
            if !is_covered && !self.is_merged(&mut uncovered, &incoming)? {
                uncovered.unstaged = in_index.get(&file.path) != Some(after);
                self.decision.uncovered.push(uncovered);
            }
        }
        for (_, mut uncovered) in unapproved {
            uncovered.unstaged = in_index.get(&uncovered.path) != in_commit.get(&uncovered.path);
            self.decision.uncovered.push(uncovered);
        }
        Ok(())
    }
}

fn versions(files: Vec<Entry>) -> HashMap<String, Version> {
    let after = |Entry {
                     path,
                     sides: [_, after],
                     ..
                 }| (path, after);
    files.into_iter().map(after).collect()
}
