//! Merges two sets of edits to one text, line by line.
//!
//! Unlike git's merge, it lets edits be next to each other, as the suggestions of two findings are.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// After this, the comparison is coarser, and so finds more conflicts.
const PATIENCE: Duration = Duration::from_secs(2);

/// The lines that take the place of some lines of the base.
#[derive(Debug, Clone, PartialEq)]
struct Edit<'a> {
    old: Range<usize>,
    new: &'a [&'a [u8]],
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// `ours` with the edits that lead from `base` to `theirs`. An error is the number of the first line
/// of `base` on which the two disagree.
pub fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<Vec<u8>, usize> {
    let [base, ours, theirs] = [base, ours, theirs].map(lines);
    let own: Vec<Edit> = edits(&base, &ours).into_iter().flat_map(by_line).collect();
    let mut all = own.clone();
    for edit in edits(&base, &theirs) {
        let first = own.partition_point(|other| other.old.end < edit.old.start);
        let last = own.partition_point(|other| other.old.start <= edit.old.end);
        let near = own.get(first..last).unwrap_or_default();
        let is_there = |part: &Edit| {
            let found = near.binary_search_by_key(&part.place(), Edit::place);
            found.is_ok_and(|index| near[index] == *part)
        };
        if by_line(edit.clone()).iter().all(is_there) {
            continue;
        }
        if near.iter().any(|other| edit.clashes_with(other)) {
            return Err(edit.old.start + 1);
        }
        all.push(edit);
    }
    all.sort_by_key(Edit::place);

    let (mut merged, mut next) = (Vec::<&[u8]>::new(), 0);
    for edit in all {
        merged.extend(base.get(next..edit.old.start).ok_or(next)?);
        merged.extend(edit.new);
        next = edit.old.end;
    }
    merged.extend(base.get(next..).ok_or(next)?);
    // One side has left the last line without an end, and the other has added lines after it.
    if merged
        .iter()
        .rev()
        .skip(1)
        .any(|line| !line.ends_with(b"\n"))
    {
        return Err(base.len());
    }
    Ok(merged.concat())
}

impl Edit<'_> {
    fn place(&self) -> (usize, usize) {
        (self.old.start, self.old.end)
    }

    /// For two edits that at least touch.
    fn clashes_with(&self, other: &Edit) -> bool {
        let overlaps = self.old.start < other.old.end && other.old.start < self.old.end;
        // The same lines would otherwise be added twice.
        let repeats = |added: &Edit, beside: &Edit| {
            added.old.is_empty() && added.new.iter().any(|line| beside.new.contains(line))
        };
        overlaps || self.old == other.old || repeats(self, other) || repeats(other, self)
    }
}

fn edits<'a>(old: &[&[u8]], new: &'a [&'a [u8]]) -> Vec<Edit<'a>> {
    let deadline = Some(Instant::now() + PATIENCE);
    let mut edits: Vec<Edit> = Vec::new();
    let (mut old_line, mut new_line) = (0, 0);
    for step in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        let (tag, removed, added) = step.as_tag_tuple();
        let (mut old_start, mut new_start) = (old_line, new_line);
        old_line += removed.len();
        new_line += added.len();
        if tag == DiffTag::Equal {
            continue;
        }
        if let Some(adjoining) = edits.pop_if(|last| last.old.end == old_start) {
            old_start = adjoining.old.start;
            new_start -= adjoining.new.len();
        }
        edits.push(Edit {
            old: old_start..old_line,
            new: &new[new_start..new_line],
        });
    }
    edits
}

/// An edit that keeps the number of lines, as one edit to each.
fn by_line(edit: Edit<'_>) -> Vec<Edit<'_>> {
    if edit.old.len() != edit.new.len() {
        return vec![edit];
    }
    let pairs = edit.old.zip(edit.new.chunks(1));
    let single = |(line, new)| Edit {
        old: line..line + 1,
        new,
    };
    pairs.map(single).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_merge_unless_they_disagree_on_a_line() {
        // Each letter is a line.
        let text =
            |letters: &str| -> Vec<u8> { letters.bytes().flat_map(|b| [b, b'\n']).collect() };
        for (ours, theirs, expected) in [
            ("abcd", "aXcd", Ok("aXcd")),
            ("12abcd", "abXd", Ok("12abXd")),
            ("aYcd", "abXd", Ok("aYXd")),
            ("aYXd", "abXd", Ok("aYXd")),
            ("abcY", "ad", Ok("aY")),
            ("aYcd", "abXcd", Ok("aYXcd")),
            ("abXcd", "abXcd", Ok("abXcd")),
            ("aYcd", "aXcd", Err(2)),
            ("acd", "aXcd", Err(2)),
            ("abYcd", "aXZd", Err(2)),
            ("abYcd", "abXcd", Err(3)),
            ("abXYd", "abXcd", Err(3)),
        ] {
            let merged = merge_lines(&text("abcd"), &text(ours), &text(theirs));
            assert_eq!(merged, expected.map(text), "{ours} and {theirs}");
        }
    }

    #[test]
    fn two_lines_never_run_together() {
        assert_eq!(merge_lines(b"a\nb\n", b"a\nY", b"a\nb\nX\n"), Err(2));
    }
}
