//! Model APIs: one client, and four dialects that say what to send and how to read the reply.

mod anthropic;
mod connection;
mod failure;
mod google;
mod ollama;
mod openai;

use std::time::Duration;

use serde_json::{Value, json};

use self::connection::Connection;
use crate::call::Attempt;
use crate::{Answer, Error, ErrorClass, Kind, Model, Peer, Progress, finish};

/// Connections that stay silent for longer than this tend to be dropped on the way.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const MOST_LIST_PAGES: usize = 20;

trait Dialect: Sync {
    /// What every path starts with, unless the base URL already ends so.
    fn prefix<'a>(&self, peer: &'a Peer) -> &'a str;
    fn key_header(&self, _peer: &Peer, key: &str) -> (&'static str, String) {
        ("authorization", format!("Bearer {key}"))
    }
    fn draft(&self, attempt: Attempt<'_>, model: Option<&str>, stream: bool) -> Draft;
    /// Takes in a whole reply or one event of a stream, and returns the text that it adds.
    fn absorb(&self, reply: &mut Reply, event: &Value, peer: &Peer) -> String;
    /// The path of the list of models, from the start or after the page given.
    fn list_path(&self, previous: Option<&Value>) -> Option<String>;
}

fn dialect(kind: Kind) -> &'static dyn Dialect {
    match kind {
        Kind::Anthropic => &anthropic::Anthropic,
        Kind::Google => &google::Google,
        Kind::Ollama => &ollama::Ollama,
        _ => &openai::Openai,
    }
}

/// A request before it is sent.
struct Draft {
    path: String,
    body: Value,
    /// Settings that a model may refuse, by their dotted place in the body.
    optional: Vec<(String, Value)>,
}

impl Draft {
    /// Starts from the parts that only a dialect knows, and adds what the catalog describes.
    fn new(attempt: Attempt<'_>, path: &str, body: Value, temperature_field: &str) -> Draft {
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
        optional.extend(output_cap(attempt).map(|cap| (api.cap_field.clone(), json!(cap))));
        optional.extend(api.effort_field.clone().zip(effort.map(|word| json!(word))));
        optional.extend(
            api.temperature
                .map(|it| (temperature_field.to_owned(), json!(it))),
        );
        Draft {
            path: path.to_owned(),
            body,
            optional,
        }
    }

    fn whole_body(&self) -> Value {
        let mut body = self.body.clone();
        for (place, value) in &self.optional {
            *place
                .split('.')
                .fold(&mut body, |table, key| &mut table[key]) = value.clone();
        }
        body
    }

