//! `ask_peer` and `get_peer_answer`. Answers are kept in memory, for as long as the server runs.

use std::sync::Arc;
use std::time::Duration;

use gdd_peer_registry::{Peer, Request};
use gdd_review_broker::mcp::Tool;
use gdd_review_broker::{Code, Error, Role};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::shared::{Answer, Questions, ToolState, lock, no_peer, non_blank, refuse, wait_until};
use crate::{NoPeer, Peers};

const CALL_LIMIT: Duration = Duration::from_secs(300);
const PROMPT_LIMIT: usize = 1 << 20;
/// A caller that asks again in place of polling must not drain a quota.
const AT_ONCE: usize = 4;
const KEPT: usize = 64;

pub(super) fn tools(state: &Arc<ToolState>) -> [Tool; 2] {
    let ask = state.tool(
        "ask_peer",
        "Put a prompt to another model, read-only. It sees none of this conversation. Waits up to \
         40 s. While the status is running, call get_peer_answer.",
        ask,
    );
    let get = state.tool(
        "get_peer_answer",
        "Wait up to 40 s for a peer's answer.",
        get,
    );
    [ask, get.read_only()].map(|tool| tool.only_for(Role::Proposer))
}

#[derive(Deserialize, JsonSchema)]
struct Ask {
    prompt: String,
    /// An enabled peer, as NAME or NAME:MODEL. By default the first that is ready
    peer: Option<String>,
    /// In place of peer: the first that claims this role
    role: Option<String>,
    /// false: answer at once
    wait: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    ask_id: String,
    wait: Option<bool>,
}

fn is_running(answer: &Value) -> bool {
    answer["status"] == "running"
}

async fn ask(state: Arc<ToolState>, call: Ask, until: Instant) -> Answer {
    if call.prompt.trim().is_empty() {
        return Err(refuse("the prompt is empty"));
    } else if call.prompt.len() > PROMPT_LIMIT {
        return Err(Error::new(
            Code::TooLarge,
            "the prompt is over the limit of 1 MiB",
        ));
    }
    let (name, role) = (non_blank(call.peer), non_blank(call.role));
    let choose =
        move |state: &ToolState| choose(&state.service.host.peers().map_err(refuse)?, name, role);
    let peer = state.unblock(choose).await?;
    let request = Request::new(call.prompt)
        .folder(state.service.project.root())
        .timeout(CALL_LIMIT);

    let id = uuid::Uuid::new_v4().to_string();
    let start = json!({"ask_id": id, "status": "running", "peer": peer.name()});
    let (sender, answer) = watch::channel(start);
    admit(&mut lock(&state.questions), answer.clone())?;
    state.spawn(async move {
        let outcome = peer.ask(&request).await;
        sender.send_modify(|answer| match outcome {
            Ok(reply) => {
                let status = if reply.is_truncated() {
                    "cut_off"
                } else {
                    "complete"
                };
                (answer["status"], answer["text"]) = (json!(status), json!(reply.text()));
                (answer["model"], answer["usage"]) = (json!(reply.model()), json!(reply.usage()));
            }
            Err(error) => {
                (answer["status"], answer["class"]) =
                    (json!("failed"), json!(error.class().as_str()));
                (answer["message"], answer["fix"]) = (json!(error.message()), json!(error.fix()));
            }
        });
    });
    Ok(await_answer(answer, wait_until(call.wait, until)).await)
}

fn choose(peers: &Peers, name: Option<String>, role: Option<String>) -> Result<Peer, Error> {
    let first_ready = || {
        let mut enabled = peers.require_enabled()?;
        let ready = enabled.iter().position(|peer| peer.ready().is_ok());
        Ok::<_, NoPeer>(enabled.swap_remove(ready.unwrap_or(0)))
    };
    match (name, role) {
        (Some(_), Some(_)) => return Err(refuse("send peer or role, not both")),
        (Some(name), None) => peers.permitted(&name),
        (None, Some(role)) => peers.for_role(&role),
        (None, None) => first_ready(),
    }
    .map_err(|reason| no_peer(peers, &reason))
}

fn admit(questions: &mut Questions, new: watch::Receiver<Value>) -> Result<(), Error> {
    let running = questions.iter().filter(|it| is_running(&it.borrow()));
    let ids: Value = running.map(|it| it.borrow()["ask_id"].clone()).collect();
    if ids.as_array().is_some_and(|ids| ids.len() >= AT_ONCE) {
        let message =
            format!("{AT_ONCE} questions are running; wait for one with get_peer_answer: {ids}");
        return Err(Error::new(Code::WrongState, message));
    }
    let oldest = questions.iter().position(|it| !is_running(&it.borrow()));
    if let Some(oldest) = oldest.filter(|_| questions.len() >= KEPT) {
        questions.remove(oldest);
    }
    questions.push_back(new);
    Ok(())
}

async fn get(state: Arc<ToolState>, call: Get, until: Instant) -> Answer {
    let is_it = |it: &&watch::Receiver<Value>| it.borrow()["ask_id"] == call.ask_id;
    let answer = lock(&state.questions).iter().find(is_it).cloned();
    let answer = answer.ok_or_else(|| {
        let message =
            format!("there is no such question among this server's last {KEPT}; ask again");
        Error::new(Code::NotFound, message)
    })?;
    Ok(await_answer(answer, wait_until(call.wait, until)).await)
}

async fn await_answer(mut answer: watch::Receiver<Value>, until: Instant) -> Value {
    drop(timeout_at(until, answer.wait_for(|it| !is_running(it))).await);
    answer.borrow().clone()
}
