//! What gdd 0.1.0 recorded is counted once.

use super::*;
use crate::formats::left_by;

const UNFINISHED: &str = "synod-20261225-160349-23aa58";

fn reviews(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.root().join(".planning/codex_review_broker.sqlite3"))
        .unwrap()
}

#[test]
fn its_turns_and_councils_are_counted_once_and_outlast_their_files() {
    let sandbox = left_by("0.1.0");
    let priced = r#"UPDATE attempts SET calls = 2, usage = '{"input_tokens":9,"output_tokens":4,"cost_usd":0.5}' WHERE id = 1"#;
    reviews(&sandbox).execute(priced, []).unwrap();
    let sql = "SELECT sum(calls) FROM attempts";
    let turns: u32 = reviews(&sandbox)
        .query_row(sql, [], |row| row.get(0))
        .unwrap();
    // The two stored councils made five calls.
    let calls = u64::from(turns) + 5;
    for _ in 0..2 {
        assert_eq!(figures(&cost(&sandbox)), [calls, 9, 4, 500_000, calls - 2]);
    }

    serving(&sandbox, json!({"daily_calls": 1}), [Reply::chat(APPROVAL)]);
    run(&sandbox, "review --by m --no-diff --description Dredge").exits(0);
    run(&sandbox, "synod clean --older-than 0").exits(0);
    assert_eq!(
        figures(&cost(&sandbox)),
        [calls + 1, 109, 24, 510_000, calls - 2]
    );
}

#[test]
fn a_councils_turn_counts_only_if_its_session_is_gone() {
    let calls = |has_session: bool| {
        let sandbox = left_by("0.1.0");
        let sql = "UPDATE attempts SET reviewer = 'council', seconds = 60,
                       created_at = unixepoch('2026-12-25 16:04:00') * 1000
                   WHERE id = 1 RETURNING review_id";
        let review: String = reviews(&sandbox)
            .query_row(sql, [], |row| row.get(0))
            .unwrap();
        let folder = format!(".design/synod/{UNFINISHED}");
        for name in ["meta.json", "status.json"] {
            let path = format!("{folder}/{name}");
            let text = sandbox.read(&path);
            sandbox.write(
                &path,
                text.replace(r#""subject": null"#, &format!(r#""subject": "{review}""#)),
            );
        }
        if !has_session {
            std::fs::remove_dir_all(sandbox.root().join(folder)).unwrap();
        }
        let report = cost(&sandbox);
        let peers = report["by_peer"].as_array().unwrap();
        assert_eq!(
            peers.iter().any(|row| row["peer"] == "council"),
            !has_session
        );
        figures(&report["by_review"][0])[0]
    };
    // The session made two calls, which its turn recorded as one.
    assert_eq!(calls(true), calls(false) + 1);
}

#[test]
fn a_resumed_council_has_its_calls_from_before_and_after() {
    let sandbox = left_by("0.1.0");
    let answer = json!({"text": crate::synod::answer("It is sound.", "yes")});
    let peers = ["ash", "birch"].map(|name| crate::fake_peer(&sandbox, name, answer.clone()));
    run(&sandbox, &format!("synod resume {UNFINISHED}")).exits(0);
    let asked: usize = peers.iter().map(|peer| peer.prompts().len()).sum();
    let report = cost(&sandbox);
    assert_eq!(report["by_deliberation"][0]["session_id"], UNFINISHED);
    assert_eq!(report["by_deliberation"][0]["calls"], 2 + asked);
}
