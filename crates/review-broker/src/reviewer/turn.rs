//! Asking one reviewer about one change: in parts if need be, and once more if a reply is unclear.

use std::time::Instant;

use gdd_reviewer::{
    KEPT_BYTES, LEAST_ROOM, MOST_PARTS, Opinion, Prompt, Unclear, clip, read_reply,
};

use super::claimed_review::{ClaimedReview, drop_patch};
use super::{Content, Failure, Progress, Reviewer, Usage, convert};
use crate::Attempt;

/// No verdict is this long, and searching a longer reply for one would hold up the host.
const LONGEST_REPLY: usize = 4 << 20;

/// One reviewer's turn, with what it has cost so far.
pub(super) struct Turn<'a> {
    claimed: &'a ClaimedReview,
    reviewer: &'a dyn Reviewer,
    report: &'a (dyn Fn(Progress<'_>) + Sync),
    started: Instant,
    calls: u32,
    usage: Option<Usage>,
    model: Option<String>,
    told: Vec<String>,
}

impl<'a> Turn<'a> {
    pub(super) fn new(
        claimed: &'a ClaimedReview,
        reviewer: &'a dyn Reviewer,
        report: &'a (dyn Fn(Progress<'_>) + Sync),
    ) -> Turn<'a> {
        Turn {
            claimed,
            reviewer,
            report,
            started: Instant::now(),
            calls: 0,
            usage: None,
            model: None,
            told: Vec::new(),
        }
    }

    /// The record of the turn, without its outcome.
    pub(super) fn attempt(self) -> Attempt {
        Attempt {
            model: self.model,
            calls: self.calls,
            usage: self.usage.unwrap_or_default(),
            seconds: self.started.elapsed().as_secs_f64(),
            ..Attempt::new(&self.claimed.history.review, self.reviewer.name())
        }
    }

    /// Shows the change, in as many parts as it takes. Every part must be approved.
    pub(super) async fn verdict(&mut self, mut room: usize) -> Result<Opinion, Failure> {
        let mut unread = self.claimed.parts(room);
        let mut opinions: Vec<Opinion> = Vec::new();
        while !unread.is_empty() {
            let part = opinions.len() + 1;
            let parts = opinions.len() + unread.parts_needed(room);
            let failure = if parts > MOST_PARTS {
                let message = format!(
                    "the change would take more than {MOST_PARTS} parts; split it, or use a larger model"
                );
                Failure::new("too_large", message)
            } else {
                (self.report)(Progress::Asking {
                    reviewer: self.reviewer.name(),
                    part,
                    parts,
                });
                let mut rest = unread.clone();
                let prompt = rest.next_prompt(room);
                let sent = room.min(prompt.text().len());
                match self.opinion(&prompt).await {
                    Ok(mut opinion) => {
                        if !unread.invites_patch(room) {
                            drop_patch(&mut opinion, "it was not shown the whole change");
                        }
                        opinions.push(opinion);
                        unread = rest;
                        continue;
                    }
                    Err(failure) if failure.class == Failure::TOO_LONG && sent > LEAST_ROOM => {
                        room = LEAST_ROOM.max(sent / 3);
                        if opinions.is_empty() {
                            unread = self.claimed.parts(room);
                        }
                        continue;
                    }
                    Err(failure) => failure,
                }
            };
            // One part's objection stands, whatever became of the rest.
            if opinions.iter().all(|opinion| opinion.approves) {
                return Err(failure);
            }
            let note = format!(
                "This part and the rest were not reviewed: {}",
                failure.message
            );
            let mut rest = Opinion::default();
            rest.summary = Some(note);
            opinions.push(rest);
            break;
        }
        let mut whole = Opinion::combine(opinions);
        whole.skipped.extend_from_slice(unread.skipped());
        Ok(whole)
    }

    /// The verdict on one prompt, asking a second time if the first answer cannot be used.
    async fn opinion(&mut self, prompt: &Prompt) -> Result<Opinion, Failure> {
        let mut replies = Vec::new();
        let mut outcome = self.ask(prompt, &mut replies).await;
        // A reviewer that hands over a judgement reads no reminder.
        if let (Ok(Err(first)), Some(text)) = (&outcome, replies.first()) {
            (self.report)(Progress::AskingAgain {
                reviewer: self.reviewer.name(),
                problem: &first.problem,
            });
            let reminder = prompt.with_reminder(text, &first.problem);
            let second = self.ask(&reminder, &mut replies).await;
            outcome = second.map(|second| second.and_then(|opinion| first.followed_by(opinion)));
        }
        let mut failure = match outcome {
            Ok(Ok(opinion)) => return Ok(opinion),
            Ok(Err(Unclear { problem, .. })) => {
                let message = format!("the reply is no verdict, because {problem}");
                Failure::new(Failure::UNCLEAR, message)
            }
            Err(failure) => failure,
        };
        replies.extend(failure.reply.take());
        let kept: Vec<&str> = replies.iter().map(|it| clip(it, KEPT_BYTES / 2)).collect();
        failure.reply = (!kept.is_empty()).then(|| kept.join("\n\n--- asked again ---\n\n"));
        Err(failure)
    }

    /// One call. Whatever text comes back is added to `replies`.
    async fn ask(
        &mut self,
        prompt: &Prompt,
        replies: &mut Vec<String>,
    ) -> Result<Result<Opinion, Unclear>, Failure> {
        self.calls += 1;
        // Until the call ends, what it costs is unknown.
        let spent = self.usage.take();
        let answer = self
            .reviewer
            .read(&self.claimed.brief(prompt.clone()))
            .await;
        self.usage = Some(spent.map_or(answer.usage, |usage| usage.plus(answer.usage)));
        self.model = answer.model.or(self.model.take());
        for note in answer.notes {
            if !self.told.contains(&note) {
                (self.report)(Progress::Note {
                    reviewer: self.reviewer.name(),
                    text: &note,
                });
                self.told.push(note);
            }
        }
        let read = match answer.content {
            Content::Failed(failure) => return Err(failure),
            Content::Judgement(judgement) => {
                convert::opinion(judgement).and_then(|opinion| opinion.checked(&answer.grounds))
            }
            Content::Text(text) if text.len() > LONGEST_REPLY => {
                let mut failure = Failure::new("too_large", "the reply is over the limit of 4 MiB");
                failure.reply = Some(clip(&text, KEPT_BYTES).to_owned());
                return Err(failure);
            }
            Content::Text(text) => {
                let untrusted = self.claimed.untrusted();
                let untrusted = untrusted.iter().map(AsRef::as_ref);
                let untrusted: Vec<&str> = untrusted.chain([prompt.material()]).collect();
                let read = read_reply(&text, &untrusted);
                replies.push(text);
                read
            }
        };
        let dismissal = |finding: &_| self.claimed.dismissed_by_person(finding);
        let read = read.and_then(convert::within_limits);
        Ok(read.and_then(|opinion| opinion.without_dismissed(dismissal)))
    }
}
