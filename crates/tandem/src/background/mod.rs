//! Reviews that go on while nobody waits for them.
//!
//! The jobs are in the database, and the worker is whichever process holds a lock beside it. The
//! host starts that process, which calls [`Background::work`].
//!
//! No job is left without a worker, because of two rules. A sender stores its job before it tries
//! the lock, and a worker looks for jobs once more after it has let the lock go. And whoever gets
//! the lock either works or starts a worker.

mod pool;
mod worker;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gdd_files::{Lock, with_suffix};
use gdd_review_broker::{Broker, Code, Review};
use serde::{Deserialize, Serialize};

pub(crate) use self::pool::RunningPool;
use crate::reviewers::Asked;
use crate::{Bench, Error, Lineup, Project};

/// How many of the log's last lines are reported.
const MOST_PROBLEMS: usize = 10;

/// A database's background reviews.
#[derive(Debug, Clone)]
pub struct Background {
    broker: Broker,
    database: PathBuf,
}

/// What a job was sent with.
#[derive(Debug, Serialize, Deserialize)]
struct Order {
    asked: Asked,
    call_limit: Duration,
    /// The project's root in the sender's checkout, and then in the main one, which outlasts it.
    roots: [PathBuf; 2],
}

impl Background {
    /// `None` for a broker in memory, which no other process can reach.
    pub fn of(broker: &Broker) -> Option<Background> {
        Some(Background {
            database: broker.path()?.to_owned(),
            broker: broker.clone(),
        })
    }

    /// Queues a review for the reviewers of `lineup`, unless it is empty or the review cannot go to a
    /// model now. Call [`wake`](Background::wake) next.
    pub fn send(
        &self,
        project: &Project,
        review: &Review,
        bench: &Bench,
        lineup: &Lineup,
    ) -> Result<(), Error> {
        if lineup.reviewers().is_empty() {
            return Ok(());
        }
        self.queue(project, review, bench, Asked::of(lineup))
    }

    /// The same for a review that a hook proposed. Nobody has named a reviewer, so its own must be
    /// enabled; and it is left to the pool of a running `gdd serve` that would take it.
    pub fn send_from_hook(
        &self,
        project: &Project,
        review: &Review,
        bench: &Bench,
    ) -> Result<(), Error> {
        let asked = (review.assigned_to.clone()).map_or(Asked::Usual, Asked::ByOthers);
        // A lineup that fails is sent all the same, so that the worker records why.
        let is_for_person = (asked.lineup(bench)).is_ok_and(|lineup| lineup.reviewers().is_empty());
        if is_for_person || RunningPool::of(&self.broker).takes(review) {
            return Ok(());
        }
        self.queue(project, review, bench, asked)
    }

    fn queue(
        &self,
        project: &Project,
        review: &Review,
        bench: &Bench,
        asked: Asked,
    ) -> Result<(), Error> {
        let order = Order {
            asked,
            call_limit: bench.call_limit(),
            roots: [project.root(), project.state_root()].map(Path::to_owned),
        };
        let note = serde_json::to_string(&order)
            .map_err(|cause| gdd_review_broker::Error::new(Code::InvalidArgument, cause))?;
        let log = self.log()?;
        if log.exists() && self.broker.background_jobs()?.is_empty() {
            File::create(&log).map_err(Error::io(&log))?;
        }
        self.broker.send_to_background(&review.id, &note)?;
        Ok(())
    }

    /// Calls `start` if there are jobs and no worker, and says whether it did. `start` is given the
    /// file to which the worker's stderr should be appended.
    pub fn wake(&self, start: impl FnOnce(&Path) -> io::Result<()>) -> Result<bool, Error> {
        if self.broker.background_jobs()?.is_empty() || self.try_lock()?.is_none() {
            return Ok(false);
        }
        start(&self.log()?).map_err(|cause| {
            let message = format!(
                "the background worker could not be started ({cause}); `gdd status` tries again"
            );
            gdd_review_broker::Error::new(Code::NoPool, message)
        })?;
        Ok(true)
    }

    /// Whether this review is waiting for the worker, or with it.
    pub fn has(&self, review: &Review) -> Result<bool, Error> {
        let jobs = self.broker.background_jobs()?;
        Ok(jobs.iter().any(|job| job.review_id == review.id))
    }

    /// The last warnings and errors of workers, since a job was sent to an empty queue. Why a review
    /// got no verdict is its [`needs_person`](Review::needs_person).
    pub fn problems(&self) -> Result<Vec<String>, Error> {
        let log = self.log()?;
        let bytes = match fs::read(&log) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(Error::io(&log))?,
        };
        let mut problems: Vec<String> = Vec::new();
        for line in String::from_utf8_lossy(&bytes).lines().rev() {
            let is_new = !line.trim().is_empty() && problems.iter().all(|known| known != line);
            if is_new && problems.len() < MOST_PROBLEMS {
                problems.insert(0, line.to_owned());
            }
        }
        Ok(problems)
    }

    /// A link here could have come with a clone, and would have gdd write to some other file.
    fn log(&self) -> Result<PathBuf, Error> {
        match with_suffix(&self.database, ".worker.log") {
            path if path.is_symlink() => Err(Error::LeavesProject { path }),
            path => Ok(path),
        }
    }

    fn try_lock(&self) -> Result<Option<Lock>, Error> {
        let path = with_suffix(&self.database, ".worker.lock");
        Lock::try_acquire(&path).map_err(Error::io(&path))
    }
}

/// Whether a worker should have this variable of its starter's. Those that git sets for a hook would
/// point the peers at one commit's index. The user's choice of git's settings stays.
pub fn is_inherited(variable: &OsStr) -> bool {
    let name = variable.to_string_lossy().to_ascii_uppercase();
    let names_settings = name.starts_with("GIT_CONFIG_") && name != "GIT_CONFIG_PARAMETERS";
    names_settings || !(name.starts_with("GIT_") || name.starts_with("GITHEAD_"))
}
