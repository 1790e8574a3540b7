use serde::{Deserialize, Serialize};

use crate::enums::string_enum;

/// One way in which a run fell short of its plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "warning")]
pub struct Degradation {
    /// Its class.
    pub kind: DegradationKind,
    /// The seat concerned, if it is one.
    pub seat: Option<String>,
    /// What happened.
    pub detail: String,
}

impl std::fmt::Display for Degradation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.seat {
            Some(seat) => write!(f, "{seat}: {}", self.detail),
            None => f.write_str(&self.detail),
        }
    }
}

string_enum! {
    /// The class of a [`Degradation`].
    DegradationKind {
        /// A seat stopped answering.
        LostSeat = "lost_seat",
        /// A seat moved to another model or a lower effort.
        Fallback = "fallback",
        /// A reply ignored the format.
        FormatWarning = "format_warning",
        /// A reply was cut off.
        Truncated = "truncated",
        /// A reply cites lines that do not exist.
        FabricatedCitation = "fabricated_citation",
        /// The judge was also counsel.
        JudgeConflict = "judge_conflict",
        /// The court reached no ruling.
        NoRuling = "no_ruling",
        /// Every answer comes from one model family.
        OneFamily = "one_family",
        /// No answer is trusted.
        LowTrust = "low_trust",
        /// The limit on calls cut the run short.
        CallLimit = "call_limit",
        /// Another seat wrote the synthesis in the chair's place.
        ChairReplaced = "chair_replaced",
        /// Nobody wrote a synthesis.
        NotSynthesised = "not_synthesised",
    }
}
