//! Words that speak against an approval. They can only make one harder to get.

/// Words with which a reviewer says that it has not read the change.
const UNABLE: [&str; 8] = [
    "cannot",
    "can't",
    "can not",
    "could not",
    "couldn't",
    "unable to",
    "not able to",
    "did not",
];
const READING: [&str; 8] = [
    "read", "see", "access", "review", "view", "open", "find", "receive",
];
const THE_CHANGE: [&str; 7] = [
    "diff", "patch", "change", "changes", "proposal", "code", "files",
];
const ABSENT: [&str; 8] = [
    "no diff was",
    "no diff provided",
    "diff is empty",
    "diff was empty",
    "diff is missing",
    "diff was truncated",
    "diff is truncated",
    "diff could not be",
];

/// Words that take an approval back.
const REFUSING: [&str; 18] = [
    "verdict: changes",
    "i request changes",
    "requesting changes",
    "not approve",
    "cannot approve",
    "can't approve",
    "don't approve",
    "won't approve",
    "do not merge",
    "don't merge",
    "not be merged",
    "not ready to merge",
    "i reject",
    "must not land",
    "should not land",
    "not safe to merge",
    "must be fixed before",
    "needs to be fixed before",
];
/// Words that take it back only when they stand alone.
const REFUSING_HEADINGS: [&str; 5] = [
    "changes requested",
    "changes_requested",
    "request changes",
    "reject",
    "rejected",
];

pub(crate) fn refuses(text: &str) -> bool {
    let is_heading = |line: &str| {
        let line = plain(line);
        let words = line.trim_matches(|c: char| !c.is_alphabetic());
        let words = words.rsplit(": ").next().unwrap_or(words);
        REFUSING_HEADINGS.contains(&words)
    };
    says_any(text, &REFUSING) || text.lines().any(is_heading)
}

pub(crate) fn plain(text: &str) -> String {
    text.to_lowercase()
        .replace('’', "'")
        .replace(['*', '`'], "")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

pub(crate) fn says_any(text: &str, phrases: &[&str]) -> bool {
    let text = plain(text);
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// Looks for the likes of "I could not read the diff".
pub(crate) fn says_unread(text: &str) -> bool {
    let text = plain(text);
    let names_the_change = |after: &str| {
        let mut words = after
            .split(' ')
            .map(|word| word.trim_matches(|c: char| !c.is_alphabetic()))
            .skip(1);
        let reads = words.next().is_some_and(|verb| READING.contains(&verb));
        let object = words.take(3).find(|word| {
            ![
                "the", "this", "your", "a", "any", "full", "whole", "actual", "proposed",
            ]
            .contains(word)
        });
        reads && object.is_some_and(|word| THE_CHANGE.contains(&word))
    };
    let is_unable = |phrase: &&str| text.split(*phrase).skip(1).any(names_the_change);
    UNABLE.iter().any(is_unable) || ABSENT.iter().any(|phrase| text.contains(phrase))
}
