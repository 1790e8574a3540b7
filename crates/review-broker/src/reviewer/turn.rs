//! One reviewer's turn at one change: finding faults in each part, and checking warnings.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use gdd_reviewer::{
    Check, Finding, KEPT_BYTES, LEAST_ROOM, Layout, MOST_PARTS, Opinion, Part, Unclear, clip,
};

use super::calls::{Calls, Report};
use super::claimed_review::{ClaimedReview, drop_patch};
use super::last_read::reader;
use super::questions::{ForChecks, ForVerdict};
use super::{Failure, Progress, Reviewer};
use crate::diff::sha256;
use crate::store::lock;
use crate::{Attempt, Decision};

/// How many parts are asked at once, until a rate limit is met.
const PARTS_AT_ONCE: usize = 4;

pub(super) struct Turn<'a> {
    calls: Calls<'a>,
    reviewer: &'a dyn Reviewer,
    /// The reviewer hands over judgements of its own, and so reads no prompt for a check.
    ignores_prompts: AtomicBool,
    /// Its findings, and what it raised in replies that were no verdict because all of that had been
    /// dismissed. They go on record even if there is no verdict.
    raised: Mutex<Opinion>,
    /// How it has ended, once it has.
    ending: Mutex<Option<Ending>>,
}

#[derive(Clone)]
struct Ending {
    outcome: Result<Decision, Failure>,
    has_read_all: bool,
    /// The time of its own work, without the wait for other members.
    seconds: f64,
}

/// A part that is yet to be answered.
struct Job {
    /// Its number, followed by its number within each part that it was split from.
    position: Vec<usize>,
    part: Part,
    room: usize,
}

