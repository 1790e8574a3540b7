//! The Gemini API.

use serde_json::{Value, json};

use super::dialect::{Dialect, HttpRequest, PartialAnswer, is_vertex, text_of};
use crate::answer::plus;
use crate::attempt::Attempt;
use crate::{Peer, Usage};

pub(super) struct Google;

impl Dialect for Google {
    fn prefix<'a>(&self, peer: &'a Peer) -> &'a str {
        if is_vertex(peer) { "" } else { "/v1beta" }
    }

    fn key_header(&self, peer: &Peer) -> Option<&'static str> {
        let is_api_key = peer
            .key_variable()
            .is_some_and(|name| name.ends_with("_API_KEY"));
        (is_api_key || !is_vertex(peer)).then_some("x-goog-api-key")
    }

    fn build_request(
        &self,
        attempt: Attempt<'_>,
        model: Option<&str>,
        stream: bool,
    ) -> HttpRequest {
        let request = attempt.request;
        let mut body = json!({"contents": [{"role": "user", "parts": [{"text": request.prompt}]}]});
        if let Some(system) = &request.system {
            body["systemInstruction"] = json!({"parts": [{"text": system}]});
        }
        if let Some(schema) = attempt.schema {
            body["generationConfig"] =
                json!({"responseMimeType": "application/json", "responseJsonSchema": schema});
        }
        let model = model.unwrap_or_default().trim_start_matches("models/");
        let method = if stream {
            "streamGenerateContent?alt=sse"
        } else {
            "generateContent"
        };
        let path = format!("/models/{model}:{method}");
        HttpRequest::new(attempt, &path, body, "generationConfig.temperature")
    }

    fn read_event(&self, reply: &mut PartialAnswer, event: &Value, _: &Peer) -> String {
        let candidate = &event["candidates"][0];
        reply.recognised |= event["candidates"].is_array();
        reply.note(&event["modelVersion"], &candidate["finishReason"]);
        if event["promptFeedback"]["blockReason"].is_string() {
            reply.finish = Some("refusal".to_owned());
        }
        let count = |key: &str| event["usageMetadata"][key].as_u64();
        // This API leaves out a count that is zero.
        let output = plus(
            count("candidatesTokenCount").or(Some(0)),
            count("thoughtsTokenCount"),
        );
        let counted = Usage::new(
            count("promptTokenCount"),
            output,
            count("cachedContentTokenCount"),
        );
        reply.answer.usage = counted.or(reply.answer.usage);
        text_of(&candidate["content"]["parts"], |part| {
            part["thought"] != true
        })
    }

    fn list_path(&self, previous: Option<&Value>) -> Option<String> {
        let Some(page) = previous else {
            return Some("/models".to_owned());
        };
        let token = page["nextPageToken"].as_str().filter(|it| !it.is_empty())?;
        Some(format!("/models?pageToken={token}"))
    }
}
