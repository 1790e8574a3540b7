//! Follows approvals to another base, as a rebase, a squash or a cherry-pick takes their changes.
//!
//! A step is covered if merging approved edits into its old version, with no conflict, makes exactly
//! its new one.
//!
//! Files are merged as text, whatever their merge attribute says. So where that attribute makes
//! git stop, a resolution that is exactly the clean merge of the texts passes.

use std::collections::HashSet;
use std::sync::Arc;

use super::edits::{Edit, difference};
use super::replay::{Goal, Hop};
use super::{Coverage, Gate, Reason, Step};
use crate::diff::Blob;
use crate::store::file_transitions::Among;
use crate::transitions::{self, State};
use crate::{Error, Pin};

/// How many renames of one file are followed.
pub(super) const MOST_RENAMES: usize = 4;

/// A file's edits, newest first.
#[derive(Default)]
pub(super) struct Edits {
    pub(super) approved: Vec<Arc<Edit>>,
    /// Also those that do not count, less the withdrawn ones and with them.
    not_withdrawn: Vec<Arc<Edit>>,
    pub(super) all: Vec<Arc<Edit>>,
}

impl Gate<'_> {
    /// As [`Gate::check`], but a step is covered too if it is exactly the [checkout's clean
    /// merge](super::Checkout::merge) of approved changes into its old version.
    ///
    /// `change` has all the steps that land with it, among them the other end of a rename.
    pub fn follow(&mut self, step: &Step, change: &[Step]) -> Result<Coverage, Error> {
        let exact = self.check_among(step, change)?;
        let Coverage::Uncovered { reason, .. } = exact else {
            return Ok(exact);
        };
        let carried = self.on_behalf_of(&step.path, |gate| match (&step.before, &step.after) {
            _ if reason == Reason::TurnedDown => Ok(None),
            (Some(_), Some(_)) => gate.carry_edit(step, change),
            (None, Some(_)) => Ok(gate.carry_rename(step, change)?.map(|(_, found)| found)),
            (_, None) => gate.carry_source(step, change),
        });
        let carried = match carried? {
            None if reason == Reason::OtherBase => self.deleted_on_one_side(step)?,
            carried => carried,
        };
        Ok(match carried {
            Some(covered @ Coverage::Covered { .. }) => covered,
            Some(nearer @ Coverage::Uncovered { reason: found, .. })
                if found.says_more_than(reason) =>
            {
                nearer
            }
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
                Ok(objection.or(Some(self.covered(&[]))))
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

    pub(super) fn texts(&self, [before, after]: &[State; 2]) -> Result<Option<[Blob; 2]>, Error> {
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
            let name = edit.first_name();
            if !names.contains(name)
                && (edit.difference.shared_with(&needed) > 0 || edit.difference == whole)
                && (self.checkout.was_renamed(name, path)).map_err(Error::storage)?
            {
                names.insert(name);
            }
        }
        let edits = (candidates.iter()).filter(|edit| names.contains(edit.first_name()));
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
        let mut edits = Edits::default();
        for edit in all {
            match self.fault_at(path, &edit)? {
                // A later round has taken its place.
                Some(Reason::Unreviewed) => continue,
                Some(Reason::Withdrawn) => {}
                fault => {
                    edits.approved.extend(fault.is_none().then(|| edit.clone()));
                    edits.not_withdrawn.push(edit.clone());
                }
            }
            edits.all.push(edit);
        }
        Ok(edits)
    }

    /// Covers the goal by clean merges; or says what stands against the edits that would.
    pub(super) fn carry(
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
            return Ok(Some(self.covered(&way)));
        }
        if objection.is_some() {
            return Ok(objection);
        }
        // Any other fault says more than a withdrawal.
        let (mut way, mut tried) = (None, edits.approved.len());
        for wider in [&edits.not_withdrawn, &edits.all] {
            if way.is_none() && wider.len() > tried {
                way = self.replay(goal, wider, |_, _| Ok(true))?;
                tried = wider.len();
            }
        }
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

    fn covered(&self, way: &[Arc<Hop>]) -> Coverage {
        let edits = way.iter().flat_map(|hop| &hop.edits);
        Coverage::Covered {
            reviews: edits.clone().map(|edit| edit.review.clone()).collect(),
            overridden: false,
            approvals: self.approvals(edits),
        }
    }
}
