//! End-to-end tests: the real binary in a scratch project with a cleared environment.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod usage;

use gdd_tests::Sandbox;

/// An empty git repository with no commits.
fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_gdd-under-test")).with_git()
}
