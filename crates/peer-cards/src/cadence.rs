use gdd_files::Lock;
use jiff::Timestamp;

use crate::{Cards, Error, Inputs, Settings};

const DEFAULT_CADENCE: usize = 5;
const RUN_LOCK: &str = ".orchestrator/dialectic-run.lock";

impl Cards {
    /// The cadence, for a caller that will run if it is due.
    ///
    /// Keep a due one until the run has ended. For that long, no other claim in any process is due,
    /// so racing triggers pay for one call. When no run is due, this creates no file.
    pub fn claim_run(&self, settings: &Settings, now: Timestamp) -> Result<Cadence, Error> {
        let cadence = self.inputs(now)?.cadence(settings)?;
        if !cadence.is_due() {
            return Ok(cadence);
        }
        let path = self.path(RUN_LOCK)?;
        let Some(lock) = Lock::try_acquire(&path).map_err(Error::io(&path))? else {
            return Ok(Cadence {
                already_running: true,
                ..cadence
            });
        };
        // Another run may have ended since the first look.
        let cadence = self.inputs(now)?.cadence(settings)?;
        Ok(Cadence {
            _claim: cadence.is_due().then_some(lock),
            ..cadence
        })
    }
}

/// Whether an automatic run is due, going by what is newer than the last run.
#[derive(Debug)]
#[must_use]
#[doc(alias = "schedule")]
pub struct Cadence {
    threshold: usize,
    new_sessions: usize,
    new_learnings: usize,
    already_running: bool,
    _claim: Option<Lock>,
}

impl Inputs {
    /// Counts what is new. With no readable last run, every dated row is.
    pub fn cadence(&self, settings: &Settings) -> Result<Cadence, Error> {
        let is_new = |time: &Timestamp| self.last_run.is_none_or(|last| *time > last);
        let sessions = self.sessions.rows.iter().filter(|row| !row.is_abandoned());
        let learnings = self.learnings.rows.iter();
        Ok(Cadence {
            threshold: self.number(settings.cadence, "cadence", DEFAULT_CADENCE)?,
            new_sessions: sessions
                .filter_map(|row| row.time("started_at"))
                .filter(is_new)
                .count(),
            new_learnings: learnings
                .filter_map(|row| row.time("created_at").or_else(|| row.time("updated_at")))
                .filter(is_new)
                .count(),
            already_running: false,
            _claim: None,
        })
    }
}

impl Cadence {
    /// Whether to run.
    pub fn is_due(&self) -> bool {
        !self.already_running && self.threshold > 0 && self.new_sessions >= self.threshold
    }

    /// Why. It starts with `kill-switch`, `no-new-input-since-last-run`, `cadence-threshold-met`,
    /// `under-threshold` or `already-running`.
    pub fn reason(&self) -> String {
        let count = format!(
            "{} of {} sessions since the last run",
            self.new_sessions, self.threshold
        );
        if self.already_running {
            "already-running".to_owned()
        } else if self.threshold == 0 {
            "kill-switch: the cadence is 0".to_owned()
        } else if self.new_sessions + self.new_learnings == 0 {
            "no-new-input-since-last-run".to_owned()
        } else if self.is_due() {
            format!("cadence-threshold-met: {count}")
        } else {
            format!("under-threshold: {count}")
        }
    }

    /// The sessions that started after the last run and were not abandoned.
    pub fn new_sessions(&self) -> usize {
        self.new_sessions
    }

    /// The learnings made after the last run.
    pub fn new_learnings(&self) -> usize {
        self.new_learnings
    }
}
