//! The reviewer's moves: claim, give a verdict, let go.

use std::time::Duration;

use serde_json::{Value, json};

use super::counter_patch::CheckedPatch;
use super::edit::{Edit, new_verdict};
use super::safeguards::Objection;
use crate::call::Failure;
use crate::diff::Basis;
use crate::findings::locate::{self, Located};
use crate::findings::raise::Raised;
use crate::findings::settle::{self, Settlement, Word};
use crate::lifecycle::{self, Move, VALIDATOR};
use crate::store::{self, Result, records, reviews};
use crate::{
    Actor, Attempt, Broker, Code, CounterPatch, Decision, Error, Filter, Judgement, Origin,
    PatchStatus, Proposal, Review, Status, StoredDiff, Ticket, Verdict, panel, request,
};

/// What came of [`Broker::claim`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Claim {
    /// The review as it now stands.
    pub review: Review,
    /// What is to be reviewed.
    pub proposal: Proposal,
    /// For the verdict. `None` if the diff no longer fits the tree: the review has then gone back
    /// to the proposer, with the cause as its `verdict_reason`.
    pub ticket: Option<Ticket>,
}

/// A judgement whose diffs and places have been checked against one proposal.
pub(super) struct Checked {
    judgement: Judgement,
    proposal_id: i64,
    findings: Vec<Located>,
    patch: Option<CheckedPatch>,
    objection: Option<Objection>,
}

impl Broker {
    /// Takes a pending review. Of racing claims, one wins.
    pub fn claim(&self, id: &str, reviewer: &Actor) -> Result<Claim, Error> {
        self.claim_with(id, reviewer, None)
    }

    /// As [`Broker::claim`], naming the lock that shows the holder's process to be alive.
    pub(super) fn claim_with(
        &self,
        id: &str,
        reviewer: &Actor,
        life_sign: Option<String>,
    ) -> Result<Claim, Error> {
        reviewer.check()?;
        let proposal = self.proposal_if(id, &[Move::Claim(reviewer)])?;
        let misfit = match proposal.diff.as_ref().map(|diff| self.still_fits(diff)) {
            Some(Err(error)) if error.code() == Code::Storage => return Err(error),
            checked => checked.and_then(Result::err),
        };
        let claimed = self.edit(id, |edit| {
            edit.require_proposal(proposal.id)?;
            if let Some(cause) = misfit.map(|error| error.to_string()) {
                edit.step(Move::SendBack { cause: &cause })?;
                let verdict = new_verdict(edit, Decision::ChangesRequested, Some(&cause));
                records::add_verdict(edit.db, id, &verdict)?;
                edit.log("review_auto_rejected", VALIDATOR, json!({"reason": cause}))?;
                return Ok(None);
            }
            let ticket = take(edit, Move::Claim(reviewer), reviewer)?;
            edit.review.ledger.life_sign = life_sign;
            Ok(Some(ticket))
        });
        // The refusal is stored, so that the person is told and no pool tries again.
        if claimed
            .as_ref()
            .is_err_and(|error| error.code() == Code::NeedsPerson)
        {
            self.edit(id, |edit| edit.divert_if_barred())?;
        }
        let (review, ticket) = claimed?;
        Ok(Claim {
            review,
            proposal,
            ticket,
        })
    }

    /// Gives the verdict of whoever holds the claim.
    pub fn submit_verdict(
        &self,
        id: &str,
        ticket: &Ticket,
        judgement: Judgement,
    ) -> Result<Review, Error> {
        let checked = self.check_verdict(id, ticket, judgement)?;
        Ok(self
            .edit(id, |edit| record_verdict(edit, ticket, checked, None))?
            .0)
    }

    /// Claims a review and gives a verdict in one step, as a person does. It takes the review
    /// from whoever holds it, and overrules a verdict that stands. Once an approved review is
    /// closed, only a person may.
    pub fn judge(&self, id: &str, by: &Actor, judgement: Judgement) -> Result<Review, Error> {
        self.judge_and(id, by, judgement, |_| Ok(()))
    }

