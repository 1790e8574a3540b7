//! The files that a range changes, as a whole and commit by commit.

use std::collections::HashSet;

use gdd_git::{Commit, Entry, Git, Span};

use crate::Error;
use crate::gate::MOST_COMMITS;

pub(crate) struct RangeFiles {
    pub(crate) whole: Vec<Entry>,
    /// Oldest first, each against its first parent.
    pub(crate) commits: Vec<(Commit, Vec<Entry>)>,
}

impl RangeFiles {
    pub(crate) fn of(git: &Git, span: &Span) -> Result<RangeFiles, Error> {
        let whole = git.tree_against(&span.old, &span.new)?;
        let mut commits = git.commits_with_files(span, MOST_COMMITS)?;
        // A merge of the base brings in many files that are no part of the range.
        let plain = (commits.iter()).filter(|(commit, _)| commit.parents.len() < 2);
        let own = plain.flat_map(|(_, files)| files).chain(&whole);
        let own: HashSet<String> = own.map(|file| file.path.clone()).collect();
        for (_, files) in &mut commits {
            files.retain(|file| own.contains(&file.path));
        }
        Ok(RangeFiles { whole, commits })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Entry> + Clone {
        let by_commit = self.commits.iter().flat_map(|(_, files)| files);
        self.whole.iter().chain(by_commit)
    }
}
