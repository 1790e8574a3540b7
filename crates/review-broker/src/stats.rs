//! Figures about reviews. Each review keeps its own running sums, so a report is one short scan.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Status;

/// The statuses whose duration is measured, in the order of [`Tally::spent_ms`].
pub(crate) const TIMED: [Status; 4] = [
    Status::Pending,
    Status::Claimed,
    Status::Approved,
    Status::ChangesRequested,
];

/// Counts, rates and mean times. Rates and times are rounded to 0.1, and `None` without samples.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// How many reviews there are.
    pub total_reviews: u64,
    /// How many have each status.
    pub by_status: BTreeMap<String, u64>,
    /// How many have each category; those with none are `uncategorized`.
    pub by_category: BTreeMap<String, u64>,
    /// Of the reviews with a verdict, the share that was ever approved, in whichever round.
    pub approval_rate_pct: Option<f64>,
    /// Of the reviews with a verdict, the share approved with no request for changes.
    pub first_pass_rate_pct: Option<f64>,
    /// Of all approvals and requests for changes, the share of approvals.
    pub verdict_approval_rate_pct: Option<f64>,
    /// From proposal to first verdict.
    pub avg_time_to_verdict_seconds: Option<f64>,
    /// From proposal to closing after an approval.
    pub avg_review_duration_seconds: Option<f64>,
    /// The length of a finished spell in each status.
    pub avg_time_in_state_seconds: BTreeMap<String, Option<f64>>,
}

/// One review's running sums.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Tally {
    /// When the current spell began.
    pub(crate) since_ms: Option<i64>,
    pub(crate) spent_ms: [i64; 4],
    pub(crate) spells: [i64; 4],
    pub(crate) first_verdict_at: Option<i64>,
    pub(crate) closed_at: Option<i64>,
    pub(crate) approvals: i64,
    pub(crate) rejections: i64,
}

impl Tally {
    /// Counts an event that ends a spell in `from` and begins one in `to`.
    pub(crate) fn count(&mut self, event_type: &str, from: Option<Status>, to: Status, at_ms: i64) {
        let from = from.map(|status| {
            if status.is_claimed() {
                Status::Claimed
            } else {
                status
            }
        });
        let slot = TIMED.iter().position(|timed| Some(*timed) == from);
        if let (Some(slot), Some(since)) = (slot, self.since_ms) {
            self.spent_ms[slot] += (at_ms - since).max(0);
            self.spells[slot] += 1;
        }
        self.since_ms = Some(at_ms);
        match event_type {
            "verdict_submitted" => {
                self.first_verdict_at.get_or_insert(at_ms);
                self.approvals += i64::from(to == Status::Approved);
                self.rejections += i64::from(to != Status::Approved);
            }
            "review_closed" => self.closed_at = Some(at_ms),
            _ => {}
        }
    }
}

/// Sums over many reviews.
#[derive(Debug, Default)]
pub(crate) struct Totals {
    stats: Stats,
    ever_approved: Mean,
    first_pass: Mean,
    approving: Mean,
    to_verdict_ms: Mean,
    to_close_ms: Mean,
    in_state_ms: [Mean; 4],
}

impl Totals {
    pub(crate) fn add(
        &mut self,
        status: &str,
        category: Option<&str>,
        created_ms: i64,
        tally: &Tally,
    ) {
        self.stats.total_reviews += 1;
        bump(&mut self.stats.by_status, status);
        bump(
            &mut self.stats.by_category,
            category.unwrap_or("uncategorized"),
        );
        if let Some(at) = tally.first_verdict_at {
            self.to_verdict_ms.add((at - created_ms).max(0), 1);
            self.ever_approved.add(i64::from(tally.approvals > 0), 1);
            self.first_pass.add(i64::from(tally.rejections == 0), 1);
            self.approving
                .add(tally.approvals, tally.approvals + tally.rejections);
        }
        if let Some(at) = tally.closed_at {
            self.to_close_ms.add((at - created_ms).max(0), 1);
        }
        for (slot, mean) in self.in_state_ms.iter_mut().enumerate() {
            mean.add(tally.spent_ms[slot], tally.spells[slot]);
        }
    }

    pub(crate) fn finish(mut self) -> Stats {
        for status in TIMED.into_iter().chain([Status::Closed]) {
            self.stats.by_status.entry(status.to_string()).or_insert(0);
        }
        let spells = TIMED.iter().zip(&self.in_state_ms);
        Stats {
            approval_rate_pct: self.ever_approved.times(100.0),
            first_pass_rate_pct: self.first_pass.times(100.0),
            verdict_approval_rate_pct: self.approving.times(100.0),
            avg_time_to_verdict_seconds: self.to_verdict_ms.times(0.001),
            avg_review_duration_seconds: self.to_close_ms.times(0.001),
            avg_time_in_state_seconds: spells
                .map(|(s, mean)| (s.to_string(), mean.times(0.001)))
                .collect(),
            ..self.stats
        }
    }
}

fn bump(counts: &mut BTreeMap<String, u64>, key: &str) {
    match counts.get_mut(key) {
        Some(count) => *count += 1,
        None => drop(counts.insert(key.to_owned(), 1)),
    }
}

#[derive(Debug, Default)]
struct Mean {
    sum: f64,
    samples: f64,
}

impl Mean {
    fn add(&mut self, sum: i64, samples: i64) {
        self.sum += sum as f64;
        self.samples += samples as f64;
    }

    fn times(&self, scale: f64) -> Option<f64> {
        (self.samples > 0.0).then(|| (self.sum / self.samples * scale * 10.0).round() / 10.0)
    }
}
