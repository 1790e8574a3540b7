//! What code can establish about a target before any model is asked.

mod arbiter;
mod excerpts;
mod lint;
mod probe;
mod target;

pub(crate) use arbiter::{TestRun, run_tests};
pub(crate) use excerpts::Excerpts;
pub(crate) use lint::{Lint, lint};
pub(crate) use probe::Probe;
pub(crate) use target::Target;
