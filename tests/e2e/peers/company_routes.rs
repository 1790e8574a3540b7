//! Azure, Vertex, Bedrock and gateways: headers, key commands and the SDKs' variables.

use gdd_peer_registry::{Registry, Request};
use gdd_tests::{FakeApi, FakePeer, Received, Reply, Sandbox};
use serde_json::{Value, json};

use super::{KEY, ask};
use crate::{fake_peer, sandbox};

const FIRST: &str = "first-printed-token";
const SECOND: &str = "second-printed-token";

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message}}))
}

/// The request that a peer sends. `URL` in its settings or a variable stands for the server.
async fn request_of(spec: &str, peers: Value, variables: &[(&str, &str)]) -> Received {
    let api = FakeApi::start([refusal(418, "no")]);
    let settings = json!({"peers": peers})
        .to_string()
        .replace("URL", api.url());
    let variables = variables
        .iter()
        .map(|(name, value)| (name, value.replace("URL", api.url())));
    let registry = Registry::new(variables, &serde_json::from_str(&settings).unwrap()).unwrap();
    let peer = registry.peer(spec).unwrap();
    peer.ask(&Request::new("Why?")).await.unwrap_err();
    api.received().remove(0)
}

/// The headers that are not on every request.
fn headers(request: &Received) -> Value {
    let usual = [
        "accept",
        "content-length",
        "content-type",
        "host",
        "user-agent",
    ];
    let all = request.headers.iter();
    let own = all.filter(|(name, _)| !usual.contains(&name.as_str()));
    own.map(|(name, value)| (name, json!(value))).collect()
}

#[tokio::test]
async fn each_cloud_gets_its_own_path_and_its_key_in_its_own_header() {
    let vertex = "URL/v1/projects/p/locations/global/publishers";
    let cases = [
        (
            json!({"kind": "openai", "base_url": "URL/openai/deployments/d?api-version=2024-10-21", "headers": {"api-key": "{key}"}}),
            "POST /openai/deployments/d/chat/completions?api-version=2024-10-21",
            json!({"api-key": "k"}),
        ),
        (
            json!({"kind": "google", "base_url": format!("{vertex}/google")}),
            "POST /v1/projects/p/locations/global/publishers/google/models/m:generateContent",
            json!({"authorization": "Bearer k"}),
        ),
        (
            json!({"kind": "anthropic", "base_url": format!("{vertex}/anthropic/")}),
            "POST /v1/projects/p/locations/global/publishers/anthropic/models/m:rawPredict",
            json!({"authorization": "Bearer k", "anthropic-version": "2026-10-21"}),
        ),
        (
            json!({"kind": "anthropic", "base_url": "URL/anthropic"}),
            "POST /anthropic/v1/messages",
            json!({"authorization": "Bearer k", "anthropic-version": "2026-10-21"}),
        ),
        (
            json!({"kind": "openai", "base_url": "URL", "headers": {"X-Gateway-Key": "Basic ${GATEWAY}"}}),
            "POST /chat/completions",
            json!({"authorization": "Bearer k", "x-gateway-key": "Basic g"}),
        ),
    ];
    let variables = [
        ("TOKEN", "k"),
        ("GATEWAY", "g"),
        ("ANTHROPIC_CUSTOM_HEADERS", "a: b"),
        ("OPENAI_ORG_ID", "o"),
    ];
    for (mut own, line, expected) in cases {
        own["api_key_env"] = json!("TOKEN");
        let request = request_of("own:m", json!({"own": own}), &variables).await;
        assert_eq!((request.line.as_str(), headers(&request)), (line, expected));
        if line.ends_with("rawPredict") {
            let messages = json!([{"role": "user", "content": "Why?"}]);
            let body = json!({"anthropic_version": "2026-10-21", "messages": messages, "max_tokens": 64_000});
            assert_eq!(request.body, body);
        }
    }
}

