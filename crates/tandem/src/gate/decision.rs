//! The gate's answer.

use gdd_review_broker::diff::Blob;
use gdd_review_broker::gate::{Reason, Step};
use serde::Serialize;

use crate::settings::gate::Waiver;

/// Whether a change may land, and if not, what stands in its way.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Decision {
    /// Whether it may.
    pub open: bool,
    /// The setting that opened the gate, if approvals did not.
    pub waived: Option<Waiver>,
    /// How many files needed an approval.
    pub file_count: usize,
    /// The reviews that cover some of them.
    pub review_ids: Vec<String>,
    /// The files that pass by an override.
    pub overridden: Vec<String>,
    /// The files that nothing covers.
    pub uncovered: Vec<Uncovered>,
    /// For a range with such files: its commits along first parents, oldest first.
    pub commits: Vec<RangeCommit>,
    /// The first of those whose reviewer asked for changes, and all later ones, which are built
    /// on it.
    pub redo: Vec<String>,
    /// What else the user should know, as sentences.
    pub warnings: Vec<String>,
    /// The commit or range that the smallest review takes, if that is not the one that was gated.
    #[serde(skip)]
    pub revision_to_review: Option<String>,
    /// For `A..B` where `A` has commits that `B` lacks: the range of `B`'s own work, which is
    /// more likely to be meant.
    #[serde(skip)]
    pub likely_range: Option<String>,
    /// The files that it is narrowed to, if it would hold others.
    #[serde(skip)]
    pub paths_to_review: Vec<String>,
    /// Whether one of the files that nothing covers matches `review.require_person`.
    #[serde(skip)]
    pub needs_person: bool,
    /// In an attested check: the fetch that brings what this clone is known to lack.
    #[serde(skip)]
    pub fetch: Option<String>,
}

/// A file that no approval covers.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Uncovered {
    /// Its path from the top of the work tree.
    pub path: String,
    /// Why.
    pub reason: Reason,
    /// The review that comes closest.
    pub review_id: Option<String>,
    /// The merge commit inside a range that drops a change to it. Only a review of that commit
    /// shows this, and a review of the range does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merge: Option<String>,
    /// Whether this version has yet to reach the index, as under `git commit -a`.
    #[serde(skip)]
    pub unstaged: bool,
    #[serde(skip)]
    pub(super) step: Step,
    /// As in [`gdd_review_broker::gate::Coverage::Uncovered`].
    #[serde(skip)]
    pub(super) is_resolution: bool,
    #[serde(skip)]
    pub(super) conflicted: Option<Blob>,
}

/// One commit of a range.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RangeCommit {
    /// Its id.
    pub commit: String,
    /// The first line of its message.
    pub subject: String,
    /// Why it keeps the gate shut; `None` if it does not.
    pub reason: Option<Reason>,
    /// The review that comes closest.
    pub review_id: Option<String>,
}

impl Decision {
    pub(super) fn waived(waiver: Waiver) -> Decision {
        Decision {
            open: true,
            waived: Some(waiver),
            ..Decision::default()
        }
    }
}
