//! A review from proposal to approval, with one round of changes.
//!
//! `cargo run -p gdd-review-broker --example queue`
#![allow(clippy::print_stdout, reason = "an example shows its result")]

use gdd_review_broker::diff::{Blob, Mode, Tree};
use gdd_review_broker::{
    Actor, Broker, Decision, Diff, Error, Identity, Judgement, Origin, Remark, Severity,
    Submission, Workspace,
};

/// The broker reads files only through the host. This host has one, in memory.
struct OneFile;

impl Tree for OneFile {
    fn entry(&self, path: &str) -> std::io::Result<Option<Blob>> {
        Ok((path == "limits.toml").then(|| Blob::new(Mode::File, "retries = 1\n")))
    }
}

impl Workspace for OneFile {
    fn tree(&self, _checkout: Option<&str>) -> Box<dyn Tree> {
        Box::new(OneFile)
    }
}

fn retries(count: u32) -> Submission {
    let mut submission = Submission::new("Retry more", Identity::new("coder", "proposer", "1"));
    let header = "--- a/limits.toml\n+++ b/limits.toml\n@@ -1 +1 @@";
    let diff = format!("{header}\n-retries = 1\n+retries = {count}\n");
    submission.diff = Some(Diff::Text(diff.into()));
    submission
}

fn main() -> Result<(), Error> {
    let broker = Broker::in_memory(OneFile)?;
    let reviewer = Actor::new("me", Origin::Terminal);
    let id = broker.submit(retries(100))?.review.id;

    let mut objection = Judgement::new(Decision::ChangesRequested);
    let finding = Remark::new(Severity::Error, "This would drain the quota.");
    objection.findings.push(finding.at("limits.toml", 1));
    broker.judge(&id, &reviewer, objection)?;

    let mut revision = retries(3);
    revision.revises = Some(id.clone());
    broker.submit(revision)?;
    broker.judge(&id, &reviewer, Judgement::new(Decision::Approved))?;

    for verdict in broker.history(&id)?.verdicts {
        println!("round {}: {}", verdict.round, verdict.decision);
    }
    Ok(())
}
