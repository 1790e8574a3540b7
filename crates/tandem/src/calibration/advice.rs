//! Names the cheapest set-up that is not clearly worse than the best.

use gdd_review_broker::reviewer::BlockOn;
use serde::{Deserialize, Serialize};

use super::score::Score;

/// With fewer bugs than this, or fewer controls, nothing is advised.
const LEAST_CASES: usize = 5;

/// Which set-up to use.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Advice {
    /// What to give `--by`. `None` if the cases are too few to tell.
    pub name: Option<String>,
    /// The `review.block_on` to go with it.
    pub block_on: Option<BlockOn>,
    /// The set-up with the highest score, of those that clearly beat chance.
    pub best: Option<String>,
    /// The advice and its reason, in sentences.
    pub text: String,
}

impl Advice {
    /// `scores` are all on the same cases, and `current` is the project's setting.
    pub(super) fn of(scores: &[&Score], current: BlockOn) -> Advice {
        let (bugs, controls) = scores
            .first()
            .map_or((0, 0), |score| (score.bugs, score.controls));
        if bugs.min(controls) < LEAST_CASES {
            return Advice::none(format!(
                "The cases are too few to tell: advice needs {LEAST_CASES} bugs and {LEAST_CASES} \
                 controls, and these are {bugs} and {controls}."
            ));
        }
        let mut fit = scores.to_vec();
        fit.retain(|score| score.beats_chance());
        fit.sort_by(|one, other| {
            let plainness = |score: &Score| (score.peers, score.block_on != current);
            (other.value().total_cmp(&one.value())).then(plainness(one).cmp(&plainness(other)))
        });
        let Some(&best) = fit.first() else {
            return Advice::none(
                "The cases are too few to tell: no set-up did clearly better than blocking \
                 everything, or nothing."
                    .to_owned(),
            );
        };
        fit.retain(|score| !best.is_clearly_better_than(score));
        // The setting is worth changing only for a reviewer that falls short without that.
        let content: Vec<&Score> = fit
            .iter()
            .copied()
            .filter(|score| score.block_on == current)
            .collect();
        fit.retain(|score| {
            score.block_on == current || content.iter().all(|own| own.name != score.name)
        });
        let is_priced = fit.iter().all(|score| score.usd_per_review().is_some());
        let price = |score: &Score| (score.usd_per_review().filter(|_| is_priced), score.peers);
        // Of equals, this keeps the first, which has the higher score.
        let cheapest = fit.into_iter().reduce(|kept, next| {
            if price(next) < price(kept) {
                next
            } else {
                kept
            }
        });
        let cheapest = cheapest.unwrap_or(best);
        Advice {
            name: Some(cheapest.name.clone()),
            block_on: Some(cheapest.block_on),
            best: Some(best.name.clone()),
            text: explain(cheapest, best, current, is_priced),
        }
    }

    fn none(text: String) -> Advice {
        Advice {
            name: None,
            block_on: None,
            best: None,
            text,
        }
    }
}

fn explain(cheapest: &Score, best: &Score, current: BlockOn, is_priced: bool) -> String {
    let describe = |score: &Score| {
        if score.block_on == current {
            return score.name.clone();
        }
        format!(
            "{} with review.block_on set to {}",
            score.name,
            score.block_on_word()
        )
    };
    let reason = if std::ptr::eq(cheapest, best) {
        "It scored best, and nothing cheaper came close.".to_owned()
    } else {
        format!(
            "It is the cheapest set-up that is not clearly worse than the best, {} ({:.0}% against {:.0}%).",
            describe(best),
            (cheapest.value() * 100.0).round(),
            (best.value() * 100.0).round()
        )
    };
    let caveat = if is_priced {
        ""
    } else {
        " Not all prices are known, so fewer peers count as cheaper."
    };
    format!("Use {}. {reason}{caveat}", describe(cheapest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calibration::replay::Replay;
    use crate::calibration::report::Reviewed;

    /// It stops the first `stops` of 20 bugs, and passes the first `passes` of `controls`.
    fn score(
        name: &str,
        stops: usize,
        (passes, controls): (usize, usize),
        usd: Option<f64>,
    ) -> Score {
        let mut score = Score::empty(name.into(), BlockOn::Confirmed, name.split('+').count());
        let bugs = (0..20).map(|index| (true, index >= stops));
        for (is_bug, approves) in bugs.chain((0..controls).map(|index| (false, index < passes))) {
            let replay = Replay {
                reviewer_approved: Some(approves),
                cost_usd: usd,
                ..Replay::default()
            };
            let catches = Vec::from_iter((!approves).then_some(0));
            let reviewed = Reviewed::new(name, replay, catches, BlockOn::Confirmed);
            score.add(is_bug, &[&reviewed]).unwrap();
        }
        score.with_rates()
    }

    fn advised(scores: &[Score]) -> Option<String> {
        Advice::of(&Vec::from_iter(scores), BlockOn::Confirmed).name
    }

    #[test]
    fn the_cheapest_wins_unless_it_is_clearly_worse() {
        let dear = score("dear", 19, (10, 10), Some(1.0));
        let close = score("close", 18, (9, 10), Some(0.1));
        let poor = score("poor", 10, (10, 10), Some(0.01));
        assert_eq!(
            advised(&[dear.clone(), close, poor.clone()]).unwrap(),
            "close"
        );
        assert_eq!(advised(&[dear, poor]).unwrap(), "dear");
    }

    #[test]
    fn without_prices_one_peer_is_cheaper_than_two() {
        let scores = [
            score("a+b", 19, (9, 10), None),
            score("b", 17, (9, 10), Some(0.1)),
            score("a", 18, (9, 10), None),
        ];
        assert_eq!(advised(&scores).unwrap(), "a");
    }

    #[test]
    fn blocking_everything_is_never_advised_however_poor_the_rest() {
        for controls in [0, 4, 10, 1000] {
            let objector = score("objector", 20, (0, controls), Some(0.0));
            let weak = score("weak", 4, (controls / 2, controls), Some(1.0));
            let advice = Advice::of(&[&objector, &weak], BlockOn::Confirmed);
            assert_eq!((advice.name, advice.best), (None, None));
            assert!(advice.text.contains("too few to tell"));
        }
    }

    #[test]
    fn another_setting_is_advised_only_where_it_clearly_helps() {
        for (stops, wanted) in [(17, BlockOn::Confirmed), (9, BlockOn::Warning)] {
            let mut strict = score("a", 19, (10, 10), None);
            strict.block_on = BlockOn::Warning;
            let advice = Advice::of(
                &[&strict, &score("a", stops, (10, 10), None)],
                BlockOn::Confirmed,
            );
            assert_eq!(advice.block_on, Some(wanted));
        }
    }
}
