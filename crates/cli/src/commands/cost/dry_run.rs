//! Showing what a review or a deliberation would take.

use gdd_tandem::cost::{DryRun, Totals};

use crate::Outcome;
use crate::context::Context;
use crate::failure::Exit;
use crate::ui::{self, DIM, paint};

pub(crate) fn show_review(context: &Context, run: &DryRun) -> Outcome {
    warn_of_caps(run);
    if context.json {
        ui::json(run)?;
    } else if run.totals.calls == 0 {
        ui::out("No model would be asked.")?;
    } else {
        let rows = run.reviewers.iter().map(|estimate| {
            let name = ui::one_line(&estimate.reviewer, 80);
            std::iter::once(name)
                .chain(estimate.totals.cells())
                .collect()
        });
        let table = ui::table(&[&["Reviewer"][..], &Totals::HEADINGS].concat(), rows);
        let all_calls: u64 = run
            .reviewers
            .iter()
            .map(|estimate| estimate.totals.calls)
            .sum();
        let mut lines = vec![table];
        if all_calls > run.totals.calls {
            lines.push("gdd chooses one of these. The estimate is for the dearest.".to_owned());
        }
        lines.push(summary(run));
        lines.push(paint(
            DIM,
            "Retries, requests to see more code and checks of warnings come on top.",
        ));
        ui::out(lines.join("\n"))?;
    }
    Ok(Exit::Done)
}

pub(crate) fn summary(run: &DryRun) -> String {
    if run.fewest == run.totals {
        return format!("Estimate: {}", run.totals);
    }
    format!(
        "Estimate, at least: {}\nWith a whole debate: {}",
        run.fewest, run.totals
    )
}

pub(crate) fn warn_of_caps(run: &DryRun) {
    for cap in &run.over_budget {
        ui::warn(format!("the budget may stop this ({cap})"));
    }
}
