//! Whose move it is in a review, and why.

use crate::{History, Origin, Review, Status};

/// Who must act before an open review goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitsFor {
    /// A person's verdict.
    Person,
    /// Any reviewer's verdict, but none will take it unless a person sees to that.
    Anyone,
    /// The reviewer that holds it, or is about to take it.
    Reviewer,
    /// The proposer's answer to a request for changes.
    Proposer,
}

impl Review {
    /// Whose move it is, or `None` once it is approved or closed. `is_queued` says whether a pool
    /// or a background job stands ready for it.
    pub fn waits_for(&self, is_queued: bool) -> Option<WaitsFor> {
        let answers_person = self.verdict_origin.is_some_and(Origin::is_person);
        let cannot_be_shown = self.needs_person.is_some() && !self.ledger.unshown.is_empty();
        Some(match self.status {
            Status::Approved | Status::Closed => return None,
            Status::ChangesRequested => WaitsFor::Proposer,
            _ if self.is_held_by_person() => WaitsFor::Person,
            status if status.is_claimed() => WaitsFor::Reviewer,
            _ if self.is_kept_for_person() || answers_person || cannot_be_shown => WaitsFor::Person,
            _ if is_queued && self.needs_person.is_none() => WaitsFor::Reviewer,
            _ => WaitsFor::Anyone,
        })
    }

    /// Whether it is assigned to this reviewer, or to nobody.
    pub fn may_go_to(&self, reviewer: &str) -> bool {
        (self.assigned_to.as_deref()).is_none_or(|wanted| wanted == reviewer)
    }
}

impl History {
    /// Why no reviewer has it, as a clause. `whom` is what [`Review::waits_for`] says.
    pub fn why_waiting(&self, whom: WaitsFor) -> String {
        let review = &self.review;
        if whom == WaitsFor::Proposer {
            let judge = review.claimed_by.as_deref().unwrap_or("its reviewer");
            return format!("{judge} asks for changes");
        }
        let Some(why) = &review.needs_person else {
            return match whom {
                WaitsFor::Person => "it waits for your verdict".to_owned(),
                _ => "nobody is reviewing it".to_owned(),
            };
        };
        let last = self.attempts.last();
        let blamed = last.filter(|last| last.round == review.round && last.blames_reviewer());
        match blamed.and_then(|last| Some((&last.reviewer, last.failure.as_ref()?))) {
            Some((reviewer, failure)) => format!("{why} ({reviewer}: {})", failure.message),
            None => why.clone(),
        }
    }
}
