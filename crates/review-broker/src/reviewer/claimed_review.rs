//! A claimed review: what may be shown of it, and recording how the turn ended.

use std::borrow::Cow;

use gdd_reviewer::{
    Check, Finding, Layout, Look, Opinion, Prompt, Recheck, Subject, clip, merge, same_faults,
};
use serde_json::Value;

use super::last_read::last_read;
use super::{Brief, Failure, Terms, convert, thread};
use crate::broker::ClaimGuard;
use crate::diff::Change;
use crate::findings::dismissed::Dismissed;
use crate::findings::locate::locate;
use crate::{Actor, Attempt, Broker, Code, Comment, Error, History, Origin, Remark, Review, Role};

/// A claimed review, ready to be shown.
pub(super) struct ClaimedReview {
    pub(super) history: History,
    broker: Broker,
    pub(super) claim: ClaimGuard,
    change: Option<Change>,
    dismissed: Dismissed,
    pub(super) terms: Terms,
}

impl ClaimedReview {
    /// Claims a review. `None` if someone else was quicker, it has had another proposal since
    /// `seen`, the diff no longer fits, or only a person may judge it. Each of `members`, with
    /// its [reader](super::last_read::reader) and its room, gets a layout.
    pub(super) fn open(
        broker: &Broker,
        seen: &Review,
        reviewer: &Actor,
        terms: impl FnOnce() -> Terms,
        members: &[(String, usize)],
    ) -> Result<Option<(ClaimedReview, Vec<Layout>)>, Error> {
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
            dismissed: broker.dismissed_for(&history)?,
            broker: broker.clone(),
            claim,
            history,
            terms: terms(),
        };
        let mut layouts = Vec::new();
        for (name, room) in members {
            let read = last_read(broker, &claimed.history, claimed.history.review.round, name)?;
            layouts.push(claimed.layout(*room, read.as_ref()));
        }
        if let Some(empty) = layouts.iter().find(|layout| layout.parts().is_empty()) {
            let why = "a model may be shown none of its files";
            claimed.claim.leave_unreviewed(why, empty.skipped())?;
            return Ok(None);
        }
        Ok(Some((claimed, layouts)))
    }

    /// What there is to show a reviewer who has this much room, and has read an earlier round.
    pub(super) fn layout(&self, room: usize, last_read: Option<&Change>) -> Layout {
        let review = &self.history.review;
        let mut subject = Subject::new(&review.intent, self.change.as_ref());
        subject.description = self.description().unwrap_or_default();
        subject.round = review.round;
        let is_person = |origin| self.broker.is_person(origin);
        subject.thread = thread::background(&self.history, &self.dismissed, &is_person);
        subject.open_findings = thread::open_findings(&self.history, Some(review.proposal_id));
        subject.last_read = last_read;
        self.terms.layout(subject, room)
    }

    fn description(&self) -> Option<&str> {
        self.history.proposal()?.description.as_deref()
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

    /// Moves each finding to its quote, and spells its path as the change does.
    pub(super) fn locate(&self, findings: Vec<Finding>) -> Vec<Finding> {
        let remarks = findings.into_iter().map(Remark::from).collect();
        let located = locate(self.change.as_ref(), self.description(), remarks).into_iter();
        located.map(|located| located.remark.into()).collect()
    }

    /// The text of a finding's first line, or nothing if the change has no such line.
    pub(super) fn code_of(&self, finding: &Finding) -> String {
        let mut files = self.change.iter().flat_map(|change| &change.files);
        let file = files.find(|file| Some(&file.path) == finding.path.as_ref());
        let blob = file.and_then(|file| {
            if finding.is_on_old_side {
                file.before.as_ref()
            } else {
                file.after.as_ref()
            }
        });
        let line = blob.zip(finding.line).and_then(|(blob, line)| {
            blob.bytes
                .split(|byte| *byte == b'\n')
                .nth(line.saturating_sub(1) as usize)
        });
        String::from_utf8_lossy(line.unwrap_or_default()).into_owned()
    }

    /// Lists each earlier finding that the reviewer says is open, so that it counts like a new one.
    pub(super) fn raise_still_open(&self, opinion: &mut Opinion) {
        let open = (self.history.open_findings())
            .filter(|old| opinion.rechecks.contains(&(old.id, Recheck::Open)));
        let restate = |old: &crate::Finding| {
            let mut finding = old.to_plain();
            finding.raised_by.clear();
            if old.raised_on == self.history.review.proposal_id {
                finding.quote.clone_from(&old.quote);
                finding.suggestion.clone_from(&old.suggestion);
            }
            finding
        };
        let open: Vec<Finding> = open.map(restate).collect();
        for group in same_faults(&[&opinion.findings, &open], &|finding| {
            self.code_of(finding)
        }) {
            if let [(1, index)] = group[..] {
                opinion.findings.push(open[index].clone());
            }
        }
        opinion.approves &= !opinion.has_error();
    }

    /// A warning that was confirmed to block before keeps that check, until a checker says otherwise.
    pub(super) fn with_earlier_checks(&self, opinion: Opinion) -> Opinion {
        let warnings: Vec<Finding> = opinion.warnings().into_iter().cloned().collect();
        let confirmed = (self.history.findings.iter())
            .filter(|old| old.check.as_ref().is_some_and(Check::stops_change));
        let (earlier, stopped): (Vec<Finding>, Vec<_>) =
            confirmed.map(|old| (old.to_plain(), &old.check)).unzip();
        let mut checks = vec![None; warnings.len()];
        for group in same_faults(&[&warnings, &earlier], &|finding| self.code_of(finding)) {
            if let [(_, new), (_, old)] = group[..] {
                checks[new].clone_from(stopped[old]);
            }
        }
        opinion.with_checks(checks)
    }

    /// Whether the finding repeats a dismissed one, and if so, whether a person dismissed that.
    pub(super) fn dismissed_by_person(&self, finding: &Finding) -> Option<bool> {
        // A person has taken that dismissal back, or has raised the fault themselves.
        let is_open = |old: &crate::Finding| {
            old.is_open() && finding.repeats(&old.to_plain(), &self.code_of(finding))
        };
        let cover = self.dismissed.covering(finding)?;
        (!self.history.findings.iter().any(is_open)).then_some(cover.is_by_person)
    }

    /// Stores the verdict, or the attempts that gave none, and lets go of the review.
    pub(super) fn record(
        &self,
        opinion: Option<Opinion>,
        raised: &[Opinion],
        attempts: Vec<Attempt>,
    ) -> Result<Vec<Attempt>, Error> {
        let suppressed = raised.iter().flat_map(|own| own.suppressed.iter().cloned());
        let Some(mut opinion) = opinion else {
            let lists: Vec<&[Finding]> = raised.iter().map(|own| own.findings.as_slice()).collect();
            let found = merge(&lists, &|finding| self.code_of(finding))
                .into_iter()
                .map(Remark::from);
            let remarks = found.chain(suppressed.map(convert::suppressed)).collect();
            return self.claim.fail(
                attempts,
                locate(self.change.as_ref(), self.description(), remarks),
            );
        };
        opinion.suppressed.extend(suppressed);
        self.answer_proposer(&opinion);

        let record = |opinion: &Opinion| {
            let mut judgement = convert::judgement(opinion.clone());
            judgement.seen = Some(self.history.review.proposal_id);
            self.claim.record_verdict(attempts.clone(), judgement)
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
            let failed = attempts
                .into_iter()
                .map(|attempt| attempt.or_failing(&failure));
            self.claim.fail(failed.collect(), Vec::new())
        })
    }

    /// Clients that follow the discussion must find the answer to their reply there.
    fn answer_proposer(&self, opinion: &Opinion) {
        let review = &self.history.review;
        let last = (self.history.messages.iter()).rfind(|message| message.finding_id.is_none());
        let is_awaited =
            last.is_some_and(|it| it.role == Role::Proposer && it.round == review.round);
        if let Some(summary) = opinion.summary.as_ref().filter(|_| is_awaited) {
            let mut answer = Comment::new(Role::Reviewer, Origin::Peer, summary);
            answer.author.clone_from(&review.claimed_by);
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
