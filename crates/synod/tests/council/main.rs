//! Whole deliberations over scripted seats, on a paused clock.

mod classify;
mod debate;
mod evidence;
mod faults;
mod harness;
mod sessions;
