//! An approved review that goes on after a formatter or a small fix.

use gdd_tests::{FakePeer, Output, Sandbox};
use serde_json::{Value, json};

use crate::fake_peer;

const START: &str = "import math\n";
const MEAN: &str = "import math\ndef mean(xs):\n  return sum(xs)/len(xs)\n";
const FORMATTED: &str = "import math\n\n\ndef mean(xs):\n    return sum(xs) / len(xs)\n";

/// A repository whose uncommitted change to two files a model has approved.
struct Approved {
    repo: Sandbox,
    model: FakePeer,
    id: String,
}

fn verdict(word: &str) -> Value {
    json!({"text": {"verdict": word, "summary": "I have read it.", "findings": []}})
}

impl Approved {
    fn new() -> Approved {
        let repo = crate::sandbox();
        repo.write("mean.py", START);
        repo.write(".planning/config.json", r#"{"review": {"max_rounds": 2}}"#);
        repo.commit("Start");
        repo.write("mean.py", MEAN);
        repo.write("notes.txt", "The mean of a list.\n");
        repo.user_config(&json!({"enabled_peers": ["model"]}));
        let model = fake_peer(&repo, "model", verdict("approved"));
        let first = repo.gdd(&["review", "--json", "--intent", "Add a mean"]);
        let id = first.exits(0).json()["review_id"].take();
        let id = id.as_str().unwrap().to_owned();
        Approved { repo, model, id }
    }

    fn review(&self, text: &str) -> Output {
        self.repo.write("mean.py", text);
        self.repo.gdd(&["review", "--json"])
    }

    /// The round of the first review that a report is about; 0 for another review.
    fn round(&self, report: &Value) -> u64 {
        let round = report["round"]
            .as_u64()
            .or(report["current_round"].as_u64());
        round
            .filter(|_| report["review_id"] == self.id)
            .unwrap_or(0)
    }

    fn passes(&self, text: &str) -> bool {
        self.repo.write("mean.py", text);
        self.repo.git(&["add", "-A"]);
        self.repo.gdd(&["gate"]).code == Some(0)
    }
}

#[test]
fn a_bare_review_after_a_formatter_continues_with_the_intent_and_the_thread() {
    for is_agent in [false, true] {
        let mut desk = Approved::new();
        let comment = [
            "reviews",
            "comment",
            &desk.id,
            "-m",
            "Lists are never empty.",
        ];
        desk.repo.gdd(&comment).exits(0);
        if is_agent {
            desk.repo.set("CLAUDECODE", "1");
        }
        let report = desk.review(FORMATTED).exits(0).json();
        assert_eq!(
            (desk.round(&report), &report["intent"]),
            (2, &json!("Add a mean"))
        );
        assert!(desk.model.prompts()[1].contains("Lists are never empty."));
        assert!(desk.passes(FORMATTED) && desk.passes(MEAN));
    }
}

#[test]
fn review_changes_continues_it_and_create_review_does_not() {
    let desk = Approved::new();
    desk.repo.write("mean.py", FORMATTED);
    let mut client = desk.repo.mcp(&["--role", "proposer"]);
    let mut retyped = json!({
        "intent": "Again", "agent_type": "a", "agent_role": "proposer", "phase": "1",
        "diff": desk.repo.git(&["diff"]) + "\n", "review_id": desk.id,
    });
    assert_eq!(
        client.call("create_review", retyped.clone())["code"],
        "wrong_state"
    );
    let answer = client.call("review_changes", json!({"intent": "Add a mean"}));
    assert_eq!(
        (desk.round(&answer), &answer["status"]),
        (2, &json!("approved"))
    );

    desk.repo.write("mean.py", format!("{FORMATTED}\n"));
    retyped["review_id"] = Value::Null;
    retyped["diff"] = (desk.repo.git(&["diff"]) + "\n+\n").into();
    assert_eq!(client.call("create_review", retyped)["current_round"], 1);
}

#[test]
fn other_work_on_the_same_files_starts_a_review() {
    let other = format!("{START}def area(radius):\n    return math.pi * radius ** 2\n");
    let functions = (0..30).map(|n| format!("def power{n}(base{n}):\n    return base{n} ** {n}\n"));
    let much_more = format!("{MEAN}{}", functions.collect::<String>());
    let small_fix = MEAN.replace("  return", "  if not xs: return 0\n  return");
    for (text, keeps_notes, round) in [
        (&other, false, 0),
        (&other, true, 0),
        (&much_more, true, 0),
        (&small_fix, true, 2),
        (&small_fix, false, 2),
    ] {
        let desk = Approved::new();
        if !keeps_notes {
            desk.repo.git(&["add", "notes.txt"]);
            desk.repo.git(&["commit", "-qm", "Notes"]);
        }
        assert_eq!(
            desk.round(&desk.review(text).exits(0).json()),
            round,
            "{text}"
        );
        if !keeps_notes {
            desk.repo.gdd(&["gate", "--range", "HEAD"]).exits(0);
        }
    }

    let desk = Approved::new();
    desk.repo.commit("Mean");
    assert_eq!(desk.round(&desk.review(FORMATTED).exits(0).json()), 0);
}

#[test]
fn an_earlier_approval_outlasts_a_models_no_but_not_a_withdrawal() {
    let desk = Approved::new();
    desk.model.script(&verdict("changes_requested"));
    desk.review(FORMATTED).exits(1);
    assert!(!desk.passes(FORMATTED) && desk.passes(MEAN));
    desk.repo.gdd(&["reviews", "withdraw", &desk.id]).exits(0);
    assert!(!desk.passes(MEAN));
}

#[test]
fn only_the_rounds_since_an_approval_count_towards_the_cap() {
    let desk = Approved::new();
    let with_note = |number| format!("{MEAN}# {number}\n");
    for round in 2..=4 {
        assert_eq!(
            desk.round(&desk.review(&with_note(round)).exits(0).json()),
            round
        );
    }
    desk.model.script(&verdict("changes_requested"));
    for (round, exit) in [(5, 1), (6, 1), (7, 3)] {
        desk.review(&with_note(round)).exits(exit);
    }
}

#[test]
fn the_gates_hint_continues_it_with_one_file_and_nothing_is_paid_for_twice() {
    let desk = Approved::new();
    assert!(!desk.passes(FORMATTED));
    let next = desk.repo.gdd(&["gate", "--json"]).json()["next"].take();
    assert_eq!(next, "gdd review --staged --only mean.py");
    let hinted = ["review", "--staged", "--only", "mean.py", "--json"];
    assert_eq!(desk.round(&desk.repo.gdd(&hinted).exits(0).json()), 2);
    assert!(desk.passes(FORMATTED));
    for again in [&["review"][..], &["review", "--revise", &desk.id]] {
        desk.repo.gdd(again).exits(0).says("approved already");
    }
    assert_eq!(desk.model.calls().len(), 2);
}

#[test]
fn naming_it_revises_it_whatever_has_changed_until_it_is_closed() {
    let desk = Approved::new();
    desk.repo.write("mean.py", "from statistics import mean\n");
    let revise = ["review", "--json", "--revise", &desk.id];
    assert_eq!(desk.round(&desk.repo.gdd(&revise).exits(0).json()), 2);
    desk.repo.gdd(&["reviews", "close", &desk.id]).exits(0);
    assert!(desk.passes(MEAN));
    desk.repo.write("mean.py", FORMATTED);
    desk.repo.gdd(&revise).exits(2).says("start a new review");
}

#[test]
fn a_panels_approval_answers_for_its_members_and_a_retry_asks_only_the_one_that_failed() {
    let desk = Approved::new();
    desk.repo.commit("Mean");
    desk.repo.write("other.py", "x = 1\n");
    let second = fake_peer(&desk.repo, "second", json!("No verdict here."));
    let review = |by| desk.repo.gdd(&["review", "--json", "--by", by]);
    let id = review("model+second").exits(3).json()["review_id"].take();
    second.script(&verdict("approved"));
    for by in ["second+model", "model+second", "second"] {
        assert_eq!(review(by).exits(0).json()["review_id"], id);
    }
    assert_eq!(desk.model.calls().len(), 2);
}

#[test]
fn a_fix_while_the_second_round_has_no_verdict_is_the_third() {
    for is_agent in [false, true] {
        let mut desk = Approved::new();
        if is_agent {
            desk.repo.set("CLAUDECODE", "1");
        }
        desk.repo.write("mean.py", FORMATTED);
        desk.repo.gdd(&["review", "--wait", "0"]).exits(3);
        let fixed = format!("{FORMATTED}# Never empty.\n");
        let report = desk.review(&fixed).exits(0).json();
        assert_eq!(
            (desk.round(&report), &report["intent"]),
            (3, &json!("Add a mean"))
        );
    }
}
