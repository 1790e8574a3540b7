use std::io;
use std::path::{Path, PathBuf};

/// Why the cards could not be read, derived or merged. A [`Conflict`](crate::Conflict) is no error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A setting or the pending proposal cannot be used. The file is left as it is.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// The pending proposal is in a later format. It is left as it is.
    #[error("{}: its format is version {version}, which this gdd does not read; upgrade gdd, or delete the file", path.display())]
    #[non_exhaustive]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its `schema_version`.
        version: String,
    },
    /// A link would lead reads or writes out of the project.
    #[error("{} is a link that does not stay in the project; replace it with a real folder or file", path.display())]
    #[non_exhaustive]
    LeavesProject {
        /// The link.
        path: PathBuf,
    },
    /// A card, a row or a reply's blocks would be over 1 MiB. Nothing was stored.
    #[error("{what} is over the limit of 1 MiB")]
    #[non_exhaustive]
    TooLarge {
        /// What is too large.
        what: String,
    },
    /// A learning or a session cannot be recorded as given.
    #[error("{0}")]
    Invalid(String),
    /// The `model` setting names no [`ModelSize`](crate::ModelSize).
    #[error("unknown-model: the `model` setting is `{name}`; use haiku, sonnet or opus")]
    #[non_exhaustive]
    UnknownModel {
        /// The setting's value.
        name: String,
    },
    /// There is nothing to ask a model about.
    #[error("there are no learnings, sessions, cards or steering to derive from")]
    EmptyInput,
    /// The prompt does not fit.
    #[error("the prompt needs about {used} tokens, and the budget is {budget}")]
    #[non_exhaustive]
    BudgetExceeded {
        /// The estimate for the smallest prompt allowed.
        used: usize,
        /// The budget.
        budget: usize,
    },
    /// No proposal waits to be applied.
    #[error("no proposal is pending")]
    NothingPending,
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
        |cause| Error::Io {
            path: path.to_owned(),
            cause,
        }
    }

    /// Refuses a size over the limit.
    pub(crate) fn check_size(what: impl ToString, size: usize) -> Result<(), Error> {
        if size > crate::SIZE_LIMIT {
            return Err(Error::TooLarge {
                what: what.to_string(),
            });
        }
        Ok(())
    }
}
