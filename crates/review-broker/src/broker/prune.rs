//! Dropping the contents of finished reviews.

use jiff::Timestamp;

use crate::store::{diffs, file_transitions, pruning, records, reviews};
use crate::{Broker, Error, Pin, Proposal, Review, Status, StoredDiff, transitions};

/// A closed or approved review that still has its contents.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Finished {
    /// The review, as it was when it was listed.
    pub review: Review,
    /// Its last proposal.
    pub proposal: Proposal,
    /// Each path that the proposal is known to change, with the versions in which git may store the
    /// result. A file that it deletes has none.
    pub results: Vec<(String, Vec<Pin>)>,
    /// Its contents are of use until its change has landed: it is approved and not closed, or the
    /// gate must convert its line ends.
    pub awaits_landing: bool,
}

/// What [`Broker::prune`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Pruned {
    /// The ids of the reviews whose diffs were dropped.
    pub reviews: Vec<String>,
    /// How many stored versions of files, and long diffs, were deleted.
    pub contents: usize,
    /// The size of the database before, with its log.
    pub bytes_before: u64,
    /// Its size afterwards.
    pub bytes_after: u64,
}

impl StoredDiff {
    /// What to tell someone who asks for this diff, if it has been pruned.
    pub fn pruned_notice(&self) -> Option<String> {
        self.pruned_at.map(diffs::pruned_notice)
    }
}

impl Broker {
    /// The reviews that [`Broker::prune`] can take and that last moved before this time.
    pub fn finished_before(&self, time: Timestamp) -> Result<Vec<Finished>, Error> {
        self.read(|db| {
            let describe = |id: String| {
                let review = reviews::get(db, &id)?;
                let proposal = records::proposal(db, review.proposal_id)?;
                let diff = proposal.diff.as_ref();
                let change = diff.map(|diff| file_transitions::transitions(db, diff.id));
                let change = change.transpose()?.unwrap_or_default();
                let mut converts = false;
                let mut results = Vec::new();
                for (path, transition) in change.iter() {
                    converts |=
                        transition.before.with_lf.is_some() || transition.after.with_lf.is_some();
                    let states = [&transition.after.state]
                        .into_iter()
                        .chain(&transition.after.with_lf);
                    let versions = states.filter_map(|state| transitions::pin(state));
                    results.push((path.clone(), versions.collect()));
                }
                Ok(Finished {
                    awaits_landing: review.approved
                        && (review.status != Status::Closed || converts),
                    review,
                    proposal,
                    results,
                })
            };
            let ids = pruning::finished_before(db, time)?;
            ids.into_iter().map(describe).collect()
        })
    }

    /// Drops the text and the contents of these reviews' diffs, and shrinks the file. A review that
    /// has moved since it was listed is left alone.
    ///
    /// Verdicts, findings, messages, people's counter-patches and every hash stay, and so does a
    /// content that any other review needs. [`Broker::change`] then answers
    /// [`Code::Pruned`](crate::Code::Pruned).
    pub fn prune(&self, finished: &[Finished]) -> Result<Pruned, Error> {
        let store = &self.shared.store;
        let bytes_before = store.size();
        let reviews: Vec<&Review> = finished.iter().map(|finished| &finished.review).collect();
        let reviews = pruning::mark(store, &reviews)?;
        let contents = pruning::sweep(store)?;
        store.shrink(!reviews.is_empty() || contents > 0)?;
        Ok(Pruned {
            reviews,
            contents,
            bytes_before,
            bytes_after: store.size(),
        })
    }
}
