//! Replays the cases side by side, and keeps each reply as soon as it is paid for.

use std::sync::OnceLock;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use gdd_files::Lock;
use gdd_peer_registry::Peer;
use gdd_review_broker::Broker;
use gdd_review_broker::reviewer::{BlockOn, Failure};

use super::case::{Case, Cases};
use super::catches::{self, Catches, Question};
use super::entrants::{Entrant, SetUp, refusal};
use super::past_commit::PastCommit;
use super::replay::Replay;
use super::report::{Replayed, Report, Reviewed};
use super::store::{Key, Store};
use crate::cost::Cap;
use crate::{Bench, Error};

/// Cases, and the reviewers to try on them. Only one can exist for a repository at a time.
#[derive(Debug)]
pub struct Calibration {
    /// How many cases are replayed at once. By default 4.
    pub jobs: usize,
    /// Reviewers are asked again, although their replies are stored.
    pub is_fresh: bool,
    /// Reviewers are named in an agent's shell, so only enabled peers may be.
    pub is_from_agent: bool,
    pub(super) bench: Bench,
    pub(super) entrants: Vec<Entrant>,
    pub(super) asked: Vec<SetUp>,
    pub(super) judge: Option<Peer>,
    pub(super) commits: Vec<PastCommit>,
    /// An empty queue, for writing prompts.
    broker: Broker,
    pub(super) store: Store,
    /// The caps that each replay has to itself.
    review_caps: Vec<Cap>,
    /// The budget's refusal, after which no call is begun.
    refused: OnceLock<String>,
    _alone: Lock,
}

/// One review of a run is done with.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The commit.
    pub case: &'a Case,
    /// Who reviewed it.
    pub reviewer: &'a str,
    /// Whether it was approved. `None` is no verdict.
    pub approved: Option<bool>,
    /// Why there is no verdict.
    pub failure: Option<&'a Failure>,
    /// The reply comes from an earlier run.
    pub was_stored: bool,
}

/// One entrant's review of one commit.
pub(super) struct Task {
    key: Key,
    /// Names the refusal by a review's cap, which stands until those caps change.
    capped_key: Key,
    pub(super) prompts: Vec<String>,
    pub(super) stored: Option<Replay>,
}

/// A result, or the reason why the case must wait for another run.
type Attempted<T> = Result<Result<T, String>, Error>;

impl Calibration {
    /// Reads the cases' commits, which blocks. One that shows a model nothing is left out with a
    /// warning.
    pub fn new(bench: Bench, cases: Cases) -> Result<Calibration, Error> {
        let bench = bench.for_replays();
        let (project, _, _, warn) = bench.replay_context();
        let store =
            Store::of(project).ok_or_else(|| refusal("calibration needs a git repository"))?;
        let alone = store.lock()?;
        // A report in a newer format must not be overwritten after the run has been paid for.
        store.report()?;
        gdd_git::Snapshot::sweep();
        let broker = Broker::in_memory(project.clone())?;
        let mut commits = Vec::new();
        for case in mixed(cases) {
            let id = case.commit.clone();
            match PastCommit::read(&bench, case)? {
                Some(commit) if !commit.prompts(&bench, &broker, None)?.is_empty() => {
                    commits.push(commit)
                }
                _ => warn.say(format!(
                    "{id:.12} is left out: it has no file that a model may be shown"
                )),
            }
        }
        Ok(Calibration {
            jobs: 4,
            is_fresh: false,
            is_from_agent: false,
            review_caps: bench.account().review_caps()?,
            bench,
            entrants: Vec::new(),
            asked: Vec::new(),
            judge: None,
            commits,
            broker,
            store,
            refused: OnceLock::new(),
            _alone: alone,
        })
    }

    pub(super) fn block_on(&self) -> BlockOn {
        self.bench.replay_context().2.block_on
    }

