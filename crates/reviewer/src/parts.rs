//! Lays a proposal out for a reviewer, in as many parts as it takes.

use std::collections::VecDeque;
use std::fmt::Write;

use gdd_diff::{Change, FileChange, Hunk, LineKind};
use gdd_files::screen::mask_secrets;

use crate::prompt::{Contents, Prompt, clip, shortened};
use crate::secrets;
use crate::skip::{self, Skipped};

/// Lines shown around each change when everything fits in one part, and otherwise.
const WIDE_CONTEXT: usize = 30;
const NARROW_CONTEXT: usize = 6;

/// The least room that a prompt can be made for.
pub const LEAST_ROOM: usize = 6000;
/// A change that takes more calls than this goes to a person, rather than draining a quota.
pub const MOST_PARTS: usize = 40;
/// Room that the instructions and a reminder take.
const FRAME: usize = 3200;

/// What is to be reviewed, and what is known of it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Subject<'a> {
    /// What the change is for, in a line.
    pub intent: &'a str,
    /// The change. A plan has none.
    pub change: Option<&'a Change>,
    /// The explanation, or the plan itself.
    pub description: &'a str,
    /// The round, from 1.
    pub round: u32,
    /// What the user cares about.
    pub guidance: &'a str,
    /// The verdicts, findings and messages so far, oldest first.
    pub thread: Vec<String>,
}

impl<'a> Subject<'a> {
    /// A first round, with no description.
    pub fn new(intent: &'a str, change: Option<&'a Change>) -> Subject<'a> {
        Subject {
            intent,
            change,
            round: 1,
            ..Subject::default()
        }
    }
}

/// A file, or a long description: a title and its numbered lines.
#[derive(Debug, Clone)]
struct Section {
    title: String,
    lines: VecDeque<String>,
}

impl Section {
    fn size(&self) -> usize {
        self.title.len() + self.lines.iter().map(String::len).sum::<usize>()
    }
}

/// All that there is to show of one proposal, with its secrets masked. Parts are taken from its front.
#[derive(Debug, Clone)]
pub struct Parts {
    round: u32,
    intent: String,
    guidance: String,
    description: String,
    thread: Vec<String>,
    sections: VecDeque<Section>,
    has_diff: bool,
    parts_taken: usize,
    skipped: Vec<Skipped>,
}

impl Parts {
    /// Lays the subject out for a reviewer who can read `room` bytes at once.
    pub fn new(subject: &Subject<'_>, is_excluded: &dyn Fn(&str) -> bool, room: usize) -> Parts {
        let change = subject.change;
        let masked = |text: &str| mask_secrets(text).into_owned();
        // Set in, so that no text can pass for an entry of its own.
        let entry = |text: &String| masked(text).replace('\n', "\n    ");
        let mut parts = Parts {
            round: subject.round,
            intent: masked(subject.intent),
            guidance: masked(subject.guidance),
            description: masked(subject.description),
            thread: subject.thread.iter().map(entry).collect(),
            sections: VecDeque::new(),
            has_diff: change.is_some(),
            parts_taken: 0,
            skipped: Vec::new(),
        };
        if let Some(change) = change {
            parts.add_files(change, is_excluded, WIDE_CONTEXT);
            if parts.parts_needed(room) > 1 {
                parts.add_files(change, is_excluded, NARROW_CONTEXT);
            }
        }
        // A plan is itself what is judged, and a long description must not crowd out the diff.
        let is_long = parts.description.len() > share(room) && !parts.is_empty();
        if change.is_none() || is_long {
            let text = std::mem::take(&mut parts.description);
            let title = if change.is_none() {
                "The plan"
            } else {
                "The description"
            };
            parts.sections.push_front(numbered(title, &text));
        }
        parts
    }

    fn add_files(&mut self, change: &Change, is_excluded: &dyn Fn(&str) -> bool, context: usize) {
        self.sections.clear();
        self.skipped.clear();
        if change.files.is_empty() {
            self.sections.push_back(numbered(
                "The diff, which does not parse",
                &mask_secrets(&String::from_utf8_lossy(&change.text)),
            ));
        }
        let from_text = if change.files.iter().all(FileChange::is_known) {
            Vec::new()
        } else {
            change.hunks()
        };
        for (index, file) in change.files.iter().enumerate() {
            let written = from_text.get(index).filter(|_| !file.is_known());
            match skip::reason(file, is_excluded) {
                Some(reason) => self.skipped.push(Skipped::new(&file.path, reason)),
                None => {
                    let mut hunks = written.cloned().unwrap_or_else(|| file.hunks(context));
                    secrets::mask_hunks(file, &mut hunks);
                    self.sections.push_back(section(file, &hunks));
                }
            }
        }
    }

    /// The files that no prompt shows.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// Whether nothing is left to show.
    pub fn is_empty(&self) -> bool {
        self.sections.is_empty()
    }

    /// How many more parts there will be. It stops counting just past [`MOST_PARTS`].
    pub fn parts_needed(&self, room: usize) -> usize {
        let space = self.space(room, &self.preamble(room));
        let size: usize = self.sections.iter().map(Section::size).sum();
        if size > space.saturating_mul(MOST_PARTS) {
            return MOST_PARTS + 1;
        }
        let mut rest = self.clone();
        let parts = std::iter::from_fn(|| (!rest.is_empty()).then(|| rest.take(space)));
        parts.take(MOST_PARTS + 1).count()
    }

    /// Whether the next prompt shows all of a diff, so that a reviewer could rewrite it.
    pub fn invites_patch(&self, room: usize) -> bool {
        self.has_diff
            && self.skipped.is_empty()
            && self.parts_taken == 0
            && self.parts_needed(room) == 1
    }

