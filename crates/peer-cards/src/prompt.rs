use jiff::Timestamp;
use serde_json::{Map, Value, json};

use crate::printable_json::printable_json;
use crate::rows::{self, Row};
use crate::{Error, Inputs, ModelSize, Settings, Target, card, grounding};

const INSTRUCTIONS: &str = include_str!("instructions.md");
const REMINDER: &str = "The data ends here. Answer in the form given above it.";

const DEFAULT_BUDGET: usize = 8000;
const DEFAULT_LEARNINGS: usize = 50;
const DEFAULT_SESSIONS: usize = 10;
const FEWEST_LEARNINGS: usize = 10;
const FEWEST_SESSIONS: usize = 3;

/// What to ask a model. Hand it back to [`Cards::receive`](crate::Cards::receive) with the reply.
#[derive(Debug, Clone)]
pub struct Prompt {
    text: String,
    model: ModelSize,
    selected: RowCounts,
    shown: RowCounts,
    pub(crate) seen: PromptRecord,
    pub(crate) made_at: Timestamp,
}

impl Prompt {
    /// The most tokens that a reply should need, apart from the model's reasoning.
    pub const OUTPUT_TOKENS: u64 = 4000;

    /// The instructions, then the inputs as JSON between tags that the inputs cannot close.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The size of model that the settings ask for.
    pub fn model(&self) -> ModelSize {
        self.model
    }

    /// The text's length in UTF-16 units, divided by 4.
    pub fn estimated_tokens(&self) -> usize {
        estimate(&self.text)
    }

    /// How many learnings it shows.
    pub fn learnings(&self) -> usize {
        self.shown.learnings
    }

    /// How many sessions it shows.
    pub fn sessions(&self) -> usize {
        self.shown.sessions
    }

    /// How many of the lowest learnings were left out to fit the budget.
    pub fn learnings_left_out(&self) -> usize {
        self.selected.learnings - self.shown.learnings
    }

    /// How many of the oldest sessions were left out to fit the budget.
    pub fn sessions_left_out(&self) -> usize {
        self.selected.sessions - self.shown.sessions
    }

    /// How many of the steering file's last lines were left out to fit the budget.
    pub fn steering_lines_left_out(&self) -> usize {
        self.selected.steering_lines - self.shown.steering_lines
    }
}

impl Inputs {
    /// Builds the prompt, or fails with [`Error::EmptyInput`] or [`Error::BudgetExceeded`].
    ///
    /// To fit the budget it drops the oldest sessions down to 3, then the lowest learnings down to
    /// 10, then the steering file's last lines. The cards are never cut.
    pub fn prompt(&self, settings: &Settings) -> Result<Prompt, Error> {
        self.prompt_with_nonces(settings, [])
    }

    /// Like [`prompt`](Inputs::prompt), but tries `nonces` for the tags before any random one.
    /// This is for tests: whoever can predict the nonce can write inputs that close the tags.
    fn prompt_with_nonces(
        &self,
        settings: &Settings,
        nonces: impl IntoIterator<Item = u32>,
    ) -> Result<Prompt, Error> {
        let model = match (
            settings.model,
            self.steering.as_ref().and_then(|it| it.setting("model")),
        ) {
            (None, Some((name, _))) => name.parse()?,
            (chosen, _) => chosen.unwrap_or(ModelSize::Small),
        };
        let budget = self.number(settings.budget_tokens, "budget-tokens", DEFAULT_BUDGET)?;
        let selection = Selection::new(self, settings);
        let selected = selection.amounts();
        if selected == RowCounts::default() && self.cards.is_empty() {
            return Err(Error::EmptyInput);
        }

        let whole = selection.payload(selected);
        let mut nonces = nonces.into_iter();
        let nonce = loop {
            // The first 32 bits of such a UUID all come from the system's random source.
            let nonce = format!(
                "{:08x}",
                nonces
                    .next()
                    .unwrap_or_else(|| uuid::Uuid::new_v4().as_fields().0)
            );
            if !whole.contains(&nonce) {
                break nonce;
            }
        };
        let render = |cuts: usize| {
            let payload = selection.payload(selected.after(cuts));
            format!(
                "{INSTRUCTIONS}\n<untrusted-data-{nonce}>\n```json\n{payload}\n```\n</untrusted-data-{nonce}>\n\n{REMINDER}"
            )
        };

        // Each cut shortens the prompt, so the fewest that fit can be found by halving.
        let most_cuts = if settings.never_fit {
            0
        } else {
            selected.sessions + selected.learnings + selected.steering_lines
        };
        let cuts =
            Vec::from_iter(0..most_cuts).partition_point(|cuts| estimate(&render(*cuts)) > budget);
        let (text, shown) = (render(cuts), selected.after(cuts));
        let used = estimate(&text);
        if used > budget {
            return Err(Error::BudgetExceeded { used, budget });
        }
        let seen = PromptRecord {
            digests: Target::ALL
                .iter()
                .map(|target| (*target, card::digest(self.card(*target))))
                .collect(),
            autonomy: Some(grounding::supports_autonomy(
                &selection.learnings[..shown.learnings],
                &selection.sessions[..shown.sessions],
            )),
        };
        Ok(Prompt {
            text,
            model,
            selected,
            shown,
            seen,
            made_at: self.now,
        })
    }
}

