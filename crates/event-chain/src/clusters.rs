use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::io;

use serde::Serialize;

use crate::lines::Lines;
use crate::verify::NIBBLES;
use crate::walk::fingerprint;
use crate::{Chain, Error, Skipped, scan};

pub(crate) const HEADING: &str = "Capability gaps observed";
const ID_LENGTH: usize = 12;
const EXAMPLES: usize = 3;
/// This many clusters are built while reading. The rows of any further ones are only noted.
const BUILT_AT_ONCE: usize = 4096;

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
#[derive(Default, Clone, Copy)]
struct Payload<'a> {
    hash: &'a [u8],
    source: &'a [u8],
    summary: &'a [u8],
    evidence: &'a [u8],
}

impl<'a> Payload<'a> {
    /// `None` if the line is not a row; an empty payload if the row is not a gap.
    #[inline]
    fn of(line: &'a [u8]) -> Option<Payload<'a>> {
        let (mut inner, mut payload, mut is_gap) = (Payload::default(), Payload::default(), false);
        let is_row = scan::nested_members(line, |depth, key, value| match (depth, key) {
            (2, b"context_hash") => inner.hash = value,
            (2, b"source") => inner.source = value,
            (2, b"intent_summary") => inner.summary = value,
            (2, b"evidence_refs") => inner.evidence = value,
            (1, b"payload") => payload = std::mem::take(&mut inner),
            (1, b"type" | b"outcome") if value == b"\"capability_gap\"" => is_gap = true,
            (1, _) if value.first() == Some(&b'{') => inner = Payload::default(),
            _ => {}
        });
        is_row.then(|| if is_gap { payload } else { Payload::default() })
    }

    #[inline]
    fn hash(&self) -> Option<Cow<'a, [u8]>> {
        scan::bytes(self.hash).filter(|hash| !hash.is_empty())
    }
}

impl Cluster {
    fn of(hash: &[u8], payload: &Payload<'_>) -> Cluster {
        let mut cluster = Cluster {
            id: String::from_utf8_lossy(hash)
                .chars()
                .take(ID_LENGTH)
                .collect(),
            ..Cluster::default()
        };
        cluster.add(payload);
        cluster
    }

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

/// A gap row in 16 bytes that sort by cluster id, then cluster, then place: 48 bits of id, 36 of
/// a fingerprint of the whole hash, and 44 of offset.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Note(u128);

impl Note {
    const OFFSET_BITS: u32 = 44;

    /// `None` if the hash does not start with hex digits, as no known writer's fails to.
    fn new(hash: &[u8], offset: u64) -> Option<Note> {
        let id = hash.get(..ID_LENGTH)?.iter().try_fold(0, |id, digit| {
            let digit = NIBBLES[usize::from(*digit)];
            (digit < 16).then_some(id << 4 | u128::from(digit))
        })?;
        let cluster = id << 36 | u128::from(fingerprint(hash) >> 28);
        (offset >> Note::OFFSET_BITS == 0)
            .then_some(Note(cluster << Note::OFFSET_BITS | u128::from(offset)))
    }

    fn cluster(self) -> u128 {
        self.0 >> Note::OFFSET_BITS
    }

    fn offset(self) -> u64 {
        self.0 as u64 & ((1 << Note::OFFSET_BITS) - 1)
    }
}

impl Chain {
    /// Groups the capability gaps by intent, and returns the `most` largest clusters.
    ///
    /// This reads the file once. Past a few thousand intents it keeps 16 bytes per further row.
    pub fn gaps(&self, most: usize) -> Result<Gaps, Error> {
        let gaps = Lines::open(&self.path).and_then(|lines| cluster(lines, most));
        gaps.map_err(Error::io(&self.path))
    }
}

fn cluster(mut lines: Lines, most: usize) -> io::Result<Gaps> {
    let mut built: HashMap<Vec<u8>, Cluster> = HashMap::new();
    let (mut notes, mut skipped) = (Vec::new(), Skipped::default());
    while let Some(line) = lines.next()? {
        let Some(payload) = Payload::of(line.bytes) else {
            skipped.add(&line);
            continue;
        };
        let Some(hash) = payload.hash() else { continue };
        if let Some(cluster) = built.get_mut(&*hash) {
            cluster.add(&payload);
        } else if built.len() >= BUILT_AT_ONCE
            && let Some(note) = Note::new(&hash, line.offset)
        {
            notes.push(note);
        } else {
            built.insert(hash.to_vec(), Cluster::of(&hash, &payload));
        }
    }

    notes.sort_unstable();
    let mut total = built.len() as u64;
    let mut largest = BinaryHeap::new();
    for rows in notes.chunk_by(|a, b| a.cluster() == b.cluster()) {
        total += 1;
        let entry = (Reverse(rows.len()), rows);
        if largest.len() < most {
            largest.push(entry);
        } else if let Some(mut smallest) = largest.peek_mut().filter(|it| entry < **it) {
            *smallest = entry;
        }
    }
    for note in largest.into_iter().flat_map(|(_, rows)| rows) {
        let payload = lines
            .at(note.offset())?
            .and_then(|it| Payload::of(it.bytes));
        if let Some((hash, payload)) = payload.and_then(|it| Some((it.hash()?, it))) {
            built
                .entry(hash.to_vec())
                .and_modify(|cluster| cluster.add(&payload))
                .or_insert_with(|| Cluster::of(&hash, &payload));
        }
    }

    let mut clusters: Vec<_> = built.into_iter().collect();
    clusters.sort_unstable_by(|a, b| (b.1.size, &a.0).cmp(&(a.1.size, &b.0)));
    let clusters = clusters.into_iter().take(most).map(|it| it.1).collect();
    Ok(Gaps {
        clusters,
        total,
        skipped,
    })
}
