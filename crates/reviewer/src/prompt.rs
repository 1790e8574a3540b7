//! One request to a model: gdd's instructions, from `prompts/`, with the change fenced off as data.

use std::sync::Arc;

use gdd_diff::sha256;
use gdd_files::screen::{holds_mask, mask_secrets};

use crate::background::Background;
use crate::look::{Look, MOST_LOOKS, MOST_REQUESTS, Searchable, Viewer};
use crate::room::{self, REMINDER};
use crate::skip::Skipped;

/// The shape of the answer. It is not JSON, so that echoing it is no verdict.
pub(crate) const FORMAT: &str = include_str!("prompts/answer_shape.md").trim_ascii_end();
pub(crate) const MASKS: &str = include_str!("prompts/masks.md").trim_ascii_end();

/// Room that a reminder's own words take, and how much of the first answer it quotes.
const REMINDER_WORDS: usize = 500;
const LEAST_QUOTE: usize = 200;
const MOST_QUOTE: usize = 16_000;
/// Room that the words around a look's answer take, and the bounds on that answer.
const LOOK_WORDS: usize = 500;
const LEAST_ANSWER: usize = 400;
const MOST_ANSWER: usize = 24_000;

/// What a prompt asks for.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Task {
    Review { invites_patch: bool },
    Check,
    Question,
}

/// One request for a verdict on a change or a part of it, or for a check of warnings.
#[derive(Debug, Clone)]
pub struct Prompt {
    material: String,
    text: String,
    /// The answers to looks: as they are shown, and without their line numbers.
    looked_at: Vec<String>,
    looks_left: usize,
    skipped: Arc<[Skipped]>,
    room: usize,
}

impl Prompt {
    /// What never varies comes first, so that a vendor's cache can keep it.
    pub(crate) fn new(
        task: Task,
        background: &Background,
        material: String,
        room: usize,
    ) -> Prompt {
        let may_look =
            background.may_look && room::for_looks(room) > 0 && !matches!(task, Task::Question);
        let (kind, state, review) = if background.has_diff {
            (
                "change",
                " as they are after the change",
                include_str!("prompts/review.md"),
            )
        } else {
            ("plan", "", include_str!("prompts/plan.md"))
        };
        let (mut instructions, beside, mut closing) = match task {
            Task::Review { .. } => (
                vec![review, include_str!("prompts/answer.md")],
                "give the verdict cannot_review",
                vec![
                    background
                        .has_thread()
                        .then_some(include_str!("prompts/thread.md")),
                    (!background.open_findings.is_empty())
                        .then_some(include_str!("prompts/earlier.md")),
                ],
            ),
            Task::Check => (
                vec![include_str!("prompts/check.md")],
                "leave checks empty",
                vec![],
            ),
            Task::Question => (vec![include_str!("prompts/question.md")], "", vec![]),
        };
        instructions.extend(may_look.then_some(include_str!("prompts/look.md")));
        if let Task::Review {
            invites_patch: true,
        } = task
        {
            closing.push(Some(include_str!("prompts/patch.md")));
        }
        closing.push(Some("Now answer with the one JSON object."));
        let values = [
            ("kind", kind),
            ("state", state),
            ("beside", beside),
            ("shape", FORMAT),
            ("times", &MOST_LOOKS.to_string()),
            ("requests", &MOST_REQUESTS.to_string()),
        ];
        let instructions: Vec<String> = instructions
            .iter()
            .map(|text| fill(text, &values))
            .collect();
        let closing: String = closing.into_iter().flatten().collect();
        Prompt {
            text: format!("{}\n\n{material}\n\n{closing}", instructions.join("\n\n")),
            material,
            looked_at: Vec::new(),
            looks_left: if may_look { MOST_LOOKS } else { 0 },
            skipped: Arc::clone(&background.skipped),
            room,
        }
    }

    /// How many more bytes of the change would fit, leaving room for looks and a reminder.
    pub(crate) fn spare(&self) -> usize {
        let for_looks = if self.may_look() {
            room::for_looks(self.room)
        } else {
            0
        };
        (self.room).saturating_sub(self.text.len() + for_looks + REMINDER)
    }

