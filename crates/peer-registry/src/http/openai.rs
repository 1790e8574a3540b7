//! Chat completions, as OpenAI and most other vendors and local servers speak it.

use serde_json::{Value, json};

use super::dialect::{Dialect, HttpRequest, PartialAnswer, chat_messages, text_of};
use crate::answer::plus;
use crate::attempt::Attempt;
use crate::{Peer, Usage};

const TICKS_PER_DOLLAR: f64 = 1e10;

pub(super) struct Openai;

impl Dialect for Openai {
    fn prefix<'a>(&self, peer: &'a Peer) -> &'a str {
        &peer.definition().api.prefix
    }

    fn build_request(
        &self,
        attempt: Attempt<'_>,
        model: Option<&str>,
        stream: bool,
    ) -> HttpRequest {
        let mut body = json!({"messages": chat_messages(attempt)});
        if let Some(model) = model {
            body["model"] = json!(model);
        }
        if let Some(schema) = attempt.schema {
            let named = json!({"name": "answer", "strict": true, "schema": schema});
            body["response_format"] = json!({"type": "json_schema", "json_schema": named});
        }
        let mut draft = HttpRequest::new(attempt, "/chat/completions", body, "temperature");
        if let Some(thinking) = attempt.peer.alias().and_then(|(_, alias)| alias.thinking) {
            let word = if thinking { "enabled" } else { "disabled" };
            draft
                .optional
                .push(("thinking.type".to_owned(), json!(word)));
        }
        if stream {
            draft.body["stream"] = json!(true);
            if !attempt.peer.definition().api.streams_usage_unasked {
                draft
                    .optional
                    .push(("stream_options".to_owned(), json!({"include_usage": true})));
            }
        }
        draft
    }

    fn read_event(&self, reply: &mut PartialAnswer, event: &Value, peer: &Peer) -> String {
        let choice = &event["choices"][0];
        let message = choice.get("message").unwrap_or(&choice["delta"]);
        reply.recognised |= event["choices"].is_array();
        reply.omits_reason = choice.get("finish_reason").is_none();
        reply.note(&event["model"], &choice["finish_reason"]);
        if message["refusal"].as_str().is_some_and(|it| !it.is_empty()) {
            reply.finish = Some("refusal".to_owned());
        }
        if choice["error"].is_object() {
            reply.finish = Some("error".to_owned());
        }

        let usage = &event["usage"];
        let reasoning = usage["completion_tokens_details"]["reasoning_tokens"].as_u64();
        let apart = reasoning.filter(|_| peer.definition().api.reasoning_counted_apart);
        let cached = usage["prompt_tokens_details"]["cached_tokens"].as_u64();
        let counted = Usage::new(
            usage["prompt_tokens"].as_u64(),
            plus(usage["completion_tokens"].as_u64(), apart),
            cached.or(usage["prompt_cache_hit_tokens"].as_u64()),
        );
        let ticks = usage["cost_in_usd_ticks"]
            .as_f64()
            .map(|it| it / TICKS_PER_DOLLAR);
        reply.answer.usage = counted.or(reply.answer.usage);
        reply.answer.cost_usd = usage["cost"].as_f64().or(ticks).or(reply.answer.cost_usd);

        match &message["content"] {
            Value::String(text) => text.clone(),
            chunks => text_of(chunks, |chunk| chunk["type"] == "text"),
        }
    }

    fn list_path(&self, previous: Option<&Value>) -> Option<String> {
        previous.is_none().then(|| "/models".to_owned())
    }
}
