//! JSON-RPC with one message to a line, lenient enough for both ACP and codex's app server.

use std::time::Duration;

use serde_json::{Value, json};

use super::failure::{class_of_text, inner_message};
use super::process::Process;
use crate::{Error, ErrorClass, REPLY_LIMIT};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(60);

/// Protocols repeat and wrap their text, so all of the output may be larger than one reply.
const OUTPUT_LIMIT: usize = 4 * REPLY_LIMIT;
const MOST_STRAY_LINES: usize = 100_000;
const MOST_REQUESTS: usize = 10_000;
const METHOD_NOT_FOUND: i64 = -32601;
const AUTH_REQUIRED: i64 = -32000;

/// What a protocol does with the messages that a peer sends unasked.
pub(super) trait Listener {
    fn notified(&mut self, method: &str, params: &Value) -> Result<(), Error>;
    /// The result for a request from the peer; `None` if the method is unknown.
    fn requested(&mut self, method: &str, params: &Value) -> Option<Value>;
}

pub(super) struct Rpc<'a> {
    process: &'a mut Process,
    /// Whether messages carry the `jsonrpc` member.
    versioned: bool,
    last_id: u64,
    bytes: usize,
    stray_lines: usize,
    requests: usize,
    last_stray: String,
    /// Sent if the conversation is dropped in the middle of a turn.
    pub(super) farewell: Option<Value>,
}

impl<'a> Rpc<'a> {
    pub(super) fn new(process: &'a mut Process, versioned: bool) -> Rpc<'a> {
        Rpc {
            process,
            versioned,
            last_id: 0,
            bytes: 0,
            stray_lines: 0,
            requests: 0,
            last_stray: String::new(),
            farewell: None,
        }
    }

    pub(super) fn send(&self, mut message: Value) {
        if self.versioned {
            message["jsonrpc"] = json!("2.0");
        }
        self.process.send(format!("{message}\n").into_bytes());
    }

    pub(super) async fn call(
        &mut self,
        method: &str,
        params: Value,
        listener: &mut impl Listener,
    ) -> Result<Value, Error> {
        self.try_call(method, params, listener).await?
    }

    /// Like [`Rpc::call`], with the peer's own refusal as the inner error.
    pub(super) async fn try_call(
        &mut self,
        method: &str,
        params: Value,
        listener: &mut impl Listener,
    ) -> Result<Result<Value, Error>, Error> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        loop {
            let Some(mut reply) = self.step(listener).await? else {
                continue;
            };
            // An error with no id says that the request could not even be read.
            if !reply["error"].is_null() && (reply["id"] == self.last_id || reply["id"].is_null()) {
                return Ok(Err(refusal(method, &reply["error"])));
            }
            if reply["id"] == self.last_id {
                return Ok(Ok(reply["result"].take()));
            }
        }
    }

    /// Deals with one line, and returns it if it is a reply.
    pub(super) async fn step(
        &mut self,
        listener: &mut impl Listener,
    ) -> Result<Option<Value>, Error> {
        let mut line = Vec::new();
        while !matches!(self.process.read(&mut line, true).await?, [] | [.., b'\n']) {}
        if line.is_empty() {
            return Err(self.process.exit_error(&self.last_stray).await);
        }
        self.bytes += line.len();
        if self.bytes > OUTPUT_LIMIT
            || self.stray_lines > MOST_STRAY_LINES
            || self.requests > MOST_REQUESTS
        {
            return Err(Error::new(
                ErrorClass::ProtocolError,
                "it writes without end",
            ));
        }
        let line = String::from_utf8_lossy(&line);
        let message: Value =
            serde_json::from_str(line.trim_start_matches('\u{feff}')).unwrap_or_default();
        // The peer numbers its own requests, so only `method` tells them from replies.
        match (message["method"].as_str(), message.get("id")) {
            (Some(method), None | Some(Value::Null)) => {
                listener.notified(method, &message["params"])?
            }
            (Some(method), Some(id)) => {
                self.requests += 1;
                self.send(match listener.requested(method, &message["params"]) {
                    Some(result) => json!({"id": id, "result": result}),
                    None => json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}),
                });
            }
            (None, Some(_)) if message.get("result").or(message.get("error")).is_some() => {
                return Ok(Some(message));
            }
            _ => {
                self.stray_lines += 1;
                self.last_stray = line.into_owned();
            }
        }
        Ok(None)
    }
}

impl Drop for Rpc<'_> {
    fn drop(&mut self) {
        if let Some(farewell) = self.farewell.take() {
            self.send(farewell);
        }
    }
}

fn refusal(method: &str, error: &Value) -> Error {
    let details = error["data"]["details"].as_str().or(error["data"].as_str());
    let said = details
        .or(error["message"].as_str())
        .map_or_else(|| error.to_string(), str::to_owned);
    let said = inner_message(&said);
    let shown = class_of_text(&said);
    let class = match error["code"].as_i64() {
        Some(429) if shown == Some(ErrorClass::Quota) => ErrorClass::Quota,
        Some(400) => shown.unwrap_or(ErrorClass::BadRequest),
        Some(status @ 401..600) => ErrorClass::of_status(status.unsigned_abs()),
        Some(AUTH_REQUIRED) if method != "session/prompt" => {
            return Error::new(ErrorClass::Auth, format!("not logged in: {said}"));
        }
        _ => match shown {
            Some(class) => class,
            None => {
                return Error::new(
                    ErrorClass::ProtocolError,
                    format!("`{method}` failed: {said}"),
                );
            }
        },
    };
    Error::new(class, said)
}

pub(super) async fn handshake<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(HANDSHAKE_TIMEOUT, work)
        .await
        .unwrap_or_else(|_| {
            let message = format!(
                "it did not finish starting within {} s",
                HANDSHAKE_TIMEOUT.as_secs()
            );
            Err(Error::new(ErrorClass::Timeout, message))
        })
}

pub(super) fn client_info() -> Value {
    json!({"name": "gdd", "version": env!("CARGO_PKG_VERSION")})
}
