//! Changes several files so that a failure changes none.
//!
//! New contents are first written to a folder inside the tree, and then only renamed. Old
//! contents wait in the same folder until the end, so going back needs no free space either.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use gdd_review_broker::diff::Mode;

use crate::Error;
use crate::project::disk_tree::kind_at;

pub(super) struct Step<'a> {
    pub(super) path: &'a str,
    /// What is there now.
    pub(super) found: Option<Mode>,
    /// `None` to delete.
    pub(super) content: Option<Content>,
}

pub(super) struct Content {
    pub(super) bytes: Vec<u8>,
    pub(super) mode: Mode,
    /// Whether `mode` overrides the permissions of a file that is there.
    pub(super) sets_mode: bool,
}

enum Undo {
    MoveBack { saved: PathBuf, place: PathBuf },
    RemoveFile(PathBuf),
    RemoveFolder(PathBuf),
    CreateFolder(PathBuf, fs::Permissions),
}

struct Transaction<'a> {
    root: &'a Path,
    stage: &'a Path,
    undo: Vec<Undo>,
}

/// Carries out `steps`, after which every path in `kept` must exist. Then it calls `record`, and
/// undoes them if that fails.
pub(super) fn run(
    root: &Path,
    steps: &[Step],
    kept: &[&str],
    record: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    if steps.is_empty() {
        return record();
    }
    let stage = tempfile::Builder::new()
        .prefix(".gdd-apply-")
        .tempdir_in(root);
    let stage = stage.map_err(Error::io(root))?;
    let mut transaction = Transaction {
        root,
        stage: stage.path(),
        undo: Vec::new(),
    };
    let Err(fault) = transaction.carry_out(steps, kept).and_then(|()| record()) else {
        return Ok(());
    };
    match transaction.roll_back() {
        Ok(()) => Err(fault),
        Err(cause) => Err(Error::CannotApply {
            problem: format!(
                "{fault}; the tree could not be put back ({cause}), and its old files are in {}",
                stage.keep().display()
            ),
        }),
    }
}

