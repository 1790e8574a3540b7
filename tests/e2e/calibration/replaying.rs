//! What a reviewer is shown, what is paid for, and what a run leaves behind.

use std::fs;

use gdd_tests::Running;

use super::*;

const STORE: &str = ".git/gdd/calibration";

#[test]
fn a_reviewer_sees_the_commits_own_rules_and_nothing_later() {
    let sandbox = crate::sandbox();
    let settings = |text: &str| json!({"review": {"instructions": text}}).to_string();
    sandbox.write(".planning/config.json", settings("EARLIER instructions"));
    commit(&sandbox, "Start", "AGENTS.md", "EARLIER rule\n");
    plant(&sandbox, 1);
    sandbox.write(".planning/config.json", settings("LATER instructions"));
    sandbox.write(".orchestrator/peers/USER.md", "## Taste\nLATER card\n");
    sandbox.write(".gitignore", "CLAUDE.md\n");
    sandbox.write("CLAUDE.md", "LATER ignored rule\n");
    commit(&sandbox, "LATER message", "AGENTS.md", "LATER rule\n");
    sandbox.gdd(&["cards", "learn", "LATER learning"]).exits(0);

    let look = json!({"look": [{"path": "bug0.py"}, {"path": "AGENTS.md"}, {"path": "CLAUDE.md"}, {"search": "mended"}]});
    let rules = json!([{"times": 1, "text": look}, {"held": true, "text": approval()}]);
    let peer = fake_peer(&sandbox, "codex", rules);
    let running = sandbox.start(&["calibrate", "--by", "codex", "--controls", "0", "--yes"]);
    peer.wait_for_calls(2);
    let folder = std::path::PathBuf::from(peer.calls()[1]["folder"].as_str().unwrap());
    let names = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.collect();
    names.sort();
    assert_eq!(names, [".planning", "AGENTS.md", "bug0.py"]);
    assert!(
        fs::read_to_string(folder.join("bug0.py"))
            .unwrap()
            .contains("planted_0_")
    );
    let mut git = sandbox.program("git");
    sandbox
        .run(git.arg("log").current_dir(&folder), b"")
        .exits(128);
    peer.release();
    running.finish().exits(0);

    let prompt = &peer.prompts()[1];
    assert!(prompt.contains("EARLIER rule") && prompt.contains("EARLIER instructions"));
    for later in ["LATER", "mended_0_", "Fix a division", "import m0"] {
        assert!(!prompt.contains(later), "{later}: {prompt}");
    }
    assert!(!folder.exists());
}

#[test]
fn todays_consent_and_exclusions_hold_whatever_the_old_commit_says() {
    let sandbox = crate::sandbox();
    let (old, new) = (catching(&sandbox, "old", []), catching(&sandbox, "new", []));
    sandbox.gdd(&["peers", "enable", "old"]).exits(0);
    commit(
        &sandbox,
        "Start",
        ".planning/config.json",
        r#"{"review": {"by": "old"}}"#,
    );
    sandbox.write("private.py", "PRIVATE = 1\n");
    commit(&sandbox, "Add it", "a.py", "wrong()\n");
    sandbox.write("private.py", "PRIVATE = 2\n");
    commit(&sandbox, "Fix it", "a.py", "right()\n");
    sandbox.gdd(&["peers", "disable", "old"]).exits(0);
    sandbox.gdd(&["peers", "enable", "new"]).exits(0);
    commit(
        &sandbox,
        "Settle",
        ".planning/config.json",
        r#"{"review": {"exclude": ["private.py"]}}"#,
    );

    let report = calibrate(&sandbox, "--yes").exits(0).json();
    assert_eq!(
        pick_each(&report["reviewers"], "name bugs"),
        json!([["new", 1]])
    );
    assert!(!report.to_string().contains("PRIVATE") && !new.prompts().concat().contains("PRIVATE"));

    for flags in ["--by old", "--by new+old", "--judge old", "--apply"] {
        let arguments: Vec<&str> = ["calibrate", "--yes"]
            .into_iter()
            .chain(flags.split(' '))
            .collect();
        let refused = sandbox.run(sandbox.command(&arguments).env("CLAUDECODE", "1"), b"");
        refused.exits(2).says("ask the user");
    }
    assert_eq!(old.calls().len(), 0);
}

#[test]
fn nobody_is_called_before_the_user_agrees() {
    let sandbox = planted(2);
    let peer = catching(&sandbox, "careful", 0..2);
    calibrate(&sandbox, "--by careful --list").exits(0);
    let unasked = calibrate(&sandbox, "--by careful").exits(2);
    unasked.says("4 calls").says("--yes");
    calibrate(&sandbox, "--by human --yes")
        .exits(2)
        .says("cannot be replayed");
    calibrate(&sandbox, "--by careful --by codex --yes").exits(2);
    assert_eq!(peer.calls().len(), 0);
}

