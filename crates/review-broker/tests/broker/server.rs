//! The HTTP server beside a host's own tools.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use gdd_review_broker::mcp::{Tool, Tools};
use gdd_review_broker::server::Server;
use serde_json::{Map, Value, json};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Serves on a runtime with one thread. Dropping the guard drops the server's future.
fn serve<F>(run: impl Fn() -> F + Send + Sync + 'static) -> (u16, DropGuard)
where
    F: Future<Output = Result<Value, Error>> + Send + 'static,
{
    let tool = Tool::new("own", "The host's.", move |_: Map<String, Value>| run());
    let server = Server::bind(0, Tools::new(broker()).with_tool(tool)).unwrap();
    let (port, token) = (server.port(), CancellationToken::new());
    let serving = (token.clone()).run_until_cancelled_owned(server.run(std::future::pending()));
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    thread::spawn(move || runtime.block_on(serving));
    (port, token.drop_guard())
}

fn call(port: u16, name: &str, arguments: &Value) -> TcpStream {
    let params = json!({"name": name, "arguments": arguments});
    let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let body = body.to_string();
    let request = format!(
        "POST /mcp HTTP/1.0\r\nhost: localhost\r\ncontent-type: application/json\r\n\
         accept: application/json, text/event-stream\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

fn response(mut stream: TcpStream) -> String {
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn assert_takes_a_plan(port: u16) {
    let plan = json!({"intent": "Plan", "agent_type": "a", "agent_role": "proposer", "phase": "1"});
    let answer = response(call(port, "create_review", &plan));
    assert!(answer.contains(r#""status":"pending""#), "{answer}");
}

#[test]
fn a_call_ends_when_its_client_leaves() {
    let (started, calls) = mpsc::channel();
    let (port, _serving) = serve(move || {
        let (alive, ended) = mpsc::channel::<()>();
        started.send(ended).unwrap();
        async move {
            let _alive = alive;
            std::future::pending().await
        }
    });
    let client = call(port, "own", &json!({}));
    let ended = calls.recv_timeout(PATIENCE).unwrap();
    assert_eq!(ended.try_recv(), Err(mpsc::TryRecvError::Empty));
    drop(client);
    let outcome = ended.recv_timeout(PATIENCE);
    assert_eq!(outcome, Err(mpsc::RecvTimeoutError::Disconnected));
}

#[test]
fn a_tool_that_panics_fails_only_its_own_call() {
    let (port, _serving) = serve(|| async { panic!("a fault in the host") });
    let answer = response(call(port, "own", &json!({})));
    assert!(answer.contains(r#""error":{"code":-32603"#), "{answer}");
    assert_takes_a_plan(port);
}

#[test]
fn dropping_the_server_closes_its_connections() {
    let (port, serving) = serve(std::future::pending);
    let mut idle = TcpStream::connect(("127.0.0.1", port)).unwrap();
    idle.set_read_timeout(Some(PATIENCE)).unwrap();
    // Connections are accepted in order, so the idle one has been too.
    assert_takes_a_plan(port);
    drop(serving);
    assert_eq!(idle.read(&mut [0]).unwrap(), 0);
}
