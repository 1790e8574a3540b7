//! Peers that are programs: what they are sent, and every way in which they misbehave.

use gdd_tests::FakePeer;
use serde_json::{Value, json};

use super::{KEY, ask};
use crate::{fake_peer, sandbox};

/// One peer for each protocol.
const PROGRAMS: [&str; 4] = ["script", "gemini", "codex", "claude"];

fn sent(peer: &FakePeer, method: &str) -> Value {
    let message = peer
        .messages()
        .into_iter()
        .find(|it| it["method"] == method);
    message.unwrap_or_else(|| panic!("no {method}"))["params"].take()
}

#[test]
fn a_long_prompt_arrives_whole_and_never_in_an_argument() {
    let sandbox = sandbox();
    let prompt = format!(
        "/allow-all $(touch x) %PATH% \"é\"\n{}",
        "+ line\n".repeat(45_000)
    );
    for name in PROGRAMS
        .into_iter()
        .chain(["cursor", "copilot", "qwen", "opencode"])
    {
        let peer = fake_peer(&sandbox, name, json!("Because."));
        let output = sandbox.run(
            &mut sandbox.command(&["ask", "--peer", name, "-"]),
            prompt.as_bytes(),
        );
        assert_eq!(output.exits(0).stdout, "Because.\n");
        let got = &peer.prompts()[0];
        assert!(
            got.ends_with(&prompt) && got.starts_with('/') == (name == "script"),
            "{name}"
        );
        assert!(!peer.calls()[0]["arguments"].to_string().contains("touch"));
    }
}

#[test]
fn misbehaviour_gives_a_classed_error_and_leaves_no_process() {
    let cases = [
        (
            json!({"act": "crash"}),
            "protocol_error",
            "the fake peer crashed",
        ),
        (
            json!({"act": "flood"}),
            "protocol_error",
            "over the limit of 64 MiB",
        ),
        (json!({"act": "babble"}), "protocol_error", ""),
        (
            json!({"text": " \n"}),
            "empty_response",
            "the reply was empty",
        ),
        (json!({"error": "HTTP 429"}), "rate_limited", "429"),
        (
            json!({"error": format!("Invalid API key {KEY}")}),
            "auth",
            "key [redacted]",
        ),
    ];
    let mut sandbox = sandbox();
    sandbox.set("SOME_API_KEY", KEY);
    for name in PROGRAMS {
        let peer = fake_peer(&sandbox, name, json!([]));
        for (mut rule, class, words) in cases.clone() {
            rule["child"] = json!(true);
            peer.script(&rule);
            let output = ask(&sandbox, name).exits(3).says(words).json();
            assert_eq!(
                json!([output["error"]["class"], output["text"]]),
                json!([class, null]),
                "{name} {rule}"
            );
            peer.wait_until_gone();
        }
        assert_eq!(peer.calls().len(), cases.len(), "a program is not retried");
    }
}

