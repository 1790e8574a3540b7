//! What the gate's settings and the review's share: their file, and the keys that both obey.

use gdd_review_broker::Exclusions;

use crate::{ConfigFile, Error, Project};

/// The file, from the project's root.
pub(crate) const FILE: &str = ".planning/config.json";

impl Project {
    /// The same file, from the top of the work tree.
    pub(crate) fn settings_path(&self) -> String {
        let below = self.root().strip_prefix(self.work_tree());
        let folders = below.into_iter().flatten();
        let folders: String = folders
            .map(|folder| folder.to_string_lossy() + "/")
            .collect();
        folders + FILE
    }
}

/// Reads `review.exclude`.
pub(super) fn exclusions(config: &ConfigFile) -> Result<Exclusions, Error> {
    let Some(patterns) = config.get::<Vec<String>>("review.exclude")? else {
        return Ok(Exclusions::default());
    };
    Exclusions::new(patterns).map_err(|error| config.fault(format!("`review.exclude`: {error}")))
}
