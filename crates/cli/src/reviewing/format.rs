//! `--format`: a review's outcome for a CI service.

use gdd_review_broker::History;
use gdd_tandem::export;

use crate::context::Context;
use crate::failure::Failure;
use crate::ui;

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Sarif,
    Github,
}

#[derive(Debug, clap::Args)]
pub(crate) struct FormatFlag {
    /// Print the findings as SARIF 2.1.0, or as GitHub Actions annotations
    #[arg(long)]
    format: Option<Format>,
}

impl FormatFlag {
    /// The context in which results are printed in this format.
    pub(crate) fn apply(&self, context: &Context) -> Result<Context, Failure> {
        if context.json && self.format.is_some() {
            return Err(Failure::new("--format cannot be used with --json").hint("leave one out"));
        }
        Ok(Context {
            format: self.format,
            ..context.clone()
        })
    }
}

impl Format {
    pub(crate) fn print(self, history: &History) -> Result<(), Failure> {
        match self {
            Format::Sarif => ui::json(&export::sarif(history)),
            Format::Github => ui::raw(export::github_annotations(history).as_bytes()),
        }
    }
}
