use std::io;
use std::path::{Path, PathBuf};

/// Why the bandit or the router could not answer.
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
    /// A file does not parse. It was left as it is.
    #[error("{} is damaged: {problem}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong, with the line if there is one.
        problem: String,
    },
    /// The posterior is in a later format. It was left as it is.
    #[error("{} has schema_version {version}, and this gdd knows only 1.x; upgrade gdd", path.display())]
    #[non_exhaustive]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its `schema_version`.
        version: String,
    },
    /// An argument cannot be used. Nothing was changed.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Error + Copy {
        |cause| Error::Io {
            path: path.to_owned(),
            cause,
        }
    }

    pub(crate) fn damaged(path: &Path, problem: impl ToString) -> Error {
        Error::Damaged {
            path: path.to_owned(),
            problem: problem.to_string(),
        }
    }
}

/// The one of `all` whose name is `text`, in any case.
pub(crate) fn named<T: Copy>(
    text: &str,
    all: &[T],
    name: fn(T) -> &'static str,
) -> Result<T, Error> {
    let found = all
        .iter()
        .find(|it| name(**it).eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| {
        let names: Vec<&str> = all.iter().map(|it| name(*it)).collect();
        Error::Invalid(format!("`{text}` is not one of {}", names.join(", ")))
    })
}
