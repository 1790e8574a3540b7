//! Taking a reward back.

use jiff::Timestamp;

use crate::posterior::kept_share;
use crate::reward::finite;
use crate::{Arm, Error, Posterior};

impl Posterior {
    /// Undoes an [`update`](Posterior::update) that was made at `then`, as much as is left of it.
    /// The arm never falls below its prior.
    pub fn retract(
        &mut self,
        arm: &Arm,
        reward: f64,
        then: Timestamp,
        now: Timestamp,
    ) -> Result<(), Error> {
        let reward = finite("reward", reward)?.clamp(0.0, 1.0);
        let kept = kept_share(then, now);
        let row = self.touch(arm, now)?;
        let lowered = |value: f64, prior: f64, by: f64| (value - kept * by).max(prior.min(value));
        row.stored.alpha = lowered(row.stored.alpha, row.prior.alpha, reward);
        row.stored.beta = lowered(row.stored.beta, row.prior.beta, 1.0 - reward);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;

    use super::*;
    use crate::Bin;

    #[test]
    fn an_old_reward_is_taken_back_with_its_decay_and_only_once() {
        let arm = Arm::reviewer("code_change", Bin::Tiny, "judge");
        let then = Timestamp::UNIX_EPOCH;
        let now = then + SignedDuration::from_hours(24 * 30);
        let (mut with, mut without) = (Posterior::new(), Posterior::new());
        with.update(&arm, 0.0, then).unwrap();
        for posterior in [&mut with, &mut without] {
            posterior.update(&arm, 1.0, now).unwrap();
        }
        for _ in 0..2 {
            with.retract(&arm, 0.0, then, now).unwrap();
            let ((alpha, beta), wanted) = (with.belief(&arm, now), without.belief(&arm, now));
            assert!((alpha - wanted.0).abs() + (beta - wanted.1).abs() < 1e-9);
        }
    }
}
