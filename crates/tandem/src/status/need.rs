//! What an open review is waiting for the user to do.

use gdd_review_broker::{Broker, History, PatchStatus, WaitsFor};

use crate::apply::untaken_suggestions;
use crate::{Error, Lineup};

/// The user's next move in a review.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// Judge it.
    Verdict,
    /// Have it reviewed, by this reviewer as before. Nobody is doing so now.
    Reviewer(String),
    /// Answer a request for changes that comes with a counter-patch or suggestions.
    Accept,
    /// Answer a request for changes by hand, or propose the edits that were accepted.
    Revise,
}

impl Need {
    /// `None` if a reviewer has the review. `is_queued` says whether one would take it unasked.
    pub(super) fn of(
        broker: &Broker,
        history: &History,
        is_queued: bool,
        usual: Option<&Lineup>,
    ) -> Result<Option<Need>, Error> {
        let review = &history.review;
        let waits_for = review.waits_for(is_queued);
        if waits_for == Some(WaitsFor::Proposer) {
            let has_edits = match review.counter_patch_status {
                Some(PatchStatus::Pending) => true,
                Some(PatchStatus::Accepted) => false,
                _ => !untaken_suggestions(broker, history)?.is_empty(),
            };
            return Ok(Some(if has_edits {
                Need::Accept
            } else {
                Need::Revise
            }));
        }
        if waits_for != Some(WaitsFor::Anyone) {
            return Ok((waits_for == Some(WaitsFor::Person)).then_some(Need::Verdict));
        }
        let usual = usual.filter(|lineup| !lineup.reviewers().is_empty());
        let reviewer = (review.assigned_to.as_deref())
            .or(usual.map(Lineup::assignment))
            .or(history.attempts.last().map(|last| last.reviewer.as_str()));
        Ok(Some(reviewer.map_or(Need::Verdict, |name| {
            Need::Reviewer(name.to_owned())
        })))
    }
}
