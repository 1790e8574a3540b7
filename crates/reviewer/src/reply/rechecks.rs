//! Reads what a reviewer says of earlier findings.

use serde_json::Value;

use super::{keyword, text_field};
use crate::recheck::Recheck;

/// Each finding's number, and what became of it. `None` if an entry names no finding.
pub(super) fn rechecks(answer: &Value) -> Option<Vec<(i64, Recheck)>> {
    match &answer["earlier"] {
        Value::Null => Some(Vec::new()),
        listed => listed.as_array()?.iter().map(recheck).collect(),
    }
}

fn recheck(entry: &Value) -> Option<(i64, Recheck)> {
    let id = match &entry["id"] {
        Value::String(text) => text.trim().trim_start_matches('#').parse().ok(),
        number => number.as_i64(),
    };
    let state = keyword(text_field(entry, &["state", "status"]).unwrap_or_default());
    let state = match state.as_str() {
        "fixed" | "resolved" | "addressed" => Recheck::Fixed,
        "withdrawn" | "retracted" | "refuted" => Recheck::Withdrawn,
        // "Partly fixed" is not fixed.
        _ => Recheck::Open,
    };
    Some((id?, state))
}
