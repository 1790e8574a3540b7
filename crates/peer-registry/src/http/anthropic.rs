//! Anthropic's messages API.

use serde_json::{Value, json};

use super::dialect::{Dialect, HttpRequest, PartialAnswer, is_vertex, text_of};
use crate::attempt::Attempt;
use crate::{Peer, Usage};

/// The version that takes its key in a header of its own.
const FIRST_VERSION: &str = "2023-06-01";

pub(super) struct Anthropic;

impl Dialect for Anthropic {
    fn prefix<'a>(&self, peer: &'a Peer) -> &'a str {
        if is_vertex(peer) { "" } else { "/v1" }
    }

    fn key_header(&self, peer: &Peer) -> Option<&'static str> {
        let is_token = is_vertex(peer) || peer.key_variable() == Some("ANTHROPIC_AUTH_TOKEN");
        let is_first = peer.definition().api.version.as_deref() == Some(FIRST_VERSION);
        (is_first && !is_token).then_some("x-api-key")
    }

    fn build_request(
        &self,
        attempt: Attempt<'_>,
        model: Option<&str>,
        stream: bool,
    ) -> HttpRequest {
        let request = attempt.request;
        let (path, mut body) = if is_vertex(attempt.peer) {
            let method = if stream {
                "streamRawPredict"
            } else {
                "rawPredict"
            };
            let path = format!("/models/{}:{method}", model.unwrap_or_default());
            (
                path,
                json!({"anthropic_version": attempt.peer.definition().api.version}),
            )
        } else {
            ("/messages".to_owned(), json!({"model": model}))
        };
        body["messages"] = json!([{"role": "user", "content": request.prompt}]);
        if let Some(system) = &request.system {
            body["system"] = json!(system);
        }
        if let Some(schema) = attempt.schema {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
        if stream {
            body["stream"] = json!(true);
        }
        let mut draft = HttpRequest::new(attempt, &path, body, "temperature");
        draft.require_cap();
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
