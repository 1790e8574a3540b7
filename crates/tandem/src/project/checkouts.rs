//! Which working tree a proposal is checked in.

use std::io;
use std::path::{Path, PathBuf};

use gdd_git::Repository;
use gdd_review_broker::diff::Tree;
use gdd_review_broker::{Broker, Exclusions, History, Workspace};

use crate::project::disk_tree::DiskTree;
use crate::project::real_path;
use crate::{Applied, Error, Project};

/// A proposal belongs to the worktree that it names; else to the repository that its project
/// names, by path or by the name of a linked worktree, a child or a sibling folder; else to the
/// checkout that gdd runs in.
impl Workspace for Project {
    fn tree(&self, checkout: Option<&str>) -> Box<dyn Tree> {
        Box::new(DiskTree::new(
            checkout.map_or(self.main_work_tree(), Path::new),
        ))
    }

    fn locate(&self, project: Option<&str>, worktree: Option<&str>) -> io::Result<Option<String>> {
        let top = match worktree {
            Some(folder) => self.worktree_around(folder)?,
            None => project
                .and_then(|name| self.named(name))
                .unwrap_or_else(|| self.work_tree().to_owned()),
        };
        if top == self.main_work_tree() {
            return Ok(None);
        }
        let name = top
            .to_str()
            .ok_or_else(|| io::Error::other("the worktree's path is not UTF-8"))?;
        Ok(Some(name.to_owned()))
    }

    /// Workflows call one project by its path and by its lower-cased folder name.
    fn aliases(&self, project: &str) -> Vec<String> {
        let names = vec![
            self.name(),
            self.state_root().to_string_lossy().into_owned(),
        ];
        if names.iter().any(|name| name == project) {
            names
        } else {
            Vec::new()
        }
    }
}

impl Project {
    /// The name that reviews carry: the lower-cased name of the project's folder.
    pub fn name(&self) -> String {
        folder_name(self.state_root())
    }

    /// Writes a review's approved diff to this checkout, as [`Project::apply`] does.
    ///
    /// A file that the reviewer was not shown stops it, unless the user has excluded that file.
    pub fn apply_review(
        &self,
        broker: &Broker,
        history: &History,
        excluded: &Exclusions,
    ) -> Result<Applied, Error> {
        let review = &history.review;
        if !review.approved {
            let problem = format!(
                "the review is not approved (its status is {})",
                review.status
            );
            return Err(Error::NotApproved { problem });
        }
        if let Some(file) = history
            .skipped()
            .iter()
            .find(|file| !excluded.matches(&file.path))
        {
            let problem = format!(
                "the reviewer was not shown {} ({}), and no person has approved it",
                file.path, file.reason
            );
            return Err(Error::NotApproved { problem });
        }
        let cannot = |problem: String| Err(Error::CannotApply { problem });
        let Some(diff) = history
            .proposal()
            .and_then(|proposal| proposal.diff.as_ref())
        else {
            return cannot("the review has no diff".to_owned());
        };
        if let Some(top) = diff
            .checkout
            .as_deref()
            .filter(|top| !self.owns_checkout(Some(top)))
        {
            return cannot(format!(
                "the diff is for another repository; run this in {top}, with --db"
            ));
        }
        self.apply(&broker.change(diff)?)
    }

    /// Whether a stored diff's checkout is one of this repository's, or was and is gone.
    pub(crate) fn owns_checkout(&self, checkout: Option<&str>) -> bool {
        checkout.is_none_or(|top| !Path::new(top).exists() || self.worktree_around(top).is_ok())
    }

    pub(crate) fn main_work_tree(&self) -> &Path {
        self.repository()
            .map_or(self.root(), |repository| &repository.main_work_tree)
    }

    pub(crate) fn worktree_around(&self, folder: &str) -> io::Result<PathBuf> {
        let foreign =
            || io::Error::other(format!("{folder:.300} is not a worktree of this project"));
        let folder = real_path(&self.work_tree().join(folder)).map_err(|_| foreign())?;
        if folder == self.work_tree() {
            return Ok(folder);
        }
        match (Repository::around(&folder), self.repository()) {
            (Some(theirs), Some(ours)) if theirs.common_dir == ours.common_dir => {
                Ok(theirs.work_tree)
            }
            _ => Err(foreign()),
        }
    }

    fn named(&self, project: &str) -> Option<PathBuf> {
        if Path::new(project).is_absolute() {
            return Repository::around(&real_path(Path::new(project)).ok()?).map(|it| it.work_tree);
        }
        let name = project.to_lowercase();
        let is_own = [
            self.name(),
            folder_name(self.work_tree()),
            folder_name(self.main_work_tree()),
        ];
        if is_own.contains(&name) || Path::new(project).file_name() != Some(project.as_ref()) {
            return None;
        }
        let main = self.main_work_tree();
        let nearby = [Some(main), main.parent()]
            .into_iter()
            .flatten()
            .map(|folder| folder.join(project));
        let linked = self
            .linked_worktrees()
            .into_iter()
            .filter(|top| folder_name(top) == name);
        linked
            .chain(nearby)
            .filter(|top| top.join(".git").exists())
            .find_map(|top| Repository::at(&real_path(&top).ok()?))
            .map(|it| it.work_tree)
    }

    pub(super) fn linked_worktrees(&self) -> Vec<PathBuf> {
        let records = self
            .repository()
            .and_then(|it| it.common_dir.join("worktrees").read_dir().ok());
        let top = |record: PathBuf| {
            let dot_git = std::fs::read_to_string(record.join("gitdir")).ok()?;
            record.join(dot_git.trim()).parent().map(Path::to_owned)
        };
        records
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|record| top(record.path()))
            .collect()
    }
}

fn folder_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}
