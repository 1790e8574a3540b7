//! A claimed review: what may be shown of it, and recording how the turn ended.

use std::borrow::Cow;

use gdd_reviewer::{Check, Layout, Look, Opinion, Prompt, Subject, clip};
use serde_json::Value;

use super::{Brief, Failure, Terms, convert, thread};
use crate::broker::ClaimGuard;
use crate::diff::Change;
use crate::{Actor, Attempt, Broker, Code, Comment, Error, History, Origin, Review, Role};

/// A claimed review, ready to be shown.
pub(super) struct ClaimedReview {
    pub(super) history: History,
    broker: Broker,
    pub(super) claim: ClaimGuard,
    change: Option<Change>,
    pub(super) terms: Terms,
}

impl ClaimedReview {
    /// Claims a review. `None` if someone else was quicker, it has had another proposal since
    /// `seen`, the diff no longer fits, or only a person may judge it.
    pub(super) fn open(
        broker: &Broker,
        seen: &Review,
        reviewer: &Actor,
        terms: impl FnOnce() -> Terms,
        room: usize,
    ) -> Result<Option<(ClaimedReview, Layout)>, Error> {
        let id = &seen.id;
        let not_ours = [Code::WrongState, Code::StaleRound, Code::NeedsPerson];
        let claim = match broker.hold(id, reviewer) {
            Err(error) if not_ours.contains(&error.code()) => None,
            claim => claim?,
        };
        let claim = claim.filter(|claim| claim.review.proposal_id == seen.proposal_id);
        let Some(claim) = claim else { return Ok(None) };
        let mut history = broker.history(id)?;
        if history.review.proposal_id != claim.review.proposal_id {
            return Ok(None);
        }
        history.review = claim.review.clone();
        let diff = history.proposal().and_then(|it| it.diff.as_ref());
        let claimed = ClaimedReview {
            change: diff.map(|diff| broker.change(diff)).transpose()?,
            broker: broker.clone(),
            claim,
            history,
            terms: terms(),
        };
        let layout = claimed.layout(room);
        if layout.parts().is_empty() {
            let why = "a model may be shown none of its files";
            claimed.claim.leave_unreviewed(why, layout.skipped())?;
            return Ok(None);
        }
        Ok(Some((claimed, layout)))
    }

    /// All that there is to show, laid out for a reviewer with this much room.
    fn layout(&self, room: usize) -> Layout {
        let review = &self.history.review;
        let description = self
            .history
            .proposal()
            .and_then(|latest| latest.description.as_deref());
        let mut subject = Subject::new(&review.intent, self.change.as_ref());
        subject.description = description.unwrap_or_default();
        subject.round = review.round;
        let is_person = |origin| self.broker.is_person(origin);
        subject.thread = thread::background(&self.history, review.round, &is_person);
        self.terms.layout(subject, room)
    }

    /// The prompt, followed by what the reviewer asked to see. `None` if there is nothing to look in.
    pub(super) fn answer_looks(&self, prompt: &Prompt, looks: &[Look]) -> Option<Prompt> {
        let tree = self.terms.tree.as_deref()?;
        Some(prompt.with_look(looks, tree, &|path| self.terms.excludes(path)))
    }

    pub(super) fn brief(&self, prompt: Prompt, schema: Value) -> Brief {
        let diff = self
            .history
            .proposal()
            .and_then(|latest| latest.diff.as_ref());
        Brief {
            review: self.history.review.clone(),
            checkout: diff.and_then(|diff| diff.checkout.clone()),
            prompt,
            schema,
            tree: self.terms.tree.clone(),
        }
    }

