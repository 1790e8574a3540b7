//! Whose verdict is posted as what, and when the status is green.

use super::*;

/// The verdicts that the token's account has given on the forge.
fn own_verdicts(team: &Team) -> Vec<String> {
    let reviews = team.forge.state().reviews.clone();
    let events = reviews.iter().filter_map(|review| review["event"].as_str());
    let writes = team.forge.writes();
    let calls = writes.iter().filter_map(|line| line.rsplit('/').next());
    let verdicts = events.filter(|event| *event != "COMMENT");
    let verdicts = verdicts.chain(calls.filter(|call| call.ends_with("approve")));
    verdicts.map(str::to_owned).collect()
}

#[test]
fn a_models_verdict_is_a_comment_and_a_persons_is_their_own() {
    for (dialect, [no, yes]) in [
        (Dialect::GitHub, ["REQUEST_CHANGES", "APPROVE"]),
        (Dialect::GitLab, ["unapprove", "approve"]),
        (Dialect::Gitea, ["REQUEST_CHANGES", "APPROVED"]),
    ] {
        let team = Team::new(dialect);
        team.judge.script(&approving());
        let report = team.post().exits(0);
        assert_eq!(
            (team.status(), own_verdicts(&team)),
            ("success".to_owned(), vec![])
        );

        for (decision, exit, status) in [
            (Decision::ChangesRequested, 1, "failure"),
            (Decision::Approved, 0, "success"),
            (Decision::ChangesRequested, 1, "failure"),
        ] {
            team.decide(&report, decision);
            team.post().exits(exit);
            team.post().exits(exit);
            assert_eq!(team.status(), status);
        }
        assert_eq!(own_verdicts(&team), [no, yes, no]);
        assert_eq!(team.judge.calls().len(), 1);
    }
}

#[test]
fn a_persons_approval_is_a_comment_on_their_own_request_or_on_another_head() {
    for dialect in DIALECTS {
        let team = Team::new(dialect);
        team.decide(&team.review(&[]).exits(1), Decision::Approved);
        team.forge.state().author = "reviewer".to_owned();
        team.post().exits(0).says("since this is your own request");

        team.forge.state().author = "author".to_owned();
        team.origin
            .git(&["commit", "-q", "--amend", "-m", "Reworded"]);
        team.announce();
        team.post().exits(0);
        assert_eq!(
            (team.status(), own_verdicts(&team)),
            ("success".to_owned(), vec![])
        );
    }
}

#[test]
fn no_verdict_is_a_pending_status_and_the_same_command_asks_again() {
    for dialect in DIALECTS {
        let team = Team::new(dialect);
        team.judge.script(&json!("I would rather not say."));
        team.post().exits(3);
        assert_eq!(
            (team.status(), team.forge.bodies()),
            ("pending".to_owned(), vec![])
        );
        team.judge.script(&approving());
        assert_eq!(team.post().exits(0).json()["round"], 1);
        assert_eq!(team.status(), "success");
    }
}

