use gdd_tests::{FakePeer, Sandbox};
use serde_json::{Value, json};

use super::{approval, objection, project, records, review};
use crate::fake_peer;

const NOTHING: (u32, u32) = (0, 0);
const SUCCESS: (u32, u32) = (1, 0);
const FAILURE: (u32, u32) = (0, 1);

/// One review that gemini has judged.
struct Case {
    project: Sandbox,
    gemini: FakePeer,
    id: String,
}

impl Case {
    fn after(reply: Value) -> Case {
        let project = project();
        let exit = i32::from(reply != approval());
        let gemini = fake_peer(&project, "gemini", reply);
        let id = review(&project, &["--by", "gemini"], exit);
        Case {
            project,
            gemini,
            id,
        }
    }

    fn by_an_agent(self) -> Case {
        self.project.user_config(&json!({}));
        self
    }

    fn then(self, action: &str, more: &[&str]) -> Case {
        self.project
            .gdd(&[&["reviews", action, &self.id], more].concat())
            .exits(0);
        self
    }

    /// The proposer submits this content, and gemini approves it.
    fn approved_as(self, content: &str) -> Case {
        self.gemini.script(&approval());
        self.project.write("tide.txt", content);
        review(&self.project, &["--revise", &self.id], 0);
        self
    }

    /// The proposer answers, and gemini approves.
    fn gave_way(self) -> Case {
        self.gemini.script(&approval());
        self.then("comment", &["--as", "proposer", "-m", "It is meant."])
            .then("wait", &["--by", "gemini"])
    }

    fn earned(&self) -> (u32, u32) {
        records(&self.project)
            .pop()
            .map_or(NOTHING, |(_, good, bad)| (good, bad))
    }
}

#[test]
fn an_unchecked_approval_and_an_obeyed_finding_teach_nothing() {
    assert_eq!(Case::after(approval()).then("close", &[]).earned(), NOTHING);
    let obeyed = Case::after(objection()).approved_as("three\n");
    assert_eq!(obeyed.then("close", &[]).earned(), NOTHING);
}

#[test]
fn a_persons_verdict_confirms_or_overrules() {
    for (reply, action, earned) in [
        (approval(), "approve", SUCCESS),
        (approval(), "request-changes", FAILURE),
        (objection(), "request-changes", SUCCESS),
        (objection(), "approve", FAILURE),
    ] {
        assert_eq!(
            Case::after(reply)
                .then(action, &["-m", "I looked."])
                .earned(),
            earned,
            "{action}"
        );
    }
}

#[test]
fn a_verdict_on_another_diff_says_nothing_of_the_reviewer() {
    let case = Case::after(objection());
    case.project.write("tide.txt", "three\n");
    review(
        &case.project,
        &["--revise", &case.id, "--by", "human", "--wait", "0"],
        3,
    );
    assert_eq!(case.then("approve", &[]).earned(), NOTHING);
}

#[test]
fn only_a_persons_dismissal_counts() {
    assert_eq!(
        Case::after(objection()).then("dismiss", &[]).earned(),
        FAILURE
    );
    let agent = || Case::after(objection()).by_an_agent();
    assert_eq!(agent().then("dismiss", &[]).gave_way().earned(), NOTHING);
    assert_eq!(agent().then("approve", &[]).earned(), NOTHING);
}

#[test]
fn giving_way_on_the_same_change_is_a_failure() {
    assert_eq!(
        Case::after(objection()).by_an_agent().gave_way().earned(),
        FAILURE
    );
    assert_eq!(
        Case::after(objection()).approved_as("two\n").earned(),
        FAILURE
    );
}

#[test]
fn a_counter_patch_is_a_success_once_it_is_accepted() {
    let mut reply = objection();
    reply["text"]["patch"] = "--- a/tide.txt\n+++ b/tide.txt\n@@ -1 +1 @@\n-one\n+TWO\n".into();
    for (tool, earned) in [
        ("accept_counter_patch", SUCCESS),
        ("reject_counter_patch", NOTHING),
    ] {
        let case = Case::after(reply.clone());
        let mut client = case.project.mcp(&[]);
        let answer = client.call(tool, json!({"review_id": case.id}));
        assert!(answer["error"].is_null(), "{answer}");
        client.process.finish().exits(0);
        assert_eq!(case.earned(), earned);
    }
}

