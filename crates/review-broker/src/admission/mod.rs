//! What earlier verdicts mean for a proposal, so that asking again buys no approval.
//!
//! | Question | Asked by | Answered in |
//! |---|---|---|
//! | Is this the same change? | All of the below | [`crate::transitions`] |
//! | Does a rejection stand against it? | The two below, and the gate | [`objections`] |
//! | Is it a rejected change on another base? | The one above | [`rebased`] |
//! | Which review does it belong to? | Each submission | [`route`] |
//! | Is it an interrupted command, run again? | [`route`] | [`rerun`] |
//! | Is it an agent's second try at one verdict? | [`route`], and each submission | [`second_try`] |
//! | Is it only a touch-up of an approved change? | [`route`] | [`touch_up`] |
//! | May a model judge it? | Each submission, claim and approval | [`barrier`] |

pub(crate) mod objections;
mod rebased;
pub(crate) mod rerun;
pub(crate) mod route;
pub(crate) mod second_try;
mod touch_up;

use rusqlite::Connection;

use self::objections::unknown_base;
use crate::rules::{Judges, Rules};
use crate::store::{Result, file_transitions, past_verdicts, records};
use crate::transitions::Transitions;
use crate::{Decision, Proposal, Review};

/// Why only a person may judge the review's present proposal, if that is so.
pub(crate) fn barrier(db: &Connection, review: &Review, rules: Rules) -> Result<Option<String>> {
    let proposal = records::proposal(db, review.proposal_id)?;
    if let Some(id) = text_rejected_in(db, &proposal, rules)? {
        return Ok(Some(turned_down_by_person(&id)));
    }
    let Some(diff) = &proposal.diff else {
        return Ok(None);
    };
    let change = file_transitions::transitions(db, diff.id)?;
    if let Some(why) = persons_objection(db, &change, rules)? {
        return Ok(Some(why));
    }
    // A person may ask a second model. An agent may argue only where its reviewer can be heard.
    if review.ledger.bound_by != Judges::People {
        let judges = review.ledger.bound_by;
        let mut objections =
            objections::standing(db, &change, judges, rules, &unknown_base)?.into_iter();
        if let Some(other) = objections.find(|objection| objection.review_id != review.id) {
            let id = other.review_id;
            return Ok(Some(format!("review {id:.8} turned down this same change")));
        }
    }
    Ok(None)
}

/// Why only a person may judge this change, if a person's rejection stands against it.
pub(crate) fn persons_objection(
    db: &Connection,
    change: &Transitions,
    rules: Rules,
) -> Result<Option<String>> {
    let standing = objections::standing(db, change, Judges::People, rules, &unknown_base)?;
    Ok(standing
        .first()
        .map(|latest| turned_down_by_person(&latest.review_id)))
}

fn turned_down_by_person(review_id: &str) -> String {
    format!("a person turned down this same change in review {review_id:.8}")
}

/// The review in which a person's latest word on this very text was no. It is all that identifies
/// a plan, or a diff that was never checked.
fn text_rejected_in(db: &Connection, proposal: &Proposal, rules: Rules) -> Result<Option<String>> {
    let mut rulings = past_verdicts::on_text(db, proposal)?.into_iter();
    let latest = rulings.rfind(|ruling| rules.is_person(ruling.origin));
    let rejection = latest.filter(|ruling| ruling.decision == Decision::ChangesRequested);
    Ok(rejection.map(|ruling| ruling.review_id))
}
