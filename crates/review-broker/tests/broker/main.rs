//! The broker through its public methods.
#![allow(clippy::unwrap_used, clippy::panic)]

mod admission;
mod agent_moves;
mod claims;
mod model;
mod pruning;
mod rounds;
#[cfg(feature = "server")]
mod server;
mod storage;
mod upgrades;
mod waits;

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use gdd_review_broker::diff::{Blob, Mode, Tree};
use gdd_review_broker::{
    Actor, Broker, Code, Decision, Diff, Error, Identity, Judgement, Origin, Submission, Ticket,
    Workspace,
};

/// A tree that a test can change under the broker. It starts with `f`, which holds `one`.
#[derive(Clone)]
struct Files(Arc<Mutex<BTreeMap<String, String>>>);

impl Files {
    fn new() -> Files {
        let files = Files(Arc::default());
        files.write("one");
        files
    }

    fn write(&self, line: &str) {
        let mut files = self.0.lock().unwrap();
        files.insert("f".to_owned(), format!("{line}\n"));
    }
}

impl Tree for Files {
    fn entry(&self, path: &str) -> io::Result<Option<Blob>> {
        let text = self.0.lock().unwrap().get(path).cloned();
        Ok(text.map(|text| Blob::new(Mode::File, text)))
    }
}

impl Workspace for Files {
    fn tree(&self, _checkout: Option<&str>) -> Box<dyn Tree> {
        Box::new(self.clone())
    }
}

fn broker() -> Broker {
    Broker::in_memory(Files::new()).unwrap()
}

/// The diff that turns `f` from `one` into `line`.
fn diff(line: &str) -> String {
    format!("--- a/f\n+++ b/f\n@@ -1 +1 @@\n-one\n+{line}\n")
}

fn submission(line: &str) -> Submission {
    let identity = Identity::new("coder", "proposer", "1");
    let mut submission = Submission::new(format!("Say {line}"), identity);
    submission.diff = Some(Diff::Text(diff(line).into()));
    submission
}

fn propose(broker: &Broker) -> String {
    broker.submit(submission("two")).unwrap().review.id
}

fn revision(id: &str, line: &str) -> Submission {
    let mut submission = submission(line);
    submission.revises = Some(id.to_owned());
    submission
}

fn agent(name: &str) -> Actor {
    Actor::new(name, Origin::Mcp)
}

fn person() -> Actor {
    Actor::new("owner", Origin::Page)
}

fn claim(broker: &Broker, id: &str, name: &str) -> Ticket {
    broker.claim(id, &agent(name)).unwrap().ticket.unwrap()
}

fn approval() -> Judgement {
    Judgement::new(Decision::Approved)
}

fn rejection() -> Judgement {
    Judgement::new(Decision::ChangesRequested).because("Not yet")
}

fn offering(mut judgement: Judgement, line: &str) -> Judgement {
    judgement.counter_patch = Some(Diff::Text(diff(line).into()));
    judgement
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T, Error>) -> Code {
    result.unwrap_err().code()
}
