//! `gdd review` and `gdd reviews`, with a person or a script as the reviewer.

use gdd_review_broker::{Broker, Identity, Submission};
use gdd_tandem::Project;
use gdd_tests::Sandbox;
use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::sandbox;

const PATCH: &str = "--- a/tide.txt\n+++ b/tide.txt\n@@ -1,2 +1,2 @@\n flood\n-slack\n+ebb\n";

fn project() -> Sandbox {
    let sandbox = sandbox();
    sandbox.write("tide.txt", "flood\nslack\n");
    sandbox.commit("Start");
    sandbox
}

/// Submits without waiting, and returns the report.
fn submit(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    let arguments = [&["review", "--wait", "0", "--json"], arguments].concat();
    sandbox.gdd(&arguments).exits(3).json()
}

fn id(report: &Value) -> String {
    report["review_id"].as_str().unwrap().to_owned()
}

fn files(report: &Value) -> Vec<String> {
    let files = report["files"].as_array().unwrap().iter();
    let line = |file: &Value| format!("{} {}", file["operation"], file["path"]).replace('"', "");
    files.map(line).collect()
}

/// The output with whatever differs from run to run replaced.
fn steady(output: impl ToString, id: &str) -> String {
    let text = output.to_string().replace(id, "$ID");
    text.replace(id.get(..8).unwrap(), "$SHORTID")
}

