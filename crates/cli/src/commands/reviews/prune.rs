//! `gdd reviews prune`.

use jiff::Timestamp;
use serde_json::json;

use crate::context::Context;
use crate::failure::Exit;
use crate::reviewing::Queue;
use crate::reviewing::report::count;
use crate::time::moment;
use crate::{Outcome, ui};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Reviews that last moved before this time: a date in UTC, or an age such as 30d
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    before: Timestamp,

    /// Also approved reviews whose change is not on the default branch
    #[arg(long)]
    unlanded: bool,

    /// Say what would be pruned, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(context: &Context, queue: &Queue, args: &Args) -> Outcome {
    let mut old = queue.project.old_reviews(&queue.broker, args.before)?;
    if args.unlanded {
        old.done.append(&mut old.unlanded);
    }
    let [chosen, kept] = [&old.done, &old.unlanded]
        .map(|reviews| Vec::from_iter(reviews.iter().map(|finished| &finished.review.id)));
    let (mut report, said) = if args.dry_run {
        let said = format!("Would prune {}", count(chosen.len(), "review"));
        (json!({"reviews": chosen}), said)
    } else {
        let pruned = queue.broker.prune(&old.done)?;
        let said = format!(
            "Pruned {}. The database took {} and now takes {}",
            count(pruned.reviews.len(), "review"),
            size(pruned.bytes_before),
            size(pruned.bytes_after)
        );
        (json!(pruned), said)
    };
    if context.json {
        report["before"] = json!(args.before);
        report["dry_run"] = json!(args.dry_run);
        report["unlanded"] = json!(kept);
        ui::json(&report)?;
    } else {
        ui::out(said)?;
        if !kept.is_empty() {
            ui::hint(format!(
                "kept {} not found on the default branch; --unlanded prunes such reviews too",
                count(kept.len(), "approved review")
            ));
        }
    }
    Ok(Exit::Done)
}

fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} KB", bytes.div_ceil(1_000)),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}
