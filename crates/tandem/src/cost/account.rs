//! One project's use of the user's ledger and budget.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{fmt, io};

use gdd_review_broker::reviewer::Usage;
use jiff::Timestamp;
use jiff::tz::Offset;
use rusqlite::Connection;
use serde::Serialize;

use super::budget::Span;
use super::ledger::{self, Ledger};
use super::report::day_of;
use super::{Budget, Cap, Totals};
use crate::settings::planning;
use crate::warn::Warn;
use crate::{ConfigFile, Error, Project, caller};

const FILE: &str = "ledger.sqlite3";

/// One project's use of the user's ledger and budget, from [`Peers::account`](crate::Peers::account).
/// It is cheap to clone. Its methods block.
#[derive(Debug, Clone)]
pub struct Account {
    shared: Arc<Shared>,
    /// It is read from `HEAD` when it is first needed.
    project_budget: Arc<OnceLock<Budget>>,
    /// The project's budget as the base of a reviewed change has it.
    base_budget: Option<Budget>,
    pub(super) review: Option<String>,
    pub(super) session: Option<String>,
    /// Its reviews are in no queue. Each is held to a review's caps, but the ledger names none.
    pub(super) is_replaying: bool,
    /// What the calls through this account and its clones have used.
    tally: Arc<Mutex<Usage>>,
    pub(super) warn: Warn,
}

#[derive(Debug)]
struct Shared {
    project: Project,
    /// `None` if the environment does not say where the user's home is.
    ledger: Option<PathBuf>,
    user_file: Option<PathBuf>,
    loaded_budget: Budget,
    project_file: PathBuf,
}

/// What all of the user's projects have spent today, and the daily caps.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Today {
    /// The calls of all projects since 00:00 UTC.
    #[serde(flatten)]
    pub totals: Totals,
    /// The user's daily caps, and then this project's.
    pub caps: Vec<Cap>,
}

/// The totals on one line, and each cap on a line of its own.
impl fmt::Display for Today {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Today (UTC), in all projects: {}", self.totals)?;
        self.caps.iter().try_for_each(|cap| {
            let state = if cap.is_reached() { " (spent)" } else { "" };
            write!(f, "\n{cap}{state}")
        })
    }
}

impl Account {
    pub(crate) fn load(
        project: &Project,
        user: Option<&ConfigFile>,
        environment: &[(OsString, OsString)],
    ) -> Result<Account, Error> {
        let variable = |wanted: &str| {
            let found = environment.iter().rfind(|(name, _)| name == wanted);
            found
                .map(|(_, value)| PathBuf::from(value))
                .filter(|path| path != Path::new(""))
        };
        let user_file = user.map(|file| file.path().to_owned());
        // Another settings file is not another user, so it gets no ledger of its own.
        let usual = caller::config_folder(variable).map(|folder| folder.join("gdd").join(FILE));
        let stand_in = variable("BROKER_CONFIG_PATH").filter(|path| path.is_file());
        let stand_in = stand_in.and_then(|path| std::path::absolute(path).ok());
        let shared = Shared {
            project: project.clone(),
            ledger: usual.or_else(|| Some(user_file.as_ref()?.with_file_name(FILE))),
            user_file,
            loaded_budget: user.map(Budget::of_user).transpose()?.unwrap_or_default(),
            project_file: stand_in.unwrap_or(planning::FILE.into()),
        };
        Ok(Account {
            shared: Arc::new(shared),
            project_budget: Arc::default(),
            base_budget: None,
            review: None,
            session: None,
            is_replaying: false,
            tally: Arc::default(),
            warn: Warn::new(|_| {}),
        })
    }

    pub(crate) fn on_warning(self, warn: Warn) -> Account {
        Account { warn, ..self }
    }

    /// This account under the project's budget as a change's base has it.
    pub(crate) fn under(&self, project_budget: &Budget) -> Account {
        Account {
            base_budget: Some(project_budget.clone()),
            ..self.clone()
        }
    }

    /// This account for calls that belong to a review, with a [tally](Account::tally) of their own.
    pub(crate) fn for_review(&self, id: &str) -> Account {
        Account {
            review: Some(id.to_owned()),
            tally: Arc::default(),
            ..self.clone()
        }
    }

    /// This account for replays of past commits.
    pub(crate) fn for_replays(self) -> Account {
        Account {
            is_replaying: true,
            ..self
        }
    }

    /// The caps that hold for each review.
    pub(crate) fn review_caps(&self) -> Result<Vec<Cap>, Error> {
        let mut caps = self.caps()?;
        caps.retain(|cap| cap.span == Span::Review);
        Ok(caps)
    }

    /// This account for a council's calls. `review` is what the council sits on, if anything.
    #[cfg(feature = "council")]
    pub(crate) fn for_session(&self, id: &str, review: Option<String>) -> Account {
        Account {
            review,
            session: Some(id.to_owned()),
            ..self.clone()
        }
    }