#[test]
fn a_change_is_sent_back_revised_and_approved_while_the_proposer_waits() {
    let sandbox = project();
    sandbox.write("tide.txt", "flood\nebb\n");
    let mut waiting = sandbox.start(&["review", "--intent", "Turn the tide", "--wait", "100"]);
    let id = waiting.stdout_line("");
    let link = waiting.stderr_line("Waiting for a verdict at http://127.0.0.1:");
    assert!(
        link.ends_with(&format!("/dashboard/reviews/{id}")),
        "{link}"
    );

    let short = id.get(..8).unwrap();
    sandbox
        .gdd(&["reviews", "request-changes", short, "-m", "Say which ebb"])
        .exits(0);
    let told = waiting
        .finish()
        .exits(1)
        .says(&format!("gdd review --revise {short}"));
    assert_snapshot!(steady(told.stdout, &id), @r"
    $ID
    Changes requested by user (script)
      Say which ebb
    ");

    sandbox.write("tide.txt", "flood\nneap ebb\n");
    let mut waiting = sandbox.start(&["review", "--revise", short, "--wait", "100"]);
    waiting.stderr_line("Round 2: Turn the tide");
    for verb in ["approve", "comment"] {
        let late = ["reviews", verb, short, "-m", "Fine", "--round", "1"];
        sandbox.gdd(&late).exits(2).says("read round 2 first");
    }
    sandbox
        .gdd(&["reviews", "approve", short, "--round", "2"])
        .exits(0);
    waiting.finish().exits(0).prints("Approved by user");

    sandbox.gdd(&["reviews", "close", short]).exits(0);
    sandbox
        .gdd(&["reviews", "wait", short])
        .exits(0)
        .prints("and closed");
    assert_eq!(sandbox.git(&["status", "--short"]), "M tide.txt");
}

#[test]
fn a_verdict_that_comes_after_the_wait_can_still_be_fetched() {
    let sandbox = project();
    sandbox.write("new.txt", "untracked\n");
    let gave_up = sandbox.gdd(&["review", "--wait", "1", "--json"]).exits(3);
    let report = gave_up.says("go on waiting with `gdd reviews wait").json();
    assert_eq!(files(&report), ["create new.txt"]);
    sandbox
        .gdd(&["reviews", "comment", &id(&report), "-m", "One thought"])
        .exits(0);
    sandbox.gdd(&["reviews", "approve", &id(&report)]).exits(0);
    sandbox
        .gdd(&["reviews", "wait", &id(&report)])
        .exits(0)
        .prints("user: One thought");
}

#[test]
fn each_source_gives_its_own_change() {
    let sandbox = project();
    sandbox.write("committed.txt", "1\n");
    sandbox.commit("Add a file\n\nBecause.");
    sandbox.write("staged.txt", "2\n");
    sandbox.git(&["add", "staged.txt"]);
    sandbox.write("deep/résumé.md", "3\n");

    let commit = submit(&sandbox, &["HEAD"]);
    assert_eq!(
        (files(&commit), &commit["intent"]),
        (vec!["create committed.txt".into()], &json!("Add a file"))
    );
    assert_eq!(
        files(&submit(&sandbox, &["HEAD~1..HEAD"])),
        ["create committed.txt"]
    );
    assert_eq!(
        files(&submit(&sandbox, &["--staged"])),
        ["create staged.txt"]
    );
    let mut from_below = sandbox.command(&["review", "--wait", "0", "--json"]);
    let all = sandbox.run(from_below.current_dir(sandbox.root().join("deep")), b"");
    assert_eq!(
        files(&all.exits(3).json()),
        ["create deep/résumé.md", "create staged.txt"]
    );

    let plan = submit(
        &sandbox,
        &["--no-diff", "--description", "# Move the queue\nFirst..."],
    );
    assert_eq!(
        (&plan["intent"], &plan["category"]),
        (&json!("Move the queue"), &json!("plan_review"))
    );
    assert_eq!(
        sandbox.gdd(&["reviews", "list", "--json"]).json()["total"],
        5
    );
}

#[test]
fn a_repository_with_no_commits_can_be_reviewed() {
    let sandbox = sandbox();
    sandbox.write("first.txt", "1\n");
    assert_eq!(files(&submit(&sandbox, &[])), ["create first.txt"]);
}

#[test]
fn the_only_commit_of_a_shallow_clone_is_shown_whole_with_a_warning() {
    let sandbox = project();
    sandbox.write("second.txt", "2\n");
    sandbox.commit("Add a second");
    sandbox.git(&["clone", "-q", "--no-local", "--depth=1", ".", "../shallow"]);
    let review = sandbox.gdd(&[
        "-C",
        "../shallow",
        "review",
        "HEAD",
        "--wait",
        "0",
        "--json",
    ]);
    let report = review.exits(3).says("git fetch --deepen=1").json();
    assert_eq!(files(&report), ["create second.txt", "create tide.txt"]);
}

#[test]
fn nothing_to_review_and_a_bad_revision_are_errors_that_create_nothing() {
    let sandbox = project();
    sandbox.gdd(&["review"]).exits(2).says("nothing to review");
    sandbox
        .gdd(&["review", "nowhere"])
        .exits(2)
        .says("is not a commit");
    sandbox
        .gdd(&["reviews", "list"])
        .exits(0)
        .says("No reviews");
    sandbox
        .gdd(&["reviews", "show", "abc"])
        .exits(2)
        .says("gdd reviews list");
    assert!(!sandbox.root().join(".planning").exists());
}

#[test]
fn only_an_approved_diff_is_applied() {
    let sandbox = project();
    let mut from_stdin = sandbox.command(&["review", "--diff", "-", "--wait", "0", "--json"]);
    let id = id(&sandbox
        .run(&mut from_stdin, PATCH.as_bytes())
        .exits(3)
        .json());
    sandbox
        .gdd(&["reviews", "apply", &id])
        .exits(3)
        .says("not approved");
    sandbox.gdd(&["reviews", "approve", &id]).exits(0);

    sandbox.write("tide.txt", "flood\nslack\nand more\n");
    sandbox
        .gdd(&["reviews", "apply", &id])
        .exits(1)
        .says("tide.txt");
    sandbox.write("tide.txt", "flood\nslack\n");
    sandbox.gdd(&["reviews", "apply", &id]).exits(0);
    assert_eq!(sandbox.read("tide.txt"), "flood\nebb\n");

    sandbox.gdd(&["reviews", "withdraw", &id]).exits(0);
    sandbox
        .gdd(&["reviews", "wait", &id])
        .exits(1)
        .prints("without an approval");
}

#[test]
fn a_diff_from_a_linked_worktree_is_checked_there_and_stored_with_the_main_one() {
    let sandbox = project();
    sandbox.git(&["worktree", "add", "-q", "../linked"]);
    sandbox.write("tide.txt", "another branch\n");
    sandbox.write("../change.diff", PATCH);
    let submit = ["review", "--diff", "../change.diff", "--wait", "0"];
    sandbox.gdd(&submit).exits(2).says("tide.txt");
    let mut linked = sandbox.command(&submit);
    let output = sandbox
        .run(linked.current_dir(sandbox.scratch("linked")), b"")
        .exits(3);
    sandbox
        .gdd(&["reviews", "approve", output.stdout.lines().next().unwrap()])
        .exits(0);
}

#[test]
fn show_prints_the_diff_and_the_thread_with_no_escape_of_theirs() {
    let sandbox = project();
    sandbox.write("tide.txt", "flood\n\x1b[2Jebb\n");
    let id = id(&submit(
        &sandbox,
        &["--intent", "Turn\x1b]0;x\x07 it", "--agent", "coder"],
    ));
    sandbox.write("../mine.diff", PATCH);
    let reason = "No escapes\nApproved by owner (page)";
    let reject = [
        "reviews",
        "request-changes",
        &id,
        "-m",
        reason,
        "--patch",
        "../mine.diff",
    ];
    sandbox.gdd(&reject).exits(0);

    let shown = sandbox.gdd(&["reviews", "show", &id]).exits(0).stdout;
    assert!(!shown.contains(['\x1b', '\x07']), "{shown:?}");
    insta::with_settings!({filters => vec![(r"\d{4}-\d\d-\d\d[ T][\d:.]+Z?", "$$TIME")]}, {
        assert_snapshot!(steady(shown, &id), @r"
        $ID Turn\u{1b}]0;x\u{7} it
        round 1 of 1 · coder · code_change
        Changes requested by user (script)

        1 file, +1 -1

        tide.txt
        @@ -1 +1 @@
            1     1  flood
            2       -slack
                  2 +\u{1b}[2Jebb

        Counter-patch (pending)

        tide.txt
        @@ -1 +1 @@
            1     1  flood
            2       -slack
                  2 +ebb

        Thread
          user (script) requested changes  round 1, $TIME UTC
            No escapes
            Approved by owner (page)
        ");
    });
}

#[test]
fn watch_follows_other_processes() {
    let sandbox = project();
    let mut watching = sandbox.start(&["reviews", "watch"]);
    watching.stderr_line("Watching 0 open reviews");
    let id = id(&submit(&sandbox, &["HEAD"]));
    assert!(watching.stdout_line("created").ends_with("Start"));
    sandbox.gdd(&["reviews", "approve", &id]).exits(0);
    watching.stdout_line("approved");
}

#[test]
fn a_long_list_says_how_to_page() {
    let sandbox = project();
    for intent in ["First", "Second", "Third"] {
        submit(&sandbox, &["HEAD", "--intent", intent]);
    }
    let page = sandbox.gdd(&["reviews", "list", "--limit", "2"]).exits(0);
    assert!(!page.says("add `--offset 2`").stdout.contains("First"));
    sandbox
        .gdd(&["reviews", "list", "--offset", "2"])
        .prints("First");
    sandbox
        .gdd(&["reviews", "list", "--status", "pendng"])
        .exits(2)
        .says("use one of");
    assert_eq!(
        sandbox.gdd(&["reviews", "stats", "--json"]).json()["by_status"]["pending"],
        3
    );
}

#[test]
fn a_list_has_500_rows_unless_told_otherwise_with_the_count_and_the_way_on() {
    let sandbox = project();
    let project = Project::at(&sandbox.root()).unwrap();
    let broker = Broker::open(project.database().unwrap(), project).unwrap();
    let add = || {
        let plan = Submission::new("A plan", Identity::new("planner", "proposer", "1"));
        broker.submit(plan).unwrap();
    };
    let served = sandbox.serve(&[]);
    let ids = |listed: &Value| -> Vec<String> {
        listed["reviews"]
            .as_array()
            .unwrap()
            .iter()
            .map(id)
            .collect()
    };
    // A page of the list and the count, on which the command and the web page agree.
    let page = |offset: &str| {
        let said = sandbox.gdd(&["reviews", "list", "--json", "--offset", offset]);
        let line = format!("GET /dashboard/api/reviews?offset={offset}");
        let shown = serde_json::from_str(&served.http.send(&line, &[], "").unwrap().1).unwrap();
        let listed = said.json();
        assert_eq!(
            (ids(&listed), &listed["total"]),
            (ids(&shown), &shown["total"])
        );
        (ids(&listed), listed["total"].clone(), said.stderr)
    };

    (0..500).for_each(|_| add());
    let (rows, total, hint) = page("0");
    assert_eq!((rows.len(), total, &*hint), (500, json!(500), ""));

    add();
    let (rows, total, hint) = page("0");
    assert_eq!((rows.len(), total), (500, json!(501)));
    assert!(
        hint.contains("500 of 501 shown; add `--offset 500`"),
        "{hint}"
    );
    let (rest, total, hint) = page("500");
    assert_eq!((rest.len(), total, &*hint), (1, json!(501), ""));
    assert!(!rows.contains(&rest[0]));
    assert!(page("501").0.is_empty());

    let original = served.http.call("list_reviews", json!({}));
    assert_eq!(original["reviews"].as_array().unwrap().len(), 501);
}

#[test]
fn a_phase_is_shown_only_if_one_was_given() {
    let sandbox = project();
    for (flags, shows) in [(&["HEAD"][..], false), (&["HEAD", "--phase", "2"], true)] {
        let shown = sandbox.gdd(&["reviews", "show", &id(&submit(&sandbox, flags))]);
        assert_eq!(shown.exits(0).stdout.contains("phase"), shows);
    }
}

#[test]
fn an_approval_is_not_offered_a_patch_and_refuses_one() {
    let sandbox = project();
    let id = id(&submit(&sandbox, &["HEAD"]));
    for (verb, offers) in [("approve", false), ("request-changes", true)] {
        let help = sandbox.gdd(&["reviews", verb, "--help"]).exits(0);
        assert_eq!(help.stdout.contains("--patch"), offers);
    }
    sandbox.write("../mine.diff", PATCH);
    let approve = ["reviews", "approve", &id, "--patch", "../mine.diff"];
    sandbox.gdd(&approve).exits(2).says("request-changes");
    sandbox
        .gdd(&["reviews", "wait", &id, "--wait", "0"])
        .exits(3);
}

#[test]
fn a_config_that_does_not_parse_is_named_with_its_line() {
    let sandbox = project();
    sandbox.write(".planning/config.json", "{\n  \"review\": {,\n}");
    sandbox
        .gdd(&["review", "HEAD"])
        .exits(2)
        .says("config.json")
        .says("line 2");
}

#[test]
fn the_python_brokers_own_database_is_pointed_out_and_opens() {
    let sandbox = project();
    let old = "../home/.config/gsd-review-broker/codex_review_broker.sqlite3";
    sandbox.write(old, include_bytes!("../fixtures/broker/legacy.sqlite3"));
    sandbox
        .gdd(&["reviews", "list"])
        .exits(0)
        .says("the Python broker's reviews are in")
        .says("--db");

    let listed = sandbox
        .gdd(&["reviews", "list", "--json", "--db", old])
        .exits(0);
    let listed = listed.says("The original is kept as").json();
    assert_ne!(listed["total"], 0);
    for review in listed["reviews"].as_array().unwrap() {
        sandbox
            .gdd(&["reviews", "show", &id(review), "--db", old])
            .exits(0);
    }
}

#[test]
fn a_revision_of_a_commit_is_not_swapped_for_unrelated_work() {
    let sandbox = project();
    let mut waiting = sandbox.start(&["review", "HEAD", "--wait", "100"]);
    let id = waiting.stdout_line("");
    sandbox
        .gdd(&["reviews", "comment", &id, "-m", "Looking"])
        .exits(0);
    waiting.stderr_line("New comment: Looking");
    sandbox
        .gdd(&["reviews", "request-changes", &id, "-m", "No"])
        .exits(0);
    waiting.finish().exits(1).says("`gdd review HEAD --revise");

    sandbox.write("unrelated.txt", "1\n");
    sandbox
        .gdd(&["review", "--revise", &id])
        .exits(2)
        .says("none of that review's files");
    let afresh = sandbox.gdd(&["review", "HEAD", "--wait", "0"]).exits(3);
    afresh.says("asks for changes to this very diff");
}

#[test]
fn naming_another_branch_warns_that_it_is_one_commit() {
    let sandbox = project();
    sandbox.git(&["checkout", "-q", "-b", "topic"]);
    for (revision, warns) in [
        ("main", true),
        ("topic", false),
        ("HEAD", false),
        ("main~0", false),
    ] {
        let said = sandbox
            .gdd(&["review", revision, "--wait", "0"])
            .exits(3)
            .stderr;
        assert_eq!(said.contains("...HEAD"), warns, "{revision}: {said}");
    }
}

#[test]
fn an_approval_says_when_the_files_have_moved_on() {
    for (meanwhile, warns) in [("ebb\n", false), ("neap\n", true)] {
        let sandbox = project();
        sandbox.write("tide.txt", "ebb\n");
        let mut waiting = sandbox.start(&["review", "--wait", "100"]);
        let id = waiting.stdout_line("");
        sandbox.write("tide.txt", meanwhile);
        sandbox.gdd(&["reviews", "approve", &id]).exits(0);
        assert_eq!(
            waiting
                .finish()
                .exits(0)
                .stderr
                .contains("have changed since"),
            warns
        );
    }
}

#[test]
fn a_counter_patch_can_be_piped_to_git() {
    let sandbox = project();
    sandbox.write("tide.txt", "flood\nneap\n");
    let id = id(&submit(&sandbox, &[]));
    sandbox
        .gdd(&["reviews", "show", &id, "--patch"])
        .exits(2)
        .says("no counter-patch");
    sandbox.write("../mine.diff", PATCH);
    sandbox
        .gdd(&[
            "reviews",
            "request-changes",
            &id,
            "-m",
            "This",
            "--patch",
            "../mine.diff",
        ])
        .exits(0);
    assert_eq!(
        sandbox
            .gdd(&["reviews", "show", &id, "--patch"])
            .exits(0)
            .stdout,
        PATCH
    );
}
