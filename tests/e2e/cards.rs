use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use gdd_tests::{Output, Sandbox};
use serde_json::{Value, json};

use crate::{fake_peer, sandbox};

const USER: &str = ".orchestrator/peers/USER.md";
const PENDING: &str = ".orchestrator/dialectic-pending.md";
const FIXTURES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../crates/peer-cards/tests/fixtures"
);

fn reply(sections: &str) -> String {
    format!("````diff\n# target: user\n{sections}\n````\n")
}

fn apply(project: &Sandbox, reply: &str, flags: &[&str]) -> Output {
    project.run(
        project
            .command(&["cards", "apply", "--from", "-"])
            .args(flags),
        reply.as_bytes(),
    )
}

#[test]
fn every_merge_case_passes_and_a_second_apply_changes_nothing() {
    let cases: Vec<_> = fs::read_dir(Path::new(FIXTURES).join("merge"))
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    assert_eq!(cases.len(), 14);
    for case in cases {
        let read = |name: &str| fs::read_to_string(case.join(name)).unwrap();
        let expect: Value = serde_json::from_str(&read("expect.json")).unwrap();
        let strings = |key: &str| {
            expect[key]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it.as_str().unwrap())
        };
        let path = format!(
            ".orchestrator/peers/{}.md",
            expect["target"].as_str().unwrap().to_uppercase()
        );
        let project = sandbox();
        project.write(&path, read("card.md"));
        let run = || {
            let output = project.gdd(&[
                "cards",
                "apply",
                "--json",
                "--from",
                case.join("reply.md").to_str().unwrap(),
            ]);
            (
                output.exits(i32::from(expect["status"] != "ok")).json(),
                project.read(&path),
            )
        };

        let (result, card) = run();
        let kinds: BTreeSet<_> = result["conflicts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["type"].as_str())
            .collect();
        assert_eq!(
            (&result["status"], &json!(kinds)),
            (&expect["status"], &expect["conflicts"]),
            "{case:?}"
        );
        assert_eq!(card == read("card.md"), expect["unchanged"], "{case:?}");
        assert!(
            strings("must_contain").all(|text| card.contains(text)),
            "{case:?}:\n{card}"
        );
        assert!(
            !strings("must_not_contain").any(|text| card.contains(text)),
            "{case:?}:\n{card}"
        );
        assert_eq!(run().1, card, "{case:?}");
    }
}

#[test]
fn an_agent_can_be_the_deriver_in_a_new_project() {
    let project = sandbox();
    assert_eq!(project.gdd(&["cards"]).exits(0).stdout, "No cards yet.\n");
    assert_eq!(
        project.gdd(&["cards", "derive", "--json"]).exits(0).json()["status"],
        "empty-input"
    );

    let learn = || {
        project
            .gdd(&[
                "cards",
                "learn",
                "Wants short subjects.",
                "--id",
                "note-1",
                "--json",
            ])
            .exits(0)
            .json()
    };
    assert_eq!([&learn()["recorded"], &learn()["recorded"]], [true, false]);
    let prompt = project
        .gdd(&["cards", "derive", "--print-prompt"])
        .exits(0)
        .stdout;
    assert!(prompt.contains("\"insight\":\"Wants short subjects.\""));

    let answer = reply("## Commits\n- Short \x1b[2Jsubjects.\n## Sources\n- From note-1.");
    let preview = apply(&project, &answer, &["--dry-run"])
        .exits(0)
        .says("learning-id-in-section");
    assert!(preview.stdout.contains("+- Short \\u{1b}[2Jsubjects.\n"));
    assert!(!project.root().join(USER).exists());
    apply(&project, &answer, &[]).exits(0);
    assert_eq!(
        project.gdd(&["cards", "show"]).exits(0).stdout,
        format!(
            "{USER} (updated less than a day ago)\n\n## Commits\n- Short \\u{{1b}}[2Jsubjects.\n\n\
             Id      Confidence  Type        Learning\nnote-1  0.90        convention  Wants short subjects.\n"
        )
    );
    assert_eq!(
        project.git(&["status", "--porcelain", "-uall"]),
        format!("?? {USER}")
    );
}

