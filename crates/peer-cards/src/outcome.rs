use std::time::Duration;

use similar::TextDiff;

use crate::{Conflict, Target};

/// How a merge ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// Previewed or applied, perhaps with sections left out or with nothing to change.
    Ok,
    /// A block says nothing, and its card does. Neither card is written.
    WouldEmptyCard,
    /// A conflict kept a card from being written. The other card is not held back.
    Conflict,
}

impl Status {
    /// The name in reports, such as `would-empty-card`.
    pub fn as_str(self) -> &'static str {
        match self {
            Status::Ok => "ok",
            Status::WouldEmptyCard => "would-empty-card",
            Status::Conflict => "conflict",
        }
    }
}

/// What a merge did, or would do.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub(crate) status: Status,
    pub(crate) changes: Vec<Change>,
    pub(crate) conflicts: Vec<Conflict>,
    pub(crate) warnings: Vec<String>,
}

impl Outcome {
    /// How the merge ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The cards that were written or, in a preview, would be.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Everything that was left out or held back. Show these whatever the status.
    pub fn conflicts(&self) -> &[Conflict] {
        &self.conflicts
    }

    /// What else a person should know, such as that the reply held no block.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// The change to one card.
#[derive(Debug, Clone)]
pub struct Change {
    pub(crate) target: Target,
    pub(crate) before: Option<String>,
    pub(crate) after: String,
}

impl Change {
    /// The card.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The change as a unified diff.
    pub fn diff(&self) -> String {
        let path = self.target.path();
        let old_name = self
            .before
            .as_ref()
            .map_or_else(|| "/dev/null".into(), |_| format!("a/{path}"));
        TextDiff::configure()
            .timeout(Duration::from_secs(2))
            .diff_lines(self.before.as_deref().unwrap_or(""), self.after.as_str())
            .unified_diff()
            .header(&old_name, &format!("b/{path}"))
            .to_string()
    }
}
