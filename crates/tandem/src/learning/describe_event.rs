//! An audit event in words: who did what.

use gdd_review_broker::{Event, Origin, Review};

use super::batch::{ReviewLog, origin};

const NAME: usize = 100;
const QUOTE: usize = 200;

/// The id of the chain row of a review's latest event. For a brief's review, that is the claim.
pub(crate) fn row_id(review: &Review) -> String {
    format_id(&review.id, review.cursor)
}

/// The id of an event's chain row, and of the learning drawn from it.
pub(super) fn id_of(event: &Event) -> String {
    match &event.review_id {
        Some(review) => format_id(review, event.id),
        None => format!("gate-{}-{}", event.created_at.as_millisecond(), event.id),
    }
}

/// The review's part keeps the events of two databases apart.
fn format_id(review: &str, event: i64) -> String {
    format!("review-{review:.8}-{event}")
}

/// One step of a review.
pub(super) struct Step {
    pub(super) agent: String,
    pub(super) outcome: String,
    pub(super) summary: String,
}

impl Step {
    pub(super) fn of(event: &Event, log: &ReviewLog) -> Step {
        let text = |key: &str| event.metadata[key].as_str().unwrap_or_default();
        let actor = event.actor.as_deref().unwrap_or_default();
        let proposer = log.history.review.identity.agent_type.as_str();
        let round = || format!("Round {}", event.metadata["round"]);
        let (agent, outcome, lead, quote) = match event.event_type.as_str() {
            "review_created" => (actor, "proposed", round(), text("intent")),
            "review_revised" => (actor, "revised", round(), text("intent")),
            "review_claimed" => match text("taken_from") {
                "" => (actor, "claimed", "Took the review".into(), ""),
                from => (
                    actor,
                    "claimed",
                    format!("Took over from {from:.NAME$}"),
                    "",
                ),
            },
            "verdict_submitted" | "verdict_comment" => {
                let lead = verdict_lead(event, log);
                (text("reviewer_id"), text("verdict"), lead, text("reason"))
            }
            "review_auto_rejected" => (
                "gdd",
                "changes_requested",
                "Sent back".into(),
                text("reason"),
            ),
            // A failure's message may quote the project's code, so only the class is told.
            "no_verdict" => (actor, "no_verdict", "No verdict".into(), text("class")),
            "review_reclaimed" => {
                let agent = if actor == "proposer" { proposer } else { actor };
                (
                    agent,
                    "requeued",
                    format!("Back in the queue{}", why_requeued(text("reason"))),
                    "",
                )
            }
            "person_needed" => (
                "gdd",
                "person_needed",
                "Waits for a person".into(),
                text("reason"),
            ),
            "message_sent" => {
                let (author, body) = log.message(event).unwrap_or_default();
                let side = if actor == "proposer" { proposer } else { actor };
                (
                    author.unwrap_or(side),
                    "comment",
                    format!("As the {actor}"),
                    body,
                )
            }
            "finding_dismissed" => {
                let finding = log.finding(event).map_or("", |it| &it.message);
                let lead = format!("Dismissed \"{}\"", excerpt(finding, QUOTE));
                (actor, "dismissed", lead, text("reason"))
            }
            "dismissal_undone" => {
                let finding = log.finding(event).map_or("", |finding| &finding.message);
                (
                    actor,
                    "reopened",
                    "Opened a dismissed finding again".into(),
                    finding,
                )
            }
            "suggestion_accepted" => (
                proposer,
                "patch_accepted",
                "Took the reviewer's suggestions".into(),
                "",
            ),
            "counter_patch_accepted" => (
                proposer,
                "patch_accepted",
                "Took the reviewer's patch".into(),
                "",
            ),
            "counter_patch_rejected" => (
                proposer,
                "patch_rejected",
                "Turned the reviewer's patch down".into(),
                "",
            ),
            "review_closed" => {
                let agent = if actor == "proposer" { proposer } else { actor };
                (agent, "closed", "Closed as approved".into(), "")
            }
            "review_withdrawn" => (
                actor,
                "withdrawn",
                "Closed without an approval".into(),
                text("reason"),
            ),
            other => (actor, other, other.replace('_', " "), text("reason")),
        };
        Step::new(agent, outcome, &lead, quote)
    }

    /// The step of a gate's bypass. The other events of no review are a pool's bookkeeping.
    pub(super) fn outside_review(event: &Event) -> Option<Step> {
        (event.event_type == "gate_overridden").then(|| {
            let files = event.metadata["files"].as_array().map_or(0, Vec::len);
            Step::new(
                event.actor.as_deref().unwrap_or_default(),
                &event.event_type,
                &format!("Let {} past the gate", counted(files as u64, "file")),
                event.metadata["reason"].as_str().unwrap_or_default(),
            )
        })
    }

    fn new(agent: &str, outcome: &str, lead: &str, quote: &str) -> Step {
        // The chain refuses a blank name, and one such row would hold up all that follow.
        let name = |text: &str, blank: &str| match excerpt(text, NAME) {
            name if name.is_empty() => blank.to_owned(),
            name => name,
        };
        Step {
            agent: name(if agent == "pool-manager" { "" } else { agent }, "gdd"),
            outcome: name(outcome, "unknown"),
            summary: match excerpt(quote, QUOTE) {
                quote if quote.is_empty() => lead.to_owned(),
                quote => format!("{lead}: {quote}"),
            },
        }
    }
}

fn verdict_lead(event: &Event, log: &ReviewLog) -> String {
    let mut parts = vec![match event.metadata["findings"].as_u64().unwrap_or(0) {
        0 => "No findings".to_owned(),
        count => counted(count, "finding"),
    }];
    if event.metadata["has_counter_patch"] == true {
        parts.push("with a patch".to_owned());
    }
    if let Some(overruled) = log.verdict_by_id(log.verdict(event).and_then(|it| it.overrules)) {
        parts.push(format!("overruling {:.NAME$}", overruled.reviewer));
    }
    parts.extend(origin(event).and_then(|origin| match origin {
        Origin::Page => Some("on the page".to_owned()),
        Origin::Terminal => Some("at a terminal".to_owned()),
        Origin::Mcp => Some("through MCP".to_owned()),
        Origin::Script => Some("from a script".to_owned()),
        _ => None,
    }));
    parts.join(", ")
}

fn why_requeued(reason: &str) -> &'static str {
    match reason {
        "proposer_message" => ", because the proposer answered",
        "diff_replaced" => ", because the diff was replaced",
        "claim_timeout" => ", because its holder fell silent",
        "reviewer_process_exit" => ", because the reviewer's process ended",
        _ => "",
    }
}

fn counted(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The start of a text, on one line.
pub(crate) fn excerpt(text: &str, most: usize) -> String {
    let words = text.split_whitespace();
    let mut characters = words
        .flat_map(|word| " ".chars().chain(word.chars()))
        .skip(1);
    let mut start: String = characters.by_ref().take(most).collect();
    start.extend(characters.next().map(|_| '…'));
    start
}
