//! `gdd attest` and `gdd gate --attested`, through a bare remote and fresh clones.

mod refs;
mod setup;
mod travel;
mod verdicts;

use serde_json::json;

use super::*;

const SIGNERS: &str = ".planning/allowed_signers";
const RECORDS: &str = "refs/gdd/*:refs/gdd/*";
const REQUEST: [&str; 3] = ["--range", "origin/main...origin/topic", "--attested"];

fn key(name: &str) -> String {
    format!("ssh-ed25519 AAAA{name}")
}

impl Gated {
    fn signing_as(self, name: &str) -> Gated {
        self.install("ssh-keygen", env!("CARGO_BIN_EXE_fake-ssh-keygen"));
        self.git(&["config", "user.signingKey", &format!("key::{}", key(name))]);
        self
    }

    /// As [`Gated::on_topic`], with a remote and the key `first`. `main` trusts that and `second`.
    pub(super) fn in_team(settings: Value) -> Gated {
        let repo = Gated::on_topic().signing_as("first");
        repo.git(&["init", "-q", "--bare", "-b", "main", "../remote"]);
        let remote = repo.scratch("remote");
        repo.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
        repo.upstream(|repo| {
            let lines = ["first", "second"].map(|name| format!("{name} {}\r\n", key(name)));
            repo.write(SIGNERS, format!("\u{feff}{}", lines.concat()));
            repo.write(CONFIG, settings.to_string());
        });
        repo.rebase();
        repo.push();
        repo
    }

    fn push(&self) {
        self.git(&["push", "-qf", "origin", "main", "topic"]);
    }

    /// Another machine, with only what the remote's branches hold.
    fn machine(&self, name: &str, depth: &[&str]) -> Gated {
        let other = Gated(crate::sandbox()).signing_as(name);
        let remote = self.git(&["remote", "get-url", "origin"]);
        other.git(&["remote", "add", "origin", &remote]);
        other.git(&[&["fetch", "-q", "origin"], depth].concat());
        other
    }

    fn teammate(&self, name: &str) -> Gated {
        let other = self.machine(name, &[]);
        other.git(&["checkout", "-q", "topic"]);
        other
    }

    /// Pushes the branches, and returns a fresh clone with the remote's records.
    pub(super) fn ci(&self) -> Gated {
        self.push();
        let ci = self.machine("nobody", &[]);
        ci.git(&["fetch", "-q", "origin", RECORDS]);
        ci
    }

    /// What the attested gate finds uncovered in a fresh clone.
    pub(super) fn ci_lacks(&self) -> String {
        self.ci().lacks(&REQUEST)
    }

    /// Attests this branch, and pushes the records.
    pub(super) fn attest(&self) -> Value {
        self.gdd(&["attest", "--push", "--json"]).exits(0).json()
    }

    /// The numbers of new approvals, rejections and revocations.
    fn attest_counts(&self) -> Value {
        let done = self.attest();
        json!([done["approvals"], done["rejections"], done["revocations"]])
    }

    pub(super) fn model_approves(&self, arguments: &[&str]) -> String {
        let id = self.propose(arguments);
        self.judge_as_model(&id, Judgement::new(Decision::Approved));
        id
    }
}
