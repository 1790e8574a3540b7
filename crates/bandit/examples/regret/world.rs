//! Simulated projects, in which the worth of every arm is known.
//!
//! Lists of three are in tier order: haiku, sonnet, opus. Run `r` of a scenario draws its world and
//! then its traffic from one SplitMix64 stream, seeded with `seed × 1000 + r`.
//!
//! An arm's chance of success is `success[delegate][tier]` plus its bin's `shift`, plus one uniform
//! draw within ±`spread` for each of: its delegate, its agent, the two together, its agent and
//! tier, and the arm itself (`cell`). Each entry of `changes` shifts a delegate from decision `at`
//! on. The chance is held within 0.02 to 0.98. A success pays the library's reward for the tier's
//! `cost_usd` times the bin's `cost_factor`.
//!
//! Decisions are spread evenly over `days`. Each draws an agent and a bin by weight, and the luck
//! that decides it. Regret is what the best allowed arm was worth, less what the pick was worth.

use std::collections::HashMap;
use std::error::Error;

use gdd_bandit::{Arm, Outcome, Policy, Posterior, TIERS};
use jiff::{SignedDuration, Timestamp};
use rand::distr::Distribution;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;
use statrs::distribution::Beta;

pub(crate) type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Deserialize)]
pub(crate) struct Suite {
    pub(crate) runs: u64,
    pub(crate) scenarios: Vec<Scenario>,
}

#[derive(Deserialize)]
pub(crate) struct Scenario {
    pub(crate) name: String,
    seed: i64,
    decisions: u32,
    days: f64,
    delegates: Vec<String>,
    success: HashMap<String, [f64; 3]>,
    #[serde(default)]
    spread: HashMap<String, f64>,
    cost_usd: [f64; 3],
    #[serde(default)]
    changes: Vec<Change>,
    bins: Vec<Size>,
    agents: Vec<Worker>,
}

#[derive(Deserialize)]
struct Change {
    at: u32,
    delegate: String,
    add: f64,
}

#[derive(Deserialize)]
struct Size {
    name: String,
    weight: f64,
    cost_factor: f64,
    shift: [f64; 3],
}

#[derive(Deserialize)]
struct Worker {
    name: String,
    weight: f64,
    delegates: Vec<String>,
}

/// Who picks.
#[derive(Clone, Copy)]
pub(crate) enum Player {
    /// The library, through its public `pick` and `update`.
    Library(Policy),
    /// Thompson sampling as the earlier tool ran it: every pick of an arm restores its old
    /// evidence in full. The library has no such mode, so it is played here.
    Baseline,
}

/// The regret of one run.
pub(crate) struct Regret {
    pub(crate) player: f64,
    /// That of spreading evenly over the allowed arms, which depends on the world alone.
    pub(crate) uniform: f64,
}

struct SplitMix64(u64);

