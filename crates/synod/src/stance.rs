//! Tells whether two verdicts say the same, and which verdict a text takes up.
//!
//! Where it is in doubt, two verdicts differ: a rewording that is listed as dissent misleads less
//! than a dissent that is hidden.

use crate::gate::is_negation;
use crate::text::{self, FencePosition, is_hangul, normalised, regex};

/// Words that any recommendation may hold.
const FILLER: &str = "a an the to on it is be we i you should would use using choose pick adopt \
    take just plain 사용 선택";
/// How much of an answer is searched for its conclusion.
const OPENING: usize = 1_000;

/// The words that carry a verdict.
#[derive(Debug, PartialEq)]
pub(crate) struct Stance {
    words: Vec<String>,
    negated: bool,
}

impl Stance {
    pub(crate) fn of(verdict: &str) -> Stance {
        let verdict = normalised(verdict);
        let verdict = regex!(r"\b(go|going) (with|for)\b").replace_all(&verdict, "");
        let (negations, mut words): (Vec<&str>, Vec<&str>) = verdict
            .split_whitespace()
            .partition(|word| is_negation(word));
        words.retain(|word| !FILLER.split(' ').any(|filler| filler == *word));
        Stance {
            negated: !negations.is_empty(),
            words: words.into_iter().map(stem).collect(),
        }
    }

    /// The verdict without the reason or detail that follows it, unless that takes it back.
    pub(crate) fn head_of(verdict: &str) -> Stance {
        let detail = regex!(r"(?i)[,;:(—–]|\s-\s|\s(because|since)\s");
        let reservation = regex!(r"(?i)\b(but|only|unless|if|until|later|then|or)\b");
        match detail.find(verdict) {
            Some(found) if !reservation.is_match(&verdict[found.start()..]) => {
                Stance::of(&verdict[..found.start()])
            }
            _ => Stance::of(verdict),
        }
    }

    /// The verdict without the options that it sets aside, as in "Postgres over SQLite".
    pub(crate) fn choice_of(verdict: &str) -> Stance {
        Stance::head_of(&without_rejected(verdict))
    }

    /// Whether every word of this one is in the other.
    pub(crate) fn is_within(&self, other: &Stance) -> bool {
        self.negated == other.negated
            && !self.words.is_empty()
            && self.words.iter().all(|word| other.words.contains(word))
    }

    /// Whether the two have a word in common, and neither denies what the other says.
    pub(crate) fn overlaps(&self, other: &Stance) -> bool {
        let start = |word: &String| word.chars().take(6).collect::<String>();
        let mut own = self.words.iter().map(start);
        self.negated == other.negated
            && own.any(|own| other.words.iter().any(|theirs| start(theirs) == own))
    }
}

/// A word without its plural ending, or without the Korean particle on a Latin name.
fn stem(word: &str) -> String {
    let bare = word.trim_end_matches(is_hangul);
    let word = if bare.is_empty() { word } else { bare };
    let singular = word.strip_suffix('s').filter(|rest| rest.len() > 3);
    singular.unwrap_or(word).to_owned()
}

/// Whether the verdicts are the same, but for filler words and one's added detail.
pub(crate) fn is_same(one: &str, two: &str) -> bool {
    let (first, second) = (Stance::of(one), Stance::of(two));
    if first.words.is_empty() && second.words.is_empty() && !first.negated {
        return normalised(one) == normalised(two);
    }
    first == second || first == Stance::head_of(two) || second == Stance::head_of(one)
}

fn without_rejected(words: &str) -> String {
    let set_aside = regex!(
        r"(?i)\b(than|over|instead of|unlike|although|though|while|between|vs|versus)\b[^,;.]*|\bfrom \S+|\S+\s?(보다|대신)"
    );
    set_aside.replace_all(words, " ").into_owned()
}

/// The clauses of an answer's first paragraph, without the options that they set aside.
pub(crate) fn opening_clauses(answer: &str) -> Vec<Stance> {
    let is_text = |line: &&str| !line.trim().is_empty() && !line.starts_with('#');
    let paragraph: String = text::lines(answer)
        .filter(|(_, place)| *place == FencePosition::Prose)
        .map(|(line, _)| line)
        .skip_while(|line| !is_text(line))
        .take_while(is_text)
        .collect();
    let kept = without_rejected(text::head(&paragraph, OPENING));
    let clauses = regex!(r"(?i)[,;:!?\n]|\.(\s|$)|\s(but|because|so)\s").split(&kept);
    clauses.map(Stance::of).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filler_and_detail_leave_a_verdict_the_same() {
        for (one, two, same) in [
            ("Postgres", "Use Postgres.", true),
            ("Go with Postgres", "postgres, for its locks", true),
            ("Use a queue", "Queues", true),
            ("No", "No: it is fast enough", true),
            ("No, use Redis", "No, use SQLite", false),
            ("Postgres", "Not Postgres", false),
            ("Postgres", "Postgres is overkill", false),
            ("Postgres", "Postgres, but only next year", false),
            ("Redis over Postgres", "Postgres over Redis", false),
            ("Use 4 workers", "Use 8 workers", false),
            ("Use Go", "Use Rust", false),
            ("A", "Go", false),
            ("Yes", "No", false),
        ] {
            assert_eq!(
                (is_same(one, two), is_same(two, one)),
                (same, same),
                "{one} / {two}"
            );
        }
    }

    #[test]
    fn an_opening_takes_up_only_the_option_that_it_recommends() {
        for answer in [
            "## Decision\n\nUse **Postgres**.\n\nSQLite would do.",
            "SQLite will not do, so use Postgres.",
            "Instead of SQLite, take Postgres.",
            "Move from SQLite to Postgres.",
            "Postgres fits better than SQLite.",
            "SQLite 대신 Postgres를 쓰세요.",
        ] {
            let clauses = opening_clauses(answer);
            let names = |verdict| {
                clauses
                    .iter()
                    .any(|clause| Stance::of(verdict).is_within(clause))
            };
            assert!(names("Postgres") && !names("SQLite"), "{answer}");
            let chooses = |verdict| {
                clauses
                    .iter()
                    .any(|clause| Stance::choice_of(verdict).is_within(clause))
            };
            assert!(
                chooses("Postgres over SQLite") && !chooses("SQLite over Postgres"),
                "{answer}"
            );
        }
    }
}
