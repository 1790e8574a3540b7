//! Runs a command of the user's that is no peer, for what it prints.

use std::time::Duration;

use tokio::process::Command;

use super::process::Process;
use crate::environment::{Environment, INSIDE_PEER};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const OUTPUT_LIMIT: usize = 64 << 10;

/// The command's stdout, or what went wrong, in words that repeat nothing that it printed.
///
/// It starts in an empty folder, where a repository cannot supply its scripts or its settings.
pub(crate) async fn output_of(
    words: &[String],
    environment: &Environment,
) -> Result<String, String> {
    let unstarted = |error| format!("could not be started ({error})");
    let (program, arguments) = words.split_first().ok_or("is empty")?;
    let program = environment.find_program(program).ok_or("was not found")?;
    let folder = tempfile::tempdir().map_err(unstarted)?;
    let mut command = Command::new(program);
    command
        .args(arguments)
        .current_dir(&folder)
        .env_clear()
        .envs(environment.variables.iter().cloned())
        .env("PWD", folder.path())
        .env(INSIDE_PEER, "1");
    let mut process = Process::start(command).map_err(unstarted)?;
    process.close_stdin();
    tokio::time::timeout(TIME_LIMIT, read_to_exit(&mut process))
        .await
        .unwrap_or_else(|_| Err(format!("did not end within {} s", TIME_LIMIT.as_secs())))
}

async fn read_to_exit(process: &mut Process) -> Result<String, String> {
    let mut output = Vec::new();
    let unread = |_| "could not be read";
    while !process
        .read(&mut output, false)
        .await
        .map_err(unread)?
        .is_empty()
    {
        if output.len() > OUTPUT_LIMIT {
            return Err(format!("printed over {} KiB", OUTPUT_LIMIT >> 10));
        }
    }
    match process.wait().await {
        Some(status) if status.success() => Ok(String::from_utf8_lossy(&output).into_owned()),
        Some(status) => Err(format!("failed ({status})")),
        None => Err("failed".to_owned()),
    }
}
