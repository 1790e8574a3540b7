//! `gdd ask` by role and by agent, and what it leaves in the chain and the posterior.

use gdd_tests::{FakeApi, Reply, Sandbox};
use serde_json::{Value, json};

use super::{ask, chain, sandbox_with_openai};
use crate::{fake_peer, sandbox};

const POSTERIOR: &str = ".design/telemetry/posterior.json";

fn agent(sandbox: &Sandbox, front_matter: &str) {
    sandbox.write(
        "agents/scout.md",
        format!("---\nname: scout\n{front_matter}\n---\n"),
    );
}

fn ask_scout(sandbox: &Sandbox) -> gdd_tests::Output {
    sandbox.gdd(&["--json", "ask", "--agent", "scout", "Why?"])
}

#[test]
fn a_role_goes_to_the_first_usable_claimant_and_never_to_a_second() {
    let sandbox = sandbox();
    let research = || sandbox.gdd(&["--json", "ask", "--role", "research", "Why?"]);
    let gemini = fake_peer(&sandbox, "gemini", json!([]));
    let unserved = research()
        .exits(3)
        .says("copilot: not installed")
        .says("`gemini` is not enabled");
    assert_eq!(unserved.json()["error"]["class"], "no_peer");
    let keys = |result: Value| Vec::from_iter(result.as_object().unwrap().keys().cloned());
    let failed = sandbox
        .gdd(&["ask", "--json", "--peer", "cursor", "Why?"])
        .exits(3);
    assert_eq!(keys(unserved.json()), keys(failed.json()));

    sandbox
        .gdd(&["peers", "enable", "gemini", "copilot"])
        .exits(0);
    assert_eq!(research().exits(0).json()["peer"], "gemini");
    fake_peer(&sandbox, "copilot", json!({"act": "crash"}));
    assert_eq!(research().exits(3).json()["peer"], "copilot");
    assert_eq!(gemini.calls().len(), 1);
    sandbox
        .gdd(&["ask", "--role", "cook", "Why?"])
        .exits(3)
        .says("the roles are debug, execute");
}

#[test]
fn an_agent_goes_to_the_peer_that_it_names_if_that_is_enabled() {
    let sandbox = sandbox();
    ask_scout(&sandbox).exits(2).says("no agent named `scout`");
    for name in ["gemini", "copilot", "my-own"] {
        fake_peer(&sandbox, name, json!([]));
    }
    sandbox
        .gdd(&["peers", "enable", "copilot", "codex", "my-own"])
        .exits(0);
    for (front_matter, why) in [
        ("", "no `delegate_to`"),
        ("delegate_to: none", "is `none`"),
        ("delegate_to: gemini-research", "not enabled"),
        ("delegate_to: codex-execute", "not installed"),
        ("delegate_to: nobody-review", "no peer named `nobody`"),
    ] {
        agent(&sandbox, front_matter);
        ask_scout(&sandbox)
            .exits(3)
            .says(why)
            .says("do this work locally");
    }
    sandbox.gdd(&["peers", "enable", "gemini"]).exits(0);
    for name in ["gemini", "my-own"] {
        agent(&sandbox, &format!("delegate_to: {name}-research"));
        assert_eq!(ask_scout(&sandbox).exits(0).json()["peer"], name);
    }
    assert!(!sandbox.root().join(POSTERIOR).exists());
}

#[test]
fn a_pick_weighs_the_agents_peer_even_if_its_name_has_a_dash() {
    let sandbox = sandbox();
    fake_peer(&sandbox, "my-own", json!([]));
    sandbox.gdd(&["peers", "enable", "my-own"]).exits(0);
    agent(&sandbox, "delegate_to: my-own-research");
    let pick = sandbox
        .gdd(&["bandit", "pick", "--agent", "scout", "--json"])
        .exits(0)
        .json();
    let weighed = pick["decision_log"]["samples"].as_object().unwrap();
    assert_eq!(
        [weighed.contains_key("none"), weighed.contains_key("my-own")],
        [true; 2]
    );
}

