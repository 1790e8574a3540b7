//! A reviewer's opinion, and the rules that decide whether it is a verdict.

use gdd_diff::Diff;

use crate::block_on::BlockOn;
use crate::finding::{Check, Finding, Severity};
use crate::phrases::contradicts_approval;
use crate::prompt::clip;
use crate::recheck::Recheck;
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
    /// What the reviewer says of earlier findings, by their numbers.
    pub rechecks: Vec<(i64, Recheck)>,
    /// The findings that were set aside because they repeat dismissed ones.
    pub suppressed: Vec<Finding>,
}

/// Why a reply is no verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unclear {
    /// What is wrong with it, worded to follow "because".
    pub problem: String,
    /// Whether it spoke against the change, which a second reply may then not approve.
    pub objects: bool,
    /// Whether the reviewer said that it cannot review the change, so asking again will not help.
    pub cannot_review: bool,
    /// The warnings that it raised, which a second reply may not simply leave out.
    pub warnings: Vec<Finding>,
    /// The findings that were set aside, which stay on record whatever a second reply says.
    pub suppressed: Vec<Finding>,
}

impl Unclear {
    pub(crate) fn new(problem: impl Into<String>) -> Unclear {
        Unclear {
            problem: problem.into(),
            objects: false,
            cannot_review: false,
            warnings: Vec::new(),
            suppressed: Vec::new(),
        }
    }

    /// A reply that is no verdict and that speaks against the change.
    pub fn objecting(problem: impl Into<String>) -> Unclear {
        Unclear {
            objects: true,
            ..Unclear::new(problem)
        }
    }

    /// What the reviewer's second answer comes to, after this one.
    pub fn followed_by(&self, mut second: Opinion) -> Result<Opinion, Unclear> {
        if self.objects && second.approves {
            let problem = "it objected at first, and approved when asked again";
            return Err(Unclear {
                suppressed: self.suppressed.clone(),
                ..Unclear::objecting(problem)
            });
        }
        second.keep_warnings(&self.warnings);
        if second.suppressed.is_empty() {
            second.suppressed.clone_from(&self.suppressed);
        }
        Ok(second)
    }
}

impl Opinion {
    /// The opinion, if it is a whole verdict that agrees with itself and with `grounds`, the
    /// models' answers from which it was drawn. An approval with an error requests changes.
    pub fn checked(mut self, grounds: &[String]) -> Result<Opinion, Unclear> {
        self.approves &= !self.has_error();
        let has_summary = (self.summary.as_ref()).is_some_and(|text| !text.trim().is_empty());
        let problem = if !self.approves {
            if has_summary || !self.findings.is_empty() {
                return Ok(self);
            }
            "`changes_requested` needs a reason or a finding"
        } else if grounds.iter().any(|text| contradicts_approval(text)) {
            "an answer behind the approval contradicts it"
        } else if !has_summary {
            "its approval had no summary"
        } else if self.patch.is_some() {
            "it approved a change and also patched it"
        } else {
            return Ok(self);
        };
        Err(Unclear::objecting(problem))
    }

    /// Sets aside findings that were dismissed. A request for changes that rested on them alone
    /// is not turned into an approval, but it does not send the proposer round again either.
    ///
    /// `dismissal` says of a finding that was dismissed whether a person did that.
    pub fn without_dismissed(
        mut self,
        dismissal: impl Fn(&Finding) -> Option<bool>,
    ) -> Result<Opinion, Unclear> {
        let mut dismissals = Vec::new();
        let dismissed = self.findings.extract_if(.., |finding| {
            let by_person = dismissal(finding);
            dismissals.extend(by_person);
            by_person.is_some()
        });
        self.suppressed.extend(dismissed);
        let nothing_new = (self.findings.iter()).all(|finding| finding.severity == Severity::Info);
        if self.approves || dismissals.is_empty() || !nothing_new {
            return Ok(self);
        }
        Err(Unclear {
            // Otherwise an agent could wave a finding away and so get its own change approved.
            objects: dismissals.contains(&false),
            suppressed: self.suppressed,
            ..Unclear::new("it objected only with findings that have been dismissed")
        })
    }

    /// Takes on the warnings of the same reviewer's earlier answer, if this one approves with none.
    pub(crate) fn keep_warnings(&mut self, earlier: &[Finding]) {
        if self.approves && self.warnings().is_empty() {
            self.findings.extend_from_slice(earlier);
        }
    }

    /// Adds a paragraph of gdd's own after the reviewer's words.
    pub fn add_to_summary(&mut self, paragraph: &str) {
        let summary = clip(self.summary.as_deref().unwrap_or_default(), KEPT_BYTES);
        self.summary = Some(
            format!("{}\n\n{paragraph}", summary.trim_end())
                .trim_start()
                .to_owned(),
        );
    }

    /// Whether a finding is an error.
    pub fn has_error(&self) -> bool {
        (self.findings.iter()).any(|finding| finding.severity == Severity::Error)
    }

    /// The warnings, in the order in which a checker is asked about them.
    pub fn warnings(&self) -> Vec<&Finding> {
        let is_warning = |finding: &&Finding| finding.severity == Severity::Warning;
        self.findings.iter().filter(is_warning).collect()
    }

    /// Whether a check of the warnings could change the verdict.
    pub fn needs_check(&self, block_on: BlockOn) -> bool {
        self.approves && block_on == BlockOn::Confirmed && !self.warnings().is_empty()
    }

    /// Attaches the checks to the [warnings](Opinion::warnings), in order.
    pub fn with_checks(mut self, checks: Vec<Option<Check>>) -> Opinion {
        let findings = self.findings.iter_mut();
        let warnings = findings.filter(|finding| finding.severity == Severity::Warning);
        for (warning, check) in warnings.zip(checks) {
            warning.check = check.or(warning.check.take());
        }
        self
    }

    /// Turns an approval into a request for changes if a finding blocks, and adds a sentence to
    /// the summary that says why. It never makes a verdict milder.
    pub fn decide(mut self, block_on: BlockOn) -> Opinion {
        let warnings = self.warnings();
        let mut checks = warnings.iter().filter_map(|warning| warning.check.as_ref());
        let reason = match block_on {
            _ if !self.approves => return self,
            _ if self.has_error() => "the reviewer found an error",
            BlockOn::Warning if !warnings.is_empty() => "any warning is set to block",
            BlockOn::Confirmed if checks.any(Check::stops_change) => {
                "a check confirmed a warning that must be fixed first"
            }
            _ => return self,
        };
        self.add_to_summary(&format!("Changes are requested because {reason}."));
        self.approves = false;
        self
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
            whole.rechecks.extend(part.rechecks);
            whole.suppressed.extend(part.suppressed);
        }
        whole.summary = Some(summaries.join("\n\n"));
        whole
    }
}
