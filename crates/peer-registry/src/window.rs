//! How many tokens a model has room for.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Deserialize;

use crate::{Kind, Model, Peer};

pub(crate) const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

/// The start of a model's id, and its window. The first match counts.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Windows(Vec<(String, u64)>);

impl Windows {
    fn of(&self, model: &str) -> Option<u64> {
        // Routers write `anthropic/claude-x`, and Bedrock writes `us.anthropic.claude-x`.
        let id = model.rsplit('/').next()?.rsplit("anthropic.").next()?;
        let id = id.to_lowercase();
        let found = self.0.iter().find(|(start, _)| id.starts_with(start));
        found.map(|(_, tokens)| *tokens)
    }
}

/// The lists of models that have been fetched, by peer.
#[derive(Default)]
pub(crate) struct Listings(Mutex<BTreeMap<String, Vec<Model>>>);

impl Listings {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Vec<Model>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Peer {
    /// How many tokens the model has room for: the user's setting, else the catalog's figure, else
    /// what [`Peer::look_up_context_tokens`] has found.
    pub fn context_tokens(&self) -> Option<u64> {
        let own = self.definition().own_context_tokens;
        own.or_else(|| self.catalog_window())
            .or_else(|| self.window_in(self.shared.listings.lock().get(self.name())?))
    }

    /// Like [`Peer::context_tokens`], but an unknown model is first looked up in the vendor's list,
    /// if that gives windows. The wait is at most ten seconds, and the registry keeps the list.
    pub async fn look_up_context_tokens(&self) -> Option<u64> {
        let listings = &self.shared.listings;
        let is_worth_asking = self.definition().api.lists_windows
            && self.context_tokens().is_none()
            && !listings.lock().contains_key(self.name());
        if is_worth_asking && let Ok(listed) = self.models(LISTING_TIMEOUT).await {
            listings.lock().insert(self.name().to_owned(), listed);
        }
        self.context_tokens()
    }

    fn catalog_window(&self) -> Option<u64> {
        let definition = self.definition();
        let Some(model) = self.model() else {
            return definition.context_tokens;
        };
        // A local model's window is whatever its server was started with, whatever its name.
        let is_local = self.kind() == Kind::Ollama || self.name() == "llamacpp";
        let hosted = self.shared.windows.of(model).filter(|_| !is_local);
        let tokens = definition.windows.of(model).or(hosted)?;
        Some(tokens.min(definition.context_tokens.unwrap_or(tokens)))
    }

    pub(crate) fn window_in(&self, listed: &[Model]) -> Option<u64> {
        let entry = match (self.model(), listed) {
            (None, [only]) => only,
            (model, _) => listed.iter().find(|entry| Some(&*entry.id) == model)?,
        };
        entry.context_tokens.filter(|tokens| *tokens > 0)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Registry, Settings};

    fn window(spec: &str) -> Option<u64> {
        let registry = Registry::new([("PATH", "")], &Settings::default()).unwrap();
        registry.peer(spec).unwrap().context_tokens()
    }

    #[test]
    fn each_alias_of_the_catalog_has_a_window() {
        let registry = Registry::new([("PATH", "")], &Settings::default()).unwrap();
        for peer in registry.peers() {
            for alias in peer.definition().aliases.keys() {
                let spec = format!("{}:{alias}", peer.name());
                assert!(window(&spec) > Some(128_000), "{spec}");
            }
        }
    }

    #[test]
    fn a_named_model_has_its_own_window_within_its_programs() {
        for (spec, tokens) in [
            ("anthropic:claude-opus-5-5", Some(1_000_000)),
            ("anthropic:us.anthropic.claude-haiku-4-5", Some(200_000)),
            ("openai:gpt-6.3-astra", Some(922_000)),
            ("openai:gpt-5.4-mini", Some(272_000)),
            ("openrouter:x-ai/grok-4.7", Some(500_000)),
            ("claude", Some(1_000_000)),
            ("claude:opus", Some(1_000_000)),
            ("copilot:claude-opus-5-5", Some(110_000)),
            ("codex:a-local-model", None),
            ("ollama:gpt-oss-20b", None),
            ("ollama:claude-opus-5-distilled", None),
        ] {
            assert_eq!(window(spec), tokens, "{spec}");
        }
    }
}
