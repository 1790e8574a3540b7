//! The review so far, in words for a reviewer.

use crate::{Finding, History, Origin, Role};

/// Verdicts, findings with what became of them, and messages, oldest first, as they look in
/// this round.
pub(super) fn background(
    history: &History,
    round: u32,
    is_person: &dyn Fn(Origin) -> bool,
) -> Vec<String> {
    let verdicts = history.verdicts.iter().map(|it| {
        let patch = history
            .counter_patches
            .iter()
            .find(|patch| patch.verdict_id == Some(it.id));
        let patch = patch
            .map(|it| format!(" (with a counter-patch, now {})", it.status))
            .unwrap_or_default();
        let reason = it.reason.as_deref().unwrap_or("no reason given");
        (
            it.created_at,
            format!(
                "- Round {}, {} said {}{patch}: {reason}",
                it.round, it.reviewer, it.decision
            ),
        )
    });
    let findings = history.findings.iter().map(|it| {
        let place = [it.path.clone(), it.line.map(|line| line.to_string())]
            .into_iter()
            .flatten();
        let place = place.collect::<Vec<_>>().join(":");
        let mut fate = fate(it, round, is_person);
        if let Some(check) = &it.check {
            fate = format!("{} by a second reader, {fate}", check.result.as_str());
        }
        (
            it.created_at,
            format!(
                "- Round {}, {} by {} at [{place}], {fate}: {}",
                it.round, it.severity, it.author, it.message
            ),
        )
    });
    let messages = history.messages.iter().map(|it| {
        let who = match it.role {
            Role::Proposer => "the proposer",
            _ if it.origin.is_some_and(is_person) => "the user",
            _ => "a reviewer",
        };
        (
            it.created_at,
            format!("- Round {}, {who} wrote: {}", it.round, it.body),
        )
    });
    let mut entries: Vec<_> = verdicts.chain(findings).chain(messages).collect();
    entries.sort_by_key(|(at, _)| *at);
    entries.into_iter().map(|(_, entry)| entry).collect()
}

fn fate(finding: &Finding, round: u32, is_person: &dyn Fn(Origin) -> bool) -> String {
    match &finding.dismissal {
        Some(dismissal) => {
            let by = if is_person(dismissal.origin) {
                "the user"
            } else {
                "a script, which is the proposer's opinion and does not bind you"
            };
            let why = dismissal
                .reason
                .as_ref()
                .map(|reason| format!(" ({reason})"))
                .unwrap_or_default();
            format!("dismissed by {by}{why}")
        }
        None if finding.round < round => "revised since, so check whether it is fixed".to_owned(),
        None => "still open".to_owned(),
    }
}
