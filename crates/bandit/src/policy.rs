use std::str::FromStr;

use jiff::Timestamp;
use rand::distr::Distribution;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use statrs::distribution::{Beta, Normal};

use crate::pooled::Model;
use crate::{Arm, Error, Posterior};

/// How many standard deviations of doubt count in an arm's favour, and how much that varies.
const OPTIMISM: f64 = 1.2;
const JITTER: f64 = 0.15;

/// How to choose among arms.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Policy {
    /// Judges each arm by its own evidence and by that of arms which share its tier, delegate,
    /// agent or size, and takes the one that may plausibly be best.
    #[default]
    Pooled,
    /// Takes the largest draw from each arm's own Beta distribution.
    Thompson,
}

impl Policy {
    /// Its name in settings.
    pub fn as_str(self) -> &'static str {
        match self {
            Policy::Pooled => "pooled",
            Policy::Thompson => "thompson",
        }
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Policy, Error> {
        crate::error::named(text, &[Policy::Pooled, Policy::Thompson], Policy::as_str)
    }
}

/// A seed from the system, for choices that need not be repeatable.
pub fn random_seed() -> u64 {
    rand::rng().random()
}

/// How one candidate was judged.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The candidate.
    pub arm: Arm,
    /// The reward to expect from it.
    pub mean: f64,
    /// How unsure that is.
    pub stddev: f64,
    /// How many outcomes of its own it has, after decay.
    pub evidence: f64,
    /// The number that was compared. The largest wins.
    pub score: f64,
}

/// The arm that a policy chose, and why.
#[derive(Debug, Clone)]
pub struct Choice {
    /// Best first, and never empty.
    scores: Vec<Score>,
}

impl Choice {
    /// The winner.
    pub fn arm(&self) -> &Arm {
        &self.scores[0].arm
    }

    /// Every candidate, the winner first.
    pub fn scores(&self) -> &[Score] {
        &self.scores
    }

    /// The reason, as a phrase.
    pub fn reason(&self) -> String {
        let (winner, others) = (&self.scores[0], &self.scores[1..]);
        match others.iter().max_by(|a, b| a.mean.total_cmp(&b.mean)) {
            None => "the only candidate".to_owned(),
            Some(rival) if rival.mean > winner.mean => format!(
                "exploring: it expects {:.2} against {:.2} for {}, but could be better (±{:.2})",
                winner.mean, rival.mean, rival.arm, winner.stddev
            ),
            Some(rival) => format!(
                "the highest expected reward: {:.2} against {:.2} for {}",
                winner.mean, rival.mean, rival.arm
            ),
        }
    }
}

impl Posterior {
    /// Chooses among the candidates without recording anything. Having none is an error.
    pub fn choose(
        &self,
        candidates: &[Arm],
        policy: Policy,
        now: Timestamp,
        seed: u64,
    ) -> Result<Choice, Error> {
        if candidates.is_empty() {
            return Err(Error::Invalid("there is no arm to choose from".into()));
        }
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let reviews = candidates.iter().all(|arm| arm.review_category().is_some());
        let model = (policy == Policy::Pooled).then(|| Model::fit(self, now, reviews));
        let judge = |arm: &Arm| {
            let (prior, belief) = self.prior_and_belief(arm, now);
            let (mean, stddev, score) = if let Some(model) = &model {
                let known = self.entry(arm).map(|entry| entry.membership);
                let membership = known.unwrap_or_else(|| self.groups.find(arm));
                let (mean, stddev) = model.predict(membership, prior, belief);
                let jitter: f64 = Normal::standard().sample(&mut random);
                (mean, stddev, mean + stddev * (OPTIMISM + JITTER * jitter))
            } else {
                let draw = Beta::new(belief.alpha, belief.beta).map(|it| it.sample(&mut random));
                let draw = draw.ok().filter(|draw: &f64| draw.is_finite());
                (
                    belief.mean(),
                    belief.stddev(),
                    draw.unwrap_or(belief.mean()),
                )
            };
            Score {
                arm: arm.clone(),
                mean,
                stddev,
                evidence: (belief.weight() - prior.weight()).max(0.0),
                score,
            }
        };
        let mut scores: Vec<Score> = candidates.iter().map(judge).collect();
        scores.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(Choice { scores })
    }

    /// [Chooses](Posterior::choose), and counts the pick.
    pub fn pick(
        &mut self,
        candidates: &[Arm],
        policy: Policy,
        now: Timestamp,
        seed: u64,
    ) -> Result<Choice, Error> {
        let choice = self.choose(candidates, policy, now, seed)?;
        let row = self.touch(choice.arm(), now)?;
        row.count = row.count.saturating_add(1);
        Ok(choice)
    }
}
