//! `gdd serve` and `gdd mcp`: the doors, and what passes between them.

use serde_json::{Value, json};

use crate::sandbox;

pub(crate) fn proposal(intent: &str) -> Value {
    json!({
        "intent": intent, "agent_type": "coder", "agent_role": "proposer", "phase": "1",
        "diff": format!("--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+{intent}\n"),
    })
}

fn names(listed: &Value) -> Vec<&str> {
    let tools = listed["tools"].as_array().unwrap().iter();
    tools.map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn three_doors_share_one_queue() {
    let sandbox = sandbox();
    let served = sandbox.serve(&[]);
    let mut proposer = sandbox.mcp(&["--role", "proposer"]);
    let created = proposer.call("create_review", proposal("Hello"));
    let id = created["review_id"].as_str().unwrap();

    let claim = json!({"review_id": id, "reviewer_id": "other"});
    assert_eq!(served.http.call("claim_review", claim)["status"], "claimed");
    let finding = json!({"path": "new.txt", "line": 1, "severity": "error", "message": "To whom?"});
    let verdict = json!({"review_id": id, "verdict": "changes_requested", "findings": [finding]});
    served.http.call("submit_verdict", verdict);

    // With no cursor, a state that is the proposer's to act on answers at once.
    let status = proposer.call("get_review_status", json!({"review_id": id, "wait": true}));
    assert_eq!(
        (&status["timed_out"], &status["verdict_origin"]),
        (&json!(false), &json!("mcp"))
    );
    assert_eq!(status["findings"][0]["message"], "To whom?");

    let wait = json!({"review_id": id, "wait": true, "cursor": status["cursor"]});
    let woken = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| served.http.call("get_review_status", wait));
        sandbox.gdd(&["reviews", "withdraw", id]).exits(0);
        waiting.join().unwrap()
    });
    assert_eq!(
        (&woken["status"], &woken["approved"]),
        (&json!("closed"), &json!(false))
    );
    proposer.process.finish().exits(0);
}

#[test]
fn a_proposer_has_no_tool_to_claim_or_judge_and_cannot_speak_as_the_reviewer() {
    let sandbox = sandbox();
    let mut proposer = sandbox.mcp(&["--role", "proposer"]);
    let listed = proposer.request("tools/list", json!({}));
    let id = proposer.call("create_review", proposal("Hello"))["review_id"].take();
    for name in ["claim_review", "submit_verdict", "release_review"] {
        assert!(!names(&listed).contains(&name));
        let call = json!({"name": name, "arguments": {"review_id": id}});
        assert_eq!(proposer.request("tools/call", call)["isError"], true);
    }
    let praise = json!({"review_id": id, "sender_role": "reviewer", "body": "Looks good"});
    assert_eq!(
        proposer.call("add_message", praise)["code"],
        "invalid_argument"
    );
}

#[test]
fn every_tool_of_the_python_broker_takes_the_same_arguments() {
    let old: Value = serde_json::from_str(include_str!("../fixtures/broker/tools.json")).unwrap();
    let listed = sandbox()
        .serve(&[])
        .http
        .request("tools/list", json!({}))
        .unwrap();
    let old = old["tools"].as_array().unwrap();
    assert_eq!(old.len(), 18);
    let required = |schema: &Value| schema["required"].as_array().cloned().unwrap_or_default();
    for tool in old {
        let mut ours = listed["tools"].as_array().unwrap().iter();
        let ours = &ours.find(|it| it["name"] == tool["name"]).unwrap()["inputSchema"];
        let theirs = &tool["inputSchema"];
        for name in theirs["properties"].as_object().unwrap().keys() {
            assert!(
                ours["properties"][name].is_object(),
                "{} lacks {name}",
                tool["name"]
            );
        }
        assert!(
            required(ours)
                .iter()
                .all(|name| required(theirs).contains(name))
        );
    }
}

