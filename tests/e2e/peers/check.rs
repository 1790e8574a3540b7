//! `gdd peers check`, and what `gdd doctor` says of peers.

use gdd_tests::{FakeApi, Reply};
use serde_json::json;

use super::{KEY, sandbox_with_openai};
use crate::{fake_peer, sandbox};

#[test]
fn check_names_each_fix() {
    let gone = Reply::json(404, json!({"error": {"message": "No such model"}}));
    let api = FakeApi::start([gone, Reply::json(200, json!({"data": [{"id": "new"}]}))]);
    let sandbox = sandbox_with_openai(&api);
    fake_peer(
        &sandbox,
        "qwen",
        json!({"refuse": {"session/new": {"code": -32000, "message": "Authenticate first."}}}),
    );
    insta::assert_snapshot!(sandbox.gdd(&["peers", "check", "codex", "qwen", "groq", "openai:old"]), @r"
    --- stdout
    ✗ codex: not installed: `codex` was not found, or is not executable [binary_missing]
      fix: install it: npm install -g @openai/codex
    ✗ qwen: not logged in: Authenticate first. [auth]
      fix: run `qwen` once and sign in
    ✗ groq: no key: GROQ_API_KEY is not set [auth]
      fix: set GROQ_API_KEY
    ✗ openai:old: HTTP 404: No such model [model_gone]
      fix: the model is retired or unknown; name another as `openai:MODEL`
      it offers new
    --- stderr
    Asking codex, qwen, groq, openai…
    --- exit 1
    ");
}

#[test]
fn a_failure_of_unknown_cause_has_a_next_step_too() {
    let error = || json!({"error": {"message": "Something broke"}});
    for reply in [
        Reply::chat(""),
        Reply::json(200, error()),
        Reply::json(400, error()),
        Reply::json(503, error()),
    ] {
        let api = FakeApi::start([reply]);
        let output = sandbox_with_openai(&api).gdd(&["peers", "check", "openai:m"]);
        output.exits(1).prints("fix: check that its server is up");
    }
    let sandbox = sandbox();
    fake_peer(&sandbox, "gemini", json!(""));
    let output = sandbox.gdd(&["peers", "check", "gemini"]);
    output.exits(1).prints("fix: run its program yourself");
}

#[test]
fn check_warns_of_a_coming_retirement() {
    let listed = json!({"data": [{"id": "m", "shutdown_date": "2027-01-14"}]});
    let api = FakeApi::start([Reply::chat("ready"), Reply::json(200, listed)]);
    let output = sandbox_with_openai(&api)
        .gdd(&["--json", "peers", "check", "openai:m"])
        .exits(0)
        .json();
    assert_eq!(
        output["peers"][0]["warnings"],
        json!(["m is to be retired: 2027-01-14"])
    );
}

#[test]
fn check_judges_the_reply() {
    let sandbox = sandbox();
    let peer = fake_peer(&sandbox, "gemini", json!([]));
    for (rule, status, words) in [
        (json!("**Ready.**"), 0, "✓ gemini"),
        (json!("I am ready!"), 0, "✓ gemini"),
        (json!("Upgrade your plan"), 1, "and said: Upgrade your plan"),
        (json!("The model is not ready"), 1, "[protocol_error]"),
        (json!("You already spent it"), 1, "[protocol_error]"),
        (
            json!("Reply with the one word: ready"),
            1,
            "[protocol_error]",
        ),
        (json!({"text": "ready", "cut_off": true}), 1, "cut off"),
    ] {
        peer.script(&rule);
        sandbox
            .gdd(&["peers", "check", "gemini"])
            .exits(status)
            .prints(words);
    }
}

#[test]
fn check_tells_of_a_window_that_gdd_would_not_use() {
    let listed = json!({"data": [{"id": "m", "max_model_len": 131_072}]});
    let api = FakeApi::start([Reply::chat("ready"), Reply::json(200, listed)]);
    let output = sandbox_with_openai(&api).gdd(&["peers", "check", "openai:m"]);
    output
        .exits(0)
        .prints("131072 tokens; to use that, set `peers.openai.context_tokens`");
}

#[test]
fn the_doctor_says_which_of_two_google_keys_is_used() {
    const WARNING: &str = "GEMINI_API_KEY and GOOGLE_API_KEY differ: gdd uses the first";
    let mut sandbox = sandbox();
    sandbox.user_config(&json!({"enabled_peers": ["google"]}));
    for (name, value, warns) in [
        ("GOOGLE_API_KEY", KEY, false),
        ("GEMINI_API_KEY", KEY, false),
        ("GEMINI_API_KEY", "another-made-up-key", true),
    ] {
        sandbox.set(name, value);
        let report = sandbox.gdd(&["--json", "doctor"]).exits(0).stdout;
        assert_eq!(report.contains(WARNING), warns, "{report}");
    }
}
