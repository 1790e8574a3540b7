//! Gives a report to the bandit, as bounded evidence on each peer.

use gdd_bandit::{Arm, Bin, Outcome};
use gdd_review_broker::diff::sha256;
use jiff::Timestamp;

use super::entrants::refusal;
use super::report::Report;
use super::score::Score;
use crate::{Error, Project};

const BINS: [Bin; 4] = [Bin::Tiny, Bin::Small, Bin::Medium, Bin::Large];

/// What the bandit is told of one peer.
struct Trial<'a> {
    name: &'a str,
    id: String,
    outcomes: Vec<(Arm, f64)>,
    reward: f64,
}

impl Report {
    /// Gives each peer's score to the bandit, in place of an earlier calibration's, so that `auto`
    /// starts informed. Returns the peers whose results were new to it.
    pub fn apply(&self, project: &Project, warn: impl Fn(&str)) -> Result<Vec<String>, Error> {
        if self.unfinished > 0 {
            return Err(refusal(
                "the run is unfinished, so nothing was applied; run it again",
            ));
        }
        let trials = self.peers.iter().map(|name| self.trial(name));
        let trials: Vec<Trial<'_>> = trials
            .filter_map(Result::transpose)
            .collect::<Result<_, _>>()?;
        if trials.is_empty() {
            return Err(refusal(
                "nothing was applied: that takes a peer's replies on both bugs and controls, or \
                 one that blocks everything would win",
            ));
        }
        project.hide_state_or_warn(&warn);
        let (mut bandit, now) = (project.bandit()?, Timestamp::now());
        let edited = bandit.edit(now, |posterior| {
            let mut applied = Vec::new();
            for trial in &trials {
                if posterior.set_trial(&trial.id, &trial.outcomes, trial.reward, now)? {
                    applied.push(trial.name.to_owned());
                }
            }
            Ok(applied)
        });
        bandit
            .take_warnings()
            .iter()
            .for_each(|warning| warn(warning));
        Ok(edited?)
    }

    /// `None` if the peer was reached for no bug, or for no control.
    fn trial<'a>(&self, name: &'a str) -> Result<Option<Trial<'a>>, Error> {
        let mut score = Score::empty(name.to_owned(), self.block_on, 1);
        let (mut bins, mut commits) = (Vec::new(), Vec::new());
        for case in self.cases.iter().chain(&self.controls) {
            let own = case.reviews.iter().find(|review| review.reviewer == name);
            if let Some(own) = own.filter(|own| !own.replay.is_outage()) {
                score.add(case.case.fix.is_some(), &[own]);
                bins.push(Bin::for_files(case.case.files));
                commits.push(case.case.commit.as_str());
            }
        }
        let score = score.with_rates();
        let Some(rate) = score.score else {
            return Ok(None);
        };
        // Bugs and controls weigh alike, so the scarcer kind limits what the cases are worth.
        let (bugs, controls) = (score.bugs as f64, score.controls as f64);
        let worth = 4.0 * bugs * controls / (bugs + controls);
        let outcomes = BINS.map(|bin| {
            let count = bins.iter().filter(|own| **own == bin).count();
            (
                Arm::reviewer("code_change", bin, name),
                worth * count as f64 / bins.len() as f64,
            )
        });
        let success = Outcome::success().cost_usd(score.usd_per_review().unwrap_or(0.0));
        commits.sort_unstable();
        let results = format!("{commits:?} {} {}", score.stopped, score.controls_passed);
        Ok(Some(Trial {
            name,
            id: format!("calibration {:.16}", sha256(results.as_bytes())),
            outcomes: outcomes.into(),
            reward: rate.rate * success.reward()?,
        }))
    }
}
