use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::arm::Belief;
use crate::factors::{Groups, Membership};
use crate::reward::finite;
use crate::trial::Trial;
use crate::{Arm, Error};

/// The share of evidence that is left after a day: a half-life of 57.4 days.
const DAILY_DECAY: f64 = 0.988;

/// What every arm has earned. An arm that is not stored has its prior.
///
/// On disk it is `{"schema_version": "1.0.0", "generated_at": …, "arms": […]}`, and an arm is:
///
/// | Key | Value |
/// |---|---|
/// | `agent`, `bin`, `tier` | Strings |
/// | `alpha`, `beta` | The prior plus the evidence, as of `last_used` |
/// | `last_used` | A time, or null |
/// | `count` | How often it was picked |
/// | `delegate` | Optional. Absent and `none` are the same, local, arm |
/// | `prior_class` | Optional: `promoted_incubator` starts from Beta(2, 8) |
/// | `trial` | Optional: the `alpha` and `beta` that [a trial](Posterior::set_trial) added, with its `id` and its time, `at` |
///
/// Unknown keys and invalid arms are kept as they are, in their order.
#[derive(Debug, Clone, Default)]
pub struct Posterior {
    /// The file as it was read.
    pub(crate) document: Map<String, Value>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) groups: Groups,
    pub(crate) warnings: Vec<String>,
    places: HashMap<Arm, usize>,
}

/// An arm, with the rows that store it.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) arm: Arm,
    pub(crate) membership: Membership,
    /// The row that is written to.
    pub(crate) row: Row,
    /// Further rows for the same arm, which only add their evidence.
    pub(crate) twins: Vec<Row>,
}

#[derive(Debug, Clone)]
pub(crate) struct Row {
    /// Its place in the file's `arms`; `None` until it is written.
    pub(crate) place: Option<usize>,
    pub(crate) names_delegate: bool,
    pub(crate) prior: Belief,
    pub(crate) stored: Belief,
    pub(crate) last_used: Option<Timestamp>,
    pub(crate) count: u64,
    pub(crate) trial: Option<Trial>,
    pub(crate) changed: bool,
}

/// The share of the evidence from one time that is left at another.
pub(crate) fn kept_share(then: Timestamp, now: Timestamp) -> f64 {
    let days = now.duration_since(then).as_secs_f64().max(0.0) / 86_400.0;
    (DAILY_DECAY.ln() * days).exp()
}

impl Row {
    fn decayed(&self, now: Timestamp) -> Belief {
        let Some(last_used) = self.last_used else {
            return self.stored;
        };
        self.prior
            .plus(self.stored, self.prior, kept_share(last_used, now))
    }
}

impl Entry {
    pub(crate) fn rows(&self) -> impl Iterator<Item = &Row> {
        std::iter::once(&self.row).chain(&self.twins)
    }

    pub(crate) fn stored(&self) -> Belief {
        self.merged(|row| row.stored)
    }

    pub(crate) fn decayed(&self, now: Timestamp) -> Belief {
        self.merged(|row| row.decayed(now))
    }

    fn merged(&self, belief: impl Fn(&Row) -> Belief) -> Belief {
        let add = |sum: Belief, twin: &Row| sum.plus(belief(twin), twin.prior, 1.0);
        self.twins.iter().fold(belief(&self.row), add)
    }

    pub(crate) fn count(&self) -> u64 {
        self.rows()
            .fold(0, |sum, row| sum.saturating_add(row.count))
    }
}

impl Posterior {
    /// One with no evidence, held in memory.
    pub fn new() -> Posterior {
        Posterior::default()
    }

    /// Adds a reward, which is clamped to 0..=1. One that is not finite is an error.
    pub fn update(&mut self, arm: &Arm, reward: f64, now: Timestamp) -> Result<(), Error> {
        let reward = finite("reward", reward)?.clamp(0.0, 1.0);
        let row = self.touch(arm, now)?;
        row.stored.alpha += reward;
        row.stored.beta += 1.0 - reward;
        Ok(())
    }

    /// The arm's alpha and beta at a time, with its evidence decayed.
    pub fn belief(&self, arm: &Arm, now: Timestamp) -> (f64, f64) {
        let (_, Belief { alpha, beta }) = self.prior_and_belief(arm, now);
        (alpha, beta)
    }

    /// How far the rewards of another log have been taken in; 0 at first.
    pub fn cursor(&self, source: &str) -> u64 {
        let stored = self.document.get("cursors").and_then(|all| all.get(source));
        stored.and_then(Value::as_u64).unwrap_or(0)
    }

    /// Moves that cursor. It is saved in one step with the updates beside it, so each reward
    /// counts exactly once, whenever the process dies.
    pub fn set_cursor(&mut self, source: &str, position: u64) {
        let all = self.document.entry("cursors").or_insert(Value::Null);
        if !all.is_object() {
            *all = Map::new().into();
        }
        all[source] = position.into();
    }

    pub(crate) fn entry(&self, arm: &Arm) -> Option<&Entry> {
        self.entries.get(*self.places.get(arm)?)
    }

    pub(crate) fn prior_and_belief(&self, arm: &Arm, now: Timestamp) -> (Belief, Belief) {
        let untouched = Belief::prior(arm.tier(), false);
        let known = self.entry(arm).map(|it| (it.row.prior, it.decayed(now)));
        known.unwrap_or((untouched, untouched))
    }

    /// Adds a row, and returns the place of its arm's entry.
    pub(crate) fn add_row(&mut self, arm: &Arm, mut row: Row) -> usize {
        if let Some(&place) = self.places.get(arm) {
            let entry = &mut self.entries[place];
            if entry.row.names_delegate && !row.names_delegate {
                std::mem::swap(&mut entry.row, &mut row);
            }
            entry.twins.push(row);
            return place;
        }
        self.places.insert(arm.clone(), self.entries.len());
        self.entries.push(Entry {
            arm: arm.clone(),
            membership: self.groups.join(arm),
            row,
            twins: Vec::new(),
        });
        self.entries.len() - 1
    }

    /// The arm's row, with its decay stored first so that old evidence stays old.
    pub(crate) fn touch(&mut self, arm: &Arm, now: Timestamp) -> Result<&mut Row, Error> {
        arm.check()?;
        let prior = Belief::prior(arm.tier(), false);
        let fresh = Row {
            place: None,
            names_delegate: arm.delegate().is_some(),
            prior,
            stored: prior,
            last_used: None,
            count: 0,
            trial: None,
            changed: true,
        };
        let known = self.places.get(arm).copied();
        let place = known.unwrap_or_else(|| self.add_row(arm, fresh));
        let row = &mut self.entries[place].row;
        row.stored = row.decayed(now);
        row.last_used = Some(now);
        row.changed = true;
        Ok(row)
    }
}
