//! Reports on the stored numbers, without decay.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use statrs::distribution::{Beta, ContinuousCDF};

use crate::arm::{Belief, REVIEW_TIER};
use crate::posterior::Entry;
use crate::{Arm, Posterior, TIERS};

/// Fewer picks than this say nothing.
pub(crate) const FEWEST_PICKS: u64 = 3;

/// One arm's record.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ArmStatus {
    /// The arm.
    #[serde(flatten)]
    pub arm: Arm,
    /// The prior plus the rewards.
    pub alpha: f64,
    /// The prior plus what the rewards fell short of 1.
    pub beta: f64,
    /// The expected reward.
    pub mean: f64,
    /// Its standard deviation.
    pub stddev: f64,
    /// Its central 95% credible interval.
    pub interval: (f64, f64),
    /// How many outcomes that rests on, as of `last_used`.
    #[serde(skip)]
    pub outcomes: f64,
    /// How often the arm was picked.
    pub count: u64,
    /// When it was last picked or updated.
    #[serde(serialize_with = "stamp")]
    pub last_used: Option<Timestamp>,
    /// It has the highest mean, and then count, of its agent and bin.
    pub best: bool,
}

fn stamp<S: serde::Serializer>(time: &Option<Timestamp>, to: S) -> Result<S::Ok, S::Error> {
    time.map(crate::posterior_file::stamp).serialize(to)
}

impl ArmStatus {
    /// The evidence of all these entries on top of one prior.
    fn of(arm: Arm, prior: Belief, entries: &[&Entry]) -> ArmStatus {
        let belief = match entries {
            [only] => only.stored(),
            _ => (entries.iter()).fold(prior, |sum, it| sum.plus(it.stored(), it.row.prior, 1.0)),
        };
        let rows = || entries.iter().flat_map(|entry| entry.rows());
        ArmStatus {
            arm,
            alpha: belief.alpha,
            beta: belief.beta,
            mean: belief.mean(),
            stddev: belief.stddev(),
            interval: credible_interval(belief),
            outcomes: (belief.weight() - prior.weight()).max(0.0),
            count: rows().fold(0, |sum, row| sum.saturating_add(row.count)),
            last_used: rows().filter_map(|row| row.last_used).max(),
            best: false,
        }
    }
}

fn credible_interval(belief: Belief) -> (f64, f64) {
    // The incomplete beta function loses accuracy for huge parameters, where a normal curve fits.
    let exact = Beta::new(belief.alpha, belief.beta).ok();
    let Some(exact) = exact.filter(|_| belief.weight() < 20_000.0) else {
        let reach = 1.96 * belief.stddev();
        return (
            (belief.mean() - reach).max(0.0),
            (belief.mean() + reach).min(1.0),
        );
    };
    // Bisection, unlike Newton's method, ends for any parameters that a file may hold.
    let quantile = |share: f64| {
        (2..32).fold(0.5, |at: f64, step| {
            at + 0.5f64.powi(step).copysign(share - exact.cdf(at))
        })
    };
    (quantile(0.025), quantile(0.975))
}

/// How a peer's reward compares with local work. It prints as the cell of `gdd peers`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum PeerDelta {
    /// One side has fewer than three picks.
    NoData,
    /// Within 1%.
    Equal,
    /// This many percent above local work, or below if negative.
    Percent(i64),
}

impl fmt::Display for PeerDelta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            PeerDelta::NoData => f.pad("(no data yet)"),
            PeerDelta::Equal => f.pad("~equal"),
            PeerDelta::Percent(percent) => f.pad(&format!("{percent:+}% reward")),
        }
    }
}

impl Posterior {
    /// Every stored arm: by agent, bin and delegate (local first), then the dearest tier first.
    pub fn status(&self) -> Vec<ArmStatus> {
        fn order(arm: &Arm) -> impl Ord {
            let rank = TIERS.iter().rev().position(|tier| *tier == arm.tier());
            let rank = rank.unwrap_or(TIERS.len());
            (arm.agent(), arm.bin(), arm.delegate(), rank, arm.tier())
        }
        let status = |it: &Entry| ArmStatus::of(it.arm.clone(), it.row.prior, &[it]);
        let mut arms: Vec<ArmStatus> = self.entries.iter().map(status).collect();
        arms.sort_by(|a, b| order(&a.arm).cmp(&order(&b.arm)));
        let alike = |a: &Arm, b: &Arm| (a.agent(), a.bin()) == (b.agent(), b.bin());
        for context in arms.chunk_by_mut(|a, b| alike(&a.arm, &b.arm)) {
            let best = context.iter_mut().rev();
            if let Some(best) =
                best.max_by(|a, b| a.mean.total_cmp(&b.mean).then(a.count.cmp(&b.count)))
            {
                best.best = true;
            }
        }
        arms
    }

    /// Each [reviewer's](Arm::reviewer) record over all categories and sizes, by name. The arm's
    /// agent and bin are `*`.
    pub fn reviewers(&self) -> Vec<ArmStatus> {
        let mut by_name: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
        for entry in &self.entries {
            if let (Some(_), Some(name)) = (entry.arm.review_category(), entry.arm.delegate()) {
                by_name.entry(name).or_default().push(entry);
            }
        }
        let status = |(name, entries): (&str, Vec<&Entry>)| {
            let arm = Arm::new("*", "*", REVIEW_TIER).via(name);
            ArmStatus::of(arm, Belief::prior(REVIEW_TIER, false), &entries)
        };
        by_name.into_iter().map(status).collect()
    }

    /// Compares all of a peer's rows with all local ones. Reviewers' arms are left out.
    pub fn peer_delta(&self, peer: &str) -> PeerDelta {
        let pooled_mean = |delegate: Option<&str>| {
            let entries = self.entries.iter().filter(|entry| {
                entry.arm.delegate() == delegate && entry.arm.review_category().is_none()
            });
            let (mut alpha, mut weight, mut picks) = (0.0, 0.0, 0u64);
            for row in entries.flat_map(Entry::rows) {
                alpha += row.stored.alpha;
                weight += row.stored.weight();
                picks = picks.saturating_add(row.count);
            }
            (picks >= FEWEST_PICKS).then(|| alpha / weight)
        };
        let Some((peer, local)) = pooled_mean(Some(peer)).zip(pooled_mean(None)) else {
            return PeerDelta::NoData;
        };
        // In billionths, so that the noise of division cannot cross a boundary.
        let delta = ((peer - local) / local * 1e9).round();
        if delta.abs() <= 1e7 {
            PeerDelta::Equal
        } else {
            PeerDelta::Percent((delta / 1e7).round() as i64)
        }
    }
}

/// A number with so many decimals, where an exact half rounds away from zero: 0.0625 is `0.063`.
pub fn fixed(value: f64, decimals: usize) -> String {
    // Formatting is exact but rounds halves to even. One step away from zero changes only those.
    let nudged = if value < 0.0 {
        value.next_down()
    } else {
        value.next_up()
    };
    let is_half = (value * 2f64.powi(decimals.min(64) as i32 + 1)).abs() % 2.0 == 1.0;
    format!("{:.decimals$}", if is_half { nudged } else { value })
}
