//! A later round shows a reviewer only what is new to it, and the files with open findings.

use super::*;

fn module(name: &str) -> String {
    (1..=200)
        .map(|number| format!("{name}_{number} = {number}\n"))
        .collect()
}

/// Three new files, on the first of which `judge` says this.
fn reviewed(answer: Value) -> (Sandbox, FakePeer, String) {
    let sandbox = changed();
    sandbox.commit("Mean");
    for name in ["ash", "birch", "cedar"] {
        sandbox.write(&format!("{name}.py"), module(name));
    }
    let peer = saying(&sandbox, "judge", answer);
    let id = id(&review(&sandbox, "judge").json());
    peer.script(&json!({"text": yes()}));
    sandbox.write("birch.py", module("birch") + "one_more = 0\n");
    (sandbox, peer, id)
}

fn objection() -> Value {
    let mut answer = no();
    answer["findings"][0]["path"] = "ash.py".into();
    answer
}

/// Which of the three files' first lines the peer's last prompt shows.
fn shown(peer: &FakePeer) -> [bool; 3] {
    let prompt = peer.prompts().pop().unwrap();
    assert!(
        prompt.contains("one_more") && prompt.contains("cedar.py"),
        "{prompt}"
    );
    ["ash", "birch", "cedar"].map(|name| prompt.contains(&format!("{name}_1 = 1")))
}

#[test]
fn a_reviewer_gets_the_new_edits_and_the_files_with_open_findings() {
    let (sandbox, peer, id) = reviewed(objection());
    let look = json!({"look": [{"path": "cedar.py", "from": 150, "to": 150}]});
    peer.script(&json!([{"times": 1, "text": look}, {"text": yes()}]));
    sandbox.gdd(&["review", "--revise", &id]).exits(0);
    assert_eq!(shown(&peer), [true, false, false]);
    assert!(peer.prompts().pop().unwrap().contains("cedar_150 = 150"));
    gate(&sandbox).exits(0);
}

#[test]
fn a_reviewer_who_has_not_read_the_change_gets_all_of_it() {
    let (sandbox, peer, id) = reviewed(objection());
    let other = saying(&sandbox, "other", yes());
    sandbox
        .gdd(&["review", "--revise", &id, "--by", "judge", "--by", "other"])
        .exits(0);
    assert_eq!(
        (shown(&peer), shown(&other)),
        ([true, false, false], [true; 3])
    );
}

#[test]
fn an_objection_that_names_no_file_has_all_of_it_read_again() {
    let mut nowhere = objection();
    nowhere["findings"][0]["path"] = Value::Null;
    let mut in_words = no();
    in_words["findings"] = json!([]);
    for answer in [nowhere, in_words] {
        let (sandbox, peer, id) = reviewed(answer);
        sandbox.gdd(&["review", "--revise", &id]).exits(0);
        assert_eq!(shown(&peer), [true; 3]);
    }
}

#[test]
fn a_file_whose_finding_a_script_dismissed_is_shown_again() {
    let (sandbox, peer, id) = reviewed(objection());
    sandbox.gdd(&["reviews", "dismiss", &id]).exits(0);
    sandbox.gdd(&["review", "--revise", &id]).exits(0);
    assert_eq!(shown(&peer), [true, false, false]);
}

#[test]
fn parts_that_were_never_read_are_not_taken_for_read() {
    let sandbox = changed();
    sandbox.user_config(&json!({"peers": {"judge": {"kind": "command", "command": ["judge"], "context_tokens": 4000}}}));
    for name in ["ash", "birch", "cedar"] {
        sandbox.write(&format!("{name}.py"), module(name));
    }
    let rules = json!([{"contains": "cedar_1 = 1", "error": "HTTP 401"}, {"text": objection()}]);
    let peer = fake_peer(&sandbox, "judge", rules);
    let id = id(&review(&sandbox, "judge")
        .exits(1)
        .prints("The rest was not reviewed")
        .json());
    peer.script(&json!({"text": yes()}));
    sandbox.write("ash.py", "ash = 1\n");
    let asked = peer.calls().len();
    sandbox.gdd(&["review", "--revise", &id]).exits(0);
    assert!(
        peer.prompts()[asked..]
            .iter()
            .any(|prompt| prompt.contains("cedar_1 = 1"))
    );
}

#[test]
fn another_model_under_the_same_name_gets_all_of_it() {
    let (sandbox, peer, id) = reviewed(objection());
    let judge = json!({"kind": "command", "command": ["judge"], "model": "another"});
    sandbox.user_config(&json!({"peers": {"judge": judge}}));
    sandbox.gdd(&["review", "--revise", &id]).exits(0);
    assert_eq!(shown(&peer), [true; 3]);
}

#[test]
fn a_dry_run_estimates_the_round_that_would_run() {
    let (sandbox, _, _) = reviewed(yes());
    let dry_run = |flags: &[&str]| {
        sandbox
            .gdd(&[&["--json", "review", "--dry-run"], flags].concat())
            .exits(0)
            .json()
    };
    saying(&sandbox, "other", yes());
    let (next_round, whole) = (dry_run(&[]), dry_run(&["--by", "other"]));
    assert_eq!(
        each(&next_round["reviewers"], "/reviewer"),
        json!(["judge"])
    );
    assert!(
        next_round["input_tokens"].as_u64().unwrap() * 2 < whole["input_tokens"].as_u64().unwrap()
    );
    sandbox.gdd(&["review"]).exits(0);
    assert_eq!(dry_run(&["--by", "judge"])["calls"], 0);
}
