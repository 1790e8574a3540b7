use gdd_event_chain::{Evidence, Gap, GapHistory, GapRule};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{LEGACY, Scratch, expected, sha256};

fn recorded(gaps: impl IntoIterator<Item = Gap>) -> Scratch {
    let chain = Scratch::missing();
    let events = gaps
        .into_iter()
        .map(|gap| gap.into_event("s", Timestamp::UNIX_EPOCH).unwrap());
    chain.append_all(&events.collect::<Vec<_>>()).unwrap();
    chain
}

fn gap_row(hash: &str) -> String {
    format!(
        "{}\n",
        json!({"type": "capability_gap", "payload": {"context_hash": hash}})
    )
}

fn reflection(ids: &[&str]) -> String {
    let rows: String = ids.iter().map(|id| gap_row(id)).collect();
    Scratch::holding(rows).gaps(500).unwrap().to_markdown()
}

#[test]
fn the_earlier_tools_gaps_cluster_as_expected() {
    let gaps = Scratch::holding(LEGACY).gaps(500).unwrap();
    assert_eq!(
        gaps.clusters[0].intent_summary,
        "translate the onboarding screens"
    );
    let mut clusters = json!(gaps.clusters);
    for cluster in clusters.as_array_mut().unwrap() {
        cluster.as_object_mut().unwrap().remove("intent_summary");
    }
    assert_eq!(clusters, expected("clusters"));
}

#[test]
fn a_summary_splits_no_character_and_the_hash_covers_the_whole_intent() {
    for case in expected("summaries").as_array().unwrap() {
        let number = |key: &str| case[key].as_u64().unwrap() as usize;
        let intent = case["repeat"].as_str().unwrap().repeat(number("times"))
            + case["then"].as_str().unwrap();
        let row: Value = serde_json::from_str(&recorded([Gap::router(&intent)]).text()).unwrap();
        let kept: String = intent.chars().take(number("kept_chars")).collect();
        let payload = json!({
            "event_id": row["event_id"], "parent_event_id": null, "source": "router",
            "context_hash": case["context_hash"], "intent_summary": kept,
            "suggested_kind": "agent", "evidence_refs": [],
        });
        assert_eq!(row["payload"].to_string(), payload.to_string());
    }
    assert!(
        Gap::router(" ")
            .into_event("s", Timestamp::UNIX_EPOCH)
            .is_err()
    );
}

#[test]
fn sources_are_counted_and_three_examples_kept() {
    let proof = |path| Evidence::new(path, 10, b"abc");
    let chain = recorded([
        Gap::reflector_skill("x")
            .evidence(proof("1"))
            .evidence(proof("2")),
        Gap::reflector_agent("x")
            .evidence(proof("3"))
            .evidence(proof("4"))
            .parent("p"),
        Gap::fast("x"),
    ]);
    let cluster = &chain.gaps(1).unwrap().clusters[0];
    assert_eq!(cluster.examples, ["1", "2", "3"]);
    assert_eq!(
        json!(cluster.sources),
        json!({"fast": 1, "router": 0, "reflector_pattern": 2})
    );
    let span = format!(
        r#""byte_start":10,"byte_end":13,"content_hash":"sha256:{}""#,
        sha256("abc")
    );
    assert!(chain.text().contains(&span));
}

