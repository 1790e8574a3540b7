//! What the card commands print about a merge.

use gdd_peer_cards::{self as cards, Change, Conflict, ConflictKind, Status};
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::{Outcome, ui};

/// Where a proposal stands after a command.
#[derive(Debug, Clone, Copy)]
pub(super) struct Stage {
    /// This was no preview.
    pub(super) written: bool,
    /// `gdd cards apply` would take it up.
    pub(super) pending: bool,
}

/// Prints the keys that every card command has, then those of the objects in `more`.
pub(super) fn json(status: &str, conflicts: &[Conflict], more: Value) -> Result<(), Failure> {
    let describe = |conflict: &Conflict| json!({"type": conflict.kind().as_str(), "target": conflict.target().as_str(), "message": conflict.message()});
    let conflicts: Vec<_> = conflicts.iter().map(describe).collect();
    ui::json(&joined(
        json!({"status": status, "conflicts": conflicts}),
        more,
    ))
}

pub(super) fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(keys), Value::Object(more)) = (&mut object, more) {
        keys.extend(more);
    }
    object
}

/// Prints conflicts as warnings, and those that hold a card back through `blocking`.
pub(super) fn conflicts(conflicts: &[Conflict], blocking: fn(String)) {
    for conflict in conflicts {
        let (path, kind) = (conflict.target().path(), conflict.kind());
        let line = format!("{path}: {}: {}", kind.as_str(), conflict.message());
        if kind.blocks_card() {
            blocking(line)
        } else {
            ui::warn(line)
        }
    }
}

pub(super) fn outcome(
    context: &Context,
    outcome: &cards::Outcome,
    stage: Stage,
    more: Value,
) -> Outcome {
    let ok = outcome.status() == Status::Ok;
    let exit = if ok { Exit::Done } else { Exit::No };
    outcome.warnings().iter().for_each(ui::warn);
    if context.json {
        let describe = |change: &Change| json!({"target": change.target().as_str(), "path": change.target().path(), "diff": change.diff()});
        let changes: Vec<_> = outcome.changes().iter().map(describe).collect();
        let applied = stage.written && (ok || !changes.is_empty());
        let keys = json!({"applied": applied, "pending": stage.pending, "changes": changes});
        json(
            outcome.status().as_str(),
            outcome.conflicts(),
            joined(keys, more),
        )?;
        return Ok(exit);
    }

    for change in outcome.changes() {
        ui::out(coloured(&change.diff()))?;
    }
    conflicts(outcome.conflicts(), ui::error);
    if stage.written {
        for change in outcome.changes() {
            ui::status(format!("Updated {}", change.target().path()));
        }
    }
    let stale = outcome
        .conflicts()
        .iter()
        .any(|it| it.kind() == ConflictKind::StaleProposal);
    match outcome.status() {
        Status::Ok if outcome.changes().is_empty() => ui::status("Nothing to change."),
        Status::Ok if stage.written => {}
        Status::Ok if stage.pending => {
            ui::hint("this is a preview; `gdd cards apply` writes it, with no second call")
        }
        Status::Ok => ui::hint("this is a preview; no card was written"),
        Status::WouldEmptyCard => {
            ui::error("would-empty-card: neither card was written");
            ui::hint("if the sections should be emptied, pass --allow-emptying");
        }
        _ if stale => ui::hint(
            "that card was not written; derive again, or check `gdd cards apply --force --dry-run` and then drop --dry-run",
        ),
        _ if stage.pending => ui::hint(
            "that card was not written; mend it or .orchestrator/dialectic-pending.md, then run `gdd cards apply`",
        ),
        _ => ui::hint("that card was not written; mend it or the reply, then apply again"),
    }
    Ok(exit)
}

fn coloured(diff: &str) -> String {
    let paint = |(number, line): (usize, &str)| match line.chars().next() {
        _ if number < 2 => ui::paint(ui::BOLD, line),
        Some('+') => ui::paint(ui::GREEN, line),
        Some('-') => ui::paint(ui::RED, line),
        Some('@') => ui::paint(ui::CYAN, line),
        _ => ui::safe(line).into_owned(),
    };
    diff.lines()
        .enumerate()
        .map(paint)
        .collect::<Vec<_>>()
        .join("\n")
}
