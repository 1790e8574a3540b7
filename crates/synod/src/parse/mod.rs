//! Reads what models write. Nothing here fails: each reader returns what it could make out.

mod answer;
mod debate;
mod findings;
pub(crate) mod tags;

pub(crate) use answer::Answer;
pub(crate) use debate::{Critique, Judgement, Stance, concessions};
pub(crate) use findings::findings;

/// The number with which the text starts, after any quotes and spaces, and what follows it.
fn leading_number(text: &str) -> Option<(f64, &str)> {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || "=:\"'“”*".contains(c));
    let digits = text.strip_prefix('-').unwrap_or(text);
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number = text[..text.len() - rest.len()].trim_end_matches('.');
    // A range such as `0-100` is the template's, not an answer.
    let is_range = ["-", "–", " to "].iter().any(|joint| {
        (rest.strip_prefix(joint)).is_some_and(|end| end.starts_with(|c: char| c.is_ascii_digit()))
    });
    let number: f64 = number.parse().ok().filter(|_| !is_range)?;
    number.is_finite().then_some((number, rest))
}

/// The denominator in text that starts with `/10` or `%`.
fn scale(after_number: &str) -> Option<f64> {
    let rest = after_number.trim_start();
    if rest.starts_with('%') {
        return Some(100.0);
    }
    Some(leading_number(rest.strip_prefix('/')?)?.0).filter(|whole| *whole > 0.0)
}

/// Whether the text is one of the template's `[instructions]`, left as it was.
fn is_placeholder(text: &str) -> bool {
    let inside = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    inside.is_some_and(crate::prompts::is_instruction) || !text.contains(char::is_alphanumeric)
}

#[cfg(test)]
mod tests;
