//! `gdd doctor` and `gdd completions`.

use super::*;

#[test]
fn the_doctor_names_each_fault_and_writes_nothing() {
    for (file, content, check, fix) in [
        (".planning/config.json", "{", "settings", "mend that file"),
        (
            ".planning/config.json",
            r#"{"review": {"by": "codex"}}"#,
            "review.by",
            "enable a peer",
        ),
        (
            "../home/.config/gdd/config.json",
            r#"{"enabled_peers": ["codex"]}"#,
            "peer codex",
            "npm install",
        ),
        (
            ".design/telemetry/posterior.json",
            "[",
            "bandit",
            "gdd bandit reset",
        ),
        (
            ".orchestrator/peers/USER.md",
            "No front matter",
            "cards",
            "gdd cards show",
        ),
    ] {
        let sandbox = project();
        assert_eq!(diagnosis(&sandbox, "hook", 0)["fix"], "gdd init --hook");
        sandbox.write(file, content);
        let before = everything(&sandbox);
        let found = diagnosis(&sandbox, check, 1);
        assert!(found["fix"].as_str().unwrap().contains(fix), "{found}");
        assert_unchanged(&sandbox, &before);
    }
}

#[test]
fn the_doctor_sees_a_damaged_or_tracked_database_and_a_broken_chain() {
    let sandbox = project();
    for outcome in ["first", "second"] {
        gdd(
            &sandbox,
            &["events", "append", "--agent", "a", "--outcome", outcome],
        )
        .exits(0);
    }
    assert_eq!(
        diagnosis(&sandbox, "events", 0)["detail"],
        "2 in an intact chain"
    );
    let (chain, database) = (
        ".design/gep/events.jsonl",
        ".planning/codex_review_broker.sqlite3",
    );
    sandbox.write(chain, sandbox.read(chain).replace("first", "other"));
    assert_eq!(diagnosis(&sandbox, "events", 1)["status"], "fault");
    sandbox.write(
        database,
        "not a database, though long enough to be taken for one",
    );
    assert_eq!(diagnosis(&sandbox, "reviews", 1)["status"], "fault");
    sandbox.git(&["add", "-f", database]);
    assert_eq!(
        diagnosis(&sandbox, "reviews", 1)["fix"],
        format!("git rm --cached {database}")
    );
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let sandbox = crate::sandbox();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        sandbox
            .gdd(&["completions", shell])
            .exits(0)
            .prints("doctor")
            .prints("dry-run");
    }
}

#[test]
fn the_doctor_reads_the_gates_settings_as_the_gate_does() {
    let sandbox = project();
    let config = ".planning/config.json";
    sandbox.write(config, r#"{"review": {"fail_mode": "opne"}}"#);
    assert_eq!(diagnosis(&sandbox, "gate", 1)["status"], "fault");
    sandbox.write(config, r#"{"review": {"enabled": false}}"#);
    sandbox.commit("Switch it off");
    sandbox.write(config, "{}");
    assert_eq!(diagnosis(&sandbox, "gate", 0)["status"], "off");
}
