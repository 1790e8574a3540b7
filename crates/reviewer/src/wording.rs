//! How alike two findings' words are.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Words are cut to this many letters, so that "divides" and "division" count as one.
const STEM_LETTERS: usize = 4;
/// Any two findings on a line name what is in it, so its words say less about the fault.
const CODE_WEIGHT: f32 = 0.5;
/// Words that a report of any fault may hold say less still.
const COMMON_WEIGHT: f32 = 0.35;
const COMMON: &str = "bug call cause check code crash error exception fail file fix function handle \
    here incorrect issue lead line make method missing possible problem raise request result return \
    throw use used using validate value without wrong";
const FILLERS: &str = "all also an and any are as at be because been being but by can could did do \
    does else for from had has have if in instead into is it its may might must no not now of on \
    only or should so than that the their then there these they this those to was we were when \
    which while will with would you your";

/// The weighted stems of a text.
#[derive(Debug, Clone)]
pub(crate) struct Wording(BTreeMap<String, f32>);

impl Wording {
    /// The wording of a message about `code`.
    pub(crate) fn new(message: &str, code: &str) -> Wording {
        let mut weights: BTreeMap<String, f32> = stems(message).map(|stem| (stem, 1.0)).collect();
        if weights.is_empty() {
            weights.insert(message.trim().to_lowercase(), 1.0);
        }
        for stem in stems(code) {
            weights
                .entry(stem)
                .and_modify(|weight| *weight = CODE_WEIGHT);
        }
        static COMMON_STEMS: LazyLock<Vec<String>> = LazyLock::new(|| stems(COMMON).collect());
        for (_, weight) in weights
            .iter_mut()
            .filter(|(stem, _)| COMMON_STEMS.contains(stem))
        {
            *weight = COMMON_WEIGHT;
        }
        Wording(weights)
    }

    /// The cosine of the two: 0 with no word in common, and 1 for the same words.
    pub(crate) fn likeness(&self, other: &Wording) -> f32 {
        let length = |wording: &Wording| {
            wording
                .0
                .values()
                .map(|weight| weight * weight)
                .sum::<f32>()
        };
        let shared = (self.0.iter()).filter_map(|(stem, weight)| Some(weight * other.0.get(stem)?));
        shared.sum::<f32>() / (length(self) * length(other)).sqrt()
    }
}

fn stems(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let words = words
        .flat_map(split_identifier)
        .map(|word| word.to_lowercase());
    words
        .filter(|word| word.chars().count() > 1 && FILLERS.split(' ').all(|filler| filler != word))
        .map(|word| {
            let singular = word
                .strip_suffix('s')
                .filter(|rest| rest.len() > 2 && !rest.ends_with('s'));
            singular
                .unwrap_or(&word)
                .chars()
                .take(STEM_LETTERS)
                .collect()
        })
}

/// Splits `parseHTTPHeader2` into its four words. Scripts without spaces give pairs of letters.
fn split_identifier(word: &str) -> Vec<String> {
    let letters: Vec<char> = word.chars().collect();
    let is_unspaced =
        |letter: &char| matches!(letter, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    let mut words = Vec::new();
    for run in letters.chunk_by(|one, next| {
        is_unspaced(one) == is_unspaced(next)
            && one.is_numeric() == next.is_numeric()
            && !(one.is_lowercase() && next.is_uppercase())
    }) {
        let capitals = run
            .iter()
            .take_while(|letter| letter.is_uppercase())
            .count();
        if run.iter().any(is_unspaced) {
            words.extend(run.windows(2).map(String::from_iter));
        } else if capitals > 1 && capitals + 1 < run.len() {
            let (acronym, rest) = run.split_at(capitals - 1);
            words.extend([acronym, rest].map(String::from_iter));
        } else {
            words.push(String::from_iter(run));
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_split_and_fillers_dropped() {
        let found: Vec<String> = stems("The parseHTTPHeader20 of max_len is 空指针").collect();
        assert_eq!(
            found,
            ["pars", "http", "head", "20", "max", "len", "空指", "指针"]
        );
    }
}
