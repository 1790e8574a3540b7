use std::sync::Arc;

use gdd_reviewer::{BlockOn, Layout, Rule, Subject};

use super::{ReviewedTree, Reviewer};
use crate::Exclusions;

/// What holds for one review, where that depends on its change. See [`Runner::with_terms`](super::Runner::with_terms).
#[derive(Clone, Default)]
#[non_exhaustive]
#[doc(alias("settings"))]
pub struct Terms {
    /// The files to keep out of its briefs, in place of the runner's exclusions.
    pub exclusions: Option<Exclusions>,
    /// Guidance for its briefs, which follows the runner's own.
    pub guidance: String,
    /// The project's rules for the changed files, as they were before the change.
    pub rules: Vec<Rule>,
    /// The messages of the commits that make up the change.
    pub commit_messages: String,
    /// The files as they are after the change. Without them, no reviewer can ask to see more.
    pub tree: Option<Arc<dyn ReviewedTree>>,
    /// Which findings turn an approval into a request for changes.
    pub block_on: BlockOn,
    /// Who may review it, in place of those that the runner was given. A pool's reviewer gives way
    /// to the one of the same name here. If that leaves nobody, the review waits for a person.
    pub reviewers: Option<Vec<Arc<dyn Reviewer>>>,
}

impl Terms {
    pub(super) fn excludes(&self, path: &str) -> bool {
        (self.exclusions.as_ref()).is_some_and(|exclusions| exclusions.matches(path))
    }

    pub(super) fn layout<'a>(&'a self, mut subject: Subject<'a>, room: usize) -> Layout {
        subject.guidance = &self.guidance;
        subject.rules = &self.rules;
        subject.commit_messages = &self.commit_messages;
        subject.may_look = self.tree.is_some();
        // What is left out must be there to look up.
        subject.last_read = subject.last_read.filter(|_| subject.may_look);
        Layout::new(&subject, &|path| self.excludes(path), room)
    }
}

impl std::fmt::Debug for Terms {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Terms")
            .field("exclusions", &self.exclusions)
            .finish_non_exhaustive()
    }
}
