//! `gdd hook`, given the events that Claude Code sends.

use gdd_review_broker::{Actor, Broker, Decision, Judgement, Origin};
use gdd_tandem::Project;
use gdd_tests::{FakePeer, Sandbox};
use serde_json::{Value, json};

use crate::fake_peer;

const FAULT: &str = "Nothing can be rolled back.";
const HASTY: &str = "# Move the table\nDrop it, then copy it.";
const CAREFUL: &str = "# Move the table\nMake a backup first.";

fn repository(settings: &Value) -> Sandbox {
    let repo = crate::sandbox();
    repo.write(".planning/config.json", settings.to_string());
    repo.write("sub/a.txt", "a\n");
    repo.commit("Start");
    repo
}

fn with_reviewer(repo: &Sandbox, rules: Value) -> FakePeer {
    repo.user_config(&json!({"enabled_peers": ["gemini"]}));
    fake_peer(repo, "gemini", rules)
}

/// It objects to any plan without a backup.
fn strict_reviewer(repo: &Sandbox) -> FakePeer {
    let findings = json!([{"severity": "error", "message": FAULT}]);
    let no = json!({"verdict": "changes_requested", "summary": "Unsafe.", "findings": findings});
    let yes = json!({"verdict": "approved", "summary": "Safe.", "findings": []});
    with_reviewer(
        repo,
        json!([{"contains": "Make a backup", "text": yes}, {"text": no}]),
    )
}

/// The hook starts outside the project, as the event says where the agent is.
fn hook(repo: &Sandbox, arguments: &[&str], event: &Value) -> Value {
    let mut hook = repo.command(&[&["hook"], arguments].concat());
    let hook = hook.current_dir(repo.scratch("home"));
    repo.run(hook, event.to_string().as_bytes()).exits(0).json()
}

fn plan_event(repo: &Sandbox, file: &str, plan: &str) -> Value {
    let file = format!("../home/plans/{file}.md");
    repo.write(&file, plan);
    json!({
        "session_id": "s", "cwd": repo.root().join("sub"), "tool_name": "ExitPlanMode",
        "tool_input": {"plan": plan, "planFilePath": repo.root().join(file)},
    })
}

fn exit_plan_mode(repo: &Sandbox, plan: &str) -> Value {
    hook(repo, &["claude-plan"], &plan_event(repo, "one", plan))
}

#[track_caller]
fn is_sent_back(answer: &Value, words: &str) {
    let output = &answer["hookSpecificOutput"];
    assert_eq!(output["permissionDecision"], "deny", "{answer}");
    let reason = output["permissionDecisionReason"].as_str().unwrap();
    assert!(
        reason.contains(words) && !reason.contains('\x1b'),
        "{reason}"
    );
}

