//! Decides which findings caught a bug: by their lines, or by asking a judge.

use gdd_peer_registry::{Peer, Request};
use gdd_review_broker::reviewer::Failure;
use gdd_reviewer::{Answer, CheckResult, Finding, check_schema, fix_prompt, read_checks};
use serde::{Deserialize, Serialize};

use super::case::{Case, FixText, Place};
use super::replay::Raised;
use super::store::Key;
use crate::Bench;

/// The role of a judge's calls in the ledger.
pub(super) const JUDGE: &str = "judge";
/// How far from the fix a finding may lie.
pub(super) const NEAR_LINES: u32 = 5;
/// No more of a finding's range counts, or one about a whole file would catch everything in it.
const LONGEST_RANGE: u32 = 20;

/// Which of a reviewer's findings caught the bug.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Catches {
    /// Their places among the findings, from 0.
    pub(super) findings: Vec<usize>,
    /// What the judge's answer cost.
    pub(super) cost_usd: Option<f64>,
}

pub(super) fn by_lines(case: &Case, findings: &[Raised]) -> Catches {
    let is_catch = |finding: &Raised| case.fixed_lines.iter().any(|place| is_near(finding, place));
    let numbered = findings.iter().enumerate();
    Catches {
        findings: numbered
            .filter_map(|(index, finding)| is_catch(finding).then_some(index))
            .collect(),
        cost_usd: None,
    }
}

fn is_near(finding: &Raised, place: &Place) -> bool {
    let (Some(path), Some(first)) = (&finding.path, finding.line) else {
        return false;
    };
    let last = finding.end_line.unwrap_or(first);
    let last = last.clamp(first, first.saturating_add(LONGEST_RANGE - 1));
    gdd_reviewer::path_spellings(path).any(|path| path == place.path)
        && first <= place.end_line.saturating_add(NEAR_LINES)
        && place.line <= last.saturating_add(NEAR_LINES)
}

/// What a judge is asked about one reviewer's findings on one bug.
pub(super) struct Question<'a> {
    judge: &'a Peer,
    pub(super) prompt: String,
    pub(super) key: Key,
    count: usize,
}

impl<'a> Question<'a> {
    pub(super) fn new(judge: &'a Peer, case: &Case, findings: &[Raised]) -> Question<'a> {
        let findings: Vec<Finding> = findings.iter().map(Raised::to_finding).collect();
        let FixText { message, diff } = case.fix_text.clone().unwrap_or_default();
        let prompt = fix_prompt(&format!("{message}\n\n{diff}"), &findings);
        Question {
            key: Key::of([
                "judge",
                judge.name(),
                judge.model().unwrap_or_default(),
                &prompt,
            ]),
            judge,
            prompt,
            count: findings.len(),
        }
    }

    pub(super) async fn ask(&self, bench: &Bench) -> Result<Catches, Failure> {
        let request = Request::new(&self.prompt)
            .timeout(bench.call_limit())
            .schema(check_schema(false));
        let answer = self.judge.ask(&request).await;
        let answer =
            answer.map_err(|error| Failure::new(error.class().as_str(), error.message()))?;
        let unclear = |problem: &str| {
            Failure::new(
                "unclear_reply",
                format!("its reply was no use, because {problem}"),
            )
        };
        if answer.is_truncated() {
            return Err(unclear("it was cut off"));
        }
        let checks = match read_checks(
            answer.text(),
            &[&self.prompt],
            self.count,
            self.judge.name(),
        ) {
            Ok(Answer::Final(checks)) => checks,
            Ok(Answer::Looks(_)) => return Err(unclear("it asked to see more code")),
            Err(why) => return Err(unclear(&why.problem)),
        };
        let numbered = checks.into_iter().enumerate();
        let confirmed = numbered.filter_map(|(index, check)| {
            (check?.result == CheckResult::Confirmed).then_some(index)
        });
        Ok(Catches {
            findings: confirmed.collect(),
            cost_usd: answer.cost_usd().filter(|usd| usd.is_finite()),
        })
    }
}

#[cfg(test)]
mod tests {
    use gdd_reviewer::Severity;

    use super::*;

    #[test]
    fn a_finding_is_near_within_five_lines_of_the_same_file() {
        let place = Place {
            path: "src/a.rs".into(),
            line: 50,
            end_line: 52,
        };
        for (path, line, end_line, is_catch) in [
            ("src/a.rs", Some(45), None, true),
            ("src/a.rs", Some(44), None, false),
            ("./src/a.rs", Some(57), None, true),
            ("src/a.rs", Some(58), None, false),
            ("src/a.rs", Some(30), Some(45), true),
            ("src/a.rs", Some(1), Some(u32::MAX), false),
            ("src/a.rs", Some(u32::MAX), Some(1), false),
            ("src/a.rs", None, None, false),
            ("src/b.rs", Some(50), None, false),
        ] {
            let finding = Raised {
                path: Some(path.into()),
                line,
                end_line,
                severity: Severity::Error,
                message: String::new(),
                check: None,
            };
            assert_eq!(is_near(&finding, &place), is_catch, "{finding:?}");
        }
    }
}