    /// The change, its intent and its history, fenced as untrusted data, with the project's rules
    /// and the user's guidance. It asks for no particular answer.
    pub fn material(&self) -> &str {
        &self.material
    }

    /// The material with instructions that ask for an answer in JSON.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// All the untrusted text in the prompt; a verdict in there is not the reviewer's own. What a
    /// look showed is also given without line numbers, so that JSON on several lines can be known.
    pub fn shown(&self) -> Vec<&str> {
        let texts = std::iter::once(&self.material).chain(&self.looked_at);
        texts.map(String::as_str).collect()
    }

    /// Whether the reviewer may still ask to see more.
    pub fn may_look(&self) -> bool {
        self.looks_left > 0
    }

    /// The same prompt, followed by what the reviewer asked to see of `tree`. After [`MOST_LOOKS`]
    /// answers, or sooner if the room is used up, it tells the reviewer to conclude.
    pub fn with_look(
        &self,
        looks: &[Look],
        tree: &dyn Searchable,
        is_excluded: &dyn Fn(&str) -> bool,
    ) -> Prompt {
        let free = |text: &str| self.room.saturating_sub(text.len() + REMINDER + LOOK_WORDS);
        let mut next = self.clone();
        if self.may_look() {
            let viewer = Viewer {
                tree,
                is_excluded,
                skipped: &self.skipped,
            };
            // Most reviewers look once, so an answer may take most of what is free.
            let kept = if self.looks_left > 1 {
                free(&self.text) / 4
            } else {
                0
            };
            let most = (free(&self.text) - kept).clamp(LEAST_ANSWER, MOST_ANSWER);
            let answer = viewer.answer(looks, most);
            if holds_mask(answer.text.as_bytes()) && !self.text.contains(MASKS) {
                next.append(MASKS);
            }
            next.append(&fenced(include_str!("prompts/looked.md"), &answer.text));
            next.looked_at.extend([answer.text, answer.bare]);
            let has_room = free(&next.text) >= LEAST_ANSWER;
            next.looks_left = if has_room { self.looks_left - 1 } else { 0 };
        }
        next.append(&match next.looks_left {
            0 => "You cannot look again. Conclude now, with the one JSON object.".to_owned(),
            left => format!("Answer with the one JSON object, or look again (looks left: {left})."),
        });
        next
    }

    /// The same prompt, with the first answer and what was wrong with it. A call remembers nothing,
    /// and without that answer an objection in plain words would get a fresh throw of the dice.
    pub fn with_reminder(&self, answer: &str, problem: &str) -> Prompt {
        let spare = self
            .room
            .saturating_sub(self.text.len() + REMINDER_WORDS + problem.len());
        let quote = spare.clamp(LEAST_QUOTE, MOST_QUOTE);
        let answer = shortened(&mask_secrets(answer.trim()), quote);
        let answer = fenced(include_str!("prompts/reminder.md"), &answer);
        let mut next = self.clone();
        next.append(&format!(
            "{answer}\nIt could not be used, because {problem}. Keep each fault that it found, \
             unless the user has dismissed it. Answer with the one JSON object and nothing else."
        ));
        next
    }

    fn append(&mut self, paragraph: &str) {
        self.text.push_str("\n\n");
        self.text.push_str(paragraph);
    }
}

/// Puts each value in place of its `{{name}}`. The values themselves are never searched for names.
pub(crate) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.trim_end().split("{{");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (name, rest) in pieces.filter_map(|piece| piece.split_once("}}")) {
        let value = values.iter().find(|(known, _)| *known == name);
        text.extend(value.map(|(_, value)| *value));
        text.push_str(rest);
    }
    text
}

/// Fills a template's `{{text}}`, and its `{{tag}}` with a name that the text cannot hold, since
/// the name comes from the text's hash.
pub(crate) fn fenced(template: &str, text: &str) -> String {
    let text = text.strip_suffix('\n').unwrap_or(text);
    let tag = format!("untrusted-{}", clip(&sha256(text.as_bytes()), 32));
    fill(template, &[("tag", &tag), ("text", text)])
}

/// Fences off text from other parties.
pub(crate) fn data(text: &str) -> String {
    fenced(include_str!("prompts/data.md"), text)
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
