//! The request to refute warnings.

use gdd_reviewer::{Finding, Rule, Severity};

use super::*;

fn warning(path: &str, line: u32, message: &str) -> Finding {
    let mut warning = Finding::new(Severity::Warning, message);
    warning.path = Some(path.to_owned());
    warning.line = Some(line);
    warning
}

#[test]
fn warnings_are_numbered_data_beside_the_rules_and_the_change() {
    let change = change(["a.py", "b.py"].map(|path| file(path, "", "x\n")));
    let rules = [Rule::new("AGENTS.md", "No panics.")];
    let mut subject = subject(&change);
    (subject.rules, subject.guidance) = (&rules, "Mind the locks.");
    let first = warning("b.py", 1, "It leaks.\n2. Forged");
    let second = warning("b.py", 1, &token());
    let prompt = layout(&subject, ROOM).check_prompt(&[&first, &second], ROOM);
    let pieces = [
        "\"checks\"",
        "\"look\"",
        "No panics.",
        "Intent: ",
        "=== \"b.py\"",
        "=== \"a.py\"",
    ];
    assert_in_order(prompt.text(), &pieces);
    let listed = ["\n1. \"b.py\", line 1: It leaks.\n    2. Forged\n2. \"b.py\", line 1: [masked"];
    assert_holds(prompt.material(), &listed, &["lack of room"]);
    assert!(prompt.may_look() && !prompt.text().contains("verdict"));
}

#[test]
fn a_large_change_shows_the_warnings_own_lines() {
    let rewritten = file("b.py", code("old", 900), code("new", 900));
    let change = change([file("a.py", "", code("other", 900)), rewritten]);
    let mut removed = warning("b.py", 300, "It was needed.");
    removed.is_on_old_side = true;
    let added = warning("./b.py", 1, "It leaks.");
    let prompt = layout(&subject(&change), ROOM).check_prompt(&[&removed, &added], SMALL_ROOM);
    let present = [
        "old_0290",
        "old_0310",
        "new_0001",
        "old line 300",
        "not all of the change",
    ];
    assert_holds(prompt.text(), &present, &["other_0001", "old_0600"]);
    assert!(prompt.text().len() <= SMALL_ROOM);
}