impl<'a> Turn<'a> {
    pub(super) fn new(
        claimed: &'a Arc<ClaimedReview>,
        reviewer: &'a dyn Reviewer,
        report: Report<'a>,
    ) -> Turn<'a> {
        Turn {
            calls: Calls::new(claimed, report),
            reviewer,
            ignores_prompts: AtomicBool::new(false),
            raised: Mutex::default(),
            ending: Mutex::default(),
        }
    }

    pub(super) fn name(&self) -> &str {
        self.reviewer.name()
    }

    pub(super) fn claimed(&self) -> &ClaimedReview {
        self.calls.claimed
    }

    /// Runs blocking work on the review.
    pub(super) async fn unblock<T: Send + 'static>(
        &self,
        work: impl FnOnce(&ClaimedReview) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        self.calls.unblock(work).await
    }

    pub(super) fn take_raised(&self) -> Opinion {
        let mut raised = std::mem::take(&mut *lock(&self.raised));
        let findings = raised.findings.iter_mut().chain(&mut raised.suppressed);
        for finding in findings.filter(|finding| finding.raised_by.is_empty()) {
            finding.raised_by.push(self.name().to_owned());
        }
        raised
    }

    /// The record of the turn, with its outcome if it came to an end.
    pub(super) fn attempt(&self) -> Attempt {
        let attempt = self.calls.attempt(self.reviewer.name());
        match lock(&self.ending).clone() {
            Some(Ending {
                outcome,
                has_read_all,
                seconds,
            }) => Attempt {
                decision: outcome.as_ref().ok().copied(),
                failure: outcome.err(),
                whole_reader: has_read_all.then(|| reader(self.reviewer)),
                seconds,
                ..attempt
            },
            None => attempt,
        }
    }

    /// Changes what the reviewer is taken to have said, if it said anything.
    pub(super) fn revise(&self, decision: Decision) {
        if let Some(Ending {
            outcome: Ok(said), ..
        }) = &mut *lock(&self.ending)
        {
            *said = decision;
        }
    }

    /// Takes back what the reviewer said, because of a later failure.
    pub(super) fn fail(&self, failure: Failure) {
        if let Some(ending) = &mut *lock(&self.ending) {
            ending.outcome = Err(failure);
        }
    }

    /// The reviewer's own opinion on the whole change.
    pub(super) async fn find(&self, layout: &Layout) -> Result<Opinion, Failure> {
        let started = Instant::now();
        let found = self.find_in_parts(layout).await;
        let decision = |opinion: &Opinion| {
            if opinion.approves {
                Decision::Approved
            } else {
                Decision::ChangesRequested
            }
        };
        *lock(&self.ending) = Some(Ending {
            outcome: (found.as_ref())
                .map(|(opinion, _)| decision(opinion))
                .map_err(Failure::clone),
            has_read_all: matches!(found, Ok((_, true))),
            seconds: started.elapsed().as_secs_f64(),
        });
        let (mut opinion, _) = found?;
        lock(&self.raised).findings.clone_from(&opinion.findings);
        opinion.skipped.extend_from_slice(layout.skipped());
        Ok(opinion)
    }

    /// Shows the parts side by side, and says whether all were answered. Every part must be approved.
    async fn find_in_parts(&self, layout: &Layout) -> Result<(Opinion, bool), Failure> {
        let mut room = self.reviewer.room().max(LEAST_ROOM);
        let mut waiting: VecDeque<Job> = jobs(&[], layout.parts().to_vec(), room).collect();
        let mut running = FuturesUnordered::new();
        let mut opinions = BTreeMap::new();
        let mut at_once = PARTS_AT_ONCE;
        let mut failure = None;
        loop {
            // After a failure no part is begun, but those that are being paid for may finish.
            while failure.is_none() && running.len() < at_once {
                let parts = opinions.len() + running.len() + waiting.len();
                let Some(job) = waiting.pop_front() else {
                    break;
                };
                if parts > MOST_PARTS {
                    failure = Some(too_many_parts());
                } else if job.room > room && job.part.prompt().text().len() > room {
                    let pieces = jobs(&job.position, job.part.split(room), room);
                    pieces.rev().for_each(|piece| waiting.push_front(piece));
                } else {
                    let number = opinions.len() + running.len() + 1;
                    let crowd = at_once.min(running.len() + waiting.len() + 1);
                    running.push(async move {
                        let rate_limits = self.calls.rate_limits();
                        let outcome = self.stored_or_asked(&job.part, number, parts).await;
                        let was_slowed = self.calls.rate_limits() > rate_limits;
                        (job, crowd, was_slowed, outcome)
                    });
                }
            }
            let Some((job, crowd, was_slowed, outcome)) = running.next().await else {
                break;
            };
            let was_refused =
                (outcome.as_ref()).is_err_and(|why| why.class == Failure::RATE_LIMITED);
            if was_slowed || was_refused {
                at_once = at_once.min(crowd / 2).max(1);
            }
            let sent = job.room.min(job.part.prompt().text().len());
            match outcome {
                Ok(opinion) => _ = opinions.insert(job.position, opinion),
                Err(_) if was_refused && crowd > 1 => waiting.push_front(job),
                Err(why) if why.class == Failure::TOO_LONG && sent > LEAST_ROOM => {
                    room = room.min(LEAST_ROOM.max(sent / 3));
                    waiting.push_front(job);
                }
                Err(why) => _ = failure.get_or_insert(why),
            }
        }
        let mut opinions: Vec<Opinion> = opinions.into_values().collect();
        let is_whole = failure.is_none();
        if let Some(failure) = failure {
            // One part's objection stands, whatever became of the rest.
            if opinions.iter().all(|opinion| opinion.approves) {
                return Err(failure);
            }
            let mut rest = Opinion::default();
            rest.summary = Some(format!("The rest was not reviewed: {}", failure.message));
            opinions.push(rest);
        }
        Ok((Opinion::combine(opinions), is_whole))
    }

    /// The opinion on one part, which this reviewer is asked for only once.
    async fn stored_or_asked(
        &self,
        part: &Part,
        number: usize,
        parts: usize,
    ) -> Result<Opinion, Failure> {
        let (name, claimed) = (self.reviewer.name(), self.calls.claimed);
        let proposal = claimed.history.review.proposal_id;
        let key = format!(
            "{proposal}\n{}\n{}",
            reader(self.reviewer),
            part.prompt().text()
        );
        let key = sha256(key.as_bytes());
        let wanted = key.clone();
        let stored = self
            .calls
            .unblock(move |claimed| claimed.claim.finished_part(&wanted));
        // A store that fails is reported when the verdict is recorded.
        if let Ok(Some(opinion)) = stored.await? {
            return Ok(opinion);
        }
        (self.calls.report)(Progress::Asking {
            reviewer: name,
            part: number,
            parts,
        });
        let mut opinion = self.opinion(part).await?;
        if !part.invites_patch() {
            drop_patch(&mut opinion, "it was not shown the whole change");
        }
        // A patch comes only with an objection to a whole change, which is recorded at once.
        if opinion.patch.is_none() {
            let finished = opinion.clone();
            let store = move |claimed: &ClaimedReview| claimed.claim.finish_part(&key, finished);
            let _ = self.calls.unblock(store).await?;
        }
        Ok(opinion)
    }

    /// The verdict on one part, asking a second time if the first answer cannot be used.
    async fn opinion(&self, part: &Part) -> Result<Opinion, Failure> {
        let question = ForVerdict {
            claimed: self.calls.claimed,
            part,
        };
        let first = self
            .calls
            .ask(self.reviewer, &question, part.prompt().clone())
            .await?;
        self.ignores_prompts
            .store(first.text.is_none(), Ordering::Relaxed);
        let mut replies: Vec<String> = first.text.into_iter().collect();
        let outcome = match (first.conclusion, replies.first()) {
            (Err(unclear), Some(text)) if !unclear.cannot_review => {
                (self.calls.report)(Progress::AskingAgain {
                    reviewer: self.reviewer.name(),
                    problem: &unclear.problem,
                });
                let reminder = first.prompt.with_reminder(text, &unclear.problem);
                let second = self.calls.ask(self.reviewer, &question, reminder).await;
                second.map(|second| {
                    replies.extend(second.text);
                    second
                        .conclusion
                        .and_then(|opinion| unclear.followed_by(opinion))
                })
            }
            (conclusion, _) => Ok(conclusion),
        };
        let mut failure = match outcome {
            Ok(Ok(opinion)) => return Ok(opinion),
            Ok(Err(mut unclear)) => {
                lock(&self.raised)
                    .suppressed
                    .append(&mut unclear.suppressed);
                let class = if unclear.cannot_review {
                    "cannot_review"
                } else {
                    Failure::UNCLEAR
                };
                Failure::new(
                    class,
                    format!("the reply is no verdict, because {}", unclear.problem),
                )
            }
            Err(failure) => failure,
        };
        replies.extend(failure.reply.take());
        let kept: Vec<&str> = replies
            .iter()
            .map(|reply| clip(reply, KEPT_BYTES / 2))
            .collect();
        failure.reply = (!kept.is_empty()).then(|| kept.join("\n\n--- asked again ---\n\n"));
        Err(failure)
    }

    /// Puts an approval's warnings to a second reader. Where that fails, only an earlier round's
    /// confirmation blocks, and the summary says so.
    pub(super) async fn check(&self, opinion: Opinion) -> Result<Opinion, Failure> {
        let prepare = move |claimed: &ClaimedReview| claimed.with_earlier_checks(opinion);
        let mut opinion = self.calls.unblock(prepare).await?;
        let started = Instant::now();
        let checks = self.ask_checker(&opinion.warnings()).await;
        if let Some(ending) = &mut *lock(&self.ending) {
            ending.seconds += started.elapsed().as_secs_f64();
        }
        let note = match checks {
            Ok(checks) => {
                let missed = checks.iter().filter(|check| check.is_none()).count();
                opinion = opinion.with_checks(checks);
                (missed > 0).then(|| format!("(The checker passed over {missed} of the warnings.)"))
            }
            // Stopping gdd must not be a way round the check.
            Err(failure) if failure.was_stopped() => return Err(failure),
            Err(failure) => {
                let why = clip(&failure.message, 2000);
                Some(format!("(The warnings were not checked: {why})"))
            }
        };
        if let Some(note) = note {
            opinion.add_to_summary(&note);
        }
        Ok(opinion)
    }

    pub(super) fn can_check(&self) -> bool {
        self.checker().is_some()
    }

    fn checker(&self) -> Option<&dyn Reviewer> {
        let reads_prompts = !self.ignores_prompts.load(Ordering::Relaxed);
        (self.reviewer.checker()).or(reads_prompts.then_some(self.reviewer))
    }

    async fn ask_checker(&self, warnings: &[&Finding]) -> Result<Vec<Option<Check>>, Failure> {
        let checker = self.checker();
        let unclear = |message: String| Failure::new(Failure::UNCLEAR, message);
        let checker = checker.ok_or_else(|| unclear("there is no one to check them".to_owned()))?;
        let name = checker.name();
        (self.calls.report)(Progress::Checking {
            reviewer: name,
            warnings: warnings.len(),
        });
        let question = ForChecks {
            checker: name,
            count: warnings.len(),
        };
        checker.prepare().await;
        // A checker has read no earlier round, so it is shown the whole change.
        let room = checker.room().max(LEAST_ROOM);
        let layout = self
            .calls
            .unblock(move |claimed| claimed.layout(room, None))
            .await?;
        let prompt = layout.check_prompt(warnings, room);
        let answer = self.calls.ask(checker, &question, prompt).await;
        let answer = answer.map_err(|failure| {
            Failure::new(failure.class, format!("{name} failed: {}", failure.message))
        })?;
        let no_use = |why: Unclear| format!("{name}'s reply was no use, because {}", why.problem);
        answer.conclusion.map_err(no_use).map_err(unclear)
    }
}

impl Drop for Turn<'_> {
    /// If the turn is dropped unrecorded, as on Ctrl-C, the claim still has its calls to record.
    fn drop(&mut self) {
        self.claimed().claim.keep_if_interrupted(self.attempt());
    }
}

fn jobs(parent: &[usize], parts: Vec<Part>, room: usize) -> impl DoubleEndedIterator<Item = Job> {
    parts.into_iter().enumerate().map(move |(index, part)| Job {
        position: [parent, &[index]].concat(),
        part,
        room,
    })
}

fn too_many_parts() -> Failure {
    let message = format!(
        "the change would take more than {MOST_PARTS} parts; split it, or use a larger model"
    );
    Failure::new("too_large", message)
}
