//! Turns a file's hunks into numbered rows, each of which knows how much context it counts as.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use gdd_diff::{FileChange, Hunk, Line, LineKind};

use crate::functions::Language;
use crate::notebook;
use crate::order::Role;
use crate::prompt::{clip, shortened};
use crate::shorten::{LONG, differences, readable, without_data};

/// How many unchanged lines around an edit are searched for the function that holds it.
pub(crate) const REACH: usize = 2000;
/// The most lines in a function that is shown whole, and in one that counts as short.
const MOST_FUNCTION: usize = 300;
const SHORT_FUNCTION: usize = 60;
/// The most bytes of a function's first line that name it.
const MOST_NAME: usize = 80;
/// How many added, removed and unchanged lines of one notebook cell's outputs are shown.
const MOST_OUTPUT: usize = 10;
/// A longer line takes several rows, so that it can go on in another part.
const MOST_ROW: usize = 400;

/// How much unchanged text is shown. Each includes those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Context {
    ThreeLines,
    SixLines,
    ShortFunctions,
    Widest,
}

impl Context {
    pub(crate) const WIDEST_FIRST: [Context; 4] = [
        Context::Widest,
        Context::ShortFunctions,
        Context::SixLines,
        Context::ThreeLines,
    ];
}

/// A function with an edit in it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Changed {
    pub(crate) name: String,
    /// The least context that shows all of it.
    pub(crate) whole_at: Option<Context>,
}

/// A line as it is shown, or a stretch of a long one.
#[derive(Debug)]
pub(crate) struct Row {
    /// The text, with its number. Only a line's last row ends with `\n`.
    pub(crate) text: String,
    /// The least context that shows it.
    pub(crate) context: Context,
    /// Its number in the old file and in the new, or that of the next line on a side that lacks it.
    pub(crate) old: u32,
    pub(crate) new: u32,
    /// Whether the line above it is shown in no context.
    pub(crate) follows_gap: bool,
    /// The function that it changes.
    pub(crate) function: Option<Arc<Changed>>,
}

/// A file, or a text such as a plan: a title and numbered lines.
#[derive(Debug)]
pub(crate) struct Listing {
    pub(crate) path: Option<String>,
    pub(crate) role: Role,
    pub(crate) title: String,
    pub(crate) rows: Vec<Row>,
}

impl Listing {
    /// A text that is shown whole.
    pub(crate) fn of_text(title: &str, text: &[u8]) -> Listing {
        let mut listing = Listing {
            path: None,
            role: Role::Account,
            title: title.to_owned(),
            rows: Vec::new(),
        };
        for (line, number) in text.split_inclusive(|byte| *byte == b'\n').zip(1..) {
            listing.push(Row {
                text: format!("{number:>5}  {}\n", readable(line)),
                context: Context::ThreeLines,
                old: number,
                new: number,
                follows_gap: false,
                function: None,
            });
        }
        listing
    }

    /// A file, from hunks whose secrets are masked already.
    pub(crate) fn of_file(file: &FileChange, hunks: &[Hunk]) -> Listing {
        let mut listing = Listing {
            path: Some(file.path.clone()),
            role: Role::of(&file.path),
            title: title(file),
            rows: Vec::new(),
        };
        let lines = || hunks.iter().flat_map(|hunk| &hunk.lines);
        if lines().any(|line| str::from_utf8(&line.text).is_err()) {
            listing.title += r" (\xNN is a byte that is not UTF-8)";
        }
        let has_crlf = |line: &Line| line.text.ends_with(b"\r\n");
        let mixes_endings = lines().any(has_crlf)
            && lines().any(|line| line.text.ends_with(b"\n") && !has_crlf(line));
        if mixes_endings {
            listing.title += r" (line ends are mixed: a last \r marks CRLF)";
        }
        for hunk in hunks {
            listing.add_hunk(file, hunk, mixes_endings);
        }
        listing
    }

