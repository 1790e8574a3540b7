//! Prints the prompts for a commit: `cargo run --example prompt -- REPOSITORY COMMIT [ROOM]`.
//! With no arguments, it prints the prompt for a change of one line.
#![allow(clippy::print_stdout, reason = "an example shows its result")]

use std::error::Error;
use std::process::Command;

use gdd_diff::{Blob, Change, FileChange, Mode};
use gdd_reviewer::{Layout, Rule, Subject, rule_paths};

const ROOM: usize = 72_000;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [repository, commit, rest @ ..] = arguments.as_slice() else {
        let file = |text: &str| Some(Blob::new(Mode::File, text));
        let edit = FileChange::new("sum.py", file("a + b\n"), file("a - b\n"));
        let change = Change::pinned(vec![edit])?;
        print(&Subject::new("Tidy the sum", Some(&change)), ROOM);
        return Ok(());
    };
    let git = |arguments: &[&str]| {
        let output = Command::new("git")
            .args(["-C", repository])
            .args(arguments)
            .output();
        output
            .ok()
            .filter(|output| output.status.success())
            .map(|output| output.stdout)
    };
    let text = |arguments: &[&str]| git(arguments).and_then(|bytes| String::from_utf8(bytes).ok());
    let base = format!("{commit}^");
    let paths = text(&["diff-tree", "-r", "-z", "--name-only", &base, commit]);
    let paths = paths.ok_or("git cannot compare that commit with its parent")?;
    let files = paths.split_terminator('\0').map(|path| {
        let [before, after] = [&base, commit].map(|revision| {
            let bytes = git(&["cat-file", "blob", &format!("{revision}:{path}")])?;
            Some(Blob::new(Mode::File, bytes))
        });
        FileChange::new(path, before, after)
    });
    let change = Change::pinned(files.filter(FileChange::is_known).collect())?;
    let rules = rule_paths(Some(&change)).into_iter().filter_map(|path| {
        let rule = text(&["cat-file", "blob", &format!("{base}:{path}")])?;
        Some(Rule::new(path, rule))
    });
    let rules: Vec<Rule> = rules.collect();
    let message = text(&["log", "-1", "--format=%B", commit]).unwrap_or_default();
    let (intent, description) = message.split_once('\n').unwrap_or((&message, ""));

    let mut subject = Subject::new(intent, Some(&change));
    subject.description = description;
    subject.rules = &rules;
    subject.may_look = true;
    print(
        &subject,
        rest.first().map_or(Ok(ROOM), |room| room.parse())?,
    );
    Ok(())
}

fn print(subject: &Subject<'_>, room: usize) {
    for part in Layout::new(subject, &|_| false, room).parts() {
        let text = part.prompt().text();
        println!("{text}\n\n######## {} bytes\n", text.len());
    }
}
