//! What a vendor's dialect supplies, and the request and reply that all dialects work on.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::attempt::Attempt;
use crate::{Answer, Error, ErrorClass, Peer, finish_reason};

pub(super) trait Dialect: Sync {
    /// What every path starts with, unless the base URL already ends so.
    fn prefix<'a>(&self, peer: &'a Peer) -> &'a str;
    /// The header that takes the bare key, if the key is not sent as a bearer token.
    fn key_header(&self, _peer: &Peer) -> Option<&'static str> {
        None
    }
    fn build_request(&self, attempt: Attempt<'_>, model: Option<&str>, stream: bool)
    -> HttpRequest;
    /// Takes in a whole reply or one event of a stream, and returns the text that it adds.
    fn read_event(&self, reply: &mut PartialAnswer, event: &Value, peer: &Peer) -> String;
    /// The path of the list of models, from the start or after the page given.
    fn list_path(&self, previous: Option<&Value>) -> Option<String>;
}

/// Whether the address is of Vertex AI's kind, which holds the version and ends in a publisher.
pub(super) fn is_vertex(peer: &Peer) -> bool {
    let address = peer.full_base_url().split('?').next().unwrap_or_default();
    address.trim_end_matches('/').rsplit('/').nth(1) == Some("publishers")
}

/// A request before it is sent.
pub(super) struct HttpRequest {
    pub(super) path: String,
    pub(super) body: Value,
    /// Settings that a model may refuse, by their dotted place in the body.
    pub(super) optional: Vec<(String, Value)>,
    cap_field: String,
    /// The caps to fall back on, where the cap is of gdd's choosing.
    lower_caps: VecDeque<u64>,
}

impl HttpRequest {
    /// Starts from the parts that only a dialect knows, and adds what the catalog describes.
    pub(super) fn new(
        attempt: Attempt<'_>,
        path: &str,
        body: Value,
        temperature_field: &str,
    ) -> HttpRequest {
        let api = &attempt.peer.definition().api;
        let alias = attempt.peer.alias().map(|(_, alias)| alias);
        let thinks = alias.and_then(|alias| alias.thinking) != Some(false);
        let effort = attempt
            .request
            .effort
            .or(alias.and_then(|alias| alias.effort));
        let effort = effort
            .filter(|_| thinks)
            .and_then(|it| api.efforts.get(it as usize));
        let mut optional = Vec::new();
        let mut caps = match output_cap(attempt) {
            Some(cap) => VecDeque::from([cap]),
            None => VecDeque::from(api.usual_caps.clone()),
        };
        optional.extend(
            caps.pop_front()
                .map(|cap| (api.cap_field.clone(), json!(cap))),
        );
        optional.extend(api.effort_field.clone().zip(effort.map(|word| json!(word))));
        optional.extend(
            api.temperature
                .map(|it| (temperature_field.to_owned(), json!(it))),
        );
        HttpRequest {
            path: path.to_owned(),
            body,
            optional,
            cap_field: api.cap_field.clone(),
            lower_caps: caps,
        }
    }

    /// Makes the cap a setting that is never left out.
    pub(super) fn require_cap(&mut self) {
        let is_cap = |(place, _): &mut (String, Value)| *place == self.cap_field;
        for (place, cap) in self.optional.extract_if(.., is_cap) {
            self.body[place] = cap;
        }
    }

    /// Changes what the error objects to, if that can be done, and says what was changed.
    pub(super) fn adjust_to(&mut self, error: &Error) -> Option<String> {
        match error.class {
            ErrorClass::BadRequest => self
                .lower_cap(&error.message)
                .or_else(|| self.drop_refused_settings(&error.message)),
            ErrorClass::ContextOverflow => self.lower_cap(&error.message),
            _ => None,
        }
    }

    /// A cap can be too high for the model, or for what is left of its window. Groq also counts
    /// it against the tokens that an account may use in a minute.
    fn lower_cap(&mut self, refusal: &str) -> Option<String> {
        if !refusal.contains(&self.cap_field) && !refusal.contains("tokens per min") {
            return None;
        }
        let cap = self.lower_caps.pop_front()?;
        let mut settings = self.optional.iter_mut();
        match settings.find(|(place, _)| *place == self.cap_field) {
            Some((_, value)) => *value = json!(cap),
            None => self.body[&self.cap_field] = json!(cap),
        }
        Some(format!(
            "the usual output cap was refused, so it was lowered to {cap} tokens"
        ))
    }

