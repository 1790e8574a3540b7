//! One module for each command: parse, call the library, render.

mod bandit;
mod cards;
mod events;
mod route;

use clap::Subcommand;

use crate::Outcome;
use crate::context::Context;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Keep lasting guidance on how you work, derived from what was learned
    Cards(cards::Args),
    /// Resolve an intent to a path, tiers and models, as JSON
    Route(route::Args),
    /// Pick tiers and delegates by their record, and see that record
    Bandit(bandit::Args),
    /// Add to, read and verify the log of what led to what
    Events(events::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Command::Cards(args) => args.run(context),
            Command::Route(args) => route::run(args, context),
            Command::Bandit(args) => bandit::run(args, context),
            Command::Events(args) => events::run(args, context),
        }
    }
}
