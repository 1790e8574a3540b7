//! A claimed review: what may be shown of it, and recording how the turn ended.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::brief::Dossier;
use super::{Failure, KEPT_BYTES, clip};
use crate::broker::{Held, spellings};
use crate::diff::Change;
use crate::{
    Actor, Attempt, Broker, Code, Comment, Error, Exclusions, Finding, History, Judgement, Origin,
    Remark, Review, Role,
};

/// A claimed review, ready to be shown.
pub(super) struct Case {
    pub(super) history: History,
    broker: Broker,
    held: Held,
    change: Option<Change>,
    exclusions: Exclusions,
    guidance: String,
}

impl Case {
    /// Claims a review. `None` if someone else was quicker, it has had another proposal since
    /// `seen`, the diff no longer fits, or only a person may judge it.
    pub(super) fn open(
        broker: &Broker,
        seen: &Review,
        reviewer: &Actor,
        exclusions: Exclusions,
        guidance: &dyn Fn() -> String,
        room: usize,
    ) -> Result<Option<Case>, Error> {
        let id = &seen.id;
        let not_ours = [Code::WrongState, Code::StaleRound, Code::NeedsPerson];
        let held = match broker.hold(id, reviewer) {
            Err(error) if not_ours.contains(&error.code()) => None,
            held => held?,
        };
        let held = held.filter(|held| held.review.proposal_id == seen.proposal_id);
        let Some(held) = held else { return Ok(None) };
        let mut history = broker.history(id)?;
        if history.review.proposal_id != held.review.proposal_id {
            return Ok(None);
        }
        history.review = held.review.clone();
        let diff = history.proposal().and_then(|it| it.diff.as_ref());
        let case = Case {
            change: diff.map(|diff| broker.change(diff)).transpose()?,
            broker: broker.clone(),
            held,
            history,
            exclusions,
            guidance: guidance(),
        };
        let dossier = case.dossier(room);
        if dossier.is_empty() {
            let why = "a model may be shown none of its files";
            case.held.pass_on(why, &dossier.skipped)?;
            return Ok(None);
        }
        Ok(Some(case))
    }

    /// All that there is to show, laid out for a reviewer with this much room.
    pub(super) fn dossier(&self, room: usize) -> Dossier {
        Dossier::new(
            &self.history,
            self.change.as_ref(),
            &self.exclusions,
            self.guidance.clone(),
            &|origin| self.broker.is_person(origin),
            room,
        )
    }

    /// Every text from others that the reviewer may have read, in the brief or in the files.
    pub(super) fn untrusted(&self) -> Vec<Cow<'_, str>> {
        let history = &self.history;
        let description = history.proposal().and_then(|it| it.description.as_ref());
        let words = (description.into_iter())
            .chain([&history.review.intent, &self.guidance])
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

    /// Whether the remark repeats a dismissed finding, and if so, whether a person dismissed it.
    pub(super) fn dismissed_by_person(&self, remark: &Remark) -> Option<bool> {
        let repeated = self.history.findings.iter();
        repeated
            .filter_map(|old| old.dismissal.as_ref().filter(|_| repeats(remark, old)))
            .map(|dismissal| self.broker.is_person(dismissal.origin))
            .max()
    }

    /// Stores the verdict, or why there is none, and lets go of the review.
    pub(super) fn record(
        self,
        outcome: Result<Judgement, Failure>,
        attempt: Attempt,
    ) -> Result<Attempt, Error> {
        let review = &self.history.review;
        let mut judgement = match outcome {
            Ok(judgement) => judgement,
            Err(failure) => return self.held.fail(attempt, failure),
        };
        judgement.seen = Some(review.proposal_id);
        self.answer_proposer(&attempt.reviewer, &judgement);

        let mut given = self.held.pronounce(attempt.clone(), judgement.clone());
        if let Err(error) = &given
            && [Code::InvalidDiff, Code::TooLarge].contains(&error.code())
            && judgement.counter_patch.is_some()
        {
            drop_patch(&mut judgement, &error.to_string());
            given = self.held.pronounce(attempt.clone(), judgement.clone());
        }
        given.or_else(|error| {
            // A verdict that the broker can never take must not be paid for again.
            let class = match error.code() {
                Code::TooLarge | Code::InvalidArgument => Failure::UNCLEAR,
                _ => Failure::INTERRUPTED,
            };
            let message = format!("the verdict could not be recorded: {error}");
            let mut failure = Failure::new(class, message);
            failure.reply = judgement.reason;
            self.held.fail(attempt, failure)
        })
    }

    /// Clients that follow the discussion must find the answer to their reply there.
    fn answer_proposer(&self, reviewer: &str, judgement: &Judgement) {
        let review = &self.history.review;
        let last = self.history.messages.last();
        let is_awaited =
            last.is_some_and(|it| it.role == Role::Proposer && it.round == review.round);
        if let Some(summary) = judgement.reason.as_ref().filter(|_| is_awaited) {
            let mut answer = Comment::new(Role::Reviewer, Origin::Peer, summary);
            answer.author = Some(reviewer.to_owned());
            // The verdict carries the same words, so a refusal here loses nothing.
            let _ = self.broker.comment(&review.id, answer);
        }
    }
}

/// Takes the counter-patch out of a verdict, and says why in its summary.
pub(super) fn drop_patch(judgement: &mut Judgement, why: &str) {
    if judgement.counter_patch.take().is_some() {
        let summary = clip(judgement.reason.as_deref().unwrap_or_default(), KEPT_BYTES);
        let note = format!("(The reviewer's patch was dropped: {})", clip(why, 2000));
        judgement.reason = Some(format!("{summary}\n\n{note}"));
    }
}

/// Whether the two are about one file, and share four fifths of their words.
fn repeats(remark: &Remark, old: &Finding) -> bool {
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|it| !it.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let is_same_file = match (&remark.path, &old.path) {
        (Some(path), Some(old)) => spellings(path).any(|it| it == *old),
        (path, old) => path == old,
    };
    is_same_file && {
        let (now, then) = (words(&remark.message), words(&old.message));
        now.intersection(&then).count() * 5 >= now.union(&then).count() * 4
    }
}
