//! The council as a reviewer. Its seats' findings are merged, and their votes counted, as a panel's.

use std::sync::Arc;

use gdd_review_broker::reviewer::{Brief, Failure, Reading, Reply, Reviewer};
use gdd_review_broker::{Decision, Judgement, Remark};
use gdd_reviewer::{Finding, Severity, merge, panel_verdict};
use gdd_synod::outcome::{self, Panelist};
use gdd_synod::{Attempt, FaultKind, Outcome};

use super::{Bench, peer};
pub(super) use crate::cost::COUNCIL;
use crate::{Council, CouncilError, Error};

/// Makes the council, once one is asked for. So its settings can fail no other review.
#[derive(Clone, Default)]
pub(super) struct Loader(
    pub(super) Option<Arc<dyn Fn() -> Result<Council, CouncilError> + Send + Sync>>,
);

impl std::fmt::Debug for Loader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Loader").finish_non_exhaustive()
    }
}

impl Bench {
    pub(super) fn review_council(&self) -> Result<Council, Error> {
        let council = match &self.council.0 {
            Some(load) => load()?.before(&self.project, &self.peers)?,
            None => Council::load(&self.project, self.peers.clone(), None, [])?,
        };
        Ok(council.for_reviews(self.timeout, self.account())?)
    }

    pub(super) fn council_reviewer(&self) -> Result<Arc<dyn Reviewer>, Error> {
        let council = self.review_council()?;
        let members = council.members()?;
        let rooms = members.iter().map(|seat| peer::room(seat.context_tokens()));
        Ok(Arc::new(CouncilReviewer {
            // Later prompts hold the other seats' answers as well.
            room: rooms.min().unwrap_or_default() / 4 * 3,
            seats: council.seats()?.len(),
            has_programs: members.iter().any(|seat| seat.kind().is_program()),
            checker: self.first_ready([self.peers.enabled(), members].concat())?,
            council,
        }))
    }
}

struct CouncilReviewer {
    council: Council,
    room: usize,
    seats: usize,
    has_programs: bool,
    checker: Option<Arc<dyn Reviewer>>,
}

impl Reviewer for CouncilReviewer {
    fn name(&self) -> &str {
        COUNCIL
    }

    fn room(&self) -> usize {
        self.room
    }

    fn checker(&self) -> Option<&dyn Reviewer> {
        self.checker.as_deref()
    }

    fn read<'a>(&'a self, brief: &'a Brief) -> Reading<'a> {
        Box::pin(async move {
            let mut folder = None;
            if self.has_programs {
                match peer::working_folder(brief).await {
                    Ok(found) => folder = found,
                    Err(failure) => return Reply::failed(failure),
                }
            }
            let (mut council, shown) = (self.council.clone(), brief.clone());
            let create_session = move || {
                council
                    .create_session(&shown, folder)
                    .map(|session| (council, session))
            };
            let (council, session) = match tokio::task::spawn_blocking(create_session).await {
                Ok(Ok(created)) => created,
                Ok(Err(error)) => return Reply::failed(failure(&error, &[])),
                Err(error) => {
                    return Reply::failed(Failure::new(Failure::INTERRUPTED, error.to_string()));
                }
            };
            let id = session.id().to_owned();
            let claim = crate::learning::row_id(brief.review());
            let result = council.run(session, Some(&claim)).await;
            let calls = council.archive().attempts(&id).unwrap_or_default();
            let reply = match result {
                Ok(outcome) => verdict(&outcome, self.seats),
                Err(error) => Reply::failed(failure(&error, &calls)),
            };
            let mut faults = calls.iter().filter_map(|call| call.fault.as_ref());
            let was_rate_limited = faults.any(|fault| fault.kind() == FaultKind::RateLimited);
            let reply = reply.with_rate_limit(was_rate_limited);
            reply.with_usage(council.tally())
        })
    }
}

