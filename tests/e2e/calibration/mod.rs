//! `gdd calibrate`, on generated histories with planted bugs.

mod finding;
mod replaying;
mod scoring;

use gdd_tests::{FakePeer, Output, Sandbox};
use serde_json::{Value, json};

use crate::fake_peer;

/// The line of its file on which each bug is planted.
const BUG_LINE: usize = 20;

/// Adds commits to `main`. Each is a message and the files that it writes.
fn import(sandbox: &Sandbox, commits: &[(String, Vec<(String, String)>)]) {
    let data = |text: &str| format!("data {}\n{text}\n", text.len());
    let mut parent = sandbox.git(&["for-each-ref", "--format=from %(objectname)"]);
    let mut stream = String::new();
    for (message, files) in commits {
        stream +=
            "commit refs/heads/main\ncommitter Test <test@example.invalid> 1700000000 +0000\n";
        stream += &data(message);
        if !parent.is_empty() {
            stream += &(std::mem::take(&mut parent) + "\n");
        }
        for (path, text) in files {
            stream += &format!("M 100644 inline {path}\n{}", data(text));
        }
    }
    let mut git = sandbox.program("git");
    (sandbox.run(git.args(["fast-import", "--quiet"]), stream.as_bytes())).exits(0);
    sandbox.git(&["reset", "-q", "--hard"]);
}

/// Thirty lines, of which one is `special`.
fn module(name: &str, special: &str) -> String {
    let line = |number| match number {
        BUG_LINE => format!("{special}\n"),
        _ => format!("{name}_{number} = {number}\n"),
    };
    (1..=30).map(line).collect()
}

fn one_file(message: &str, path: &str, text: &str) -> (String, Vec<(String, String)>) {
    (message.to_owned(), vec![(path.to_owned(), text.to_owned())])
}

/// Commits one file, and returns the commit's id.
fn commit(sandbox: &Sandbox, message: &str, path: &str, text: &str) -> String {
    sandbox.write(path, text);
    sandbox.commit(message);
    sandbox.git(&["rev-parse", "HEAD"])
}

/// Adds `bug{N}.py` and `sound{N}.py` for each number. Each bug moves ten lines down before its fix.
fn plant(sandbox: &Sandbox, bugs: usize) {
    let mut commits = Vec::new();
    let imports: String = (0..10)
        .map(|number| format!("import m{number}\n"))
        .collect();
    for number in 0..bugs {
        let (bug, sound) = (format!("bug{number}.py"), format!("sound{number}.py"));
        let faulty = module("bug", &format!("planted_{number}_ = 1 / 0"));
        let mended = module("bug", &format!("mended_{number}_ = 1"));
        commits.extend([
            one_file(&format!("Add part {number}"), &bug, &faulty),
            one_file(
                &format!("Add helper {number}"),
                &sound,
                &module("sound", &format!("kept_{number}_ = 1")),
            ),
            one_file("Please the linter", &bug, &format!("{imports}{faulty}")),
            one_file(
                &format!("Fix a division in part {number}"),
                &bug,
                &format!("{imports}{mended}"),
            ),
        ]);
    }
    import(sandbox, &commits);
}

fn planted(bugs: usize) -> Sandbox {
    let sandbox = crate::sandbox();
    commit(&sandbox, "Start", "README.md", "Parts.\n");
    plant(&sandbox, bugs);
    sandbox
}

fn approval() -> Value {
    json!({"verdict": "approved", "summary": "It does what it says.", "findings": []})
}

fn objection(path: &str, lines: impl IntoIterator<Item = usize>) -> Value {
    let finding = |line| json!({"path": path, "line": line, "severity": "error", "message": format!("Line {line} fails.")});
    let findings: Vec<Value> = lines.into_iter().map(finding).collect();
    json!({"verdict": "changes_requested", "summary": "It fails.", "findings": findings})
}

/// Rules that catch these bugs, block these controls, and approve the rest.
fn skill(
    bugs: impl IntoIterator<Item = usize>,
    controls: impl IntoIterator<Item = usize>,
) -> Value {
    let rule = |mark: String, path: String| json!({"contains": mark, "text": objection(&path, [BUG_LINE])});
    let bugs = (bugs.into_iter())
        .map(|number| rule(format!("planted_{number}_"), format!("bug{number}.py")));
    let controls = (controls.into_iter())
        .map(|number| rule(format!("kept_{number}_"), format!("sound{number}.py")));
    bugs.chain(controls)
        .chain([json!({"text": approval()})])
        .collect()
}

fn catching(sandbox: &Sandbox, name: &str, bugs: impl IntoIterator<Item = usize>) -> FakePeer {
    fake_peer(sandbox, name, skill(bugs, []))
}

fn calibrate(sandbox: &Sandbox, flags: &str) -> Output {
    let flags: Vec<&str> = flags.split_whitespace().collect();
    sandbox.gdd(&[&["--json", "calibrate"], &flags[..]].concat())
}

/// These keys of one object, as a list.
fn pick(object: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| object[key].clone()).collect()
}

/// The same for each item of a list.
fn pick_each(list: &Value, keys: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|item| pick(item, keys))
        .collect()
}
