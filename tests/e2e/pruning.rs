//! A database that stays small: packed contents, and `gdd reviews prune`.

use gdd_review_broker::diff::sha256;
use gdd_tests::Sandbox;
use serde_json::{Value, json};

const DATABASE: &str = ".planning/codex_review_broker.sqlite3";

fn project() -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.user_config(&json!({"trust_script_verdicts": true}));
    sandbox.write("a.txt", "one\n");
    // Git's times are whole seconds, so a commit made now might not be older than a proposal.
    sandbox.git(&["add", "-A"]);
    let mut commit = sandbox.program("git");
    commit.env("GIT_COMMITTER_DATE", "2021-01-01T00:00:00Z");
    sandbox
        .run(commit.args(["commit", "-qm", "Start"]), b"")
        .exits(0);
    sandbox
}

fn lines(seed: usize, count: usize) -> String {
    let line = |number| sha256(format!("{seed} {number}").as_bytes()) + "\n";
    (0..count).map(line).collect()
}

fn propose(sandbox: &Sandbox, source: &[&str]) -> String {
    let review = ["review", "--by", "human", "--wait", "0", "--json"];
    let report = sandbox.gdd(&[&review, source].concat()).exits(3).json();
    report["review_id"].as_str().unwrap().to_owned()
}

fn approve(sandbox: &Sandbox, path: &str, text: &str) -> String {
    sandbox.write(path, text);
    sandbox.git(&["add", path]);
    let id = propose(sandbox, &["--staged"]);
    sandbox
        .gdd(&["reviews", "approve", &id, "-m", "Well done"])
        .exits(0);
    id
}

fn prune(sandbox: &Sandbox, flags: &[&str]) -> Value {
    let prune = ["reviews", "prune", "--json", "--before", "0s"];
    sandbox.gdd(&[&prune, flags].concat()).exits(0).json()
}

fn size(sandbox: &Sandbox) -> u64 {
    sandbox.root().join(DATABASE).metadata().unwrap().len()
}

#[test]
fn a_small_edit_to_a_large_file_takes_little_even_after_an_unreviewed_one() {
    let sandbox = project();
    let mut text = lines(0, 4_000);
    sandbox.write("big.lock", &text);
    sandbox.commit("Lock");
    let mut sizes = Vec::new();
    for number in 0..4 {
        text.insert_str(number * 65_000, "reviewed\n");
        approve(&sandbox, "big.lock", &text);
        text.push_str("unreviewed\n");
        sandbox.write("big.lock", &text);
        sandbox.commit("Bump");
        sizes.push(size(&sandbox));
    }
    assert!(sizes[3] - sizes[0] < 30_000, "{sizes:?}");
}

#[test]
fn only_what_is_closed_or_on_the_default_branch_is_pruned() {
    let sandbox = project();
    let landed = approve(&sandbox, "a.txt", "two\n");
    sandbox.commit("Two");
    sandbox.write("a.txt", "three\n");
    sandbox.commit("Three");
    sandbox.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    let unpushed = approve(&sandbox, "b.txt", "new\n");
    sandbox.commit("New");
    let revert = approve(&sandbox, "a.txt", "one\n");
    sandbox.git(&["reset", "-q", "--hard"]);
    let closed = approve(&sandbox, "c.txt", "closed\n");
    sandbox.gdd(&["reviews", "close", &closed]).exits(0);
    sandbox.git(&["reset", "-q", "--hard"]);
    sandbox.write("a.txt", "three\nopen\n");
    let open = propose(&sandbox, &[]);
    sandbox.git(&["reset", "-q", "--hard"]);

    for before in ["30d", "2020-01-01"] {
        let run = sandbox.gdd(&["reviews", "prune", "--before", before]);
        run.exits(0).prints("Pruned 0 reviews");
    }
    sandbox
        .gdd(&["reviews", "prune", "--before", "soon"])
        .exits(2)
        .says("an age such as");
    for flags in [&["--dry-run"][..], &[]] {
        let report = prune(&sandbox, flags);
        assert_eq!(report["reviews"], json!([closed, landed]), "{flags:?}");
        assert_eq!(report["unlanded"], json!([unpushed, revert]));
    }
    sandbox.gdd(&["reviews", "apply", &revert]).exits(0);
    assert_eq!(
        prune(&sandbox, &["--unlanded"])["reviews"],
        json!([unpushed, revert])
    );
    sandbox
        .gdd(&["reviews", "show", &open])
        .exits(0)
        .prints("+open");
}

#[test]
fn a_closed_approval_keeps_its_contents_while_the_gate_must_convert_them() {
    let sandbox = project();
    sandbox.git(&["config", "core.autocrlf", "true"]);
    sandbox.write("a.txt", "one\r\n");
    sandbox.write(
        "../edit.diff",
        "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\r\n+two\r\n",
    );
    let id = propose(&sandbox, &["--diff", "../edit.diff"]);
    for action in ["approve", "close", "apply"] {
        sandbox.gdd(&["reviews", action, &id]).exits(0);
    }
    assert_eq!(prune(&sandbox, &[])["unlanded"], json!([id]));
    sandbox.git(&["add", "a.txt"]);
    sandbox.gdd(&["gate"]).exits(0);
    sandbox.commit("Two");
    assert_eq!(prune(&sandbox, &[])["reviews"], json!([id]));
}

