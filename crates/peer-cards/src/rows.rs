//! The learnings and sessions files: one JSON object a line, with any fields.

use std::cmp::Reverse;
use std::io;

use gdd_files::TextFormat;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde_json::{Map, Value};

use crate::store::LEARNINGS;

/// The `schema_version` of the rows that this crate writes.
pub(crate) const VERSION: u64 = 1;

#[derive(Debug, Clone)]
pub(crate) struct Row(pub(crate) Map<String, Value>);

impl Row {
    pub(crate) fn text(&self, field: &str) -> Option<&str> {
        self.0.get(field)?.as_str()
    }

    pub(crate) fn time(&self, field: &str) -> Option<Timestamp> {
        parse_time(self.text(field)?)
    }

    pub(crate) fn is_abandoned(&self) -> bool {
        self.text("status") == Some("abandoned")
    }

    fn number(&self, field: &str) -> f64 {
        self.0.get(field).and_then(Value::as_f64).unwrap_or(0.0)
    }
}

/// An ISO time or date. One with no offset is taken as UTC.
pub(crate) fn parse_time(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    text.parse().ok().or_else(|| {
        Offset::UTC
            .to_timestamp(text.parse::<DateTime>().ok()?)
            .ok()
    })
}

#[derive(Debug, Clone)]
pub(crate) struct Rows {
    file: &'static str,
    pub(crate) rows: Vec<Row>,
    blank_lines: usize,
    /// The numbers of the lines that hold no JSON object.
    broken_lines: Vec<usize>,
    /// The numbers of the lines that hold a learning in a later format.
    newer_lines: Vec<usize>,
}

impl Rows {
    pub(crate) fn parse(file: &'static str, bytes: &[u8]) -> io::Result<Rows> {
        // UTF-8 is not decoded as a whole, because a line cut short may end inside a character.
        let decoded;
        let bytes = if TextFormat::of(bytes).is_utf16() {
            decoded = gdd_files::decode(bytes)?;
            decoded.as_bytes()
        } else {
            bytes
        };
        let mut found = Rows {
            file,
            rows: Vec::new(),
            blank_lines: 0,
            broken_lines: Vec::new(),
            newer_lines: Vec::new(),
        };
        for (number, line) in (1..).zip(bytes.split_inclusive(|byte| *byte == b'\n')) {
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
            match serde_json::from_slice(line).map(Row) {
                Ok(row) if file == LEARNINGS && row.number("schema_version") > VERSION as f64 => {
                    found.newer_lines.push(number)
                }
                Ok(row) => found.rows.push(row),
                Err(_) if line.trim_ascii().is_empty() => found.blank_lines += 1,
                Err(_) => found.broken_lines.push(number),
            }
        }
        Ok(found)
    }

    pub(crate) fn skipped(&self) -> usize {
        self.blank_lines + self.broken_lines.len() + self.newer_lines.len()
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        [
            (&self.broken_lines, "not a JSON object in UTF-8"),
            (&self.newer_lines, "in a later format than this gdd reads"),
        ]
        .into_iter()
        .filter_map(|(lines, reason)| {
            let more = match lines.len().checked_sub(1)? {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            Some(format!(
                "{}: skipped line {}{more}: {reason}",
                self.file,
                lines.first()?
            ))
        })
    }
}

/// The learnings that have not expired: highest confidence first, then newest, then in file order.
pub(crate) fn ranked_learnings(rows: &[Row], now: Timestamp) -> Vec<&Row> {
    let mut ranked: Vec<&Row> = rows
        .iter()
        .filter(|row| row.time("expires_at").is_none_or(|end| end > now))
        .collect();
    ranked.sort_by_cached_key(|row| Reverse(row.time("created_at")));
    ranked.sort_by(|a, b| b.number("confidence").total_cmp(&a.number("confidence")));
    ranked
}

/// The sessions that were not abandoned, latest first.
pub(crate) fn latest_sessions(rows: &[Row]) -> Vec<&Row> {
    let mut latest: Vec<&Row> = rows.iter().filter(|row| !row.is_abandoned()).collect();
    latest.sort_by_cached_key(|row| Reverse(row.time("completed_at")));
    latest
}
