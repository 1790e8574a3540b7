//! Rejections follow a change as approvals do, so that no rebase gets past one.
//!
//! The rule is stricter than for bytes that were approved as they are: nobody has approved a merge's
//! result, so a model's later no stands against it too.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::edits::{Edit, difference};
use super::replay::{Goal, Hop};
use super::{Coverage, Gate, Reason, Step};
use crate::admission::objections;
use crate::difference::Difference;
use crate::rules::Judges;
use crate::store::past_verdicts::PastVerdict;
use crate::store::{file_transitions, records};
use crate::transitions::{self, State, Transitions, Version};
use crate::{Error, Status};

/// How many of a file's latest steps are searched for the same change on another base.
pub(crate) const SEARCHED: u16 = 256;

/// A version that someone may have turned down, and the edits that would bring it back.
type Suspect<'a> = (&'a str, State, Vec<Arc<Edit>>);

impl Gate<'_> {
    /// The rejection that stands against a way to the goal: of a version that lies on it, or of the
    /// same lines on another base.
    pub(super) fn objection_to(
        &mut self,
        goal: &Goal<'_>,
        way: &[Arc<Hop>],
        change: &[Step],
    ) -> Result<Option<Coverage>, Error> {
        if let Some((state, review)) = self.barred.get(goal.path)
            && way.iter().any(|hop| hop.result == *state)
        {
            let review = Some(review.clone());
            return Ok(Some(Coverage::lacking(Reason::TurnedDown, review)));
        }
        for (path, state, edits) in self.suspects(goal, way)? {
            let version = Version::exact(state);
            for judges in [Judges::People, Judges::PeopleAndModels] {
                let mut rejections = self.broker.read_small(|db| {
                    objections::rejections_of(db, path, &version, judges, self.rules)
                })?;
                if let Some(rejection) = rejections.pop()
                    && !self.is_answered(&rejection, &edits, change)?
                {
                    return self.cite(rejection).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn suspects<'a>(
        &mut self,
        goal: &Goal<'a>,
        way: &'a [Arc<Hop>],
    ) -> Result<Vec<Suspect<'a>>, Error> {
        let edits_in = |hops: &[Arc<Hop>]| -> Vec<Arc<Edit>> {
            hops.iter().flat_map(|hop| hop.edits.clone()).collect()
        };
        let mut suspects = Vec::new();
        let mut names = BTreeSet::from([goal.old_path, goal.path]);
        if goal.old_path != goal.path {
            suspects.push((goal.old_path, State::new(), edits_in(way)));
        }
        for (index, hop) in way.iter().enumerate() {
            suspects.push((goal.path, hop.result.clone(), edits_in(&way[..=index])));
            for edit in &hop.edits {
                suspects.push((&edit.path, edit.ends[1].clone(), vec![edit.clone()]));
                names.insert(&edit.path);
            }
        }
        for path in names {
            let rejected = (self.broker)
                .read_small(|db| file_transitions::lately_rejected(db, path, SEARCHED))?;
            for [before, after] in rejected {
                let (Some(old), Some(new)) = (self.text(&before)?, self.text(&after)?) else {
                    // An edit whose contents are gone may have been this very change.
                    if !before.is_empty() && !after.is_empty() {
                        let older = self.approved_before_no(path, &after, edits_in(way))?;
                        suspects.extend((!older.is_empty()).then_some((path, after, older)));
                    }
                    continue;
                };
                let rejected = difference(&old, &new);
                for first in 0..way.len() {
                    let mut made = Difference::default();
                    for (last, hop) in way.iter().enumerate().skip(first) {
                        made = made.then(&hop.difference);
                        if made == rejected {
                            suspects.push((path, after.clone(), edits_in(&way[first..=last])));
                        }
                    }
                }
                let edits = way.iter().flat_map(|hop| &hop.edits);
                for edit in edits.filter(|edit| edit.difference == rejected) {
                    suspects.push((path, after.clone(), vec![edit.clone()]));
                }
            }
        }
        Ok(suspects)
    }

    /// Those of the edits that were approved before a rejection of this version that stands.
    fn approved_before_no(
        &mut self,
        path: &str,
        state: &State,
        edits: Vec<Arc<Edit>>,
    ) -> Result<Vec<Arc<Edit>>, Error> {
        let (version, judges) = (Version::exact(state.clone()), Judges::PeopleAndModels);
        let rejections = (self.broker)
            .read_small(|db| objections::rejections_of(db, path, &version, judges, self.rules))?;
        let latest = rejections.last().map(|rejection| rejection.verdict_id);
        let mut older = Vec::new();
        for edit in edits {
            if self.load_standing(&edit.review, edit.proposal)?.approval < latest {
                older.push(edit);
            }
        }
        Ok(older)
    }

    /// Whether the edits were approved in answer to the rejection. A model's approval answers a
    /// person only together with the file that was mended for them.
    fn is_answered(
        &mut self,
        rejection: &PastVerdict,
        edits: &[Arc<Edit>],
        change: &[Step],
    ) -> Result<bool, Error> {
        let binds_models = self.rules.is_person(rejection.origin);
        for edit in edits {
            let standing = self.load_standing(&edit.review, edit.proposal)?;
            let needs_mend = binds_models && !standing.is_by_person;
            if standing.approval < Some(rejection.verdict_id)
                || (needs_mend && !self.lands_mended(rejection, edit.proposal, change)?)
            {
                return Ok(false);
            }
        }
        Ok(!edits.is_empty())
    }

    /// Whether the approved `proposal` mended a file of the rejected one, and that mend is in the
    /// change or in its base.
    fn lands_mended(
        &self,
        rejection: &PastVerdict,
        proposal: i64,
        change: &[Step],
    ) -> Result<bool, Error> {
        let (rejected, approved) = self.broker.read_small(|db| {
            let approved = match records::proposal(db, proposal)?.diff {
                Some(diff) => file_transitions::transitions(db, diff.id)?,
                None => Transitions::default(),
            };
            let rejected = file_transitions::transitions(db, rejection.diff_id)?;
            Ok((rejected, approved))
        })?;
        for (path, then) in rejected.iter() {
            let Some(mended) = approved.get(path).map(|transition| &transition.after) else {
                continue;
            };
            if mended.matches(&then.after) || mended.matches(&then.before) {
                continue;
            }
            let now = match change.iter().find(|step| step.path == *path) {
                Some(step) => step.after.clone(),
                None => self.checkout.base_version(path).map_err(Error::storage)?,
            };
            let now = transitions::state(now.as_ref());
            if now == mended.state {
                return Ok(true);
            }
            let mend = [then.after.state.clone(), mended.state.clone()];
            if let Some(now) = self.text(&now)?
                && (self.merge(&now, &mend)?).is_some_and(|(text, clean)| clean && text == now)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn cite(&self, rejection: PastVerdict) -> Result<Coverage, Error> {
        let is_open = self.broker.review(&rejection.review_id)?.status == Status::ChangesRequested;
        let reason = match self.rules.is_person(rejection.origin) {
            _ if is_open => Reason::Rejected,
            true => Reason::TurnedDown,
            false => Reason::Unreviewed,
        };
        Ok(Coverage::lacking(reason, Some(rejection.review_id)))
    }
}
