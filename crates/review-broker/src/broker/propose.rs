//! The proposer's moves: submit, revise, answer a counter-patch, close, withdraw.

use rusqlite::Connection;
use serde_json::{Value, json};

use super::edit::Edit;
use crate::diff::Change;
use crate::lifecycle::{self, Move};
use crate::store::diffs::{self, Hashed};
use crate::store::{self, Result, records, reviews};
use crate::{
    Actor, Broker, Code, Diff, Error, PatchStatus, Proposal, Review, Status, Submission, request,
};

/// The broker's answer to a [`Submission`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Receipt {
    /// The review as it now stands.
    pub review: Review,
    /// What was stored, with any repairs to the diff.
    pub proposal: Proposal,
    /// The submission's key had been seen before, so nothing new was stored.
    pub repeated: bool,
}

impl Broker {
    /// Starts a review, or a new round of one.
    pub fn submit(&self, mut submission: Submission) -> Result<Receipt, Error> {
        submission.check()?;
        let key = submission
            .idempotency_key
            .take()
            .map(|key| (key, fingerprint(&submission)));
        let key = key
            .as_ref()
            .map(|(key, fingerprint)| (key.as_str(), fingerprint.as_str()));

        // A retry is answered before its diff is checked, because the tree may have moved on.
        let mut project = submission.project.clone();
        if key.is_some() || submission.revises.is_some() {
            let earlier = self.shared.store.glance(|db| {
                let earlier = repeat(db, key)?;
                if let (None, Some(id)) = (&earlier, &submission.revises) {
                    let review = lifecycle::next(&reviews::get(db, id)?, Move::Revise, self.rules)?;
                    project = project.take().or(review.project);
                }
                Ok(earlier)
            })?;
            if let Some(receipt) = earlier {
                return Ok(receipt);
            }
        }
        let diff = submission.diff.take();
        let diff = diff
            .map(|diff| self.admit(diff, project.as_deref(), &submission))
            .transpose()?;

        let start = |db: &Connection| match (repeat(db, key)?, &submission.revises) {
            (Some(earlier), _) => Ok((earlier.review, true)),
            (None, Some(id)) => Ok((reviews::get(db, id)?, true)),
            (None, None) => Ok((new_review(&submission), false)),
        };
        let (review, (proposal, repeated)) =
            self.transact(start, |edit| match repeat(edit.db, key)? {
                Some(earlier) => Ok((earlier.proposal, true)),
                None => Ok((store_round(edit, &submission, diff.as_ref(), key)?, false)),
            })?;
        Ok(Receipt {
            review,
            proposal,
            repeated,
        })
    }

    fn admit(&self, diff: Diff, project: Option<&str>, from: &Submission) -> Result<Hashed, Error> {
        let workspace = &self.shared.workspace;
        let checkout = workspace
            .locate(project, from.worktree.as_deref())
            .map_err(Error::invalid)?;
        let change = match diff {
            Diff::Text(text) => Change::check(&text, &*workspace.tree(checkout.as_deref()))?,
            Diff::Unchecked(text) => Change::unchecked(&text)?,
            Diff::Ready(change) => change,
        };
        Hashed::new(change, checkout).ready_for(&self.shared.store)
    }

    /// Makes the pending counter-patch the review's diff. The proposer's own stays in the history.
    pub fn accept_counter_patch(&self, id: &str) -> Result<Review, Error> {
        let step = Move::SettlePatch { accept: true };
        let patch = self.shared.store.read(|db| {
            lifecycle::next(&reviews::get(db, id)?, step, self.rules)?;
            let patch = records::counter_patches(db, id)?.pop();
            Ok(patch.ok_or_else(|| Error::new(Code::NotFound, "the counter-patch is missing"))?)
        })?;
        self.still_fits(&patch.diff)?;
        let edited = self.edit(id, |edit| {
            let current = records::counter_patches(edit.db, id)?.pop();
            if current.is_none_or(|it| it.id != patch.id || it.status != PatchStatus::Pending) {
                let message = "the counter-patch has just changed; read it again";
                return Err(Error::new(Code::StaleRound, message).into());
            }
            edit.step(step)?;
            let proposal = Proposal {
                diff: Some(patch.diff.clone()),
                from_counter_patch: Some(patch.id),
                created_at: edit.now,
                ..records::proposal(edit.db, edit.review.proposal_id)?
            };
            put_forward(edit, proposal, None)?;
            edit.note(
                "counter_patch_accepted",
                "proposer",
                json!({"counter_patch_id": patch.id}),
            )?;
            if edit.has_moved() {
                edit.log(
                    "review_reclaimed",
                    "proposer",
                    json!({"reason": "diff_replaced"}),
                )?;
            }
            Ok(())
        });
        Ok(edited?.0)
    }

