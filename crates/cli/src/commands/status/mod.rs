//! `gdd status`: the one place to look.

mod report;
mod text;

use gdd_tandem::background::Background;
use gdd_tandem::status::Overview;

use self::report::Report;
use super::gate::uncovered;
use crate::Outcome;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::reviewing::by::TimeoutFlag;
use crate::reviewing::{DatabaseFlag, Queue, background};
use crate::ui;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    database: DatabaseFlag,
}

pub(crate) fn run(context: &Context, args: &Args) -> Outcome {
    let queue = Queue::open(context, &args.database)?;
    let mut problems = Vec::new();
    let restarted = restart_worker(&queue, &mut problems);
    or_problem(restarted, &mut problems);
    let bench = TimeoutFlag::default().bench(context, &queue.settings);
    let bench = or_problem(bench, &mut problems);
    let today = crate::peers::load(context).and_then(|peers| Ok(peers.account().today()?));
    let today = or_problem(today, &mut problems);
    let gate = uncovered::gate(context, &args.database)?;
    let overview = Overview::read(&queue.project, &queue.broker, &gate, bench.as_ref())?;
    problems.extend_from_slice(&overview.warnings);

    let report = Report::new(&queue.project, &overview, today, problems, &args.database)?;
    if context.json {
        ui::json(&report)?;
    } else {
        ui::out(text::render(&report))?;
    }
    Ok(Exit::Done)
}

/// One part that fails leaves the others to be shown.
fn or_problem<T>(outcome: Result<T, Failure>, problems: &mut Vec<String>) -> Option<T> {
    let problem = outcome.as_ref().err().map(Failure::to_string);
    problems.extend(problem.filter(|problem| !problems.contains(problem)));
    outcome.ok()
}

fn restart_worker(queue: &Queue, problems: &mut Vec<String>) -> Result<(), Failure> {
    if let Some(background) = Background::of(&queue.broker) {
        let said = background.problems()?.into_iter();
        problems.extend(said.map(|line| format!("in the background: {line}")));
    }
    if background::wake(&queue.project, &queue.broker)? {
        ui::status("The background worker was not running, and has been started.");
    }
    Ok(())
}
