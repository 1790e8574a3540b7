//! `gdd init`, `gdd doctor` and `gdd completions`.

mod claude;
mod clients;
mod doctor;
mod gsd;
#[cfg(unix)]
mod hooks;
#[cfg(unix)]
mod managers;
#[cfg(unix)]
mod ungated;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gdd_tests::{Output, Sandbox};
use serde_json::{Value, json};

const ALL_CLIENTS: &str = "--client=claude,codex,gemini,cursor,copilot,qwen,opencode";

/// A repository, with the gdd under test on `PATH`.
fn project() -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.install("gdd", sandbox.command(&[]).get_program());
    fs::create_dir(sandbox.scratch("home/.config")).unwrap();
    sandbox
}

fn gdd(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    // Where `install` makes a copy, only the copy is the gdd on PATH.
    let mut command = sandbox.program(sandbox.scratch("bin/gdd"));
    sandbox.run(command.args(arguments), b"")
}

fn init(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    gdd(sandbox, &[&["init", "--yes"], arguments].concat())
}

/// Every folder, link and file of the project and the home folder, with permissions and bytes.
fn everything(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    fn walk(path: &Path, found: &mut BTreeMap<PathBuf, String>) {
        let about = path.symlink_metadata().unwrap();
        let bytes = fs::read(path).unwrap_or_default();
        let (mode, link) = (about.permissions(), path.read_link().ok());
        found.insert(
            path.to_owned(),
            format!("{mode:?} {link:?} {}", bytes.escape_ascii()),
        );
        for entry in about
            .is_dir()
            .then(|| fs::read_dir(path).unwrap())
            .into_iter()
            .flatten()
        {
            walk(&entry.unwrap().path(), found);
        }
    }
    let mut found = BTreeMap::new();
    walk(&sandbox.root(), &mut found);
    walk(&sandbox.scratch("home"), &mut found);
    found
}

#[track_caller]
fn assert_unchanged(sandbox: &Sandbox, before: &BTreeMap<PathBuf, String>) {
    let now = everything(sandbox);
    for path in before.keys().chain(now.keys()) {
        assert_eq!(now.get(path), before.get(path), "{}", path.display());
    }
}

/// Sets up twice, calls `inspect`, and removes.
fn round_trip(sandbox: &Sandbox, flags: &[&str], inspect: impl FnOnce()) {
    let before = everything(sandbox);
    init(sandbox, flags).exits(0).prints("Done.");
    let once = everything(sandbox);
    init(sandbox, flags).exits(0).prints("Nothing to change.");
    assert_unchanged(sandbox, &once);
    inspect();
    init(sandbox, &["--remove"]).exits(0).prints("Done.");
    assert_unchanged(sandbox, &before);
    init(sandbox, &["--remove"])
        .exits(0)
        .prints("Nothing to change.");
}

fn json_in(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

/// The doctor's line for one check.
fn diagnosis(sandbox: &Sandbox, name: &str, exit: i32) -> Value {
    let report = gdd(sandbox, &["doctor", "--json"]).exits(exit).json();
    let checks = report["checks"].as_array().unwrap();
    checks
        .iter()
        .find(|it| it["name"] == name)
        .unwrap_or_else(|| panic!("{report}"))
        .clone()
}

fn install_gsd(sandbox: &Sandbox, folder: &str) {
    sandbox.write(&format!("{folder}/get-shit-done/VERSION"), "1");
    for name in [
        "discuss-phase",
        "plan-phase",
        "execute-phase",
        "verify-work",
    ] {
        sandbox.write(
            &format!("{folder}/commands/gsd/{name}.md"),
            "---\nallowed-tools:\n  - Read\n---\nGo.\n",
        );
    }
    for name in ["planner", "executor"] {
        sandbox.write(
            &format!("{folder}/agents/gsd-{name}.md"),
            "---\ntools: Read\n---\nGo.\n",
        );
    }
}
