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
    /// A link in the project would take gdd's own files somewhere else.
    #[error("{} is a link that leaves the project; replace it with a real folder or file", path.display())]
    #[non_exhaustive]
    LeavesProject {
        /// The link.
        path: PathBuf,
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
