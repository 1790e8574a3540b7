use std::collections::{BTreeMap, HashSet, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::{Error, fixed};

const WINDOW: usize = 5;
const LEAST_SPREAD: f64 = 0.5;

/// What one runtime cost.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct RuntimeCost {
    /// USD, averaged over the cycles in which it ran.
    pub avg_cost_per_cycle: f64,
    /// How many those were.
    pub n_cycles: u64,
}

/// Evidence that the same agent and tier cost much less on one runtime than on another.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename = "cost_arbitrage")]
#[non_exhaustive]
#[doc(alias = "cheaper runtime")]
pub struct CostArbitrage {
    /// The agent.
    pub agent: String,
    /// The tier.
    pub tier: String,
    /// The cost on each runtime.
    pub runtimes: BTreeMap<String, RuntimeCost>,
    /// `(dearest − cheapest) / cheapest`, to three decimals: a ratio, despite its name.
    pub delta_pct: f64,
    /// What to change and what that saves, as a sentence.
    pub proposal: String,
    evidence_window: String,
}

/// The `cost.update` rows of the last five cycles of a telemetry log.
#[derive(Debug, Clone, Default)]
pub struct CostLog {
    seen: HashSet<String>,
    /// Each cycle's name, and its USD by agent, tier and runtime.
    recent: VecDeque<(String, BTreeMap<[String; 3], f64>)>,
    warnings: Vec<String>,
}

impl CostLog {
    /// Streams a JSONL file. A missing file has no rows.
    pub fn load(path: &Path) -> Result<CostLog, Error> {
        let mut log = CostLog::default();
        let file = match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(log),
            file => file.map_err(Error::io(path))?,
        };
        let mut broken = (0u64, 0);
        for (number, line) in (1u64..).zip(BufReader::new(file).split(b'\n')) {
            let line = line.map_err(Error::io(path))?;
            if let (1, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) = (number, &line[..]) {
                return Err(Error::damaged(path, "it is UTF-16; save the file as UTF-8"));
            }
            let line = String::from_utf8_lossy(&line);
            if !line.contains("cost.update") {
                continue;
            }
            match serde_json::from_str(line.trim_start_matches('\u{feff}')) {
                Ok(row) if log.add(&row) => {}
                _ => broken = (broken.0 + 1, if broken.0 == 0 { number } else { broken.1 }),
            }
        }
        if let (count @ 1.., first) = broken {
            log.warnings.push(format!(
                "{}: skipped broken or incomplete cost rows ({count}), the first on line {first}",
                path.display()
            ));
        }
        Ok(log)
    }

    /// What the user should be told about the file.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// False if this is a cost row that lacks something.
    fn add(&mut self, row: &Value) -> bool {
        row["type"] != "cost.update" || self.add_cost(row).is_some()
    }

    fn add_cost(&mut self, row: &Value) -> Option<()> {
        let name = |value: &Value| match value {
            Value::String(name) if !name.is_empty() => Some(name.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        let payload = &row["payload"];
        let runtime = [payload, row, &row["_meta"]]
            .into_iter()
            .find_map(|it| name(&it["runtime"]));
        let key = [name(&payload["agent"])?, name(&payload["tier"])?, runtime?];
        let (cycle, usd) = (name(&row["cycle"])?, payload["usd"].as_f64()?);
        if self.seen.insert(cycle.clone()) {
            self.recent.push_back((cycle.clone(), BTreeMap::new()));
            if self.recent.len() > WINDOW {
                self.recent.pop_front();
            }
        }
        if let Some((_, costs)) = self.recent.iter_mut().find(|it| it.0 == cycle) {
            *costs.entry(key).or_default() += usd;
        }
        Some(())
    }

    /// Finds each agent and tier whose dearest runtime costs over half as much again as its
    /// cheapest.
    pub fn arbitrage(&self) -> Vec<CostArbitrage> {
        let mut work: BTreeMap<_, BTreeMap<String, RuntimeCost>> = BTreeMap::new();
        for ([agent, tier, runtime], usd) in self.recent.iter().flat_map(|cycle| &cycle.1) {
            let cost = work
                .entry((agent, tier))
                .or_default()
                .entry(runtime.clone())
                .or_default();
            cost.avg_cost_per_cycle += usd;
            cost.n_cycles += 1;
        }
        for cost in work.values_mut().flat_map(BTreeMap::values_mut) {
            cost.avg_cost_per_cycle /= cost.n_cycles as f64;
        }
        let proposals = work.into_iter().filter_map(|((agent, tier), runtimes)| {
            let costs = runtimes
                .iter()
                .map(|(name, it)| (name, it.avg_cost_per_cycle));
            let (cheapest, least) = costs.clone().min_by(|a, b| a.1.total_cmp(&b.1))?;
            let (dearest, most) = costs.max_by(|a, b| a.1.total_cmp(&b.1))?;
            let spread = (most - least) / least;
            if !(least > 0.0 && spread.is_finite() && spread > LEAST_SPREAD + 1e-9) {
                return None;
            }
            Some(CostArbitrage {
                agent: agent.clone(),
                tier: tier.clone(),
                delta_pct: (spread * 1000.0).round() / 1000.0,
                proposal: format!(
                    "Run {agent} ({tier}) on {cheapest} rather than {dearest}: ${} a cycle \
                     against ${}, a saving of {}%.",
                    dollars(least),
                    dollars(most),
                    fixed((most - least) / most * 100.0, 0)
                ),
                evidence_window: format!("last_{}_cycles", self.recent.len()),
                runtimes,
            })
        });
        proposals.collect()
    }
}

fn dollars(usd: f64) -> String {
    fixed(usd, if usd < 0.1 { 4 } else { 2 })
}
