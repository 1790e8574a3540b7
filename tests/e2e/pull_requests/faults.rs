//! A forge that refuses, limits or loses a call.

use super::*;

fn refusal(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({"message": message}))
}

#[test]
fn a_post_whose_answer_was_lost_is_finished_and_not_repeated() {
    for (dialect, call) in [
        (Dialect::GitHub, "/reviews"),
        (Dialect::Gitea, "/reviews"),
        (Dialect::GitLab, "/discussions"),
        (Dialect::GitLab, "/notes"),
    ] {
        let team = Team::new(dialect);
        team.forge.lose_answer(("POST", call));
        team.post()
            .exits(2)
            .prints(FAULT)
            .says("posts only what is missing");
        assert_eq!(team.status(), "failure");
        team.post().exits(1);
        assert_eq!(
            [FAULT, "One input fails."].map(|text| team.forge.times_said(text)),
            [1, 1]
        );
        assert_eq!(team.judge.calls().len(), 1);
    }
}

#[test]
fn a_line_that_the_forge_refuses_goes_into_the_body() {
    for (dialect, call, status) in [
        (Dialect::GitHub, "/reviews", 422),
        (Dialect::GitLab, "/discussions", 400),
    ] {
        let team = Team::new(dialect);
        team.forge.refuse(
            ("POST", call),
            refusal(status, "Line could not be resolved"),
        );
        team.post().exits(1);
        team.post().exits(1);
        let [body] = &team.forge.bodies()[..] else {
            panic!("{:?}", team.forge.bodies())
        };
        assert!(
            body.ends_with(&format!("`mean.py`, line 12\n\n{FAULT}")),
            "{body}"
        );
    }
}

#[test]
fn an_approval_that_the_forge_refuses_is_a_comment() {
    for (dialect, call, status) in [
        (Dialect::GitHub, "/reviews", 422),
        (Dialect::GitLab, "/approve", 401),
    ] {
        let team = Team::new(dialect);
        team.decide(&team.review(&["--wait", "0"]).exits(3), Decision::Approved);
        team.forge
            .refuse(("POST", call), refusal(status, "Not permitted"));
        team.post()
            .exits(0)
            .says("your verdict is posted as a comment");
        assert_eq!(team.forge.times_said("Approved by me"), 1);
    }
}

#[test]
fn a_short_rate_limit_is_waited_out_and_a_long_one_is_reported() {
    let team = Team::new(Dialect::GitHub);
    let limit = |seconds| refusal(403, "A secondary rate limit").header("retry-after", seconds);
    team.forge.refuse(("POST", "/reviews"), limit("3600"));
    team.post()
        .exits(2)
        .says("limits calls; try again in 3600 s");
    team.forge.refuse(("GET", "/pulls/7"), refusal(503, "Busy"));
    team.forge.refuse(("POST", "/reviews"), limit("1"));
    team.post().exits(1);
    assert_eq!(team.forge.times_said(FAULT), 1);
}

#[test]
fn the_users_own_draft_review_is_left_alone() {
    for dialect in [Dialect::GitHub, Dialect::Gitea] {
        let team = Team::new(dialect);
        team.forge
            .state()
            .add(json!({"state": "PENDING", "body": "", "comments_count": 1}));
        team.forge
            .state()
            .add(json!({"review": 1, "path": "mean.py", "body": "Half a thought"}));
        team.post().exits(2).says("submit or discard it first");
        assert_eq!(team.forge.times_said(FAULT), 0);
    }
}

#[test]
fn a_status_on_gitlab_joins_the_heads_pipeline_and_may_stay_pending() {
    let team = Team::new(Dialect::GitLab);
    team.review(&["--post", "--wait", "0"]).exits(3);
    assert_eq!(team.forge.state().statuses[0]["pipeline_id"], 40);
    let again = refusal(400, "Cannot transition status via :enqueue from :pending");
    team.forge.refuse(("POST", ""), again);
    team.review(&["--post", "--wait", "0"]).exits(3);
    team.forge.refuse(("POST", ""), refusal(403, "Forbidden"));
    team.review(&["--post", "--wait", "0"])
        .exits(2)
        .says("the commit status may not be set");
}

#[test]
fn the_token_of_github_actions_finds_its_own_comments() {
    let team = Team::new(Dialect::GitHub);
    team.forge.state().login = "github-actions[bot]".to_owned();
    for _ in 0..2 {
        team.forge.refuse(
            ("GET", "/user"),
            refusal(403, "Resource not accessible by integration"),
        );
        let viewer = json!({"data": {"viewer": {"login": "github-actions[bot]"}}});
        team.forge
            .refuse(("POST", "/api/graphql"), Reply::json(200, viewer));
        team.post().exits(1);
    }
    assert_eq!(team.forge.times_said(FAULT), 1);
}
