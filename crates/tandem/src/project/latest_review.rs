//! Which reviews are a checkout's own, and which of them is the latest.

use std::path::{Path, PathBuf};

use gdd_review_broker::{Broker, Code, Proposal, Review, Workspace};

use crate::{Error, Project};

const PAGE: u32 = 50;

impl Project {
    /// The review that was last proposed or revised in this checkout.
    ///
    /// A plan names no checkout, so it is an error if one is the latest and there are worktrees.
    pub fn latest_review(&self, broker: &Broker) -> Result<Option<Review>, Error> {
        let mut before = None;
        loop {
            let page = broker.latest_proposals(before, PAGE)?;
            let Some((_, last)) = page.last() else {
                return Ok(None);
            };
            before = Some(last.id);
            let mut page = page.into_iter();
            let Some((review, proposal)) =
                page.find(|(review, proposal)| self.has_proposed(review, proposal))
            else {
                continue;
            };
            if proposal.diff.is_none() && !self.linked_worktrees().is_empty() {
                let message = format!(
                    "the latest review, {:.8}, is a plan that could be any worktree's; give an id",
                    review.id
                );
                return Err(gdd_review_broker::Error::new(Code::InvalidArgument, message).into());
            }
            return Ok(Some(review));
        }
    }

    /// Whether the proposal was made in this checkout. A plan counts in all of its project's.
    pub fn has_proposed(&self, review: &Review, proposal: &Proposal) -> bool {
        match self.checkout_of(review, proposal) {
            top if proposal.diff.is_none() => {
                top == self.main_work_tree() || top == self.work_tree()
            }
            top => top == self.work_tree(),
        }
    }

    /// Whether this commit, given by its full id, is the one that is checked out.
    pub fn is_at(&self, commit: &str) -> bool {
        self.git()
            .is_ok_and(|git| git.head().is_ok_and(|head| head == commit))
    }

    fn checkout_of(&self, review: &Review, proposal: &Proposal) -> PathBuf {
        let stored = (proposal.diff.as_ref()).and_then(|diff| diff.checkout.clone());
        // In a database that projects share, each calls its own main checkout nothing.
        let other_project = || {
            let top = self.locate(review.project.as_deref(), None).ok()??;
            (!self.owns_checkout(Some(&top))).then_some(top)
        };
        let top = stored.or_else(other_project);
        top.as_deref()
            .map_or(self.main_work_tree(), Path::new)
            .to_owned()
    }
}