#[test]
fn gdds_own_finding_neither_rewards_nor_blames_the_reviewer() {
    let with_secret = |reply: Value| {
        let project = project();
        project.write("key.txt", format!("ghp_{}\n", "a1".repeat(18)));
        let gemini = fake_peer(&project, "gemini", reply);
        let id = review(&project, &["--by", "gemini"], 1);
        Case {
            project,
            gemini,
            id,
        }
    };
    for action in ["approve", "request-changes"] {
        let judged = with_secret(approval()).then(action, &["-m", "I looked."]);
        assert_eq!(judged.earned(), NOTHING, "{action}");
    }
    let dismissed = with_secret(approval()).then("dismiss", &[]);
    assert_eq!(dismissed.gave_way().earned(), NOTHING);
    // The reviewer's own objection is still theirs.
    let overruled = with_secret(objection()).then("approve", &[]);
    assert_eq!(overruled.earned(), FAILURE);
}

#[test]
fn a_review_rewards_a_reviewer_at_most_once() {
    let case = Case::after(objection())
        .then("request-changes", &["-m", "Agreed."])
        .then("dismiss", &[])
        .then("approve", &[]);
    assert_eq!(case.earned(), FAILURE);
}

#[test]
fn a_reviewer_that_was_stopped_is_not_blamed() {
    let project = project();
    let gemini = fake_peer(&project, "gemini", json!({"act": "hang"}));
    let running = project.start(&["review", "--by", "gemini"]);
    gemini.wait_for_calls(1);
    drop(running);
    project.gdd(&["reviews", "list"]).exits(0);
    project.gdd(&["events", "list"]).prints("interrupted");
    assert_eq!(records(&project), []);
}

#[test]
fn a_persons_last_word_settles_the_reward() {
    let confirmed = Case::after(objection()).then("request-changes", &["-m", "Agreed."]);
    assert_eq!(confirmed.earned(), SUCCESS);
    let overruled = confirmed.then("approve", &[]);
    assert_eq!(overruled.earned(), FAILURE);
    assert_eq!(
        overruled
            .then("request-changes", &["-m", "No, it was right."])
            .earned(),
        SUCCESS
    );
}

#[test]
fn undoing_a_dismissal_takes_back_its_reward_and_its_learning() {
    let learned = |case: &Case| super::lines(&case.project, super::LEARNINGS).len();
    let dismissed = Case::after(objection()).then("dismiss", &["-m", "Two is fine."]);
    assert_eq!((dismissed.earned(), learned(&dismissed)), (FAILURE, 1));
    let undone = dismissed.then("dismiss", &["--undo"]);
    assert_eq!((undone.earned(), learned(&undone)), (NOTHING, 0));
    let again = undone.then("dismiss", &[]);
    assert_eq!((again.earned(), learned(&again)), (FAILURE, 1));
}

#[test]
fn each_member_of_a_panel_earns_by_its_own_word() {
    for (action, wanted) in [
        (
            &["request-changes", "-m", "Agreed."][..],
            vec![("codex", 0, 1), ("gemini", 1, 0)],
        ),
        (&["approve"], vec![("codex", 1, 0), ("gemini", 0, 1)]),
        (&["dismiss"], vec![("gemini", 0, 1)]),
    ] {
        let project = project();
        fake_peer(&project, "codex", approval());
        fake_peer(&project, "gemini", objection());
        let id = review(&project, &["--by", "codex", "--by", "gemini"], 1);
        project
            .gdd(&[&["reviews", action[0], &id], &action[1..]].concat())
            .exits(0);
        let mut earned = records(&project);
        earned.sort();
        let earned: Vec<_> = earned
            .iter()
            .map(|(name, good, bad)| (name.as_str(), *good, *bad))
            .collect();
        assert_eq!(earned, wanted);
    }
}