impl Transaction<'_> {
    fn carry_out(&mut self, steps: &[Step], kept: &[&str]) -> Result<(), Error> {
        let root = self.root;
        let failed = |path: &str, cause| Error::io(&root.join(path))(cause);
        let draft = |index: usize| self.stage.join(format!("new-{index}"));
        let drafts: Vec<PathBuf> = (0..steps.len()).map(draft).collect();
        for (step, draft) in steps.iter().zip(&drafts) {
            if let Some(content) = &step.content {
                let is_file = step.found.is_some_and(|mode| mode != Mode::Symlink);
                let old = is_file.then(|| root.join(step.path));
                write(draft, content, old.as_deref()).map_err(|cause| failed(step.path, cause))?;
            }
        }
        // Deletions go first, since a file may give way to a folder, or a folder to a file.
        for step in steps.iter().filter(|step| step.content.is_none()) {
            self.delete(step.path)
                .map_err(|cause| failed(step.path, cause))?;
        }
        for (step, draft) in steps
            .iter()
            .zip(&drafts)
            .filter(|it| it.0.content.is_some())
        {
            self.put(step, draft)
                .map_err(|cause| failed(step.path, cause))?;
        }
        // Where case is ignored, deleting `README` also deletes `readme`.
        for path in kept {
            root.join(path)
                .symlink_metadata()
                .map_err(|cause| failed(path, cause))?;
        }
        Ok(())
    }

    /// The place of `path`, below real folders only, which are created as needed.
    fn reach(&mut self, path: &str) -> io::Result<PathBuf> {
        for (at, _) in path.match_indices('/') {
            let folder = self.root.join(&path[..at]);
            match kind_at(&folder)? {
                Some(kind) if kind.is_dir() => {}
                Some(_) => {
                    let cause = format!("`{}` is a link or a file, not a folder", &path[..at]);
                    return Err(io::Error::new(ErrorKind::NotADirectory, cause));
                }
                None => {
                    fs::create_dir(&folder)?;
                    self.undo.push(Undo::RemoveFolder(folder));
                }
            }
        }
        Ok(self.root.join(path))
    }

    /// Moves a file to the stage. With `leave`, a second name keeps it in place too, so that
    /// its replacement is atomic.
    fn save(&mut self, place: &Path, leave: bool) -> io::Result<()> {
        let name = place.file_name().unwrap_or_default().to_string_lossy();
        let saved = self
            .stage
            .join(format!("old-{}-{name:.40}", self.undo.len()));
        if !leave || fs::hard_link(place, &saved).is_err() {
            fs::rename(place, &saved)?;
        }
        let place = place.to_owned();
        self.undo.push(Undo::MoveBack { saved, place });
        Ok(())
    }

    fn remove_folder(&mut self, folder: &Path) -> io::Result<()> {
        let permissions = folder.metadata()?.permissions();
        fs::remove_dir(folder)?;
        self.undo
            .push(Undo::CreateFolder(folder.to_owned(), permissions));
        Ok(())
    }

    fn delete(&mut self, path: &str) -> io::Result<()> {
        let place = self.reach(path)?;
        self.save(&place, false)?;
        // As git does, take away the folders that this leaves empty.
        for (at, _) in path.rmatch_indices('/') {
            if self.remove_folder(&self.root.join(&path[..at])).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn put(&mut self, step: &Step, draft: &Path) -> io::Result<()> {
        let place = self.reach(step.path)?;
        match (step.found, kind_at(&place)?) {
            (Some(mode), _) => self.save(&place, mode != Mode::Symlink)?,
            (None, Some(kind)) if kind.is_dir() => self.remove_folder(&place)?,
            (None, Some(_)) => return Err(ErrorKind::AlreadyExists.into()),
            (None, None) => {}
        }
        fs::rename(draft, &place)?;
        if step.found.is_none() {
            self.undo.push(Undo::RemoveFile(place));
        }
        Ok(())
    }

    /// Undoes as much as it can, and gives the first failure.
    fn roll_back(self) -> io::Result<()> {
        let mut outcome = Ok(());
        for undo in self.undo.into_iter().rev() {
            outcome = outcome.and(match undo {
                Undo::MoveBack { saved, place } => fs::rename(saved, place),
                Undo::RemoveFile(place) => fs::remove_file(place),
                Undo::RemoveFolder(folder) => fs::remove_dir(folder),
                Undo::CreateFolder(folder, permissions) => {
                    fs::create_dir(&folder).and_then(|()| fs::set_permissions(folder, permissions))
                }
            });
        }
        outcome
    }
}

/// Writes a draft, with the permissions of the `old` file that it will replace.
#[cfg(unix)]
fn write(draft: &Path, content: &Content, old: Option<&Path>) -> io::Result<()> {
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{PermissionsExt, symlink};

    if content.mode == Mode::Symlink {
        return symlink(std::ffi::OsStr::from_bytes(&content.bytes), draft);
    }
    let mut file = fs::File::create_new(draft)?;
    let mut bits = old.unwrap_or(draft).metadata()?.permissions().mode() & 0o777;
    if content.sets_mode {
        // Whoever may read an executable may run it.
        let may_run = if content.mode == Mode::Executable {
            (bits & 0o444) >> 2
        } else {
            0
        };
        bits = bits & 0o666 | may_run;
    }
    // FAT and some network drives have no permissions to set.
    if bits != file.metadata()?.permissions().mode() & 0o777 {
        file.set_permissions(fs::Permissions::from_mode(bits))?;
    }
    file.write_all(&content.bytes)?;
    file.sync_all()
}

/// Writes a draft. As in git's default checkout here, a link is a file that holds its target.
#[cfg(not(unix))]
fn write(draft: &Path, content: &Content, _old: Option<&Path>) -> io::Result<()> {
    let _ = (content.mode, content.sets_mode);
    let mut file = fs::File::create_new(draft)?;
    file.write_all(&content.bytes)?;
    file.sync_all()
}
