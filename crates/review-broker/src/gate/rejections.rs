//! What a person's rejection means for approvals that were given in other reviews.

use super::{Gate, Step};
use crate::Error;
use crate::admission::objections;
use crate::rules::Judges;
use crate::store::file_transitions::Link;
use crate::transitions::{self, Transitions, Version};

impl Gate<'_> {
    /// Tells the gate all the steps of the change, before any is [checked](Gate::check).
    ///
    /// Approval is per file, so files that were approved in different reviews could add up to a
    /// change that a person turned down. With this, they do not cover it.
    pub fn consider(&mut self, change: &[Step]) -> Result<(), Error> {
        let change = Transitions::of_steps(change);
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
