//! Peers that are programs. Each call gets a process of its own.

mod acp;
mod app_server;
mod claude_code;
mod one_shot;
mod process;
mod rpc;
mod tree;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tokio::process::Command;

use self::process::Process;
use crate::call::Attempt;
use crate::environment::INSIDE_PEER;
use crate::{Answer, Error, ErrorClass, Kind};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);
/// Stands for the model in a command of the user's.
const MODEL_SLOT: &str = "{model}";

/// Agents run a prompt that starts with `/` as a command, so gdd's words always come first.
const OPENING: &str =
    "You are being consulted with read-only access. Put your whole answer in your final message.";

pub(crate) async fn ask(attempt: Attempt<'_>) -> Result<Answer, Error> {
    check_model(attempt)?;
    let unusable = |what: &str, error: io::Error| {
        Error::new(ErrorClass::BadRequest, format!("{what}: {error}"))
    };
    let scratch = tempfile::Builder::new().prefix("gdd-peer-").tempdir();
    let scratch = scratch.map_err(|error| unusable("cannot make a temporary folder", error))?;
    let folder = working_folder(attempt, scratch.path())
        .map_err(|error| unusable("cannot use its working folder", error))?;
    let mut process = command(attempt, &folder, scratch.path())
        .and_then(Process::start)
        .map_err(|error| {
            Error::new(
                ErrorClass::BinaryMissing,
                format!("cannot be started: {error}"),
            )
        })?;

    let conversation = async {
        match attempt.peer.kind() {
            Kind::Acp => acp::ask(attempt, &mut process, &folder).await,
            Kind::AppServer => app_server::ask(attempt, &mut process, &folder).await,
            Kind::ClaudeCode => claude_code::ask(attempt, &mut process).await,
            _ => one_shot::command(attempt, &mut process).await,
        }
    };
    let outcome = attempt.in_time(conversation).await.map_err(|mut error| {
        error.is_final = true;
        if error.class == ErrorClass::Timeout
            && let Some(words) = process.last_words()
        {
            error.message = format!("{}; its last output: {words}", error.message);
        }
        error
    });
    process.stop().await;
    outcome
}

/// A model that was named must be used, and a place for one must be filled.
fn check_model(attempt: Attempt<'_>) -> Result<(), Error> {
    let (peer, name) = (attempt.peer, attempt.peer.name());
    let has_slot = peer
        .definition()
        .program
        .command
        .iter()
        .any(|it| it.contains(MODEL_SLOT));
    let (problem, fix) = if has_slot && peer.model().is_none() {
        (
            "its command needs a model",
            format!("write `{name}:MODEL`, or set `peers.{name}.model`"),
        )
    } else if !has_slot && peer.kind() == Kind::Command && peer.has_other_model() {
        (
            "its command has no place for a model",
            format!("put {MODEL_SLOT} in `peers.{name}.command`"),
        )
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorClass::BadRequest, problem).with_fix(fix))
}

fn working_folder(attempt: Attempt<'_>, scratch: &Path) -> io::Result<PathBuf> {
    match &attempt.request.folder {
        Some(folder) if !attempt.peer.definition().program.empty_folder => {
            std::fs::read_dir(folder)?;
            std::path::absolute(folder)
        }
        _ => {
            let empty = std::path::absolute(scratch.join("empty"))?;
            std::fs::create_dir(&empty)?;
            Ok(empty)
        }
    }
}

fn command(attempt: Attempt<'_>, folder: &Path, scratch: &Path) -> io::Result<Command> {
    let peer = attempt.peer;
    let program = &peer.definition().program;
    let mut command = Command::new(peer.program_path().ok_or(io::ErrorKind::NotFound)?);
    let model = peer.model().unwrap_or_default();
    command.args(
        program
            .command
            .iter()
            .skip(1)
            .map(|it| it.replace(MODEL_SLOT, model)),
    );
    if let Some((flag, model)) = program.model_flag.as_ref().zip(peer.model()) {
        command.args([flag, model]);
    }
    for argument in &program.arguments {
        match (argument.as_str(), &program.policy) {
            ("{policy}", Some(policy)) => {
                let path = std::path::absolute(scratch.join("policy.toml"))?;
                std::fs::write(&path, policy)?;
                command.arg(path)
            }
            _ => command.arg(argument),
        };
    }
    command
        .current_dir(folder)
        .env_clear()
        .envs(
            peer.environment()
                .variables
                .iter()
                .map(|(name, value)| (name, value)),
        )
        .envs(&program.variables)
        .env("PWD", folder)
        .env(INSIDE_PEER, "1");
    Ok(command)
}

