//! Noticing that the open database has been deleted, moved or replaced.
//!
//! On Unix, SQLite goes on writing to a file that has lost its name, and nobody would ever read
//! what it acknowledged there.

use std::path::{Path, PathBuf};

use gdd_files::with_suffix;

use crate::Error;

/// Paths, each with the file that it named when the store began to rely on it.
#[derive(Debug, Default)]
pub(super) struct Presence(Vec<(PathBuf, FileId)>);

impl Presence {
    /// For a database that is open, and its write-ahead log.
    pub(super) fn of_database(path: &Path) -> Presence {
        Presence::of([path.to_owned(), with_suffix(path, "-wal")])
    }

    /// For a database that is yet to be made. Its own folder may be made with it, but a folder
    /// above that has gone is a project that was moved, and must not come back.
    pub(super) fn of_place(path: &Path) -> Presence {
        let project = path.ancestors().skip(2).find(|folder| folder.exists());
        Presence::of(project.map(Path::to_owned))
    }

    fn of(paths: impl IntoIterator<Item = PathBuf>) -> Presence {
        let identify = |path: PathBuf| file_id(&path).map(|id| (path, id));
        Presence(paths.into_iter().filter_map(identify).collect())
    }

    /// Fails unless each path still names the same file.
    pub(super) fn check(&self) -> Result<(), Error> {
        match self.0.iter().find(|(path, id)| file_id(path) != Some(*id)) {
            None => Ok(()),
            Some((path, _)) => Err(Error::storage(format!(
                "{} was deleted, moved or replaced while gdd was running, as `git clean -x` does, \
                 so nothing more is stored. Restart this gdd (for an agent, its MCP server); if \
                 the reviews were deleted, propose the change again",
                path.display()
            ))),
        }
    }
}

type FileId = (u64, u64);

/// The file is never opened for this, because closing it would drop SQLite's locks on it.
#[cfg(unix)]
fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    let metadata = path.metadata().ok()?;
    Some((metadata.dev(), metadata.ino()))
}

/// Windows does not let an open database be replaced, so it is enough that the path exists.
#[cfg(not(unix))]
fn file_id(path: &Path) -> Option<FileId> {
    path.exists().then_some((0, 0))
}
