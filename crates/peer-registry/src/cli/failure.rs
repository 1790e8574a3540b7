//! Reads what a program says about its own failure.

use serde_json::Value;

use crate::{Error, ErrorClass};

/// The message inside an API's error body that a program passed on whole.
pub(super) fn inner_message(said: &str) -> String {
    let body: Value = serde_json::from_str(said).unwrap_or_default();
    body["error"]["message"].as_str().unwrap_or(said).to_owned()
}

/// Programs often report an API's error only as prose: a known phrase, or an HTTP status.
pub(super) fn class_of_text(text: &str) -> Option<ErrorClass> {
    const PHRASES: [(&str, ErrorClass); 14] = [
        ("usage limit", ErrorClass::Quota),
        ("out of usage", ErrorClass::Quota),
        ("insufficient_quota", ErrorClass::Quota),
        ("exceeded your current quota", ErrorClass::Quota),
        ("daily quota", ErrorClass::Quota),
        ("credit balance", ErrorClass::Quota),
        ("not logged in", ErrorClass::Auth),
        ("please run /login", ErrorClass::Auth),
        ("authentication required", ErrorClass::Auth),
        ("authentication failed", ErrorClass::Auth),
        ("invalid api key", ErrorClass::Auth),
        ("prompt is too long", ErrorClass::ContextOverflow),
        ("maximum context length", ErrorClass::ContextOverflow),
        ("rate limit", ErrorClass::RateLimited),
    ];
    let text = text.to_lowercase();
    if let Some((_, class)) = PHRASES.iter().find(|(phrase, _)| text.contains(phrase)) {
        return Some(*class);
    }
    let words = text
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let before = std::iter::once("error").chain(words.clone());
    before.zip(words).find_map(|(before, word)| {
        let status = word
            .parse()
            .ok()
            .filter(|status| (400..600).contains(status))?;
        matches!(before, "error" | "http" | "status").then(|| ErrorClass::of_status(status))
    })
}

/// Cursor ends a failed turn like any other, with its error as a paragraph of the answer.
pub(super) fn cursor_error(text: &str) -> Option<Error> {
    const KINDS: [(&str, ErrorClass); 3] = [
        ("Error: RetriableError", ErrorClass::Transient),
        ("Error: NonRetriableError", ErrorClass::ProtocolError),
        ("Error: ActionRequiredError", ErrorClass::Auth),
    ];
    text.rsplit("\n\n").map(str::trim).find_map(|paragraph| {
        let (_, usual) = KINDS
            .iter()
            .find(|(start, _)| paragraph.starts_with(start))?;
        let said = paragraph.strip_prefix("Error: ")?;
        Some(Error::new(class_of_text(said).unwrap_or(*usual), said))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_status_or_a_whole_phrase_gives_a_class() {
        assert_eq!(class_of_text("401 Incorrect key"), Some(ErrorClass::Auth));
        assert_eq!(
            class_of_text("failed (HTTP 404)."),
            Some(ErrorClass::ModelGone)
        );
        assert_eq!(
            class_of_text("Last error: 503 busy"),
            Some(ErrorClass::Transient)
        );
        assert_eq!(class_of_text("failed to generate, at line 401"), None);
    }
}
