use std::time::Duration;

use gdd_peer_cards::{Cards, Error, ModelSize, Prompt, Settings};
use gdd_tandem::{Derivation, Trigger};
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
        let trigger = match (self.auto, self.print_prompt) {
            (false, _) => Trigger::Now,
            (true, false) => Trigger::IfDue,
            (true, true) => Trigger::IfDueUnclaimed,
        };
        let warn = |warning: &str| ui::warn(warning);
        let run = match Derivation::prepare(&context.project, &settings, trigger, warn) {
            Ok(run) => run,
            Err(gdd_tandem::Error::NotDue { reason, .. }) => {
                return not_run(context, "skipped", &reason);
            }
            Err(gdd_tandem::Error::Cards(error)) => return no_prompt(context, error),
            Err(error) => return Err(error.into()),
        };
        let mut facts = json!({});
        if let Some(reason) = run.reason() {
            facts["reason"] = reason.into();
        }
        facts["skipped_lines"] = run.skipped_lines().into();
        let prompt = run.prompt();
        let facts = report::joined(facts, describe(prompt));
        if !self.print_prompt {
            return self.ask(context, cards, &run, facts);
        }
        if context.json {
            let facts = report::joined(facts, json!({"prompt": prompt.text()}));
            report::json("ok", &[], facts)?;
        } else {
            ui::out(prompt.text())?;
        }
        Ok(Exit::Done)
    }

    fn ask(&self, context: &Context, cards: &Cards, run: &Derivation, facts: Value) -> Outcome {
        let deriver = run.deriver(&peers::load(context)?, self.by.as_deref());
        let deriver = deriver.map_err(|error| match self.by {
            Some(_) => Failure::from(error),
            None => Failure::from(error).hint("or give `gdd cards derive --print-prompt` to any model, and its reply to `gdd cards apply --from FILE`"),
        })?;
        let peer = deriver.peer().to_string();
        context.prepare_state();
        let (reply, answer) = {
            let spinner = ui::Spinner::new();
            let tokens = run.prompt().estimated_tokens();
            spinner.doing(format!(
                "Asking {} (about {tokens} tokens)",
                ui::safe(&peer)
            ));
            peers::run(async { Ok(deriver.ask(self.timeout).await) })?
                .map_err(|error| peers::failure(&error))?
        };
        answer.warnings().iter().for_each(ui::warn);
        if answer.is_truncated() {
            ui::warn(format!(
                "{peer} ran out of room, so its reply is incomplete"
            ));
        }

        let outcome = run.merge(&reply, &self.merge.options().preview(!self.apply))?;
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
                let facts = json!({"used": used, "budget": budget});
                report::json("budget-exceeded", &[], facts)?;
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
