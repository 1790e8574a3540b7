//! Whole deliberations over scripted seats, on a paused clock.
#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    reason = "a test fails by panicking"
)]

mod classify;
mod debate;
mod dissent;
mod evidence;
mod faults;
mod harness;
mod sessions;
