//! Scores, advice and what the bandit is told.

use gdd_tests::{FakeApi, Reply};

use super::*;

/// The numbers below `count` that a seeded coin with this chance picks.
fn drawn(seed: u64, chance: f64, count: usize) -> Vec<usize> {
    let mut state = seed;
    let mut toss = || {
        state = (state.wrapping_mul(6364136223846793005)).wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1u64 << 53) as f64
    };
    (0..count).filter(|_| toss() < chance).collect()
}

fn alternative<'a>(report: &'a Value, name: &str, block_on: &str) -> Option<&'a Value> {
    let mut all = report["alternatives"].as_array().unwrap().iter();
    all.find(|score| score["name"] == name && score["block_on"] == block_on)
}

#[test]
fn reviewers_of_known_skill_get_their_true_rates_and_an_objector_is_not_best() {
    const CASES: usize = 24;
    let sandbox = planted(CASES);
    let skills = [("careful", 0.9, 0.1), ("middling", 0.4, 0.3)];
    let mut counts = Vec::new();
    for ((name, catches, blocks), seed) in skills.into_iter().zip(1..) {
        let (bugs, controls) = (drawn(seed, catches, CASES), drawn(seed + 10, blocks, CASES));
        counts.push(json!([
            name,
            CASES,
            bugs.len(),
            bugs.len(),
            CASES,
            controls.len()
        ]));
        fake_peer(&sandbox, name, skill(bugs, controls));
    }
    let paths =
        (0..CASES).flat_map(|number| [format!("bug{number}.py"), format!("sound{number}.py")]);
    let rules = paths.map(|path| json!({"contains": path, "text": objection(&path, 1..=30)}));
    fake_peer(&sandbox, "objector", rules.collect());
    counts.push(json!(["objector", CASES, CASES, CASES, CASES, CASES]));

    let flags = "--by careful --by middling --by objector --limit 24 --controls 24 --yes";
    let report = calibrate(&sandbox, flags).exits(0).json();
    let reviewers = &report["reviewers"];
    assert_eq!(
        pick_each(
            reviewers,
            "name bugs caught blocked controls controls_blocked"
        ),
        json!(counts)
    );
    for (place, (name, catches, blocks)) in skills.into_iter().enumerate() {
        for (key, truth) in [("caught_rate", catches), ("controls_blocked_rate", blocks)] {
            let end = |end: &str| reviewers[place][key][end].as_f64().unwrap();
            assert!((end("low")..=end("high")).contains(&truth), "{name} {key}");
        }
    }
    assert_eq!(reviewers[2]["score"]["rate"], 0.5);
    assert_eq!(
        pick(&report["advice"], "name best"),
        json!(["careful", "careful"])
    );
    assert_eq!(report["scoring"], "lines");
    assert!(
        report["notes"]
            .to_string()
            .contains("not known to be sound")
    );
}

#[test]
fn no_verdict_is_neither_a_catch_nor_a_pass_and_panels_follow_the_verdict_rule() {
    let sandbox = planted(2);
    catching(&sandbox, "half", [0]);
    let mute = fake_peer(
        &sandbox,
        "mute",
        json!({"text": "Line 20 of bug1.py looks odd."}),
    );
    let report = calibrate(&sandbox, "--by half --by mute --yes")
        .exits(0)
        .json();
    let keys = "caught blocked controls_blocked controls_passed no_verdicts";
    assert_eq!(
        pick_each(&report["reviewers"], keys),
        json!([[1, 1, 0, 2, 0], [0, 0, 0, 0, 4]])
    );
    assert_eq!(
        pick(
            alternative(&report, "half+mute", "confirmed").unwrap(),
            keys
        ),
        json!([1, 1, 0, 0, 3])
    );
    assert!(
        report["advice"]["text"]
            .as_str()
            .unwrap()
            .contains("too few to tell")
    );

    // Those replies were paid for, although they were no use.
    let calls = mute.calls().len();
    calibrate(&sandbox, "--by mute").exits(0);
    assert_eq!(mute.calls().len(), calls);
}

