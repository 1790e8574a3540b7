//! MCP clients for both transports, small enough to send what a real client would not.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::process::PATIENCE;
use crate::{Running, Sandbox};

/// A running `gdd serve`.
#[derive(Debug)]
pub struct Served {
    /// The server's process.
    pub process: Running,
    /// A client of it.
    pub http: HttpClient,
}

/// Speaks to a server on loopback, with a new connection for each request.
#[derive(Debug, Clone, Copy)]
pub struct HttpClient {
    /// The server's port.
    pub port: u16,
}

/// A running `gdd mcp`, initialised.
#[derive(Debug)]
pub struct StdioClient {
    /// The server's process.
    pub process: Running,
    sent: u32,
}

impl Sandbox {
    /// Starts `gdd serve` with these arguments, on a free port unless they name one.
    pub fn serve(&self, arguments: &[&str]) -> Served {
        let mut command = self.command(&[&["serve"], arguments].concat());
        let mut process = Running::start(command.env("BROKER_PORT", "0"));
        let address = process.stdout_line("");
        let port = address.strip_prefix("http://127.0.0.1:").unwrap();
        let port = port.parse().unwrap();
        let http = HttpClient { port };
        Served { process, http }
    }

    /// Starts `gdd mcp` with these arguments.
    pub fn mcp(&self, arguments: &[&str]) -> StdioClient {
        let process = self.start(&[&["mcp"], arguments].concat());
        let mut client = StdioClient { process, sent: 0 };
        let hello = json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "test", "version": "1"},
        });
        client.request("initialize", hello);
        let ready = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        client.process.send(format!("{ready}\n").as_bytes());
        client
    }
}

impl HttpClient {
    /// The status and the body. A header given here replaces the usual one of its name.
    pub fn send(
        self,
        method_and_path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> io::Result<(u16, String)> {
        let (host, length) = (format!("127.0.0.1:{}", self.port), body.len().to_string());
        let usual = [
            ("Host", host.as_str()),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
            ("Connection", "close"),
        ];
        let kept = usual
            .iter()
            .filter(|(name, _)| headers.iter().all(|(given, _)| given != name));
        let head: String = kept
            .chain(headers)
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut stream = TcpStream::connect(&host)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all(format!("{method_and_path} HTTP/1.1\r\n{head}\r\n{body}").as_bytes())?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply)?;
        let parts = reply.split_once("\r\n\r\n").and_then(|(head, body)| {
            Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
        });
        parts.ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }

    /// The result of a JSON-RPC request; an error if no whole answer came.
    pub fn request(self, method: &str, params: Value) -> io::Result<Value> {
        let (_, body) = self.send("POST /mcp", &[], &message(1, method, params))?;
        Ok(serde_json::from_str::<Value>(&body)?["result"].take())
    }

    /// A tool's answer; an error if none came.
    pub fn try_call(self, tool: &str, arguments: Value) -> io::Result<Value> {
        let params = json!({"name": tool, "arguments": arguments});
        self.request("tools/call", params).map(answer)
    }

    /// A tool's answer, which may be a refusal.
    #[track_caller]
    pub fn call(self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments).unwrap()
    }
}

impl StdioClient {
    /// The result of a JSON-RPC request.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let line = message(self.sent, method, params) + "\n";
        self.process.send(line.as_bytes());
        let reply = self.process.stdout_line(&format!("\"id\":{},", self.sent));
        serde_json::from_str::<Value>(&reply).unwrap()["result"].take()
    }

    /// A tool's answer, which may be a refusal.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        answer(self.request("tools/call", json!({"name": tool, "arguments": arguments})))
    }
}

fn message(id: u32, method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string()
}

/// Some clients show their model only the text, and some only the structure, so both must agree.
#[track_caller]
fn answer(mut result: Value) -> Value {
    assert_ne!(result["isError"], true, "{result}");
    let text: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(text, result["structuredContent"].take());
    text
}
