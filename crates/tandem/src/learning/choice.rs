//! Who reviews under `auto`: the bandit's pick among those of another vendor than the proposer.

use std::sync::atomic::{AtomicU64, Ordering};

use gdd_review_broker::History;
use jiff::Timestamp;

use super::{Learner, rewards};
use crate::{Error, Peers};

pub(crate) struct Chooser {
    learner: Learner,
    peers: Peers,
    next_seed: AtomicU64,
}

impl Chooser {
    pub(crate) fn new(learner: Learner, peers: Peers, seed: Option<u64>) -> Chooser {
        Chooser {
            learner,
            peers,
            next_seed: seed.unwrap_or_else(gdd_bandit::random_seed).into(),
        }
    }

    /// The place among `names` of the one to ask next.
    pub(crate) fn choose(&self, history: &History, names: &[&str]) -> usize {
        let own = self.vendor_of_proposer(&history.review.identity.agent_type);
        let mut candidates = names.to_vec();
        candidates.retain(|name| own.is_none() || self.vendor(name) != own);
        if candidates.is_empty() {
            candidates = names.to_vec();
        }
        let chosen = self.pick(history, &candidates).unwrap_or_else(|error| {
            (self.learner.warn).say(format!("reviewers are taken in order for now: {error}"));
            0
        });
        let chosen = candidates.get(chosen);
        names
            .iter()
            .position(|name| Some(name) == chosen)
            .unwrap_or(0)
    }

    fn pick(&self, history: &History, names: &[&str]) -> Result<usize, Error> {
        // Such as that the last reviewer has just failed.
        self.learner.catch_up();
        let project = &self.learner.project;
        let arm = |name: &&str| rewards::arm(history, history.proposal(), name);
        let arms: Vec<_> = names.iter().map(arm).collect();
        let policy = project.routing_settings()?.policy;
        let seed = self.next_seed.fetch_add(1, Ordering::Relaxed);
        let (mut bandit, now) = (project.bandit()?, Timestamp::now());
        let choice = bandit.edit(now, |posterior| posterior.pick(&arms, policy, now, seed));
        (bandit.take_warnings().iter()).for_each(|warning| self.learner.warn.say(warning));
        let choice = choice?;
        Ok(arms.iter().position(|arm| arm == choice.arm()).unwrap_or(0))
    }

    fn vendor(&self, name: &str) -> Option<String> {
        Some(self.peers.named(name).ok()?.family().to_owned())
    }

    /// An agent type is a peer's name, or holds one, as `claude-code` and `codex_cli` do.
    fn vendor_of_proposer(&self, agent_type: &str) -> Option<String> {
        let agent_type = agent_type.trim().to_lowercase();
        let words = agent_type.split(|c: char| !c.is_alphabetic());
        let mut names = std::iter::once(agent_type.as_str()).chain(words);
        // The agents that `gdd init --gsd` sets up run in Claude Code.
        let fallback = || {
            self.vendor("claude")
                .filter(|_| agent_type.starts_with("gsd-"))
        };
        names.find_map(|name| self.vendor(name)).or_else(fallback)
    }
}
