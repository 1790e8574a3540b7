//! How a command ends: its exit status, and the error with its next step.

use std::fmt::Display;
use std::process::ExitCode;

/// What every command returns.
pub(crate) type Outcome = Result<Exit, Failure>;

/// The exit statuses that every command shares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Done or approved.
    Done = 0,
    /// The answer is no.
    No = 1,
    Error = 2,
    /// Still pending, or no verdict.
    Undecided = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(exit as u8)
    }
}

/// An error on its way to the user. Any library error becomes one with `?`.
#[derive(Debug)]
pub(crate) struct Failure {
    message: String,
    pub(crate) hints: Vec<String>,
    pub(crate) exit: Exit,
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Failure {
        Failure {
            message: message.to_string(),
            hints: Vec::new(),
            exit: Exit::Error,
        }
    }

    /// Adds the next step.
    pub(crate) fn hint(mut self, hint: impl Display) -> Failure {
        self.hints.push(hint.to_string());
        self
    }

    pub(crate) fn exit(self, exit: Exit) -> Failure {
        Failure { exit, ..self }
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }
}

/// The message and its hints in one line, for a caller that is not at a terminal.
impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)?;
        self.hints.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Failure {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Failure::new(message)
    }
}
