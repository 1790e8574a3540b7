//! Evidence from a trial, rather than from real work. It is bounded, and a later trial replaces it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::posterior::kept_share;
use crate::reward::finite;
use crate::{Arm, Error, Posterior};

/// However large a trial is, it weighs no more than this many real outcomes.
const MOST_OUTCOMES: f64 = 20.0;

/// What a trial added to one arm.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Trial {
    id: String,
    alpha: f64,
    beta: f64,
    at: Timestamp,
}

impl Posterior {
    /// Gives each arm its number of outcomes at this mean reward, in place of what an earlier trial
    /// gave it. The numbers are scaled down to at most 20 in all, so real work can overturn them.
    ///
    /// Returns false, and changes nothing, if the arms hold the trial with this `id` already.
    pub fn set_trial(
        &mut self,
        id: &str,
        outcomes: &[(Arm, f64)],
        reward: f64,
        now: Timestamp,
    ) -> Result<bool, Error> {
        let reward = finite("reward", reward)?.clamp(0.0, 1.0);
        let total = outcomes.iter().map(|(_, count)| count.max(0.0)).sum();
        let scale = (MOST_OUTCOMES / finite("number of outcomes", total)?).min(1.0);
        let mut is_changed = false;
        for (arm, count) in outcomes {
            let weight = count.max(0.0) * scale;
            let earlier = self.entry(arm).and_then(|entry| entry.row.trial.as_ref());
            if earlier.map_or(weight == 0.0, |earlier| earlier.id == id) {
                continue;
            }
            let row = self.touch(arm, now)?;
            if let Some(earlier) = row.trial.take() {
                let kept = kept_share(earlier.at, now);
                let less = |stored: f64, added: f64, prior: f64| {
                    (stored - kept * added.clamp(0.0, MOST_OUTCOMES)).max(prior.min(stored))
                };
                row.stored.alpha = less(row.stored.alpha, earlier.alpha, row.prior.alpha);
                row.stored.beta = less(row.stored.beta, earlier.beta, row.prior.beta);
            }
            let trial = row.trial.insert(Trial {
                id: id.to_owned(),
                alpha: weight * reward,
                beta: weight * (1.0 - reward),
                at: now,
            });
            row.stored.alpha += trial.alpha;
            row.stored.beta += trial.beta;
            is_changed = true;
        }
        Ok(is_changed)
    }
}
