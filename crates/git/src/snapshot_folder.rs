//! The private temporary folder around a snapshot, which goes with its owner or at the next sweep.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use gdd_files::Lock;

use crate::Repository;

const PREFIX: &str = "gdd-snapshot-";
const LOCK: &str = "lock";
/// It is made once the lock is held, so a sweep never takes a folder that is being set up.
const FILES: &str = "files";

#[derive(Debug)]
pub(crate) struct SnapshotFolder {
    pub(crate) top: PathBuf,
    pub(crate) files: PathBuf,
    lock: Option<Lock>,
}

impl SnapshotFolder {
    pub(crate) fn create() -> io::Result<SnapshotFolder> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let parent = dunce::canonicalize(std::env::temp_dir())?;
        let made = builder.prefix(PREFIX).tempdir_in(&parent)?;
        let lock = Lock::acquire(&made.path().join(LOCK))?;
        let folder = SnapshotFolder::held(made.keep(), lock);
        fs::create_dir(&folder.files)?;
        if Repository::around(&parent).is_some() {
            // Git looks upward for a repository, and gives up at a pointer that leads nowhere.
            fs::write(folder.top.join(".git"), "gitdir: nowhere\n")?;
        }
        Ok(folder)
    }

    fn held(top: PathBuf, lock: Lock) -> SnapshotFolder {
        SnapshotFolder {
            files: top.join(FILES),
            top,
            lock: Some(lock),
        }
    }

    /// Removes this user's folders whose lock is free.
    pub(crate) fn sweep() {
        let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten();
        for entry in entries.flatten() {
            let name = entry.file_name();
            if !name.as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
                continue;
            }
            let top = entry.path();
            if is_own_folder(&top)
                && is_own_folder(&top.join(FILES))
                && let Ok(Some(lock)) = Lock::try_acquire(&top.join(LOCK))
            {
                drop(SnapshotFolder::held(top, lock));
            }
        }
    }

    pub(crate) fn make_read_only(&self) -> io::Result<()> {
        set_writable(&self.files, false)
    }
}

impl Drop for SnapshotFolder {
    fn drop(&mut self) {
        let _ = set_writable(&self.files, true);
        // What cannot be removed now, such as a folder that is in use on Windows, waits for a sweep.
        if fs::remove_dir_all(&self.files).is_ok() || !self.files.exists() {
            self.lock = None;
            let _ = fs::remove_dir_all(&self.top);
        }
    }
}

/// Links are passed over.
fn set_writable(top: &Path, is_writable: bool) -> io::Result<()> {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        set_permissions(&folder, &folder.symlink_metadata()?, is_writable)?;
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            if kind.is_dir() {
                folders.push(entry.path());
            } else if kind.is_file() && (!is_writable || cfg!(windows)) {
                // Only Windows refuses to remove a file that is read-only.
                set_permissions(&entry.path(), &entry.metadata()?, is_writable)?;
            }
        }
    }
    Ok(())
}

fn set_permissions(path: &Path, metadata: &Metadata, is_writable: bool) -> io::Result<()> {
    let mut permissions = metadata.permissions();
    permissions.set_readonly(!is_writable);
    fs::set_permissions(path, permissions)
}

/// The temporary folder may be shared, and others can put anything in it.
fn is_own_folder(path: &Path) -> bool {
    let Ok(metadata) = path.symlink_metadata() else {
        return false;
    };
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let own = tempfile::tempfile().and_then(|file| file.metadata());
        if !own.is_ok_and(|own| own.uid() == metadata.uid()) {
            return false;
        }
    }
    metadata.is_dir()
}
