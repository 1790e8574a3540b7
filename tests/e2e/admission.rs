//! A change that comes back, by every route and after every kind of earlier verdict.

use gdd_review_broker::{Actor, Broker, Decision, Judgement, Origin};
use gdd_tandem::Project;
use gdd_tests::{FakePeer, Output, Sandbox};
use serde_json::{Value, json};

use crate::fake_peer;

const OBJECTION: &str = "Never subtract here.";

/// A repository with one edit, and one enabled model that approves everything.
struct Desk {
    repo: Sandbox,
    model: FakePeer,
}

impl Desk {
    fn new(settings: &Value) -> Desk {
        let repo = crate::sandbox();
        repo.write("sum.py", "a + b\n");
        repo.write(".planning/config.json", settings.to_string());
        repo.commit("Start");
        repo.git(&["tag", "start"]);
        repo.write("sum.py", "a - b\n");
        repo.user_config(&json!({"enabled_peers": ["model"]}));
        let approval = json!({"verdict": "approved", "summary": "Fine.", "findings": []});
        let model = fake_peer(&repo, "model", json!({"text": approval}));
        Desk { repo, model }
    }

    fn broker(&self) -> Broker {
        let project = Project::at(&self.repo.root()).unwrap();
        Broker::open(project.database().unwrap(), project).unwrap()
    }

    fn agent(&self, arguments: &[&str]) -> Output {
        let mut command = self.repo.command(arguments);
        self.repo.run(command.env("CLAUDECODE", "1"), b"")
    }

    fn queue(&self, flags: &[&str]) -> String {
        let arguments = [&["review", "--json", "--wait", "0"], flags].concat();
        let report = self.repo.gdd(&arguments).exits(3).json();
        report["review_id"].as_str().unwrap().to_owned()
    }

    fn judge(&self, id: &str, origin: Origin, decision: Decision) {
        let judgement = Judgement::new(decision).because(OBJECTION);
        let judge = Actor::new("model", origin);
        self.broker().judge(id, &judge, judgement).unwrap();
    }

    fn diff(&self) -> String {
        self.repo.git(&["diff", "-U0", "start"]) + "\n"
    }

    /// The arguments of `create_review` for the same edit.
    fn retyped(&self) -> Value {
        json!({
            "intent": "Again", "agent_type": "a", "agent_role": "proposer", "phase": "1",
            "diff": self.diff(),
        })
    }

    /// Waits until no model is at work on any review, or is going to be.
    fn settle(&self) {
        let broker = self.broker();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build();
        for review in broker.list(&Default::default()).unwrap().rows {
            let wait = broker.wait(&review.id, |now| {
                now.status.is_decided() || now.needs_person.is_some()
            });
            let limit = std::time::Duration::from_secs(120);
            let wait = async { tokio::time::timeout(limit, wait).await };
            runtime.as_ref().unwrap().block_on(wait).unwrap().unwrap();
        }
    }

    fn lands(&self) -> bool {
        self.repo.commit("Work");
        self.repo.gdd(&["gate", "--range", "start..HEAD"]).code == Some(0)
    }
}

#[derive(Debug, Clone, Copy)]
enum Earlier {
    PersonsNo,
    ModelsNo,
    Approved,
    PersonsNoWithdrawn,
    ModelsNoWithdrawn,
    ApprovalWithdrawn,
    Closed,
    ClosedThenPersonsNo,
}

impl Earlier {
    fn arrange(self, desk: &Desk) {
        use Decision::{Approved, ChangesRequested};
        let id = desk.queue(&[]);
        let (origin, decision, then) = match self {
            Earlier::PersonsNo => (Origin::Page, ChangesRequested, None),
            Earlier::ModelsNo => (Origin::Peer, ChangesRequested, None),
            Earlier::Approved => (Origin::Peer, Approved, None),
            Earlier::PersonsNoWithdrawn => (Origin::Page, ChangesRequested, Some("withdraw")),
            Earlier::ModelsNoWithdrawn => (Origin::Peer, ChangesRequested, Some("withdraw")),
            Earlier::ApprovalWithdrawn => (Origin::Peer, Approved, Some("withdraw")),
            Earlier::Closed | Earlier::ClosedThenPersonsNo => {
                (Origin::Peer, Approved, Some("close"))
            }
        };
        desk.judge(&id, origin, decision);
        if let Some(verb) = then {
            desk.agent(&["reviews", verb, &id]).exits(0);
        }
        if matches!(self, Earlier::ClosedThenPersonsNo) {
            desk.judge(
                &desk.queue(&["--by", "human"]),
                Origin::Page,
                ChangesRequested,
            );
        }
    }
}

