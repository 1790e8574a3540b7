//! What the review commands share: opening the queue, waiting, and showing reviews.

pub(crate) mod background;
pub(crate) mod browser;
pub(crate) mod by;
pub(crate) mod findings;
pub(crate) mod format;
pub(crate) mod host;
pub(crate) mod learning;
pub(crate) mod next_step;
pub(crate) mod pull_request;
pub(crate) mod report;
pub(crate) mod show;
pub(crate) mod waiting;

use std::io::{IsTerminal, stderr, stdin, stdout};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gdd_review_broker::{Actor, Broker, Code};
use gdd_tandem::queue::{self, Missing};
use gdd_tandem::{Following, Project, ReviewSettings, caller};

use crate::context::{Context, config_folder, path_variable};
use crate::failure::Failure;
use crate::ui;

#[derive(Debug, Default, clap::Args)]
pub(crate) struct DatabaseFlag {
    /// The review database [default: $BROKER_DB_PATH, else the one in .planning/]
    #[arg(long, value_name = "FILE", global = true)]
    db: Option<PathBuf>,
}

impl DatabaseFlag {
    pub(crate) fn of(database: &Path) -> DatabaseFlag {
        DatabaseFlag {
            db: Some(database.to_owned()),
        }
    }

    pub(crate) fn flag(&self) -> Option<&Path> {
        self.db.as_deref()
    }

    /// The database that the user chose, by the flag or the variable.
    pub(crate) fn named(&self) -> Option<PathBuf> {
        self.db.clone().or_else(|| path_variable("BROKER_DB_PATH"))
    }

    pub(crate) fn path(&self, project: &Project) -> Result<PathBuf, Failure> {
        Ok(match self.named() {
            Some(path) => std::path::absolute(path)?,
            None => project.database()?,
        })
    }
}

/// The user's `trust_script_verdicts`.
pub(crate) fn trusts_scripts(context: &Context) -> Result<bool, Failure> {
    Ok(caller::trusts_scripts(context.user_config()?.as_ref())?)
}

#[derive(Debug, clap::Args)]
pub(crate) struct ClaimTimeoutFlag {
    /// Put a review back in the queue when its holder has been silent this long; 0 means never
    /// [default: reviewer_pool.claim_timeout_seconds, else 1200]
    #[arg(long, value_name = "SECS")]
    claim_timeout: Option<u64>,
}

impl ClaimTimeoutFlag {
    pub(crate) fn resolve(&self, settings: &ReviewSettings) -> Option<Duration> {
        match self.claim_timeout {
            None => settings.claim_timeout,
            Some(seconds) => (seconds > 0).then(|| Duration::from_secs(seconds)),
        }
    }
}

pub(crate) fn settings(project: &Project) -> Result<ReviewSettings, Failure> {
    let file = path_variable("BROKER_CONFIG_PATH");
    Ok(ReviewSettings::load(project, file.as_deref())?)
}

/// A project's review queue, open.
#[derive(Debug, Clone)]
pub(crate) struct Queue {
    pub(crate) project: Project,
    pub(crate) settings: ReviewSettings,
    pub(crate) broker: Broker,
    /// Learns from the reviews, off every request's path, until the last clone is dropped.
    _learning: Arc<Following>,
}

impl Queue {
    /// Opens the queue, creating the database if there is none.
    pub(crate) fn create(context: &Context, flag: &DatabaseFlag) -> Result<Queue, Failure> {
        Queue::load(context, flag, Missing::Create)
    }

    /// Opens the queue. Where there is no database, it is created when something is written.
    pub(crate) fn create_later(context: &Context, flag: &DatabaseFlag) -> Result<Queue, Failure> {
        Queue::load(context, flag, Missing::CreateLater)
    }

    /// Opens the queue. Where there is no database it is empty, and nothing is created.
    pub(crate) fn open(context: &Context, flag: &DatabaseFlag) -> Result<Queue, Failure> {
        Queue::load(context, flag, Missing::Leave)
    }

    fn load(context: &Context, flag: &DatabaseFlag, missing: Missing) -> Result<Queue, Failure> {
        let project = context.project.clone();
        let settings = settings(&project)?;
        let trust_scripts = trusts_scripts(context)?;

        let (named, path) = (flag.named(), flag.path(&project)?);
        if named.is_none() && !path.exists() {
            mention_python_database(&path);
        }
        let named = named.map(|_| path.as_path());
        let warn = |warning: &str| ui::warn(warning);
        let broker = queue::open(&project, named, missing, &settings, trust_scripts, warn)?;
        if let Some(backup) = broker.backup() {
            ui::status(ui::safe(&format!(
                "Upgraded the review database. The original is kept as {}",
                backup.display()
            )));
        }
        Ok(Queue {
            _learning: Arc::new(queue::maintain(&project, &broker, ui::warn_once)?),
            project,
            settings,
            broker,
        })
    }

    /// The full id for what the user typed.
    pub(crate) fn resolve(&self, prefix: &str) -> Result<String, Failure> {
        self.broker
            .resolve(prefix)
            .map_err(|error| match error.code() {
                Code::NotFound => Failure::from(error).hint("`gdd reviews list` shows the ids"),
                _ => error.into(),
            })
    }
}

fn mention_python_database(own: &Path) {
    let old = config_folder().zip(own.file_name());
    let old = old.map(|(folder, name)| folder.join("gsd-review-broker").join(name));
    if let Some(old) = old.filter(|path| path.is_file()) {
        ui::hint(format!(
            "the Python broker's reviews are in {}. To open them, stop that broker and pass \
             `--db` with that path (or set BROKER_DB_PATH); gdd makes a backup first. Until then, \
             reviews go to {}",
            old.display(),
            own.display()
        ));
    }
}

/// Whether a person is at this command, rather than a script or an agent.
pub(crate) fn is_attended() -> bool {
    let streams: [&dyn IsTerminal; 3] = [&stdin(), &stdout(), &stderr()];
    caller::is_attended(std::env::vars_os(), streams.map(IsTerminal::is_terminal))
}

/// The agent whose shell this command runs in, if it says so.
pub(crate) fn agent_of_shell() -> Option<&'static str> {
    caller::agent_of_shell(std::env::vars_os())
}

/// The name on this user's verdicts.
pub(crate) fn person() -> String {
    caller::person(|name| std::env::var(name).ok())
}

/// Whoever is running this command.
pub(crate) fn actor() -> Actor {
    caller::actor(person(), is_attended())
}

/// As much of an id as is shown in lists and hints.
pub(crate) fn short(id: &str) -> String {
    id.chars().take(8).collect()
}