#[test]
fn each_setting_is_scored_from_the_same_replies_if_they_can_decide_it() {
    let sandbox = planted(2);
    let warning = |number: usize| {
        let finding = json!({"path": format!("bug{number}.py"), "line": BUG_LINE, "severity": "warning", "message": "It may divide by zero."});
        let text =
            json!({"verdict": "approved", "summary": "It mostly works.", "findings": [finding]});
        json!({"contains": format!("planted_{number}_"), "text": text})
    };
    let check = |number: usize, result: &str| {
        let text = json!({"checks": [{"id": 1, "result": result, "blocks": true, "evidence": "The line shows it."}]});
        json!({"contains": ["Try to refute", format!("planted_{number}_")], "text": text})
    };
    let rules = json!([check(0, "confirmed"), check(1, "refuted"), warning(0), warning(1), {"text": approval()}]);
    let peer = fake_peer(&sandbox, "wary", rules);
    let run = |block_on: &str| {
        sandbox.write(
            ".planning/config.json",
            json!({"review": {"block_on": block_on}}).to_string(),
        );
        let report = calibrate(&sandbox, "--by wary --controls 0 --yes")
            .exits(0)
            .json();
        let blocked = ["confirmed", "error", "warning"].map(|setting| {
            let own = Some(&report["reviewers"][0]).filter(|_| setting == block_on);
            own.or(alternative(&report, "wary", setting))
                .map(|score| pick(score, "caught blocked"))
        });
        (json!(blocked), peer.calls().len())
    };
    assert_eq!(run("warning"), (json!([null, [2, 0], [2, 2]]), 2));
    assert_eq!(run("confirmed"), (json!([[2, 1], [2, 0], [2, 2]]), 6));
    assert_eq!(run("error"), (json!([[2, 1], [2, 0], [2, 2]]), 6));
}

#[test]
fn a_finding_on_a_removed_line_is_placed_where_that_line_was() {
    let sandbox = crate::sandbox();
    let header = "import os\n".repeat(12);
    commit(&sandbox, "Start", "a.py", &module("a", "guard()"));
    let bug = commit(
        &sandbox,
        "Tidy",
        "a.py",
        &(header.clone() + &module("a", "guard()").replace("guard()\n", "")),
    );
    commit(
        &sandbox,
        &format!("Guard it\n\nFixes: {bug}"),
        "a.py",
        &(header + &module("a", "guard()")),
    );
    let mut reply = objection("a.py", [BUG_LINE]);
    reply["findings"][0]["side"] = "old".into();
    fake_peer(&sandbox, "careful", json!({"text": reply}));
    let report = calibrate(&sandbox, "--by careful --controls 0 --yes")
        .exits(0)
        .json();
    assert_eq!(report["reviewers"][0]["caught"], 1);
}

#[test]
fn a_findings_file_may_be_given_by_its_name_or_its_full_path() {
    let sandbox = crate::sandbox();
    commit(&sandbox, "Add it", "src/a.py", &module("a", "wrong()"));
    commit(&sandbox, "Fix it", "src/a.py", &module("a", "right()"));
    for (name, path) in [
        ("bare", "a.py"),
        ("full", "/snapshot/src/a.py"),
        ("other", "tests/src/a.py"),
    ] {
        fake_peer(&sandbox, name, json!({"text": objection(path, [BUG_LINE])}));
    }
    let report = calibrate(&sandbox, "--by bare --by full --by other --yes")
        .exits(0)
        .json();
    assert_eq!(
        pick_each(&report["reviewers"], "caught"),
        json!([[1], [1], [0]])
    );
}

