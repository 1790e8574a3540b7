//! The ledger, summed. `gdd cost` and the page both show these figures.

use std::collections::HashMap;
use std::fmt;

use gdd_review_broker::reviewer::Usage;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use rusqlite::{ToSql, params_from_iter};
use serde::Serialize;

use super::Account;
use crate::Error;

const FIGURES: &str = "calls, input_tokens, output_tokens, cost_usd, is_estimate";

/// Some calls, summed. Each figure is the sum over the calls that reported it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// Every request that was begun, failed and interrupted ones too.
    pub calls: u64,
    /// Tokens read.
    pub input_tokens: u64,
    /// Tokens written.
    pub output_tokens: u64,
    /// In US dollars.
    pub cost_usd: f64,
    /// How many calls `cost_usd` leaves out, because their cost is unknown.
    pub unpriced_calls: u64,
    /// How many calls are in `cost_usd` as an estimate.
    pub estimated_calls: u64,
}

/// Which calls [`Account::costs`] sums. By default, all of this project's.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Only those that began at this time or later.
    pub since: Option<Timestamp>,
    /// Those of the user's other projects too.
    pub all_projects: bool,
}

/// The same calls, summed in several ways.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Costs {
    /// All of them.
    pub totals: Totals,
    /// By the peer's name, the dearest first.
    pub by_peer: Vec<(String, Totals)>,
    /// By the day in UTC, the latest first.
    pub by_day: Vec<(Date, Totals)>,
    /// By the review's id, the latest first. A council that reviewed is in its review.
    pub by_review: Vec<(String, Totals)>,
    /// By the id of a deliberation outside any review, the latest first.
    pub by_deliberation: Vec<(String, Totals)>,
    /// By the project's folder, the dearest first.
    pub by_project: Vec<(String, Totals)>,
}

impl Totals {
    /// The headings of [`Totals::cells`].
    pub const HEADINGS: [&str; 5] = ["Calls", "Tokens in", "Tokens out", "Cost", "Unpriced calls"];

    /// The sum of the two.
    #[must_use]
    pub(crate) fn plus(self, other: Totals) -> Totals {
        Totals {
            calls: self.calls.saturating_add(other.calls),
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cost_usd: self.cost_usd + other.cost_usd,
            unpriced_calls: self.unpriced_calls.saturating_add(other.unpriced_calls),
            estimated_calls: self.estimated_calls.saturating_add(other.estimated_calls),
        }
    }

    /// The figures for a row of a table. One that no call reported is a dash.
    pub fn cells(&self) -> [String; 5] {
        let tokens = |count: u64| (self.has_tokens()).then(|| grouped(count));
        let cells = [
            Some(grouped(self.calls)),
            tokens(self.input_tokens),
            tokens(self.output_tokens),
            self.money().dollars(),
            Some(grouped(self.unpriced_calls)),
        ];
        cells.map(|cell| cell.unwrap_or_else(|| "–".to_owned()))
    }

    /// A sentence for each way in which the cost is not the bill.
    pub fn caveats(&self) -> Vec<String> {
        let unpriced = format!(
            "The cost leaves out {} that failed, broke off, gave no token counts or had no price.",
            calls(self.unpriced_calls)
        );
        let estimated = format!(
            "~ marks an estimate, from the list prices of {}. Your own `prices` replace them.",
            gdd_peer_registry::LIST_PRICES_DATE
        );
        let caveats = [
            (self.unpriced_calls > 0).then_some(unpriced),
            (self.estimated_calls > 0).then_some(estimated),
        ];
        caveats.into_iter().flatten().collect()
    }

    fn has_tokens(&self) -> bool {
        self.input_tokens > 0 || self.output_tokens > 0
    }

    fn money(&self) -> Usage {
        let mut usage = Usage::default();
        usage.cost_usd = (self.unpriced_calls < self.calls).then_some(self.cost_usd);
        usage.unpriced_calls = self.unpriced_calls;
        usage.estimated_calls = self.estimated_calls;
        usage
    }

    /// Reads [`FIGURES`], which are the row's first columns.
    fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Totals> {
        let count = |column: usize| -> rusqlite::Result<u64> {
            let count: Option<i64> = row.get(column)?;
            Ok(count.unwrap_or(0).unsigned_abs())
        };
        let (calls, cost_usd) = (count(0)?, row.get::<_, Option<f64>>(3)?);
        Ok(Totals {
            calls,
            input_tokens: count(1)?,
            output_tokens: count(2)?,
            cost_usd: cost_usd.unwrap_or(0.0),
            unpriced_calls: if cost_usd.is_some() { 0 } else { calls },
            estimated_calls: count(4)?,
        })
    }
}

