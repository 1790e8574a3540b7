//! Where a project is, and where it keeps its settings and state.

mod checkouts;
pub(crate) mod disk_tree;
mod latest_review;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use gdd_git::{Git, GitChange, Repository, Source};
use gdd_review_broker::Exclusions;
use gdd_review_broker::diff::Change;

use crate::{ConfigFile, Error};

/// Folders that mark a project's root.
const MARKERS: [&str; 2] = [".design", ".planning"];

/// The databases, locks and logs that gdd writes, as git ignore patterns.
const STATE_PATTERNS: &[&str] = &[
    "**/.planning/codex_review_broker.sqlite3*",
    "**/.gdd-apply-*/",
    "**/.design/skill-records.jsonl",
    "**/.design/telemetry/posterior.json*",
    "**/.design/telemetry/.gdd-*.tmp",
    "**/.design/gep/events.jsonl*",
    "**/.design/synod/",
    "**/.design/**/*.lock",
    "**/.orchestrator/**/*.lock",
    "**/.orchestrator/dialectic-*",
    "**/.orchestrator/metrics/learnings.jsonl",
    "**/.orchestrator/metrics/sessions.jsonl",
];

/// Whether a path from the top of the work tree fits [`STATE_PATTERNS`].
pub(crate) fn is_own_state(path: &str) -> bool {
    static STATE: LazyLock<Option<Exclusions>> =
        LazyLock::new(|| Exclusions::new(STATE_PATTERNS).ok());
    // Compiling the patterns is slow, and few paths need them.
    let is_near = |pattern: &&str| {
        let fixed = pattern.trim_start_matches("**/").split('*').next();
        path.contains(fixed.unwrap_or_default())
    };
    STATE_PATTERNS.iter().any(is_near) && STATE.as_ref().is_some_and(|it| it.matches(path))
}

/// Where a project is, and where it keeps its settings and state.
///
/// Finding it reads a few files and runs nothing.
#[derive(Debug, Clone)]
pub struct Project {
    root: PathBuf,
    state_root: PathBuf,
    repository: Option<Repository>,
    /// The change whose earlier contents [`Project::base`] lays over `HEAD`.
    reviewed_change: Option<Arc<Change>>,
    /// The commit of a pull request's target branch, which is the base in place of those two.
    target: Option<String>,
}

impl Project {
    /// The project around `folder`: the nearest folder upward with `.design/` or `.planning/`
    /// inside the git work tree, else the top of the work tree, else `folder` itself.
    pub fn discover(folder: &Path) -> Result<Project, Error> {
        let folder = real_path(folder).map_err(Error::io(folder))?;
        let repository = Repository::around(&folder);
        let root = repository.as_ref().map_or(folder.as_path(), |repository| {
            folder
                .ancestors()
                .take_while(|above| above.starts_with(&repository.work_tree))
                .find(|above| is_marked(above) || is_marked(&in_main(repository, above)))
                .unwrap_or(&repository.work_tree)
        });
        Ok(Project::new(root.to_owned(), repository))
    }

    /// The project whose root is exactly `root`.
    pub fn at(root: &Path) -> Result<Project, Error> {
        let root = real_path(root).map_err(Error::io(root))?;
        fs::read_dir(&root).map_err(Error::io(&root))?;
        let repository = Repository::around(&root);
        Ok(Project::new(root, repository))
    }

    fn new(root: PathBuf, repository: Option<Repository>) -> Project {
        let state_root = repository
            .as_ref()
            .map_or_else(|| root.clone(), |repository| in_main(repository, &root));
        Project {
            root,
            state_root,
            repository,
            reviewed_change: None,
            target: None,
        }
    }

    /// This project in another checkout, if `work_tree` is the top of one of the same repository.
    pub(crate) fn in_checkout(&self, work_tree: &Path) -> Option<Project> {
        let own = self.repository.as_ref()?;
        let other = Repository::at(work_tree).filter(|other| other.common_dir == own.common_dir)?;
        let mut root = other.work_tree.clone();
        root.extend(self.root.strip_prefix(&own.work_tree).ok()?);
        Some(Project::new(root, Some(other)).targeting(self.target()))
    }

    /// This project with the settings, rules and cards of a pull request's target commit, whatever
    /// is checked out. The merge base would not do, since the request's author chooses it.
    pub(crate) fn targeting(mut self, target: Option<&str>) -> Project {
        self.target = target.map(str::to_owned);
        self
    }

    pub(crate) fn target(&self) -> Option<&str> {
        self.target.as_deref()
    }

    /// This project in a stored change's checkout, with the settings, cards and notes from before
    /// that change. Another repository's change has no bearing on them.
    pub(crate) fn before(&self, checkout: Option<&str>, change: Arc<Change>) -> Project {
        if !self.owns_checkout(checkout) {
            return self.clone();
        }
        let work_tree = checkout.map_or(self.main_work_tree(), Path::new);
        Project {
            reviewed_change: Some(change),
            ..self.in_checkout(work_tree).unwrap_or_else(|| self.clone())
        }
    }

