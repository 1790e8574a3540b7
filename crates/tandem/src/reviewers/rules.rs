//! The project's rules for reviewers, as they were before a change.

use gdd_review_broker::Commits;
use gdd_review_broker::diff::{Change, FileChange, Mode, Tree};
use gdd_review_broker::reviewer::Rule;

use crate::managed_section::without_sections;
use crate::settings::base::Version;
use crate::{Error, Project};

impl Project {
    /// The rule files for the [reviewed change](Project::before), which lies between `commits`.
    pub(super) fn rules(&self, commits: Option<&Commits>) -> Result<Vec<Rule>, Error> {
        let paths = gdd_reviewer::rule_paths(self.reviewed_change());
        let base = commits.map_or(Some("HEAD"), |commits| commits.base.as_deref());
        let base = self.target().or(base);
        let mut committed = match self.git().ok().zip(base) {
            Some((git, base)) => git.contents_in(base, &paths)?.into_iter(),
            None => Vec::new().into_iter(),
        };
        let mut rules = Vec::new();
        for path in paths {
            let bytes = match committed.next().flatten() {
                Some(bytes) if commits.is_some() || !self.may_be_changed(&path, &bytes) => {
                    Some(bytes)
                }
                Some(_) => self.earlier_content(&path)?,
                None => self.uncommitted_rule(&path, commits.is_some())?,
            };
            let Some(bytes) = bytes else { continue };
            let text = gdd_files::decode(&bytes);
            let text = text.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
            let text = without_sections(&text);
            if !text.is_empty() {
                rules.push(Rule::new(path, text));
            }
        }
        Ok(rules)
    }

    /// Whether `HEAD` may have these bytes because the change has been committed since it was
    /// proposed. The path may be a link to the file that changed.
    fn may_be_changed(&self, path: &str, bytes: &[u8]) -> bool {
        let files = (self.reviewed_change().into_iter()).flat_map(|change| &change.files);
        let mut results = files.filter_map(|file| file.after.as_ref());
        self.changed_file(path).is_some() || results.any(|blob| blob.bytes == bytes)
    }

    /// On macOS and Windows, a new file in other letters would be read in this one's place.
    fn changed_file(&self, path: &str) -> Option<&FileChange> {
        let change: &Change = self.reviewed_change()?;
        change.files.iter().find(|file| {
            file.path.eq_ignore_ascii_case(path) || file.old_path.as_deref() == Some(path)
        })
    }

    /// What a path held before the change, by the same rule as for settings.
    fn earlier_content(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        let base = self.base().without_untracked_changes();
        Ok(match base.file(self.work_tree().join(path)) {
            Ok(file) => match file.version {
                Version::Committed(bytes) => Some(bytes),
                _ => None,
            },
            // Its links go round in a circle.
            Err(Error::Config { .. }) => None,
            Err(error) => return Err(error),
        })
    }

    /// A rule file that the base commit lacks. `is_base_exact` says that this commit is the very
    /// one that the change starts from.
    fn uncommitted_rule(&self, path: &str, is_base_exact: bool) -> Result<Option<Vec<u8>>, Error> {
        let git = self.git().ok();
        let blob = match self.changed_file(path) {
            Some(_) if is_base_exact => return Ok(None),
            Some(_) if git.is_some() => return self.earlier_content(path),
            Some(file) if file.old_path.as_deref().unwrap_or(&file.path) != path => None,
            Some(file) => file.before.clone(),
            None => self.disk_tree().entry(path).ok().flatten(),
        };
        let Some(blob) = blob else { return Ok(None) };
        // A file that git ignores is the user's own. Any other is part of some later change.
        if !git.map_or(Ok(true), |git| git.ignores(path))? {
            return Ok(None);
        }
        match blob.mode {
            Mode::Symlink => self.earlier_content(path),
            _ => Ok(Some(blob.bytes)),
        }
    }
}
