//! `gdd mcp`: the MCP tools on stdin and stdout.

use gdd_review_broker::Role;

use crate::Outcome;
use crate::context::{Context, block_on, interrupted};
use crate::failure::Exit;
use crate::reviewing::by::TimeoutFlag;
use crate::reviewing::{ClaimTimeoutFlag, DatabaseFlag, Queue, host};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Offer only one role's tools: proposer or reviewer. A proposer cannot claim or judge
    #[arg(long)]
    role: Option<Role>,

    #[command(flatten)]
    database: DatabaseFlag,

    #[command(flatten)]
    timeout: TimeoutFlag,

    #[command(flatten)]
    claims: ClaimTimeoutFlag,
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    let context = &context.for_broker()?;
    // A client starts this in every folder that it opens.
    let queue = Queue::create_later(context, &args.database)?;
    let tools = host::service(&queue, &args.timeout).tools(args.role);
    block_on(async {
        tokio::select! {
            served = tools.serve_stdio() => served?,
            () = interrupted()? => {}
            never = queue.broker.keep_expiring_claims(args.claims.resolve(&queue.settings)) => match never {},
        }
        Ok(Exit::Done)
    })
}
