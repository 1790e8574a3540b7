//! The page's list of reviews, and a person's moves on those that a model has.

use gdd_tests::{HttpClient, Sandbox};
use serde_json::{Value, json};

use super::{approval, get, objection, post, project, review};
use crate::fake_peer;

fn plan(project: &Sandbox, intent: &str, flags: &[&str], exit: i32) -> String {
    let arguments = ["--no-diff", "--intent", intent, "--description", intent];
    review(project, &[&arguments, flags].concat(), exit)
}

fn column(rows: &Value, key: &str) -> Vec<String> {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[key].as_str().unwrap().to_owned())
        .collect()
}

fn intents(http: HttpClient, query: &str) -> Vec<String> {
    column(&get(http, &format!("reviews?{query}"))["reviews"], "intent")
}

#[test]
fn what_needs_you_has_the_causes_that_status_gives() {
    let project = project();
    fake_peer(&project, "critic", objection());
    fake_peer(&project, "broken", json!({"error": "insufficient_quota"}));
    let slow = fake_peer(&project, "slow", json!({"act": "hang"}));
    let one_worker = json!({"reviewer_pool": {"max_pool_size": 1}});
    project.write(".planning/config.json", one_worker.to_string());
    project.commit("Configure");
    project.write("tide.txt", "three\n");
    review(&project, &["--by", "critic", "--intent", "Sent back"], 1);
    plan(&project, "Failed", &["--by", "broken"], 3);
    plan(&project, "Forgotten", &["--by", "critic", "--wait", "0"], 3);
    plan(&project, "Yours", &["--by", "human", "--wait", "0"], 3);
    let served = project.serve(&["--reviewer", "slow"]);
    for intent in ["Held", "Queued"] {
        plan(&project, intent, &["--wait", "0"], 3);
        slow.wait_for_calls(1);
    }

    let yours = get(served.http, "reviews?waits_for=you");
    assert_eq!(yours["waiting"], json!({"you": 3, "reviewer": 2}));
    let causes = column(&yours["reviews"], "cause");
    assert_eq!(
        causes[..2],
        ["it waits for your verdict", "nobody is reviewing it"]
    );
    assert!(
        causes[2].starts_with("no reviewer gave a verdict (broken: "),
        "{causes:?}"
    );
    assert_eq!(
        intents(served.http, "waits_for=you&offset=1&limit=1"),
        ["Forgotten"]
    );
    assert_eq!(
        intents(served.http, "waits_for=reviewer"),
        ["Held", "Queued"]
    );
    assert_eq!(intents(served.http, "waits_for=proposer"), ["Sent back"]);

    // In its own checkout, the user is the proposer too.
    let status = project.gdd(&["status", "--json"]).exits(0).json();
    let wanted = [causes, vec!["critic asks for changes".to_owned()]].concat();
    assert_eq!(column(&status["needs_you"], "why"), wanted);
    assert_eq!(column(&status["running"], "intent"), ["Queued", "Held"]);
}

#[test]
fn a_search_finds_each_word_in_any_case_and_counts_the_other_states() {
    let project = project();
    let titles = ["U\u{308}BERPRÜFUNG der Straße", "Retry the failed uploads"];
    let [_, approved] = titles.map(|title| plan(&project, title, &["--wait", "0"], 3));
    project.gdd(&["reviews", "approve", &approved]).exits(0);
    let served = project.serve(&[]);
    for (words, wanted) in [
        ("%C3%BCberpr%C3%BCfung", &titles[..1]),
        ("strasse", &titles[..1]),
        ("UPLOADS+retry", &titles[1..]),
        (&format!("{approved:.6}+cli"), &titles[1..]),
        ("retry+strasse", &[]),
    ] {
        assert_eq!(
            intents(served.http, &format!("search={words}")),
            wanted,
            "{words}"
        );
    }
    let open = get(served.http, "reviews?statuses=pending&search=uploads");
    assert_eq!([&open["total"], &open["total_in_any_state"]], [0, 1]);
}

#[test]
fn a_model_whose_claim_is_released_is_not_asked_again() {
    let project = project();
    let mut reply = approval();
    reply["held"] = true.into();
    let gemini = fake_peer(&project, "gemini", reply);
    let served = project.serve(&["--reviewer", "gemini"]);
    let id = review(&project, &["--wait", "0"], 3);
    gemini.wait_for_calls(1);
    let released = post(served.http, &format!("reviews/{id}/release"), &json!({}));
    assert_eq!(released["needs_person"], "user cancelled its review");
    gemini.wait_until_gone();

    // The pool takes the oldest first, so it has passed over that review when it judges this one.
    gemini.release();
    let later = plan(&project, "Later", &["--wait", "0"], 3);
    project
        .gdd(&["reviews", "wait", &later, "--wait", "120"])
        .exits(0);
    assert_eq!(gemini.calls().len(), 2);
    let yours = get(served.http, "reviews?waits_for=you");
    assert_eq!(column(&yours["reviews"], "review_id"), [id]);
}
