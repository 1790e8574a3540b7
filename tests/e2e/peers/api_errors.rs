//! What becomes of an API's failures.

use std::time::Duration;

use gdd_peer_registry::{Effort, Error, Request};
use gdd_tests::{FakeApi, Reply};
use serde_json::{Value, json};

use super::{KEY, api_peer, ask, ask_api, sandbox_with_openai};

async fn failure(spec: &str, reply: Reply) -> Error {
    let api = FakeApi::start([reply]);
    let error = ask_api(&api, spec, &Request::new("Why?").retry(false))
        .await
        .unwrap_err();
    assert_eq!(api.received().len(), 1);
    error
}

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"message": message}}))
}

#[tokio::test]
async fn every_api_classes_a_plain_status_alike() {
    let classes = [
        (400, "bad_request"),
        (401, "auth"),
        (402, "quota"),
        (403, "auth"),
        (404, "model_gone"),
        (408, "timeout"),
        (413, "context_overflow"),
        (429, "rate_limited"),
        (500, "transient"),
        (504, "timeout"),
        (529, "transient"),
    ];
    for (name, ..) in super::APIS {
        for (status, class) in classes {
            let error = failure(&format!("{name}:m"), refusal(status, "cannot generate")).await;
            assert_eq!(error.class().as_str(), class, "{error}");
            assert_eq!(
                error.to_string(),
                format!("{name}:m: HTTP {status}: cannot generate")
            );
        }
    }
}

#[tokio::test]
async fn a_vendors_code_outranks_the_status() {
    let daily = json!({"details": [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]});
    let cases: [(&str, u16, Value, &str); 15] = [
        (
            "openai",
            429,
            json!({"code": "insufficient_quota"}),
            "quota",
        ),
        (
            "openai",
            400,
            json!({"code": "project_spend_limit_exceeded"}),
            "quota",
        ),
        (
            "openai",
            400,
            json!({"code": "context_length_exceeded"}),
            "context_overflow",
        ),
        ("anthropic", 400, json!({"type": "billing_error"}), "quota"),
        (
            "anthropic",
            429,
            json!({"details": {"error_code": "enforced_spend_limit_reached"}}),
            "quota",
        ),
        (
            "anthropic",
            400,
            json!({"message": "prompt is too long: 9 > 8"}),
            "context_overflow",
        ),
        ("google", 429, daily, "quota"),
        (
            "google",
            400,
            json!({"status": "INVALID_ARGUMENT", "message": "API key not valid."}),
            "auth",
        ),
        (
            "groq",
            498,
            json!({"code": "capacity_exceeded"}),
            "transient",
        ),
        (
            "groq",
            400,
            json!({"code": "model_decommissioned"}),
            "model_gone",
        ),
        ("openrouter", 524, json!({"code": 524}), "timeout"),
        (
            "openrouter",
            200,
            json!({"code": 402, "message": "No credit"}),
            "quota",
        ),
        ("ollama:m", 404, json!("model not found"), "model_gone"),
        ("ollama:m", 200, json!("out of memory"), "transient"),
        (
            "llamacpp",
            400,
            json!({"code": 400, "type": "exceed_context_size_error"}),
            "context_overflow",
        ),
    ];
    for (spec, status, error, class) in cases {
        let failed = failure(spec, Reply::json(status, json!({"error": error}))).await;
        assert_eq!(failed.class().as_str(), class, "{spec} {error}");
    }
}

#[tokio::test]
async fn a_status_that_misleads_is_read_by_what_the_vendor_says() {
    let spent =
        "Your team has either used all available credits or reached its monthly spending limit.";
    let large = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 45000.";
    let busy = "Rate limit reached for m on tokens per min (TPM): Limit 30000, Used 29000.";
    let contract = json!({"type": "rate_limit_error", "details": {"error_code": "contract_spend_limit_reached"}});
    let limited = |message| json!({"message": message, "code": "rate_limit_exceeded"});
    let cases = [
        ("xai", 403, json!(spent), "quota"),
        ("xai", 429, json!(spent), "quota"),
        ("anthropic", 429, contract, "quota"),
        ("openai", 429, limited(large), "context_overflow"),
        ("openai", 429, limited(busy), "rate_limited"),
    ];
    for (spec, status, error, class) in cases {
        let failed = failure(spec, Reply::json(status, json!({"error": error}))).await;
        assert_eq!(failed.class().as_str(), class, "{spec} {error}");
    }
}

