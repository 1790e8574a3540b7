//! Which records a signer's ref lacks, given the local reviews.

use std::collections::HashSet;

use gdd_review_broker::gate::{Rejection, Step};

use super::index::{Index, Key};
use super::record::{FileTransition, MOST_BYTES, Record, Verdict};
use crate::Error;
use crate::gate::Approvals;

/// About what a file takes in a record, apart from its path.
const BYTES_PER_FILE: usize = 400;

/// The records to add. `approved` is what covers the ranges, and `steps` all that they change.
pub(super) fn additions(
    reviews: &Approvals<'_>,
    index: &mut Index<'_>,
    approved: &[Record],
    steps: &[Step],
) -> Result<Vec<Record>, Error> {
    let result = |step: &Step| Key::to(&step.path, step.after.as_ref());
    let rejections = reviews.rejections()?;
    let doubted = reviews.doubted_reviews()?;
    let rejecting = rejections.iter().map(|no| &no.ruling.review_id);
    let mut keys: Vec<Key> = doubted
        .iter()
        .chain(rejecting)
        .map(|id| Key::review(id))
        .collect();
    keys.extend(rejections.iter().flat_map(|no| &no.steps).map(result));
    let files = approved.iter().flat_map(|record| &record.files);
    keys.extend(files.map(|file| Key::to(&file.path, file.after.as_ref())));
    index.find(keys)?;

    // A no on work that never left the checkout is nobody else's business.
    let mut shared: HashSet<Key> = steps.iter().map(result).collect();
    shared.extend(index.records.values().flat_map(|found| found.record.keys()));
    let signed = index.standing().flat_map(|(_, record)| &record.reviews);
    let signed: HashSet<_> = signed.map(|cited| (&cited.id, cited.verdict_id)).collect();
    let is_shared = |no: &&Rejection| {
        no.is_committed
            || signed.contains(&(&no.ruling.review_id, no.ruling.verdict_id))
            || no.steps.iter().any(|step| shared.contains(&result(step)))
    };
    let rejected: Vec<Record> = rejections
        .iter()
        .filter(is_shared)
        .flat_map(records)
        .collect();

    let mut added = Vec::new();
    let mut held = HashSet::new();
    let wanted: HashSet<_> = rejected.iter().map(Record::claim).collect();
    let known: HashSet<_> = (rejections.iter())
        .map(|no| (&no.ruling.review_id, no.ruling.verdict_id))
        .collect();
    for (id, record) in index.standing() {
        let mut has_lapsed = false;
        for cited in &record.reviews {
            has_lapsed |= match record.verdict {
                Verdict::Approved => {
                    doubted.contains(&cited.id)
                        && reviews.has_lapsed(&cited.id, cited.verdict_id, &cited.path)?
                }
                _ => {
                    known.contains(&(&cited.id, cited.verdict_id))
                        && !wanted.contains(&record.claim())
                }
            };
        }
        added.extend(has_lapsed.then(|| record.revocation(id)));
        held.insert(record.claim());
    }
    let new = approved.iter().chain(&rejected);
    added.extend(new.filter(|record| held.insert(record.claim())).cloned());
    Ok(added)
}

/// A rejection of very many files is split, so that no part is too large to be read.
fn records(no: &Rejection) -> Vec<Record> {
    let mut parts: Vec<Vec<FileTransition>> = Vec::new();
    let mut room = 0;
    for step in &no.steps {
        let size = 2 * step.path.escape_default().count() + BYTES_PER_FILE;
        match parts.last_mut() {
            Some(part) if size <= room => part.push(FileTransition::of(step)),
            _ => {
                parts.push(vec![FileTransition::of(step)]);
                room = MOST_BYTES as usize / 2;
            }
        }
        room = room.saturating_sub(size);
    }
    let record = |files| Record::new(Verdict::Rejected, files, std::slice::from_ref(&no.ruling));
    parts.into_iter().map(record).collect()
}
