//! Hands an agent's work to the peer in its `delegate_to`, and tells the bandit how that went.

use gdd_bandit::{AdaptiveMode, Agent, Bandit, Decision, Delegation, LOCAL, Outcome, Settings};
use gdd_peer_registry::{Answer, Effort, ErrorClass, ModelClass, Peer, Request};
use jiff::Timestamp;

use super::{NoPeer, Peers};
use crate::Error;

/// An agent's work, placed with a peer at a tier.
#[derive(Debug, Clone)]
#[doc(alias = "delegation")]
pub struct Assignment {
    peer: Peer,
    decision: Decision,
}

impl Peers {
    /// Places an agent's work. [`Error::NoPeer`] says why it should be done locally.
    ///
    /// The peer is the one that the agent names, and never another. In `full` mode the bandit picks
    /// the tier. It may also keep the work local, but only once local outcomes have been recorded
    /// for this agent: gdd cannot see those, and would otherwise go on trying an arm that never learns.
    pub fn assign(
        &self,
        agent: &Agent,
        bandit: &mut Bandit,
        settings: &Settings,
    ) -> Result<Assignment, Error> {
        let peer = self.delegate_of(agent)?;
        peer.ready().map_err(|reason| local(agent, reason))?;
        let mut request = gdd_bandit::Request::new(agent).delegate(peer.name());
        if peer.fallbacks().is_empty() {
            // With one model, the tiers would be three names for the same thing.
            request = request.tier(agent.default_tier());
        }
        if settings.adaptive_mode == AdaptiveMode::Full && has_local_outcomes(agent, bandit) {
            request = request.delegate(LOCAL);
        }
        let decision = bandit.decide(&request, settings, Timestamp::now())?;
        let (arm, name) = (decision.arm(), agent.name());
        if arm.delegate().is_none() {
            let reason = format!(
                "the bandit prefers local work at tier {tier}; record its outcome with \
                 `gdd bandit update --agent {name} --bin {} --tier {tier} --reward R`",
                arm.bin(),
                tier = arm.tier(),
            );
            return Err(local(agent, reason).into());
        }
        let class = if arm.tier() == "haiku" {
            ModelClass::Small
        } else {
            ModelClass::Main
        };
        let peer = peer.with_class(class);
        Ok(Assignment { peer, decision })
    }

    /// The delegates to choose among when none are named: local work and the agent's own peer, or
    /// none if that peer is not enabled.
    pub fn default_delegates(&self, agent: &Agent) -> Vec<String> {
        let both = |peer: Peer| vec![LOCAL.to_owned(), peer.name().to_owned()];
        self.delegate_of(agent).map(both).unwrap_or_default()
    }

    /// The peer in an agent's `delegate_to`, if it is enabled, whether or not it is ready.
    pub fn delegate_of(&self, agent: &Agent) -> Result<Peer, NoPeer> {
        let (name, role) = match agent.delegation() {
            Delegation::To { peer, role, .. } => (peer, role),
            Delegation::Never => return Err(local(agent, "its `delegate_to` is `none`")),
            _ => return Err(local(agent, "it has no `delegate_to`")),
        };
        // One of the user's own peers may have a dash in its name.
        let whole = format!("{name}-{role}");
        let mut splits = whole
            .match_indices('-')
            .map(|(n, _)| (&whole[..n], &whole[n + 1..]));
        let (name, role) = splits
            .find(|(name, _)| self.named(name).is_ok())
            .unwrap_or((name, role));
        let peer = self
            .permitted(name)
            .map_err(|reason| local(agent, reason))?;
        Ok(if role.is_empty() {
            peer
        } else {
            peer.with_role(role)
        })
    }
}

fn local(agent: &Agent, reason: impl ToString) -> NoPeer {
    NoPeer::Local {
        agent: agent.name().to_owned(),
        reason: reason.to_string(),
    }
}

fn has_local_outcomes(agent: &Agent, bandit: &mut Bandit) -> bool {
    let (now, untried) = (Timestamp::now(), gdd_bandit::Posterior::new());
    // Damage is dealt with by the pick that follows.
    let posterior = bandit.load().unwrap_or_default();
    posterior
        .status()
        .iter()
        .map(|status| &status.arm)
        .any(|arm| {
            arm.agent() == agent.name()
                && arm.delegate().is_none()
                && posterior.belief(arm, now) != untried.belief(arm, now)
        })
}

impl Assignment {
    /// The peer, with the tier's model if it has several.
    pub fn peer(&self) -> &Peer {
        &self.peer
    }

    /// The tier, and what settled it.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// The request with the tier's effort.
    pub fn shape(&self, request: Request) -> Request {
        match self.decision.arm().tier() {
            "opus" => request.effort(Effort::High),
            _ => request,
        }
    }

    /// As [`Assignment::record`], but a call that the budget refused is not held against the peer.
    pub fn record_call(
        &self,
        outcome: Result<&Answer, &gdd_peer_registry::Error>,
        bandit: &mut Bandit,
    ) -> Result<(), Error> {
        match outcome {
            Err(error) if error.class() == ErrorClass::Budget => Ok(()),
            _ => self.record(outcome.ok(), bandit),
        }
    }

    /// Records the outcome, if the bandit made the choice. Only a whole answer is a success.
    pub fn record(&self, answer: Option<&Answer>, bandit: &mut Bandit) -> Result<(), Error> {
        let outcome = match answer.filter(|answer| !answer.is_truncated()) {
            Some(answer) => Outcome::success().cost_usd(answer.cost_usd().unwrap_or(0.0)),
            None => Outcome::failure(),
        };
        Ok(bandit.record(&self.decision, outcome, Timestamp::now())?)
    }
}