#[test]
fn an_approval_that_leaves_a_file_unread_is_not_green_even_with_the_gate_off() {
    let team = Team::new(Dialect::GitHub);
    team.commit_to_main(&[(".planning/config.json", r#"{"review": {"enabled": false}}"#)]);
    team.origin.write("tool.bin", b"\0\x01\x02");
    team.origin.write("Cargo.lock", "version = 4\n");
    team.push(FIXED);
    team.judge.script(&approving());
    let report = team
        .post()
        .exits(3)
        .says("does not cover 1 of the request's files");
    assert_eq!(
        (team.status(), team.forge.times_said("- `tool.bin`")),
        ("pending".to_owned(), 1)
    );
    team.decide(&report, Decision::Approved);
    team.post().exits(0);
    assert_eq!(team.status(), "success");
}

#[test]
fn a_scripts_approval_is_never_green() {
    let team = Team::new(Dialect::GitHub);
    let report = team.review(&[]).exits(1).json();
    let id = report["review_id"].as_str().unwrap();
    team.clone.gdd(&["reviews", "approve", id]).exits(0);
    team.judge.script(&approving());
    team.review(&["--post", "--wait", "1"]).exits(3);
    assert_eq!(team.status(), "pending");
}

#[test]
fn running_a_job_again_buys_no_approval() {
    let team = Team::new(Dialect::GitHub);
    team.post().exits(1);
    team.forget();
    team.judge.script(&approving());
    let report = team.post().exits(1).says("stands until the code changes");
    assert_eq!(
        (team.status(), team.forge.times_said("Approved")),
        ("failure".to_owned(), 0)
    );
    team.decide(&report, Decision::ChangesRequested);
    team.decide(&report, Decision::Approved);
    team.post().exits(0);
}

#[test]
fn a_head_that_moves_during_the_review_gets_no_status_and_no_comment() {
    for dialect in DIALECTS {
        let team = Team::new(dialect);
        let mut held = approving();
        held["held"] = json!(true);
        team.judge.script(&held);
        let reviewed = team.head();
        let running = team
            .clone
            .start(&["review", "--pr", "7", "--by", "judge", "--post"]);
        team.judge.wait_for_calls(1);
        team.push("    return eval(xs)\n");
        team.judge.release();
        running.finish().exits(3).says("the request has moved on");
        assert_eq!(
            [team.forge.status(&reviewed), team.status()],
            ["success", "none"]
        );
        assert_eq!(team.forge.bodies(), [""; 0]);
    }
}

#[test]
fn the_approval_of_a_later_push_is_not_green_on_an_earlier_one() {
    let team = Team::new(Dialect::GitHub);
    team.commit_to_main(&[(".planning/config.json", r#"{"review": {"enabled": false}}"#)]);
    let earlier = team.head();
    let mut waiting = team
        .clone
        .start(&["review", "--pr", "7", "--by", "human", "--post"]);
    waiting.stderr_line("Waiting for a verdict");
    team.push(FIXED);
    let later = team
        .clone
        .gdd(&["--json", "review", "--pr", "7", "--wait", "0"]);
    team.decide(&later.exits(3), Decision::Approved);
    waiting.finish().exits(3);
    assert_eq!(team.forge.status(&earlier), "pending");
}

#[test]
fn an_approval_follows_a_clean_rebase_at_no_cost() {
    let team = Team::new(Dialect::GitHub);
    team.judge.script(&approving());
    team.post().exits(0);
    let edited = source("    return 0\n").replace("LIMIT_1 = 1", "LIMIT_1 = 0");
    team.commit_to_main(&[("mean.py", &edited)]);
    team.origin.git(&["rebase", "-q", "main"]);
    team.announce();
    team.post().exits(0);
    assert_eq!(
        (team.status(), team.judge.calls().len()),
        ("success".to_owned(), 1)
    );
}

#[test]
fn an_older_approval_from_another_machine_does_not_lift_a_posted_rejection() {
    let team = Team::new(Dialect::GitHub);
    let (own, aside) = (
        team.clone.root().join(".planning"),
        team.clone.scratch("aside"),
    );
    let post = || {
        team.clone
            .gdd(&["review", "--pr", "7", "--post", "--wait=0"])
    };
    let first = team.review(&[]);
    team.decide(&first, Decision::Approved);
    std::fs::rename(&own, &aside).unwrap();
    team.decide(&team.review(&[]), Decision::ChangesRequested);
    post().exits(1);

    team.forget();
    std::fs::rename(&aside, &own).unwrap();
    post().exits(1).says("stands until the code changes");
    assert_eq!(team.status(), "failure");
    team.decide(&first, Decision::ChangesRequested);
    team.decide(&first, Decision::Approved);
    post().exits(0);
}

#[test]
fn the_status_is_for_one_target_branch() {
    for dialect in DIALECTS {
        let team = Team::new(dialect);
        team.post().exits(1);
        let status = team.forge.state().statuses[0].clone();
        let name = status.get("context").or(status.get("name"));
        assert_eq!(name.unwrap(), "gdd/review/main");
    }
}
