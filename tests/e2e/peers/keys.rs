//! No peer is sent a key that gdd holds.

use gdd_peer_registry::Request;
use gdd_tests::{FakeApi, Reply};
use serde_json::json;

use super::{APIS, KEY, ask_api};
use crate::{fake_peer, sandbox};

#[tokio::test]
async fn no_api_gets_a_key_in_its_prompt_or_its_instructions() {
    let request = Request::new(format!("é{KEY}é {KEY}"))
        .system(format!("Use {KEY}."))
        .retry(false);
    for (name, ..) in APIS {
        let api = FakeApi::start([Reply::chat("Yes")]);
        // Most dialects cannot read this reply, and only the request matters here.
        let _ = ask_api(&api, &format!("{name}:m"), &request).await;
        let body = api.received()[0].body.to_string();
        assert!(body.contains("é[redacted]é [redacted]"), "{body}");
        assert!(body.contains("Use [redacted]."), "{body}");
    }
}

#[test]
fn every_peers_key_is_masked_for_every_program_and_stand_ins_are_not() {
    let mut sandbox = sandbox();
    sandbox.user_config(&json!({"peers": {
        "own": {"kind": "openai", "base_url": "http://me:url-password-1@127.0.0.1:9/?v=1&key=query-secret-1", "api_key_env": "OWN"},
        "tool": {"kind": "command", "command": ["tool", "--api-key", "flag-secret-1", "--token=flag-secret-2", "a-plain-argument"]},
    }}));
    let keys = [
        ("GROQ_API_KEY", "groq-secret-1"),
        ("GEMINI_API_KEY", "groq-secret-1-and-more"),
        ("GOOGLE_API_KEY", " second-choice-1\n"),
        ("OWN", "own-secret-123"),
        ("CLAUDE_CODE_OAUTH_TOKEN", "claude-secret-1"),
        ("TOOL_API_KEY", "tool-secret-1"),
    ];
    let plain = [
        ("OLLAMA_API_KEY", "ollama"),
        ("OPENAI_API_KEY", "not-needed"),
        ("XAI_API_KEY", "if user.is_admin {"),
        ("CACHE_KEY", "dependencies-v2"),
    ];
    for (name, value) in keys.into_iter().chain(plain) {
        sandbox.set(name, value);
    }
    let mut secrets = keys.map(|(_, value)| value.trim()).to_vec();
    secrets.extend(["url-password-1", "query-secret-1"]);
    secrets.extend(["flag-secret-1", "flag-secret-2"]);
    let kept = plain.map(|(_, value)| value).join(",") + ",a-plain-argument";
    let prompt = format!("{kept},{}", secrets.join(","));
    let expected = kept + &",[redacted]".repeat(secrets.len());
    for name in ["script", "gemini", "codex", "claude"] {
        let peer = fake_peer(&sandbox, name, json!("Yes"));
        sandbox.gdd(&["ask", "--peer", name, &prompt]).exits(0);
        let sent = &peer.prompts()[0];
        assert!(sent.ends_with(&expected), "{sent}");
    }
}
