//! Ollama's own API. Its OpenAI-style one cannot raise the context window.

use serde_json::{Value, json};

use super::dialect::{Dialect, HttpRequest, PartialAnswer, chat_messages, output_cap};
use crate::attempt::Attempt;
use crate::{Peer, Usage};

const SMALLEST_WINDOW: u64 = 8192;
/// A window costs memory, so a larger one is for the user to choose.
const LARGEST_WINDOW: u64 = 131_072;
const ROOM_TO_ANSWER: u64 = 4096;

pub(super) struct Ollama;

impl Dialect for Ollama {
    fn prefix<'a>(&self, _: &'a Peer) -> &'a str {
        "/api"
    }

    fn build_request(
        &self,
        attempt: Attempt<'_>,
        model: Option<&str>,
        stream: bool,
    ) -> HttpRequest {
        let request = attempt.request;
        let bytes = request.prompt.len() + request.system.as_ref().map_or(0, String::len);
        let room = output_cap(attempt).map_or(ROOM_TO_ANSWER, |cap| cap.min(ROOM_TO_ANSWER));
        // Each new size makes Ollama load the model again, so sizes go up in big steps.
        let fitting = (bytes as u64 / 3 + room).clamp(SMALLEST_WINDOW, LARGEST_WINDOW);
        let window = attempt
            .peer
            .context_tokens()
            .unwrap_or(fitting.next_power_of_two());
        let mut body = json!({
            "model": model,
            "messages": chat_messages(attempt),
            "stream": stream,
            // Neither a long prompt nor a long reply may push part of the prompt out.
            "truncate": false,
            "shift": false,
            "options": {"num_ctx": window},
        });
        if let Some(schema) = attempt.schema {
            body["format"] = schema.clone();
        }
        HttpRequest::new(attempt, "/chat", body, "options.temperature")
    }

    fn read_event(&self, reply: &mut PartialAnswer, event: &Value, _: &Peer) -> String {
        reply.recognised |= event["message"].is_object() && event["done"] != false;
        reply.note(&event["model"], &event["done_reason"]);
        if event["done"] == true {
            reply.finish.get_or_insert_with(|| "stop".to_owned());
        }
        let counted = Usage::new(
            event["prompt_eval_count"].as_u64(),
            event["eval_count"].as_u64(),
            None,
        );
        reply.answer.usage = counted.or(reply.answer.usage);
        event["message"]["content"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    fn list_path(&self, previous: Option<&Value>) -> Option<String> {
        previous.is_none().then(|| "/tags".to_owned())
    }
}
