//! Findings, for the terminal.

use gdd_review_broker::{CheckResult, Finding, Message, Severity, Side};

use super::report::indent;
use crate::ui::{self, paint};

/// A finding with all that is known of it.
pub(crate) fn full(finding: &Finding, with_place: bool) -> String {
    let style = match finding.severity {
        _ if !finding.is_open() => ui::DIM,
        Severity::Error => ui::RED,
        Severity::Warning => ui::YELLOW,
        _ => ui::CYAN,
    };
    let lines = finding.line.map(|line| match finding.end_line {
        Some(end) => format!("{line}-{end}"),
        None => line.to_string(),
    });
    let place = match (&finding.path, lines) {
        (_, Some(lines)) if !with_place && finding.end_line.is_some() => format!(" lines {lines}"),
        _ if !with_place => String::new(),
        (Some(path), Some(line)) if finding.side == Side::Old => format!(" {path}:{line} (before)"),
        (Some(path), Some(line)) => format!(" {path}:{line}"),
        (Some(path), None) => format!(" {path}"),
        (None, Some(line)) => format!(" line {line}"),
        (None, None) => String::new(),
    };
    let mut notes = format!("#{}, {}", finding.id, finding.raised_by.join(", "));
    if !finding.verified {
        notes.push_str(", place not in the change");
    }
    if !finding.is_open() {
        notes += &format!(", {}", fate(finding));
    }
    format!(
        "  {}{} {}\n{}",
        paint(style.bold(), finding.severity),
        paint(ui::BOLD, place.replace('\n', "\\n")),
        paint(ui::DIM, format!("({})", ui::one_line(&notes, 400))),
        finding_body(finding)
    )
}

/// A finding's words, its suggestion and its check.
fn finding_body(finding: &Finding) -> String {
    // A model's quote only places its finding. A plan has no file in which to look a line up.
    let is_needed = finding.origin.is_person() || finding.path.is_none();
    let quote = finding.quote.as_deref().filter(|_| is_needed);
    let mut lines = vec![
        indent(quote.unwrap_or_default(), "    > "),
        indent(&finding.message, "    "),
    ];
    for wording in &finding.other_wordings {
        lines.push(paint(
            ui::DIM,
            format!("    Also put as: {}", ui::one_line(wording, 400)),
        ));
    }
    match finding.suggestion.as_deref() {
        Some("") => lines.push(paint(ui::DIM, "    Suggestion: remove these lines")),
        Some(text) => lines.extend([paint(ui::DIM, "    Suggestion:"), indent(text, "      ")]),
        None => {}
    }
    if let Some(check) = &finding.check {
        let checker = ui::one_line(&check.checker, 60);
        let blocks = check.blocks && check.result == CheckResult::Confirmed;
        let effect = if blocks { ", and it blocks" } else { "" };
        let result = check.result.as_str();
        let outcome = format!("    Checked by {checker}: {result}{effect}");
        lines.extend([paint(ui::DIM, outcome), indent(&check.evidence, "      ")]);
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// The words that say which finding a message is about, if any.
pub(crate) fn replied_to(message: &Message) -> String {
    (message.finding_id).map_or_else(String::new, |id| format!(" on #{id}"))
}

/// A finding that is no longer open, in a line. A dismissed one has a line for each other wording.
pub(crate) fn closed(finding: &Finding) -> String {
    let line = format!("#{} {}: {}", finding.id, fate(finding), finding.message);
    let wordings = finding
        .other_wordings
        .iter()
        .filter(|_| finding.dismissal.is_some());
    let wordings = wordings.map(|text| format!("\n    Also put as: {}", ui::one_line(text, 400)));
    let wordings: String = wordings.collect();
    format!("  {}", paint(ui::DIM, ui::one_line(&line, 400) + &wordings))
}

fn fate(finding: &Finding) -> String {
    let Some(dismissal) = &finding.dismissal else {
        return finding.state.to_string();
    };
    let mut fate = match dismissal.repeats {
        Some(first) => format!("suppressed, because {} dismissed #{first}", dismissal.by),
        None => format!("dismissed by {}", dismissal.by),
    };
    if !dismissal.origin.is_person() {
        fate.push_str(", from a script or an agent");
    }
    fate.extend(dismissal.reason.iter().map(|reason| format!(" ({reason})")));
    fate
}
