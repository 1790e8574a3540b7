//! The dismissals that hold for a proposal.
//!
//! A dismissal covers one fault on one piece of code, however it is worded. Anyone's holds in its
//! own review, and a person's in later reviews too.
//!
//! A script's dismissal is only the proposer's opinion. A reviewer that objects with that finding
//! again cannot then approve in the same turn, and a warning is checked again.

use super::GDD;
use super::trace::Tracer;
use crate::Finding;
use crate::rules::Rules;
use crate::store::{Result, findings};

/// The dismissed findings whose code a proposal still has, at their places in it.
#[derive(Debug, Default)]
pub(crate) struct Dismissed(Vec<Entry>);

#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) finding: Finding,
    pub(crate) is_from_this_review: bool,
    pub(crate) is_by_person: bool,
    plain: gdd_reviewer::Finding,
    code: String,
}

impl Dismissed {
    /// `own` is all the findings of the review.
    pub(crate) fn load(
        tracer: &mut Tracer<'_>,
        own: &[Finding],
        rules: Rules,
    ) -> Result<Dismissed> {
        let mut placed = Vec::new();
        for finding in own.iter().filter(|finding| finding.dismissal.is_some()) {
            let traced = tracer.trace(finding)?;
            placed.extend(traced.is_same_code.then_some((traced.finding, true)));
        }
        let files = tracer.proposal().diff.iter().flat_map(|diff| &diff.files);
        let paths: Vec<&String> = files
            .flat_map(|file| std::iter::once(&file.path).chain(&file.old_path))
            .collect();
        for (finding, anchor) in findings::dismissed_for_good(tracer.db, &paths)? {
            if own.iter().all(|known| known.id != finding.id) {
                placed.extend(
                    tracer
                        .place(finding, &anchor)?
                        .map(|finding| (finding, false)),
                );
            }
        }
        let entry = |(finding, is_from_this_review): (Finding, bool)| {
            let dismissal = finding.dismissal.as_ref()?;
            let is_by_person = rules.is_person(dismissal.origin);
            // A script's approval is void, and gdd's own findings have a stricter rule.
            let counts = is_by_person || (is_from_this_review && !dismissal.came_with_approval);
            let plain = finding.to_plain();
            (counts && finding.author != GDD).then(|| Entry {
                code: tracer.code(&plain),
                finding,
                is_from_this_review,
                is_by_person,
                plain,
            })
        };
        Ok(Dismissed(placed.into_iter().filter_map(entry).collect()))
    }

    /// The dismissal that covers a finding: a person's before a script's, and this review's before
    /// another's.
    pub(crate) fn covering(&self, finding: &gdd_reviewer::Finding) -> Option<&Entry> {
        let covers = |entry: &&Entry| {
            // A finding that was itself suppressed must not widen the dismissal behind it.
            let is_copy = (entry.finding.dismissal.as_ref()).is_some_and(|by| by.repeats.is_some());
            (!is_copy || entry.plain.message == finding.message)
                && (entry.is_from_this_review || finding.line.is_some())
                && finding.repeats(&entry.plain, &entry.code)
        };
        (self.0.iter().filter(covers))
            .max_by_key(|entry| (entry.is_by_person, entry.is_from_this_review))
    }

    /// Those of earlier reviews.
    pub(crate) fn inherited(&self) -> impl Iterator<Item = &Finding> {
        let entries = self.0.iter().filter(|entry| !entry.is_from_this_review);
        entries.map(|entry| &entry.finding)
    }
}
