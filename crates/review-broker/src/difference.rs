//! What a change adds and removes, without the order or the place.
//!
//! A change has the same difference on any base, and the differences of a series add up. So they
//! tell cheaply which changes may be related. They prove nothing.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// A line, or another piece of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Piece {
    hash: u64,
    /// It is more than a blank line or a bracket, which any two changes may share.
    is_telling: bool,
}

/// How many more of each piece there are after a change than before it. No count is 0.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Difference(HashMap<Piece, isize>);

impl Difference {
    pub(crate) fn of<T: Hash>(
        before: impl IntoIterator<Item = T>,
        after: impl IntoIterator<Item = T>,
    ) -> Difference {
        let mut difference = Difference::default();
        let removed = before.into_iter().map(|piece| (piece, -1));
        for (piece, count) in removed.chain(after.into_iter().map(|piece| (piece, 1))) {
            difference.count(Piece::new(piece, true), count);
        }
        difference
    }

    pub(crate) fn of_lines(before: &[u8], after: &[u8]) -> Difference {
        let [before, after] = [before, after].map(lines);
        let (mut before, mut after) = (before.as_slice(), after.as_slice());
        while let ([first, rest @ ..], [same, others @ ..]) = (before, after)
            && first == same
        {
            (before, after) = (rest, others);
        }
        while let ([rest @ .., last], [others @ .., same]) = (before, after)
            && last == same
        {
            (before, after) = (rest, others);
        }
        let mut difference = Difference::default();
        for (lines, count) in [(before, -1), (after, 1)] {
            for line in lines {
                let is_letter = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
                difference.count(Piece::new(line, line.iter().any(is_letter)), count);
            }
        }
        difference
    }

    fn count(&mut self, piece: Piece, count: isize) {
        let sum = self.get(&piece) + count;
        match sum {
            0 => self.0.remove(&piece),
            _ => self.0.insert(piece, sum),
        };
    }

    fn get(&self, piece: &Piece) -> isize {
        self.0.get(piece).copied().unwrap_or(0)
    }

    /// This change followed by another.
    pub(crate) fn then(&self, next: &Difference) -> Difference {
        let mut sum = self.clone();
        for (piece, count) in &next.0 {
            sum.count(*piece, *count);
        }
        sum
    }

    /// How many pieces are added or removed.
    pub(crate) fn size(&self) -> usize {
        self.0.values().map(|count| count.unsigned_abs()).sum()
    }

    /// The same without blank lines and lone brackets.
    pub(crate) fn telling(&self) -> Difference {
        let mut telling = self.clone();
        telling.0.retain(|piece, _| piece.is_telling);
        telling
    }

    /// How many pieces both add or both remove.
    pub(crate) fn shared_with(&self, other: &Difference) -> usize {
        let shared = self.0.iter().map(|(piece, own)| {
            let theirs = other.get(piece);
            match own.signum() == theirs.signum() {
                true => own.unsigned_abs().min(theirs.unsigned_abs()),
                false => 0,
            }
        });
        shared.sum()
    }

    /// Whether this removes a piece that the other adds.
    pub(crate) fn undoes_some_of(&self, other: &Difference) -> bool {
        (self.0.iter()).any(|(piece, count)| *count < 0 && other.get(piece) > 0)
    }

    /// Whether one of `parts` adds each piece that this adds, and one removes each that it removes.
    pub(crate) fn is_within<'a>(&self, parts: impl Iterator<Item = &'a Self> + Clone) -> bool {
        self.0.iter().all(|(piece, count)| {
            (parts.clone()).any(|part| part.get(piece).signum() == count.signum())
        })
    }
}

impl Piece {
    fn new(content: impl Hash, is_telling: bool) -> Piece {
        let mut hasher = DefaultHasher::new();
        content.hash(&mut hasher);
        let hash = hasher.finish();
        Piece { hash, is_telling }
    }
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', text).map(|end| end + 1);
    let lines =
        (ends.chain([text.len()])).map(|end| &text[std::mem::replace(&mut start, end)..end]);
    lines.filter(|line| !line.is_empty()).collect()
}