#[test]
fn racing_processes_lose_and_repeat_no_section() {
    let project = sandbox();
    for n in 0..4 {
        project.write(
            &format!("{n}.md"),
            reply(&format!("## Shared\n- All.\n## Own {n}\n- One.")),
        );
    }
    let running: Vec<_> = (0..8)
        .map(|n| project.start(&["cards", "apply", "--from", &format!("{}.md", n % 4)]))
        .collect();
    for process in running {
        process.finish().exits(0);
    }
    let card = project.read(USER);
    let mut headings: Vec<_> = card
        .lines()
        .filter(|line| line.starts_with("## "))
        .collect();
    headings.sort_unstable();
    assert_eq!(
        headings,
        ["## Own 0", "## Own 1", "## Own 2", "## Own 3", "## Shared"]
    );
}

#[test]
fn show_reports_stale_and_invalid_cards() {
    let project = sandbox();
    project.write(USER, "Only prose.\n");
    let old = "id: a1\ntype: peer-card\ntarget: agent\ncreated: 2020-01-01T00:00:00Z\nupdated: 2020-01-01T00:00:00Z";
    project.write(
        ".orchestrator/peers/AGENT.md",
        format!("---\n{old}\n---\nLint first.\n"),
    );
    let text = project
        .gdd(&["cards", "show"])
        .exits(0)
        .says("invalid-frontmatter")
        .stdout;
    assert!(
        text.contains(
            "(invalid)

Only prose."
        ) && text.contains("(stale: updated")
    );
    let shown = project.gdd(&["cards", "show", "--json"]).exits(0).json();
    assert_eq!(
        [&shown["cards"][0]["stale"], &shown["cards"][1]["stale"]],
        [false, true]
    );
}

#[test]
fn show_pages_the_learnings_in_force_most_confident_first() {
    let project = sandbox();
    let rows = [
        json!({"insight": "Unsure.", "confidence": 0.2}),
        json!({"insight": "Expired.", "confidence": 1, "expires_at": "2020-01-01T00:00:00Z"}),
        json!({"insight": "Sure.\u{1b}[2J", "confidence": 0.95, "type": "anti-pattern"}),
        json!({}),
    ];
    let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
    project.write(".orchestrator/metrics/learnings.jsonl", lines + "{torn");

    let shown = project.gdd(&["cards"]).exits(0).says("skipped line 5");
    assert_eq!(
        shown.stdout,
        "No cards yet.\n\n\
         Id  Confidence  Type          Learning\n\
         -   0.95        anti-pattern  Sure.\\u{1b}[2J\n\
         -   0.20        -             Unsure.\n\
         -   -           -             -\n"
    );
    project
        .gdd(&["cards", "show", "--limit", "1"])
        .says("--offset 1");
    let page = project
        .gdd(&["cards", "show", "--json", "--limit", "1", "--offset", "1"])
        .json();
    assert_eq!(
        json!([page["learnings"], page["total"]]),
        json!([[rows[0]], 3])
    );
}

#[test]
fn refusals_name_the_next_step() {
    let project = sandbox();
    project
        .gdd(&["cards", "apply"])
        .exits(2)
        .says("gdd cards derive");
    project
        .gdd(&["cards", "learn", "x", "--confidence", "90"])
        .exits(2)
        .says("from 0 to 1");
    project.gdd(&["cards", "learn", "x"]).exits(0);
    let over = project
        .gdd(&["cards", "derive", "--budget-tokens", "10", "--json"])
        .exits(2)
        .says("--budget-tokens")
        .json();
    assert_eq!(
        (&over["status"], &over["budget"]),
        (&json!("budget-exceeded"), &json!(10))
    );
    project.write("CLAUDE.md", "dialectic:\n  model: huge\n");
    project
        .gdd(&["cards", "derive"])
        .exits(2)
        .says("unknown-model");
    apply(&project, "No block here.", &[])
        .exits(0)
        .says("holds no `diff` block");
}

