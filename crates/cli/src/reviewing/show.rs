//! A whole review for the terminal: its diff, with findings on their lines, and its thread.

use gdd_review_broker::diff::{Basis, Blob, Change, FileChange, Line, LineKind, Operation};
use gdd_review_broker::{
    Broker, Decision, Finding, History, Identity, PatchStatus, Pin, Proposal, Side,
};

use super::findings;
use super::report::{self, door, indent};
use crate::failure::Failure;
use crate::ui::{self, paint};

pub(crate) fn render(
    broker: &Broker,
    history: &History,
    proposal: &Proposal,
) -> Result<String, Failure> {
    let review = &history.review;
    let who = &review.identity;
    let mut about = vec![
        format!("round {} of {}", proposal.round, review.round),
        who.agent_type.clone(),
    ];
    let labels = [
        (
            "phase",
            Some(&who.phase).filter(|it| *it != Identity::NO_PHASE),
        ),
        ("plan", who.plan.as_ref()),
        ("task", who.task.as_ref()),
    ];
    about.extend(
        labels
            .iter()
            .filter_map(|(name, value)| Some(format!("{name} {}", (*value)?))),
    );
    about.extend(review.category.clone());
    let mut parts = vec![format!(
        "{} {}\n{}\n{}",
        paint(ui::YELLOW, &review.id),
        paint(ui::BOLD, indent(&proposal.intent, "  ").trim_start()),
        paint(ui::DIM, ui::one_line(&about.join(" · "), 400)),
        report::headline(review),
    )];
    parts.extend(
        proposal
            .description
            .as_deref()
            .map(|text| indent(text, "    ")),
    );

    let in_round = history
        .findings
        .iter()
        .filter_map(|finding| finding.in_round(proposal.round));
    let in_round: Vec<Finding> = in_round.collect();
    let mut findings: Vec<&Finding> = in_round.iter().collect();
    if let Some(stored) = &proposal.diff {
        let mut summary = report::size(&stored.files);
        if stored.basis == Basis::Unchecked {
            summary += &paint(ui::YELLOW, "  (not checked against the project's files)");
        }
        summary.extend(
            stored
                .repairs
                .iter()
                .map(|it| format!("\n{} {}", paint(ui::YELLOW, "repaired:"), ui::safe(it))),
        );
        let (mut on_lines, rest) = findings
            .into_iter()
            .partition(|it| it.proposal_id == proposal.id);
        parts.extend([summary, stored_diff(broker, stored, &mut on_lines)?]);
        findings = [on_lines, rest].concat();
    }
    if !findings.is_empty() {
        let lines: Vec<String> = findings.iter().map(|it| findings::full(it, true)).collect();
        parts.push(format!(
            "{}\n{}",
            paint(ui::BOLD, "Findings"),
            lines.join("\n")
        ));
    }
    let is_closed_here = |finding: &&Finding| {
        finding.closed_in_round == Some(proposal.round) && finding.round != proposal.round
    };
    let closed: Vec<String> = history
        .findings
        .iter()
        .filter(is_closed_here)
        .map(findings::closed)
        .collect();
    if !closed.is_empty() {
        parts.push(format!(
            "{}\n{}",
            paint(ui::BOLD, "Earlier findings"),
            closed.join("\n")
        ));
    }
    for patch in history
        .counter_patches
        .iter()
        .filter(|it| it.round == proposal.round)
    {
        if patch.status != PatchStatus::Accepted {
            parts.push(paint(ui::BOLD, format!("Counter-patch ({})", patch.status)));
            parts.push(stored_diff(broker, &patch.diff, &mut Vec::new())?);
        }
    }
    parts.extend(thread(history));
    Ok(parts.join("\n\n"))
}

/// The diff, or if it has been pruned, its files and a note.
fn stored_diff(
    broker: &Broker,
    stored: &gdd_review_broker::StoredDiff,
    findings: &mut Vec<&Finding>,
) -> Result<String, Failure> {
    let Some(notice) = stored.pruned_notice() else {
        return Ok(diff(&broker.change(stored)?, findings));
    };
    let files = stored.files.iter().map(|file| {
        format!(
            "  {} +{} -{}\n",
            ui::one_line(&file.path, 400),
            file.added,
            file.removed
        )
    });
    Ok(files.collect::<String>() + &paint(ui::YELLOW, format!("note: {notice}")))
}

/// The coloured diff. Findings that it prints on their lines are taken out of `findings`.
fn diff(change: &Change, findings: &mut Vec<&Finding>) -> String {
    if change.files.is_empty() {
        return indent(&String::from_utf8_lossy(&change.text), "    ");
    }
    let mut lines = Vec::new();
    for (file, hunks) in change.files.iter().zip(change.hunks()) {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.push(heading(file));
        for (side, blob) in [("before", &file.before), ("after", &file.after)] {
            if let Some(blob) = blob.as_ref().filter(|_| is_hash_only(file)) {
                let hash = Pin::of(blob).sha256;
                lines.push(format!("  {side}: {} bytes, {hash}", blob.size()));
            }
        }
        for hunk in hunks {
            lines.push(paint(
                ui::CYAN,
                format!("@@ -{} +{} @@", hunk.old_start, hunk.new_start),
            ));
            let marks_cr = hunk
                .lines
                .windows(2)
                .any(|pair| is_crlf(&pair[0]) != is_crlf(&pair[1]));
            for line in &hunk.lines {
                lines.push(code(line, marks_cr));
                findings.retain(|it| {
                    let number = if it.side == Side::Old {
                        line.old
                    } else {
                        line.new
                    };
                    let here = number.is_some()
                        && it.line == number
                        && it.path.as_ref() == Some(&file.path);
                    if here {
                        lines.push(format!(
                            "{:10}{}",
                            "",
                            findings::full(it, false).replace('\n', "\n          ")
                        ));
                    }
                    !here
                });
            }
        }
    }
    lines.join("\n")
}

