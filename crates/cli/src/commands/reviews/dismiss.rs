//! `gdd reviews dismiss`, and its `--undo`.

use serde_json::json;

use super::moves::{Target, refused};
use crate::Outcome;
use crate::context::Context;
use crate::failure::Exit;
use crate::reviewing::report::{self, Report};
use crate::reviewing::{Queue, actor, findings, short};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    target: Target,

    /// Only the finding with this number; may be repeated [default: all that are open]
    #[arg(long, value_name = "N")]
    finding: Vec<i64>,

    /// Open the findings again, and take back what was learned [default: those dismissed last]
    #[arg(long, conflicts_with = "message")]
    undo: bool,
}

pub(super) fn run(context: &Context, queue: &Queue, args: &Args) -> Outcome {
    let (id, message) = args.target.read(queue)?;
    let (broker, by) = (&queue.broker, actor());
    let was_approved = broker.review(&id)?.approved;
    let (key, done, changed) = if args.undo {
        (
            "reopened",
            "Reopened",
            broker.undo_dismissal(&id, &args.finding, &by),
        )
    } else {
        (
            "dismissed",
            "Dismissed",
            broker.dismiss(&id, &args.finding, &by, message.as_deref()),
        )
    };
    let (changed, history) = (changed.map_err(refused)?, broker.history(&id)?);
    if was_approved && !history.review.approved {
        ui::warn("an error is open again, so the review is no longer approved");
    }
    if context.json {
        let mut shown = serde_json::to_value(Report::new(&history))?;
        shown[key] = json!(changed);
        ui::json(&shown)?;
        return Ok(Exit::Done);
    }
    let id = short(&id);
    let review = ui::one_line(&format!("{id} {}", history.review.intent), 80);
    ui::out(format!(
        "{done} {}: {review}",
        report::count(changed.len(), "finding")
    ))?;
    for finding in &changed {
        ui::out(findings::full(finding, true))?;
    }
    if !args.undo && !changed.is_empty() {
        ui::hint(format!("`gdd reviews dismiss {id} --undo` takes that back"));
    }
    Ok(Exit::Done)
}
