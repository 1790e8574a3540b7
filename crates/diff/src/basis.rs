use serde::{Deserialize, Serialize};

/// Where a change's contents came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Basis {
    /// The tree held each file as it is before the change.
    Unapplied,
    /// The tree already held the change.
    Applied,
    /// The contents were given, as from git, and do not depend on the tree.
    Pinned,
    /// Only the text is known.
    Unchecked,
}

impl Basis {
    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Basis::Unapplied => "unapplied",
            Basis::Applied => "applied",
            Basis::Pinned => "pinned",
            Basis::Unchecked => "unchecked",
        }
    }
}