    pub(crate) fn reviewed_change(&self) -> Option<&Change> {
        self.reviewed_change.as_deref()
    }

    pub(crate) fn shared_change(&self) -> Option<Arc<Change>> {
        self.reviewed_change.clone()
    }

    /// The project's root in this checkout.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The same folder in the main worktree, whose settings and state linked worktrees share.
    pub fn state_root(&self) -> &Path {
        &self.state_root
    }

    /// The folder that paths in diffs start from: the top of the git work tree, else the root.
    pub fn work_tree(&self) -> &Path {
        self.repository
            .as_ref()
            .map_or(&self.root, |repository| &repository.work_tree)
    }

    pub(crate) fn repository(&self) -> Option<&Repository> {
        self.repository.as_ref()
    }

    /// Git at the top of the work tree, which leaves gdd's own state out of every change.
    pub(crate) fn git(&self) -> Result<Git, Error> {
        if self.repository.is_none() {
            return Err(Error::git(format!(
                "{} is not in a git repository; run `git init`, or give a diff",
                self.root.display()
            )));
        }
        Ok(Git::at(self.work_tree()).excluding(STATE_PATTERNS, is_own_state))
    }

    /// Takes a change from the project's repository, or `None` if nothing differs.
    ///
    /// It covers the whole work tree, less gdd's own state, and alters nothing in the repository.
    pub fn change(&self, source: &Source) -> Result<Option<GitChange>, Error> {
        Ok(self.git()?.change(source)?)
    }

    /// The [`warnings`](GitChange::warnings) alone. They may explain why
    /// [`change`](Project::change) found nothing.
    pub fn left_out(&self, source: &Source) -> Result<Vec<String>, Error> {
        match source {
            Source::Uncommitted | Source::Branch => Ok(self.git()?.left_out(source)?),
            _ => Ok(Vec::new()),
        }
    }

    /// The place of a state or settings file, given as `.design/config.json` is.
    ///
    /// A project's files come with a clone, so a link that leads out of the project is refused.
    pub(crate) fn state_path(&self, relative: &str) -> Result<PathBuf, Error> {
        self.check_not_moved()?;
        let mut path = self.state_root.clone();
        for part in relative.split('/').filter(|part| !part.is_empty()) {
            path.push(part);
            let stays = || real_path(&path).is_ok_and(|real| real.starts_with(&self.state_root));
            if (part == ".." || path.is_symlink()) && !stays() {
                return Err(Error::LeavesProject { path });
            }
        }
        Ok(path)
    }

    /// Writing state makes its folders, which would bring back those of a project that has moved.
    fn check_not_moved(&self) -> Result<(), Error> {
        let top = self.main_work_tree();
        if top.exists() {
            return Ok(());
        }
        let cause = "the project was moved or deleted while gdd was running; restart gdd";
        Err(Error::io(top)(std::io::Error::other(cause)))
    }

    /// The usual place of the review database, which may not exist yet.
    pub fn database(&self) -> Result<PathBuf, Error> {
        self.state_path(".planning/codex_review_broker.sqlite3")
    }

    /// Reads a settings file from the disk. What steers a review comes from [`Project::base`].
    pub(crate) fn config(&self, relative: &str) -> Result<ConfigFile, Error> {
        ConfigFile::load(&self.state_root.join(relative))
    }

    /// Keeps gdd's databases, locks and logs out of `git status`, through `.git/info/exclude`.
    /// Call it before writing any of them.
    pub fn hide_state_from_git(&self) -> Result<(), Error> {
        self.exclude(STATE_PATTERNS)
    }

    /// Does the same for a database that the user keeps elsewhere in the work tree, and for the
    /// files that go with it.
    pub fn hide_database_from_git(&self, database: &Path) -> Result<(), Error> {
        let folder = database
            .parent()
            .map(|it| real_path(it).unwrap_or(it.to_owned()));
        let inside = folder
            .as_deref()
            .and_then(|it| it.strip_prefix(self.work_tree()).ok());
        let (Some(inside), Some(name)) = (inside, database.file_name()) else {
            return Ok(());
        };
        let mut literal = String::new();
        for part in inside.iter().chain([name]) {
            literal.push('/');
            for c in part.to_string_lossy().chars() {
                literal.extend("*?[\\ ".contains(c).then_some('\\'));
                literal.push(if c.is_control() { '?' } else { c });
            }
        }
        let suffixes = [
            "", "-wal", "-shm", ".lock", ".*.lock", ".port", ".*.log", ".bak", ".*.bak",
        ];
        let patterns = suffixes.map(|suffix| format!("{literal}{suffix}"));
        self.exclude(&patterns.each_ref().map(String::as_str))
    }

