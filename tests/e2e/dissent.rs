//! One divided council, as the report, the JSON, MCP and the page show it.

use serde_json::{Value, json};

use crate::synod::answer;

const VIEWS: [(&str, &str); 3] = [
    ("codex", "SQLite"),
    ("gemini", "Postgres"),
    ("local", "Redis"),
];

#[test]
fn every_view_lists_the_seats_that_lost_and_not_the_winner() {
    let sandbox = crate::sandbox();
    for (seat, verdict) in VIEWS {
        let votes = "<votes>A1: dispute - no\nB1: dispute - no\nC1: dispute - no</votes>";
        let rules = json!([
            {"contains": "You are a critic", "text": votes},
            {"contains": "council's court", "text": "Nothing to add."},
            {"contains": "You are the chair", "text": "## Decision\n\nMove to Postgres."},
            {"text": answer("My view.", verdict)},
        ]);
        crate::fake_peer(&sandbox, seat, rules);
        sandbox.gdd(&["peers", "enable", seat]).exits(0);
    }
    let ask = ["synod", "--json", "Should this queue move to Postgres?"];
    let outcome = sandbox.gdd(&ask).exits(0).json();
    assert_eq!(
        (&outcome["mode"], &outcome["winner"]),
        (&json!("design"), &json!("gemini"))
    );
    assert!(outcome["ruling"].is_object(), "{outcome}");
    let dissent = outcome["dissent"].as_array().unwrap();
    let lost: Vec<Value> = (dissent.iter())
        .map(|entry| json!([entry["holder"], entry["claim"]]))
        .collect();
    assert_eq!(
        json!(lost),
        json!([
            ["codex", "SQLite: I choose SQLite"],
            ["local", "Redis: I choose Redis"]
        ])
    );

    let id = outcome["session_id"].as_str().unwrap();
    sandbox.gdd(&["synod", "show", id]).exits(0).prints(
        "## Dissent\n\n- **codex**: SQLite: I choose SQLite\n- **local**: Redis: I choose Redis\n\n##",
    );

    let mut agent = sandbox.mcp(&["--role", "proposer"]);
    let told = agent.call("get_deliberation", json!({"session_id": id}));
    assert_eq!(told["dissent"], outcome["dissent"]);
    assert_eq!(told["open_claims"].as_array().unwrap().len(), 3);

    let served = sandbox.serve(&[]);
    let request = format!("GET /dashboard/api/panels/council?path={id}");
    let (_, page) = served.http.send(&request, &[], "").unwrap();
    let (_, rest) = page.split_once("\"Dissent\"").unwrap();
    let (table, _) = rest.split_once("\"First answers\"").unwrap();
    let rows = VIEWS.map(|(_, verdict)| table.matches(&format!("I choose {verdict}")).count());
    assert_eq!(rows, [1, 0, 1]);
}
