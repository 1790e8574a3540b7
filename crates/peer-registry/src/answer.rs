use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What a peer said.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Answer {
    pub(crate) text: String,
    pub(crate) model: Option<String>,
    pub(crate) usage: Option<Usage>,
    pub(crate) cost_usd: Option<f64>,
    pub(crate) cost_is_estimate: bool,
    pub(crate) truncated: bool,
    pub(crate) rate_limited: bool,
    pub(crate) latency: Duration,
    pub(crate) warnings: Vec<String>,
}

impl Answer {
    /// The answer without the model's reasoning. A successful call's is never blank.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The model that the peer says answered, else the one asked for.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// The tokens spent, if the peer said.
    pub fn usage(&self) -> Option<Usage> {
        self.usage
    }

    /// The cost in US dollars, if the peer said, or the user's settings or the catalog give a price.
    pub fn cost_usd(&self) -> Option<f64> {
        self.cost_usd
    }

    /// Whether the cost comes from the list prices of [`LIST_PRICES_DATE`](crate::LIST_PRICES_DATE).
    pub fn cost_is_estimate(&self) -> bool {
        self.cost_is_estimate
    }

    /// Whether the model ran out of room before it finished.
    pub fn is_truncated(&self) -> bool {
        self.truncated
    }

    /// Whether an earlier try met a rate limit, so that a caller with several calls under way can
    /// slow down. A program's own tries count if it reports them.
    pub fn was_rate_limited(&self) -> bool {
        self.rate_limited
    }

    /// How long the call took, retries included.
    pub fn latency(&self) -> Duration {
        self.latency
    }

    /// What a user may want to be told, such as a setting that the model would not take.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// The tokens that a call spent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, cached ones included.
    pub input_tokens: u64,
    /// Tokens written, reasoning included.
    pub output_tokens: u64,
    /// How much of the input came from a cache, if the peer said.
    pub cached_tokens: Option<u64>,
}

impl Usage {
    /// Some servers write zeros when they have not counted.
    pub(crate) fn new(
        input: Option<u64>,
        output: Option<u64>,
        cached: Option<u64>,
    ) -> Option<Usage> {
        let usage = Usage {
            input_tokens: input?,
            output_tokens: output?,
            cached_tokens: cached,
        };
        (usage.input_tokens > 0 || usage.output_tokens > 0).then_some(usage)
    }

    /// Anthropic counts cached input apart from the rest.
    pub(crate) fn from_anthropic(usage: &serde_json::Value) -> Option<Usage> {
        let count = |key: &str| usage[key].as_u64();
        let cached = count("cache_read_input_tokens");
        let input = plus(
            plus(count("input_tokens"), cached),
            count("cache_creation_input_tokens"),
        );
        Usage::new(input, count("output_tokens"), cached)
    }
}

/// A count, with another part that may be absent.
pub(crate) fn plus(count: Option<u64>, part: Option<u64>) -> Option<u64> {
    Some(count?.saturating_add(part.unwrap_or(0)))
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Price {
    /// For tokens read.
    pub input: f64,
    /// For tokens written.
    pub output: f64,
    /// For tokens read from a cache, if they cost less.
    pub cached: Option<f64>,
}

impl Price {
    /// What this usage costs, in US dollars.
    pub(crate) fn of(&self, usage: Usage) -> f64 {
        let cached = usage.cached_tokens.unwrap_or(0).min(usage.input_tokens);
        let fresh = usage.input_tokens - cached;
        (fresh as f64 * self.input
            + cached as f64 * self.cached.unwrap_or(self.input)
            + usage.output_tokens as f64 * self.output)
            / 1e6
    }
}

/// One entry of an API's list of models.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Model {
    /// What to write after `NAME:`.
    pub id: String,
    /// When it is to be retired, in the vendor's words, if that has been announced.
    pub retires: Option<String>,
    /// Its context window, if the list gives one.
    pub context_tokens: Option<u64>,
}