    fn exclude(&self, patterns: &[&str]) -> Result<(), Error> {
        let Some(repository) = &self.repository else {
            return Ok(());
        };
        self.check_not_moved()?;
        let path = repository.common_dir.join("info").join("exclude");
        let known = fs::read(&path).unwrap_or_default();
        let known = String::from_utf8_lossy(&known);
        let missing: Vec<&str> = patterns
            .iter()
            .copied()
            .filter(|pattern| !known.lines().any(|line| line.trim() == *pattern))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        // One appending write: racing first runs can repeat these lines, but lose none.
        let addition = format!("\n# gdd's own state\n{}\n", missing.join("\n"));
        gdd_files::append(&path, addition.as_bytes())
            .map(drop)
            .map_err(Error::io(&path))
    }
}

/// The same folder in the repository's main worktree.
fn in_main(repository: &Repository, folder: &Path) -> PathBuf {
    let mut path = repository.main_work_tree.clone();
    path.extend(folder.strip_prefix(&repository.work_tree).unwrap_or(folder));
    path
}

fn is_marked(folder: &Path) -> bool {
    MARKERS.iter().any(|marker| folder.join(marker).is_dir())
}

/// The path with links resolved, and without the `\\?\` that Windows adds and git rejects.
pub(crate) fn real_path(path: &Path) -> std::io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// Whether git tracks a file. It asks about the real file,
/// in its own folder and in any case, so that a link, a submodule or
/// `Config.json` cannot pass for the user's own. In doubt, it is tracked.
pub(crate) fn is_tracked(path: &Path) -> bool {
    let ask = || {
        let real = real_path(path).ok()?;
        let repository = Repository::around(real.parent()?)?;
        let inside = real.strip_prefix(&repository.work_tree).ok()?.to_str()?;
        Git::at(&repository.work_tree)
            .tracks(&[inside.replace('\\', "/")])
            .ok()
    };
    ask().unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A folder holding `files`, each written as `path` or `path=text`; `path/` is a folder.
    fn layout(files: &[&str]) -> (tempfile::TempDir, PathBuf) {
        let scratch = tempfile::tempdir().unwrap();
        let top = real_path(scratch.path()).unwrap();
        for file in files {
            let (name, text) = file.split_once('=').unwrap_or((file, ""));
            if name.ends_with('/') {
                fs::create_dir_all(top.join(name)).unwrap();
            } else {
                gdd_files::replace(&top.join(name), text.as_bytes()).unwrap();
            }
        }
        (scratch, top)
    }

    #[test]
    fn the_root_is_the_nearest_marked_folder_inside_the_work_tree() {
        let (_keep, top) = layout(&[
            ".design/",
            "r/.git/HEAD",
            "r/app/.planning/",
            "r/app/src/",
            "r/docs/",
            "loose/",
        ]);
        let root = |from: &str| {
            Project::discover(&top.join(from))
                .unwrap()
                .root()
                .to_owned()
        };
        assert_eq!(root("r/app/src"), top.join("r/app"));
        assert_eq!(root("r/docs"), top.join("r"));
        assert_eq!(root("loose"), top.join("loose"));
    }

    #[test]
    fn a_linked_worktree_shares_the_main_ones_state() {
        let (_keep, top) = layout(&[
            "main/.git/HEAD",
            "main/app/.planning/",
            "main/.git/worktrees/side/HEAD",
            "main/.git/worktrees/side/commondir=../..\n",
            "side/.git=gitdir: ../main/.git/worktrees/side\n",
            "side/app/src/",
        ]);
        let project = Project::discover(&top.join("side/app/src")).unwrap();
        assert_eq!(project.root(), top.join("side/app"));
        assert_eq!(project.work_tree(), top.join("side"));
        assert_eq!(project.state_root(), top.join("main/app"));
    }

    #[test]
    fn state_is_hidden_once_and_the_users_patterns_stay() {
        let (_keep, top) = layout(&[".git/HEAD", ".git/info/exclude=mine"]);
        let project = Project::at(&top).unwrap();
        project.hide_state_from_git().unwrap();
        let once = fs::read_to_string(top.join(".git/info/exclude")).unwrap();
        project.hide_state_from_git().unwrap();
        assert!(once.starts_with("mine\n") && once.contains(STATE_PATTERNS[0]));
        assert_eq!(
            fs::read_to_string(top.join(".git/info/exclude")).unwrap(),
            once
        );
    }

    #[cfg(unix)]
    #[test]
    fn state_cannot_be_led_out_of_the_project() {
        let (_keep, top) = layout(&["project/", "elsewhere/"]);
        std::os::unix::fs::symlink("../elsewhere", top.join("project/.design")).unwrap();
        let project = Project::at(&top.join("project")).unwrap();
        for relative in [".design/gep/events.jsonl", "../elsewhere/x"] {
            assert!(matches!(
                project.state_path(relative),
                Err(Error::LeavesProject { .. })
            ));
        }
        assert_eq!(
            project.state_path(".planning/x").unwrap(),
            top.join("project/.planning/x")
        );
    }
}
