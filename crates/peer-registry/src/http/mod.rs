//! Model APIs: one client, and four dialects that say what to send and how to read the reply.

mod anthropic;
mod connection;
mod dialect;
mod failure;
mod google;
mod ollama;
mod openai;

use std::time::Duration;

use serde_json::Value;

use self::connection::Connection;
use self::dialect::{Dialect, PartialAnswer};
use crate::attempt::Attempt;
use crate::{Answer, Error, ErrorClass, Kind, Model, Peer, Progress, schema};

/// Connections that stay silent for longer than this tend to be dropped on the way.
const LONGEST_SILENCE: Duration = Duration::from_secs(600);
const MOST_LIST_PAGES: usize = 20;

fn dialect(kind: Kind) -> &'static dyn Dialect {
    match kind {
        Kind::Anthropic => &anthropic::Anthropic,
        Kind::Google => &google::Google,
        Kind::Ollama => &ollama::Ollama,
        _ => &openai::Openai,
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
    let mut draft = dialect.build_request(attempt, model.as_deref(), stream);

    let mut reply = PartialAnswer::default();
    reply.answer.model = model;
    // Each pass gives up at least one of a handful of settings.
    let response = loop {
        match connection
            .send(&draft.path, Some(&draft.whole_body()))
            .await
        {
            // The words that refuse a schema may name a setting too, such as `output_config`.
            Err(error) if attempt.schema.is_some() && schema::is_blamed(&error) => {
                return Err(error);
            }
            Err(error) => {
                let Some(note) = draft.adjust_to(&error) else {
                    return Err(error);
                };
                attempt.tries.end(Err(&error));
                attempt.tries.begin()?;
                attempt.report(Progress::Status(&note));
                reply.answer.warnings.push(note);
            }
            Ok(response) => break response,
        }
    };
    let streamed = connection::read(response, |event| {
        let text = dialect.read_event(&mut reply, event, peer);
        attempt.append(&mut reply.answer.text, &text)
    })
    .await;
    match streamed {
        Ok(streamed) => reply.into_answer(streamed),
        Err(error) if reply.answer.text.is_empty() && reply.answer.usage.is_none() => Err(error),
        Err(error) => Err(error.with_spending(reply.answer)),
    }
}

/// For an API that needs a model's name when the user has given none.
async fn first_model(peer: &Peer) -> Result<String, Error> {
    let entries = list_entries(peer).await?;
    let usable = entries.iter().filter(|entry| is_local_chat_model(entry));
    let first = usable.filter_map(listed_model).next().ok_or_else(|| {
        let message = "no model was named, and the server lists no chat model of its own";
        Error::new(ErrorClass::ModelGone, message)
            .with_fix(format!("name one as `{}:MODEL`", peer.name()))
    })?;
    Ok(first.id)
}

/// Ollama's cloud models would send the prompt off this machine. An older Ollama tells them, and
/// embedding models, only by their names.
fn is_local_chat_model(entry: &Value) -> bool {
    let name = entry["id"]
        .as_str()
        .or(entry["name"].as_str())
        .unwrap_or_default();
    let is_remote = entry["remote_host"]
        .as_str()
        .is_some_and(|host| !host.is_empty());
    let chats = match entry["capabilities"].as_array() {
        Some(capabilities) => capabilities
            .iter()
            .any(|capability| capability == "completion"),
        None => !name.contains("embed"),
    };
    chats && !is_remote && !name.ends_with("cloud")
}

pub(crate) async fn models(peer: &Peer) -> Result<Vec<Model>, Error> {
    let entries = list_entries(peer).await?;
    Ok(entries.iter().filter_map(listed_model).collect())
}

async fn list_entries(peer: &Peer) -> Result<Vec<Value>, Error> {
    let dialect = dialect(peer.kind());
    let connection = Connection::open(peer, dialect)?;
    let mut models = Vec::new();
    let mut next = dialect.list_path(None);
    for _ in 0..MOST_LIST_PAGES {
        let Some(path) = next.take() else { break };
        connection::read(connection.send(&path, None).await?, |page| {
            let entries = page["data"].as_array().or(page["models"].as_array());
            models.extend(entries.into_iter().flatten().cloned());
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
        "/max_model_len",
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