#[test]
fn a_pruned_review_opens_the_gate_and_every_view_says_that_it_was_pruned() {
    const NOTICE: &str = "contents were pruned on 20";
    let sandbox = project();
    let id = approve(&sandbox, "a.txt", &lines(0, 5_000));
    sandbox.gdd(&["reviews", "close", &id]).exits(0);
    let before = size(&sandbox);
    assert_eq!(prune(&sandbox, &[])["bytes_after"], size(&sandbox));
    assert!(size(&sandbox) + 150_000 < before);
    sandbox.gdd(&["gate"]).exits(0);
    sandbox
        .gdd(&["review", "--staged", "--by", "human", "--wait", "0"])
        .exits(0);

    let shown = sandbox.gdd(&["reviews", "show", &id]).exits(0);
    shown
        .prints(NOTICE)
        .prints("a.txt +5000 -1")
        .prints("Well done");
    let shown = sandbox
        .gdd(&["reviews", "show", &id, "--json"])
        .exits(0)
        .prints(NOTICE)
        .json();
    assert!(shown["diff"].is_null());
    sandbox
        .gdd(&["reviews", "apply", &id])
        .exits(2)
        .says(NOTICE);

    let served = sandbox.serve(&[]);
    let told = served.http.call("get_proposal", json!({"review_id": id}));
    assert!(told["diff"].is_null() && told["pruned"].as_str().unwrap().contains(NOTICE));
    let get = |path: &str| {
        let request = format!("GET /dashboard/api/reviews/{id}{path}");
        served.http.send(&request, &[], "").unwrap().1
    };
    assert!(get("").contains("\"pruned_at\"") && get("/diffs/1").contains(NOTICE));
}

#[test]
fn a_prune_that_is_killed_harms_nothing_and_the_next_one_finishes() {
    let sandbox = project();
    for file in 0..700 {
        sandbox.write(&format!("old/{file}.txt"), lines(file, 10));
    }
    sandbox.git(&["add", "old"]);
    let old = approve(&sandbox, "a.txt", &lines(0, 100));
    sandbox.commit("Old");
    sandbox.write("a.txt", lines(0, 101));
    let open = propose(&sandbox, &[]);
    let shown = || sandbox.gdd(&["reviews", "show", &open]).exits(0).stdout;
    let expected = shown();

    let db = rusqlite::Connection::open(sandbox.root().join(DATABASE)).unwrap();
    let count = |sql: &str| db.query_row(sql, [], |row| row.get::<_, i64>(0)).unwrap();
    let rows = "SELECT count(*) FROM packed_contents";
    // It is killed once it has marked the review, then once it has deleted some contents, and all.
    for reached in [
        "SELECT count(pruned_at) FROM diffs".to_owned(),
        format!("SELECT ({rows}) < 700"),
        format!("SELECT ({rows}) = 2"),
    ] {
        let mut running = sandbox.start(&["reviews", "prune", "--before", "0s"]);
        let began = std::time::Instant::now();
        while count(&reached) == 0 {
            assert!(
                began.elapsed().as_secs() < 120,
                "it hangs before: {reached}"
            );
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        running.kill();
        assert_eq!(shown(), expected);
        sandbox
            .gdd(&["reviews", "show", &old])
            .exits(0)
            .prints("pruned");
    }
    prune(&sandbox, &[]);
    assert_eq!(
        count("SELECT count(*) FROM pragma_integrity_check WHERE integrity_check = 'ok'"),
        1
    );
    assert_eq!((count(rows), count("PRAGMA freelist_count")), (2, 0));
}

#[test]
fn a_person_can_still_overrule_a_pruned_approval_and_a_model_reviews_the_next_round() {
    let sandbox = project();
    let id = approve(&sandbox, "a.txt", "two\n");
    prune(&sandbox, &["--unlanded"]);
    sandbox.gdd(&["reviews", "request-changes", &id, "-m", "Not two"]);
    sandbox.gdd(&["gate"]).exits(1);
    let approval = json!({"verdict": "approved", "summary": "Fine.", "findings": []});
    let peer = crate::fake_peer(&sandbox, "gemini", json!([{"text": approval}]));
    sandbox.write("a.txt", "three\n");
    sandbox
        .gdd(&["review", "--revise", &id, "--by", "gemini"])
        .exits(0);
    assert!(peer.prompts()[0].contains("+three"));
    sandbox
        .gdd(&["reviews", "show", &id])
        .exits(0)
        .prints("+three");
}

#[test]
fn pruning_makes_no_database() {
    let sandbox = project();
    assert_eq!(prune(&sandbox, &[])["reviews"], json!([]));
    assert!(!sandbox.root().join(DATABASE).exists());
}
