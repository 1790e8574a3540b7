//! A review's outcome, as `gdd review` and `gdd reviews wait` end with it.

use std::collections::BTreeSet;

use gdd_review_broker::{
    Attempt, FileSummary, Finding, History, Message, Origin, PatchStatus, Review, Role, Skipped,
    Status,
};
use gdd_tandem::{answered_reviewer, panel_name};
use serde::Serialize;

use super::{agent_of_shell, findings, next_step, settings, short, trusts_scripts};
use crate::Outcome;
use crate::context::Context;
use crate::failure::Exit;
use crate::ui::{self, paint};

#[derive(Debug, Serialize)]
pub(crate) struct Report<'a> {
    #[serde(flatten)]
    review: &'a Review,
    files: &'a [FileSummary],
    repairs: &'a [String],
    /// The open findings.
    findings: Vec<&'a Finding>,
    /// Those that were fixed, withdrawn, dismissed or suppressed in this round.
    closed_findings: Vec<&'a Finding>,
    /// What reviewers wrote in this round, outside a verdict.
    comments: Vec<&'a Message>,
    skipped: &'a [Skipped],
    /// This round's turns of reviewers that gdd ran.
    attempts: Vec<&'a Attempt>,
    /// What the change leaves out. Only the command that proposes it knows.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    warnings: &'a [String],
}

