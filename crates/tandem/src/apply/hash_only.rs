//! Checks the files whose content a change does not hold, and which it therefore cannot write.

use gdd_git::Scratch;
use gdd_review_broker::Pin;
use gdd_review_broker::diff::{Blob, Mode, Tree};

use super::cannot_apply;
use crate::project::disk_tree::{kind_at, mode_of};
use crate::{Error, Project};

impl Project {
    /// Fails unless `path` is already as the change leaves it.
    pub(super) fn require_in_place(
        &self,
        path: &str,
        before: Option<&Blob>,
        after: Option<&Blob>,
        checkout: Option<&Scratch>,
    ) -> Result<(), Error> {
        let place = self.work_tree().join(path);
        let kind = kind_at(&place).map_err(Error::io(&place))?;
        let is_in_place = match (after, checkout) {
            (None, _) => kind.is_none_or(|kind| kind.is_dir()),
            (Some(after), _) if after.mode == Mode::Submodule => {
                self.step(path, None, Some(after), checkout).is_ok()
            }
            (Some(after), _) if !after.is_hash_only() => {
                matches!(self.disk_tree().entry(path), Ok(Some(found)) if found == *after)
            }
            (Some(after), Some(scratch)) if kind.is_some_and(|kind| kind.is_file()) => {
                let metadata = place.metadata().map_err(Error::io(&place))?;
                let sets_mode = before.map_or(Mode::File, |before| before.mode) != after.mode;
                let lacks_mode = cfg!(unix) && sets_mode && mode_of(&metadata) != after.mode;
                !lacks_mode
                    && scratch.stores_with_hash(path, metadata.len(), &Pin::of(after).sha256)?
            }
            (Some(_), _) => false,
        };
        if is_in_place {
            return Ok(());
        }
        Err(cannot_apply(format!(
            "{path} is too large for the review to hold, so nothing was written; bring that file \
             to its approved state with git, then apply the rest"
        )))
    }
}
