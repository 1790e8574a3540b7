//! The MCP tools that span the libraries, on both transports.

use gdd_review_broker::{Actor, Broker, Decision, Judgement, Origin};
use gdd_tandem::Project;
use gdd_tests::{FakePeer, HttpClient, Sandbox};
use serde_json::{Value, json};

use crate::{fake_peer, sandbox};

const PROPOSER: &[&str] = &["--role", "proposer"];
const STATUS: &str = "get_review_status";

/// A repository in which `a.txt` has been changed to `faulty`.
fn changed() -> Sandbox {
    let repo = sandbox();
    repo.write("a.txt", "a\n");
    repo.commit("Start");
    repo.write("a.txt", "faulty\n");
    repo
}

/// Enables peers in the user's file, so that the project's files stay as they are.
fn enable(repo: &Sandbox, names: &[&str]) {
    repo.user_config(&json!({"enabled_peers": names}));
}

fn approval() -> Value {
    json!({"verdict": "approved", "summary": "Fine.", "findings": []})
}

/// Gemini, which objects to `faulty` until it is mended or told that it is meant.
fn reviewer(repo: &Sandbox) -> FakePeer {
    let finding =
        json!({"path": "a.txt", "line": 1, "severity": "error", "message": "Wrong word."});
    let objection =
        json!({"verdict": "changes_requested", "summary": "No.", "findings": [finding]});
    let rules = json!([{"not_contains": ["+mended", "It is meant"], "text": objection}, {"text": approval()}]);
    enable(repo, &["gemini"]);
    fake_peer(repo, "gemini", rules)
}

/// Polls as an agent does, since on a loaded machine the first call may run out of patience.
fn verdict(mut call: impl FnMut(&str, Value) -> Value, arguments: Value) -> Value {
    let mut answer = call("review_changes", arguments);
    while ["pending", "claimed"].contains(&answer["status"].as_str().unwrap_or_default()) {
        assert!(answer["needs_person"].is_null(), "{answer}");
        answer = call(STATUS, json!({"review_id": answer["id"], "wait": true}));
    }
    answer
}

fn judge(repo: &Sandbox, id: &Value, decision: Decision) {
    let database = repo.root().join(".planning/codex_review_broker.sqlite3");
    let broker = Broker::open(database, Project::at(&repo.root()).unwrap()).unwrap();
    let (person, judgement) = (Actor::new("me", Origin::Page), Judgement::new(decision));
    (broker.judge(id.as_str().unwrap(), &person, judgement.because("Read it."))).unwrap();
}

#[track_caller]
fn refused(answer: &Value, words: &str) {
    let error = answer["error"].as_str().unwrap_or_default();
    assert!(error.contains(words), "{answer}");
}

fn is_flat(schema: &Value) -> bool {
    let known = [
        "type",
        "description",
        "properties",
        "required",
        "items",
        "maximum",
    ];
    let mut keys = schema.as_object().into_iter().flat_map(|it| it.keys());
    let properties = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|it| it.values());
    schema["type"].is_string()
        && keys.all(|key| known.contains(&key.as_str()))
        && properties.chain(schema.get("items")).all(is_flat)
}

