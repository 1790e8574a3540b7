//! A review's rows in the event chain.
//!
//! Each step is the parent of the next. A peer's calls, or a council's deliberation, hang under
//! the claim, and the reviewer's answer hangs under the last of them. So a walk from any step
//! passes through all that led to it. If the review moves on while a peer works, the answer hangs
//! under that move instead, and the calls are a side branch.

use std::collections::HashMap;

use gdd_event_chain::{Chain, Filter, NewEvent};
use gdd_review_broker::{Event, Origin};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::batch::{Batch, ReviewLog, origin};
use super::describe_event::{Step, id_of};
use super::rewards::{self, Reward};
use crate::Error;

/// How far back to look for a turn's calls. Past that, its answer hangs under the claim.
const FURTHEST_CALL: u64 = 4 << 20;

/// The places in the chain that are kept with the bookmark.
#[derive(Default, Serialize, Deserialize)]
struct Note {
    /// The rows of later events come after this.
    rows_after: u64,
    /// So do the calls of the turns that later events end.
    calls_after: u64,
}

pub(super) fn append(chain: &Chain, batch: &Batch, note: Option<&str>) -> Result<String, Error> {
    let note: Note = serde_json::from_str(note.unwrap_or_default()).unwrap_or_default();
    let claims = batch
        .events()
        .filter_map(|(event, log)| answered_claim(event, log?));
    let calls = last_calls(chain, claims.map(id_of), note.calls_after)?;

    let rows = batch.events().filter_map(|(event, log)| {
        let Some(log) = log else {
            return Step::outside_review(event).map(|step| row(event, step));
        };
        let mut row =
            row(event, Step::of(event, log)).field("review_id", log.history.review.id.as_str());
        let revisions = rewards::earned_at(event, log).iter();
        let given = revisions.clone().filter_map(|revision| revision.given.as_ref());
        let taken_back = revisions.filter_map(|revision| revision.taken_back.as_ref());
        let describe = |reward: &Reward| json!({"reviewer": reward.attempt.reviewer, "evidence": reward.evidence});
        let lists: [Vec<_>; 2] = [given.map(describe).collect(), taken_back.map(describe).collect()];
        for (key, list) in ["rewards", "rewards_taken_back"].into_iter().zip(lists) {
            if !list.is_empty() {
                row = row.field(key, list);
            }
        }
        let call = answered_claim(event, log).and_then(|claim| calls.get(&id_of(claim)));
        let parent = call
            .cloned()
            .or_else(|| log.before(event).last().map(id_of));
        Some(parent.into_iter().fold(row, NewEvent::parent))
    });
    let next = Note {
        rows_after: chain.append_once(&rows.collect::<Vec<_>>(), note.rows_after)?,
        calls_after: batch.calls_after.unwrap_or(note.calls_after),
    };
    Ok(json!(next).to_string())
}

fn row(event: &Event, step: Step) -> NewEvent {
    let row = NewEvent::new(step.agent, step.outcome)
        .id(id_of(event))
        .at(event.created_at)
        .summary(step.summary)
        .field("type", event.event_type.as_str());
    ["origin", "diff_sha256"].into_iter().fold(row, |row, key| {
        (event.metadata[key].as_str().into_iter()).fold(row, |row, value| row.field(key, value))
    })
}

/// The claim, if this event is the word of a reviewer that gdd ran under it, and nothing came between.
fn answered_claim<'a>(event: &Event, log: &'a ReviewLog) -> Option<&'a Event> {
    let is_peers =
        |event: &Event| origin(event) == Some(Origin::Peer) || event.event_type == "no_verdict";
    let is_claim = |event: &Event| event.event_type == "review_claimed";
    let last = log.before(event).last()?;
    (is_peers(event) && !is_claim(event) && is_peers(last) && is_claim(last)).then_some(last)
}

/// For each claim's row, the latest row of a call or a deliberation beneath it.
fn last_calls(
    chain: &Chain,
    claims: impl Iterator<Item = String>,
    after: u64,
) -> Result<HashMap<String, String>, Error> {
    let mut claim_above: HashMap<String, String> = claims.map(|id| (id.clone(), id)).collect();
    let mut last = HashMap::new();
    if claim_above.is_empty() {
        return Ok(last);
    }
    let length = chain.path().metadata().map_or(0, |file| file.len());
    let after = if after > length { 0 } else { after };
    let start = after.max(length.saturating_sub(FURTHEST_CALL));
    for row in chain.rows_from(start, Filter::default())? {
        let row = row?;
        let claim = row.parent().and_then(|id| claim_above.get(id)).cloned();
        if let Some(claim) = claim.filter(|_| is_call(&row) && !row.id().trim().is_empty()) {
            last.insert(claim.clone(), row.id().to_owned());
            claim_above.insert(row.id().to_owned(), claim);
        }
    }
    Ok(last)
}

/// Whether a row is of a peer's call or a council's deliberation.
pub(crate) fn is_call(row: &gdd_event_chain::Event) -> bool {
    let starts = ["peer_call_", "synod_"];
    starts.iter().any(|start| row.outcome().starts_with(start))
}
