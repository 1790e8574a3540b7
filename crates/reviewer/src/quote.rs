//! Finds the code that a finding quotes.

use std::ops::RangeInclusive;

use gdd_diff::Change;

use crate::finding::{Finding, path_spellings};

use memchr::memmem::Finder;

/// The lines, from 1, on which a quote stands. It may be a part of a line, but not of a word.
///
/// Indentation, blank lines, line endings, and a copied line number or diff sign are ignored. Of
/// several places, this is the nearest to `near`, or `None` if there is no `near`.
fn find_quote(content: &str, quote: &str, near: Option<u32>) -> Option<RangeInclusive<u32>> {
    let content = Trimmed::new(content.lines());
    let cleanings: [fn(&str) -> &str; 5] = [
        |line| line,
        without_sign,
        without_number,
        |line| without_sign(without_number(line)),
        |line| without_number(without_sign(line)),
    ];
    let mut quotes = Vec::from(cleanings.map(|clean| Trimmed::new(quote.lines().map(clean)).text));
    quotes.dedup();
    let mut found = quotes.iter().map(|quote| content.places(quote));
    let places = found.find(|places| !places.is_empty())?;
    let Some(near) = near else {
        return places.first().filter(|_| places.len() == 1).cloned();
    };
    places.into_iter().min_by_key(|place| {
        let distance = near.abs_diff(near.clamp(*place.start(), *place.end()));
        (distance, near.abs_diff(*place.start()))
    })
}

/// A text's lines, trimmed and joined without the blank ones.
struct Trimmed {
    text: String,
    /// Where each line starts in `text`, and its number in the original.
    starts: Vec<(usize, u32)>,
}

impl Trimmed {
    fn new<'a>(lines: impl Iterator<Item = &'a str>) -> Trimmed {
        let mut text = String::new();
        let mut starts = Vec::new();
        let numbered = lines.map(str::trim).zip(1..=u32::MAX);
        for (line, number) in numbered.filter(|(line, _)| !line.is_empty()) {
            starts.push((text.len(), number));
            text.push_str(line);
            text.push('\n');
        }
        text.pop();
        Trimmed { text, starts }
    }

    fn places(&self, quote: &str) -> Vec<RangeInclusive<u32>> {
        let finder = Finder::new(quote);
        let mut places = Vec::new();
        let mut from = 0;
        while !quote.is_empty()
            && let Some(rest) = self.text.as_bytes().get(from..)
            && let Some(offset) = finder.find(rest)
        {
            let start = from + offset;
            let end = start + quote.len();
            if !self.splits_word(start) && !self.splits_word(end) {
                places.push(self.line_at(start)..=self.line_at(end - 1));
            }
            // Places may overlap. The step grows with the quote, so that the time stays linear.
            from = start + quote.len().div_ceil(16);
        }
        places.dedup();
        places
    }

    fn splits_word(&self, at: usize) -> bool {
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let pair = (at.checked_sub(1)).and_then(|before| self.text.as_bytes().get(before..=at));
        pair.is_some_and(|pair| pair.iter().all(is_word))
    }

    fn line_at(&self, at: usize) -> u32 {
        let after = self.starts.partition_point(|(start, _)| *start <= at);
        (self.starts.get(after.saturating_sub(1))).map_or(1, |(_, number)| *number)
    }
}

fn without_sign(line: &str) -> &str {
    line.trim_start().strip_prefix(['+', '-']).unwrap_or(line)
}

/// The line without a number such as `12: `, `12 | ` or `12 ` before it.
fn without_number(line: &str) -> &str {
    let trimmed = line.trim_start();
    let rest = trimmed.trim_start_matches(|letter: char| letter.is_ascii_digit());
    if rest.len() == trimmed.len() || rest.starts_with(char::is_alphanumeric) {
        return line;
    }
    (rest.trim_start().strip_prefix([':', '|', '│', '→'])).unwrap_or(rest)
}

impl Finding {
    /// Moves the finding to where its quote stands, since models copy better than they count.
    pub fn follow_quote(&mut self, change: &Change) {
        let (Some(quote), Some(path)) = (&self.quote, &self.path) else {
            return;
        };
        let named = |path: String| change.files.iter().find(|file| file.path == path);
        let Some(file) = path_spellings(path).find_map(named) else {
            return;
        };
        let mut sides = [(false, &file.after), (true, &file.before)];
        sides.sort_by_key(|(is_old, _)| *is_old != self.is_on_old_side);
        let found = sides.into_iter().find_map(|(is_old, blob)| {
            let content = String::from_utf8_lossy(&blob.as_ref()?.bytes);
            Some((is_old, find_quote(&content, quote, self.line)?))
        });
        let Some((is_old, quoted)) = found else {
            return;
        };
        let stated = (self.line).map(|line| line..=self.end_line.unwrap_or(line).max(line));
        let overlaps = (stated.as_ref())
            .is_some_and(|stated| stated.start() <= quoted.end() && quoted.start() <= stated.end());
        if is_old == self.is_on_old_side && overlaps {
            return;
        }
        let length = stated.map_or(0, |stated| stated.end() - stated.start());
        let last = quoted.start().saturating_add(length).max(*quoted.end());
        self.is_on_old_side = is_old;
        self.line = Some(*quoted.start());
        self.end_line = Some(last).filter(|last| last > quoted.start());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_found_as_models_copy_it() {
        let content = "fn é() {\r\n    let x = 10;\r\n\r\n\tgo(x);\r\n- item\r\ngo(x);\r\n";
        for (quote, near, expected) in [
            ("let x = 10;", None, Some(2..=2)),
            ("x = 10", Some(6), Some(2..=2)),
            ("x = 1", None, None),
            ("+  let x = 10;\n+\n+  go(x);", None, Some(2..=4)),
            ("  7 | fn é() {\n  8 | let x = 10;", None, Some(1..=2)),
            ("12 + let x = 10;", None, Some(2..=2)),
            ("+12: let x = 10;", None, Some(2..=2)),
            ("- item", None, Some(5..=5)),
            ("go(x);", None, None),
            ("go(x);", Some(1), Some(4..=4)),
            ("go(x);", Some(90), Some(6..=6)),
            (" \n+", Some(1), None),
        ] {
            assert_eq!(find_quote(content, quote, near), expected, "{quote}");
        }
    }

    #[test]
    fn a_long_quote_is_found_in_a_large_repetitive_file() {
        let content = format!("{}b\n", "a\n".repeat(200_000));
        let quote = "a\n".repeat(20_000);
        assert_eq!(find_quote(&content, &quote, None), None);
        assert_eq!(
            find_quote(&content, &format!("{quote}b"), None),
            Some(180_001..=200_001)
        );
    }
}
