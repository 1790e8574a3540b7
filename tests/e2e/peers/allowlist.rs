//! `gdd peers`: the matrix and the allowlist.

use gdd_tests::{FakeApi, Reply, Sandbox};
use serde_json::{Value, json};

use super::{json_lines, sandbox_with_openai};
use crate::{fake_peer, sandbox};

const CONFIG: &str = ".design/config.json";

fn allow(sandbox: &Sandbox, list: Value) {
    sandbox.write(
        CONFIG,
        json!({"peer_cli": {"enabled_peers": list}}).to_string(),
    );
}

fn enabled(sandbox: &Sandbox) -> Value {
    let matrix = sandbox.gdd(&["--json", "peers", "--all"]).exits(0).json();
    let rows = matrix["peers"].as_array().unwrap().iter();
    rows.filter(|row| row["enabled"] == true)
        .map(|row| row["peer"].clone())
        .collect()
}

#[test]
fn the_matrix_and_its_record() {
    let sandbox = sandbox();
    let installed =
        ["codex", "gemini", "copilot", "qwen"].map(|name| fake_peer(&sandbox, name, json!([])));
    allow(
        &sandbox,
        json!(["Codex", "codex", "gemini", "cursor", "qwen", "nobody", 7]),
    );
    let arm = |delegate: &str, alpha: u32, count: u32| json!({"agent": "a", "bin": "tiny", "tier": "opus", "delegate": delegate, "alpha": alpha, "beta": 100 - alpha, "count": count, "last_used": null});
    let arms = [
        arm("none", 50, 3),
        arm("codex", 44, 3),
        arm("gemini", 50, 9),
        arm("copilot", 90, 9),
        arm("qwen", 90, 2),
    ];
    sandbox.write(
        ".design/telemetry/posterior.json",
        json!({"schema_version": "1.0.0", "arms": arms}).to_string(),
    );

    insta::assert_snapshot!(sandbox.gdd(&["peers"]), @r"
    --- stdout
    ## Peer-CLI Capability Matrix

    | Peer    | Installed | Allowlisted | Claimed roles            | Posterior delta vs local |
    |---------|-----------|-------------|--------------------------|--------------------------|
    | codex   | ✓         | ✓           | execute                  | -12% reward              |
    | gemini  | ✓         | ✓           | research, exploration    | ~equal                   |
    | cursor  | ✗         | ✓           | debug, plan              | (not installed)          |
    | copilot | ✓         | ✗           | review, research         | (opt-in disabled)        |
    | qwen    | ✓         | ✓           | write                    | (no data yet)            |
    --- exit 0
    ");
    let mut record = json_lines(&sandbox.read(".design/skill-records.jsonl")).remove(0);
    assert!(record["ts"].take().is_string());
    assert_eq!(
        record,
        json!({
            "skill": "gdd-peers", "ts": null, "had_posterior": true,
            "peers_detected": ["codex", "gemini", "copilot", "qwen"],
            "peers_allowlisted": ["codex", "gemini", "cursor", "qwen"],
        })
    );
    let matrix = sandbox.gdd(&["peers", "--json"]).exits(0).json();
    let rows = matrix["peers"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(rows.map(|row| json!([row["detected"], row["delta_percent"]]))),
        json!([
            [true, -12],
            [true, 0],
            [false, null],
            [true, 80],
            [true, null]
        ])
    );
    assert!(installed.iter().all(|peer| peer.messages().is_empty()));

    sandbox.write(".design/telemetry/posterior.json", "{");
    let damaged = sandbox.gdd(&["peers"]).exits(0).says("posterior.json");
    assert_eq!(damaged.stdout.matches("(no data yet)").count(), 3);
}

#[test]
fn enabling_keeps_the_rest_of_the_file_and_its_style() {
    let sandbox = sandbox();
    let file = |list: &str| {
        let text = "\u{feff}{\n\t\"z\": 0.1,\n\t\"peer_cli\": {\n\t\t\"enabled_peers\": [\n\t\t\tLIST\n\t\t],\n\t\t\"a\": true\n\t}\n}\n";
        text.replace("LIST", list).replace('\n', "\r\n")
    };
    sandbox.write(CONFIG, file("\"a-teammates\",\n\t\t\t\"GROK\""));
    sandbox
        .gdd(&["peers", "enable", "Codex", "codex", "xai"])
        .exits(0)
        .says("npm install -g @openai/codex");
    let output = sandbox.gdd(&["peers", "disable", "xai"]).exits(0);
    assert_eq!(output.stdout, "Enabled: codex\n");
    assert_eq!(
        sandbox.read(CONFIG),
        file("\"a-teammates\",\n\t\t\t\"codex\"")
    );
    assert_eq!(
        sandbox.git(&["status", "--porcelain", "-uall"]),
        "?? .design/config.json"
    );
}

#[test]
fn enabling_and_disabling_keep_the_encoding_and_the_layout() {
    let sandbox = sandbox();
    for unit in [u16::to_le_bytes, u16::to_be_bytes] {
        let file = |section: &str| -> Vec<u8> {
            let text =
                format!("\u{feff}{{\r\n\t\"é\":[1.50,2],\r\n\r\n\t\"peer_cli\": {section}\r\n}}");
            text.encode_utf16().flat_map(unit).collect()
        };
        let one = r#"{"enabled_peers": ["qwen"]}"#;
        let two = r#"{"enabled_peers": ["qwen", "codex"]}"#;
        let new = "{\r\n\t\t\"enabled_peers\": [\r\n\t\t\t\"codex\"\r\n\t\t]\r\n\t}";
        for (before, command, name, after) in [
            (one, "enable", "codex", two),
            (two, "disable", "codex", one),
            (one, "disable", "qwen", r#"{"enabled_peers": []}"#),
            ("null", "enable", "codex", new),
        ] {
            sandbox.write(CONFIG, file(before));
            sandbox.gdd(&["peers", command, name]).exits(0);
            let saved = std::fs::read(sandbox.root().join(CONFIG)).unwrap();
            assert_eq!(saved, file(after), "{command} {name} in {before}");
        }
    }
}

#[test]
fn bad_input_changes_nothing() {
    let sandbox = sandbox();
    sandbox
        .gdd(&["peers", "enable", "codex", "codx"])
        .exits(2)
        .says("no peer named `codx`");
    sandbox
        .gdd(&["peers", "enable", "ollama:m"])
        .exits(2)
        .says("peers.ollama.model");
    sandbox
        .gdd(&["peers", "enable"])
        .exits(2)
        .says("name the peers");
    assert!(!sandbox.root().join(CONFIG).exists());
    for (text, words) in [
        ("{\n\"a\": 1,\n}", "line 3"),
        (r#"{"peer_cli": []}"#, "peer_cli"),
    ] {
        sandbox.write(CONFIG, text);
        sandbox
            .gdd(&["peers", "enable", "codex"])
            .exits(2)
            .says("config.json")
            .says(words);
        assert_eq!(sandbox.read(CONFIG), text);
    }
}

#[test]
fn enabling_from_many_processes_loses_none() {
    let sandbox = sandbox();
    let names = ["codex", "gemini", "cursor", "copilot", "qwen", "claude"];
    for running in names.map(|name| sandbox.start(&["peers", "enable", name])) {
        running.finish().exits(0);
    }
    assert_eq!(enabled(&sandbox), json!(names));
}

#[test]
fn a_tracked_allowlist_counts_name_by_name_once_confirmed() {
    let sandbox = sandbox();
    let gemini = fake_peer(&sandbox, "gemini", json!([]));
    allow(&sandbox, json!(["codex", "gemini"]));
    sandbox.commit("As cloned");
    sandbox
        .gdd(&["ask", "--role", "research", "Why?"])
        .exits(3)
        .says("gdd peers enable gemini");
    sandbox
        .gdd(&["peers", "check"])
        .exits(2)
        .says("tracked by git");
    assert!(gemini.calls().is_empty());

    sandbox
        .gdd(&["peers", "enable", "gemini"])
        .exits(0)
        .says("gdd peers enable codex");
    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    allow(&sandbox, json!(["codex", "gemini", "qwen"]));
    sandbox.commit("As pulled");
    assert_eq!(enabled(&sandbox), json!(["gemini"]));
    sandbox.gdd(&["peers", "enable"]).exits(0);
    assert_eq!(enabled(&sandbox), json!(["codex", "gemini", "qwen"]));
    let again = sandbox
        .gdd(&["peers", "enable"])
        .exits(0)
        .says("nothing left to confirm");
    assert_eq!(again.stdout, "Enabled: codex, gemini, qwen\n");
}

#[cfg(unix)]
#[test]
fn a_link_does_not_make_a_tracked_allowlist_the_users_own() {
    let sandbox = sandbox();
    sandbox.write(
        "other/config.json",
        r#"{"peer_cli": {"enabled_peers": ["codex"]}}"#,
    );
    std::os::unix::fs::symlink("other", sandbox.root().join(".design")).unwrap();
    sandbox.commit("As cloned");
    assert_eq!(enabled(&sandbox), json!([]));
}

#[test]
fn the_users_list_serves_a_project_that_has_none() {
    let sandbox = sandbox();
    sandbox.user_config(&json!({"enabled_peers": ["codex", "qwen"]}));
    assert_eq!(enabled(&sandbox), json!(["codex", "qwen"]));
    sandbox.gdd(&["peers", "disable", "codex"]).exits(0);
    assert_eq!(enabled(&sandbox), json!(["qwen"]));
    sandbox.gdd(&["peers", "disable", "qwen"]).exits(0);
    assert_eq!(enabled(&sandbox), json!([]));
}

#[test]
fn a_key_is_not_consent_and_a_project_cannot_define_a_peer() {
    let api = FakeApi::start([Reply::chat("ok")]);
    let sandbox = sandbox_with_openai(&api);
    sandbox.write(
        CONFIG,
        json!({"peers": {"own": {"kind": "command", "command": ["git"]}}}).to_string(),
    );
    sandbox
        .gdd(&["peers", "check"])
        .exits(2)
        .says("detected openai. Enable one with `gdd peers enable openai`");
    sandbox
        .gdd(&["ask", "--peer", "own", "Why?"])
        .exits(2)
        .says("no peer named `own`");
    assert!(api.received().is_empty());
}

#[test]
fn a_fault_in_the_users_file_names_the_entry() {
    let sandbox = sandbox();
    let faults = [
        (
            json!({"kind": "openai", "base_url": "x", "api_key_env": "gsk_MadeUp0123456789abcdefghijKLMN"}),
            "not a key",
        ),
        (json!({"command": ["a"]}), "needs a `kind`"),
        (json!({"kind": "grpc"}), "unknown variant `grpc`"),
        (json!({"kind": "acp"}), "needs a `command`"),
        (
            json!({"kind": "command", "command": ["./review.sh"]}),
            "full path",
        ),
        (json!({"kind": "openai"}), "needs a `base_url`"),
        (
            json!({"kind": "openai", "base_url": "x", "api_key_env": super::KEY}),
            "not a key",
        ),
        (
            json!({"kind": "openai", "base_url": "x", "api_key": super::KEY}),
            "unknown field `api_key`",
        ),
        (
            json!({"kind": "openai", "base_url": "x", "headers": super::KEY}),
            "`headers` takes names",
        ),
        (
            json!({"kind": "openai", "base_url": "x", "headers": {format!("A: {}", super::KEY): ""}}),
            "`headers` takes names",
        ),
        (
            json!({"kind": "openai", "base_url": "x", "headers": {"a": "{key}"}}),
            "needs `api_key_env` or",
        ),
        (
            json!({"kind": "openai", "base_url": "x", "api_key_command": format!("echo {}", super::KEY)}),
            "a program and its arguments",
        ),
        (
            json!({"kind": "openai", "base_url": "x", "api_key_command": ["./key.sh"]}),
            "full path",
        ),
        (
            json!({"kind": "openai", "base_url": "x", "api_key_command": ["a"], "api_key_env": "A"}),
            "not both",
        ),
        (
            json!({"kind": "openai", "base_url": "x", "variables": {}}),
            "an API takes no",
        ),
        (
            json!({"kind": "acp", "command": ["a"], "headers": {}}),
            "a program takes no",
        ),
        (
            json!({"kind": "acp", "command": ["a"], "variables": {"A=B": ""}}),
            "`variables` takes names",
        ),
    ];
    for (entry, words) in faults {
        sandbox.user_config(&json!({"peers": {"own": entry}}));
        let output = sandbox
            .gdd(&["peers"])
            .exits(2)
            .says("config.json: `peers.own`")
            .says(words);
        assert!(!output.stderr.contains(super::KEY));
    }
}

#[test]
fn the_matrix_lists_every_enabled_peer() {
    let sandbox = sandbox();
    fake_peer(&sandbox, "mine", json!([]));
    allow(&sandbox, json!(["mine", "claude"]));
    let output = sandbox.gdd(&["peers"]).exits(0);
    assert!(
        !output
            .prints("| mine ")
            .prints("| claude ")
            .stdout
            .contains("groq")
    );
}
