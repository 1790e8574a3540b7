//! `gdd ask`: one prompt to one peer.

use std::io::{BufRead, IsTerminal};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use gdd_peer_registry::{Answer, Error, Peer, Progress, Request};
use gdd_tandem::{NoPeer, Peers};
use serde_json::{Value, json};

use crate::context::{Context, text_argument};
use crate::failure::{Exit, Failure};
use crate::{Outcome, peers, ui};

const PROMPT_LIMIT_MIB: u64 = 32;
/// Agents' shells often leave stdin open and silent, so its start is not waited for longer.
const STDIN_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    who: Who,

    /// Give up after this long, start-up and retries included
    #[arg(long, value_name = "SECS", default_value = "300", value_parser = peers::seconds)]
    timeout: Duration,

    /// The prompt, or - for stdin. Text that is piped in is added to it
    prompt: String,
}

#[derive(Debug, clap::Args)]
#[group(multiple = false)]
struct Who {
    /// Ask this peer, written NAME or NAME:MODEL, whether or not it is enabled. The default is the
    /// first enabled peer
    #[arg(long)]
    peer: Option<String>,

    /// Ask the first enabled peer that claims this role
    #[arg(long)]
    role: Option<String>,

    /// Ask the peer in this agent's `delegate_to`
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

pub(crate) fn run(args: Args, context: &Context) -> Outcome {
    let prompt = whole_prompt(&args.prompt, args.timeout)?;
    if prompt.trim().is_empty() {
        return Err(Failure::new("the prompt is empty"));
    }
    let request = Request::new(prompt)
        .folder(context.project.root())
        .timeout(args.timeout);
    let peers = peers::load(context)?;
    let Who { peer, role, agent } = args.who;
    if let Some(agent) = agent {
        return delegate(&agent, &peers, request, context);
    }
    let peer = match (peer, role) {
        (Some(peer), _) => peers.named(&peer)?,
        (None, None) => peers.first_enabled()?,
        (None, Some(role)) => match peers.for_role(&role) {
            Ok(peer) => peer,
            Err(reason) => return report_no_peer(&reason, context),
        },
    };
    report(&peer, &call(&peer, request)?, Value::Null, context)
}

fn whole_prompt(argument: &str, timeout: Duration) -> Result<String, Failure> {
    if argument == "-" || std::io::stdin().is_terminal() {
        return text_argument(argument, PROMPT_LIMIT_MIB);
    }
    let piped = piped_text(timeout)?;
    if piped.trim().is_empty() {
        return Ok(argument.to_owned());
    }
    Ok(format!("{argument}\n\n{piped}"))
}

fn piped_text(timeout: Duration) -> Result<String, Failure> {
    let (began, beginning) = mpsc::channel();
    let (ended, ending) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let has_text = (std::io::stdin().lock().fill_buf()).is_ok_and(|bytes| !bytes.is_empty());
        if began.send(has_text).is_ok() && has_text {
            let _ = ended.send(text_argument("-", PROMPT_LIMIT_MIB));
        }
    })?;
    match beginning.recv_timeout(STDIN_PATIENCE) {
        Ok(true) => ending.recv_timeout(timeout).map_err(|_| {
            Failure::new(format!(
                "stdin did not end within {} s",
                timeout.as_secs_f32()
            ))
            .hint("raise --timeout, or keep stdin out of the prompt with `< /dev/null`")
        })?,
        Ok(false) => Ok(String::new()),
        Err(_) => {
            ui::warn(format!(
                "stdin was silent for {} s, so it is left out; `gdd ask -` waits for it",
                STDIN_PATIENCE.as_secs()
            ));
            Ok(String::new())
        }
    }
}

fn delegate(name: &str, peers: &Peers, request: Request, context: &Context) -> Outcome {
    let agents = context.project.agents();
    agents.warnings().iter().for_each(ui::warn);
    let agent = agents.get(name).ok_or_else(|| {
        Failure::new(format!("there is no agent named `{name}`"))
            .hint("an agent is a Markdown file with that `name` in agents/ or .claude/agents/")
    })?;
    let settings = context.project.routing_settings()?;
    settings.warnings().iter().for_each(ui::warn);
    context.prepare_state();
    let mut bandit = context.project.bandit()?;
    let assigned = peers.assign(agent, &mut bandit, &settings);
    bandit.take_warnings().iter().for_each(ui::warn);
    let assignment = match assigned {
        Err(gdd_tandem::Error::NoPeer(reason)) => return report_no_peer(&reason, context),
        assigned => assigned?,
    };

    let outcome = call(assignment.peer(), assignment.shape(request))?;
    if let Err(error) = assignment.record_call(outcome.as_ref(), &mut bandit) {
        ui::warn(format!("the outcome was not recorded: {error}"));
    }
    let routing = json!(assignment.decision());
    report(assignment.peer(), &outcome, routing, context)
}

fn report_no_peer(reason: &NoPeer, context: &Context) -> Outcome {
    if context.json {
        let error = json!({"class": "no_peer", "message": reason.to_string(), "fix": null});
        ui::json(&json!({
            "peer": null, "model": null, "text": null, "usage": null, "cost_usd": null,
            "cost_is_estimate": false, "latency_ms": null, "truncated": false, "error": error,
        }))?;
    }
    Err(Failure::new(reason)
        .hint("do this work locally")
        .exit(Exit::Undecided))
}

/// Shows a live line on a terminal, and elsewhere only the retries.
fn call(peer: &Peer, request: Request) -> Result<Result<Answer, Error>, Failure> {
    let (spinner, name) = (ui::Spinner::new(), ui::one_line(&peer.to_string(), 80));
    spinner.glimpse(format!("Asking {name}"));
    let written = AtomicUsize::new(0);
    let request = request
        .stream(std::io::stderr().is_terminal())
        .on_progress(move |progress| match progress {
            Progress::Text(text) => {
                let more = text.chars().count();
                let total = written.fetch_add(more, Ordering::Relaxed) + more;
                spinner.glimpse(format!("{name} is writing, {total} characters"));
            }
            Progress::Status(status) => {
                spinner.glimpse(format!("{name}: {}", ui::one_line(status, 200)))
            }
            Progress::Retrying { error, delay, .. } => {
                written.store(0, Ordering::Relaxed);
                spinner.warn(format!(
                    "{error}; trying again in {:.0} s",
                    delay.as_secs_f32()
                ));
            }
            _ => {}
        });
    peers::run(async move { Ok(peer.ask(&request).await) })
}

fn report(
    peer: &Peer,
    outcome: &Result<Answer, Error>,
    routing: Value,
    context: &Context,
) -> Outcome {
    if context.json {
        let mut result = peers::outcome_json(peer, outcome);
        if !routing.is_null() {
            result["routing"] = routing;
        }
        ui::json(&result)?;
    }
    let answer = outcome.as_ref().map_err(peers::failure)?;
    answer.warnings().iter().for_each(ui::warn);
    if !context.json {
        ui::out(ui::safe(answer.text()).trim_end())?;
        ui::status(ui::paint(
            ui::DIM,
            format!("{}: {}", peer.name(), peers::spending(answer)),
        ));
    }
    if answer.is_truncated() {
        let message = format!("{peer}: the answer was cut off at the model's output limit");
        return Err(Failure::new(message).exit(Exit::Undecided));
    }
    Ok(Exit::Done)
}
