//! `gdd cost`: the ledger, summed.

pub(super) mod dry_run;

use gdd_tandem::cost::{Account, Costs, Filter, Totals};
use gdd_tandem::{Council, Peers};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Outcome;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::reviewing::{DatabaseFlag, Queue, short};
use crate::ui::{self, BOLD, DIM, paint};

const ROWS_IN_TEXT: usize = 10;
const ROWS_IN_JSON: usize = 500;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Count only calls since: today, yesterday, an age such as 12h, 7d or 2w, or a date or time in UTC
    #[arg(long, value_name = "WHEN", value_parser = crate::time::moment)]
    since: Option<Timestamp>,

    /// Count all your projects, not only this one
    #[arg(long)]
    all: bool,

    /// Show at most this many rows of each table [default: 10, or 500 with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    #[command(flatten)]
    database: DatabaseFlag,
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    let peers = crate::peers::load(context)?;
    let queue = Queue::open(context, &args.database)?;
    let account = peers.account();
    if let Err(why) = add_earlier_calls(context, &peers, &queue) {
        ui::warn(format!(
            "calls from before the ledger may be left out: {why}"
        ));
    }
    let mut filter = Filter::default();
    filter.since = args.since;
    filter.all_projects = args.all;
    let costs = account.costs(filter)?;
    if context.json {
        ui::json(&as_json(&costs, account, &args)?)?;
    } else {
        ui::out(as_text(&costs, account, &queue, &args)?)?;
    }
    Ok(Exit::Done)
}

fn add_earlier_calls(context: &Context, peers: &Peers, queue: &Queue) -> Result<(), Failure> {
    let user = context.user_config()?;
    let council = Council::load(
        &context.project,
        peers.clone(),
        user.as_ref(),
        std::env::vars_os(),
    )?;
    Ok(peers
        .account()
        .add_earlier_calls(&queue.broker, council.archive())?)
}

fn as_json(costs: &Costs, account: &Account, args: &Args) -> Result<Value, Failure> {
    let mut report = json!(costs.totals);
    report["since"] = json!(args.since);
    report["list_prices_date"] = json!(gdd_peer_registry::LIST_PRICES_DATE);
    report["today"] = json!(account.today()?);
    for (list, key, rows) in [
        ("by_peer", "peer", &costs.by_peer),
        ("by_day", "day", &days(costs)),
        ("by_review", "review_id", &costs.by_review),
        ("by_deliberation", "session_id", &costs.by_deliberation),
        ("by_project", "project", &costs.by_project),
    ] {
        let shown = rows.iter().take(args.limit.unwrap_or(ROWS_IN_JSON));
        let shown = shown.map(|(name, totals)| {
            let mut row = json!(totals);
            row[key] = json!(name);
            row
        });
        report[list] = shown.collect();
        report["rows"][list] = json!(rows.len());
    }
    Ok(report)
}

fn as_text(
    costs: &Costs,
    account: &Account,
    queue: &Queue,
    args: &Args,
) -> Result<String, Failure> {
    let scope = if args.all {
        "All projects"
    } else {
        "This project"
    };
    let since = args
        .since
        .map(|time| time.strftime(" since %Y-%m-%d %H:%M UTC").to_string());
    let title = paint(BOLD, format!("{scope}{}:", since.unwrap_or_default()));
    let headline = std::iter::once(format!("{title} {}", costs.totals));
    let caveats = costs
        .totals
        .caveats()
        .into_iter()
        .map(|caveat| paint(DIM, caveat));
    let mut sections = vec![Vec::from_iter(headline.chain(caveats)).join("\n")];

    let limit = args.limit.unwrap_or(ROWS_IN_TEXT);
    let review = |id: &str| {
        let intent = queue.broker.review(id).map(|review| review.intent);
        format!(
            "{} {}",
            short(id),
            ui::one_line(&intent.unwrap_or_default(), 32)
        )
    };
    if args.all {
        sections.extend(table("Project", &costs.by_project, limit, str::to_owned));
    }
    sections.extend(table("Peer", &costs.by_peer, limit, str::to_owned));
    sections.extend(table("Day (UTC)", &days(costs), limit, str::to_owned));
    sections.extend(table("Review", &costs.by_review, limit, review));
    sections.extend(table(
        "Deliberation",
        &costs.by_deliberation,
        limit,
        str::to_owned,
    ));
    sections.push(account.today()?.to_string());
    Ok(sections.join("\n\n"))
}

fn days(costs: &Costs) -> Vec<(String, Totals)> {
    let days = costs.by_day.iter();
    days.map(|(day, totals)| (day.to_string(), *totals))
        .collect()
}

/// `None` if there are no rows.
fn table(
    title: &str,
    rows: &[(String, Totals)],
    limit: usize,
    label: impl Fn(&str) -> String,
) -> Option<String> {
    let shown = rows.iter().take(limit).map(|(name, totals)| {
        let label = ui::one_line(&label(name), 200);
        std::iter::once(label).chain(totals.cells()).collect()
    });
    let mut table = ui::table(&[&[title][..], &Totals::HEADINGS].concat(), shown);
    if rows.len() > limit {
        let more = format!(
            "and {} more; --limit {} shows all",
            rows.len() - limit,
            rows.len()
        );
        table = format!("{table}\n{}", paint(DIM, more));
    }
    (!rows.is_empty()).then_some(table)
}
