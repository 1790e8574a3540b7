//! `gdd hook`: Claude Code's hooks for plans and for the end of a turn.
//!
//! Each reads an event on stdin and answers in JSON. Neither is a gate, so a fault never holds the
//! agent up: exit status 2 would, and the agent could do nothing about it.

mod plan;
mod plan_note;
mod stop;

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::context::{Context, text_argument};
use crate::failure::{Exit, Failure};
use crate::reviewing::DatabaseFlag;
use crate::{Outcome, ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    hook: Hook,

    #[command(flatten)]
    database: DatabaseFlag,
}

#[derive(Debug, clap::Subcommand)]
enum Hook {
    /// Before ExitPlanMode: have the plan reviewed, and send it back to the agent if it has faults
    ClaudePlan {
        /// Wait this long for the verdict; keep it below the hook's timeout in Claude Code's settings
        #[arg(long, value_name = "SECS", default_value_t = 540)]
        wait: u64,
    },
    /// At Stop: remind the agent, once, of uncommitted work that has no approval
    ClaudeStop,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    ui::json(&match args.hook {
        Hook::ClaudePlan { wait } => {
            plan::answer(context, &args.database, Duration::from_secs(wait))
        }
        Hook::ClaudeStop => stop::answer(context, &args.database),
    })?;
    Ok(Exit::Done)
}

fn read_event<T: DeserializeOwned>() -> Result<T, Failure> {
    serde_json::from_str(&text_argument("-", 64)?)
        .map_err(|error| Failure::new(format!("stdin is not an event of Claude Code: {error}")))
}
