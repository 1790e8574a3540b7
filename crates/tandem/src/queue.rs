//! Opening a project's review queue under its settings.

use std::path::Path;

use gdd_review_broker::Broker;

use crate::{ConfigFile, Error, Following, Learner, Project, ReviewSettings, caller};

/// What to do when the database does not exist.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// Create it now.
    Create,
    /// Create it when something is written.
    CreateLater,
    /// Create nothing. The project's own queue is then empty, and a named one is an error.
    Leave,
}

/// Opens the database at the absolute path `named`, or else the project's own, and keeps it out of
/// `git status`. `trust_scripts` is the answer of [`caller::trusts_scripts`].
pub fn open(
    project: &Project,
    named: Option<&Path>,
    missing: Missing,
    settings: &ReviewSettings,
    trust_scripts: bool,
    warn: impl Fn(&str) + Send + 'static,
) -> Result<Broker, Error> {
    let named = named.map(Path::to_owned);
    let path = named.clone().map_or_else(|| project.database(), Ok)?;
    let is_named = named.is_some();
    let owner = project.clone();
    let hide = move || {
        owner.hide_state_or_warn(&warn);
        if let Some(Err(error)) = named
            .as_ref()
            .map(|path| owner.hide_database_from_git(path))
        {
            warn(&format!("the database may show in `git status`: {error}"));
        }
    };
    let broker = if path.exists() || missing == Missing::Create {
        hide();
        Broker::open(&path, project.clone())?
    } else if missing == Missing::CreateLater {
        Broker::deferred(&path, project.clone(), hide)?
    } else if is_named {
        return Err(Error::NoDatabase { path });
    } else {
        Broker::in_memory(project.clone())?
    };
    let broker = broker.with_max_rounds(settings.max_rounds);
    Ok(broker.with_trusted_scripts(trust_scripts))
}

/// Frees the claims of processes that have died, and learns from reviews until the result is dropped.
pub fn maintain(
    project: &Project,
    broker: &Broker,
    warn: impl Fn(&str) + Send + Sync + 'static,
) -> Result<Following, Error> {
    broker.expire_claims(None)?;
    Ok(Learner::new(project.clone(), broker.clone(), warn).follow())
}

/// Opens a database to learn from, and creates or upgrades nothing. The user's settings file is
/// read only if there is such a database.
pub fn open_existing(
    project: &Project,
    database: &Path,
    user_file: Option<&Path>,
) -> Result<Option<Broker>, Error> {
    let Some(broker) = Broker::open_existing(database, project.clone())? else {
        return Ok(None);
    };
    let user = user_file.map(ConfigFile::load).transpose()?;
    let trust_scripts = caller::trusts_scripts(user.as_ref())?;
    Ok(Some(broker.with_trusted_scripts(trust_scripts)))
}