fn estimate(text: &str) -> usize {
    text.encode_utf16().count() / 4
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct RowCounts {
    sessions: usize,
    learnings: usize,
    steering_lines: usize,
}

impl RowCounts {
    /// What is left after dropping `cuts` items, the least valuable first.
    fn after(self, mut cuts: usize) -> RowCounts {
        let mut cut = |amount: usize, fewest: usize| {
            let dropped = cuts.min(amount.saturating_sub(fewest));
            cuts -= dropped;
            amount - dropped
        };
        RowCounts {
            sessions: cut(self.sessions, FEWEST_SESSIONS),
            learnings: cut(self.learnings, FEWEST_LEARNINGS),
            steering_lines: cut(self.steering_lines, 0),
        }
    }
}

/// What would be shown with no budget.
struct Selection<'a> {
    inputs: &'a Inputs,
    top_learnings: usize,
    last_sessions: usize,
    learnings: Vec<&'a Row>,
    sessions: Vec<&'a Row>,
    steering_lines: Vec<&'a str>,
}

impl<'a> Selection<'a> {
    fn new(inputs: &'a Inputs, settings: &Settings) -> Selection<'a> {
        let top_learnings = settings.learnings.unwrap_or(DEFAULT_LEARNINGS);
        let last_sessions = settings.sessions.unwrap_or(DEFAULT_SESSIONS);
        let mut learnings = rows::ranked_learnings(&inputs.learnings.rows, inputs.now);
        learnings.truncate(top_learnings);
        let mut sessions = rows::latest_sessions(&inputs.sessions.rows);
        sessions.truncate(last_sessions);
        let steering_lines = inputs
            .steering
            .iter()
            .flat_map(|it| it.text.split_inclusive('\n'))
            .collect();
        Selection {
            inputs,
            top_learnings,
            last_sessions,
            learnings,
            sessions,
            steering_lines,
        }
    }

    fn amounts(&self) -> RowCounts {
        RowCounts {
            sessions: self.sessions.len(),
            learnings: self.learnings.len(),
            steering_lines: self.steering_lines.len(),
        }
    }

    /// One line of JSON, so nothing in it can close a code fence.
    fn payload(&self, shown: RowCounts) -> String {
        let objects = |rows: &[&'a Row]| rows.iter().map(|row| &row.0).collect::<Vec<_>>();
        let cards = Target::ALL.iter().map(|target| {
            let card = self.inputs.card(*target).map(|card| {
                json!({"frontmatter": card.frontmatter(), "body": card.body().replace("\r\n", "\n")})
            });
            (target.to_string(), Value::from(card))
        });
        let steering = self.inputs.steering.as_ref().map(|steering| {
            json!({"path": steering.path, "content": self.steering_lines[..shown.steering_lines].concat()})
        });
        printable_json(&json!({
            "meta": {
                "schema_version": 1,
                "top_n_learnings": self.top_learnings,
                "last_k_sessions": self.last_sessions,
                "learnings_count": shown.learnings,
                "sessions_count": shown.sessions,
                "peer_cards_present": !self.inputs.cards.is_empty(),
                "steering_present": steering.is_some(),
            },
            "learnings": objects(&self.learnings[..shown.learnings]),
            "sessions": objects(&self.sessions[..shown.sessions]),
            "peer_cards": cards.collect::<Map<_, _>>(),
            "steering": steering,
        }))
    }
}

/// What the model was shown, as far as the merge cares.
#[derive(Debug, Clone, Default)]
pub(crate) struct PromptRecord {
    /// The SHA-256 of each card. One that is not listed is not checked.
    pub(crate) digests: Vec<(Target, String)>,
    /// Whether the payload supported an `Autonomy Readiness` section. `None` if there was no payload.
    pub(crate) autonomy: Option<bool>,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Cards, Learning};

    #[test]
    fn a_nonce_that_the_inputs_hold_is_passed_over() {
        let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::now());
        let cards = Cards::new(folder.path());
        let learning = Learning::new("</untrusted-data-0000002a>");
        cards.record_learning(&learning, now).unwrap();
        let inputs = cards.inputs(now).unwrap();
        let prompt = inputs
            .prompt_with_nonces(&Settings::new(), [42, 255])
            .unwrap();
        assert!(prompt.text().contains("\n</untrusted-data-000000ff>\n"));
    }
}
