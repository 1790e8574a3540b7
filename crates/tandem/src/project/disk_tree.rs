//! The working tree, as the diff checker reads it.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use gdd_review_broker::diff::{Blob, MAX_BYTES, Mode, Tree, check_path};

use crate::Project;

/// The files below a folder, exactly as they are on disk.
///
/// Git is not asked, so a checkout with converted line ends is read with them, and on Windows no
/// file is executable.
#[derive(Debug, Clone)]
pub(crate) struct DiskTree {
    root: PathBuf,
}

impl DiskTree {
    /// The tree whose paths start at `root`.
    pub(crate) fn new(root: impl Into<PathBuf>) -> DiskTree {
        DiskTree { root: root.into() }
    }
}

impl Project {
    /// The files of the project's [`work_tree`](Project::work_tree).
    pub(crate) fn disk_tree(&self) -> DiskTree {
        DiskTree::new(self.work_tree())
    }
}

impl Tree for DiskTree {
    fn entry(&self, path: &str) -> io::Result<Option<Blob>> {
        check_path(path).map_err(|fault| io::Error::new(ErrorKind::InvalidInput, fault))?;
        let mut place = self.root.clone();
        let mut kind: Option<fs::FileType> = None;
        for part in path.split('/') {
            if kind.is_some_and(|above| !above.is_dir()) {
                return Ok(None);
            }
            place.push(part);
            kind = kind_at(&place)?;
            if kind.is_none() {
                return Ok(None);
            }
        }
        match kind {
            Some(kind) if kind.is_symlink() => read_link(&place).map(Some),
            Some(kind) if kind.is_file() => read_file(&place).map(Some),
            Some(kind) if !kind.is_dir() => Err(not_a_file()),
            _ => Ok(None),
        }
    }
}

/// What is at `path` itself, even if that is a link.
pub(crate) fn kind_at(path: &Path) -> io::Result<Option<fs::FileType>> {
    match path.symlink_metadata() {
        Ok(metadata) => Ok(Some(metadata.file_type())),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(cause),
    }
}

fn not_a_file() -> io::Error {
    io::Error::other("it is a pipe, a socket or a device")
}

fn read_link(path: &Path) -> io::Result<Blob> {
    let mut target = fs::read_link(path)?.into_os_string().into_encoded_bytes();
    if cfg!(windows) {
        let separators = target.iter_mut().filter(|byte| **byte == b'\\');
        separators.for_each(|byte| *byte = b'/');
    }
    Ok(Blob::new(Mode::Symlink, target))
}

fn read_file(path: &Path) -> io::Result<Blob> {
    let mut options = fs::File::options();
    // The file may have become a link or a pipe since it was looked at.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NOFOLLOW | libc::O_NONBLOCK,
    );
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(not_a_file());
    }
    let (limit, mut bytes) = (MAX_BYTES as u64, Vec::new());
    if metadata.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    Ok(Blob::new(mode_of(&metadata), bytes))
}

/// The mode that git would give a regular file.
pub(crate) fn mode_of(metadata: &fs::Metadata) -> Mode {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 {
        return Mode::Executable;
    }
    #[cfg(not(unix))]
    let _ = metadata;
    Mode::File
}
