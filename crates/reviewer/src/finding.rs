//! A fault that a reviewer reports.

use serde::{Deserialize, Serialize};

/// How much a finding matters. The gravest sorts first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// It must be fixed.
    Error,
    /// It should be fixed.
    Warning,
    /// Worth knowing.
    Info,
}

/// What a reviewer says of one place in a change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The file. `None` for the description, or the change as a whole.
    pub path: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The last line, if it is about several.
    pub end_line: Option<u32>,
    /// Whether the line counts in the file as it was before the change.
    pub is_on_old_side: bool,
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// The code that it is about, as the reviewer copied it.
    pub quote: Option<String>,
    /// The text that would replace its lines. One that is read from a reply is never blank.
    pub suggestion: Option<String>,
    /// What a second reader made of it.
    pub check: Option<Check>,
    /// The reviewers who raised it. It is empty until their findings are merged.
    pub raised_by: Vec<String>,
    /// How the others put it.
    pub other_wordings: Vec<String>,
}

/// A second reader's attempt to refute a warning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Check {
    /// Whether the fault is real.
    pub result: CheckResult,
    /// Whether a maintainer would want it fixed before the change lands.
    pub blocks: bool,
    /// What in the code shows it.
    pub evidence: String,
    /// Who checked.
    pub checker: String,
}

/// How a [`Check`] came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CheckResult {
    /// The fault can occur, and this change brings it.
    Confirmed,
    /// It cannot, or it was there before.
    Refuted,
    /// The checker could not tell.
    Uncertain,
}

impl Check {
    /// Whether it confirms the warning, and says that it blocks.
    pub fn stops_change(&self) -> bool {
        self.result == CheckResult::Confirmed && self.blocks
    }
}

impl CheckResult {
    /// The word used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            CheckResult::Confirmed => "confirmed",
            CheckResult::Refuted => "refuted",
            CheckResult::Uncertain => "uncertain",
        }
    }
}

impl Finding {
    /// A finding on the change as a whole.
    pub fn new(severity: Severity, message: impl Into<String>) -> Finding {
        Finding {
            path: None,
            line: None,
            end_line: None,
            is_on_old_side: false,
            severity,
            message: message.into(),
            quote: None,
            suggestion: None,
            check: None,
            raised_by: Vec::new(),
            other_wordings: Vec::new(),
        }
    }
}

/// The path as given, then without what reviewers copy from a diff's header or a Windows shell.
pub fn path_spellings(path: &str) -> impl Iterator<Item = String> + use<> {
    let plain = path.trim().replace('\\', "/");
    let bare = ["./", "a/", "b/"]
        .iter()
        .find_map(|prefix| plain.strip_prefix(prefix))
        .map(str::to_owned);
    [Some(path.to_owned()), Some(plain), bare]
        .into_iter()
        .flatten()
}
