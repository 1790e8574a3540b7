//! How long each model has taken, and the limits that follow: the format of `latency.json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::session_folder::{VERSION, read_json, write_json};
use crate::{Effort, Error, Model};

const FILE: &str = "latency.json";
const KEPT: usize = 100;
const ENOUGH: usize = 10;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Latencies {
    version: u32,
    /// The last calls in milliseconds, oldest first, by [`key`].
    samples: BTreeMap<String, Vec<u64>>,
}

pub(crate) fn key(provider: &str, model: Option<&Model>, effort: Effort) -> String {
    format!(
        "{provider}/{}/{effort}",
        model.map_or("", |model| &model.id)
    )
}

impl Latencies {
    /// The figures are only a guide, so a file that cannot be read counts as empty.
    pub(crate) fn load(archive: &Path) -> Latencies {
        read_json(&archive.join(FILE))
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    pub(crate) fn record(archive: &Path, samples: Vec<(String, u64)>) -> Result<(), Error> {
        let (path, lock) = (archive.join(FILE), archive.join("latency.lock"));
        let _lock = gdd_files::Lock::acquire(&lock).map_err(Error::io(&lock))?;
        let mut all: Latencies = match read_json(&path) {
            Err(Error::Damaged { .. }) => Latencies::default(),
            stored => stored?.unwrap_or_default(),
        };
        all.version = VERSION;
        for (key, millis) in samples {
            let kept = all.samples.entry(key).or_default();
            kept.push(millis);
            kept.drain(..kept.len().saturating_sub(KEPT));
        }
        write_json(&path, &all)
    }

    /// The learned limit, else the model's cold-start value, else `None`.
    pub(crate) fn limit(
        &self,
        provider: &str,
        model: Option<&Model>,
        effort: Effort,
    ) -> Option<Duration> {
        let mut samples = self
            .samples
            .get(&key(provider, model, effort))
            .cloned()
            .unwrap_or_default();
        if samples.len() < ENOUGH {
            let cold = Duration::from_millis(model?.cold_start_ms?);
            return Some(if effort >= Effort::High {
                cold * 2
            } else {
                cold
            });
        }
        samples.sort_unstable();
        let p99 = samples[(samples.len() * 99).div_ceil(100) - 1];
        Some(Duration::from_millis(
            (p99.saturating_mul(5) / 4 + 5_000).min(600_000),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_is_cold_then_learned_from_the_last_hundred() {
        let folder = tempfile::tempdir().unwrap();
        let model = Model::new("m").with_cold_start(Duration::from_secs(60));
        let after = |count: usize, millis: u64| {
            let samples = vec![(key("p", Some(&model), Effort::High), millis); count];
            Latencies::record(folder.path(), samples).unwrap();
            Latencies::load(folder.path())
                .limit("p", Some(&model), Effort::High)
                .unwrap()
                .as_secs()
        };
        assert_eq!(after(9, 900_000), 120);
        assert_eq!(after(1, 900_000), 600);
        assert_eq!(after(99, 8_000), 15);
        assert_eq!(
            Latencies::load(folder.path()).limit("p", None, Effort::High),
            None
        );
    }
}
