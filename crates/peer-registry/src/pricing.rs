//! What tokens cost: at the user's prices, else at the vendor's list prices.

use serde::Deserialize;

use crate::{Peer, Price, Usage};

/// When the catalog's list prices were last compared with their sources.
pub const LIST_PRICES_DATE: &str = "2026-12-30";

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListPrice {
    usual: Price,
    /// The price of every token in a call that reads more than this many.
    long: Option<(u64, Price)>,
}

impl ListPrice {
    fn of(&self, usage: Usage) -> f64 {
        let long = self.long.filter(|(most, _)| usage.input_tokens > *most);
        long.map_or(self.usual, |(_, price)| price).of(usage)
    }
}

pub(crate) struct Cost {
    pub(crate) usd: f64,
    pub(crate) is_from_list: bool,
}

impl Peer {
    /// What a call of this size would cost in US dollars, at the user's [price](Peer::price) or else
    /// the vendor's list price. `None` if there is neither.
    pub fn cost_of(&self, input_tokens: u64, output_tokens: u64) -> Option<f64> {
        let usage = Usage {
            input_tokens,
            output_tokens,
            cached_tokens: None,
        };
        self.cost(None, usage).map(|cost| cost.usd)
    }

    /// `answered` is the model that the peer says answered.
    pub(crate) fn cost(&self, answered: Option<&str>, usage: Usage) -> Option<Cost> {
        let own = self.price_of(answered).map(|price| price.of(usage));
        let listed = || {
            let mut models = answered.into_iter().chain(self.model());
            let price = models.find_map(|model| self.definition().list_prices.get(model))?;
            Some(price.of(usage))
        };
        Some(Cost {
            usd: own.or_else(listed)?,
            is_from_list: own.is_none(),
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::{Registry, Settings};

    fn registry(settings: &str) -> Registry {
        let settings: Settings = serde_json::from_str(settings).unwrap();
        Registry::new([("PATH", "")], &settings).unwrap()
    }

    #[test]
    fn each_model_of_the_catalog_has_a_list_price() {
        for peer in registry("{}").peers() {
            let definition = peer.definition();
            let mut models: Vec<_> = definition.aliases.values().map(|alias| &alias.id).collect();
            models.sort();
            models.dedup();
            assert_eq!(models, Vec::from_iter(definition.list_prices.keys()));
        }
    }

    #[test]
    fn the_users_price_comes_first_and_a_list_price_is_only_its_vendors() {
        let registry = registry(
            r#"{"prices": {"gpt-5.4-mini": {"input": 1, "output": 1}},
                "peers": {"own": {"kind": "openai", "base_url": "http://127.0.0.1:1"}}}"#,
        );
        let cost = |spec, input| registry.peer(spec).unwrap().cost_of(input, 1_000_000);
        assert_eq!(cost("openai", 200_000), Some(10.4));
        assert_eq!(cost("openai", 300_000), Some(16.2));
        assert_eq!(cost("openai:small", 1_000_000), Some(2.0));
        for unpriced in ["own:gpt-6.2-sol", "codex:gpt-6.2-sol", "openai:other"] {
            assert_eq!(cost(unpriced, 1), None, "{unpriced}");
        }
    }
}
