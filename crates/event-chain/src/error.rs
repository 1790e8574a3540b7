use std::io;
use std::path::{Path, PathBuf};

/// Why the chain could not be read or added to.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read, locked or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// An event or an argument breaks a rule. Nothing was written.
    #[error("{0}")]
    Invalid(String),
    /// More than one id starts this way.
    #[error("`{prefix}` starts more than one id, such as {}; give more of it", examples.join(" and "))]
    #[non_exhaustive]
    Ambiguous {
        /// What was asked for.
        prefix: String,
        /// Two of the ids.
        examples: Vec<String>,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
        |cause| Error::Io {
            path: path.to_owned(),
            cause,
        }
    }
}