    /// What the calls through this account have used, retries included.
    pub(crate) fn tally(&self) -> Usage {
        *self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add_to_tally(&self, usage: Usage) {
        let mut tally = self.tally.lock().unwrap_or_else(PoisonError::into_inner);
        *tally = tally.plus(usage);
    }

    /// Today's spending in all of the user's projects, with the daily caps. It stores nothing.
    pub fn today(&self) -> Result<Today, Error> {
        let now = Timestamp::now();
        let midnight = Offset::UTC.to_timestamp(day_of(now).into()).unwrap_or(now);
        let mut caps = self.caps_in_use()?;
        caps.retain(|cap| cap.span == Span::Day);
        Ok(Today {
            totals: self.totals("started_at >= ?", midnight.as_millisecond())?,
            caps,
        })
    }

    pub(super) fn project_name(&self) -> String {
        let root = self.shared.project.state_root();
        root.to_string_lossy().into_owned()
    }

    pub(super) fn create_ledger(&self) -> Result<Ledger, Error> {
        let homeless = || {
            let cause = io::Error::other("there is no folder for it; set HOME");
            Error::io(FILE.as_ref())(cause)
        };
        Ledger::create(self.shared.ledger.as_ref().ok_or_else(homeless)?)
    }

    /// Reads the ledger. Where there is none, the result is the default and nothing is created.
    pub(super) fn read<T: Default>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let ledger = self.shared.ledger.as_deref().map(Ledger::existing);
        match ledger.transpose()?.flatten() {
            Some(mut ledger) => ledger.read(work),
            None => Ok(T::default()),
        }
    }

    /// The user's caps and the project's. All of them hold, so a project can raise none.
    pub(super) fn caps(&self) -> Result<Vec<Cap>, Error> {
        let Shared {
            project,
            project_file,
            ..
        } = &*self.shared;
        // A server runs for days, and must heed a cap that is set meanwhile. A pipe is read once.
        let is_pipe = |path: &&Path| path.metadata().is_ok_and(|found| !found.is_file());
        let users = match self
            .shared
            .user_file
            .as_deref()
            .filter(|path| !is_pipe(path))
        {
            Some(path) => Budget::of_user(&ConfigFile::load(path)?)?,
            None => self.shared.loaded_budget.clone(),
        };
        let projects = match self.project_budget.get() {
            Some(budget) => budget,
            None => {
                let loaded = project.load_settings(project_file, Budget::of_project)?;
                self.project_budget.get_or_init(|| loaded.value)
            }
        };
        let Some(base) = &self.base_budget else {
            return Ok([users.caps, projects.caps.clone()].concat());
        };
        // Today's calls are held to today's daily caps too, or reviewing an older range would pass them.
        let daily =
            (projects.caps.iter()).filter(|cap| cap.span == Span::Day && !base.caps.contains(cap));
        Ok([users.caps, base.caps.clone(), daily.cloned().collect()].concat())
    }

    /// The caps, with what is used of each now.
    pub(super) fn caps_in_use(&self) -> Result<Vec<Cap>, Error> {
        let caps = self.caps()?;
        let scopes = self.scopes(Timestamp::now());
        let in_use = self.read(|db| scopes.measure(db, caps.clone()).map(Some))?;
        Ok(in_use.unwrap_or(caps))
    }

    pub(super) fn scopes(&self, now: Timestamp) -> Scopes {
        let day = day_of(now);
        let subject = self.review.as_ref().or(self.session.as_ref());
        Scopes {
            day: day.to_string(),
            project_day: format!("{day} {}", self.project_name()),
            review: subject.map(|id| format!("review {id}")),
        }
    }
}

/// The running sums that one call counts towards.
pub(super) struct Scopes {
    day: String,
    project_day: String,
    review: Option<String>,
}

impl Scopes {
    pub(super) fn all(&self) -> Vec<String> {
        let daily = [&self.day, &self.project_day];
        daily.into_iter().chain(&self.review).cloned().collect()
    }

    /// The sum that a cap limits. A review's cap has none outside a review.
    pub(super) fn of(&self, cap: &Cap) -> Option<&str> {
        match cap.span {
            Span::Day if cap.is_projects => Some(&self.project_day),
            Span::Day => Some(&self.day),
            Span::Review => self.review.as_deref(),
        }
    }

    pub(super) fn measure(&self, db: &Connection, caps: Vec<Cap>) -> rusqlite::Result<Vec<Cap>> {
        let measured = caps.into_iter().map(|cap| match self.of(&cap) {
            Some(scope) => Ok(cap.with_use(ledger::sum(db, scope)?)),
            None => Ok(cap),
        });
        measured.collect()
    }
}
