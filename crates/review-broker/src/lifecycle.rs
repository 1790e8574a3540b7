//! The state machine: a review and a move give the next review, or a refusal.
//!
//! Nothing here reads a clock, a file or the database.

use crate::ledger::Diversion;
use crate::panel;
use crate::rules::Rules;
use crate::{
    Actor, Code, Decision, Error, Identity, Origin, PatchStatus, Priority, Review, Role, Skipped,
    Status, Submission, Ticket,
};

/// The name under which the broker sends back a diff that no longer fits.
pub(crate) const VALIDATOR: &str = "broker-validator";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Move<'a> {
    /// Starts the next round. Only one that `reopens` may follow an approval.
    Revise {
        reopens: bool,
    },
    /// Takes a pending review.
    Claim(&'a Actor),
    /// Takes a review from the queue, from its holder or from under a verdict.
    TakeOver(&'a Actor),
    /// The diff no longer fits the tree.
    SendBack {
        cause: &'a str,
    },
    /// Ends a claim: the ticket's, or whoever's it is.
    Release(Option<&'a Ticket>),
    Verdict {
        ticket: &'a Ticket,
        decision: Decision,
        reason: Option<&'a str>,
        has_patch: bool,
    },
    Message {
        role: Role,
        origin: Origin,
    },
    SettlePatch {
        accept: bool,
    },
    /// Waves away a finding whose origin is `raised`.
    Dismiss {
        raised: Origin,
        by: Origin,
    },
    /// No reviewer that gdd runs can decide this round.
    HandToPerson {
        why: &'a str,
        skipped: &'a [Skipped],
    },
    /// An earlier rejection stands against this round, so nobody but a person may judge it.
    Divert {
        why: &'a str,
    },
    Withdraw(Origin),
    Close,
}

pub(crate) fn next(now: &Review, step: Move<'_>, rules: Rules) -> Result<Review, Error> {
    let mut review = now.clone();
    let only = |allowed: bool, what: &str| {
        if allowed {
            Ok(())
        } else {
            Err(refuse(now, what))
        }
    };
    let open = now.status != Status::Closed;
    // A person has the last word on an approval, even one that the proposer has closed.
    let is_open_to = |origin| open || (now.approved && rules.is_person(origin));
    match step {
        Move::Revise { reopens } => {
            let is_void = now.verdict_origin == Some(Origin::Script) && !rules.trust_scripts;
            only(
                open && (now.status != Status::Approved || is_void || reopens),
                "be revised",
            )?;
            if now.approved && !is_void {
                review.ledger.approved_proposals.push(now.proposal_id);
                review.ledger.approved_round = Some(now.round);
            }
            if let Some(diversion) = review.ledger.diversion.take() {
                review.assigned_to = diversion.assigned_to;
            }
            review.approved = false;
            review.round = now.round.saturating_add(1);
            review.verdict_reason = None;
            review.verdict_origin = None;
            review.counter_patch_status = None;
            review.ledger.last_speaker = None;
            review.ledger.requeues = 0;
            review.ledger.unshown.clear();
            let settled = review.ledger.approved_round.unwrap_or(0);
            review.ledger.capped = review.round.saturating_sub(settled) > rules.max_rounds;
            review.needs_person = (review.ledger.capped)
                .then(|| format!("it has passed the limit of {} rounds", rules.max_rounds));
            enqueue(&mut review);
        }
        Move::Claim(actor) => {
            only(now.status == Status::Pending, "be claimed")?;
            claim(&mut review, actor, rules)?;
        }
        Move::TakeOver(actor) => {
            only(is_open_to(actor.origin), "be judged")?;
            let held_by_person = now.ledger.claim_origin.is_some_and(Origin::is_person);
            if now.status != Status::Pending && held_by_person && !rules.is_person(actor.origin) {
                let message =
                    "a person holds or has judged this review, and only a person may step in";
                return Err(Error::new(Code::NeedsPerson, message));
            }
            claim(&mut review, actor, rules)?;
        }
        Move::SendBack { cause } => {
            only(now.status == Status::Pending, "be claimed")?;
            review.status = Status::ChangesRequested;
            review.claimed_by = Some(VALIDATOR.to_owned());
            review.verdict_reason = Some(cause.to_owned());
            review.verdict_origin = None;
            review.needs_person = None;
            review.ledger.claim_origin = None;
            review.ledger.last_speaker = None;
        }
        Move::Release(ticket) => {
            only(now.status.is_claimed(), "be released")?;
            ticket.map_or(Ok(()), |ticket| fence(now, ticket))?;
            revoke(&mut review);
        }
        Move::Verdict {
            ticket,
            decision,
            reason,
            has_patch,
        } => {
            only(now.status.is_claimed(), "take a verdict")?;
            fence(now, ticket)?;
            review.verdict_reason = reason.map(str::to_owned);
            review.verdict_origin = Some(ticket.origin);
            review.ledger.last_speaker = None;
            if has_patch {
                review.counter_patch_status = Some(PatchStatus::Pending);
                review.ledger.patch_generation = now.claim_generation;
            }
            match decision {
                Decision::Comment => return Ok(review),
                Decision::ChangesRequested => review.status = Status::ChangesRequested,
                Decision::Approved => {
                    review.status = Status::Approved;
                    review.approved = true;
                    drop_pending_patch(&mut review);
                }
            }
            review.needs_person = None;
            if review.ledger.diversion.take().is_some() {
                review.ledger.capped = false;
            }
        }
        Move::Message { role, origin } => {
            only(open, "take messages")?;
            if matches!(origin, Origin::Mcp | Origin::Peer) {
                if now.ledger.last_speaker == Some(role) {
                    let message = format!("the {role} wrote the last message; wait for an answer");
                    return Err(Error::new(Code::OutOfTurn, message));
                }
                review.ledger.last_speaker = Some(role);
            } else {
                // It takes no turn, and whoever it addresses must be able to answer it.
                review.ledger.last_speaker = None;
            }
            if role == Role::Proposer && now.status == Status::ChangesRequested {
                appeal(&mut review, rules);
            }
        }
        Move::SettlePatch { accept } => {
            if now.counter_patch_status != Some(PatchStatus::Pending) {
                return Err(Error::new(
                    Code::WrongState,
                    "no counter-patch is waiting for an answer",
                ));
            }
            only(open && !now.approved, "change its diff")?;
            review.counter_patch_status = Some(if accept {
                PatchStatus::Accepted
            } else {
                PatchStatus::Rejected
            });
            // The diff changes under the holder, who has read the new one only if they wrote it.
            let offered_by_holder = now.ledger.patch_generation == now.claim_generation;
            if accept && now.status.is_claimed() && !offered_by_holder {
                revoke(&mut review);
            }
        }
        Move::Dismiss { raised, by } => {
            if raised.is_person() && !rules.is_person(by) {
                let message = "a person raised this finding, and only a person may dismiss it";
                return Err(Error::new(Code::NeedsPerson, message));
            }
        }
        Move::HandToPerson { why, skipped } => {
            only(now.status == Status::Pending, "be handed over")?;
            if !now.ledger.capped {
                review.needs_person = Some(why.to_owned());
                review.ledger.unshown = skipped.to_vec();
            }
        }
        Move::Divert { why } => {
            only(now.status == Status::Pending, "be handed over")?;
            let assigned_to = review.assigned_to.replace(Submission::PERSON.to_owned());
            review.ledger.diversion = Some(Diversion { assigned_to });
            review.ledger.capped = true;
            review.needs_person = Some(why.to_owned());
        }
        Move::Withdraw(origin) => {
            only(is_open_to(origin), "be withdrawn")?;
            review.status = Status::Closed;
            review.approved = false;
            review.ledger.approved_proposals.clear();
            review.needs_person = None;
            drop_pending_patch(&mut review);
        }
        Move::Close => {
            only(
                now.status == Status::Approved,
                "be closed without an approval (withdraw it instead)",
            )?;
            review.status = Status::Closed;
        }
    }
    Ok(review)
}

/// Plans come first, because other work waits for them, and verification reports last.
pub(crate) fn priority(identity: &Identity, category: Option<&str>) -> Priority {
    let has = |text: &str, word: &str| text.to_lowercase().contains(word);
    if has(&identity.agent_type, "planner") {
        Priority::Critical
    } else if has(&identity.phase, "verify")
        || has(&identity.agent_type, "verifier")
        || category == Some("verification")
    {
        Priority::Low
    } else {
        Priority::Normal
    }
}

fn refuse(review: &Review, what: &str) -> Error {
    let holder = match &review.claimed_by {
        Some(name) if review.status.is_claimed() => format!(" by {name}"),
        _ => String::new(),
    };
    let message = format!(
        "the review's status is {}{holder}, so it cannot {what}",
        review.status
    );
    Error::new(Code::WrongState, message)
}

pub(crate) fn waits_for_person(why: &str) -> Error {
    let message = format!("the review waits for a person: {why}");
    Error::new(Code::NeedsPerson, message)
}

fn claim(review: &mut Review, actor: &Actor, rules: Rules) -> Result<(), Error> {
    if review.ledger.capped && !rules.is_person(actor.origin) {
        let why = review
            .needs_person
            .as_deref()
            .unwrap_or("it has passed the limit of rounds");
        return Err(waits_for_person(why));
    }
    review.status = Status::Claimed;
    review.approved = false;
    review.claimed_by = Some(actor.name.clone());
    review.claim_generation = review.claim_generation.saturating_add(1);
    review.ledger.claimants.push(actor.name.clone());
    review.ledger.claim_origin = Some(actor.origin);
    review.ledger.life_sign = None;
    Ok(())
}

/// Refuses a ticket unless it can only be that of the current claim.
fn fence(review: &Review, ticket: &Ticket) -> Result<(), Error> {
    let holder = review.claimed_by.as_deref().unwrap_or_default();
    let stale = |detail: String| {
        Err(Error::new(
            Code::StaleClaim,
            format!("that claim has ended: {detail}"),
        ))
    };
    if ticket
        .reviewer
        .as_deref()
        .is_some_and(|name| name != holder)
    {
        return stale(format!("{holder} holds the review now"));
    }
    // A claim belongs to its origin, or a client could answer in the name of a person or a peer.
    if let Some(origin) = review
        .ledger
        .claim_origin
        .filter(|origin| *origin != ticket.origin)
    {
        return stale(format!(
            "{holder} holds the review now, through another door ({origin})"
        ));
    }
    let earlier = review
        .ledger
        .claimants
        .split_last()
        .map_or(&[][..], |(_, earlier)| earlier);
    match ticket.generation {
        Some(generation) if generation == review.claim_generation => Ok(()),
        Some(_) => stale("the review has been claimed again since".to_owned()),
        None if earlier.is_empty() => Ok(()),
        None if ticket.reviewer.is_some() && !earlier.iter().any(|name| name == holder) => Ok(()),
        None => Err(Error::new(
            Code::GenerationRequired,
            "the review has had an earlier claim; send the claim_generation that yours returned",
        )),
    }
}

fn enqueue(review: &mut Review) {
    review.status = Status::Pending;
    review.claimed_by = None;
}

fn revoke(review: &mut Review) {
    review.claim_generation = review.claim_generation.saturating_add(1);
    enqueue(review);
}

/// The proposer answers a rejection, which puts the same round back in the queue.
fn appeal(review: &mut Review, rules: Rules) {
    review.ledger.requeues = review.ledger.requeues.saturating_add(1);
    review.ledger.capped |= review.ledger.requeues >= rules.max_rounds;
    review.needs_person = if review.ledger.capped {
        Some(format!(
            "it has passed the limit of {} rounds or replies",
            rules.max_rounds
        ))
    } else {
        // Otherwise a model could approve the very diff that a person has just turned down.
        let by_person = review.verdict_origin.is_some_and(Origin::is_person);
        by_person.then(|| "the proposer has answered a person's verdict".to_owned())
    };
    enqueue(review);
}

fn drop_pending_patch(review: &mut Review) {
    if review.counter_patch_status == Some(PatchStatus::Pending) {
        review.counter_patch_status = Some(PatchStatus::Superseded);
    }
}

impl Review {
    /// Whether the proposer or the user asked for a person. A round that waits for one only because
    /// of an earlier rejection goes back to its own reviewer once the code has changed.
    pub fn is_for_person(&self) -> bool {
        let diverted = self.ledger.diversion.as_ref();
        let asked_for = diverted.map_or(&self.assigned_to, |diversion| &diversion.assigned_to);
        asked_for.as_deref() == Some(Submission::PERSON)
    }

    /// Whether an approval of this proposal stands, in this round or from an earlier one.
    pub(crate) fn has_approved(&self, proposal: i64) -> bool {
        (self.approved && self.proposal_id == proposal)
            || self.ledger.approved_proposals.contains(&proposal)
    }

    pub(crate) fn is_assigned_to_person(&self) -> bool {
        self.assigned_to.as_deref() == Some(Submission::PERSON)
    }

    /// Refuses a reviewer that an agent names, if that would take this review from a person, or
    /// leave out a member of its panel.
    pub fn check_agent_may_name(&self, reviewer: &str) -> Result<(), Error> {
        let is_held =
            self.status.is_claimed() && self.ledger.claim_origin.is_some_and(Origin::is_person);
        if reviewer != Submission::PERSON && (self.is_for_person() || is_held) {
            let message = format!(
                "review {:.8} is with a person, and only the user may give it to a model",
                self.id
            );
            return Err(Error::new(Code::NeedsPerson, message));
        }
        if let Some(assigned) = self.assigned_to.as_deref()
            && assigned.contains(panel::JOINER)
            && reviewer != Submission::PERSON
            && !panel::members(assigned).all(|member| panel::includes(reviewer, member))
        {
            let message = format!(
                "review {:.8} is with the panel {assigned}, and only the user may leave a member out",
                self.id
            );
            return Err(Error::new(Code::NeedsPerson, message));
        }
        Ok(())
    }
}
