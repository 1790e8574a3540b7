//! The database is taken from under a running gdd. Windows does not let that happen.
#![cfg(unix)]

use gdd_tests::{FakePeer, Sandbox};
use serde_json::json;

use crate::fake_peer;

const LOST: &str = "was deleted, moved or replaced";

fn project() -> (Sandbox, FakePeer) {
    let repo = crate::sandbox();
    repo.write("a.txt", "a\n");
    repo.commit("Start");
    repo.write("a.txt", "b\n");
    repo.user_config(&json!({"enabled_peers": ["model"]}));
    let approval = json!({"verdict": "approved", "summary": "Fine.", "findings": []});
    let model = fake_peer(&repo, "model", json!({"held": true, "text": approval}));
    (repo, model)
}

#[test]
fn after_git_clean_a_server_says_so_and_no_command_links_to_it() {
    let (repo, model) = project();
    model.release();
    let served = repo.serve(&[]);
    served.http.call("review_changes", json!({"intent": "One"}));
    repo.git(&["clean", "-xfdq"]);
    repo.write("a.txt", "c\n");
    let answer = served.http.call("review_changes", json!({"intent": "Two"}));
    assert!(answer["error"].as_str().unwrap().contains(LOST), "{answer}");
    assert_eq!(served.http.send("GET /health", &[], "").unwrap().0, 503);
    assert!(!repo.root().join(".planning").exists());

    repo.gdd(&["review"]).exits(0);
    repo.git(&["add", "-A"]);
    repo.gdd(&["gate"]).exits(0);
}

#[test]
fn a_review_in_a_project_that_moves_ends_and_does_not_make_the_old_folder_again() {
    let (repo, model) = project();
    let waiting = repo.start(&["review"]);
    model.wait_for_calls(1);
    std::fs::rename(repo.root(), repo.scratch("moved")).unwrap();
    waiting.finish().exits(2).says(LOST);
    model.wait_until_gone();
    assert!(!repo.root().exists());
}

#[test]
fn the_tools_of_a_project_that_has_moved_do_not_make_the_old_folder_again() {
    let (repo, model) = project();
    model.release();
    let mut agent = repo.mcp(&["--role", "proposer"]);
    std::fs::rename(repo.root(), repo.scratch("moved")).unwrap();
    let plan = json!({"intent": "A", "description": "A plan", "no_diff": true});
    agent.call("review_changes", plan);
    agent.call("ask_peer", json!({"prompt": "Why?"}));
    agent.call(
        "deliberate",
        json!({"prompt": "Why?", "seats": ["model", "model"]}),
    );
    agent.process.finish();
    assert!(!repo.root().exists());
}
