//! Who derives the peer cards, and asking them.

use std::time::Duration;

use gdd_peer_cards::{ModelSize, Prompt, Reply};
use gdd_peer_registry::{Answer, Effort, Kind, ModelClass, Peer, Request};

use crate::{NoPeer, Peers};

/// A peer that is ready to be asked one prompt of [`gdd_peer_cards`], at the size that it calls for.
#[derive(Debug)]
pub struct Deriver<'a> {
    peer: Peer,
    prompt: &'a Prompt,
}

impl<'a> Deriver<'a> {
    /// The peer that the user named, as `NAME` or `NAME:MODEL`. A named model is kept.
    pub fn named(peers: &Peers, spec: &str, prompt: &'a Prompt) -> Result<Deriver<'a>, NoPeer> {
        Deriver::sized(peers, peers.named(spec)?, prompt)
    }

    /// The cheapest enabled peer that is installed or has its key.
    ///
    /// Known costs come first, lowest first: the user's prices, and nothing for a local server.
    /// Then come peers with a small model, then the rest. The allowlist's order breaks ties.
    pub fn cheapest(peers: &Peers, prompt: &'a Prompt) -> Result<Deriver<'a>, NoPeer> {
        let mut ranked = Vec::new();
        for peer in peers.require_enabled()? {
            let deriver = Deriver::sized(peers, peer.clone(), prompt)?;
            let needs_model = peer.kind() == Kind::Ollama && peer.model().is_none();
            let unusable = peer.ready().is_err() || needs_model;
            let has_no_small_model =
                peer.kind() != Kind::ClaudeCode && deriver.peer.model_alias().is_none();
            let cost = deriver.cost().unwrap_or(f64::INFINITY);
            ranked.push((unusable, cost, has_no_small_model, deriver));
        }
        // If none is usable, asking the first explains why.
        let best = ranked
            .into_iter()
            .min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(a.2.cmp(&b.2)));
        best.map(|(.., deriver)| deriver)
            .ok_or(NoPeer::NoneEnabled {
                detected: Vec::new(),
                unconfirmed: Vec::new(),
            })
    }

    fn sized(peers: &Peers, peer: Peer, prompt: &'a Prompt) -> Result<Deriver<'a>, NoPeer> {
        let (class, claude_alias) = match prompt.model() {
            ModelSize::Small => (ModelClass::Small, "haiku"),
            ModelSize::Large => (ModelClass::Main, "opus"),
            _ => (ModelClass::Main, "sonnet"),
        };
        let peer = if peer.kind() == Kind::ClaudeCode && peer.model().is_none() {
            peers.named(&format!("{}:{claude_alias}", peer.name()))?
        } else {
            peer.with_class(class)
        };
        Ok(Deriver {
            peer: peer.with_role("derive"),
            prompt,
        })
    }

    /// In millionths of a dollar, if the reply is as long as it may be.
    fn cost(&self) -> Option<f64> {
        let priced = self.peer.price().map(|price| {
            self.prompt.estimated_tokens() as f64 * price.input
                + Prompt::OUTPUT_TOKENS as f64 * price.output
        });
        let is_local = self.peer.kind() == Kind::Ollama || self.peer.name() == "llamacpp";
        priced.or(is_local.then_some(0.0))
    }

    /// Who will be asked.
    pub fn peer(&self) -> &Peer {
        &self.peer
    }

    /// Asks, in an empty folder. Returns the reply to merge, and the answer that it was read from.
    pub async fn ask(
        &self,
        timeout: Duration,
    ) -> Result<(Reply, Answer), gdd_peer_registry::Error> {
        // Reasoning counts against an output cap, so the cap is left at the peer's usual one.
        let mut request = Request::new(self.prompt.text()).timeout(timeout);
        if self.prompt.model() == ModelSize::Small {
            request = request.effort(Effort::Low);
        }
        let answer = self.peer.ask(&request).await?;
        let model = answer
            .model()
            .map_or_else(|| self.peer.to_string(), str::to_owned);
        let mut reply = Reply::parse(answer.text()).model(model);
        if let Some(usage) = answer.usage() {
            reply = reply.usage(usage.input_tokens, usage.output_tokens);
        }
        Ok((reply, answer))
    }
}

#[cfg(test)]
mod tests {
    use gdd_peer_cards::{Cards, Learning, Settings};
    use serde_json::{Value, json};

    use super::*;
    use crate::{ConfigFile, Project};

    fn choice(enabled: &[&str], mut user: Value, size: ModelSize) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("user.json");
        user["enabled_peers"] = json!(enabled);
        user["peers"]["own"] =
            json!({"kind": "openai", "base_url": "http://127.0.0.1:1/v1", "model": "m"});
        std::fs::write(&path, user.to_string()).unwrap();
        let keys =
            ["ANTHROPIC_API_KEY", "GROQ_API_KEY"].map(|name| (name.into(), "made-up".into()));
        let project = Project::at(folder.path()).unwrap();
        let peers = Peers::load(&project, Some(&ConfigFile::load(&path).unwrap()), keys).unwrap();

        let (cards, now) = (Cards::new(folder.path()), jiff::Timestamp::now());
        cards.record_learning(&Learning::new("Seen."), now).unwrap();
        let prompt = cards
            .inputs(now)
            .unwrap()
            .prompt(&Settings::new().model(size))
            .unwrap();
        Deriver::cheapest(&peers, &prompt)
            .unwrap()
            .peer()
            .to_string()
    }

    #[test]
    fn the_cheapest_usable_peer_is_asked_at_its_small_size() {
        let small = |enabled: &[&str], user| choice(enabled, user, ModelSize::Small);
        assert_eq!(
            small(
                &["codex", "mistral", "ollama", "own", "anthropic", "groq"],
                json!({})
            ),
            "anthropic:small"
        );
        let prices = json!({"prices": {"anthropic": {"input": 1, "output": 5}, "groq": {"input": 2, "output": 0.1}}});
        assert_eq!(
            small(&["own", "anthropic", "groq"], prices.clone()),
            "groq:8b"
        );
        assert_eq!(small(&["groq", "llamacpp"], prices), "llamacpp");
        assert_eq!(small(&["claude"], json!({})), "claude:haiku");
    }

    #[test]
    fn a_larger_size_takes_the_main_model() {
        assert_eq!(
            choice(&["anthropic"], json!({}), ModelSize::Medium),
            "anthropic"
        );
        assert_eq!(
            choice(&["claude"], json!({}), ModelSize::Large),
            "claude:opus"
        );
    }
}