fn verdict(outcome: &Outcome, seats: usize) -> Reply {
    let summary = summary(outcome);
    let vote = |member: &Panelist| {
        let mut own = findings_of(outcome, Some(&member.seat)).into_iter();
        let names_error = own.any(|finding| finding.severity == Severity::Error);
        member
            .approves
            .map(|approves| approves && !names_error)
            .or(names_error.then_some(false))
    };
    let absent = std::iter::repeat_n(None, seats.saturating_sub(outcome.panel.len()));
    let decision = match panel_verdict(outcome.panel.iter().map(vote).chain(absent)) {
        Some(false) => Decision::ChangesRequested,
        // The deliberation may still have left a doubt, which withholds the approval.
        Some(true) if outcome.decision == Some(outcome::Decision::Approve) => Decision::Approved,
        _ => {
            let id = &outcome.session_id;
            let mut failure = Failure::new(
                "undecided",
                format!("the council did not decide; `gdd synod show {id}` has its report"),
            );
            failure.reply = Some(format!("{summary}\n\n{}", outcome.answer));
            return Reply::failed(failure);
        }
    };
    let mut judgement = Judgement::new(decision).because(summary);
    let authors = outcome
        .panel
        .iter()
        .map(|member| Some(member.seat.as_str()));
    let lists: Vec<Vec<Finding>> = authors
        .chain([None])
        .map(|seat| findings_of(outcome, seat))
        .collect();
    let lists: Vec<&[Finding]> = lists.iter().map(Vec::as_slice).collect();
    let merged = merge(&lists, &|_| String::new());
    judgement.findings = merged.into_iter().map(Remark::from).collect();
    let answers = outcome.panel.iter().map(|member| member.answer.clone());
    Reply::judgement(judgement).resting_on(answers.chain([outcome.answer.clone()]).collect())
}

/// Who said what, and all that stayed open or went wrong, in Markdown.
fn summary(outcome: &Outcome) -> String {
    let votes = outcome.panel.iter().map(|member| {
        let verdict = member.verdict.as_deref().unwrap_or("no verdict");
        let claim = outcome
            .claims
            .iter()
            .find(|claim| claim.seat == member.seat);
        let claim = claim.map(|it| format!(". {}", it.text)).unwrap_or_default();
        format!(
            "- {}: {}{claim}",
            member.seat,
            verdict.trim_end_matches('.')
        )
    });
    let open = outcome.open_claims().flat_map(|claim| {
        claim.objections.iter().map(move |it| {
            format!(
                "- Open: {} holds \"{}\", and {} objects: {}",
                claim.seat, claim.text, it.seat, it.reason
            )
        })
    });
    let degraded = outcome
        .degradation
        .iter()
        .map(|it| format!("- Degraded: {it}"));
    let lines: Vec<String> = votes.chain(open).chain(degraded).collect();
    format!(
        "{}\n\nThe whole report: `gdd synod show {}`",
        lines.join("\n"),
        outcome.session_id
    )
}

/// What a seat raised, or with `None` the chair, whose words count as no vote.
fn findings_of(outcome: &Outcome, seat: Option<&str>) -> Vec<Finding> {
    let plain = |raised: &outcome::Finding| {
        let severity = match raised.severity {
            outcome::Severity::Info => Severity::Info,
            outcome::Severity::Warning => Severity::Warning,
            _ => Severity::Error,
        };
        let mut finding = Finding::new(severity, &raised.message);
        (finding.path, finding.line) = (raised.path.clone(), raised.line);
        finding.raised_by.extend(seat.map(str::to_owned));
        finding
    };
    let own = (outcome.findings.iter()).filter(|raised| raised.seat.as_deref() == seat);
    own.map(plain).collect()
}

/// Where every seat that was lost failed alike, the class is theirs: so a brief that was too long
/// is cut smaller.
fn failure(error: &CouncilError, calls: &[Attempt]) -> Failure {
    let faults: Vec<FaultKind> = (calls.iter())
        .filter_map(|call| Some(call.fault.as_ref()?.kind()))
        .collect();
    let class = match (error, faults.first()) {
        (CouncilError::Synod(gdd_synod::Error::Cancelled), _) => "cancelled".to_owned(),
        (CouncilError::Synod(gdd_synod::Error::Budget { .. }), _) => Failure::BUDGET.to_owned(),
        (CouncilError::Synod(gdd_synod::Error::NoQuorum { .. }), Some(first))
            if faults.iter().all(|fault| fault == first) =>
        {
            first.to_string()
        }
        _ => "council_failed".to_owned(),
    };
    Failure::new(class, error.to_string())
}
