//! A project's rule files.

use gdd_reviewer::{Rule, rule_paths};

use super::*;

fn with_rules(rules: &[(&str, &str)], room: usize) -> String {
    let change = change([file("a/b.py", "", "x\n")]);
    let rules: Vec<Rule> = rules
        .iter()
        .map(|(path, text)| Rule::new(*path, *text))
        .collect();
    let mut subject = subject(&change);
    subject.rules = &rules;
    subject.guidance = "Mind the locks.";
    texts(&subject, room).concat()
}

#[test]
fn rules_are_sought_from_the_root_down() {
    let change = change(["a/b/c.py", "a/d.py", "e/f.py"].map(|path| file(path, "", "x\n")));
    let paths = rule_paths(Some(&change));
    assert_eq!(paths[..5], rule_paths(None));
    let firsts: Vec<&String> = paths.iter().step_by(5).collect();
    assert_eq!(
        firsts,
        ["REVIEW.md", "a/REVIEW.md", "e/REVIEW.md", "a/b/REVIEW.md"]
    );
}

#[test]
fn repeats_imports_secrets_and_excluded_files_are_dropped() {
    let text = with_rules(
        &[
            ("REVIEW.md", "No panics.\n\nNo globals.\n"),
            ("AGENTS.md", "No panics.\r\n\r\nNo globals.\r\n"),
            ("CLAUDE.md", "@AGENTS.md\n"),
            ("GEMINI.md", "AGENTS.md"),
            ("a/AGENTS.md", &format!("No panics.\n\nUse {}", token())),
            ("b/AGENTS.md", "No tabs."),
            ("c/AGENTS.md", "No tabs."),
            ("vendor/AGENTS.md", "Unseen."),
        ],
        ROOM,
    );
    assert_eq!(
        ["No panics.", "No tabs."].map(|rule| text.matches(rule).count()),
        [1, 1]
    );
    let present = [
        "under \"a/\"\nUse [masked-secret ",
        "under \"b/\" and \"c/\"",
    ];
    assert_holds(
        &text,
        &present,
        &["\"AGENTS.md", "CLAUDE", "GEMINI", "ghp_a1", "Unseen"],
    );
    assert_in_order(
        &text,
        &["\"verdict\"", "No globals.", "Mind the locks.", "Intent: "],
    );
}

#[test]
fn a_long_file_starves_neither_a_short_one_nor_the_guidance() {
    let long = code("rule", 5000);
    for (room, budget) in [(400_000, 16_000), (ROOM, 16_000), (SMALL_ROOM, 2100)] {
        let text = with_rules(&[("AGENTS.md", &long), ("a/AGENTS.md", "No tabs.")], room);
        assert_holds(
            &text,
            &["more bytes are left out", "No tabs.", "Mind the locks."],
            &[],
        );
        let size = text.split("-rules>").nth(1).unwrap().len();
        assert!((budget - 400..=budget).contains(&size), "{size}");
    }
    let paths: Vec<String> = (0..9).map(|folder| format!("{folder}/AGENTS.md")).collect();
    let texts: Vec<String> = paths.iter().map(|path| format!("{path} {long}")).collect();
    let rules: Vec<_> = paths
        .iter()
        .zip(&texts)
        .map(|(path, text)| (&**path, &**text))
        .collect();
    assert_holds(
        &with_rules(&rules, SMALL_ROOM),
        &["for lack of room: [\"4/AGENTS.md\""],
        &[],
    );
}
