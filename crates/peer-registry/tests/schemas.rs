//! A schema for the answer, through the real client: what each API is sent, and what a refusal does.
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]

#[allow(
    dead_code,
    unreachable_pub,
    reason = "the end-to-end tests use the rest"
)]
#[path = "../../../tests/src/fake_api.rs"]
mod fake_api;

use fake_api::{FakeApi, Reply};
use gdd_peer_registry::{Effort, ErrorClass, Registry, Request};
use serde_json::{Value, json};

const KEY: &str = "sk-made-up-0123456789";
const DROPPED: &str = "the model refused the schema for its answer, so it was left out";

/// A registry in which every API, and the user's own `mine`, is at `api`.
fn registry(api: &FakeApi) -> Registry {
    let settings = json!({"peers": {"mine": {"kind": "openai", "base_url": api.url()}}});
    let settings = serde_json::from_value(settings).unwrap();
    let bare = Registry::new([("PATH", "")], &settings).unwrap();
    let variables = bare
        .variables()
        .filter_map(|name| match name.rsplit('_').next() {
            Some("KEY") => Some((name, KEY)),
            Some("URL" | "HOST") => Some((name, api.url())),
            _ => None,
        });
    Registry::new(variables, &settings).unwrap()
}

/// An answer that every dialect can read.
fn answer() -> Reply {
    let body = json!({
        "choices": [{"message": {"content": "{}"}, "finish_reason": "stop"}],
        "candidates": [{"content": {"parts": [{"text": "{}"}]}, "finishReason": "STOP"}],
        "message": {"content": "{}"},
        "done": true,
    });
    Reply::json(200, body)
}

fn answer_from(spec: &str) -> Reply {
    let message = json!({"content": [{"type": "text", "text": "{}"}], "stop_reason": "end_turn"});
    match spec {
        "anthropic" => Reply::json(200, message),
        _ => answer(),
    }
}

fn failure(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message}})).header("retry-after", "0")
}

fn whole() -> Value {
    json!({"type": "object", "properties": {
        "words": {"type": "array", "maxItems": 3, "items": {"type": "string", "minLength": 1, "maxLength": 9}},
        "side": {"type": ["string", "null"], "enum": ["old", null]},
        "maxLength": {"type": ["integer", "null"], "minimum": 1},
    }, "required": ["words", "side", "maxLength"], "additionalProperties": false})
}

fn shape() -> Value {
    json!({"type": "object", "properties": {
        "words": {"type": "array", "items": {"type": "string"}},
        "side": {"anyOf": [{"type": "string", "enum": ["old"]}, {"type": "null"}]},
        "maxLength": {"type": ["integer", "null"]},
    }, "required": ["words", "side", "maxLength"], "additionalProperties": false})
}

fn request() -> Request {
    Request::new("Why?").effort(Effort::Low).schema(whole())
}

/// Whether each request so far held the schema.
fn schemas_sent(api: &FakeApi) -> Vec<bool> {
    let bodies = api.received().into_iter().map(|sent| sent.body.to_string());
    bodies.map(|body| body.contains("properties")).collect()
}

#[tokio::test]
async fn each_api_gets_the_schema_in_its_own_place_and_form() {
    let chat = |schema: Value| json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
    let anthropic = json!({"format": {"type": "json_schema", "schema": shape()}, "effort": "low"});
    let google = json!({"responseMimeType": "application/json", "responseJsonSchema": shape(), "thinkingConfig": {"thinkingLevel": "LOW"}});
    for (spec, place, expected) in [
        ("anthropic", "output_config", anthropic),
        ("google", "generationConfig", google),
        ("ollama:tiny", "format", whole()),
        ("openai", "response_format", chat(whole())),
        ("llamacpp", "response_format", chat(whole())),
        ("mine", "response_format", chat(whole())),
        ("openrouter", "response_format", chat(shape())),
        ("deepseek", "response_format", Value::Null),
    ] {
        let api = FakeApi::start([answer_from(spec)]);
        let peer = registry(&api).peer(spec).unwrap();
        let answer = peer.ask(&request()).await.unwrap();
        assert!(answer.warnings().is_empty(), "{spec}");
        // The two are compared as text, because the order of properties counts.
        let sent = api.received()[0].body[place].to_string();
        assert_eq!(sent, expected.to_string(), "{spec}");
    }
}

