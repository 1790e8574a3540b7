//! Each dialect through the real client: what is sent, and how a reply is read.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use gdd_peer_registry::{Answer, Effort, ModelClass, Progress, Request};
use gdd_tests::{FakeApi, Reply};
use serde_json::{Value, json};

use super::{KEY, api_peer, ask_api};

fn full_request() -> Request {
    Request::new("Why?")
        .system("Be brief.")
        .effort(Effort::Highest)
        .max_output_tokens(900)
}

fn messages() -> Value {
    json!([{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}])
}

fn seen(answer: &Answer) -> Value {
    json!([
        answer.text(),
        answer.model(),
        answer.usage(),
        answer.is_truncated()
    ])
}

fn usage(input: u64, output: u64, cached: Option<u64>) -> Value {
    json!({"input_tokens": input, "output_tokens": output, "cached_tokens": cached})
}

#[tokio::test]
async fn each_chat_vendor_gets_its_own_path_and_field_names() {
    let cases = [
        (
            "openai",
            "",
            json!({"model": "gpt-6.2-sol", "max_completion_tokens": 900, "reasoning_effort": "xhigh"}),
        ),
        (
            "deepseek",
            "",
            json!({"model": "deepseek-v4-pro", "max_tokens": 900, "reasoning_effort": "max", "thinking": {"type": "enabled"}}),
        ),
        (
            "deepseek:chat",
            "",
            json!({"model": "deepseek-flash", "max_tokens": 900, "thinking": {"type": "disabled"}}),
        ),
        (
            "groq:8b",
            "/openai/v1",
            json!({"model": "openai/gpt-oss-20b", "max_completion_tokens": 900, "reasoning_effort": "high"}),
        ),
        (
            "grok",
            "",
            json!({"model": "grok-4.6", "max_tokens": 900, "reasoning_effort": "xhigh"}),
        ),
        (
            "mistral:small",
            "/v1",
            json!({"model": "mistral-small-latest", "max_tokens": 900, "reasoning_effort": "max"}),
        ),
        (
            "openrouter:a/b:free",
            "",
            json!({"model": "a/b:free", "max_completion_tokens": 900, "reasoning": {"effort": "max"}}),
        ),
        ("llamacpp", "/v1", json!({"max_tokens": 900})),
    ];
    for (spec, prefix, mut body) in cases {
        let api = FakeApi::start([Reply::chat("Because.")]);
        let answer = ask_api(&api, spec, &full_request()).await.unwrap();
        assert_eq!(
            seen(&answer),
            json!(["Because.", "served", usage(100, 20, None), false])
        );
        let sent = &api.received()[0];
        body["messages"] = messages();
        assert_eq!(
            sent.line,
            format!("POST {prefix}/chat/completions"),
            "{spec}"
        );
        assert_eq!(
            sent.headers["authorization"],
            format!("Bearer {KEY}"),
            "{spec}"
        );
        assert_eq!(sent.body, body, "{spec}");
    }
}

#[tokio::test]
async fn optional_settings_are_sent_only_when_set() {
    let api = FakeApi::start([Reply::chat("ok")]);
    ask_api(&api, "openai:m", &Request::new("Why?"))
        .await
        .unwrap();
    let plain = json!({"model": "m", "messages": [{"role": "user", "content": "Why?"}]});
    assert_eq!(api.received()[0].body, plain);

    let warm = api_peer(
        &api,
        "openai:m",
        json!({"peers": {"openai": {"temperature": 0.5}}}),
    );
    warm.ask(&Request::new("Why?")).await.unwrap();
    assert_eq!(api.received()[1].body["temperature"], 0.5);
}

