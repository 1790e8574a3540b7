//! One module for each command: parse, call the library, render.

use clap::Subcommand;

use crate::Outcome;
use crate::context::Context;

#[derive(Debug, Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Outcome {
        match self {}
    }
}
