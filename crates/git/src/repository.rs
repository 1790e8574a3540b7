use std::fs;
use std::path::{Path, PathBuf};

/// One checkout of a git repository. Finding it reads a few files and runs nothing.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Repository {
    /// The top of this checkout.
    pub work_tree: PathBuf,
    /// The git folder that all of the repository's worktrees share.
    pub common_dir: PathBuf,
    /// The top of the main worktree, or the git folder of a bare repository.
    pub main_work_tree: PathBuf,
}

impl Repository {
    /// The nearest checkout at or above `folder`, which must be a real path.
    pub fn around(folder: &Path) -> Option<Repository> {
        folder.ancestors().find_map(Repository::at)
    }

    /// The checkout whose top is `work_tree`, which must be a real path.
    pub fn at(work_tree: &Path) -> Option<Repository> {
        let dot_git = work_tree.join(".git");
        let git_dir = match fs::read_to_string(&dot_git) {
            Ok(pointer) => work_tree.join(pointer.strip_prefix("gitdir:")?.trim()),
            Err(_) => dot_git,
        };
        if !git_dir.join("HEAD").exists() {
            return None;
        }
        let shared = fs::read_to_string(git_dir.join("commondir")).ok();
        let common_dir =
            dunce::canonicalize(git_dir.join(shared.as_deref().unwrap_or(".").trim())).ok()?;
        let main_work_tree = match (shared, common_dir.parent()) {
            (Some(_), Some(main)) if common_dir.ends_with(".git") => main,
            // A bare repository has no main worktree, so its worktrees meet in the git folder.
            (Some(_), _) => &common_dir,
            (None, _) => work_tree,
        }
        .to_owned();
        Some(Repository {
            work_tree: work_tree.to_owned(),
            common_dir,
            main_work_tree,
        })
    }

    /// A real path in this checkout, as git names it.
    pub fn name_of(&self, file: &Path) -> String {
        let path = file.strip_prefix(&self.work_tree).unwrap_or(file);
        let parts: Vec<_> = path.iter().map(|it| it.to_string_lossy()).collect();
        parts.join("/")
    }
}
