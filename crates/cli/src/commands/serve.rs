//! `gdd serve`: the MCP tools and the page, over HTTP on loopback.

use std::io::ErrorKind;

use gdd_review_broker::reviewer::Pool;

use crate::Outcome;
use crate::context::{Context, block_on, interrupted};
use crate::failure::{Exit, Failure};
use crate::reviewing::by::{self, TimeoutFlag, describe};
use crate::reviewing::{ClaimTimeoutFlag, DatabaseFlag, Queue, browser, host, short};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", env = "BROKER_PORT", default_value_t = 8321)]
    port: u16,

    #[command(flatten)]
    database: DatabaseFlag,

    /// Have this peer, auto or council work through the queue; if repeated, each is tried in turn
    #[arg(long, value_name = "WHO")]
    reviewer: Vec<String>,

    #[command(flatten)]
    timeout: TimeoutFlag,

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
    let pool = pool(context, &queue, &args)?;
    block_on(async {
        let stop = interrupted()?;
        let service = host::service(&queue, &args.timeout);
        let server = service.bind(args.port, pool.as_ref()).map_err(|error| {
            let failure =
                Failure::new(format!("cannot listen on 127.0.0.1:{}: {error}", args.port));
            match error.kind() {
                ErrorKind::AddrInUse => failure
                    .hint("stop the program that has the port, or choose another with --port"),
                _ => failure,
            }
        })?;
        let address = format!("http://127.0.0.1:{}", server.port());
        ui::out(&address)?;
        ui::status(format!("Page: {address}/dashboard\nMCP:  {address}/mcp"));
        if args.open {
            browser::open(&format!("{address}/dashboard"));
        }
        let working = async {
            match &pool {
                Some(pool) => {
                    pool.run(|error| ui::warn(format!("the pool will try again: {error}")))
                        .await
                }
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            never = working => match never {},
            served = server.run(stop) => served?,
            never = queue.broker.keep_expiring_claims(args.claims.resolve(&queue.settings)) => match never {},
        }
        Ok(Exit::Done)
    })
}

fn pool(context: &Context, queue: &Queue, args: &Args) -> Result<Option<Pool>, Failure> {
    if args.reviewer.is_empty() && !queue.settings.has_pool() {
        return Ok(None);
    }
    let bench = args.timeout.bench(context, &queue.settings)?;
    for who in &args.reviewer {
        by::named(&bench, who, None)?;
    }
    let pool = bench.pool(&queue.broker, &args.reviewer, |review, step| {
        ui::status(format!("{} {}", short(&review.id), describe(step)))
    });
    match &pool {
        Err(error @ gdd_tandem::Error::NoPeer(_)) if args.reviewer.is_empty() => {
            ui::warn(format!(
                "`reviewer_pool` is set, but no pool runs: {error}, or pass --reviewer PEER"
            ));
            return Ok(None);
        }
        Ok(Some(pool)) => {
            let names: Vec<_> = pool.reviewers().collect();
            ui::status(ui::safe(&format!("Reviewers: {}", names.join(", "))));
        }
        _ => {}
    }
    Ok(pool?)
}
