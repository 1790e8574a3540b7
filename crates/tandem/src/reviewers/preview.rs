//! Showing what a reviewer would be asked, without asking.

use gdd_review_broker::reviewer::Runner;
use gdd_review_broker::{Broker, Diff, Identity, Origin, Workspace};

use super::terms::Proposal;
use super::{AUTO, Bench, Lineup};
use crate::{Draft, Error};

impl Bench {
    /// The prompt for each part of a draft, as the first reviewer of its [lineup](Draft::lineup)
    /// would get it. No peer need be enabled. It stores nothing and calls no one, and reads `broker`
    /// only for the review that the draft revises.
    pub fn preview(&self, broker: &Broker, mut draft: Draft) -> Result<Vec<String>, Error> {
        let names_nobody = draft.by.as_deref().is_none_or(|who| who == AUTO);
        let lineup = match draft.lineup(self) {
            Err(Error::NoPeer(_)) if names_nobody => Lineup::default(),
            lineup => lineup?,
        };
        let identity = Identity::new("cli", "proposer", Identity::NO_PHASE);
        let submission = draft.into_submission(identity, Origin::Script, &self.project);
        let change = match &submission.diff {
            Some(Diff::Ready(change)) => Some(change),
            _ => None,
        };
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
        let reviewers = terms.reviewers.clone().unwrap_or(lineup.reviewers);
        let reviewer = reviewers.first().map(|reviewer| &**reviewer);
        let runner = Runner::new(broker.clone().with_keys(self.peers.registry().keys()));
        Ok(runner.preview(&submission, change, terms, reviewer)?)
    }
}
