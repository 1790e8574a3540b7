//! The verdicts behind the gate's answers, for a host that passes them on to other machines.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::edits::Edit;
use super::rejections::VERDICTS_SEARCHED;
use super::{Gate, Step};
use crate::admission::objections::rejections_of;
use crate::rules::Judges;
use crate::store::file_transitions;
use crate::store::past_verdicts::{self, PastVerdict};
use crate::transitions::{self, Transition, Version};
use crate::{Code, Decision, Error, Origin, Verdict};

/// One verdict, as far as it concerns one file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ruling {
    /// Its review.
    pub review_id: String,
    /// Its [`Verdict::id`].
    pub verdict_id: i64,
    /// The file's path in that review. It is empty in a [`Rejection`], which is of all its files.
    pub path: String,
    /// Who gave it.
    pub reviewer: String,
    /// Where it came from.
    pub origin: Origin,
    /// When it was given.
    pub time: Timestamp,
    /// Whether the reviewer was not shown the file.
    pub is_unread: bool,
}

/// A change that a person has turned down.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rejection {
    /// Their verdict.
    pub ruling: Ruling,
    /// Whether the change was one of commits.
    pub is_committed: bool,
    /// Its steps, less those whose result a person has approved since.
    pub steps: Vec<Step>,
}

impl Ruling {
    fn of(review: &str, verdict: &Verdict, path: &str) -> Option<Ruling> {
        Some(Ruling {
            review_id: review.to_owned(),
            verdict_id: verdict.id,
            path: path.to_owned(),
            reviewer: verdict.reviewer.clone(),
            origin: verdict.origin?,
            time: verdict.created_at,
            is_unread: false,
        })
    }
}

impl Gate<'_> {
    /// The approval of a link that has been found to count.
    pub(super) fn approval(&self, review: &str, proposal: i64, path: &str) -> Option<Ruling> {
        let standing = self.standings.get(&proposal)?;
        Some(Ruling {
            is_unread: standing.skipped.contains(path),
            ..Ruling::of(review, standing.verdict.as_ref()?, path)?
        })
    }

    pub(super) fn approvals<'e>(
        &self,
        edits: impl IntoIterator<Item = &'e Arc<Edit>>,
    ) -> Vec<Ruling> {
        let approval = |edit: &Arc<Edit>| self.approval(&edit.review, edit.proposal, &edit.path);
        edits.into_iter().filter_map(approval).collect()
    }

    /// The rejections that people have given in this checkout, among the latest 1,000 verdicts.
    /// One that was read from disk with CRLF line ends comes a second time with LF, as git may
    /// store it.
    pub fn rejections(&self) -> Result<Vec<Rejection>, Error> {
        let mut found = Vec::new();
        for no in self.peoples_rejections(VERDICTS_SEARCHED)? {
            let mut history = self.broker.history(&no.review_id)?;
            history.proposals.retain(|round| round.id <= no.proposal_id);
            let verdict = (history.verdicts.iter()).find(|verdict| verdict.id == no.verdict_id);
            let ruling = verdict.and_then(|verdict| Ruling::of(&no.review_id, verdict, ""));
            let Some(ruling) = ruling.filter(|_| self.checkout.owns(&history)) else {
                continue;
            };
            let commits = history.proposal().and_then(|round| round.commits.as_ref());
            let standing = self.still_rejected(&no)?;
            let steps_in_form = |form: usize| {
                let pin = |version: &Version| transitions::pin(version.names()[form]);
                let step = |(path, then): &(String, Transition)| {
                    Step::new(path, pin(&then.before), pin(&then.after))
                };
                standing.iter().map(step).collect()
            };
            let mut forms: Vec<Vec<Step>> = vec![steps_in_form(0), steps_in_form(1)];
            forms.dedup();
            found.extend(forms.into_iter().map(|steps| Rejection {
                ruling: ruling.clone(),
                is_committed: commits.is_some_and(|commits| commits.head.is_some()),
                steps,
            }));
        }
        Ok(found)
    }

    fn peoples_rejections(&self, among: i64) -> Result<Vec<PastVerdict>, Error> {
        let mut all = (self.broker).read(|db| past_verdicts::latest_rejections(db, among))?;
        all.retain(|no| self.rules.is_person(no.origin));
        Ok(all)
    }

    fn still_rejected(&self, no: &PastVerdict) -> Result<Vec<(String, Transition)>, Error> {
        self.broker.read(|db| {
            let mut standing = Vec::new();
            for (path, then) in file_transitions::transitions(db, no.diff_id)?.iter() {
                let against = rejections_of(db, path, &then.after, Judges::People, self.rules)?;
                if against
                    .iter()
                    .any(|other| other.verdict_id == no.verdict_id)
                {
                    standing.push((path.clone(), then.clone()));
                }
            }
            Ok(standing)
        })
    }

    /// The reviews with an approval that may have [lapsed](Gate::has_lapsed). No other has one.
    pub fn doubted_reviews(&self) -> Result<BTreeSet<String>, Error> {
        let rejections = self.peoples_rejections(i64::MAX)?;
        self.broker.read(|db| {
            let mut doubted = BTreeSet::from_iter(past_verdicts::taken_back(db)?);
            for no in &rejections {
                for (path, then) in file_transitions::transitions(db, no.diff_id)?.iter() {
                    let earlier = past_verdicts::on_version(db, path, &then.after)?.into_iter();
                    let approvals = earlier.filter(|yes| {
                        yes.decision == Decision::Approved && yes.verdict_id < no.verdict_id
                    });
                    doubted.extend(approvals.map(|yes| yes.review_id));
                }
            }
            Ok(doubted)
        })
    }

    /// Whether an approval was withdrawn or overruled, or a person has since turned down what it
    /// made of this file. One that this broker does not know has not lapsed.
    pub fn has_lapsed(&self, review: &str, verdict_id: i64, path: &str) -> Result<bool, Error> {
        let history = match self.broker.history(review) {
            Err(error) if error.code() == Code::NotFound => return Ok(false),
            history => history?,
        };
        let yes = (history.verdicts.iter()).find(|verdict| verdict.id == verdict_id);
        let Some(proposal) = yes.and_then(|yes| yes.proposal_id) else {
            return Ok(false);
        };
        let is_overruled = history.verdicts.iter().any(|later| {
            later.id > verdict_id
                && later.proposal_id == Some(proposal)
                && later.decision == Decision::ChangesRequested
        });
        if is_overruled || !history.review.has_approved(proposal) {
            return Ok(true);
        }
        let round = history.proposals.iter().find(|round| round.id == proposal);
        let Some(diff) = round.and_then(|round| round.diff.as_ref()) else {
            return Ok(false);
        };
        self.broker.read(|db| {
            let approved = file_transitions::transitions(db, diff.id)?;
            let Some(then) = approved.get(path) else {
                return Ok(false);
            };
            let against = rejections_of(db, path, &then.after, Judges::People, self.rules)?;
            Ok(against.iter().any(|no| no.verdict_id > verdict_id))
        })
    }
}
