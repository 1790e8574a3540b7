//! One review for one piece of work, however often its command is interrupted.

use gdd_tests::{Running, Sandbox};
use serde_json::json;

use super::{PLAN, Page, changed, submit};

fn waiting(sandbox: &Sandbox, flags: &[&str]) -> (Running, Page) {
    let mut command = sandbox.start(&[&["review", "--wait", "600"], flags].concat());
    let page = Page::at(&command.stderr_line("Waiting for a verdict at"));
    (command, page)
}

/// Half-writes a comment, interrupts the command, and runs `again`. Returns the round that it shows.
#[track_caller]
fn round_after(sandbox: &Sandbox, first: &[&str], between: impl Fn(), again: &[&str]) -> u64 {
    let (mut command, old) = waiting(sandbox, first);
    old.save("summary", "Half a th");
    command.kill();
    between();
    let (command, new) = waiting(sandbox, again);
    assert_eq!(new.id, old.id);
    assert_eq!(new.drafts(), json!({"summary": "Half a th"}));
    let review = new.send("approved", json!({}));
    command.finish().exits(0);
    review["round"].as_u64().unwrap()
}

#[test]
fn the_same_command_finds_its_review_and_the_draft() {
    for flags in [
        &["--no-diff", "--description", PLAN][..],
        &["--description", "Why."],
        &["--by", "human"],
    ] {
        assert_eq!(round_after(&changed(), flags, || {}, flags), 1, "{flags:?}");
    }
}

#[test]
fn work_that_has_changed_meanwhile_is_the_next_round() {
    for is_agent in [false, true] {
        let mut sandbox = changed();
        if is_agent {
            sandbox.set("CLAUDECODE", "1");
        }
        let touch = || sandbox.write("a.txt", "1\nTWO\n3\n");
        assert_eq!(round_after(&sandbox, &[], touch, &[]), 2);
    }
    let edited = format!("{PLAN}\nAnd a light.\n");
    let [first, again] = [PLAN, &edited].map(|plan| ["--no-diff", "--description", plan]);
    assert_eq!(round_after(&changed(), &first, || {}, &again), 2);
    let [first, again] = ["Why.", "Why not."].map(|text| ["--description", text]);
    assert_eq!(round_after(&changed(), &first, || {}, &again), 2);
}

#[test]
fn other_work_gets_a_review_of_its_own() {
    let sandbox = changed();
    let rival = format!("{PLAN}\nOr do nothing.\n");
    let commands = [
        &["--no-diff", "--description", PLAN][..],
        &["--no-diff", "--description", &rival],
        &["--intent", "One thing"],
        &["--intent", "Another thing"],
    ];
    let ids = commands.map(|flags| waiting(&sandbox, flags).1.id);
    assert_eq!(std::collections::BTreeSet::from(ids).len(), 4);
}

#[test]
fn the_approval_of_a_later_plan_is_none_for_the_command_that_sent_the_first() {
    let sandbox = changed();
    let (first, page) = waiting(&sandbox, &["--no-diff", "--description", PLAN]);
    page.save("summary", "Half a th");
    let rival = format!("{PLAN}\nOr do nothing.\n");
    let (second, _) = waiting(&sandbox, &["--no-diff", "--description", &rival]);
    page.send("approved", json!({}));
    second.finish().exits(0);
    first.finish().exits(3).says("round 1 has no approval");
}

#[test]
fn a_revision_that_is_sent_twice_is_one_round() {
    let sandbox = changed();
    let edited = format!("{PLAN}\nAnd a light.\n");
    let plan = submit(&sandbox, &["--no-diff", "--description", PLAN]);
    let change = submit(&sandbox, &[]);
    sandbox.write("a.txt", "1\nTWO\n3\n");
    let served = sandbox.serve(&[]);
    for (id, flags) in [
        (&plan, &["--no-diff", "--description", &edited][..]),
        (&change, &[]),
    ] {
        for _ in 0..2 {
            submit(&sandbox, &[flags, &["--revise", id.as_str()]].concat());
            assert_eq!(Page::new(served.http, id).review()["round"], 2);
        }
    }
}

#[test]
fn drafts_are_at_the_new_link_when_the_server_stops() {
    let sandbox = changed();
    let mut served = sandbox.serve(&[]);
    let (mut command, old) = waiting(&sandbox, &[]);
    old.save("summary", "So far");
    served.process.kill();
    let new = Page::at(&command.stderr_line("Waiting for a verdict at"));
    assert_ne!(new.http.port, old.http.port);
    assert_eq!(new.drafts(), json!({"summary": "So far"}));
}
