//! codex's app server.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::failure::{class_of_text, inner_message};
use super::invocation::whole_prompt;
use super::process::Process;
use super::rpc::{Listener, Rpc, client_info, handshake};
use crate::attempt::Attempt;
use crate::{Answer, Effort, Error, ErrorClass, Progress, Usage};

pub(super) async fn ask(
    attempt: Attempt<'_>,
    process: &mut Process,
    folder: &Path,
) -> Result<Answer, Error> {
    let mut rpc = Rpc::new(process, false);
    let mut turn = Turn {
        attempt,
        thread: Value::Null,
        item: Value::Null,
        answer: Answer::default(),
        end: None,
    };
    handshake(open_thread(&mut rpc, &mut turn, folder)).await?;

    let input = json!([{"type": "text", "text": whole_prompt(attempt)}]);
    let mut params = json!({"threadId": turn.thread, "input": input});
    if let Some(effort) = attempt.request.effort {
        // Not every model has a level above `high`.
        params["effort"] = json!(match effort {
            Effort::Low => "low",
            Effort::Medium => "medium",
            Effort::High | Effort::Highest => "high",
        });
    }
    if let Some(schema) = attempt.schema {
        params["outputSchema"] = schema.clone();
    }
    let started = rpc.call("turn/start", params, &mut turn).await?;
    let params = json!({"threadId": turn.thread, "turnId": started["turn"]["id"]});
    rpc.farewell = Some(json!({"id": "stop", "method": "turn/interrupt", "params": params}));
    let end = loop {
        match turn.end.take() {
            Some(end) => break end,
            None => rpc.step(&mut turn).await?,
        };
    };
    rpc.farewell = None;
    match end["status"].as_str() {
        Some("completed") if end["error"].is_null() => Ok(turn.answer),
        _ => Err(failure(&end).with_reply(turn.answer)),
    }
}

async fn open_thread(rpc: &mut Rpc<'_>, turn: &mut Turn<'_>, folder: &Path) -> Result<(), Error> {
    let cwd = folder.to_string_lossy();
    let hello = rpc
        .call("initialize", json!({"clientInfo": client_info()}), turn)
        .await?;
    rpc.send(json!({"method": "initialized"}));

    // Without a login, a turn starts and then retries for a long time.
    let account = rpc
        .try_call("account/read", json!({}), turn)
        .await?
        .unwrap_or_default();
    if account["account"].is_null() && account["requiresOpenaiAuth"] == true {
        return Err(Error::new(ErrorClass::Auth, "not logged in"));
    }
    let settings = rpc
        .try_call("config/read", json!({"cwd": cwd}), turn)
        .await?
        .unwrap_or_default();
    let mut config = restrictions(folder, &settings["config"]["mcp_servers"]);
    if let Some(rules) = hello["codexHome"]
        .as_str()
        .and_then(|home| command_rules(home.as_ref()))
    {
        config["features.shell_tool"] = json!(false);
        turn.answer.warnings.push(format!(
            "codex had no shell to read files with, because {} may let commands leave its sandbox",
            rules.display()
        ));
    }

    let mut params = json!({
        "cwd": cwd,
        "sandbox": "read-only",
        "approvalPolicy": "never",
        "ephemeral": true,
        "config": config,
    });
    if let Some(model) = turn.attempt.peer.model() {
        params["model"] = json!(model);
    }
    let opened = rpc.call("thread/start", params, turn).await?;
    turn.thread = opened["thread"]["id"].clone();
    if turn.thread.is_null() {
        return Err(Error::new(
            ErrorClass::ProtocolError,
            "`thread/start` gave no thread",
        ));
    }
    let model = opened["model"]
        .as_str()
        .or(opened["thread"]["model"].as_str());
    turn.answer.model = model.map(str::to_owned);
    Ok(())
}

/// Settings for one thread that switch off every MCP server and whatever a repository supplies.
fn restrictions(folder: &Path, servers: &Value) -> Value {
    let mut config =
        json!({"features.hooks": false, "features.apps": false, "features.plugins": false});
    let real = folder.canonicalize().unwrap_or_default();
    for above in folder
        .ancestors()
        .chain(real.ancestors())
        .filter(|it| it.is_absolute())
    {
        config["projects"][above.to_string_lossy().as_ref()] = json!({"trust_level": "untrusted"});
    }
    // An entry is an error unless it says how to reach its server, even one that is switched off.
    let own = ["gdd", "gsdreview"].map(|name| (name, &Value::Null));
    let defined = servers
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, server)| (name.as_str(), server));
    for (name, server) in own.into_iter().chain(defined) {
        config["mcp_servers"][name] = match server["url"].as_str() {
            Some(url) => json!({"enabled": false, "url": url}),
            None => {
                json!({"enabled": false, "command": server["command"].as_str().unwrap_or("gdd")})
            }
        };
    }
    config
}

