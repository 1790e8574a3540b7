//! `gdd mcp`: the MCP tools on stdin and stdout.

use gdd_review_broker::Role;
use gdd_review_broker::mcp::Tools;

use crate::Outcome;
use crate::context::{Context, block_on, interrupted};
use crate::failure::Exit;
use crate::reviewing::{ClaimTimeoutFlag, DatabaseFlag, Queue};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Offer only one role's tools: proposer or reviewer. A proposer cannot claim or judge
    #[arg(long)]
    role: Option<Role>,

    #[command(flatten)]
    database: DatabaseFlag,

    #[command(flatten)]
    claims: ClaimTimeoutFlag,
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    let context = &context.for_broker()?;
    let queue = Queue::create(context, &args.database)?;
    let mut tools = Tools::new(queue.broker.clone());
    if let Some(role) = args.role {
        tools = tools.for_role(role);
    }
    block_on(async {
        tokio::select! {
            served = tools.serve_stdio() => served?,
            () = interrupted()? => {}
            never = queue.broker.keep_expiring_claims(args.claims.resolve(&queue.settings)) => match never {},
        }
        Ok(Exit::Done)
    })
}