#[test]
fn noise_and_a_child_that_holds_the_pipe_do_not_cost_the_answer() {
    let sandbox = sandbox();
    for name in PROGRAMS {
        let peer = fake_peer(
            &sandbox,
            name,
            json!({"text": "Yes", "child": true, "noise": name != "script"}),
        );
        assert_eq!(ask(&sandbox, name).exits(0).json()["text"], "Yes");
        peer.wait_until_gone();
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_in_a_group_of_its_own_ends_with_an_agent_that_answered() {
    let sandbox = sandbox();
    let peer = fake_peer(&sandbox, "gemini", json!({"child": "detached"}));
    ask(&sandbox, "gemini").exits(0);
    peer.wait_until_gone();
}

#[test]
fn silence_meets_the_deadline() {
    let sandbox = sandbox();
    for name in PROGRAMS {
        let peer = fake_peer(&sandbox, name, json!({"act": "hang", "child": true}));
        let output = sandbox.gdd(&["ask", "--peer", name, "--timeout", "0.5", "Why?"]);
        output
            .exits(3)
            .says("no answer within 0.5 s")
            .says("[timeout]");
        peer.wait_until_gone();
    }
}

#[test]
fn no_peer_outlives_gdd_however_it_ends() {
    for signal in ["INT", "TERM", "HUP", "KILL"] {
        let sandbox = sandbox();
        let child = if cfg!(target_os = "linux") && signal != "KILL" {
            json!("detached")
        } else {
            json!(true)
        };
        let peer = fake_peer(&sandbox, "gemini", json!({"act": "hang", "child": child}));
        let running = sandbox.start(&["ask", "--peer", "gemini", "Why?"]);
        peer.wait_for_calls(1);
        #[cfg(unix)]
        if signal != "KILL" {
            running.signal(signal);
            running.finish().exits(3).says("interrupted");
            peer.wait_until_gone();
            assert_eq!(super::chain(&sandbox)[1]["error_class"], "cancelled");
            continue;
        }
        drop(running);
        peer.wait_until_gone();
    }
}

#[test]
fn a_cut_off_answer_is_shown_but_is_no_success() {
    let sandbox = sandbox();
    for name in ["gemini", "claude"] {
        fake_peer(&sandbox, name, json!({"text": "Half", "cut_off": true}));
        let output = ask(&sandbox, name).exits(3).says("cut off").json();
        assert_eq!(
            json!([output["text"], output["truncated"]]),
            json!(["Half", true])
        );
    }
}

#[test]
fn an_answer_cannot_drive_the_terminal() {
    let sandbox = sandbox();
    fake_peer(&sandbox, "script", json!("a\u{1b}[2Jb"));
    assert_eq!(
        sandbox.gdd(&["ask", "--peer", "script", "Why?"]).stdout,
        "a\\u{1b}[2Jb\n"
    );
}

#[test]
fn every_request_from_a_peer_is_answered_and_none_allows_a_write() {
    let sandbox = sandbox();
    sandbox.write("a.txt", "");
    let permission = |kind: &str, path: &str, options: &[&str]| {
        let options: Vec<Value> = options
            .iter()
            .map(|kind| json!({"kind": kind, "optionId": format!("id-{kind}")}))
            .collect();
        let tool = json!({"kind": kind, "locations": [{"path": sandbox.root().join(path)}]});
        // The same id as gdd's own pending request.
        json!({"id": 3, "method": "session/request_permission", "params": {"toolCall": tool, "options": options}})
    };
    let both = ["allow_once", "reject_once"];
    let peer = fake_peer(
        &sandbox,
        "copilot",
        json!({"send": [
            permission("edit", "a.txt", &both),
            permission("execute", "a.txt", &["allow_once", "reject_always"]),
            permission("edit", "a.txt", &["allow_once"]),
            permission("read", "../home", &both),
            permission("read", "a.txt", &both),
            {"id": "x", "method": "fs/write_text_file"},
        ]}),
    );
    ask(&sandbox, "copilot").exits(0);
    let replies = peer
        .messages()
        .into_iter()
        .filter(|it| it.get("method").is_none());
    let replies: Vec<Value> = replies
        .map(|it| json!([it["result"]["outcome"], it["error"]["code"]]))
        .collect();
    let chose = |id: &str| json!([{"outcome": "selected", "optionId": id}, null]);
    assert_eq!(
        replies,
        [
            chose("id-reject_once"),
            chose("id-reject_always"),
            json!([{"outcome": "cancelled"}, null]),
            chose("id-reject_once"),
            chose("id-allow_once"),
            json!([null, -32601]),
        ]
    );
}

#[test]
fn codex_is_sandboxed_and_has_gdds_servers_switched_off() {
    let sandbox = sandbox();
    let peer = fake_peer(&sandbox, "codex", json!({"usage": [12, 3]}));
    assert_eq!(
        ask(&sandbox, "codex:m").exits(0).json()["usage"]["input_tokens"],
        12
    );
    let thread = sent(&peer, "thread/start");
    assert_eq!(
        json!([thread["sandbox"], thread["approvalPolicy"], thread["model"]]),
        json!(["read-only", "never", "m"])
    );
    for name in ["gdd", "gsdreview"] {
        assert_eq!(thread["config"]["mcp_servers"][name]["enabled"], false);
    }
    assert!(peer.messages().iter().all(|it| it.get("jsonrpc").is_none()));
}

#[test]
fn cursor_and_claude_code_are_started_as_their_docs_say() {
    let sandbox = sandbox();
    let cursor = fake_peer(&sandbox, "cursor", json!([]));
    ask(&sandbox, "cursor:m").exits(0);
    let methods: Value = cursor
        .messages()
        .iter()
        .map(|it| it["method"].clone())
        .collect();
    assert_eq!(
        methods,
        json!([
            "initialize",
            "authenticate",
            "session/new",
            "session/set_mode",
            "session/prompt"
        ])
    );
    assert_eq!(sent(&cursor, "session/set_mode")["modeId"], "ask");
    assert_eq!(
        cursor.calls()[0]["arguments"],
        json!(["--model", "m", "acp"])
    );
    assert_ne!(cursor.calls()[0]["folder"], json!(sandbox.root()));

    let claude = fake_peer(&sandbox, "claude", json!({"usage": [12, 3]}));
    let output = ask(&sandbox, "claude").exits(0).json();
    assert_eq!(
        json!([output["model"], output["cost_usd"]]),
        json!(["fake-model", 0.25])
    );
    let arguments = claude.calls()[0]["arguments"].to_string();
    for guard in [
        r#""--tools","Read,Grep,Glob""#,
        "--strict-mcp-config",
        "--safe-mode",
        r#""--setting-sources","user""#,
        r#""--output-format","stream-json""#,
    ] {
        assert!(arguments.contains(guard), "{arguments}");
    }
    let environment = &claude.calls()[0]["environment"];
    assert_eq!(environment["CLAUDE_CODE_DISABLE_ATTACHMENTS"], "1");
    assert_eq!(environment["CLAUDE_CODE_MAX_RETRIES"], "2");
}

#[test]
fn an_app_servers_final_error_ends_the_call_without_an_end_of_turn() {
    let sandbox = sandbox();
    let error = |will_retry: bool| {
        let params = json!({"threadId": "s", "willRetry": will_retry, "error": {"message": "usage limit reached"}});
        json!({"method": "error", "params": params})
    };
    let peer = fake_peer(&sandbox, "codex", json!({"send": [error(true)]}));
    ask(&sandbox, "codex").exits(0);
    peer.script(&json!({"send": [error(false)], "act": "hang"}));
    ask(&sandbox, "codex")
        .exits(3)
        .says("usage limit reached [quota]");
    peer.wait_until_gone();
}

#[test]
fn cursors_error_in_its_text_is_no_answer() {
    let sandbox = sandbox();
    let cursor = fake_peer(
        &sandbox,
        "cursor",
        json!("Catch `Error: RetriableError` here."),
    );
    ask(&sandbox, "cursor").exits(0);
    for (text, class) in [
        (
            "Looks good.\n\nError: RetriableError: Connection stalled",
            "transient",
        ),
        ("\n\nError: NonRetriableError: Bad model", "protocol_error"),
        (
            "\n\nError: ActionRequiredError: You're out of usage.\n\nUpgrade.",
            "quota",
        ),
    ] {
        cursor.script(&json!(text));
        let output = ask(&sandbox, "cursor").exits(3).json();
        assert_eq!(
            json!([output["error"]["class"], output["text"]]),
            json!([class, null])
        );
    }
}

#[test]
fn a_cursor_that_waits_for_a_sign_in_is_not_logged_in() {
    let sandbox = sandbox();
    let cursor = fake_peer(
        &sandbox,
        "cursor",
        json!({"refuse": {"authenticate": null}}),
    );
    ask(&sandbox, "cursor")
        .exits(3)
        .says("[auth]")
        .says("cursor-agent login");
    cursor.wait_until_gone();
}

#[cfg(unix)]
#[test]
fn a_program_named_agent_is_cursor_only_if_cursor_installed_it() {
    let sandbox = sandbox();
    let agent = fake_peer(&sandbox, "agent", json!("Yes"));
    ask(&sandbox, "cursor").exits(3).says("not installed");
    assert!(agent.messages().is_empty());

    let real = sandbox.scratch("home/cursor-agent/versions/1/start");
    std::fs::create_dir_all(real.parent().unwrap()).unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_fake-peer"), &real).unwrap();
    std::fs::remove_file(sandbox.scratch("bin/agent")).unwrap();
    sandbox.install("agent", real);
    let matrix = sandbox.gdd(&["--json", "peers"]).exits(0).json();
    let row = &matrix["peers"][2];
    assert_eq!(
        json!([row["peer"], row["detected"]]),
        json!(["cursor", true])
    );
}

#[test]
fn opencode_may_read_the_project_and_its_usage_is_summed() {
    let sandbox = sandbox();
    let announce = |id: &str, kind: &str| {
        let update = json!({"sessionUpdate": "tool_call", "toolCallId": id, "kind": kind});
        json!({"method": "session/update", "params": {"sessionId": "s", "update": update}})
    };
    let permission = |id: &str, path: &str| {
        let tool = json!({"toolCallId": id, "kind": "other", "locations": [{"path": sandbox.scratch(path)}]});
        let options =
            ["allow_once", "reject_once"].map(|kind| json!({"kind": kind, "optionId": kind}));
        json!({"id": 0, "method": "session/request_permission", "params": {"toolCall": tool, "options": options}})
    };
    let text = json!({"sessionUpdate": "agent_message_chunk", "content": {"text": "Yes"}});
    let usage = json!({"inputTokens": 60, "cachedReadTokens": 30, "cachedWriteTokens": 10, "outputTokens": 5, "thoughtTokens": 15});
    let peer = fake_peer(
        &sandbox,
        "opencode",
        json!({"replay": [
            announce("a", "read"),
            announce("b", "edit"),
            permission("a", "project/a.txt"),
            permission("a", "home/a.txt"),
            permission("b", "project/a.txt"),
            permission("c", "project/a.txt"),
            {"method": "session/update", "params": {"sessionId": "s", "update": text}},
            {"result": {"stopReason": "end_turn", "usage": usage}},
        ]}),
    );
    assert_eq!(
        ask(&sandbox, "opencode").exits(0).json()["usage"],
        json!({"input_tokens": 100, "output_tokens": 20, "cached_tokens": 30})
    );
    let messages = peer.messages();
    let choices = messages
        .iter()
        .filter_map(|reply| reply["result"]["outcome"]["optionId"].as_str());
    assert_eq!(
        Vec::from_iter(choices),
        ["allow_once", "reject_once", "reject_once", "reject_once"]
    );
}

#[test]
fn a_users_variables_reach_that_program_alone_and_cannot_lift_a_guard() {
    let mut sandbox = sandbox();
    let variables = json!({"MODE": "quiet", "HOST": "${MY_HOST}:1", "SCRIPT_TOKEN": KEY, "GDD_INSIDE_PEER": ""});
    sandbox.user_config(&json!({"peers": {"script": {"kind": "command", "command": ["script"], "variables": variables}}}));
    let [script, other] = ["script", "other"].map(|name| fake_peer(&sandbox, name, json!(KEY)));
    ask(&sandbox, "script").exits(3).says("MY_HOST is not set");
    sandbox.set("MY_HOST", "box");
    assert_eq!(
        ask(&sandbox, "script").exits(0).json()["text"],
        "[redacted]"
    );
    let got = &script.calls()[0]["environment"];
    assert_eq!(
        json!([
            got["MODE"],
            got["HOST"],
            got["SCRIPT_TOKEN"],
            got["GDD_INSIDE_PEER"]
        ]),
        json!(["quiet", "box:1", KEY, "1"])
    );
    ask(&sandbox, "other").exits(0);
    assert_eq!(other.calls()[0]["environment"]["MODE"], Value::Null);

    sandbox.user_config(
        &json!({"peers": {"opencode": {"variables": {"OPENCODE_CONFIG_CONTENT": "{}"}}}}),
    );
    ask(&sandbox, "opencode")
        .exits(2)
        .says("gdd sets OPENCODE_CONFIG_CONTENT itself");
}

#[test]
fn a_named_model_reaches_a_users_own_program_or_is_refused() {
    let sandbox = sandbox();
    sandbox.user_config(&json!({"peers": {
        "agent": {"kind": "acp", "command": ["agent", "--acp"]},
        "llm": {"kind": "command", "command": ["llm", "-m", "{model}"]},
    }}));
    let [agent, llm, plain] =
        ["agent", "llm", "plain"].map(|name| fake_peer(&sandbox, name, json!([])));
    ask(&sandbox, "agent:m").exits(0);
    assert_eq!(sent(&agent, "session/set_model")["modelId"], "m");
    ask(&sandbox, "llm:m").exits(0);
    assert_eq!(llm.calls()[0]["arguments"], json!(["-m", "m"]));
    ask(&sandbox, "llm").exits(3).says("llm:MODEL");
    ask(&sandbox, "plain:m")
        .exits(3)
        .says("put {model} in `peers.plain.command`");
    assert!(plain.calls().is_empty());
}

#[test]
fn a_gdd_that_a_peer_started_asks_no_one() {
    let sandbox = sandbox();
    let gdd = env!("CARGO_BIN_EXE_gdd-under-test");
    sandbox.user_config(&json!({"peers": {"outer": {"kind": "command", "command": [gdd, "ask", "--peer", "inner", "-"]}}}));
    let inner = fake_peer(&sandbox, "inner", json!([]));
    ask(&sandbox, "outer").exits(3).says("started by a peer");
    assert!(inner.calls().is_empty());
}

#[test]
fn a_repository_cannot_supply_the_program() {
    let mut sandbox = sandbox();
    let name = format!("codex{}", std::env::consts::EXE_SUFFIX);
    std::fs::copy(env!("CARGO_BIN_EXE_fake-peer"), sandbox.root().join(name)).unwrap();
    sandbox.set("PATH", std::env::join_paths([".", ""]).unwrap());
    ask(&sandbox, "codex").exits(3).says("not installed");
}

#[cfg(windows)]
#[test]
fn a_cmd_shim_is_found_and_started() {
    let sandbox = sandbox();
    sandbox.write("../bin/shim.cmd", "@echo Because.\r\n");
    sandbox.user_config(&json!({"peers": {"shim": {"kind": "command", "command": ["shim"]}}}));
    assert_eq!(
        ask(&sandbox, "shim").exits(0).json()["text"],
        "Because.\r\n"
    );
}
