//! One of the user's files, read as text and written back in the encoding that it had.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use gdd_files::TextFormat;

use crate::project::real_path;

/// A file as it is, and as it would be.
#[derive(Debug, Clone, Default)]
pub(super) struct Draft {
    pub(super) bytes: Option<Vec<u8>>,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

impl Draft {
    pub(super) fn read(path: &Path) -> io::Result<Draft> {
        let bytes = read(path)?;
        let before = bytes.as_deref().map(gdd_files::decode).transpose()?;
        Ok(Draft {
            bytes,
            after: before.clone(),
            before,
        })
    }

    pub(super) fn encode(&self, text: &str) -> Vec<u8> {
        TextFormat::of(self.bytes.as_deref().unwrap_or_default()).encode(text)
    }
}

pub(super) fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Ok(found) if found.is_file() => fs::read(path).map(Some),
        Ok(_) => Err(io::Error::other("it is not a plain file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// The text of a file, or nothing if it cannot be read.
pub(super) fn text_or_empty(path: &Path) -> String {
    let file = Draft::read(path).ok();
    file.and_then(|file| file.before).unwrap_or_default()
}

/// The path with its links resolved, though its last parts may not exist yet.
pub(super) fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (real_path(path), path.parent(), path.file_name()) {
        (Err(_), ..) if path.is_symlink() => Err(io::Error::other(format!(
            "the link {} leads nowhere; mend or delete it",
            path.display()
        ))),
        (Err(_), Some(folder), Some(name)) => Ok(resolve(folder)?.join(name)),
        (outcome, ..) => outcome,
    }
}

pub(super) fn is_empty_folder(path: &Path) -> bool {
    fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none())
}

#[cfg(unix)]
pub(super) fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    fs::metadata(path).is_ok_and(|it| it.permissions().mode() & 0o100 != 0)
}

#[cfg(unix)]
pub(super) fn change_mode(path: &Path, change: fn(u32) -> u32) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let mode = change(fs::metadata(path)?.permissions().mode());
    fs::set_permissions(path, fs::Permissions::from_mode(mode))
}

#[cfg(not(unix))]
pub(super) fn is_executable(path: &Path) -> bool {
    path.is_file()
}

#[cfg(not(unix))]
pub(super) fn change_mode(_: &Path, _: fn(u32) -> u32) -> io::Result<()> {
    Ok(())
}
