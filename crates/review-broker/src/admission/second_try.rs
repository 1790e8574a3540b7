//! Keeps an agent from drawing verdicts on one change until it gets an approval. It may argue with
//! the reviewer who objected, but may neither ask again with nothing new nor ask someone else.

use rusqlite::Connection;

use crate::diff::Basis;
use crate::rules::Rules;
use crate::store::{Result, findings, records, reviews};
use crate::{
    Broker, Code, Decision, Error, Origin, Proposal, Review, Status, StoredDiff, Submission,
    Verdict, panel,
};

/// The review's last verdict, if it is a no to this very diff from a model that gdd ran, with the proposal that it judged.
fn objection(
    db: &Connection,
    review: &Review,
    diff: Option<&StoredDiff>,
) -> Result<Option<(Verdict, Proposal)>> {
    let mut verdicts = records::verdicts(db, &review.id)?.into_iter();
    let last = verdicts.rfind(|verdict| verdict.decision != Decision::Comment);
    let Some(no) = last.filter(|verdict| {
        verdict.decision == Decision::ChangesRequested && verdict.origin == Some(Origin::Peer)
    }) else {
        return Ok(None);
    };
    let Some(proposal_id) = no.proposal_id else {
        return Ok(None);
    };
    let judged = records::proposal(db, proposal_id)?;
    let is_same = match (&judged.diff, diff) {
        // Files without pins say too little, so there the text must agree too.
        (Some(then), Some(now)) => {
            then.files == now.files && (now.basis != Basis::Unchecked || then.sha256 == now.sha256)
        }
        (then, now) => then.is_none() && now.is_none(),
    };
    Ok(is_same.then_some((no, judged)))
}

/// Whether a revision only sends again what was turned down, so that the no is its answer.
pub(super) fn is_bare_resend(
    db: &Connection,
    review: &Review,
    submission: &Submission,
    diff: Option<&StoredDiff>,
    rules: Rules,
) -> Result<bool> {
    // Clients of the Python broker count on a round for each revision, and never set `reopens`.
    let is_bound = submission.reopens
        && !submission.is_for_person()
        && (submission.proposer).is_some_and(|proposer| !proposer.is_attended(rules));
    if !is_bound || review.status != Status::ChangesRequested {
        return Ok(false);
    }
    let Some((no, judged)) = objection(db, review, diff)? else {
        return Ok(false);
    };
    let known = findings::of_review(db, &review.id)?;
    let mut dismissals = known
        .iter()
        .filter_map(|finding| finding.dismissal.as_ref());
    let has_person_spoken = dismissals
        .any(|dismissal| rules.is_person(dismissal.origin) && dismissal.at >= no.created_at);
    Ok(judged.description == submission.description && !has_person_spoken)
}

/// Refuses a reviewer that an agent names for this proposal, if another model has turned it down.
/// A plan's `description` is what is judged; a diff's is only an argument.
pub(crate) fn check_agent_may_name(
    db: &Connection,
    review: &Review,
    (diff, description): (Option<&StoredDiff>, &Option<String>),
    reviewer: &str,
) -> Result<()> {
    review.check_agent_may_name(reviewer)?;
    if let Some((no, judged)) = objection(db, review, diff)?
        && (diff.is_some() || judged.description == *description)
        && reviewer != Submission::PERSON
        && !panel::members(&no.reviewer).all(|member| panel::includes(reviewer, member))
    {
        let message = format!(
            "{} turned this very change down, and only the user may ask another reviewer",
            no.reviewer
        );
        return Err(Error::new(Code::NeedsPerson, message).into());
    }
    Ok(())
}

impl Broker {
    /// Refuses a reviewer that an agent names for a review's present round, where
    /// [the review does](Review::check_agent_may_name) or another model has turned that change down.
    pub fn check_agent_may_name(&self, id: &str, reviewer: &str) -> Result<(), Error> {
        self.read(|db| {
            let review = reviews::get(db, id)?;
            let proposal = records::proposal(db, review.proposal_id)?;
            let proposed = (proposal.diff.as_ref(), &proposal.description);
            check_agent_may_name(db, &review, proposed, reviewer)
        })
    }
}
