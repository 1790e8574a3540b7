//! Decides, without a model, whether the first answers agree well enough to skip the debate.
//!
//! The debate is never skipped after a cut-off reply, an ignored format or an invented citation. A
//! seat's own confidence can force a debate, and never skips one.

use std::collections::BTreeSet;

use crate::outcome::{Gate, Pair};
use crate::parse::Answer;
use crate::text::{is_hangul, normalised};
use crate::{Classification, Mode, Settings};

const STOP_WORDS: &str = "a an and are as at be by can do does did for from in is it its of on \
    should that the this to was were will with would";
const NEGATIONS: &str = "not no never none neither nor cannot without avoid nothing";
const KOREAN_NEGATIONS: [&str; 6] = ["않", "못", "없", "아니", "아닙", "말아"];
/// Words that make a claim depend on the order of its other words.
const ORDERING: &str = "than over instead before after rather causes";

/// A seat as the gate sees it.
pub(crate) struct GateInput<'a> {
    pub(crate) name: &'a str,
    pub(crate) answer: &'a Answer,
    pub(crate) fabricated: bool,
}

pub(crate) fn decide(entrants: &[GateInput], plan: &Classification, settings: &Settings) -> Gate {
    let mut reasons = Vec::new();
    if !settings.debate_gate {
        reasons.push("the gate is off".to_owned());
    }
    if plan.tier.is_deep() {
        reasons.push(format!("the {} tier always debates", plan.tier));
    }
    if plan.mode == Mode::Idea {
        reasons.push("idea mode always debates".to_owned());
    }
    let mut pairs = Vec::new();
    for (
        index,
        GateInput {
            name,
            answer,
            fabricated,
        },
    ) in entrants.iter().enumerate()
    {
        let doubts = [
            (answer.format_warning, "ignored the format"),
            (answer.truncated, "was cut off"),
            (*fabricated, "cited lines that do not exist"),
            (
                answer.score() < settings.gate_min_conf,
                "has low confidence",
            ),
            (
                plan.mode == Mode::Review && answer.approves() != Some(true),
                "does not approve",
            ),
        ];
        let doubts = doubts.iter().filter(|(holds, _)| *holds);
        reasons.extend(doubts.map(|(_, doubt)| format!("{name} {doubt}")));

        for other in &entrants[index + 1..] {
            let similarity = match (answer.claims.first(), other.answer.claims.first()) {
                (Some(one), Some(two)) => similarity(one, two),
                _ => None,
            };
            let similar = similarity.is_some_and(|it| it >= settings.gate_agree_threshold);
            let agree = match (plan.mode, answer.approves(), other.answer.approves()) {
                (Mode::Review, Some(one), Some(two)) => one == two,
                _ => similar || same_verdict(answer, other.answer),
            };
            if !agree {
                reasons.push(format!("{name} and {} differ", other.name));
            }
            pairs.push(Pair {
                seats: [(*name).to_owned(), other.name.to_owned()],
                similarity: similarity.unwrap_or(0.0),
                agree,
            });
        }
    }
    Gate {
        skip_debate: reasons.is_empty(),
        pairs,
        reasons,
    }
}

fn same_verdict(one: &Answer, two: &Answer) -> bool {
    let words = |answer: &Answer| answer.verdict.as_deref().map(normalised);
    words(one).is_some_and(|words| !words.is_empty()) && words(one) == words(two)
}

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

fn only_negates(word: &str) -> bool {
    listed(NEGATIONS, word) || word.ends_with("n't") || word == "안"
}

pub(crate) fn is_negation(word: &str) -> bool {
    only_negates(word) || KOREAN_NEGATIONS.iter().any(|stem| word.contains(stem))
}

#[derive(Default)]
struct Tokens {
    /// Each once, in the order of the text.
    words: Vec<String>,
    negated: bool,
    ordered: bool,
}

impl Tokens {
    fn of(claim: &str) -> Tokens {
        let mut tokens = Tokens::default();
        for word in normalised(claim).split_whitespace() {
            tokens.ordered |= listed(ORDERING, word) || word.ends_with("보다");
            tokens.negated |= is_negation(word);
            let letters: Vec<char> = word.chars().collect();
            if only_negates(word) {
                continue;
            }
            if letters.len() > 1 && letters.iter().all(|c| is_hangul(*c)) {
                letters
                    .windows(2)
                    .for_each(|pair| tokens.add(pair.iter().collect()));
            } else if !listed(STOP_WORDS, word) {
                tokens.add(word.to_owned());
            }
        }
        tokens
    }

    fn add(&mut self, word: String) {
        if !self.words.contains(&word) {
            self.words.push(word);
        }
    }

    fn numbers(&self) -> BTreeSet<&str> {
        let runs = (self.words.iter())
            .flat_map(|word| word.split(|c: char| !(c.is_ascii_digit() || "-.".contains(c))));
        runs.filter(|run| run.contains(|c: char| c.is_ascii_digit()))
            .collect()
    }

    fn shared_with(&self, other: &Tokens) -> Vec<&String> {
        self.words
            .iter()
            .filter(|word| other.words.contains(word))
            .collect()
    }
}

/// How alike two claims are, from 0 to 1; `None` if either is too short to tell.
fn similarity(one: &str, two: &str) -> Option<f64> {
    let (one, two) = (Tokens::of(one), Tokens::of(two));
    if one.words.len() < 2 || two.words.len() < 2 {
        return None;
    }
    let shared = one.shared_with(&two);
    let reversed = (one.ordered || two.ordered) && shared != two.shared_with(&one);
    if reversed || one.numbers() != two.numbers() {
        return Some(0.0);
    }
    let jaccard = shared.len() as f64 / (one.words.len() + two.words.len() - shared.len()) as f64;
    let opposed = one.negated != two.negated;
    Some(if opposed {
        jaccard * (1.0 - jaccard)
    } else {
        jaccard
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similarity_sees_negation_numbers_and_order() {
        for (one, two, expected) in [
            ("The cache is stale.", "cache stale", Some(1.0)),
            (
                "cache holds stale rows",
                "cache holds stale keys",
                Some(0.6),
            ),
            ("The lock is safe", "The lock isn't safe", Some(0.0)),
            ("Use 4 worker threads", "Use 8 worker threads", Some(0.0)),
            (
                "Redis is faster than Postgres",
                "Postgres is faster than Redis",
                Some(0.0),
            ),
            ("캐시가 원인이다", "캐시가 원인이다", Some(1.0)),
            (
                "캐시가 원인이다",
                "캐시가 원인이 아니다",
                Some(4.0 / 7.0 * (1.0 - 4.0 / 7.0)),
            ),
            ("Yes", "Yes", None),
        ] {
            assert_eq!(similarity(one, two), expected, "{one} / {two}");
        }
    }

    #[test]
    fn verdicts_keep_the_signs_that_matter() {
        assert_eq!(normalised(" **Use  Postgres!** "), "use postgres");
        for (one, two) in [
            ("C++", "C#"),
            ("-1", "1"),
            ("1.5", "15"),
            ("a < b", "a > b"),
            ("a != b", "a = b"),
        ] {
            assert_ne!(normalised(one), normalised(two));
        }
    }
}
