//! Derives chain rows, rewards and learnings from the broker's audit log, each exactly once.
//!
//! Each [`Sink`] has a bookmark in the database. It takes a batch of events, and then its bookmark
//! moves. A process that dies in between leaves the batch to be taken again, so every sink knows
//! an event that it has seen: by a row's id, or by a cursor stored in the same write.

mod batch;
mod choice;
mod describe_event;
mod lessons;
pub(crate) mod rewards;
pub(crate) mod rows;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use gdd_files::Lock;
use gdd_review_broker::{Bookmark, Broker};

use self::batch::Batch;
pub(crate) use self::choice::Chooser;
pub(crate) use self::describe_event::{excerpt, row_id};
use crate::warn::Warn;
use crate::{Error, Project};

/// How often a running process looks at the log. Longer makes larger, cheaper batches.
const INTERVAL: Duration = Duration::from_millis(250);
/// How long to wait for another process's lock. What is left is processed next time.
const LOCK_WAIT: Duration = Duration::from_secs(3);

/// Where events go. One that fails holds up no other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sink {
    Rows,
    Rewards,
    Learnings,
    Sessions,
}

impl Sink {
    const ALL: [Sink; 4] = [Sink::Rows, Sink::Rewards, Sink::Learnings, Sink::Sessions];

    /// The name of its bookmark.
    fn name(self) -> &'static str {
        match self {
            Sink::Rows => "chain rows",
            Sink::Rewards => "rewards",
            Sink::Learnings => "learnings",
            Sink::Sessions => "sessions",
        }
    }

    /// Consumes the batch, and returns the note for the next time.
    fn consume(
        self,
        to: &Learner,
        batch: &Batch,
        note: Option<&str>,
    ) -> Result<Option<String>, Error> {
        let (cards, now) = (to.project.cards(), jiff::Timestamp::now());
        let since = note.and_then(|it| it.parse().ok()).unwrap_or(0);
        Ok(Some(match self {
            Sink::Rows => rows::append(&to.project.chain()?, batch, note)?,
            Sink::Rewards => {
                rewards::record(&to.project, &to.broker, batch, &to.warn)?;
                return Ok(None);
            }
            Sink::Learnings => {
                let learnings = lessons::learnings(batch);
                let next = cards.copy_learnings(&learnings, since, now)?;
                let is_rewritten = !cards.forget(&lessons::undone(batch))?.is_empty();
                if is_rewritten { 0 } else { next }.to_string()
            }
            Sink::Sessions => {
                let sessions = lessons::sessions(batch);
                cards.copy_sessions(&sessions, since, now)?.to_string()
            }
        }))
    }
}

/// Turns what happens in reviews into a project's chain rows, rewards and learnings.
///
/// Any number of processes may run one on the same database, and may be killed at any moment.
#[derive(Debug, Clone)]
pub struct Learner {
    project: Project,
    broker: Broker,
    warn: Warn,
}

impl Learner {
    /// A learner that tells `warn` of each failure, on every try. Nothing is lost by one: the
    /// events stay in the log.
    pub fn new(
        project: Project,
        broker: Broker,
        warn: impl Fn(&str) + Send + Sync + 'static,
    ) -> Learner {
        let warn = Warn::new(warn);
        Learner {
            project,
            broker,
            warn,
        }
    }

    /// Processes everything that the log holds now. With nothing new, it only reads the bookmarks.
    pub fn catch_up(&self) {
        self.process_or_warn();
    }

    /// Keeps processing on a thread of its own, and once more when the result is dropped.
    pub fn follow(self) -> Following {
        let (stop, stopped) = mpsc::channel::<()>();
        let learner = self.clone();
        let work = move || {
            let mut pause = INTERVAL;
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                pause = INTERVAL * if learner.process_or_warn() { 1 } else { 8 };
            }
        };
        let thread = std::thread::Builder::new().name("learner".to_owned());
        Following {
            // Without a thread, everything is still processed at the end.
            running: thread.spawn(work).ok().map(|thread| (stop, thread)),
            learner: self,
        }
    }

    /// The id of a review's latest chain row, from which a walk tells its story.
    pub fn latest_row(&self, review_id: &str) -> Result<String, Error> {
        Ok(row_id(&self.broker.review(review_id)?))
    }

    /// Returns whether all went well.
    fn process_or_warn(&self) -> bool {
        self.process_events().unwrap_or_else(|error| {
            (self.warn).say(format!("nothing is learned from reviews for now: {error}"));
            false
        })
    }

    fn process_events(&self) -> Result<bool, Error> {
        let goal = self.broker.cursor()?;
        let mut sinks = Sink::ALL.to_vec();
        if self.lagging(&sinks, goal)?.is_empty() {
            return Ok(true);
        }
        self.project.hide_state_or_warn(&|text| self.warn.say(text));
        let Some(_alone) = self.lock()? else {
            return Ok(false);
        };
        loop {
            let lagging = self.lagging(&sinks, goal)?;
            if lagging.is_empty() {
                return Ok(sinks == Sink::ALL);
            }
            let (mut batches, mut moved) = (BTreeMap::new(), Vec::new());
            for (sink, mut place) in lagging {
                let batch = match batches.entry(place.event) {
                    Entry::Occupied(shared) => shared.into_mut(),
                    Entry::Vacant(free) => {
                        free.insert(Batch::read(&self.project, &self.broker, place.event)?)
                    }
                };
                match sink.consume(self, batch, place.note.as_deref()) {
                    Ok(note) => {
                        (place.event, place.note) = (batch.last_event().unwrap_or(goal), note);
                        moved.push((sink.name(), place));
                    }
                    Err(error) => {
                        let what = sink.name();
                        (self.warn).say(format!("the {what} of reviews must wait: {error}"));
                        sinks.retain(|other| *other != sink);
                    }
                }
            }
            if !moved.is_empty() {
                self.broker.set_bookmarks(&moved)?;
            }
        }
    }

    fn lagging(&self, sinks: &[Sink], goal: i64) -> Result<Vec<(Sink, Bookmark)>, Error> {
        let mut lagging = Vec::new();
        for &sink in sinks {
            let place = self.broker.bookmark(sink.name())?;
            lagging.extend((place.event < goal).then_some((sink, place)));
        }
        Ok(lagging)
    }

    /// The right to process events, or `None` if another process has kept it too long.
    fn lock(&self) -> Result<Option<Lock>, Error> {
        let path = match self.broker.path() {
            Some(database) => gdd_files::with_suffix(database, ".learner.lock"),
            None => self.project.state_path(".design/learner.lock")?,
        };
        let started = Instant::now();
        loop {
            let lock = Lock::try_acquire(&path).map_err(Error::io(&path))?;
            if lock.is_some() || started.elapsed() > LOCK_WAIT {
                return Ok(lock);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

/// A [`Learner`] at work. Dropping it processes what is left.
#[derive(Debug)]
#[must_use]
#[doc(alias = "worker")]
pub struct Following {
    learner: Learner,
    running: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Drop for Following {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
        self.learner.catch_up();
    }
}
