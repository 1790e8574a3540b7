//! The review so far, in words for a reviewer.

use gdd_reviewer::OpenFinding;

use crate::findings::GDD;
use crate::findings::dismissed::Dismissed;
use crate::{Finding, History, Origin, Role, Severity};

type IsPerson<'a> = &'a dyn Fn(Origin) -> bool;

/// What the user dismissed in other reviews, and then this one's verdicts, settled findings and
/// messages, oldest first.
pub(super) fn background(
    history: &History,
    dismissed: &Dismissed,
    is_person: IsPerson<'_>,
) -> Vec<String> {
    let verdicts = history.verdicts.iter().map(|verdict| {
        let mut patches = history.counter_patches.iter();
        let patch = patches.find(|patch| patch.verdict_id == Some(verdict.id));
        let patch = patch.map(|patch| format!(" (with a counter-patch, now {})", patch.status));
        let reason = verdict.reason.as_deref().unwrap_or("no reason given");
        let entry = format!(
            "- Round {}, {} said {}{}: {reason}",
            verdict.round,
            verdict.reviewer,
            verdict.decision,
            patch.unwrap_or_default()
        );
        (verdict.created_at, entry)
    });
    let settled = history.findings.iter().filter(|finding| !finding.is_open());
    let settled = settled.map(|finding| {
        let entry = format!(
            "- Round {}, {}",
            finding.round,
            describe(finding, &fate(finding, is_person))
        );
        (finding.created_at, entry)
    });
    let messages = history.messages.iter().map(|message| {
        let who = match message.role {
            Role::Proposer => "the proposer",
            _ if message.origin.is_some_and(is_person) => "the user",
            _ => "a reviewer",
        };
        let about = message.finding_id.map(|id| format!(" about finding {id}"));
        let about = about.unwrap_or_default();
        let entry = format!(
            "- Round {}, {who} wrote{about}: {}",
            message.round, message.body
        );
        (message.created_at, entry)
    });
    let mut entries: Vec<_> = verdicts.chain(settled).chain(messages).collect();
    entries.sort_by_key(|(at, _)| *at);
    let inherited = (dismissed.inherited()).map(|finding| {
        format!(
            "- In an earlier review, {}",
            describe(finding, &fate(finding, is_person))
        )
    });
    inherited
        .chain(entries.into_iter().map(|(_, entry)| entry))
        .collect()
}

/// The findings that a reviewer of the proposal with this id is asked about.
pub(super) fn open_findings(history: &History, proposal_id: Option<i64>) -> Vec<OpenFinding> {
    let asked = history
        .open_findings()
        .filter(|finding| finding.author != GDD);
    // These come from a member who waits for the rest of its panel, and must not be asked anew.
    let is_pending = |finding: &Finding| {
        finding.origin == Origin::Peer
            && finding.verdict_id.is_none()
            && Some(finding.raised_on) == proposal_id
    };
    let asked = asked.filter(|finding| !is_pending(finding));
    let ask = |finding: &Finding| {
        let diff_of = |id: Option<i64>| {
            let proposal = history.proposals.iter().find(|round| Some(round.id) == id);
            proposal.and_then(|proposal| Some(&proposal.diff.as_ref()?.sha256))
        };
        let then = diff_of(Some(finding.raised_on));
        let is_same_code = finding.path.is_some() && then.is_some() && then == diff_of(proposal_id);
        let is_revised = Some(finding.raised_on) != proposal_id && !is_same_code;
        let fate = if is_revised {
            "revised since, so check whether it is fixed"
        } else {
            "still open"
        };
        // A mere note on the whole change is no reason to read all of it again.
        let is_note = finding.path.is_none() && finding.severity == Severity::Info;
        let path = finding.path.clone().or(is_note.then(String::new));
        OpenFinding::new(finding.id, path, describe(finding, fate))
    };
    let mut asked: Vec<&Finding> = asked.collect();
    asked.sort_by_key(|finding| finding.to_plain().severity);
    asked.into_iter().map(ask).collect()
}

fn describe(finding: &Finding, fate: &str) -> String {
    let place = [
        finding.path.clone(),
        finding.line.map(|line| line.to_string()),
    ];
    let place = place.into_iter().flatten().collect::<Vec<_>>().join(":");
    let check = (finding.check.as_ref())
        .map(|check| format!("{} by a second reader, ", check.result.as_str()));
    format!(
        "{} by {} at [{place}], {}{fate}: {}",
        finding.severity,
        finding.raised_by.join(" and "),
        check.unwrap_or_default(),
        finding.message
    )
}

fn fate(finding: &Finding, is_person: IsPerson<'_>) -> String {
    let Some(dismissal) = &finding.dismissal else {
        return finding.state.to_string();
    };
    let by = if is_person(dismissal.origin) {
        "the user"
    } else {
        "a script, which is the proposer's opinion and does not bind you"
    };
    let why = (dismissal.reason.as_ref()).map(|reason| format!(" ({reason})"));
    format!("dismissed by {by}{}", why.unwrap_or_default())
}
