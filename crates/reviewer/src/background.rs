//! What every prompt about one proposal says before it shows the change.

use std::collections::HashSet;
use std::fmt::Write;
use std::sync::Arc;

use gdd_files::screen::mask_secrets;

use crate::excerpt::Excerpt;
use crate::prompt::{MASKS, fenced, shortened};
use crate::recheck::OpenFinding;
use crate::room::{self, share};
use crate::rules::{self, Rule};
use crate::skip::Skipped;
use crate::subject::Subject;

/// All that is known of a proposal but its lines, with its secrets masked.
#[derive(Debug, Clone)]
pub(crate) struct Background {
    intent: String,
    round: u32,
    guidance: String,
    rules: Vec<rules::Entry>,
    thread: Vec<String>,
    /// The description and the commit messages, each with its name, unless a part shows them.
    pub(crate) accounts: Vec<(&'static str, String)>,
    pub(crate) open_findings: Vec<OpenFinding>,
    /// Each file that the verdict is about.
    pub(crate) files: Vec<ListedFile>,
    /// The files that the reviewer read in an earlier round, and that are no longer changed.
    pub(crate) dropped: Vec<String>,
    pub(crate) skipped: Arc<[Skipped]>,
    pub(crate) has_diff: bool,
    pub(crate) may_look: bool,
}

/// A changed file, as the list of them has it.
#[derive(Debug, Clone)]
pub(crate) struct ListedFile {
    pub(crate) path: String,
    pub(crate) added: usize,
    pub(crate) removed: usize,
    /// The sign that `prompts/since.md` explains, if the reviewer has read some or all of it.
    pub(crate) read_mark: Option<char>,
}

impl Background {
    /// The background of a subject whose files are yet to be listed.
    pub(crate) fn new(subject: &Subject<'_>, is_excluded: &dyn Fn(&str) -> bool) -> Background {
        let masked = |text: &str| mask_secrets(text.trim()).into_owned();
        // Later lines are set in, so that no text can pass for an entry of its own.
        let entry = |text: &String| masked(text).replace('\n', "\n    ");
        let rules = subject.rules.iter().filter(|rule| !is_excluded(&rule.path));
        let rules: Vec<Rule> = rules
            .map(|rule| Rule::new(&rule.path, masked(&rule.text)))
            .collect();
        let description = subject.change.map_or("", |_| subject.description);
        let mut accounts = vec![
            ("Description", masked(description)),
            ("Commit messages", masked(subject.commit_messages)),
        ];
        accounts.retain(|(_, text)| !text.is_empty());
        accounts.dedup_by(|(_, messages), (_, description)| messages == description);
        Background {
            intent: masked(subject.intent),
            round: subject.round,
            guidance: masked(subject.guidance),
            rules: rules::without_repeats(&rules),
            thread: subject.thread.iter().map(entry).collect(),
            accounts,
            open_findings: (subject.open_findings.iter())
                .map(|finding| OpenFinding {
                    text: entry(&finding.text),
                    ..finding.clone()
                })
                .collect(),
            files: Vec::new(),
            dropped: Vec::new(),
            skipped: Arc::default(),
            has_diff: subject.change.is_some(),
            may_look: subject.may_look,
        }
    }

    pub(crate) fn has_thread(&self) -> bool {
        !self.thread.is_empty()
    }

    /// Whether some of the change is left out because the reviewer has read it.
    pub(crate) fn is_incremental(&self) -> bool {
        self.files.iter().any(|file| file.read_mark.is_some())
    }

    /// The paragraphs that shape what is raised: the project's rules and the user's guidance.
    pub(crate) fn advice(&self, room: usize) -> Vec<String> {
        let rules = rules::text(&self.rules, room::for_rules(room));
        let guidance = shortened(&self.guidance, room::for_guidance(room));
        let blocks = [
            (include_str!("prompts/rules.md"), rules),
            (include_str!("prompts/notes.md"), guidance),
        ];
        let blocks = blocks.iter().filter(|(_, text)| !text.is_empty());
        blocks
            .map(|(template, text)| fenced(template, text))
            .collect()
    }

