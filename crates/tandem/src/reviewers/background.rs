//! A lineup in a form that another process can build again, with no more consent than it had.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Bench, Lineup, Named, Request};
use crate::Error;

/// Who was asked to review, and by whom.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Asked {
    Usual,
    /// The user named them, so they need not be enabled.
    ByUser(String),
    ByOthers(String),
}

impl Asked {
    pub(crate) fn of(lineup: &Lineup) -> Asked {
        match &lineup.request {
            Some(Request::Usual) => Asked::Usual,
            Some(Request::One(who, Named::ByUser)) => Asked::ByUser(who.clone()),
            Some(Request::One(who, _)) => Asked::ByOthers(who.clone()),
            _ => Asked::ByOthers(lineup.assignment().to_owned()),
        }
    }

    /// The lineup under the settings of now, so a peer that has been disabled since is refused.
    pub(crate) fn lineup(&self, bench: &Bench) -> Result<Lineup, Error> {
        match self {
            Asked::Usual => bench.usual(),
            Asked::ByUser(who) => bench.named(who),
            Asked::ByOthers(who) => bench.permitted(who),
        }
    }
}

impl Bench {
    pub(crate) fn call_limit(&self) -> Duration {
        self.timeout
    }
}
