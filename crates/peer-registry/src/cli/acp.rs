//! The Agent Client Protocol: gemini, cursor, copilot, qwen, opencode and others.

use std::collections::BTreeSet;
use std::path::{Component, Path};
use std::time::Duration;

use serde_json::{Value, json};

use super::failure::{class_of_text, cursor_error, inner_message};
use super::invocation::{names_model, project_elsewhere, whole_prompt};
use super::process::Process;
use super::rpc::{Listener, Rpc, client_info, handshake};
use crate::answer::plus;
use crate::attempt::Attempt;
use crate::{Answer, Error, ErrorClass, Progress, Usage, finish_reason};

/// A peer that is signed out answers `authenticate` only once someone has signed in with a browser.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(15);

pub(super) async fn ask(
    attempt: Attempt<'_>,
    process: &mut Process,
    folder: &Path,
) -> Result<Answer, Error> {
    let mut rpc = Rpc::new(process, true);
    let mut turn = Turn {
        attempt,
        session: None,
        answer: Answer::default(),
        failure: None,
        refused: None,
        reading: BTreeSet::new(),
    };
    let session = handshake(open_session(&mut rpc, &mut turn, folder)).await?;

    turn.session = Some(session.clone());
    rpc.farewell = Some(json!({"method": "session/cancel", "params": {"sessionId": session}}));
    let prompt = json!([{"type": "text", "text": whole_prompt(attempt)}]);
    let params = json!({"sessionId": session, "prompt": prompt});
    let result = rpc.call("session/prompt", params, &mut turn).await?;
    rpc.farewell = None;
    turn.finish(&result)
}

async fn open_session(
    rpc: &mut Rpc<'_>,
    turn: &mut Turn<'_>,
    folder: &Path,
) -> Result<Value, Error> {
    let peer = turn.attempt.peer;
    let program = &peer.definition().program;
    let hello = json!({
        "protocolVersion": 1,
        "clientInfo": client_info(),
        "clientCapabilities": {"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false},
    });
    rpc.call("initialize", hello, turn).await?;
    if let Some(method) = &program.authenticate {
        let login = rpc.call("authenticate", json!({"methodId": method}), turn);
        let waiting = |_| {
            Error::new(
                ErrorClass::Auth,
                "not logged in: it is waiting for a sign-in",
            )
        };
        tokio::time::timeout(LOGIN_TIMEOUT, login)
            .await
            .map_err(waiting)??;
    }
    let params = json!({"cwd": folder.to_string_lossy(), "mcpServers": []});
    let opened = rpc.call("session/new", params, turn).await?;
    let session = opened["sessionId"].clone();
    if session.is_null() {
        return Err(Error::new(
            ErrorClass::ProtocolError,
            "`session/new` gave no session",
        ));
    }
    if let Some(mode) = &program.mode {
        rpc.call(
            "session/set_mode",
            json!({"sessionId": session, "modeId": mode}),
            turn,
        )
        .await?;
    }
    let options = opened["configOptions"].as_array();
    let option = options
        .into_iter()
        .flatten()
        .find(|option| option["category"] == "model");
    match (peer.model().filter(|_| !names_model(turn.attempt)), option) {
        (Some(model), Some(option)) => {
            let params = json!({"sessionId": session, "configId": option["id"], "value": model});
            rpc.call("session/set_config_option", params, turn).await?;
        }
        (Some(model), None) => {
            rpc.call(
                "session/set_model",
                json!({"sessionId": session, "modelId": model}),
                turn,
            )
            .await?;
        }
        (None, _) => {
            let current = opened["models"]["currentModelId"].as_str();
            let current = current.or(option.and_then(|option| option["currentValue"].as_str()));
            turn.answer.model = current.map(plain_model);
        }
    }
    Ok(session)
}

/// qwen writes a model as `$runtime|openai|NAME(openai)`.
fn plain_model(id: &str) -> String {
    let name = id.rsplit('|').next().unwrap_or(id);
    name.split('(').next().unwrap_or(name).to_owned()
}

struct Turn<'a> {
    attempt: Attempt<'a>,
    /// Set once the prompt is sent. Text from before then is not the answer.
    session: Option<Value>,
    answer: Answer,
    /// The last piece of text, if it reads as the peer's own error.
    failure: Option<String>,
    /// What the peer last wanted permission for.
    refused: Option<String>,
    /// The tool calls that were announced as only reading. opencode's requests do not say so again.
    reading: BTreeSet<String>,
}

