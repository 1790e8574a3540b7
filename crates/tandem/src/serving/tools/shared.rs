//! What the tools share: their state, their time limits and their errors.

use std::collections::{HashMap, VecDeque};
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gdd_review_broker::mcp::{Tool, Tools};
use gdd_review_broker::{Code, Error};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::{NoPeer, Peers, Service};

/// How long a call waits for its work before it hands back an id to poll.
const LONGEST_WAIT: Duration = Duration::from_secs(40);
/// No call takes longer: some clients drop one after a minute.
const DEADLINE: Duration = Duration::from_secs(48);

pub(super) type Answer = Result<Value, Error>;

/// Each question's answer so far, oldest first.
pub(super) type Questions = VecDeque<watch::Receiver<Value>>;

/// The reviews that these tools look after, each with the last run that they started for it.
pub(super) type Turns = HashMap<String, Option<Turn>>;

pub(super) struct Turn {
    /// The proposal, and how many verdicts there were. Each such pair is paid for once.
    pub(super) occasion: (i64, usize),
    /// Why there is no verdict, should the review be pending once the run is over.
    pub(super) ended: Option<String>,
}

/// What the tools share. No task holds it, so dropping it ends them.
pub(super) struct ToolState {
    pub(super) service: Service,
    /// The broker's tools as they were.
    pub(super) broker_tools: Tools,
    pub(super) manages_all: bool,
    pub(super) tasks: Mutex<JoinSet<()>>,
    pub(super) turns: Arc<Mutex<Turns>>,
    pub(super) questions: Mutex<Questions>,
    pub(super) reviewer_slots: Arc<Semaphore>,
    pub(super) council_slots: Arc<Semaphore>,
}

impl ToolState {
    /// A tool that answers in time. `run` is told until when it may wait.
    pub(super) fn tool<A, F>(
        self: &Arc<Self>,
        name: &str,
        description: &str,
        run: fn(Arc<ToolState>, A, Instant) -> F,
    ) -> Tool
    where
        A: DeserializeOwned + JsonSchema + 'static,
        F: Future<Output = Answer> + Send + 'static,
    {
        let state = self.clone();
        Tool::new(name, description, move |arguments| {
            with_deadline(run(state.clone(), arguments, Instant::now() + LONGEST_WAIT))
        })
    }

    pub(super) async fn unblock<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&ToolState) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let state = self.clone();
        self.service.broker.unblock(move |_| work(&state)).await
    }

    pub(super) fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = lock(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(work);
    }
}

pub(super) async fn with_deadline(call: impl Future<Output = Answer>) -> Answer {
    let late = |_| {
        let seconds = DEADLINE.as_secs();
        let message = format!("git or the disk took more than {seconds} seconds; call again");
        Error::new(Code::Storage, message)
    };
    tokio::time::timeout(DEADLINE, call).await.map_err(late)?
}

pub(super) fn refuse(why: impl Display) -> Error {
    Error::new(Code::InvalidArgument, why)
}

/// Enabling a peer is the user's consent, so the caller is not simply handed the command.
pub(super) fn no_peer(peers: &Peers, reason: &NoPeer) -> Error {
    let enabled = peers.enabled();
    let names: Vec<&str> = enabled.iter().map(|peer| peer.name()).collect();
    refuse(format!(
        "{reason}. Only the user may enable a peer. Enabled now: [{}]",
        names.join(", ")
    ))
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A blank argument is a missing one: models fill in what a schema offers.
pub(super) fn non_blank(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// The moment until which a call waits, given its `wait` argument.
pub(super) fn wait_until(wait: Option<bool>, until: Instant) -> Instant {
    match wait {
        Some(false) => Instant::now(),
        _ => until,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_call_that_is_stuck_is_answered_within_50_seconds() {
        let start = Instant::now();
        let answer = with_deadline(std::future::pending()).await;
        assert_eq!(answer.unwrap_err().code(), Code::Storage);
        assert!(start.elapsed() < Duration::from_secs(50));
    }
}
