//! `review.require_person` in the local gate.

use serde_json::json;

use super::follow::BRANCH;
use super::*;

fn reserving(patterns: &[&str]) -> Gated {
    let repo = Gated::on_topic();
    let review = json!({
        "require_person": patterns, "allow_override": true, "required_gates": {"execute": false},
    });
    repo.upstream(|repo| repo.write(CONFIG, json!({"review": review}).to_string()));
    repo.rebase();
    repo
}

#[test]
fn only_a_persons_approval_covers_a_reserved_path() {
    let repo = reserving(&["a.txt"]);
    repo.stage("a.txt", "mine\n");
    repo.stage(CONFIG, "{}");
    assert!(
        repo.gate(&[])["next"]
            .as_str()
            .unwrap()
            .ends_with("--by human")
    );
    repo.model_approves(&["--staged"]);
    assert_eq!(repo.lacks(&[]), "a.txt needs_person");
    let answered = repo.gdd(&["review", "--staged"]).exits(0);
    assert!(
        answered
            .stderr
            .contains("a.txt matches review.require_person"),
        "{answered}"
    );
    assert_eq!(repo.lacks(&["--override", "Late"]), "a.txt needs_person");

    repo.user_config(&json!({"trust_script_verdicts": true}));
    let id = repo.propose(&["--staged", "--by", "human"]);
    repo.gdd(&["reviews", "approve", &id]).exits(0);
    assert_eq!(repo.lacks(&[]), "a.txt needs_person");
    repo.user_config(&json!({}));

    repo.follow_hint(&repo.gdd(&["gate"]).exits(1));
    assert_eq!(repo.lacks(&[]), "");
}

#[test]
fn neither_a_rebase_nor_a_rename_gets_a_models_approval_past_it() {
    let approved_by_model = || {
        let repo = reserving(&["z.txt"]);
        repo.set_line("a.txt", 5, "mine");
        repo.force("Mine");
        repo.model_approves(&["HEAD"]);
        repo
    };
    let repo = approved_by_model();
    repo.git(&["mv", "a.txt", "z.txt"]);
    repo.force("Move");
    repo.approve(&["HEAD"]);
    assert!(repo.lacks(&BRANCH).contains("z.txt"));

    let repo = approved_by_model();
    repo.upstream(|repo| drop(repo.git(&["mv", "a.txt", "z.txt"])));
    repo.rebase();
    assert_eq!(repo.lacks(&BRANCH), "z.txt needs_person");
}

#[test]
fn moving_a_file_out_of_a_reserved_path_needs_a_person() {
    for is_edited in [false, true] {
        let repo = Gated::in_team(json!({"review": {"require_person": ["a.txt"]}}));
        repo.git(&["mv", "a.txt", "z.txt"]);
        if is_edited {
            repo.set_line("z.txt", 5, "mine");
        }
        repo.force("Move");
        repo.model_approves(&["HEAD"]);
        repo.attest();
        assert_eq!(repo.lacks(&BRANCH), "a.txt needs_person");
        assert_eq!(repo.ci_lacks(), "a.txt needs_person");
        repo.approve(&["HEAD", "--by", "human"]);
        repo.attest();
        assert_eq!(repo.ci_lacks(), "");
    }
}

#[test]
fn an_old_branch_needs_a_person_for_a_file_that_has_since_moved_to_a_reserved_path() {
    let repo = Gated::in_team(json!({"review": {"require_person": ["z.txt"]}}));
    repo.set_line("a.txt", 5, "mine");
    repo.force("Mine");
    repo.model_approves(&["HEAD"]);
    repo.attest();
    assert_eq!(repo.ci_lacks(), "");
    repo.upstream(|repo| drop(repo.git(&["mv", "a.txt", "z.txt"])));
    assert_eq!(repo.ci_lacks(), "a.txt needs_person");
    assert_eq!(
        repo.lacks(&["--range", "main...topic"]),
        "a.txt needs_person"
    );
}