/// Whether the command line already says which model to use.
fn names_model(attempt: Attempt<'_>) -> bool {
    let program = &attempt.peer.definition().program;
    program.model_flag.is_some() || program.command.iter().any(|it| it.contains(MODEL_SLOT))
}

/// The folder that a peer may read but does not start in.
fn project_elsewhere(attempt: Attempt<'_>) -> Option<PathBuf> {
    let program = &attempt.peer.definition().program;
    let folder = attempt
        .request
        .folder
        .as_ref()
        .filter(|_| program.empty_folder)?;
    std::path::absolute(folder).ok()
}

fn whole_prompt(attempt: Attempt<'_>) -> String {
    let opening =
        (attempt.peer.kind() != Kind::Command).then(|| match project_elsewhere(attempt) {
            Some(project) => format!(
                "{OPENING} The project's files are in {}, not in your working folder.",
                project.display()
            ),
            None => OPENING.to_owned(),
        });
    let request = attempt.request;
    let parts = [
        opening.as_deref(),
        request.system.as_deref(),
        Some(&request.prompt),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

async fn handshake<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(HANDSHAKE_TIMEOUT, work)
        .await
        .unwrap_or_else(|_| {
            let message = format!(
                "it did not finish starting within {} s",
                HANDSHAKE_TIMEOUT.as_secs()
            );
            Err(Error::new(ErrorClass::Timeout, message))
        })
}

fn client_info() -> Value {
    serde_json::json!({"name": "gdd", "version": env!("CARGO_PKG_VERSION")})
}

/// The message inside an API's error body that a program passed on whole.
fn unwrapped(said: &str) -> String {
    let body: Value = serde_json::from_str(said).unwrap_or_default();
    body["error"]["message"].as_str().unwrap_or(said).to_owned()
}

/// Programs often report an API's error only as prose: a known phrase, or an HTTP status.
fn class_of_text(text: &str) -> Option<ErrorClass> {
    const PHRASES: [(&str, ErrorClass); 13] = [
        ("usage limit", ErrorClass::Quota),
        ("insufficient_quota", ErrorClass::Quota),
        ("exceeded your current quota", ErrorClass::Quota),
        ("daily quota", ErrorClass::Quota),
        ("credit balance", ErrorClass::Quota),
        ("not logged in", ErrorClass::Auth),
        ("please run /login", ErrorClass::Auth),
        ("authentication required", ErrorClass::Auth),
        ("authentication failed", ErrorClass::Auth),
        ("invalid api key", ErrorClass::Auth),
        ("prompt is too long", ErrorClass::ContextOverflow),
        ("maximum context length", ErrorClass::ContextOverflow),
        ("rate limit", ErrorClass::RateLimited),
    ];
    let text = text.to_lowercase();
    if let Some((_, class)) = PHRASES.iter().find(|(phrase, _)| text.contains(phrase)) {
        return Some(*class);
    }
    let words = text
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let before = std::iter::once("error").chain(words.clone());
    before.zip(words).find_map(|(before, word)| {
        let status = word
            .parse()
            .ok()
            .filter(|status| (400..600).contains(status))?;
        matches!(before, "error" | "http" | "status").then(|| ErrorClass::of_status(status))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_status_or_a_whole_phrase_gives_a_class() {
        assert_eq!(class_of_text("401 Incorrect key"), Some(ErrorClass::Auth));
        assert_eq!(
            class_of_text("failed (HTTP 404)."),
            Some(ErrorClass::ModelGone)
        );
        assert_eq!(
            class_of_text("Last error: 503 busy"),
            Some(ErrorClass::Transient)
        );
        assert_eq!(class_of_text("failed to generate, at line 401"), None);
    }
}
