//! Reads a finding's fields as models write them.

use serde_json::Value;

use super::{keyword, text_field};
use crate::finding::{Finding, Severity};

/// A first line, and a last one if that was given.
type Lines = (u32, Option<u32>);

/// The finding, if it has a message.
pub(super) fn finding(value: &Value) -> Option<Finding> {
    let text = |keys: &[&str]| text_field(value, keys);
    let bare = value.as_str().filter(|text| !text.trim().is_empty());
    let message = bare.or_else(|| {
        text(&[
            "message",
            "description",
            "issue",
            "comment",
            "body",
            "title",
        ])
    })?;
    let (path, path_lines) = text(&["path", "file"]).map(split_path).unzip();
    let own_lines = ["line", "lines", "start_line"]
        .iter()
        .find_map(|key| lines(&value[key]));
    let (line, last) = own_lines.or(path_lines.flatten()).unzip();
    let last = line_number(&value["end_line"]).or(last.flatten());
    let side = keyword(text(&["side"]).unwrap_or_default());
    Some(Finding {
        path: path.map(str::to_owned),
        line,
        end_line: last.filter(|last| line.is_some_and(|first| first < *last)),
        is_on_old_side: text(&["side"]) == Some("-")
            || [
                "old", "left", "removed", "deleted", "before", "base", "original",
            ]
            .contains(&&*side),
        quote: text(&["quote"]).map(str::to_owned),
        // Models fill a required field with "" when they have nothing to say, so a blank
        // suggestion is none. It never means that the lines should be deleted.
        suggestion: text(&["suggestion"]).map(str::to_owned),
        ..Finding::new(severity(value), message)
    })
}

/// A finding's severity. Of several words, as in "nit (non-blocking)", the gravest counts.
pub(super) fn severity(finding: &Value) -> Severity {
    let label = finding["severity"].as_str().unwrap_or_default();
    let words = label.split(['(', '/', ',', ':']).map(keyword);
    let mut gravest = None;
    for word in words.filter(|word| !word.is_empty()) {
        match word.as_str() {
            "info" | "information" | "informational" | "note" | "notice" | "fyi" | "hint"
            | "nit" | "nitpick" | "trivial" | "style" | "stylistic" | "cosmetic" | "optional"
            | "suggestion" | "advisory" | "nonblocking" | "nonblocker" | "nicetohave"
            | "praise" | "low" | "p3" | "p4" => gravest = gravest.or(Some(Severity::Info)),
            "warning" | "warn" | "minor" | "medium" | "moderate" | "p2" => {
                gravest = Some(Severity::Warning);
            }
            // What the reviewer did not call harmless is not taken to be.
            _ => return Severity::Error,
        }
    }
    gravest.unwrap_or(Severity::Error)
}

/// Splits the likes of `a.rs:1-2`, `a.rs:1:7` and `a.rs#L1` into the file and its lines.
pub(super) fn split_path(text: &str) -> (&str, Option<Lines>) {
    let head =
        text.trim_end_matches(|letter: char| letter.is_ascii_digit() || ":#L-–".contains(letter));
    let tail = text.get(head.len()..).unwrap_or_default();
    let place = tail.split_once([':', '#']).and_then(|(name_end, numbers)| {
        let path = text.get(..head.len() + name_end.len())?;
        Some((path, Some(lines_in(numbers)?)))
    });
    place.unwrap_or((text, None))
}

pub(super) fn line_number(value: &Value) -> Option<u32> {
    lines(value).map(|(first, _)| first)
}

fn lines(value: &Value) -> Option<Lines> {
    match value {
        Value::String(text) => lines_in(text).or_else(|| split_path(text).1),
        Value::Array(items) => {
            let last = items.get(1..)?.last().and_then(line_number);
            Some((line_number(items.first()?)?, last))
        }
        Value::Number(number) => lines_in(&number.to_string()).map(|(first, _)| (first, None)),
        _ => None,
    }
}

/// Reads the likes of "2", "L1-L2" and "lines 1 to 2".
fn lines_in(text: &str) -> Option<Lines> {
    let (first, rest) = leading_number(text)?;
    let rest = ["-", "–", "..", "to"]
        .iter()
        .find_map(|dash| rest.trim_start().strip_prefix(dash));
    Some((first, rest.and_then(leading_number).map(|(last, _)| last)))
}

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let text = text.trim_start_matches(|letter| "LlINESines ~".contains(letter));
    let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let number = text.strip_suffix(rest)?.parse().ok()?;
    (number > 0).then_some((number, rest))
}
