//! What every command that asks a peer shares.

use std::time::Duration;

use gdd_peer_registry::{Answer, Error, Peer};
use gdd_tandem::Peers;
use serde_json::{Value, json};

use crate::context::{Context, block_on, interrupted};
use crate::failure::{Exit, Failure};

/// The registry and the allowlist, from this process's environment and the user's settings.
/// Every call is held to the budget, and leaves rows in the ledger and the event chain.
pub(crate) fn load(context: &Context) -> Result<Peers, Failure> {
    let user = context.user_config()?;
    let peers = Peers::load(&context.project, user.as_ref(), std::env::vars_os())?;
    Ok(peers
        .on_warning(crate::ui::warn_once)
        .with_chain_rows(|error| crate::ui::warn(format!("while logging a peer call: {error}"))))
}

/// A failed call with its class and its fix. A peer that fails decides nothing, so this exits 3.
pub(crate) fn failure(error: &Error) -> Failure {
    let failure = Failure::new(format!("{error} [{}]", error.class())).exit(Exit::Undecided);
    error.fix().into_iter().fold(failure, Failure::hint)
}

/// Runs work that asks peers. Ctrl-C or SIGTERM drops it, which ends their processes.
pub(crate) fn run<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    block_on(async {
        let interrupted = interrupted()?;
        tokio::select! {
            result = work => result,
            () = interrupted => Err(Failure::new("interrupted").exit(Exit::Undecided)),
        }
    })
}

/// Parses the value of a `--timeout`.
pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit
        .filter(|limit| !limit.is_zero())
        .ok_or("expected a number of seconds above 0")
}

/// The model, the time, the tokens and the cost, as far as they are known.
pub(crate) fn spending(answer: &Answer) -> String {
    let tokens = answer.usage().map_or("usage unknown".to_owned(), |usage| {
        format!(
            "{} tokens in, {} out",
            usage.input_tokens, usage.output_tokens
        )
    });
    let about = if answer.cost_is_estimate() { "~" } else { "" };
    let parts = [
        answer.model().map(|model| crate::ui::one_line(model, 80)),
        Some(format!("{:.1} s", answer.latency().as_secs_f32())),
        Some(tokens),
        answer.cost_usd().map(|cost| format!("{about}${cost:.4}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// One call, with the same keys whether or not it worked.
pub(crate) fn outcome_json(peer: &Peer, outcome: &Result<Answer, Error>) -> Value {
    let reply = outcome.as_ref().map_or_else(Error::reply, Some);
    let error = outcome.as_ref().err().map(|error| {
        json!({"class": error.class().as_str(), "message": error.message(), "fix": error.fix()})
    });
    json!({
        "peer": peer.name(),
        "model": reply.map_or(peer.model(), Answer::model),
        "text": outcome.as_ref().ok().map(Answer::text),
        "usage": reply.and_then(Answer::usage),
        "cost_usd": reply.and_then(Answer::cost_usd),
        "cost_is_estimate": reply.is_some_and(Answer::cost_is_estimate),
        "latency_ms": reply.map(|reply| reply.latency().as_millis()),
        "truncated": reply.is_some_and(Answer::is_truncated),
        "error": error,
    })
}
