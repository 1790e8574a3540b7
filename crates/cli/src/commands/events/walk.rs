use gdd_event_chain::{Chain, Event, Walk, WalkEnd};
use serde_json::json;

use super::format::{count, outcome, summary, time, warn_of};
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::reviewing::learning;
use crate::{Outcome, ui};

/// Deeper stories are drawn without indenting, so that they do not drift off the screen.
const DEEPEST_INDENT: usize = 8;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The id of an event or a review, or any unique start of it
    id: String,

    /// Draw the root and at most the N steps nearest the event; --json always has them all
    #[arg(long, value_name = "N", default_value_t = 500)]
    limit: usize,
}

pub(super) fn run(args: &Args, chain: &Chain, context: &Context) -> Outcome {
    let mut walk = start(args.id.trim(), chain, context)?;
    warn_of(walk.skipped(), chain);
    if context.json {
        print_json(&mut walk)?;
    } else {
        print_tree(&mut walk, args.limit)?;
    }
    if walk.end() == Some(&WalkEnd::UnknownId) {
        let failure = Failure::new(format!("no event's id starts with `{}`", args.id));
        return Err(failure
            .hint("`gdd events list` and `gdd reviews list` show the ids")
            .exit(Exit::No));
    }
    Ok(Exit::Done)
}

/// The walk from an event, or from a review's latest row.
fn start(id: &str, chain: &Chain, context: &Context) -> Result<Walk, Failure> {
    let review = learning::catch_up(context)
        .and_then(|(broker, learner)| learner.latest_row(&broker.resolve(id).ok()?).ok());
    // Each try reads the whole file. Only a short id may well be an event's too.
    let (first, second) = match review.as_deref() {
        None => return Ok(chain.walk(id)?),
        Some(row) if id.len() >= 8 => (row, id),
        Some(row) => (id, row),
    };
    let walk = chain.walk(first)?;
    if walk.end() != Some(&WalkEnd::UnknownId) {
        return Ok(walk);
    }
    drop(walk);
    Ok(chain.walk(second)?)
}

fn print_json(walk: &mut Walk) -> Result<(), Failure> {
    super::json::stream(walk, |walk| match walk.end() {
        Some(WalkEnd::Root) => json!({"end": "root"}),
        Some(WalkEnd::MissingParent(id)) => json!({"end": "missing_parent", "parent": id}),
        Some(WalkEnd::Repeat(id)) => json!({"end": "repeat", "parent": id}),
        _ => json!({"end": "unknown_id"}),
    })
}

/// A node of the tree: its own line, and those under it.
fn step(event: &Event) -> Vec<String> {
    let mut lines = vec![format!(
        "{} {}  {}",
        ui::paint(ui::BOLD, ui::one_line(event.agent(), 60)),
        outcome(event.outcome()),
        ui::paint(
            ui::DIM,
            format!("{}  {}", time(event.ts()), ui::one_line(event.id(), 200))
        )
    )];
    lines.extend(summary(event).map(|text| ui::one_line(&text, 1000)));
    lines
}

fn print_tree(walk: &mut Walk, limit: usize) -> Result<(), Failure> {
    let mut steps = Vec::new();
    for event in walk.by_ref().take(limit) {
        steps.push(step(&event?));
    }
    let (beyond, top) = walk
        .finish()?
        .map_or((0, None), |(left, top)| (left, Some(top)));
    let note = |text: String| vec![ui::paint(ui::YELLOW, ui::one_line(&text, 300))];
    if beyond > 1 {
        let more = count(beyond - 1, "more step");
        steps.push(note(format!("({more}; raise --limit to see them)")));
    }
    steps.extend(top.as_ref().map(step));
    steps.extend(match walk.end() {
        Some(WalkEnd::MissingParent(id)) => Some(note(format!("(the parent {id} is missing)"))),
        Some(WalkEnd::Repeat(id)) => Some(note(format!("(a cycle: the parents repeat from {id})"))),
        _ => None,
    });

    let nested = steps.len() <= DEEPEST_INDENT;
    for (depth, lines) in steps.iter().rev().enumerate() {
        let is_last = depth + 1 == steps.len();
        let stem = if is_last { "  " } else { "│ " };
        let (branch, under) = match depth {
            0 => (String::new(), stem.to_owned()),
            _ if nested => {
                let indent = "   ".repeat(depth - 1);
                (format!("{indent}└─ "), format!("{indent}   {stem}"))
            }
            _ => (
                (if is_last { "└─ " } else { "├─ " }).to_owned(),
                format!("{stem}   "),
            ),
        };
        for (number, line) in lines.iter().enumerate() {
            let lead = if number == 0 { &branch } else { &under };
            ui::out(format!("{}{line}", ui::paint(ui::DIM, lead)))?;
        }
    }
    Ok(())
}