    /// Turns the pending counter-patch down.
    pub fn reject_counter_patch(&self, id: &str) -> Result<Review, Error> {
        let edited = self.edit(id, |edit| {
            edit.step(Move::SettlePatch { accept: false })?;
            edit.note("counter_patch_rejected", "proposer", Value::Null)
        });
        Ok(edited?.0)
    }

    /// Ends an approved review.
    pub fn close(&self, id: &str) -> Result<Review, Error> {
        let edited = self.edit(id, |edit| {
            edit.step(Move::Close)?;
            edit.log("review_closed", "proposer", Value::Null)
        });
        Ok(edited?.0)
    }

    /// Ends a review without an approval, taking back any that it had.
    pub fn withdraw(&self, id: &str, by: &Actor, reason: Option<&str>) -> Result<Review, Error> {
        by.check()?;
        let reason = request::reason(reason)?;
        let edited = self.edit(id, |edit| {
            edit.step(Move::Withdraw)?;
            edit.log(
                "review_withdrawn",
                &by.name,
                json!({"reason": reason, "origin": by.origin}),
            )
        });
        Ok(edited?.0)
    }
}

pub(crate) fn new_review(submission: &Submission) -> Review {
    let now = store::now();
    Review {
        id: uuid::Uuid::new_v4().to_string(),
        status: Status::Pending,
        approved: false,
        intent: String::new(),
        identity: submission.identity.clone(),
        project: None,
        category: None,
        priority: lifecycle::priority(&submission.identity, submission.category.as_deref()),
        round: 1,
        proposal_id: 0,
        diff_sha256: None,
        assigned_to: None,
        claimed_by: None,
        claim_generation: 0,
        verdict_reason: None,
        verdict_origin: None,
        counter_patch_status: None,
        needs_person: None,
        cursor: 0,
        created_at: now,
        updated_at: now,
        ledger: Default::default(),
        tally: Default::default(),
    }
}

fn store_round(
    edit: &mut Edit<'_>,
    submission: &Submission,
    diff: Option<&Hashed>,
    key: Option<(&str, &str)>,
) -> Result<Proposal> {
    match submission.revises {
        Some(_) => edit.step(Move::Revise)?,
        None => edit.review.created_at = edit.now,
    }
    let review = &mut edit.review;
    review.project = submission.project.clone().or(review.project.take());
    review.category = submission.category.clone().or(review.category.take());
    review.assigned_to = submission.assigned_to.clone().or(review.assigned_to.take());
    review
        .assigned_to
        .take_if(|name| name == Submission::ANY_REVIEWER);
    let proposal = Proposal {
        id: 0,
        round: review.round,
        intent: submission.intent.clone(),
        description: submission.description.clone(),
        diff: diff.map(|diff| diff.insert(edit.db)).transpose()?,
        from_counter_patch: None,
        created_at: edit.now,
    };
    let proposal = put_forward(edit, proposal, key)?;

    let Review {
        intent,
        project,
        category,
        round,
        diff_sha256,
        ..
    } = &edit.review;
    let mut metadata = json!({
        "intent": intent, "project": project, "category": category, "round": round,
        "diff_sha256": diff_sha256,
    });
    let event = if submission.revises.is_some() {
        metadata["revised"] = true.into();
        "review_revised"
    } else {
        "review_created"
    };
    edit.log(event, &submission.identity.agent_type, metadata)?;
    Ok(proposal)
}

/// Stores a proposal as the one under review.
fn put_forward(
    edit: &mut Edit<'_>,
    proposal: Proposal,
    key: Option<(&str, &str)>,
) -> Result<Proposal> {
    let id = records::add_proposal(edit.db, &edit.review.id, &proposal, key)?;
    edit.review.proposal_id = id;
    edit.review.intent.clone_from(&proposal.intent);
    edit.review.diff_sha256 = proposal.diff.as_ref().map(|diff| diff.sha256.clone());
    Ok(Proposal { id, ..proposal })
}

/// What an earlier submission with this key stored, provided that it was the same submission.
fn repeat(db: &Connection, key: Option<(&str, &str)>) -> Result<Option<Receipt>> {
    let Some((key, fingerprint)) = key else {
        return Ok(None);
    };
    let Some((review, proposal, stored)) = records::keyed(db, key)? else {
        return Ok(None);
    };
    if stored != fingerprint {
        let message =
            format!("the key was used for another proposal, in review {review}; choose a new one");
        return Err(Error::new(Code::KeyReused, message).into());
    }
    let (review, proposal) = (reviews::get(db, &review)?, records::proposal(db, proposal)?);
    Ok(Some(Receipt {
        review,
        proposal,
        repeated: true,
    }))
}

fn fingerprint(it: &Submission) -> String {
    let diff = it.diff.as_ref().map(|diff| match diff {
        Diff::Text(text) | Diff::Unchecked(text) => diffs::sha256(text),
        Diff::Ready(change) => diffs::sha256(&change.text),
    });
    diffs::sha256(
        json!([it.revises, it.project, it.intent, it.description, diff])
            .to_string()
            .as_bytes(),
    )
}