#[test]
fn refusals_have_codes() {
    let sandbox = sandbox();
    let served = sandbox.serve(&[]);
    let code = |tool, arguments| served.http.call(tool, arguments)["code"].take();
    let id = served.http.call("create_review", proposal("Hello"))["review_id"].take();
    assert_eq!(
        code("get_review_status", json!({"review_id": "x", "wait": true})),
        "not_found"
    );
    assert_eq!(
        code("list_reviews", json!({"status": "pendng"})),
        "invalid_argument"
    );
    assert_eq!(
        code(
            "close_review",
            json!({"review_id": id, "closer_role": "proposer"})
        ),
        "wrong_state"
    );
    assert_eq!(code("list_reviewers", json!({})), "no_pool");
    let mut outside = proposal("Hello");
    outside["diff"] = "--- /dev/null\n+++ b/../new.txt\n@@ -0,0 +1 @@\n+x\n".into();
    assert_eq!(code("create_review", outside), "invalid_diff");
}

#[test]
fn a_foreign_host_or_origin_is_refused_on_every_route() {
    let sandbox = sandbox();
    let served = sandbox.serve(&[]);
    let routes = [
        "POST /mcp",
        "GET /",
        "GET /health",
        "GET /dashboard",
        "GET /dashboard/api/overview",
        "GET /nowhere",
    ];
    for route in routes {
        let status = |headers: &[(&str, &str)]| served.http.send(route, headers, "").unwrap().0;
        assert_eq!(status(&[("Host", "rebound.example")]), 403, "{route}");
        assert_eq!(
            status(&[("Origin", "http://rebound.example")]),
            403,
            "{route}"
        );
        let forwarded = [("Host", "localhost:9"), ("Origin", "http://localhost:9")];
        assert_ne!(status(&forwarded), 403, "{route}");
    }
}

#[test]
fn health_names_the_project_and_a_waiting_command_links_to_that_server() {
    let sandbox = sandbox();
    let served = sandbox.serve(&[]);
    let (_, health) = served.http.send("GET /health", &[], "").unwrap();
    let health: Value = serde_json::from_str(&health).unwrap();
    assert_eq!(health["project"], sandbox.root().to_str().unwrap());

    sandbox.write("new.txt", "1\n");
    let mut waiting = sandbox.start(&["review", "--wait", "100"]);
    waiting.stderr_line(&format!("http://127.0.0.1:{}/dashboard/", served.http.port));
    let port = served.http.port.to_string();
    sandbox
        .gdd(&["serve", "--port", &port])
        .exits(2)
        .says("--port");
}

#[test]
fn an_oversized_request_is_refused_before_it_is_read() {
    let sandbox = sandbox();
    let served = sandbox.serve(&[]);
    let huge = [("Content-Length", "67108865")];
    let (status, why) = served.http.send("POST /mcp", &huge, "").unwrap();
    assert_eq!((status, why.contains("64 MiB")), (413, true));
}

#[test]
fn a_silent_claim_expires() {
    let sandbox = sandbox();
    let served = sandbox.serve(&["--claim-timeout", "1"]);
    let id = served.http.call("create_review", proposal("Hello"))["review_id"].take();
    let claimed = served.http.call(
        "claim_review",
        json!({"review_id": id, "reviewer_id": "gone"}),
    );
    let wait = json!({"review_id": id, "wait": true, "cursor": claimed["cursor"]});
    assert_eq!(
        served.http.call("get_review_status", wait)["status"],
        "pending"
    );
}

#[cfg(unix)]
#[test]
fn stopping_the_server_answers_an_open_wait() {
    use std::io::{Read, Write};

    let sandbox = sandbox();
    let served = sandbox.serve(&[]);
    let id = served.http.call("create_review", proposal("Hello"))["review_id"].take();
    let params = json!({"name": "get_review_status", "arguments": {"review_id": id, "wait": true}});
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();

    // The server's "100 Continue" shows that it has the request in hand before the signal goes.
    let mut stream = std::net::TcpStream::connect(("127.0.0.1", served.http.port)).unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: application/json, text/event-stream\r\n\
         Content-Type: application/json\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        call.len()
    );
    stream.write_all(head.as_bytes()).unwrap();
    stream.read_exact(&mut [0; 12]).unwrap();
    stream.write_all(call.as_bytes()).unwrap();
    served.process.signal("TERM");

    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.contains(r#""status":"pending""#), "{reply}");
    served.process.finish().exits(0);
}
