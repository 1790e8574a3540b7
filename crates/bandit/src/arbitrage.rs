use std::collections::BTreeMap;

use serde::Serialize;

use crate::arm::Belief;
use crate::posterior::Entry;
use crate::report::FEWEST_PICKS;
use crate::{Posterior, TIERS, fixed};

const WIDEST_STDDEV: f64 = 0.05;
const LEAST_GAIN: f64 = 0.5;

/// Evidence that an agent's default tier is the wrong one for a size of work.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename = "bandit_arbitrage")]
#[non_exhaustive]
#[doc(alias = "cheaper tier")]
pub struct TierArbitrage {
    /// The agent.
    pub agent: String,
    /// The size of the work.
    pub bin: String,
    /// Its default tier.
    pub current_frontmatter_tier: String,
    /// The tier that does better.
    pub posterior_best_tier: String,
    /// Each tier's mean; 0 for one with no row.
    pub posterior_mean: BTreeMap<String, f64>,
    /// Each tier's standard deviation; 0 for one with no row.
    pub posterior_stddev: BTreeMap<String, f64>,
    /// The picks of all tiers together.
    pub pull_count: u64,
    /// What to change, as a sentence.
    pub proposal: String,
    evidence: &'static str,
}

impl Posterior {
    /// Finds local tiers that surely earn at least half as much again as the agent's default, or
    /// as the runner-up if the default has no row. Agents with no known default are passed over.
    pub fn arbitrage<'a>(
        &self,
        default_tier: impl Fn(&str) -> Option<&'a str>,
    ) -> Vec<TierArbitrage> {
        let mut contexts: BTreeMap<(&str, &str), Vec<&Entry>> = BTreeMap::new();
        for entry in self.entries.iter().filter(|it| it.arm.delegate().is_none()) {
            let context = (entry.arm.agent(), entry.arm.bin());
            contexts.entry(context).or_default().push(entry);
        }
        contexts
            .into_iter()
            .filter_map(|((agent, _), tiers)| propose(tiers, default_tier(agent)?))
            .collect()
    }
}

fn propose(mut tiers: Vec<&Entry>, default: &str) -> Option<TierArbitrage> {
    tiers.sort_by(|a, b| b.stored().mean().total_cmp(&a.stored().mean()));
    let [best, runner_up, ..] = tiers[..] else {
        return None;
    };
    let current = tiers.iter().find(|entry| entry.arm.tier() == default);
    let rival = current.unwrap_or(&runner_up);
    let (mean, rival_mean) = (best.stored().mean(), rival.stored().mean());
    let pull_count = tiers
        .iter()
        .fold(0u64, |sum, it| sum.saturating_add(it.count()));
    let convincing = pull_count >= FEWEST_PICKS
        && best.arm.tier() != default
        && best.stored().stddev() < WIDEST_STDDEV
        && (mean - rival_mean) / rival_mean >= LEAST_GAIN - 1e-9;
    let by_tier = |measure: fn(Belief) -> f64| {
        let stored = tiers.iter().map(|it| (it.arm.tier(), measure(it.stored())));
        let all = TIERS.map(|tier| (tier, 0.0)).into_iter().chain(stored);
        let mut table = BTreeMap::new();
        table.extend(all.map(|(tier, value)| (tier.to_owned(), value)));
        table
    };
    let (agent, bin, tier) = (best.arm.agent(), best.arm.bin(), best.arm.tier());
    convincing.then(|| TierArbitrage {
        agent: agent.to_owned(),
        bin: bin.to_owned(),
        current_frontmatter_tier: default.to_owned(),
        posterior_best_tier: tier.to_owned(),
        posterior_mean: by_tier(Belief::mean),
        posterior_stddev: by_tier(Belief::stddev),
        pull_count,
        proposal: format!(
            "Move {agent} from {default} to {tier} for {bin} work: over {pull_count} picks, \
             {tier} earns {} and {} earns {}.",
            fixed(mean, 3),
            rival.arm.tier(),
            fixed(rival_mean, 3)
        ),
        evidence: "posterior_cred_int_narrow",
    })
}
