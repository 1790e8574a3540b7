//! What a review of the uncommitted work leaves out is said, on each route.

use gdd_tests::Sandbox;
use serde_json::json;

/// A repository whose only change is an edit inside its submodule, `library`.
fn with_work_in_a_submodule() -> Sandbox {
    let repo = crate::sandbox();
    repo.git(&["init", "-q", "--template=", "library"]);
    repo.write("library/a.txt", "a\n");
    repo.git(&["-C", "library", "add", "-A"]);
    repo.git(&["-C", "library", "commit", "-qm", "Start"]);
    repo.commit("Add the library");
    repo.write("library/a.txt", "b\n");
    repo
}

#[test]
fn work_inside_a_submodule_is_named_beside_another_change_and_alone() {
    let repo = with_work_in_a_submodule();
    let mut agent = repo.mcp(&["--role", "proposer"]);
    let mut ask = || agent.call("review_changes", json!({"intent": "A", "wait": false}));
    repo.gdd(&["review"]).exits(2).says("library");
    assert!(ask()["error"].as_str().unwrap().contains("library"));

    repo.write("own.txt", "own\n");
    let report = repo.gdd(&["review", "--json", "--wait", "0"]).exits(3);
    for answer in [report.says("library").json(), ask()] {
        let warning = answer["warnings"][0].as_str().unwrap_or_default();
        assert!(warning.contains("library"), "{answer}");
    }
}
