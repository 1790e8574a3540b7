//! Follows approvals to another base, as a rebase, a squash or a cherry-pick takes their changes.
//!
//! A step is covered if merging approved edits into its old version, with no conflict, makes exactly
//! its new one. Where there is a conflict, an approved edit must lead on from the marked text.

use std::collections::HashSet;
use std::sync::Arc;

use super::edits::{Edit, conflicts_in, difference};
use super::replay::{Goal, Hop, Series};
use super::{Coverage, Gate, Reason, Step};
use crate::diff::Blob;
use crate::difference::Difference;
use crate::store::file_transitions::Among;
use crate::transitions::{self, State};
use crate::{Error, Pin};

/// How many renames of one file are followed.
const MOST_RENAMES: usize = 4;
/// How many series of edits are merged to see whether they conflict.
const MOST_CONFLICTS: usize = 4;

/// A file's edits, newest first.
struct Edits {
    approved: Vec<Arc<Edit>>,
    /// Also those that do not count.
    all: Vec<Arc<Edit>>,
}

impl Gate<'_> {
    /// As [`Gate::check`], but a step is covered too if it is exactly the [checkout's clean
    /// merge](super::Checkout::merge) of approved changes into its old version.
    ///
    /// `change` has all the steps that land with it, among them the other end of a rename.
    pub fn follow(&mut self, step: &Step, change: &[Step]) -> Result<Coverage, Error> {
        let exact = self.check(step)?;
        let Coverage::Uncovered { reason, .. } = exact else {
            return Ok(exact);
        };
        let carried = match (&step.before, &step.after) {
            _ if reason == Reason::TurnedDown => None,
            (Some(_), Some(_)) => self.carry_edit(step, change)?,
            (None, Some(_)) => self.carry_rename(step, change)?.map(|(_, found)| found),
            (_, None) => self.carry_source(step, change)?,
        };
        // A review of this very step says more than one of the same change on another base.
        Ok(match carried {
            Some(covered @ Coverage::Covered { .. }) => covered,
            Some(Coverage::Uncovered {
                reason: Reason::Changed,
                ..
            }) if reason != Reason::Unreviewed => exact,
            Some(nearer) if reason.is_vague() => nearer,
            other => exact.with_conflict_of(other),
        })
    }

    /// Judges a step as the merge of a change that may land, for which the caller vouches. The
    /// versions are ours, the base and theirs. `None` if the step is something else than that merge.
    pub fn check_merge(
        &mut self,
        step: &Step,
        versions: [&Pin; 3],
    ) -> Result<Option<Coverage>, Error> {
        let [ours, base, theirs] = versions.map(|pin| transitions::state(Some(pin)));
        let Some([before, after]) = self.texts(&[ours, transitions::state(step.after.as_ref())])?
        else {
            return Ok(None);
        };
        let goal = Goal::in_place(&step.path, &before, &after);
        match self.merge(&before, &[base, theirs])? {
            Some((merged, true)) if merged == after => {
                let objection = self.objection_to(&goal, &[Hop::new(&[], &before, &after)], &[])?;
                Ok(objection.or(Some(covered(&[]))))
            }
            Some((_, true)) => Ok(None),
            Some((marked, false)) if step.before.is_some() => {
                let edits = self.edits_of(&step.path, None)?;
                let edits = self.sort_out(&step.path, edits)?;
                self.resolve(&goal, marked, &[], &edits, &[]).map(Some)
            }
            _ => Ok(Some(Coverage::lacking(Reason::Conflict, None))),
        }
    }

    fn texts(&self, [before, after]: &[State; 2]) -> Result<Option<[Blob; 2]>, Error> {
        Ok(self.text(before)?.zip(self.text(after)?).map(Into::into))
    }

    /// A file that stays where it is, though the new base may have renamed it.
    fn carry_edit(&mut self, step: &Step, change: &[Step]) -> Result<Option<Coverage>, Error> {
        let (path, ends) = (step.path.as_str(), step.ends());
        let mut candidates = self.edits_of(path, Some(&ends[0]))?;
        let vanished = self.vanished_edits()?.into_iter();
        candidates.extend(vanished.filter(|edit| edit.path != path));
        if candidates.is_empty() {
            return self.added_twice(step);
        }
        let Some([before, after]) = self.texts(&ends)? else {
            return Ok(None);
        };
        let whole = difference(&before, &after);
        let needed = whole.telling();
        let mut names = HashSet::from([path]);
        for edit in &candidates {
            let name = first_name(edit);
            if !names.contains(name)
                && (edit.difference.shared_with(&needed) > 0 || edit.difference == whole)
                && (self.checkout.was_renamed(name, path)).map_err(Error::storage)?
            {
                names.insert(name);
            }
        }
        let edits = (candidates.iter()).filter(|edit| names.contains(first_name(edit)));
        let edits = self.sort_out(path, edits.cloned().collect())?;
        let goal = Goal::in_place(path, &before, &after);
        let found = self.carry(&goal, &edits, change)?;
        if let Some(Coverage::Covered { .. }) = found {
            return Ok(found);
        }
        let conflict = match self.find_conflict(&goal, &edits, change)? {
            None => self.added_twice(step)?,
            conflict => conflict,
        };
        Ok(match (found, conflict) {
            (None, conflict) | (_, conflict @ Some(Coverage::Covered { .. })) => conflict,
            (Some(found), conflict) => Some(found.with_conflict_of(conflict)),
        })
    }

    /// The conflict of a file that was approved as new, and that the new base has added too.
    fn added_twice(&mut self, step: &Step) -> Result<Option<Coverage>, Error> {
        let (path, ends) = (step.path.as_str(), step.ends());
        let mut latest = None;
        for link in self.latest(path, Among::All)? {
            if self.fault(path, &link)?.is_none() {
                latest = link.ends.zip(link.source);
                break;
            }
        }
        let Some(([from, approved], (review, _))) = &latest else {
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

    /// A new file that approved renames have made of one that the change deletes, with that one's path.
    fn carry_rename(
        &mut self,
        step: &Step,
        change: &[Step],
    ) -> Result<Option<(String, Coverage)>, Error> {
        let mut edits = self.edits_of(&step.path, None)?;
        let mut names = vec![step.path.clone()];
        while names.len() <= MOST_RENAMES {
            let mut old_paths = edits.iter().filter_map(|edit| edit.old_path.as_ref());
            let Some(old_path) = old_paths.find(|path| !names.contains(path)).cloned() else {
                break;
            };
            let is_source = |other: &&Step| other.path == old_path && other.after.is_none();
            let Some(source) = change.iter().find(is_source) else {
                edits.extend(self.edits_of(&old_path, None)?);
                names.push(old_path);
                continue;
            };
            let ends = [&source.before, &step.after].map(|pin| transitions::state(pin.as_ref()));
            edits.extend(self.edits_of(&old_path, Some(&ends[0]))?);
            let Some([before, after]) = self.texts(&ends)? else {
                break;
            };
            let edits = self.sort_out(&step.path, edits)?;
            let mut goal = Goal::in_place(&step.path, &before, &after);
            goal.old_path = &old_path;
            let mut found = self.carry(&goal, &edits, change)?;
            if found.is_none() {
                found = self.find_conflict(&goal, &edits, change)?;
            }
            return Ok(found.map(|found| (old_path, found)));
        }
        Ok(None)
    }

    /// A deleted file stands or falls with the file that reviews have renamed it to.
    fn carry_source(&mut self, step: &Step, change: &[Step]) -> Result<Option<Coverage>, Error> {
        let mut names = vec![step.path.clone()];
        for index in 0..=MOST_RENAMES {
            let Some(name) = names.get(index).cloned() else {
                break;
            };
            let is_new = |other: &&Step| other.path == name && other.before.is_none();
            if let Some(new) = change.iter().find(is_new)
                && let Some((source, found)) = self.carry_rename(new, change)?
                && source == step.path
            {
                return Ok(Some(found));
            }
            let deletions = self.latest(&name, Among::To(""))?;
            for (review, proposal) in deletions.into_iter().filter_map(|link| link.source) {
                let renamed = self.load_standing(&review, proposal)?.renames.get(&name);
                names.extend(renamed.filter(|to| !names.contains(to)).cloned());
            }
        }
        Ok(None)
    }

    fn sort_out(&mut self, path: &str, mut all: Vec<Arc<Edit>>) -> Result<Edits, Error> {
        all.sort_by_key(|edit| std::cmp::Reverse(edit.link.id));
        let mut approved = Vec::new();
        for edit in &all {
            if self.fault_at(path, edit)?.is_none() {
                approved.push(edit.clone());
            }
        }
        Ok(Edits { approved, all })
    }

    /// Covers the goal by clean merges; or says what stands against the edits that would.
    fn carry(
        &mut self,
        goal: &Goal<'_>,
        edits: &Edits,
        change: &[Step],
    ) -> Result<Option<Coverage>, Error> {
        let mut objection = None;
        let way = self.replay(goal, &edits.approved, |gate, way| {
            objection = gate.objection_to(goal, way, change)?;
            Ok(objection.is_none())
        })?;
        if let Some(way) = way {
            return Ok(Some(covered(&way)));
        }
        if objection.is_some() || edits.all.len() == edits.approved.len() {
            return Ok(objection);
        }
        let way = self.replay(goal, &edits.all, |_, _| Ok(true))?;
        let mut faults = Vec::new();
        for edit in way.iter().flatten().flat_map(|hop| &hop.edits) {
            let Some(reason) = self.fault_at(goal.path, edit)? else {
                continue;
            };
            faults.push(match reason {
                Reason::TurnedDown => (reason, self.turned_down_in(&edit.path, &edit.link)?),
                _ => (reason, Some(edit.review.clone())),
            });
        }
        // Waiting helps only if nothing else is wrong.
        let worst = (faults.into_iter()).min_by_key(|(reason, _)| *reason == Reason::Pending);
        Ok(worst.map(|(reason, review)| Coverage::lacking(reason, review)))
    }

    /// Judges the goal as approved edits that did not merge cleanly, or were changed afterwards.
    fn find_conflict(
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
        let mut tries = 0;
        for series in &all {
            let shared = series.difference.shared_with(&needed);
            let is_mostly_there = shared > 0 && 2 * shared >= series.difference.size();
            let Some(last) = series.edits.last() else {
                continue;
            };
            let is_latest = plain.first().is_some_and(|edit| Arc::ptr_eq(edit, last));
            if tries == MOST_CONFLICTS || !(is_mostly_there || is_latest || has_resolution) {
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
                Some((merged, true)) if is_mostly_there && merged != *goal.before => {
                    nearest.get_or_insert((false, Coverage::lacking(Reason::Changed, review)));
                }
                _ => {}
            }
        }
        Ok(nearest.map(|(_, found)| found))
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
        Ok(old_base.is_some_and(|old| needed.undoes_some_of(&difference(&old, goal.before))))
    }

    /// Judges the goal as the resolution of the conflicts that the `merged` edits left in `marked`.
    fn resolve(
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
            Some(Coverage::Covered { mut reviews, .. }) => {
                reviews.splice(..0, merged.iter().map(|edit| edit.review.clone()));
                let overridden = false;
                return Ok(Coverage::Covered {
                    reviews,
                    overridden,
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
}

/// The path that an edit found its file at.
fn first_name(edit: &Edit) -> &str {
    edit.old_path.as_ref().unwrap_or(&edit.path)
}

fn covered(way: &[Arc<Hop>]) -> Coverage {
    let edits = way.iter().flat_map(|hop| &hop.edits);
    Coverage::Covered {
        reviews: edits.map(|edit| edit.review.clone()).collect(),
        overridden: false,
    }
}
