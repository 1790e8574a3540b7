//! Which commits become cases.

use super::*;

fn listed(sandbox: &Sandbox, flags: &str) -> Value {
    calibrate(sandbox, &format!("--list {flags}"))
        .exits(0)
        .json()
}

#[test]
fn each_kind_of_evidence_is_found_and_named_commits_come_first() {
    let sandbox = crate::sandbox();
    let add =
        |name: &str, subject: &str| commit(&sandbox, subject, name, &module(&name[..1], "wrong()"));
    let mend =
        |name: &str, message: &str| commit(&sandbox, message, name, &module(&name[..1], "right()"));
    let [a, b, c, d, e, f] = [
        ("a.py", "Add a"),
        ("b.py", "Add b"),
        ("c.py", "Add c"),
        ("d.py", "Add d (#7)"),
        ("e.py", "Add e"),
        ("f.py", "Add f"),
    ]
    .map(|(name, subject)| add(name, subject));
    let fix_a = mend(
        "a.py",
        &format!("Call the right one\n\nFixes: {a:.12} (\"Add a\")"),
    );
    sandbox.git(&["revert", "--no-edit", &b]);
    let fix_b = sandbox.git(&["rev-parse", "HEAD"]);
    let fix_c = mend(
        "c.py",
        &format!("Call the right one\n\nA regression in {c:.7}."),
    );
    let fix_d = mend("d.py", "Fix a crash introduced in #7");
    let fix_e = mend("e.py", "After a rebase\n\nFixes: 0123456789ab (\"Add e\")");
    let fix_f = mend("f.py", "Fix the call");

    let wanted = json!([
        [e, fix_e, "fixes"],
        [d, fix_d, "regression"],
        [c, fix_c, "regression"],
        [b, fix_b, "revert"],
        [a, fix_a, "fixes"],
        [f, fix_f, "blame"],
    ]);
    assert_eq!(
        pick_each(&listed(&sandbox, "")["cases"], "commit fix evidence"),
        wanted
    );
    assert_eq!(
        pick_each(&listed(&sandbox, "--limit 1")["cases"], "commit"),
        json!([[e]])
    );
}

#[test]
fn fixes_to_docs_tests_and_formatting_are_left_out_as_are_large_and_shared_blame() {
    let sandbox = crate::sandbox();
    let large = "filler()\n".repeat(600);
    for (path, before, after) in [
        ("docs/guide.md", "wrong\n", "right\n"),
        ("tests/test_a.py", "wrong()\n", "right()\n"),
        ("layout.py", "call(a, b)\n", "call(\n    a, b\n)\n"),
        ("remark.py", "# wrong\ncall()\n", "# right\ncall()\n"),
        (
            "large.py",
            &format!("wrong()\n{large}"),
            &format!("right()\n{large}"),
        ),
    ] {
        let bug = commit(&sandbox, "Add it", path, before);
        commit(&sandbox, &format!("Fix it\n\nFixes: {bug}"), path, after);
        commit(&sandbox, "Add more", &format!("more/{path}"), before);
        commit(&sandbox, "Fix that", &format!("more/{path}"), after);
    }
    commit(&sandbox, "Add one", "shared.py", "one()\n");
    commit(&sandbox, "Add two", "shared.py", "one()\ntwo()\n");
    commit(&sandbox, "Fix both", "shared.py", "first()\nsecond()\n");
    commit(&sandbox, "Add a feature", "back.py", "feature()\n");
    sandbox.git(&["revert", "--no-edit", "HEAD"]);
    sandbox.git(&["revert", "--no-edit", "HEAD"]);

    let list = calibrate(&sandbox, "--list")
        .exits(0)
        .says("no cases were found");
    assert_eq!(list.json(), json!({"cases": [], "controls": []}));
    calibrate(&sandbox, "--yes").exits(2).says("--cases");
}

