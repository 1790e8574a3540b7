//! One request for a verdict: gdd's instructions, from `prompts/`, with the change fenced off as data.

use gdd_files::screen::{holds_mask, mask_secrets};

/// The shape of the answer. It is not JSON, so that echoing it is no verdict.
pub(crate) const FORMAT: &str = include_str!("prompts/answer_shape.md").trim_ascii_end();

/// Room that a reminder's own words take, and how much of the first answer it quotes.
const REMINDER: usize = 600;
const LEAST_QUOTE: usize = 500;
const MOST_QUOTE: usize = 16_000;

/// One request for a verdict, on a whole change or on a part of it.
#[derive(Debug, Clone)]
pub struct Prompt {
    material: String,
    text: String,
    room: usize,
}

/// What goes into a [`Prompt`].
pub(crate) struct Contents<'a> {
    pub(crate) notes: &'a str,
    /// Which part this is, unless it is the whole.
    pub(crate) part: Option<usize>,
    pub(crate) data: &'a str,
    pub(crate) has_diff: bool,
    pub(crate) invites_patch: bool,
}

impl Prompt {
    pub(crate) fn new(contents: &Contents<'_>, room: usize) -> Prompt {
        let tag = fence();
        let part = contents.part.unwrap_or_default().to_string();
        let values = [
            ("tag", tag.as_str()),
            ("notes", contents.notes),
            ("number", &part),
            ("data", contents.data),
        ];
        let paragraphs = [
            (!contents.notes.is_empty()).then_some(include_str!("prompts/notes.md")),
            contents.part.and(Some(include_str!("prompts/part.md"))),
            holds_mask(contents.data.as_bytes()).then_some(include_str!("prompts/masks.md")),
            Some(include_str!("prompts/data.md")),
        ];
        let paragraphs = paragraphs.into_iter().flatten();
        let paragraphs: Vec<String> = paragraphs.map(|text| fill(text, &values)).collect();
        let material = paragraphs.join("\n\n");

        let kind = if contents.has_diff {
            "code change"
        } else {
            "plan"
        };
        let patch = (contents.invites_patch).then_some(include_str!("prompts/patch.md"));
        let values = [
            ("kind", kind),
            ("material", &material),
            ("shape", FORMAT),
            ("patch", patch.unwrap_or_default()),
        ];
        Prompt {
            text: fill(include_str!("prompts/review.md"), &values),
            material,
            room,
        }
    }

    /// The change, its intent and its history, fenced as untrusted data, with the user's guidance.
    /// It asks for no particular answer.
    pub fn material(&self) -> &str {
        &self.material
    }

    /// The material with instructions that ask for a verdict in JSON.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same prompt, with the first answer and what was wrong with it. A call remembers nothing,
    /// and without that answer an objection in plain words would get a fresh throw of the dice.
    pub fn with_reminder(&self, answer: &str, problem: &str) -> Prompt {
        let spare = self.room.saturating_sub(self.text.len() + REMINDER);
        let quote = spare.clamp(LEAST_QUOTE, MOST_QUOTE);
        let answer = shortened(&mask_secrets(answer.trim()), quote);
        let values = [
            ("prompt", self.text.as_str()),
            ("tag", &fence()),
            ("answer", &answer),
            ("problem", problem),
        ];
        Prompt {
            text: fill(include_str!("prompts/reminder.md"), &values),
            ..self.clone()
        }
    }
}

/// Puts each value in place of its `{{name}}`. The values themselves are never searched for names.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.trim_end().split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (name, rest) in pieces.filter_map(|piece| piece.split_once("}}")) {
        let value = values.iter().find(|(known, _)| *known == name);
        text.extend(value.map(|(_, value)| *value));
        text.push_str(rest);
    }
    text
}

/// A tag's name that the text inside cannot have foreseen.
fn fence() -> String {
    format!("untrusted-{}", uuid::Uuid::new_v4().simple())
}

/// The start of a text, within `most` bytes.
pub fn clip(text: &str, most: usize) -> &str {
    let end = (0..=most.min(text.len())).rfind(|end| text.is_char_boundary(*end));
    text.get(..end.unwrap_or(0)).unwrap_or_default()
}

/// As [`clip`], saying how much is left out.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    let head = clip(text, most);
    match text.len() - head.len() {
        0 => text.to_owned(),
        rest => format!("{head} ({rest} more bytes are left out)"),
    }
}
