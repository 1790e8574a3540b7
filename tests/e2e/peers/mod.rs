//! Finding peers, enabling them and asking them.

mod allowlist;
mod api_errors;
mod apis;
mod asking;
mod check;
mod choosing;
mod company_routes;
mod finish_reasons;
mod keys;
mod limits;
mod programs;
mod recordings;

use gdd_peer_registry::{Answer, Error, Peer, Registry, Request};
use gdd_tests::{FakeApi, Output, Sandbox};
use serde_json::{Value, json};

const KEY: &str = "sk-made-up-0123456789";

/// Each built-in API's variables for its key and its address.
const APIS: [(&str, &str, &str); 10] = [
    ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    ("google", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    ("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
    ("deepseek", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL"),
    ("groq", "GROQ_API_KEY", "GROQ_BASE_URL"),
    ("xai", "XAI_API_KEY", "XAI_BASE_URL"),
    ("mistral", "MISTRAL_API_KEY", "MISTRAL_BASE_URL"),
    ("openrouter", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
    ("ollama", "OLLAMA_API_KEY", "OLLAMA_HOST"),
    ("llamacpp", "LLAMA_CPP_API_KEY", "LLAMA_CPP_BASE_URL"),
];

/// A peer of a registry in which every API is at `api`.
fn api_peer(api: &FakeApi, spec: &str, settings: Value) -> Peer {
    let variables = APIS
        .iter()
        .flat_map(|(_, key, url)| [(*key, KEY), (*url, api.url())]);
    let registry = Registry::new(variables, &serde_json::from_value(settings).unwrap()).unwrap();
    registry.peer(spec).unwrap()
}

async fn ask_api(api: &FakeApi, spec: &str, request: &Request) -> Result<Answer, Error> {
    api_peer(api, spec, json!({})).ask(request).await
}

/// A sandbox in which `openai` is at `api`.
fn sandbox_with_openai(api: &FakeApi) -> Sandbox {
    let mut sandbox = crate::sandbox();
    sandbox.set("OPENAI_API_KEY", KEY);
    sandbox.set("OPENAI_BASE_URL", api.url());
    sandbox
}

fn ask(sandbox: &Sandbox, peer: &str) -> Output {
    sandbox.gdd(&["--json", "ask", "--peer", peer, "Why?"])
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn chain(sandbox: &Sandbox) -> Vec<Value> {
    json_lines(&sandbox.read(".design/gep/events.jsonl"))
}
