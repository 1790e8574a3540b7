use serde::{Deserialize, Serialize};

use crate::rules::Judges;
use crate::{Origin, Role, Skipped};

/// What the rules must remember beyond a review's public fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
    /// Everyone who has claimed the review, once for each claim, the latest last.
    pub(crate) claimants: Vec<String>,
    /// Where the latest claim came from.
    pub(crate) claim_origin: Option<Origin>,
    /// Names the lock that the holder's process has while it lives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) life_sign: Option<String>,
    /// The files that made the review wait for a person, because no model may see them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unshown: Vec<Skipped>,
    /// When the holder last did something, in milliseconds. Claims expire from then.
    pub(crate) heard_at: Option<i64>,
    /// The side that wrote the last message since the last verdict or revision.
    pub(crate) last_speaker: Option<Role>,
    /// How often a reply has sent this round back to the queue.
    pub(crate) requeues: u32,
    /// The claim under which the latest counter-patch was offered.
    pub(crate) patch_generation: i64,
    /// Nobody but a person may claim. Without it, `needs_person` only keeps a pool away.
    pub(crate) capped: bool,
    /// The proposal whose review was cancelled. Only a person may claim it, until it is resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cancelled: Option<i64>,
    /// Whose rejections, in other reviews, bind whoever proposed this round.
    pub(crate) bound_by: Judges,
    /// Set while this round is kept for a person because of an earlier rejection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) diversion: Option<Diversion>,
    /// The proposals of earlier rounds that stood approved when they were revised, and still do.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) approved_proposals: Vec<i64>,
    /// The last of those rounds. The cap on rounds counts from there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) approved_round: Option<u32>,
}

/// What a diversion to a person replaced, which the next round gets back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Diversion {
    pub(crate) assigned_to: Option<String>,
}
