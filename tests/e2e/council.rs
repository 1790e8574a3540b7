//! The council as a reviewer, and on the page.

use gdd_tests::{FakePeer, Sandbox};
use serde_json::{Value, json};

use crate::synod::answer;

const SEATS: [&str; 3] = ["codex", "gemini", "local"];
const REVIEW: [&str; 4] = ["review", "--by", "council", "--json"];
const NOTHING: &str = "## Findings\n\nNone.";

fn seat(first_answer: Value, as_chair: &str) -> Value {
    json!([{"contains": "You are the chair", "text": as_chair}, first_answer])
}

fn says(body: &str, verdict: &str) -> Value {
    json!({"text": answer(body, verdict)})
}

fn approves() -> Value {
    says("It is sound.", "approve")
}

/// A change of two lines, and three enabled peers with these first answers.
fn council(answers: [Value; 3], as_chair: &str) -> (Sandbox, Vec<FakePeer>) {
    let sandbox = crate::sandbox();
    sandbox.write("README", "A project.\n");
    sandbox.commit("Start");
    let peers = (SEATS.into_iter().zip(answers))
        .map(|(name, first)| crate::fake_peer(&sandbox, name, seat(first, as_chair)))
        .collect();
    sandbox
        .gdd(&[&["peers", "enable"][..], &SEATS].concat())
        .exits(0);
    sandbox.write("mean.py", "def mean(xs):\n    return sum(xs) / len(xs)\n");
    sandbox.git(&["add", "mean.py"]);
    (sandbox, peers)
}

fn unanimous() -> (Sandbox, Vec<FakePeer>) {
    council([approves(), approves(), approves()], NOTHING)
}

fn calls(peers: &[FakePeer]) -> usize {
    peers.iter().map(|peer| peer.prompts().len()).sum()
}

fn session(sandbox: &Sandbox) -> Value {
    sandbox.gdd(&["synod", "status", "--json"]).exits(0).json()
}

#[test]
fn an_agreeing_council_opens_the_gate_in_four_calls_however_long_the_change() {
    let (sandbox, peers) = unanimous();
    sandbox.write("long.py", "x = 1 + 2\n".repeat(300));
    sandbox.git(&["add", "long.py"]);
    let run = sandbox.gdd(&REVIEW).exits(0);
    let review = run.says("Council: gemini, codex, local").json();
    assert_eq!(
        (&review["claimed_by"], calls(&peers)),
        (&json!("council"), 4)
    );
    assert!(peers[2].prompts()[0].contains("2 +    return sum(xs)"));
    sandbox.gdd(&["gate"]).exits(0);

    let session = session(&sandbox);
    assert_eq!(session["subject"], review["review_id"]);
    let id = session["session_id"].as_str().unwrap();
    let walk = sandbox
        .gdd(&["events", "walk", id, "--json"])
        .exits(0)
        .json();
    let story: Vec<&Value> = (walk["events"].as_array().unwrap().iter())
        .map(|row| &row["outcome"])
        .collect();
    assert_eq!(
        story[..4],
        [
            "synod_complete",
            "synod_phase",
            "synod_phase",
            "synod_started"
        ]
    );
    assert_eq!(story[4..], ["claimed", "proposed"]);
    sandbox.gdd(&["events", "verify"]).exits(0);
}

#[test]
fn one_objection_stands_with_its_findings_whatever_the_chair_writes() {
    let objection = "- ERROR mean.py:2 An empty list divides by zero.\n\
                     - WARNING mean.py:1 No types.\n- INFO gone.py:7 Unused.";
    let (sandbox, _peers) = council(
        [
            approves(),
            says(
                "- ERROR mean.py:2 Division by zero if the list is empty.",
                "approve",
            ),
            says(objection, "changes"),
        ],
        "## Findings\n\n- WARNING mean.py:1 Add type hints.\n\nThe council approves.",
    );
    let review = sandbox.gdd(&REVIEW).exits(1).json();
    let mut findings: Vec<String> = (review["findings"].as_array().unwrap().iter())
        .map(|it| {
            ["severity", "path", "line", "verified", "raised_by"]
                .map(|key| it[key].to_string())
                .join(" ")
        })
        .collect();
    assert!(review["findings"][0]["other_wordings"][0].is_string());
    findings.sort();
    assert_eq!(
        findings,
        [
            r#""error" "mean.py" 2 true ["gemini","local"]"#,
            r#""info" "gone.py" 7 false ["local"]"#,
            r#""warning" "mean.py" 1 true ["local"]"#,
        ]
    );
    sandbox.gdd(&["gate"]).exits(1);
    let id = session(&sandbox)["session_id"].take();
    let report = sandbox.gdd(&["synod", "show", id.as_str().unwrap()]);
    report.prints("- ERROR mean.py:2 An empty list");
}