#[tokio::test]
async fn anthropic_messages() {
    let api = FakeApi::start([Reply::json(
        200,
        json!({
            "type": "message", "model": "claude-x", "stop_reason": "max_tokens",
            "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Be"}, {"type": "text", "text": "cause"}],
            "usage": {"input_tokens": 10, "cache_read_input_tokens": 40, "cache_creation_input_tokens": 5, "output_tokens": 7},
        }),
    )]);
    let answer = ask_api(&api, "anthropic", &full_request()).await.unwrap();
    assert_eq!(
        seen(&answer),
        json!(["Because", "claude-x", usage(55, 7, Some(40)), true])
    );
    let sent = &api.received()[0];
    assert_eq!(sent.line, "POST /v1/messages");
    assert_eq!(sent.headers["anthropic-version"], "2026-10-21");
    assert_eq!(sent.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(
        sent.body,
        json!({
            "model": "claude-sonnet-5-6", "max_tokens": 900, "system": "Be brief.",
            "messages": [{"role": "user", "content": "Why?"}],
            "thinking": {"type": "adaptive"}, "output_config": {"effort": "max"},
        })
    );

    let older = api_peer(
        &api,
        "anthropic",
        json!({"peers": {"anthropic": {"api_version": "2023-06-01"}}}),
    );
    older.ask(&Request::new("Why?")).await.unwrap();
    assert_eq!(api.received()[1].headers["x-api-key"], KEY);
}

#[tokio::test]
async fn gemini_generate_content() {
    let api = FakeApi::start([Reply::json(
        200,
        json!({
            "modelVersion": "gemini-x",
            "candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": "hm", "thought": true}, {"text": "Because"}]}}],
            "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 4, "cachedContentTokenCount": 2},
        }),
    )]);
    let answer = ask_api(&api, "google:flash", &full_request())
        .await
        .unwrap();
    assert_eq!(
        seen(&answer),
        json!(["Because", "gemini-x", usage(10, 7, Some(2)), false])
    );
    assert_eq!(
        answer.warnings(),
        ["`flash` now stands for gemini-flash-latest, in place of gemini-3-flash-preview"]
    );
    let sent = &api.received()[0];
    assert_eq!(
        sent.line,
        "POST /v1beta/models/gemini-flash-latest:generateContent"
    );
    assert_eq!(sent.headers["x-goog-api-key"], KEY);
    assert_eq!(
        sent.body,
        json!({
            "contents": [{"role": "user", "parts": [{"text": "Why?"}]}],
            "systemInstruction": {"parts": [{"text": "Be brief."}]},
            "generationConfig": {"maxOutputTokens": 900, "thinkingConfig": {"thinkingLevel": "XHIGH"}},
        })
    );
}

#[tokio::test]
async fn ollama_gets_a_local_model_and_a_window_that_fits() {
    let listed = json!({"models": [{"name": "nomic-embed-text"}, {"name": "big:120b-cloud"}, {"name": "qwen3:8b"}]});
    let reply = json!({"model": "qwen3:8b", "message": {"content": "Because", "thinking": "hm"}, "done": true, "prompt_eval_count": 10, "eval_count": 3});
    let api = FakeApi::start([Reply::json(200, listed), Reply::json(200, reply)]);
    let answer = ask_api(&api, "ollama", &full_request()).await.unwrap();
    assert_eq!(
        seen(&answer),
        json!(["Because", "qwen3:8b", usage(10, 3, None), false])
    );
    ask_api(&api, "ollama:m", &Request::new("word ".repeat(12_000)))
        .await
        .unwrap();

    let sent = api.received();
    assert_eq!(
        [&sent[0].line, &sent[1].line],
        ["GET /api/tags", "POST /api/chat"]
    );
    assert_eq!(
        sent[1].body,
        json!({
            "model": "qwen3:8b", "messages": messages(), "stream": false, "truncate": false, "shift": false, "think": "high",
            "options": {"num_ctx": 8192, "num_predict": 900},
        })
    );
    assert_eq!(sent[2].body["options"], json!({"num_ctx": 32768}));
}

#[tokio::test]
async fn ollamas_default_goes_by_what_its_list_says_of_each_model() {
    let remote = json!({"name": "mine", "remote_host": "https://example.invalid", "capabilities": ["completion"]});
    let embedder = json!({"name": "bge-m3", "capabilities": ["embedding"]});
    let chat = json!({"name": "embedded-c-coder", "capabilities": ["completion", "tools"]});
    let api = FakeApi::start([
        Reply::json(200, json!({"models": [remote, embedder]})),
        Reply::json(200, json!({"models": [remote, embedder, chat]})),
        Reply::json(
            200,
            json!({"message": {"content": "Because"}, "done": true}),
        ),
    ]);
    let request = Request::new("Why?");
    let error = ask_api(&api, "ollama", &request).await.unwrap_err();
    assert_eq!(error.fix(), Some("name one as `ollama:MODEL`"));
    ask_api(&api, "ollama", &request).await.unwrap();
    assert_eq!(api.received()[2].body["model"], "embedded-c-coder");
}

