//! The review database, and whether the gate may believe it.

use std::path::Path;

use gdd_git::{Git, Repository};
use gdd_review_broker::Broker;

use crate::project::real_path;
use crate::{Error, Project};

pub(super) struct Database<'a> {
    pub(super) project: &'a Project,
    pub(super) path: &'a Path,
}

impl Database<'_> {
    /// The reviews that count, and any warnings about them.
    pub(super) fn open_to_read(&self, committing: &Git) -> Result<(Broker, Vec<String>), Error> {
        let mut warnings = Vec::new();
        let broker = if !self.path.try_exists().map_err(Error::io(self.path))? {
            Broker::in_memory(self.project.clone())?
        } else if self.is_tracked(committing)? {
            warnings.push(format!(
                "git tracks {}, so its approvals could be anyone's and do not count; commit its \
                 removal by itself, with `git rm --cached`",
                self.path.display()
            ));
            Broker::in_memory(self.project.clone())?
        } else {
            Broker::open(self.path, self.project.clone())?
        };
        warnings.extend(broker.backup().map(|backup| {
            format!(
                "upgraded the review database; the original is kept as {}",
                backup.display()
            )
        }));
        Ok((broker, warnings))
    }

    /// Whether the database, or its log, could have come with a clone or go out with this commit.
    pub(super) fn is_tracked(&self, committing: &Git) -> Result<bool, Error> {
        let Ok(database) = real_path(self.path) else {
            return Ok(false);
        };
        let Some(checkout) = database.parent().and_then(Repository::around) else {
            return Ok(false);
        };
        let path = checkout.name_of(&database);
        let paths = [format!("{path}-wal"), path];
        if checkout.work_tree == self.project.work_tree() {
            return Ok(committing.tracks(&paths)?);
        }
        Ok(Git::at(&checkout.work_tree).tracks(&paths)?)
    }
}
