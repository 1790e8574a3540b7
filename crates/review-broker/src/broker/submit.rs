//! Taking a proposal in: as a new review, as a next round, or by answering it from the store.

use rusqlite::Connection;
use serde_json::json;

use super::edit::Edit;
use crate::admission::route::{Arrival, Route};
use crate::admission::second_try;
use crate::admission::{persons_objection, rerun};
use crate::diff::{Basis, Change, sha256};
use crate::findings::trace;
use crate::lifecycle::{self, Move};
use crate::rules::Judges;
use crate::store::diffs::Hashed;
use crate::store::{self, Result, records, reviews};
use crate::transitions::Transitions;
use crate::{Broker, Code, Diff, Error, Proposal, Proposer, Review, Status, Submission};

/// The broker's answer to a [`Submission`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Receipt {
    /// The review as it now stands.
    pub review: Review,
    /// What was stored, with any repairs to the diff.
    pub proposal: Proposal,
    /// Nothing new was stored: the submission's key had been seen before, or the review has this
    /// change already and is the answer to it.
    pub repeated: bool,
    /// A review that had this very change, and was undecided or asked for changes.
    pub twin: Option<Review>,
}

/// An idempotency key, and the fingerprint of the submission that carries it.
type Key<'a> = Option<(&'a str, &'a str)>;

/// What is done to the review that a submission belongs to.
enum Action {
    Start,
    Revise {
        is_script_approved: bool,
    },
    /// Nothing. The review answers with this proposal.
    Answer(Box<Proposal>),
}