    fn space(&self, room: usize, preamble: &str) -> usize {
        let taken = FRAME + preamble.len() + self.guidance.len().min(share(room));
        room.saturating_sub(taken).max(LEAST_ROOM / 6)
    }

    /// Takes as much as fits in `room`. What does not fit stays for the next part.
    pub fn next_prompt(&mut self, room: usize) -> Prompt {
        let (preamble, invites_patch) = (self.preamble(room), self.invites_patch(room));
        let body = self.take(self.space(room, &preamble));
        self.parts_taken += 1;
        let is_whole = self.parts_taken == 1 && self.is_empty();
        let contents = Contents {
            notes: &shortened(self.guidance.trim(), share(room)),
            part: (!is_whole).then_some(self.parts_taken),
            data: &(preamble + &body),
            has_diff: self.has_diff,
            invites_patch,
        };
        Prompt::new(&contents, room)
    }

    /// What every part begins with. Where it is shortened, it says so.
    fn preamble(&self, room: usize) -> String {
        let mut text = format!(
            "Intent: {}\nRound: {}\n",
            shortened(&self.intent, share(room)),
            self.round
        );
        if !self.description.trim().is_empty() {
            let _ = writeln!(
                text,
                "\nDescription:\n{}",
                shortened(self.description.trim_end(), share(room))
            );
        }
        if !self.skipped.is_empty() {
            let names: Vec<String> = self
                .skipped
                .iter()
                .map(|it| format!("{:?} ({})", it.path, it.reason))
                .collect();
            let _ = writeln!(
                text,
                "\nAlso changed, but not yours to judge: {}",
                shortened(&names.join(", "), share(room) / 2)
            );
        }
        // The latest entries matter most.
        let mut left = share(room) * 2;
        let mut kept: Vec<String> = Vec::new();
        for entry in self.thread.iter().rev() {
            if left < 100 {
                kept.push("(earlier entries are left out for lack of room)".to_owned());
                break;
            }
            kept.push(shortened(entry, left.min(share(room))));
            left = left.saturating_sub(entry.len().min(share(room)));
        }
        if !kept.is_empty() {
            kept.reverse();
            let _ = writeln!(text, "\nThe review so far:\n{}", kept.join("\n"));
        }
        text
    }

    fn take(&mut self, space: usize) -> String {
        let mut body = String::new();
        while let Some(section) = self.sections.front_mut() {
            let size = section.size();
            // A file that fits in a part of its own is not split.
            let fits_here = body.len() + size <= space;
            if !body.is_empty() && !fits_here && (size <= space || body.len() > space / 2) {
                break;
            }
            let _ = writeln!(body, "\n=== {}", section.title);
            let start = body.len();
            while let Some(line) = section.lines.pop_front() {
                if body.len() + line.len() <= space {
                    body.push_str(&line);
                    continue;
                }
                // A line that is longer than a part goes on in the next one.
                let head = if body.len() == start {
                    clip(&line, space / 2)
                } else {
                    ""
                };
                let rest = line.get(head.len()..).unwrap_or_default();
                if !head.is_empty() {
                    let _ = writeln!(
                        body,
                        "{head}{}",
                        if rest.is_empty() {
                            ""
                        } else {
                            " (the line goes on)"
                        }
                    );
                }
                if !rest.is_empty() {
                    // Set in, so that the rest of a line cannot pass for a file's title.
                    let lead = if head.is_empty() { "" } else { "  ...  " };
                    section.lines.push_front(format!("{lead}{rest}"));
                }
                if !section.title.ends_with(CONTINUED) {
                    section.title.push_str(CONTINUED);
                }
                break;
            }
            if !section.lines.is_empty() {
                break;
            }
            self.sections.pop_front();
        }
        body
    }
}

const CONTINUED: &str = ", continued";

/// The room for each thing that is not the change itself.
fn share(room: usize) -> usize {
    room / 12
}

fn numbered(title: &str, text: &str) -> Section {
    let lines = text
        .lines()
        .zip(1..)
        .map(|(line, number)| format!("{number:>5}  {line}\n"));
    Section {
        title: title.to_owned(),
        lines: lines.collect(),
    }
}

fn section(file: &FileChange, hunks: &[Hunk]) -> Section {
    let mut title = format!("{:?}: {}", file.path, file.operation.as_str());
    if let Some(from) = &file.old_path {
        let _ = write!(title, " from {from:?}");
    }
    match [&file.before, &file.after].map(|blob| blob.as_ref().map(|blob| blob.mode.as_str())) {
        [Some(old), Some(new)] if old != new => _ = write!(title, ", mode {old} to {new}"),
        [_, Some(mode)] if mode != "100644" => _ = write!(title, ", mode {mode}"),
        _ => {}
    }
    let mut lines = VecDeque::new();
    for hunk in hunks {
        lines.push_back(format!("@@ -{} +{} @@\n", hunk.old_start, hunk.new_start));
        lines.extend(hunk.lines.iter().map(|line| {
            let sign = match line.kind {
                LineKind::Added => '+',
                LineKind::Removed => '-',
                _ => ' ',
            };
            let number = line
                .new
                .map(|number| number.to_string())
                .unwrap_or_default();
            let ending = if line.text.ends_with(b"\n") {
                ""
            } else {
                "\n       (no newline at the end of the file)\n"
            };
            format!(
                "{number:>5} {sign}{}{ending}",
                String::from_utf8_lossy(&line.text)
            )
        }));
    }
    Section { title, lines }
}
