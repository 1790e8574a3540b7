//! End-to-end tests: the real binary in a scratch project with a cleared environment.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod admission;
mod agent_hooks;
mod brief;
mod calibration;
mod cards;
mod cost;
mod council;
mod daily;
mod dissent;
mod durability;
mod formats;
mod gate;
mod git;
mod hints;
mod init;
mod learning;
mod left_out;
mod lost_database;
mod page;
mod peers;
mod pruning;
mod pull_requests;
mod reference;
mod reviewers;
mod reviews;
mod routing;
mod saved;
mod serve;
mod settings;
mod synod;
mod tools;
mod touch_ups;
mod usage;

use gdd_tests::Sandbox;

/// An empty git repository with no commits.
fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_gdd-under-test")).with_git()
}

/// Installs a scripted peer under `name`. The rules are described in `src/bin/fake-peer/main.rs`.
fn fake_peer(sandbox: &Sandbox, name: &str, rules: serde_json::Value) -> gdd_tests::FakePeer {
    gdd_tests::FakePeer::install(sandbox, env!("CARGO_BIN_EXE_fake-peer"), name, &rules)
}
