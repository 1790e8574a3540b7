//! A review's outcome in the formats that CI services read.
//!
//! Each format lists the open findings, and says so if there is no verdict or a file went unread,
//! so that an empty list is never mistaken for an approval.

mod annotations;
mod sarif;

use gdd_review_broker::{Finding, History, Severity, Side};

pub use annotations::github_annotations;
pub use sarif::sarif;

/// Something to show, at a place that the change's result really has.
struct Item<'a> {
    severity: Severity,
    text: String,
    path: Option<&'a str>,
    /// The first and the last.
    lines: Option<(u32, u32)>,
    finding: Option<&'a Finding>,
}

impl<'a> Item<'a> {
    fn general(severity: Severity, text: String) -> Item<'a> {
        Item {
            severity,
            text,
            path: None,
            lines: None,
            finding: None,
        }
    }

    /// A place that cannot be marked is named in the text.
    fn of(finding: &'a Finding, history: &History) -> Item<'a> {
        let named = finding.path.as_deref();
        let path = named.filter(|named| changed_paths(history).any(|path| path == *named));
        let is_exact = path.is_some() && finding.verified && finding.side == Side::New;
        let line = finding.line.filter(|_| is_exact);
        let mut unmarked = Vec::from_iter(named.filter(|_| path.is_none()).map(str::to_owned));
        if let Some(number) = finding.line.filter(|_| !is_exact) {
            unmarked.push(match finding.side {
                Side::Old => format!("line {number} before the change"),
                _ => format!("line {number}"),
            });
        }
        let mut text = finding.message.clone();
        if !unmarked.is_empty() {
            text = format!("{text} ({})", unmarked.join(", "));
        }
        Item {
            severity: finding.severity,
            text,
            path,
            lines: line.map(|first| (first, finding.end_line.unwrap_or(first).max(first))),
            finding: Some(finding),
        }
    }
}

fn changed_paths(history: &History) -> impl Iterator<Item = &str> {
    let diff = (history.proposal()).and_then(|proposal| proposal.diff.as_ref());
    let files = diff.into_iter().flat_map(|diff| &diff.files);
    files.map(|file| file.path.as_str())
}

/// The open findings. A no always has an error among them, if need be its own reason.
fn results(history: &History) -> Vec<Item<'_>> {
    let review = &history.review;
    let findings = history.open_findings();
    let mut items: Vec<Item<'_>> = findings.map(|open| Item::of(open, history)).collect();
    let has_error = items.iter().any(|item| item.severity == Severity::Error);
    if review.status.is_decided() && !review.approved && !has_error {
        let verdict = (history.verdicts.last()).filter(|verdict| verdict.round == review.round);
        let text = match verdict.and_then(|verdict| verdict.reason.as_deref()) {
            Some(reason) => format!("The change is not approved: {reason}"),
            None => "The change is not approved.".to_owned(),
        };
        items.insert(0, Item::general(Severity::Error, text));
    }
    items
}

/// What the review did not do.
fn gaps(history: &History) -> Vec<Item<'_>> {
    let review = &history.review;
    let mut items = Vec::new();
    if !review.status.is_decided() {
        let mut text = match &review.needs_person {
            Some(why) => format!("No verdict; the review waits for a person: {why}"),
            None => "No verdict yet.".to_owned(),
        };
        let turns = (history.attempts.iter()).filter(|attempt| attempt.round == review.round);
        text.extend(turns.filter_map(|attempt| {
            let failure = attempt.failure.as_ref()?;
            Some(format!("\n{}: {}", attempt.reviewer, failure.message))
        }));
        items.push(Item::general(Severity::Error, text));
    }
    items.extend(history.skipped().iter().map(|skipped| Item {
        path: Some(&skipped.path),
        ..Item::general(
            Severity::Warning,
            format!("Not reviewed: {}", skipped.reason),
        )
    }));
    items
}
