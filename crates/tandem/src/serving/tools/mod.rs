//! The MCP tools that span gdd's libraries, to be added to the broker's own.
//!
//! | Tool | Does |
//! |---|---|
//! | `review_changes` | Takes a change from git, proposes it, and sees that someone reviews it |
//! | `ask_peer`, `get_peer_answer` | Put one prompt to an enabled peer |
//! | `deliberate`, `get_deliberation` | Put a question to the council |
//! | `get_peer_cards` | Reads the user's standing guidance |

mod ask;
mod changes;
mod deliberate;
mod dispatch;

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gdd_review_broker::mcp::{Tool, Tools};
use gdd_review_broker::{Code, Error, Role};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::{NoPeer, Peers, Service};

/// How long a call waits for its work before it hands back an id to poll.
const PATIENCE: Duration = Duration::from_secs(40);
/// No call takes longer: some clients drop one after a minute.
const DEADLINE: Duration = Duration::from_secs(48);

type Answer = Result<Value, Error>;

/// The broker's tools and these, or one role's share of them.
pub(crate) fn all(service: &Service, role: Option<Role>) -> Tools {
    let tools = Tools::new(service.broker.clone());
    let desk = Arc::new(Desk {
        service: service.clone(),
        plain: tools.clone(),
        attends_all: role == Some(Role::Proposer),
        tasks: Mutex::default(),
        turns: Arc::default(),
        questions: Mutex::default(),
        seats: Arc::new(Semaphore::new(dispatch::AT_ONCE)),
        sittings: Arc::new(Semaphore::new(deliberate::AT_ONCE)),
    });
    let cards = desk.tool(
        "get_peer_cards",
        "The user's standing guidance on how they work.",
        cards,
    );
    let added = (dispatch::status_tool(&desk).into_iter())
        .chain([changes::tool(&desk), cards.read_only()])
        .chain(ask::tools(&desk))
        .chain(deliberate::tools(&desk));
    let tools = added.fold(tools, Tools::with_tool);
    role.into_iter().fold(tools, Tools::for_role)
}

/// What the tools share. No task holds it, so dropping it ends them.
struct Desk {
    service: Service,
    /// The broker's tools as they were.
    plain: Tools,
    attends_all: bool,
    tasks: Mutex<JoinSet<()>>,
    turns: Arc<Mutex<dispatch::Turns>>,
    questions: Mutex<ask::Questions>,
    seats: Arc<Semaphore>,
    sittings: Arc<Semaphore>,
}

impl Desk {
    /// A tool that answers in time. `run` is told until when it may wait.
    fn tool<A, F>(
        self: &Arc<Self>,
        name: &str,
        description: &str,
        run: fn(Arc<Desk>, A, Instant) -> F,
    ) -> Tool
    where
        A: DeserializeOwned + JsonSchema + 'static,
        F: Future<Output = Answer> + Send + 'static,
    {
        let desk = self.clone();
        Tool::new(name, description, move |arguments| {
            in_time(run(desk.clone(), arguments, Instant::now() + PATIENCE))
        })
    }

    async fn unblock<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Desk) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let desk = self.clone();
        self.service.broker.unblock(move |_| work(&desk)).await
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let mut tasks = lock(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(work);
    }
}

async fn in_time(call: impl Future<Output = Answer>) -> Answer {
    let late = |_| {
        let seconds = DEADLINE.as_secs();
        let message = format!("git or the disk took more than {seconds} seconds; call again");
        Error::new(Code::Storage, message)
    };
    tokio::time::timeout(DEADLINE, call).await.map_err(late)?
}

fn refuse(why: impl Display) -> Error {
    Error::new(Code::InvalidArgument, why)
}

/// Enabling a peer is the user's consent, so the caller is not simply handed the command.
fn no_peer(peers: &Peers, reason: &NoPeer) -> Error {
    let enabled = peers.enabled();
    let names: Vec<&str> = enabled.iter().map(|peer| peer.name()).collect();
    refuse(format!(
        "{reason}. Only the user may enable a peer. Enabled now: [{}]",
        names.join(", ")
    ))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A blank argument is a missing one: models fill in what a schema offers.
fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// The moment until which a call waits, given its `wait` argument.
fn waiting(wait: Option<bool>, until: Instant) -> Instant {
    match wait {
        Some(false) => Instant::now(),
        _ => until,
    }
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

async fn cards(desk: Arc<Desk>, _: Nothing, _: Instant) -> Answer {
    desk.unblock(|desk| {
        let guidance = desk.service.project.cards().guidance();
        Ok(json!({"guidance": guidance.map_err(|error| Error::new(Code::Storage, error))?}))
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_call_that_is_stuck_is_answered_within_50_seconds() {
        let start = Instant::now();
        let answer = in_time(std::future::pending()).await;
        assert_eq!(answer.unwrap_err().code(), Code::Storage);
        assert!(start.elapsed() < Duration::from_secs(50));
    }
}
