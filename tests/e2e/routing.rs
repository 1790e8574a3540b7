//! `gdd route`, `gdd bandit` and `gdd events`.

use gdd_tests::Sandbox;
use serde_json::{Value, json};

use crate::sandbox;

const CHAIN: &str = ".design/gep/events.jsonl";
const POSTERIOR: &str = ".design/telemetry/posterior.json";
const LEGACY_CHAIN: &str = include_str!("../../crates/event-chain/tests/fixtures/events.jsonl");
const LEGACY_POSTERIOR: &str = include_str!("../../crates/bandit/tests/fixtures/posterior.json");
const VERIFIER: &str = "---\nname: verifier\ndescription: Checks contrast\ndefault-tier: haiku\ndelegate_to: codex-execute\n---\n";
const UPDATE: &str = "bandit update --agent a --tier opus --reward 1";
const APPEND: &str = "events append --agent a --outcome pass";

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn gdd(project: &Sandbox, line: &str) -> gdd_tests::Output {
    project.gdd(&words(line))
}

fn rows(project: &Sandbox, file: &str) -> Vec<Value> {
    let text = project.read(file);
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// How many rewards of 1 the arm of [`UPDATE`] holds. Minutes of decay cost far less than one.
fn updates(project: &Sandbox) -> usize {
    let status = gdd(project, "bandit status --agent a --json")
        .exits(0)
        .json();
    (status["arms"][0]["alpha"].as_f64().unwrap() - 7.1 + 0.9) as usize
}

#[test]
fn an_unmatched_intent_gets_the_fallback_and_exactly_one_gap_row() {
    let mut project = sandbox();
    project.set("GDD_SESSION_ID", "s-1");
    let output = project
        .gdd(&["route", " Bake bread", "a.rs,b.rs", "--dry-run"])
        .exits(0);
    insta::assert_snapshot!(output, @r#"
    --- stdout
    {"path":"full","complexity_class":"XL","model_tier_overrides":{},"resolved_models":{},"estimated_cost_usd":null,"cache_hits":[]}
    --- stderr
    warning: no command or agent matches this intent, so it takes the path that skips no check
    --- exit 0
    "#);
    let [row] = &rows(&project, CHAIN)[..] else {
        panic!("not one row")
    };
    let fields = ["agent", "outcome", "type", "sessionId"].map(|key| &row[key]);
    assert_eq!(
        fields,
        ["router", "capability_gap", "capability_gap", "s-1"]
    );
    assert_eq!(row["payload"]["intent_summary"], " Bake bread");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_match_is_no_gap_even_when_its_peer_is_missing() {
    let mut project = sandbox();
    project.set("GEMINI_CONFIG_DIR", "somewhere");
    project.write(".claude/agents/v.md", VERIFIER);
    project.write(
        ".design/config.json",
        r#"{"peer_cli": {"enabled_peers": ["codex"]}}"#,
    );
    project.write(".design/cache-manifest.json", "{");
    let route = project
        .gdd(&["route", "is the contrast good?"])
        .exits(0)
        .says("no cache hits");
    assert_eq!(
        route.json()["resolved_models"],
        json!({"verifier": "gemini-2.5-flash-lite"})
    );
    project.gdd(&["route", " "]).exits(2).says("blank");
    assert!(!project.root().join(CHAIN).exists());
}

#[test]
fn a_failed_append_is_an_error_but_only_a_warning_to_the_router() {
    let project = sandbox();
    project.write(".design/gep", "a file in the way");
    assert_eq!(
        gdd(&project, APPEND).exits(2).says("events.jsonl").stdout,
        ""
    );
    let route = gdd(&project, "route nothing")
        .exits(0)
        .says("was not recorded");
    assert_eq!(route.json()["path"], "full");
}

#[test]
fn status_shows_intervals_and_leaves_its_record() {
    let project = sandbox();
    project.write(POSTERIOR, LEGACY_POSTERIOR);
    project.write("agents/v.md", VERIFIER);
    insta::assert_snapshot!(gdd(&project, "bandit status --agent verifier"), @r"
    --- stdout
    Agent     Bin     Delegate  Tier    Alpha   Beta  Mean   Stddev  Count  Last Used         0  95% interval  1
    verifier  medium  -         opus    8.07    4.93  0.621  0.130   3      2026-03-03 18:00  ······━━━━━●━━━━··
    verifier  medium  -         sonnet  138.84  8.16  0.945  0.019   137    2026-03-19 21:00  ················━●
    verifier  medium  -         haiku   5.60    4.40  0.560  0.150   0      -                 ····━━━━━━●━━━━━··

    Agent     Bin     Best arm  Mean   95% interval
    verifier  medium  sonnet    0.945  0.90 to 0.98
    --- exit 0
    ");
    let record = &rows(&project, ".design/skill-records.jsonl")[0];
    let wanted = json!({"skill": "gdd-bandit-status", "ts": record["ts"], "arms_seen": 21, "posterior_present": true});
    assert_eq!(*record, wanted);
    let proposals = gdd(&project, "bandit arbitrage").exits(0).stdout;
    assert!(
        proposals.starts_with("Move verifier from haiku to sonnet"),
        "{proposals}"
    );
    assert_eq!(project.read(POSTERIOR), LEGACY_POSTERIOR);
}

#[test]
fn a_pick_follows_what_was_learned_and_says_why() {
    let project = sandbox();
    for _ in 0..6 {
        gdd(
            &project,
            "bandit update --agent a --files 3 --tier haiku --delegate qwen --success --cost 0.1",
        )
        .exits(0);
        gdd(
            &project,
            "bandit update --agent a --bin tiny --tier haiku --failure",
        )
        .exits(0);
    }
    let pick = gdd(
        &project,
        "bandit pick --agent a --bin tiny --tier haiku --delegate none,qwen --why --seed 1",
    );
    let text = pick.exits(0).stdout;
    assert!(
        text.starts_with("haiku via qwen\nWhy: the highest expected reward"),
        "{text}"
    );

    gdd(&project, "bandit update --agent a --tier opus --reward NaN")
        .exits(2)
        .says("finite");
    gdd(&project, "bandit update --agent a --tier opus")
        .exits(2)
        .says("--reward");
    gdd(&project, "bandit pick --agent a --bin huge")
        .exits(2)
        .says("tiny, small, medium, large");
    assert_eq!(
        gdd(&project, "bandit reset --delegate qwen --json").json()["removed"],
        json!([{"agent": "a", "bin": "tiny", "delegate": "qwen", "tier": "haiku"}])
    );
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}

#[test]
fn an_agents_peer_is_a_candidate_once_it_is_enabled() {
    let project = sandbox();
    project.write("agents/v.md", VERIFIER);
    let source = || {
        gdd(&project, "bandit pick --agent verifier --json").json()["decision_log"]["source"].take()
    };
    assert_eq!(source(), "bandit_pull");
    project.write(
        ".design/config.json",
        r#"{"peer_cli": {"enabled_peers": ["codex"]}}"#,
    );
    assert_eq!(source(), "bandit_pull_with_delegate");
    project.write(
        ".design/budget.json",
        r#"{"tier_overrides": {"verifier": "opus"}}"#,
    );
    assert_eq!(source(), "tier_override_bypass");
}

#[test]
fn a_damaged_posterior_is_reported_and_then_saved() {
    let project = sandbox();
    project.write(POSTERIOR, &LEGACY_POSTERIOR[..500]);
    gdd(&project, "bandit status")
        .exits(2)
        .says("is damaged")
        .says("gdd bandit reset");
    gdd(&project, "bandit pick --agent a")
        .exits(0)
        .says("posterior.json.damaged-");
}

#[test]
fn a_walk_reads_as_a_story() {
    let project = sandbox();
    let mut parent = "lost".to_owned();
    for (id, agent, outcome, summary) in [
        ("aa11", "executor", "proposed", "Retry\nuploads \x1b[2J"),
        (
            "bb22",
            "gemini",
            "changes_requested",
            "The retries never end",
        ),
        ("cc33", "gemini", "approved", "No findings"),
    ] {
        let data = json!({"event_id": id, "ts": "2026-03-02T09:00:00Z"}).to_string();
        let line = format!(
            "events append --agent {agent} --outcome {outcome} --parent {parent} --data {data} --summary"
        );
        let printed = project
            .gdd(&[words(&line), vec![summary]].concat())
            .exits(0)
            .stdout;
        assert_eq!(printed.trim_end(), id);
        parent = id[..2].to_owned();
    }
    insta::assert_snapshot!(gdd(&project, "events walk c"), @r"
    --- stdout
    (the parent lost is missing)
    └─ executor proposed  2026-03-02 09:00:00Z  aa11
       │ Retry uploads \u{1b}[2J
       └─ gemini changes_requested  2026-03-02 09:00:00Z  bb22
          │ The retries never end
          └─ gemini approved  2026-03-02 09:00:00Z  cc33
               No findings
    --- exit 0
    ");
    let short = gdd(&project, "events walk c --limit 1").stdout;
    assert!(short.contains("aa11") && short.contains("1 more step") && !short.contains("bb22"));
    let mut stored = rows(&project, CHAIN);
    stored.reverse();
    let wanted = json!({"events": stored, "end": "missing_parent", "parent": "lost"});
    assert_eq!(gdd(&project, "events walk c --json").json(), wanted);
    let unknown = gdd(&project, "events walk z --json")
        .exits(1)
        .says("no event's id");
    assert_eq!(unknown.json()["events"], json!([]));
    gdd(&project, &format!("{APPEND} --data [1]"))
        .exits(2)
        .says("not a JSON object");
    gdd(&project, &format!("{APPEND} --data {{\"agent\":\"b\"}}"))
        .exits(2)
        .says("disagree");
}

#[test]
fn rows_are_filtered_paged_and_clustered() {
    let project = sandbox();
    project.write(CHAIN, format!("{LEGACY_CHAIN}null\n"));
    let page = gdd(
        &project,
        "events list --json --where agent=executor --since 2026-03-24 --until 1d --limit 1 --offset 1",
    );
    let page = page
        .exits(0)
        .says("line 17 is not a JSON object")
        .says("--offset 2")
        .json();
    assert_eq!(
        (&page["total"], &page["events"][0]["outcome"]),
        (&json!(3), &json!("rolled-back"))
    );
    assert_eq!(gdd(&project, "events list").stdout.lines().count(), 16);

    let gaps = gdd(&project, "events gaps --limit 2")
        .exits(0)
        .says("not crossed")
        .says("--offset 2");
    for cycle in 1..=17 {
        project.write(
            &format!(".design/reflections/cycle-{cycle}.md"),
            &gaps.stdout,
        );
    }
    project.write(
        ".design/config.json",
        r#"{"capability_gap_gate": {"K": 2}}"#,
    );
    assert_eq!(
        gdd(&project, "events gaps --json").json()["gate"],
        json!({"crossed": true, "stable_cluster_ids": ["0c077d47295c", "7e3f2571ba07"], "cycles_observed": 17})
    );
}

#[test]
fn a_follower_sees_rows_as_they_come() {
    let project = sandbox();
    let mut follower = project.start(&words("events list --follow --json --agent a"));
    for _ in 0..2 {
        gdd(&project, "events append --agent other --outcome pass").exits(0);
        let id = gdd(&project, APPEND).exits(0).stdout;
        assert!(follower.stdout_line("event_id").contains(id.trim_end()));
    }
}

#[test]
fn verify_names_the_line_and_checks_an_earlier_head() {
    let project = sandbox();
    (0..3).for_each(|_| drop(gdd(&project, APPEND).exits(0)));
    let (text, report) = (
        project.read(CHAIN),
        gdd(&project, "events verify").exits(0).stdout,
    );
    let head = report
        .strip_prefix("intact: 3 lines, 3 with a prev_hash\nhead: ")
        .unwrap();
    let with_head = format!("events verify --head {}", head.trim_end());
    gdd(&project, &with_head).exits(0);

    project.write(CHAIN, text.replacen("pass", "fail", 1));
    assert!(
        gdd(&project, "events verify")
            .exits(1)
            .stdout
            .starts_with("broken: line 1 was altered")
    );
    project.write(CHAIN, text.lines().next().unwrap());
    let cut = gdd(&project, &format!("{with_head} --json"))
        .exits(1)
        .json();
    assert_eq!(
        (&cut["intact"], &cut["break"]["kind"]),
        (&json!(false), &json!("head_missing"))
    );
}

#[test]
fn sixteen_processes_at_a_time_lose_nothing() {
    let project = sandbox();
    project.write(POSTERIOR, LEGACY_POSTERIOR);
    let work = || -> Vec<String> {
        let round = |_| {
            gdd(&project, UPDATE).exits(0);
            gdd(&project, APPEND).exits(0).stdout.trim_end().to_owned()
        };
        (0..50).map(round).collect()
    };
    let mut acknowledged: Vec<String> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..16).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    });

    let mut stored: Vec<_> = rows(&project, CHAIN)
        .iter_mut()
        .map(|row| row["event_id"].take())
        .collect();
    stored.sort_by_key(Value::to_string);
    acknowledged.sort();
    assert_eq!(stored, acknowledged);
    assert_eq!(
        gdd(&project, "events verify --json").exits(0).json()["linked"],
        800
    );
    assert_eq!(updates(&project), 800);
    let all = gdd(&project, "bandit status --json").json();
    assert_eq!(all["arms"].as_array().unwrap().len(), 22);
}

#[test]
fn a_kill_at_any_moment_leaves_both_files_readable() {
    const KILLS: u32 = 60;
    let project = sandbox();
    project.write(POSTERIOR, LEGACY_POSTERIOR);
    let mut acknowledged = [0; 2];
    for (line, acknowledged) in [UPDATE, APPEND].into_iter().zip(&mut acknowledged) {
        // One whole run shows over what span to spread the kills.
        let start = std::time::Instant::now();
        gdd(&project, line).exits(0);
        let life = start.elapsed().min(std::time::Duration::from_millis(100));
        for step in 0..KILLS {
            let mut command = project.command(&words(line));
            let mut child = command.stdout(std::process::Stdio::null()).spawn().unwrap();
            std::thread::sleep(life * step / KILLS);
            child.kill().unwrap();
            *acknowledged += usize::from(child.wait().unwrap().success());
            serde_json::from_str::<Value>(&project.read(POSTERIOR)).unwrap();
        }
        gdd(&project, line).exits(0);
        *acknowledged += 2;
    }
    assert!(updates(&project) >= acknowledged[0]);
    let report = gdd(&project, "events verify --json").exits(0).json();
    assert!(report["linked"].as_u64().unwrap() as usize >= acknowledged[1]);
    assert_eq!(project.git(&["status", "--porcelain"]), "");
}