    /// Gives up the settings that a refusal names, and says what was changed.
    fn concede(&mut self, refusal: &str) -> Option<String> {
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

fn output_cap(attempt: Attempt<'_>) -> Option<u64> {
    let own = attempt.peer.definition().api.max_output_tokens;
    own.or(attempt.request.max_output_tokens)
}

/// The messages of the dialects that put system text among them.
fn chat_messages(attempt: Attempt<'_>) -> Vec<Value> {
    let system = attempt.request.system.iter().map(|text| ("system", text));
    system
        .chain([("user", &attempt.request.prompt)])
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect()
}

/// A reply as it arrives.
#[derive(Default)]
struct Reply {
    answer: Answer,
    /// Why the model stopped, in the vendor's word.
    finish: Option<String>,
    /// Something in the dialect's shape has arrived.
    recognised: bool,
    /// The server has no field for a reason, as is so of some small ones.
    omits_reason: bool,
}

impl Reply {
    fn note(&mut self, model: &Value, reason: &Value) {
        if let Some(model) = model.as_str().filter(|model| !model.is_empty()) {
            self.answer.model = Some(model.to_owned());
        }
        let reason = match reason {
            Value::Null => return,
            Value::String(word) => word.clone(),
            other => other.to_string(),
        };
        // A refusal, a fault or a cut stands, whatever follows it.
        if !reason.is_empty() && self.finish.as_deref().is_none_or(finish::is_whole) {
            self.finish = Some(reason);
        }
    }

    fn into_answer(self, streamed: bool) -> Result<Answer, Error> {
        let message = match self.finish {
            Some(reason) => return finish::by_reason(self.answer, &reason),
            None if streamed => "the reply broke off before its end",
            None if !self.recognised => "the reply holds no message",
            None if self.omits_reason => return Ok(self.answer),
            None => "the reply does not say that the model finished",
        };
        Err(Error::new(ErrorClass::Transient, message).with_reply(self.answer))
    }
}

pub(crate) async fn ask(attempt: Attempt<'_>) -> Result<Answer, Error> {
    let peer = attempt.peer;
    let dialect = dialect(peer.kind());
    let connection = Connection::open(peer, dialect)?;
    let model = match peer.model() {
        None if peer.kind() != Kind::Openai => Some(first_model(peer).await?),
        model => model.map(str::to_owned),
    };
    let stream = attempt.request.stream || attempt.request.timeout > LONGEST_SILENCE;
    let mut draft = dialect.draft(attempt, model.as_deref(), stream);

    let mut reply = Reply::default();
    reply.answer.model = model;
    // Each pass gives up at least one of a handful of settings.
    let response = loop {
        match connection
            .send(&draft.path, Some(&draft.whole_body()))
            .await
        {
            Err(error) if error.class == ErrorClass::BadRequest => {
                let note = draft.concede(&error.message).ok_or(error)?;
                attempt.report(Progress::Status(&note));
                reply.answer.warnings.push(note);
            }
            other => break other?,
        }
    };
    let streamed = connection::read(response, |event| {
        let text = dialect.absorb(&mut reply, event, peer);
        attempt.append(&mut reply.answer.text, &text)
    })
    .await?;
    reply.into_answer(streamed)
}

/// For an API that needs a model's name when the user has given none.
async fn first_model(peer: &Peer) -> Result<String, Error> {
    let mut ids = models(peer).await?.into_iter().map(|model| model.id);
    // Ollama's cloud models would send the prompt off this machine.
    ids.find(|id| !id.contains("embed") && !id.ends_with("cloud"))
        .ok_or_else(|| {
            Error::new(
                ErrorClass::ModelGone,
                "no model was named, and the server lists none",
            )
        })
}

pub(crate) async fn models(peer: &Peer) -> Result<Vec<Model>, Error> {
    let dialect = dialect(peer.kind());
    let connection = Connection::open(peer, dialect)?;
    let mut models = Vec::new();
    let mut next = dialect.list_path(None);
    for _ in 0..MOST_LIST_PAGES {
        let Some(path) = next.take() else { break };
        connection::read(connection.send(&path, None).await?, |page| {
            let entries = page["data"].as_array().or(page["models"].as_array());
            models.extend(entries.into_iter().flatten().filter_map(listed_model));
            next = dialect.list_path(Some(page));
            Ok(())
        })
        .await?;
    }
    Ok(models)
}

fn listed_model(entry: &Value) -> Option<Model> {
    let first = |places: &[&str]| {
        places
            .iter()
            .filter_map(|place| entry.pointer(place))
            .find(|value| !value.is_null())
    };
    let id = first(&["/id", "/name"])?.as_str()?;
    let retires = first(&[
        "/retires_at",
        "/shutdown_date",
        "/deprecation",
        "/expiration_date",
    ]);
    let window = first(&[
        "/context_length",
        "/context_window",
        "/max_context_length",
        "/max_input_tokens",
        "/inputTokenLimit",
        "/meta/n_ctx",
    ]);
    Some(Model {
        id: id.strip_prefix("models/").unwrap_or(id).to_owned(),
        retires: retires.map(|date| {
            date.as_str()
                .map_or_else(|| date.to_string(), str::to_owned)
        }),
        context_tokens: window.and_then(Value::as_u64),
    })
}

/// Joins the `text` of the parts that are answer, not reasoning.
fn text_of(parts: &Value, is_answer: impl Fn(&Value) -> bool) -> String {
    let parts = parts
        .as_array()
        .into_iter()
        .flatten()
        .filter(|part| is_answer(part));
    parts.filter_map(|part| part["text"].as_str()).collect()
}
