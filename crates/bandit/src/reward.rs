use std::time::Duration;

use crate::Error;

/// The cost in USD at which the whole penalty applies.
const DEAREST_USD: f64 = 5.0;

/// How a piece of work went. Success comes first, and cost only ranks successes.
///
/// The reward is 0 for a failure, else `1 − lambda × clamp((cost + epsilon × seconds) / 5, 0, 1)`.
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Outcome {
    succeeded: bool,
    cost_usd: f64,
    seconds: f64,
    lambda: f64,
    epsilon: f64,
}

impl Outcome {
    /// The work was completed and kept.
    pub fn success() -> Outcome {
        Outcome {
            succeeded: true,
            cost_usd: 0.0,
            seconds: 0.0,
            lambda: 0.3,
            epsilon: 0.05,
        }
    }

    /// The work failed, or the user undid it.
    pub fn failure() -> Outcome {
        Outcome {
            succeeded: false,
            ..Outcome::success()
        }
    }

    /// What it cost.
    pub fn cost_usd(self, cost_usd: f64) -> Outcome {
        Outcome { cost_usd, ..self }
    }

    /// Counts time as cost. At the default weight, 100 seconds use up the whole penalty and money
    /// stops mattering, so gdd's own outcomes leave this out.
    pub fn took(self, time: Duration) -> Outcome {
        let seconds = time.as_secs_f64();
        Outcome { seconds, ..self }
    }

    /// Sets the largest penalty (0.3), and the USD that a second is worth (0.05).
    pub fn weights(self, lambda: f64, epsilon: f64) -> Outcome {
        Outcome {
            lambda,
            epsilon,
            ..self
        }
    }

    /// The reward, from 0 to 1. A cost or weight that is not finite is an error.
    pub fn reward(self) -> Result<f64, Error> {
        finite("cost", self.cost_usd)?;
        let cost = self.cost_usd + finite("epsilon", self.epsilon)? * self.seconds;
        let penalty = finite("lambda", self.lambda)? * (cost / DEAREST_USD).clamp(0.0, 1.0);
        Ok(if self.succeeded {
            (1.0 - penalty).clamp(0.0, 1.0)
        } else {
            0.0
        })
    }
}

pub(crate) fn finite(what: &str, value: f64) -> Result<f64, Error> {
    if value.is_finite() {
        return Ok(value);
    }
    Err(Error::Invalid(format!(
        "the {what} must be a finite number, not {value}"
    )))
}
