use std::fmt;

use crate::diff::DiffError;

/// Why the broker refused a move or could not make it. Nothing was changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    code: Code,
    message: String,
}

/// The kind of an [`Error`], for programs to act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// There is no such review, round, finding or reviewer.
    NotFound,
    /// An argument is blank, misspelt or contradicts another.
    InvalidArgument,
    /// An input is over one of the broker's limits.
    TooLarge,
    /// A diff cannot be read, does not fit the tree, or leaves the project.
    InvalidDiff,
    /// The review's status does not allow the move.
    WrongState,
    /// The caller's claim has ended, or someone else holds the review.
    StaleClaim,
    /// The review has had other claims, so the caller must say which one is theirs.
    GenerationRequired,
    /// The proposal changed after the caller read it.
    StaleRound,
    /// The same side wrote the last message.
    OutOfTurn,
    /// Only a person may make this move.
    NeedsPerson,
    /// The idempotency key was already used for a different proposal.
    KeyReused,
    /// No reviewer pool is running, or it cannot do what was asked.
    NoPool,
    /// The database is from a newer release, and was left untouched.
    NewerFormat,
    /// The database or the system failed.
    Storage,
    /// The diff's text and contents have been pruned.
    Pruned,
}

impl Error {
    /// An error with this code and message, for a host's own tools and reviewers.
    pub fn new(code: Code, message: impl fmt::Display) -> Error {
        Error {
            code,
            message: message.to_string(),
        }
    }

    /// The kind of error.
    pub fn code(&self) -> Code {
        self.code
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Error {
        Error::new(Code::InvalidArgument, message)
    }

    pub(crate) fn storage(message: impl fmt::Display) -> Error {
        Error::new(Code::Storage, message)
    }
}

impl From<DiffError> for Error {
    fn from(error: DiffError) -> Error {
        Error::new(
            if error.is_too_large() {
                Code::TooLarge
            } else {
                Code::InvalidDiff
            },
            error,
        )
    }
}
