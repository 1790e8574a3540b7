//! `gdd cards forget`: remove a learning.

use gdd_peer_cards::Cards;
use serde_json::{Value, json};

use super::report;
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::{Outcome, ui};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The learning's id, or the start of it
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: String,
}

impl Args {
    pub(super) fn run(self, context: &Context, cards: &Cards) -> Outcome {
        let ids = cards.learning_ids(&self.id)?;
        if ids.len() != 1 {
            let problem = match ids.len() {
                0 => format!("no learning has the id {}", self.id),
                count => format!("{count} learnings have an id that starts with {}", self.id),
            };
            return Err(Failure::new(problem).hint("`gdd cards` shows each learning's id"));
        }
        let forgotten = cards.forget(&ids)?;
        if context.json {
            report::json("ok", &[], json!({"forgotten": forgotten}))?;
            return Ok(Exit::Done);
        }
        for row in &forgotten {
            let text = |key: &str| row.get(key).and_then(Value::as_str).unwrap_or_default();
            ui::out(ui::one_line(
                &format!("Forgot {}: {}", text("id"), text("insight")),
                400,
            ))?;
        }
        if cards.guidance().is_ok_and(|guidance| !guidance.is_empty()) {
            ui::hint(
                "a card that was derived from it stays as it is; `gdd cards derive` makes it again",
            );
        }
        Ok(Exit::Done)
    }
}
