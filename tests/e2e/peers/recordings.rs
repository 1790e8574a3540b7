//! What the real CLIs sent in recorded conversations, played back to gdd.

use serde_json::{Value, json};

use super::{ask, json_lines};
use crate::{fake_peer, sandbox};

/// The peer's lines after each recorded prompt.
fn turns(file: &str) -> Vec<Vec<Value>> {
    let path = format!("{}/fixtures/peers/{file}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let lines = json_lines(&std::fs::read_to_string(path).unwrap());
    let is_prompt = |line: &Value| {
        matches!(
            line["msg"]["method"].as_str(),
            Some("session/prompt" | "turn/start")
        )
    };
    let from_peer = |lines: &[Value]| {
        let turn = lines.iter().take_while(|line| line["dir"] != "note");
        turn.filter(|line| line["dir"] == "from_peer")
            .map(|line| line["msg"].clone())
            .collect()
    };
    lines.split(is_prompt).skip(1).map(from_peer).collect()
}

fn replay(name: &str, lines: &[Value]) -> Value {
    let sandbox = sandbox();
    fake_peer(&sandbox, name, json!({"replay": lines}));
    ask(&sandbox, name).json()
}

#[test]
fn each_cli_gives_its_text_and_usage_and_a_cancelled_turn_is_no_answer() {
    for name in ["codex", "gemini", "qwen", "copilot"] {
        let turns = turns(&format!("{name}-roundtrip"));
        let output = replay(name, &turns[0]);
        assert_eq!(output["text"], "Hello from the mock.", "{name}");
        assert_eq!(
            output["usage"],
            json!({"input_tokens": 120, "output_tokens": 30, "cached_tokens": 40}),
            "{name}"
        );
        assert_eq!(
            replay(name, &turns[2])["error"]["class"],
            "protocol_error",
            "{name}"
        );
    }
}

#[test]
fn each_clis_errors_are_classed_even_when_dressed_as_success() {
    let expected: [(&str, &[&str]); 4] = [
        ("codex", &["auth", "rate_limited", "quota"]),
        ("gemini", &["auth", "rate_limited"]),
        ("qwen", &["auth", "rate_limited"]),
        ("copilot", &["auth", "rate_limited"]),
    ];
    for (name, classes) in expected {
        let turns = turns(&format!("{name}-errors"));
        let found: Value = turns
            .iter()
            .map(|turn| replay(name, turn)["error"]["class"].take())
            .collect();
        assert_eq!(found, json!(classes), "{name}");
    }
}

#[test]
fn a_turn_that_stops_at_a_refusal_says_so() {
    for name in ["qwen", "copilot"] {
        let error = replay(name, &turns(&format!("{name}-permission"))[0])["error"].take();
        assert_eq!(error["class"], "empty_response", "{name}");
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .contains("when it was refused"),
            "{error}"
        );
    }
    for name in ["codex", "gemini"] {
        assert!(
            replay(name, &turns(&format!("{name}-permission"))[0])["text"].is_string(),
            "{name}"
        );
    }
}

#[test]
fn copilots_notices_are_dropped_but_a_models_own_words_are_not() {
    let chunk = |text: &str| {
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}});
        json!({"method": "session/update", "params": {"sessionId": "s", "update": update}})
    };
    let mut lines = [
        "Info: Disabled tools: bash",
        "Found:\n",
        "Warning: slow\n",
        "Error: wrong\n",
        "Done.",
    ]
    .map(chunk)
    .to_vec();
    lines.push(json!({"result": {"stopReason": "end_turn"}}));
    assert_eq!(
        replay("copilot", &lines)["text"],
        "Found:\nWarning: slow\nError: wrong\nDone."
    );
}

#[test]
fn gemini_is_stopped_at_its_third_failed_try() {
    let retry = |n: u32| {
        let text = format!(
            r#"[Retry {n}/10] {{"error":{{"code":429,"message":"Busy"}}}}. Retrying in 6s..."#
        );
        let update = json!({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": text}});
        json!({"method": "session/update", "params": {"sessionId": "s", "update": update}})
    };
    let sandbox = sandbox();
    let gemini = fake_peer(&sandbox, "gemini", json!({"send": [retry(1), retry(2)]}));
    ask(&sandbox, "gemini").exits(0);
    gemini.script(&json!({"send": [retry(1), retry(2), retry(3)], "act": "hang"}));
    ask(&sandbox, "gemini")
        .exits(3)
        .says("it failed 3 times: Busy [rate_limited]");
}