#[test]
fn in_full_mode_the_bandit_learns_from_each_call_and_can_keep_work_local() {
    let sandbox = sandbox();
    let gemini = fake_peer(&sandbox, "gemini", json!([{"times": 1}, {"text": ""}]));
    sandbox.gdd(&["peers", "enable", "gemini"]).exits(0);
    sandbox.write(".design/budget.json", r#"{"adaptive_mode": "full"}"#);
    agent(&sandbox, "delegate_to: gemini-research");
    let routing = ask_scout(&sandbox).exits(0).json()["routing"].take();
    assert_eq!(
        routing["decision_log"]["source"],
        "bandit_pull_with_delegate"
    );
    ask_scout(&sandbox).exits(3);

    let mut posterior: Value = serde_json::from_str(&sandbox.read(POSTERIOR)).unwrap();
    let arm = posterior["arms"][0].clone();
    assert_eq!(
        json!([arm["agent"], arm["delegate"], arm["tier"], arm["count"]]),
        json!(["scout", "gemini", "sonnet", 2])
    );
    let tenths = |key: &str| (arm[key].as_f64().unwrap() * 10.0).round();
    assert_eq!([tenths("alpha"), tenths("beta")], [78.0, 42.0]);

    posterior["arms"][0]["beta"] = json!(5000);
    let local = json!({"agent": "scout", "bin": "medium", "tier": "sonnet", "alpha": 5000, "beta": 4, "count": 5000, "last_used": null});
    posterior["arms"].as_array_mut().unwrap().push(local);
    sandbox.write(POSTERIOR, posterior.to_string());
    ask_scout(&sandbox).exits(3).says("prefers local work");
    assert_eq!(gemini.calls().len(), 2);
}

#[test]
fn the_tier_chooses_an_apis_model() {
    let api = FakeApi::start([Reply::chat("ok")]);
    let sandbox = sandbox_with_openai(&api);
    sandbox.gdd(&["peers", "enable", "openai"]).exits(0);
    for tier in ["haiku", "opus"] {
        agent(
            &sandbox,
            &format!("delegate_to: openai-review\ndefault-tier: {tier}"),
        );
        let output = ask_scout(&sandbox).exits(0);
        assert_eq!(output.stderr, "");
    }
    let sent: Value = api
        .received()
        .iter()
        .map(|it| json!([it.body["model"], it.body["reasoning_effort"]]))
        .collect();
    assert_eq!(
        sent,
        json!([["gpt-5.4-mini", null], ["gpt-6.2-sol", "high"]])
    );
}

#[test]
fn every_call_leaves_a_start_and_an_end_in_the_chain() {
    let sandbox = sandbox();
    fake_peer(
        &sandbox,
        "gemini",
        json!([{"times": 1, "usage": [12, 3]}, {"act": "crash"}]),
    );
    sandbox.user_config(&json!({"enabled_peers": ["gemini"]}));
    sandbox.gdd(&["ask", "--role", "research", "Why?"]).exits(0);
    ask(&sandbox, "gemini").exits(3);

    let rows = chain(&sandbox);
    let keys = [
        "outcome",
        "runtime_role",
        "peer_id",
        "role",
        "tokens_in",
        "tokens_out",
        "cost_usd",
        "error_class",
    ];
    let cells: Value = rows
        .iter()
        .map(|row| json!(keys.map(|key| &row[key])))
        .collect();
    assert_eq!(
        cells,
        json!([
            [
                "peer_call_started",
                "peer",
                "gemini",
                "research",
                null,
                null,
                null,
                null
            ],
            [
                "peer_call_complete",
                "peer",
                "gemini",
                "research",
                12,
                3,
                null,
                null
            ],
            [
                "peer_call_started",
                "peer",
                "gemini",
                null,
                null,
                null,
                null,
                null
            ],
            [
                "peer_call_failed",
                "peer",
                "gemini",
                null,
                null,
                null,
                null,
                "protocol_error"
            ],
        ])
    );
    assert_eq!(rows[1]["parent_event_id"], rows[0]["event_id"]);
    assert!(rows[1]["latency_ms"].is_u64());
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_chain_that_cannot_be_written_costs_a_warning_not_the_answer() {
    let sandbox = sandbox();
    fake_peer(&sandbox, "script", json!("Yes"));
    sandbox.write(".design/gep", "a file, not a folder");
    assert_eq!(
        ask(&sandbox, "script")
            .exits(0)
            .says("while logging a peer call")
            .json()["text"],
        "Yes"
    );
}

#[test]
fn usage_errors_ask_no_one() {
    let sandbox = sandbox();
    let peer = fake_peer(&sandbox, "script", json!([]));
    sandbox
        .gdd(&["ask", "--peer", "script", " "])
        .exits(2)
        .says("the prompt is empty");
    sandbox
        .gdd(&["ask", "--peer", "script", "--timeout", "0", "Why?"])
        .exits(2)
        .says("above 0");
    sandbox
        .gdd(&["ask", "--peer", "script", "--role", "plan", "Why?"])
        .exits(2);
    sandbox.gdd(&["ask", "Why?"]).exits(2);
    assert!(peer.calls().is_empty());
}
