//! A project's rule files: where they may be, and their text without repeats.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use gdd_diff::{Change, check_path};

use crate::prompt::{clip, shortened};

const NAMES: [&str; 5] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", COPILOT];
const COPILOT: &str = ".github/copilot-instructions.md";
/// How many folders below the root are searched for rules.
const MOST_FOLDERS: usize = 200;
/// A file that would get less room than this is left out.
const LEAST_SHOWN: usize = 400;
/// Room for saying which files are left out.
const LEFT_OUT: usize = 200;

/// One of a project's rule files.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    /// Its path from the top of the project.
    pub path: String,
    /// What it says.
    pub text: String,
}

impl Rule {
    /// A file and its text.
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Rule {
        Rule {
            path: path.into(),
            text: text.into(),
        }
    }

    /// The folder that it governs, with its last `/`. The root is empty.
    fn folder(&self) -> &str {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        let folder = self.path.strip_suffix(COPILOT);
        folder.or(self.path.strip_suffix(name)).unwrap_or_default()
    }

    /// Whether it has no words of its own: it is empty, imports other files, or links to one.
    fn only_points_elsewhere(&self) -> bool {
        self.text.lines().map(str::trim).all(|line| {
            let is_path = line.starts_with('@') || NAMES.iter().any(|name| line.ends_with(name));
            line.is_empty() || is_path && !line.contains(' ')
        })
    }
}

/// The paths at which rules for this change may be, most important first: those at the root, and
/// then those in the changed files' folders and their ancestors, the 200 nearest to the root.
pub fn rule_paths(change: Option<&Change>) -> Vec<String> {
    let files = change.iter().flat_map(|change| &change.files);
    let paths = files.flat_map(|file| std::iter::once(&file.path).chain(&file.old_path));
    let mut folders = BTreeSet::from([(0, "")]);
    for path in paths.filter(|path| check_path(path).is_ok()) {
        folders.extend(ancestors(path).enumerate());
        while folders.len() > MOST_FOLDERS + 1 {
            folders.pop_last();
        }
    }
    let in_folder = |(_, folder)| NAMES.map(|name| format!("{folder}{name}"));
    folders.into_iter().flat_map(in_folder).collect()
}

/// The root, and then each folder on the way to `path`, with its last `/`.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    let ends = path.match_indices('/').map(|(slash, _)| slash + 1);
    std::iter::once(0).chain(ends).map(|end| clip(path, end))
}

/// A rule file that has something new to say, and the line that introduces it.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    path: String,
    heading: String,
    text: String,
}

/// Drops what an earlier file has said already for the same folder, or for one above it.
pub(crate) fn without_repeats(rules: &[Rule]) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut said: HashSet<(&str, String)> = HashSet::new();
    let mut places: HashMap<&str, usize> = HashMap::new();
    for rule in rules.iter().filter(|rule| !rule.only_points_elsewhere()) {
        let folder = rule.folder();
        let text = rule.text.replace("\r\n", "\n");
        let paragraphs = text.split("\n\n").map(|text| text.trim_matches('\n'));
        let paragraphs: Vec<&str> = paragraphs.filter(|text| !text.trim().is_empty()).collect();
        let is_new =
            |text: &str| !ancestors(folder).any(|above| said.contains(&(above, text.to_owned())));
        if !paragraphs.iter().any(|text| is_new(text)) {
            continue;
        }
        // A heading gives its meaning to the paragraphs below it, so it may be repeated.
        let is_heading = |text: &str| text.starts_with('#') && !text.contains('\n');
        let mut kept = paragraphs.clone();
        kept.retain(|text| is_heading(text) || is_new(text));
        said.extend(paragraphs.iter().map(|text| (folder, (*text).to_owned())));

        let place = *places.entry(&rule.text).or_insert(entries.len());
        if let Some(equal) = entries.get_mut(place) {
            let _ = write!(equal.heading, " and {folder:?}");
            continue;
        }
        let heading = match folder {
            "" => format!("--- {:?}", rule.path),
            _ => format!("--- {:?}, for the files under {folder:?}", rule.path),
        };
        entries.push(Entry {
            path: rule.path.clone(),
            heading,
            text: kept.join("\n\n"),
        });
    }
    entries
}

/// The rules within `most` bytes. Short files stay whole, and long ones share the rest equally.
pub(crate) fn text(entries: &[Entry], most: usize) -> String {
    let size = |entry: &Entry| entry.heading.len() + entry.text.len() + 3;
    let mut left = most.saturating_sub(LEFT_OUT);
    let mut needed = 0;
    let fitting = entries.iter().take_while(|entry| {
        needed += size(entry).min(entry.heading.len() + LEAST_SHOWN);
        needed <= left
    });
    let (shown, left_out) = entries.split_at(fitting.count());

    let mut sizes: Vec<usize> = shown.iter().map(size).collect();
    sizes.sort_unstable();
    let mut each = usize::MAX;
    for (index, size) in sizes.iter().enumerate() {
        let fair = left / (sizes.len() - index);
        if *size > fair {
            each = fair;
            break;
        }
        left -= size;
    }
    let fitted = |entry: &Entry| {
        let whole = format!("{}\n{}", entry.heading, entry.text);
        if size(entry) <= each {
            return whole;
        }
        // The cut falls at the end of a line where it can, and leaves room to say that it was made.
        let head = clip(&whole, each.saturating_sub(50));
        let end = head.rfind('\n').filter(|end| *end > head.len() / 2);
        shortened(&whole, end.unwrap_or(head.len()))
    };
    let mut blocks: Vec<String> = shown.iter().map(fitted).collect();
    if !left_out.is_empty() {
        let paths: Vec<&str> = left_out.iter().map(|entry| entry.path.as_str()).collect();
        let paths = shortened(&format!("{paths:?}"), LEFT_OUT / 2);
        blocks.push(format!("Left out for lack of room: {paths}"));
    }
    blocks.join("\n\n")
}
