use std::io;
use std::path::{Path, PathBuf};

use crate::degradation::Degradation;

/// Why a deliberation could not be planned, run or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The prompt is blank or too long, or the panel or a setting cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The target disproves something that the prompt says.
    #[error("the target disproves the prompt: {}", findings.join("; "))]
    #[non_exhaustive]
    Disproved {
        /// One line for each.
        findings: Vec<String>,
    },
    /// The target's manifest does not parse, or it does not build.
    #[error("the target is broken: {}", findings.join("; "))]
    #[non_exhaustive]
    BrokenTarget {
        /// One line for each thing that is wrong with it.
        findings: Vec<String>,
    },
    /// Fewer than two seats answered. The session can be resumed.
    #[error("a council needs 2 answers and got {answered}{}", reasons(lost))]
    #[non_exhaustive]
    NoQuorum {
        /// How many seats answered.
        answered: usize,
        /// What became of the others.
        lost: Vec<Degradation>,
    },
    /// The run was cancelled. The session can be resumed.
    #[error("the deliberation was cancelled")]
    Cancelled,
    /// The host's budget refused a call. The session can be resumed.
    #[error("{refusal}")]
    #[non_exhaustive]
    Budget {
        /// The cap, and what to do about it.
        refusal: String,
    },
    /// No session has this id.
    #[error("no deliberation matches `{id}`")]
    #[non_exhaustive]
    NotFound {
        /// What was asked for.
        id: String,
    },
    /// More than one session's id starts or ends this way.
    #[error("`{prefix}` matches {count} deliberations")]
    #[non_exhaustive]
    Ambiguous {
        /// What was asked for.
        prefix: String,
        /// How many match.
        count: usize,
    },
    /// The session is being run.
    #[error("{session_id} is running; wait for it or cancel it")]
    #[non_exhaustive]
    Running {
        /// Its id.
        session_id: String,
    },
    /// A file is in a later format. It was left as it is.
    #[error("{} was written by a newer gdd; upgrade to read it", path.display())]
    #[non_exhaustive]
    Newer {
        /// The file.
        path: PathBuf,
    },
    /// A stored file is damaged.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A file or folder could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
        |cause| Error::Io {
            path: path.to_owned(),
            cause,
        }
    }
}

fn reasons(lost: &[Degradation]) -> String {
    lost.iter().map(|loss| format!("\n  {loss}")).collect()
}
