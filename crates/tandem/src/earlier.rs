//! What earlier verdicts mean for a proposal, so that asking again buys no approval.

use std::collections::BTreeMap;

use gdd_review_broker::diff::Change;
use gdd_review_broker::{Broker, Decision, Error, Filter, History, Origin, Pin, Proposal, Verdict};

/// How many of the latest reviews are searched for the same change.
const RECENT: usize = 200;

/// What a diff makes of each file, however it is written.
#[derive(Default, PartialEq)]
pub(crate) struct Effect(BTreeMap<String, [Option<Pin>; 2]>);

impl Effect {
    pub(crate) fn of_change(change: &Change) -> Effect {
        let files = change.files.iter().map(|file| {
            let sides = [&file.before, &file.after].map(|side| side.as_ref().map(Pin::of));
            (file.path.clone(), sides)
        });
        Effect(files.collect())
    }

    fn of(proposal: Option<&Proposal>) -> Effect {
        let diff = proposal.and_then(|it| it.diff.as_ref());
        let files = diff.iter().flat_map(|diff| &diff.files);
        let files = files.map(|it| (it.path.clone(), [it.before.clone(), it.after.clone()]));
        Effect(files.collect())
    }

    /// A plan, or an unchecked diff, is like no other.
    fn is_known(&self) -> bool {
        self.0.values().flatten().any(Option::is_some)
    }
}

/// The recent, unapproved reviews whose current diff has this effect, latest first.
pub(crate) fn twins(broker: &Broker, effect: &Effect) -> Result<Vec<History>, Error> {
    let mut filter = Filter::default();
    (filter.latest_first, filter.limit) = (true, Some(RECENT));
    let mut twins = Vec::new();
    for review in broker.list(&filter)?.rows {
        if effect.is_known() && !review.approved {
            let history = broker.history(&review.id)?;
            twins.extend((Effect::of(history.proposal()) == *effect).then_some(history));
        }
    }
    Ok(twins)
}

/// Another review that turned this one's diff down.
pub(crate) fn turned_down_in(broker: &Broker, history: &History) -> Result<Option<String>, Error> {
    let mut twins = twins(broker, &Effect::of(history.proposal()))?.into_iter();
    let other = twins.find(|it| it.review.id != history.review.id && turned_down_by(it).is_some());
    Ok(other.map(|it| it.review.id))
}

/// The review's last verdict, if that asks for changes.
fn rejection(history: &History) -> Option<&Verdict> {
    let last = history.verdicts.last();
    last.filter(|verdict| verdict.decision == Decision::ChangesRequested)
}

/// That verdict, if it is on the diff which the review has now, withdrawn or not.
pub(crate) fn turned_down_by(history: &History) -> Option<&Verdict> {
    let verdict = rejection(history)?;
    let judged = history
        .proposals
        .iter()
        .find(|it| Some(it.id) == verdict.proposal_id)?;
    (Effect::of(Some(judged)) == Effect::of(history.proposal())).then_some(verdict)
}

/// What a person has turned down goes back to a person.
pub(crate) fn is_rejected_by_person(history: &History) -> bool {
    let origin = rejection(history).and_then(|verdict| verdict.origin);
    origin.is_some_and(Origin::is_person)
}
