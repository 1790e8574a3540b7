use gdd_peer_cards::{Cards, Learning};
use gdd_tandem::caller;
use jiff::Timestamp;
use serde_json::json;

use super::report;
use crate::context::{Context, text_argument};
use crate::failure::Exit;
use crate::reviewing::agent_of_shell;
use crate::{Outcome, ui};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// What was learned (`-` for stdin)
    insight: String,

    /// Its kind, such as anti-pattern or autonomy-verdict [default: convention]
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,

    /// What it is about, in a few words
    #[arg(long, value_name = "TEXT")]
    subject: Option<String>,

    /// What was observed
    #[arg(long, value_name = "TEXT")]
    evidence: Option<String>,

    /// From 0 to 1; the most confident learnings reach the model [default: 0.9]
    #[arg(long, value_name = "N")]
    confidence: Option<f64>,

    /// Stop showing it to the model after this many days [default: 90]
    #[arg(long, value_name = "DAYS")]
    expires_in: Option<u32>,

    /// Record it under this id, unless that is recorded already
    #[arg(long)]
    id: Option<String>,
}

impl Args {
    pub(super) fn run(self, context: &Context, cards: &Cards) -> Outcome {
        let insight = text_argument(&self.insight, 1)?;
        let mut learning = match self.id {
            Some(id) => Learning::with_id(id, insight),
            None => Learning::new(insight),
        };
        learning = self.kind.into_iter().fold(learning, Learning::kind);
        learning = self.subject.into_iter().fold(learning, Learning::subject);
        learning = self.evidence.into_iter().fold(learning, Learning::evidence);
        learning = self
            .confidence
            .into_iter()
            .fold(learning, Learning::confidence);
        learning = self
            .expires_in
            .into_iter()
            .fold(learning, Learning::lifetime_days);

        let agent = agent_of_shell();
        let learning = caller::attribute(learning, agent);

        context.prepare_state();
        let recorded = cards.record_learning(&learning, Timestamp::now())?;
        let id = learning.id();
        if context.json {
            report::json("ok", &[], json!({"id": id, "recorded": recorded}))?;
        } else if recorded {
            ui::out(format!("Recorded {}", ui::safe(id)))?;
            if agent.is_none() {
                ui::hint(
                    "reviewers are shown it from now on; `gdd cards derive` puts it in a card",
                );
            } else {
                ui::hint("`gdd cards derive` turns learnings into guidance");
            }
        } else {
            ui::out(format!(
                "{} is recorded already, and stays as it was",
                ui::safe(id)
            ))?;
        }
        Ok(Exit::Done)
    }
}