/// A file of the user's standing approvals. codex runs what they allow outside its sandbox, and the
/// app server has no switch to ignore them.
fn command_rules(codex_home: &Path) -> Option<PathBuf> {
    let files = std::fs::read_dir(codex_home.join("rules")).ok()?.flatten();
    files.map(|file| file.path()).find(|path| {
        path.extension()
            .is_some_and(|extension| extension == "rules")
            && std::fs::read_to_string(path).is_ok_and(|text| text.contains("prefix_rule"))
    })
}

fn failure(end: &Value) -> Error {
    let Some(said) = end["error"]["message"].as_str() else {
        return Error::new(
            ErrorClass::ProtocolError,
            format!("it did not finish its turn ({})", end["status"]),
        );
    };
    let said = inner_message(said);
    let info = &end["error"]["codexErrorInfo"];
    let mut details = info.as_object().into_iter().flat_map(|info| info.values());
    let class = match (
        info.as_str(),
        details.find_map(|it| it["httpStatusCode"].as_u64()),
    ) {
        (_, Some(status)) => ErrorClass::of_status(status),
        (Some("usageLimitExceeded"), _) => ErrorClass::Quota,
        (Some("contextWindowExceeded"), _) => ErrorClass::ContextOverflow,
        (Some("unauthorized"), _) => ErrorClass::Auth,
        (Some("badRequest"), _) => ErrorClass::BadRequest,
        (Some("internalServerError" | "serverOverloaded"), _) => ErrorClass::Transient,
        _ if info.is_object() => ErrorClass::Transient,
        _ => class_of_text(&said).unwrap_or(ErrorClass::ProtocolError),
    };
    Error::new(class, said)
}

struct Turn<'a> {
    attempt: Attempt<'a>,
    thread: Value,
    /// The message being written. Only the last one is the answer.
    item: Value,
    answer: Answer,
    end: Option<Value>,
}

impl Listener for Turn<'_> {
    fn notified(&mut self, method: &str, params: &Value) -> Result<(), Error> {
        // Sub-agents have threads of their own.
        if params
            .get("threadId")
            .is_some_and(|thread| *thread != self.thread)
        {
            return Ok(());
        }
        let (attempt, item) = (self.attempt, &params["item"]);
        let status =
            |text: &Value| attempt.report(Progress::Status(text.as_str().unwrap_or_default()));
        match method {
            "item/agentMessage/delta" => {
                if self.item != params["itemId"] {
                    self.item = params["itemId"].clone();
                    self.answer.text.clear();
                }
                attempt.append(
                    &mut self.answer.text,
                    params["delta"].as_str().unwrap_or_default(),
                )?;
            }
            "item/completed" if item["type"] == "agentMessage" => {
                let text = item["text"]
                    .as_str()
                    .filter(|_| item["phase"] != "commentary");
                self.answer.text = text.unwrap_or_default().to_owned();
            }
            "item/started" => status(&item["command"]),
            // No end of the turn need follow this.
            "error" if params["willRetry"] == false => {
                return Err(failure(params).with_reply(self.answer.clone()));
            }
            "error" => {
                self.answer.rate_limited |= failure(params).class == ErrorClass::RateLimited;
                status(&params["error"]["message"]);
            }
            "model/rerouted" => self.answer.model = params["toModel"].as_str().map(str::to_owned),
            "thread/tokenUsage/updated" => {
                let count = |key: &str| params["tokenUsage"]["total"][key].as_u64();
                self.answer.usage = Usage::new(
                    count("inputTokens"),
                    count("outputTokens"),
                    count("cachedInputTokens"),
                );
            }
            "turn/completed" => self.end = Some(params["turn"].clone()),
            _ => {}
        }
        Ok(())
    }

    fn requested(&mut self, method: &str, _: &Value) -> Option<Value> {
        match method {
            "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => {
                Some(json!({"decision": "decline"}))
            }
            "mcpServer/elicitation/request" => Some(json!({"action": "decline"})),
            _ => None,
        }
    }
}
