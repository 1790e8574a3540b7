//! Reads a project's files as a change's base has them, so that a change has no say in its own review.
//!
//! The base is a commit, by default `HEAD`, with the earlier contents of a reviewed change laid
//! over it. A pull request's base is its target commit alone. Links are followed as the base has them.
//! Only what git does not track comes from the disk.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use gdd_git::{Git, Repository};
use gdd_review_broker::diff::{Basis, Blob, Change, Mode, Operation};

use crate::{ConfigFile, Error, Project};

/// A longer chain of links is taken for a loop.
const MOST_LINKS: usize = 40;

/// The state of a project before a change.
pub(crate) struct Base<'a> {
    project: &'a Project,
    /// Git, and the commit. Without them, every file comes from the disk.
    commit: Option<(Git, &'a str)>,
    heeds_untracked_changes: bool,
}

/// Where the content of a [`BaseFile`] comes from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Version {
    /// Git does not track the file, so it is whatever the disk holds.
    Untracked,
    /// The base has these bytes.
    Committed(Vec<u8>),
    /// This linked worktree's branch lacks the file, and the main worktree has committed these bytes.
    InMainWorktree(Vec<u8>),
    /// The base lacks the file, and a change adds it.
    Added,
}

/// One file of a [`Base`].
#[derive(Debug, Clone)]
pub(crate) struct BaseFile {
    pub(crate) version: Version,
    /// Its place in the main worktree, with links resolved.
    pub(crate) place: PathBuf,
    /// The same from the top of the work tree, if it is inside.
    pub(crate) name: Option<String>,
    /// What errors call it.
    label: PathBuf,
}

/// What the base has at a path.
enum Found {
    Nothing,
    /// Nothing, and the reviewed change puts something there.
    Added,
    Folder,
    Blob(Blob),
}

impl Project {
    /// The base of uncommitted work, or of the change that [`Project::before`] was given.
    pub(crate) fn base(&self) -> Base<'_> {
        let commit = self.target().unwrap_or("HEAD");
        Base {
            project: self,
            commit: self.git().ok().map(|git| (git, commit)),
            heeds_untracked_changes: true,
        }
    }
}

impl<'a> Base<'a> {
    /// Starts from another commit. `git` has the index that is being committed.
    pub(crate) fn at(self, git: &Git, commit: &'a str) -> Base<'a> {
        let commit = self.project.target().unwrap_or(commit);
        Base {
            commit: Some((git.clone(), commit)),
            ..self
        }
    }

    /// Leaves out the reviewed change's files even while git does not track them. Settings are
    /// read without this, or the file that `gdd peers enable` has just made would enable nobody.
    pub(crate) fn without_untracked_changes(self) -> Base<'a> {
        Base {
            heeds_untracked_changes: false,
            ..self
        }
    }

    /// Finds a file by its path from the project's root, or by its full path.
    pub(crate) fn file(&self, path: impl AsRef<Path>) -> Result<BaseFile, Error> {
        let path = self.project.state_root().join(path);
        let (Some(repository), Some((git, commit))) = (self.project.repository(), &self.commit)
        else {
            return Ok(BaseFile::on_disk(path));
        };
        let mut walk = Walk {
            base: self,
            repository,
            git,
            commit,
            entries: HashMap::new(),
        };
        let has_git = || {
            Git::at(&repository.main_work_tree)
                .run(&["--version"], b"")
                .is_ok()
        };
        let file = match walk.resolve(&path) {
            // Where git is not installed, nothing can be committed either.
            Err(_) if !has_git() => return Ok(BaseFile::on_disk(path)),
            outcome => outcome?,
        };
        let is_linked = repository.work_tree != repository.main_work_tree;
        if file.version != Version::Untracked || !is_linked {
            return Ok(file);
        }
        let Some(main) = self.project.in_checkout(&repository.main_work_tree) else {
            return Ok(file);
        };
        let mut shared = main.base().file(&file.place)?;
        if let Version::Committed(bytes) = shared.version {
            shared.version = Version::InMainWorktree(bytes);
        }
        Ok(shared)
    }
}

