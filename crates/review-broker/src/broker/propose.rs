//! The proposer's later moves: answer a counter-patch, close, withdraw.

use serde_json::{Value, json};

use super::submit::store_proposal;
use crate::diff::{Change, FileChange};
use crate::lifecycle::{self, Move};
use crate::store::diffs::Hashed;
use crate::store::{records, reviews};
use crate::{Actor, Broker, Code, Commits, Error, PatchStatus, Proposal, Review, request};

impl Broker {
    /// Makes the pending counter-patch the review's diff. The proposer's own stays in the history.
    pub fn accept_counter_patch(&self, id: &str) -> Result<Review, Error> {
        self.accept_counter_patch_keeping(id, Vec::new())
    }

    /// The same, but the review's diff also has `kept`: files of the proposal that the patch does
    /// not name.
    pub fn accept_counter_patch_keeping(
        &self,
        id: &str,
        kept: Vec<FileChange>,
    ) -> Result<Review, Error> {
        let step = Move::SettlePatch { accept: true };
        let patch = self.shared.store.read(|db| {
            lifecycle::next(&reviews::get(db, id)?, step, self.rules)?;
            let patch = records::counter_patches(db, id)?.pop();
            Ok(patch.ok_or_else(|| Error::new(Code::NotFound, "the counter-patch is missing"))?)
        })?;
        self.still_fits(&patch.diff)?;
        let mut widened = None;
        if !kept.is_empty() {
            let mut files = self.change(&patch.diff)?.files;
            files.extend(kept);
            let change = Hashed::new(Change::pinned(files)?, patch.diff.checkout.clone());
            widened = Some(self.shared.store.store_contents(change)?);
        }
        let edited = self.edit(id, |edit| {
            let current = records::counter_patches(edit.db, id)?.pop();
            if current.is_none_or(|it| it.id != patch.id || it.status != PatchStatus::Pending) {
                let message = "the counter-patch has just changed; read it again";
                return Err(Error::new(Code::StaleRound, message).into());
            }
            edit.step(step)?;
            let replaced = records::proposal(edit.db, edit.review.proposal_id)?;
            let commits = replaced.commits.clone();
            let proposal = Proposal {
                commits: commits.map(|commits| Commits {
                    head: None,
                    ..commits
                }),
                diff: Some(match &widened {
                    Some(change) => change.insert(edit.db)?,
                    None => patch.diff.clone(),
                }),
                from_counter_patch: Some(patch.id),
                created_at: edit.now,
                ..replaced
            };
            store_proposal(edit, proposal, None)?;
            edit.note(
                "counter_patch_accepted",
                "proposer",
                json!({"counter_patch_id": patch.id}),
            )?;
            if edit.has_moved() {
                edit.log(
                    "review_reclaimed",
                    "proposer",
                    json!({"reason": "diff_replaced"}),
                )?;
            }
            Ok(())
        });
        Ok(edited?.0)
    }

    /// Turns the pending counter-patch down.
    pub fn reject_counter_patch(&self, id: &str) -> Result<Review, Error> {
        let edited = self.edit(id, |edit| {
            edit.step(Move::SettlePatch { accept: false })?;
            edit.note("counter_patch_rejected", "proposer", Value::Null)
        });
        Ok(edited?.0)
    }

    /// Ends an approved review.
    pub fn close(&self, id: &str) -> Result<Review, Error> {
        let edited = self.edit(id, |edit| {
            edit.step(Move::Close)?;
            edit.log("review_closed", "proposer", Value::Null)
        });
        Ok(edited?.0)
    }

    /// As [`Broker::close`], under the name of `by` if that is a person.
    pub fn close_by(&self, id: &str, by: &Actor) -> Result<Review, Error> {
        if !self.is_person(by.origin) {
            return self.close(id);
        }
        by.check()?;
        let edited = self.edit(id, |edit| {
            edit.step(Move::Close)?;
            edit.log("review_closed", &by.name, json!({"origin": by.origin}))
        });
        Ok(edited?.0)
    }

    /// Ends a review without an approval, taking back any that it had. Once an approved review is
    /// closed, only a person may.
    pub fn withdraw(&self, id: &str, by: &Actor, reason: Option<&str>) -> Result<Review, Error> {
        by.check()?;
        let reason = request::reason(reason)?;
        let edited = self.edit(id, |edit| {
            edit.step(Move::Withdraw(by.origin))?;
            edit.log(
                "review_withdrawn",
                &by.name,
                json!({"reason": reason, "origin": by.origin}),
            )
        });
        Ok(edited?.0)
    }
}