#[tokio::test]
async fn openrouters_errors_are_classed_by_their_metadata_which_is_shown() {
    let reply = |status: u16, metadata: &Value| {
        let error = json!({"code": status, "message": "Failed", "metadata": metadata});
        Reply::json(status, json!({"error": error}))
    };
    let passed_on = |raw: Value| json!({"provider_name": "Acme", "raw": raw});
    let too_long = json!({"error": {"message": "prompt is too long"}});
    let in_flight = json!({"limit_source": "openrouter_in_flight_budget"});
    let cases = [
        (
            403,
            json!({"reasons": ["violence"], "flagged_input": "the code"}),
            "refused",
            " (flagged for violence)",
        ),
        (
            403,
            json!({"limit_source": "openrouter_key_limit"}),
            "quota",
            "",
        ),
        (402, in_flight.clone(), "quota", ""),
        (
            400,
            passed_on(json!(too_long.to_string())),
            "context_overflow",
            " (Acme: prompt is too long)",
        ),
        (
            400,
            passed_on(json!({"type": "overloaded_error", "message": "Busy"})),
            "transient",
            " (Acme: Busy)",
        ),
        (
            400,
            passed_on(json!("No such field")),
            "bad_request",
            " (Acme: No such field)",
        ),
        (
            400,
            json!({"error_type": "context_length_exceeded"}),
            "context_overflow",
            " (context_length_exceeded)",
        ),
    ];
    for (status, metadata, class, shown) in cases {
        let failed = failure("openrouter", reply(status, &metadata)).await;
        assert_eq!(failed.class().as_str(), class, "{metadata}");
        assert_eq!(failed.message(), format!("HTTP {status}: Failed{shown}"));
    }
    let waiting = failure(
        "openrouter",
        reply(402, &in_flight).header("retry-after", "2"),
    )
    .await;
    assert_eq!(waiting.class().as_str(), "rate_limited");
}

#[tokio::test]
async fn a_model_of_the_responses_api_is_not_called_retired_or_asked_twice() {
    let said = "This model is only supported in v1/responses and not in v1/chat/completions.";
    let api = FakeApi::start([refusal(404, said)]);
    let request = Request::new("Why?").schema(json!({"type": "object"}));
    let error = ask_api(&api, "openai:m", &request).await.unwrap_err();
    assert_eq!(error.class().as_str(), "bad_request");
    assert!(
        error
            .fix()
            .unwrap()
            .starts_with("only the Responses API serves this model")
    );
    assert_eq!(api.received().len(), 1);
}

#[tokio::test]
async fn a_success_that_holds_no_answer_is_an_error() {
    let chat = |message: Value, finish: &str| {
        Reply::json(
            200,
            json!({"choices": [{"message": message, "finish_reason": finish}]}),
        )
    };
    let half = json!({"choices": [{"delta": {"content": "Looks good"}}]});
    let cases = [
        (
            "openai",
            chat(json!({"content": null}), "stop"),
            "empty_response",
        ),
        (
            "openai",
            chat(json!({"content": "", "reasoning_content": "Yes"}), "length"),
            "empty_response",
        ),
        (
            "openai",
            chat(json!({"content": "<think>Yes"}), "length"),
            "empty_response",
        ),
        (
            "openai",
            chat(json!({"content": "Yes"}), "content_filter"),
            "refused",
        ),
        ("openai", chat(json!({"refusal": "No"}), "stop"), "refused"),
        (
            "mistral",
            chat(json!({"content": "Yes"}), "error"),
            "transient",
        ),
        (
            "anthropic",
            Reply::json(200, json!({"content": [], "stop_reason": "refusal"})),
            "refused",
        ),
        (
            "google",
            Reply::json(200, json!({"promptFeedback": {"blockReason": "OTHER"}})),
            "refused",
        ),
        (
            "openai",
            Reply::raw(200, "text/html", "<h1>Sign in</h1>"),
            "transient",
        ),
        ("openai", Reply::json(200, json!([1])), "transient"),
        (
            "openai",
            Reply::chat("Yes").header("content-length", "9999"),
            "transient",
        ),
        (
            "openai",
            Reply::events(std::slice::from_ref(&half)),
            "transient",
        ),
        (
            "openai",
            Reply::events(&[half, json!({"error": {"code": 429}})]),
            "rate_limited",
        ),
        (
            "openai",
            Reply::raw(200, "application/json", " ".repeat(1 << 20)).endlessly(),
            "protocol_error",
        ),
    ];
    for (n, (spec, reply, class)) in cases.into_iter().enumerate() {
        assert_eq!(
            failure(spec, reply).await.class().as_str(),
            class,
            "case {n}"
        );
    }
}

#[tokio::test]
async fn a_server_that_stalls_meets_the_deadline() {
    let api = FakeApi::start([Reply::events(&[]).then_stall()]);
    let request = Request::new("Why?").timeout(Duration::from_millis(300));
    let error = ask_api(&api, "openai", &request).await.unwrap_err();
    assert_eq!(error.to_string(), "openai: no answer within 0.3 s");
}

#[tokio::test]
async fn the_servers_delay_is_read_in_each_form() {
    let busy = || refusal(429, "busy");
    let google = json!({"error": {"details": [{"retryDelay": "2.5s"}]}});
    let cases = [
        (busy().header("retry-after", "7"), Some(7000)),
        (
            busy()
                .header("retry-after", "7")
                .header("retry-after-ms", "250"),
            Some(250),
        ),
        (
            busy().header("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT"),
            Some(0),
        ),
        (busy().header("retry-after", "-1"), None),
        (Reply::json(429, google), Some(2500)),
    ];
    for (reply, delay) in cases {
        assert_eq!(
            failure("google", reply)
                .await
                .retry_after()
                .map(|it| it.as_millis()),
            delay
        );
    }
}

