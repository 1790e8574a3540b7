//! `gdd reviews`: read the queue, and make a person's moves.

mod accept;
mod approvers;
mod dismiss;
mod id;
mod moves;
mod prune;
mod reads;

use clap::Subcommand;
use gdd_review_broker::{History, Proposal};

use self::id::Id;
use crate::Outcome;
use crate::context::{Context, block_on};
use crate::failure::{Exit, Failure};
use crate::reviewing::by::{self, TimeoutFlag};
use crate::reviewing::waiting::WaitFlags;
use crate::reviewing::{DatabaseFlag, Queue, background, report};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    database: DatabaseFlag,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// List reviews, latest change first
    List(reads::List),
    /// Print a review's diff, findings and thread
    Show(reads::Show),
    /// Wait for a review's verdict
    Wait {
        #[command(flatten)]
        id: Id,
        /// Have this peer, auto or council review it now, in the same round; repeat it for a panel
        /// [default: the reviewer whom the proposer has answered]
        #[arg(long, value_name = "WHO")]
        by: Vec<String>,
        #[command(flatten)]
        waiting: WaitFlags,
        #[command(flatten)]
        timeout: TimeoutFlag,
    },
    /// Follow the queue as it changes
    Watch(reads::Watch),
    /// Print counts, rates and mean times
    Stats {
        /// Only this project's reviews
        #[arg(long)]
        project: Option<String>,
    },
    /// Approve a review, taking it over if need be
    #[command(mut_arg("patch", |patch| patch.hide(true)))]
    Approve(moves::Judge),
    /// Send a review back to its proposer, taking it over if need be
    RequestChanges(moves::Judge),
    /// Add to a review's thread
    Comment(moves::Say),
    /// Wave findings away, or take that back
    Dismiss(dismiss::Args),
    /// End a review without an approval
    Withdraw(moves::Target),
    /// End an approved review
    Close(moves::Target),
    /// Write an approved diff to the working tree, all or nothing
    Apply(Id),
    /// Take the counter-patch or suggestions into the working tree, all or nothing
    Accept(accept::Args),
    /// Stop a running review; it stays in the queue, and nothing starts it again unasked
    Cancel(Id),
    /// Drop the contents of old reviews that are closed or have landed, and give the space back
    Prune(prune::Args),
    #[command(hide = true)]
    Worker(background::Args),
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    use gdd_review_broker::Decision::{Approved, ChangesRequested};
    // Watching an empty project must see its first review, so it needs the real file.
    let open = if matches!(args.action, Action::Watch(_)) {
        Queue::create
    } else {
        Queue::open
    };
    // The launcher of the worker must have no file open.
    if let Action::Worker(worker) = &args.action {
        return background::run(context, &args.database, worker);
    }
    let queue = open(context, &args.database)?;
    match args.action {
        Action::List(list) => match &list.commit {
            Some(revision) => approvers::list(context, &queue, &args.database, revision),
            None => reads::list(context, &queue, list),
        },
        Action::Show(args) => reads::show(context, &queue, &args),
        Action::Wait {
            id,
            by,
            waiting,
            timeout,
        } => {
            let id = id.resolve(&queue)?;
            if let Err(failure) = background::wake(&queue.project, &queue.broker) {
                crate::ui::warn(failure);
            }
            by::wait(context, &queue, &id, &by, waiting, &timeout)?;
            report::conclude(context, &queue.broker.history(&id)?, "", &[])
        }
        Action::Watch(args) => block_on(reads::watch(context, &queue, &args)),
        Action::Stats { project } => reads::stats(context, &queue, project.as_deref()),
        Action::Approve(args) => moves::judge(context, &queue, &args, Approved),
        Action::RequestChanges(args) => moves::judge(context, &queue, &args, ChangesRequested),
        Action::Comment(args) => moves::comment(context, &queue, &args),
        Action::Dismiss(args) => dismiss::run(context, &queue, &args),
        Action::Withdraw(args) => moves::withdraw(context, &queue, &args),
        Action::Close(args) => moves::close(context, &queue, &args),
        Action::Apply(id) => moves::apply(context, &queue, &id),
        Action::Accept(args) => accept::run(context, &queue, &args),
        Action::Cancel(id) => moves::cancel(context, &queue, &id),
        Action::Prune(args) => prune::run(context, &queue, &args),
        Action::Worker(_) => Ok(Exit::Done),
    }
}

fn proposal_of(history: &History, round: u32) -> Result<&Proposal, Failure> {
    let found = history.proposals.iter().rfind(|it| it.round == round);
    found.ok_or_else(|| Failure::new(format!("the review has no round {round} on record")))
}