#[tokio::test]
async fn a_string_bound_is_lowered_to_what_a_grammar_holds() {
    let bounded = |length: u64| json!({"properties": {"text": {"maxLength": length}}});
    for (spec, length) in [("llamacpp", 1999), ("mine", 1999), ("openai", 2000)] {
        let api = FakeApi::start([answer()]);
        let peer = registry(&api).peer(spec).unwrap();
        peer.ask(&request().schema(bounded(2000))).await.unwrap();
        let sent = &api.received()[0].body["response_format"]["json_schema"];
        assert_eq!(sent["schema"], bounded(length), "{spec}");
    }
}

#[tokio::test]
async fn a_refusal_is_paid_for_once_for_each_model() {
    for (spec, status, said) in [
        ("openai", 400, "'response_format' is not supported"),
        ("anthropic", 400, "output_config.format: not supported"),
        ("openrouter", 400, "Provider returned error"),
        ("llamacpp", 400, "failed to parse grammar"),
        ("ollama:tiny", 500, "invalid JSON schema in format"),
    ] {
        let api = FakeApi::start([failure(status, said), answer_from(spec)]);
        let other_model = format!("{spec}:other");
        let mut warnings = Vec::new();
        for spec in [spec, spec, &other_model] {
            let peer = registry(&api).peer(spec).unwrap();
            let answer = peer.ask(&request().retry(false)).await.unwrap();
            warnings.push(answer.warnings().join("; "));
        }
        assert_eq!(warnings, [DROPPED, "", ""], "{spec}");
        assert_eq!(schemas_sent(&api), [true, false, false, true], "{spec}");
    }
}

#[tokio::test]
async fn the_effort_and_the_schema_are_refused_separately() {
    for (refused, kept) in [("format", "effort"), ("effort", "format")] {
        let said = format!("output_config.{refused}: not supported");
        let api = FakeApi::start([failure(400, &said), answer_from("anthropic")]);
        let peer = registry(&api).peer("anthropic").unwrap();
        peer.ask(&request()).await.unwrap();
        let config = api.received()[1].body["output_config"].clone();
        assert_eq!(Vec::from_iter(config.as_object().unwrap().keys()), [kept]);
    }
}

#[tokio::test]
async fn a_refusal_leaves_all_three_tries() {
    let busy = || failure(503, "Busy");
    let api = FakeApi::start([failure(400, "Invalid schema"), busy(), busy(), answer()]);
    let peer = registry(&api).peer("openai").unwrap();
    assert_eq!(peer.ask(&request()).await.unwrap().warnings(), [DROPPED]);
    assert_eq!(schemas_sent(&api), [true, false, false, false]);
}

#[tokio::test]
async fn other_failures_are_not_refusals() {
    for (status, said, class) in [
        (
            400,
            "The prompt is too long with its schema",
            ErrorClass::ContextOverflow,
        ),
        (400, "Your credit balance is too low", ErrorClass::Quota),
        (400, "API key not valid", ErrorClass::Auth),
        (429, "Too many schemas", ErrorClass::RateLimited),
        (500, "Broken", ErrorClass::Transient),
    ] {
        let api = FakeApi::start([failure(status, said), answer()]);
        let peer = registry(&api).peer("openai").unwrap();
        let error = peer.ask(&request().retry(false)).await.unwrap_err();
        assert_eq!(error.class(), class);
        peer.ask(&request()).await.unwrap();
        assert_eq!(schemas_sent(&api), [true, true], "{said}");
    }
}

#[tokio::test]
async fn a_request_that_is_bad_without_its_schema_too_is_not_remembered() {
    let api = FakeApi::start([failure(400, "No"), failure(400, "No"), answer()]);
    let peer = registry(&api).peer("openai").unwrap();
    let error = peer.ask(&request()).await.unwrap_err();
    assert_eq!(error.class(), ErrorClass::BadRequest);
    peer.ask(&request()).await.unwrap();
    assert_eq!(schemas_sent(&api), [true, false, true]);
}

#[tokio::test]
async fn a_key_in_a_schema_is_masked() {
    let api = FakeApi::start([answer()]);
    let holding = |text: &str| json!({"properties": {text: {"enum": [format!("a {text}")]}}});
    let peer = registry(&api).peer("ollama:tiny").unwrap();
    peer.ask(&request().schema(holding(KEY))).await.unwrap();
    assert_eq!(api.received()[0].body["format"], holding("[redacted]"));
}

#[tokio::test]
async fn an_answer_says_whether_a_try_before_it_was_rate_limited() {
    for (status, expected) in [(429, true), (503, false)] {
        let api = FakeApi::start([failure(status, "Wait"), answer()]);
        let peer = registry(&api).peer("openai").unwrap();
        let first = peer.ask(&request()).await.unwrap();
        let second = peer.ask(&request()).await.unwrap();
        assert_eq!(first.was_rate_limited(), expected);
        assert!(!second.was_rate_limited());
    }
}
