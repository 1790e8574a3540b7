use std::io;
use std::path::{Path, PathBuf};

/// Why a project, its settings or its repository could not be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A settings file does not parse, or holds a value that cannot be used.
    #[error("{}: {problem}", path.display())]
    #[non_exhaustive]
    Config {
        /// The file.
        path: PathBuf,
        /// What is wrong, with the line or the key.
        problem: String,
    },
    /// The posterior or the routing settings could not be used.
    #[error(transparent)]
    Bandit(#[from] gdd_bandit::Error),
    /// The peer cards or their inputs could not be used.
    #[error(transparent)]
    Cards(#[from] gdd_peer_cards::Error),
    /// The event chain could not be used.
    #[error(transparent)]
    Chain(#[from] gdd_event_chain::Error),
    /// A link in the project would take gdd's own files somewhere else.
    #[error("{} is a link that leaves the project; replace it with a real folder or file", path.display())]
    #[non_exhaustive]
    LeavesProject {
        /// The link.
        path: PathBuf,
    },
    /// Git failed, or the repository does not hold what was asked for.
    #[error("{problem}")]
    #[non_exhaustive]
    Git {
        /// What went wrong, and what to do.
        problem: String,
    },
    /// A change is too large, or names a path that is not safe.
    #[error(transparent)]
    Diff(#[from] gdd_review_broker::diff::DiffError),
    /// A file holds neither its content from before a change nor that from after it.
    #[error("{path}: {problem}, so nothing was written; propose the change again")]
    #[non_exhaustive]
    Conflict {
        /// The file, from the top of the work tree.
        path: String,
        /// How it differs.
        problem: String,
    },
    /// A reviewer's edit does not fit a file as it is now.
    #[error("{path}: {problem}, so nothing was written")]
    #[non_exhaustive]
    EditConflict {
        /// The file, from the top of the work tree.
        path: String,
        /// Why not.
        problem: String,
    },
    /// No peer could be chosen.
    #[error(transparent)]
    NoPeer(#[from] crate::NoPeer),
    /// The council cannot sit.
    #[cfg(feature = "council")]
    #[error(transparent)]
    Council(Box<crate::CouncilError>),
    /// The review queue refused a move, or could not make it.
    #[error(transparent)]
    Broker(#[from] gdd_review_broker::Error),
    /// A database that the user named does not exist.
    #[error("there is no database at {}", path.display())]
    #[non_exhaustive]
    NoDatabase {
        /// Where it should be.
        path: PathBuf,
    },
    /// An automatic derivation of the cards is not due.
    #[error("{reason}")]
    #[non_exhaustive]
    NotDue {
        /// Why not.
        reason: String,
    },
    /// An agent sent, as a new review, the very change that another review turned down.
    #[error("review {review_id} turned this very diff down")]
    #[non_exhaustive]
    TurnedDown {
        /// That review.
        review_id: String,
    },
    /// A revision with no intent of its own would replace a review's change with other work.
    #[error("the uncommitted work touches none of that review's files")]
    #[non_exhaustive]
    Unrelated {},
    /// A review's diff, or a part of it, has no approval.
    #[error("{problem}, so nothing was written")]
    #[non_exhaustive]
    NotApproved {
        /// What lacks it.
        problem: String,
    },
    /// A pull request could not be found, read or posted to.
    #[error("{problem}")]
    #[non_exhaustive]
    PullRequest {
        /// Why, and what to do.
        problem: String,
    },
    /// Records could not be signed or verified.
    #[error("{problem}")]
    #[non_exhaustive]
    Signing {
        /// Why, and what to do.
        problem: String,
    },
    /// A change cannot be written to the working tree.
    #[error("{problem}")]
    #[non_exhaustive]
    CannotApply {
        /// Why, and what to do.
        problem: String,
    },
}

impl From<gdd_git::Error> for Error {
    fn from(error: gdd_git::Error) -> Error {
        match error {
            gdd_git::Error::Io(path, cause) => Error::Io { path, cause },
            gdd_git::Error::Diff(error) => Error::Diff(error),
            error => Error::git(error.to_string()),
        }
    }
}

impl Error {
    pub(crate) fn git(problem: impl Into<String>) -> Error {
        let problem = problem.into();
        Error::Git { problem }
    }

    pub(crate) fn pull_request(problem: impl ToString) -> Error {
        let problem = problem.to_string();
        Error::PullRequest { problem }
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
        |cause| Error::Io {
            path: path.to_owned(),
            cause,
        }
    }
}
