//! Who reads the proposer's reply to a request for changes.

use gdd_review_broker::{Decision, History, Origin, Status};

use super::{Bench, Lineup};
use crate::Error;

impl Bench {
    /// The reviewer whom the proposer has answered, if gdd ran it and the review waits for it.
    /// In an agent's shell it must be one that the agent [may name](Bench::named_by_agent).
    pub fn answered_reviewer(
        &self,
        history: &History,
        is_agent: bool,
    ) -> Result<Option<Lineup>, Error> {
        let Some(name) = answered_reviewer(history) else {
            return Ok(None);
        };
        // One that gdd chose keeps the checker that gdd gave it.
        if history.review.assigned_to.is_none()
            && let Ok(usual) = self.usual()
            && usual
                .reviewers
                .iter()
                .any(|reviewer| reviewer.name() == name)
        {
            return Ok(Some(usual));
        }
        if is_agent {
            return self.named_by_agent(name, Some(&history.review)).map(Some);
        }
        // Only a reviewer that was named for this review needs no place on the allowlist.
        match history.review.assigned_to {
            Some(_) => self.named(name).map(Some),
            None => self.permitted(name).map(Some),
        }
    }
}

/// The name of the reviewer whom the proposer has answered, if gdd ran it and the review waits for it.
pub fn answered_reviewer(history: &History) -> Option<&str> {
    let review = &history.review;
    let waits = review.status == Status::Pending
        && review.needs_person.is_none()
        && !review.is_for_person();
    let last = history
        .verdicts
        .iter()
        .rfind(|verdict| verdict.decision != Decision::Comment)?;
    (waits && last.round == review.round && last.origin == Some(Origin::Peer))
        .then_some(&last.reviewer)
}
