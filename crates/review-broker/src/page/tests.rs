//! The routes through a real server. The page itself is tried in a browser, in `tests/interop/browser`.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use serde_json::{Value, json};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Block, Panel, PanelError, Tone};
use crate::diff::{Blob, Tree};
use crate::mcp::Tools;
use crate::server::Server;
use crate::{Broker, Identity, Origin, Status, Submission, Workspace};

struct Empty;

impl Tree for Empty {
    fn entry(&self, _: &str) -> std::io::Result<Option<Blob>> {
        Ok(None)
    }
}

impl Workspace for Empty {
    fn tree(&self, _: Option<&str>) -> Box<dyn Tree> {
        Box::new(Empty)
    }
}

struct Builds;

impl Panel for Builds {
    fn slug(&self) -> &str {
        "builds"
    }

    fn title(&self) -> &str {
        "Builds"
    }

    fn view(&self, path: &str) -> Result<Option<Vec<Block>>, PanelError> {
        match path {
            "" => Ok(Some(vec![Block::table(
                ["State"],
                [[Block::badge("passed", Tone::Good)]],
            )])),
            "a/b" => Ok(Some(vec![Block::interval(f64::NAN, 0.5, 7.0)])),
            "broken" => Err("the log is unreadable".into()),
            _ => Ok(None),
        }
    }

    fn on_review(&self, review_id: &str) -> Result<Vec<Block>, PanelError> {
        Ok(vec![review_id.into()])
    }
}

struct Served {
    broker: Broker,
    port: u16,
    _stop: DropGuard,
}

impl Served {
    fn start() -> Served {
        let broker = Broker::in_memory(Empty).unwrap();
        let server = Server::bind(0, Tools::new(broker.clone()))
            .unwrap()
            .with_panel(Arc::new(Builds));
        let (port, stop) = (server.port(), CancellationToken::new());
        let stopped = stop.clone().cancelled_owned();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        std::thread::spawn(move || runtime.block_on(server.run(stopped)));
        Served {
            broker,
            port,
            _stop: stop.drop_guard(),
        }
    }

    fn propose(&self, revises: Option<&str>) -> crate::Review {
        let mut plan = Submission::new("A plan", Identity::new("planner", "proposer", "1"));
        plan.revises = revises.map(str::to_owned);
        self.broker.submit(plan).unwrap().review
    }

    /// The response's head and its body.
    fn send(&self, line: &str, headers: &str, body: &str) -> (String, String) {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let length = body.len();
        let request = format!(
            "{line} HTTP/1.0\r\nhost: localhost:1\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.to_owned(), body.to_owned())
    }

    fn get(&self, path: &str) -> Value {
        serde_json::from_str(&self.send(&format!("GET /dashboard/api/{path}"), "", "").1).unwrap()
    }

    fn approve(&self, id: &str, seen: i64, token: &Value) -> Value {
        let token = token.as_str().unwrap();
        let headers = format!(
            "origin: http://localhost:1\r\ncontent-type: application/json\r\nx-gdd-token: {token}\r\n"
        );
        let body = json!({"decision": "approved", "seen": seen}).to_string();
        serde_json::from_str(
            &self
                .send(
                    &format!("POST /dashboard/api/reviews/{id}/verdict"),
                    &headers,
                    &body,
                )
                .1,
        )
        .unwrap()
    }
}

#[test]
fn every_address_of_the_page_is_served_under_its_policy() {
    let served = Served::start();
    for path in [
        "",
        "/",
        "/reviews/abc",
        "/panels/builds/a/b",
        "/assets/main.js",
    ] {
        let (head, _) = served.send(&format!("GET /dashboard{path}"), "", "");
        assert!(
            head.contains(" 200 ") && head.contains("content-security-policy: default-src 'none'"),
            "{head}"
        );
    }
}

#[test]
fn a_verdict_needs_this_runs_token_and_the_current_proposal() {
    let served = Served::start();
    let first = served.propose(None);
    let second = served.propose(Some(&first.id));
    let (token, other_runs) = (
        &served.get("session")["token"],
        &Served::start().get("session")["token"],
    );
    assert_eq!(
        served.approve(&first.id, second.proposal_id, other_runs)["code"],
        "forbidden"
    );
    assert_eq!(
        served.approve(&first.id, first.proposal_id, token)["code"],
        "stale_round"
    );
    assert_eq!(
        served.broker.review(&first.id).unwrap().status,
        Status::Pending
    );

    assert_eq!(
        served.approve(&first.id, second.proposal_id, token)["status"],
        "approved"
    );
    assert_eq!(
        served.broker.review(&first.id).unwrap().verdict_origin,
        Some(Origin::Page)
    );
}

#[test]
fn a_panel_gives_its_views_its_errors_and_its_part_of_a_review() {
    let served = Served::start();
    assert_eq!(
        served.get("session")["panels"],
        json!([{"slug": "builds", "title": "Builds"}])
    );
    let badge = json!({"kind": "badge", "text": "passed", "tone": "good"});
    assert_eq!(
        served.get("panels/builds"),
        json!([{"kind": "table", "head": ["State"], "rows": [[badge]]}])
    );
    assert_eq!(
        served.get("panels/builds?path=a%2Fb"),
        json!([{"kind": "interval", "low": 0.0, "value": 0.5, "high": 1.0}])
    );
    assert_eq!(
        served.get("panels/builds?path=broken")["error"],
        "the log is unreadable"
    );
    for absent in ["panels/builds?path=other", "panels/other"] {
        assert_eq!(served.get(absent)["code"], "not_found");
    }

    let id = served.propose(None).id;
    assert_eq!(
        served.get(&format!("reviews/{id}/panels")),
        json!([{"title": "Builds", "blocks": [{"kind": "text", "text": id}]}])
    );
}
