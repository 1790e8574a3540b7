//! What a run has yet to pay for.

use super::Calibration;
use super::catches::{Catches, JUDGE, Question};
use crate::Error;
use crate::cost::{DryRun, Estimate};

/// What a run covers, and what it would cost.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Workload {
    /// How many bugs it has.
    pub bugs: usize,
    /// How many controls.
    pub controls: usize,
    /// Its reviews: one for each case and each peer or council.
    pub reviews: usize,
    /// Those that are stored, and cost nothing.
    pub stored: usize,
    /// The estimate for the rest and for the judge, without looks, checks and second tries.
    pub dry_run: DryRun,
}

impl Calibration {
    /// What [`run`](Calibration::run) would ask for. It calls no one.
    pub fn workload(&self) -> Result<Workload, Error> {
        let (mut estimates, mut stored) = (Vec::new(), 0);
        let mut questions = Vec::new();
        for entrant in &self.entrants {
            let mut prompts = Vec::new();
            for commit in &self.commits {
                let (case, task) = (&commit.case, self.task(commit, entrant)?);
                stored += usize::from(task.stored.is_some());
                let question = match &task.stored {
                    Some(replay) => self.question(case, replay),
                    None => {
                        prompts.extend(task.prompts);
                        let judge = self.judge.as_ref().filter(|_| case.fix.is_some());
                        judge.map(|judge| Question::new(judge, case, &[]))
                    }
                };
                if let Some(question) = question
                    && self.store.reply::<Catches>(&question.key)?.is_none()
                {
                    questions.push(question.prompt.len());
                }
            }
            // Nothing is known of what an embedder's own reviewer costs.
            if !entrant.peers.is_empty() && !prompts.is_empty() {
                estimates.push(self.bench.estimate(&*entrant.reviewer, &prompts)?);
            }
        }
        let account = self.bench.account();
        if let Some(judge) = self.judge.as_ref().filter(|_| !questions.is_empty()) {
            let totals = account.estimate(JUDGE, questions.into_iter().map(|bytes| (judge, bytes)));
            estimates.push(Estimate {
                reviewer: format!("{judge}, as judge"),
                totals,
                fewest: totals,
            });
        }
        let mut dry_run = account.dry_run(vec![estimates])?;
        // A review's cap holds for each replay, and not for their sum.
        dry_run
            .over_budget
            .retain(|cap| cap.name.starts_with("daily_"));
        let cases = self.commits.iter().map(|commit| &commit.case);
        let bugs = cases.filter(|case| case.fix.is_some()).count();
        Ok(Workload {
            bugs,
            controls: self.commits.len() - bugs,
            reviews: self.commits.len() * self.entrants.len(),
            stored,
            dry_run,
        })
    }
}
