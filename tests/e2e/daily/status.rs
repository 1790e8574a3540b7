//! `gdd status`.

use super::*;

#[test]
fn it_creates_nothing_and_needs_no_repository() {
    let plain = Sandbox::new(env!("CARGO_BIN_EXE_gdd-under-test"));
    for sandbox in [plain, crate::sandbox()] {
        sandbox
            .gdd(&["status"])
            .exits(0)
            .prints("Nothing needs you");
        assert!(!sandbox.root().join(".planning").exists());
    }
}

#[test]
fn each_row_comes_with_its_command() {
    let sandbox = changed();
    sandbox.git(&["checkout", "-qb", "topic"]);
    sandbox.commit("Spell two");
    let waiting = review(&sandbox, &["HEAD", "--by", "human", "--wait", "0"], 3);
    sandbox.write("b.txt", "bee\n");
    let answer = no(json!([suggestion("b.txt", 1, "B")]));
    let peer = fake_peer(&sandbox, "judge", json!({"text": answer}));
    let rejected = review(&sandbox, &["--by", "judge", "--intent", "Spell b"], 1);
    peer.script(&json!({"held": true, "text": yes()}));
    let plan = [
        "--no-diff",
        "--description",
        "A plan",
        "--background",
        "--by",
        "judge",
    ];
    let running = review(&sandbox, &plan, 3);
    peer.wait_for_calls(2);

    let mut text = sandbox.gdd(&["status"]).to_string();
    for (id, name) in [
        (&waiting, "WAITING"),
        (&rejected, "REJECTED"),
        (&running, "RUNNING"),
    ] {
        text = text.replace(&id[..8], name);
    }
    insta::assert_snapshot!(text);

    sandbox.gdd(&["reviews", "accept", &rejected]).exits(0);
    assert_eq!(status(&sandbox)["today"]["calls"], 2);
    let next = format!("gdd review --revise {rejected:.8}");
    assert!(
        each(&status(&sandbox)["needs_you"], "next")
            .as_array()
            .unwrap()
            .contains(&json!(next))
    );
    peer.release();
    settle(&sandbox);
}

#[test]
fn a_request_for_changes_goes_once_a_later_review_has_its_files() {
    let sandbox = changed();
    sandbox.user_config(&json!({"trust_script_verdicts": true}));
    let answer = no(json!([suggestion("a.txt", 2, "TWO")]));
    fake_peer(&sandbox, "judge", json!({"text": answer}));
    review(&sandbox, &["--by", "judge"], 1);
    let mut answer = yes();
    answer["findings"] =
        json!([{"path": "a.txt", "line": 2, "severity": "info", "message": "Odd."}]);
    fake_peer(&sandbox, "other", json!({"text": answer}));
    let id = review(&sandbox, &["--by", "other"], 0);
    let now = status(&sandbox);
    assert_eq!([&now["needs_you"], &now["uncovered"]], [&json!([]); 2]);
    assert_eq!(each(&now["open_findings"], "review_id"), json!([id]));
}

#[test]
fn what_is_uncovered_shows_in_every_mode_unless_reviews_are_off() {
    for (settings, paths) in [
        (
            json!({"execution_mode": "optimistic"}),
            json!(["b.txt", "new.txt"]),
        ),
        (json!({"review": {"enabled": false}}), json!([])),
    ] {
        let sandbox = changed();
        sandbox.write(".planning/config.json", settings.to_string());
        sandbox.commit("Configure");
        sandbox.git(&["checkout", "-qb", "topic"]);
        sandbox.write("b.txt", "more\n");
        sandbox.commit("More");
        sandbox.write("new.txt", "new\n");
        assert_eq!(each(&status(&sandbox)["uncovered"], "path"), paths);
    }
}
