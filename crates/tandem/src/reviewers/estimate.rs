//! What reviewers would cost, without asking them.

use std::sync::Arc;

use gdd_review_broker::Broker;
use gdd_review_broker::reviewer::Reviewer;

use super::Bench;
use crate::cost::{Account, DryRun, Estimate, REVIEW};
use crate::{Draft, Error};

impl Bench {
    /// The account that reviewers' calls go through, under these settings' budget.
    pub(crate) fn account(&self) -> Account {
        self.peers.account().under(&self.settings.budget)
    }

    /// What it would take for one of this bench's reviewers to answer these prompts.
    pub(crate) fn estimate(
        &self,
        reviewer: &dyn Reviewer,
        prompts: &[String],
    ) -> Result<Estimate, Error> {
        let name = reviewer.name();
        if !reviewer.members().is_empty() {
            let members = reviewer.members().iter();
            let estimates = members.map(|member| self.estimate(&**member, prompts));
            return Ok(Estimate::sum(
                name,
                &estimates.collect::<Result<Vec<_>, _>>()?,
            ));
        }
        #[cfg(feature = "council")]
        if name == crate::cost::COUNCIL {
            return Ok(self.review_council()?.estimate_review(prompts)?);
        }
        let peer = self.peer_reviewer(self.peers.named(name)?)?.peer;
        let calls = prompts.iter().map(|prompt| (&peer, prompt.len()));
        let totals = self.account().estimate(REVIEW, calls);
        Ok(Estimate {
            reviewer: name.to_owned(),
            totals,
            fewest: totals,
        })
    }

    /// What a review of this draft would take, as [`Bench::preview`] would show it to each reviewer.
    /// It stores nothing and calls no one.
    pub fn dry_run(&self, broker: &Broker, draft: Draft) -> Result<DryRun, Error> {
        if draft.is_answered {
            return self.account().dry_run(Vec::new());
        }
        let preview = self.prepare_preview(broker, draft)?;
        let estimate = |member: &Arc<dyn Reviewer>| {
            self.estimate(&**member, &preview.prompts(Some(&**member))?)
        };
        let choices = preview.reviewers.iter().map(|reviewer| {
            let members = match reviewer.members() {
                [] => std::slice::from_ref(reviewer),
                members => members,
            };
            members.iter().map(estimate).collect()
        });
        let choices = choices.collect::<Result<_, _>>()?;

        let settings = self.settings.if_different_in(&preview.project)?;
        let budget = &settings.as_ref().unwrap_or(&self.settings).budget;
        let mut account = self.peers.account().under(budget);
        if let Some(review) = &preview.submission.revises {
            account = account.for_review(review);
        }
        account.dry_run(choices)
    }
}
