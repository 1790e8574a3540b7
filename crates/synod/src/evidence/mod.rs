//! What code can establish about a target before any model is asked.

mod excerpts;
mod lint;
mod probe;
mod target;
mod test_run;

pub(crate) use excerpts::Excerpts;
pub(crate) use lint::{Lint, lint};
pub(crate) use probe::Probe;
pub(crate) use target::Target;
pub(crate) use test_run::{TestRun, run_tests};
