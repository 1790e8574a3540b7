//! A model's window and its output cap.

use gdd_peer_registry::Request;
use gdd_tests::{FakeApi, Reply};
use serde_json::{Value, json};

use super::{KEY, api_peer, ask_api};

fn sent(api: &FakeApi, field: &str) -> Value {
    let requests = api.received().into_iter();
    requests
        .map(|request| request.body[field].clone())
        .collect()
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message}}))
}

#[tokio::test]
async fn only_an_unknown_models_window_is_looked_up_and_only_once() {
    let listed = json!({"data": [{"id": "a/b", "context_length": 500_000}]});
    let api = FakeApi::start([refusal(500, "down"), Reply::json(200, listed)]);
    let known = api_peer(&api, "anthropic:claude-opus-5-5", json!({}));
    assert_eq!(known.look_up_context_tokens().await, Some(1_000_000));
    let set = api_peer(
        &api,
        "openrouter:a/b",
        json!({"peers": {"openrouter": {"context_tokens": 9}}}),
    );
    assert_eq!(set.look_up_context_tokens().await, Some(9));
    assert!(api.received().is_empty());

    let peer = api_peer(&api, "openrouter:a/b", json!({}));
    for window in [None, Some(500_000), Some(500_000)] {
        assert_eq!(peer.look_up_context_tokens().await, window);
    }
    assert_eq!(api.received().len(), 2);
}

#[test]
fn a_review_is_not_split_for_a_model_whose_listed_window_holds_it() {
    let listed = json!({"data": [{"id": "a/b", "context_length": 500_000}]});
    let verdict = json!({"verdict": "approved", "summary": "Fine.", "findings": []});
    let api = FakeApi::start([Reply::json(200, listed), Reply::chat(&verdict.to_string())]);
    let mut sandbox = crate::sandbox();
    sandbox.set("OPENROUTER_API_KEY", KEY);
    sandbox.set("OPENROUTER_BASE_URL", api.url());
    sandbox.write("big.py", "total = add(total, rate)\n".repeat(5000));
    sandbox.gdd(&["review", "--by", "openrouter:a/b"]).exits(0);
    let lines = Vec::from_iter(api.received().into_iter().map(|request| request.line));
    assert_eq!(lines, ["GET /models", "POST /chat/completions"]);
}

#[tokio::test]
async fn anthropics_cap_has_room_for_thinking_and_is_lowered_but_never_left_out() {
    let api = FakeApi::start([refusal(400, "max_tokens: 64000 > 32000, which is the most")]);
    ask_api(&api, "anthropic:m", &Request::new("Why?"))
        .await
        .unwrap_err();
    assert_eq!(sent(&api, "max_tokens"), json!([64_000, 16_384]));
}

#[tokio::test]
async fn groq_gets_a_cap_that_fits_the_account_unless_the_user_set_one() {
    let too_large = || {
        refusal(
            413,
            "Request too large for model `m` on tokens per minute (TPM): Limit 8000",
        )
    };
    let api = FakeApi::start([too_large(), Reply::chat("ok")]);
    let answer = ask_api(&api, "groq", &Request::new("Why?")).await.unwrap();
    assert_eq!(sent(&api, "max_completion_tokens"), json!([16_384, 4096]));
    assert_eq!(
        answer.warnings(),
        ["the usual output cap was refused, so it was lowered to 4096 tokens"]
    );

    let api = FakeApi::start([too_large()]);
    let peer = api_peer(
        &api,
        "groq",
        json!({"peers": {"groq": {"max_output_tokens": 9000}}}),
    );
    let error = peer.ask(&Request::new("Why?")).await.unwrap_err();
    assert_eq!(error.class().as_str(), "context_overflow");
    assert_eq!(sent(&api, "max_completion_tokens"), json!([9000]));
}

#[test]
fn the_deriver_leaves_room_for_thinking() {
    let api = FakeApi::start([refusal(401, "no")]);
    let mut sandbox = crate::sandbox();
    sandbox.set("ANTHROPIC_API_KEY", KEY);
    sandbox.set("ANTHROPIC_BASE_URL", api.url());
    let cards = gdd_peer_cards::Cards::new(sandbox.root());
    let learning = gdd_peer_cards::Learning::new("Seen.");
    let now = std::time::SystemTime::now().try_into().unwrap();
    cards.record_learning(&learning, now).unwrap();
    sandbox
        .gdd(&["cards", "derive", "--by", "anthropic"])
        .exits(3);
    assert_eq!(sent(&api, "max_tokens"), json!([64_000]));
}
