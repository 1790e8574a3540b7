//! Where a checkout's work stands: what waits for the user, what is running, and what is left.

mod branch;
mod need;

use std::collections::HashSet;

use gdd_review_broker::{Broker, Filter, Finding, History, Proposal, Review, Status};

pub use self::branch::Coverage;
pub use self::need::Need;
use crate::apply::untaken_suggestions;
use crate::background::RunningPool;
use crate::gate::Gate;
use crate::{Bench, Error, Project};

/// How many of the latest open reviews are looked at.
const MOST_REVIEWS: u32 = 500;

/// All that `gdd status` shows of the reviews. Each list has the latest first.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Overview {
    /// The reviews that nothing will move on but the user. A request for changes is listed only in
    /// its own checkout.
    pub needs_you: Vec<(History, Need)>,
    /// The reviews that a reviewer holds, or that the worker or a pool is about to take.
    pub running: Vec<Review>,
    /// Those of this checkout's open reviews, of its latest, and of the approvals that its work has.
    pub open_findings: Vec<OpenFinding>,
    /// The branch's commits, and then the uncommitted work, as far as there are any.
    pub coverage: Vec<Coverage>,
    /// What could not be found out, as sentences.
    pub warnings: Vec<String>,
}

/// A finding that has been neither fixed nor dismissed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct OpenFinding {
    /// Its review.
    pub review_id: String,
    /// The finding.
    pub finding: Finding,
    /// Whether it has a suggestion that [`Project::accept`] has yet to take.
    pub can_accept: bool,
}

impl Overview {
    /// Reads it, and changes nothing. Without a `bench`, the usual reviewer is taken to be a person.
    pub fn read(
        project: &Project,
        broker: &Broker,
        gate: &Gate,
        bench: Option<&Bench>,
    ) -> Result<Overview, Error> {
        let mut overview = Overview::default();
        overview.add_coverage(project, gate);
        let recent = broker.latest_proposals(None, MOST_REVIEWS)?;
        let mut own = recent.iter().collect::<Vec<_>>();
        own.retain(|(review, proposal)| project.has_proposed(review, proposal));

        let mut open = Filter::default();
        open.statuses = vec![Status::Pending, Status::Claimed, Status::ChangesRequested];
        open.latest_first = true;
        open.limit = Some(MOST_REVIEWS as usize);
        let open = broker.list(&open)?;
        if open.total > open.rows.len() {
            overview.warnings.push(format!(
                "only the latest {MOST_REVIEWS} of {} open reviews are looked at",
                open.total
            ));
        }
        let jobs = broker.background_jobs()?;
        let pool = RunningPool::of(broker);
        let usual = bench.and_then(|bench| bench.usual().ok());
        let mut with_findings = Vec::new();
        for review in open.rows {
            let history = broker.history(&review.id)?;
            let Some(proposal) = history.proposal() else {
                continue;
            };
            let review = &history.review;
            let is_own = project.has_proposed(review, proposal);
            let is_replaced = own.iter().any(|(_, later)| replaces(later, proposal));
            if is_own && !is_replaced {
                with_findings.push(review.id.clone());
            }
            let is_queued = jobs.iter().any(|job| job.review_id == review.id) || pool.takes(review);
            match Need::of(broker, &history, is_queued, usual.as_ref())? {
                None => overview.running.push(history.review),
                Some(Need::Accept | Need::Revise) if !is_own || is_replaced => {}
                Some(Need::Reviewer(_)) if is_own && is_replaced => {}
                Some(need) => overview.needs_you.push((history, need)),
            }
        }

        let latest = own.first().map(|(review, _)| review);
        with_findings.extend(
            latest
                .filter(|review| review.approved)
                .map(|review| review.id.clone()),
        );
        let coverage = overview.coverage.iter();
        with_findings.extend(coverage.flat_map(|part| part.decision.review_ids.clone()));
        let mut seen = HashSet::new();
        for id in with_findings.iter().filter(|id| seen.insert(*id)) {
            overview.add_findings(broker, &broker.history(id)?)?;
        }
        Ok(overview)
    }

    fn add_findings(&mut self, broker: &Broker, history: &History) -> Result<(), Error> {
        let untaken = untaken_suggestions(broker, history)?;
        let findings = history.open_findings().map(|finding| OpenFinding {
            review_id: history.review.id.clone(),
            finding: finding.clone(),
            can_accept: untaken.contains(&finding.id),
        });
        self.open_findings.extend(findings);
        Ok(())
    }
}

/// Whether a later review has taken over all of a proposal's files, from the same versions.
fn replaces(later: &Proposal, earlier: &Proposal) -> bool {
    let (true, Some(later), Some(earlier)) = (later.id > earlier.id, &later.diff, &earlier.diff)
    else {
        return false;
    };
    if later.files.len() < earlier.files.len() || earlier.files.is_empty() {
        return false;
    }
    let files = later.files.iter();
    let starts: HashSet<_> = files.map(|file| (&file.path, &file.before)).collect();
    (earlier.files.iter()).all(|file| starts.contains(&(&file.path, &file.before)))
}
