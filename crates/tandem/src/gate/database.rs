//! The review database, and whether the gate may believe it.

use gdd_review_broker::Broker;

use super::Gate;
use crate::Error;
use crate::git::Git;
use crate::project::{Repository, real_path};

/// What is at the database's path.
pub(super) enum Database {
    Missing,
    Tracked,
    /// It is the Python broker's, and cannot be read before it has been migrated.
    Outdated,
    Open(Broker),
}

impl Gate {
    pub(super) fn look_at_database(&self, committing: &Git) -> Result<Database, Error> {
        let path = &self.database;
        Ok(if !path.try_exists().map_err(Error::io(path))? {
            Database::Missing
        } else if self.is_tracked(committing)? {
            Database::Tracked
        } else {
            let broker = Broker::open_existing(path, self.project.clone())?;
            broker.map_or(Database::Outdated, Database::Open)
        })
    }

    /// The reviews that count, and any warnings about them.
    pub(super) fn broker_to_read(&self, found: Database) -> Result<(Broker, Vec<String>), Error> {
        let mut warnings = Vec::new();
        let broker = match found {
            Database::Open(broker) => broker,
            Database::Outdated => Broker::open(&self.database, self.project.clone())?,
            Database::Missing => Broker::in_memory(self.project.clone())?,
            Database::Tracked => {
                warnings.push(format!(
                    "git tracks {}, so its approvals could be anyone's and do not count; commit \
                     its removal by itself, with `git rm --cached`",
                    self.database.display()
                ));
                Broker::in_memory(self.project.clone())?
            }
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
        let Ok(database) = real_path(&self.database) else {
            return Ok(false);
        };
        let Some(checkout) = database.parent().and_then(Repository::around) else {
            return Ok(false);
        };
        let path = checkout.name_of(&database);
        let paths = [format!("{path}-wal"), path];
        match checkout.work_tree == self.project.work_tree() {
            true => committing.tracks(&paths),
            false => Git::at(&checkout.work_tree).tracks(&paths),
        }
    }

    pub(super) fn broker_to_write(&self) -> Result<Broker, Error> {
        self.project.hide_state_from_git()?;
        let broker = Broker::open(&self.database, self.project.clone())?;
        self.project.hide_database_from_git(&self.database)?;
        Ok(broker.with_trusted_scripts(self.trust_scripts))
    }
}
