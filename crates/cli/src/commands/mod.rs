//! One module for each command: parse, call the library, render.

mod cards;

use clap::Subcommand;

use crate::Outcome;
use crate::context::Context;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Keep lasting guidance on how you work, derived from what was learned
    Cards(cards::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Command::Cards(args) => args.run(context),
        }
    }
}
