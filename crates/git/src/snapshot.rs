//! A read-only copy of some files, with no history.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use gdd_diff::{Blob, Mode, check_path};

use crate::snapshot_folder::SnapshotFolder;
use crate::{Error, Git};

/// These outrank the tree's attributes and the user's, so no filter runs and no byte is converted.
const ATTRIBUTES: &str = "* -filter -text -eol -ident -working-tree-encoding\n";

const CONFIG: &str = "[core]\nrepositoryformatversion = 1\nsymlinks = false\nlongpaths = true\n\
    sparseCheckout = false\n";

/// Time to write this much is added to git's deadline, because a tree's size is not known beforehand.
const LARGE_TREE_BYTES: u64 = 1 << 30;

/// Files in a private temporary folder, which is removed when this is dropped.
///
/// It holds no link: each is a plain file with the link's target as its text. A submodule is an
/// empty folder.
#[derive(Debug)]
pub struct Snapshot {
    folder: SnapshotFolder,
}

impl Snapshot {
    /// A snapshot with no files.
    pub fn empty() -> Result<Snapshot, Error> {
        let folder = SnapshotFolder::create().map_err(Error::io(&std::env::temp_dir()))?;
        Ok(Snapshot { folder })
    }

    /// The files of the commit with this full id, as git stores them. Nothing is written to the
    /// repository, except that a partial clone fetches the files that it lacks.
    pub fn of_commit(git: &Git, commit: &str) -> Result<Snapshot, Error> {
        let git = git.with_time_for(LARGE_TREE_BYTES);
        Snapshot::check_out(&git, commit).or_else(|error| {
            let is_partial = r"^(extensions\.partialclone|remote\..*\.promisor)$";
            if (git.optional_line(&["config", "--get-regexp", is_partial])?).is_none() {
                return Err(error);
            }
            // Counting lines makes git fetch all the missing files in one request.
            let count = ["diff-tree", "-r", "--shortstat", &git.empty_tree()?, commit];
            git.run(&count, b"")?;
            Snapshot::check_out(&git, commit)
        })
    }

    /// Git works from a repository of its own, which borrows the objects and none of the settings.
    fn check_out(git: &Git, commit: &str) -> Result<Snapshot, Error> {
        let snapshot = Snapshot::empty()?;
        let git_dir = snapshot.folder.top.join("git");
        borrow_objects(&git_dir, &git.path("objects")?, commit).map_err(Error::io(&git_dir))?;
        let scratch = (git.inside(snapshot.path()))
            .with_variable("GIT_DIR", &git_dir)
            .with_variable("GIT_WORK_TREE", snapshot.path())
            .with_index(&git_dir.join("index"));
        let check_out = ["read-tree", "--reset", "-u", "--no-recurse-submodules"];
        scratch.run(&[&check_out[..], &[commit]].concat(), b"")?;
        fs::remove_dir_all(&git_dir).map_err(Error::io(&git_dir))?;
        Ok(snapshot)
    }

    /// Where the files are.
    pub fn path(&self) -> &Path {
        &self.folder.files
    }

    /// Adds a file.
    pub fn write(&mut self, path: &str, blob: &Blob) -> Result<(), Error> {
        let place = self.place_of(path)?;
        let write = || {
            if blob.mode == Mode::Submodule {
                return fs::create_dir_all(&place);
            }
            place.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&place, &blob.bytes)?;
            #[cfg(unix)]
            if blob.mode == Mode::Executable {
                fs::set_permissions(&place, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            }
            Ok(())
        };
        write().map_err(Error::io(&place))
    }

    /// Removes a file if it is there, with the folders that this leaves empty.
    pub fn remove(&mut self, path: &str) -> Result<(), Error> {
        let place = self.place_of(path)?;
        if place.is_file() {
            fs::remove_file(&place).map_err(Error::io(&place))?;
        }
        for folder in place.ancestors().take_while(|above| *above != self.path()) {
            match fs::remove_dir(folder) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => break,
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes away the permission to write to its files and folders.
    pub fn make_read_only(&mut self) -> Result<(), Error> {
        self.folder.make_read_only().map_err(Error::io(self.path()))
    }

    /// Removes the snapshots that processes left behind when they were killed.
    pub fn sweep() {
        SnapshotFolder::sweep();
    }

    fn place_of(&self, path: &str) -> Result<PathBuf, Error> {
        check_path(path)?;
        Ok(self.path().join(path))
    }
}

/// Makes a repository that reads `objects`, whose ids are as long as `commit`.
fn borrow_objects(git_dir: &Path, objects: &Path, commit: &str) -> io::Result<()> {
    for folder in ["objects/info", "refs", "info"] {
        fs::create_dir_all(git_dir.join(folder))?;
    }
    let format = match commit.len() {
        64 => "[extensions]\nobjectformat = sha256\n",
        _ => "",
    };
    let alternate = objects.as_os_str().as_encoded_bytes();
    fs::write(git_dir.join("objects/info/alternates"), alternate)?;
    fs::write(git_dir.join("info/attributes"), ATTRIBUTES)?;
    fs::write(git_dir.join("config"), format!("{CONFIG}{format}"))?;
    fs::write(git_dir.join("HEAD"), "ref: refs/heads/none\n")
}