impl Turn<'_> {
    fn take_text(&mut self, text: &str) -> Result<(), Error> {
        if self.attempt.peer.definition().program.status_in_text {
            // A notice is a whole chunk. Within an answer, such a chunk is the model's own words.
            let is_notice = text.starts_with("Info: ") || text.starts_with("Warning: ");
            if is_notice && (self.answer.text.is_empty() || text.ends_with("Retrying...")) {
                self.answer.text.clear();
                self.attempt.report(Progress::Status(text));
                return Ok(());
            }
            self.failure = text.strip_prefix("Error: ").map(str::to_owned);
        }
        self.attempt.append(&mut self.answer.text, text)
    }

    /// Holds a peer that announces its retries to as many tries as an API gets.
    fn take_thought(&mut self, text: &str) -> Result<(), Error> {
        let announces = self.attempt.peer.definition().program.retries_in_thoughts;
        let Some((failures, said)) = retry_notice(text).filter(|_| announces) else {
            self.attempt.report(Progress::Status("thinking"));
            return Ok(());
        };
        let body: Value = serde_json::from_str(said).unwrap_or_default();
        let said = inner_message(said);
        let class = body["error"]["code"].as_u64().map(ErrorClass::of_status);
        let class = class
            .or_else(|| class_of_text(&said))
            .unwrap_or(ErrorClass::Transient);
        self.answer.rate_limited |= class == ErrorClass::RateLimited;
        if failures < crate::attempt::TRIES {
            self.attempt
                .report(Progress::Status(&format!("retrying: {said}")));
            return Ok(());
        }
        Err(Error::new(
            class,
            format!("it failed {failures} times: {said}"),
        ))
    }

    fn finish(mut self, result: &Value) -> Result<Answer, Error> {
        let counted = if self.attempt.peer.definition().program.counts_apart {
            summed_usage(&result["usage"])
        } else {
            usage(&result["usage"])
        };
        self.answer.usage = counted.or(self.answer.usage);
        let models = result["_meta"]["quota"]["model_usage"]
            .as_array()
            .into_iter()
            .flatten();
        let busiest = models.max_by_key(|it| it["token_count"]["output_tokens"].as_u64());
        if let Some(model) = busiest.and_then(|it| it["model"].as_str()) {
            self.answer.model = Some(model.to_owned());
        }
        if let Some(error) = cursor_error(&self.answer.text) {
            return Err(error.with_spending(self.answer));
        }
        let error = match (result["stopReason"].as_str(), self.failure, self.refused) {
            (_, Some(said), _) => Error::new(
                class_of_text(&said).unwrap_or(ErrorClass::ProtocolError),
                said,
            ),
            (Some("end_turn"), _, Some(action)) if self.answer.text.trim().is_empty() => {
                let message = format!("it stopped without an answer when it was refused: {action}");
                Error::new(ErrorClass::EmptyResponse, message)
            }
            (reason, ..) => {
                return finish_reason::by_reason(self.answer, reason.unwrap_or("no reason given"));
            }
        };
        Err(error.with_reply(self.answer))
    }
}

/// The count and the error in `[Retry 1/10] ERROR. Retrying in 6s...`.
fn retry_notice(text: &str) -> Option<(u32, &str)> {
    let (count, rest) = text.strip_prefix("[Retry ")?.split_once('/')?;
    let (said, _) = rest.split_once("] ")?.1.rsplit_once(". Retrying in ")?;
    Some((count.parse().ok()?, said))
}

fn usage(counts: &Value) -> Option<Usage> {
    let count = |key: &str| counts[key].as_u64();
    Usage::new(
        count("inputTokens"),
        count("outputTokens"),
        count("cachedReadTokens"),
    )
}

