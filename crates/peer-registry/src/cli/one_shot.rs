//! Programs that read a prompt to its end, answer and exit.

use super::invocation::whole_prompt;
use super::process::Process;
use crate::attempt::Attempt;
use crate::{Answer, Error, Progress};

pub(super) async fn command(attempt: Attempt<'_>, process: &mut Process) -> Result<Answer, Error> {
    let (succeeded, text) = run(attempt, process, true).await?;
    if !succeeded {
        return Err(process.exit_error(&text).await);
    }
    Ok(Answer {
        text,
        ..Answer::default()
    })
}

/// Whether the program succeeded, and its stdout.
pub(super) async fn run(
    attempt: Attempt<'_>,
    process: &mut Process,
    is_answer: bool,
) -> Result<(bool, String), Error> {
    process.send(whole_prompt(attempt).into_bytes());
    process.close_stdin();
    let mut output = Vec::new();
    while let more @ [_, ..] = process.read(&mut output, false).await? {
        if is_answer && attempt.request.listener().is_some() {
            attempt.report(Progress::Text(&String::from_utf8_lossy(more)));
        }
    }
    let succeeded = process.wait().await.is_some_and(|status| status.success());
    Ok((succeeded, String::from_utf8_lossy(&output).into_owned()))
}
