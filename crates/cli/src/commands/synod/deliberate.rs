//! Starting a deliberation, and seeing one through.

use std::io::IsTerminal;
use std::path::Path;

use gdd_synod::{Classification, Error, Plan, Roster, Session};
use gdd_tandem::cost::DryRun;
use gdd_tandem::{Council, CouncilError};
use serde_json::json;

use super::progress::Progress;
use super::{council::failure, render};
use crate::Outcome;
use crate::commands::cost::dry_run;
use crate::context::{Context, block_on, interrupted};
use crate::failure::{Exit, Failure};
use crate::ui::{self, BOLD, DIM, paint};

pub(super) fn start(
    context: &Context,
    council: &Council,
    prompt: &str,
    target: Option<&Path>,
    dry_run: bool,
) -> Outcome {
    let mut plan = council.request(prompt, target).map_err(failure)?.plan()?;
    if plan.wants_tests() && !dry_run {
        ui::status("Running the target's tests");
        crate::peers::run(async {
            plan.run_tests(std::env::vars_os().collect()).await;
            Ok(())
        })?;
    }
    match plan.check() {
        Err(broken @ Error::BrokenTarget { .. }) if !dry_run && confirms(&broken) => {
            plan.allow_broken()
        }
        checked => checked.map_err(failure)?,
    }
    plan.warnings().iter().for_each(ui::warn);

    let (calls, files) = (plan.calls(), plan.files().count());
    let mut lines = announcement(council, plan.classification(), plan.roster());
    lines.push(match (calls.start(), calls.end()) {
        (fewest, most) if fewest == most => format!("{most} calls, without retries"),
        (fewest, most) => format!("{fewest} to {most} calls, without retries"),
    });
    lines.extend(
        target.map(|target| format!("Files sent from {}: {files}", paint(BOLD, target.display()))),
    );
    if !dry_run {
        ui::status(lines.join("\n"));
        context.prepare_state();
        return finish(context, council, council.archive().create(plan)?);
    }
    let run = council.dry_run(&plan)?;
    dry_run::warn_of_caps(&run);
    if context.json {
        ui::json(&plan_json(&plan, &run))?;
    } else {
        lines.push(dry_run::summary(&run));
        ui::out(lines.join("\n"))?;
    }
    Ok(Exit::Done)
}

fn confirms(problem: &Error) -> bool {
    if !(std::io::stdin().is_terminal() && std::io::stderr().is_terminal()) {
        return false;
    }
    ui::warn(format!("{problem}\nAsk the council anyway? [y/N]"));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

fn plan_json(plan: &Plan, run: &DryRun) -> serde_json::Value {
    let seats = plan.roster().panel().map(|(persona, seat)| {
        json!({"seat": seat.name(), "persona": persona, "models": seat.models().collect::<Vec<_>>()})
    });
    json!({
        "mode": plan.classification().mode,
        "classification": plan.classification(),
        "seats": seats.collect::<Vec<_>>(),
        "chair": plan.roster().chair().name(),
        "calls": {"min": plan.calls().start(), "max": plan.calls().end()},
        "input_tokens": run.totals.input_tokens,
        "output_tokens": run.totals.output_tokens,
        "cost_usd": run.totals.cost_usd,
        "unpriced_calls": run.totals.unpriced_calls,
        "fewest": run.fewest,
        "over_budget": run.over_budget,
        "files": plan.files().collect::<Vec<_>>(),
    })
}

/// The mode with its reasons, and everyone to whom the prompt may go.
pub(super) fn announcement(
    council: &Council,
    plan: &Classification,
    roster: &Roster,
) -> Vec<String> {
    let mut reasons = plan.signals.clone();
    if plan.fallback {
        reasons.insert(0, "no mode stood out".to_owned());
    }
    let panel = roster
        .panel()
        .map(|(persona, seat)| (persona.to_string(), seat));
    let rows = panel
        .chain([("chair".to_owned(), roster.chair())])
        .map(|(role, seat)| {
            let models = seat.models().map(|alias| {
                let peer = council
                    .peers()
                    .named(&format!("{}:{alias}", seat.provider()))
                    .ok();
                peer.as_ref()
                    .and_then(|peer| peer.model())
                    .unwrap_or(alias)
                    .to_owned()
            });
            let models = models.collect::<Vec<_>>().join(", then ");
            let models = if models.is_empty() {
                "its own choice"
            } else {
                &models
            };
            vec![role, ui::one_line(seat.name(), 80), paint(DIM, models)]
        });
    vec![
        format!(
            "{} mode, {} tier, at most {} rounds {}",
            paint(BOLD, plan.mode),
            plan.tier,
            plan.rounds,
            paint(DIM, format!("({})", reasons.join("; ")))
        ),
        ui::table(&["Role", "Seat", "Model"], rows),
    ]
}

/// Runs a session with live progress, and prints its report.
pub(super) fn finish(context: &Context, council: &Council, session: Session) -> Outcome {
    let (id, mode) = (session.id().to_owned(), session.classification().mode);
    let result = block_on(async {
        let interrupted = interrupted()?;
        ui::status(format!("Session {}", paint(BOLD, &id)));
        let progress = Progress::new(session.roster());
        let session = session.on_event(move |event| progress.show(event));
        let mut run = std::pin::pin!(council.run(session, None));
        tokio::select! {
            result = &mut run => return Ok(result),
            () = interrupted => council.archive().cancel(&id)?,
        };
        Ok(run.await)
    })?;

    let error = match result {
        Ok(outcome) => {
            let exit = render::outcome(context, &outcome);
            // The report has no mark for a cost that rests on list prices.
            let totals = council.peers().account().of_deliberation(&id);
            if let Some(totals) = totals.ok().filter(|totals| totals.estimated_calls > 0) {
                ui::status(paint(
                    DIM,
                    format!("{totals}; the cost is an estimate from list prices"),
                ));
            }
            return exit;
        }
        Err(refused @ CouncilError::Tracked { .. }) => return Err(refused.into()),
        Err(error) => error,
    };
    let is_refused = matches!(error, CouncilError::Synod(Error::Budget { .. }));
    let (status, lost, exit) = match &error {
        CouncilError::Synod(Error::NoQuorum { lost, .. }) => {
            ("failed", lost.as_slice(), Exit::Undecided)
        }
        CouncilError::Synod(Error::Cancelled) => ("cancelled", [].as_slice(), Exit::Undecided),
        _ if is_refused => ("failed", [].as_slice(), Exit::Undecided),
        _ => ("failed", [].as_slice(), Exit::Error),
    };
    if context.json {
        ui::json(&json!({
            "session_id": id, "status": status, "mode": mode, "answer": null, "dissent": [], "degradation": lost,
            "class": is_refused.then_some("budget"),
        }))?;
    }
    Err(Failure::from(error).exit(exit).hint(format!(
        "finished calls are kept; go on with `gdd synod resume {id}`"
    )))
}
