//! A reviewer's requests to see more of the code, and gdd's answers.

use std::fmt::Write;
use std::io;

use gdd_diff::{FileChange, MAX_BYTES, Mode, Tree, check_path};
use gdd_files::screen::{mask_secret_bytes, mask_secrets};

use crate::finding::path_spellings;
use crate::order::Role;
use crate::prompt::{clip, shortened};
use crate::shorten::{LONG, readable, tail, without_data};
use crate::skip::{self, Skipped};

/// How often a reviewer may ask to see more before it must conclude.
pub const MOST_LOOKS: usize = 3;
/// How many things one look may ask for.
pub(crate) const MOST_REQUESTS: usize = 8;
/// The most lines that one request shows.
const MOST_LINES: usize = 400;
/// The most lines that a search shows, in all and from one file, and the most files that it reads.
const MOST_HITS: usize = 40;
const MOST_HITS_IN_FILE: usize = 8;
const MOST_SEARCHED: usize = 200;
/// Room for what a request's answer says besides its lines.
const NOTE: usize = 120;

/// One thing that a reviewer asks to see.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Look {
    /// Some lines of a file.
    Lines {
        /// The file, as the reviewer wrote it.
        path: String,
        /// The first line, from 1.
        from: Option<u32>,
        /// The last line.
        to: Option<u32>,
    },
    /// The lines that hold this text, in any file.
    Search(String),
}

/// The project's files as they are after the change.
pub trait Searchable: Tree {
    /// The paths of the text files that hold `text`, in order.
    fn paths_with(&self, text: &str) -> io::Result<Vec<String>>;
}

/// What a look shows.
#[derive(Default)]
pub(crate) struct Shown {
    pub(crate) text: String,
    /// The files' lines alone, without numbers.
    pub(crate) bare: String,
    /// The size that `text` may reach with the lines of the request at hand.
    limit: usize,
}

impl Shown {
    /// Adds a line of a file, and says whether there was room for it.
    fn add(&mut self, lead: &str, line: &str) -> bool {
        let fits = self.text.len() + lead.len() + line.len() < self.limit;
        if fits {
            self.text.extend([lead, line, "\n"]);
            self.bare.extend([line, "\n"]);
        }
        fits
    }

    fn say(&mut self, sentence: &str) {
        let _ = writeln!(self.text, "{sentence}");
    }
}

/// Reads a tree under the rules that keep files and secrets out of a prompt.
pub(crate) struct Viewer<'a> {
    pub(crate) tree: &'a dyn Searchable,
    pub(crate) is_excluded: &'a dyn Fn(&str) -> bool,
    /// The change's skipped files. A file that was renamed from a secret one is known only by this.
    pub(crate) skipped: &'a [Skipped],
}

