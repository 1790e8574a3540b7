//! Rates with their 95% intervals, and whether two of them clearly differ.

use serde::{Deserialize, Serialize};

/// The normal deviate of a 95% interval.
const Z: f64 = 1.96;

/// A share between 0 and 1, with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Rate {
    /// What was seen.
    pub rate: f64,
    /// The interval's lower end.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Rate {
    /// Wilson's interval. `None` if there was no trial.
    pub(super) fn of(successes: usize, trials: usize) -> Option<Rate> {
        if trials == 0 {
            return None;
        }
        let count = trials as f64;
        let rate = successes as f64 / count;
        let pull = Z * Z / count;
        let centre = (rate + pull / 2.0) / (1.0 + pull);
        let reach = Z * ((rate * (1.0 - rate) + pull / 4.0) / count).sqrt() / (1.0 + pull);
        Some(Rate {
            rate,
            low: (centre - reach).clamp(0.0, rate),
            high: (centre + reach).clamp(rate, 1.0),
        })
    }

    /// The mean of two independent rates, by Newcombe's method.
    pub(super) fn mean(self, other: Rate) -> Rate {
        let rate = (self.rate + other.rate) / 2.0;
        Rate {
            rate,
            low: rate - (self.rate - self.low).hypot(other.rate - other.low) / 2.0,
            high: rate + (self.high - self.rate).hypot(other.high - other.rate) / 2.0,
        }
    }
}

/// How much more often one reviewer was right than another, on the same cases.
#[derive(Debug, Clone, Copy)]
pub(super) struct Lead {
    mean: f64,
    variance: f64,
}

impl Lead {
    /// By Agresti and Min's method, which holds up for few cases.
    pub(super) fn of(one: &[bool], other: &[bool]) -> Lead {
        let count =
            |pair| one.iter().zip(other).filter(|found| *found == pair).count() as f64 + 0.5;
        let (wins, losses) = (count((&true, &false)), count((&false, &true)));
        let cases = one.len() as f64 + 2.0;
        Lead {
            mean: (wins - losses) / cases,
            variance: (wins + losses - (wins - losses).powi(2) / cases) / cases.powi(2),
        }
    }

    /// Whether this lead and another, on other cases, together are clearly above nothing.
    pub(super) fn is_clear_with(self, other: Lead) -> bool {
        self.mean + other.mean > Z * (self.variance + other.variance).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(rate: Rate) -> [f64; 3] {
        [rate.low, rate.rate, rate.high].map(|share| (share * 1e4).round() / 1e4)
    }

    #[test]
    fn intervals_are_wilsons() {
        assert_eq!(rounded(Rate::of(15, 20).unwrap()), [0.5313, 0.75, 0.8881]);
        assert_eq!(rounded(Rate::of(0, 10).unwrap()), [0.0, 0.0, 0.2775]);
        assert_eq!(Rate::of(0, 0), None);
    }

    #[test]
    fn the_interval_of_a_score_holds_the_truth_nineteen_times_in_twenty() {
        let chance = |successes: usize, trials: usize, rate: f64| {
            let ways = (0..successes).map(|index| (trials - index) as f64 / (index + 1) as f64);
            let failures = (trials - successes) as i32;
            ways.product::<f64>() * rate.powi(successes as i32) * (1.0 - rate).powi(failures)
        };
        for (stops, passes) in [(0.9, 0.9), (0.5, 0.8), (0.3, 0.7), (0.7, 0.5)] {
            let mut coverage = 0.0;
            for (stopped, passed) in (0..=20).flat_map(|bugs| (0..=10).map(move |n| (bugs, n))) {
                let score = Rate::of(stopped, 20)
                    .unwrap()
                    .mean(Rate::of(passed, 10).unwrap());
                if (score.low..=score.high).contains(&((stops + passes) / 2.0)) {
                    coverage += chance(stopped, 20, stops) * chance(passed, 10, passes);
                }
            }
            assert!(
                (0.92..0.99).contains(&coverage),
                "{stops} {passes}: {coverage}"
            );
        }
    }
}
