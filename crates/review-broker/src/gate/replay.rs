//! Looks for edits that, merged one after another into a file, make exactly another version of it.
//!
//! Merging is slow, so the lines that each edit adds and removes choose what to try first, and rule
//! out most files before anything is merged. Only the merges themselves decide.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet, VecDeque};
use std::sync::Arc;

use super::edits::{Edit, difference};
use super::{Gate, Merged};
use crate::diff::Blob;
use crate::difference::Difference;
use crate::transitions::{self, State};
use crate::{Error, Pin};

/// The most merges for one file; and the same once a gate has tried `MOST_WASTED` in vain.
const MOST_MERGES: usize = 64;
const FEWEST_MERGES: usize = 2;
const MOST_WASTED: usize = 512;
/// The most bytes of versions on the way that one search holds.
const MOST_BYTES: usize = 128 << 20;
/// Past this many changed lines in all, no more series of edits are listed.
const MOST_LINES: usize = 500_000;

/// Edits of which each starts from the version that the one before it made, as a squash joins them.
#[derive(Debug, Clone)]
pub(super) struct Series {
    pub(super) edits: Vec<Arc<Edit>>,
    pub(super) ends: [State; 2],
    pub(super) difference: Difference,
}

/// A series that was merged on the way.
#[derive(Debug, Clone)]
pub(super) struct Hop {
    pub(super) edits: Vec<Arc<Edit>>,
    /// The version that it made, and how that differs from the one before.
    pub(super) result: State,
    pub(super) difference: Difference,
}

impl Hop {
    pub(super) fn new(edits: &[Arc<Edit>], before: &Blob, after: &Blob) -> Arc<Hop> {
        Arc::new(Hop {
            edits: edits.to_vec(),
            result: state(after),
            difference: difference(before, after),
        })
    }
}

/// A file's way to its new version. It moves only if `old_path` is not `path`.
#[derive(Clone, Copy)]
pub(super) struct Goal<'a> {
    pub(super) old_path: &'a str,
    pub(super) before: &'a Blob,
    pub(super) path: &'a str,
    pub(super) after: &'a Blob,
}

impl<'a> Goal<'a> {
    pub(super) fn in_place(path: &'a str, before: &'a Blob, after: &'a Blob) -> Goal<'a> {
        Goal {
            old_path: path,
            before,
            path,
            after,
        }
    }
}

/// A version that the search has reached.
struct Reached {
    path: String,
    text: Blob,
    way: Vec<Arc<Hop>>,
}

impl Series {
    pub(super) fn of(edit: &Arc<Edit>) -> Series {
        Series {
            edits: vec![edit.clone()],
            ends: edit.ends.clone(),
            difference: edit.difference.clone(),
        }
    }

    /// Each edit alone, and the shortest series from it to each version. `edits` is newest first.
    pub(super) fn all(edits: &[Arc<Edit>]) -> Vec<Series> {
        let mut all = Vec::new();
        let mut lines = 0;
        for first in edits.iter().rev() {
            let mut reached = HashSet::from([(&first.path, &first.ends[1])]);
            let mut waiting = VecDeque::from([Series::of(first)]);
            while let Some(series) = waiting.pop_front() {
                for next in edits {
                    if lines < MOST_LINES
                        && next.ends[0] == series.ends[1]
                        && reached.insert((&next.path, &next.ends[1]))
                    {
                        let mut longer = series.clone();
                        longer.edits.push(next.clone());
                        longer.ends[1].clone_from(&next.ends[1]);
                        longer.difference = series.difference.then(&next.difference);
                        lines += longer.difference.size();
                        waiting.push_back(longer);
                    }
                }
                all.push(series);
            }
        }
        all
    }

    /// How many lines would still differ after it, of those that are `needed`.
    pub(super) fn distance(&self, needed: &Difference, needed_size: usize) -> usize {
        needed_size + self.difference.size() - 2 * self.difference.shared_with(needed)
    }

