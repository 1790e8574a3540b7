//! Takes new findings in. One that is known already keeps its number.

use std::cell::RefCell;

use gdd_reviewer::{Recheck, same_faults};

use super::GDD;
use super::dismissed::Dismissed;
use super::locate::Located;
use super::trace::Tracer;
use crate::broker::Edit;
use crate::store::{Result, findings};
use crate::{Actor, Dismissal, Finding, FindingState, Origin, panel};

/// A review's findings as a move will leave them.
pub(crate) struct Raised {
    /// Those that the move raises, in its order. A new one has the id 0.
    pub(crate) now: Vec<Finding>,
    /// The rest.
    pub(crate) others: Vec<Finding>,
}

impl Raised {
    /// Joins what `author` raises to the findings that the review has. What a person writes is
    /// always a finding of its own.
    pub(crate) fn new(
        edit: &Edit<'_>,
        located: Vec<Located>,
        author: &Actor,
        rechecks: &[(i64, Recheck)],
    ) -> Result<Raised> {
        let mut known = findings::of_review(edit.db, &edit.review.id)?;
        let is_from_model = matches!(author.origin, Origin::Peer | Origin::Mcp);
        let suppressed: Vec<bool> = located
            .iter()
            .map(|located| located.remark.is_suppressed)
            .collect();
        let new = located
            .into_iter()
            .map(|located| located.into_finding(edit, author));
        let mut now: Vec<Finding> = new.collect();
        if now.is_empty() || !is_from_model {
            return Ok(Raised { now, others: known });
        }

        let mut tracer = Tracer::to(edit.db, edit.review.proposal_id)?;
        let dismissed = Dismissed::load(&mut tracer, &known, edit.rules)?;
        let mut candidates = Vec::new();
        // What a reviewer raises beside a finding that it calls closed is another fault.
        let is_said_closed = |id: i64| {
            rechecks.iter().any(|(about, _)| *about == id)
                && !rechecks.contains(&(id, Recheck::Open))
        };
        for finding in known
            .iter()
            .filter(|finding| finding.author != GDD && !is_said_closed(finding.id))
        {
            // A person's dismissal is the last word on a finding, even after its code has changed.
            if !(finding.dismissal.as_ref()).is_some_and(|by| edit.rules.is_person(by.origin)) {
                candidates.push(tracer.trace(finding)?.finding);
            }
        }
        let lists =
            [&now, &candidates].map(|list| list.iter().map(Finding::to_plain).collect::<Vec<_>>());
        let tracer = RefCell::new(tracer);
        let mut earlier_of = vec![None; now.len()];
        for group in same_faults(&[&lists[0], &lists[1]], &|finding| {
            tracer.borrow_mut().code(finding)
        }) {
            if let [(_, new), (_, old)] = group[..] {
                earlier_of[new] = Some(&candidates[old]);
            }
        }

        for (index, finding) in now.iter_mut().enumerate() {
            let earlier = earlier_of[index];
            let is_open = earlier.is_some_and(Finding::is_open);
            let cover = dismissed.covering(&lists[0][index]);
            let cover = cover.filter(|cover| suppressed[index] || (cover.is_by_person && !is_open));
            let same_number = match cover {
                Some(cover) => Some(cover.finding.id).filter(|_| cover.is_from_this_review),
                None => earlier.map(|earlier| earlier.id),
            };
            let stored = known
                .extract_if(.., |old| Some(old.id) == same_number)
                .next();
            match (cover, stored) {
                (Some(_), Some(stored)) => *finding = stored.suppressing(finding),
                (Some(cover), None) => {
                    finding.dismiss(cover.finding.dismissal.clone().map(|first| Dismissal {
                        repeats: first.repeats.or(Some(cover.finding.id)),
                        ..first
                    }))
                }
                (None, Some(stored)) => *finding = stored.raised_again(finding, author),
                (None, None) => {}
            }
        }
        Ok(Raised { now, others: known })
    }

    /// Stores the raised findings with the verdict that they came with, and returns their ids.
    pub(crate) fn store(&self, edit: &Edit<'_>, verdict_id: Option<i64>) -> Result<Vec<i64>> {
        let store = |finding: &Finding| {
            let mut finding = finding.clone();
            // A person's finding stays with the person's verdict, whoever agrees with it.
            if finding.id == 0 || (finding.is_open() && !edit.rules.is_person(finding.origin)) {
                finding.verdict_id = verdict_id.or(finding.verdict_id);
            }
            match finding.id {
                0 => findings::add(edit.db, &edit.review.id, &finding),
                id => findings::update(edit.db, &finding).map(|()| id),
            }
        };
        self.now.iter().map(store).collect()
    }
}

impl Finding {
    /// Whether this reviewer, or this panel, is everyone who raised the finding.
    pub(crate) fn belongs_to(&self, reviewer: &Actor) -> bool {
        let is_member = |name: &String| panel::includes(&reviewer.name, name);
        let is_same_kind = reviewer.origin == self.origin
            || (reviewer.origin.is_person() && self.origin.is_person());
        // A council is the author of what its seats raise.
        let speaks_for_seats = !self.raised_by.contains(&self.author) && is_member(&self.author);
        is_same_kind && (speaks_for_seats || self.raised_by.iter().all(is_member))
    }

    /// This dismissed finding, with the words of one that repeats it.
    fn suppressing(mut self, repeat: &Finding) -> Finding {
        self.absorb(repeat);
        self.closed_in_round = Some(repeat.round);
        self
    }

    /// This finding, open and at the place of `again`. Only its own reviewer can reword it or call
    /// it less grave.
    fn raised_again(self, again: &Finding, by: &Actor) -> Finding {
        let mut earlier = self.earlier.clone();
        earlier.extend(
            (self.proposal_id != again.proposal_id).then(|| super::EarlierPlace::of(&self)),
        );
        let mut next = Finding {
            id: self.id,
            verdict_id: self.verdict_id,
            author: self.author.clone(),
            origin: self.origin,
            created_at: self.created_at,
            raised_by: self.raised_by.clone(),
            other_wordings: Vec::new(),
            earlier,
            state: FindingState::Open,
            ..again.clone()
        };
        if !self.belongs_to(by) {
            next.message.clone_from(&self.message);
            let is_graver = self.to_plain().severity < again.to_plain().severity;
            next.severity = if is_graver {
                self.severity
            } else {
                again.severity
            };
        }
        next.absorb(&self);
        next.absorb(again);
        next
    }

    fn absorb(&mut self, other: &Finding) {
        let mut plain = self.to_plain();
        plain.absorb(&other.to_plain());
        (self.raised_by, self.other_wordings) = (plain.raised_by, plain.other_wordings);
    }
}
