use std::collections::HashSet;

use gdd_git::{Entry, Git, Span};

use super::Decision;
use crate::Error;
use crate::project::is_own_state;
use crate::settings::gate::{GateSettings, Waiver};

/// A change, with the settings that it is judged by.
pub(super) struct GatedChange {
    pub(super) git: Git,
    pub(super) base: String,
    /// `None` for the index.
    pub(super) span: Option<Span>,
    pub(super) amends: bool,
    /// The commit takes no other paths from the index.
    pub(super) only: Option<HashSet<String>>,
    pub(super) settings: GateSettings,
    pub(super) warnings: Vec<String>,
}

impl GatedChange {
    /// Every file that differs from the base.
    pub(super) fn differing(&self) -> Result<Vec<Entry>, Error> {
        Ok(match &self.span {
            Some(span) => self.git.tree_against(&span.old, &span.new)?,
            None => self.git.index_against(&self.base)?,
        })
    }

    /// Those of the files that need an approval.
    pub(super) fn needing_approval(&self, differing: &[Entry]) -> Vec<Entry> {
        let mut files = differing.to_vec();
        let is_taken = |path: &String| self.only.as_ref().is_none_or(|only| only.contains(path));
        // Reviews leave gdd's own logs out. One that git tracks already may go on; a new one may not.
        let is_tracked_log = |file: &Entry| {
            let [before, after] = &file.sides;
            let keeps_mode = before
                .as_ref()
                .is_some_and(|old| after.iter().all(|new| new.0 == old.0));
            keeps_mode && is_own_state(&file.path)
        };
        files.retain(|file| {
            self.settings.requires(&file.path) && is_taken(&file.path) && !is_tracked_log(file)
        });
        files
    }

    /// Applies the settings that open the gate whatever `inspect` would find.
    pub(super) fn decide(
        &self,
        inspect: impl FnOnce() -> Result<Decision, Error>,
    ) -> Result<Decision, Error> {
        if let Some(waiver) = self.settings.waiver(self.span.is_some()) {
            return Ok(Decision::waived(waiver));
        }
        let mut decision = match inspect() {
            Err(fault) if self.settings.fail_open => Decision {
                warnings: vec![fault.to_string()],
                ..Decision::default()
            },
            outcome => outcome?,
        };
        if self.settings.fail_open && !decision.open {
            (decision.open, decision.waived) = (true, Some(Waiver::FailOpen));
        }
        decision.warnings.extend_from_slice(&self.warnings);
        Ok(decision)
    }
}
