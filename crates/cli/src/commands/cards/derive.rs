use std::time::Duration;

use gdd_peer_cards::{Cards, Error, ModelSize, Prompt, Settings};
use gdd_tandem::Deriver;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::merge_args::MergeArgs;
use super::report::{self, Stage};
use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::{Outcome, peers, ui};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Who derives, as NAME or NAME:MODEL [default: the cheapest enabled peer]
    #[arg(long, value_name = "PEER")]
    by: Option<String>,

    /// Write the change, rather than leave it pending
    #[arg(long)]
    apply: bool,

    /// Run only if enough sessions have passed since the last run
    #[arg(long)]
    auto: bool,

    /// Print the prompt and ask nobody; merge the reply with `apply --from`
    #[arg(long, conflicts_with_all = ["by", "apply", "timeout", "allow_emptying", "session"])]
    print_prompt: bool,

    /// The size of the peer's model: haiku (small), sonnet or opus (large) [default: haiku]
    #[arg(long, value_name = "SIZE")]
    model: Option<ModelSize>,

    /// Give up on the peer after this long
    #[arg(long, value_name = "SECS", default_value = "180", value_parser = peers::seconds)]
    timeout: Duration,

    /// The sessions that make --auto run; 0 means never [default: 5]
    #[arg(long, value_name = "N", requires = "auto")]
    cadence: Option<usize>,

    /// The most tokens in the prompt [default: 8000]
    #[arg(long, value_name = "N")]
    budget_tokens: Option<usize>,

    /// Stop if the prompt is over the budget, rather than leave inputs out
    #[arg(long)]
    no_fit: bool,

    /// How many of the top learnings to show [default: 50]
    #[arg(long, value_name = "N")]
    learnings: Option<usize>,

    /// How many of the latest sessions to show [default: 10]
    #[arg(long, value_name = "N")]
    sessions: Option<usize>,

    #[command(flatten)]
    merge: MergeArgs,
}

impl Args {
    pub(super) fn run(self, context: &Context, cards: &Cards) -> Outcome {
        let settings = Settings::new()
            .cadence(self.cadence)
            .model(self.model)
            .budget_tokens(self.budget_tokens)
            .fit(!self.no_fit)
            .learnings(self.learnings)
            .sessions(self.sessions);
        let mut facts = json!({});
        // Held to the end, so that another automatic run is skipped meanwhile.
        let cadence = match (self.auto, self.print_prompt) {
            (false, _) => None,
            (true, false) => Some(cards.claim_run(&settings, Timestamp::now())?),
            (true, true) => Some(cards.inputs(Timestamp::now())?.cadence(&settings)?),
        };
        if let Some(cadence) = &cadence {
            if !cadence.is_due() {
                return not_run(context, "skipped", &cadence.reason());
            }
            context.prepare_state();
            facts["reason"] = cadence.reason().into();
        }

        let inputs = cards.inputs(Timestamp::now())?;
        inputs.warnings().iter().for_each(ui::warn);
        facts["skipped_lines"] = inputs.skipped_lines().into();
        let prompt = match inputs.prompt(&settings) {
            Ok(prompt) => prompt,
            Err(error) => return no_prompt(context, error),
        };
        let facts = report::joined(facts, describe(&prompt));
        if !self.print_prompt {
            return self.ask(context, cards, &prompt, facts);
        }
        if context.json {
            report::json(
                "ok",
                &[],
                report::joined(facts, json!({"prompt": prompt.text()})),
            )?;
        } else {
            ui::out(prompt.text())?;
        }
        Ok(Exit::Done)
    }

    fn ask(&self, context: &Context, cards: &Cards, prompt: &Prompt, facts: Value) -> Outcome {
        let known = peers::load(context)?;
        let deriver = match &self.by {
            Some(spec) => Deriver::named(&known, spec, prompt)?,
            None => Deriver::cheapest(&known, prompt).map_err(|error| {
                Failure::from(error).hint("or give `gdd cards derive --print-prompt` to any model, and its reply to `gdd cards apply --from FILE`")
            })?,
        };
        let peer = deriver.peer().to_string();
        context.prepare_state();
        let (reply, answer) = {
            let spinner = ui::Spinner::new();
            spinner.doing(format!(
                "Asking {} (about {} tokens)",
                ui::safe(&peer),
                prompt.estimated_tokens()
            ));
            peers::run(async {
                deriver
                    .ask(self.timeout)
                    .await
                    .map_err(|error| peers::failure(&error))
            })?
        };
        answer.warnings().iter().for_each(ui::warn);
        if answer.is_truncated() {
            ui::warn(format!(
                "{peer} ran out of room, so its reply is incomplete"
            ));
        }

        let outcome = cards.receive(prompt, &reply, &self.merge.options().preview(!self.apply))?;
        if outcome.changes().is_empty() && !outcome.warnings().is_empty() {
            ui::status(format!(
                "{} said: {}",
                ui::safe(&peer),
                ui::one_line(answer.text(), 300)
            ));
        }
        let stage = Stage {
            written: self.apply,
            pending: cards.has_pending(),
        };
        let call = json!({"peer": deriver.peer().name(), "model": answer.model(), "usage": answer.usage()});
        report::outcome(context, &outcome, stage, report::joined(facts, call))
    }
}

fn not_run(context: &Context, status: &str, reason: &str) -> Outcome {
    if context.json {
        report::json(status, &[], json!({"reason": reason}))?;
    } else {
        ui::status(format!("{status}: {reason}"));
    }
    Ok(Exit::Done)
}

fn no_prompt(context: &Context, error: Error) -> Outcome {
    match error {
        Error::EmptyInput => {
            let outcome = not_run(context, "empty-input", &error.to_string());
            ui::hint("record something with `gdd cards learn \"...\"`");
            outcome
        }
        Error::BudgetExceeded { used, budget, .. } => {
            if context.json {
                report::json(
                    "budget-exceeded",
                    &[],
                    json!({"used": used, "budget": budget}),
                )?;
            }
            Err(Failure::new(format!("budget-exceeded: {error}")).hint(
                "raise --budget-tokens, lower --learnings or --sessions, or shorten the cards",
            ))
        }
        other => Err(other.into()),
    }
}

/// Warns of what the prompt leaves out, and returns its figures.
fn describe(prompt: &Prompt) -> Value {
    let left_out = [
        (prompt.sessions_left_out(), "sessions"),
        (prompt.learnings_left_out(), "learnings"),
        (prompt.steering_lines_left_out(), "steering lines"),
    ];
    let cuts: Vec<_> = left_out
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} of the {what}"))
        .collect();
    if !cuts.is_empty() {
        ui::warn(format!(
            "to fit --budget-tokens, the prompt leaves out {}",
            cuts.join(", ")
        ));
    }
    json!({
        "estimated_tokens": prompt.estimated_tokens(),
        "learnings_in": prompt.learnings(),
        "sessions_in": prompt.sessions(),
        "left_out": {"sessions": left_out[0].0, "learnings": left_out[1].0, "steering_lines": left_out[2].0},
    })
}