impl<'a> Report<'a> {
    pub(crate) fn new(history: &'a History) -> Report<'a> {
        let review = &history.review;
        let diff = history
            .proposal()
            .and_then(|proposal| proposal.diff.as_ref());
        let comments = history.messages.iter().filter(|it| {
            it.round == review.round && it.role == Role::Reviewer && !it.lists_findings
        });
        Report {
            review,
            files: diff.map_or(&[], |diff| &diff.files),
            repairs: diff.map_or(&[], |diff| &diff.repairs),
            findings: history.open_findings().collect(),
            closed_findings: (history.findings.iter())
                .filter(|finding| {
                    !finding.is_open()
                        && finding.closed_in_round.unwrap_or(finding.round) == review.round
                })
                .collect(),
            comments: comments.collect(),
            skipped: history.skipped(),
            attempts: history
                .attempts
                .iter()
                .filter(|it| it.round == review.round)
                .collect(),
            warnings: &[],
        }
    }

    /// The outcome with this round's comments and findings, in colour.
    pub(crate) fn text(&self, history: &History) -> String {
        let review = self.review;
        let mut lines = vec![headline(review)];
        let verdict = history
            .verdicts
            .last()
            .filter(|verdict| verdict.round == review.round);
        lines.extend(
            verdict
                .and_then(|it| it.reason.as_deref())
                .map(|reason| indent(reason, "  ")),
        );
        // A peer's answer to the proposer is also its verdict's summary.
        let said = verdict.and_then(|it| it.reason.as_deref());
        let comments = self.comments.iter();
        let comments = comments.filter(|it| Some(it.body.trim()) != said);
        lines.extend(comments.map(|it| {
            indent(
                &format!(
                    "{}{}: {}",
                    it.author.as_deref().unwrap_or("reviewer"),
                    findings::replied_to(it),
                    it.body
                ),
                "  ",
            )
        }));
        lines.extend(self.findings.iter().map(|open| findings::full(open, true)));
        lines.extend(self.closed_findings.iter().copied().map(findings::closed));
        lines.extend(self.skipped.iter().map(skipped));
        lines.join("\n")
    }
}

/// Prints the outcome with the next step, and gives the exit status that it stands for.
/// `source` is the arguments by which `gdd review` would take the change again.
pub(crate) fn conclude(
    context: &Context,
    history: &History,
    source: &str,
    warnings: &[String],
) -> Outcome {
    let review = &history.review;
    let report = Report {
        warnings,
        ..Report::new(history)
    };
    let id = short(&review.id);
    if let Some(format) = context.format {
        format.print(history)?;
        ui::status(headline(review));
    } else if context.json {
        ui::json(&report)?;
    } else {
        ui::out(report.text(history))?;
    }

    let is_open = review.status != Status::Closed;
    if is_open && review.counter_patch_status == Some(PatchStatus::Pending) {
        ui::hint(format!(
            "the reviewer sent a counter-patch; `gdd reviews show {id}` shows it, and `gdd reviews accept {id}` takes it"
        ));
    } else if is_open && (report.findings.iter()).any(|finding| finding.suggestion.is_some()) {
        ui::hint(format!(
            "`gdd reviews accept {id}` takes the suggestions, or with `--finding N` one of them"
        ));
    }
    mention_script_approval(context, review);
    // Settings that cannot be read are the gate's to report.
    let reserved = context.project.still_needing_person(history);
    if let Some(path) = reserved.unwrap_or_default().first() {
        ui::warn(format!(
            "{path} matches review.require_person, so the gate also needs a person to approve review {id}"
        ));
    }
    let is_agent = agent_of_shell().is_some();
    let leaves_files_uncovered = || {
        let is_excluded =
            |path| settings(&context.project).is_ok_and(|found| found.exclude.matches(path));
        !(report.skipped.iter()).all(|skipped| is_excluded(&skipped.path))
    };
    match review.status {
        Status::Approved if is_agent && leaves_files_uncovered() => ui::hint(format!(
            "ask the user to read the files that were not reviewed, and to approve review {id}"
        )),
        Status::Pending if is_agent && review.needs_person.is_some() => ui::hint(format!(
            "ask the user to judge review {id}; `gdd reviews wait {id}` serves its page and waits"
        )),
        Status::ChangesRequested if source.starts_with(" --pr ") => {
            ui::hint(format!("when a fix is pushed, run `gdd review{source}`"))
        }
        Status::ChangesRequested => {
            ui::hint(next_step::after_fix(&context.project, history, source))
        }
        Status::Approved if leaves_files_uncovered() => {
            ui::hint(format!(
                "to cover the files that were not reviewed, a person runs `gdd reviews approve {id}`"
            ));
        }
        Status::Approved | Status::Closed => {}
        Status::Pending if review.needs_person.is_some() => {
            if report.attempts.iter().any(|it| it.failure.is_some()) {
                let panel = review
                    .assigned_to
                    .clone()
                    .or_else(|| panel_of(&report.attempts));
                let again = match panel.filter(|_| report.attempts.iter().any(has_answer_on_record))
                {
                    Some(panel) => format!("--by {panel}` asks only those who failed"),
                    None => "--by PEER` tries again".to_owned(),
                };
                let mut failures = report.attempts.iter().flat_map(|attempt| &attempt.failure);
                if failures.any(|failure| failure.reply.is_some()) {
                    ui::hint(format!("`gdd reviews show {id}` has what was replied"));
                }
                ui::hint(format!("`gdd reviews wait {id} {again}"));
            }
            ui::hint(format!(
                "`gdd reviews wait {id}` serves the page for a person"
            ));
        }
        Status::Pending if !report.attempts.is_empty() && answered_reviewer(history).is_none() => {
            let who = review.assigned_to.as_deref().unwrap_or("auto");
            ui::hint(format!(
                "`gdd reviews wait {id} --by {who}` asks again; without --by it only waits"
            ));
        }
        _ => ui::hint(format!("go on waiting with `gdd reviews wait {id}`")),
    }
    Ok(exit(review))
}

/// Whether a panel's member has answered, and another has not.
fn has_answer_on_record(attempt: &&Attempt) -> bool {
    attempt.decision.is_some() && attempt.verdict_id.is_none()
}

fn panel_of(attempts: &[&Attempt]) -> Option<String> {
    let names: BTreeSet<String> = attempts
        .iter()
        .map(|attempt| attempt.reviewer.clone())
        .collect();
    panel_name(&Vec::from_iter(names))
}

/// Warns of an approval that the gate will refuse.
pub(crate) fn mention_script_approval(context: &Context, review: &Review) {
    if review.approved
        && review.verdict_origin == Some(Origin::Script)
        && !trusts_scripts(context).unwrap_or(false)
    {
        ui::hint("a script's approval does not open the commit gate");
    }
}

pub(crate) fn exit(review: &Review) -> Exit {
    match (review.approved, review.status.is_decided()) {
        (true, _) => Exit::Done,
        (false, true) => Exit::No,
        (false, false) => Exit::Undecided,
    }
}

/// Where the review stands, in a line.
pub(crate) fn headline(review: &Review) -> String {
    let who = ui::one_line(review.claimed_by.as_deref().unwrap_or("a reviewer"), 60);
    let by = format!("by {who}{}", door(review.verdict_origin));
    let (title, rest) = match (review.status, &review.needs_person) {
        (Status::Approved, _) => ("Approved", by),
        (Status::Closed, _) if review.approved => ("Approved", format!("{by}, and closed")),
        (Status::Closed, _) => ("Closed", "without an approval".to_owned()),
        (Status::ChangesRequested, _) => ("Changes requested", by),
        (Status::Pending, Some(why)) => (
            "No verdict;",
            format!("it waits for a person: {}", ui::safe(why)),
        ),
        (Status::Pending, None) => ("No verdict yet;", "it is in the queue".to_owned()),
        _ => ("No verdict yet;", format!("{who} is reviewing")),
    };
    format!("{} {rest}", paint(colour(review).bold(), title))
}

pub(crate) fn colour(review: &Review) -> anstyle::Style {
    match review.status {
        _ if review.approved => ui::GREEN,
        Status::ChangesRequested => ui::RED,
        Status::Closed => ui::DIM,
        _ => ui::YELLOW,
    }
}

pub(crate) fn door(origin: Option<Origin>) -> String {
    origin
        .map(|origin| format!(" ({origin})"))
        .unwrap_or_default()
}

/// How a reviewer's turn ended, in plain text.
pub(crate) fn attempt(it: &Attempt) -> String {
    match &it.failure {
        Some(failure) => format!(
            "{} gave no verdict: {} [{}]",
            it.reviewer, failure.message, failure.class
        ),
        None => format!("{} answered ({})", it.reviewer, it.cost()),
    }
}

pub(crate) fn skipped(it: &Skipped) -> String {
    let note = ui::one_line(&format!("{} ({})", it.path, it.reason), 400);
    format!("  {} {note}", paint(ui::YELLOW, "not reviewed:"))
}

/// Foreign text, made safe, with every line set in so that none can pass for gdd's own.
pub(crate) fn indent(text: &str, by: &str) -> String {
    let text = ui::safe(text);
    let lines = text
        .trim_end()
        .lines()
        .map(|line| format!("{by}{line}").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `2 files, +10 -3`
pub(crate) fn size(files: &[FileSummary]) -> String {
    let (added, removed) = files
        .iter()
        .fold((0, 0), |(a, r), file| (a + file.added, r + file.removed));
    let (added, removed) = (
        paint(ui::GREEN, format!("+{added}")),
        paint(ui::RED, format!("-{removed}")),
    );
    format!("{}, {added} {removed}", count(files.len(), "file"))
}