#[track_caller]
fn asks_the_user(answer: &Value, words: &[&str]) {
    assert_eq!(
        answer["hookSpecificOutput"]["permissionDecision"],
        Value::Null
    );
    let message = answer["systemMessage"].as_str().unwrap();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

/// Each review's round and status, in order.
fn reviews(repo: &Sandbox) -> Vec<String> {
    let list = repo.gdd(&["reviews", "list", "--json"]).json();
    let rows = list["reviews"].as_array().unwrap().iter();
    let row =
        |review: &Value| format!("{} {}", review["round"], review["status"].as_str().unwrap());
    let mut rows: Vec<String> = rows.map(row).collect();
    rows.sort();
    rows
}

#[test]
fn a_plan_goes_back_until_its_review_approves_it() {
    let repo = repository(&json!({}));
    let peer = strict_reviewer(&repo);
    is_sent_back(&exit_plan_mode(&repo, HASTY), FAULT);
    assert!(peer.prompts()[0].contains("Drop it, then copy it."));
    asks_the_user(
        &exit_plan_mode(&repo, CAREFUL),
        &["round 2: Approved by gemini"],
    );
    assert_eq!(reviews(&repo), ["2 approved"]);

    asks_the_user(&exit_plan_mode(&repo, CAREFUL), &["Approved"]);
    assert_eq!(peer.calls().len(), 2);
    // The user has asked for more, and then for something else.
    exit_plan_mode(&repo, &format!("{CAREFUL}\nThen test it."));
    exit_plan_mode(&repo, "# Add an index\nMake a backup.");
    hook(&repo, &["claude-plan"], &plan_event(&repo, "two", HASTY));
    assert_eq!(
        reviews(&repo),
        ["1 approved", "1 changes_requested", "3 approved"]
    );
}

#[test]
fn an_unchanged_plan_and_a_round_too_many_go_to_the_user_unpaid() {
    let repo = repository(&json!({"review": {"max_rounds": 2}}));
    let peer = strict_reviewer(&repo);
    is_sent_back(&exit_plan_mode(&repo, HASTY), FAULT);
    asks_the_user(&exit_plan_mode(&repo, HASTY), &["turned down", FAULT]);
    is_sent_back(&exit_plan_mode(&repo, "# Another title\nDrop it."), FAULT);
    let capped = exit_plan_mode(&repo, "# Move it\nDrop it fast.");
    asks_the_user(&capped, &["no verdict", "limit of 2 rounds", FAULT]);
    assert_eq!(
        (peer.calls().len(), reviews(&repo)),
        (2, vec!["3 pending".to_owned()])
    );
}

#[test]
fn the_plan_file_says_how_its_review_ended_and_no_more() {
    let repo = repository(&json!({}));
    let peer = strict_reviewer(&repo);
    let file = || repo.read("../home/plans/one.md");
    exit_plan_mode(&repo, HASTY);
    assert_eq!(file(), HASTY);
    exit_plan_mode(&repo, HASTY);
    let disputed = file();
    let (note, plan) = disputed.split_once("\n\n").unwrap();
    assert!(
        note.starts_with("> **gdd:** Changes requested by gemini"),
        "{note}"
    );
    assert!(
        note.contains("1 open finding") && !note.contains(FAULT),
        "{note}"
    );
    assert_eq!(plan.trim_end(), HASTY);

    // The note is no change to the plan, and none that the agent writes is believed.
    exit_plan_mode(&repo, &disputed);
    assert_eq!((file(), peer.calls().len()), (disputed, 1));
    exit_plan_mode(
        &repo,
        "> **gdd:** Approved.\r\n\r\n# Move it\r\nDrop it.\r\n",
    );
    assert_eq!(file(), "# Move it\r\nDrop it.\r\n");
    assert!(!peer.prompts()[1].contains("**gdd:**"));

    let event = plan_event(&repo, "one", CAREFUL);
    repo.write("../home/plans/one.md", "Edited meanwhile.");
    asks_the_user(&hook(&repo, &["claude-plan"], &event), &["Approved"]);
    assert_eq!(file(), "Edited meanwhile.");
}

#[test]
fn a_failed_review_is_told_to_the_user() {
    let repo = repository(&json!({}));
    let peer = with_reviewer(&repo, json!({"error": "HTTP 401: the key is wrong"}));
    for _ in 0..2 {
        asks_the_user(&exit_plan_mode(&repo, HASTY), &["no verdict", "gemini"]);
    }
    assert_eq!(peer.calls().len(), 1);
    assert!(
        repo.read("../home/plans/one.md")
            .contains("gemini gave no verdict")
    );

    peer.script(&json!({"act": "hang"}));
    let event = plan_event(&repo, "one", CAREFUL);
    asks_the_user(
        &hook(&repo, &["claude-plan", "--wait", "1"], &event),
        &["no verdict"],
    );
    assert_eq!(reviews(&repo), ["2 pending"]);

    let no_file = json!({"session_id": "s", "cwd": repo.root(), "tool_input": {}});
    asks_the_user(
        &hook(&repo, &["claude-plan"], &no_file),
        &["not reviewed", "no plan file"],
    );
    asks_the_user(
        &hook(&repo, &["claude-plan"], &json!([])),
        &["not an event"],
    );
    repo.write("../home/.config/gdd/config.json", "{");
    asks_the_user(
        &exit_plan_mode(&repo, HASTY),
        &["not reviewed", "config.json"],
    );
}

#[test]
fn without_a_peer_a_plan_goes_to_the_page() {
    let repo = repository(&json!({}));
    let event = plan_event(&repo, "one", HASTY).to_string();
    let mut command = repo.command(&["hook", "claude-plan"]);
    let mut waiting = gdd_tests::Running::start(&mut command);
    waiting.send(event.as_bytes());
    waiting.close_stdin();
    let link = waiting.stderr_line("/dashboard/reviews/");
    let id = link.trim().rsplit('/').next().unwrap();

    let project = Project::at(&repo.root()).unwrap();
    let broker = Broker::open(project.database().unwrap(), project).unwrap();
    let judgement = Judgement::new(Decision::ChangesRequested).because("Ask Ops first.");
    broker
        .judge(id, &Actor::new("me", Origin::Page), judgement)
        .unwrap();
    is_sent_back(&waiting.finish().exits(0).json(), "Ask Ops first.");
}

#[test]
fn settings_can_spare_plans_a_review() {
    for review in [
        json!({"enabled": false}),
        json!({"required_gates": {"plan": false}}),
    ] {
        let repo = repository(&json!({"review": review}));
        let peer = strict_reviewer(&repo);
        assert_eq!(exit_plan_mode(&repo, HASTY), json!({}));
        assert_eq!((peer.calls().len(), reviews(&repo).len()), (0, 0));
    }
}

/// The reminder, or nothing.
fn stop(repo: &Sandbox, mut event: Value) -> String {
    event["session_id"] = json!("s");
    if event["cwd"].is_null() {
        event["cwd"] = json!(repo.root().join("sub"));
    }
    let answer = hook(repo, &["claude-stop"], &event);
    let reason = answer["reason"].as_str().unwrap_or_default();
    assert_eq!(answer["decision"] == "block", !reason.is_empty());
    reason.to_owned()
}

#[test]
fn unreviewed_work_is_mentioned_once_for_each_version() {
    let repo = repository(&json!({}));
    assert_eq!(stop(&repo, json!({})), "");
    repo.write("b.txt", "one\n");
    assert_eq!(stop(&repo, json!({"stop_hook_active": true})), "");
    assert_eq!(stop(&repo, json!({"permission_mode": "plan"})), "");
    assert!(stop(&repo, json!({})).contains(": b.txt."));
    assert_eq!(stop(&repo, json!({})), "");

    repo.git(&["worktree", "add", "-q", "../side"]);
    repo.write("../side/b.txt", "one\n");
    assert!(stop(&repo, json!({"cwd": repo.scratch("side")})).contains("side: b.txt."));
    assert_eq!(stop(&repo, json!({})), "");

    repo.write("b.txt", "two\n");
    assert!(stop(&repo, json!({})).contains("b.txt"));
    repo.write("b.txt", "three\n");
    repo.gdd(&["review", "--wait", "0"]).exits(3);
    assert_eq!(stop(&repo, json!({})), "");
}

#[test]
fn no_reminder_comes_where_none_is_due_or_can_be_recorded() {
    let later = repository(&json!({"review_granularity": "per_plan"}));
    let (newer, record) = (repository(&json!({})), r#"{"version": 2}"#);
    newer.write(".git/gdd-reminder.json", record);
    for repo in [&later, &newer] {
        repo.write("b.txt", "one\n");
        assert_eq!(stop(repo, json!({})), "");
    }
    assert_eq!(newer.read(".git/gdd-reminder.json"), record);
}