    /// The paragraphs that say how to read the lines.
    pub(crate) fn legend(&self, has_masks: bool) -> impl Iterator<Item = String> {
        let paragraphs = [
            self.has_diff.then_some(include_str!("prompts/numbers.md")),
            self.is_incremental()
                .then_some(include_str!("prompts/since.md")),
            has_masks.then_some(MASKS),
        ];
        (paragraphs.into_iter().flatten()).map(|text| text.trim_end().to_owned())
    }

    /// What the proposal is for. Where that is shortened, it says so.
    pub(crate) fn purpose(&self, room: usize) -> String {
        let intent = shortened(&self.intent, share(room));
        let mut text = format!("Intent: {intent}\nRound: {}\n", self.round);
        for (name, account) in &self.accounts {
            let _ = writeln!(text, "\n{name}:\n{}", shortened(account, share(room)));
        }
        if !self.skipped.is_empty() {
            let name = |file: &Skipped| format!("{:?} ({})", file.path, file.reason);
            let names: Vec<String> = self.skipped.iter().map(name).collect();
            let names = shortened(&names.join(", "), share(room));
            let _ = writeln!(text, "\nAlso changed, but not yours to judge: {names}");
        }
        text
    }

    /// The review so far. Its latest entries matter most, and so are the last to be cut.
    pub(crate) fn history(&self, room: usize) -> String {
        let mut left = share(room) * 2;
        let mut kept: Vec<String> = Vec::new();
        for entry in self.thread.iter().rev() {
            if left < 100 {
                kept.push("(earlier entries are left out for lack of room)".to_owned());
                break;
            }
            let entry = shortened(entry, left.min(share(room)));
            left = left.saturating_sub(entry.len() + 1);
            kept.push(entry);
        }
        if kept.is_empty() {
            return String::new();
        }
        kept.reverse();
        format!("\nThe review so far:\n{}\n", kept.join("\n"))
    }

    /// The open findings, which share their room so that as many as can be are asked about.
    pub(crate) fn open_list(&self, room: usize) -> String {
        const LEAST_ENTRY: usize = 160;
        if self.open_findings.is_empty() {
            return String::new();
        }
        let most = share(room) * 2;
        let each = (most / self.open_findings.len()).max(LEAST_ENTRY);
        let mut text = "\nOpen findings:\n".to_owned();
        let mut left = most;
        for (index, finding) in self.open_findings.iter().enumerate() {
            let entry = format!("- #{}, {}", finding.id, shortened(&finding.text, each));
            if left == 0 {
                let _ = writeln!(text, "(and {} more)", self.open_findings.len() - index);
                break;
            }
            left = left.saturating_sub(entry.len() + 1);
            let _ = writeln!(text, "{entry}");
        }
        text
    }

    /// Lists the change's files, marking those in `shown`. Its size does not depend on `shown`.
    pub(crate) fn file_list(&self, shown: &[Excerpt], room: usize) -> String {
        if self.files.is_empty() {
            return String::new();
        }
        let shown: HashSet<&String> = shown.iter().flat_map(|own| &own.listing.path).collect();
        let mut text = "All the changed files (* marks those shown here):\n".to_owned();
        for (index, file) in self.files.iter().enumerate() {
            let ListedFile {
                path,
                added,
                removed,
                read_mark,
            } = file;
            let mark = if shown.contains(path) { '*' } else { ' ' };
            let read_mark = read_mark.map(String::from).unwrap_or_default();
            let line = format!("{mark}{read_mark} {path:?} +{added} -{removed}\n");
            if text.len() + line.len() > share(room) * 2 {
                let _ = writeln!(text, "  (and {} more)", self.files.len() - index);
                break;
            }
            text.push_str(&line);
        }
        if !self.dropped.is_empty() {
            let names = shortened(&format!("{:?}", self.dropped), share(room));
            let _ = writeln!(text, "No longer part of the change: {names}");
        }
        text
    }
}