fn is_hash_only(file: &FileChange) -> bool {
    file.before
        .iter()
        .chain(&file.after)
        .any(Blob::is_hash_only)
}

fn is_crlf(line: &Line) -> bool {
    line.text.ends_with(b"\r\n")
}

fn heading(file: &FileChange) -> String {
    let mut notes = match (file.operation, &file.old_path) {
        (Operation::Create, _) => vec!["new".to_owned()],
        (Operation::Delete, _) => vec!["deleted".to_owned()],
        (Operation::Copy, Some(from)) => vec![format!("copied from {from}")],
        (_, Some(from)) => vec![format!("renamed from {from}")],
        _ => Vec::new(),
    };
    match [&file.before, &file.after].map(|blob| blob.as_ref().map(|blob| blob.mode.as_str())) {
        [Some(old), Some(new)] if old != new => notes.push(format!("mode {old} to {new}")),
        [_, Some(mode)] if mode != "100644" => notes.push(format!("mode {mode}")),
        _ => {}
    }
    if is_hash_only(file) {
        notes.push("too large to show, pinned by hash".to_owned());
    } else if file.binary {
        notes.push("binary".to_owned());
    }
    let notes = if notes.is_empty() {
        String::new()
    } else {
        format!(" ({})", notes.join(", "))
    };
    paint(
        ui::BOLD,
        format!("{}{notes}", file.path).replace('\n', "\\n"),
    )
}

/// One line of a hunk. Carriage returns are shown where a hunk mixes line ends.
fn code(line: &Line, marks_cr: bool) -> String {
    let number = |number: Option<u32>| number.map(|it| it.to_string()).unwrap_or_default();
    let (sign, style) = match line.kind {
        LineKind::Added => ('+', ui::GREEN),
        LineKind::Removed => ('-', ui::RED),
        _ => (' ', anstyle::Style::new()),
    };
    let text = String::from_utf8_lossy(&line.text);
    let (text, ending) = match text.strip_suffix('\n') {
        None => (&*text, "  (no newline at the end)"),
        Some(text) if marks_cr => (text, ""),
        Some(text) => (text.strip_suffix('\r').unwrap_or(text), ""),
    };
    let numbers = paint(
        ui::DIM,
        format!("{:>5} {:>5}", number(line.old), number(line.new)),
    );
    format!(
        "{numbers} {}{}",
        paint(style, format!("{sign}{text}")),
        paint(ui::DIM, ending)
    )
}

/// Verdicts and messages of every round, in the order of time.
fn thread(history: &History) -> Option<String> {
    let verdicts = history.verdicts.iter().map(|it| {
        let said = match it.decision {
            Decision::Approved => paint(ui::GREEN, "approved"),
            Decision::ChangesRequested => paint(ui::RED, "requested changes"),
            _ => "commented".to_owned(),
        };
        let overruling = if it.overrules.is_some() {
            ", overruling the earlier verdict"
        } else {
            ""
        };
        let mut body: Vec<String> = it
            .reason
            .iter()
            .map(|reason| indent(reason, "    "))
            .collect();
        body.extend(
            it.skipped
                .iter()
                .map(|it| format!("  {}", report::skipped(it))),
        );
        (
            it.round,
            it.created_at,
            &*it.reviewer,
            it.origin,
            said + overruling,
            body,
        )
    });
    let messages = history.messages.iter().map(|it| {
        let author = it.author.as_deref().unwrap_or(it.role.as_str());
        (
            it.round,
            it.created_at,
            author,
            it.origin,
            format!("wrote{}", super::findings::replied_to(it)),
            vec![indent(&it.body, "    ")],
        )
    });
    let failures = history.attempts.iter().filter_map(|it| {
        let failure = it.failure.as_ref()?;
        let mut body = vec![indent(
            &format!("{} [{}]", failure.message, failure.class),
            "    ",
        )];
        body.extend(
            failure
                .reply
                .as_deref()
                .map(|reply| indent(reply, "    > ")),
        );
        Some((
            it.round,
            it.created_at,
            &*it.reviewer,
            None,
            paint(ui::YELLOW, "gave no verdict"),
            body,
        ))
    });
    let mut entries: Vec<_> = failures.chain(messages).chain(verdicts).collect();
    entries.sort_by_key(|(round, at, ..)| (*round, *at));
    let mut lines = vec![paint(ui::BOLD, "Thread")];
    for (round, at, author, origin, said, body) in entries {
        let when = paint(
            ui::DIM,
            format!("round {round}, {}", at.strftime("%Y-%m-%d %H:%M UTC")),
        );
        lines.push(format!(
            "  {}{} {said}  {when}",
            paint(ui::BOLD, ui::one_line(author, 60)),
            door(origin)
        ));
        lines.extend(body);
    }
    (lines.len() > 1).then(|| lines.join("\n"))
}