    /// Every text from others that the reviewer may have read, in the brief or in the files.
    pub(super) fn untrusted(&self) -> Vec<Cow<'_, str>> {
        let history = &self.history;
        let description = history.proposal().and_then(|it| it.description.as_ref());
        let words = (description.into_iter())
            .chain([&history.review.intent, &self.terms.guidance])
            .chain(history.messages.iter().map(|it| &it.body));
        let files = self.change.iter().flat_map(|change| &change.files);
        let contents = files
            .filter(|file| !file.binary)
            .flat_map(|file| [&file.before, &file.after])
            .flatten();
        let bytes = contents
            .map(|blob| &blob.bytes)
            .chain(self.change.iter().map(|change| &change.text));
        words
            .map(Into::into)
            .chain(bytes.map(|bytes| String::from_utf8_lossy(bytes)))
            .collect()
    }

    /// Moves each finding to its quote, so that the checker reads the right lines. A warning that
    /// was confirmed to block before keeps that check, until a checker says otherwise.
    pub(super) fn prepare_for_check(&self, mut opinion: Opinion) -> Opinion {
        if let Some(change) = &self.change {
            opinion
                .findings
                .iter_mut()
                .for_each(|finding| finding.follow_quote(change));
        }
        let earlier = |warning: &gdd_reviewer::Finding| {
            let findings = self.history.findings.iter().rev();
            let mut same =
                findings.filter(|old| warning.repeats(old.path.as_deref(), &old.message));
            same.find_map(|old| old.check.clone())
                .filter(Check::stops_change)
        };
        let checks = opinion.warnings().into_iter().map(earlier).collect();
        opinion.with_checks(checks)
    }

    /// Whether the finding repeats a dismissed one, and if so, whether a person dismissed that.
    pub(super) fn dismissed_by_person(&self, finding: &gdd_reviewer::Finding) -> Option<bool> {
        let dismissed = self
            .history
            .findings
            .iter()
            .filter(|old| old.dismissal.is_some());
        dismissed
            .filter(|old| finding.repeats(old.path.as_deref(), &old.message))
            .filter_map(|old| old.dismissal.as_ref())
            .map(|dismissal| self.broker.is_person(dismissal.origin))
            .max()
    }

    /// Stores the verdict, or why there is none, and lets go of the review.
    pub(super) fn record(
        &self,
        outcome: Result<Opinion, Failure>,
        attempt: Attempt,
    ) -> Result<Attempt, Error> {
        let mut opinion = match outcome {
            Ok(opinion) => opinion,
            Err(failure) => return self.claim.fail(attempt, failure),
        };
        self.answer_proposer(&attempt.reviewer, &opinion);

        let record = |opinion: &Opinion| {
            let mut judgement = convert::judgement(opinion.clone());
            judgement.seen = Some(self.history.review.proposal_id);
            self.claim.record_verdict(attempt.clone(), judgement)
        };
        let mut given = record(&opinion);
        if let Err(error) = &given
            && [Code::InvalidDiff, Code::TooLarge].contains(&error.code())
            && opinion.patch.is_some()
        {
            drop_patch(&mut opinion, &error.to_string());
            given = record(&opinion);
        }
        given.or_else(|error| {
            // A verdict that the broker can never take must not be paid for again.
            let class = match error.code() {
                Code::TooLarge | Code::InvalidArgument => Failure::UNCLEAR,
                _ => Failure::INTERRUPTED,
            };
            let message = format!("the verdict could not be recorded: {error}");
            let mut failure = Failure::new(class, message);
            failure.reply = opinion.summary;
            self.claim.fail(attempt, failure)
        })
    }

    /// Clients that follow the discussion must find the answer to their reply there.
    fn answer_proposer(&self, reviewer: &str, opinion: &Opinion) {
        let review = &self.history.review;
        let last = self.history.messages.last();
        let is_awaited =
            last.is_some_and(|it| it.role == Role::Proposer && it.round == review.round);
        if let Some(summary) = opinion.summary.as_ref().filter(|_| is_awaited) {
            let mut answer = Comment::new(Role::Reviewer, Origin::Peer, summary);
            answer.author = Some(reviewer.to_owned());
            // The verdict carries the same words, so a refusal here loses nothing.
            let _ = self.broker.comment(&review.id, answer);
        }
    }
}

/// Takes the counter-patch out of a verdict, and says why in its summary.
pub(super) fn drop_patch(opinion: &mut Opinion, why: &str) {
    if opinion.patch.take().is_some() {
        opinion.add_to_summary(&format!(
            "(The reviewer's patch was dropped: {})",
            clip(why, 2000)
        ));
    }
}