    fn add_hunk(&mut self, file: &FileChange, hunk: &Hunk, mixes_endings: bool) {
        let language = Language::of(&file.path);
        let mut draft = Draft::new(&hunk.lines);
        // Where no function can be found, more lines stand in for it.
        let widest = if language.is_none() && self.role < Role::Docs {
            30
        } else {
            6
        };
        if self.role == Role::Changelog {
            draft.show_around_edits(3, Context::ThreeLines);
        } else {
            draft.show_around_edits(widest, Context::Widest);
            draft.show_around_edits(6, Context::SixLines);
            draft.show_around_edits(3, Context::ThreeLines);
        }
        if !file.is_known() {
            draft.show(0..hunk.lines.len(), Context::Widest);
        }
        // A hunk with no unchanged line, such as a new file, shows all of its functions already.
        if let Some(language) = language.filter(|_| !draft.slots.iter().all(Slot::is_edit)) {
            draft.show_functions(language, LineKind::Removed);
            draft.show_functions(language, LineKind::Added);
        }
        let is_notebook = file.path.ends_with(".ipynb");
        let outputs = is_notebook.then(|| draft.outputs());
        draft.shorten_lines();
        if let Some(outputs) = outputs {
            draft.shorten_outputs(&outputs);
        }

        let (mut old, mut new) = (hunk.old_start, hunk.new_start);
        let mut follows_gap = true;
        for slot in draft.slots {
            let line = slot.line;
            if let Some(context) = slot.context {
                self.push(Row {
                    text: numbered(line, &slot.text, mixes_endings),
                    context,
                    old,
                    new,
                    follows_gap,
                    function: slot.function,
                });
            }
            follows_gap = slot.context.is_none();
            old = line.old.map_or(old, |number| number.saturating_add(1));
            new = line.new.map_or(new, |number| number.saturating_add(1));
        }
    }

    fn push(&mut self, row: Row) {
        if row.text.len() <= MOST_ROW {
            return self.rows.push(row);
        }
        let mut rest = row.text.as_str();
        while !rest.is_empty() {
            let head = clip(rest, MOST_ROW);
            self.rows.push(Row {
                text: head.to_owned(),
                follows_gap: row.follows_gap && rest.len() == row.text.len(),
                function: row.function.clone(),
                ..row
            });
            rest = rest.get(head.len()..).unwrap_or_default();
        }
    }
}

fn title(file: &FileChange) -> String {
    let mut title = format!("{:?}: {}", file.path, file.operation.as_str());
    if let Some(from) = &file.old_path {
        let _ = write!(title, " from {from:?}");
    }
    match [&file.before, &file.after].map(|blob| blob.as_ref().map(|blob| blob.mode.as_str())) {
        [Some(old), Some(new)] if old != new => _ = write!(title, ", mode {old} to {new}"),
        [_, Some(mode)] if mode != "100644" => _ = write!(title, ", mode {mode}"),
        _ => {}
    }
    title
}

fn numbered(line: &Line, text: &str, mixes_endings: bool) -> String {
    let sign = match line.kind {
        LineKind::Added => '+',
        LineKind::Removed => '-',
        _ => ' ',
    };
    let number = line.new.or(line.old).unwrap_or_default();
    match text.strip_suffix('\r') {
        _ if !line.text.ends_with(b"\n") => {
            format!("{number:>5} {sign}{text}\n       (no newline at the end of the file)\n")
        }
        Some(bare) if mixes_endings => format!("{number:>5} {sign}{bare}\\r\n"),
        _ => format!("{number:>5} {sign}{text}\n"),
    }
}

/// One hunk, while it is decided what to show of it.
struct Draft<'a> {
    slots: Vec<Slot<'a>>,
}

struct Slot<'a> {
    line: &'a Line,
    text: Cow<'a, str>,
    /// The least context that shows it, if any does.
    context: Option<Context>,
    function: Option<Arc<Changed>>,
}

impl Slot<'_> {
    fn is_edit(&self) -> bool {
        self.line.kind != LineKind::Context
    }
}

impl<'a> Draft<'a> {
    fn new(lines: &'a [Line]) -> Draft<'a> {
        let slot = |line: &'a Line| Slot {
            line,
            text: readable(&line.text),
            context: None,
            function: None,
        };
        Draft {
            slots: lines.iter().map(slot).collect(),
        }
    }

    fn show(&mut self, range: Range<usize>, context: Context) {
        for slot in self.slots.iter_mut().take(range.end).skip(range.start) {
            slot.context = Some(slot.context.map_or(context, |least| least.min(context)));
        }
    }

    fn show_around_edits(&mut self, lines: usize, context: Context) {
        let mut shown_to = 0;
        for index in 0..self.slots.len() {
            if self.slots.get(index).is_some_and(Slot::is_edit) {
                let start = index.saturating_sub(lines).max(shown_to);
                shown_to = index + lines + 1;
                self.show(start..shown_to, context);
            }
        }
    }

    /// The index and the text of each line of the version that has no lines of the kind `absent`.
    fn side(&self, absent: LineKind) -> (Vec<usize>, Vec<&str>) {
        let slots = self.slots.iter().enumerate();
        let own = slots.filter(|(_, slot)| slot.line.kind != absent);
        own.map(|(index, slot)| (index, &*slot.text)).unzip()
    }