impl BaseFile {
    fn on_disk(path: PathBuf) -> BaseFile {
        BaseFile {
            version: Version::Untracked,
            place: crate::project::real_path(&path).unwrap_or_else(|_| path.clone()),
            name: None,
            label: path,
        }
    }

    /// Its text, or `None` if there is no such file.
    pub(crate) fn text(&self) -> Result<Option<String>, Error> {
        let text = match &self.version {
            Version::Untracked => read_plain_file(&self.place),
            Version::Committed(bytes) | Version::InMainWorktree(bytes) => {
                gdd_files::decode(bytes).map(Some)
            }
            Version::Added => Ok(None),
        };
        text.map_err(Error::io(&self.label))
    }

    /// Its settings.
    pub(crate) fn config(&self) -> Result<ConfigFile, Error> {
        ConfigFile::parse(&self.label, &self.text()?.unwrap_or_default())
    }
}

/// Reads a text file, but nothing that would keep its reader waiting, such as a named pipe.
pub(crate) fn read_plain_file(path: &Path) -> std::io::Result<Option<String>> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(std::io::Error::other("this is not a file; move it away"));
    }
    gdd_files::read_text(path)
}

/// Follows one path through a base.
struct Walk<'a> {
    base: &'a Base<'a>,
    repository: &'a Repository,
    git: &'a Git,
    commit: &'a str,
    /// What the commit has at the paths that git has been asked about, if anything.
    entries: HashMap<String, Option<gdd_git::Version>>,
}

