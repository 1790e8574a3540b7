//! What the gate's settings and the review's share: their file, and the keys that both obey.

use gdd_git::Git;
use gdd_review_broker::Exclusions;

use crate::{ConfigFile, Error, Project};

/// The file, from the project's root.
pub(crate) const FILE: &str = ".planning/config.json";

impl Project {
    /// The same file, from the top of the work tree.
    pub(crate) fn settings_path(&self) -> String {
        self.in_work_tree(FILE)
    }

    /// The text of one of the project's files in a commit, whatever the disk holds.
    pub(crate) fn committed_text(
        &self,
        git: &Git,
        commit: &str,
        file: &str,
    ) -> Result<Option<String>, Error> {
        let paths = [self.in_work_tree(file)];
        let bytes = git.contents_in(commit, &paths)?.pop().flatten();
        let text = bytes.as_deref().map(gdd_files::decode).transpose();
        text.map_err(Error::io(file.as_ref()))
    }

    /// A path from the top of the work tree, for one from the project's root.
    pub(crate) fn in_work_tree(&self, file: &str) -> String {
        let below = self.root().strip_prefix(self.work_tree());
        let folders = below.into_iter().flatten();
        let folders: String = folders
            .map(|folder| folder.to_string_lossy() + "/")
            .collect();
        folders + file
    }
}

/// Reads `review.exclude`.
pub(super) fn exclusions(config: &ConfigFile) -> Result<Exclusions, Error> {
    let Some(patterns) = config.get::<Vec<String>>("review.exclude")? else {
        return Ok(Exclusions::default());
    };
    Exclusions::new(patterns).map_err(|error| config.fault(format!("`review.exclude`: {error}")))
}

/// Reads `review.require_person`, whose patterns are written like those of `review.exclude`.
/// If it is set, these files count as listed too.
pub(super) fn person_required(
    config: &ConfigFile,
    files: &[String],
) -> Result<Option<Exclusions>, Error> {
    let is_special = |c: char| c.is_whitespace() || "*?[]{}\\".contains(c);
    let files = (files.iter()).map(|path| format!("/{}", path.replace(is_special, "?")));
    let patterns = config.get::<Vec<String>>("review.require_person")?;
    let paths = patterns.map(|patterns| Exclusions::new(patterns.into_iter().chain(files)));
    let paths = paths.transpose();
    paths.map_err(|error| config.fault(format!("`review.require_person`: {error}")))
}