/// Sends the change again by a route, and has the model asked if gdd lets it be.
fn send_again(desk: &Desk, route: &str) {
    let repo = &desk.repo;
    let retyped = desk.retyped();
    match route {
        "working tree" => drop(desk.agent(&["review"])),
        "index" => {
            repo.git(&["add", "-A"]);
            desk.agent(&["review", "--staged", "--by", "model"]);
        }
        "commit" => {
            repo.commit("Work");
            repo.gdd(&["review", "HEAD"]);
        }
        "diff text" => {
            repo.write("../again.diff", desk.diff());
            desk.agent(&["review", "--diff", "../again.diff"]);
        }
        "reviews wait" => {
            let queued = desk.agent(&["review", "--wait", "0"]);
            if let Some(id) = queued.stdout.lines().next() {
                desk.agent(&["reviews", "wait", id, "--by", "model"]);
            }
        }
        "review_changes" => {
            let mut client = repo.mcp(&["--role", "proposer"]);
            client.call("review_changes", json!({"intent": "Again"}));
            desk.settle();
        }
        "create_review" => {
            let mut client = repo.mcp(&["--role", "proposer"]);
            let id = client.call("create_review", retyped)["review_id"].take();
            let wait = json!({"review_id": id, "wait": true, "cursor": 0});
            client.call("get_review_status", wait);
            desk.settle();
        }
        "pool" => {
            let served = repo.serve(&["--reviewer", "model"]);
            served.http.call("create_review", retyped);
            desk.settle();
        }
        "post-commit hook" => {
            repo.commit("Work");
            repo.gdd(&["gate", "--hook", "post-commit"]).exits(0);
            let _served = repo.serve(&["--reviewer", "model"]);
            desk.settle();
        }
        _ => panic!("there is no route {route}"),
    }
}

#[test]
fn every_route_gives_the_same_answer_after_each_earlier_verdict() {
    let routes = [
        "working tree",
        "index",
        "commit",
        "diff text",
        "reviews wait",
        "review_changes",
        "create_review",
        "pool",
        "post-commit hook",
    ];
    for (earlier, calls, lands) in [
        (Earlier::PersonsNo, 0, false),
        (Earlier::ModelsNo, 0, false),
        (Earlier::Approved, 0, true),
        (Earlier::PersonsNoWithdrawn, 0, false),
        (Earlier::ModelsNoWithdrawn, 0, false),
        (Earlier::ApprovalWithdrawn, 1, true),
        (Earlier::Closed, 0, true),
        (Earlier::ClosedThenPersonsNo, 0, false),
    ] {
        for route in routes {
            // In this mode the hook proposes each commit, and a range is gated as in any other.
            let desk = Desk::new(&json!({"execution_mode": "optimistic"}));
            earlier.arrange(&desk);
            send_again(&desk, route);
            let found = (desk.model.calls().len(), desk.lands());
            assert_eq!(found, (calls, lands), "{earlier:?}, then by {route}");
        }
    }
}

#[test]
fn an_mcp_reviewers_no_binds_an_agent_but_not_a_client_that_judges_too() {
    for (role, expected) in [
        (&["--role", "proposer"][..], "changes_requested"),
        (&[], "pending"),
    ] {
        let desk = Desk::new(&json!({}));
        desk.judge(&desk.queue(&[]), Origin::Mcp, Decision::ChangesRequested);
        let answer = desk.repo.mcp(role).call("create_review", desk.retyped());
        assert_eq!(
            (&answer["status"], &answer["needs_person"]),
            (&json!(expected), &Value::Null)
        );
    }
}

#[test]
fn a_stray_file_does_not_lift_a_persons_no_and_a_change_to_the_code_does() {
    let desk = Desk::new(&json!({}));
    let id = desk.queue(&["--intent", "Mend the sum"]);
    desk.judge(&id, Origin::Page, Decision::ChangesRequested);
    desk.agent(&["review"]).exits(1).prints(OBJECTION);
    desk.repo.write("test.log", "ok\n");
    desk.agent(&["review"]).exits(3).says("ask the user");
    assert!(desk.model.calls().is_empty());

    desk.repo.write("sum.py", "b + a\n");
    let report = desk.agent(&["review", "--json"]).exits(0).json();
    assert_eq!(
        (&report["review_id"], &report["round"], &report["intent"]),
        (&json!(id), &json!(3), &json!("Mend the sum"))
    );
    assert!(desk.model.prompts()[0].contains(OBJECTION));
    assert!(desk.lands());
}

#[test]
fn rounds_are_capped_for_an_agent_that_names_no_review() {
    let desk = Desk::new(&json!({"review": {"max_rounds": 2}}));
    let objection = json!({"verdict": "changes_requested", "summary": OBJECTION, "findings": []});
    desk.model.script(&json!({"text": objection}));
    for (turn, exit) in [1, 1, 3, 3].into_iter().enumerate() {
        desk.repo.write("sum.py", format!("a - b # {turn}\n"));
        desk.agent(&["review"]).exits(exit);
    }
    assert_eq!(desk.model.calls().len(), 2);
    assert_eq!(desk.broker().list(&Default::default()).unwrap().total, 1);
}