impl SplitMix64 {
    fn unit(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mix = |z: u64, shift: u32, by: u64| (z ^ (z >> shift)).wrapping_mul(by);
        let z = mix(
            mix(self.0, 30, 0xBF58_476D_1CE4_E5B9),
            27,
            0x94D0_49BB_1331_11EB,
        );
        (mix(z, 31, 1) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn weighted(&mut self, weights: impl ExactSizeIterator<Item = f64> + Clone) -> usize {
        let target = self.unit() * weights.clone().sum::<f64>();
        let (last, mut running) = (weights.len() - 1, 0.0);
        let mut sums = weights.map(|weight| {
            running += weight;
            running
        });
        sums.position(|sum| sum > target).unwrap_or(last)
    }
}

/// What is true of one arm, and what the baseline has seen of it.
struct Cell {
    delegate: usize,
    chance: f64,
    pay: f64,
    prior: (f64, f64),
    seen: (f64, f64),
    last_day: f64,
}

impl Scenario {
    /// The allowed arms of each agent and bin.
    fn world(&self, stream: &mut SplitMix64) -> Fallible<Vec<(Vec<Arm>, Vec<Cell>)>> {
        let (agents, bins, peers) = (self.agents.len(), self.bins.len(), self.delegates.len());
        if agents == 0 || bins == 0 {
            return Err("it needs at least one agent and one bin".into());
        }
        let mut draws = |name: &str, count: usize| -> Vec<f64> {
            let spread = self.spread.get(name).copied().unwrap_or(0.0);
            (0..count)
                .map(|_| spread * (2.0 * stream.unit() - 1.0))
                .collect()
        };
        let by_delegate = draws("delegate", peers);
        let by_agent = draws("agent", agents);
        let agent_delegate = draws("agent_delegate", agents * peers);
        let agent_tier = draws("agent_tier", agents * 3);
        let by_cell = draws("cell", agents * bins * peers * 3);

        let mut contexts = Vec::new();
        for (a, agent) in self.agents.iter().enumerate() {
            for bin in &self.bins {
                let (mut arms, mut cells) = (Vec::new(), Vec::new());
                for name in &agent.delegates {
                    let d = self.delegate(name)?;
                    let success = self.success.get(name);
                    let success = success.ok_or_else(|| format!("`success` lacks {name}"))?;
                    for (t, tier) in TIERS.into_iter().enumerate() {
                        let arm = Arm::new(&agent.name, &bin.name, tier).via(name);
                        let cost = self.cost_usd[t] * bin.cost_factor;
                        cells.push(Cell {
                            delegate: d,
                            chance: success[t]
                                + bin.shift[t]
                                + by_delegate[d]
                                + by_agent[a]
                                + agent_delegate[a * peers + d]
                                + agent_tier[a * 3 + t]
                                + by_cell[(contexts.len() * peers + d) * 3 + t],
                            pay: Outcome::success().cost_usd(cost).reward()?,
                            prior: Posterior::new().belief(&arm, Timestamp::UNIX_EPOCH),
                            seen: (0.0, 0.0),
                            last_day: 0.0,
                        });
                        arms.push(arm);
                    }
                }
                contexts.push((arms, cells));
            }
        }
        Ok(contexts)
    }

    fn delegate(&self, name: &str) -> Fallible<usize> {
        let place = self.delegates.iter().position(|known| known == name);
        Ok(place.ok_or_else(|| format!("`delegates` lacks {name}"))?)
    }

    pub(crate) fn play(&self, run: u64, player: Player) -> Fallible<Regret> {
        let seed = (self.seed as u64).wrapping_mul(1000).wrapping_add(run);
        let mut stream = SplitMix64(seed);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(!seed);
        let mut contexts = self.world(&mut stream)?;
        let mut drift = vec![0.0; self.delegates.len()];
        let mut posterior = Posterior::new();
        let mut regret = Regret {
            player: 0.0,
            uniform: 0.0,
        };

        for decision in 0..self.decisions {
            for change in self.changes.iter().filter(|change| change.at == decision) {
                drift[self.delegate(&change.delegate)?] += change.add;
            }
            let day = f64::from(decision) * self.days / f64::from(self.decisions);
            let elapsed = SignedDuration::try_from_secs_f64(day * 86_400.0)?;
            let now = Timestamp::UNIX_EPOCH.checked_add(elapsed)?;
            let agent = stream.weighted(self.agents.iter().map(|it| it.weight));
            let bin = stream.weighted(self.bins.iter().map(|it| it.weight));
            let luck = stream.unit();
            let (arms, cells) = &mut contexts[agent * self.bins.len() + bin];

            let picked = match player {
                Player::Library(policy) => {
                    let choice = posterior.pick(arms, policy, now, random.random())?;
                    arms.iter().position(|arm| arm == choice.arm())
                }
                Player::Baseline => largest_draw(cells, day, &mut random)?,
            };
            let picked = picked.ok_or("an agent has no delegates")?;
            let chance = |cell: &Cell| (cell.chance + drift[cell.delegate]).clamp(0.02, 0.98);
            let worth = |cell: &Cell| chance(cell) * cell.pay;
            let best = cells.iter().map(worth).fold(0.0, f64::max);
            regret.player += best - worth(&cells[picked]);
            regret.uniform += best - cells.iter().map(worth).sum::<f64>() / cells.len() as f64;

            let cell = &mut cells[picked];
            let reward = if luck < chance(cell) { cell.pay } else { 0.0 };
            match player {
                Player::Library(_) => posterior.update(&arms[picked], reward, now)?,
                Player::Baseline => {
                    cell.seen = (cell.seen.0 + reward, cell.seen.1 + 1.0 - reward);
                    cell.last_day = day;
                }
            }
        }
        Ok(regret)
    }
}

fn largest_draw(
    cells: &[Cell],
    day: f64,
    random: &mut Xoshiro256PlusPlus,
) -> Fallible<Option<usize>> {
    let mut draws: Vec<f64> = Vec::new();
    for Cell {
        prior,
        seen,
        last_day,
        ..
    } in cells
    {
        let kept = 0.988f64.powf(day - last_day);
        draws.push(Beta::new(prior.0 + kept * seen.0, prior.1 + kept * seen.1)?.sample(random));
    }
    Ok((0..draws.len()).max_by(|a, b| draws[*a].total_cmp(&draws[*b])))
}
