//! Compares two versions of a file, line by line.

use std::collections::HashMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::{Blob, FileChange};

/// Unchanged lines on each side of a change, as git shows by default.
pub(crate) const CONTEXT: usize = 3;

impl FileChange {
    /// The difference between the contents, with `context` unchanged lines on each side.
    /// A binary file has no hunks.
    pub fn hunks(&self, context: usize) -> Vec<Hunk> {
        Differ::new().compare(self).hunks(context)
    }

    pub(super) fn count(&mut self, comparison: &Comparison) {
        (self.added, self.removed) = comparison.counts();
    }
}

/// A run of changed lines with their context.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hunk {
    /// The first line's number before the change. As in a `@@` header, a side with no lines has
    /// the number of the line above.
    pub old_start: u32,
    /// The same after the change.
    pub new_start: u32,
    /// The lines, in the order that a unified diff has them.
    pub lines: Vec<Line>,
}

/// One line of a hunk.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// Whether it stays, comes or goes.
    pub kind: LineKind,
    /// Its number before the change, from 1.
    pub old: Option<u32>,
    /// Its number after the change.
    pub new: Option<u32>,
    /// The line, with its line end if it has one.
    pub text: Vec<u8>,
}

/// Whether a line stays, comes or goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LineKind {
    /// It is on both sides.
    Context,
    /// It is only on the new side.
    Added,
    /// It is only on the old side.
    Removed,
}

impl Hunk {
    /// Numbers `lines`, given how many lines lie above them on each side.
    pub(super) fn numbered<'a>(
        (old_above, new_above): (usize, usize),
        lines: impl Iterator<Item = (LineKind, &'a [u8])>,
    ) -> Hunk {
        let narrow = |number| u32::try_from(number).unwrap_or(u32::MAX);
        let above = (narrow(old_above), narrow(new_above));
        let (mut old, mut new) = above;
        let step = |number: &mut u32| {
            *number = number.saturating_add(1);
            *number
        };
        let lines = lines.map(|(kind, text)| Line {
            kind,
            old: (kind != LineKind::Added).then(|| step(&mut old)),
            new: (kind != LineKind::Removed).then(|| step(&mut new)),
            text: text.to_vec(),
        });
        Hunk {
            lines: lines.collect(),
            old_start: above.0 + u32::from(old > above.0),
            new_start: above.1 + u32::from(new > above.1),
        }
    }
}

/// The lines of `bytes`, each with its line end.
pub(super) fn lines(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
        let (line, rest) = bytes.split_at(end);
        bytes = rest;
        (end > 0).then_some(line)
    })
}

pub(super) fn count_lines(bytes: &[u8]) -> usize {
    let unfinished = bytes.last().is_some_and(|last| *last != b'\n');
    memchr::memchr_iter(b'\n', bytes).count() + usize::from(unfinished)
}

/// Compares the files of one change.
///
/// The shortest diff can take quadratic time to find, so the files share a deadline. Past it,
/// diffs are coarser but still exact.
pub(super) struct Differ {
    deadline: Instant,
}

/// Lines of the old side that give way to lines of the new.
#[derive(Debug, Clone)]
pub(super) struct Edit {
    old: Range<usize>,
    new: Range<usize>,
}

/// Two versions of a text, and the edits between them.
#[derive(Default)]
pub(super) struct Comparison {
    old: Text,
    new: Text,
    edits: Vec<Edit>,
}

#[derive(Default)]
struct Text {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Text {
    fn of(blob: Option<&Blob>) -> Text {
        let bytes = blob.map(|blob| blob.shown().into_owned());
        let bytes = bytes.unwrap_or_default();
        let ends = lines(&bytes).scan(0, |end, line| {
            *end += line.len();
            Some(*end)
        });
        let ends = ends.collect();
        Text { bytes, ends }
    }

    fn line(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |above| self.ends[above]);
        &self.bytes[start..self.ends[index]]
    }

    fn marked(
        &self,
        kind: LineKind,
        range: Range<usize>,
    ) -> impl Iterator<Item = (LineKind, &[u8])> {
        range.map(move |index| (kind, self.line(index)))
    }
}

impl Differ {
    pub(super) fn new() -> Differ {
        Differ {
            deadline: Instant::now() + Duration::from_secs(3),
        }
    }

    pub(super) fn compare(&self, file: &FileChange) -> Comparison {
        if file.binary {
            return Comparison::default();
        }
        let old = Text::of(file.before.as_ref());
        let new = Text::of(file.after.as_ref());
        let edits = self.edits(&old, &new);
        Comparison { old, new, edits }
    }

