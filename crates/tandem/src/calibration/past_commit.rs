//! Puts one past commit through the review pipeline, in a queue that ends with the review.

use std::sync::Arc;

use gdd_event_chain::NewEvent;
use gdd_review_broker::diff::{Change, FileChange};
use gdd_review_broker::reviewer::{BlockOn, Failure, Reviewer, Terms};
use gdd_review_broker::{
    Broker, Diff, Finding, History, Identity, Origin, Remark, Side, Submission,
};
use gdd_reviewer::clip;

use super::case::Case;
use super::edits;
use super::history::only;
use super::replay::{Raised, Replay};
use super::watched::Watched;
use crate::learning::row_id;
use crate::{Bench, Draft, Error, Project, Source};

/// As much of a reply that was no verdict as is kept.
const LONGEST_REPLY: usize = 4_000;
/// The author of the findings that gdd itself adds, which count for no reviewer.
const GDD: &str = "gdd";

#[derive(Debug)]
pub(super) struct PastCommit {
    pub(super) case: Case,
    submission: Submission,
    /// All reviewers share its snapshot, which is removed when this is dropped.
    terms: Terms,
}

impl PastCommit {
    /// `None` if the commit changes nothing.
    pub(super) fn read(bench: &Bench, case: Case) -> Result<Option<PastCommit>, Error> {
        let (project, ..) = bench.replay_context();
        let Some(draft) = Draft::from_git(project, &Source::Revision(case.commit.clone()))? else {
            return Ok(None);
        };
        let identity = Identity::new("cli", "proposer", Identity::NO_PHASE);
        let submission = draft.into_submission(identity, Origin::Script, project);
        Ok(Some(PastCommit {
            terms: bench.replay_terms(&submission)?,
            case,
            submission,
        }))
    }

    /// What a reviewer is first asked, part by part. Nothing is stored in `broker`.
    pub(super) fn prompts(
        &self,
        bench: &Bench,
        broker: &Broker,
        reviewer: Option<&dyn Reviewer>,
    ) -> Result<Vec<String>, Error> {
        let runner = bench.replay_runner(broker, self.terms.clone());
        Ok(runner.preview(
            &self.submission,
            self.change(),
            self.terms.clone(),
            reviewer,
        )?)
    }

    pub(super) async fn replay(
        &self,
        bench: &Bench,
        reviewer: &Arc<dyn Reviewer>,
    ) -> Result<Replay, Error> {
        let (project, _, _, warn) = bench.replay_context();
        let broker = Broker::in_memory(project.clone())?;
        let submission = self.submission.clone();
        let receipt = broker.unblock(|broker| broker.submit(submission)).await?;
        let id = receipt.review.id;
        // The runner asks for guidance between its claim and its first call.
        let after_claim = {
            let (project, broker, warn) = (project.clone(), broker.clone(), warn.clone());
            let (id, commit) = (id.clone(), self.case.commit.clone());
            move || {
                if let Err(error) = start_story(&project, &broker, &id, &commit) {
                    warn.say(format!("the event chain lacks a replay: {error}"));
                }
                String::new()
            }
        };
        let runner = bench.replay_runner(&broker, self.terms.clone());
        let runner = runner.with_guidance(after_claim);
        let watched = Arc::new(Watched::new(reviewer.clone()));
        let lineup: [Arc<dyn Reviewer>; 1] = [watched.clone()];
        runner.run(&id, &lineup).await?;
        if let Some(refusal) = watched.refusal.get() {
            return Ok(Replay::failed(refusal.clone()));
        }
        Ok(Replay {
            timeout_seconds: bench.call_limit().as_secs(),
            ..self.outcome(&broker, broker.history(&id)?)?
        })
    }

    fn outcome(&self, broker: &Broker, history: History) -> Result<Replay, Error> {
        let Some(attempt) = history.attempts.last() else {
            let why = history
                .review
                .needs_person
                .or(history.review.verdict_reason);
            return Ok(Replay::failed(Failure::new(
                "not_asked",
                why.unwrap_or_default(),
            )));
        };
        let own = history
            .findings
            .iter()
            .filter(|finding| finding.author != GDD);
        let findings: Vec<Raised> = own.map(|finding| self.raised(finding)).collect();
        let events = broker.events(Some(&history.review.id), 0, None)?;
        let approved = history.review.approved
            || events.iter().any(|event| event.metadata["reviewer_approved"] == true)
            // Only the warnings of an approval are checked.
            || findings.iter().any(|finding| finding.check.is_some());
        let mut failure = attempt.failure.clone();
        if let Some(reply) = failure.as_mut().and_then(|failure| failure.reply.as_mut()) {
            reply.truncate(clip(reply, LONGEST_REPLY).len());
        }
        Ok(Replay {
            reviewer_approved: attempt.verdict_id.map(|_| approved),
            failure,
            has_checks: self.terms.block_on == BlockOn::Confirmed,
            findings,
            seconds: attempt.seconds,
            timeout_seconds: 0,
            cost_is_estimate: attempt.usage.estimated_calls > 0,
            unpriced_calls: attempt.usage.unpriced_calls,
            cost_usd: attempt.usage.cost_usd.filter(|usd| usd.is_finite()),
        })
    }

    fn change(&self) -> Option<&Change> {
        match &self.submission.diff {
            Some(Diff::Ready(change)) => Some(change),
            _ => None,
        }
    }

    /// The changed file that a reviewer means, who may give its bare name or its place in the snapshot.
    fn file_named(&self, path: &str) -> Option<&FileChange> {
        let files = &self.change()?.files;
        let path = path.replace('\\', "/");
        let fits = |file: &&FileChange| {
            let is_absolute = path.starts_with('/') || path.contains(":/");
            file.path.ends_with(&format!("/{path}"))
                || is_absolute && path.ends_with(&format!("/{}", file.path))
        };
        (files.iter().find(|file| file.path == path)).or_else(|| only(files.iter().filter(fits)))
    }

    fn raised(&self, finding: &Finding) -> Raised {
        let file = finding
            .path
            .as_deref()
            .and_then(|path| self.file_named(path));
        let mut moves = Vec::new();
        if let Some(file) = file.filter(|_| finding.side == Side::Old)
            && let (Some(before), Some(after)) = (&file.before, &file.after)
        {
            moves = edits::between(&before.bytes, &after.bytes);
        }
        let on_new_side = |line| edits::new_line(&moves, line);
        Raised {
            path: file.map(|file| file.path.clone()).or(finding.path.clone()),
            line: finding.line.map(on_new_side),
            end_line: finding.end_line.map(on_new_side),
            severity: gdd_reviewer::Finding::from(Remark::new(finding.severity, "")).severity,
            message: finding.message.clone(),
            check: finding.check.clone(),
        }
    }
}

/// Writes the row of the event chain under which a replay's calls hang.
fn start_story(project: &Project, broker: &Broker, id: &str, commit: &str) -> Result<(), Error> {
    let review = broker.review(id)?;
    let row = NewEvent::new(review.claimed_by.as_deref().unwrap_or(GDD), "replayed")
        .id(row_id(&review))
        .summary(format!("Calibration on commit {commit:.12}"))
        .field("type", "calibration_replay");
    project.hide_state_from_git()?;
    project.chain()?.append(&row)?;
    Ok(())
}
