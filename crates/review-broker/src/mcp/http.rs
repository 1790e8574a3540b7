//! The tools over HTTP, with no sessions.
//!
//! rmcp starts and ends a whole service for each request, which costs as much CPU as the call
//! itself. So an ordinary `tools/call` is answered directly. Whatever is in any way unusual,
//! and so every protocol error, is left to rmcp.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use rmcp::model::CallToolResult;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Serialize;
use serde_json::{Map, Value};
use tokio::runtime::Handle;

use super::tool::Work;
use super::{Handler, REQUEST_LIMIT, malformed, result_of};
use crate::server::front::{self, Errand};

/// The revisions that open with a handshake, and whose calls say nothing more of the protocol.
const REVISIONS: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

struct Endpoint {
    handler: Handler,
    rmcp: StreamableHttpService<Handler, NeverSessionManager>,
    host: Handle,
}

struct Call {
    id: Value,
    name: String,
    arguments: Map<String, Value>,
}

#[derive(Serialize)]
struct Reply {
    jsonrpc: &'static str,
    id: Value,
    result: CallToolResult,
}

/// How far a blocking thread got with a request.
enum Progress {
    Answered(Response),
    Waiting(Errand),
    Unusual(Bytes),
}

/// The server checks `Host` and `Origin`, for this route as for its others.
pub(crate) fn route(handler: Handler, host: Handle) -> MethodRouter {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(REQUEST_LIMIT)
        .disable_allowed_hosts();
    let shared = handler.clone();
    let rmcp = StreamableHttpService::new(move || Ok(shared.clone()), Arc::default(), config);
    any(respond).with_state(Arc::new(Endpoint {
        handler,
        rmcp,
        host,
    }))
}

async fn respond(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let (head, mut body) = request.into_parts();
    let length = body.size_hint().exact();
    let fits = length.is_some_and(|length| length <= REQUEST_LIMIT as u64);
    if head.method == Method::POST && fits && are_ordinary(&head.headers) {
        let Ok(bytes) = axum::body::to_bytes(body, REQUEST_LIMIT).await else {
            return (StatusCode::BAD_REQUEST, "the request was cut short\n").into_response();
        };
        let shared = endpoint.clone();
        match endpoint
            .host
            .spawn_blocking(move || shared.begin(bytes))
            .await
        {
            Ok(Progress::Answered(response)) => return response,
            Ok(Progress::Waiting(errand)) => return errand.response().await,
            Ok(Progress::Unusual(bytes)) => body = Body::from(bytes),
            Err(why) => return front::failed(why),
        }
    }
    let (request, shared) = (Request::from_parts(head, body), endpoint.clone());
    let answering = async move { shared.rmcp.handle(request).await.into_response() };
    Errand::on(&endpoint.host, answering).response().await
}

impl Endpoint {
    /// Parses a request and, if its tool only blocks, answers it, all in one trip to another thread.
    fn begin(&self, body: Bytes) -> Progress {
        let Some(Call {
            id,
            name,
            arguments,
        }) = ordinary_call(&body)
        else {
            return Progress::Unusual(body);
        };
        drop(body);
        match self.handler.start(&name, arguments) {
            Err(why) => Progress::Answered(reply(id, malformed(why))),
            Ok(Work::Blocking(work)) => Progress::Answered(reply(id, result_of(work()))),
            Ok(Work::Async(work)) => {
                let answering = async { reply(id, result_of(work.await)) };
                Progress::Waiting(Errand::on(&self.host, answering))
            }
        }
    }
}

fn reply(id: Value, mut result: CallToolResult) -> Response {
    // Only later revisions have this field.
    result.result_type = None;
    let jsonrpc = "2.0";
    axum::Json(Reply {
        jsonrpc,
        id,
        result,
    })
    .into_response()
}

fn are_ordinary(headers: &HeaderMap) -> bool {
    let is_among = |name: &str, usual: &[&str]| {
        let mut values = headers.get_all(name).iter();
        let is_usual = values
            .next()
            .map(|it| usual.iter().any(|usual| it == usual));
        is_usual.map(|is_usual| is_usual && values.next().is_none())
    };
    let both = [
        "application/json, text/event-stream",
        "text/event-stream, application/json",
    ];
    is_among("accept", &both) == Some(true)
        && is_among("content-type", &["application/json"]) == Some(true)
        && is_among("mcp-protocol-version", &REVISIONS) != Some(false)
        && headers.get_all("mcp-session-id").iter().count() < 2
}

fn ordinary_call(body: &[u8]) -> Option<Call> {
    let mut message: Map<String, Value> = serde_json::from_slice(body).ok()?;
    let id = message.swap_remove("id")?;
    let Value::Object(mut params) = message.swap_remove("params")? else {
        return None;
    };
    let (Value::String(name), Value::Object(arguments)) = (
        params.swap_remove("name")?,
        params.swap_remove("arguments")?,
    ) else {
        return None;
    };
    // Clients put their own labels here, and a token for progress, which no tool reports.
    let labels = params.swap_remove("_meta");
    let is_protocols = |key: &String| key.contains("modelcontextprotocol");
    let is_ordinary = (id.is_string() || id.is_i64())
        && message.swap_remove("jsonrpc")? == "2.0"
        && message.swap_remove("method")? == "tools/call"
        && message.is_empty()
        && params.is_empty()
        && labels.is_none_or(|it| {
            it.as_object()
                .is_some_and(|it| !it.keys().any(is_protocols))
        });
    is_ordinary.then_some(Call {
        id,
        name,
        arguments,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_calls_of_real_clients_take_the_short_way() {
        let mut headers = HeaderMap::new();
        for (name, value) in [
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", "2025-06-18"),
        ] {
            headers.insert(name, value.parse().unwrap());
        }
        assert!(are_ordinary(&headers));
        headers.append("mcp-protocol-version", "2025-06-18".parse().unwrap());
        assert!(!are_ordinary(&headers));

        let call = br#"{"method": "tools/call", "jsonrpc": "2.0", "id": 4, "params":
            {"name": "list_reviews", "arguments": {}, "_meta": {"progressToken": 4}}}"#;
        assert_eq!(ordinary_call(call).unwrap().name, "list_reviews");
    }
}