#[test]
fn a_judge_decides_by_meaning_and_one_that_fails_decides_nothing() {
    let sandbox = planted(2);
    let rules = json!([
        {"contains": "planted_0_", "text": objection("bug0.py", [1])},
        {"contains": "planted_1_", "text": objection("bug1.py", [BUG_LINE])},
    ]);
    let reviewer = fake_peer(&sandbox, "sharp", rules);
    let judge = fake_peer(&sandbox, "judge", json!({"text": "Hard to say."}));
    let run = |flags: &str| calibrate(&sandbox, &format!("--by sharp --controls 0 --yes {flags}"));
    let caught = |report: &Value| -> Value {
        let cases = report["cases"].as_array().unwrap().iter();
        cases
            .map(|case| case["reviews"][0]["caught"].clone())
            .collect()
    };
    assert_eq!(caught(&run("").exits(0).json()), json!([true, false]));
    let failed = run("--judge judge").exits(3).says("the judge failed");
    assert_eq!(failed.json()["reviewers"][0]["bugs"], 0);

    let says = |result| json!({"checks": [{"id": 1, "evidence": "Both are about the divisor.", "result": result}]});
    judge.script(
        &json!([{"contains": "mended_0_", "text": says("confirmed")}, {"text": says("refuted")}]),
    );
    for _ in 0..2 {
        let report = run("--judge judge").exits(0).json();
        assert_eq!(pick(&report, "scoring judge"), json!(["judge", "judge"]));
        assert_eq!(caught(&report), json!([false, true]));
    }
    assert_eq!((reviewer.calls().len(), judge.calls().len()), (2, 4));
    assert!(!judge.prompts().concat().contains("sharp"));
}

#[test]
fn cost_is_summed_where_it_is_known_and_the_estimate_shows_it_first() {
    let sandbox = planted(2);
    let api = FakeApi::start([Reply::chat(&approval().to_string())]);
    let peer = json!({"kind": "openai", "base_url": api.url(), "model": "served"});
    let prices = json!({"served": {"input": 1000.0, "output": 0.0}});
    sandbox.user_config(&json!({"peers": {"priced": peer}, "prices": prices}));
    catching(&sandbox, "free", []);
    let output = calibrate(&sandbox, "--by priced --by free --yes")
        .exits(0)
        .says("$");
    let reviewers = &output.json()["reviewers"];
    assert!((reviewers[0]["cost_usd"].as_f64().unwrap() - 0.4).abs() < 1e-9);
    assert_eq!(pick(&reviewers[1], "cost_usd unpriced"), json!([null, 4]));
}

#[test]
fn apply_informs_auto_once_and_needs_controls() {
    let sandbox = planted(8);
    catching(&sandbox, "stamp", []);
    let careful = catching(&sandbox, "careful", 0..8);
    fake_peer(&sandbox, "away", json!({"error": "HTTP 401"}));
    sandbox
        .gdd(&["peers", "enable", "stamp", "careful"])
        .exits(0);
    calibrate(&sandbox, "--apply --controls 0 --yes")
        .exits(2)
        .says("needs controls");

    let arms = || {
        let posterior: Value =
            serde_json::from_str(&sandbox.read(".design/telemetry/posterior.json")).unwrap();
        pick_each(&posterior["arms"], "delegate alpha beta")
    };
    let report = calibrate(&sandbox, "--by auto --by away --apply --yes")
        .exits(0)
        .json();
    assert_eq!(report["applied"], json!(["stamp", "careful"]));
    let once = json!([["stamp", 13.0, 13.0], ["careful", 21.0, 5.0]]);
    assert_eq!(arms(), once);
    assert_eq!(
        calibrate(&sandbox, "--apply").exits(0).json()["applied"],
        json!([])
    );
    assert_eq!(arms(), once);

    let calls = careful.calls().len();
    sandbox.write("new.py", "print(1)\n");
    sandbox.gdd(&["review", "--by", "auto"]).exits(0);
    assert_eq!(careful.calls().len(), calls + 1);
}
