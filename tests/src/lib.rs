//! The harness for gdd's end-to-end tests.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod fake_api;
mod fake_peer;
mod mcp;
mod process;
mod sandbox;

pub use fake_api::{FakeApi, Received, Reply};
pub use fake_peer::FakePeer;
pub use mcp::{HttpClient, Served, StdioClient};
pub use process::{Output, Running};
pub use sandbox::Sandbox;
