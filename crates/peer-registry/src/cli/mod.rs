//! Peers that are programs. Each call gets a process of its own.

mod acp;
mod app_server;
mod claude_code;
mod failure;
mod helper;
mod invocation;
mod one_shot;
mod process;
mod rpc;

use std::io;

pub(crate) use self::helper::output_of;
use self::invocation::{check_model, command, working_folder};
use self::process::Process;
use crate::attempt::Attempt;
use crate::{Answer, Error, ErrorClass, Kind};

pub(crate) async fn ask(attempt: Attempt<'_>) -> Result<Answer, Error> {
    check_model(attempt)?;
    let unusable = |what: &str, error: io::Error| {
        Error::new(ErrorClass::BadRequest, format!("{what}: {error}"))
    };
    let scratch = tempfile::Builder::new().prefix("gdd-peer-").tempdir();
    let scratch = scratch.map_err(|error| unusable("cannot make a temporary folder", error))?;
    let folder = working_folder(attempt, scratch.path())
        .map_err(|error| unusable("cannot use its working folder", error))?;
    let options = match attempt.peer.kind() {
        Kind::ClaudeCode => claude_code::options(attempt.request.effort, attempt.schema)?,
        _ => Vec::new(),
    };
    let mut process = command(attempt, &options, &folder, scratch.path())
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
    let outcome = attempt
        .with_deadline(conversation)
        .await
        .map_err(|mut error| {
            error.is_final = true;
            if error.class == ErrorClass::Timeout
                && let Some(words) = process.stderr_tail()
            {
                error.message = format!("{}; its last output: {words}", error.message);
            }
            error
        });
    process.stop().await;
    outcome
}
