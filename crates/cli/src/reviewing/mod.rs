//! What the review commands share: opening the queue, waiting, and showing reviews.

pub(crate) mod browser;
pub(crate) mod by;
pub(crate) mod host;
pub(crate) mod learning;
pub(crate) mod report;
pub(crate) mod show;
pub(crate) mod waiting;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gdd_review_broker::{Actor, Broker, Code, Origin};
use gdd_tandem::setup::Client;
use gdd_tandem::{Following, Learner, Project, ReviewSettings};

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
    Ok(match context.user_config()? {
        Some(config) => config.get("trust_script_verdicts")?.unwrap_or(false),
        None => false,
    })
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

fn settings(project: &Project) -> Result<ReviewSettings, Failure> {
    let file = path_variable("BROKER_CONFIG_PATH");
    Ok(ReviewSettings::load(project, file.as_deref())?)
}

/// What becomes of a database that is not there.
#[derive(PartialEq)]
enum Missing {
    Create,
    CreateLater,
    Leave,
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
        let exists = path.exists();
        if !exists && named.is_none() {
            mention_python_database(&path);
        }
        let (here, elsewhere) = (context.clone(), named.as_ref().map(|_| path.clone()));
        let prepare = move || {
            here.prepare_state();
            if let Some(Err(error)) = elsewhere
                .as_ref()
                .map(|it| here.project.hide_database_from_git(it))
            {
                ui::warn(format!("the database may show in `git status`: {error}"));
            }
        };
        let broker = if exists || missing == Missing::Create {
            prepare();
            Broker::open(&path, project.clone())?
        } else if missing == Missing::CreateLater {
            Broker::deferred(&path, project.clone(), prepare)?
        } else if named.is_some() {
            return Err(Failure::new(format!(
                "there is no database at {}",
                path.display()
            )));
        } else {
            Broker::in_memory(project.clone())?
        };
        if let Some(backup) = broker.backup() {
            ui::status(ui::safe(&format!(
                "Upgraded the review database. The original is kept as {}",
                backup.display()
            )));
        }
        let broker = broker
            .with_max_rounds(settings.max_rounds)
            .with_trusted_scripts(trust_scripts);
        // So that no command reports a reviewer as at work when its process has died.
        broker.expire_claims(None)?;
        let learner = Learner::new(project.clone(), broker.clone(), ui::warn_once);
        Ok(Queue {
            _learning: Arc::new(learner.follow()),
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
    std::io::stdin().is_terminal()
        && (std::io::stdout().is_terminal() || std::io::stderr().is_terminal())
        && agent_of_shell().is_none()
}

/// The agent whose shell this command runs in, if it says so.
pub(crate) fn agent_of_shell() -> Option<&'static str> {
    Client::of_shell(std::env::vars_os()).map(Client::name)
}

/// The name on this user's verdicts.
pub(crate) fn person() -> String {
    let names = ["USER", "USERNAME"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok());
    names
        .into_iter()
        .find(|name| !name.trim().is_empty())
        .unwrap_or_else(|| "user".to_owned())
}

/// Whoever is running this command.
pub(crate) fn actor() -> Actor {
    Actor::new(
        person(),
        if is_attended() {
            Origin::Terminal
        } else {
            Origin::Script
        },
    )
}

/// As much of an id as is shown in lists and hints.
pub(crate) fn short(id: &str) -> String {
    id.chars().take(8).collect()
}
