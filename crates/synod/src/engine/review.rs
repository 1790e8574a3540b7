//! What a council in review mode has found, and what it decides.

use std::collections::BTreeSet;

use super::{Member, Run};
use crate::outcome::{Decision, Finding, Ruling, Severity, Standing, Winner};
use crate::{Citation, parse};

/// Kept from one text, the gravest first. A review takes 10,000, from six seats and a chair.
const MOST_FINDINGS: usize = 1_400;

fn gravest(text: &str) -> Vec<Finding> {
    let mut found = parse::findings(text);
    found.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    found.truncate(MOST_FINDINGS);
    found
}

impl Run<'_> {
    /// The synthesis's findings, and then every seat's own. So the chair can reword a finding, and
    /// can neither drop it nor play it down.
    pub(super) fn findings(&self, synthesis: Option<&str>) -> Vec<Finding> {
        let written = synthesis.map(gravest).unwrap_or_default();
        let mut findings = written.clone();
        for member in self.ranking() {
            for finding in gravest(&member.answer.body) {
                let covers = |known: &Finding| {
                    (known.line, &known.path) == (finding.line, &finding.path)
                        && known.severity >= finding.severity
                        && (known.line.is_some() || known.message == finding.message)
                };
                findings.push(Finding {
                    seat: Some(self.name(member).to_owned()),
                    in_answer: written.iter().any(covers),
                    refuted: self.is_refuted(member),
                    ..finding
                });
            }
        }
        findings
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