#[test]
fn a_fix_is_traced_back_through_moved_lines_and_a_rename() {
    let sandbox = crate::sandbox();
    let bug = commit(&sandbox, "Add it", "old.py", &module("a", "wrong()"));
    sandbox.git(&["mv", "old.py", "new.py"]);
    let header = "import os\n".repeat(7);
    commit(
        &sandbox,
        "Move it",
        "new.py",
        &(header.clone() + &module("a", "wrong()")),
    );
    commit(
        &sandbox,
        "Fix it",
        "new.py",
        &(header + &module("a", "right()")),
    );
    let place = json!({"path": "old.py", "line": BUG_LINE, "end_line": BUG_LINE});
    assert_eq!(
        pick_each(&listed(&sandbox, "")["cases"], "commit fixed_lines"),
        json!([[bug, [place]]])
    );
}

#[test]
fn a_control_is_of_like_size_and_its_lines_have_survived() {
    let sandbox = crate::sandbox();
    let alike = commit(
        &sandbox,
        "Add a like one",
        "alike.py",
        &module("a", "kept()"),
    );
    commit(
        &sandbox,
        "Add a changed one",
        "changed.py",
        &module("b", "before()"),
    );
    commit(&sandbox, "Add a tiny one", "tiny.py", "kept()\n");
    commit(&sandbox, "Add it", "bug.py", &module("c", "wrong()"));
    commit(&sandbox, "Fix it", "bug.py", &module("c", "right()"));
    let rework = commit(&sandbox, "Rework it", "changed.py", &module("b", "after()"));

    let one = listed(&sandbox, "--controls 1");
    assert_eq!(
        pick_each(&one["controls"], "commit fix evidence"),
        json!([[alike, null, "survived"]])
    );
    let all = listed(&sandbox, "")["controls"].clone();
    assert_eq!(
        pick_each(&all, "subject"),
        json!([["Add a like one"], ["Add a tiny one"], ["Rework it"]])
    );
    assert_eq!(all[2]["commit"], rework);
}

#[test]
fn a_shallow_clone_an_empty_repository_and_a_plain_folder_get_clear_messages() {
    let sandbox = planted(2);
    sandbox.git(&["clone", "-q", "--no-local", "--depth=3", ".", "../shallow"]);
    let shallow = sandbox.gdd(&["-C", "../shallow", "calibrate", "--list"]);
    shallow.exits(2).says("git fetch --unshallow");
    calibrate(&crate::sandbox(), "")
        .exits(2)
        .says("no cases were found");
    let plain = sandbox.gdd(&["-C", "../home", "calibrate"]);
    plain.exits(2).says("not in a git repository");
}

#[test]
fn the_users_own_cases_are_read_as_lines_or_as_the_lists_json() {
    let sandbox = planted(2);
    let found = listed(&sandbox, "");
    sandbox.write("../cases.json", found.to_string());
    let again = listed(&sandbox, "--cases ../cases.json");
    for list in ["cases", "controls"] {
        let keys = "commit fix fixed_lines";
        assert_eq!(pick_each(&again[list], keys), pick_each(&found[list], keys));
    }

    sandbox.write(
        "../cases.txt",
        "\u{feff}# Mine\r\n\r\nHEAD~3 HEAD # the last\r\nHEAD~2\r\n",
    );
    let own = listed(&sandbox, "--cases ../cases.txt");
    assert_eq!(
        pick_each(&own["cases"], "subject evidence"),
        json!([["Add part 1", "listed"]])
    );
    assert_eq!(
        pick_each(&own["controls"], "subject"),
        json!([["Add helper 1"]])
    );

    for (text, complaint) in [
        ("HEAD HEAD~3", "does not come after"),
        ("nowhere HEAD", "`nowhere` is not a commit"),
        ("--all HEAD", "is not a commit"),
        ("HEAD~3 HEAD HEAD", "line 1 has more"),
        ("HEAD~3 HEAD\nHEAD~3", "listed twice"),
        ("HEAD~3 HEAD~2", "changes no code"),
        ("{\"cases\": 1}", "as `--list --json` prints it"),
    ] {
        sandbox.write("../cases.txt", text);
        calibrate(&sandbox, "--list --cases ../cases.txt")
            .exits(2)
            .says(complaint);
    }
}
