//! `gdd serve --reviewer`.

use gdd_tests::Served;

use super::*;

fn verdict(sandbox: &Sandbox, id: &str) -> Output {
    sandbox.gdd(&["--json", "reviews", "wait", id, "--wait", "120"])
}

fn roster(served: &Served) -> Value {
    served.http.call("list_reviewers", json!({}))
}

fn page(served: &Served, path: &str) -> String {
    let request = format!("GET /dashboard/api/{path}");
    served.http.send(&request, &[], "").unwrap().1
}

/// Waits until the review is left to a person.
fn handed_over(sandbox: &Sandbox, id: &str) -> Value {
    let broker = broker(sandbox);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build();
    runtime.unwrap().block_on(async {
        let wait = broker.wait(id, |now| now.needs_person.is_some());
        let limit = std::time::Duration::from_secs(120);
        tokio::time::timeout(limit, wait).await.unwrap().unwrap();
    });
    outcome(sandbox, id)
}

#[test]
fn the_pool_starts_a_peer_only_for_work_that_is_its_own() {
    let sandbox = changed();
    let peer = saying(&sandbox, "gemini", yes());
    saying(&sandbox, "other", yes());
    let others = ["human", "other"].map(|who| submit(&sandbox, &["--by", who]));
    let served = sandbox.serve(&["--reviewer", "gemini"]);
    assert_eq!(roster(&served)["reviewers"], json!([]));
    served.http.call("spawn_reviewer", json!({}));
    assert!(peer.messages().is_empty());

    for flags in [&[][..], &["--by", "gemini"]] {
        sandbox.write("flags.txt", format!("{flags:?}\n"));
        verdict(&sandbox, &submit(&sandbox, flags)).exits(0);
    }
    peer.wait_until_gone();
    assert_eq!(peer.calls().len(), 2);
    for id in others {
        assert_eq!(outcome(&sandbox, &id)["claim_generation"], 0);
    }
}

#[test]
fn each_peer_is_tried_once_in_a_round_and_the_page_shows_why() {
    let sandbox = changed();
    let first = fake_peer(&sandbox, "first", json!({"error": "HTTP 401"}));
    let second = fake_peer(&sandbox, "codex", json!({"text": "Hm.", "usage": [70, 5]}));
    let served = sandbox.serve(&["--reviewer", "first", "--reviewer", "codex"]);
    let id = submit(&sandbox, &[]);
    let report = handed_over(&sandbox, &id);
    assert_eq!(failures(&report), json!(["auth", "unclear_reply"]));
    assert_eq!(report["status"], "pending");
    let panel = page(&served, "panels/reviewers");
    for text in [
        "first",
        "HTTP 401",
        "unclear_reply",
        "140 tokens in, 10 out",
    ] {
        assert!(panel.contains(text), "{text} is not in {panel}");
    }
    assert!(page(&served, &format!("reviews/{id}/panels")).contains("Hm."));

    second.script(&json!({"text": yes()}));
    submit(&sandbox, &["--revise", &id]);
    let report = verdict(&sandbox, &id).exits(0).json();
    assert_eq!(failures(&report), json!(["auth", null]));
    assert_eq!([first.calls().len(), second.calls().len()], [2, 3]);
}

#[test]
fn an_agents_reply_is_answered_in_the_discussion() {
    let sandbox = changed();
    let rules = json!([{"contains": "never empty", "text": yes()}, {"text": no()}]);
    fake_peer(&sandbox, "judge", rules);
    let served = sandbox.serve(&["--reviewer", "judge"]);
    let proposal = json!({
        "intent": "Add a mean", "agent_type": "coder", "agent_role": "proposer", "phase": "1",
        "diff": sandbox.git(&["diff"]) + "\n",
    });
    let id = id(&served.http.call("create_review", proposal));
    verdict(&sandbox, &id).exits(1);
    let reply = json!({"review_id": id, "sender_role": "proposer", "body": "It is never empty."});
    served.http.call("add_message", reply);
    verdict(&sandbox, &id).exits(0);
    let discussion = served.http.call("get_discussion", json!({"review_id": id}));
    assert_eq!(
        each(&discussion["messages"], "/body"),
        json!(["It is never empty.", yes()["summary"]])
    );
}

#[test]
fn the_pool_keeps_to_its_size_and_ratio() {
    for (settings, workers) in [
        (json!({"max_pool_size": 2, "scaling_ratio": 1}), 2),
        (json!({"max_pool_size": 5, "scaling_ratio": 4}), 1),
    ] {
        let sandbox = changed();
        configure(&sandbox, &json!({"reviewer_pool": settings}));
        let peer = fake_peer(&sandbox, "judge", json!({"held": true, "text": yes()}));
        let ids = [(); 4].map(|()| submit(&sandbox, &[]));
        let served = sandbox.serve(&["--reviewer", "judge"]);
        peer.wait_for_calls(workers);
        assert_eq!(roster(&served)["pool_size"], workers);
        peer.release();
        for id in ids {
            verdict(&sandbox, &id).exits(0);
        }
        assert_eq!(roster(&served)["pool_size"], workers);
        assert_eq!(peer.calls().len(), 4);
    }
}