#[test]
fn a_run_leaves_the_queue_the_gate_and_the_learning_alone() {
    let sandbox = planted(2);
    fake_peer(
        &sandbox,
        "stamp",
        json!([{"times": 1, "text": "No idea."}, {"text": approval()}]),
    );
    fake_peer(&sandbox, "broken", json!({"text": "No idea."}));
    calibrate(&sandbox, "--by stamp --by broken --yes").exits(0);

    assert_eq!(sandbox.git(&["status", "--porcelain"]), "");
    for state in [
        ".planning/codex_review_broker.sqlite3",
        ".design/telemetry/posterior.json",
        ".orchestrator",
    ] {
        assert!(!sandbox.root().join(state).exists(), "{state}");
    }
    sandbox.gdd(&["gate", "--range", "HEAD~2"]).exits(1);
    let chain = sandbox.read(".design/gep/events.jsonl");
    let rows: Vec<Value> = chain
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    for parent in rows
        .iter()
        .map(|row| &row["parent_event_id"])
        .filter(|id| !id.is_null())
    {
        assert!(
            rows.iter().any(|row| row["event_id"] == *parent),
            "{parent}"
        );
    }
    assert!(rows.iter().any(|row| row["parent_event_id"].is_string()));
}

#[test]
fn a_killed_run_resumes_and_nothing_is_paid_for_twice() {
    let sandbox = planted(3);
    let rules = json!([{"times": 4, "text": approval()}, {"held": true, "text": approval()}]);
    let (first, second) = (
        fake_peer(&sandbox, "first", rules),
        catching(&sandbox, "second", 0..3),
    );
    let mut running =
        Running::start(&mut sandbox.command(&["calibrate", "--by=first", "--jobs=1", "--yes"]));
    first.wait_for_calls(5);
    calibrate(&sandbox, "--by first --yes")
        .exits(2)
        .says("another calibration");
    running.kill();
    first.release();
    first.wait_until_gone();

    calibrate(&sandbox, "--by first --yes").exits(0);
    assert_eq!(first.calls().len(), 6 + 1);
    calibrate(&sandbox, "--by second+first --by first --by second --yes").exits(0);
    // With nothing to pay for, there is nothing to agree to.
    let again = calibrate(&sandbox, "--by first+second --limit 2 --controls 1")
        .exits(0)
        .json();
    assert_eq!(
        pick_each(&again["reviewers"], "name caught"),
        json!([["first+second", 2]])
    );
    assert_eq!((first.calls().len(), second.calls().len()), (7, 6));

    calibrate(&sandbox, "--by second --fresh --yes").exits(0);
    assert_eq!(second.calls().len(), 12);
}

#[test]
fn another_model_is_asked_anew_and_so_is_a_peer_that_was_out_of_reach() {
    let sandbox = planted(1);
    let peer = fake_peer(&sandbox, "codex", json!({"error": "HTTP 401"}));
    let run = |by: &str| {
        calibrate(&sandbox, &format!("--by {by} --controls 0 --yes"))
            .exits(0)
            .json()
    };
    assert_eq!(pick(&run("codex"), "unreached"), json!([["codex"]]));
    peer.script(&skill([0], []));
    assert_eq!(run("codex")["reviewers"][0]["caught"], 1);
    let calls = peer.calls().len();
    sandbox.user_config(&json!({"peers": {"codex": {"model": "another"}}}));
    run("codex");
    run("codex");
    assert_eq!(peer.calls().len(), calls + 1);
}

#[test]
fn a_review_that_timed_out_is_asked_again_only_under_a_longer_limit() {
    let sandbox = planted(1);
    let peer = fake_peer(&sandbox, "slow", json!({"act": "hang"}));
    let run = |seconds: u32| {
        let flags = format!("--by slow --controls 0 --timeout {seconds} --yes");
        pick(
            &calibrate(&sandbox, &flags).exits(0).json()["reviewers"][0],
            "caught no_verdicts",
        )
    };
    assert_eq!(run(1), json!([0, 1]));
    peer.script(&skill([0], []));
    assert_eq!([run(1), run(600)], [json!([0, 1]), json!([1, 0])]);
}

#[test]
fn the_budget_ends_a_run_and_what_was_done_is_kept() {
    let sandbox = planted(3);
    let allow = |calls: u32| {
        let peer = json!({"kind": "command", "command": ["careful"]});
        sandbox.user_config(&json!({"peers": {"careful": peer}, "budget": {"daily_calls": calls}}));
    };
    let peer = catching(&sandbox, "careful", 0..3);
    allow(4);
    let stopped = calibrate(&sandbox, "--by careful --jobs 1 --apply --yes")
        .exits(3)
        .says("daily_calls")
        .says("the bandit was given nothing");
    let report = stopped.json();
    assert_eq!(pick(&report, "unfinished applied"), json!([2, []]));
    assert_eq!(
        pick(&report["reviewers"][0], "bugs controls no_verdicts"),
        json!([2, 2, 0])
    );

    allow(6);
    let report = calibrate(&sandbox, "--by careful --yes").exits(0).json();
    assert_eq!(
        pick(&report["reviewers"][0], "caught controls"),
        json!([3, 3])
    );
    assert_eq!(peer.calls().len(), 6);
}

