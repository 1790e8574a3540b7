//! Reads what a checker made of a review's warnings.

use std::collections::HashSet;

use serde_json::Value;

use super::looks::{looks, own_looks};
use super::scan::{Scan, TANGLED, Wanted, quotations};
use super::{Answer, keyword, text_field};
use crate::finding::{Check, CheckResult};
use crate::opinion::Unclear;
use crate::phrases::plain;
use crate::prompt::clip;

const LONGEST_EVIDENCE: usize = 4_000;

const ANSWERS: Wanted = Wanted {
    keys: &["checks", "result", "look"],
    accepts: |value| {
        value["checks"].is_array() || entry(value).is_some() || !looks(value).is_empty()
    },
};
const ENTRIES: Wanted = Wanted {
    keys: &["result"],
    accepts: |value| entry(value).is_some(),
};

/// A check and the number of its warning, if it gives one.
type Entry = (Option<usize>, Check);

/// The checks of `count` warnings in order, with `None` where the checker said nothing.
///
/// `untrusted` is as for [`read_reply`](crate::read_reply). Of two answers on one warning, the
/// stricter stands. A confirmation blocks unless it says that it does not, and one that blocks
/// comes before a request to look.
pub fn read_checks(
    reply: &str,
    untrusted: &[&str],
    count: usize,
    checker: &str,
) -> Result<Answer<Vec<Option<Check>>>, Unclear> {
    let scan = Scan::of_reply(reply, ANSWERS);
    if scan.gave_up {
        return Err(Unclear::new(TANGLED));
    }
    let values = scan.objects.iter().flat_map(|object| {
        let list = object.value["checks"].as_array();
        list.map_or(std::slice::from_ref(&object.value), Vec::as_slice)
    });
    let mut entries: Vec<Entry> = values.filter_map(entry).collect();
    if !entries.is_empty() {
        drop_quotations(&mut entries, untrusted).map_err(Unclear::new)?;
    }
    let mut entries = indexed(entries, count);
    if !entries.iter().any(|(_, check)| check.stops_change())
        && let Some(looks) = own_looks(&scan.objects, untrusted).map_err(Unclear::new)?
    {
        return Ok(Answer::Looks(looks));
    }
    if entries.is_empty() {
        return Err(Unclear::new("it held no JSON check of its own"));
    }
    entries.sort_by_key(|(_, check)| strictness(check));
    let mut checks = vec![None; count];
    for (index, check) in entries {
        if let Some(slot) = checks.get_mut(index) {
            let checker = checker.to_owned();
            *slot = Some(Check { checker, ..check });
        }
    }
    Ok(Answer::Final(checks))
}

/// Each check with its warning's index. Some checkers count from 0, and some answer in order.
fn indexed(entries: Vec<Entry>, count: usize) -> Vec<(usize, Check)> {
    let has = |wanted| entries.iter().any(|(id, _)| *id == Some(wanted));
    let first = usize::from(!has(0) || has(count));
    let is_in_order = entries.len() == count && entries.iter().all(|(id, _)| id.is_none());
    let place = |(position, (id, check)): (usize, Entry)| {
        let index = if is_in_order {
            position
        } else {
            id?.checked_sub(first)?
        };
        (index < count).then_some((index, check))
    };
    entries.into_iter().enumerate().filter_map(place).collect()
}

/// Drops what was copied from the untrusted text. Beside the checker's own words a copied
/// confirmation stays, since nothing may make an approval easier.
fn drop_quotations(entries: &mut Vec<Entry>, untrusted: &[&str]) -> Result<(), String> {
    let gist = |(id, check): &Entry| (*id, check.result.as_str(), plain(&check.evidence));
    let values = quotations(untrusted, ENTRIES)?;
    let quoted: HashSet<_> = values
        .iter()
        .filter_map(entry)
        .map(|entry| gist(&entry))
        .collect();
    let is_own = |entry: &Entry| !quoted.contains(&gist(entry));
    let has_own = entries.iter().any(is_own);
    entries.retain(|entry| is_own(entry) || (has_own && entry.1.stops_change()));
    Ok(())
}

fn entry(value: &Value) -> Option<Entry> {
    let word = |key: &str| match &value[key] {
        Value::String(text) => keyword(text),
        other => other.to_string(),
    };
    let result = match keyword(value["result"].as_str()?).as_str() {
        "confirmed" | "confirm" => CheckResult::Confirmed,
        "refuted" | "refute" => CheckResult::Refuted,
        "uncertain" | "unsure" | "unclear" | "unknown" => CheckResult::Uncertain,
        _ => return None,
    };
    let blocks = match word("blocks").as_str() {
        "true" | "yes" => true,
        "false" | "no" => false,
        _ => result == CheckResult::Confirmed,
    };
    let evidence = text_field(value, &["evidence"]).unwrap_or_default();
    let check = Check {
        result,
        blocks,
        evidence: clip(evidence, LONGEST_EVIDENCE).to_owned(),
        checker: String::new(),
    };
    Some((word("id").parse().ok(), check))
}

fn strictness(check: &Check) -> (u8, bool) {
    let rank = match check.result {
        CheckResult::Refuted => 0,
        CheckResult::Uncertain => 1,
        CheckResult::Confirmed => 2,
    };
    (rank, check.blocks)
}