    /// Where it leaves a file that is at `from`, on its way to `goal`; `None` if it moves another.
    fn moves(&self, from: &str, goal: &Goal<'_>) -> Option<String> {
        let mut path = from;
        for edit in self.edits.iter().filter(|_| goal.old_path != goal.path) {
            match &edit.old_path {
                Some(old_path) if old_path == path => path = &edit.path,
                Some(_) => return None,
                None => {}
            }
        }
        Some(path.to_owned())
    }
}

fn state(text: &Blob) -> State {
    transitions::state(Some(&Pin::of(text)))
}

impl Gate<'_> {
    /// The first way to the goal that `accepts` has nothing against.
    pub(super) fn replay(
        &mut self,
        goal: &Goal<'_>,
        edits: &[Arc<Edit>],
        mut accepts: impl FnMut(&mut Self, &[Arc<Hop>]) -> Result<bool, Error>,
    ) -> Result<Option<Vec<Arc<Hop>>>, Error> {
        let parts = edits.iter().map(|edit| &edit.difference);
        if !difference(goal.before, goal.after).is_within(parts) {
            return Ok(None);
        }
        let all = Series::all(edits);
        let mut reached = vec![Reached {
            path: goal.old_path.to_owned(),
            text: goal.before.clone(),
            way: Vec::new(),
        }];
        let mut seen = HashSet::from([(goal.old_path.to_owned(), state(goal.before))]);
        let mut waiting = BinaryHeap::from_iter(next_tries(&all, &reached, goal));
        let most = match self.wasted_merges < MOST_WASTED {
            true => MOST_MERGES.min(MOST_BYTES / goal.before.bytes.len().max(1)),
            false => FEWEST_MERGES,
        };
        let mut tries = 0;
        while tries < most
            && let Some((_, from, series, path)) = waiting.pop()
        {
            tries += 1;
            let (from, series) = (&reached[from], &all[series]);
            let Some((text, true)) = self.merge(&from.text, &series.ends)? else {
                continue;
            };
            let hop = Hop::new(&series.edits, &from.text, &text);
            let result = hop.result.clone();
            let mut way = from.way.clone();
            way.push(hop);
            if path == goal.path && text == *goal.after {
                if accepts(self, &way)? {
                    return Ok(Some(way));
                }
            } else if seen.insert((path.clone(), result)) {
                reached.push(Reached { path, text, way });
                waiting.extend(next_tries(&all, &reached, goal));
            }
        }
        self.wasted_merges += tries;
        Ok(None)
    }

    /// What the change between two versions makes of `ours`, and whether that is free of conflicts.
    /// `None` if they cannot be merged at all.
    pub(super) fn merge(
        &self,
        ours: &Blob,
        [base, theirs]: &[State; 2],
    ) -> Result<Option<(Blob, bool)>, Error> {
        let (Some(base), Some(theirs)) = (self.text(base)?, self.text(theirs)?) else {
            return Ok(None);
        };
        let mode = if ours.mode == base.mode {
            theirs.mode
        } else {
            ours.mode
        };
        let merged = if ours.bytes == base.bytes {
            Some(Merged::Clean(theirs.bytes))
        } else if theirs.bytes == base.bytes || theirs.bytes == ours.bytes {
            Some(Merged::Clean(ours.bytes.clone()))
        } else {
            let texts = [ours, &base, &theirs].map(|text| text.bytes.as_slice());
            self.checkout.merge(texts).map_err(Error::storage)?
        };
        Ok(merged.map(|merged| match merged {
            Merged::Clean(bytes) => (Blob::new(mode, bytes), true),
            Merged::Conflicted(bytes) => (Blob::new(mode, bytes), false),
        }))
    }
}

/// A merge to try, the greatest first: by how near it would come, then by how few edits it takes.
/// It has the index of the version to merge into, that of the series, and the file's path after it.
type Try = (Reverse<(usize, usize)>, usize, usize, String);

/// The merges into the last version that was reached, of edits that are not in it yet.
fn next_tries(all: &[Series], reached: &[Reached], goal: &Goal<'_>) -> Vec<Try> {
    let Some((from, earlier)) = reached.split_last() else {
        return Vec::new();
    };
    let used = from.way.iter().flat_map(|hop| &hop.edits);
    let used: HashSet<i64> = used.map(|edit| edit.link.id).collect();
    let needed = difference(&from.text, goal.after);
    let size = needed.size();
    let tries = all.iter().enumerate().filter_map(|(index, series)| {
        let is_new = series
            .edits
            .iter()
            .all(|edit| !used.contains(&edit.link.id));
        let path = series.moves(&from.path, goal).filter(|_| is_new)?;
        let distance = series.distance(&needed, size) + usize::from(path != goal.path);
        let order = Reverse((distance, series.edits.len()));
        Some((order, earlier.len(), index, path))
    });
    tries.collect()
}
