//! What a council in review mode has found, and what it decides.

use std::collections::BTreeSet;

use super::{Member, Run};
use crate::outcome::{Decision, Finding, Ruling, Severity, Standing, Winner};
use crate::{Citation, parse};

/// Kept from one text, the gravest first.
const MOST_FINDINGS: usize = 50;

fn gravest(text: &str) -> Vec<Finding> {
    let mut found = parse::findings(text);
    found.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    found.truncate(MOST_FINDINGS);
    found
}

impl Run<'_> {
    /// The answer's findings, and then each seat's that are neither among them nor refuted. So the
    /// chair can reword a finding, and can neither drop it nor play it down.
    pub(super) fn findings(&self, answer: &str) -> Vec<Finding> {
        let mut kept = gravest(answer);
        for member in self.ranking() {
            for finding in gravest(&member.answer.body) {
                let covers = |known: &Finding| {
                    let same_place = (&known.path, known.line) == (&finding.path, finding.line);
                    let reworded = known.seat.is_none() && known.line.is_some();
                    same_place
                        && known.severity >= finding.severity
                        && (reworded || known.message == finding.message)
                };
                if !kept.iter().any(covers) && !self.is_refuted(member) {
                    let seat = Some(self.name(member).to_owned());
                    kept.push(Finding { seat, ..finding });
                }
            }
        }
        kept
    }

    /// Whether the court has refuted every claim of this member.
    fn is_refuted(&self, member: &Member) -> bool {
        let mut own = (self.claims.iter())
            .filter(|claim| claim.seat == self.name(member))
            .peekable();
        own.peek().is_some() && own.all(|claim| claim.standing == Standing::Refuted)
    }

    pub(super) fn decision(
        &self,
        findings: &[Finding],
        ruling: Option<&Ruling>,
        synthesised: bool,
    ) -> Decision {
        let asks_for_changes =
            |member: &Member| member.answer.approves() == Some(false) && !self.is_refuted(member);
        let clearly_approves = |member: &Member| {
            member.answer.approves() == Some(true)
                && !(member.answer.format_warning || member.answer.truncated)
                && !member.citations.iter().any(Citation::is_fabricated)
        };
        // One model in several seats, by choice or by fallback, is still one voice.
        let voices: BTreeSet<_> = (self.members.iter())
            .map(|member| (&self.seats[member.seat].provider, &member.model))
            .collect();
        if self.members.iter().any(asks_for_changes) {
            Decision::Changes
        } else if voices.len() > 1
            && self.members.iter().all(clearly_approves)
            && findings.iter().all(|it| it.severity != Severity::Error)
            && (self.claims.iter())
                .all(|it| matches!(it.standing, Standing::Upheld | Standing::Unexamined))
            && ruling.is_none_or(|ruling| ruling.winner == Winner::Defence)
            && synthesised
            && !self.trusts_nobody()
        {
            Decision::Approve
        } else {
            Decision::Undecided
        }
    }
}
