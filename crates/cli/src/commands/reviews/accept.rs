//! `gdd reviews accept`.

use serde_json::json;

use super::id::Id;
use crate::Outcome;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::reviewing::report::count;
use crate::reviewing::{Queue, actor, next_step, short};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    id: Id,

    /// Take this finding's suggestion; may be repeated [default: the counter-patch, else every
    /// suggestion]
    #[arg(long, value_name = "N")]
    finding: Vec<i64>,
}

pub(super) fn run(context: &Context, queue: &Queue, args: &Args) -> Outcome {
    let id = args.id.resolve(queue)?;
    let show = format!("`gdd reviews show {}`", short(&id));
    let accepted = (queue.project)
        .accept(&queue.broker, &id, &args.finding, &actor())
        .map_err(|error| match error {
            gdd_tandem::Error::EditConflict { .. } => Failure::from(error).exit(Exit::No).hint(
                format!("{show} has the edits; make them by hand, or take some with `--finding N`"),
            ),
            gdd_tandem::Error::CannotApply { .. } => {
                Failure::from(error).hint(format!("{show} has what the reviewer said"))
            }
            other => other.into(),
        })?;
    let history = queue.broker.history(&id)?;
    let applied = &accepted.applied;
    let (next, advice) = if history.review.approved {
        ("gdd review".to_owned(), "run `gdd review`".to_owned())
    } else {
        next_step::revise_with_edits(&queue.project, &history)
    };
    if context.json {
        ui::json(&json!({
            "review_id": id,
            "counter_patch_id": accepted.counter_patch_id,
            "finding_ids": accepted.finding_ids,
            "written": applied.written,
            "deleted": applied.deleted,
            "next": next,
        }))?;
    } else {
        let what = match accepted.counter_patch_id {
            Some(_) => "the counter-patch".to_owned(),
            None => count(accepted.finding_ids.len(), "suggestion"),
        };
        let mut lines = vec![match applied.written.len() + applied.deleted.len() {
            0 => format!("The working tree already holds {what}"),
            files => format!("Took {what} into {}", count(files, "file")),
        }];
        for (paths, note) in [(&applied.written, ""), (&applied.deleted, " (deleted)")] {
            lines.extend((paths.iter()).map(|path| format!("  {}{note}", ui::one_line(path, 400))));
        }
        ui::out(lines.join("\n"))?;
    }
    let suggested = history
        .open_findings()
        .filter(|finding| finding.suggestion.is_some());
    let flags: String = suggested
        .map(|finding| format!(" --finding {}", finding.id))
        .collect();
    if accepted.counter_patch_id.is_some() && !flags.is_empty() {
        ui::hint(format!(
            "there are suggestions too: `gdd reviews accept {}{flags}` takes them",
            short(&id)
        ));
    }
    ui::hint(format!("the edits need a review: {advice}"));
    Ok(Exit::Done)
}
