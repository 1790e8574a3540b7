//! The commit that is about to be made.

use std::collections::HashMap;

use super::inspect::{Incoming, Inspection};
use crate::Error;
use crate::git::{Entry, Git, Version};

/// What there is to know about that commit, beyond its files.
pub(super) struct NextCommit<'a> {
    pub(super) head: &'a str,
    pub(super) amends: bool,
    /// Commits that `git merge` has not yet written to `MERGE_HEAD`.
    pub(super) merging: &'a [String],
    /// Git with the user's own index, which the commit may not be made from.
    pub(super) own_index: &'a Git,
}

impl Inspection<'_> {
    pub(super) fn staged(
        &mut self,
        files: Vec<Entry>,
        commit: &NextCommit<'_>,
    ) -> Result<(), Error> {
        let lacking = self.check(files)?;
        if lacking.is_empty() {
            return Ok(());
        }
        let incoming = self.incoming(commit)?;
        let in_parent = match commit.amends {
            true => versions(
                self.git
                    .tree_against(commit.head, &self.git.first_parent(commit.head)?)?,
            ),
            false => HashMap::new(),
        };
        // It only shapes the advice, and fails in the middle of a conflict.
        let in_index = versions(
            commit
                .own_index
                .index_against(commit.head)
                .unwrap_or_default(),
        );

        for (file, mut uncovered) in lacking
            .iter()
            .zip(std::mem::take(&mut self.decision.uncovered))
        {
            let after = &file.sides[1];
            let is_covered = match in_parent.get(&file.path) {
                Some(before) => self.lack(&file.path, [before, after])?.is_none(),
                None => false,
            };
            if !is_covered && !self.is_merged(file, &incoming)? {
                uncovered.unstaged = in_index.get(&file.path) != Some(after);
                self.decision.uncovered.push(uncovered);
            }
        }
        Ok(())
    }

    fn incoming(&self, commit: &NextCommit<'_>) -> Result<Vec<Incoming>, Error> {
        let git = self.git;
        let path = git.path("MERGE_HEAD")?;
        let heads = gdd_files::read_text(&path).map_err(Error::io(&path))?;
        let heads = heads.iter().flat_map(|text| text.lines());
        let mut theirs = Vec::new();
        for name in heads.chain(commit.merging.iter().map(String::as_str)) {
            theirs.extend(git.commit(name)?);
        }
        // Before the first commit there is nothing to merge with.
        if git.commit(commit.head)?.is_none() {
            theirs.clear();
        }
        let mut incoming = Incoming::merged(git, commit.head, &theirs, None)?;
        if let Some(picked) = git.commit("CHERRY_PICK_HEAD")? {
            incoming.push(Incoming::new(
                git,
                &git.first_parent(&picked)?,
                &picked,
                None,
            )?);
        }
        Ok(incoming)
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
