//! What approvals cover, whether or not a setting would open the gate without them.

use gdd_git::Git;

use super::{Decision, Gate, Scope};
use crate::Error;
use crate::settings::gate::Waiver;

impl Gate {
    /// The reviews that cover a commit or a range, and the files that none does.
    pub fn coverage(&self, revision: &str) -> Result<Decision, Error> {
        let scope = Scope::Range(revision.to_owned());
        self.inspect(&self.gated_change(self.git()?, &scope)?)
    }

    /// The same, or `None` if reviews are turned off.
    pub(crate) fn coverage_if_enabled(&self, revision: &str) -> Result<Option<Decision>, Error> {
        self.inspect_if_enabled(self.git()?, &Scope::Range(revision.to_owned()))
    }

    /// The same for all uncommitted work.
    pub(crate) fn uncommitted_coverage(&self) -> Result<Option<Decision>, Error> {
        let (scratch, warnings) = self.git()?.stage_everything()?;
        let mut decision = self.inspect_if_enabled(scratch.git().clone(), &Scope::Staged)?;
        if let Some(decision) = &mut decision {
            decision.warnings.extend(warnings);
            for file in &mut decision.uncovered {
                file.unstaged = true;
            }
        }
        Ok(decision)
    }

    fn inspect_if_enabled(&self, git: Git, scope: &Scope) -> Result<Option<Decision>, Error> {
        let change = self.gated_change(git, scope)?;
        let is_enabled = change.settings.waiver(true) != Some(Waiver::Disabled);
        is_enabled.then(|| self.inspect(&change)).transpose()
    }
}