#[test]
fn only_a_gap_rows_own_payload_counts() {
    let chain = Scratch::holding(
        r#"{"outcome": "capability_gap", "payload": {"context_hash": "yes"}}
{"outcome":"pass","note":"capability_gap","payload":{"context_hash":"no"}}
{"type":"capability_gap","payload":{"context_hash":""}}
{"type":"capability_gap","other":{"context_hash":"no"},"payload":{"deep":{"context_hash":"no"}}}
{"type":"capability_gap","other":[{"context_hash":"no"}],"payload":null}
{"type":"capability_gap","payload":{"context_hash":"torn"}"#,
    );
    let gaps = chain.gaps(500).unwrap();
    assert_eq!(
        (gaps.total, &*gaps.clusters[0].id, gaps.skipped.count()),
        (1, "yes", 1)
    );
}

#[test]
fn the_largest_clusters_are_exact_among_very_many() {
    let mut hashes: Vec<String> = (0..6000)
        .map(|number| sha256(&number.to_string()))
        .collect();
    let twin = format!("{}{}", &hashes[5999][..12], "0".repeat(52));
    hashes.extend([5999, 5999, 5000, 7].map(|place| hashes[place].clone()));
    hashes.extend([twin, "!odd".to_owned()]);
    let chain = Scratch::holding(hashes.iter().map(|it| gap_row(it)).collect::<String>());

    hashes.sort();
    let mut wanted: Vec<_> = hashes.chunk_by(PartialEq::eq).collect();
    wanted.sort_by_key(|rows| std::cmp::Reverse(rows.len()));
    let gaps = chain.gaps(40).unwrap();
    assert_eq!(gaps.total as usize, wanted.len());
    assert_eq!(gaps.clusters.len(), 40);
    for (cluster, rows) in gaps.clusters.iter().zip(wanted) {
        assert!(rows[0].starts_with(&cluster.id) && cluster.size as usize == rows.len());
    }
}

#[test]
fn an_intent_cannot_leave_its_cell() {
    let table = recorded([Gap::router("a|b\n| forged | 9 |<img>")])
        .gaps(1)
        .unwrap()
        .to_markdown();
    assert!(
        table.ends_with(" | - | a\\|b \\| forged \\| 9 \\|\\<img> |\n"),
        "{table}"
    );
    assert_eq!(Scratch::missing().gaps(1).unwrap().to_markdown(), "");
}

#[test]
fn the_gate_crosses_when_expected() {
    for case in expected("gate").as_array().unwrap() {
        let present = case["clusters_present_in_every_cycle"].as_u64().unwrap() as usize;
        let (text, mut history) = (
            reflection(&["c", "a", "b"][..present]),
            GapHistory::default(),
        );
        (0..case["cycles"].as_u64().unwrap()).for_each(|_| history.add_cycle(&text));
        let gate = history.gate(&GapRule::default());
        assert_eq!(
            (json!(gate.crossed), json!(gate.cycles_observed)),
            (case["crossed"].clone(), case["cycles"].clone())
        );

        let stable_under = |margin: f64| {
            let rule =
                json!({"M": 1, "stddev_threshold": case["stddev"].as_f64().unwrap() + margin});
            history
                .gate(&GapRule::from_settings(&rule))
                .stable_cluster_ids
                .len()
        };
        assert_eq!((stable_under(-1e-12), stable_under(1e-12)), (0, present));
    }
}

#[test]
fn the_longest_run_counts_with_cycles_in_numeric_order() {
    let scratch = Scratch::missing();
    let folder = scratch.folder.path();
    let other_table = "## Other\n| `stray` | 1 |\n";
    for (name, ids) in [
        ("cycle-8.md", &["gappy"][..]),
        ("cycle-9.md", &["run"]),
        ("cycle-10.md", &["run", "gappy"]),
        ("cycle-11.md", &[]),
        ("notes.txt", &["gappy"]),
    ] {
        let text = format!("\u{feff}{}\n{other_table}", reflection(ids));
        std::fs::write(folder.join(name), text.replace('\n', "\r\n")).unwrap();
    }
    let rule = GapRule::from_settings(&json!({"K": 1, "M": 2, "stddev_threshold": 1}));
    assert_eq!(
        json!(GapHistory::load(folder).unwrap().gate(&rule)),
        json!({"crossed": true, "stable_cluster_ids": ["run"], "cycles_observed": 4})
    );
}

#[test]
fn a_bad_gate_setting_takes_its_default() {
    for bad in [json!(0), json!(-1), json!(1.5), json!("2"), json!(null)] {
        let rule = GapRule::from_settings(&json!({"K": bad, "M": bad, "stddev_threshold": bad}));
        assert_eq!(
            (rule.clusters, rule.cycles, rule.stddev_threshold),
            (3, 10, 0.05)
        );
    }
}