#[test]
fn what_is_not_a_whole_councils_approval_is_no_verdict() {
    let (spent, error) = (
        json!({"error": "HTTP 401"}),
        "- ERROR mean.py:2 It divides by zero.",
    );
    for (second, third, as_chair, class) in [
        (
            spent.clone(),
            json!({"act": "crash"}),
            NOTHING,
            "council_failed",
        ),
        (
            approves(),
            json!({"text": "Looks good, approved!"}),
            NOTHING,
            "undecided",
        ),
        (spent.clone(), approves(), NOTHING, "undecided"),
        (approves(), approves(), error, "undecided"),
        (approves(), approves(), "", "undecided"),
        (
            approves(),
            says("I could not read the diff.", "approve"),
            NOTHING,
            "unclear_reply",
        ),
    ] {
        let label = format!("{second} {third} {as_chair}");
        let (sandbox, _peers) = council([approves(), second, third], as_chair);
        let review = sandbox.gdd(&REVIEW).exits(3).json();
        assert_eq!(review["attempts"][0]["failure"]["class"], class, "{label}");
        sandbox.gdd(&["gate"]).exits(1);
    }
}

#[test]
fn one_model_in_two_seats_is_no_council() {
    let (sandbox, _peers) = unanimous();
    sandbox.user_config(&json!({"synod": {"seats": ["codex", "codex"]}}));
    let review = sandbox.gdd(&REVIEW).exits(3).json();
    assert_eq!(review["attempts"][0]["failure"]["class"], "undecided");
}

#[test]
fn a_seats_error_blocks_whatever_its_verdict_and_a_lost_seat_is_named() {
    let error = says("- ERROR mean.py:2 It divides by zero.", "approve");
    let (sandbox, _peers) = council([json!({"error": "HTTP 401"}), approves(), error], NOTHING);
    let run = sandbox.gdd(&["review", "--by", "council"]).exits(1);
    run.prints("Degraded: codex: lost in the solver phase");
}

#[test]
fn only_enabled_peers_sit() {
    let (mut sandbox, peers) = unanimous();
    sandbox.gdd(&["peers", "disable", "local"]).exits(0);
    sandbox.gdd(&REVIEW).exits(0);
    assert_eq!((calls(&peers), peers[2].prompts().len()), (3, 0));

    let own = sandbox.read("../home/.config/gdd/config.json");
    for synod in [json!({"seats": SEATS}), json!({"chair": "local"})] {
        let mut config: Value = serde_json::from_str(&own).unwrap();
        config["synod"] = synod;
        sandbox.user_config(&config);
        sandbox.gdd(&REVIEW).exits(2).says("`local` is not enabled");
    }
    sandbox.user_config(&json!({}));
    sandbox.gdd(&["peers", "disable", "gemini"]).exits(0);
    sandbox
        .gdd(&REVIEW)
        .exits(2)
        .says("a council needs 2 seats");
    assert_eq!(calls(&peers), 3);

    // The council's settings are no concern of another reviewer's.
    sandbox.set("SYNOD_DEBATE_GATE", "maybe");
    sandbox.gdd(&REVIEW).exits(2).says("SYNOD_DEBATE_GATE");
    sandbox
        .gdd(&["review", "--by", "codex", "--wait", "0"])
        .exits(3);
}

#[test]
fn cancelling_the_session_or_the_review_stops_the_seats() {
    for (cancels_session, state) in [(true, "cancelled"), (false, "interrupted")] {
        let (sandbox, peers) = council([approves(), approves(), json!({"act": "hang"})], NOTHING);
        let mut running = sandbox.start(&["review", "--by", "council"]);
        let id = running.stdout_line("");
        peers[2].wait_for_calls(1);
        if cancels_session {
            sandbox.gdd(&["synod", "cancel"]).exits(0);
            running.finish().exits(3);
        } else {
            sandbox.gdd(&["reviews", "withdraw", &id]).exits(0);
            running.finish().exits(1);
        }
        peers.iter().for_each(FakePeer::wait_until_gone);
        assert_eq!(session(&sandbox)["status"], state);
        let rows = sandbox.gdd(&["events", "list", "--json"]).exits(0);
        rows.prints(&format!("synod_{state}"));
    }
}

#[test]
fn a_pool_convenes_the_council_and_the_page_shows_it() {
    let (sandbox, _peers) = council(
        [approves(), approves(), says("It <b>leaks</b>.", "changes")],
        NOTHING,
    );
    let served = sandbox.serve(&["--reviewer", "council"]);
    let review = sandbox.gdd(&["review", "--wait", "0", "--json"]).json();
    let review = review["review_id"].as_str().unwrap();
    sandbox
        .gdd(&["reviews", "wait", review, "--wait", "100"])
        .exits(1);

    let id = session(&sandbox)["session_id"].take();
    let id = id.as_str().unwrap();
    let get = |path: &str| {
        served
            .http
            .send(&format!("GET /dashboard/api/{path}"), &[], "")
            .unwrap()
    };
    for path in ["panels/council", &format!("reviews/{review}/panels")] {
        assert!(
            get(path).1.contains(&format!("\"path\":\"{id}\"")),
            "{path}"
        );
    }
    let (_, view) = get(&format!("panels/council?path={id}"));
    for shown in [
        "changes requested",
        "Dissent",
        "I choose changes",
        "leaks",
        "Trust",
        review,
    ] {
        assert!(view.contains(shown), "{shown}: {view}");
    }
    assert_eq!(get("panels/council?path=../config.json").0, 404);
}
