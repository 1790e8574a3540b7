//! Only a known reason for stopping makes a reply whole.

use gdd_peer_registry::Request;
use gdd_tests::{FakeApi, Reply};
use serde_json::{Value, json};

use super::{ask, ask_api};
use crate::{fake_peer, sandbox};

const DIALECTS: [&str; 4] = ["openai", "anthropic", "google", "ollama"];

fn body(dialect: &str, reason: Value) -> Value {
    let message = json!({"content": "Yes"});
    let parts = json!([{"type": "text", "text": "Yes"}]);
    match dialect {
        "openai" => json!({"choices": [{"message": message, "finish_reason": reason}]}),
        "anthropic" => json!({"content": parts, "stop_reason": reason}),
        "google" => json!({"candidates": [{"content": {"parts": parts}, "finishReason": reason}]}),
        _ => json!({"message": message, "done": !reason.is_null(), "done_reason": reason}),
    }
}

/// `whole`, `cut off`, or the error's class and message.
async fn outcome(dialect: &str, reply: Reply) -> String {
    let api = FakeApi::start([reply]);
    let request = Request::new("Why?").retry(false);
    match ask_api(&api, &format!("{dialect}:m"), &request).await {
        Ok(answer) if answer.is_truncated() => "cut off".to_owned(),
        Ok(_) => "whole".to_owned(),
        Err(error) => format!("{}: {}", error.class(), error.message()),
    }
}

#[tokio::test]
async fn every_dialect_goes_by_the_list_streamed_or_not() {
    let mut cases = vec![
        ("STOP", "whole".to_owned()),
        ("end_turn", "whole".to_owned()),
        ("eos", "whole".to_owned()),
        ("length", "cut off".to_owned()),
        (
            "MODEL_ARMOR",
            "refused: the model declined to answer (model_armor)".to_owned(),
        ),
        (
            "aborted",
            "transient: the model failed part-way (aborted)".to_owned(),
        ),
    ];
    for reason in ["CONTINUATION", "pause_turn", "tool_calls", "unload", "new"] {
        let error = format!("protocol_error: it did not finish its turn ({reason})");
        cases.push((reason, error));
    }
    for dialect in DIALECTS {
        for (reason, expected) in &cases {
            let body = body(dialect, json!(reason));
            for reply in [Reply::json(200, body.clone()), Reply::events(&[body])] {
                assert_eq!(&outcome(dialect, reply).await, expected, "{dialect}");
            }
        }
    }
}

#[tokio::test]
async fn an_empty_reason_or_one_that_is_no_word_is_no_answer() {
    for dialect in DIALECTS {
        let reply = Reply::json(200, body(dialect, Value::Null));
        let found = outcome(dialect, reply).await;
        assert!(found.starts_with("transient: "), "{dialect}: {found}");
        let reply = Reply::json(200, body(dialect, json!(2)));
        assert_eq!(
            outcome(dialect, reply).await,
            "protocol_error: it did not finish its turn (2)"
        );
    }
}

#[tokio::test]
async fn a_chat_server_that_has_no_field_for_a_reason_is_believed_unless_it_streams() {
    let body = json!({"choices": [{"message": {"content": "Yes"}}]});
    let whole = Reply::json(200, body.clone());
    assert_eq!(outcome("openai", whole).await, "whole");
    assert_eq!(
        outcome("openai", Reply::events(&[body])).await,
        "transient: the reply broke off before its end"
    );
}

#[tokio::test]
async fn a_later_stop_does_not_mend_a_stream() {
    for dialect in DIALECTS {
        let events = ["length", "stop"].map(|reason| body(dialect, json!(reason)));
        assert_eq!(outcome(dialect, Reply::events(&events)).await, "cut off");
    }
}

#[test]
fn a_program_that_gives_an_unknown_reason_or_none_has_not_answered() {
    let sandbox = sandbox();
    for name in ["gemini", "codex", "claude"] {
        let peer = fake_peer(&sandbox, name, json!([]));
        for (reason, words) in [(json!("pause_turn"), "pause_turn"), (Value::Null, "")] {
            peer.script(&json!({"text": "Yes", "finish": reason}));
            let output = ask(&sandbox, name).exits(3).says("did not finish its turn");
            let error = &output.says(words).json()["error"];
            assert_eq!(error["class"], "protocol_error", "{name}");
        }
    }
}

#[test]
fn a_reply_that_claude_code_resumed_is_cut_off() {
    let message = |from: &str, block: Value| json!({"type": from, "message": {"content": [block]}});
    let first = message("assistant", json!({"type": "text", "text": "No, "}));
    let thought = message("assistant", json!({"type": "thinking", "thinking": "Hm"}));
    let resume = message("user", json!({"type": "text", "text": "Resume directly."}));
    let tool_result = message("user", json!({"type": "tool_result"}));
    let sandbox = sandbox();
    let peer = fake_peer(&sandbox, "claude", json!([]));
    for (send, status, text) in [
        (json!([first, resume]), 3, "No, yes"),
        (json!([first, resume, thought, tool_result]), 3, "No, yes"),
        (json!([first, tool_result]), 0, "yes"),
        (json!([thought, resume]), 0, "yes"),
    ] {
        peer.script(&json!({"send": send, "text": "yes"}));
        let output = ask(&sandbox, "claude").exits(status).json();
        assert_eq!(
            json!([output["text"], output["truncated"]]),
            json!([text, status == 3])
        );
    }
}
