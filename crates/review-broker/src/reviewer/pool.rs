//! Works through the queue with a bounded number of reviewers at once.
//!
//! A worker runs one reviewer on one review at a time. Nothing runs while it is idle.
#![cfg_attr(
    not(feature = "mcp"),
    allow(dead_code, reason = "the pool's tools use the rest")
)]

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Reviewer, Runner};
use crate::store::{self, lock};
use crate::{Attempt, Broker, Code, Error, Filter, History, Review, Status};

/// Workers that have ended stay on the list, up to this many.
const REMEMBERED: usize = 50;
/// How often one reviewer's turn may be cut short in a round before it is not started again.
const MOST_INTERRUPTIONS: usize = 3;

/// How large a pool grows, and how long its workers stay.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolLimits {
    /// The most reviews that are worked on at once.
    pub max_size: usize,
    /// A worker is added for each this many reviews in the queue.
    pub scaling_ratio: usize,
    /// A worker that has had no work for this long ends.
    pub idle_timeout: Duration,
    /// A worker of this age ends when it is next idle.
    pub max_age: Duration,
    /// The least time between two calls of the `spawn_reviewer` tool.
    pub spawn_cooldown: Duration,
    /// How often the pool looks round when nothing has changed.
    pub check_interval: Duration,
}

impl Default for PoolLimits {
    fn default() -> PoolLimits {
        PoolLimits {
            max_size: 3,
            scaling_ratio: 1,
            idle_timeout: Duration::from_secs(300),
            max_age: Duration::from_secs(3600),
            spawn_cooldown: Duration::from_secs(10),
            check_interval: Duration::from_secs(30),
        }
    }
}

/// Whether a worker takes work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WorkerState {
    /// It does.
    Active,
    /// It ends with its present review.
    Draining,
    /// It has ended.
    Terminated,
}

/// One worker, and its record.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Worker {
    /// Its name in this pool.
    pub id: String,
    /// The reviewer that it runs.
    pub reviewer: String,
    /// Whether it takes work.
    pub state: WorkerState,
    /// The review that it is working on.
    pub review_id: Option<String>,
    /// The only project that it takes work from.
    pub(crate) project: Option<String>,
    /// When it was added.
    pub(crate) spawned_at: Timestamp,
    /// When it last began or finished a review.
    pub(crate) last_active_at: Timestamp,
    /// Its approvals.
    pub approvals: u64,
    /// Its requests for changes.
    pub rejections: u64,
    /// Its turns that gave no verdict.
    pub failures: u64,
    /// Its time spent reviewing.
    pub(crate) seconds: f64,
}

/// A pool of reviewers. Clones are handles to the same pool.
///
/// Each reviewer is tried once in a round; then the review waits for a person.
#[derive(Clone)]
pub struct Pool(Arc<Inner>);

struct Inner {
    runner: Runner,
    reviewers: Vec<Arc<dyn Reviewer>>,
    limits: PoolLimits,
    token: String,
    state: Mutex<Workers>,
    nudge: Notify,
}

#[derive(Default)]
struct Workers {
    workers: Vec<Worker>,
    started: usize,
    last_spawn: Option<Timestamp>,
    /// Rows for the audit log, written when the lock has been let go.
    events: Vec<(&'static str, serde_json::Value)>,
}

impl std::fmt::Debug for Pool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pool")
            .field("limits", &self.0.limits)
            .finish_non_exhaustive()
    }
}

impl Pool {
    /// A pool that does nothing until it is [run](Pool::run).
    pub fn new(runner: Runner, reviewers: Vec<Arc<dyn Reviewer>>, limits: PoolLimits) -> Pool {
        let token = uuid::Uuid::new_v4()
            .simple()
            .to_string()
            .chars()
            .take(8)
            .collect();
        let (state, nudge) = (Mutex::default(), Notify::new());
        Pool(Arc::new(Inner {
            runner,
            reviewers,
            limits,
            token,
            state,
            nudge,
        }))
    }

    /// The workers, oldest first.
    pub fn workers(&self) -> Vec<Worker> {
        lock(&self.0.state).workers.clone()
    }

    /// The names of its reviewers.
    pub fn reviewers(&self) -> impl Iterator<Item = &str> {
        self.0.reviewers.iter().map(|reviewer| reviewer.name())
    }

    /// Its limits.
    pub fn limits(&self) -> &PoolLimits {
        &self.0.limits
    }

    /// Names this run of the pool.
    pub(crate) fn token(&self) -> &str {
        &self.0.token
    }

    /// Adds a worker ahead of demand, for one project or for all.
    pub(crate) fn spawn(&self, project: Option<String>) -> Result<Worker, Error> {
        let refuse = |why: String| Err(Error::new(Code::NoPool, why));
        let mut state = lock(&self.0.state);
        if state.live().count() >= self.0.limits.max_size {
            return refuse(format!(
                "the pool is at its limit of {} reviewers",
                self.0.limits.max_size
            ));
        }
        let left = self.cooldown(&state);
        if !left.is_zero() {
            return refuse(format!(
                "a reviewer was just started; try again in {:.0} s",
                left.as_secs_f64().ceil()
            ));
        }
        let workers = |name: &&str| {
            state
                .live()
                .filter(|worker| worker.reviewer == *name)
                .count()
        };
        let Some(reviewer) = self.reviewers().min_by_key(workers) else {
            return refuse("the pool has no reviewers".to_owned());
        };
        state.last_spawn = Some(store::now());
        let worker = state.add_worker(reviewer, &self.0.token, project);
        self.0.nudge.notify_one();
        Ok(worker)
    }

