use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::posterior_file::{read_object, time};
use crate::{Agent, Agents, Class, Error, Settings, TIERS, intent};

const LONGEST_INTENT: usize = 1 << 20;

/// USD per million input and output tokens, for each of [`TIERS`].
const PRICES: [(u32, u32); 3] = [(1, 5), (3, 15), (15, 75)];

/// The program whose models the tiers stand for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Runtime {
    /// Claude Code, and any runtime without models of its own.
    #[default]
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// Qwen Code.
    Qwen,
}

impl Runtime {
    /// The first runtime whose home variable `is_set`, else Claude.
    pub fn detect(is_set: impl Fn(&str) -> bool) -> Runtime {
        let homes = [
            ("CLAUDE_CONFIG_DIR", Runtime::Claude),
            ("CODEX_HOME", Runtime::Codex),
            ("GEMINI_CONFIG_DIR", Runtime::Gemini),
            ("QWEN_CONFIG_DIR", Runtime::Qwen),
        ];
        let found = homes.into_iter().find(|(variable, _)| is_set(variable));
        found.map(|(_, runtime)| runtime).unwrap_or_default()
    }

    /// Its default model for one of [`TIERS`].
    fn model(self, tier: &str) -> Option<&'static str> {
        let models = match self {
            Runtime::Claude => ["claude-haiku-4-5", "claude-sonnet-4-6", "claude-opus-4-7"],
            Runtime::Codex => ["gpt-5-nano", "gpt-5-mini", "gpt-5"],
            Runtime::Gemini => [
                "gemini-2.5-flash-lite",
                "gemini-2.5-flash",
                "gemini-2.5-pro",
            ],
            Runtime::Qwen => ["qwen3-flash", "qwen3-plus", "qwen3-max"],
        };
        Some(models[rank(tier)?])
    }
}

fn rank(tier: &str) -> Option<usize> {
    TIERS.iter().position(|known| *known == tier)
}

/// How to run an intent.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Route {
    /// `fast`, `quick` or `full`.
    pub path: &'static str,
    /// How much work it is.
    pub complexity_class: Class,
    /// The tier of each agent that it runs.
    pub model_tier_overrides: BTreeMap<String, String>,
    /// The model of each of them, if the runtime has one for the tier.
    pub resolved_models: BTreeMap<String, Option<String>>,
    /// What their token budgets cost; `None` if the agents or a price are unknown.
    pub estimated_cost_usd: Option<f64>,
    /// `<agent>:<hash>` for each of their unexpired cache entries.
    pub cache_hits: Vec<String>,
}

impl Route {
    /// The answer when nothing matches: the full path, so that no check is skipped.
    pub fn fallback() -> Route {
        Route::of(Class::XL)
    }

    fn of(class: Class) -> Route {
        Route {
            path: match class {
                Class::S | Class::M => "fast",
                Class::L => "quick",
                Class::XL => "full",
            },
            complexity_class: class,
            model_tier_overrides: BTreeMap::new(),
            resolved_models: BTreeMap::new(),
            estimated_cost_usd: None,
            cache_hits: Vec::new(),
        }
    }
}

/// Resolves intents. It calls no model, learns nothing, and never asks whether a peer is up.
#[derive(Debug, Clone)]
#[must_use]
pub struct Router<'a> {
    agents: &'a Agents,
    settings: &'a Settings,
    runtime: Runtime,
    dry_run: bool,
    in_pipeline: bool,
    cache: Map<String, Value>,
}

impl<'a> Router<'a> {
    /// A router for Claude's models, with an empty cache.
    pub fn new(agents: &'a Agents, settings: &'a Settings) -> Router<'a> {
        Router {
            agents,
            settings,
            runtime: Runtime::default(),
            dry_run: false,
            in_pipeline: false,
            cache: Map::new(),
        }
    }

    /// Names this runtime's models.
    pub fn with_runtime(self, runtime: Runtime) -> Router<'a> {
        Router { runtime, ..self }
    }

    /// Lowers the class one step, as `--dry-run` within an intent does.
    pub fn with_dry_run(self, dry_run: bool) -> Router<'a> {
        Router { dry_run, ..self }
    }

    /// Treats `verify` and `plan` as stages of a pipeline.
    pub fn with_pipeline(self, in_pipeline: bool) -> Router<'a> {
        Router {
            in_pipeline,
            ..self
        }
    }

    /// Reads a cache manifest, which may be missing. After an error the router is still usable.
    pub fn load_cache(&mut self, manifest: &Path) -> Result<(), Error> {
        self.cache = read_object(manifest)?;
        Ok(())
    }

    /// Matches a known command, else an agent's name, else the agent whose description shares
    /// most words with the intent. `None` is a capability gap: use [`Route::fallback`].
    pub fn route(&self, intent: &str, now: Timestamp) -> Result<Option<Route>, Error> {
        if intent.trim().is_empty() {
            return Err(Error::Invalid(
                "the intent is blank; say what you want done".into(),
            ));
        }
        if intent.len() > LONGEST_INTENT {
            return Err(Error::Invalid(
                "the intent is over the limit of 1 MiB".into(),
            ));
        }
        let Some(found) = intent::resolve(intent, self.agents, self.in_pipeline) else {
            return Ok(None);
        };
        let dry_run = self.dry_run || intent.split_whitespace().any(|it| it == "--dry-run");
        let mut route = Route::of(match found.class {
            class if !dry_run => class,
            Class::XL => Class::L,
            Class::L => Class::M,
            Class::M | Class::S => Class::S,
        });

        // A look-up runs no agent and is free. Any other command with no known agent is not.
        let known = found.class == Class::S || !found.agents.is_empty();
        let mut millionths = known.then_some(0.0);
        for agent in found.agents {
            let tier = self
                .settings
                .pinned(agent)
                .map_or(agent.default_tier(), |it| it.0);
            let (name, (input, output)) = (agent.name(), agent.tokens());
            let cost = rank(tier).map(|rank| input * PRICES[rank].0 + output * PRICES[rank].1);
            millionths = millionths
                .zip(cost)
                .map(|(sum, cost)| sum + f64::from(cost));
            route.model_tier_overrides.insert(name.into(), tier.into());
            let model = self.runtime.model(tier).map(str::to_owned);
            route.resolved_models.insert(name.into(), model);
            route.cache_hits.extend(self.cache_hits(agent, now));
        }
        route.estimated_cost_usd = millionths.map(|sum| sum / 1e6);
        route.cache_hits.sort();
        Ok(Some(route))
    }

    fn cache_hits(&self, agent: &Agent, now: Timestamp) -> impl Iterator<Item = String> {
        let is_fresh = move |entry: &Value| match time(&entry["expires_at"]) {
            Some(expiry) => now < expiry,
            None => time(&entry["written_at"]).is_some_and(|written| {
                let life = entry["ttl_seconds"].as_f64();
                let life = life.unwrap_or(self.settings.cache_ttl_seconds as f64);
                now.duration_since(written).as_secs_f64() < life
            }),
        };
        let entries = self.cache.iter();
        entries
            .filter(move |(_, entry)| entry["agent"] == agent.name() && is_fresh(entry))
            .map(|(hash, _)| format!("{}:{hash}", agent.name()))
    }
}
