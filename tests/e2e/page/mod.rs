//! A person's review, through the routes that the page uses. What needs a browser is in
//! `tests/interop/browser`.

mod drafts;
mod questions;
mod reruns;
mod rounds;

use gdd_tests::{HttpClient, Sandbox};
use serde_json::{Value, json};

const PLAN: &str = "# Harbour\n\nDredge first.\n\nThen build the wall.\n";

/// A repository in which `a.txt` and `b.txt` have uncommitted changes.
fn changed() -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.write("a.txt", "1\n2\n3\n");
    sandbox.write("b.txt", "b\n");
    sandbox.commit("Start");
    sandbox.write("a.txt", "1\ntwo\n3\n");
    sandbox.write("b.txt", "B\n");
    sandbox
}

/// Queues a review, and returns its id.
fn submit(sandbox: &Sandbox, flags: &[&str]) -> String {
    let report = sandbox.gdd(&[&["review", "--json", "--wait", "0"], flags].concat());
    report.exits(3).json()["review_id"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// The arguments of the last `gdd` command that a hint gives.
fn hinted(stderr: &str) -> Vec<&str> {
    let (_, command) = stderr.rsplit_once("`gdd ").unwrap();
    command.split('`').next().unwrap().split(' ').collect()
}

/// One review's page.
struct Page {
    http: HttpClient,
    id: String,
}

impl Page {
    fn new(http: HttpClient, id: &str) -> Page {
        Page {
            http,
            id: id.to_owned(),
        }
    }

    /// The page at the link in a line that `gdd review` printed.
    fn at(line: &str) -> Page {
        let (_, link) = line.trim().split_once("127.0.0.1:").unwrap();
        let (port, id) = link.split_once("/dashboard/reviews/").unwrap();
        Page::new(
            HttpClient {
                port: port.parse().unwrap(),
            },
            id,
        )
    }

    fn api(&self, path: &str) -> Value {
        let (_, body) = (self.http)
            .send(&format!("GET /dashboard/api/{path}"), &[], "")
            .unwrap();
        serde_json::from_str(&body).unwrap()
    }

    fn review(&self) -> Value {
        self.api(&format!("reviews/{}", self.id))
    }

    fn post(&self, route: &str, body: &Value) -> Value {
        let session = self.api("session");
        let origin = format!("http://127.0.0.1:{}", self.http.port);
        let headers = [
            ("Origin", origin.as_str()),
            ("x-gdd-token", session["token"].as_str().unwrap()),
        ];
        let line = format!("POST /dashboard/api/reviews/{}/{route}", self.id);
        let (_, answer) = self.http.send(&line, &headers, &body.to_string()).unwrap();
        serde_json::from_str(&answer).unwrap()
    }

    /// Sends a verdict or a comment on the latest round.
    fn send(&self, decision: &str, mut body: Value) -> Value {
        body["decision"] = decision.into();
        body["seen"] = self.review()["proposal_id"].clone();
        self.post("verdict", &body)
    }

    fn save(&self, key: &str, text: &str) -> Value {
        self.post("drafts", &json!([{"key": key, "new": text}]))
    }

    fn drafts(&self) -> Value {
        self.post("drafts", &json!([]))
    }

    /// The review, once it has an event of this type this many times.
    fn after(&self, event_type: &str, count: usize) -> Value {
        loop {
            let pulse = self.api("pulse");
            let review = self.review();
            let events = review["events"].as_array().unwrap().iter();
            if events
                .filter(|event| event["event_type"] == event_type)
                .count()
                >= count
            {
                return review;
            }
            let run = pulse["run"].as_str().unwrap();
            let next = self.api(&format!("pulse?run={run}&cursor={}", pulse["cursor"]));
            assert_ne!(next, pulse, "no {event_type} came: {}", review["events"]);
        }
    }
}

fn note(path: Option<&str>, line: u32, message: &str) -> Value {
    json!({"path": path, "line": line, "side": "new", "severity": "warning", "message": message})
}
