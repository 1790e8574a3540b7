//! `gdd status` for a person.

use super::report::{FileRow, FindingRow, Report, ReviewRow};
use crate::commands::gate::uncovered;
use crate::reviewing::short;
use crate::ui::{self, one_line, paint};

/// Longer lists are cut; `--json` has them whole.
const LISTED: usize = 20;

/// A row's text, and the command to run for it.
type Row<'a> = (String, Option<&'a str>);

pub(super) fn render(report: &Report) -> String {
    let problems = report
        .problems
        .iter()
        .map(|problem| (one_line(problem, 1000), None));
    let sections = [
        section("Needs you", report.needs_you.iter().map(review).collect()),
        section("Running", report.running.iter().map(review).collect()),
        section(
            "Open findings",
            report.open_findings.iter().map(finding).collect(),
        ),
        section(
            "Not yet covered",
            report.uncovered.iter().map(file).collect(),
        ),
        section("Problems", problems.collect()),
    ];
    let mut sections: Vec<String> = sections.into_iter().flatten().collect();
    if sections.is_empty() {
        sections.push("Nothing needs you, and nothing is running.".to_owned());
    }
    sections.extend(report.today.iter().map(|spend| {
        let today = spend.today.to_string();
        format!("{}\n    {}", ui::safe(&today), paint(ui::CYAN, spend.next))
    }));
    sections.join("\n\n")
}

/// Rows that share a command have it once, after the last of them.
fn section(title: &str, mut rows: Vec<Row>) -> Option<String> {
    let more = rows.len().saturating_sub(LISTED);
    rows.truncate(LISTED);
    let mut lines = vec![paint(ui::BOLD, title)];
    for group in rows.chunk_by(|a, b| a.1 == b.1) {
        lines.extend(group.iter().map(|(text, _)| format!("  {text}")));
        let command = group.first().and_then(|(_, command)| *command);
        lines.extend(command.map(|command| format!("    {}", paint(ui::CYAN, command))));
    }
    if more > 0 {
        lines.push(format!("  and {more} more, which --json lists"));
    }
    (!rows.is_empty()).then(|| lines.join("\n"))
}

fn review<'a>(row: &'a ReviewRow) -> Row<'a> {
    let id = paint(ui::YELLOW, short(&row.review.id));
    let intent = one_line(&row.review.intent, 60);
    (
        format!("{id} {intent}: {}", one_line(&row.why, 400)),
        Some(&row.next),
    )
}

fn finding<'a>(row: &'a FindingRow) -> Row<'a> {
    let finding = row.finding;
    let place = match (&finding.path, finding.line) {
        (Some(path), Some(line)) => format!(" {path}:{line}"),
        (Some(path), None) => format!(" {path}"),
        (None, _) => String::new(),
    };
    let heading = one_line(&format!("#{} {}{place}", finding.id, finding.severity), 200);
    (
        format!("{heading}: {}", one_line(&finding.message, 160)),
        Some(&row.next),
    )
}

fn file<'a>(row: &'a FileRow) -> Row<'a> {
    let path = one_line(&row.file.path, 400);
    let part = if row.range.is_some() {
        "committed"
    } else {
        "uncommitted"
    };
    (
        format!("{path} ({part}): {}", uncovered::why(row.file)),
        Some(&row.next),
    )
}