    pub(super) fn whole_body(&self) -> Value {
        let mut body = self.body.clone();
        for (place, value) in &self.optional {
            *place
                .split('.')
                .fold(&mut body, |table, key| &mut table[key]) = value.clone();
        }
        body
    }

    /// Gives up the settings that a refusal names, and says what was changed.
    fn drop_refused_settings(&mut self, refusal: &str) -> Option<String> {
        let plain = |text: &str| text.to_lowercase().replace(['_', ' '], "");
        let refusal = plain(refusal);
        let named = |place: &str| {
            let mut parts = place
                .split('.')
                .filter(|it| !matches!(*it, "type" | "options" | "generationConfig"));
            parts.any(|part| refusal.contains(&plain(part)))
        };
        let (refused, kept) = std::mem::take(&mut self.optional)
            .into_iter()
            .partition::<Vec<_>, _>(|(place, _)| named(place));
        self.optional = kept;
        let changes = refused.into_iter().map(|(place, value)| {
            if place == "max_tokens" && refusal.contains("maxcompletiontokens") {
                self.optional
                    .push(("max_completion_tokens".to_owned(), value));
                return "the model refused `max_tokens`, so it was sent as `max_completion_tokens`"
                    .to_owned();
            }
            format!("the model refused `{place}`, so it was left out")
        });
        Some(changes.collect::<Vec<_>>().join("; ")).filter(|note| !note.is_empty())
    }
}

/// The cap that the user or the caller has set.
pub(super) fn output_cap(attempt: Attempt<'_>) -> Option<u64> {
    let own = attempt.peer.definition().api.max_output_tokens;
    own.or(attempt.request.max_output_tokens)
}

/// The messages of the dialects that put system text among them.
pub(super) fn chat_messages(attempt: Attempt<'_>) -> Vec<Value> {
    let system = attempt.request.system.iter().map(|text| ("system", text));
    system
        .chain([("user", &attempt.request.prompt)])
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect()
}

/// A reply as it arrives.
#[derive(Default)]
pub(super) struct PartialAnswer {
    pub(super) answer: Answer,
    /// Why the model stopped, in the vendor's word.
    pub(super) finish: Option<String>,
    /// Something in the dialect's shape has arrived.
    pub(super) recognised: bool,
    /// The server has no field for a reason, as is so of some small ones.
    pub(super) omits_reason: bool,
}

impl PartialAnswer {
    pub(super) fn note(&mut self, model: &Value, reason: &Value) {
        if let Some(model) = model.as_str().filter(|model| !model.is_empty()) {
            self.answer.model = Some(model.to_owned());
        }
        let reason = match reason {
            Value::Null => return,
            Value::String(word) => word.clone(),
            other => other.to_string(),
        };
        // A refusal, a fault or a cut stands, whatever follows it.
        if !reason.is_empty() && self.finish.as_deref().is_none_or(finish_reason::is_whole) {
            self.finish = Some(reason);
        }
    }

    pub(super) fn into_answer(self, streamed: bool) -> Result<Answer, Error> {
        let message = match self.finish {
            Some(reason) => return finish_reason::by_reason(self.answer, &reason),
            None if streamed => "the reply broke off before its end",
            None if !self.recognised => "the reply holds no message",
            None if self.omits_reason => return Ok(self.answer),
            None => "the reply does not say that the model finished",
        };
        Err(Error::new(ErrorClass::Transient, message).with_reply(self.answer))
    }
}

/// Joins the `text` of the parts that are answer, not reasoning.
pub(super) fn text_of(parts: &Value, is_answer: impl Fn(&Value) -> bool) -> String {
    let parts = parts
        .as_array()
        .into_iter()
        .flatten()
        .filter(|part| is_answer(part));
    parts.filter_map(|part| part["text"].as_str()).collect()
}
