//! Reads a model's reply: a verdict, the checks of some warnings, or a request to see more code.
//!
//! Reading is lenient about wrapping and strict about approval: an approval must be valid JSON, be
//! the reviewer's own rather than a quotation, and be contradicted by nothing else in the reply.

mod answer;
mod checks;
mod findings;
mod looks;
mod nearly_json;
mod reasoning;
mod rechecks;
mod scan;
#[cfg(test)]
mod tests;
mod verdict;

pub use answer::read_answer;
pub use checks::read_checks;
#[cfg(any(test, fuzzing))]
pub(crate) use verdict::objects;
pub use verdict::read_reply;

use crate::look::Look;

/// What a model answered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Answer<T> {
    /// Its conclusion.
    Final(T),
    /// What it wants to see before it concludes. The list is never empty.
    Looks(Vec<Look>),
}

/// A word such as a verdict or a severity, without case, spaces or punctuation.
fn keyword(word: &str) -> String {
    let letters = word.chars().filter(|letter| letter.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

/// The first of these fields that holds text. A strict schema makes models write blank ones.
fn text_field<'a>(object: &'a serde_json::Value, keys: &[&str]) -> Option<&'a str> {
    let mut texts = keys.iter().filter_map(|key| object.get(key)?.as_str());
    texts.find(|text| !text.trim().is_empty())
}
