use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

/// Writes a file so that readers, and a crash, see either all of the old bytes or all of the new.
///
/// Missing folders are created. An existing file keeps its permissions, and a symbolic link keeps
/// pointing at it.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;

    // Opened here rather than by `tempfile`, so that a new file gets the usual permissions.
    let mut draft = tempfile::Builder::new()
        .prefix(".gdd-")
        .suffix(".tmp")
        .make_in(folder, |name| fs::File::create_new(name))?;
    if let Ok(existing) = fs::metadata(&target) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    draft.as_file().write_all(bytes)?;
    draft.as_file().sync_all()?;

    // Windows denies the rename for as long as a reader or a virus scanner has the target open.
    let mut tries_left = if cfg!(windows) { 100 } else { 0 };
    while let Err(refused) = draft.persist(&target) {
        if tries_left == 0 || refused.error.kind() != ErrorKind::PermissionDenied {
            return Err(refused.error);
        }
        tries_left -= 1;
        draft = refused.file;
        std::thread::sleep(Duration::from_millis(20));
    }
    // Makes the rename durable. Not every system can sync a folder, and the file is in place.
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn creates_folders_and_leaves_no_draft() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("a/b.txt");
        replace(&path, b"one").unwrap();
        replace(&path, b"two").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"two");
        assert_eq!(fs::read_dir(root.path().join("a")).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn keeps_permissions_and_links() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let root = tempfile::tempdir().unwrap();
        let (real, link) = (root.path().join("real"), root.path().join("link"));
        fs::write(&real, "old").unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&real, &link).unwrap();
        replace(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(
            fs::metadata(&real).unwrap().permissions().mode() & 0o777,
            0o640
        );
    }
}