    /// How long [`Pool::spawn`] will go on refusing because of its cooldown.
    pub(crate) fn cooldown_left(&self) -> Duration {
        self.cooldown(&lock(&self.0.state))
    }

    fn cooldown(&self, state: &Workers) -> Duration {
        state.last_spawn.map_or(Duration::ZERO, |at| {
            self.0.limits.spawn_cooldown.saturating_sub(age(at))
        })
    }

    /// Ends a worker: at once if it is idle, else after its present review.
    pub(crate) fn drain(&self, worker_id: &str) -> Result<Worker, Error> {
        let mut state = lock(&self.0.state);
        if !state.live().any(|worker| worker.id == worker_id) {
            return Err(Error::new(
                Code::NotFound,
                format!("the pool has no running reviewer {worker_id:.80}"),
            ));
        }
        let worker = state.retire(worker_id, "manual");
        self.0.nudge.notify_one();
        worker.ok_or_else(|| Error::new(Code::NotFound, "the reviewer has ended"))
    }

    /// Works until it is dropped, which stops every reviewer and frees their claims.
    ///
    /// A failure of the database goes to `on_error`, and the pool tries again later.
    pub async fn run(&self, on_error: impl Fn(&Error)) -> Infallible {
        let broker = &self.0.runner.broker;
        let mut turns = JoinSet::new();
        let mut workers: HashMap<tokio::task::Id, String> = HashMap::new();
        loop {
            let assigned = async {
                let cursor = broker.unblock(Broker::cursor).await?;
                for (worker, review, reviewer) in self.assign_reviews().await? {
                    let runner = self.0.runner.clone();
                    let turn = turns.spawn(async move {
                        let attempt = runner.turn(&review, &*reviewer).await?;
                        let history = runner.history(&review).await?;
                        let verdict = attempt.as_ref().and_then(|it| {
                            history
                                .verdicts
                                .iter()
                                .find(|v| Some(v.id) == it.verdict_id)
                        });
                        Ok::<_, Error>((verdict.map(|it| it.decision), attempt))
                    });
                    workers.insert(turn.id(), worker);
                }
                let events = std::mem::take(&mut lock(&self.0.state).events);
                if !events.is_empty() {
                    broker
                        .unblock(move |broker| broker.log_pool(events))
                        .await?;
                }
                Ok(cursor)
            };
            let outcome = match assigned.await {
                Err(error) => Err(error),
                Ok(cursor) => tokio::select! {
                    changed = broker.changed(cursor) => changed.map(drop),
                    () = self.0.nudge.notified() => Ok(()),
                    () = tokio::time::sleep(self.0.limits.check_interval) => Ok(()),
                    Some(ended) = turns.join_next_with_id() => {
                        let (task, result) = ended.unwrap_or_else(|error| (error.id(), Err(Error::storage(error))));
                        let worker = workers.remove(&task).unwrap_or_default();
                        lock(&self.0.state).finish(&worker, result.as_ref().ok());
                        result.map(drop)
                    }
                },
            };
            if let Err(error) = outcome {
                on_error(&error);
                // A review that cannot be recorded would otherwise be paid for again at once.
                tokio::time::sleep(self.0.limits.check_interval).await;
            }
        }
    }

    /// Gives waiting reviews to workers: for each, the worker's id, the review's and the reviewer.
    async fn assign_reviews(&self) -> Result<Vec<(String, String, Arc<dyn Reviewer>)>, Error> {
        let Inner {
            runner,
            reviewers,
            limits,
            ..
        } = &*self.0;
        let filter = Filter {
            statuses: vec![Status::Pending],
            for_agents: true,
            ..Filter::default()
        };
        let mut waiting = runner
            .broker
            .unblock(move |broker| broker.list(&filter))
            .await?
            .rows;
        let mut free = {
            let mut state = lock(&self.0.state);
            state.retire_stale(limits);
            let busy: HashSet<&str> = state
                .workers
                .iter()
                .filter_map(|it| it.review_id.as_deref())
                .collect();
            waiting.retain(|review| {
                let is_ours = self.reviewers().any(|name| review.may_go_to(name));
                is_ours && review.needs_person.is_none() && !busy.contains(review.id.as_str())
            });
            let wanted = (waiting.len() + busy.len()).div_ceil(limits.scaling_ratio.max(1));
            wanted
                .max(state.live().count())
                .min(limits.max_size)
                .saturating_sub(busy.len())
        };

        let mut chosen = Vec::new();
        for review in waiting {
            if free == 0 {
                break;
            }
            let history = runner.history(&review.id).await?;
            let untried: Vec<_> = reviewers
                .iter()
                .filter(|it| review.may_go_to(it.name()) && !has_had_turn(&history, it.name()))
                .cloned()
                .collect();
            let why = super::runner::why_undecided(&history);
            match runner.pick(history, &untried).await? {
                None => drop(runner.hand_over(&review, why).await?),
                Some(reviewer) => {
                    chosen.push((review, reviewer));
                    free -= 1;
                }
            }
        }
        let mut state = lock(&self.0.state);
        let assignments = chosen.into_iter().filter_map(|(review, reviewer)| {
            Some((
                state.assign(&review, reviewer.name(), &self.0)?,
                review.id,
                reviewer,
            ))
        });
        Ok(assignments.collect())
    }
}

