//! The outcome of a calibration: the scores, the advice, and what was said of each case.

use gdd_review_broker::reviewer::BlockOn;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Calibration;
use super::advice::Advice;
use super::case::{Case, FixText};
use super::catches::NEAR_LINES;
use super::entrants::SetUp;
use super::replay::Replay;
use super::score::Score;

const UNJUDGED: &str = "Only bugs with findings need the judge, so the catch rates are too low \
    while any of them waits for it.";
const CONTROLS: &str = "Controls are not known to be sound: nobody has fixed them so far, and one \
    that was blocked may hold a real bug.";

/// How each reviewer did.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// When the run ended.
    pub created_at: Timestamp,
    /// How catches were decided.
    scoring: Scoring,
    /// The peer that judged the findings, if one did.
    pub judge: Option<String>,
    /// What its answers cost, as far as that is known.
    pub judge_cost_usd: Option<f64>,
    /// The set-ups that were asked for, under the project's `review.block_on`.
    pub reviewers: Vec<Score>,
    /// What other panels and settings would have scored on the same replies, the best first.
    pub alternatives: Vec<Score>,
    /// Which to use.
    pub advice: Advice,
    /// How to read the figures, as sentences.
    pub notes: Vec<String>,
    /// The cases that are left out of every score, because a reply or a judgement is missing.
    pub unfinished: usize,
    /// Why they are.
    pub unfinished_because: Option<String>,
    /// The cases that are left out of every score, because a cap on one review cut a replay short.
    #[serde(default)]
    pub over_cap: usize,
    /// The reviewers that could not be reached for some case. The next run asks them again.
    pub unreached: Vec<String>,
    /// The council is no choice of `auto`, so the bandit is told only of these.
    pub(super) peers: Vec<String>,
    pub(super) block_on: BlockOn,
    pub(super) cases: Vec<Replayed>,
    pub(super) controls: Vec<Replayed>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scoring {
    Lines,
    Judge,
}

/// One case, with what each entrant said of it, in their order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Replayed {
    #[serde(flatten)]
    pub(super) case: Case,
    pub(super) fix_text: Option<FixText>,
    pub(super) reviews: Vec<Reviewed>,
    #[serde(skip)]
    pub(super) judge_cost_usd: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Reviewed {
    pub(super) reviewer: String,
    /// The verdict under the project's `review.block_on`. `None` is no verdict.
    pub(super) approved: Option<bool>,
    pub(super) caught: bool,
    /// The places of the findings that caught the bug.
    pub(super) catches: Vec<usize>,
    #[serde(flatten)]
    pub(super) replay: Replay,
}

impl Reviewed {
    pub(super) fn new(
        reviewer: &str,
        replay: Replay,
        catches: Vec<usize>,
        block_on: BlockOn,
    ) -> Reviewed {
        let approved = replay.approves(block_on);
        Reviewed {
            reviewer: reviewer.to_owned(),
            approved,
            caught: approved.is_some() && !catches.is_empty(),
            catches,
            replay,
        }
    }
}

impl Report {
    /// Each of `outcomes` is a finished case, or the reason why one is not.
    pub(super) fn of(calibration: &Calibration, outcomes: Vec<Result<Replayed, String>>) -> Report {
        let (entrants, block_on) = (&calibration.entrants, calibration.block_on());
        let finished = || outcomes.iter().flatten();
        let score = |set_up: &SetUp, block_on| Score::of(set_up, entrants, block_on, finished());
        let asked = &calibration.asked;
        let reviewers: Vec<Score> = asked
            .iter()
            .filter_map(|set_up| score(set_up, block_on))
            .collect();

        let is_asked = |set_up: &SetUp| asked.iter().any(|known| known.has_same_members(set_up));
        let mut others = SetUp::all(entrants);
        others.retain(|set_up| !is_asked(set_up));
        let mut alternatives = Vec::new();
        for set_up in asked.iter().chain(&others) {
            for setting in [BlockOn::Confirmed, BlockOn::Error, BlockOn::Warning] {
                if setting != block_on || !is_asked(set_up) {
                    alternatives.extend(score(set_up, setting));
                }
            }
        }
        alternatives.sort_by(|one, other| other.value().total_cmp(&one.value()));

        let is_unreached =
            |place: &usize| finished().any(|case| case.reviews[*place].replay.is_outage());
        let unreached = (0..entrants.len()).filter(is_unreached);
        let peers = entrants.iter().filter(|entrant| !entrant.is_council());
        let judge = calibration.judge.as_ref().map(ToString::to_string);
        let judge_costs = finished().filter_map(|case| case.judge_cost_usd);
        let reasons = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
        // With no bug left to score, the run has failed.
        let has_bugs = finished().any(|case| case.case.fix.is_some());
        let (over_cap, reasons): (Vec<&String>, Vec<&String>) =
            reasons.partition(|why| has_bugs && calibration.is_review_cap(why));
        let mut notes = notes(judge.as_deref());
        notes.extend(over_cap.first().map(|why| {
            format!(
                "A cap on one review leaves out {} of the cases: {why}.",
                over_cap.len()
            )
        }));
        if judge.is_some() && !reasons.is_empty() {
            notes.push(UNJUDGED.to_owned());
        }
        let (cases, controls) = finished()
            .cloned()
            .partition(|case| case.case.fix.is_some());
        Report {
            created_at: Timestamp::now(),
            scoring: judge.as_ref().map_or(Scoring::Lines, |_| Scoring::Judge),
            notes,
            judge,
            judge_cost_usd: judge_costs.reduce(|sum, usd| sum + usd),
            advice: Advice::of(
                &Vec::from_iter(reviewers.iter().chain(&alternatives)),
                block_on,
            ),
            reviewers,
            alternatives,
            unfinished: reasons.len(),
            unfinished_because: reasons.first().copied().cloned(),
            over_cap: over_cap.len(),
            unreached: unreached
                .map(|place| entrants[place].name().to_owned())
                .collect(),
            peers: peers.map(|entrant| entrant.name().to_owned()).collect(),
            block_on,
            cases,
            controls,
        }
    }

    /// The alternatives, less those whose other setting changes no count.
    pub fn distinct_alternatives(&self) -> impl Iterator<Item = &Score> {
        self.alternatives.iter().filter(|score| {
            let mut all = self.reviewers.iter().chain(&self.alternatives);
            let usual =
                all.find(|usual| usual.name == score.name && usual.block_on == self.block_on);
            score.block_on == self.block_on
                || usual.is_none_or(|usual| !usual.has_same_verdicts(score))
        })
    }
}

fn notes(judge: Option<&str>) -> Vec<String> {
    let caught = match judge {
        Some(judge) => format!("the judge, {judge}, says that a finding names the fault"),
        None => format!("a finding lies within {NEAR_LINES} lines of what the fix changed"),
    };
    vec![
        format!("A bug is caught when {caught}."),
        "The score is the mean of two shares: bugs both caught and blocked, and controls approved. \
         Blocking everything, or nothing, scores at most 50%."
            .to_owned(),
        CONTROLS.to_owned(),
    ]
}
