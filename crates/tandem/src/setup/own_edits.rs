//! Lets the set-up's own edits through the gate, when a person has asked for them.

use std::path::Path;

use gdd_review_broker::{Actor, Broker, Decision, Identity, Judgement};

use super::{Plan, Setup};
use crate::{Draft, Error, Project, Source};

/// The files that a [`Plan`] is about to edit, less those with uncommitted work in them.
#[derive(Debug)]
pub struct OwnEdits {
    project: Project,
    /// From the top of the work tree.
    paths: Vec<String>,
}

impl Setup {
    /// Call this before the plan is applied. `enables_peers` says that the allowlist is edited too.
    pub fn own_edits(&self, plan: &Plan, enables_peers: bool) -> Result<OwnEdits, Error> {
        let project = self.project.clone();
        let allowlist = enables_peers.then(|| project.root().join(".design/config.json"));
        let files = plan.edits().map(|edit| edit.path());
        let inside = |file: &Path| project.path_from_top(project.work_tree(), file).ok();
        let mut paths: Vec<String> = files
            .chain(allowlist.as_deref())
            .filter_map(inside)
            .collect();
        if let Some(found) = project.change(&Source::Uncommitted)? {
            let files = found.change.files.iter();
            let touched: Vec<&String> = files
                .flat_map(|file| file.old_path.iter().chain([&file.path]))
                .collect();
            paths.retain(|path| !touched.contains(&path));
        }
        Ok(OwnEdits { project, paths })
    }
}

impl OwnEdits {
    /// Records the approval of the person who agreed to the plan, once it is applied. It says
    /// whether there was anything to approve, which for anyone but a person there is not.
    pub fn approve(&self, broker: &Broker, person: &Actor) -> Result<bool, Error> {
        if !person.origin.is_person() || self.paths.is_empty() {
            return Ok(false);
        }
        let project = &self.project;
        let Some(mut draft) = Draft::from_git_within(project, &Source::Uncommitted, &self.paths)?
        else {
            return Ok(false);
        };
        draft.intent = Some("Set up gdd".to_owned());
        draft.by = Some("human".to_owned());
        let identity = Identity::new("gdd", "setup", Identity::NO_PHASE);
        let proposed = project.propose(broker, draft, identity, person.origin)?;
        // A review that these files joined may hold more than the set-up.
        if proposed.repeated || proposed.review.round > 1 {
            return Ok(proposed.review.approved);
        }
        let approval = Judgement::new(Decision::Approved).because("Agreed to in `gdd init`.");
        broker.judge(&proposed.review.id, person, approval)?;
        broker.close(&proposed.review.id)?;
        Ok(true)
    }
}
