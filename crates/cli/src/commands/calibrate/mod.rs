//! `gdd calibrate`: tries reviewers on the project's own past bugs.

mod render;

use std::path::PathBuf;

use gdd_tandem::ReviewSettings;
use gdd_tandem::calibration::{
    Calibration, Cases, Report, Step, USUAL_BUGS, USUAL_CONTROLS, Workload,
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::cost::dry_run;
use crate::context::{Context, read_input};
use crate::failure::{Exit, Failure, Outcome};
use crate::reviewing::by::{TimeoutFlag, ask_the_user};
use crate::reviewing::{agent_of_shell, is_attended, settings};
use crate::ui;

const EXAMPLES: &str = "\
Examples:
  gdd calibrate --list
  gdd calibrate --by codex --by gemini --by council
  gdd calibrate --judge claude --apply

Exit status: 0 done, 2 error, 3 declined or unfinished.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Show the cases, and call no one
    #[arg(long, conflicts_with_all = ["apply", "fresh"])]
    list: bool,
    /// Who to try: a peer, `council`, or a panel written a+b; repeat it [default: the enabled peers]
    #[arg(long, value_name = "WHO")]
    by: Vec<String>,
    /// The most bugs to replay [default: 20, or all of --cases]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=500))]
    limit: Option<u16>,
    /// The most controls to replay [default: 10, or all of --cases]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(0..=500))]
    controls: Option<u16>,
    /// Your own cases: a line `COMMIT FIX` for each bug and `COMMIT` for each control, or the JSON
    /// of --list; `-` is stdin
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Have this peer say whether a finding names the bug, in place of going by its line
    #[arg(long, value_name = "PEER")]
    judge: Option<String>,
    /// Give the results to the bandit, so that `--by auto` starts informed
    #[arg(long)]
    apply: bool,
    /// Do not ask before calling peers
    #[arg(long, short)]
    yes: bool,
    /// Ask the reviewers again, although their replies are stored
    #[arg(long)]
    fresh: bool,
    /// How many cases to replay at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=16))]
    jobs: u8,
    #[command(flatten)]
    timeout: TimeoutFlag,
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    let is_from_agent = agent_of_shell().is_some();
    if args.apply && is_from_agent {
        let failure = Failure::new("--apply steers who reviews, and only the user may do that");
        return Err(failure.hint("ask the user to run this command; stored replies cost nothing"));
    }
    let settings = settings(&context.project)?;
    let cases = args.cases(context, &settings)?;
    if args.list {
        return list(context, &args, &cases);
    }
    if cases.bugs.is_empty() {
        return Err(Failure::new(args.no_cases()).hint(OWN_CASES));
    }
    if args.apply && cases.controls.is_empty() {
        let failure = Failure::new("--apply needs controls, or blocking everything would win");
        return Err(failure.hint("raise --controls, or list some in a file for --cases"));
    }

    let mut calibration = Calibration::new(args.timeout.bench(context, &settings)?, cases)?;
    calibration.jobs = args.jobs.into();
    calibration.is_fresh = args.fresh;
    calibration.is_from_agent = is_from_agent;
    if args.by.is_empty() {
        calibration.add_enabled()?;
    }
    for who in &args.by {
        calibration.add(who).map_err(ask_the_user)?;
    }
    if let Some(judge) = &args.judge {
        calibration.judge_by(judge).map_err(ask_the_user)?;
    }
    let workload = calibration.workload()?;
    ui::status(render::workload(&workload));
    dry_run::warn_of_caps(&workload.dry_run);
    if workload.dry_run.totals.calls > 0 && !args.yes {
        confirm()?;
    }
    let report = replay(calibration, &workload)?;

    let is_applied = args.apply && report.unfinished == 0;
    let applied = is_applied.then(|| report.apply(&context.project, ui::warn_once));
    if context.json {
        let mut json = serde_json::to_value(&report)?;
        json["applied"] = applied.iter().flatten().flatten().cloned().collect();
        ui::json(&json)?;
    } else {
        ui::out(render::report(&report))?;
    }
    if args.apply && !is_applied {
        ui::warn("the run is unfinished, so the bandit was given nothing");
    }
    conclude(&report, applied.transpose()?)
}

