//! The settings that the rules depend on, and whose verdicts count.

use serde::{Deserialize, Serialize};

use crate::Origin;

/// The settings that the rules depend on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) max_rounds: u32,
    pub(crate) trust_scripts: bool,
}

impl Default for Rules {
    fn default() -> Rules {
        Rules {
            max_rounds: 5,
            trust_scripts: false,
        }
    }
}

impl Rules {
    pub(crate) fn is_person(self, origin: Origin) -> bool {
        origin.is_person() || (self.trust_scripts && origin == Origin::Script)
    }
}

/// Whose verdicts are heeded. A script that is not trusted never is, so its approval lifts nothing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Judges {
    #[default]
    People,
    /// Also the reviewers that gdd runs.
    PeopleAndPeers,
    /// Also those, and MCP clients.
    PeopleAndModels,
}

impl Judges {
    pub(crate) fn include(self, origin: Origin, rules: Rules) -> bool {
        match origin {
            Origin::Peer => self != Judges::People,
            Origin::Mcp => self == Judges::PeopleAndModels,
            _ => rules.is_person(origin),
        }
    }
}
