use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use crate::error::named;
use crate::{Agent, Error, Policy};

const KEYS: [&str; 4] = [
    "adaptive_mode",
    "bandit_policy",
    "cache_ttl_seconds",
    "tier_overrides",
];

/// Whether work is routed by the bandit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AdaptiveMode {
    /// Tiers come from settings and front matter.
    #[default]
    Static,
    /// The same, as far as tiers go.
    Hedge,
    /// The bandit picks, and learns from outcomes.
    Full,
}

impl AdaptiveMode {
    /// Its name in settings.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            AdaptiveMode::Static => "static",
            AdaptiveMode::Hedge => "hedge",
            AdaptiveMode::Full => "full",
        }
    }
}

/// The routing settings of a `budget.json`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// `adaptive_mode`.
    pub adaptive_mode: AdaptiveMode,
    /// `bandit_policy`.
    pub policy: Policy,
    /// `tier_overrides`: agent to tier.
    pub tier_overrides: BTreeMap<String, String>,
    /// `cache_ttl_seconds`: the life of a cache entry that does not state its own.
    pub cache_ttl_seconds: u64,
    warnings: Vec<String>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            adaptive_mode: AdaptiveMode::default(),
            policy: Policy::default(),
            tier_overrides: BTreeMap::new(),
            cache_ttl_seconds: 3600,
            warnings: Vec::new(),
        }
    }
}

impl Settings {
    /// Reads the file, which may be missing. One that does not parse is an error; a value that
    /// cannot be used gives a warning and its default.
    pub fn load(path: &Path) -> Result<Settings, Error> {
        let mut settings = Settings::default();
        for (key, value) in crate::posterior_file::read_object(path)? {
            if let Err(problem) = settings.set(&key, &value) {
                let warning = format!("{}: ignoring `{key}`: {problem}", path.display());
                settings.warnings.push(warning);
            }
        }
        Ok(settings)
    }

    /// What the user should be told about the file.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), Error> {
        use AdaptiveMode::{Full, Hedge, Static};
        let text = || {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        let expected = |what: &str, found: &Value| Error::Invalid(format!("{found} is not {what}"));
        match key {
            _ if value.is_null() => {}
            "adaptive_mode" => {
                self.adaptive_mode = named(&text(), &[Static, Hedge, Full], AdaptiveMode::as_str)?;
            }
            "bandit_policy" => self.policy = text().parse()?,
            "cache_ttl_seconds" => {
                let seconds = value.as_f64().filter(|seconds| *seconds >= 0.0);
                self.cache_ttl_seconds =
                    seconds.ok_or_else(|| expected("a duration", value))? as u64;
            }
            "tier_overrides" => {
                let table = value
                    .as_object()
                    .ok_or_else(|| expected("an object", value))?;
                let mut outcome = Ok(());
                for (agent, tier) in table.iter().filter(|(_, tier)| !tier.is_null()) {
                    match tier.as_str().map(str::trim).filter(|it| !it.is_empty()) {
                        Some(tier) => {
                            _ = self
                                .tier_overrides
                                .insert(agent.clone(), tier.to_lowercase())
                        }
                        None => outcome = Err(expected(&format!("a tier for {agent}"), tier)),
                    }
                }
                return outcome;
            }
            _ => {
                let mut keys = KEYS.into_iter();
                if let Some(meant) = keys.find(|it| gdd_files::screen::is_misspelling(key, it)) {
                    return Err(Error::Invalid(format!("it must be spelt `{meant}`")));
                }
            }
        }
        Ok(())
    }

    /// The tier that an agent is pinned to, and the setting that pins it.
    pub(crate) fn pinned<'a>(&'a self, agent: &'a Agent) -> Option<(&'a str, &'static str)> {
        let mut overrides = self.tier_overrides.iter();
        let by_project =
            overrides.find(|(name, _)| name.to_lowercase() == agent.name().to_lowercase());
        let by_project = by_project.map(|(_, tier)| (tier.as_str(), "tier_overrides"));
        by_project.or(agent.tier_override().map(|tier| (tier, "tier_override")))
    }
}
