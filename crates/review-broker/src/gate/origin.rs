//! Traces a renamed or copied file to its source.
//!
//! A reviewer of a rename reads only what it changes. The approval therefore vouches for the new
//! file only if the rest of it had landed, or was approved in turn.

use super::Gate;
use crate::diff::FileChange;
use crate::store::file_transitions::Among;
use crate::transitions::{self, State};
use crate::{Error, Pin};

/// A source that lies more approvals back than this is not found.
const DEEPEST: usize = 100;

impl Gate<'_> {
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
