//! Tells whether a step resolves a conflict with approved edits, and whether that is approved too.
//!
//! A resolution is covered if approved edits lead to it from the text with the conflicts marked.
//! The guesses at which edits a step is related to only choose what is merged, and what is said.

use std::collections::HashSet;
use std::sync::Arc;

use super::carry::Edits;
use super::edits::{Edit, conflicts_in, difference};
use super::replay::{Goal, Hop, Series};
use super::{Coverage, Gate, Reason, Step};
use crate::diff::Blob;
use crate::difference::Difference;
use crate::store::file_transitions::Among;
use crate::{Error, Pin, transitions};

/// How many series of edits are merged to see whether they conflict.
const MOST_CONFLICTS: usize = 4;

type Approved = ([transitions::State; 2], (String, i64));

impl Gate<'_> {
    /// Judges the goal as approved edits that did not merge cleanly, or were changed afterwards.
    pub(super) fn find_conflict(
        &mut self,
        goal: &Goal<'_>,
        edits: &Edits,
        change: &[Step],
    ) -> Result<Option<Coverage>, Error> {
        let mut plain = edits.approved.clone();
        plain.retain(|edit| !edit.resolves);
        let has_resolution = edits.all.iter().any(|edit| edit.resolves);
        let needed = difference(goal.before, goal.after).telling();
        let size = needed.size();
        let mut all = Series::all(&plain);
        for series in &mut all {
            series.difference = series.difference.telling();
        }
        all.sort_by_cached_key(|series| series.distance(&needed, size));

        let mut nearest = None;
        // An edit that merges cleanly in a nearer series may conflict with fewer or more before it.
        let mut clean = HashSet::new();
        let mut tries = 0;
        for series in &all {
            let shared = series.difference.shared_with(&needed);
            let is_mostly_there = shared > 0 && 2 * shared >= series.difference.size();
            let Some(last) = series.edits.last() else {
                continue;
            };
            let is_latest = plain.first().is_some_and(|edit| Arc::ptr_eq(edit, last));
            let is_clean = clean.contains(&last.link.id);
            if tries == MOST_CONFLICTS
                || !(is_mostly_there || is_latest || has_resolution)
                || (is_clean && !self.squashes_conflict(goal, series, &clean, &needed)?)
            {
                continue;
            }
            tries += 1;
            let is_related = is_mostly_there
                || (is_latest && (shared > 0 || self.rewrites_new_base(goal, series, &needed)?));
            if !is_related && !has_resolution {
                continue;
            }
            let review = Some(last.review.clone());
            match self.merge(goal.before, &series.ends)? {
                Some((marked, false)) => {
                    let found = self.resolve(goal, marked, &series.edits, edits, change)?;
                    if let Coverage::Covered { .. } = found {
                        return Ok(Some(found));
                    }
                    let is_first = !matches!(nearest, Some((true, _)));
                    let result = transitions::pin(&series.ends[1]);
                    if let Some(result) = result.filter(|_| is_related && is_first)
                        && !self.has_landed(&last.path, &result)?
                    {
                        nearest = Some((true, found));
                    }
                }
                Some((merged, true)) => {
                    clean.extend(series.edits.iter().map(|edit| edit.link.id));
                    if is_mostly_there && merged != *goal.before {
                        nearest.get_or_insert((false, Coverage::lacking(Reason::Changed, review)));
                    }
                }
                None => {}
            }
        }
        Ok(nearest.map(|(_, found)| found))
    }

    /// Whether a series whose last edit merges cleanly may have been squashed with a first that does not.
    fn squashes_conflict(
        &self,
        goal: &Goal<'_>,
        series: &Series,
        clean: &HashSet<i64>,
        needed: &Difference,
    ) -> Result<bool, Error> {
        let first = (series.edits.first()).filter(|edit| !clean.contains(&edit.link.id));
        let Some((first, result)) =
            first.zip(first.and_then(|edit| transitions::pin(&edit.ends[1])))
        else {
            return Ok(false);
        };
        Ok(self.rewrites_new_base(goal, series, needed)?
            && !self.has_landed(&first.path, &result)?
            && matches!(self.merge(goal.before, &first.ends)?, Some((_, false))))
    }

    /// Whether the goal replaces lines that its base has gained since the series was approved, as
    /// a resolution does that keeps neither side.
    fn rewrites_new_base(
        &self,
        goal: &Goal<'_>,
        series: &Series,
        needed: &Difference,
    ) -> Result<bool, Error> {
        let old_base = self.text(&series.ends[0])?;
        let old_base = old_base.filter(|old| needed.undoes_some_of(&difference(old, goal.before)));
        match (old_base, series.edits.first()) {
            (Some(old), Some(first)) => self.has_landed(first.first_name(), &Pin::of(&old)),
            _ => Ok(false),
        }
    }

    /// Judges the goal as the resolution of the conflicts that the `merged` edits left in `marked`.
    pub(super) fn resolve(
        &mut self,
        goal: &Goal<'_>,
        marked: Blob,
        merged: &[Arc<Edit>],
        edits: &Edits,
        change: &[Step],
    ) -> Result<Coverage, Error> {
        let mut reason = Reason::Conflict;
        let mut review_id = merged.last().map(|edit| edit.review.clone());
        // A mark can go only by an edit whose reviewer saw it, with both sides of its conflict.
        if goal.old_path != goal.path || conflicts_in(goal.after) > conflicts_in(goal.before) {
            return Ok(Coverage::lacking(reason, review_id));
        }
        let whole = [Hop::new(merged, goal.before, &marked)];
        if let Some(objection) = self.objection_to(goal, &whole, change)? {
            return Ok(objection);
        }
        let rest = Goal::in_place(goal.path, &marked, goal.after);
        match self.carry(&rest, edits, change)? {
            Some(Coverage::Covered {
                mut reviews,
                mut approvals,
                ..
            }) => {
                approvals.splice(..0, self.approvals(merged));
                reviews.splice(..0, merged.iter().map(|edit| edit.review.clone()));
                let overridden = false;
                return Ok(Coverage::Covered {
                    reviews,
                    overridden,
                    approvals,
                });
            }
            Some(Coverage::Uncovered {
                reason: fault,
                review_id: review,
                ..
            }) => (reason, review_id) = (fault, review),
            None => {}
        }
        let is_less =
            difference(&marked, goal.after).size() < difference(goal.before, goal.after).size();
        Ok(Coverage::Uncovered {
            reason,
            review_id,
            is_resolution: true,
            conflicted: is_less.then_some(marked),
        })
    }

    /// The ends of a file's latest step that counts, with its review and proposal.
    fn last_approved(&mut self, path: &str) -> Result<Option<Approved>, Error> {
        for link in self.latest(path, Among::All)? {
            if self.fault(path, &link)?.is_none() {
                return Ok(link.ends.zip(link.source));
            }
        }
        Ok(None)
    }

    /// The conflict of an approved deletion with the new base's edit, or the other way round.
    pub(super) fn deleted_on_one_side(&mut self, step: &Step) -> Result<Option<Coverage>, Error> {
        let (path, [before, after]) = (step.path.as_str(), step.ends());
        if !before.is_empty() && !after.is_empty() {
            return Ok(None);
        }
        let Some(([from, to], (review, proposal))) = self.last_approved(path)? else {
            return Ok(None);
        };
        let is_rename = self
            .load_standing(&review, proposal)?
            .renames
            .contains_key(path);
        let has_landed = |state: &str| {
            transitions::pin(state).map_or(Ok(false), |pin| self.has_landed(path, &pin))
        };
        let is_conflict =
            to == after && from != before && !is_rename && has_landed(&from)? && !has_landed(&to)?;
        Ok(is_conflict.then(|| Coverage::lacking(Reason::Conflict, Some(review))))
    }

    /// The conflict of a file that was approved as new, and that the new base has added too.
    pub(super) fn added_twice(&mut self, step: &Step) -> Result<Option<Coverage>, Error> {
        let (path, ends) = (step.path.as_str(), step.ends());
        let Some(([from, approved], (review, _))) = &self.last_approved(path)? else {
            return Ok(None);
        };
        if !from.is_empty() || *approved == ends[0] {
            return Ok(None);
        }
        let (Some(added), Some([before, after])) = (self.text(approved)?, self.texts(&ends)?)
        else {
            return Ok(None);
        };
        let needed = difference(&before, &after).telling();
        let brings_it = Difference::of_lines(b"", &added.bytes).shared_with(&needed) > 0;
        let is_conflict = brings_it && !self.has_landed(path, &Pin::of(&added))?;
        Ok(is_conflict.then(|| Coverage::lacking(Reason::Conflict, Some(review.clone()))))
    }
}
