//! Stdin and stdout as a transport, with the same limit on a request as HTTP has.
//!
//! rmcp drops a line that is too long, and answers it only if its id comes first. The TypeScript
//! SDK puts the id last, and would wait for ever. So such a line is swapped here for a short call
//! with the same id, which the handler refuses.

use std::io;

use rmcp::RoleServer;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, Stdout};

use super::limit::REQUEST_LIMIT;

/// The tool that the stand-in calls. No real tool's name has a space.
pub(super) const OVERSIZED: &str = "an oversized request";
/// How near to an end of its line a request's id is looked for.
const EDGE: usize = 1024;
const BLOCK: usize = 256 << 10;

pub(super) fn transport() -> AsyncRwTransport<RoleServer, DuplexStream, Stdout> {
    let (near, far) = tokio::io::duplex(BLOCK);
    // However the relay ends, the server sees the end of its input.
    tokio::spawn(relay(near));
    AsyncRwTransport::new(far, tokio::io::stdout()).with_max_line_length(REQUEST_LIMIT)
}

async fn relay(mut server: DuplexStream) -> io::Result<()> {
    let mut input = BufReader::with_capacity(BLOCK, tokio::io::stdin());
    let mut read = async |line: &mut Vec<u8>, most: usize| {
        (&mut input).take(most as u64).read_until(b'\n', line).await
    };
    loop {
        let mut line = Vec::new();
        match read(&mut line, REQUEST_LIMIT).await? {
            0 => return Ok(()),
            REQUEST_LIMIT if !line.ends_with(b"\n") => loop {
                line.drain(EDGE..line.len() - EDGE);
                if line.ends_with(b"\n") || read(&mut line, BLOCK).await? == 0 {
                    break line = oversized_call(&line).unwrap_or_default().into();
                }
            },
            _ => {}
        }
        server.write_all(&line).await?;
    }
}

/// The call that stands in for a request of which only the two ends are left.
fn oversized_call(ends: &[u8]) -> Option<String> {
    // Cut at a comma of the outermost object, either end is an object once its brace is added.
    let id = memchr::memchr_iter(b',', ends)
        .flat_map(|at| {
            [
                [&ends[..at], b"}"].concat(),
                [b"{", &ends[at + 1..]].concat(),
            ]
        })
        .find_map(|end| {
            serde_json::from_slice::<Value>(&end)
                .ok()?
                .get("id")
                .cloned()
        })?;
    let params = json!({"name": OVERSIZED});
    let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
    Some(format!("{call}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_requests_own_id_is_answered() {
        let id = |ends: &str| {
            let call: Value = serde_json::from_str(&oversized_call(ends.as_bytes())?).unwrap();
            Some(call["id"].clone())
        };
        let params = r#""params": {"id": 1, "a": "x,\"id\":2,", "b": …, "id": 3}"#;
        assert_eq!(id(&format!(r#"{{"id": 7, {params}}}"#)), Some(json!(7)));
        assert_eq!(
            id(&format!("{{{params},\"id\":\"z\"}}\r\n")),
            Some(json!("z"))
        );
        assert_eq!(id(&format!("{{{params}}}")), None);
    }
}