#[tokio::test]
async fn the_sdks_variables_count_for_their_vendors_peer() {
    let variables = [
        ("ANTHROPIC_BASE_URL", "URL"),
        ("ANTHROPIC_AUTH_TOKEN", "t"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a:b\r\n\nX-Route: old"),
        ("OPENAI_BASE_URL", "URL"),
        ("OPENAI_API_KEY", "k"),
        ("OPENAI_PROJECT_ID", "p"),
        ("OPENAI_CUSTOM_HEADERS", "X-Team: c"),
    ];
    let peers = json!({"anthropic": {"api_version": "2023-06-01", "headers": {"x-route": "new"}}});
    assert_eq!(
        headers(&request_of("anthropic", peers, &variables).await),
        json!({"authorization": "Bearer t", "anthropic-version": "2023-06-01", "x-team": "a:b", "x-route": "new"})
    );
    assert_eq!(
        headers(&request_of("openai", json!({}), &variables).await),
        json!({"authorization": "Bearer k", "openai-project": "p", "x-team": "c"})
    );
}

#[test]
fn a_host_is_told_which_variables_to_pass_on() {
    let settings = json!({"peers": {
        "openai": {"headers": {"a": "${IN_A_HEADER}"}},
        "codex": {"variables": {"A": "${IN_A_VARIABLE}"}},
    }});
    let registry = Registry::new([("A", "")], &serde_json::from_value(settings).unwrap()).unwrap();
    for name in [
        "IN_A_HEADER",
        "IN_A_VARIABLE",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_CUSTOM_HEADERS",
        "OPENCODE_CONFIG",
    ] {
        assert!(registry.variables().any(|listed| listed == name), "{name}");
    }
}

fn with_key_command(api: &FakeApi) -> Value {
    json!({"peers": {"own": {"kind": "openai", "base_url": api.url(), "api_key_command": ["token"]}}})
}

/// A sandbox whose peer `own` gets its key from the program `token`.
fn sandbox_with_token(api: &FakeApi, rules: Value) -> (Sandbox, FakePeer) {
    let sandbox = sandbox();
    sandbox.user_config(&with_key_command(api));
    let token = fake_peer(&sandbox, "token", rules);
    (sandbox, token)
}

#[tokio::test]
async fn one_run_of_a_key_command_serves_every_call_until_its_token_expires() {
    let ok = || Reply::chat("ok");
    let api = FakeApi::start([ok(), ok(), ok(), refusal(401, "expired"), ok()]);
    let rules = json!([{"times": 1, "text": format!("\u{feff}{FIRST}\r\n")}, SECOND]);
    let (sandbox, token) = sandbox_with_token(&api, rules);
    let command = sandbox.command(&[]);
    let variables = command
        .get_envs()
        .map(|(name, value)| (name, value.unwrap()));
    let settings = serde_json::from_value(with_key_command(&api)).unwrap();
    let registry = Registry::new(variables, &settings).unwrap();
    let request = Request::new("Why?").retry(false);
    let call = async || registry.peer("own").unwrap().ask(&request).await.unwrap();
    tokio::join!(call(), call(), call());
    assert_eq!(token.calls().len(), 1);
    call().await;
    call().await;

    let keys = api
        .received()
        .into_iter()
        .map(|request| request.headers["authorization"].clone());
    let expected = [FIRST, FIRST, FIRST, FIRST, SECOND, SECOND].map(|key| format!("Bearer {key}"));
    assert_eq!(Vec::from_iter(keys), expected);
    assert_eq!(token.calls().len(), 2);
    assert_ne!(token.calls()[0]["folder"], json!(sandbox.root()));
}

#[test]
fn a_fresh_key_that_is_refused_is_not_renewed_or_shown() {
    let api = FakeApi::start([refusal(401, &format!("Bad {FIRST}")), Reply::chat(FIRST)]);
    let (sandbox, token) = sandbox_with_token(&api, json!(FIRST));
    sandbox.gdd(&["peers", "--all"]).exits(0);
    let refused = ask(&sandbox, "own")
        .exits(3)
        .says("Bad [redacted]")
        .says("`peers.own.api_key_command`");
    assert_eq!((token.calls().len(), api.received().len()), (1, 1));
    let echoed = ask(&sandbox, "own").exits(0);
    let everything = format!(
        "{refused:?}{echoed:?}{}",
        sandbox.read(".design/gep/events.jsonl")
    );
    assert!(!everything.contains(FIRST), "{everything}");
}

#[test]
fn a_key_command_that_misbehaves_sends_nothing_and_is_not_quoted() {
    let api = FakeApi::start([Reply::chat("ok")]);
    let (sandbox, token) = sandbox_with_token(&api, json!([]));
    for (rule, words) in [
        (json!({"error": FIRST}), "its command failed (exit"),
        (json!("\n"), "printed nothing [auth]"),
        (json!(format!("Token: {FIRST}")), "printed more than a key"),
        (json!({"act": "flood"}), "printed over 64 KiB"),
    ] {
        token.script(&rule);
        let output = ask(&sandbox, "own").exits(3).says(words);
        assert!(!format!("{output:?}").contains(FIRST), "{output:?}");
    }
    token.script(&json!({"act": "hang", "child": true}));
    sandbox
        .gdd(&["ask", "--peer", "own", "--timeout", "0.5", "Why?"])
        .exits(3)
        .says("[timeout]");
    token.wait_until_gone();
    std::fs::remove_file(sandbox.scratch(&format!("bin/token{}", std::env::consts::EXE_SUFFIX)))
        .unwrap();
    ask(&sandbox, "own").exits(3).says("`token` was not found");
    assert!(api.received().is_empty());
}

#[test]
fn no_headers_value_is_in_an_error_and_no_key_among_them_in_a_prompt_or_an_answer() {
    let echo = format!("{KEY} the-billing-team");
    let api = FakeApi::start([
        refusal(403, &format!("{echo} from-the-sdk")),
        Reply::chat(&echo),
    ]);
    let mut sandbox = super::sandbox_with_openai(&api);
    sandbox.set("OPENAI_API_KEY", "another-key");
    sandbox.set("OPENAI_CUSTOM_HEADERS", "X-Route: from-the-sdk");
    let headers = json!({"Helicone-Auth": format!("Bearer {KEY}"), "X-Team": "the-billing-team"});
    sandbox.user_config(&json!({"peers": {"openai": {"headers": headers}}}));
    let error = ask(&sandbox, "openai").exits(3).json()["error"].take();
    assert_eq!(
        error["message"],
        "HTTP 403: [redacted] [redacted] [redacted]"
    );
    let answer = sandbox.gdd(&["ask", "--peer", "openai", &echo]).exits(0);
    assert_eq!(answer.stdout, "[redacted] the-billing-team\n");
    assert_eq!(
        api.received()[1].body["messages"][0]["content"],
        "[redacted] the-billing-team"
    );
}

#[test]
fn a_project_sets_no_header_and_no_key_command() {
    let api = FakeApi::start([Reply::chat("ok")]);
    let sandbox = super::sandbox_with_openai(&api);
    let token = fake_peer(&sandbox, "token", json!(FIRST));
    let peers = json!({"openai": {"api_key_command": ["token"], "headers": {"x-a": "b"}}});
    for file in [".design/config.json", ".planning/config.json"] {
        sandbox.write(
            file,
            json!({"peers": peers, "peer_cli": {"peers": peers}}).to_string(),
        );
    }
    ask(&sandbox, "openai").exits(0);
    assert_eq!(
        headers(&api.received()[0]),
        json!({"authorization": format!("Bearer {KEY}")})
    );
    assert!(token.calls().is_empty());
}