#[test]
fn half_a_review_that_the_budget_cut_short_is_not_kept() {
    let sandbox = crate::sandbox();
    let long = |name: &str| -> String {
        (0..200)
            .map(|number| format!("{name}_{number} = {}\n", "1 + ".repeat(10)))
            .collect()
    };
    sandbox.write("b.py", long("b"));
    commit(
        &sandbox,
        "Add it",
        "a.py",
        &format!("wrong()\n{}", long("a")),
    );
    commit(
        &sandbox,
        "Fix it",
        "a.py",
        &format!("right()\n{}", long("a")),
    );
    let small = json!({"kind": "command", "command": ["small"], "context_tokens": 9000});
    sandbox.user_config(&json!({"peers": {"small": small}, "budget": {"daily_calls": 1}}));
    let peer = fake_peer(&sandbox, "small", json!({"text": objection("b.py", [100])}));
    let report = calibrate(&sandbox, "--by small --yes").exits(3).json();
    assert_eq!((&report["unfinished"], peer.calls().len()), (&json!(1), 1));
    assert!(!sandbox.root().join(STORE).join("replies").exists());
}

#[test]
fn a_cap_on_one_review_leaves_out_only_the_case_that_passes_it() {
    let sandbox = planted(2);
    let long = format!("total = {}1\n", "1 + ".repeat(10)).repeat(200);
    sandbox.write("b.py", long.replace("total", "other"));
    commit(&sandbox, "Add it", "a.py", &format!("wrong()\n{long}"));
    commit(&sandbox, "Fix it", "a.py", &format!("right()\n{long}"));
    let peer = catching(&sandbox, "small", 0..2);
    let run = |calls: u32| {
        let small = json!({"kind": "command", "command": ["small"], "context_tokens": 9000});
        sandbox.user_config(&json!({"peers": {"small": small}, "budget": {"review_calls": calls}}));
        calibrate(&sandbox, "--by small --jobs 1 --apply --yes")
    };
    run(0).exits(3).says("review_calls");
    let report = run(1).exits(0).json();
    assert_eq!(
        pick(&report, "over_cap unfinished applied"),
        json!([1, 0, ["small"]])
    );
    assert_eq!(pick(&report["reviewers"][0], "bugs caught"), json!([2, 2]));
    assert!(report["notes"].to_string().contains("review_calls"));

    let paid = peer.calls().len();
    assert_eq!(run(1).exits(0).json()["over_cap"], 1);
    assert_eq!(peer.calls().len(), paid);
    assert_eq!(run(20).exits(0).json()["reviewers"][0]["bugs"], 3);

    let cost = sandbox.gdd(&["cost", "--json"]).exits(0).json();
    assert_eq!(
        pick(&cost, "calls by_review"),
        json!([peer.calls().len(), []])
    );
}

#[test]
fn a_judge_that_fails_leaves_a_note_on_what_that_does_to_the_rates() {
    let sandbox = planted(2);
    catching(&sandbox, "careful", [0]);
    fake_peer(&sandbox, "vague", json!({"text": "I think so."}));
    let report = calibrate(&sandbox, "--by careful --judge vague --yes")
        .exits(3)
        .json();
    assert_eq!(report["unfinished"], 1);
    assert!(report["notes"].to_string().contains("too low"));
}

#[test]
fn a_stored_file_of_a_newer_format_is_refused_and_left_as_it_is() {
    let sandbox = planted(1);
    let peer = catching(&sandbox, "careful", [0]);
    calibrate(&sandbox, "--by careful --yes").exits(0);
    let store = sandbox.root().join(STORE);
    let reply = fs::read_dir(store.join("replies")).unwrap().next().unwrap();
    for path in [reply.unwrap().path(), store.join("report.json")] {
        let (kept, newer) = (fs::read(&path).unwrap(), r#"{"version": 2}"#);
        fs::write(&path, newer).unwrap();
        calibrate(&sandbox, "--by careful --fresh --yes")
            .exits(2)
            .says("upgrade gdd");
        assert_eq!(fs::read_to_string(&path).unwrap(), newer);
        fs::write(&path, kept).unwrap();
    }
    assert_eq!(peer.calls().len(), 2);
}

#[test]
fn the_council_is_replayed_as_one_reviewer() {
    let sandbox = planted(1);
    let seats =
        ["ash", "birch"].map(|name| fake_peer(&sandbox, name, json!({"error": "HTTP 401"})));
    sandbox.gdd(&["peers", "enable", "ash", "birch"]).exits(0);
    let report = calibrate(&sandbox, "--by council --controls 0 --yes")
        .exits(0)
        .json();
    assert_eq!(
        pick_each(&report["reviewers"], "name bugs no_verdicts"),
        json!([["council", 1, 1]])
    );
    assert!(
        seats
            .iter()
            .all(|seat| seat.prompts()[0].contains("planted_0_"))
    );
}