    /// The same, with more work in its transaction.
    pub(crate) fn judge_and(
        &self,
        id: &str,
        by: &Actor,
        judgement: Judgement,
        also: impl FnOnce(&mut Edit<'_>) -> Result<()>,
    ) -> Result<Review, Error> {
        by.check()?;
        let checked = self.check(id, Move::TakeOver(by), judgement)?;
        let edited = self.edit(id, |edit| {
            also(edit)?;
            take_and_judge(edit, by, checked)
        });
        Ok(edited?.0)
    }

    /// Puts a claimed review back in the queue.
    pub fn release(&self, id: &str, ticket: &Ticket) -> Result<Review, Error> {
        Ok(self
            .edit(id, |edit| release_claim(edit, Some(ticket), "released"))?
            .0)
    }

    /// Puts back in the queue each review whose holder has been silent for `timeout`, or was a
    /// process that has died. With no timeout, only the latter. Returns their ids.
    pub fn expire_claims(&self, timeout: Option<Duration>) -> Result<Vec<String>, Error> {
        let silent_since = timeout.and_then(|timeout| store::now().checked_sub(timeout).ok());
        let claimed = self.list(&Filter {
            statuses: vec![Status::Claimed],
            ..Filter::default()
        })?;
        let mut expired = Vec::new();
        for review in claimed.rows {
            let heard = review
                .ledger
                .heard_at
                .unwrap_or(review.updated_at.as_millisecond());
            let has_lapsed = match &review.ledger.life_sign {
                Some(name) => self.has_died(name),
                None => silent_since.is_some_and(|since| heard <= since.as_millisecond()),
            };
            if !has_lapsed {
                continue;
            }
            self.edit(&review.id, |edit| {
                if edit.review.cursor != review.cursor {
                    return Ok(());
                }
                expired.push(review.id.clone());
                if review.ledger.life_sign.is_none() {
                    return release_claim(edit, None, "claim_timeout");
                }
                interrupt(edit, "the gdd process that ran the reviewer died")?;
                release_claim(edit, None, "reviewer_process_exit")
            })?;
        }
        Ok(expired)
    }

    /// The proposal under review, provided that these moves are allowed as things stand. Asking
    /// first spares a doomed move the work of checking diffs, and gives the more useful refusal.
    pub(super) fn proposal_if(&self, id: &str, steps: &[Move<'_>]) -> Result<Proposal, Error> {
        self.shared.store.read_small(|db| {
            let review = reviews::get(db, id)?;
            for step in steps {
                lifecycle::next(&review, *step, self.rules)?;
            }
            records::proposal(db, review.proposal_id)
        })
    }

    pub(super) fn still_fits(&self, diff: &StoredDiff) -> Result<(), Error> {
        if matches!(diff.basis, Basis::Pinned | Basis::Unchecked) {
            return Ok(());
        }
        let tree = self.shared.workspace.tree(diff.checkout.as_deref());
        // Hashes settle most cases, which spares reading the stored contents.
        if crate::diff::holds(&diff.files, &*tree).unwrap_or(false) {
            return Ok(());
        }
        self.change(diff)?.still_fits(&*tree).map_err(|error| {
            Error::new(
                Code::InvalidDiff,
                format!("the diff no longer fits the tree: {error}"),
            )
        })
    }

    pub(super) fn check_verdict(
        &self,
        id: &str,
        ticket: &Ticket,
        judgement: Judgement,
    ) -> Result<Checked, Error> {
        let step = Move::Verdict {
            ticket,
            decision: Decision::Comment,
            reason: None,
            has_patch: false,
        };
        self.check(id, step, judgement)
    }

    fn check(&self, id: &str, step: Move<'_>, mut judgement: Judgement) -> Result<Checked, Error> {
        let proposal = self.proposal_if(id, &[step])?;
        judgement.check()?;
        let proposal_id = judgement.seen.unwrap_or(proposal.id);
        if proposal_id != proposal.id {
            // The transaction refuses it.
            return Ok(Checked {
                judgement,
                proposal_id,
                findings: Vec::new(),
                patch: None,
                objection: None,
            });
        }
        if let (Decision::Approved, Some(diff)) = (judgement.decision, &proposal.diff) {
            self.still_fits(diff)?;
        }
        let origin = match step {
            Move::Verdict { ticket, .. } => ticket.origin,
            Move::TakeOver(by) => by.origin,
            // No other move gives a verdict, and a new one must not pass for a person's.
            _ => Origin::Peer,
        };
        let objection = self.safeguard(id, &proposal, origin, &mut judgement)?;
        let findings = self.locate_findings(&proposal, std::mem::take(&mut judgement.findings))?;
        let patch = judgement.counter_patch.take();
        let patch = patch.map(|patch| self.check_patch(id, &proposal, patch));
        Ok(Checked {
            patch: patch.transpose()?,
            judgement,
            proposal_id,
            findings,
            objection,
        })
    }
}

fn take(edit: &mut Edit<'_>, step: Move<'_>, by: &Actor) -> Result<Ticket> {
    let from = edit
        .review
        .claimed_by
        .clone()
        .filter(|_| edit.review.status != Status::Pending);
    edit.step(step)?;
    edit.renew_claim();
    let generation = edit.review.claim_generation;
    let mut metadata = json!({"claim_generation": generation, "origin": by.origin});
    if let Some(from) = from {
        metadata["taken_from"] = from.into();
    }
    edit.log("review_claimed", &by.name, metadata)?;
    Ok(Ticket {
        reviewer: Some(by.name.clone()),
        generation: Some(generation),
        origin: by.origin,
    })
}

pub(super) fn release_claim(
    edit: &mut Edit<'_>,
    ticket: Option<&Ticket>,
    reason: &str,
) -> Result<()> {
    let holder = edit.review.claimed_by.clone().unwrap_or_default();
    edit.step(Move::Release(ticket))?;
    let generation = edit.review.claim_generation;
    let metadata =
        json!({"old_reviewer": holder, "claim_generation": generation, "reason": reason});
    edit.log(
        "review_reclaimed",
        if ticket.is_some() {
            &holder
        } else {
            "pool-manager"
        },
        metadata,
    )
}

/// Stores a verdict, and returns its id.
pub(super) fn record_verdict(
    edit: &mut Edit<'_>,
    ticket: &Ticket,
    checked: Checked,
    overrules: Option<i64>,
) -> Result<i64> {
    let Checked {
        judgement,
        proposal_id,
        findings,
        patch,
        objection,
    } = checked;
    edit.require_proposal(proposal_id)?;
    let (id, mut decision) = (edit.review.id.clone(), judgement.decision);
    let mut given = request::trimmed(judgement.reason.as_deref()).map(str::to_owned);
    // Clients of the Python broker read only the reason, so findings that come alone become it.
    let listed = (given.is_none() && !findings.is_empty()).then(|| {
        let mut text = locate::as_text(&findings);
        text.extend((objection.iter()).map(|objection| format!("\n{}", objection.summary())));
        text
    });

    let reviewer = Actor::new(
        edit.review.claimed_by.as_deref().unwrap_or_default(),
        ticket.origin,
    );
    if let Some(overruled) = overrules.filter(|_| decision == Decision::ChangesRequested) {
        settle::take_back(edit, overruled)?;
    }
    let mut raised = Raised::new(edit, findings, &reviewer, &judgement.rechecks)?;
    let word = Word {
        reviewer: &reviewer,
        decision,
        rechecks: &judgement.rechecks,
        upheld: objection
            .as_ref()
            .map_or(&[], |objection| &objection.upheld),
    };
    let settlement = Settlement::new(edit, &mut raised, &word)?;
    let mut is_overturned = (objection.as_ref()).is_some_and(|objection| objection.overturns);
    if let Some(why) = settlement.objection() {
        (decision, is_overturned) = (Decision::ChangesRequested, true);
        given = Some(match given.as_ref().or(listed.as_ref()) {
            Some(said) => format!("{why}\n\nThe reviewer had approved: {said}"),
            None => format!("{why} The reviewer had approved."),
        });
    }
    let given = given.as_deref();
    let reason = given.or(listed.as_deref());
    edit.step(Move::Verdict {
        ticket,
        decision,
        reason,
        has_patch: patch.is_some(),
    })?;
    edit.renew_claim();

    let verdict = Verdict {
        skipped: judgement.skipped,
        overrules,
        ..new_verdict(edit, decision, given)
    };
    let verdict_id = records::add_verdict(edit.db, &id, &verdict)?;
    settlement.store(edit)?;
    let mut finding_ids = raised.store(edit, Some(verdict_id))?;
    if let Some(objection) = objection {
        finding_ids.extend(objection.store(edit, verdict_id)?);
    }
    if let Some(patch) = &patch {
        let patch = CounterPatch {
            id: 0,
            round: verdict.round,
            verdict_id: Some(verdict_id),
            status: PatchStatus::Pending,
            diff: patch.diff.insert(edit.db)?,
            created_at: edit.now,
        };
        records::add_counter_patch(edit.db, &id, &patch)?;
    }

    let mut metadata = json!({
        "verdict": decision,
        "reason": reason.map_or(Value::Null, Value::from),
        "has_counter_patch": patch.is_some(),
        "reviewer_id": verdict.reviewer,
        "claim_generation": edit.review.claim_generation,
        "origin": ticket.origin,
        "diff_sha256": edit.review.diff_sha256,
        "verdict_id": verdict_id,
        "findings": finding_ids.len(),
    });
    if patch.is_some_and(|patch| patch.undoes_files) {
        metadata["patch_undoes_files"] = true.into();
    }
    if is_overturned {
        metadata["reviewer_approved"] = true.into();
    }
    let event = if decision == Decision::Comment {
        "verdict_comment"
    } else {
        "verdict_submitted"
    };
    edit.log(event, "reviewer", metadata)?;
    Ok(verdict_id)
}

/// Has someone ask for changes, over whatever verdict stands.
pub(super) fn send_back_as(edit: &mut Edit<'_>, by: &Actor, reason: String) -> Result<()> {
    let checked = Checked {
        judgement: Judgement::new(Decision::ChangesRequested).because(reason),
        proposal_id: edit.review.proposal_id,
        findings: Vec::new(),
        patch: None,
        objection: None,
    };
    take_and_judge(edit, by, checked).map(drop)
}

fn take_and_judge(edit: &mut Edit<'_>, by: &Actor, checked: Checked) -> Result<i64> {
    // After an appeal the review is pending again, and its rejection is still the last word.
    let mut verdicts = records::verdicts(edit.db, &edit.review.id)?.into_iter();
    let standing = verdicts.rfind(|verdict| verdict.decision != Decision::Comment);
    let overruled = standing.filter(|verdict| {
        verdict.proposal_id == Some(checked.proposal_id)
            && ![verdict.decision, Decision::Comment].contains(&checked.judgement.decision)
    });
    let ticket = take(edit, Move::TakeOver(by), by)?;
    record_verdict(edit, &ticket, checked, overruled.map(|verdict| verdict.id))
}

/// Records, for each reviewer who holds the review, that its turn was cut short.
pub(super) fn interrupt(edit: &mut Edit<'_>, why: &str) -> Result<()> {
    let holder = edit.review.claimed_by.clone().unwrap_or_default();
    panel::members(&holder).try_for_each(|member| {
        let attempt = Attempt::new(&edit.review, member);
        no_verdict(edit, attempt, Failure::new(Failure::INTERRUPTED, why)).map(drop)
    })
}

pub(super) fn no_verdict(
    edit: &mut Edit<'_>,
    attempt: Attempt,
    failure: Failure,
) -> Result<Attempt> {
    let mut metadata = json!({"class": failure.class, "reason": failure.message});
    let mut attempt = Attempt {
        failure: Some(failure),
        created_at: edit.now,
        ..attempt
    };
    attempt.id = records::add_attempt(edit.db, &edit.review.id, &attempt)?;
    metadata["attempt_id"] = attempt.id.into();
    edit.note("no_verdict", &attempt.reviewer, metadata)?;
    Ok(attempt)
}
