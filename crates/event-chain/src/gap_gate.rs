use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::Error;
use crate::clusters::HEADING;

/// When recurring gaps are worth acting on.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct GapRule {
    /// `K`: how many clusters must be stable.
    pub clusters: u64,
    /// `M`: how many cycles running a stable cluster is seen in.
    pub cycles: u64,
    /// A stable cluster's Beta(present + 1, absent + 1) has a standard deviation under this.
    pub stddev_threshold: f64,
}

impl Default for GapRule {
    fn default() -> GapRule {
        GapRule::from_settings(&Value::Null)
    }
}

impl GapRule {
    /// Reads `K` (3), `M` (10) and `stddev_threshold` (0.05). A bad value takes its default.
    pub fn from_settings(settings: &Value) -> GapRule {
        let number = |key: &str| settings.get(key)?.as_f64().filter(|it| *it > 0.0);
        let whole = |key: &str| {
            number(key)
                .filter(|it| it.fract() == 0.0)
                .map(|it| it as u64)
        };
        GapRule {
            clusters: whole("K").unwrap_or(3),
            cycles: whole("M").unwrap_or(10),
            stddev_threshold: number("stddev_threshold")
                .filter(|it| *it <= 1.0)
                .unwrap_or(0.05),
        }
    }
}

/// Whether enough gaps have kept coming back. It only informs: nothing is switched on by it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GapGate {
    /// Enough clusters are stable.
    pub crossed: bool,
    /// Which ones are, sorted.
    pub stable_cluster_ids: Vec<String>,
    /// How many cycles were looked at.
    pub cycles_observed: u64,
}

/// Which clusters each cycle saw.
#[derive(Debug, Clone, Default)]
pub struct GapHistory {
    cycles: u64,
    clusters: BTreeMap<String, Presence>,
}

#[derive(Debug, Clone, Default)]
struct Presence {
    cycles: u64,
    last_seen: u64,
    run: u64,
    longest_run: u64,
}

impl GapHistory {
    /// Reads each Markdown file of a folder as one cycle, in the order of their names, with
    /// `cycle-9` before `cycle-10`. A missing folder has no cycles.
    pub fn load(folder: &Path) -> Result<GapHistory, Error> {
        let mut history = GapHistory::default();
        let entries = match std::fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(history),
            entries => entries.map_err(Error::io(folder))?,
        };
        let mut files = Vec::new();
        for entry in entries {
            let path = entry.map_err(Error::io(folder))?.path();
            if path
                .extension()
                .is_some_and(|it| it.eq_ignore_ascii_case("md"))
                && path.is_file()
            {
                files.push(path);
            }
        }
        files.sort_by_cached_key(|path| (natural_order(path), path.clone()));
        for path in files {
            let bytes = std::fs::read(&path).map_err(Error::io(&path))?;
            // Ids are ASCII, so prose in some other encoding does no harm.
            let text = gdd_files::decode(&bytes);
            history.add_cycle(&text.unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into()));
        }
        Ok(history)
    }

    /// Adds the next cycle from its reflection, which may hold the table of
    /// [`Gaps::to_markdown`](crate::Gaps::to_markdown).
    pub fn add_cycle(&mut self, reflection: &str) {
        self.cycles += 1;
        for id in cluster_ids(reflection) {
            let seen = self.clusters.entry(id.to_owned()).or_default();
            seen.run = if seen.last_seen + 1 == self.cycles {
                seen.run + 1
            } else {
                1
            };
            seen.longest_run = seen.longest_run.max(seen.run);
            seen.last_seen = self.cycles;
            seen.cycles += 1;
        }
    }

    /// Judges the history by a rule.
    pub fn gate(&self, rule: &GapRule) -> GapGate {
        let stable = self.clusters.iter().filter(|(_, seen)| {
            let (alpha, sum) = (seen.cycles as f64 + 1.0, self.cycles as f64 + 2.0);
            let stddev = (alpha * (sum - alpha) / (sum * sum * (sum + 1.0))).sqrt();
            seen.longest_run >= rule.cycles && stddev < rule.stddev_threshold
        });
        let stable_cluster_ids: Vec<String> = stable.map(|(id, _)| id.clone()).collect();
        GapGate {
            crossed: stable_cluster_ids.len() as u64 >= rule.clusters,
            stable_cluster_ids,
            cycles_observed: self.cycles,
        }
    }
}

fn cluster_ids(reflection: &str) -> BTreeSet<&str> {
    let mut in_section = false;
    let rows = reflection.lines().map(str::trim).filter(|line| {
        if line.starts_with('#') {
            in_section = line
                .trim_matches(['#', ' ', '\t'])
                .eq_ignore_ascii_case(HEADING);
        }
        in_section
    });
    rows.filter_map(|row| {
        let mut cells = row.trim_start_matches('|').split('|');
        let id = cells.next()?.trim().trim_matches('`');
        let has_size = cells.next()?.trim().parse::<u64>().is_ok();
        (has_size && !id.is_empty()).then_some(id)
    })
    .collect()
}

/// The file's name with each number padded, so that numbers sort by value.
fn natural_order(path: &Path) -> Vec<u8> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let mut key = Vec::new();
    for run in name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run.iter().all(u8::is_ascii_digit) {
            key.resize(key.len() + 20usize.saturating_sub(run.len()), b'0');
        }
        key.extend(run);
    }
    key
}
