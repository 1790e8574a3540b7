//! The `gdd` command: flags, settings, rendering and exit status.
//!
//! This crate offers no API. To embed gdd, use the `gdd-*` libraries.

mod commands;
mod context;
mod failure;
mod help;
mod peers;
mod reviewing;
mod time;
mod ui;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::context::Context;
use crate::failure::{Failure, Outcome};

/// Second opinions for people who code with AI agents.
#[derive(Debug, Parser)]
#[command(
    name = "gdd",
    bin_name = "gdd",
    version,
    max_term_width = 100,
    after_help = "Exit status: 0 done or approved, 1 the answer is no, 2 error, 3 undecided."
)]
struct Cli {
    /// Use DIR as the project root
    #[arg(
        short = 'C',
        value_name = "DIR",
        global = true,
        help_heading = "Global options"
    )]
    directory: Option<PathBuf>,

    /// Print the result as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,

    #[command(subcommand)]
    command: commands::Command,
}

#[doc(hidden)]
pub fn main() -> ExitCode {
    let mut matches = help::grouped(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches_mut(&mut matches).unwrap_or_else(|error| error.exit());
    ui::show_library_warnings();
    let outcome = Context::new(cli.directory.as_deref(), cli.json)
        .and_then(|context| cli.command.run(&context));
    outcome.unwrap_or_else(Failure::report).into()
}