impl Broker {
    /// Starts a review, or a new round of one.
    ///
    /// If the submission names its [`Proposer`] and no review, earlier reviews decide where it
    /// goes. Whoever proposes it, what a person has turned down waits for a person.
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
            let earlier = self.shared.store.read_small(|db| {
                let earlier = repeat(db, key)?;
                if let (None, Some(id)) = (&earlier, &submission.revises) {
                    let reopens = submission.reopens;
                    let revise = Move::Revise { reopens };
                    let review = lifecycle::next(&reviews::get(db, id)?, revise, self.rules)?;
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
            .map(|diff| self.check_diff(diff, project.as_deref(), &submission))
            .transpose()?;

        let hidden = diff.as_ref().and_then(|diff| self.read_unchecked(diff));
        let hidden = hidden.or_else(|| under_former_paths(diff.as_ref()?, &submission));

        let mut twin = None;
        let start = |db: &Connection| {
            let (review, action);
            (review, action, twin) = self.admit(db, &submission, diff.as_ref(), key)?;
            let is_stored = !matches!(action, Action::Start);
            Ok((review, is_stored, action))
        };
        let (review, (proposal, repeated)) = self.transact(start, |edit, action| match action {
            Action::Answer(proposal) => Ok((*proposal, true)),
            _ => {
                let proposal = store_round(edit, &submission, diff.as_ref(), key, &action)?;
                if let Some(change) = &hidden
                    && let Some(why) = persons_objection(edit.db, change, self.rules)?
                {
                    edit.divert(&why)?;
                }
                Ok((proposal, false))
            }
        })?;
        Ok(Receipt {
            review,
            proposal,
            repeated,
            twin,
        })
    }

    /// The review that a submission would continue or be answered by, if any. Nothing is stored, so
    /// the receipt has the review as it is now.
    pub fn foresee(&self, submission: &Submission) -> Result<Option<Receipt>, Error> {
        let Some(Diff::Ready(change)) = &submission.diff else {
            return Ok(None);
        };
        let checkout = (self.shared.workspace).locate(
            submission.project.as_deref(),
            submission.worktree.as_deref(),
        );
        let diff = Hashed::new(change.clone(), checkout.map_err(Error::invalid)?);
        self.read(|db| {
            let (review, action, twin) = self.admit(db, submission, Some(&diff), None)?;
            if matches!(action, Action::Start) {
                return Ok(None);
            }
            let proposal = records::proposal(db, review.proposal_id)?;
            let repeated = matches!(action, Action::Answer(_));
            Ok(Some(Receipt {
                review,
                proposal,
                repeated,
                twin,
            }))
        })
    }

    /// What an unchecked diff does, if it happens to fit the tree. Leaving a diff unchecked must
    /// not hide that a person has turned it down.
    fn read_unchecked(&self, diff: &Hashed) -> Option<Transitions> {
        let stored = Some(&diff.summary).filter(|stored| stored.basis == Basis::Unchecked)?;
        let tree = self.shared.workspace.tree(stored.checkout.as_deref());
        let change = Change::check(diff.text(), &*tree).ok()?;
        Some(Hashed::new(change, None).transitions.into_iter().collect())
    }

    fn check_diff(
        &self,
        diff: Diff,
        project: Option<&str>,
        from: &Submission,
    ) -> Result<Hashed, Error> {
        let workspace = &self.shared.workspace;
        let checkout = workspace
            .locate(project, from.worktree.as_deref())
            .map_err(Error::invalid)?;
        let change = match diff {
            // A host that sends only known contents need have no tree.
            Diff::Ready(change) => change,
            Diff::Unchecked(text) => Change::unchecked(&text)?,
            diff => diff.into_change(&*workspace.tree(checkout.as_deref()))?,
        };
        self.shared
            .store
            .store_contents(Hashed::new(change, checkout))
    }

    /// The review that a submission belongs to, what to do to it, and the submission's twin.
    fn admit(
        &self,
        db: &Connection,
        submission: &Submission,
        diff: Option<&Hashed>,
        key: Key<'_>,
    ) -> Result<(Review, Action, Option<Review>)> {
        if let Some(earlier) = repeat(db, key)? {
            return Ok((
                earlier.review,
                Action::Answer(earlier.proposal.into()),
                None,
            ));
        }
        let arrival = (submission.proposer.zip(diff)).map(|(proposer, diff)| Arrival {
            db,
            workspace: &*self.shared.workspace,
            rules: self.rules,
            submission,
            proposer,
            diff: &diff.summary,
            files: diff.files(),
            change: diff.transitions.iter().cloned().collect(),
        });
        let (route, twin) = match (&submission.revises, arrival) {
            (Some(id), arrival) => (
                Route::revising(db, reviews::get(db, id)?, submission, arrival, self.rules)?,
                None,
            ),
            (None, Some(arrival)) => arrival.route()?,
            (None, None) if diff.is_none() => (rerun::of_plan(db, submission)?, None),
            (None, None) => (Route::New, None),
        };
        let (review, action) = match route {
            Route::New => (new_review(submission), Action::Start),
            Route::Continue {
                review,
                is_script_approved,
            } => (review, Action::Revise { is_script_approved }),
            Route::Answer(review) => {
                let proposal = records::proposal(db, review.proposal_id)?;
                (review, Action::Answer(proposal.into()))
            }
        };
        let goes_on = match action {
            Action::Start => false,
            Action::Revise { .. } => true,
            Action::Answer(_) => !review.status.is_decided(),
        };
        if let (true, Some(Proposer::Agent), Some(name)) =
            (goes_on, submission.proposer, &submission.assigned_to)
        {
            let proposed = (diff.map(|diff| &diff.summary), &submission.description);
            second_try::check_agent_may_name(db, &review, proposed, name)?;
        }
        Ok((review, action, twin))
    }
}

/// What a diff does under the paths that its files had. A rename must not hide a rejection either.
fn under_former_paths(diff: &Hashed, submission: &Submission) -> Option<Transitions> {
    let former_paths = Some(&submission.former_paths).filter(|paths| !paths.is_empty())?;
    Some(Transitions::from_iter(diff.transitions.iter().cloned()).under(former_paths))
}

pub(super) fn new_review(submission: &Submission) -> Review {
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
    key: Key<'_>,
    action: &Action,
) -> Result<Proposal> {
    let mut intent = submission.intent.clone();
    let mut description = submission.description.clone();
    let (mut project, mut category) = (submission.project.clone(), submission.category.clone());
    let is_revision = matches!(action, Action::Revise { .. });
    if !is_revision {
        edit.review.created_at = edit.now;
    } else {
        // The proposer did not know that this is a revision, so it keeps what they left unsaid.
        if submission.revises.is_none() {
            let earlier = records::proposal(edit.db, edit.review.proposal_id)?;
            description = description.or(earlier.description);
            project = edit.review.project.clone().or(project);
            category = edit.review.category.clone().or(category);
            if submission.has_default_intent {
                intent = earlier.intent;
            }
        }
        let reopens = submission.reopens;
        edit.step(Move::Revise { reopens })?;
    }
    let review = &mut edit.review;
    review.ledger.bound_by = match submission.proposer {
        Some(proposer) if !proposer.is_attended(edit.rules) => submission.judges(),
        _ => Judges::People,
    };
    review.project = project.or(review.project.take());
    review.category = category.or(review.category.take());
    review.assigned_to = submission.assigned_to.clone().or(review.assigned_to.take());
    review
        .assigned_to
        .take_if(|name| name == Submission::ANY_REVIEWER);
    let proposal = Proposal {
        id: 0,
        round: review.round,
        intent,
        description,
        diff: diff.map(|diff| diff.insert(edit.db)).transpose()?,
        commits: submission.commits.clone(),
        from_counter_patch: None,
        created_at: edit.now,
    };
    let proposal = store_proposal(edit, proposal, key)?;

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
    let event = if is_revision {
        metadata["revised"] = true.into();
        "review_revised"
    } else {
        "review_created"
    };
    edit.log(event, &submission.identity.agent_type, metadata)?;

    if !edit.review.is_assigned_to_person() {
        edit.divert_if_barred()?;
        if matches!(
            action,
            Action::Revise {
                is_script_approved: true
            }
        ) {
            edit.divert(
                "its reviewer turned down this same change, and a script cannot undo that",
            )?;
        }
    }
    Ok(proposal)
}

/// Stores a proposal as the one under review, and moves the open findings to it.
pub(super) fn store_proposal(
    edit: &mut Edit<'_>,
    proposal: Proposal,
    key: Key<'_>,
) -> Result<Proposal> {
    let id = records::add_proposal(edit.db, &edit.review.id, &proposal, key)?;
    if edit.review.proposal_id != 0 {
        trace::follow(edit.db, &edit.review.id, edit.review.proposal_id, id)?;
    }
    edit.review.proposal_id = id;
    edit.review.intent.clone_from(&proposal.intent);
    edit.review.diff_sha256 = proposal.diff.as_ref().map(|diff| diff.sha256.clone());
    Ok(Proposal { id, ..proposal })
}

/// What an earlier submission with this key stored, provided that it was the same submission.
fn repeat(db: &Connection, key: Key<'_>) -> Result<Option<Receipt>> {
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
        twin: None,
    }))
}

fn fingerprint(it: &Submission) -> String {
    let diff = it.diff.as_ref().map(|diff| sha256(diff.text()));
    sha256(
        json!([it.revises, it.project, it.intent, it.description, diff])
            .to_string()
            .as_bytes(),
    )
}
