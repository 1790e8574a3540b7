//! What a person's rejection means for approvals that were given in other reviews.

use std::collections::BTreeMap;

use super::{Gate, Step};
use crate::admission::objections;
use crate::rules::Judges;
use crate::store::file_transitions::{self, Link};
use crate::store::past_verdicts;
use crate::transitions::{self, Transitions, Version};
use crate::{Decision, Error};

/// How many of the latest verdicts are searched for a file that has been renamed since.
pub(super) const VERDICTS_SEARCHED: i64 = 1000;

impl Gate<'_> {
    /// Tells the gate all the steps of the change, before any is [checked](Gate::check).
    ///
    /// Approval is per file, so files that were approved in different reviews could add up to a
    /// change that a person turned down. With this, they do not cover it.
    pub fn consider(&mut self, change: &[Step]) -> Result<(), Error> {
        let change = Transitions::of_steps(change);
        self.former_paths = self.find_former_paths(&change)?;
        self.bar(&change, &BTreeMap::new())?;
        if !self.former_paths.is_empty() {
            self.bar(&change, &self.former_paths.clone())?;
        }
        Ok(())
    }

    /// For [`Submission::former_paths`](crate::Submission::former_paths), once the change has been
    /// [considered](Gate::consider).
    pub fn former_paths(&self) -> &BTreeMap<String, String> {
        &self.former_paths
    }

    fn find_former_paths(&self, change: &Transitions) -> Result<BTreeMap<String, String>, Error> {
        let rejected = self.broker.read_small(|db| {
            let mut paths = BTreeMap::new();
            for rejection in past_verdicts::latest_rejections(db, VERDICTS_SEARCHED)? {
                if self.rules.is_person(rejection.origin) {
                    let files = file_transitions::transitions(db, rejection.diff_id)?;
                    let edited = files.iter().filter(|(path, then)| {
                        !then.before.state.is_empty() && change.get(path).is_none()
                    });
                    paths.extend(edited.map(|(path, _)| (path.clone(), rejection.verdict_id)));
                }
            }
            Ok(paths)
        })?;
        let mut former_paths = BTreeMap::new();
        if rejected.is_empty() {
            return Ok(former_paths);
        }
        let vanished = self.checkout.vanished(rejected.keys().cloned().collect());
        let vanished = vanished.map_err(Error::storage)?;
        for (former, no) in rejected.iter().filter(|(path, _)| vanished.contains(path)) {
            for (path, transition) in change.iter() {
                if (self.checkout.was_renamed(former, path)).map_err(Error::storage)?
                    && !self.has_person_approved(path, &transition.after, *no)?
                {
                    former_paths.insert(path.clone(), former.clone());
                }
            }
        }
        Ok(former_paths)
    }

    /// Whether a person has approved this version after the verdict `since`.
    fn has_person_approved(
        &self,
        path: &str,
        version: &Version,
        since: i64,
    ) -> Result<bool, Error> {
        let verdicts =
            (self.broker).read_small(|db| past_verdicts::on_version(db, path, version))?;
        Ok(verdicts.iter().any(|verdict| {
            verdict.verdict_id > since
                && verdict.decision == Decision::Approved
                && self.rules.is_person(verdict.origin)
        }))
    }

    /// Notes the files that a person's rejection stands against, under these paths.
    fn bar(
        &mut self,
        change: &Transitions,
        former_paths: &BTreeMap<String, String>,
    ) -> Result<(), Error> {
        let change = change.under(former_paths);
        let in_base = |path: &str| {
            let pin = self.checkout.base_version(path).map_err(Error::storage)?;
            Ok(pin.map(|pin| Version::exact(transitions::state(Some(&pin)))))
        };
        let objections = self.broker.read_small(|db| {
            objections::standing(db, &change, Judges::People, self.rules, &in_base)
        })?;
        for objection in objections {
            for path in objection.paths {
                if let Some(transition) = change.get(&path) {
                    let barred = (transition.after.state.clone(), objection.review_id.clone());
                    let moved = former_paths.iter().find(|(_, former)| **former == path);
                    let path = moved.map_or(path, |(present, _)| present.clone());
                    self.barred.entry(path).or_insert(barred);
                }
            }
        }
        Ok(())
    }

    /// The review in which a person turned down the version that an approved link leads to: as a
    /// part of the change that is gated, or at any time after the approval.
    pub(super) fn turned_down_in(&self, path: &str, link: &Link) -> Result<Option<String>, Error> {
        let (Some([_, after]), Some((_, proposal))) = (&link.ends, &link.source) else {
            return Ok(None);
        };
        if let Some((_, review)) = self.barred.get(path).filter(|(state, _)| state == after) {
            return Ok(Some(review.clone()));
        }
        let approval = self
            .standings
            .get(proposal)
            .and_then(|known| known.approval);
        let version = Version::exact(after.clone());
        let mut rejections = self.broker.read_small(|db| {
            objections::rejections_of(db, path, &version, Judges::People, self.rules)
        })?;
        let later = rejections.pop_if(|rejection| Some(rejection.verdict_id) > approval);
        Ok(later.map(|rejection| rejection.review_id))
    }
}
