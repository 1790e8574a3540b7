//! One module for each command: parse, call the library, render.

mod ask;
mod attest;
mod bandit;
mod calibrate;
mod cards;
mod completions;
mod cost;
mod doctor;
mod events;
mod gate;
mod hook;
mod init;
mod mcp;
mod peers;
mod review;
mod reviews;
mod route;
mod serve;
mod settings;
mod status;
pub(crate) mod synod;

use clap::Subcommand;

use crate::Outcome;
use crate::context::Context;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Propose a change and wait for its verdict
    Review(Box<review::Args>),
    /// Read the review queue, and judge what is in it
    Reviews(reviews::Args),
    /// See what needs you, what is running, and what is not yet covered
    Status(status::Args),
    /// Check that approvals cover what is staged, or a range of commits
    Gate(gate::Args),
    /// Sign what covers a range, so that other clones and CI can check it
    Attest(attest::Args),
    /// Serve the review page and the MCP tools on 127.0.0.1
    Serve(serve::Args),
    /// Serve the MCP tools on stdin and stdout
    Mcp(mcp::Args),
    /// See which peers there are, enable them and check them
    Peers(peers::Args),
    /// Put one prompt to one peer, read-only
    Ask(ask::Args),
    /// Put a question to a council of models, and get its answer and its dissent
    Synod(Box<synod::Args>),
    /// Show what calls have cost, by peer, day and review
    Cost(cost::Args),
    /// Replay past bugs to reviewers, and see which of them catches yours
    Calibrate(calibrate::Args),
    /// Keep lasting guidance on how you work, derived from what was learned
    Cards(cards::Args),
    /// Resolve an intent to a path, tiers and models, as JSON
    Route(route::Args),
    /// Pick tiers and delegates by their record, and see that record
    Bandit(bandit::Args),
    /// Add to, read and verify the log of what led to what
    Events(events::Args),
    /// Set up your agents and git to go through gdd, or undo that
    Init(init::Args),
    /// Act as one of the hooks that `gdd init` gives Claude Code
    Hook(hook::Args),
    /// Check the set-up without calling a model, and name each fix
    Doctor,
    /// List every setting, or print a file's JSON Schema
    Settings(settings::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {
            Command::Review(args) => review::run(context, *args),
            Command::Reviews(args) => reviews::run(context, args),
            Command::Status(args) => status::run(context, &args),
            Command::Gate(args) => gate::run(context, args),
            Command::Attest(args) => attest::run(context, &args),
            Command::Serve(args) => serve::run(context, args),
            Command::Mcp(args) => mcp::run(context, args),
            Command::Peers(args) => peers::run(args, context),
            Command::Ask(args) => ask::run(args, context),
            Command::Synod(args) => synod::run(context, *args),
            Command::Cost(args) => cost::run(context, args),
            Command::Calibrate(args) => calibrate::run(context, args),
            Command::Cards(args) => args.run(context),
            Command::Route(args) => route::run(args, context),
            Command::Bandit(args) => bandit::run(args, context),
            Command::Events(args) => events::run(args, context),
            Command::Init(args) => init::run(context, args),
            Command::Hook(args) => hook::run(context, &args),
            Command::Doctor => doctor::run(context),
            Command::Settings(args) => settings::run(&args, context.json),
            Command::Completions(args) => completions::run(args),
        }
    }
}
