//! Traces a renamed or copied file to its source.
//!
//! A reviewer of a rename reads only what it changes. The approval therefore vouches for the new
//! file only if the rest of it had landed, or was approved in turn.

use super::carry::MOST_RENAMES;
use super::{Coverage, Gate, Reason, Step};
use crate::diff::FileChange;
use crate::store::file_transitions::{Among, Link};
use crate::transitions::{self, State};
use crate::{Error, Pin};

/// A source that lies more approvals back than this is not found.
const DEEPEST: usize = 100;

impl Gate<'_> {
    /// Why a link does not count as it is. A rename does not if the change deletes another version
    /// of its source, because the new file would lose what that version has gained.
    pub(super) fn fault_among(
        &mut self,
        path: &str,
        link: &Link,
        change: &[Step],
    ) -> Result<Option<Reason>, Error> {
        let fault = self.fault(path, link)?;
        let is_outdated = fault.is_none() && self.is_outdated(path, link, change, MOST_RENAMES)?;
        Ok(fault.or(is_outdated.then_some(Reason::OtherBase)))
    }

    fn is_outdated(
        &mut self,
        path: &str,
        link: &Link,
        change: &[Step],
        renames_left: usize,
    ) -> Result<bool, Error> {
        let Some((review, proposal)) = link.source.as_ref().filter(|_| !change.is_empty()) else {
            return Ok(false);
        };
        let standing = self.load_standing(review, *proposal)?;
        let is_rename = |(source, _): &&(String, State)| {
            standing.renames.get(source).is_some_and(|to| to == path)
        };
        let Some((source, state)) = standing.sources.get(path).filter(is_rename).cloned() else {
            return Ok(false);
        };
        if let Some(step) = change.iter().find(|step| step.path == source) {
            return Ok(step.after.is_none() && !self.leads_to(step, &state)?);
        }
        // The source may be a name that the file had only on its way here.
        let mut is_outdated = false;
        for earlier in self.latest(&source, Among::From(""))? {
            if renames_left > 0 && self.fault(&source, &earlier)?.is_none() {
                is_outdated = self.is_outdated(&source, &earlier, change, renames_left - 1)?;
                if !is_outdated {
                    break;
                }
            }
        }
        Ok(is_outdated)
    }

    /// Whether the version that a step deletes is this one, or approvals lead from it to this one.
    fn leads_to(&mut self, deletion: &Step, state: &State) -> Result<bool, Error> {
        let (path, [deleted, _]) = (&deletion.path, deletion.ends());
        if (self.search(path, &[deleted.clone(), state.clone()], &[], &[])?).is_some() {
            return Ok(true);
        }
        // Versions that were read from disk may be stored in another form.
        let on_disk = FileChange::new(path, self.blob(state)?, None);
        let forms = self.checkout.stored_forms(&on_disk);
        for form in forms.map_err(Error::storage)? {
            let edit = Step::new(path, deletion.before.clone(), form.before);
            if edit.after.is_some() && matches!(self.check(&edit)?, Coverage::Covered { .. }) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether this version of a file has landed, or approvals lead to it from one that has.
    pub(super) fn is_sound(&mut self, path: &str, state: &State) -> Result<bool, Error> {
        let Some(version) = transitions::pin(state) else {
            return Ok(state.is_empty());
        };
        if self.depth == 0 {
            self.traced.clear();
        }
        if self.depth == DEEPEST || !self.traced.insert((path.to_owned(), state.clone())) {
            return Ok(false);
        }
        if self.has_landed(path, &version)? {
            return Ok(true);
        }
        self.depth += 1;
        let found = self.trace(path, state);
        self.depth -= 1;
        found
    }

    fn trace(&mut self, path: &str, state: &State) -> Result<bool, Error> {
        for link in self.latest(path, Among::To(state))? {
            if let Some([before, _]) = &link.ends
                && self.fault(path, &link)?.is_none()
                && self.is_sound(path, before)?
            {
                return Ok(true);
            }
        }
        // The version may have been read from disk, and be stored in another form.
        let on_disk = FileChange::new(path, self.blob(state)?, None);
        let forms = self.checkout.stored_forms(&on_disk);
        for step in forms.map_err(Error::storage)? {
            if step.before.is_some()
                && self.is_sound(path, &transitions::state(step.before.as_ref()))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn has_landed(&self, path: &str, version: &Pin) -> Result<bool, Error> {
        let landed = self.checkout.has_landed(path, version);
        landed.map_err(Error::storage)
    }
}
