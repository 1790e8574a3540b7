//! Knows a command that was interrupted and is run again, so that one piece of work has one review.

use rusqlite::Connection;

use super::route::Route;
use crate::diff::Basis;
use crate::store::{Result, drafts, records, reviews};
use crate::{Proposal, Proposer, Review, Status, StoredDiff, Submission};

/// Whether a revision says nothing that the review's undecided round does not.
pub(super) fn repeats_round(
    db: &Connection,
    review: &Review,
    submission: &Submission,
    diff: Option<&StoredDiff>,
) -> Result<bool> {
    // Clients of the Python broker count on a round for each revision, and never set `reopens`.
    if !submission.reopens || submission.proposer.is_none() || review.status.is_decided() {
        return Ok(false);
    }
    // A round whose models have failed is over, and another try must count against the cap.
    if review.needs_person.is_some() && !review.ledger.capped && !review.is_assigned_to_person() {
        return Ok(false);
    }
    let proposal = records::proposal(db, review.proposal_id)?;
    let keeps_reviewer = match submission.assigned_to.as_deref() {
        None => true,
        Some(Submission::ANY_REVIEWER) => review.assigned_to.is_none(),
        named => named == review.assigned_to.as_deref(),
    };
    Ok(keeps_reviewer
        && has_diff(&proposal, diff)
        && submission.intent == proposal.intent
        && submission.description == proposal.description
        && (submission.category.is_none() || submission.category == review.category))
}

/// The route of a plan that names no review.
pub(crate) fn of_plan(db: &Connection, submission: &Submission) -> Result<Route> {
    let is_agent_again = submission.rejoins && submission.proposer == Some(Proposer::Agent);
    if !submission.awaits_person && !is_agent_again {
        return Ok(Route::New);
    }
    let mut edited = None;
    for id in records::undecided_plans(db, submission.project.as_deref())? {
        let review = reviews::get(db, &id)?;
        let proposal = records::proposal(db, review.proposal_id)?;
        let is_same = proposal.description == submission.description;
        // Another agent's review may go on to a plan that this one has never seen.
        let is_own = is_agent_again && review.identity == submission.identity;
        if is_same && is_own && keeps_person(&review, submission) {
            return Ok(Route::Answer(review));
        }
        match resuming(db, &review, submission, None, is_same)? {
            Some(route) if is_same => return Ok(route),
            route => edited = edited.or(route),
        }
    }
    Ok(edited.unwrap_or(Route::New))
}

/// The route into a review that waits for a person, if the submission is the same work: that round
/// if nothing has changed, and else the next. `is_same` says whether the change or plan is the same.
pub(super) fn resuming(
    db: &Connection,
    review: &Review,
    submission: &Submission,
    diff: Option<&StoredDiff>,
    is_same: bool,
) -> Result<Option<Route>> {
    let waits = review.status == Status::Pending
        && (review.assigned_to.is_none() || review.is_assigned_to_person());
    let has_intent =
        submission.intent == review.intent || (submission.has_default_intent && is_same);
    if !submission.awaits_person || !waits || !has_intent {
        return Ok(None);
    }
    let proposal = records::proposal(db, review.proposal_id)?;
    let keeps_text =
        submission.description.is_none() || submission.description == proposal.description;
    if is_same && keeps_text && keeps_person(review, submission) {
        return Ok(Some(Route::Answer(review.clone())));
    }
    // A checkout has only one set of uncommitted edits. Two plans, commits or diffs with one title
    // may be rivals, so those are joined only for the sake of a draft.
    let is_uncommitted = diff.is_some_and(|diff| diff.basis == Basis::Pinned)
        && [&submission.commits, &proposal.commits]
            .into_iter()
            .flatten()
            .all(|commits| commits.head.is_none());
    let continues = is_same || is_uncommitted || drafts::any(db, &review.id)?;
    Ok(continues.then(|| Route::Continue {
        review: review.clone(),
        is_script_approved: false,
    }))
}

/// Whether the review is kept for a person, if the submission asks for one.
fn keeps_person(review: &Review, submission: &Submission) -> bool {
    !submission.is_for_person() || review.is_assigned_to_person()
}

fn has_diff(proposal: &Proposal, diff: Option<&StoredDiff>) -> bool {
    match (&proposal.diff, diff) {
        (Some(stored), Some(sent)) => {
            (&stored.sha256, &stored.files, &stored.checkout)
                == (&sent.sha256, &sent.files, &sent.checkout)
        }
        (stored, sent) => stored.is_none() && sent.is_none(),
    }
}
