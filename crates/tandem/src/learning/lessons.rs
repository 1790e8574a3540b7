//! What the peer cards are derived from: a person's words, and reviews that have ended.

use gdd_peer_cards::{Learning, Session};
use gdd_review_broker::{Decision, Event, Finding};

use super::batch::{Batch, ReviewLog};
use super::describe_event::{excerpt, id_of};

/// The deriver's prompt is small, and the whole text stays in the review.
const MOST_CHARACTERS: usize = 600;

pub(super) fn learnings(batch: &Batch) -> Vec<Learning> {
    let mut learnings = Vec::new();
    for (event, log) in batch.events() {
        let Some(log) = log.filter(|log| log.is_by_person(event)) else {
            continue;
        };
        let review = &log.history.review;
        let lessons = match event.event_type.as_str() {
            "finding_dismissed" => dismissal(event, log).into_iter().collect(),
            "message_sent" | "verdict_submitted" | "verdict_comment" => remarks(event, log),
            _ => Vec::new(),
        };
        let evidence = format!("Review {:.8}: {}", review.id, excerpt(&review.intent, 100));
        learnings
            .extend((lessons.into_iter()).map(|it| it.evidence(&evidence).session(&review.id)));
    }
    learnings
}

/// The ids of the learnings whose dismissals have been undone.
pub(super) fn undone(batch: &Batch) -> Vec<String> {
    let undoings = batch
        .events()
        .filter(|(event, _)| event.event_type == "dismissal_undone");
    let dismissals = undoings.flat_map(|(undoing, log)| {
        let before = log.into_iter().flat_map(|log| log.before(undoing));
        before.filter(|event| {
            event.event_type == "finding_dismissed"
                && event.metadata["finding_id"] == undoing.metadata["finding_id"]
        })
    });
    dismissals.map(id_of).collect()
}

fn dismissal(event: &Event, log: &ReviewLog) -> Option<Learning> {
    // A finding of gdd's own says nothing of what reviewers should raise.
    let finding = log.finding(event).filter(|found| found.author != "gdd")?;
    let mut insight = format!(
        "The user dismissed a reviewer's finding{}: \"{}\"",
        place(finding),
        excerpt(&finding.message, MOST_CHARACTERS)
    );
    let reason = event.metadata["reason"].as_str();
    insight.extend(reason.map(|it| format!(" Their reason: {}", excerpt(it, MOST_CHARACTERS))));
    let learning = Learning::with_id(id_of(event), insight)
        .kind("dismissed-finding")
        .subject(excerpt(&finding.message, 60))
        .confidence(if reason.is_some() { 0.9 } else { 0.7 });
    Some(finding.path.iter().fold(learning, Learning::file))
}

/// A message or a verdict's reason, and each comment on a line that came with it.
fn remarks(event: &Event, log: &ReviewLog) -> Vec<Learning> {
    let verdict = log.verdict(event);
    let with_message = event.metadata["finding_ids"].as_array();
    let findings: Vec<&Finding> = (log.history.findings.iter())
        .filter(|it| match verdict {
            Some(verdict) => it.verdict_id == Some(verdict.id),
            None => with_message.is_some_and(|ids| ids.iter().any(|id| *id == it.id)),
        })
        .collect();
    let (words, occasion, confidence) = match verdict {
        Some(it) if it.decision == Decision::Approved => {
            (it.reason.as_deref(), "approved a change", 0.5)
        }
        Some(it) if it.decision == Decision::ChangesRequested => {
            (it.reason.as_deref(), "asked for changes", 0.8)
        }
        Some(it) => (it.reason.as_deref(), "commented", 0.7),
        None => (log.message(event).map(|(_, body)| body), "commented", 0.7),
    };
    // Comments that come alone are listed as the message's text, which would say them twice.
    let is_listing = |words: &&str| {
        verdict.is_none()
            && !findings.is_empty()
            && findings.iter().all(|it| words.contains(it.message.trim()))
    };
    let learning = |id: String, lead: &str, words: &str| {
        let insight = format!("The user {lead}: \"{}\"", excerpt(words, MOST_CHARACTERS));
        Learning::with_id(id, insight)
            .kind("review-comment")
            .subject(excerpt(words, 60))
    };
    let general = (words.filter(|it| !is_listing(it)))
        .map(|words| learning(id_of(event), occasion, words).confidence(confidence));
    let on_lines = findings.iter().map(|finding| {
        let id = format!("{}-{}", id_of(event), finding.id);
        let lead = format!("commented{}", place(finding));
        let learning = learning(id, &lead, &finding.message).confidence(0.8);
        finding.path.iter().fold(learning, Learning::file)
    });
    general.into_iter().chain(on_lines).collect()
}

fn place(finding: &Finding) -> String {
    let path = finding.path.as_deref();
    path.map_or_else(String::new, |path| format!(" on {}", excerpt(path, 200)))
}

/// They have no start, so a review that began before the last derivation counts toward the next.
pub(super) fn sessions(batch: &Batch) -> Vec<Session> {
    let sessions = batch.events().filter_map(|(event, log)| {
        let status = match event.event_type.as_str() {
            "review_closed" => "completed",
            "review_withdrawn" => "withdrawn",
            _ => return None,
        };
        let history = &log?.history;
        let diff = history.proposal().and_then(|it| it.diff.as_ref());
        let session = Session::new(&history.review.id, "review").status(status);
        Some(session.files_changed(diff.map_or(0, |diff| diff.files.len())))
    });
    sessions.collect()
}