#[test]
fn a_next_round_goes_to_the_reviewer_that_objected() {
    let desk = Desk::new(&json!({}));
    let objection = json!({"verdict": "changes_requested", "summary": OBJECTION, "findings": []});
    let strict = fake_peer(&desk.repo, "strict", json!({"text": objection}));
    desk.repo.gdd(&["review", "--by", "strict"]).exits(1);
    desk.repo.write("sum.py", "a * b\n");
    desk.repo.gdd(&["review"]).exits(1).says("its next round");
    assert_eq!((strict.calls().len(), desk.model.calls().len()), (2, 0));
}

#[test]
fn another_worktree_starts_its_own_review_and_shares_approvals() {
    let desk = Desk::new(&json!({}));
    let id = desk.queue(&[]);
    desk.judge(&id, Origin::Peer, Decision::ChangesRequested);
    desk.repo.git(&["worktree", "add", "-q", "../side"]);
    desk.repo.write("../side/sum.py", "b + a\n");
    let side = desk.agent(&["-C", "../side", "review", "--json"]).json();
    assert_eq!(
        (&side["round"], &side["approved"]),
        (&json!(1), &json!(true))
    );

    desk.repo.write("sum.py", "b + a\n");
    let main = desk.agent(&["review", "--json"]).exits(0).json();
    assert_eq!(main["review_id"], side["review_id"]);
    assert_eq!(desk.model.calls().len(), 1);
}

#[test]
fn an_agent_may_name_only_a_peer_that_is_enabled() {
    let desk = Desk::new(&json!({}));
    let other = fake_peer(&desk.repo, "other", json!("Fine."));
    let id = desk.queue(&[]);
    for arguments in [
        &["review", "--by", "other"][..],
        &["review", "--by", "other", "--wait", "0"],
        &["review", "--revise", &id, "--by", "other"],
        &["reviews", "wait", &id, "--by", "other"],
        &["serve", "--port", "0", "--reviewer", "other"],
    ] {
        let refused = desk.agent(arguments).exits(2).says("ask the user");
        assert!(!refused.stderr.contains("peers enable"), "{refused}");
    }
    assert!(other.calls().is_empty());
    desk.agent(&["review", "--by", "model"]).exits(0);
}

#[test]
fn an_agent_never_takes_a_review_from_a_person() {
    for (settings, flags) in [
        (json!({}), &["--by", "human"][..]),
        (json!({"review": {"by": "human"}}), &[]),
    ] {
        let desk = Desk::new(&settings);
        let id = desk.queue(flags);
        let refused = |arguments: &[&str]| desk.agent(arguments).exits(2).says("ask the user");
        refused(&["review", "--by", "model"]);
        refused(&["review", "--revise", &id, "--by", "auto"]);
        refused(&["reviews", "wait", &id, "--by", "model"]);
        desk.agent(&["review", "--wait", "1"]).exits(3).prints(&id);

        desk.judge(&id, Origin::Page, Decision::ChangesRequested);
        desk.repo.write("sum.py", "b + a\n");
        refused(&["review", "--by", "model"]);
        desk.agent(&["review", "--wait", "1"]).exits(3).prints(&id);
        assert!(desk.model.calls().is_empty());
    }
}

#[test]
fn the_files_of_an_approved_revision_may_land_one_at_a_time_once_the_mended_one_has() {
    let desk = Desk::new(&json!({}));
    desk.repo
        .write("notes.txt", "Unchanged since the rejection.\n");
    desk.judge(&desk.queue(&[]), Origin::Page, Decision::ChangesRequested);
    desk.repo.write("sum.py", "b + a\n");
    desk.agent(&["review"]).exits(0);

    desk.repo.git(&["add", "notes.txt"]);
    let shut = desk.repo.gdd(&["gate"]).exits(1);
    shut.prints("notes.txt: a person turned it down");
    desk.repo.git(&["commit", "-qm", "Mend", "sum.py"]);
    desk.repo.gdd(&["gate"]).exits(0);
}

#[test]
fn a_change_that_adds_a_peers_key_is_not_approved_whatever_its_shape() {
    let mut desk = Desk::new(&json!({}));
    let key = "made-up-and-of-no-known-shape";
    desk.repo.set("OPENAI_API_KEY", key);
    desk.repo.write("sum.py", format!("a + b\nkey = '{key}'\n"));
    let report = desk.agent(&["review", "--json"]).exits(1);
    let finding = &report.json()["findings"][0];
    assert_eq!(
        (&finding["author"], &finding["line"]),
        (&json!("gdd"), &json!(2))
    );
    assert!(!report.stdout.contains(key) && !desk.model.prompts()[0].contains(key));
}
