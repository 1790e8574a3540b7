//! The calls of one turn: answering a reviewer's looks, and counting what the calls cost.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use gdd_reviewer::{Answer, KEPT_BYTES, MOST_LOOKS, Prompt, Unclear, clip};
use serde_json::Value;

use super::claimed_review::ClaimedReview;
use super::{Content, Failure, Progress, Reply, Reviewer, Usage};
use crate::Attempt;
use crate::store::lock;

/// No verdict is this long, and searching a longer reply for one would hold up the host.
const LONGEST_REPLY: usize = 4 << 20;

pub(super) type Report<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// What a reviewer is asked for: a verdict, or checks.
pub(super) trait Question: Sync {
    type Conclusion;

    fn schema(&self, may_look: bool) -> Value;

    /// `untrusted` is all the text that the reviewer may have copied from.
    fn read(&self, reply: &Said, untrusted: &[&str]) -> Result<Answer<Self::Conclusion>, Unclear>;
}

/// A reply that is no failure.
pub(super) enum Said {
    Text(String),
    Judgement(crate::Judgement, Vec<String>),
}

/// A reviewer's last reply, and the prompt that it answers.
pub(super) struct Concluded<T> {
    pub(super) conclusion: Result<T, Unclear>,
    pub(super) prompt: Prompt,
    /// `None` if the reviewer reached a judgement in a way of its own.
    pub(super) text: Option<String>,
}

pub(super) struct Calls<'a> {
    pub(super) claimed: &'a Arc<ClaimedReview>,
    pub(super) report: Report<'a>,
    started: Instant,
    totals: Mutex<Totals>,
}

#[derive(Default)]
struct Totals {
    begun: u32,
    ended: u32,
    usage: Usage,
    /// Each reviewer's name and model, in the order of their answers.
    models: Vec<(String, String)>,
    notes: Vec<String>,
    rate_limits: u32,
}

impl Totals {
    fn count(&mut self, reply: &Reply) {
        let was_refused =
            matches!(&reply.content, Content::Failed(failure) if failure.class == Failure::BUDGET);
        let mut usage = reply.usage;
        if was_refused && usage == Usage::default() {
            self.begun -= 1;
            return;
        }
        if usage.cost_usd.is_none() {
            usage.unpriced_calls = usage.unpriced_calls.max(1);
        }
        self.ended += 1;
        self.usage = self.usage.plus(usage);
    }
}

impl<'a> Calls<'a> {
    pub(super) fn new(claimed: &'a Arc<ClaimedReview>, report: Report<'a>) -> Calls<'a> {
        Calls {
            claimed,
            report,
            started: Instant::now(),
            totals: Mutex::default(),
        }
    }

    /// The record of the calls, under this reviewer's name and without an outcome.
    pub(super) fn attempt(&self, reviewer: &str) -> Attempt {
        let totals = lock(&self.totals);
        let model = totals.models.iter().rfind(|(name, _)| name == reviewer);
        let cut_short = Usage {
            unpriced_calls: (totals.begun - totals.ended).into(),
            ..Usage::default()
        };
        Attempt {
            model: model.map(|(_, model)| model.clone()),
            calls: totals.begun,
            usage: totals.usage.plus(cut_short),
            seconds: self.started.elapsed().as_secs_f64(),
            ..Attempt::new(&self.claimed.history.review, reviewer)
        }
    }

    /// How many calls have met a rate limit.
    pub(super) fn rate_limits(&self) -> u32 {
        lock(&self.totals).rate_limits
    }

    /// Runs blocking work on the review, away from the threads that serve requests.
    pub(super) async fn unblock<T: Send + 'static>(
        &self,
        work: impl FnOnce(&ClaimedReview) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let claimed = self.claimed.clone();
        let done = tokio::task::spawn_blocking(move || work(&claimed)).await;
        done.map_err(|error| Failure::new(Failure::INTERRUPTED, error.to_string()))
    }

    /// Asks, and shows the reviewer what it wants to see, until it concludes.
    pub(super) async fn ask<Q: Question>(
        &self,
        reviewer: &dyn Reviewer,
        question: &Q,
        mut prompt: Prompt,
    ) -> Result<Concluded<Q::Conclusion>, Failure> {
        loop {
            let schema = question.schema(prompt.may_look());
            let said = self.call(reviewer, &prompt, schema).await?;
            let answer = {
                let in_review = self.claimed.untrusted();
                let mut untrusted = prompt.shown();
                untrusted.extend(in_review.iter().map(AsRef::<str>::as_ref));
                question.read(&said, &untrusted)
            };
            let text = match said {
                Said::Text(text) => Some(text),
                Said::Judgement(..) => None,
            };
            let conclusion = match answer {
                Ok(Answer::Final(conclusion)) => Ok(conclusion),
                Err(unclear) => Err(unclear),
                Ok(Answer::Looks(looks)) => {
                    let may_look = prompt.may_look();
                    let answer = move |claimed: &ClaimedReview| {
                        may_look.then(|| claimed.answer_looks(&prompt, &looks))?
                    };
                    prompt = self
                        .unblock(answer)
                        .await?
                        .ok_or_else(|| never_concluded(text))?;
                    continue;
                }
            };
            return Ok(Concluded {
                conclusion,
                prompt,
                text,
            });
        }
    }

    async fn call(
        &self,
        reviewer: &dyn Reviewer,
        prompt: &Prompt,
        schema: Value,
    ) -> Result<Said, Failure> {
        lock(&self.totals).begun += 1;
        let reply = reviewer
            .read(&self.claimed.brief(prompt.clone(), schema))
            .await;
        {
            let mut totals = lock(&self.totals);
            totals.count(&reply);
            totals.rate_limits += u32::from(reply.was_rate_limited);
            let model = reply.model.map(|model| (reviewer.name().to_owned(), model));
            totals.models.extend(model);
        }
        for note in &reply.notes {
            self.note(reviewer, note);
        }
        match reply.content {
            Content::Failed(failure) => Err(failure),
            Content::Judgement(judgement) => Ok(Said::Judgement(judgement, reply.grounds)),
            Content::Text(text) if text.len() > LONGEST_REPLY => {
                let mut failure = Failure::new("too_large", "the reply is over the limit of 4 MiB");
                failure.reply = Some(clip(&text, KEPT_BYTES).to_owned());
                Err(failure)
            }
            Content::Text(text) => Ok(Said::Text(text)),
        }
    }

    /// Tells the user something, once in a turn.
    pub(super) fn note(&self, reviewer: &dyn Reviewer, text: &str) {
        let mut totals = lock(&self.totals);
        if totals.notes.iter().all(|told| told != text) {
            totals.notes.push(text.to_owned());
            drop(totals);
            let reviewer = reviewer.name();
            (self.report)(Progress::Note { reviewer, text });
        }
    }
}

fn never_concluded(reply: Option<String>) -> Failure {
    let message = format!(
        "it asked to see more code when it had to conclude; gdd answers at most {MOST_LOOKS} such requests"
    );
    let mut failure = Failure::new(Failure::UNCLEAR, message);
    failure.reply = reply.map(|reply| clip(&reply, KEPT_BYTES).to_owned());
    failure
}
