//! The `budget` of a settings file, and how much of each cap is used.

use std::fmt;
use std::path::PathBuf;

use gdd_peer_registry::Refusal;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Totals;
use super::ledger::Sum;
use crate::{ConfigFile, Error};

/// Sums of decimal fractions fall a little short of the cap that they have reached.
const ROUNDING: f64 = 1e-9;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    Day,
    Review,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Dollars,
    Calls,
}

const KEYS: [(&str, Span, Unit); 4] = [
    ("daily_usd", Span::Day, Unit::Dollars),
    ("daily_calls", Span::Day, Unit::Calls),
    ("review_usd", Span::Review, Unit::Dollars),
    ("review_calls", Span::Review, Unit::Calls),
];

/// The caps of one settings file.
#[derive(Debug, Clone, Default)]
pub(crate) struct Budget {
    /// Nothing of them is used.
    pub(super) caps: Vec<Cap>,
}

/// One cap of a budget, and how much of it is used.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cap {
    /// Its key under `budget`, such as `daily_usd`.
    pub name: &'static str,
    /// The most calls, or US dollars.
    pub limit: f64,
    /// The calls that were begun, or the dollars that are known to be spent.
    pub used: f64,
    /// Dollars that are set aside for calls that are under way or were cut off.
    pub held: f64,
    /// It is the project's, and counts only the project's calls.
    pub is_projects: bool,
    #[serde(skip)]
    file: PathBuf,
    #[serde(skip)]
    pub(super) span: Span,
    #[serde(skip)]
    pub(super) unit: Unit,
}

impl Budget {
    /// Reads the user's file. A key that is not known is an error, since it would cap nothing.
    pub(super) fn of_user(file: &ConfigFile) -> Result<Budget, Error> {
        let budget = Budget::read(file, false)?;
        let known = KEYS.map(|(name, ..)| name);
        let table: Map<String, Value> = file.get("budget")?.unwrap_or_default();
        match table.keys().find(|key| !known.contains(&key.as_str())) {
            None => Ok(budget),
            Some(key) => Err(file.fault(format!(
                "`budget.{key}` is no cap; the caps are {}",
                known.join(", ")
            ))),
        }
    }

    /// Reads a project's file, in which other tools may have keys.
    pub(crate) fn of_project(file: &ConfigFile) -> Result<Budget, Error> {
        Budget::read(file, true)
    }

    fn read(file: &ConfigFile, is_projects: bool) -> Result<Budget, Error> {
        let mut caps = Vec::new();
        for (name, span, unit) in KEYS {
            let key = format!("budget.{name}");
            let Some(value) = file.get::<Value>(&key)? else {
                continue;
            };
            let is_usable =
                |limit: &f64| *limit >= 0.0 && (unit == Unit::Dollars || limit.fract() == 0.0);
            let limit = value.as_f64().filter(is_usable).ok_or_else(|| {
                let kind = match unit {
                    Unit::Dollars => "a number of US dollars",
                    Unit::Calls => "a whole number of calls",
                };
                file.fault(format!("`{key}` must be {kind}, 0 or more"))
            })?;
            caps.push(Cap {
                name,
                limit,
                used: 0.0,
                held: 0.0,
                is_projects,
                file: file.path().to_owned(),
                span,
                unit,
            });
        }
        Ok(Budget { caps })
    }
}

impl Cap {
    pub(super) fn with_use(self, sum: Sum) -> Cap {
        let (used, held) = match self.unit {
            Unit::Calls => (sum.calls as f64, 0.0),
            Unit::Dollars if sum.held_usd < ROUNDING => (sum.cost_usd, 0.0),
            Unit::Dollars => (sum.cost_usd, sum.held_usd),
        };
        Cap { used, held, ..self }
    }

    /// Whether it lets no more calls start.
    pub(crate) fn is_reached(&self) -> bool {
        self.used + self.held + ROUNDING >= self.limit
    }

    /// Whether this much more would take it past its limit.
    pub(super) fn is_passed_by(&self, more: &Totals) -> bool {
        let more = match self.unit {
            Unit::Dollars => more.cost_usd,
            Unit::Calls => more.calls as f64,
        };
        self.used + self.held + more > self.limit + ROUNDING
    }

    pub(super) fn refusal(&self) -> Refusal {
        let renewal = match self.span {
            Span::Day => ", and starts afresh at 00:00 UTC",
            Span::Review => "",
        };
        let file = self.file.display();
        Refusal::new(
            format!("the budget is spent ({self})"),
            format!("the cap is the user's to raise, in {file}{renewal}"),
        )
    }
}

/// As in `budget.daily_calls: 3 of 50 calls today`.
impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, used, limit) = (self.name, self.used, self.limit);
        match self.unit {
            Unit::Calls => write!(f, "budget.{name}: {used} of {limit} calls")?,
            Unit::Dollars => write!(f, "budget.{name}: ${used:.4} of ${limit:.4}")?,
        }
        f.write_str(match (self.span, self.is_projects) {
            (Span::Day, false) => " today",
            (Span::Day, true) => " today in this project",
            (Span::Review, _) => " for this review or deliberation",
        })?;
        if self.held > 0.0 {
            write!(
                f,
                ", and ${:.4} held for calls whose cost is not known",
                self.held
            )?;
        }
        Ok(())
    }
}
