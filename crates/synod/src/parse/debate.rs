//! The replies of critics, counsel and the judge.

use std::collections::BTreeMap;

use super::tags::Tagged;
use super::{is_placeholder, leading_number, scale};
use crate::outcome::{Grade, Standing};
use crate::text::{self, regex};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Stance {
    Support,
    Dispute(String),
    Unsure,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Critique {
    /// By claim id.
    pub(crate) votes: BTreeMap<String, Stance>,
    /// By the answer's label, in lower case.
    pub(crate) grades: BTreeMap<String, Grade>,
    pub(crate) omissions: Vec<String>,
}

impl Critique {
    pub(crate) fn read(reply: &str) -> Critique {
        let tagged = Tagged::new(reply);
        let votes = marked(tagged.content("votes")).filter_map(|(id, word, reason)| {
            let stance = match word.as_str() {
                "support" | "supported" | "agree" => Stance::Support,
                "dispute" | "disputed" | "disagree" if !reason.is_empty() => {
                    Stance::Dispute(reason)
                }
                "dispute" | "disputed" | "disagree" | "unsure" => Stance::Unsure,
                _ => return None,
            };
            Some((id, stance))
        });
        let omissions = (tagged.content("omissions").lines())
            .map(|line| text::one_line(text::list_item(line).unwrap_or(line), 400))
            .filter(|line| !is_placeholder(line) && text::normalised(line) != "none");
        Critique {
            votes: votes.collect(),
            grades: tagged.content("grades").lines().filter_map(grade).collect(),
            omissions: omissions.take(10).collect(),
        }
    }
}

/// Lines such as `A1: dispute - the reason`, as the id, the word and the reason.
fn marked(block: &str) -> impl Iterator<Item = (String, String, String)> {
    let mut entries: Vec<(String, String, String)> = Vec::new();
    for line in block.lines() {
        let line = text::head(text::list_item(line).unwrap_or(line), 4_000);
        let entry = regex!(r"^\W*([A-Fa-f]\d{1,2})[\s:*)\]|=.–—-]+([A-Za-z]+)(.*)").captures(line);
        match (entry, entries.last_mut()) {
            (Some(it), _) => {
                entries.push((it[1].to_uppercase(), it[2].to_lowercase(), it[3].to_owned()))
            }
            (None, Some(last)) => last.2.extend([" ", line]),
            (None, None) => {}
        }
    }
    entries.into_iter().map(|(id, word, reason)| {
        let reason =
            reason.trim_start_matches(|c: char| c.is_whitespace() || "*:|,.–—-".contains(c));
        let reason = Some(text::one_line(reason, 600)).filter(|reason| !is_placeholder(reason));
        (id, word, reason.unwrap_or_default())
    })
}

/// The value after `key` in a line, as a share of `whole` unless it names its own scale.
fn share(line: &str, key: &str, whole: f64) -> Option<f64> {
    let starts_word = |at: usize| !line[..at].ends_with(char::is_alphanumeric);
    let (number, rest) = (line.match_indices(key))
        .filter(|(at, _)| starts_word(*at))
        .filter_map(|(at, _)| leading_number(&line[at + key.len()..]))
        .last()?;
    // A value off the scale says that another scale was meant, and there is no telling which.
    Some(number / scale(rest).unwrap_or(whole)).filter(|share| (0.0..=1.0).contains(share))
}

fn grade(line: &str) -> Option<(String, Grade)> {
    let line = text::head(text::list_item(line).unwrap_or(line), 400).to_lowercase();
    let first = regex!(r"[\s:,|(]c\s*[=:]\s*[\d.]").find(&line)?.start();
    let (label, values) = line.split_at(first);
    let label = label.trim_matches(|c: char| c.is_whitespace() || "*:|".contains(c));
    let value = |key| share(values, key, 1.0);
    let grade = Grade {
        credibility: value("c")?,
        reliability: value("r")?,
        relevance: value("i")?,
        one_sidedness: value("s")?.max(0.1),
    };
    Some((label.trim_start_matches("panelist ").to_owned(), grade))
}

/// The claim ids that counsel gives up. "None; A1 stands" concedes nothing.
pub(crate) fn concessions(reply: &str) -> Vec<String> {
    let block = text::head(Tagged::new(reply).content("concede"), 4_000);
    let ids = block.lines().flat_map(|line| {
        let words = text::list_item(line)
            .unwrap_or(line)
            .split(|c: char| !c.is_alphanumeric());
        words
            .filter(|word| !word.is_empty() && *word != "and")
            .take_while(|word| regex!(r"^[A-Fa-f]\d{1,2}$").is_match(word))
    });
    ids.map(str::to_uppercase).collect()
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Mark {
    pub(crate) standing: Standing,
    pub(crate) reason: String,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Judgement {
    /// The defence's and the prosecution's totals, out of 30.
    pub(crate) scores: Option<(f64, f64)>,
    pub(crate) marks: BTreeMap<String, Mark>,
    pub(crate) reasoning: String,
}

impl Judgement {
    pub(crate) fn read(reply: &str) -> Judgement {
        let tagged = Tagged::new(reply);
        let scores = text::head(tagged.content("scores"), 4_000).to_lowercase();
        let scores = scores
            .replace("edge cases", "edge_cases")
            .replace("edge-cases", "edge_cases");
        let total = |side: &str, other: &str| {
            let own = &scores[scores.find(side)?..];
            let own = own.split(other).next()?;
            let parts = ["correctness", "evidence", "edge_cases"].map(|key| share(own, key, 10.0));
            Some((parts.into_iter().sum::<Option<f64>>()? * 100.0).round() / 10.0)
        };
        let marks = marked(tagged.content("rulings")).filter_map(|(id, word, reason)| {
            let standing = match word.as_str() {
                "upheld" => Standing::Upheld,
                "refuted" => Standing::Refuted,
                "unresolved" => Standing::Unresolved,
                _ => return None,
            };
            Some((id, Mark { standing, reason }))
        });
        Judgement {
            scores: total("defen", "prosecution").zip(total("prosecution", "defen")),
            marks: marks.collect(),
            reasoning: tagged.body(),
        }
    }
}
