//! Showing what a reviewer would be asked, without asking.

use std::sync::Arc;

use gdd_review_broker::diff::Change;
use gdd_review_broker::reviewer::{Reviewer, Runner, Terms};
use gdd_review_broker::{Broker, Diff, Identity, Origin, Submission, Workspace};

use super::terms::Proposal;
use super::{AUTO, Bench, Lineup};
use crate::{Draft, Error, Project};

/// A draft as its reviewers would get it.
pub(super) struct Preview {
    pub(super) submission: Submission,
    pub(super) reviewers: Vec<Arc<dyn Reviewer>>,
    /// The project as it was before the change.
    pub(super) project: Project,
    terms: Terms,
    runner: Runner,
}

impl Preview {
    pub(super) fn prompts(&self, reviewer: Option<&dyn Reviewer>) -> Result<Vec<String>, Error> {
        let (change, terms) = (change_in(&self.submission), self.terms.clone());
        Ok(self
            .runner
            .preview(&self.submission, change, terms, reviewer)?)
    }
}

fn change_in(submission: &Submission) -> Option<&Change> {
    match &submission.diff {
        Some(Diff::Ready(change)) => Some(change),
        _ => None,
    }
}

impl Bench {
    /// The prompt for each part of a draft, as the first reviewer of its [lineup](Draft::lineup)
    /// would get it. No peer need be enabled. It stores nothing and calls no one, and reads `broker`
    /// only for the review that the draft revises.
    pub fn preview(&self, broker: &Broker, draft: Draft) -> Result<Vec<String>, Error> {
        let preview = self.prepare_preview(broker, draft)?;
        preview.prompts(preview.reviewers.first().map(|reviewer| &**reviewer))
    }

    pub(super) fn prepare_preview(
        &self,
        broker: &Broker,
        mut draft: Draft,
    ) -> Result<Preview, Error> {
        let names_nobody = draft.by.as_deref().is_none_or(|who| who == AUTO);
        let lineup = match draft.lineup(self) {
            Err(Error::NoPeer(_)) if names_nobody => Lineup::default(),
            lineup => lineup?,
        };
        let identity = Identity::new("cli", "proposer", Identity::NO_PHASE);
        let submission = draft.into_submission(identity, Origin::Script, &self.project);
        let change = change_in(&submission);
        let checkout = self.project.locate(None, submission.worktree.as_deref());
        let checkout = checkout.map_err(Error::io(self.project.work_tree()))?;
        let proposal = Proposal {
            intent: &submission.intent,
            description: submission.description.as_deref(),
            checkout: checkout.as_deref(),
            commits: submission.commits.as_ref(),
            change: change.cloned(),
        };
        let terms = self.terms(lineup.request.as_ref(), proposal)?;
        let before = |change: &Change| {
            self.project
                .before(checkout.as_deref(), change.clone().into())
        };
        Ok(Preview {
            project: change.map_or_else(|| self.project.clone(), before),
            reviewers: terms.reviewers.clone().unwrap_or(lineup.reviewers),
            runner: Runner::new(broker.clone().with_keys(self.peers.registry().keys())),
            submission,
            terms,
        })
    }
}
