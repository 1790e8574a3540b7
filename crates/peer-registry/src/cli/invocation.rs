//! What a program is given: its command line, its folder and its prompt.
//!
//! A peer that would obey a project's own settings starts in an empty folder, and is told where
//! the project is. qwen needs that even in its safe mode, where it still reads a project's .env
//! file.

use std::io;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::attempt::Attempt;
use crate::environment::INSIDE_PEER;
use crate::{Error, ErrorClass, Kind, template};

/// Stands for the model in a command of the user's.
const MODEL_SLOT: &str = "{model}";

/// Agents run a prompt that starts with `/` as a command, so gdd's words always come first.
const OPENING: &str =
    "You are being consulted with read-only access. Put your whole answer in your final message.";

/// A model that was named must be used, and a place for one must be filled.
pub(super) fn check_model(attempt: Attempt<'_>) -> Result<(), Error> {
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

pub(super) fn working_folder(attempt: Attempt<'_>, scratch: &Path) -> io::Result<PathBuf> {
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

pub(super) fn command(
    attempt: Attempt<'_>,
    options: &[String],
    folder: &Path,
    scratch: &Path,
) -> io::Result<Command> {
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
    let own_variables = program.own_variables.iter();
    let json_variables = program.json_variables.iter();
    command
        .args(options)
        .current_dir(folder)
        .env_clear()
        .envs(peer.environment().for_program(&program.key_env))
        .envs(
            own_variables.map(|(name, value)| (name, template::expand(value, peer.environment()))),
        )
        .envs(&program.variables)
        .envs(json_variables.map(|(name, value)| (name, value.to_string())))
        .env("PWD", folder)
        .env(INSIDE_PEER, "1");
    Ok(command)
}

/// Whether the command line already says which model to use.
pub(super) fn names_model(attempt: Attempt<'_>) -> bool {
    let program = &attempt.peer.definition().program;
    program.model_flag.is_some() || program.command.iter().any(|it| it.contains(MODEL_SLOT))
}

/// The folder that a peer may read but does not start in.
pub(super) fn project_elsewhere(attempt: Attempt<'_>) -> Option<PathBuf> {
    let program = &attempt.peer.definition().program;
    let folder = attempt
        .request
        .folder
        .as_ref()
        .filter(|_| program.empty_folder)?;
    std::path::absolute(folder).ok()
}

pub(super) fn whole_prompt(attempt: Attempt<'_>) -> String {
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
