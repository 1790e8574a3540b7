use std::fmt;

/// Whom a card describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// How the person likes to work.
    User,
    /// How an agent should behave in the project.
    Agent,
}

impl Target {
    /// Every target, in the order in which cards are shown.
    pub const ALL: &[Target] = &[Target::User, Target::Agent];

    /// `user` or `agent`.
    pub fn as_str(self) -> &'static str {
        match self {
            Target::User => "user",
            Target::Agent => "agent",
        }
    }

    /// The card's path from the project's root.
    pub fn path(self) -> &'static str {
        match self {
            Target::User => ".orchestrator/peers/USER.md",
            Target::Agent => ".orchestrator/peers/AGENT.md",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Target> {
        Target::ALL
            .iter()
            .copied()
            .find(|target| name.eq_ignore_ascii_case(target.as_str()))
    }

    pub(crate) fn topic(self) -> &'static str {
        match self {
            Target::User => "How the user likes to work",
            Target::Agent => "How an agent should behave in this project",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
