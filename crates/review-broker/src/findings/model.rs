//! A finding, as callers read it.

use gdd_reviewer::Check;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Actor, FindingState, Origin, Proposal, Remark, Severity, Side};

/// A stored remark about one place in a change.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Names this finding among all reviews, in every round that it lasts.
    pub id: i64,
    /// The round that its lines count in. An open finding moves to each new round.
    pub round: u32,
    /// The proposal whose lines it counts in.
    pub proposal_id: i64,
    /// The latest verdict that it came with; `None` if it came with a comment.
    pub verdict_id: Option<i64>,
    /// The file. `None` for the description, or the change as a whole.
    pub path: Option<String>,
    /// The line, from 1.
    pub line: Option<u32>,
    /// The last line, if it is about several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_line: Option<u32>,
    /// The version of the file that the line counts in.
    pub side: Side,
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// The code that it is about, as its author copied it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    /// The text that would replace its lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// What a second reader made of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// Whether the change has that file, and the file that line. It says nothing of the claim.
    pub verified: bool,
    /// Who raised it first.
    pub author: String,
    /// Everyone who raised it: reviewers, a panel's members or a council's seats.
    pub raised_by: Vec<String>,
    /// How the others put it, or earlier rounds.
    pub other_wordings: Vec<String>,
    /// What has become of it.
    pub state: FindingState,
    /// The round in which it was found fixed, was withdrawn, or last had a repeat suppressed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed_in_round: Option<u32>,
    /// Where it stood in earlier proposals, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<EarlierPlace>,
    /// The last proposal on which someone raised it.
    #[serde(skip)]
    pub(crate) raised_on: i64,
    /// Where it came from.
    pub origin: Origin,
    /// Set once someone has waved it away.
    pub dismissal: Option<Dismissal>,
    /// When it was raised.
    pub created_at: Timestamp,
}

/// Who waved a finding away, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dismissal {
    /// Who.
    pub by: String,
    /// Where it came from.
    pub origin: Origin,
    /// Why.
    pub reason: Option<String>,
    /// When.
    pub at: Timestamp,
    /// The dismissed finding that this one repeats, if it was suppressed as it came in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeats: Option<i64>,
    /// It was only passed over by an approval, and so holds in no other review.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) came_with_approval: bool,
}

/// Where a finding stood in an earlier proposal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EarlierPlace {
    /// The proposal's round.
    pub round: u32,
    /// The proposal.
    pub proposal_id: i64,
    path: Option<String>,
    line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    end_line: Option<u32>,
    side: Side,
    verified: bool,
}

impl EarlierPlace {
    pub(crate) fn of(finding: &Finding) -> EarlierPlace {
        EarlierPlace {
            round: finding.round,
            proposal_id: finding.proposal_id,
            path: finding.path.clone(),
            line: finding.line,
            end_line: finding.end_line,
            side: finding.side,
            verified: finding.verified,
        }
    }
}

impl Dismissal {
    pub(crate) fn new(by: &Actor, reason: Option<String>, at: Timestamp) -> Dismissal {
        Dismissal {
            by: by.name.clone(),
            origin: by.origin,
            reason,
            at,
            repeats: None,
            came_with_approval: false,
        }
    }
}

impl Finding {
    /// Whether it is yet to be fixed, dismissed or withdrawn.
    pub fn is_open(&self) -> bool {
        self.state == FindingState::Open
    }

    /// The finding at the place that it had in a round, if that round had it.
    pub fn in_round(&self, round: u32) -> Option<Finding> {
        let mut then = self.clone();
        if self.round != round {
            then.go_back(
                self.earlier
                    .iter()
                    .rposition(|place| place.round == round)?,
            );
        }
        Some(then)
    }

    /// Forgets the places to which it was only followed.
    pub(crate) fn return_to_where_raised(&mut self) {
        let raised = self
            .earlier
            .iter()
            .position(|place| place.proposal_id == self.raised_on);
        raised.into_iter().for_each(|index| self.go_back(index));
    }

    /// Makes its lines count in another proposal.
    pub(crate) fn move_to(&mut self, proposal: &Proposal) {
        if self.proposal_id != proposal.id {
            self.earlier.push(EarlierPlace::of(self));
            (self.proposal_id, self.round) = (proposal.id, proposal.round);
        }
    }

    /// Dismisses it, or with `None` opens it again.
    pub(crate) fn dismiss(&mut self, dismissal: Option<Dismissal>) {
        self.state = dismissal
            .as_ref()
            .map_or(FindingState::Open, |_| FindingState::Dismissed);
        (self.dismissal, self.closed_in_round) = (dismissal, None);
    }

    /// Makes an error a warning, because it is meant to stand beside an approval.
    pub(crate) fn soften(&mut self) {
        if self.is_open() && self.severity == Severity::Error {
            self.severity = Severity::Warning;
        }
    }

    pub(crate) fn to_plain(&self) -> gdd_reviewer::Finding {
        gdd_reviewer::Finding::from(Remark {
            path: self.path.clone(),
            line: self.line,
            end_line: self.end_line,
            side: self.side,
            raised_by: self.raised_by.clone(),
            other_wordings: self.other_wordings.clone(),
            ..Remark::new(self.severity, &self.message)
        })
    }

    fn go_back(&mut self, index: usize) {
        if let Some(place) = self.earlier.drain(index..).next() {
            (self.round, self.proposal_id) = (place.round, place.proposal_id);
            (self.path, self.line, self.end_line) = (place.path, place.line, place.end_line);
            (self.side, self.verified) = (place.side, place.verified);
        }
    }
}
