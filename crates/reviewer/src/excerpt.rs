//! A stretch of a listing: how large it is, where to cut it, and its text.

use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

use crate::listing::{Changed, Context, Listing, Row};

/// The most bytes that a title's frame and the marks of a split line take.
const FRAME: usize = 60;
/// The most bytes in a hunk's header, apart from names.
const HEADER: usize = 32;
const IN_PART: &str = " (shown in part)";
/// How many functions one header names.
const MOST_NAMES: usize = 4;

/// Some or all of a listing's rows.
#[derive(Debug, Clone)]
pub(crate) struct Excerpt {
    pub(crate) listing: Arc<Listing>,
    pub(crate) rows: Range<usize>,
}

impl Excerpt {
    pub(crate) fn whole(listing: Listing) -> Excerpt {
        Excerpt {
            rows: 0..listing.rows.len(),
            listing: Arc::new(listing),
        }
    }

    pub(crate) fn with_rows(&self, rows: Range<usize>) -> Excerpt {
        let listing = Arc::clone(&self.listing);
        Excerpt { listing, rows }
    }

    /// Each row that this context shows, with its index and whether it begins a hunk.
    fn shown(&self, context: Context) -> impl Iterator<Item = (usize, &Row, bool)> {
        let rows = self.listing.rows.get(self.rows.clone()).unwrap_or_default();
        let shown = (self.rows.clone().zip(rows)).filter(move |(_, row)| row.context <= context);
        let mut expected = None;
        shown.map(move |(index, row)| {
            let is_next = expected.replace(index + 1) == Some(index);
            (index, row, row.follows_gap || !is_next)
        })
    }

    /// As `shown`, with a bound on the size of the text up to the end of each row.
    fn sizes(&self, context: Context) -> impl Iterator<Item = (usize, &Row, bool, usize)> {
        let mut size = self.listing.title.len() + FRAME;
        let mut named = None;
        self.shown(context).map(move |(index, row, begins_hunk)| {
            if begins_hunk {
                size += HEADER;
                named = None;
            }
            if let Some(function) = row.function.as_ref().filter(|own| named != Some(*own)) {
                size += function.name.len() + IN_PART.len() + 2;
                named = Some(function);
            }
            size += row.text.len();
            (index, row, begins_hunk, size)
        })
    }

    /// A bound on the size of its text.
    pub(crate) fn size(&self, context: Context) -> usize {
        let last = self.sizes(context).last();
        last.map_or(self.listing.title.len() + FRAME, |(.., size)| size)
    }

    /// As much as fits in `space`, but at least one row, and then the rest if there is any. The cut
    /// falls between hunks or at a blank line, if one of those is near.
    pub(crate) fn cut(&self, space: usize, context: Context) -> (Excerpt, Option<Excerpt>) {
        let mut pause = None;
        for (index, row, begins_hunk, size) in self.sizes(context).skip(1) {
            let is_blank = row
                .text
                .trim()
                .bytes()
                .all(|byte| b"0123456789 +-".contains(&byte));
            if size > space / 4 * 3 && (begins_hunk || is_blank && pause.is_none()) {
                pause = Some(index);
            }
            if size > space {
                let end = pause.unwrap_or(index);
                let rest = self.with_rows(end..self.rows.end);
                return (self.with_rows(self.rows.start..end), Some(rest));
            }
        }
        (self.clone(), None)
    }

    /// Its title, and each hunk under a header that names the functions changed in it.
    pub(crate) fn text(&self, context: Context) -> String {
        let listing = &self.listing;
        let note = match (self.rows.start, self.rows.end) {
            (1.., _) => ", continued",
            (_, end) if end < listing.rows.len() => ", its start",
            _ => "",
        };
        let mut text = format!("\n=== {}{note}\n", listing.title);
        let shown: Vec<_> = self.shown(context).collect();
        for hunk in shown.chunk_by(|_, (.., begins_hunk)| !begins_hunk) {
            let Some((index, first, _)) = hunk.first() else {
                continue;
            };
            let rows = || hunk.iter().map(|(_, row, _)| *row);
            if listing.path.is_some() {
                let names = names(rows(), context);
                let _ = writeln!(text, "@@ -{} +{} @@{names}", first.old, first.new);
            }
            let above = index
                .checked_sub(1)
                .and_then(|above| listing.rows.get(above));
            if above.is_some_and(|row| !row.text.ends_with('\n')) {
                // The rest of a line is set in, so that it cannot pass for a file's title.
                text.push_str("  ...  ");
            }
            text.extend(rows().map(|row| row.text.as_str()));
        }
        if !text.ends_with('\n') {
            text.push_str(" (the line goes on)\n");
        }
        text
    }
}

fn names<'a>(rows: impl Iterator<Item = &'a Row>, context: Context) -> String {
    let mut functions: Vec<&Changed> = rows.filter_map(|row| row.function.as_deref()).collect();
    functions.dedup_by_key(|function| &function.name);
    let mut text = String::new();
    for function in functions.iter().take(MOST_NAMES) {
        let lead = if text.is_empty() { " " } else { "; " };
        let is_whole = function.whole_at.is_some_and(|least| least <= context);
        let note = if is_whole { "" } else { IN_PART };
        let _ = write!(text, "{lead}{}{note}", function.name);
    }
    if functions.len() > MOST_NAMES {
        text.push_str("; ...");
    }
    text
}