    /// Replays every case, scores the replies and stores the report for the page.
    ///
    /// If a daily cap refuses a call, the report covers the cases that were finished. Dropping the
    /// future stops the reviewers, and loses only the reviews that were under way.
    pub async fn run(mut self, on_step: impl Fn(Step<'_>) + Sync) -> Result<Report, Error> {
        let commits = std::mem::take(&mut self.commits).into_iter().enumerate();
        let (this, on_step) = (&self, &on_step);
        let replays = commits.map(|(place, commit)| async move {
            let outcome = this.replay_case(&commit, on_step).await;
            // Removing a snapshot of many files blocks.
            let _ = tokio::task::spawn_blocking(move || drop(commit)).await;
            outcome.map(|outcome| (place, outcome))
        });
        let running = stream::iter(replays).buffer_unordered(self.jobs.max(1));
        let mut outcomes: Vec<_> = running.try_collect().await?;
        outcomes.sort_by_key(|(place, _)| *place);
        let report = Report::of(
            &self,
            outcomes.into_iter().map(|(_, outcome)| outcome).collect(),
        );
        if !report.cases.is_empty() {
            self.store.keep_report(&report)?;
        }
        Ok(report)
    }

    pub(super) fn task(&self, commit: &PastCommit, entrant: &Entrant) -> Result<Task, Error> {
        let prompts = commit.prompts(&self.bench, &self.broker, Some(&*entrant.reviewer))?;
        let effort = format!("{:?}", self.bench.replay_context().2.effort);
        let models = entrant.models();
        let who = [
            "review",
            &commit.case.commit,
            entrant.name(),
            &models,
            &effort,
        ];
        let parts = || who.into_iter().chain(prompts.iter().map(String::as_str));
        let caps: String = (self.review_caps.iter())
            .map(|cap| format!("{} {};", cap.name, cap.limit))
            .collect();
        let (key, capped_key) = (Key::of(parts()), Key::of(parts().chain(["capped", &caps])));
        let serves = |replay: &Replay| {
            replay.decides(self.block_on()) && !replay.needs_time(self.bench.call_limit())
        };
        let stored = match self.store.reply(&key)?.filter(serves) {
            None => self.store.reply(&capped_key)?,
            found => found,
        };
        Ok(Task {
            stored: stored.filter(|_| !self.is_fresh),
            key,
            capped_key,
            prompts,
        })
    }

    async fn replay_case(
        &self,
        commit: &PastCommit,
        on_step: &(impl Fn(Step<'_>) + Sync),
    ) -> Attempted<Replayed> {
        let case = &commit.case;
        let replays = self
            .entrants
            .iter()
            .map(|entrant| self.replay(commit, entrant, on_step));
        let mut replayed = Replayed {
            case: case.clone(),
            fix_text: case.fix_text.clone(),
            reviews: Vec::new(),
            judge_cost_usd: None,
        };
        // The judge is asked in turn, so that it is asked only once about the same findings.
        for (entrant, replay) in self.entrants.iter().zip(try_join_all(replays).await?) {
            let replay = match replay {
                Ok(replay) => replay,
                Err(why) => return Ok(Err(why)),
            };
            let catches = match self.catches(case, &replay).await? {
                Ok(catches) => catches,
                Err(why) => return Ok(Err(why)),
            };
            let costs = catches.cost_usd.into_iter().chain(replayed.judge_cost_usd);
            replayed.judge_cost_usd = costs.reduce(|sum, usd| sum + usd);
            let reviewed = Reviewed::new(entrant.name(), replay, catches.findings, self.block_on());
            replayed.reviews.push(reviewed);
        }
        Ok(Ok(replayed))
    }

    async fn replay(
        &self,
        commit: &PastCommit,
        entrant: &Entrant,
        on_step: &(impl Fn(Step<'_>) + Sync),
    ) -> Attempted<Replay> {
        let task = self.task(commit, entrant)?;
        let was_stored = task.stored.is_some();
        let replay = match (task.stored, self.refused.get()) {
            (Some(replay), _) => replay,
            (None, Some(why)) => return Ok(Err(why.clone())),
            (None, None) => {
                let replay = commit.replay(&self.bench, &entrant.reviewer).await?;
                let failure = replay.failure.as_ref();
                if self.review_caps_refusal(&replay).is_some() {
                    self.store.keep_reply(&task.capped_key, &replay)?;
                } else if let Some(why) = failure.and_then(|failure| self.stop_for(failure)) {
                    return Ok(Err(why));
                } else if !replay.is_outage() {
                    self.store.keep_reply(&task.key, &replay)?;
                }
                replay
            }
        };
        on_step(Step {
            case: &commit.case,
            reviewer: entrant.name(),
            approved: replay.approves(self.block_on()),
            failure: replay.failure.as_ref(),
            was_stored,
        });
        Ok(self.review_caps_refusal(&replay).map_or(Ok(replay), Err))
    }

    /// Whether this reason for leaving a case out is a cap on one review, which stops no other.
    pub(super) fn is_review_cap(&self, why: &str) -> bool {
        (self.review_caps.iter()).any(|cap| why.contains(&format!("budget.{}:", cap.name)))
    }

    fn review_caps_refusal(&self, replay: &Replay) -> Option<String> {
        let failure = replay.failure.as_ref()?;
        (failure.class == Failure::BUDGET && self.is_review_cap(&failure.message))
            .then(|| failure.message.clone())
    }

    /// Ends the run if this failure is the budget's, and then returns the reason.
    fn stop_for(&self, failure: &Failure) -> Option<String> {
        (failure.class == Failure::BUDGET)
            .then(|| self.refused.get_or_init(|| failure.message.clone()).clone())
    }

    /// What the judge must be asked about a reply, if anything.
    pub(super) fn question(&self, case: &Case, replay: &Replay) -> Option<Question<'_>> {
        let is_open = case.fix.is_some() && !replay.findings.is_empty();
        let judge = self.judge.as_ref().filter(|_| is_open)?;
        Some(Question::new(judge, case, &replay.findings))
    }

    async fn catches(&self, case: &Case, replay: &Replay) -> Attempted<Catches> {
        let Some(question) = self.question(case, replay) else {
            return Ok(Ok(catches::by_lines(case, &replay.findings)));
        };
        if let Some(catches) = self.store.reply(&question.key)? {
            return Ok(Ok(catches));
        }
        if let Some(why) = self.refused.get() {
            return Ok(Err(why.clone()));
        }
        Ok(match question.ask(&self.bench).await {
            Ok(catches) => {
                self.store.keep_reply(&question.key, &catches)?;
                Ok(catches)
            }
            Err(failure) => Err((self.stop_for(&failure))
                .unwrap_or_else(|| format!("the judge failed: {}", failure.message))),
        })
    }
}

/// The bugs with the controls spread among them, so that a run which is cut short has both.
fn mixed(cases: Cases) -> impl Iterator<Item = Case> {
    let (bugs, controls) = (cases.bugs.len(), cases.controls.len());
    let spread = |cases: Vec<Case>, step: usize| {
        let numbered = cases.into_iter().enumerate();
        numbered.map(move |(index, case)| (index * step, case))
    };
    let mut all: Vec<_> = spread(cases.bugs, controls)
        .chain(spread(cases.controls, bugs))
        .collect();
    all.sort_by_key(|(position, _)| *position);
    all.into_iter().map(|(_, case)| case)
}
