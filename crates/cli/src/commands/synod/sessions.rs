//! The actions on stored deliberations.

use std::time::{Duration, Instant};

use gdd_synod::{Archive, Phase, State, Status};
use gdd_tandem::Council;
use serde_json::json;

use super::{council::failure, deliberate, render};
use crate::Outcome;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::ui::{self, CYAN, GREEN, RED, YELLOW, paint};

/// How long `cancel` waits to see the runner stop.
const STOPPING: Duration = Duration::from_secs(5);

fn all_sessions(archive: &Archive) -> Result<Vec<Status>, Failure> {
    let listing = archive.list()?;
    listing.unreadable.iter().for_each(ui::warn);
    Ok(listing.sessions)
}

/// The named session, or else the newest for which `wanted` holds.
fn find_session(
    archive: &Archive,
    id: Option<String>,
    kind: &str,
    wanted: fn(&Status) -> bool,
) -> Result<Status, Failure> {
    match id {
        Some(id) => archive.status(&id).map_err(failure),
        None => (all_sessions(archive)?.into_iter().find(wanted)).ok_or_else(|| {
            Failure::new(format!("this project has no {kind}"))
                .hint("`gdd synod list` shows its deliberations")
        }),
    }
}

pub(super) fn resume(context: &Context, council: &Council, id: Option<String>) -> Outcome {
    let archive = council.archive();
    let status = find_session(archive, id, "unfinished deliberation", |it| {
        it.status != State::Complete
    })?;
    if status.status == State::Complete {
        return show(context, archive, &status.session_id);
    }
    context.prepare_state();
    let session = archive.resume(&status.session_id)?;
    ui::status(
        deliberate::announcement(council, session.classification(), session.roster()).join("\n"),
    );
    let changed = session.changed_files().join(", ");
    if !changed.is_empty() {
        ui::warn(format!(
            "the seats see these files as they were, and they have changed: {changed}"
        ));
    }
    deliberate::finish(context, council, session)
}

pub(super) fn cancel(context: &Context, archive: &Archive, id: Option<String>) -> Outcome {
    let id = find_session(archive, id, "running deliberation", |it| {
        it.status == State::Running
    })?
    .session_id;
    let (mut status, asked) = (archive.cancel(&id)?, Instant::now());
    while status.status == State::Running && asked.elapsed() < STOPPING {
        std::thread::sleep(Duration::from_millis(25));
        status = archive.status(&id)?;
    }
    match status.status {
        State::Running => ui::warn("it has been told to stop, and has not stopped yet"),
        State::Complete => ui::warn("it was already complete"),
        _ => {}
    }
    describe(context, &status)
}

pub(super) fn status(context: &Context, archive: &Archive, id: Option<String>) -> Outcome {
    describe(
        context,
        &find_session(archive, id, "deliberation", |_| true)?,
    )
}

fn describe(context: &Context, status: &Status) -> Outcome {
    if context.json {
        ui::json(status)?;
        return Ok(Exit::Done);
    }
    let id = &status.session_id;
    let phases = [Phase::Solver, Phase::Critic, Phase::Court, Phase::Synthesis];
    let rounds = phases
        .iter()
        .zip(status.round_status.values().skip(1))
        .map(|(phase, state)| format!("  {phase:10} {state}"));
    let mut lines = vec![
        format!("{id}  {}", state(status)),
        ui::one_line(&format!("{}: {}", status.mode, status.title), 140),
    ];
    lines.extend(rounds.chain(status.errors.iter().map(|error| paint(RED, error))));
    ui::out(lines.join("\n"))?;
    if status.can_resume {
        ui::hint(format!("go on with `gdd synod resume {id}`"));
    }
    Ok(Exit::Done)
}

fn state(status: &Status) -> String {
    let style = match status.status {
        State::Complete => GREEN,
        State::Running => CYAN,
        State::Failed => RED,
        _ => YELLOW,
    };
    paint(style, status.status)
}

pub(super) fn list(context: &Context, archive: &Archive, limit: usize, offset: usize) -> Outcome {
    let sessions = all_sessions(archive)?;
    let total = sessions.len();
    let page: Vec<Status> = sessions.into_iter().skip(offset).take(limit).collect();
    if context.json {
        ui::json(&json!({"sessions": page, "total": total}))?;
    } else if total == 0 {
        ui::out("No deliberations yet.")?;
    } else {
        let rows = page.iter().map(|it| {
            vec![
                it.session_id.clone(),
                state(it),
                it.mode.to_string(),
                ui::one_line(&it.title, 50),
            ]
        });
        ui::out(ui::table(&["Session", "Status", "Mode", "Question"], rows))?;
        let next = offset.saturating_add(page.len());
        if next < total {
            ui::hint(format!(
                "{} more; see them with --offset {next}",
                total - next
            ));
        }
    }
    Ok(Exit::Done)
}

pub(super) fn show(context: &Context, archive: &Archive, id: &str) -> Outcome {
    match archive.outcome(id).map_err(failure)? {
        Some(outcome) => render::outcome(context, &outcome),
        None => describe(context, &archive.status(id)?).map(|_| Exit::Undecided),
    }
}

pub(super) fn clean(context: &Context, archive: &Archive, days: u32) -> Outcome {
    let removed = archive.clean(Duration::from_secs(u64::from(days) * 86_400))?;
    if context.json {
        ui::json(&json!({"removed": removed}))?;
    } else {
        ui::out(format!("Deliberations removed: {}", removed.len()))?;
    }
    Ok(Exit::Done)
}
