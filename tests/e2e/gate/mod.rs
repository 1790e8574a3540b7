//! `gdd gate`, with real git and real commits through real hooks.

mod attested;
mod claude;
mod commits;
mod dropped;
mod follow;
mod hints;
mod large;
mod merges;
mod modes;
mod random_rebases;
mod rebased;
mod require_person;
mod sources;
mod trust;

use std::ops::{Deref, DerefMut};

use gdd_review_broker::{Actor, Broker, Decision, Judgement, Origin};
use gdd_tandem::Project;
use gdd_tests::{Output, Sandbox};
use serde_json::Value;

const DATABASE: &str = ".planning/codex_review_broker.sqlite3";
const CONFIG: &str = ".planning/config.json";

/// A repository with `a.txt` and `b.txt` committed, and the gate in its hooks.
struct Gated(Sandbox);

impl Deref for Gated {
    type Target = Sandbox;
    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl DerefMut for Gated {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }
}

impl Gated {
    fn new() -> Gated {
        let repo = Gated::empty();
        repo.write("a.txt", "a\n");
        repo.write("b.txt", "b\n");
        repo.force("Start");
        repo
    }

    fn empty() -> Gated {
        let repo = Gated(crate::sandbox());
        repo.install("gdd", env!("CARGO_BIN_EXE_gdd-under-test"));
        for (name, line) in [
            ("pre-commit", "gdd gate"),
            ("pre-merge-commit", "gdd gate"),
            ("post-commit", "gdd gate --hook post-commit"),
        ] {
            let hook = format!(".git/hooks/{name}");
            repo.write(&hook, format!("#!/bin/sh\n{line}\n"));
            #[cfg(unix)]
            {
                let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
                std::fs::set_permissions(repo.root().join(hook), mode).unwrap();
            }
        }
        repo
    }

    /// One with these settings committed.
    fn with(settings: Value) -> Gated {
        let repo = Gated::new();
        repo.write(CONFIG, settings.to_string());
        repo.force("Configure");
        repo
    }

    /// Commits everything, past the hooks.
    fn force(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["-c", "core.hooksPath=none", "commit", "-qm", message]);
    }

    fn stage(&self, path: &str, content: &str) {
        self.write(path, content);
        self.git(&["add", path]);
    }

    /// Runs git, which may fail, with arguments that hold no spaces.
    fn try_git(&self, arguments: &str) -> Output {
        self.run(self.program("git").args(arguments.split(' ')), b"")
    }

    fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    /// Runs `gdd review` with these arguments, and returns the id.
    fn propose(&self, arguments: &[&str]) -> String {
        let output = self.gdd(&[&["review", "--wait", "0", "--json"], arguments].concat());
        output.exits(3).json()["review_id"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn broker(&self) -> Broker {
        Broker::open(
            self.root().join(DATABASE),
            Project::at(&self.root()).unwrap(),
        )
        .unwrap()
    }

    /// Judges as a person does on the page.
    fn judge(&self, id: &str, decision: Decision) {
        let mut judgement = Judgement::new(decision);
        judgement.reason = Some("Read it.".to_owned());
        let person = Actor::new("me", Origin::Page);
        self.broker().judge(id, &person, judgement).unwrap();
    }

    fn approve(&self, arguments: &[&str]) -> String {
        let id = self.propose(arguments);
        self.judge(&id, Decision::Approved);
        id
    }

    /// Runs the `gdd review` that a shut gate names, and approves that review.
    fn follow_hint(&self, shut: &Output) -> String {
        let command = shut.stderr.split("run `gdd review").nth(1);
        let arguments = command.and_then(|it| it.split('`').next());
        let arguments = arguments.unwrap_or_else(|| panic!("no hint in\n{shut}"));
        self.approve(&arguments.split_whitespace().collect::<Vec<_>>())
    }

    /// The paths of the files in a review's latest round.
    fn paths_in(&self, id: &str) -> Vec<String> {
        let history = self.broker().history(id).unwrap();
        let diff = history.proposal().unwrap().diff.as_ref().unwrap();
        diff.files.iter().map(|file| file.path.clone()).collect()
    }

    /// Requires that `gdd reviews show` prints this text.
    #[track_caller]
    fn shows(&self, id: &str, text: &str) {
        let shown = self.gdd(&["reviews", "show", id]).exits(0).stdout;
        assert!(shown.contains(text), "no {text:?} in\n{shown}");
    }

    fn gate(&self, arguments: &[&str]) -> Value {
        let output = self.gdd(&[&["gate", "--json"], arguments].concat());
        let decision = output.json();
        output.exits(if decision["open"] == true { 0 } else { 1 });
        decision
    }

    /// Each file that the gate finds uncovered, as `PATH REASON`.
    fn lacks(&self, arguments: &[&str]) -> String {
        let decision = self.gate(arguments);
        let files = decision["uncovered"].as_array().unwrap().iter();
        let files = files.map(|it| format!("{} {}", it["path"], it["reason"]).replace('"', ""));
        files.collect::<Vec<_>>().join(", ")
    }
}