impl Workers {
    fn live(&self) -> impl Iterator<Item = &Worker> {
        self.workers
            .iter()
            .filter(|worker| worker.state != WorkerState::Terminated)
    }

    fn add_worker(&mut self, reviewer: &str, token: &str, project: Option<String>) -> Worker {
        self.started += 1;
        let now = store::now();
        let worker = Worker {
            id: format!("{reviewer}-r{}-{token}", self.started),
            reviewer: reviewer.to_owned(),
            state: WorkerState::Active,
            review_id: None,
            project,
            spawned_at: now,
            last_active_at: now,
            approvals: 0,
            rejections: 0,
            failures: 0,
            seconds: 0.0,
        };
        let details = json!({"reviewer_id": worker.id, "display_name": reviewer, "project_scope": worker.project});
        self.events.push(("reviewer_spawned", details));
        let oldest_ended = self
            .workers
            .iter()
            .position(|it| it.state == WorkerState::Terminated);
        if let Some(index) = oldest_ended.filter(|_| self.workers.len() >= REMEMBERED) {
            self.workers.remove(index);
        }
        self.workers.push(worker.clone());
        worker
    }

    /// Gives a review to an idle worker that suits it, else to a new one.
    fn assign(&mut self, review: &Review, reviewer: &str, pool: &Inner) -> Option<String> {
        let idle = || self.live().filter(|worker| worker.review_id.is_none());
        let suits = |it: &&Worker| {
            it.reviewer == reviewer && (it.project.is_none() || it.project == review.project)
        };
        let [suited, spare] =
            [idle().find(suits), idle().next()].map(|it| it.map(|worker| worker.id.clone()));
        let id = match suited {
            Some(id) => id,
            None => {
                if self.live().count() >= pool.limits.max_size {
                    self.retire(&spare?, "replaced");
                }
                self.add_worker(reviewer, &pool.token, None).id
            }
        };
        let worker = self.workers.iter_mut().find(|worker| worker.id == id)?;
        (worker.review_id, worker.last_active_at) = (Some(review.id.clone()), store::now());
        Some(id)
    }

    fn finish(&mut self, id: &str, result: Option<&(Option<crate::Decision>, Option<Attempt>)>) {
        let Some(worker) = self.workers.iter_mut().find(|worker| worker.id == id) else {
            return;
        };
        (worker.review_id, worker.last_active_at) = (None, store::now());
        if let Some((decision, Some(attempt))) = result {
            worker.seconds += attempt.seconds;
            match decision {
                Some(crate::Decision::Approved) => worker.approvals += 1,
                Some(_) => worker.rejections += 1,
                None => worker.failures += 1,
            }
        }
        if worker.state == WorkerState::Draining {
            self.retire(id, "drained");
        }
    }

    fn retire(&mut self, id: &str, reason: &str) -> Option<Worker> {
        let worker = self.workers.iter_mut().find(|worker| worker.id == id)?;
        let (state, event) = match worker.review_id {
            Some(_) => (WorkerState::Draining, "reviewer_drain_start"),
            None => (WorkerState::Terminated, "reviewer_terminated"),
        };
        worker.state = state;
        let completed = worker.approvals + worker.rejections;
        self.events.push((
            event,
            json!({"reviewer_id": id, "reason": reason, "reviews_completed": completed}),
        ));
        Some(worker.clone())
    }

    fn retire_stale(&mut self, limits: &PoolLimits) {
        let stale = self
            .live()
            .filter(|it| it.review_id.is_none())
            .filter_map(|it| {
                let old = (age(it.spawned_at) >= limits.max_age).then_some("max_age");
                Some((
                    it.id.clone(),
                    old.or((age(it.last_active_at) >= limits.idle_timeout).then_some("idle"))?,
                ))
            });
        for (id, reason) in stale.collect::<Vec<_>>() {
            self.retire(&id, reason);
        }
    }
}

/// Whether the reviewer has failed in this round, or has been cut short too often to pay for again.
fn has_had_turn(history: &History, reviewer: &str) -> bool {
    let failures = || {
        let all = history.attempts.iter().filter(|it| it.failure.is_some());
        all.filter(|it| {
            it.round == history.review.round && crate::panel::includes(reviewer, &it.reviewer)
        })
    };
    failures().any(Attempt::blames_reviewer) || failures().count() >= MOST_INTERRUPTIONS
}

fn age(since: Timestamp) -> Duration {
    Duration::try_from(store::now().duration_since(since)).unwrap_or_default()
}
