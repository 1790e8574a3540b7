//! Where the token goes, and where it does not.

use gdd_tests::FakeApi;

use super::*;

fn tokens_sent(team: &Team) -> Vec<Option<String>> {
    let calls = team.forge.api.received().into_iter();
    let mut tokens = Vec::from_iter(calls.map(|call| call.headers.get("authorization").cloned()));
    tokens.dedup();
    tokens
}

#[test]
fn a_forge_that_only_a_url_or_the_project_names_is_sent_no_variables_token() {
    let mut team = Team::new(Dialect::GitHub);
    let site = team.forge.api.url().to_owned();
    let forges =
        json!({"forges": {"own": {"url": site, "kind": "github", "token_env": "GH_TOKEN"}}});
    team.commit_to_main(&[(".planning/config.json", &forges.to_string())]);
    team.clone.git(&["pull", "-q", "origin", "main"]);
    team.clone.set("GH_HOST", "");
    for name in ["GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN"] {
        team.clone.set(name, TOKEN);
    }
    let command = [
        "review",
        "--by",
        "judge",
        "--pr",
        &format!("{site}/tides/tables/pull/7"),
    ];
    let posting = team.clone.gdd(&[&command[..], &["--post"]].concat());
    posting
        .exits(2)
        .says("posting needs a token")
        .says("gh auth login");
    assert_eq!(team.judge.calls().len(), 0);
    team.clone.gdd(&command).exits(1);
    assert_eq!(tokens_sent(&team), [None]);
}

#[test]
fn the_users_file_names_a_forge_and_no_peer_is_given_any_forges_token() {
    let mut team = Team::new(Dialect::Gitea);
    let forge = json!({"url": team.forge.api.url(), "kind": "forgejo", "token_env": "WORK_FORGE"});
    team.clone.user_config(&json!({"forges": {"work": forge}}));
    team.clone.set("GITEA_INSTANCE_URL", "");
    team.clone.set("WORK_FORGE", "made-up-token-for-work");
    team.clone.set("GITHUB_TOKEN", TOKEN);
    let peer = crate::fake_peer(&team.clone, "other", approving());
    team.clone
        .gdd(&["review", "--pr", "7", "--by", "other", "--post"])
        .exits(0);
    assert_eq!(
        tokens_sent(&team),
        [Some("Bearer made-up-token-for-work".to_owned())]
    );
    let environment = peer.calls()[0]["environment"].to_string();
    assert!(
        environment.contains("HOME") && !environment.contains("made-up"),
        "{environment}"
    );
}

#[test]
fn copilot_is_given_only_the_token_that_it_signs_in_with() {
    let mut sandbox = crate::sandbox();
    let copilot = crate::fake_peer(&sandbox, "copilot", json!("Hello."));
    sandbox.set("GITHUB_TOKEN", TOKEN);
    sandbox
        .gdd(&["ask", "--peer", "copilot", "Hello?"])
        .exits(0);
    sandbox.set("COPILOT_GITHUB_TOKEN", "made-up-copilot-token");
    sandbox
        .gdd(&["ask", "--peer", "copilot", "Hello?"])
        .exits(0);
    let calls = copilot.calls().into_iter();
    let has_token = calls.map(|call| call["environment"].to_string().contains(TOKEN));
    assert_eq!(Vec::from_iter(has_token), [true, false]);
}

#[test]
fn no_redirect_or_link_takes_the_token_to_another_server() {
    let team = Team::new(Dialect::GitHub);
    let other = FakeApi::start([Reply::json(200, json!([]))]);
    let moved = |to: &str| Reply::json(301, json!({})).header("location", to);
    team.forge.refuse(("GET", "/pulls/7"), moved(other.url()));
    team.post().exits(2).says("redirects to another address");

    team.forge.refuse(
        ("GET", "/pulls/7"),
        moved("/api/v3/repos/tides/tables/pulls/7"),
    );
    let page = Reply::json(200, json!([{"id": 1, "user": null, "body": "Hello"}]));
    let link = format!("<{}/next>; rel=\"next\"", other.url());
    team.forge
        .refuse(("GET", "/reviews"), page.header("link", &link));
    team.post().exits(1);
    assert_eq!(other.received().len(), 0);
}

#[test]
fn no_error_holds_the_token() {
    let mut team = Team::new(Dialect::GitHub);
    for (status, body) in [
        (401, json!({"message": format!("Bad token {TOKEN}")})),
        (200, json!(TOKEN)),
    ] {
        team.forge
            .refuse(("GET", "/pulls/7"), Reply::json(status, body));
        let output = team.post().exits(2).says("[redacted]");
        assert!(!output.to_string().contains(TOKEN));
    }
    team.clone
        .set("GH_ENTERPRISE_TOKEN", format!("{TOKEN}\nmore"));
    assert!(
        !team
            .post()
            .exits(2)
            .says("copy it again")
            .to_string()
            .contains(TOKEN)
    );
    let forge = json!({"url": "git.example", "kind": "github", "token_env": TOKEN});
    team.clone.user_config(&json!({"forges": {"work": forge}}));
    assert!(
        !team
            .post()
            .exits(2)
            .says("not a token")
            .to_string()
            .contains(TOKEN)
    );
}
