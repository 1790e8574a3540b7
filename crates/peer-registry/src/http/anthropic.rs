//! Anthropic's messages API.

use serde_json::{Value, json};

use super::dialect::{Dialect, HttpRequest, PartialAnswer, output_cap, text_of};
use crate::attempt::Attempt;
use crate::{Peer, Usage};

/// The API requires a cap, and reasoning counts against it.
const DEFAULT_CAP: u64 = 16_384;
/// The version that takes its key in a header of its own.
const FIRST_VERSION: &str = "2023-06-01";

pub(super) struct Anthropic;

impl Dialect for Anthropic {
    fn prefix<'a>(&self, _: &'a Peer) -> &'a str {
        "/v1"
    }

    fn key_header(&self, peer: &Peer, key: &str) -> (&'static str, String) {
        match peer.definition().api.version.as_deref() {
            Some(FIRST_VERSION) => ("x-api-key", key.to_owned()),
            _ => ("authorization", format!("Bearer {key}")),
        }
    }

    fn build_request(
        &self,
        attempt: Attempt<'_>,
        model: Option<&str>,
        stream: bool,
    ) -> HttpRequest {
        let request = attempt.request;
        let mut body = json!({
            "model": model,
            "max_tokens": output_cap(attempt).unwrap_or(DEFAULT_CAP),
            "messages": [{"role": "user", "content": request.prompt}],
        });
        if let Some(system) = &request.system {
            body["system"] = json!(system);
        }
        if let Some(schema) = attempt.schema {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
        if stream {
            body["stream"] = json!(true);
        }
        let mut draft = HttpRequest::new(attempt, "/messages", body, "temperature");
        draft.optional.retain(|(place, _)| place != "max_tokens");
        if request.effort.is_some() {
            draft
                .optional
                .push(("thinking.type".to_owned(), json!("adaptive")));
        }
        draft
    }

    fn read_event(&self, reply: &mut PartialAnswer, event: &Value, _: &Peer) -> String {
        let delta = &event["delta"];
        match event["type"].as_str() {
            Some("content_block_delta") => delta["text"].as_str().unwrap_or_default().to_owned(),
            Some("message_delta") => {
                reply.note(&Value::Null, &delta["stop_reason"]);
                let output = event["usage"]["output_tokens"].as_u64();
                if let Some((usage, output)) = reply.answer.usage.as_mut().zip(output) {
                    usage.output_tokens = output;
                } else {
                    reply.answer.usage = Usage::from_anthropic(&event["usage"]);
                }
                String::new()
            }
            _ => {
                let message = event.get("message").unwrap_or(event);
                reply.recognised |= message["content"].is_array();
                reply.note(&message["model"], &message["stop_reason"]);
                reply.answer.usage =
                    Usage::from_anthropic(&message["usage"]).or(reply.answer.usage);
                text_of(&message["content"], |block| block["type"] == "text")
            }
        }
    }

    fn list_path(&self, previous: Option<&Value>) -> Option<String> {
        let Some(page) = previous else {
            return Some("/models".to_owned());
        };
        let last = page["last_id"]
            .as_str()
            .filter(|_| page["has_more"] == true)?;
        Some(format!("/models?after_id={last}"))
    }
}