#[tokio::test]
async fn only_what_can_pass_is_tried_again_and_three_times_at_most() {
    let soon = |status| refusal(status, "no").header("retry-after-ms", "1");
    let cases = [
        (vec![soon(429), soon(503), Reply::chat("ok")], 3, true),
        (vec![refusal(500, "no"), Reply::chat("ok")], 2, true),
        (vec![soon(500)], 3, false),
        (vec![soon(401)], 1, false),
        (vec![soon(402)], 1, false),
        (vec![soon(500).header("x-should-retry", "false")], 1, false),
        (
            vec![refusal(429, "no").header("retry-after", "121")],
            1,
            false,
        ),
        (
            vec![refusal(429, "no").header("retry-after", "1e19")],
            1,
            false,
        ),
    ];
    for (n, (replies, tries, answered)) in cases.into_iter().enumerate() {
        let api = FakeApi::start(replies);
        let outcome = ask_api(&api, "openai", &Request::new("Why?")).await;
        assert_eq!(
            (api.received().len(), outcome.is_ok()),
            (tries, answered),
            "case {n}"
        );
    }

    let api = FakeApi::start([refusal(429, "no").header("retry-after", "110")]);
    let request = Request::new("Why?").timeout(Duration::from_secs(100));
    assert_eq!(
        ask_api(&api, "openai", &request)
            .await
            .unwrap_err()
            .class()
            .as_str(),
        "rate_limited"
    );
}

#[tokio::test]
async fn a_setting_that_the_model_refuses_is_dropped_or_renamed() {
    let api = FakeApi::start([
        refusal(
            400,
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        ),
        refusal(
            400,
            "Unrecognized request argument supplied: reasoning_effort",
        ),
        Reply::chat("ok"),
    ]);
    let request = Request::new("Why?")
        .effort(Effort::Low)
        .max_output_tokens(9);
    let answer = ask_api(&api, "xai:m", &request).await.unwrap();
    let last = json!({"model": "m", "messages": [{"role": "user", "content": "Why?"}], "max_completion_tokens": 9});
    assert_eq!(api.received()[2].body, last);
    assert_eq!(
        answer.warnings()[1],
        "the model refused `reasoning_effort`, so it was left out"
    );

    let stubborn = FakeApi::start([refusal(400, "bad reasoning_effort")]);
    ask_api(&stubborn, "xai:m", &request).await.unwrap_err();
    assert_eq!(stubborn.received().len(), 2);
}

#[tokio::test]
async fn a_silently_truncated_prompt_is_not_answered() {
    let usage = json!({"prompt_tokens": 4096, "completion_tokens": 2});
    let api = FakeApi::start([Reply::json(
        200,
        json!({"choices": [{"message": {"content": "Fine"}}], "usage": usage}),
    )]);
    let diff = "+    let total = compute_total(items, discount);\n".repeat(2000);
    let error = ask_api(&api, "llamacpp", &Request::new(diff))
        .await
        .unwrap_err();
    assert_eq!(error.class().as_str(), "context_overflow");
    assert_eq!(error.reply().unwrap().text(), "Fine");
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = FakeApi::start([Reply::chat("ok")]);
    let error = failure(
        "google",
        refusal(307, "moved").header("location", elsewhere.url()),
    )
    .await;
    assert_eq!(error.class().as_str(), "bad_request");
    assert!(elsewhere.received().is_empty());
}

#[tokio::test]
async fn a_password_in_a_base_url_is_not_shown() {
    let api = FakeApi::start([]);
    let url = api.url().replace("://", "://me:hunter2@") + "/v1?token=hunter2";
    let peer = api_peer(
        &api,
        "own",
        json!({"peers": {"own": {"kind": "openai", "base_url": url}}}),
    );
    assert_eq!(peer.base_url().unwrap(), format!("{}/v1", api.url()));
}

#[test]
fn a_key_that_the_server_echoes_is_neither_shown_nor_stored() {
    let padded = format!("{} {KEY}", "x".repeat(980));
    let api = FakeApi::start([
        refusal(401, &format!("Bad key {KEY}")),
        refusal(401, &padded),
        Reply::chat(KEY),
    ]);
    let sandbox = sandbox_with_openai(&api);
    let first = ask(&sandbox, "openai")
        .exits(3)
        .says("Bad key [redacted]")
        .says("check the key in OPENAI_API_KEY");
    let shown = [
        first,
        ask(&sandbox, "openai").exits(3),
        ask(&sandbox, "openai").exits(0),
    ];
    let everything = format!("{shown:?}{}", sandbox.read(".design/gep/events.jsonl"));
    assert!(!everything.contains(&KEY[..7]), "{everything}");
}
