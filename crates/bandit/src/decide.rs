use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::{AdaptiveMode, Agent, Arm, Bandit, Bin, Choice, Delegation, Error};
use crate::{LOCAL, Outcome, Score, Settings, TIERS};

/// A piece of work that needs a tier, and perhaps a delegate.
#[derive(Debug, Clone)]
#[must_use]
pub struct Request<'a> {
    agent: &'a Agent,
    bin: Bin,
    delegates: Vec<String>,
    tiers: Vec<String>,
    any_mode: bool,
    seed: Option<u64>,
}

impl<'a> Request<'a> {
    /// Local work of unknown size.
    pub fn new(agent: &'a Agent) -> Request<'a> {
        Request {
            agent,
            bin: Bin::default(),
            delegates: Vec::new(),
            tiers: Vec::new(),
            any_mode: false,
            seed: None,
        }
    }

    /// Says how large the work is.
    pub fn bin(self, bin: Bin) -> Request<'a> {
        Request { bin, ..self }
    }

    /// Adds a delegate to choose from. Once there is one, local work is a candidate only if
    /// [`LOCAL`] is added too. An agent with `delegate_to: none` stays local regardless.
    pub fn delegate(mut self, name: &str) -> Request<'a> {
        add_once(&mut self.delegates, name);
        self
    }

    /// Adds a tier to choose from, in place of all of [`TIERS`].
    pub fn tier(mut self, name: &str) -> Request<'a> {
        add_once(&mut self.tiers, name);
        self
    }

    /// Consults the bandit whatever `adaptive_mode` says. Overrides still win.
    pub fn in_any_mode(mut self) -> Request<'a> {
        self.any_mode = true;
        self
    }

    /// Makes the choice repeatable.
    pub fn seed(mut self, seed: u64) -> Request<'a> {
        self.seed = Some(seed);
        self
    }

    fn arms(&self) -> Vec<Arm> {
        let mut delegates: Vec<&str> = self.delegates.iter().map(String::as_str).collect();
        if delegates.is_empty() || *self.agent.delegation() == Delegation::Never {
            delegates = vec![LOCAL];
        }
        let mut tiers: Vec<&str> = self.tiers.iter().map(String::as_str).collect();
        if tiers.is_empty() {
            tiers.extend(TIERS);
        }
        let local = tiers
            .iter()
            .map(|tier| Arm::new(self.agent.name(), self.bin, tier));
        let arms = local.flat_map(|arm| delegates.iter().map(move |name| arm.clone().via(name)));
        arms.collect()
    }
}

fn add_once(list: &mut Vec<String>, name: &str) {
    if list.iter().all(|known| known != name) {
        list.push(name.to_owned());
    }
}

/// What settled a [`Decision`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// `tier_overrides` or `tier_override`.
    TierOverrideBypass,
    /// The agent's default tier.
    Frontmatter,
    /// The bandit, among local arms.
    BanditPull,
    /// The bandit, among arms that include a peer's.
    BanditPullWithDelegate,
}

/// A tier and a delegate for a [`Request`]. As JSON it is `{tier, decision_log}`.
#[derive(Debug, Clone)]
pub struct Decision {
    arm: Arm,
    source: Source,
    adaptive_mode: AdaptiveMode,
    reason: String,
    choice: Option<Choice>,
}

impl Decision {
    /// The tier and delegate to use. Unless the bandit chose, the delegate is the request's first.
    pub fn arm(&self) -> &Arm {
        &self.arm
    }

    /// What settled it.
    pub fn source(&self) -> Source {
        self.source
    }

    /// Why, as a phrase.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// How the candidates scored, if the bandit was consulted.
    pub fn choice(&self) -> Option<&Choice> {
        self.choice.as_ref()
    }
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut log = json!({"source": self.source, "adaptive_mode": self.adaptive_mode});
        if self.source == Source::BanditPullWithDelegate || self.arm.delegate().is_some() {
            log["delegate"] = self.arm.delegate().unwrap_or(LOCAL).into();
        }
        for Score { arm, score, .. } in self.choice.iter().flat_map(Choice::scores) {
            let mut samples = &mut log["samples"];
            if self.source == Source::BanditPullWithDelegate {
                samples = &mut samples[arm.delegate().unwrap_or(LOCAL)];
            }
            samples[arm.tier()] = (*score).into();
        }
        log["reason"] = self.reason.as_str().into();
        json!({"tier": self.arm.tier(), "decision_log": log}).serialize(serializer)
    }
}

impl Bandit {
    /// Takes the first of: the project's override, the agent's override, the bandit's pick (in
    /// `full` mode), and the agent's default tier. Only a pick touches the file.
    pub fn decide(
        &mut self,
        request: &Request<'_>,
        settings: &Settings,
        now: Timestamp,
    ) -> Result<Decision, Error> {
        let (agent, arms, adaptive_mode) = (request.agent, request.arms(), settings.adaptive_mode);
        arms.iter().try_for_each(Arm::check)?;
        let first_delegate = arms.first().and_then(Arm::delegate).unwrap_or(LOCAL);
        let settled = |tier: &str, source: Source, reason: String| Decision {
            arm: Arm::new(agent.name(), request.bin, tier).via(first_delegate),
            source,
            adaptive_mode,
            reason,
            choice: None,
        };
        if let Some((tier, setting)) = settings.pinned(agent) {
            return Ok(settled(
                tier,
                Source::TierOverrideBypass,
                format!("pinned by {setting}"),
            ));
        }
        if adaptive_mode != AdaptiveMode::Full && !request.any_mode {
            let reason = format!("adaptive_mode is {}", adaptive_mode.as_str());
            return Ok(settled(agent.default_tier(), Source::Frontmatter, reason));
        }
        let seed = request.seed.unwrap_or_else(crate::random_seed);
        let choice = self.edit(now, |it| it.pick(&arms, settings.policy, now, seed))?;
        let with_peers = arms.iter().any(|arm| arm.delegate().is_some());
        Ok(Decision {
            arm: choice.arm().clone(),
            source: if with_peers {
                Source::BanditPullWithDelegate
            } else {
                Source::BanditPull
            },
            adaptive_mode,
            reason: choice.reason(),
            choice: Some(choice),
        })
    }

    /// Learns how a decision turned out, if the bandit made it. Otherwise this does nothing.
    pub fn record(
        &mut self,
        decision: &Decision,
        outcome: Outcome,
        now: Timestamp,
    ) -> Result<(), Error> {
        let reward = outcome.reward()?;
        match decision.choice {
            Some(_) => self.edit(now, |it| it.update(&decision.arm, reward, now)),
            None => Ok(()),
        }
    }
}
