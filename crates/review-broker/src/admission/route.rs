//! Which review a proposal belongs to, when its proposer names none.

use std::collections::BTreeSet;

use rusqlite::Connection;

use super::objections::{self, Objection, unknown_base};
use super::{rerun, second_try, touch_up};
use crate::diff::FileChange;
use crate::panel::members;
use crate::rules::{Judges, Rules};
use crate::store::{
    Result, background_jobs, file_transitions, finished_parts, latest, past_verdicts, records,
    reviews,
};
use crate::transitions::{Transition, Transitions, state};
use crate::{
    Decision, FileSummary, Origin, Proposer, Review, Status, StoredDiff, Submission, Verdict,
    Workspace,
};

/// How many approved reviews a proposal is compared with, to see whether it touches one up.
const MOST_COMPARED: usize = 4;
/// The events by which a proposer takes a reviewer's fix.
const ACCEPTANCES: [&str; 2] = ["counter_patch_accepted", "suggestion_accepted"];

/// What becomes of a proposal.
#[derive(Debug)]
pub(crate) enum Route {
    /// It starts a review.
    New,
    /// It is this review's next round.
    Continue {
        review: Review,
        /// A script has approved it over a rejection, and the code is the same.
        is_script_approved: bool,
    },
    /// This review is its answer, and nothing is stored.
    Answer(Review),
}

impl Route {
    /// The route of a proposal that names its review. What an approved one has approved already
    /// is not read again, and a round that is sent twice is one round.
    pub(crate) fn revising(
        db: &Connection,
        review: Review,
        submission: &Submission,
        arrival: Option<Arrival<'_>>,
        rules: Rules,
    ) -> Result<Route> {
        let diff = arrival.as_ref().map(|arrival| arrival.diff);
        if rerun::repeats_round(db, &review, submission, diff)?
            || second_try::is_bare_resend(db, &review, submission, diff, rules)?
        {
            return Ok(Route::Answer(review));
        }
        if let Some(arrival) = arrival.filter(|_| review.approved)
            && (arrival.answer()?).is_some_and(|answer| answer.id == review.id)
        {
            return Ok(Route::Answer(review));
        }
        Ok(Route::Continue {
            review,
            is_script_approved: false,
        })
    }
}

/// A proposal with a diff, and what is needed to compare it with earlier ones.
pub(crate) struct Arrival<'a> {
    pub(crate) db: &'a Connection,
    pub(crate) workspace: &'a dyn Workspace,
    pub(crate) rules: Rules,
    pub(crate) submission: &'a Submission,
    pub(crate) proposer: Proposer,
    pub(crate) diff: &'a StoredDiff,
    pub(crate) files: &'a [FileChange],
    pub(crate) change: Transitions,
}

/// An earlier review of some of the same files, with one of its proposals.
struct Earlier {
    review: Review,
    diff: StoredDiff,
    change: Transitions,
    pull_request: Option<String>,
    /// Its approvals and rejections, less the approvals of scripts that are not trusted.
    verdicts: Vec<Verdict>,
}

impl Earlier {
    fn last_said(&self, decision: Decision) -> Option<&Verdict> {
        (self.verdicts.last()).filter(|verdict| verdict.decision == decision)
    }

    fn asks_for_changes(&self) -> bool {
        self.last_said(Decision::ChangesRequested).is_some()
    }

    fn is_approved(&self) -> bool {
        self.review.approved && self.last_said(Decision::Approved).is_some()
    }

    /// Whether it was approved, and a later round has no verdict yet.
    fn is_reopened(&self) -> bool {
        !self.review.status.is_decided() && self.last_said(Decision::Approved).is_some()
    }

    /// The approvals that stand, one for each round that has one.
    fn approvals(&self) -> impl Iterator<Item = &Verdict> {
        let rounds = (self.verdicts).chunk_by(|one, next| one.proposal_id == next.proposal_id);
        rounds.filter_map(<[Verdict]>::last).filter(|last| {
            last.decision == Decision::Approved
                && (last.proposal_id).is_some_and(|proposal| self.review.has_approved(proposal))
        })
    }
}

