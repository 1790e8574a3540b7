//! A reviewer's opinion, and the rules that decide whether it is a verdict.

use gdd_diff::Diff;

use crate::finding::{Finding, Severity};
use crate::phrases::{refuses, says_unread};
use crate::prompt::clip;
use crate::skip::Skipped;

/// The most of a reply, or of the joined summaries, that is worth keeping.
pub const KEPT_BYTES: usize = 1_000_000;

/// What a reviewer makes of a change, or of one part of it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Opinion {
    /// Whether it may land. If not, the reviewer asks for changes.
    pub approves: bool,
    /// Why.
    pub summary: Option<String>,
    /// The faults.
    pub findings: Vec<Finding>,
    /// A diff to use in place of the proposed one.
    pub patch: Option<Diff>,
    /// The files that the reviewer was not shown.
    pub skipped: Vec<Skipped>,
}

/// Why a reply is no verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unclear {
    /// What is wrong with it, worded to follow "because".
    pub problem: String,
    /// Whether it spoke against the change, which a second reply may then not approve.
    pub objects: bool,
}

impl Unclear {
    /// A reply that is no verdict and that speaks against the change.
    pub fn objecting(problem: impl Into<String>) -> Unclear {
        Unclear {
            problem: problem.into(),
            objects: true,
        }
    }

    /// What the reviewer's second answer comes to, after this one.
    pub fn followed_by(&self, second: Opinion) -> Result<Opinion, Unclear> {
        if self.objects && second.approves {
            let problem = "it objected at first, and approved when asked again";
            return Err(Unclear::objecting(problem));
        }
        Ok(second)
    }
}

impl Opinion {
    /// The opinion, if it is a whole verdict that agrees with itself and with `grounds`, the
    /// models' answers from which it was drawn.
    pub fn checked(self, grounds: &[String]) -> Result<Opinion, Unclear> {
        let contradicts = |text: &String| says_unread(text) || refuses(text);
        let is_error = |finding: &Finding| finding.severity == Severity::Error;
        let has_summary = (self.summary.as_ref()).is_some_and(|text| !text.trim().is_empty());
        let problem = if !self.approves {
            if has_summary || !self.findings.is_empty() {
                return Ok(self);
            }
            "`changes_requested` needs a reason or a finding"
        } else if grounds.iter().any(contradicts) {
            "an answer behind the approval contradicts it"
        } else if !has_summary {
            "its approval had no summary"
        } else if self.findings.iter().any(is_error) {
            "it approved a change in which it found an error"
        } else if self.patch.is_some() {
            "it approved a change and also patched it"
        } else {
            return Ok(self);
        };
        Err(Unclear::objecting(problem))
    }

    /// Drops findings that were dismissed before. A request for changes that rested on them alone
    /// is not turned into an approval, but it does not send the proposer round again either.
    ///
    /// `dismissal` says of a finding that was dismissed whether a person did that.
    pub fn without_dismissed(
        mut self,
        dismissal: impl Fn(&Finding) -> Option<bool>,
    ) -> Result<Opinion, Unclear> {
        let mut dismissals = Vec::new();
        self.findings.retain(|finding| {
            let by_person = dismissal(finding);
            dismissals.extend(by_person);
            by_person.is_none()
        });
        let nothing_new = (self.findings.iter()).all(|finding| finding.severity == Severity::Info);
        if self.approves || dismissals.is_empty() || !nothing_new {
            return Ok(self);
        }
        Err(Unclear {
            problem: "it objected only with findings that have been dismissed".to_owned(),
            // Otherwise an agent could wave a finding away and so get its own change approved.
            objects: dismissals.contains(&false),
        })
    }

    /// The opinion on a whole change, from those on its parts. Every part must be approved.
    pub fn combine(mut parts: Vec<Opinion>) -> Opinion {
        if parts.len() == 1 {
            return parts.swap_remove(0);
        }
        let mut whole = Opinion {
            approves: !parts.is_empty() && parts.iter().all(|part| part.approves),
            ..Opinion::default()
        };
        let share = KEPT_BYTES / (parts.len() + 1);
        let mut summaries = Vec::new();
        for (part, number) in parts.into_iter().zip(1..) {
            let summary = part.summary.as_deref();
            summaries.extend(summary.map(|text| format!("Part {number}: {}", clip(text, share))));
            whole.findings.extend(part.findings);
            whole.skipped.extend(part.skipped);
        }
        whole.summary = Some(summaries.join("\n\n"));
        whole
    }
}
