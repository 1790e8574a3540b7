//! What a model's reason for stopping means. A reason that is not listed here is no answer.
//!
//! Two kinds of reply need no reason: Ollama's when it is marked as done, and an unstreamed chat
//! completion that has no key for a reason at all.

use crate::{Answer, Error, ErrorClass};

/// The model had said all that it meant to. The last two are from servers for open models.
const WHOLE: [&str; 5] = ["stop", "end_turn", "stop_sequence", "eos", "eos_token"];
const CUT_OFF: [&str; 5] = [
    "length",
    "max_tokens",
    "max_turn_requests",
    "model_length",
    "model_context_window_exceeded",
];
const DECLINED: [&str; 9] = [
    "refusal",
    "content_filter",
    "safety",
    "recitation",
    "prohibited_content",
    "blocklist",
    "spii",
    "language",
    "model_armor",
];
/// Another try may not meet the same fault.
const FAILED: [&str; 6] = [
    "error",
    "aborted",
    "insufficient_system_resource",
    "malformed_function_call",
    "malformed_response",
    "other",
];

pub(crate) fn is_whole(reason: &str) -> bool {
    WHOLE.contains(&reason.to_lowercase().as_str())
}

/// Gives back the answer if it is whole or marked as cut off, and otherwise an error that holds it.
pub(crate) fn by_reason(mut answer: Answer, reason: &str) -> Result<Answer, Error> {
    let word = reason.to_lowercase();
    let is_in = |list: &[&str]| list.contains(&word.as_str());
    if is_whole(reason) || is_in(&CUT_OFF) {
        answer.truncated |= is_in(&CUT_OFF);
        return Ok(answer);
    }
    let error = if is_in(&DECLINED) {
        let message = format!("the model declined to answer ({word})");
        Error::new(ErrorClass::Refused, message)
    } else if is_in(&FAILED) {
        let message = format!("the model failed part-way ({word})");
        Error::new(ErrorClass::Transient, message)
    } else {
        let message = format!("it did not finish its turn ({reason})");
        Error::new(ErrorClass::ProtocolError, message).with_fix("ask again, or ask another peer")
    };
    Err(error.with_reply(answer))
}
