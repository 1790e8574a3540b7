use std::io;
use std::path::{Path, PathBuf};

use crate::outcome::Degradation;

/// Why a deliberation could not be planned, run or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The prompt is blank or too long, or the panel or a setting cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// The target disproves something that the prompt says. Holds one line for each finding.
    #[error("the target disproves the prompt: {}", .0.join("; "))]
    Disproved(Vec<String>),
    /// The target's manifest does not parse, or it does not build.
    #[error("the target is broken: {0}")]
    BrokenTarget(String),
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
    /// No session, or more than one, matches.
    #[error("{0}")]
    NotFound(String),
    /// The session with this id is being run.
    #[error("{0} is running; wait for it or cancel it")]
    Running(String),
    /// This file has a newer format. It was left untouched.
    #[error("{} was written by a newer gdd; upgrade to read it", .0.display())]
    Newer(PathBuf),
    /// A stored file is damaged.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Unreadable {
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