impl Viewer<'_> {
    /// Repeats each request and answers it, in about `most` bytes.
    pub(crate) fn answer(&self, looks: &[Look], most: usize) -> Shown {
        let mut shown = Shown::default();
        let count = looks.len().min(MOST_REQUESTS).min(most / (NOTE * 3));
        for (index, look) in looks.iter().take(count).enumerate() {
            let fair = most.saturating_sub(shown.text.len()) / (count - index);
            shown.limit = (shown.text.len() + fair).saturating_sub(NOTE);
            let outcome = match look {
                Look::Lines { path, from, to } => self.lines(path, *from, *to, &mut shown),
                Look::Search(text) => self.search(text, &mut shown),
            };
            if let Err(sentence) = outcome {
                shown.say(&shortened(
                    &mask_secrets(&sentence).replace('\n', " "),
                    NOTE,
                ));
            }
        }
        match looks.len() - count {
            0 if count == 0 => shown.say("You asked for nothing."),
            0 => {}
            more => shown.say(&format!(
                "({more} more requests are not answered: too many at once.)"
            )),
        }
        shown
    }

    /// Why a file is withheld, if its path is enough to tell.
    fn withheld(&self, path: &str) -> Option<&str> {
        let skipped = || {
            self.skipped
                .iter()
                .find(|file| file.path.eq_ignore_ascii_case(path))
        };
        skip::reason(&FileChange::new(path, None, None), self.is_excluded)
            .or_else(|| Some(&skipped()?.reason))
    }

    /// A file's content with its secrets masked, or a sentence that says why it is not shown.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        let withheld = |reason| format!("This file is withheld: {reason}.");
        check_path(path).map_err(|_| "That is not the path of a file inside the project.")?;
        if let Some(reason) = self.withheld(path) {
            return Err(withheld(reason));
        }
        let entry = self.tree.entry(path);
        let Some(blob) = entry.map_err(|error| format!("It could not be read: {error}."))? else {
            return Ok(None);
        };
        if blob.mode == Mode::Symlink {
            return Err("This is a symbolic link, and links are not followed.".to_owned());
        }
        let file = FileChange::new(path, None, Some(blob));
        match skip::reason(&file, self.is_excluded) {
            Some(reason) => Err(withheld(reason)),
            None => Ok(file
                .after
                .map(|blob| mask_secret_bytes(&blob.bytes).into_owned())),
        }
    }

    fn lines(
        &self,
        path: &str,
        from: Option<u32>,
        to: Option<u32>,
        shown: &mut Shown,
    ) -> Result<(), String> {
        let first = from.unwrap_or(1).max(1) as usize;
        let last = to.map_or(usize::MAX, |to| to as usize);
        let end = to.map_or("the end".to_owned(), |to| to.to_string());
        shown.say(&format!("=== {}, lines {first} to {end}", quoted(path)));
        let mut outcome = Ok(None);
        for spelling in path_spellings(path) {
            // A spelling that is no path, or names no file, gives way to the next.
            outcome = self.read(&spelling);
            if check_path(&spelling).is_ok() && outcome != Ok(None) {
                break;
            }
        }
        let content = outcome?.ok_or("There is no such file. A search may find where it is.")?;
        let count = lines(&content).count();
        if first > count.min(last) {
            return Err(format!("There are no such lines: the file has {count}."));
        }
        for (line, number) in lines(&content).zip(1..=last).skip(first - 1) {
            let line = shortened(&without_data(&readable(line)), LONG * 2);
            if number - first == MOST_LINES || !shown.add(&format!("{number:>5}  "), &line) {
                return Err(format!(
                    "(Cut before line {number}, for lack of room. The file has {count} lines.)"
                ));
            }
        }
        shown.say(&format!("(The file has {count} lines.)"));
        Ok(())
    }

    /// Nothing is said of a file unless it has a line to show. Otherwise the answer would tell
    /// whether a secret, or a file that is withheld, holds the text.
    fn search(&self, text: &str, shown: &mut Shown) -> Result<(), String> {
        shown.say(&format!("=== Search for {}", quoted(text)));
        if text.trim().is_empty() || text.len() > LONG || text.contains(['\n', '\0']) {
            return Err("A search takes a short text on one line.".to_owned());
        }
        let paths = self.tree.paths_with(text);
        let mut paths = paths.map_err(|error| format!("The search failed: {error}."))?;
        paths.sort_by_cached_key(|path| Role::of(path));
        let cut = || "(The search stopped here. Try a narrower one.)".to_owned();
        let (mut hits, mut bytes) = (0, 0);
        let paths = paths.iter().filter(|path| self.withheld(path).is_none());
        for (index, path) in paths.enumerate() {
            if index == MOST_SEARCHED || bytes > MAX_BYTES {
                return Err(cut());
            }
            let content = self.read(path).ok().flatten().unwrap_or_default();
            bytes += content.len();
            let lines = lines(&content).map(readable).zip(1_usize..);
            let mut own = lines.filter_map(|(line, number)| Some((around(&line, text)?, number)));
            for (line, number) in own.by_ref().take(MOST_HITS_IN_FILE) {
                if hits == MOST_HITS || !shown.add(&format!("{path:?}:{number}: "), &line) {
                    return Err(cut());
                }
                hits += 1;
            }
            let more = own.count();
            if more > 0 && !shown.add(&format!("({more} more lines in that file)"), "") {
                return Err(cut());
            }
        }
        if hits == 0 {
            shown.say("No line holds it. Files that are withheld or unreadable are not searched.");
        }
        Ok(())
    }
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split_inclusive(|byte| *byte == b'\n')
}

/// A reviewer's own words, made fit to repeat on one line.
fn quoted(text: &str) -> String {
    shortened(&format!("{:?}", mask_secrets(text)), NOTE)
}

/// The stretch of a line around `text`, if the line holds it outside any mask.
fn around(line: &str, text: &str) -> Option<String> {
    const SIDE: usize = 120;
    let (before, after) = line.split_once(text)?;
    let mut stretches = line.split("[masked-secret ");
    let is_outside = stretches.next().is_some_and(|first| first.contains(text))
        || stretches.any(|rest| {
            rest.split_once(']')
                .is_some_and(|(_, own)| own.contains(text))
        });
    let (before, after) = (before.trim_start(), after.trim_end());
    let [lead, trail] = [before, after].map(|side| if side.len() > SIDE { "[...]" } else { "" });
    is_outside.then(|| {
        format!(
            "{lead}{}{text}{}{trail}",
            tail(before, SIDE),
            clip(after, SIDE)
        )
    })
}
