//! What one reviewer said of one past commit.

use std::time::Duration;

use gdd_review_broker::reviewer::{BlockOn, Failure};
use gdd_reviewer::{Check, Finding, Opinion, Severity};
use serde::{Deserialize, Serialize};

const TIMEOUT: &str = "timeout";
/// The failures that belong to the reviewer and the case, so that another try would only pay again.
const LASTING: [&str; 9] = [
    "unclear_reply",
    "cannot_review",
    "cut_off",
    "undecided",
    "refused",
    "empty_response",
    "too_large",
    Failure::TOO_LONG,
    TIMEOUT,
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Replay {
    /// Whether the reviewer itself approved, before `review.block_on`. `None` is no verdict.
    pub(super) reviewer_approved: Option<bool>,
    pub(super) failure: Option<Failure>,
    /// The warnings of an approval were put to a checker.
    pub(super) has_checks: bool,
    pub(super) findings: Vec<Raised>,
    pub(super) seconds: f64,
    /// The limit that each call had.
    pub(super) timeout_seconds: u64,
    pub(super) cost_usd: Option<f64>,
    /// That cost rests on list prices.
    pub(super) cost_is_estimate: bool,
    /// The calls that it leaves out.
    pub(super) unpriced_calls: u64,
}

/// A finding, whose lines count in the file as the commit leaves it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Raised {
    pub(super) path: Option<String>,
    pub(super) line: Option<u32>,
    pub(super) end_line: Option<u32>,
    pub(super) severity: Severity,
    pub(super) message: String,
    pub(super) check: Option<Check>,
}

impl Raised {
    pub(super) fn to_finding(&self) -> Finding {
        let mut finding = Finding::new(self.severity, &self.message);
        finding.path.clone_from(&self.path);
        finding.line = self.line;
        finding.check.clone_from(&self.check);
        finding
    }
}

impl Replay {
    pub(super) fn failed(failure: Failure) -> Replay {
        Replay {
            failure: Some(failure),
            ..Replay::default()
        }
    }

    fn opinion(&self) -> Option<Opinion> {
        let mut opinion = Opinion::default();
        opinion.approves = self.reviewer_approved?;
        opinion.findings = self.findings.iter().map(Raised::to_finding).collect();
        Some(opinion)
    }

    /// Whether it shows what the verdict would have been under this setting.
    pub(super) fn decides(&self, block_on: BlockOn) -> bool {
        self.has_checks || !(self.opinion()).is_some_and(|opinion| opinion.needs_check(block_on))
    }

    /// Whether the commit would have been approved. `None` is no verdict.
    pub(super) fn approves(&self, block_on: BlockOn) -> Option<bool> {
        Some(self.opinion()?.decide(block_on).approves)
    }

    /// Whether the reviewer could not be reached, as for a spent quota. That says nothing of its
    /// skill, and the next run asks again.
    pub(super) fn is_outage(&self) -> bool {
        (self.failure.as_ref()).is_some_and(|failure| !LASTING.contains(&failure.class.as_str()))
    }

    /// Whether it ran out of time under a shorter limit than this.
    pub(super) fn needs_time(&self, limit: Duration) -> bool {
        let is_timeout = (self.failure.as_ref()).is_some_and(|failure| failure.class == TIMEOUT);
        is_timeout && self.timeout_seconds < limit.as_secs()
    }
}
