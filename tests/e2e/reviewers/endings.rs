//! A review that is cut short: by a deadline, a signal, or someone else's move.

use gdd_review_broker::{Decision, Judgement};
use gdd_tests::Running;

use super::*;

/// `gdd review`, once `judge` has its prompt, and the review's id.
fn under_way(sandbox: &Sandbox, rule: Value) -> (FakePeer, Running, String) {
    let peer = fake_peer(sandbox, "judge", rule);
    let mut running = sandbox.start(&["review", "--by", "judge"]);
    let id = running.stdout_line("");
    peer.wait_for_calls(1);
    (peer, running, id)
}

fn hanging() -> Value {
    json!({"child": true, "act": "hang"})
}

#[test]
fn a_silent_reviewer_meets_either_deadline() {
    for (flag, class) in [("--timeout=1", "timeout"), ("--wait=1", "interrupted")] {
        let sandbox = changed();
        let peer = fake_peer(&sandbox, "judge", hanging());
        let done = sandbox.gdd(&["--json", "review", "--by", "judge", flag]);
        let report = outcome(&sandbox, &id(&done.exits(3).json()));
        // On a loaded machine the wait may end before the claim.
        assert!([json!([class]), json!([])].contains(&failures(&report)));
        assert_eq!(report["status"], "pending");
        peer.wait_until_gone();
    }
}

#[cfg(unix)]
#[test]
fn however_gdd_ends_no_process_is_left_and_the_review_can_be_run_again() {
    for signal in ["INT", "TERM", "KILL"] {
        let sandbox = changed();
        let (peer, running, id) = under_way(&sandbox, hanging());
        let claim_locks = || {
            let files = std::fs::read_dir(sandbox.root().join(".planning")).unwrap();
            let names = files.map(|it| it.unwrap().file_name().into_string().unwrap());
            let locks = names.filter(|name| name.ends_with(".lock"));
            let lasting = ["sqlite3.lock", "learner.lock"];
            locks
                .filter(|name| !lasting.iter().any(|end| name.ends_with(end)))
                .count()
        };
        assert_eq!(outcome(&sandbox, &id)["status"], "claimed");
        assert_eq!(claim_locks(), 1);
        assert_eq!(sandbox.git(&["status", "--porcelain"]), "M mean.py");
        running.signal(signal);
        let done = running.finish();
        if signal != "KILL" {
            done.exits(3).says("--by judge` asks again");
        }
        peer.wait_until_gone();

        let report = outcome(&sandbox, &id);
        assert_eq!(report["status"], "pending", "{signal}");
        assert_eq!(failures(&report), json!(["interrupted"]));
        assert_eq!(claim_locks(), 0);
        peer.script(&json!({"text": yes()}));
        again(&sandbox, &id, "judge").exits(0);
    }
}

#[test]
fn a_revision_stops_the_reviewer_and_gets_none_of_its_verdict() {
    let sandbox = changed();
    let (peer, running, id) = under_way(&sandbox, json!({"held": true, "text": yes()}));
    sandbox.write("mean.py", "import os\n");
    submit(&sandbox, &["--revise", &id]);
    peer.release();
    running.finish().exits(3);
    peer.wait_until_gone();
    gate(&sandbox).exits(1);
}

#[test]
fn a_persons_verdict_stops_the_reviewer_and_stands() {
    let sandbox = changed();
    let (peer, running, id) = under_way(&sandbox, hanging());
    let refusal = Judgement::new(Decision::ChangesRequested).because("Not this way.");
    broker(&sandbox).judge(&id, &person(), refusal).unwrap();
    running.finish().exits(1).prints("Not this way.");
    peer.wait_until_gone();
}

#[test]
fn an_edit_made_during_the_review_is_not_covered() {
    let sandbox = changed();
    let (peer, running, _) = under_way(&sandbox, json!({"held": true, "text": yes()}));
    sandbox.write("mean.py", "import os\n");
    peer.release();
    running.finish().exits(0);
    gate(&sandbox).exits(1);
}
