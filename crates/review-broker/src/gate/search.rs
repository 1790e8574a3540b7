//! Looks for a chain of approvals, from both ends at once.
//!
//! Forward from the base lies all that was approved since, and backward from the target the
//! file's whole past. Either can be long, but the search is over when the shorter one is.

use std::collections::{HashMap, VecDeque};

use super::{Coverage, Gate, Step};
use crate::Error;
use crate::store::file_transitions::{self, Among, Link};
use crate::transitions::State;

const PAGE: u16 = 16;

/// The review and the proposal of a link. `None` is an override.
type Source = Option<(String, i64)>;

/// The search from one end.
struct Walk {
    /// Each state that was reached, with the one before it and the review between them.
    reached: HashMap<State, Option<(State, Source)>>,
    /// States to go on from, each with the id under which its links are still unread.
    waiting: VecDeque<(State, i64)>,
}

impl Walk {
    fn from(start: &State) -> Walk {
        Walk {
            reached: HashMap::from([(start.clone(), None)]),
            waiting: VecDeque::from([(start.clone(), i64::MAX)]),
        }
    }

    /// The reviews between `state` and the start.
    fn way_back<'a>(&'a self, state: &State) -> impl Iterator<Item = &'a Source> {
        let previous = |state: &State| self.reached.get(state)?.as_ref();
        std::iter::successors(previous(state), move |it| previous(&it.0)).map(|it| &it.1)
    }
}

impl Gate<'_> {
    /// The chain from one end to the other, among the stored links and the `converted` ones.
    pub(super) fn search(
        &mut self,
        path: &str,
        ends: &[State; 2],
        converted: &[Link],
        change: &[Step],
    ) -> Result<Option<Coverage>, Error> {
        let mut walks = ends.each_ref().map(Walk::from);
        if ends[0] == ends[1] {
            return Ok(Some(self.chain(path, &walks, &ends[0])));
        }
        // Each walk is numbered like the end of a link that it enters by.
        for (near, far) in [(1, 0), (0, 1)].into_iter().cycle() {
            let Some((state, below)) = walks[near].waiting.pop_front() else {
                break;
            };
            let among = [Among::From(&state), Among::To(&state)][near];
            let page = self
                .broker
                .read_small(|db| file_transitions::links(db, path, among, below, PAGE))?;
            if let Some(last) = page.get(usize::from(PAGE) - 1) {
                walks[near].waiting.push_back((state.clone(), last.id));
            }
            for link in page.iter().chain(converted) {
                let Some(ends) = link.ends.as_ref().filter(|ends| ends[near] == state) else {
                    continue;
                };
                let next = &ends[far];
                if walks[near].reached.contains_key(next)
                    || self.fault_among(path, link, change)?.is_some()
                {
                    continue;
                }
                let review = link.source.clone();
                let walk = &mut walks[near];
                walk.reached
                    .insert(next.clone(), Some((state.clone(), review)));
                walk.waiting.push_back((next.clone(), i64::MAX));
                if walks[far].reached.contains_key(next) {
                    return Ok(Some(self.chain(path, &walks, next)));
                }
            }
        }
        Ok(None)
    }

    fn chain(&self, path: &str, [forward, backward]: &[Walk; 2], meeting: &State) -> Coverage {
        let mut way: Vec<_> = forward.way_back(meeting).collect();
        way.reverse();
        way.extend(backward.way_back(meeting));
        let sources = way.iter().copied().flatten();
        let approval = |(review, proposal): &(String, i64)| self.approval(review, *proposal, path);
        Coverage::Covered {
            overridden: way.contains(&&None),
            reviews: sources.clone().map(|(review, _)| review.clone()).collect(),
            approvals: sources.filter_map(approval).collect(),
        }
    }
}
