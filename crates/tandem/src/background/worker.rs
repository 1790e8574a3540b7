//! Works through the background jobs, and ends when there are none.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use gdd_files::with_suffix;
use gdd_git::Repository;
use gdd_review_broker::{BackgroundJob, Broker};
use tokio::task::{JoinSet, spawn_blocking};

use super::{Background, Order};
use crate::project::{is_tracked, real_path};
use crate::{Bench, Error, Project};

/// How many reviews are worked on at once.
const AT_ONCE: usize = 3;
/// A job whose worker has died this often is left to a person.
const MOST_STARTS: u32 = 3;
/// A whole review may take an hour, or this many times the limit of one call if that is longer.
const CALLS_IN_DEADLINE: u32 = 6;
const LEAST_DEADLINE: Duration = Duration::from_secs(3600);

impl Background {
    /// Runs the jobs until there are none or `stop` ends, unless another process is doing so.
    ///
    /// `open` gives the queue and the reviewers of a job's project, under its settings of now. It may
    /// block, and its error is the reason for which that review then waits for a person.
    pub async fn work(
        &self,
        open: impl Fn(Project) -> Result<(Broker, Bench), String> + Send + Sync + 'static,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        let open = Arc::new(open);
        let start = |job: &BackgroundJob| self.clone().review(job.clone(), open.clone());
        let mut stop = pin!(stop);
        while let Some(lock) = self.try_lock()? {
            let mut tasks = JoinSet::new();
            let outcome = tokio::select! {
                drained = self.drain(&mut tasks, &start) => Some(drained),
                () = &mut stop => None,
            };
            tasks.shutdown().await;
            drop(lock);
            let is_stopped = outcome.transpose()?.is_none();
            if is_stopped
                || self
                    .broker
                    .unblock(Broker::background_jobs)
                    .await?
                    .is_empty()
            {
                break;
            }
        }
        Ok(())
    }

    /// Each task ends with the reason to give if its review is left without a verdict.
    async fn drain<Task: Future<Output = String> + Send + 'static>(
        &self,
        tasks: &mut JoinSet<String>,
        start: &impl Fn(&BackgroundJob) -> Task,
    ) -> Result<(), Error> {
        let mut running: HashMap<tokio::task::Id, BackgroundJob> = HashMap::new();
        loop {
            let read = |broker: &Broker| {
                broker.expire_claims(None)?;
                Ok((broker.cursor()?, broker.background_jobs()?))
            };
            let (cursor, jobs) = self.broker.unblock(read).await?;
            if let Some(job) = next_job(jobs, &Vec::from_iter(running.values())) {
                if job.starts >= MOST_STARTS {
                    let why = format!("the background worker died {MOST_STARTS} times on it");
                    self.end(job, why).await?;
                    continue;
                }
                let started = job.clone();
                let count = move |broker: &Broker| broker.start_background_job(&started);
                self.broker.unblock(count).await?;
                running.insert(tasks.spawn(start(&job)).id(), job);
                continue;
            }
            tokio::select! {
                biased;
                ended = tasks.join_next_with_id() => {
                    let Some(ended) = ended else { return Ok(()) };
                    let (task, why) = ended.unwrap_or_else(|crash| {
                        (crash.id(), format!("its review in the background crashed: {crash}"))
                    });
                    if let Some(job) = running.remove(&task) {
                        self.end(job, why).await?;
                    }
                }
                changed = self.broker.changed(cursor) => drop(changed?),
            }
        }
    }

    async fn end(&self, job: BackgroundJob, why: String) -> Result<(), Error> {
        let end = move |broker: &Broker| broker.end_background_job(&job, &why);
        Ok(self.broker.unblock(end).await?)
    }

    async fn review<Open>(self, job: BackgroundJob, open: Arc<Open>) -> String
    where
        Open: Fn(Project) -> Result<(Broker, Bench), String> + Send + Sync + 'static,
    {
        match self.try_review(job, open).await {
            Ok(()) => "its review in the background ended without a verdict".to_owned(),
            Err(cause) => format!("its review in the background failed: {cause}"),
        }
    }

    async fn try_review<Open>(self, job: BackgroundJob, open: Arc<Open>) -> Result<(), String>
    where
        Open: Fn(Project) -> Result<(Broker, Bench), String> + Send + Sync + 'static,
    {
        let Order {
            asked,
            call_limit,
            roots,
        } = serde_json::from_str(&job.note).map_err(sentence)?;
        let id = job.review_id.clone();
        let prepare = move || {
            if self.could_be_anyones() {
                return Err("git tracks the database, so its jobs could be anyone's".to_owned());
            }
            let project = Project::at(&roots[0]).or_else(|_| Project::at(&roots[1]));
            let (broker, bench) = open(project.map_err(sentence)?)?;
            let bench = bench.with_timeout(call_limit);
            let lineup = asked.lineup(&bench).map_err(sentence)?;
            let runner = bench.runner(&broker, &lineup).map_err(sentence)?;
            // A revision that came meanwhile was not sent to these reviewers.
            let jobs = broker.background_jobs().map_err(sentence)?;
            let is_wanted = jobs.iter().any(|other| other.id == job.id);
            Ok(is_wanted.then_some((runner, lineup)))
        };
        within_deadline(call_limit, async {
            if let Some((runner, lineup)) = spawn_blocking(prepare).await.map_err(sentence)?? {
                runner
                    .run(&id, lineup.reviewers())
                    .await
                    .map_err(sentence)?;
            }
            Ok(())
        })
        .await
    }

    /// A job carries the user's consent to a peer, which must not come with a clone.
    fn could_be_anyones(&self) -> bool {
        let files = [self.database.clone(), with_suffix(&self.database, "-wal")];
        let mut files = files.iter().filter_map(|file| real_path(file).ok());
        files.any(|file| file.parent().and_then(Repository::around).is_some() && is_tracked(&file))
    }
}

fn sentence(error: impl ToString) -> String {
    error.to_string()
}

async fn within_deadline(
    call_limit: Duration,
    review: impl Future<Output = Result<(), String>>,
) -> Result<(), String> {
    let limit = LEAST_DEADLINE.max(call_limit.saturating_mul(CALLS_IN_DEADLINE));
    let outcome = tokio::time::timeout(limit, review).await;
    outcome.map_err(|_| format!("it took more than {} minutes", limit.as_secs() / 60))?
}

/// The job to start now. One that a worker has died on runs alone, so that it takes no other with it.
fn next_job(jobs: Vec<BackgroundJob>, running: &[&BackgroundJob]) -> Option<BackgroundJob> {
    let is_free =
        |job: &BackgroundJob| running.iter().all(|other| other.review_id != job.review_id);
    let job = jobs.into_iter().find(is_free)?;
    let is_suspect = job.starts > 0 || running.iter().any(|other| other.starts > 0);
    let room = if is_suspect { 1 } else { AT_ONCE };
    (running.len() < room).then_some(job)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_review_that_never_ends_is_given_up() {
        for (call_minutes, minutes) in [(1, 60), (10, 60), (30, 180)] {
            let call_limit = Duration::from_secs(call_minutes * 60);
            assert_eq!(
                within_deadline(call_limit, std::future::pending()).await,
                Err(format!("it took more than {minutes} minutes"))
            );
        }
    }
}
