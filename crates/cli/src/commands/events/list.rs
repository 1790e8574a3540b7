use std::time::Duration;

use gdd_event_chain::{Chain, Event, Filter, Rows};
use jiff::Timestamp;

use super::format::{outcome, summary, time, warn_of};
use super::json;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::time::moment;
use crate::{Outcome, ui};

const POLL: Duration = Duration::from_millis(100);
/// How many rows are lined up together.
const PAGE: usize = 500;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Only this agent's rows
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Only rows with this outcome
    #[arg(long)]
    outcome: Option<String>,

    /// Only rows whose top-level KEY is VALUE; may be repeated
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = condition)]
    conditions: Vec<(String, String)>,

    /// Only rows from this time on: 2026-03-02T09:00:00Z, a date in UTC, or an age such as 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<Timestamp>,

    /// Only rows before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,

    /// Show the latest N rows
    #[arg(long, value_name = "N", default_value_t = 500)]
    limit: u64,

    /// Pass over the latest N rows first
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "follow")]
    offset: u64,

    /// Show every row
    #[arg(long, conflicts_with = "limit")]
    all: bool,

    /// Go on showing rows as they are appended; with --json, one row to a line
    #[arg(long, short)]
    follow: bool,
}

fn condition(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

impl Args {
    fn filter(&self) -> Filter {
        let named = [("agent", &self.agent), ("outcome", &self.outcome)];
        let named = named
            .into_iter()
            .filter_map(|(key, value)| Some((key, value.as_ref()?)));
        let given = self
            .conditions
            .iter()
            .map(|(key, value)| (key.as_str(), value));
        let filter = named
            .chain(given)
            .fold(Filter::default(), |it, (key, value)| it.field(key, value));
        let filter = self.since.into_iter().fold(filter, Filter::since);
        self.until.into_iter().fold(filter, Filter::until)
    }
}

pub(super) fn run(args: &Args, chain: &Chain, context: &Context) -> Outcome {
    let mut rows = chain.rows(args.filter())?;
    let limit = if args.all { u64::MAX } else { args.limit };
    if args.follow {
        rows.refresh()?;
    }
    let total = rows.keep_last(limit.saturating_add(args.offset))?;
    if args.follow {
        return follow(rows, chain, context);
    }

    let shown = total.saturating_sub(args.offset).min(limit);
    let page = rows.by_ref().take(shown.try_into().unwrap_or(usize::MAX));
    let page = page.take_while(|_| !ui::reader_left());
    if context.json {
        json::stream(page, |_| serde_json::json!({"total": total}))?;
    } else if total == 0 {
        ui::status("No events match.");
    } else {
        print_lines(page)?;
    }
    // Reading on to the end finds the broken lines after the last row shown.
    if !ui::reader_left() {
        rows.try_for_each(|event| event.map(drop))?;
    }
    warn_of(&rows.take_skipped(), chain);
    let next = args.offset.saturating_add(shown);
    if next < total {
        ui::hint(format!(
            "showing {shown} of {total} rows; --offset {next} shows earlier ones, and --all every one"
        ));
    }
    Ok(Exit::Done)
}

fn follow(mut rows: Rows, chain: &Chain, context: &Context) -> Outcome {
    while !ui::reader_left() {
        let fresh = rows.by_ref().take_while(|_| !ui::reader_left());
        if context.json {
            for event in fresh {
                ui::json_text(&format!("{}\n", event?.as_json()))?;
            }
        } else {
            print_lines(fresh)?;
        }
        warn_of(&rows.take_skipped(), chain);
        std::thread::sleep(POLL);
        rows.refresh()?;
    }
    Ok(Exit::Done)
}

fn print_lines(
    mut events: impl Iterator<Item = Result<Event, gdd_event_chain::Error>>,
) -> Result<(), Failure> {
    let cells = |event: Event| {
        vec![
            ui::paint(ui::DIM, time(event.ts())),
            ui::one_line(event.id(), 100),
            ui::paint(ui::BOLD, ui::one_line(event.agent(), 40)),
            outcome(event.outcome()),
            ui::one_line(&summary(&event).unwrap_or_default(), 80),
        ]
    };
    loop {
        let page = events.by_ref().take(PAGE).map(|event| event.map(cells));
        let page: Vec<Vec<String>> = page.collect::<Result<_, _>>()?;
        if page.is_empty() {
            return Ok(());
        }
        ui::out(ui::table(&[], page).trim_start_matches('\n'))?;
    }
}