impl Arrival<'_> {
    /// The route, and an open review of this very change if there is one.
    pub(crate) fn route(&self) -> Result<(Route, Option<Review>)> {
        if let Some(review) = self.answer()? {
            return Ok((Route::Answer(review), None));
        }
        if let Some(route) = self.route_of_pull_request()? {
            return Ok((route, None));
        }
        let objections = self.objections(self.submission.judges())?;
        let mut open = self.open_reviews()?;
        // A pull request is not the same work as whatever else touches its files.
        open.retain(|open| {
            (open.pull_request.is_none() && self.pull_request().is_none())
                || open.change.matches(&self.change)
        });
        let twins = open.iter().filter(|open| open.change.matches(&self.change));
        let twins: Vec<&Earlier> = twins.collect();
        for twin in &twins {
            if self.rejoins(twin)? {
                return Ok((Route::Answer(twin.review.clone()), None));
            }
        }
        for earlier in &open {
            if self.follows_fix(earlier)? {
                return Ok((continuing(earlier, false), None));
            }
        }

        let rejected_twin = twins.iter().copied().find(|twin| twin.asks_for_changes());
        let others = open
            .iter()
            .filter(|_| twins.is_empty() && objections.is_empty());
        for earlier in twins.iter().copied().chain(others) {
            let (review, is_same) = (&earlier.review, !twins.is_empty());
            if let Some(route) =
                rerun::resuming(self.db, review, self.submission, Some(self.diff), is_same)?
            {
                return Ok((route, None));
            }
        }
        let route = match (self.proposer, rejected_twin) {
            (Proposer::Person, _) => Route::New,
            (_, Some(twin)) => self.unchanged(twin, &objections),
            (_, None) => match open.iter().find(|open| self.continues(open)) {
                Some(earlier) => continuing(earlier, false),
                None => self.elsewhere(&objections)?,
            },
        };
        let route = match route {
            Route::New if twins.is_empty() && objections.is_empty() => self.touching_up(&open)?,
            route => route,
        };
        let twin = rejected_twin.or(twins.into_iter().find(|twin| !twin.review.approved));
        Ok((route, twin.map(|twin| twin.review.clone())))
    }

    fn pull_request(&self) -> Option<&str> {
        self.submission.commits.as_ref()?.pull_request.as_deref()
    }

    /// The route of a pull request that has an open review: its next round after a push, and
    /// otherwise that review as it stands. A second opinion on a rejection takes the usual route.
    fn route_of_pull_request(&self) -> Result<Option<Route>> {
        let id = (self.pull_request()).map(|url| latest::of_pull_request(self.db, url));
        let own = id.transpose()?.flatten().map(|id| self.earlier(&id));
        let own = own.transpose()?.flatten();
        let Some(own) = own.filter(|own| own.review.status != Status::Closed) else {
            return Ok(None);
        };
        if !own.change.matches(&self.change) {
            return Ok(Some(continuing(&own, false)));
        }
        // A person may have approved in place of the reviewer whom the command still names.
        let stands = !own.review.approved || (own.is_approved() && self.is_unopposed()?);
        Ok(if stands && self.keeps_reviewer(&own) {
            Some(Route::Answer(own.review))
        } else if own.asks_for_changes() && own.review.status.is_decided() {
            None
        } else {
            Some(continuing(&own, false))
        })
    }

    /// Whether the proposal names nobody but whom the review has asked, or has heard last.
    fn keeps_reviewer(&self, earlier: &Earlier) -> bool {
        let review = &earlier.review;
        match self.submission.assigned_to.as_deref() {
            None => true,
            Some(Submission::PERSON) => review.is_assigned_to_person(),
            // What waits for a person because of an earlier rejection goes to no model.
            Some(_) if review.is_assigned_to_person() => !review.is_for_person(),
            Some(Submission::ANY_REVIEWER) => true,
            Some(named) => {
                let heard = earlier.verdicts.last().map(|verdict| &verdict.reviewer);
                let mut reviewers = review.assigned_to.iter().chain(heard);
                reviewers.any(|reviewer| includes(reviewer, named))
            }
        }
    }

    /// The review that answers this proposal with an approval.
    fn answer(&self) -> Result<Option<Review>> {
        let Some(review) = self.approved()?.or(self.covering()?) else {
            return Ok(None);
        };
        Ok(self.is_unopposed()?.then_some(review))
    }

    /// A model's approval can lift another model's rejection, but not a person's.
    fn is_unopposed(&self) -> Result<bool> {
        Ok(self.objections(self.submission.judges())?.is_empty()
            && self.objections(Judges::People)?.is_empty())
    }

    /// The route of a change that would start a review: the next round of an approved one, if it is
    /// that one's change after a formatter or a small fix.
    fn touching_up(&self, open: &[Earlier]) -> Result<Route> {
        let may_reopen = |open: &&Earlier| {
            let named = self.submission.assigned_to.as_deref();
            let takes_from_person = self.proposer == Proposer::Agent
                && named.is_some_and(|name| open.review.check_agent_may_name(name).is_err());
            // The same bytes come again only for another opinion, which is a review of its own.
            let is_same = (self.change.iter()).all(|(path, own)| open.change.has(path, own));
            let was_approved = open.is_approved() || open.is_reopened();
            self.submission.reopens && was_approved && !takes_from_person && !is_same
        };
        for earlier in open.iter().filter(may_reopen).take(MOST_COMPARED) {
            let mut approved = Vec::new();
            for proposal in earlier.approvals().filter_map(|yes| yes.proposal_id) {
                let diff = records::proposal(self.db, proposal)?.diff;
                approved.extend(diff.into_iter().flat_map(|diff| diff.files));
            }
            approved.extend(earlier.diff.files.iter().cloned());
            if touch_up::is_of(self.db, &approved, &self.diff.files, self.files)? {
                return Ok(continuing(earlier, false));
            }
        }
        Ok(Route::New)
    }

    /// Whether a patch or a suggestion of the review's last rejection was accepted, and this is no
    /// longer the change that was turned down.
    fn follows_fix(&self, open: &Earlier) -> Result<bool> {
        let rejection = open.last_said(Decision::ChangesRequested);
        let (Some(rejection), Status::ChangesRequested) = (rejection, open.review.status) else {
            return Ok(false);
        };
        let events = records::events(self.db, Some(&open.review.id), 0, None)?;
        let is_accepted = events.iter().any(|event| {
            ACCEPTANCES.contains(&event.event_type.as_str())
                && event.created_at >= rejection.created_at
        });
        let Some(proposal) = rejection.proposal_id.filter(|_| is_accepted) else {
            return Ok(false);
        };
        let rejected = self.with_proposal(open.review.clone(), proposal)?;
        Ok(rejected.is_some_and(|rejected| !rejected.change.matches(&self.change)))
    }

    /// Whether other work on an open review's files is its next round. An agent's is, too, while a
    /// person has yet to judge the review, or a stray file would take that work to a model.
    fn continues(&self, open: &Earlier) -> bool {
        let review = &open.review;
        let waits_for_person = review.is_for_person() && !review.status.is_decided();
        open.asks_for_changes() || (self.proposer == Proposer::Agent && waits_for_person)
    }

    /// The route of the very change that an open review turned down.
    fn unchanged(&self, twin: &Earlier, objections: &[Objection]) -> Route {
        let binds = (objections.iter()).any(|objection| objection.review_id == twin.review.id);
        let is_own_verdict =
            self.submission.can_judge && twin.review.verdict_origin == Some(Origin::Mcp);
        match twin.review.status {
            _ if self.is_trusted() || is_own_verdict => Route::New,
            _ if !binds || self.submission.is_for_person() => continuing(twin, false),
            Status::ChangesRequested => Route::Answer(twin.review.clone()),
            _ => continuing(twin, true),
        }
    }

    /// The route of a change that no open review objects to. If a model turned it down in a review
    /// that has ended, it will wait for a person; but a model that was named is never swapped for one.
    /// A rebase does not take a change away from the open review that turned it down.
    fn elsewhere(&self, objections: &[Objection]) -> Result<Route> {
        let binds = |objection: &&Objection| objection.is_carried && !self.is_trusted();
        for objection in objections.iter().filter(binds) {
            if let Some(earlier) = self.earlier(&objection.review_id)?
                && earlier.review.status != Status::Closed
                && earlier.asks_for_changes()
                && self.checkout_of(&earlier) == self.diff.checkout
            {
                return Ok(continuing(&earlier, false));
            }
        }
        let names_model = self.submission.assigned_to.is_some() && !self.submission.is_for_person();
        if let Some(objection) = objections.first()
            && names_model
            && !self.is_trusted()
            && self.objections(Judges::People)?.is_empty()
        {
            let review = reviews::get(self.db, &objection.review_id)?;
            if review.status == Status::Closed && !review.approved {
                return Ok(Route::Answer(review));
            }
        }
        Ok(Route::New)
    }

    fn objections(&self, judges: Judges) -> Result<Vec<Objection>> {
        let files = self.diff.files.iter().zip(self.files);
        let sides = files
            .flat_map(|(pins, file)| [(&pins.before, &file.before), (&pins.after, &file.after)]);
        let contents = sides.filter_map(|(pin, blob)| Some((state(pin.as_ref()), blob.as_ref()?)));
        let (db, contents) = (self.db, contents.collect());
        objections::standing_with(
            db,
            &self.change,
            &contents,
            judges,
            self.rules,
            &unknown_base,
        )
    }

    fn is_trusted(&self) -> bool {
        self.proposer.is_attended(self.rules)
    }

    /// Whether sending this means going on waiting for a review of the same change.
    fn rejoins(&self, twin: &Earlier) -> Result<bool> {
        let (submission, review) = (self.submission, &twin.review);
        let suits = match self.proposer {
            Proposer::Person => {
                let keeps_intent = submission.has_default_intent && review.round > 1;
                submission.rejoins && (keeps_intent || submission.intent == review.intent)
            }
            _ => {
                (submission.rejoins || twin.asks_for_changes())
                    && (!submission.is_for_person() || review.is_assigned_to_person())
            }
        };
        Ok((suits && !review.status.is_decided()) || self.retries(review)?)
    }

    /// Whether this asks the same reviewers again, while they are at work in the background or
    /// after some of them or some parts have answered.
    fn retries(&self, review: &Review) -> Result<bool> {
        let assigned = review.assigned_to.as_deref();
        let has_same_reviewers = match self.submission.assigned_to.as_deref() {
            Some(Submission::ANY_REVIEWER) => assigned.is_none(),
            Some(named) => assigned
                .is_some_and(|assigned| includes(assigned, named) && includes(named, assigned)),
            // A later round has its reviewers without naming them.
            None => assigned.is_none() || review.round > 1,
        };
        let jobs = background_jobs::wanted(self.db)?;
        let is_begun = jobs.iter().any(|job| job.review_id == review.id)
            || (review.status == Status::Pending && finished_parts::any(self.db, &review.id)?);
        Ok(has_same_reviewers && is_begun)
    }

    /// The latest of the reviews whose approvals the host has followed to this change, unless
    /// another reviewer is named.
    fn covering(&self) -> Result<Option<Review>> {
        let mut covering = Vec::new();
        for id in &self.submission.covered_by {
            match self.earlier(id)? {
                Some(earlier)
                    if earlier.is_approved()
                        && earlier.approvals().all(|approval| self.accepts(approval)) =>
                {
                    covering.push(earlier.review);
                }
                _ => return Ok(None),
            }
        }
        Ok(covering.into_iter().max_by_key(|review| review.cursor))
    }

    /// A review that has approved this change, unless another reviewer is named. If several have
    /// each approved some of its files, it is the one that left most files unread.
    fn approved(&self) -> Result<Option<Review>> {
        let mut approvals: Vec<Earlier> = Vec::new();
        for (path, transition) in self.change.iter() {
            if !approvals
                .iter()
                .any(|known| known.change.has(path, transition))
            {
                match self.approval_of(path, transition)? {
                    Some(earlier) => approvals.push(earlier),
                    None => return Ok(None),
                }
            }
        }
        let unread = |earlier: &Earlier| earlier.verdicts.last().map(|last| last.skipped.len());
        Ok(approvals
            .into_iter()
            .max_by_key(unread)
            .map(|earlier| earlier.review))
    }

    /// The latest review whose approval of this transition stands.
    fn approval_of(&self, path: &str, transition: &Transition) -> Result<Option<Earlier>> {
        for ruling in past_verdicts::on_version(self.db, path, &transition.after)?
            .iter()
            .rev()
        {
            let review = reviews::get(self.db, &ruling.review_id)?;
            let Some(earlier) = self.with_proposal(review, ruling.proposal_id)? else {
                continue;
            };
            // The answer lists only the files that the latest round left unread.
            let hides_unread = |approval: &Verdict| {
                let mut unread = approval.skipped.iter();
                approval.round != earlier.review.round
                    && unread.any(|file| self.change.get(&file.path).is_some())
            };
            let approval = earlier.approvals().find(|yes| yes.id == ruling.verdict_id);
            if let Some(approval) = approval
                && earlier.is_approved()
                && !hides_unread(approval)
                && (self.submission.judges()).include(ruling.origin, self.rules)
                && earlier.change.has(path, transition)
                && self.shares_sources(&earlier.diff.files)
                && self.accepts(approval)
                && self.is_same_repository(&earlier)
                && !self.was_rejected_since(&earlier, approval)?
            {
                return Ok(Some(earlier));
            }
        }
        Ok(None)
    }

    /// The reviewer of a rename or a copy reads only what it changes, so their approval answers for
    /// no other way of making that file.
    fn shares_sources(&self, approved: &[FileSummary]) -> bool {
        let moved = approved.iter().filter(|file| file.old_path.is_some());
        let mut needed = moved.filter(|file| self.change.get(&file.path).is_some());
        needed.all(|theirs| {
            self.diff.files.iter().any(|own| {
                (&own.path, &own.old_path, &own.before)
                    == (&theirs.path, &theirs.old_path, &theirs.before)
            })
        })
    }

    /// Whether the approval is by all of the reviewers that the proposal names, if it names any.
    fn accepts(&self, approval: &Verdict) -> bool {
        let is_by_person = (approval.origin).is_some_and(|origin| self.rules.is_person(origin));
        match self.submission.assigned_to.as_deref() {
            None => true,
            Some(Submission::ANY_REVIEWER) => !is_by_person,
            Some(Submission::PERSON) => is_by_person,
            Some(named) => includes(&approval.reviewer, named) && !is_by_person,
        }
    }

    /// Whether a person has turned down one of the files that this change shares with an approved one.
    fn was_rejected_since(&self, earlier: &Earlier, approval: &Verdict) -> Result<bool> {
        for (path, transition) in self.change.iter() {
            if earlier.change.has(path, transition) {
                let (after, judges) = (&transition.after, Judges::People);
                let rejections =
                    objections::rejections_of(self.db, path, after, judges, self.rules)?;
                if rejections.iter().any(|no| no.verdict_id > approval.id) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The open reviews that change one of these files from the same version, in the same checkout.
    /// The one that moved last comes first.
    fn open_reviews(&self) -> Result<Vec<Earlier>> {
        let mut ids = BTreeSet::new();
        for (path, transition) in self.change.iter() {
            ids.extend(file_transitions::open_reviews_from(
                self.db,
                path,
                &transition.before,
            )?);
        }
        let mut open = Vec::new();
        for id in ids {
            let earlier = self.earlier(&id)?;
            open.extend(earlier.filter(|earlier| self.checkout_of(earlier) == self.diff.checkout));
        }
        open.sort_by_key(|earlier| std::cmp::Reverse(earlier.review.cursor));
        Ok(open)
    }

    fn earlier(&self, id: &str) -> Result<Option<Earlier>> {
        let review = reviews::get(self.db, id)?;
        let proposal = review.proposal_id;
        self.with_proposal(review, proposal)
    }

    fn with_proposal(&self, review: Review, proposal: i64) -> Result<Option<Earlier>> {
        let proposal = records::proposal(self.db, proposal)?;
        let Some(diff) = proposal.diff else {
            return Ok(None);
        };
        let mut verdicts = records::verdicts(self.db, &review.id)?;
        verdicts.retain(|verdict| match verdict.decision {
            Decision::Approved => {
                verdict.origin != Some(Origin::Script) || self.rules.trust_scripts
            }
            decision => decision == Decision::ChangesRequested,
        });
        Ok(Some(Earlier {
            change: file_transitions::transitions(self.db, diff.id)?,
            pull_request: proposal.commits.and_then(|commits| commits.pull_request),
            review,
            diff,
            verdicts,
        }))
    }

    /// In a database that projects share, each has stored its own main checkout as `None`.
    fn checkout_of(&self, earlier: &Earlier) -> Option<String> {
        let (project, own) = (&earlier.review.project, &self.submission.project);
        let named = || match project == own {
            true => None,
            false => self.workspace.locate(project.as_deref(), None).ok()?,
        };
        earlier.diff.checkout.clone().or_else(named)
    }

    fn is_same_repository(&self, earlier: &Earlier) -> bool {
        let is_ours = |checkout: &Option<String>| {
            checkout.is_none() || self.workspace.locate(None, checkout.as_deref()).is_ok()
        };
        let theirs = self.checkout_of(earlier);
        theirs == self.diff.checkout || (is_ours(&theirs) && is_ours(&self.diff.checkout))
    }
}

/// Whether each of the `named` reviewers is a member of `panel`.
fn includes(panel: &str, named: &str) -> bool {
    members(named).all(|name| members(panel).any(|member| member == name))
}

fn continuing(earlier: &Earlier, is_script_approved: bool) -> Route {
    Route::Continue {
        review: earlier.review.clone(),
        is_script_approved,
    }
}
