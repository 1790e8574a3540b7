//! Pieces of answers, in the shapes that the Python broker's clients expect.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::diff::Operation;
use crate::{Error, Finding, Review, StoredDiff};

/// `2026-02-16 14:38:19`
pub(super) fn plain(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// `2026-02-16T14:38:19.000Z`
pub(super) fn iso(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// Adds the members of `more` that are not null.
pub(super) fn with_present(mut answer: Value, more: Value) -> Value {
    if let (Value::Object(answer), Value::Object(more)) = (&mut answer, more) {
        answer.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
    answer
}

/// Adds all the members of `more`.
pub(super) fn with_all(mut answer: Value, more: Value) -> Value {
    if let (Value::Object(answer), Value::Object(more)) = (&mut answer, more) {
        answer.extend(more);
    }
    answer
}

/// What every listing says of a review.
pub(super) fn summary(review: &Review) -> Value {
    let summary = json!({
        "id": review.id,
        "status": review.status,
        "intent": review.intent,
        "agent_type": review.identity.agent_type,
        "phase": review.identity.phase,
        "priority": review.priority,
        "project": review.project,
        "category": review.category,
    });
    with_present(
        summary,
        json!({"needs_person": review.needs_person, "assigned_to": review.assigned_to}),
    )
}

/// The answer to a move: the review's id, status and cursor, and `more`.
pub(super) fn moved(review: &Review, more: Value) -> Value {
    let answer = with_all(
        json!({"review_id": review.id, "status": review.status}),
        more,
    );
    with_present(
        answer,
        json!({"cursor": review.cursor, "needs_person": review.needs_person}),
    )
}

/// Old clients know three operations, so a rename or a copy shows only in `old_path`.
pub(super) fn affected_files(diff: &StoredDiff) -> Value {
    let mut files = diff.files.clone();
    for file in &mut files {
        file.operation = match file.operation {
            Operation::Rename => Operation::Modify,
            Operation::Copy => Operation::Create,
            other => other,
        };
    }
    json!(files)
}

pub(super) fn repairs(diff: Option<&StoredDiff>) -> Value {
    json!(
        diff.map(|diff| &diff.repairs)
            .filter(|repairs| !repairs.is_empty())
    )
}

pub(super) fn finding(it: &Finding) -> Value {
    let finding = json!({
        "id": it.id, "round": it.round, "path": it.path, "line": it.line, "side": it.side,
        "severity": it.severity, "message": it.message, "verified": it.verified,
        "author": it.author, "origin": it.origin, "state": it.state,
        "raised_by": it.raised_by, "other_wordings": it.other_wordings,
    });
    let optional = json!({
        "end_line": it.end_line, "quote": it.quote, "suggestion": it.suggestion,
        "check": it.check, "dismissal": it.dismissal,
    });
    with_present(finding, optional)
}

/// A diff under `key`. One that is not UTF-8 also comes whole, under `<key>_base64`.
pub(super) fn diff_text(key: &str, bytes: Option<Vec<u8>>) -> Value {
    match bytes.map(String::from_utf8).transpose() {
        Ok(text) => json!({key: text}),
        Err(error) => json!({
            key: String::from_utf8_lossy(error.as_bytes()),
            format!("{key}_base64"): STANDARD.encode(error.as_bytes()),
        }),
    }
}

/// The bytes of a diff that came as text, or as base64.
pub(super) fn diff_bytes(
    key: &str,
    text: Option<String>,
    base64: Option<String>,
) -> Result<Option<Vec<u8>>, Error> {
    match (text, base64) {
        (Some(_), Some(_)) => Err(Error::invalid(format!(
            "send {key} or {key}_base64, not both"
        ))),
        (text, None) => Ok(text.map(String::into_bytes)),
        (None, Some(encoded)) => STANDARD
            .decode(encoded.split_whitespace().collect::<String>())
            .map(Some)
            .map_err(|error| Error::invalid(format!("{key}_base64 is not base64: {error}"))),
    }
}
