//! `gdd serve`: the MCP tools and the page, over HTTP on loopback.

use std::io::ErrorKind;

use gdd_review_broker::mcp::Tools;

use crate::Outcome;
use crate::context::{Context, block_on, interrupted};
use crate::failure::{Exit, Failure};
use crate::reviewing::{ClaimTimeoutFlag, DatabaseFlag, Queue, page};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", env = "BROKER_PORT", default_value_t = 8321)]
    port: u16,

    #[command(flatten)]
    database: DatabaseFlag,

    #[command(flatten)]
    claims: ClaimTimeoutFlag,

    /// Open the page in a browser
    #[arg(long)]
    open: bool,
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    let context = &context.for_broker()?;
    let queue = Queue::create(context, &args.database)?;
    if std::env::var("BROKER_HOST")
        .is_ok_and(|host| !["", "127.0.0.1", "localhost"].contains(&host.as_str()))
    {
        ui::warn(
            "BROKER_HOST is ignored: gdd listens on 127.0.0.1 only. From elsewhere, forward the port with SSH",
        );
    }
    block_on(async {
        let stop = interrupted()?;
        let server =
            page::bind(&queue, args.port, Tools::new(queue.broker.clone())).map_err(|error| {
                let failure =
                    Failure::new(format!("cannot listen on 127.0.0.1:{}: {error}", args.port));
                match error.kind() {
                    ErrorKind::AddrInUse => failure
                        .hint("stop the program that has the port, or choose another with --port"),
                    _ => failure,
                }
            })?;
        let address = page::address(server.port());
        ui::out(&address)?;
        ui::status(format!("Page: {address}/dashboard\nMCP:  {address}/mcp"));
        if args.open {
            page::open_browser(&format!("{address}/dashboard"));
        }
        tokio::select! {
            served = server.run(stop) => served?,
            never = queue.broker.keep_expiring_claims(args.claims.resolve(&queue.settings)) => match never {},
        }
        Ok(Exit::Done)
    })
}
