//! What approvals cover of the work on this branch.

use gdd_git::Git;

use super::Overview;
use crate::gate::{Decision, Gate};
use crate::{Error, Project};

/// What the gate makes of one part of the work, as if no setting let commits through unreviewed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Coverage {
    /// The commits since the default branch, or `None` for the uncommitted work.
    pub range: Option<String>,
    /// What is covered, and what is not.
    pub decision: Decision,
}

impl Overview {
    /// A part that cannot be checked, as during a conflict, gets a warning.
    pub(super) fn add_coverage(&mut self, project: &Project, gate: &Gate) {
        if project.repository().is_none() {
            return;
        }
        for (part, outcome) in [
            ("this branch's commits", committed(project, gate)),
            ("the uncommitted work", uncommitted(gate)),
        ] {
            match outcome {
                Ok(coverage) => self.coverage.extend(coverage),
                Err(error) => self.warnings.push(format!("cannot check {part}: {error}")),
            }
        }
        let warnings = self
            .coverage
            .iter()
            .flat_map(|part| &part.decision.warnings);
        self.warnings.extend(warnings.cloned());
    }
}

fn committed(project: &Project, gate: &Gate) -> Result<Option<Coverage>, Error> {
    let Some(range) = branch_range(&project.git()?)? else {
        return Ok(None);
    };
    let decision = gate.coverage_if_enabled(&range)?;
    Ok(decision.map(|decision| Coverage {
        range: Some(range),
        decision,
    }))
}

fn uncommitted(gate: &Gate) -> Result<Option<Coverage>, Error> {
    let decision = gate.uncommitted_coverage()?;
    Ok(decision.map(|decision| Coverage {
        range: None,
        decision,
    }))
}

fn branch_range(git: &Git) -> Result<Option<String>, Error> {
    if git.commit("HEAD")?.is_none() {
        return Ok(None);
    }
    Ok(git
        .default_branch()?
        .map(|branch| format!("{branch}...HEAD")))
}
