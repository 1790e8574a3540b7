//! The commits to replay: bugs with their fixes, and controls.

use serde::{Deserialize, Serialize};

/// The commits on which reviewers are tried.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Cases {
    /// Commits that were later fixed.
    #[serde(rename = "cases")]
    pub bugs: Vec<Case>,
    /// Commits of like size and age whose lines have survived. They are not known to be sound.
    pub controls: Vec<Case>,
}

/// One commit to replay.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// Its full id.
    pub commit: String,
    /// The full id of the commit that fixed it. A control has none.
    pub fix: Option<String>,
    /// Why it is taken for a bug, or for a control.
    pub evidence: Evidence,
    /// The first line of its message.
    pub subject: String,
    /// The same for the fix.
    pub fix_subject: Option<String>,
    /// How many files it changes.
    pub files: usize,
    /// How many lines it adds or removes.
    pub lines: usize,
    /// What the fix changed, in this commit's paths and line numbers.
    pub(super) fixed_lines: Vec<Place>,
    #[serde(skip)]
    pub(super) fix_text: Option<FixText>,
}

/// A fix as people and judges read it, with its secrets masked.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct FixText {
    pub(super) message: String,
    /// Its changes to the product's code.
    pub(super) diff: String,
}

/// Why a commit is a [`Case`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Evidence {
    /// A later commit names it after `Fixes:`.
    Fixes,
    /// A later commit reverts it.
    Revert,
    /// A later commit names it as the cause of a regression.
    Regression,
    /// It was the last to touch the lines that a small fix changed.
    Blame,
    /// The user listed it.
    Listed,
    /// Its lines have survived.
    Survived,
}

impl Evidence {
    /// The word used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Evidence::Fixes => "fixes",
            Evidence::Revert => "revert",
            Evidence::Regression => "regression",
            Evidence::Blame => "blame",
            Evidence::Listed => "listed",
            Evidence::Survived => "survived",
        }
    }
}

/// Some lines of one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Place {
    pub(super) path: String,
    pub(super) line: u32,
    pub(super) end_line: u32,
}
