use std::collections::HashMap;
use std::io;

use serde::Serialize;

use crate::lines::Lines;
use crate::{Chain, Error, Skipped, scan};

pub(crate) const HEADING: &str = "Capability gaps observed";
const ID_LENGTH: usize = 12;
const EXAMPLES: usize = 3;

/// The gaps that share one intent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Cluster {
    /// The first 12 characters of the intent's hash.
    pub id: String,
    /// How many rows it has.
    pub size: u64,
    /// Who reported them.
    pub sources: GapSources,
    /// The first three evidence paths.
    pub examples: Vec<String>,
    /// The start of the intent.
    pub intent_summary: String,
}

/// A cluster's rows, counted by source.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GapSources {
    /// From the fast path.
    pub fast: u64,
    /// From the router.
    pub router: u64,
    /// From the reflector.
    pub reflector_pattern: u64,
}

/// The largest clusters of capability gaps.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Gaps {
    /// Largest first, then by id.
    pub clusters: Vec<Cluster>,
    /// How many clusters there are in all.
    pub total: u64,
    /// The lines of the file that are not rows.
    pub skipped: Skipped,
}

impl Gaps {
    /// The section for a cycle's reflection, which [`GapHistory`](crate::GapHistory) reads back. Empty
    /// when there are no clusters.
    pub fn to_markdown(&self) -> String {
        if self.clusters.is_empty() {
            return String::new();
        }
        let mut text = format!(
            "## {HEADING}\n\n\
             | Cluster | Size | fast | router | reflector_pattern | Example evidence | Intent |\n\
             |---|---|---|---|---|---|---|\n"
        );
        for cluster in &self.clusters {
            let cells = [
                format!("`{}`", cell(&cluster.id)),
                cluster.size.to_string(),
                cluster.sources.fast.to_string(),
                cluster.sources.router.to_string(),
                cluster.sources.reflector_pattern.to_string(),
                cell(&cluster.examples.join(", ")),
                cell(&cluster.intent_summary),
            ];
            text.extend(["| ", &cells.join(" | "), " |\n"]);
        }
        text
    }
}

/// Text that cannot leave its table cell, or become a link or a tag.
fn cell(text: &str) -> String {
    let mut cell = String::new();
    for character in text.trim().chars() {
        if matches!(character, '|' | '\\' | '<' | '[' | '`') {
            cell.push('\\');
        }
        cell.push(if character.is_whitespace() {
            ' '
        } else {
            character
        });
    }
    if cell.is_empty() { "-".into() } else { cell }
}

/// The raw fields of a gap's payload.
#[derive(Default)]
struct Payload<'a> {
    hash: &'a [u8],
    source: &'a [u8],
    summary: &'a [u8],
    evidence: &'a [u8],
}

impl<'a> Payload<'a> {
    /// `None` if the line is not a row; an empty payload if the row is not a gap.
    fn of(line: &'a [u8]) -> Option<Payload<'a>> {
        let mut raw_payload: &[u8] = b"";
        let mut is_gap = false;
        let is_row = scan::members(line, |key, value| match key {
            b"payload" => raw_payload = value,
            b"type" | b"outcome" => is_gap |= value == b"\"capability_gap\"",
            _ => {}
        });
        let mut payload = Payload::default();
        if is_gap {
            scan::members(raw_payload, |key, value| match key {
                b"context_hash" => payload.hash = value,
                b"source" => payload.source = value,
                b"intent_summary" => payload.summary = value,
                b"evidence_refs" => payload.evidence = value,
                _ => {}
            });
        }
        is_row.then_some(payload)
    }
}

impl Cluster {
    fn add(&mut self, payload: &Payload<'_>) {
        self.size += 1;
        match payload.source {
            b"\"fast\"" => self.sources.fast += 1,
            b"\"router\"" => self.sources.router += 1,
            b"\"reflector_pattern\"" => self.sources.reflector_pattern += 1,
            _ => {}
        }
        if self.intent_summary.is_empty() {
            let summary = scan::text(payload.summary).unwrap_or_default();
            self.intent_summary = summary.chars().take(256).collect();
        }
        if self.examples.len() < EXAMPLES && payload.evidence.len() > "[]".len() {
            let list =
                serde_json::from_str::<Vec<serde_json::Value>>(&scan::repair(payload.evidence));
            let paths = list.iter().flatten();
            let paths = paths.filter_map(|it| it.get("trajectory_path").unwrap_or(it).as_str());
            let room = EXAMPLES - self.examples.len();
            self.examples.extend(paths.take(room).map(str::to_owned));
        }
    }
}

impl Chain {
    /// Groups the capability gaps by intent, and returns the `most` largest clusters.
    ///
    /// This reads the file once. Its memory grows with the number of different intents.
    pub fn gaps(&self, most: usize) -> Result<Gaps, Error> {
        let gaps = Lines::open(&self.path).and_then(|lines| cluster(lines, most));
        gaps.map_err(Error::io(&self.path))
    }
}

fn cluster(mut lines: Lines, most: usize) -> io::Result<Gaps> {
    let mut built: HashMap<String, Cluster> = HashMap::new();
    let mut skipped = Skipped::default();
    while let Some(line) = lines.next()? {
        let Some(payload) = Payload::of(line.bytes) else {
            skipped.add(&line);
            continue;
        };
        if let Some(hash) = scan::text(payload.hash).filter(|hash| !hash.is_empty()) {
            let cluster = built.entry(hash).or_insert_with_key(|hash| Cluster {
                id: hash.chars().take(ID_LENGTH).collect(),
                ..Cluster::default()
            });
            cluster.add(&payload);
        }
    }

    let total = built.len() as u64;
    let mut clusters: Vec<_> = built.into_iter().collect();
    clusters.sort_unstable_by(|a, b| (b.1.size, &a.0).cmp(&(a.1.size, &b.0)));
    let clusters = clusters.into_iter().take(most).map(|it| it.1).collect();
    Ok(Gaps {
        clusters,
        total,
        skipped,
    })
}
