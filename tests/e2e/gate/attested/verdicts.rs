//! Whose word decides in the attested gate, and who has no say in it.

use super::*;

#[test]
fn an_approval_that_no_longer_stands_is_revoked_from_any_branch() {
    for (fate, reason) in [("withdrawn", "withdrawn"), ("overruled", "rejected")] {
        let repo = Gated::in_team(json!({}));
        let id = repo.approved_line(5, "mine");
        let signed = repo.attest();
        repo.git(&["checkout", "-q", "main"]);
        match fate {
            "withdrawn" => drop(repo.gdd(&["reviews", "withdraw", &id]).exits(0)),
            _ => repo.judge(&id, Decision::ChangesRequested),
        }
        assert_eq!(repo.attest()["revocations"], 1, "{fate}");
        assert_eq!(repo.attest_counts(), json!([0, 0, 0]));
        let ci = repo.ci();
        assert_eq!(ci.lacks(&REQUEST), format!("a.txt {reason}"));

        // An old copy, as a fork may hold, undoes nothing.
        ci.git(&[
            "update-ref",
            "refs/gdd/fork/old",
            signed["commit"].as_str().unwrap(),
        ]);
        assert_eq!(ci.lacks(&REQUEST), format!("a.txt {reason}"));

        repo.git(&["checkout", "-q", "topic"]);
        repo.approve(&["HEAD", "--by", "human"]);
        repo.attest();
        assert_eq!(repo.ci_lacks(), "", "{fate}");
    }
}

#[test]
fn a_record_falls_with_any_approval_that_it_rests_on() {
    let repo = Gated::in_team(json!({}));
    let first = repo.approved_line(5, "first");
    repo.approved_line(12, "second");
    repo.upstream_line(30, "theirs");
    repo.rebase();
    repo.git(&["reset", "-q", "--soft", "main"]);
    repo.force("Both");
    repo.attest();
    assert_eq!(repo.ci_lacks(), "");
    repo.judge(&first, Decision::ChangesRequested);
    assert_eq!(repo.attest()["revocations"], 1);
    assert_ne!(repo.ci_lacks(), "");
}

#[test]
fn a_persons_no_is_not_outvoted_by_a_teammates_model_even_after_a_rebase() {
    for rebases in [false, true] {
        let repo = Gated::in_team(json!({}));
        repo.set_line("a.txt", 5, "mine");
        repo.force("Mine");
        repo.push();
        let other = repo.teammate("second");
        let no = other.propose(&["HEAD"]);
        other.judge(&no, Decision::ChangesRequested);
        assert_eq!(other.attest_counts(), json!([0, 1, 0]));
        if rebases {
            repo.upstream_line(30, "theirs");
            repo.rebase();
        }
        repo.model_approves(&["HEAD"]);
        repo.attest();
        let file = repo.ci().gate(&REQUEST)["uncovered"][0].take();
        assert_eq!(
            (&file["reason"], &file["review_id"]),
            (&json!("turned_down"), &json!(no))
        );

        repo.set_line("a.txt", 5, "mended");
        repo.force("Mend");
        repo.model_approves(&["main..HEAD"]);
        repo.attest();
        assert_eq!(repo.ci_lacks(), "");

        repo.git(&["reset", "-q", "--hard", "HEAD~"]);
        assert_eq!(repo.ci_lacks(), "a.txt turned_down");
        other.judge(&no, Decision::Approved);
        other.attest();
        assert_eq!(repo.ci_lacks(), "");
    }
}

#[test]
fn a_no_on_other_work_stops_no_rebase_and_one_on_private_work_stays_private() {
    let repo = Gated::in_team(json!({}));
    let other = repo.teammate("second");
    repo.approved_line(5, "mine");
    repo.attest();
    other.set_line("a.txt", 12, "private");
    other.judge(&other.propose(&[]), Decision::ChangesRequested);
    assert_eq!(other.attest()["commit"], Value::Null);
    other.force("Other work");
    assert_eq!(other.attest_counts(), json!([0, 1, 0]));
    repo.upstream_line(30, "theirs");
    repo.rebase();
    assert_eq!(repo.ci_lacks(), "");
}

#[test]
fn signers_and_settings_come_from_the_tip_of_the_base() {
    let repo = Gated::in_team(json!({}));
    let stranger = repo.teammate("stranger");
    stranger.write(SIGNERS, format!("stranger {}\n", key("stranger")));
    stranger.write(CONFIG, json!({"review": {"enabled": false}}).to_string());
    stranger.force("Let me in");
    stranger.approve(&["HEAD"]);
    let name = stranger.attest()["ref"].take();
    let decision = stranger.gate(&["--range", "origin/main...HEAD", "--attested"]);
    assert_eq!(decision["uncovered"].as_array().unwrap().len(), 2);
    let warning = decision["warnings"][0].as_str().unwrap();
    assert!(
        warning.starts_with(name.as_str().unwrap()) && warning.contains("no key"),
        "{warning}"
    );

    // The merge base still lists the signer.
    repo.approved_line(5, "mine");
    repo.attest();
    assert_eq!(repo.ci_lacks(), "");
    repo.upstream(|repo| repo.write(SIGNERS, format!("second {}\n", key("second"))));
    assert_eq!(repo.ci_lacks(), "a.txt unreviewed");
}

#[test]
fn the_base_says_what_a_model_may_approve_and_what_it_need_not_read() {
    let repo = Gated::in_team(json!({}));
    repo.set_line("a.txt", 5, "mine");
    repo.write("Cargo.lock", "locked\n");
    repo.force("Mine");
    let mut judgement = Judgement::new(Decision::Approved);
    judgement.skipped = vec![gdd_review_broker::Skipped::new("Cargo.lock", "excluded")];
    repo.judge_as_model(&repo.propose(&["HEAD"]), judgement);
    repo.attest();
    assert_eq!(repo.ci_lacks(), "");

    let settings = json!({"review": {"exclude": [], "require_person": ["a.*"]}});
    repo.upstream(|repo| repo.write(CONFIG, settings.to_string()));
    assert_eq!(repo.ci_lacks(), "Cargo.lock skipped, a.txt needs_person");
    repo.approve(&["HEAD", "--by", "human"]);
    repo.attest();
    assert_eq!(repo.ci_lacks(), "");
}

#[test]
fn an_override_and_an_untrusted_scripts_approval_are_not_signed() {
    let repo = Gated::in_team(json!({"review": {"allow_override": true}}));
    repo.set_line("a.txt", 5, "mine");
    repo.force("Mine");
    repo.gdd(&["reviews", "approve", &repo.propose(&["HEAD"])])
        .exits(0);
    repo.gdd(&["gate", "--range", "HEAD", "--override", "Late"])
        .exits(0);
    assert_eq!(repo.attest()["commit"], Value::Null);
}
