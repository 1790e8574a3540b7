//! Finds the material of armoured private keys. Whatever else stands between the first and the
//! last line of one, such as code, is no part of the key.

use std::ops::Range;

use memchr::memmem;

use super::{Secret, base64_runs, has_both_cases, length_without_filler, reads_as_words};

/// How far material is looked for beside a marker whose partner is missing.
const LONGEST_KEY: usize = 16_000;
/// In such a key, how many bytes of headers or quoting may come between two lines of material.
const LONGEST_GAP: usize = 300;

/// The first or the last line of a key.
struct Marker {
    place: Range<usize>,
    begins: bool,
}

pub(super) fn has_marker(text: &[u8]) -> bool {
    !markers(text).is_empty()
}

pub(super) fn find(text: &[u8]) -> Vec<Secret> {
    let markers = markers(text);
    let mut keys = Vec::new();
    let mut previous: Option<&Marker> = None;
    for (index, marker) in markers.iter().enumerate() {
        let (start, end) = (marker.place.start, marker.place.end);
        let pieces = match (marker.begins, markers.get(index + 1)) {
            (true, Some(next)) if !next.begins => material(text, end..next.place.start, true),
            (true, next) => {
                let limit = next.map_or(text.len(), |next| next.place.start);
                material(text, end..limit.min(end + LONGEST_KEY), false)
            }
            (false, _) if previous.is_some_and(|previous| previous.begins) => Vec::new(),
            (false, _) => {
                let limit = previous.map_or(0, |previous| previous.place.end);
                material_above(text, limit.max(start.saturating_sub(LONGEST_KEY))..start)
            }
        };
        if !pieces.is_empty() {
            keys.push(Secret::new("private key", text, pieces));
        }
        previous = Some(marker);
    }
    keys
}

fn markers(text: &[u8]) -> Vec<Marker> {
    const NAME: &[u8] = b"PRIVATE KEY";
    let marker = |at: usize| {
        let after = text.get(at + NAME.len()..)?;
        let endings = ["-----", " BLOCK-----", " ----"];
        let ending = (endings.iter()).find(|ending| after.starts_with(ending.as_bytes()))?;
        let from = at.saturating_sub(30);
        let before = text.get(from..at)?;
        let [begin, end] = ["BEGIN ", "END "].map(|word| memmem::rfind(before, word.as_bytes()));
        Some(Marker {
            place: from + begin.max(end)?..at + NAME.len() + ending.len(),
            begins: begin > end,
        })
    };
    memmem::find_iter(text, NAME).filter_map(marker).collect()
}

/// The material that follows a key's first line. `is_closed` if its last line ends the range.
fn material(text: &[u8], range: Range<usize>, is_closed: bool) -> Vec<Range<usize>> {
    let mut pieces: Vec<Range<usize>> = Vec::new();
    let runs = base64_runs(text, range.clone());
    // Whether only punctuation and white space have come since the marker or the last piece.
    let mut is_next = true;
    for (index, run) in runs.iter().enumerate() {
        let last_end = pieces.last().map_or(range.start, |piece| piece.end);
        if !is_closed && run.start - last_end > LONGEST_GAP {
            break;
        }
        let bytes = text.get(run.clone()).unwrap_or_default();
        let after = text.get(run.end..).unwrap_or_default();
        let has_begun = !pieces.is_empty();
        let is_random = has_both_cases(bytes) && bytes.iter().any(u8::is_ascii_digit);
        let is_last = has_begun && is_next && is_closed && index + 1 == runs.len();
        let is_material = match bytes.len() {
            _ if is_last && bytes.ends_with(b"=") => true,
            length if length_without_filler(bytes) * 2 < length => false,
            _ if reads_as_words(bytes) => false,
            // Manuals show how a key begins, and break off.
            ..64 if !has_begun && after.starts_with(b"...") => false,
            60.. => is_next || has_both_cases(bytes),
            40.. => is_next || (has_begun && is_random),
            20.. if is_random => is_next || has_begun,
            length => is_last && length % 4 == 0 && has_both_cases(bytes),
        };
        if is_material {
            pieces.push(run.clone());
        }
        is_next = is_material;
    }
    pieces
}

/// The material above a key's last line, where a hunk or a log has cut off the first.
fn material_above(text: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let runs = base64_runs(text, range.clone());
    let above_last = runs.iter().rev().skip(1);
    let full_lines = above_last.take_while(|run| run.len() >= 60).last();
    match full_lines.or(runs.last()) {
        Some(first) => material(text, first.start..range.end, true),
        None => Vec::new(),
    }
}