#[test]
fn the_three_tools_add_list_and_drain_workers() {
    let sandbox = changed();
    let settings = json!({"max_pool_size": 2, "spawn_cooldown_seconds": 3600});
    configure(&sandbox, &json!({"reviewer_pool": settings}));
    let peer = fake_peer(&sandbox, "judge", json!({"held": true, "text": no()}));
    let served = sandbox.serve(&["--reviewer", "judge"]);
    let call = |tool, arguments| served.http.call(tool, arguments);
    let worker = call("spawn_reviewer", json!({}))["reviewer_id"].take();
    let refused = call("spawn_reviewer", json!({}));
    assert!(refused["retry_after_seconds"].as_f64().unwrap() > 0.0);

    let id = submit(&sandbox, &[]);
    peer.wait_for_calls(1);
    let row = roster(&served)["reviewers"][0].take();
    assert_eq!(
        json!([row["id"], row["current_review"]]),
        json!([worker, id])
    );
    let kill = || call("kill_reviewer", json!({"reviewer_id": worker}));
    assert_eq!(kill()["terminated"], false);
    assert_eq!(roster(&served)["reviewers"][0]["status"], "draining");
    peer.release();
    verdict(&sandbox, &id).exits(1);

    sandbox.write("another.txt", "1\n");
    verdict(&sandbox, &submit(&sandbox, &[])).exits(1);
    let row = roster(&served)["reviewers"][0].take();
    assert_eq!(
        json!([row["status"], row["rejections"]]),
        json!(["terminated", 1])
    );
    assert_eq!(kill()["code"], "not_found");
}

#[test]
fn an_idle_worker_ends() {
    let sandbox = changed();
    let settings = json!({"idle_timeout_seconds": 0});
    configure(&sandbox, &json!({"reviewer_pool": settings}));
    saying(&sandbox, "judge", yes());
    let served = sandbox.serve(&["--reviewer", "judge"]);
    for turn in 0..2 {
        sandbox.write("turn.txt", format!("{turn}\n"));
        verdict(&sandbox, &submit(&sandbox, &[])).exits(0);
    }
    assert_eq!(roster(&served)["reviewers"][0]["status"], "terminated");
}

#[test]
fn a_projects_pool_runs_codex_only_once_it_is_enabled() {
    let sandbox = changed();
    let settings = json!({"workspace_path": "auto", "model": "o3", "reasoning_effort": "low"});
    configure(&sandbox, &json!({"reviewer_pool": settings}));
    let codex = saying(&sandbox, "codex", yes());
    let id = submit(&sandbox, &[]);
    let mut served = sandbox.serve(&[]);
    served.process.stderr_line("no pool runs");
    assert_eq!(
        served.http.call("spawn_reviewer", json!({}))["code"],
        "no_pool"
    );
    drop(served);
    assert!(codex.messages().is_empty());

    sandbox.gdd(&["peers", "enable", "codex"]).exits(0);
    let _served = sandbox.serve(&[]);
    verdict(&sandbox, &id).exits(0);
    let sent = json!(codex.messages()).to_string();
    assert!(
        sent.contains(r#""o3""#) && sent.contains(r#""low""#),
        "{sent}"
    );
}

#[cfg(unix)]
#[test]
fn a_stopped_pool_leaves_no_process_and_the_next_one_takes_over() {
    for signal in ["INT", "TERM", "KILL"] {
        let sandbox = changed();
        let rules = json!([{"times": 1, "child": true, "act": "hang"}, {"text": yes()}]);
        let peer = fake_peer(&sandbox, "gemini", rules);
        let id = submit(&sandbox, &[]);
        let served = sandbox.serve(&["--reviewer", "gemini"]);
        peer.wait_for_calls(1);
        served.process.signal(signal);
        served.process.finish();
        peer.wait_until_gone();

        let _next = sandbox.serve(&["--reviewer", "gemini"]);
        let report = verdict(&sandbox, &id).exits(0).json();
        assert_eq!(failures(&report), json!(["interrupted", null]), "{signal}");
    }
}

#[test]
fn a_running_pool_frees_a_dead_reviewers_claim_but_not_for_ever() {
    let sandbox = changed();
    let peer = fake_peer(&sandbox, "judge", json!({"act": "hang"}));
    let arguments = ["--reviewer", "judge", "--claim-timeout", "0"];
    let id = submit(&sandbox, &[]);
    let mut holder = sandbox.serve(&arguments);
    for calls in 1..=3 {
        peer.wait_for_calls(calls);
        holder = sandbox.serve(&arguments);
    }
    let report = handed_over(&sandbox, &id);
    assert_eq!(failures(&report), json!(vec!["interrupted"; 3]));
    assert_eq!(peer.calls().len(), 3);
    drop(holder);
}

#[test]
fn a_review_is_paid_for_once_when_a_pool_and_the_command_both_could_run_it() {
    let sandbox = changed();
    let peer = saying(&sandbox, "judge", no());
    let _served = sandbox.serve(&["--reviewer", "judge"]);
    for calls in 1..=3 {
        sandbox.write("another.txt", format!("{calls}\n"));
        review(&sandbox, "judge").exits(1);
        assert_eq!(peer.calls().len(), calls);
    }
}
