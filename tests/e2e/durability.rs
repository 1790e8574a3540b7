//! What gdd has acknowledged survives `kill -9` and other writers.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use gdd_tests::{HttpClient, Sandbox};
use serde_json::{Value, json};

use crate::sandbox;
use crate::serve::proposal;

/// An audit event that the store must hold, because a caller was told of it.
type Promise = (String, &'static str);

fn database(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.root().join(".planning/codex_review_broker.sqlite3"))
        .unwrap()
}

/// Takes one review from start to end, trying each call until some server answers it. There is no
/// handshake.
fn cycle(port: &AtomicU16, key: &str) -> Vec<Promise> {
    let call = |tool: &str, arguments: Value| loop {
        let client = HttpClient {
            port: port.load(SeqCst),
        };
        match client.try_call(tool, arguments.clone()) {
            Ok(answer) => break answer,
            Err(_) => std::thread::sleep(Duration::from_millis(2)),
        }
    };
    let mut create = proposal(key);
    create["idempotency_key"] = key.into();
    let created = call("create_review", create);
    let id = created["review_id"].as_str().unwrap();
    let steps = [
        (
            "claim_review",
            json!({"review_id": id, "reviewer_id": "load"}),
            "review_claimed",
        ),
        (
            "submit_verdict",
            json!({"review_id": id, "verdict": "approved"}),
            "verdict_submitted",
        ),
        (
            "close_review",
            json!({"review_id": id, "closer_role": "proposer"}),
            "review_closed",
        ),
    ];
    let mut promises = vec![(id.to_owned(), "review_created")];
    for (tool, arguments, event) in steps {
        // A repeat of a move that was stored, but whose answer was lost, is refused as made.
        let answer = call(tool, arguments);
        assert!(
            answer["code"].is_null() || answer["code"] == "wrong_state",
            "{answer}"
        );
        promises.push((id.to_owned(), event));
    }
    promises
}

fn cli_cycle(sandbox: &Sandbox) -> Vec<Promise> {
    let submit = [
        "review",
        "--no-diff",
        "--description",
        "A plan",
        "--wait",
        "0",
        "--json",
    ];
    let report = sandbox.gdd(&submit).exits(3).json();
    let id = report["review_id"].as_str().unwrap();
    sandbox.gdd(&["reviews", "approve", id]).exits(0);
    vec![
        (id.to_owned(), "review_created"),
        (id.to_owned(), "verdict_submitted"),
    ]
}

/// `GDD_KILL_ROUNDS` sets the length of the run.
#[test]
fn killing_the_server_under_load_loses_nothing_that_it_acknowledged() {
    let rounds = std::env::var("GDD_KILL_ROUNDS").map_or(8, |it| it.parse().unwrap());
    let sandbox = sandbox();
    let mut served = sandbox.serve(&[]);
    let (port, done) = (AtomicU16::new(served.http.port), AtomicBool::new(false));
    let (promises, cycles) = (Mutex::new(Vec::new()), AtomicUsize::new(0));

    std::thread::scope(|scope| {
        let work = |through_cli: bool| {
            while !done.load(SeqCst) {
                let made = match through_cli {
                    true => cli_cycle(&sandbox),
                    false => cycle(&port, &format!("cycle {}", cycles.fetch_add(1, SeqCst))),
                };
                promises.lock().unwrap().extend(made);
            }
        };
        let workers = [false, false, false, true, true].map(|cli| scope.spawn(move || work(cli)));
        let mut seed: u64 = 7;
        for _ in 0..rounds {
            let so_far = cycles.load(SeqCst);
            while cycles.load(SeqCst) == so_far && !workers.iter().any(|it| it.is_finished()) {
                std::thread::sleep(Duration::from_millis(1));
            }
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            std::thread::sleep(Duration::from_micros((seed >> 33) % 60_000));
            // The freed port may go to another test's server, so the clients are turned away first.
            port.store(0, SeqCst);
            served.process.kill();
            served = sandbox.serve(&[]);
            port.store(served.http.port, SeqCst);
        }
        done.store(true, SeqCst);
    });

    let db = database(&sandbox);
    let check: String = db
        .query_row("PRAGMA integrity_check", [], |row| row.get(0))
        .unwrap();
    assert_eq!(check, "ok");
    let promises = promises.into_inner().unwrap();
    for (id, event) in &promises {
        let sql = "SELECT count(*) FROM audit_events WHERE review_id = ? AND event_type = ?";
        let stored: i64 = db.query_row(sql, [id, *event], |row| row.get(0)).unwrap();
        assert_eq!(stored, 1, "{event} of {id}");
    }
    let created = promises
        .iter()
        .filter(|(_, event)| *event == "review_created");
    assert_eq!(
        sandbox.gdd(&["reviews", "stats", "--json"]).json()["total_reviews"],
        created.count()
    );
}

#[test]
fn a_client_with_a_session_from_before_a_restart_carries_on() {
    let sandbox = sandbox();
    let id = sandbox
        .serve(&[])
        .http
        .call("create_review", proposal("Hello"))["review_id"]
        .take();
    let params = json!({"name": "get_review_status", "arguments": {"review_id": id}});
    let call = json!({"jsonrpc": "2.0", "id": 9, "method": "tools/call", "params": params});
    let session = [("Mcp-Session-Id", "from-before")];
    let (status, body) = sandbox
        .serve(&[])
        .http
        .send("POST /mcp", &session, &call.to_string())
        .unwrap();
    assert_eq!((status, body.contains("pending")), (200, true));
}

#[test]
fn sixteen_first_runs_in_a_new_project_all_succeed() {
    let sandbox = sandbox();
    sandbox.write("new.txt", "1\n");
    let racers: Vec<_> = (0..16)
        .map(|_| sandbox.start(&["review", "--wait", "0"]))
        .collect();
    for racer in racers {
        let said = racer.finish().exits(3).stderr;
        assert!(!said.contains("warning"), "{said}");
    }
    assert_eq!(
        sandbox.gdd(&["reviews", "list", "--json"]).json()["total"],
        16
    );
    assert_eq!(sandbox.git(&["status", "--short"]), "?? new.txt");
}