#[test]
fn the_list_is_small_flat_and_the_same_on_both_transports() {
    let repo = sandbox();
    let list = repo.mcp(&[]).request("tools/list", json!({}));
    let served = repo.serve(&[]);
    let over_http = served.http.request("tools/list", json!({})).unwrap();
    assert_eq!(over_http["tools"], list["tools"]);
    assert!(
        list.to_string().len() < 16_000,
        "{}",
        list.to_string().len()
    );
    let tools = list["tools"].as_array().unwrap();
    for tool in tools {
        assert!(is_flat(&tool["inputSchema"]), "{tool}");
    }
    let lines: Vec<String> = tools.iter().map(Value::to_string).collect();
    insta::assert_snapshot!(lines.join("\n"));

    let share = |role| {
        repo.mcp(&["--role", role])
            .request("tools/list", json!({}))
            .to_string()
    };
    assert!(!share("proposer").contains(r#""name":"submit_verdict""#));
    for name in ["review_changes", "ask_peer", "deliberate"] {
        let key = format!(r#""name":"{name}""#);
        assert!(share("proposer").contains(&key) && !share("reviewer").contains(&key));
    }
}

#[test]
fn no_file_is_made_until_a_call_needs_one() {
    let repo = changed();
    let mut agent = repo.mcp(PROPOSER);
    assert_eq!(agent.call("list_reviews", json!({}))["total"], 0);
    assert_eq!(
        agent.call("get_peer_cards", json!({})),
        json!({"guidance": ""})
    );
    let unknown = agent.call(STATUS, json!({"review_id": "x", "wait": true}));
    assert_eq!(unknown["code"], "not_found");
    refused(
        &agent.call("ask_peer", json!({"prompt": "Hi"})),
        "no peer is enabled",
    );
    let nothing = agent.call("review_changes", json!({"intent": "A", "staged": true}));
    refused(&nothing, "nothing is staged");
    assert_eq!(std::fs::read_dir(repo.root()).unwrap().count(), 2);
    assert!(!repo.root().join(".git/info/exclude").exists());

    repo.gdd(&["review", "--wait", "0"]).exits(3);
    assert_eq!(agent.call("list_reviews", json!({}))["total"], 1);
    agent.process.finish().exits(0);
}

#[test]
fn an_agent_with_only_stdio_gets_verdicts_that_open_the_gate() {
    let repo = changed();
    let gemini = reviewer(&repo);
    let mut agent = repo.mcp(PROPOSER);
    let first = verdict(
        |tool, it| agent.call(tool, it),
        json!({"intent": "Change a"}),
    );
    assert_eq!(first["findings"][0]["message"], "Wrong word.");

    repo.write("a.txt", "mended\n");
    let revision = json!({"intent": "Change a", "review_id": first["id"]});
    let second = verdict(|tool, it| agent.call(tool, it), revision);
    assert_eq!(
        (&second["status"], &second["current_round"]),
        (&json!("approved"), &json!(2))
    );
    assert_eq!(gemini.calls().len(), 2);
    assert_eq!(repo.git(&["status", "--short"]), "M a.txt");
    repo.git(&["add", "-A"]);
    repo.gdd(&["gate"]).exits(0).prints("1 file is covered");
}

#[test]
fn an_agent_is_told_when_a_models_approval_will_not_open_the_gate() {
    for (pattern, is_reserved) in [("a.txt", true), ("z.txt", false)] {
        let repo = sandbox();
        let settings = json!({"review": {"require_person": [pattern]}});
        repo.write(".planning/config.json", settings.to_string());
        repo.commit("Start");
        repo.write("a.txt", "mended\n");
        let _gemini = reviewer(&repo);
        let mut agent = repo.mcp(PROPOSER);
        let answer = verdict(
            |tool, arguments| agent.call(tool, arguments),
            json!({"intent": "Add a"}),
        );
        assert_eq!(answer["status"], "approved");
        let next = answer["next"].as_str().unwrap_or_default();
        assert_eq!(
            next.starts_with("a.txt matches review.require_person"),
            is_reserved,
            "{answer}"
        );
    }
}

#[test]
fn a_reply_to_the_findings_brings_the_reviewer_back() {
    let repo = changed();
    reviewer(&repo);
    let mut agent = repo.mcp(PROPOSER);
    let id = verdict(|tool, it| agent.call(tool, it), json!({"intent": "A"}))["id"].take();
    let reply = json!({"review_id": id, "sender_role": "proposer", "body": "It is meant."});
    agent.call("add_message", reply);
    let wait = json!({"review_id": id, "wait": true});
    let last = verdict(|_, _| agent.call(STATUS, wait.clone()), Value::Null);
    assert_eq!(last["status"], "approved");
}

#[test]
fn a_rejected_diff_is_not_put_to_a_model_again() {
    let repo = changed();
    let gemini = reviewer(&repo);
    let mut agent = repo.mcp(PROPOSER);
    let id = verdict(|tool, it| agent.call(tool, it), json!({"intent": "A"}))["id"].take();
    refused(
        &agent.call("review_changes", json!({"intent": "B"})),
        "this very diff",
    );
    let chosen = json!({"name": "review_changes", "arguments": {"intent": "B", "by": "qwen"}});
    assert_eq!(agent.request("tools/call", chosen)["isError"], true);

    agent.call("withdraw_review", json!({"review_id": id}));
    let again = agent.call("review_changes", json!({"intent": "B"}));
    assert_eq!(again["assigned_to"], "human");

    let diff = repo.git(&["diff"]) + "\n";
    let retyped = json!({"intent": "C", "agent_type": "a", "agent_role": "proposer", "phase": "1", "diff": diff});
    let id = agent.call("create_review", retyped)["review_id"].take();
    let waiting = agent.call(STATUS, json!({"review_id": id, "wait": true, "cursor": 0}));
    assert!(waiting["page"].is_string(), "{waiting}");
    assert_eq!(gemini.calls().len(), 1);
}

#[test]
fn what_a_person_turned_down_goes_back_to_a_person() {
    let repo = changed();
    let gemini = reviewer(&repo);
    repo.write("a.txt", "mended\n");
    let mut agent = repo.mcp(PROPOSER);
    let id = verdict(|tool, it| agent.call(tool, it), json!({"intent": "A"}))["id"].take();
    judge(&repo, &id, Decision::ChangesRequested);
    let again = agent.call("review_changes", json!({"intent": "A", "review_id": id}));
    assert_eq!(
        (&again["status"], &again["assigned_to"]),
        (&json!("pending"), &json!("human"))
    );
    assert_eq!(gemini.calls().len(), 1);
}

#[test]
fn a_review_that_waits_for_a_person_comes_with_a_page_that_works() {
    let repo = changed();
    let mut agent = repo.mcp(PROPOSER);
    let answer = agent.call("review_changes", json!({"intent": "A"}));
    assert_eq!(
        answer["files"],
        json!([{"path": "a.txt", "operation": "modify"}])
    );
    let link = answer["page"].as_str().unwrap();
    assert!(answer["next"].as_str().unwrap().contains(link));
    let (port, path) = link
        .strip_prefix("http://127.0.0.1:")
        .unwrap()
        .split_once('/')
        .unwrap();
    let page = HttpClient {
        port: port.parse().unwrap(),
    };
    assert_eq!(page.send(&format!("GET /{path}"), &[], "").unwrap().0, 200);
    let tools = page.request("tools/list", json!({})).unwrap().to_string();
    assert!(tools.contains("create_review") && !tools.contains("submit_verdict"));

    let retry = agent.call("review_changes", json!({"intent": "A"}));
    assert_eq!(
        (&retry["id"], &retry["page"]),
        (&answer["id"], &answer["page"])
    );
    judge(&repo, &answer["id"], Decision::Approved);
    let wait = json!({"review_id": answer["id"], "wait": true});
    assert_eq!(agent.call(STATUS, wait)["status"], "approved");
}

#[test]
fn a_reviewer_that_fails_is_asked_once_and_approves_nothing() {
    let repo = changed();
    let gemini = reviewer(&repo);
    gemini.script(&json!({"error": "HTTP 401"}));
    let mut agent = repo.mcp(PROPOSER);
    let mut answer = agent.call("review_changes", json!({"intent": "A"}));
    while answer["page"].is_null() {
        answer = agent.call(STATUS, json!({"review_id": answer["id"], "wait": true}));
    }
    let later = agent.call("review_changes", json!({"intent": "A"}));
    assert_eq!(
        (&later["status"], &later["no_verdict"]["reviewer"]),
        (&json!("pending"), &json!("gemini"))
    );
    assert_eq!(gemini.calls().len(), 1);
}

#[test]
fn a_pool_in_another_process_is_left_to_review() {
    let repo = changed();
    let gemini = reviewer(&repo);
    let qwen = fake_peer(&repo, "qwen", json!({"text": approval()}));
    let served = repo.serve(&["--reviewer", "qwen"]);
    let mut agent = repo.mcp(PROPOSER);
    verdict(|tool, it| agent.call(tool, it), json!({"intent": "A"}));
    repo.write("b.txt", "b\n");
    verdict(
        |tool, it| served.http.call(tool, it),
        json!({"intent": "B"}),
    );
    assert_eq!((qwen.calls().len(), gemini.calls().len()), (2, 0));
}

#[test]
fn the_server_and_its_peers_end_with_the_client_and_the_next_one_goes_on() {
    let repo = changed();
    let gemini = reviewer(&repo);
    gemini.script(&json!({"held": true, "child": true, "text": approval()}));
    let mut agent = repo.mcp(PROPOSER);
    let id = agent.call("review_changes", json!({"intent": "A", "wait": false}))["id"].take();
    let open_call = json!({"name": "ask_peer", "arguments": {"prompt": "Hi"}});
    let open_call =
        json!({"jsonrpc": "2.0", "id": 99, "method": "tools/call", "params": open_call});
    agent.process.send(format!("{open_call}\n").as_bytes());
    gemini.wait_for_calls(2);
    agent.process.finish().exits(0);
    gemini.wait_until_gone();

    gemini.release();
    let (mut agent, wait) = (repo.mcp(PROPOSER), json!({"review_id": id, "wait": true}));
    let last = verdict(|_, _| agent.call(STATUS, wait.clone()), Value::Null);
    assert_eq!(last["status"], "approved");
}

#[test]
fn each_source_is_read_from_the_callers_worktree() {
    let repo = changed();
    repo.git(&["worktree", "add", "-q", "../side"]);
    repo.write("../side/side.txt", "side\n");
    repo.write("staged.txt", "staged\n");
    repo.git(&["add", "staged.txt"]);
    let served = repo.serve(&[]);
    let review = |mut arguments: Value| {
        arguments["intent"] = "A".into();
        served.http.call("review_changes", arguments)
    };
    for (arguments, files) in [
        (
            json!({"revision": "", "review_id": ""}),
            json!(["a.txt", "staged.txt"]),
        ),
        (json!({"staged": true}), json!(["staged.txt"])),
        (json!({"revision": "HEAD"}), json!(["a.txt"])),
        (json!({"worktree": "../side"}), json!(["side.txt"])),
        (json!({"no_diff": true, "description": "A plan"}), json!([])),
    ] {
        let listed = review(arguments)["files"].take();
        let paths = listed
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["path"].clone());
        assert_eq!(paths.collect::<Value>(), files);
    }
    refused(&review(json!({"worktree": "../home"})), "not a worktree");
    refused(&review(json!({"revision": "--all"})), "not a commit");
    refused(
        &review(json!({"staged": true, "revision": "HEAD"})),
        "only one",
    );
}

#[test]
fn only_enabled_peers_are_asked_and_a_slow_answer_is_polled() {
    let repo = sandbox();
    let qwen = fake_peer(&repo, "qwen", json!({"held": true, "text": "Use a queue."}));
    let served = repo.serve(&[]);
    let ask = || {
        served.http.call(
            "ask_peer",
            json!({"prompt": "How?", "peer": "qwen", "wait": false}),
        )
    };
    refused(&ask(), "not enabled");

    enable(&repo, &["qwen"]);
    let mut answer = ask();
    assert!((0..3).all(|_| ask()["status"] == "running"));
    refused(&ask(), "4 questions are running");
    qwen.release();
    while answer["status"] == "running" {
        answer = served
            .http
            .call("get_peer_answer", json!({"ask_id": answer["ask_id"]}));
    }
    assert_eq!(
        (&answer["status"], &answer["text"]),
        (&json!("complete"), &json!("Use a queue."))
    );
    let unknown = served.http.call("get_peer_answer", json!({"ask_id": "x"}));
    assert_eq!(unknown["code"], "not_found");
}

#[test]
fn a_deliberation_is_started_at_one_door_and_polled_at_another() {
    let repo = changed();
    let rules = json!({"held": true, "text": "Use a queue."});
    let seats = ["gemini", "qwen"].map(|name| fake_peer(&repo, name, rules.clone()));
    enable(&repo, &["gemini", "qwen"]);
    let mut agent = repo.mcp(PROPOSER);
    let mut start = |mut arguments: Value| {
        (arguments["prompt"], arguments["wait"]) = (json!("How should jobs wait?"), json!(false));
        agent.call("deliberate", arguments)
    };
    refused(
        &start(json!({"seats": ["gemini", "codex"]})),
        "`codex` is not enabled",
    );
    for target in ["../home", ".git/config", "missing"] {
        refused(
            &start(json!({"target": target})),
            "not a file or folder of this project",
        );
    }
    let mut answer = start(json!({"mode": "design", "target": "a.txt"}));
    assert_eq!(
        (&answer["status"], &answer["mode"]),
        (&json!("running"), &json!("design"))
    );

    seats.iter().for_each(FakePeer::release);
    let served = repo.serve(&[]);
    while answer["status"] == "running" {
        answer = served.http.call(
            "get_deliberation",
            json!({"session_id": answer["session_id"]}),
        );
    }
    assert!(
        answer["answer"].as_str().unwrap().contains("Use a queue."),
        "{answer}"
    );
    assert!(answer["dissent"].is_array() && seats[0].prompts()[0].contains("faulty"));
}

#[test]
fn the_cards_are_read() {
    let repo = sandbox();
    let card = "## Style\n- Prefer small functions.\n";
    repo.write(gdd_peer_cards::Target::ALL[0].path(), card);
    let cards = repo.mcp(PROPOSER).call("get_peer_cards", json!({}));
    assert!(
        cards["guidance"]
            .as_str()
            .unwrap()
            .contains("Prefer small functions."),
        "{cards}"
    );
}

#[test]
fn a_list_that_is_sent_as_a_string_of_json_is_read() {
    let repo = changed();
    let id = repo.gdd(&["review", "--wait", "0", "--json"]).json()["review_id"].take();
    let mut client = repo.mcp(&[]);
    for (projects, count) in [(r#"["project"]"#, 1), (r#"["other"]"#, 0)] {
        let list = client.call("list_reviews", json!({"projects": projects}));
        assert_eq!(list["reviews"].as_array().unwrap().len(), count, "{list}");
    }
    for projects in ["project", "{}", "[1]", "[\"open"] {
        let call = json!({"name": "list_reviews", "arguments": {"projects": projects}});
        let answer = client.request("tools/call", call).to_string();
        assert!(answer.contains("`projects` must be of type"), "{answer}");
    }

    client.call("claim_review", json!({"review_id": id, "reviewer_id": "r"}));
    let findings =
        json!([{"path": "a.txt", "line": "1", "severity": "error", "message": "Wrong word."}]);
    let verdict = json!({"review_id": id, "verdict": "changes_requested", "reason": "No.", "findings": findings.to_string()});
    client.call("submit_verdict", verdict);
    let status = client.call(STATUS, json!({"review_id": id}));
    assert_eq!(status["findings"][0]["message"], "Wrong word.", "{status}");
}
