use std::io;
use std::path::{Path, PathBuf};

/// Why git gave no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Git failed, or the repository does not hold what was asked for. The text says what to do.
    #[error("{0}")]
    Git(String),
    /// This file or folder could not be read or written.
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    /// A change is too large, or names a path that is not safe.
    #[error(transparent)]
    Diff(#[from] gdd_diff::DiffError),
}

impl Error {
    pub(crate) fn git(problem: impl Into<String>) -> Error {
        Error::Git(problem.into())
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Error {
        |cause| Error::Io(path.to_owned(), cause)
    }
}
