//! From a person's request for changes, by the printed hints, to the next round.

use serde_json::{Value, json};

use super::{PLAN, Page, changed, hinted, note, submit};

#[test]
fn a_fix_from_the_pencil_or_a_pasted_patch_lands_by_the_hint_and_costs_no_file() {
    let pasted = "--- a/a.txt\n+++ b/a.txt\n@@ -1,3 +1,3 @@\n 1\n-two\n+TWO\n 3\n";
    for fix in [
        json!({"reason": "So.", "edits": {"a.txt": "1\nTWO\n3\n"}}),
        json!({"reason": "So.", "patch": pasted}),
    ] {
        let sandbox = changed();
        let id = submit(&sandbox, &[]);
        let served = sandbox.serve(&[]);
        let page = Page::new(served.http, &id);
        page.send("changes_requested", fix);
        let told = sandbox.gdd(&["reviews", "wait", &id]).exits(1).stderr;
        let offer = told
            .lines()
            .find(|line| line.contains("counter-patch"))
            .unwrap();
        let next = sandbox.gdd(&hinted(offer)).exits(0).stderr;
        sandbox
            .gdd(&[&hinted(&next)[..], &["--wait", "0"]].concat())
            .exits(3);

        assert_eq!(
            [sandbox.read("a.txt"), sandbox.read("b.txt")],
            ["1\nTWO\n3\n", "B\n"]
        );
        page.send("approved", json!({}));
        sandbox.git(&["add", "-A"]);
        sandbox.gdd(&["gate"]).exits(0);
    }
}

#[test]
fn the_round_after_a_commit_shows_the_fix_and_covers_both_commits() {
    let sandbox = changed();
    sandbox.commit("Work");
    let served = sandbox.serve(&[]);
    let mut command = sandbox.start(&["review", "HEAD", "--wait", "600"]);
    let page = Page::at(&command.stderr_line("Waiting for a verdict at"));
    let first = page.send("changes_requested", json!({"reason": "Shout."}))["proposal_id"].clone();
    let told = command.finish().exits(1).stderr;
    sandbox.write("a.txt", "1\nTWO\n3\n");
    sandbox.commit("Fix");
    sandbox
        .gdd(&[&hinted(&told)[..], &["--wait", "0"]].concat())
        .exits(3);

    let second = page.send("approved", json!({}))["proposal_id"].clone();
    let since = page.api(&format!("reviews/{}/compare/{first}/{second}", page.id));
    let paths: Value = since
        .as_array()
        .unwrap()
        .iter()
        .map(|file| file["path"].clone())
        .collect();
    // The first is the description, which now lists both commits.
    assert_eq!(paths, json!([null, "a.txt"]));
    assert_eq!(
        since[1]["hunks"][0]["lines"],
        json!([" 1\n", "-two\n", "+TWO\n", " 3\n"])
    );
    sandbox.gdd(&["gate", "--range", "HEAD~2..HEAD"]).exits(0);
    drop(served);
}

#[test]
fn a_comment_on_a_plan_comes_with_its_quote_and_a_hint_that_works() {
    let sandbox = changed();
    let id = submit(&sandbox, &["--no-diff", "--description", PLAN]);
    let served = sandbox.serve(&[]);
    let page = Page::new(served.http, &id);
    let mut comment = note(None, 5, "Of what?");
    comment["quote"] = "build the wall".into();
    page.send("changes_requested", json!({"findings": [comment]}));

    let status = served
        .http
        .call("get_review_status", json!({"review_id": id}));
    assert_eq!(status["findings"][0]["quote"], "build the wall");
    assert_eq!(
        status["verdict_reason"],
        r#"line 5 "build the wall": Of what?"#
    );
    let told = sandbox.gdd(&["reviews", "wait", &id]).exits(1);
    let told = told.prints("    > build the wall\n    Of what?").stderr;
    let edited = PLAN.replace("the wall", "a stone wall");
    let fill = |word| {
        if word == "TEXT" {
            edited.as_str()
        } else {
            word
        }
    };
    let command: Vec<&str> = hinted(&told)
        .into_iter()
        .map(fill)
        .chain(["--wait", "0"])
        .collect();
    sandbox.gdd(&command).exits(3);
    assert_eq!(page.review()["proposals"][1]["description"], edited);
}

#[test]
fn a_suggestion_on_a_range_comes_with_its_quote_and_can_be_taken() {
    let sandbox = changed();
    let id = submit(&sandbox, &[]);
    let served = sandbox.serve(&[]);
    let mut comment = note(Some("a.txt"), 2, "Join these.");
    (comment["end_line"], comment["quote"]) = (Value::from(3), Value::from("two\n3"));
    comment["suggestion"] = "two and three".into();
    Page::new(served.http, &id).send("changes_requested", json!({"findings": [comment]}));

    let told = sandbox.gdd(&["reviews", "wait", &id]).exits(1);
    told.prints("a.txt:2-3")
        .prints("    > two\n    > 3\n    Join these.");
    sandbox.gdd(&["reviews", "accept", &id]).exits(0);
    assert_eq!(sandbox.read("a.txt"), "1\ntwo and three\n");
}
