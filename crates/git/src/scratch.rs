use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::blobs::unread_hash;
use crate::{Error, Git};

/// A private index and object store over a repository, which stays as it was.
#[derive(Debug)]
pub struct Scratch {
    pub(crate) git: Git,
    _folder: tempfile::TempDir,
}

impl Scratch {
    /// Starts from a copy of the index that `git` uses.
    pub fn over(git: &Git) -> Result<Scratch, Error> {
        let folder = tempfile::Builder::new().prefix("gdd-git-").tempdir();
        let folder = folder.map_err(Error::io(Path::new("the temporary folder")))?;
        // Git runs elsewhere, so a relative TMPDIR would lead it astray.
        let top = std::path::absolute(folder.path()).map_err(Error::io(folder.path()))?;
        let (objects, index) = (top.join("objects"), top.join("index"));
        let (real_objects, real_index) = (git.path("objects")?, git.path("index")?);

        let alternate = real_objects.as_os_str().as_encoded_bytes();
        fs::create_dir_all(objects.join("info"))
            .and_then(|()| fs::write(objects.join("info").join("alternates"), alternate))
            .map_err(Error::io(&objects))?;
        match copy_index(&real_index, &index) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {}
            outcome => outcome.map_err(Error::io(&real_index))?,
        }
        let git = git.clone().with_variable("GIT_OBJECT_DIRECTORY", objects);
        Ok(Scratch {
            git: git.with_index(&index),
            _folder: folder,
        })
    }

    /// A git that reads the repository's objects, and writes only to the scratch folder.
    pub fn git(&self) -> &Git {
        &self.git
    }

    /// Whether git would store `on_disk` at `path` as `stored`.
    pub fn stores_as(&self, path: &str, on_disk: &[u8], stored: &[u8]) -> Result<bool, Error> {
        let cleaned = ["hash-object", "--stdin", &format!("--path={path}")];
        Ok(self.git.line(&cleaned, on_disk)? == self.store(stored)?)
    }

    /// What a checkout would write at `path` for `stored`.
    pub fn checked_out(&self, path: &str, stored: &[u8]) -> Result<Vec<u8>, Error> {
        let (path, id) = (format!("--path={path}"), self.store(stored)?);
        self.git.run(&["cat-file", "--filters", &path, &id], b"")
    }

    /// Whether git would store the regular file at `path`, of `size` bytes, with this
    /// [hash](gdd_diff::Pin::sha256). The file may be of any size.
    pub fn stores_with_hash(&self, path: &str, size: u64, hash: &str) -> Result<bool, Error> {
        let git = self.git.with_time_for(size);
        if hash.starts_with(&unread_hash("")) {
            let id = git.line(&["hash-object", "--", path], b"")?;
            return Ok(hash == unread_hash(&id));
        }
        let id = git.line(&["hash-object", "-w", "--", path], b"")?;
        Ok(git.hashes(&git.sizes([id.as_str()])?)?[&id] == hash)
    }

    pub(crate) fn store(&self, bytes: &[u8]) -> Result<String, Error> {
        self.git
            .line(&["hash-object", "-w", "--stdin", "--no-filters"], bytes)
    }
}

/// Git rereads the files that are as new as its index, in case they changed within the same tick
/// of the clock. A copy with a later time would hide those changes.
fn copy_index(from: &Path, to: &Path) -> io::Result<()> {
    let mut from = fs::File::open(from)?;
    let mut to = fs::File::create(to)?;
    io::copy(&mut from, &mut to)?;
    to.set_modified(from.metadata()?.modified()?)
}