    fn edits(&self, old: &Text, new: &Text) -> Vec<Edit> {
        let (old_len, new_len) = (old.ends.len(), new.ends.len());
        let shorter = old_len.min(new_len);
        let head = (0..shorter)
            .take_while(|&at| old.line(at) == new.line(at))
            .count();
        let tail = (1..=shorter - head)
            .take_while(|back| old.line(old_len - back) == new.line(new_len - back))
            .count();
        let (old_end, new_end) = (old_len - tail, new_len - tail);

        // A line that only one side has cannot match, and a rewritten file has little else.
        // Leaving those out makes the search fast where it would be slowest.
        let (mut old_shared, mut new_shared) = (Shared::default(), Shared::default());
        if head < old_end && head < new_end {
            let mut seen = HashMap::new();
            for at in head..old_end {
                seen.entry(old.line(at)).or_insert((at, false));
            }
            for at in head..new_end {
                if let Some((id, on_both)) = seen.get_mut(new.line(at)) {
                    *on_both = true;
                    new_shared.push(at, *id);
                }
            }
            for at in head..old_end {
                if let Some((id, true)) = seen.get(old.line(at)) {
                    old_shared.push(at, *id);
                }
            }
        }
        let steps = similar::capture_diff_slices_deadline(
            Algorithm::Myers,
            &old_shared.ids,
            &new_shared.ids,
            Some(self.deadline),
        );

        let mut edits = Vec::new();
        let mut next = (head, head);
        let mut matched = |old: usize, new: usize| {
            if (old, new) != next {
                edits.push(Edit {
                    old: next.0..old,
                    new: next.1..new,
                });
            }
            next = (old + 1, new + 1);
        };
        let (mut old_at, mut new_at) = (0, 0);
        for step in steps {
            if let DiffOp::Equal { len, .. } = step {
                for ahead in 0..len {
                    matched(
                        old_shared.lines[old_at + ahead],
                        new_shared.lines[new_at + ahead],
                    );
                }
            }
            old_at += step.old_range().len();
            new_at += step.new_range().len();
        }
        matched(old_end, new_end);
        edits
    }
}

/// The lines of one side that the other side has too; equal lines have equal ids.
#[derive(Default)]
struct Shared {
    lines: Vec<usize>,
    ids: Vec<usize>,
}

impl Shared {
    fn push(&mut self, line: usize, id: usize) {
        self.lines.push(line);
        self.ids.push(id);
    }
}

/// Edits close enough to share a hunk, with the lines that the hunk spans.
pub(super) struct Group<'a> {
    pub(super) old: Range<usize>,
    pub(super) new: Range<usize>,
    edits: &'a [Edit],
}

impl Comparison {
    /// Lines added and removed.
    pub(super) fn counts(&self) -> (usize, usize) {
        let added = self.edits.iter().map(|edit| edit.new.len()).sum();
        (added, self.edits.iter().map(|edit| edit.old.len()).sum())
    }

    pub(super) fn groups(&self, context: usize) -> impl Iterator<Item = Group<'_>> {
        let gap = context.saturating_mul(2);
        self.edits
            .chunk_by(move |one, next| next.old.start - one.old.end <= gap)
            .filter_map(move |edits| {
                let (first, last) = (edits.first()?, edits.last()?);
                let above = context.min(first.old.start);
                let below = context.min(self.old.ends.len() - last.old.end);
                Some(Group {
                    old: first.old.start - above..last.old.end + below,
                    new: first.new.start - above..last.new.end + below,
                    edits,
                })
            })
    }

    pub(super) fn lines(&self, group: &Group) -> impl Iterator<Item = (LineKind, &[u8])> {
        let mut next = group.old.start;
        let end = group.edits.last().map_or(next, |last| last.old.end);
        let edited = group.edits.iter().flat_map(move |edit| {
            let above = std::mem::replace(&mut next, edit.old.end)..edit.old.start;
            (self.old.marked(LineKind::Context, above))
                .chain(self.old.marked(LineKind::Removed, edit.old.clone()))
                .chain(self.new.marked(LineKind::Added, edit.new.clone()))
        });
        edited.chain(self.old.marked(LineKind::Context, end..group.old.end))
    }

    pub(super) fn hunks(&self, context: usize) -> Vec<Hunk> {
        self.groups(context)
            .map(|group| Hunk::numbered((group.old.start, group.new.start), self.lines(&group)))
            .collect()
    }
}
