//! A fault that a reviewer reports, and knowing it when it is reported again.

use std::collections::BTreeSet;

/// How much a finding matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The file. `None` for the description, or the change as a whole.
    pub path: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// Whether the line counts in the file as it was before the change.
    pub is_on_old_side: bool,
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
}

impl Finding {
    /// A finding on the change as a whole.
    pub fn new(severity: Severity, message: impl Into<String>) -> Finding {
        Finding {
            path: None,
            line: None,
            is_on_old_side: false,
            severity,
            message: message.into(),
        }
    }

    /// Whether an earlier finding is about the same file, and shares four fifths of its words.
    pub fn repeats(&self, earlier_path: Option<&str>, earlier_message: &str) -> bool {
        let words = |text: &str| -> BTreeSet<String> {
            text.split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty())
                .map(str::to_lowercase)
                .collect()
        };
        let is_same_file = match (self.path.as_deref(), earlier_path) {
            (Some(path), Some(earlier)) => path_spellings(path).any(|path| path == earlier),
            (path, earlier) => path == earlier,
        };
        is_same_file && {
            let (now, then) = (words(&self.message), words(earlier_message));
            now.intersection(&then).count() * 5 >= now.union(&then).count() * 4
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
