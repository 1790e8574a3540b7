//! Finding the lines that a finding is about in another version of their file.

use std::cmp::Reverse;

use gdd_diff::sha256;
use serde::{Deserialize, Serialize};

/// How many lines on each side tell equal lines apart.
const CONTEXT: usize = 8;
/// How many of them are so near that an edit there may be the fix.
const NEAR: usize = 3;
/// A longer line is kept as its hash.
const LONGEST_LINE: usize = 200;

/// A version of a file. Blank lines and spacing do not count, so a formatter changes little.
#[derive(Debug, Clone)]
pub struct Source {
    lines: Vec<String>,
    /// The lines that are not blank, without their spaces.
    keys: Vec<String>,
    /// The number of each of those, from 1.
    numbers: Vec<u32>,
}

/// Some lines of a file, with enough around them to find them again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    line: u32,
    code: Vec<String>,
    /// The nearest line first, on both sides.
    above: Vec<String>,
    below: Vec<String>,
    is_unique: bool,
}

/// Where an [`Anchor`]'s lines are now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spot {
    /// The first line. If the code has changed, this is where it was among its neighbours.
    pub line: u32,
    /// The last line, if there are several.
    pub end_line: Option<u32>,
    /// Whether the lines read as they did.
    pub is_same_code: bool,
    /// Whether the lines next to them do too.
    pub is_untouched: bool,
}

impl Source {
    /// Reads a file's bytes.
    pub fn new(bytes: &[u8]) -> Source {
        let text = String::from_utf8_lossy(bytes);
        let lines: Vec<String> = text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(str::to_owned)
            .collect();
        let key = |line: &String| match line.split_whitespace().collect::<String>() {
            long if long.len() > LONGEST_LINE => sha256(long.as_bytes()),
            key => key,
        };
        let numbered = lines.iter().map(key).zip(1..=u32::MAX);
        let (keys, numbers) = numbered.filter(|(key, _)| !key.is_empty()).unzip();
        Source {
            lines,
            keys,
            numbers,
        }
    }

    /// The text of these lines, as far as the file has them.
    pub fn text(&self, line: u32, end_line: Option<u32>) -> String {
        let count = end_line.unwrap_or(line).saturating_sub(line) as usize + 1;
        let lines = self
            .lines
            .iter()
            .skip(line.saturating_sub(1) as usize)
            .take(count);
        lines.map(String::as_str).collect::<Vec<_>>().join("\n")
    }

    /// The anchor of these lines. A blank line stands for the next one that is not, and there is no
    /// anchor past the last of those.
    pub fn anchor(&self, line: u32, end_line: Option<u32>) -> Option<Anchor> {
        let start = self.numbers.partition_point(|number| *number < line);
        let end = self
            .numbers
            .partition_point(|number| *number <= end_line.unwrap_or(line));
        let end = end.max(start + 1);
        let code = self.keys.get(start..end)?;
        Some(Anchor {
            line,
            code: code.to_vec(),
            above: self.above(start).take(CONTEXT).cloned().collect(),
            below: self.below(end).take(CONTEXT).cloned().collect(),
            is_unique: self.starts_of(code).count() == 1,
        })
    }

    /// Where an anchor's lines are in this version. `None` if it has no lines at all.
    pub fn find(&self, anchor: &Anchor) -> Option<Spot> {
        let length = anchor.code.len().max(1);
        // How many of the nearest lines on each side are as they were.
        let kept = |start: usize| {
            [
                same_run(self.above(start), &anchor.above),
                same_run(self.below(start + length), &anchor.below),
            ]
        };
        let rank = |start: &usize| {
            let distance = self
                .numbers
                .get(*start)
                .map(|number| number.abs_diff(anchor.line));
            (kept(*start).iter().sum::<usize>(), Reverse(distance))
        };
        let wanted = [&anchor.above, &anchor.below].map(|side| side.len().min(NEAR));
        let has_side = |start: usize, side: usize| kept(start)[side] >= wanted[side];
        // Of lines that had twins, only the neighbours say which one is left.
        let same = (self.starts_of(&anchor.code).max_by_key(rank)).filter(|start| {
            anchor.is_unique || (0..2).any(|side| wanted[side] > 0 && has_side(*start, side))
        });
        let start = same.or_else(|| (0..self.keys.len()).max_by_key(rank))?;
        let line = *self.numbers.get(start)?;
        let end_line = self.numbers.get(start + length - 1).copied();
        Some(Spot {
            line,
            end_line: end_line.filter(|end| same.is_some() && *end > line),
            is_same_code: same.is_some(),
            is_untouched: same.is_some() && has_side(start, 0) && has_side(start, 1),
        })
    }

    fn above(&self, start: usize) -> impl Iterator<Item = &String> {
        self.keys.get(..start).unwrap_or_default().iter().rev()
    }

    fn below(&self, end: usize) -> impl Iterator<Item = &String> {
        self.keys.get(end..).unwrap_or_default().iter()
    }

    fn starts_of<'a>(&'a self, code: &'a [String]) -> impl Iterator<Item = usize> + 'a {
        let windows = self.keys.windows(code.len().max(1)).enumerate();
        windows.filter_map(move |(start, window)| (window == code).then_some(start))
    }
}

fn same_run<'a>(lines: impl Iterator<Item = &'a String>, wanted: &[String]) -> usize {
    lines
        .zip(wanted)
        .take_while(|(line, wanted)| line == wanted)
        .count()
}