/// As in `3 calls, 1,200 tokens in, 90 out, $0.0120 + 1 unpriced call`.
impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&calls(self.calls))?;
        if self.has_tokens() {
            let (read, written) = (grouped(self.input_tokens), grouped(self.output_tokens));
            write!(f, ", {read} tokens in, {written} out")?;
        }
        let cost = self.money().cost_in_words();
        cost.map_or(Ok(()), |cost| write!(f, ", {cost}"))
    }
}

impl Account {
    /// Sums the ledger. It stores nothing.
    pub fn costs(&self, filter: Filter) -> Result<Costs, Error> {
        let since = filter.since.map_or(i64::MIN, Timestamp::as_millisecond);
        let project = self.project_name();
        let (condition, values): (&str, &[&dyn ToSql]) = if filter.all_projects {
            ("started_at >= ?", &[&since])
        } else {
            ("project = ? AND started_at >= ?", &[&project, &since])
        };
        let sql = format!(
            "SELECT {FIGURES}, started_at, peer, project, review, session FROM calls
             WHERE {condition} ORDER BY started_at DESC"
        );
        self.read(|db| {
            let mut costs = Costs::default();
            let [mut peers, mut projects, mut reviews, mut sessions] =
                std::array::from_fn(|_| Groups::default());
            let mut statement = db.prepare(&sql)?;
            let mut rows = statement.query(params_from_iter(values))?;
            while let Some(row) = rows.next()? {
                let call = Totals::read(row)?;
                costs.totals = costs.totals.plus(call);
                let day = day_of(Timestamp::from_millisecond(row.get(5)?).unwrap_or_default());
                match costs.by_day.last_mut() {
                    Some((last, totals)) if *last == day => *totals = totals.plus(call),
                    _ => costs.by_day.push((day, call)),
                }
                peers.add(row.get(6)?, call);
                projects.add(row.get(7)?, call);
                match (row.get(8)?, row.get(9)?) {
                    (Some(review), _) => reviews.add(review, call),
                    (None, Some(session)) => sessions.add(session, call),
                    (None, None) => {}
                }
            }
            Ok(Costs {
                by_peer: peers.dearest_first(),
                by_project: projects.dearest_first(),
                by_review: reviews.rows,
                by_deliberation: sessions.rows,
                ..costs
            })
        })
    }

    /// The calls of one review, in all its rounds.
    pub fn of_review(&self, id: &str) -> Result<Totals, Error> {
        self.totals("review = ?", id)
    }

    /// The calls of one deliberation.
    pub fn of_deliberation(&self, id: &str) -> Result<Totals, Error> {
        self.totals("session = ?", id)
    }

    pub(super) fn totals(&self, condition: &str, value: impl ToSql) -> Result<Totals, Error> {
        self.read(|db| {
            let sql = format!("SELECT {FIGURES} FROM calls WHERE {condition}");
            let mut statement = db.prepare(&sql)?;
            let mut calls = statement.query_map([value], Totals::read)?;
            calls.try_fold(Totals::default(), |sum, call| Ok(sum.plus(call?)))
        })
    }
}

/// Totals by name, in the order in which the names came.
#[derive(Default)]
struct Groups {
    rows: Vec<(String, Totals)>,
    places: HashMap<String, usize>,
}

impl Groups {
    fn add(&mut self, name: String, call: Totals) {
        let place = *self.places.entry(name).or_insert_with_key(|name| {
            self.rows.push((name.clone(), Totals::default()));
            self.rows.len() - 1
        });
        self.rows[place].1 = self.rows[place].1.plus(call);
    }

    fn dearest_first(mut self) -> Vec<(String, Totals)> {
        self.rows.sort_by(|(name, totals), (other_name, other)| {
            (other.cost_usd.total_cmp(&totals.cost_usd)).then(name.cmp(other_name))
        });
        self.rows
    }
}

pub(super) fn day_of(time: Timestamp) -> Date {
    Offset::UTC.to_datetime(time).date()
}

fn calls(count: u64) -> String {
    match count {
        1 => "1 call".to_owned(),
        _ => format!("{} calls", grouped(count)),
    }
}

/// `1,234,567`
fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
