//! Files as people and Windows save them: each reads like the clean one, or the cause is named.

use gdd_tests::Sandbox;
use serde_json::json;

use crate::{fake_peer, sandbox};

const SETTINGS: &str = ".planning/config.json";
const OWN_SETTINGS: &str = "../home/.config/gdd/config.json";
const ALLOWLIST: &str = ".design/config.json";
const BUDGET: &str = ".design/budget.json";
const CHAIN: &str = ".design/gep/events.jsonl";
const AGENT: &str = "---\nname: verifier\ndescription: Checks marées\ndefault-tier: haiku\n---\n";
const CARD: &str = "---\nid: user-card\ntype: peer-card\ntarget: user\n\
    created: 2026-03-01T08:00:00Z\nupdated: 2026-03-01T08:00:00Z\n---\n\
    <!-- BEGIN MANAGED: tone -->\n## Tone\nCafé.\n<!-- END MANAGED: tone -->\n";
const DIFF: &str = "--- a/tide.txt\n+++ b/tide.txt\n@@ -1,2 +1,2 @@\n high\n-slack\n+marée\n";

fn gdd(project: &Sandbox, line: &str) -> gdd_tests::Output {
    project.gdd(&line.split(' ').collect::<Vec<_>>())
}

fn forms(text: &str) -> [(&'static str, Vec<u8>); 6] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect();
    [
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("CRLF", text.replace('\n', "\r\n").into()),
        ("UTF-16 from PowerShell", utf16(u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(u16::to_be_bytes)),
        ("blank lines", format!("\n\n{text}\n\n").into()),
        ("no last newline", text.trim_end().into()),
    ]
}

/// Each form of the file makes the command print `result`, which it does not without the file.
#[track_caller]
fn reads_alike(project: &Sandbox, path: &str, text: &str, line: &str, result: &str) {
    assert!(!gdd(project, line).to_string().contains(result), "{path}");
    for (form, bytes) in forms(text) {
        project.write(path, bytes);
        let output = gdd(project, line).to_string();
        assert!(output.contains(result), "{path} with {form}\n{output}");
    }
}

#[test]
fn settings_read_alike_in_every_form() {
    let project = sandbox();
    project.write("new.txt", "new\n");
    project.git(&["add", "new.txt"]);
    let no_gate = "{\n\"review\": {\"enabled\": false}\n}\n";
    reads_alike(&project, SETTINGS, no_gate, "gate", "exit 0");
    let own = "{\n\"peers\": {\"mine\": {\"kind\": \"command\", \"command\": [\"git\"]}}\n}\n";
    reads_alike(&project, OWN_SETTINGS, own, "peers --all", "mine");
    let enabled = "{\n\"peer_cli\": {\"enabled_peers\": [\"Codex\"]}\n}\n";
    fake_peer(&project, "codex", json!("Hello."));
    reads_alike(
        &project,
        ALLOWLIST,
        enabled,
        "ask --role execute Hi",
        "Hello.",
    );
}

#[test]
fn routing_files_read_alike_in_every_form() {
    let (project, route) = (sandbox(), "route verifier --dry-run");
    let in_capitals = AGENT
        .replace("name", "Name")
        .replace("default-tier", "Default-Tier");
    for text in [AGENT, &in_capitals] {
        project.write("agents/Verifier.MD", "");
        reads_alike(&project, "agents/Verifier.MD", text, route, "haiku");
    }
    let budget = "{\n\"tier_overrides\": {\"Verifier\": \"Opus\"}\n}\n";
    reads_alike(&project, BUDGET, budget, route, "opus");
    let posterior = include_str!("../../crates/bandit/tests/fixtures/posterior.json");
    let path = ".design/telemetry/posterior.json";
    reads_alike(
        &project,
        path,
        posterior,
        "bandit status --json",
        "\"alpha\"",
    );
}

#[test]
fn cards_and_their_inputs_read_alike_in_every_form() {
    let (project, prompt) = (sandbox(), "cards derive --print-prompt");
    let learning = "{\"id\": \"l1\", \"insight\": \"Thé first.\", \"confidence\": 0.9}\n";
    let path = ".orchestrator/metrics/learnings.jsonl";
    reads_alike(&project, path, learning, prompt, "Thé first.");
    reads_alike(
        &project,
        ".orchestrator/peers/USER.md",
        CARD,
        prompt,
        "Café.",
    );
    let reply = "```diff\n# target: user\n## Tone\nCrème.\n```\n";
    let apply = "cards apply --dry-run --from ../reply.md";
    reads_alike(&project, "../reply.md", reply, apply, "+Crème.");
    let steering = "Dialectic:\n  Budget_Tokens: 7\n";
    reads_alike(&project, "AGENTS.md", steering, prompt, "budget is 7");
}

#[test]
fn a_diff_means_the_same_in_every_form() {
    for (form, bytes) in forms(DIFF) {
        let project = sandbox();
        project.user_config(&json!({"trust_script_verdicts": true}));
        project.write("tide.txt", "high\nslack\n");
        project.write("../saved.diff", bytes);
        let review = gdd(&project, "review --wait 0 --diff ../saved.diff --json").exits(3);
        let id = review.json()["review_id"].as_str().unwrap().to_owned();
        project.gdd(&["reviews", "approve", &id]).exits(0);
        project.gdd(&["reviews", "apply", &id]).exits(0);
        assert_eq!(project.read("tide.txt"), "high\nmarée\n", "{form}");
    }
}

#[test]
fn the_chain_reads_alike_except_in_utf16_which_is_refused_untouched() {
    let project = sandbox();
    let append = "events append --agent a --outcome pass --summary marée";
    gdd(&project, append).exits(0);
    gdd(&project, append).exits(0);
    for (form, bytes) in forms(&project.read(CHAIN)) {
        project.write(CHAIN, &bytes);
        if form.contains("UTF-16") {
            gdd(&project, append)
                .exits(2)
                .says("save the file as UTF-8");
            assert_eq!(std::fs::read(project.root().join(CHAIN)).unwrap(), bytes);
        } else {
            gdd(&project, append).exits(0);
            let report = gdd(&project, "events verify --json").exits(0).json();
            assert_eq!(report["linked"], 3, "{form}");
        }
    }
}

#[test]
fn a_setting_that_would_be_ignored_is_reported() {
    let review = "review --wait 0 --no-diff --intent A --description B";
    #[rustfmt::skip]
    let cases = [
        (SETTINGS, r#"{"Review": {"Max_Rounds": 2}}"#, review, "`Review` must be spelt `review`"),
        (SETTINGS, r#"{"review": {"maxRounds": 2}}"#, review, "must be spelt `max_rounds`"),
        (SETTINGS, r#"{"review": {"excludes": []}}"#, review, "must be spelt `exclude`"),
        (SETTINGS, r#"{"review.by": "human"}"#, review, r#"nested, as in {"review": {"by": …}}"#),
        (SETTINGS, r#"{"review": {"by": "human"}, "review": {}}"#, review, "`review` is given twice"),
        (SETTINGS, r#"{"review": {"fail_mode": "Closed"}}"#, "gate", "expected `closed` or `open`"),
        (ALLOWLIST, r#"{"peer_cli": {"Enabled_Peers": []}}"#, "peers", "spelt `enabled_peers`"),
        (ALLOWLIST, r#"{"a": 1, "a": 2}"#, "peers enable codex", "`a` is given twice"),
        (OWN_SETTINGS, r#"{"Peers": {}}"#, "peers", "must be spelt `peers`"),
        (OWN_SETTINGS, r#"{"trust-script-verdicts": true}"#, review, "spelt `trust_script_verdicts`"),
        (BUDGET, r#"{"Adaptive_Mode": "full"}"#, "route a --dry-run", "spelt `adaptive_mode`"),
    ];
    for (path, text, line, cause) in cases {
        let project = sandbox();
        project.write("new.txt", "new\n");
        project.git(&["add", "new.txt"]);
        project.write(path, text);
        gdd(&project, line).says(cause);
        assert_eq!(project.read(path), text);
    }
}

#[test]
fn the_keys_of_other_tools_are_let_be() {
    let project = sandbox();
    let text = r#"{"//": 1, "//": 2, "Mode": "yolo", "review": {"models": {}, "by": "human"}}"#;
    project.write(SETTINGS, text);
    let output = gdd(
        &project,
        "review --wait 0 --no-diff --intent A --description B",
    )
    .exits(3);
    assert!(!output.stderr.contains("config.json"), "{output}");
}

#[test]
fn a_folder_may_have_accents_and_spaces() {
    let project = sandbox();
    let approval = json!({"verdict": "approved", "summary": "Sound.", "findings": []});
    fake_peer(&project, "codex", json!({"text": approval}));
    let folder = "../Mes Données (été) [1] #2 100%";
    project.write(&format!("{folder}/dépôt à part/marée haute.txt"), "high\n");
    let git = |arguments: &[&str]| project.git(&[&["-C", folder], arguments].concat());
    let gdd = |line: &str| {
        let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
        project.run(command.current_dir(project.root().join(folder)), b"")
    };
    git(&["init", "-q", "--template="]);
    git(&["add", "-A"]);
    gdd("gate").exits(1);
    let review = gdd("review --by codex --json").exits(0).json();
    assert_eq!(review["files"][0]["path"], "dépôt à part/marée haute.txt");
    gdd("gate").exits(0);
    gdd("events list").exits(0).prints("approved");
    assert_eq!(git(&["ls-files", "--others", "--exclude-standard"]), "");
}