#[tokio::test]
async fn every_dialect_streams() {
    let chat = Reply::events(&[
        json!({"model": "m", "choices": [{"delta": {"reasoning_content": "hm", "content": "Bé"}}]}),
        json!({"choices": [{"delta": {"content": "cause"}, "finish_reason": "stop"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 3}}),
    ]);
    let anthropic = Reply::events(&[
        json!({"type": "message_start", "message": {"model": "m", "content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}}),
        json!({"type": "content_block_delta", "delta": {"type": "thinking_delta", "thinking": "hm"}}),
        json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Bé"}}),
        json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "cause"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 3}}),
        json!({"type": "message_stop"}),
    ]);
    let google = Reply::events(&[
        json!({"candidates": [{"content": {"parts": [{"text": "Bé"}]}}]}),
        json!({"candidates": [{"content": {"parts": [{"text": "cause"}]}, "finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 3}}),
    ]);
    let last = json!({"message": {"content": "cause"}, "done": true, "prompt_eval_count": 10, "eval_count": 3});
    let first = json!({"message": {"content": "Bé"}, "done": false});
    let ollama = Reply::raw(200, "application/x-ndjson", format!("{first}\n{last}"));

    for (spec, reply) in [
        ("openai:m", chat),
        ("anthropic:m", anthropic),
        ("google:m", google),
        ("ollama:m", ollama),
    ] {
        let api = FakeApi::start([reply]);
        let pieces = Arc::new(Mutex::new(Vec::new()));
        let heard = Arc::clone(&pieces);
        let request = Request::new("Why?")
            .stream(true)
            .on_progress(move |progress| {
                if let Progress::Text(text) = progress {
                    heard.lock().unwrap().push(text.to_owned());
                }
            });
        let answer = ask_api(&api, spec, &request).await.unwrap();
        assert_eq!(
            seen(&answer),
            json!(["Bécause", "m", usage(10, 3, None), false]),
            "{spec}"
        );
        assert_eq!(*pieces.lock().unwrap(), ["Bé", "cause"], "{spec}");
        let sent = &api.received()[0];
        assert!(
            sent.body["stream"] == true || sent.line.ends_with(":streamGenerateContent?alt=sse"),
            "{sent:?}"
        );
    }
}

#[tokio::test]
async fn reasoning_is_never_the_answer_and_unknown_usage_is_not_zero() {
    let chunks = json!([{"type": "thinking", "text": "hm"}, {"type": "text", "text": "Yes"}]);
    for content in [chunks, json!("\n<think>No</think>\n\nYes")] {
        let api = FakeApi::start([Reply::json(
            200,
            json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]}),
        )]);
        let answer = ask_api(&api, "mistral:m", &Request::new("Why?"))
            .await
            .unwrap();
        assert_eq!(seen(&answer), json!(["Yes", "m", null, false]));
        assert_eq!(answer.cost_usd(), None);
    }
}

#[tokio::test]
async fn cost_is_the_vendors_or_else_from_the_users_prices() {
    let prices = json!({"prices": {"served": {"input": 2, "output": 10, "cached": 1}}});
    let cases = [
        ("openrouter", json!({"cost": 0.5}), 0.5, 100_000),
        (
            "xai",
            json!({"cost_in_usd_ticks": 2_500_000_000u64}),
            0.25,
            150_000,
        ),
        (
            "openai",
            json!({"prompt_tokens_details": {"cached_tokens": 500_000}}),
            2.5,
            100_000,
        ),
    ];
    for (spec, mut usage, cost, output) in cases {
        usage["prompt_tokens"] = json!(1_000_000);
        usage["completion_tokens"] = json!(100_000);
        usage["completion_tokens_details"] = json!({"reasoning_tokens": 50_000});
        let api = FakeApi::start([Reply::json(
            200,
            json!({"model": "served", "usage": usage, "choices": [{"message": {"content": "ok"}}]}),
        )]);
        let answer = api_peer(&api, spec, prices.clone())
            .ask(&Request::new("Why?"))
            .await
            .unwrap();
        assert_eq!(
            (answer.cost_usd(), answer.usage().unwrap().output_tokens),
            (Some(cost), output),
            "{spec}"
        );
    }
}

#[tokio::test]
async fn a_users_own_api_gets_no_vendors_key() {
    for kind in ["openai", "anthropic", "google", "ollama"] {
        let api = FakeApi::start([Reply::json(400, json!({}))]);
        let own = json!({"peers": {"own": {"kind": kind, "base_url": format!("{}/v1/", api.url()), "model": "m"}}});
        api_peer(&api, "own", own)
            .ask(&Request::new("Why?"))
            .await
            .unwrap_err();
        let sent = format!("{:?}", api.received()[0]);
        assert!(
            !sent.contains(KEY) && !sent.contains("/v1/v1/") && !sent.contains("//"),
            "{sent}"
        );
    }
}

#[tokio::test]
async fn listings_are_followed_to_their_last_page() {
    let api = FakeApi::start([
        Reply::json(
            200,
            json!({"data": [{"id": "a", "retires_at": "2027-01-14"}], "has_more": true, "last_id": "a"}),
        ),
        Reply::json(
            200,
            json!({"data": [{"id": "b", "max_input_tokens": 9}], "has_more": false, "last_id": "b"}),
        ),
    ]);
    let models = api_peer(&api, "anthropic", json!({}))
        .models(Duration::from_secs(120))
        .await
        .unwrap();
    let models: Vec<Value> = models
        .iter()
        .map(|it| json!([it.id, it.retires, it.context_tokens]))
        .collect();
    assert_eq!(
        models,
        [json!(["a", "2027-01-14", null]), json!(["b", null, 9])]
    );
    assert_eq!(api.received()[1].line, "GET /v1/models?after_id=a");
}

#[test]
fn aliases_chains_and_families() {
    let api = FakeApi::start([]);
    let settings = json!({"aliases": {"google": {"pro": "gemini-9"}, "mistral": {"mine": "m"}}, "peers": {"openai": {"model": "mine", "context_tokens": 7}}});
    let peer = |spec: &str| api_peer(&api, spec, settings.clone());
    let chain = |spec: &str| {
        json!(
            peer(spec)
                .fallbacks()
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(peer("google").model(), Some("gemini-9"));
    assert_eq!(
        peer("google").with_class(ModelClass::Small).model(),
        Some("gemini-flash-latest")
    );
    assert_eq!(
        peer("google:x").with_class(ModelClass::Small).model(),
        Some("x")
    );
    assert_eq!(
        peer("openai").with_class(ModelClass::Small).model(),
        Some("mine")
    );
    assert_eq!(
        [
            peer("openai").context_tokens(),
            peer("groq:x").context_tokens()
        ],
        [Some(7), None]
    );
    assert_eq!(chain("mistral"), json!(["mistral:medium", "mistral:small"]));
    assert_eq!(chain("mistral:mine")[0], "mistral:large");
    assert_eq!(
        peer("mistral:codestral").model(),
        Some("mistral-small-latest")
    );
    assert_eq!(chain("mistral:other"), json!([]));
    assert_eq!(
        peer("openrouter:anthropic/claude-x").family(),
        peer("claude").family()
    );
}

#[test]
fn a_variable_outranks_an_alias() {
    let variables = [("SYNOD_GEMINI_FLASH", "a"), ("SYNOD_GROQ_8B", "b")];
    let registry = gdd_peer_registry::Registry::new(variables, &Default::default()).unwrap();
    for (spec, model) in [("google:flash", "a"), ("groq:small", "b")] {
        assert_eq!(registry.peer(spec).unwrap().model(), Some(model));
    }
}
