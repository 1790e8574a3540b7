use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::Error;

/// The model tiers, cheapest first. An arm may have any other tier too.
pub const TIERS: [&str; 3] = ["haiku", "sonnet", "opus"];

/// The delegate that stands for doing the work locally.
pub const LOCAL: &str = "none";

const REVIEW_PREFIX: &str = "gdd-review:";
pub(crate) const REVIEW_TIER: &str = "default";

/// The size of a piece of work. When that is unknown, it is the default, `Medium`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bin {
    /// Up to 4 files.
    Tiny,
    /// 5 to 15 files.
    Small,
    /// 16 to 50 files.
    #[default]
    Medium,
    /// More than 50 files.
    Large,
}

impl Bin {
    pub(crate) const ALL: [Bin; 4] = [Bin::Tiny, Bin::Small, Bin::Medium, Bin::Large];

    /// The bin of work that touches this many files.
    pub fn for_files(count: usize) -> Bin {
        match count {
            0..=4 => Bin::Tiny,
            5..=15 => Bin::Small,
            16..=50 => Bin::Medium,
            _ => Bin::Large,
        }
    }

    /// Its name in the file.
    pub fn as_str(self) -> &'static str {
        match self {
            Bin::Tiny => "tiny",
            Bin::Small => "small",
            Bin::Medium => "medium",
            Bin::Large => "large",
        }
    }
}

impl AsRef<str> for Bin {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl FromStr for Bin {
    type Err = Error;

    fn from_str(text: &str) -> Result<Bin, Error> {
        crate::error::named(text, &Bin::ALL, Bin::as_str)
    }
}

/// One way to do one kind of work: an agent and a size, served by a delegate at a tier.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Arm {
    agent: String,
    bin: String,
    delegate: String,
    tier: String,
}

impl Arm {
    /// A local arm. `bin` is a [`Bin`], or a name of the caller's own. Names are trimmed, and the
    /// bin and the tier are put in lower case.
    pub fn new(agent: &str, bin: impl AsRef<str>, tier: &str) -> Arm {
        Arm {
            agent: agent.trim().to_owned(),
            bin: bin.as_ref().trim().to_ascii_lowercase(),
            delegate: LOCAL.to_owned(),
            tier: tier.trim().to_ascii_lowercase(),
        }
    }

    /// The same work, done by a peer; [`LOCAL`] for none.
    #[must_use]
    pub fn via(mut self, delegate: &str) -> Arm {
        delegate.trim().clone_into(&mut self.delegate);
        self
    }

    /// `reviewer` judging one category of change, stored as the agent `gdd-review:<category>`.
    ///
    /// These arms pool evidence only with each other, and stay out of the peer delta.
    pub fn reviewer(category: &str, bin: Bin, reviewer: &str) -> Arm {
        Arm::new(&format!("{REVIEW_PREFIX}{category}"), bin, REVIEW_TIER).via(reviewer)
    }

    /// The agent's name.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// The size of the work.
    pub fn bin(&self) -> &str {
        &self.bin
    }

    /// The peer; `None` for a local arm.
    pub fn delegate(&self) -> Option<&str> {
        Some(self.delegate.as_str()).filter(|name| *name != LOCAL)
    }

    /// The model tier.
    pub fn tier(&self) -> &str {
        &self.tier
    }

    /// The category, if this is a [reviewer's](Arm::reviewer) arm.
    pub fn review_category(&self) -> Option<&str> {
        self.agent.strip_prefix(REVIEW_PREFIX)
    }

    pub(crate) fn names(&self) -> [(&'static str, &str); 4] {
        [
            ("agent", &self.agent),
            ("bin", &self.bin),
            ("delegate", &self.delegate),
            ("tier", &self.tier),
        ]
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        match self.names().iter().find(|(_, name)| name.is_empty()) {
            Some((part, _)) => Err(Error::Invalid(format!("the {part} must not be blank"))),
            None => Ok(()),
        }
    }
}

impl fmt::Display for Arm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}) on {}", self.agent, self.bin, self.tier)?;
        self.delegate()
            .map_or(Ok(()), |peer| write!(f, " via {peer}"))
    }
}

/// The parameters of a Beta distribution over an arm's reward.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Belief {
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
}

impl Belief {
    pub(crate) fn prior(tier: &str, promoted_incubator: bool) -> Belief {
        let (alpha, beta) = match tier {
            _ if promoted_incubator => (2.0, 8.0),
            "haiku" => (5.6, 4.4),
            "sonnet" => (6.8, 3.2),
            "opus" => (7.1, 2.9),
            _ => (5.0, 5.0),
        };
        Belief { alpha, beta }
    }

    /// This belief plus the share `kept` of what `other` holds beyond its `prior`.
    pub(crate) fn plus(self, other: Belief, prior: Belief, kept: f64) -> Belief {
        Belief {
            alpha: self.alpha + kept * (other.alpha - prior.alpha).max(0.0),
            beta: self.beta + kept * (other.beta - prior.beta).max(0.0),
        }
    }

    pub(crate) fn weight(self) -> f64 {
        self.alpha + self.beta
    }

    pub(crate) fn mean(self) -> f64 {
        self.alpha / self.weight()
    }

    pub(crate) fn stddev(self) -> f64 {
        (self.mean() * (1.0 - self.mean()) / (self.weight() + 1.0)).sqrt()
    }
}