impl Walk<'_> {
    fn resolve(&mut self, start: &Path) -> Result<BaseFile, Error> {
        let mut path = start.to_owned();
        // The disk has a link where the base has none, so what lies behind it is a change's choice.
        let mut is_redirected = false;
        'links: for _ in 0..MOST_LINKS {
            let mut place = PathBuf::new();
            let mut parts = path.components();
            let mut last = Found::Nothing;
            while let Some(part) = parts.next() {
                if part == Component::ParentDir {
                    place.pop();
                    continue;
                }
                place.push(part);
                if place == self.repository.work_tree {
                    place.clone_from(&self.repository.main_work_tree);
                }
                let name = self.name_of(&place);
                last = match &name {
                    Some(name) => self.find(name, parts.as_path())?,
                    None => Found::Nothing,
                };
                let target = match &last {
                    Found::Blob(blob) if blob.mode == Mode::Symlink => {
                        PathBuf::from(&*String::from_utf8_lossy(&blob.bytes))
                    }
                    _ if !place.is_symlink() => continue,
                    Found::Nothing if !self.tracks(name.as_deref())? => {
                        place.read_link().map_err(Error::io(&place))?
                    }
                    _ => {
                        is_redirected = true;
                        continue;
                    }
                };
                place.pop();
                place.push(target);
                place.extend(parts);
                path = place;
                continue 'links;
            }
            return self.base_file(place, last, is_redirected);
        }
        Err(Error::Config {
            path: start.to_owned(),
            problem: "its links go round in a circle; replace one with a real file".to_owned(),
        })
    }

    fn base_file(
        &self,
        place: PathBuf,
        found: Found,
        is_redirected: bool,
    ) -> Result<BaseFile, Error> {
        let name = self.name_of(&place);
        let inside = name.as_deref().unwrap_or_default();
        let is_on_disk = place.exists() || self.repository.work_tree.join(inside).exists();
        let mut label = place.clone();
        let version = match found {
            Found::Blob(blob) => {
                label = format!("{inside}, as committed in {:.12}", self.commit).into();
                Version::Committed(blob.bytes)
            }
            Found::Added => Version::Added,
            _ if is_redirected => Version::Added,
            Found::Nothing if is_on_disk && self.tracks(name.as_deref())? => Version::Added,
            _ => Version::Untracked,
        };
        Ok(BaseFile {
            version,
            place,
            name,
            label,
        })
    }

    fn name_of(&self, place: &Path) -> Option<String> {
        let inside = place.strip_prefix(&self.repository.main_work_tree).ok()?;
        Some(self.repository.name_of(inside)).filter(|name| !name.is_empty())
    }

    fn tracks(&self, name: Option<&str>) -> Result<bool, Error> {
        Ok(name.map_or(Ok(false), |name| self.git.tracks(&[name.to_owned()]))?)
    }

    /// What the base has at `name`. `rest` is what will be asked about next.
    fn find(&mut self, name: &str, rest: &Path) -> Result<Found, Error> {
        if !self.entries.contains_key(name) {
            self.list(name, rest)?;
        }
        let entry = self.entries.get(name).cloned().flatten();
        if let Some(change) = self.base.project.reviewed_change()
            && self.base.project.target().is_none()
            && let Some(before) = content_before(change, name)
            && self.is_earlier_version(change, name, before, entry.is_some())?
        {
            return Ok(match before {
                None => Found::Added,
                Some(blob) if blob.mode == Mode::Submodule => Found::Folder,
                Some(blob) => Found::Blob(blob.clone()),
            });
        }
        Ok(match entry {
            None => Found::Nothing,
            Some(None | Some((Mode::Submodule, _))) => Found::Folder,
            Some(Some((mode, id))) => Found::Blob(Blob::new(mode, self.git.blob(&id)?)),
        })
    }

    /// Whether `before` is to be taken for what the file held before the change.
    fn is_earlier_version(
        &self,
        change: &Change,
        name: &str,
        before: Option<&Blob>,
        is_committed: bool,
    ) -> Result<bool, Error> {
        let is_from_git = change.basis == Basis::Pinned;
        if !is_committed {
            return Ok(match before {
                Some(_) if is_from_git => true,
                _ => !self.base.heeds_untracked_changes && !self.tracks(Some(name))?,
            });
        }
        if is_from_git {
            return Ok(true);
        }
        // A diff that came as text can claim any earlier content, so git must remember it.
        let past = self.git.past_versions(self.commit, name)?;
        Ok(match before {
            Some(blob) => {
                let claimed = self.git.line(&["hash-object", "--stdin"], &blob.bytes)?;
                past.iter().any(|(_, id)| *id == claimed)
            }
            None => past.len() == 1,
        })
    }

    /// Asks git, in one run, about `name` and each path on the way from there along `rest`.
    fn list(&mut self, name: &str, rest: &Path) -> Result<(), Error> {
        let mut names = vec![name.to_owned()];
        let mut deeper = name.to_owned();
        for part in rest.iter().take_while(|part| *part != "..") {
            deeper = format!("{deeper}/{}", part.to_string_lossy());
            names.push(deeper.clone());
        }
        let list = |commit: &str| self.git.list_paths(commit, &names);
        // The first try fails on a branch that has no commit yet.
        let listing = list(self.commit).or_else(|error| match self.commit {
            "HEAD" => list(&self.git.head()?),
            _ => Err(error),
        })?;
        self.entries
            .extend(names.into_iter().map(|name| (name, None)));
        self.entries.extend(
            listing
                .into_iter()
                .map(|(name, version)| (name, Some(version))),
        );
        Ok(())
    }
}

/// What a path held before a change, which may be nothing. `None` if the change does not say.
fn content_before<'a>(change: &'a Change, name: &str) -> Option<Option<&'a Blob>> {
    let mut is_new = false;
    for file in &change.files {
        if file.old_path.as_deref().unwrap_or(&file.path) == name && file.before.is_some() {
            return Some(file.before.as_ref());
        }
        // On macOS and Windows, a new file in other letters would be read in this one's place.
        is_new |= file.path.eq_ignore_ascii_case(name)
            && !matches!(file.operation, Operation::Modify | Operation::Delete);
    }
    is_new.then_some(None)
}
