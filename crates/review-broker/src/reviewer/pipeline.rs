//! From a claim to an opinion: every member finds faults, those are merged, the warnings are
//! checked, and the findings decide. A lone reviewer is a panel of one.

use futures_util::future::join_all;
use gdd_reviewer::{BlockOn, Check, Finding, Layout, Opinion, Severity};

use super::Failure;
use super::claimed_review::ClaimedReview;
use super::turn::Turn;
use crate::Decision;

/// The opinion of all the members. Without one, each turn knows its own failure, or was fine.
pub(super) async fn opinion(
    turns: &[Turn<'_>],
    layouts: &[Layout],
) -> Result<Option<Opinion>, Failure> {
    let Some(first) = turns.first() else {
        return Ok(None);
    };
    let block_on = first.claimed().terms.block_on;
    let asked = turns
        .iter()
        .zip(layouts)
        .map(|(turn, layout)| turn.find(layout));
    let outcomes = join_all(asked).await;
    let names: Vec<String> = turns.iter().map(|turn| turn.name().to_owned()).collect();
    let merge = move |claimed: &ClaimedReview| {
        let outcomes = outcomes.iter().map(|outcome| match outcome {
            // An objection that needs no check stands, whatever became of the other members.
            Ok(own) if names.len() > 1 => Ok(own.clone().decide(block_on)),
            Ok(own) => Ok(own.clone()),
            Err(failure) => Err(failure.message.as_str()),
        });
        let members = names.iter().map(String::as_str).zip(outcomes).collect();
        Opinion::of_panel(members, &|finding| claimed.code_of(finding))
    };
    let Some(mut opinion) = first.unblock(merge).await? else {
        return Ok(None);
    };
    if opinion.needs_check(block_on) {
        // Whoever raised the fewest of the warnings comes to them freshest.
        let warnings = opinion.warnings();
        let checker = turns.iter().min_by_key(|turn| {
            let own = warnings
                .iter()
                .filter(|warning| is_raised_by(warning, turn));
            (!turn.can_check(), own.count())
        });
        let checker = checker.unwrap_or(first);
        opinion = match checker.check(opinion).await {
            Ok(checked) => checked,
            Err(failure) => {
                checker.fail(failure);
                return Ok(None);
            }
        };
    }
    let opinion = opinion.decide(block_on);
    for turn in turns {
        let mut own = (opinion.findings.iter())
            .filter(|finding| turns.len() == 1 || is_raised_by(finding, turn));
        if own.any(|finding| is_blocking_warning(finding, block_on)) {
            turn.revise(Decision::ChangesRequested);
        }
    }
    Ok(Some(opinion))
}

fn is_raised_by(finding: &Finding, turn: &Turn<'_>) -> bool {
    finding.raised_by.iter().any(|name| name == turn.name())
}

fn is_blocking_warning(finding: &Finding, block_on: BlockOn) -> bool {
    finding.severity == Severity::Warning
        && match block_on {
            BlockOn::Warning => true,
            BlockOn::Confirmed => finding.check.as_ref().is_some_and(Check::stops_change),
            _ => false,
        }
}
