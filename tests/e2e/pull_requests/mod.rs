//! `gdd review --pr`, against a scripted forge.

mod fake_forge;
mod faults;
mod posting;
mod reviewing;
mod tokens;
mod verdicts;

use gdd_review_broker::{Actor, Broker, Decision, Judgement, Origin};
use gdd_tandem::Project;
use gdd_tests::{FakePeer, Output, Reply, Sandbox};
use serde_json::{Value, json};

use self::fake_forge::{Dialect, FakeForge};

const DIALECTS: [Dialect; 3] = [Dialect::GitHub, Dialect::GitLab, Dialect::Gitea];
const TOKEN: &str = "made-up-forge-token";
const DATABASE: &str = ".planning/codex_review_broker.sqlite3";
const FAULT: &str = "An empty list divides by zero.";
const FAULTY: &str = "    return sum(xs) / len(xs)\n";
const FIXED: &str = "    return sum(xs) / max(len(xs), 1)\n";

/// A clone, the repository that it came from, and that one's forge with a request open.
struct Team {
    clone: Sandbox,
    origin: Sandbox,
    forge: FakeForge,
    judge: FakePeer,
}

/// `mean.py`, with `body` from line 12 on.
fn source(body: &str) -> String {
    let constants: String = (1..=10)
        .map(|number| format!("LIMIT_{number} = {number}\n"))
        .collect();
    format!("{constants}def mean(xs):\n{body}")
}

fn finding(line: u32, message: &str) -> Value {
    json!({"path": "mean.py", "line": line, "severity": "error", "message": message})
}

fn objecting(findings: &[Value]) -> Value {
    json!({"text": {"verdict": "changes_requested", "summary": "One input fails.", "findings": findings}})
}

fn approving() -> Value {
    let earlier = [json!({"id": 1, "state": "fixed"})];
    json!({"text": {"verdict": "approved", "summary": "It is sound.", "findings": [], "earlier": earlier}})
}

impl Team {
    /// The request changes line 12 of `mean.py`, to which `judge` objects.
    fn new(dialect: Dialect) -> Team {
        let (origin, mut clone) = (crate::sandbox(), crate::sandbox());
        origin.write("mean.py", source("    return 0\n"));
        origin.commit("Start");
        let forge = FakeForge::start(dialect);
        let url = format!("{}/tides/tables.git", forge.api.url());
        let rewrite = format!("url.{}.insteadOf", origin.root().display());
        clone.git(&["config", &rewrite, &url]);
        clone.git(&["remote", "add", "origin", &url]);
        clone.git(&["pull", "-q", "origin", "main"]);
        let (host, token) = match dialect {
            Dialect::GitHub => ("GH_HOST", "GH_ENTERPRISE_TOKEN"),
            Dialect::GitLab => ("GITLAB_HOST", "GITLAB_TOKEN"),
            Dialect::Gitea => ("GITEA_INSTANCE_URL", "GITEA_TOKEN"),
        };
        clone.set(host, forge.api.url());
        clone.set(token, TOKEN);
        let judge = crate::fake_peer(&clone, "judge", objecting(&[finding(12, FAULT)]));
        origin.git(&["switch", "-q", "-c", "mean"]);
        let team = Team {
            clone,
            origin,
            forge,
            judge,
        };
        team.push(FAULTY);
        team
    }

    /// Commits whatever else has been written too, and returns the new head.
    fn push(&self, body: &str) -> String {
        self.origin.write("mean.py", source(body));
        self.origin.commit("Work on the mean");
        self.announce()
    }

    /// Has the forge catch up with the branches.
    fn announce(&self) -> String {
        let mut state = self.forge.state();
        state.base = self.origin.git(&["rev-parse", "main"]);
        state.head = self.origin.git(&["rev-parse", "mean"]);
        state.head.clone()
    }

    fn commit_to_main(&self, files: &[(&str, &str)]) {
        self.origin.git(&["switch", "-q", "main"]);
        files
            .iter()
            .for_each(|(path, text)| self.origin.write(path, text));
        self.origin.commit("Move on");
        self.origin.git(&["switch", "-q", "mean"]);
        self.announce();
    }

    fn head(&self) -> String {
        self.forge.state().head.clone()
    }

    fn status(&self) -> String {
        self.forge.status(&self.head())
    }

    fn review(&self, flags: &[&str]) -> Output {
        let command = ["--json", "review", "--pr", "7", "--by", "judge"];
        self.clone.gdd(&[&command, flags].concat())
    }

    fn post(&self) -> Output {
        self.review(&["--post"])
    }

    /// Makes the clone like that of a new CI job.
    fn forget(&self) {
        std::fs::remove_dir_all(self.clone.root().join(".planning")).unwrap();
    }

    fn broker(&self) -> Broker {
        let root = self.clone.root();
        Broker::open(root.join(DATABASE), Project::discover(&root).unwrap()).unwrap()
    }

    /// Gives a person's verdict on the review that a command reported.
    fn decide(&self, report: &Output, decision: Decision) {
        let mut judgement = Judgement::new(decision);
        judgement.reason = Some("I have read it.".to_owned());
        let (report, person) = (report.json(), Actor::new("me", Origin::Page));
        let id = report["review_id"].as_str().unwrap();
        self.broker().judge(id, &person, judgement).unwrap();
    }
}
