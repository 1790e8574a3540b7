use serde_json::{Value, json};

use super::{approval, get, objection, project, review};
use crate::fake_peer;

/// The words of a block, with an interval as its three percentages.
fn words(block: &Value) -> String {
    if block["kind"] == "interval" {
        let share = |key: &str| block[key].as_f64().unwrap() * 100.0;
        return format!(
            "{:.0}<{:.0}<{:.0}",
            share("low"),
            share("value"),
            share("high")
        );
    }
    let parts: Vec<String> = match (block, block["text"].as_str()) {
        (_, Some(text)) => return text.to_owned(),
        (Value::Array(blocks), _) => blocks.iter().map(words).collect(),
        (Value::Object(fields), _) => fields.values().map(words).collect(),
        _ => Vec::new(),
    };
    parts.join(" ").trim().to_owned()
}

#[test]
fn the_peers_tab_has_availability_record_and_use() {
    let project = project();
    let mut reply = approval();
    reply["usage"] = json!([1200, 30]);
    fake_peer(&project, "claude", reply);
    fake_peer(&project, "gemini", json!({"act": "crash"}));
    for category in ["code_change", "handoff"] {
        let id = review(&project, &["--by", "claude", "--category", category], 0);
        project.gdd(&["reviews", "approve", &id]).exits(0);
    }
    review(&project, &["--by", "gemini"], 3);
    let served = project.serve(&[]);
    project.gdd(&["peers", "enable", "claude", "qwen"]).exits(0);

    let view = get(served.http, "panels/peers");
    let rows: Vec<String> = view[1]["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(words)
        .collect();
    let row = |name: &str| rows.iter().find(|row| row.starts_with(name)).unwrap();
    // The intervals are those of Beta(7, 5) and Beta(5, 6).
    assert!(
        row("claude").starts_with("claude ready 31<58<83 2 2 0 2 2,400 60 "),
        "{rows:#?}"
    );
    assert_eq!(row("gemini"), "gemini not enabled 19<45<74 1 1 1 1 – – – 1");
    assert!(row("qwen").starts_with("qwen not ready"), "{rows:#?}");
    assert_eq!(view[4]["rows"].as_array().unwrap().len(), 3);
}

#[test]
fn a_review_shows_its_chain_and_what_counted() {
    let project = project();
    fake_peer(&project, "gemini", objection());
    let id = review(&project, &["--by", "gemini"], 1);
    let served = project.serve(&[]);
    project.gdd(&["reviews", "dismiss", &id]).exits(0);

    let panels = get(served.http, &format!("reviews/{id}/panels"));
    let chain = panels
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["title"] == "Chain");
    let round = &chain.unwrap()["blocks"][0];
    let steps = round["children"].as_array().unwrap();
    assert!(words(&round["label"]).starts_with("proposed cli · Round 1"));
    assert!(words(&steps[0]["children"]).contains("peer call complete"));
    assert_eq!(
        words(&steps[1]),
        "changes requested gemini · 1 finding: Not yet."
    );
    assert!(words(&steps[2]).ends_with("counts against gemini"));

    let latest = &get(served.http, "panels/chain")[1]["rows"][0];
    let story = get(
        served.http,
        &format!("panels/chain?path={}", latest[3]["path"].as_str().unwrap()),
    );
    assert_eq!(&story[2], round);
}

fn rows(table: &Value) -> Vec<String> {
    table["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(words)
        .collect()
}

#[test]
fn a_failure_that_nobody_saw_is_an_outcome_and_not_called_a_check() {
    let project = project();
    fake_peer(&project, "gemini", json!({"act": "crash"}));
    review(&project, &["--by", "gemini"], 3);
    let view = get(project.serve(&[]).http, "panels/peers");
    for (table, column) in [(1, 3), (4, 4)] {
        assert_eq!(view[table]["head"][column], "Outcomes");
        assert_eq!(words(&view[table]["rows"][0][column]), "1");
    }
}

#[test]
fn availability_knows_the_pool_and_the_latest_call() {
    let project = project();
    for name in ["claude", "codex"] {
        fake_peer(&project, name, approval());
    }
    let gemini = fake_peer(&project, "gemini", json!({"error": "insufficient_quota"}));
    project.gdd(&["peers", "enable", "gemini"]).exits(0);
    let id = review(&project, &["--by", "gemini"], 3);
    let served = project.serve(&["--reviewer", "claude+codex"]);
    let shows = |start: &str| {
        let rows = rows(&get(served.http, "panels/peers")[1]);
        assert!(rows.iter().any(|row| row.starts_with(start)), "{rows:#?}");
    };
    shows("claude in the pool");
    shows("codex in the pool");
    shows("gemini quota spent at");

    gemini.script(&approval());
    project
        .gdd(&["reviews", "wait", &id, "--by", "gemini"])
        .exits(0);
    shows("gemini ready");
}

#[test]
fn a_turn_shows_which_verdict_it_gave() {
    let project = project();
    let gemini = fake_peer(&project, "gemini", objection());
    let id = review(&project, &["--by", "gemini"], 1);
    gemini.script(&approval());
    project.write("tide.txt", "three\n");
    review(&project, &["--revise", &id], 0);
    let turns = &get(project.serve(&[]).http, "panels/reviewers")[3]["rows"];
    let badge = |text, tone| json!({"kind": "badge", "text": text, "tone": tone});
    assert_eq!(turns[0][3], badge("approved", "good"));
    assert_eq!(turns[1][3], badge("changes requested", "warning"));
}
