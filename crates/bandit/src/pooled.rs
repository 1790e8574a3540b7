//! The model behind [`Policy::Pooled`](crate::Policy::Pooled).
//!
//! How far an arm's reward lies from its prior mean is taken to be a sum of effects that it shares
//! with other arms, plus a part of its own. The typical size of each is learned, so sharing fades
//! where contexts have nothing in common. All of it is refitted from the stored arms at each pick.
//!
//! There is one effect overall, and one for each tier, delegate, agent, agent and delegate, agent
//! and tier, and bin and tier. The model needs nothing beyond the fields that get-design-done
//! stores.

use jiff::Timestamp;

use crate::Posterior;
use crate::arm::Belief;
use crate::factors::{FACTORS, Groups, Membership};

/// The variance of one reward.
const NOISE: f64 = 0.12;
/// How many well-measured effects a factor's first guess is worth.
const SPREAD_WEIGHT: f64 = 3.0;
/// The variance of an arm's own part: the first guess, and its bounds.
const OWN_GUESS: f64 = 0.08 * 0.08;
const OWN_LEAST: f64 = 0.03 * 0.03;
const OWN_MOST: f64 = 0.25 * 0.25;
/// How many well-measured arms that guess is worth.
const GUESS_WEIGHT: f64 = 3.0;
/// An arm measured to this variance counts a quarter as much as a perfectly known one.
const WELL_MEASURED: f64 = 0.02;
const SWEEPS: usize = 3;

/// What an arm's own evidence says: its mean reward less its prior mean, and the variance of that.
fn measure(prior: Belief, belief: Belief) -> Option<(f64, f64)> {
    let gain = (belief.alpha - prior.alpha).max(0.0);
    let outcomes = gain + (belief.beta - prior.beta).max(0.0);
    (outcomes > 1e-9).then(|| (gain / outcomes - prior.mean(), NOISE / outcomes))
}

struct Observation {
    membership: Membership,
    lift: f64,
    variance: f64,
    weight: f64,
    residual: f64,
}

#[derive(Clone, Copy)]
struct Effect {
    mean: f64,
    precision: f64,
}

impl Effect {
    fn unknown(precision: f64) -> Effect {
        Effect {
            mean: 0.0,
            precision,
        }
    }
}

/// For each factor, the precision of an effect that nothing is known about.
type Shrinkage = [f64; FACTORS.len()];

pub(crate) struct Model {
    effects: [Vec<Effect>; FACTORS.len()],
    shrinkage: Shrinkage,
    own_variance: f64,
}

impl Model {
    /// Fits the reviewers' arms, or the rest: judging work and doing it are different skills.
    pub(crate) fn fit(posterior: &Posterior, now: Timestamp, reviews: bool) -> Model {
        let entries = posterior.entries.iter();
        let mut observations: Vec<Observation> = entries
            .filter(|entry| entry.arm.review_category().is_some() == reviews)
            .filter_map(|entry| {
                let (lift, variance) = measure(entry.row.prior, entry.decayed(now))?;
                Some(Observation {
                    membership: entry.membership,
                    lift,
                    variance,
                    weight: 0.0,
                    residual: 0.0,
                })
            })
            .collect();
        let guess = FACTORS.map(|factor| factor.spread.powi(-2));
        let first = Model::backfit(&posterior.groups, &mut observations, guess, OWN_GUESS);

        let (mut excess, mut weight) = (GUESS_WEIGHT * OWN_GUESS, GUESS_WEIGHT);
        for seen in &observations {
            let trust = (WELL_MEASURED / (seen.variance + WELL_MEASURED)).powi(2);
            excess += trust * (seen.residual.powi(2) - seen.variance);
            weight += trust;
        }
        let own_variance = (excess / weight).clamp(OWN_LEAST, OWN_MOST);
        Model::backfit(
            &posterior.groups,
            &mut observations,
            first.observed_shrinkage(),
            own_variance,
        )
    }

    /// Re-estimates each factor's spread from its fitted effects. An effect counts as far as the
    /// evidence, and not the guess, determined it.
    fn observed_shrinkage(&self) -> Shrinkage {
        std::array::from_fn(|factor| {
            let guess = self.shrinkage[factor];
            let (mut squares, mut count) = (SPREAD_WEIGHT / guess, SPREAD_WEIGHT);
            for effect in &self.effects[factor] {
                squares += effect.mean.powi(2);
                count += 1.0 - guess / effect.precision;
            }
            count / squares
        })
    }

    /// Fits one factor at a time to what the others leave unexplained.
    fn backfit(
        groups: &Groups,
        observations: &mut [Observation],
        shrinkage: Shrinkage,
        own_variance: f64,
    ) -> Model {
        let mut effects: [Vec<Effect>; FACTORS.len()] = std::array::from_fn(|factor| {
            vec![Effect::unknown(shrinkage[factor]); groups.numbers[factor].len()]
        });
        for seen in observations.iter_mut() {
            seen.weight = 1.0 / (seen.variance + own_variance);
            seen.residual = seen.lift;
            for (effects, group) in effects.iter_mut().zip(seen.membership) {
                effects[group].precision += seen.weight;
            }
        }
        let mut steps = Vec::new();
        for _ in 0..SWEEPS {
            for (factor, effects) in effects.iter_mut().enumerate() {
                steps.clear();
                steps.extend(
                    effects
                        .iter()
                        .map(|effect| -shrinkage[factor] * effect.mean),
                );
                for seen in observations.iter() {
                    steps[seen.membership[factor]] += seen.weight * seen.residual;
                }
                for (effect, step) in effects.iter_mut().zip(&mut steps) {
                    *step /= effect.precision;
                    effect.mean += *step;
                }
                for seen in observations.iter_mut() {
                    seen.residual -= steps[seen.membership[factor]];
                }
            }
        }
        Model {
            effects,
            shrinkage,
            own_variance,
        }
    }

    /// The mean and standard deviation of an arm's expected reward.
    pub(crate) fn predict(
        &self,
        membership: Membership,
        prior: Belief,
        belief: Belief,
    ) -> (f64, f64) {
        let (mut shared, mut doubt) = (0.0, 0.0);
        for (factor, group) in membership.into_iter().enumerate() {
            let effect = self.effects[factor].get(group).copied();
            let effect = effect.unwrap_or(Effect::unknown(self.shrinkage[factor]));
            shared += effect.mean;
            if FACTORS[factor].tells_apart {
                doubt += 1.0 / effect.precision;
            }
        }
        let (lift, borrowed) = measure(prior, belief).map_or((0.0, 1.0), |(lift, variance)| {
            (lift, variance / (variance + self.own_variance))
        });
        let mean = prior.mean() + borrowed * shared + (1.0 - borrowed) * lift;
        let variance = borrowed * borrowed * doubt + borrowed * self.own_variance;
        (mean, variance.sqrt())
    }
}
