//! `gdd cards`: show the cards, record a learning, derive guidance and merge it.

mod derive;
mod forget;
mod learn;
mod merge_args;
mod report;
mod show;

use std::path::PathBuf;

use gdd_peer_cards::{Cards, Error, Reply};

use crate::Outcome;
use crate::context::{Context, read_input};
use crate::failure::Failure;
use crate::ui;
use merge_args::MergeArgs;
use report::Stage;

const REPLY_LIMIT_MIB: u64 = 64;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Print the cards, with their age and any faults, and the learnings (the default)
    Show(show::Args),
    /// Record something worth remembering
    Learn(learn::Args),
    /// Remove a learning
    Forget(forget::Args),
    /// Ask a peer to turn the learnings into guidance, and preview the change
    Derive(derive::Args),
    /// Merge the pending proposal, or a reply from elsewhere, without calling a model
    Apply(ApplyArgs),
}

#[derive(Debug, clap::Args)]
struct ApplyArgs {
    /// Merge this reply to `derive --print-prompt` (`-` for stdin)
    #[arg(long, value_name = "REPLY_FILE")]
    from: Option<PathBuf>,

    /// Show the change, and write no card
    #[arg(long)]
    dry_run: bool,

    /// Merge the pending proposal even though a card has changed since
    #[arg(long, conflicts_with = "from")]
    force: bool,

    #[command(flatten)]
    merge: MergeArgs,
}

impl Args {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        let cards = context.project.cards();
        crate::reviewing::learning::catch_up(context);
        let outcome = match self.command.unwrap_or(Command::Show(show::Args::default())) {
            Command::Show(args) => show::run(&args, context, &cards),
            Command::Learn(args) => args.run(context, &cards),
            Command::Forget(args) => args.run(context, &cards),
            Command::Derive(args) => args.run(context, &cards),
            Command::Apply(args) => args.run(context, &cards),
        };
        context.project.card_caveats().iter().for_each(ui::warn);
        outcome
    }
}

impl ApplyArgs {
    fn run(self, context: &Context, cards: &Cards) -> Outcome {
        let reply = self.from.as_deref().map(|source| {
            gdd_files::decode(&read_input(source, REPLY_LIMIT_MIB)?)
                .map_err(|error| Failure::new(format!("{}: {error}", source.display())))
        });
        let reply = reply.transpose()?;
        let options = self.merge.options().preview(self.dry_run).force(self.force);
        context.prepare_state();
        let outcome = match &reply {
            Some(text) => cards.apply(&Reply::parse(text), &options),
            None => cards.apply_pending(&options),
        };
        let outcome = outcome.map_err(|error| match error {
            Error::NothingPending => Failure::from(error)
                .hint("make one with `gdd cards derive`, or name a reply with `--from FILE`"),
            other => other.into(),
        })?;
        let stage = Stage {
            written: !self.dry_run,
            pending: reply.is_none() && cards.has_pending(),
        };
        report::outcome(context, &outcome, stage, serde_json::json!({}))
    }
}