const OWN_CASES: &str =
    "list your own in a file, a line `COMMIT FIX` for each, and pass it to --cases";
const NONE_FOUND: &str = "no cases were found in this history: no commit names an earlier one \
    (`Fixes:`, a revert, \"regression in\"), and no small fix leads back to one commit of modest size";

impl Args {
    fn cases(&self, context: &Context, settings: &ReviewSettings) -> Result<Cases, Failure> {
        let (limit, controls) = (self.limit.map(usize::from), self.controls.map(usize::from));
        let project = &context.project;
        let Some(path) = &self.cases else {
            let (limit, controls) = (
                limit.unwrap_or(USUAL_BUGS),
                controls.unwrap_or(USUAL_CONTROLS),
            );
            return Ok(Cases::find(project, settings, limit, controls)?);
        };
        let text = gdd_files::decode(&read_input(path, 32)?)
            .map_err(|error| Failure::new(format!("{}: {error}", path.display())))?;
        Ok(Cases::listed(
            project,
            settings,
            (path, &text),
            limit,
            controls,
        )?)
    }

    fn no_cases(&self) -> String {
        match &self.cases {
            Some(path) => format!("{} names no commit with a fix", path.display()),
            None => NONE_FOUND.to_owned(),
        }
    }
}

fn list(context: &Context, args: &Args, cases: &Cases) -> Outcome {
    if context.json {
        ui::json(cases)?;
    } else if !cases.bugs.is_empty() {
        ui::out(render::cases(cases))?;
    }
    if cases.bugs.is_empty() {
        ui::warn(args.no_cases());
        ui::hint(OWN_CASES);
    }
    Ok(Exit::Done)
}

fn confirm() -> Result<(), Failure> {
    if !is_attended() {
        let hint = match agent_of_shell() {
            Some(_) => "ask the user whether to spend this, and then pass --yes",
            None => "pass --yes to go ahead",
        };
        return Err(
            Failure::new("nobody is at a terminal to agree, so no one was called").hint(hint),
        );
    }
    ui::status("Go ahead? [y/N]");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Failure::new("declined, so no one was called").exit(Exit::Undecided)),
    }
}

/// Runs with a bar on a terminal, and a line for each review elsewhere.
fn replay(calibration: Calibration, workload: &Workload) -> Result<Report, Failure> {
    let total = workload.reviews - workload.stored;
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed:.dim} {wide_msg:.dim}");
    let bar = ProgressBar::new(total as u64).with_finish(ProgressFinish::AndClear);
    let bar = style.into_iter().fold(bar, ProgressBar::with_style);
    bar.enable_steady_tick(std::time::Duration::from_millis(200));
    let on_step = |step: Step<'_>| {
        if step.was_stored {
            return;
        }
        bar.inc(1);
        let line = render::step(&step);
        if bar.is_hidden() || step.failure.is_some() {
            let numbered = format!("{}/{total} {line}", bar.position());
            bar.suspend(|| ui::status(numbered));
        }
        bar.set_message(line);
    };
    let report = crate::peers::run(async { Ok(calibration.run(on_step).await?) });
    report.map_err(|failure| failure.hint(RESUME))
}

const RESUME: &str = "the same command goes on from here, and pays for no stored reply again";

fn conclude(report: &Report, applied: Option<Vec<String>>) -> Outcome {
    if !report.unreached.is_empty() {
        let names = report.unreached.join(", ");
        ui::warn(format!(
            "{names} could not be reached for some cases, which count as no verdict"
        ));
    }
    if let Some(why) = &report.unfinished_because {
        let failure = Failure::new(format!(
            "{} of the cases are left out: {why}",
            report.unfinished
        ));
        return Err(failure.hint(RESUME).exit(Exit::Undecided));
    }
    match applied.as_deref() {
        Some([]) => ui::status("The bandit has these results already."),
        Some(names) => ui::status(ui::safe(&format!(
            "The bandit now knows of {}.",
            names.join(", ")
        ))),
        None => {}
    }
    if !report.unreached.is_empty() {
        ui::hint(RESUME);
    }
    Ok(Exit::Done)
}