fn summed_usage(counts: &Value) -> Option<Usage> {
    let count = |key: &str| counts[key].as_u64();
    let cached = count("cachedReadTokens");
    let input = plus(
        plus(count("inputTokens"), cached),
        count("cachedWriteTokens"),
    );
    let output = plus(count("outputTokens"), count("thoughtTokens"));
    Usage::new(input, output, cached)
}

fn is_reading(tool_call: &Value) -> bool {
    matches!(tool_call["kind"].as_str(), Some("read" | "search"))
}

impl Listener for Turn<'_> {
    fn notified(&mut self, method: &str, params: &Value) -> Result<(), Error> {
        if method != "session/update" || self.session.as_ref() != Some(&params["sessionId"]) {
            return Ok(());
        }
        let update = &params["update"];
        // qwen reports each model call by itself.
        if let Some(mut call) = usage(&update["_meta"]["usage"]) {
            if let Some(earlier) = self.answer.usage {
                call.input_tokens = call.input_tokens.saturating_add(earlier.input_tokens);
                call.output_tokens = call.output_tokens.saturating_add(earlier.output_tokens);
                call.cached_tokens =
                    plus(call.cached_tokens, earlier.cached_tokens).or(earlier.cached_tokens);
            }
            self.answer.usage = Some(call);
        }
        match (
            update["sessionUpdate"].as_str(),
            update["content"]["text"].as_str(),
        ) {
            (Some("agent_message_chunk"), Some(text)) if !text.is_empty() => {
                self.take_text(text)?
            }
            (Some("agent_thought_chunk"), Some(text)) => self.take_thought(text)?,
            (Some("tool_call"), _) => {
                match update["toolCallId"].as_str() {
                    Some(id) if is_reading(update) => _ = self.reading.insert(id.to_owned()),
                    Some(id) => _ = self.reading.remove(id),
                    None => {}
                }
                // What came before was said on the way to the answer.
                if update["kind"] != "think" {
                    self.answer.text.clear();
                }
                self.attempt.report(Progress::Status(
                    update["title"].as_str().unwrap_or_default(),
                ));
            }
            (Some("usage_update"), _) if update["cost"]["currency"] == "USD" => {
                self.answer.cost_usd = update["cost"]["amount"].as_f64();
            }
            _ => {}
        }
        Ok(())
    }

    fn requested(&mut self, method: &str, params: &Value) -> Option<Value> {
        if method != "session/request_permission" {
            return None;
        }
        let options = params["options"].as_array().map_or(&[][..], Vec::as_slice);
        let choose = |kind: &str| {
            let option = options.iter().find(|option| option["kind"] == kind)?;
            Some(json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}))
        };
        let project = project_elsewhere(self.attempt);
        let tool_call = &params["toolCall"];
        let id = tool_call["toolCallId"].as_str();
        let was_announced = id.is_some_and(|id| self.reading.contains(id));
        if (is_reading(tool_call) || (tool_call["kind"] == "other" && was_announced))
            && project.is_some_and(|project| stays_within(tool_call, &project))
            && let Some(allowed) = choose("allow_once")
        {
            return Some(allowed);
        }
        let action = tool_call["title"].as_str().unwrap_or("a tool");
        self.attempt
            .report(Progress::Status(&format!("refused: {action}")));
        self.refused = Some(action.to_owned());
        self.answer.text.clear();
        let refusal = choose("reject_once").or_else(|| choose("reject_always"));
        Some(refusal.unwrap_or_else(|| json!({"outcome": {"outcome": "cancelled"}})))
    }
}

/// A peer that was started elsewhere has to ask before it reads the project.
fn stays_within(tool_call: &Value, project: &Path) -> bool {
    let is_within = |location: &Value| -> Option<bool> {
        let path = Path::new(location["path"].as_str()?);
        let plain = path.is_absolute() && !path.components().any(|it| it == Component::ParentDir);
        // A file that does not exist is judged by its folder, so that the peer learns as much.
        let real = path.ancestors().find_map(|it| it.canonicalize().ok())?;
        Some(plain && real.starts_with(project.canonicalize().ok()?))
    };
    let locations = tool_call["locations"]
        .as_array()
        .map_or(&[][..], Vec::as_slice);
    !locations.is_empty()
        && locations
            .iter()
            .all(|location| is_within(location) == Some(true))
}
