//! Asking a later round about the findings that are still open.

use serde::{Deserialize, Serialize};

/// An earlier finding that a reviewer is asked about.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenFinding {
    /// Its number.
    pub id: i64,
    /// Its file, which the reviewer is then shown whole. `None` stands for every file.
    pub path: Option<String>,
    /// What the reviewer is told of it.
    pub text: String,
}

impl OpenFinding {
    /// A finding, from its number, its file and what the reviewer is told of it.
    pub fn new(id: i64, path: Option<String>, text: String) -> OpenFinding {
        OpenFinding { id, path, text }
    }
}

/// What a reviewer says of an earlier finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Recheck {
    /// The fault is still there.
    Open,
    /// The code no longer has it.
    Fixed,
    /// It never was one.
    Withdrawn,
}