/// A project with one learning, and an enabled peer that follows `rules`.
fn with_deriver(rules: Value) -> (Sandbox, gdd_tests::FakePeer) {
    let project = sandbox();
    project.user_config(&json!({"enabled_peers": ["codex", "gemini"]}));
    let peer = fake_peer(&project, "gemini", rules);
    project
        .gdd(&["cards", "learn", "Wants short subjects."])
        .exits(0);
    (project, peer)
}

#[test]
fn a_derived_proposal_is_previewed_and_applied_with_one_call() {
    let (project, peer) =
        with_deriver(json!({"text": reply("## Commits\n- Short."), "usage": [700, 30]}));
    let preview = project.run(
        project
            .command(&["cards", "derive"])
            .env("CLICOLOR_FORCE", "1"),
        b"",
    );
    assert!(
        preview
            .exits(0)
            .says("gdd cards apply")
            .stdout
            .contains("\x1b[32m+- Short.\x1b[0m")
    );
    assert!(!project.root().join(USER).exists());
    assert!(
        project
            .read(PENDING)
            .contains("input_tokens: 700\noutput_tokens: 30\nlearnings_in: 1\n")
    );

    project.gdd(&["cards", "apply"]).exits(0);
    assert!(project.read(USER).contains("## Commits\n- Short.\n"));
    assert!(!project.root().join(PENDING).exists());
    let prompts = peer.prompts();
    assert!(prompts.len() == 1 && prompts[0].contains("Wants short subjects."));
}

#[test]
fn a_card_edited_during_the_call_exits_1_and_keeps_the_proposal() {
    let (project, peer) =
        with_deriver(json!({"text": reply("## Commits\n- Short."), "held": true}));
    let running = project.start(&["cards", "derive", "--apply"]);
    peer.wait_for_calls(1);
    apply(&project, &reply("## Commits\n- Long."), &[]).exits(0);
    peer.release();
    running
        .finish()
        .exits(1)
        .says("stale-proposal")
        .says("--force");
    assert!(project.read(USER).contains("- Long."));
    project.gdd(&["cards", "apply", "--force"]).exits(0);
    assert!(project.read(USER).contains("- Short."));
}

#[test]
fn a_failed_call_writes_nothing() {
    let (project, _peer) = with_deriver(json!({"error": "HTTP 401"}));
    project
        .gdd(&["cards", "derive", "--apply"])
        .exits(3)
        .says("gemini");
    for file in [USER, PENDING, ".orchestrator/dialectic-last-run"] {
        assert!(!project.root().join(file).exists(), "{file}");
    }
}

#[test]
fn a_peer_is_asked_only_if_enabled_or_named() {
    let (project, peer) = with_deriver(json!("Nothing to add."));
    project.user_config(&json!({}));
    project
        .gdd(&["cards", "derive"])
        .exits(2)
        .says("gdd peers enable gemini");
    assert!(peer.calls().is_empty());
    project
        .gdd(&["cards", "derive", "--by", "gemini"])
        .exits(0)
        .says("gemini said: Nothing to add.");
}

#[test]
fn automatic_runs_follow_the_cadence_and_never_overlap() {
    let (project, peer) =
        with_deriver(json!({"text": reply("## Commits\n- Short."), "held": true}));
    let auto = ["cards", "derive", "--auto", "--apply", "--json"];
    let skipped_for = |reason: &str| {
        let result = project.gdd(&auto).exits(0).json();
        assert_eq!(result["status"], "skipped");
        assert!(
            result["reason"].as_str().unwrap().starts_with(reason),
            "{result}"
        );
    };
    project.write(
        ".orchestrator/metrics/sessions.jsonl",
        "{\"started_at\":\"2020-01-01T00:00:00Z\"}\n".repeat(2),
    );
    skipped_for("under-threshold");

    project.write("AGENTS.md", "dialectic:\n  cadence: 2\n");
    let running = project.start(&auto);
    peer.wait_for_calls(1);
    skipped_for("already-running");
    peer.release();
    assert_eq!(running.finish().exits(0).json()["applied"], true);
    skipped_for("no-new-input-since-last-run");
    assert_eq!(peer.calls().len(), 1);
}
