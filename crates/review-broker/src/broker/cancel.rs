//! Stops a review's reviewer, and keeps others from starting.

use serde_json::{Value, json};

use super::edit::Edit;
use super::judge::release_claim;
use crate::lifecycle::{self, Move};
use crate::store::{Result, background_jobs};
use crate::{Actor, Broker, Code, Error, Origin, Review, Status};

impl Broker {
    /// Takes a review from its reviewer, who stops in whichever process runs them, and is not blamed.
    /// The review stays pending, and only a person may claim it until it is revised,
    /// [resumed](Broker::resume) or sent to the background.
    pub fn cancel(&self, id: &str, by: &Actor) -> Result<Review, Error> {
        by.check()?;
        let edited = self.edit(id, |edit| {
            if edit.review.is_cancelled() {
                return Ok(());
            }
            if let Some(why) = nothing_to_cancel(&edit.review) {
                let message = format!("no reviewer is running: review {id:.8} {why}");
                return Err(Error::new(Code::WrongState, message).into());
            }
            if edit.review.status.is_claimed() {
                release_claim(edit, None, "cancelled")?;
            }
            let why = format!("{} cancelled its review", by.name);
            edit.step(Move::HandToPerson {
                why: &why,
                skipped: &[],
            })?;
            edit.review.ledger.cancelled = Some(edit.review.proposal_id);
            background_jobs::remove_for_review(edit.db, id)?;
            edit.note("review_cancelled", &by.name, json!({"origin": by.origin}))
        });
        Ok(edited?.0)
    }

    /// Lets reviewers claim a cancelled review again. Any other review stays as it is.
    pub fn resume(&self, id: &str) -> Result<Review, Error> {
        let review = self.review(id)?;
        if !review.is_cancelled() {
            return Ok(review);
        }
        let edited = self.edit(id, |edit| {
            edit.review.ledger.cancelled = None;
            if !edit.review.ledger.capped {
                edit.review.needs_person = None;
            }
            edit.note("review_resumed", "gdd", Value::Null)
        });
        Ok(edited?.0)
    }
}

fn nothing_to_cancel(review: &Review) -> Option<&'static str> {
    match review.status {
        status if status.is_decided() => Some("has been decided"),
        Status::Pending if review.is_kept_for_person() => Some("waits for a person"),
        _ if review.is_held_by_person() => Some("is held by a person"),
        _ => None,
    }
}

impl Review {
    /// Whether it is pending because it was [cancelled](Broker::cancel).
    pub(crate) fn is_cancelled(&self) -> bool {
        self.status == Status::Pending
            && self.needs_person.is_some()
            && self.ledger.cancelled == Some(self.proposal_id)
    }

    /// Whether this round is assigned to a person, or may be judged by nobody else.
    pub(crate) fn is_kept_for_person(&self) -> bool {
        self.ledger.capped || self.is_assigned_to_person()
    }

    /// Whether a person has claimed it, and has yet to decide.
    pub fn is_held_by_person(&self) -> bool {
        self.status.is_claimed() && self.ledger.claim_origin.is_some_and(Origin::is_person)
    }
}

impl Edit<'_> {
    pub(super) fn refuse_if_cancelled(&self, step: Move<'_>) -> Result<()> {
        match (step, &self.review.needs_person) {
            (Move::Claim(by), Some(why))
                if self.review.is_cancelled() && !self.rules.is_person(by.origin) =>
            {
                Err(lifecycle::waits_for_person(why).into())
            }
            _ => Ok(()),
        }
    }
}
