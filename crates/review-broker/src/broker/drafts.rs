//! Keeps what a person has written on the page until they send it. Saving a draft logs no event, so
//! nobody who follows the review hears of it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Edit;
use crate::store::{self, drafts, reviews};
use crate::{Broker, Code, Error};

/// Each draft's value, by its key.
pub(crate) type Drafts = BTreeMap<String, String>;

/// A change to one draft. `None` is no draft.
#[derive(Debug, Deserialize)]
pub(crate) struct DraftChange {
    key: String,
    /// The value that its writer last read.
    old: Option<String>,
    new: Option<String>,
}

impl Broker {
    /// Makes each change whose draft nobody else has changed meanwhile, and returns all the review's
    /// drafts. From those the writer learns what it must merge.
    pub(crate) fn save_drafts(&self, id: &str, changes: &[DraftChange]) -> Result<Drafts, Error> {
        let save = |db: &rusqlite::Connection| {
            reviews::get(db, id)?;
            for DraftChange { key, old, new } in changes {
                drafts::replace(db, id, key, old.as_deref(), new.as_deref())?;
            }
            Ok(drafts::of_review(db, id)?.into_iter().collect())
        };
        if changes.is_empty() {
            return self.read(save);
        }
        self.shared.store.write(save)
    }
}

impl Edit<'_> {
    /// Removes the drafts that this move sends. It is refused if one is gone or has changed, so that
    /// no text is sent twice, whether by a retry or by another tab.
    pub(crate) fn take_drafts(&self, sent: &Drafts) -> store::Result<()> {
        for (key, value) in sent {
            if !drafts::replace(self.db, &self.review.id, key, Some(value), None)? {
                let message =
                    "this draft has been sent or changed elsewhere; check it, and try again";
                return Err(Error::new(Code::WrongState, message).into());
            }
        }
        Ok(())
    }
}