    /// Shows and names each changed function of one version: the outermost that is not too long.
    fn show_functions(&mut self, language: Language, absent: LineKind) {
        let (indexes, lines) = self.side(absent);
        let functions = language.functions(&lines);
        let (mut whole_to, mut named_to) = (0, 0);
        for function in functions {
            let own = indexes.get(function.lines).unwrap_or_default();
            let head = indexes
                .get(function.head)
                .and_then(|index| self.slots.get(*index));
            let (Some(first), Some(last), Some(head)) = (own.first(), own.last(), head) else {
                continue;
            };
            let range = *first..last + 1;
            let whole_at = match own.len() {
                ..=SHORT_FUNCTION => Some(Context::ShortFunctions),
                length => (length <= MOST_FUNCTION).then_some(Context::Widest),
            };
            let covered_to = if whole_at.is_some() {
                &mut whole_to
            } else {
                &mut named_to
            };
            if range.end <= *covered_to {
                continue;
            }
            *covered_to = range.end;
            let slots = self.slots.get(range.clone()).unwrap_or_default();
            if !slots.iter().any(Slot::is_edit) {
                continue;
            }
            let signature = head.text.trim().trim_end_matches(['{', '(', ':', ' ']);
            let dots = if signature.len() > MOST_NAME {
                "..."
            } else {
                ""
            };
            let name = format!("{}{dots}", clip(signature, MOST_NAME));
            // A function that is new or gone shows its own name, and so does an old signature.
            let is_named = head.line.kind != LineKind::Removed && !slots.iter().all(Slot::is_edit);
            if let Some(context) = whole_at {
                self.show(range.clone(), context);
            }
            let slots = self.slots.get_mut(range).unwrap_or_default();
            let needed = |widest: Context, slot: &Slot| Some(widest.max(slot.context?));
            let whole_at = slots.iter().try_fold(Context::ThreeLines, needed);
            let changed = is_named.then(|| Arc::new(Changed { name, whole_at }));
            // The new version is read first, and its names stand.
            let is_open = |slot: &Slot| absent == LineKind::Removed || slot.function.is_none();
            for slot in slots
                .iter_mut()
                .filter(|slot| slot.is_edit() && is_open(slot))
            {
                slot.function.clone_from(&changed);
            }
        }
    }

    /// Cuts data, unchanged lines, and what a long line shares with the one that replaces it.
    fn shorten_lines(&mut self) {
        for block in (self.slots).chunk_by_mut(|one, next| one.is_edit() && next.is_edit()) {
            let is_removed = |slot: &&Slot| slot.line.kind == LineKind::Removed;
            let count = block.iter().take_while(is_removed).count();
            let (removed, added) = block.split_at_mut(count);
            for (old, new) in removed.iter_mut().zip(added) {
                if new.line.kind == LineKind::Added && old.text.len().min(new.text.len()) > LONG {
                    [old.text, new.text] = differences(&old.text, &new.text).map(Cow::Owned);
                }
            }
        }
        for slot in self.slots.iter_mut().filter(|slot| slot.text.len() > LONG) {
            slot.text = if slot.is_edit() {
                without_data(&slot.text).into()
            } else {
                shortened(&slot.text, LONG / 2).into()
            };
        }
    }

    /// For each line of a notebook, whether it is output in every version that has it.
    fn outputs(&self) -> Vec<bool> {
        let mut outputs = vec![true; self.slots.len()];
        for absent in [LineKind::Added, LineKind::Removed] {
            let (indexes, lines) = self.side(absent);
            for (index, is_output) in indexes.into_iter().zip(notebook::outputs(&lines)) {
                if let Some(is_output_in_all) = outputs.get_mut(index) {
                    *is_output_in_all &= is_output;
                }
            }
        }
        outputs
    }

    /// Keeps the first few lines of each kind in each cell's outputs, and says how many more change.
    fn shorten_outputs(&mut self, outputs: &[bool]) {
        let mut marked: Vec<_> = self.slots.iter_mut().zip(outputs).collect();
        for cell in marked.chunk_by_mut(|one, next| *one.1 && *next.1) {
            for kind in [LineKind::Removed, LineKind::Added, LineKind::Context] {
                let own = cell.iter_mut().filter(|(slot, is_output)| {
                    **is_output && slot.line.kind == kind && slot.context.is_some()
                });
                let own: Vec<_> = own.map(|(slot, _)| slot).collect();
                let more = own.len().saturating_sub(MOST_OUTPUT);
                for (index, slot) in own.into_iter().enumerate() {
                    if index < MOST_OUTPUT {
                        slot.text = shortened(&slot.text, LONG).into();
                    } else if index == MOST_OUTPUT && slot.is_edit() {
                        slot.text = format!("[... {more} lines of output are left out ...]").into();
                    } else {
                        slot.context = None;
                    }
                }
            }
        }
    }
}
