//! What a reviewer, or a panel, scores on the cases under one `review.block_on`.

use gdd_review_broker::reviewer::BlockOn;
use gdd_reviewer::panel_verdict;
use serde::{Deserialize, Serialize};

use super::entrants::{Entrant, SetUp};
use super::interval::{Lead, Rate};
use super::replay::Replay;
use super::report::{Replayed, Reviewed};

/// How one set-up did.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// What `--by` calls it.
    pub name: String,
    /// The setting under which its replies were turned into verdicts.
    pub block_on: BlockOn,
    /// How many bugs it was given.
    pub bugs: usize,
    /// Those that one of its findings caught.
    pub caught: usize,
    /// Those that it blocked, for whatever reason.
    pub blocked: usize,
    /// Those that it both caught and blocked.
    pub stopped: usize,
    /// How many controls it was given.
    pub controls: usize,
    /// Those that it blocked.
    pub controls_blocked: usize,
    /// Those that it approved.
    pub controls_passed: usize,
    /// The bugs and controls on which it gave no verdict.
    pub no_verdicts: usize,
    /// Its findings, over all cases.
    pub findings: usize,
    /// The time of all its reviews. A panel takes as long as its slowest member.
    pub seconds: f64,
    /// What they cost, as far as that is known. `None` if none had a price.
    pub cost_usd: Option<f64>,
    /// Whether some of that cost rests on list prices.
    pub cost_is_estimate: bool,
    /// The reviews whose cost, or a part of it, is not known.
    pub unpriced: usize,
    /// `caught` as a share of `bugs`.
    pub caught_rate: Option<Rate>,
    /// `blocked` as a share of `bugs`.
    pub blocked_rate: Option<Rate>,
    /// `controls_blocked` as a share of `controls`.
    pub controls_blocked_rate: Option<Rate>,
    /// The mean of two shares: the bugs stopped, and the controls passed. To block everything, or
    /// nothing, scores at most a half.
    pub score: Option<Rate>,
    /// How many peers it asks.
    pub(super) peers: usize,
    /// Whether it was right on each bug, and on each control.
    #[serde(skip)]
    marks: [Vec<bool>; 2],
}

impl Score {
    /// `None` if the replies do not show what `block_on` would have made of them.
    pub(super) fn of<'a>(
        set_up: &SetUp,
        entrants: &[Entrant],
        block_on: BlockOn,
        cases: impl IntoIterator<Item = &'a Replayed>,
    ) -> Option<Score> {
        let peers = set_up
            .0
            .iter()
            .map(|member| entrants[*member].peers.len().max(1));
        let mut score = Score::empty(set_up.name(entrants), block_on, peers.sum());
        for case in cases {
            let members = set_up.0.iter().map(|member| case.reviews.get(*member));
            score.add(
                case.case.fix.is_some(),
                &members.collect::<Option<Vec<_>>>()?,
            )?;
        }
        Some(score.with_rates())
    }

    pub(super) fn empty(name: String, block_on: BlockOn, peers: usize) -> Score {
        Score {
            name,
            block_on,
            bugs: 0,
            caught: 0,
            blocked: 0,
            stopped: 0,
            controls: 0,
            controls_blocked: 0,
            controls_passed: 0,
            no_verdicts: 0,
            findings: 0,
            seconds: 0.0,
            cost_usd: None,
            cost_is_estimate: false,
            unpriced: 0,
            caught_rate: None,
            blocked_rate: None,
            controls_blocked_rate: None,
            score: None,
            peers,
            marks: Default::default(),
        }
    }

    /// Counts one case, given what each member said of it.
    pub(super) fn add(&mut self, is_bug: bool, members: &[&Reviewed]) -> Option<()> {
        let replays = || members.iter().map(|member| &member.replay);
        replays()
            .all(|replay| replay.decides(self.block_on))
            .then_some(())?;
        let verdict = panel_verdict(replays().map(|replay| replay.approves(self.block_on)));
        let (is_blocked, is_passed) = (verdict == Some(false), verdict == Some(true));
        let is_caught = verdict.is_some() && members.iter().any(|member| member.caught);
        if is_bug {
            self.bugs += 1;
            self.caught += usize::from(is_caught);
            self.blocked += usize::from(is_blocked);
            self.stopped += usize::from(is_caught && is_blocked);
            self.marks[0].push(is_caught && is_blocked);
        } else {
            self.controls += 1;
            self.controls_blocked += usize::from(is_blocked);
            self.controls_passed += usize::from(is_passed);
            self.marks[1].push(is_passed);
        }
        self.no_verdicts += usize::from(verdict.is_none());
        self.findings += replays().map(|replay| replay.findings.len()).sum::<usize>();
        self.seconds += replays().map(|replay| replay.seconds).fold(0.0, f64::max);
        let costs = replays().filter_map(|replay| replay.cost_usd);
        self.cost_usd = costs.chain(self.cost_usd).reduce(|sum, usd| sum + usd);
        self.cost_is_estimate |= replays().any(|replay| replay.cost_is_estimate);
        let is_unpriced = |replay: &Replay| replay.cost_usd.is_none() || replay.unpriced_calls > 0;
        self.unpriced += usize::from(replays().any(is_unpriced));
        Some(())
    }

    pub(super) fn with_rates(mut self) -> Score {
        self.caught_rate = Rate::of(self.caught, self.bugs);
        self.blocked_rate = Rate::of(self.blocked, self.bugs);
        self.controls_blocked_rate = Rate::of(self.controls_blocked, self.controls);
        let stopped = Rate::of(self.stopped, self.bugs);
        let passed = Rate::of(self.controls_passed, self.controls);
        self.score = stopped
            .zip(passed)
            .map(|(stopped, passed)| stopped.mean(passed));
        self
    }

    /// The mean cost of a review, if at least half of them had a price.
    pub fn usd_per_review(&self) -> Option<f64> {
        let priced = self.bugs + self.controls - self.unpriced.min(self.bugs + self.controls);
        let is_known = priced > 0 && priced >= self.unpriced;
        self.cost_usd
            .filter(|_| is_known)
            .map(|usd| usd / priced as f64)
    }

    /// The mean time of a review.
    pub fn seconds_per_review(&self) -> f64 {
        self.seconds / (self.bugs + self.controls).max(1) as f64
    }

    /// The setting's word, as in `review.block_on`.
    pub fn block_on_word(&self) -> String {
        format!("{:?}", self.block_on).to_lowercase()
    }

    /// Whether it clearly does better than blocking everything, or nothing.
    pub(super) fn beats_chance(&self) -> bool {
        self.score.is_some_and(|score| score.low > 0.5)
    }

    pub(super) fn is_clearly_better_than(&self, other: &Score) -> bool {
        let [bugs, controls] = [0, 1].map(|kind| Lead::of(&self.marks[kind], &other.marks[kind]));
        bugs.is_clear_with(controls)
    }

    pub(super) fn value(&self) -> f64 {
        self.score.map_or(0.0, |score| score.rate)
    }

    /// Whether its verdicts add up to the same as another's.
    pub(super) fn has_same_verdicts(&self, other: &Score) -> bool {
        let counts = |score: &Score| {
            [
                score.blocked,
                score.stopped,
                score.controls_blocked,
                score.no_verdicts,
            ]
        };
        counts(self) == counts(other)
    }
}
