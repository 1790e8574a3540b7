//! The gate as other programs call it.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use gdd_review_broker::{Identity, Review};
use gdd_tandem::background::Background;
use gdd_tandem::gate::Decision;
use gdd_tandem::queue;
use serde::Deserialize;

use super::Args;
use super::report::Report;
use crate::Outcome;
use crate::context::{Context, text_argument, user_config_path};
use crate::failure::{Exit, Failure};
use crate::reviewing::by::TimeoutFlag;
use crate::reviewing::{background, settings, short};
use crate::ui;

/// Claude Code lets a command run if its hook times out, so the hook must give up first.
const DEADLINE: Duration = Duration::from_secs(45);

#[derive(Debug, Deserialize)]
struct ToolUse {
    tool_name: Option<String>,
    cwd: Option<PathBuf>,
    tool_input: serde_json::Value,
}

/// Exit status 2 blocks the command, with stderr as the reason. Any other lets it run.
pub(super) fn claude(context: Context, args: Args) -> Outcome {
    let (decision, args) = within(DEADLINE, move || Ok((tool_use(&context, &args)?, args)))?;
    match decision.filter(|decision| !decision.open) {
        None => Ok(Exit::Done),
        Some(decision) => {
            let report = Report::new(&decision, &args);
            ui::status(report.text());
            report.advise();
            Ok(Exit::Error)
        }
    }
}

fn tool_use(context: &Context, args: &Args) -> Result<Option<Decision>, Failure> {
    let unreadable = |problem: String| {
        Failure::new(format!(
            "stdin is not a PreToolUse event of Claude Code: {problem}"
        ))
        .hint("to check what is staged, run `gdd gate` without --hook")
    };
    let event: ToolUse = serde_json::from_str(&text_argument("-", 64)?)
        .map_err(|error| unreadable(error.to_string()))?;
    let Some(command) = event.tool_input["command"].as_str() else {
        return match event.tool_name.as_deref() {
            None | Some("Bash" | "PowerShell") => Err(unreadable("it has no command".to_owned())),
            Some(_) => Ok(None),
        };
    };
    let folder = std::env::current_dir()?.join(event.cwd.unwrap_or_default());
    // Settings that cannot be read must not block the very commands that would mend them.
    match args.gate(&context.for_hook(&folder)?) {
        Ok(gate) if event.tool_name.as_deref() == Some("PowerShell") => {
            Ok(gate.check_powershell(command, &folder)?)
        }
        Ok(gate) => Ok(gate.check_command(command, &folder)?),
        Err(failure) if command.contains("commit") => Err(failure),
        Err(_) => Ok(None),
    }
}

/// Makes a failure of work that panics or takes too long.
fn within<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(work())))?;
    receiver.recv_timeout(limit).map_err(|error| {
        let what = match error {
            RecvTimeoutError::Timeout => format!("took more than {} seconds", limit.as_secs()),
            RecvTimeoutError::Disconnected => "crashed".to_owned(),
        };
        Failure::new(format!("the gate {what}, so it is shut")).hint("run `gdd gate` to see why")
    })?
}

pub(super) fn post_commit(context: &Context, args: &Args) -> Outcome {
    let gate = args.gate(context)?;
    let identity = Identity::new("post-commit", "proposer", Identity::NO_PHASE);
    let submitted = gate.submit_head(identity)?;
    if let Some(review) = &submitted {
        ui::status(format!(
            "Submitted the commit as review {}",
            short(&review.id)
        ));
    } else if let [first, others @ ..] = gate.ungated_files()?.as_slice() {
        let more = match others.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        ui::warn(format!(
            "this commit passed no gate: gdd has no approval for {}{more}",
            ui::one_line(&first.path, 200)
        ));
        ui::hint(
            "run `gdd review HEAD`. If the hooks were not skipped on purpose, `gdd doctor` says \
             whether the gate is still in place",
        );
    }
    if let Err(failure) = keep_reviewing(context, args, submitted.as_ref()) {
        ui::warn(format!("nothing is reviewed in the background: {failure}"));
    }
    Ok(Exit::Done)
}

/// Sends the commit's review to the background, and picks up what a dead worker has left.
fn keep_reviewing(context: &Context, args: &Args, review: Option<&Review>) -> Result<(), Failure> {
    let project = &context.project;
    let database = args.database.path(project)?;
    let Some(broker) = queue::open_existing(project, &database, user_config_path().as_deref())?
    else {
        return Ok(());
    };
    if let (Some(review), Some(background)) = (review, Background::of(&broker)) {
        let bench = TimeoutFlag::default().bench(context, &settings(project)?)?;
        background.send_from_hook(project, review, &bench)?;
    }
    background::wake(project, &broker).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_that_hangs_or_panics_blocks_the_command() {
        let (_keep, never) = mpsc::channel::<()>();
        let hung = within(Duration::from_millis(10), move || Ok(never.recv()));
        assert_eq!(hung.unwrap_err().report(), Exit::Error);
        let crashed = within::<()>(Duration::from_secs(120), || panic!("on purpose"));
        assert_eq!(crashed.unwrap_err().report(), Exit::Error);
    }
}
