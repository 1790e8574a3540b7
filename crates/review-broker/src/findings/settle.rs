//! What a verdict makes of the open findings that it does not raise.
//!
//! An approval never stands beside an open error. A person's approval closes every error, and
//! anyone else's becomes a request for changes if one is left.
//!
//! A finding is fixed if a reviewer says so and its file has been edited since; for its own
//! reviewer or a person, an edit to any file will do. If the reviewer says nothing of it, it is
//! fixed when its lines or the three next to them were edited, when its file has left the change,
//! or when the reviewer approves an edit to its file.
//!
//! Silence counts for less where a person is concerned. They do not repeat an objection that they
//! can see, so their request for changes closes only findings whose own lines were edited. And
//! while the lines of their error read as they did, a model that gdd runs must say that it is fixed.
//! An MCP client has no way to say so, and may close one by approving an edit next to it.

use gdd_reviewer::Recheck;

use super::GDD;
use super::raise::Raised;
use super::trace::{Edited, Traced, Tracer};
use crate::broker::Edit;
use crate::rules::Rules;
use crate::store::{Result, findings, records};
use crate::{Actor, Decision, Dismissal, Finding, FindingState, Origin, Severity};

/// What a verdict says that bears on earlier findings.
pub(crate) struct Word<'a> {
    pub(crate) reviewer: &'a Actor,
    pub(crate) decision: Decision,
    pub(crate) rechecks: &'a [(i64, Recheck)],
    /// The findings of gdd's own whose cause the proposal still has.
    pub(crate) upheld: &'a [i64],
}

/// The outcome of a verdict for a review's findings.
pub(crate) struct Settlement {
    closed: Vec<Finding>,
    /// The errors that keep an approval from standing.
    pub(crate) blockers: Vec<Finding>,
}

impl Settlement {
    pub(crate) fn new(edit: &Edit<'_>, raised: &mut Raised, word: &Word<'_>) -> Result<Settlement> {
        let approves = word.decision == Decision::Approved;
        let is_model = matches!(word.reviewer.origin, Origin::Peer | Origin::Mcp);
        if approves && !is_model {
            raised.now.iter_mut().for_each(Finding::soften);
        }
        let is_blocker = |finding: &Finding| {
            approves && finding.is_open() && finding.severity == Severity::Error
        };
        let mut settlement = Settlement {
            closed: Vec::new(),
            blockers: raised
                .now
                .iter()
                .filter(|finding| is_blocker(finding))
                .cloned()
                .collect(),
        };
        if word.decision == Decision::Comment || !raised.others.iter().any(Finding::is_open) {
            return Ok(settlement);
        }
        let mut tracer = Tracer::to(edit.db, edit.review.proposal_id)?;
        let is_person = edit.rules.is_person(word.reviewer.origin);
        for finding in raised.others.iter().filter(|finding| finding.is_open()) {
            let state = match finding.author.as_str() {
                GDD if word.upheld.contains(&finding.id) => FindingState::Open,
                GDD if !is_person => FindingState::Fixed,
                _ => state_after(finding, &tracer.trace(finding)?, word, edit.rules),
            };
            let mut finding = finding.clone();
            let may_dismiss = !is_model && (is_person || !finding.origin.is_person());
            if state != FindingState::Open {
                finding.return_to_where_raised();
                (finding.state, finding.closed_in_round) = (state, Some(edit.review.round));
                settlement.closed.push(finding);
            } else if is_blocker(&finding) && may_dismiss {
                let reason = Some("the change was approved as it is".to_owned());
                finding.dismiss(Some(Dismissal {
                    came_with_approval: true,
                    ..Dismissal::new(word.reviewer, reason, edit.now)
                }));
                settlement.closed.push(finding);
            } else if is_blocker(&finding) {
                settlement.blockers.push(finding);
            }
        }
        Ok(settlement)
    }

    /// Why an approval does not stand, in a sentence.
    pub(crate) fn objection(&self) -> Option<String> {
        let first = self.blockers.first()?;
        Some(match first.id {
            0 => "Changes are requested because the reviewer found an error.".to_owned(),
            id => format!(
                "Changes are requested because finding #{id}, an error that {} raised, is still \
                 open. Fix it, or have its reviewer withdraw it or the user dismiss it.",
                first.raised_by.join(" and ")
            ),
        })
    }

    pub(crate) fn store(&self, edit: &Edit<'_>) -> Result<()> {
        (self.closed.iter()).try_for_each(|finding| findings::update(edit.db, finding))
    }
}

/// Opens the errors that a person closed just by approving, now that they take that verdict back.
pub(crate) fn take_back(edit: &Edit<'_>, verdict_id: i64) -> Result<()> {
    let mut verdicts = records::verdicts(edit.db, &edit.review.id)?.into_iter();
    let Some(approval) = verdicts.find(|verdict| {
        verdict.id == verdict_id
            && verdict.decision == Decision::Approved
            && !matches!(verdict.origin, Some(Origin::Peer | Origin::Mcp))
    }) else {
        return Ok(());
    };
    let mut tracer = Tracer::to(edit.db, edit.review.proposal_id)?;
    for mut finding in findings::of_review(edit.db, &edit.review.id)? {
        let came_with_it = match &finding.dismissal {
            Some(dismissal) => dismissal.came_with_approval && dismissal.at >= approval.created_at,
            None => finding.closed_in_round == Some(approval.round),
        };
        if came_with_it && finding.severity == Severity::Error {
            finding.dismiss(None);
            let traced = tracer.trace(&finding)?;
            if traced.is_same_code {
                findings::update(edit.db, &traced.finding)?;
            }
        }
    }
    Ok(())
}

/// A finding is fixed only if something has changed, and withdrawn only by its own reviewer.
fn state_after(finding: &Finding, traced: &Traced, word: &Word<'_>, rules: Rules) -> FindingState {
    let edited = traced.edited;
    let is_person = rules.is_person(word.reviewer.origin);
    let approves = word.decision == Decision::Approved;
    let says = |state: Recheck| word.rechecks.contains(&(finding.id, state));
    let is_own = finding.belongs_to(word.reviewer);
    let is_error = finding.severity == Severity::Error;
    if says(Recheck::Open) {
        return FindingState::Open;
    }
    // Another model cannot tell that an edit to another file has fixed it.
    let least = if is_own || is_person {
        Edited::OtherFiles
    } else {
        Edited::ItsFile
    };
    if says(Recheck::Fixed) && edited >= least {
        return FindingState::Fixed;
    }
    if is_own && (says(Recheck::Withdrawn) || says(Recheck::Fixed)) {
        return FindingState::Withdrawn;
    }
    // The reviewer has said nothing of it, so the code and the verdict must tell.
    let is_persons_error = is_error && rules.is_person(finding.origin);
    let was_asked = word.reviewer.origin == Origin::Peer;
    match edited {
        _ if is_persons_error && was_asked && traced.is_same_code => FindingState::Open,
        Edited::ItsCode if is_person && !approves && traced.is_same_code => FindingState::Open,
        Edited::ItsCode => FindingState::Fixed,
        _ if !approves => FindingState::Open,
        Edited::ItsFile if is_persons_error && finding.line.is_some() && !is_person => {
            FindingState::Open
        }
        Edited::ItsFile => FindingState::Fixed,
        // A person's lesser remarks are meant to outlast their approval.
        _ if is_own && (is_error || finding.origin == Origin::Peer) => FindingState::Withdrawn,
        _ => FindingState::Open,
    }
}
