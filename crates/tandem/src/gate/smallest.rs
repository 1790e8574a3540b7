//! The smallest review that would open a shut gate.
//!
//! It names the whole change if changes were asked for, since the fix may touch any file; if only
//! excluded files are left, since a model would be shown nothing; and if the paths would take
//! more than 4,000 bytes.

use std::collections::BTreeSet;

use gdd_git::Entry;
use gdd_review_broker::gate::Reason;

use super::gated_change::GatedChange;
use super::{Decision, Uncovered};
use crate::Error;

/// More bytes of paths than this may not fit on a command line.
const MOST_BYTES: usize = 4000;

impl GatedChange {
    /// Says in the decision what to review first. What a merge inside a range drops shows only in a
    /// review of that merge, which comes after the rest.
    pub(super) fn name_smallest_review(
        &self,
        decision: &mut Decision,
        differing: &[Entry],
    ) -> Result<(), Error> {
        let Some(merge) = decision.uncovered.first().map(|file| &file.merge) else {
            return Ok(());
        };
        let together = decision
            .uncovered
            .iter()
            .filter(|file| file.merge == *merge);
        let files: Vec<&Uncovered> = together.collect();
        // The changes that were asked for are yet to be made, in any file and in a later commit.
        let needs_changes =
            (files.iter()).any(|file| matches!(file.reason, Reason::Rejected | Reason::TurnedDown));
        if merge.is_some() || needs_changes {
            decision.revision_to_review = merge.as_ref().map(|id| format!("{id:.12}"));
        }
        let paths: BTreeSet<&String> = files.iter().map(|file| &file.path).collect();
        // A model that could be shown none of the files would leave the review to a person.
        let shows_nothing = (paths.iter()).all(|path| self.settings.exclusions.matches(path));
        let bytes: usize = paths.iter().map(|path| path.len() + " --only ".len()).sum();
        if needs_changes || shows_nothing || bytes > MOST_BYTES {
            return Ok(());
        }
        let is_other = |file: &Entry| !paths.contains(&file.path);
        let holds_others = match &decision.revision_to_review {
            Some(revision) => {
                let span = self.git.span(revision)?;
                let files = self.git.tree_against(&span.old, &span.new)?;
                files.iter().any(is_other)
            }
            None => differing.iter().any(is_other) || files.iter().any(|file| file.unstaged),
        };
        if holds_others {
            decision.paths_to_review = paths.into_iter().cloned().collect();
        }
        Ok(())
    }
}
