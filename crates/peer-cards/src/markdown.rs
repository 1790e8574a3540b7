//! The little Markdown that cards and replies share: lines, code fences, `## ` sections, sentinels.
//!
//! A CommonMark parser would disagree with the format in the places that matter: a sentinel starts
//! an HTML block that hides the heading below it, and an unclosed fence hides the rest of a file.

use std::ops::Range;

/// A line without its line end, and the offset at which it starts.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line<'a> {
    pub(crate) start: usize,
    pub(crate) text: &'a str,
}

impl Line<'_> {
    pub(crate) fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub(crate) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    text.split_inclusive('\n').scan(0, |offset, whole| {
        let start = *offset;
        *offset += whole.len();
        Some(Line {
            start,
            text: whole.trim_end_matches(['\n', '\r']),
        })
    })
}

/// The text's lines joined by `line_end`, with none after the last.
pub(crate) fn with_line_ends(text: &str, line_end: &str) -> String {
    lines(text)
        .map(|line| line.text)
        .collect::<Vec<_>>()
        .join(line_end)
}

/// A line of three or more backticks or tildes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Fence<'a> {
    pub(crate) indent: usize,
    pub(crate) tildes: bool,
    pub(crate) length: usize,
    /// What follows the marks, such as a language.
    pub(crate) info: &'a str,
}

impl<'a> Fence<'a> {
    pub(crate) fn parse(line: &'a str) -> Option<Fence<'a>> {
        let marks = line.trim_start_matches([' ', '\t']);
        let tildes = marks.starts_with('~');
        let info = marks.trim_start_matches(if tildes { '~' } else { '`' });
        let length = marks.len() - info.len();
        // Backticks later on the line make it inline code.
        (length >= 3 && (tildes || !info.contains('`'))).then(|| Fence {
            indent: line.len() - marks.len(),
            tildes,
            length,
            info: info.trim(),
        })
    }

    pub(crate) fn closes(&self, opener: &Fence<'_>) -> bool {
        self.info.is_empty() && self.tildes == opener.tildes && self.length >= opener.length
    }
}

/// Follows closed code fences through a list of lines. A fence that never closes is only text.
pub(crate) struct Fences<'a> {
    /// For each line, its fence if it is one, and whether any later line could close that.
    fences: Vec<Option<(Fence<'a>, bool)>>,
    open: Option<Fence<'a>>,
}

impl<'a> Fences<'a> {
    pub(crate) fn new(lines: &[Line<'a>]) -> Fences<'a> {
        let mut longest_closer = [0, 0];
        let backwards = lines.iter().rev().map(|line| {
            let fence = Fence::parse(line.text)?;
            let longest = &mut longest_closer[usize::from(fence.tildes)];
            let closable = *longest >= fence.length;
            if fence.info.is_empty() {
                *longest = fence.length.max(*longest);
            }
            Some((fence, closable))
        });
        let mut fences: Vec<_> = backwards.collect();
        fences.reverse();
        Fences { fences, open: None }
    }

    /// Moves on to line `number`, and says whether it belongs to a code fence.
    pub(crate) fn quotes(&mut self, number: usize) -> bool {
        match (self.open, self.fences.get(number).copied().flatten()) {
            (Some(opener), Some((fence, _))) if fence.closes(&opener) => self.open = None,
            (Some(_), _) => {}
            (None, Some((fence, true))) => self.open = Some(fence),
            (None, _) => return false,
        }
        true
    }
}

/// A `## ` heading and the text under it, without the white space at its end.
#[derive(Debug, Clone)]
pub(crate) struct Section<'a> {
    pub(crate) start: usize,
    pub(crate) heading: &'a str,
    pub(crate) text: &'a str,
}

pub(crate) fn sections(text: &str) -> Vec<Section<'_>> {
    let lines: Vec<_> = lines(text).collect();
    let mut fences = Fences::new(&lines);
    let starts: Vec<(usize, &str)> = lines
        .iter()
        .enumerate()
        .filter(|(number, _)| !fences.quotes(*number))
        .filter_map(|(_, line)| Some((line.start, heading(line.text)?)))
        .collect();
    let ends = starts
        .iter()
        .skip(1)
        .map(|(start, _)| *start)
        .chain([text.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|(&(start, heading), end)| Section {
            start,
            heading,
            text: text[start..end].trim_end(),
        })
        .collect()
}

pub(crate) fn heading(line: &str) -> Option<&str> {
    Some(line.strip_prefix("##")?.strip_prefix([' ', '\t'])?.trim())
}

/// The form in which headings are compared.
pub(crate) fn heading_key(heading: &str) -> String {
    heading
        .to_lowercase()
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Lowercase ASCII letters and digits, with a hyphen for each run of anything else.
pub(crate) fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    let words = lower
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-")
}

/// `<!-- BEGIN MANAGED: name -->`, or its END.
#[derive(Debug, Clone)]
pub(crate) struct Sentinel<'a> {
    pub(crate) range: Range<usize>,
    pub(crate) begins: bool,
    pub(crate) name: &'a str,
}

pub(crate) fn sentinels(line: &str) -> impl Iterator<Item = Sentinel<'_>> {
    line.match_indices("<!--").filter_map(|(start, opener)| {
        let rest = line[start + opener.len()..].trim_start();
        let begins = rest.starts_with("BEGIN");
        let rest = rest.strip_prefix(if begins { "BEGIN" } else { "END" })?;
        let rest = rest.trim_start().strip_prefix("MANAGED")?;
        let rest = rest.trim_start().strip_prefix(':')?.trim_start();
        let after =
            rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let name = &rest[..rest.len() - after.len()];
        // With no space before `-->`, its hyphens were read as part of the name.
        let (name, after) = match after.strip_prefix('>') {
            Some(after) => (name.strip_suffix("--")?, after),
            None => (name, after.trim_start().strip_prefix("-->")?),
        };
        (!name.is_empty()).then(|| Sentinel {
            range: start..line.len() - after.len(),
            begins,
            name,
        })
    })
}

/// Whether any line says something: more than a heading, a rule or sentinels.
pub(crate) fn has_content(text: &str) -> bool {
    lines(text).any(|line| {
        let rest = without(
            line.text,
            sentinels(line.text).map(|sentinel| sentinel.range),
        );
        let rest = rest.trim();
        !(rest.is_empty() || rest == "---" || rest.starts_with('#'))
    })
}

/// The text with ranges, given in order, cut out.
pub(crate) fn without(text: &str, ranges: impl Iterator<Item = Range<usize>>) -> String {
    spliced(text, ranges.map(|range| (range, "")))
}

/// The text with ranges, given in order, replaced.
pub(crate) fn spliced(
    text: &str,
    edits: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> String {
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, new) in edits {
        result.push_str(&text[copied..range.start]);
        result.push_str(new.as_ref());
        copied = range.end;
    }
    result + &text[copied..]
}
