//! Cases, estimates and scores as text.

use gdd_tandem::calibration::{Case, Cases, Rate, Report, Score, Step, Workload};
use gdd_tandem::cost::Estimate;

use crate::commands::cost::dry_run;
use crate::reviewing::report::count;
use crate::reviewing::short;
use crate::ui::{self, BOLD, DIM, one_line, paint};

const SHOWN_ALTERNATIVES: usize = 8;

pub(super) fn cases(cases: &Cases) -> String {
    let row = |case: &Case| {
        vec![
            short(&case.commit),
            case.fix.as_deref().map_or("control".to_owned(), short),
            case.evidence.as_str().to_owned(),
            case.lines.to_string(),
            one_line(&case.subject, 60),
        ]
    };
    let rows = cases.bugs.iter().chain(&cases.controls).map(row);
    format!(
        "{}\n\n{} and {}. Controls are not known to be sound.",
        ui::table(&["COMMIT", "FIX", "EVIDENCE", "LINES", "SUBJECT"], rows),
        count(cases.bugs.len(), "bug"),
        count(cases.controls.len(), "control"),
    )
}

pub(super) fn workload(workload: &Workload) -> String {
    let mut lines = vec![format!(
        "{} and {}: {}, with {} stored.",
        count(workload.bugs, "bug"),
        count(workload.controls, "control"),
        count(workload.reviews, "review"),
        workload.stored,
    )];
    let run = &workload.dry_run;
    if run.totals.calls > 0 {
        let share = |own: &Estimate| format!("  {}: {}", one_line(&own.reviewer, 80), own.totals);
        lines.extend(
            run.reviewers
                .iter()
                .filter(|_| run.reviewers.len() > 1)
                .map(share),
        );
        lines.push(dry_run::summary(run));
        lines.push(paint(
            DIM,
            "Retries, requests to see more code and checks of warnings come on top.",
        ));
    }
    lines.join("\n")
}

pub(super) fn step(step: &Step<'_>) -> String {
    let outcome = match (step.approved, step.failure) {
        (Some(true), _) => "approved".to_owned(),
        (Some(false), _) => "blocked".to_owned(),
        (None, Some(failure)) => format!("no verdict: {} [{}]", failure.message, failure.class),
        (None, None) => "no verdict".to_owned(),
    };
    one_line(
        &format!("{} {}: {outcome}", short(&step.case.commit), step.reviewer),
        300,
    )
}

pub(super) fn report(report: &Report) -> String {
    let head = [
        "REVIEWER",
        "SCORE",
        "CAUGHT",
        "BLOCKED",
        "CONTROLS BLOCKED",
        "NO VERDICT",
        "TIME",
        "COST",
    ];
    let row = |score: &Score| {
        vec![
            one_line(&score.name, 60),
            overall(score),
            share(score.caught, score.bugs, score.caught_rate),
            share(score.blocked, score.bugs, score.blocked_rate),
            share(
                score.controls_blocked,
                score.controls,
                score.controls_blocked_rate,
            ),
            score.no_verdicts.to_string(),
            format!("{:.0} s", score.seconds),
            cost(score),
        ]
    };
    let mut paragraphs = vec![ui::table(&head, report.reviewers.iter().map(row))];

    let other = |score: &Score| {
        vec![
            one_line(&score.name, 60),
            score.block_on_word(),
            overall(score),
            format!("{}/{}", score.caught, score.bugs),
            format!("{}/{}", score.blocked, score.bugs),
            format!("{}/{}", score.controls_blocked, score.controls),
            cost(score),
        ]
    };
    let mut rows: Vec<_> = report.distinct_alternatives().map(other).collect();
    let hidden = rows.split_off(SHOWN_ALTERNATIVES.min(rows.len())).len();
    if !rows.is_empty() {
        let head = [
            "WOULD HAVE SCORED",
            "BLOCK ON",
            "SCORE",
            "CAUGHT",
            "BLOCKED",
            "CONTROLS BLOCKED",
            "COST",
        ];
        let more = (hidden > 0).then(|| format!("\n{hidden} more are in --json."));
        paragraphs.push(ui::table(&head, rows) + &more.unwrap_or_default());
    }

    let mut notes =
        vec!["Brackets hold 95% intervals. Time and cost are for all cases together.".to_owned()];
    notes.extend(report.notes.iter().cloned());
    notes.extend(
        report
            .judge_cost_usd
            .map(|usd| format!("The judge cost ${usd:.2}.")),
    );
    paragraphs.push(paint(DIM, notes.join("\n")));
    paragraphs.push(paint(BOLD, &report.advice.text));
    paragraphs.join("\n\n")
}

fn interval(rate: Rate) -> String {
    format!("({:.0}-{:.0}%)", rate.low * 100.0, rate.high * 100.0)
}

fn overall(score: &Score) -> String {
    let text = score
        .score
        .map(|rate| format!("{:.0}% {}", (rate.rate * 100.0).round(), interval(rate)));
    text.unwrap_or("-".to_owned())
}

fn share(part: usize, whole: usize, rate: Option<Rate>) -> String {
    rate.map_or("-".to_owned(), |rate| {
        format!("{part}/{whole} {}", interval(rate))
    })
}

fn cost(score: &Score) -> String {
    let about = if score.cost_is_estimate { "~" } else { "" };
    match (score.cost_usd, score.unpriced) {
        (None, _) => "unknown".to_owned(),
        (Some(usd), 0) => format!("{about}${usd:.2}"),
        (Some(usd), _) => format!("{about}${usd:.2} or more"),
    }
}
