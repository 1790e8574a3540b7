//! Puts findings' suggestions in place of the lines that they are about.

use std::ops::Range;

use gdd_review_broker::{Finding, Side};

use super::line_ends::lines;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The text that a finding offers for some lines of a proposed file.
#[derive(Debug, Clone)]
pub(super) struct Suggestion<'a> {
    pub(super) finding_id: i64,
    pub(super) proposal_id: i64,
    pub(super) path: String,
    /// Counted from 0.
    lines: Range<usize>,
    text: &'a str,
}

impl<'a> Suggestion<'a> {
    /// `None` if the finding has no suggestion, or names no line of a proposed file.
    pub(super) fn of(finding: &'a Finding) -> Option<Suggestion<'a>> {
        let text = finding.suggestion.as_deref()?;
        let finding = finding.where_raised();
        let first = finding.line? as usize;
        let last = finding
            .end_line
            .map_or(first, |last| first.max(last as usize));
        let suggestion = Suggestion {
            finding_id: finding.id,
            proposal_id: finding.proposal_id,
            path: finding.path?,
            lines: first.checked_sub(1)?..last,
            text,
        };
        (finding.verified && finding.side == Side::New).then_some(suggestion)
    }
}

/// The content with each suggestion in place, in the file's own line ends; or why they do not fit.
pub(super) fn put_in(content: &[u8], mut suggestions: Vec<Suggestion>) -> Result<Vec<u8>, String> {
    suggestions.sort_by_key(|suggestion| suggestion.lines.start);
    suggestions.dedup_by(|a, b| (&a.lines, a.text) == (&b.lines, b.text));
    if let Some([a, b]) =
        (suggestions.windows(2)).find(|pair| pair[1].lines.start < pair[0].lines.end)
    {
        return Err(format!(
            "findings {} and {} suggest different text for line {}",
            a.finding_id,
            b.finding_id,
            b.lines.start + 1
        ));
    }
    let body = content.strip_prefix(BOM).unwrap_or(content);
    let old = lines(body);
    let mut new = content[..content.len() - body.len()].to_vec();
    let mut next = 0;
    for suggestion in suggestions {
        let Some([.., last]) = old.get(suggestion.lines.clone()) else {
            let id = suggestion.finding_id;
            return Err(format!("finding {id} is about lines that it does not have"));
        };
        new.extend(old[next..suggestion.lines.start].concat());
        next = suggestion.lines.end;
        let mut ends = old[..next].iter().rev().map(|line| line_end(line));
        let end = ends.find(|end| !end.is_empty());
        let text = suggestion.text.trim_start_matches('\u{feff}');
        if !text.is_empty() {
            let replacement: Vec<&str> = text.lines().collect();
            new.extend(replacement.join(end.unwrap_or("\n")).bytes());
            new.extend(line_end(last).bytes());
        }
    }
    new.extend(old[next..].concat());
    Ok(new)
}

fn line_end(line: &[u8]) -> &'static str {
    match line {
        [.., b'\r', b'\n'] => "\r\n",
        [.., b'\n'] => "\n",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn put(content: &str, suggestions: &[(Range<usize>, &str)]) -> Result<String, String> {
        let numbered = (1..).zip(suggestions);
        let suggestions = numbered.map(|(finding_id, (lines, text))| Suggestion {
            finding_id,
            proposal_id: 1,
            path: "file".to_owned(),
            lines: lines.clone(),
            text,
        });
        put_in(content.as_bytes(), suggestions.collect()).map(|new| String::from_utf8(new).unwrap())
    }

    #[test]
    fn a_suggestion_is_written_as_the_file_was_saved() {
        for (content, lines, text, expected) in [
            ("a\nb\nc\n", 1..2, "  X", "a\n  X\nc\n"),
            ("a\nb\nc\n", 0..2, "X\r\n", "X\nc\n"),
            ("a\nb\nc\n", 1..3, "", "a\n"),
            (
                "\u{feff}a\r\nb\r\n",
                0..1,
                "X\nY",
                "\u{feff}X\r\nY\r\nb\r\n",
            ),
            ("a\r\nb", 1..2, "X\nY\n", "a\r\nX\r\nY"),
        ] {
            assert_eq!(put(content, &[(lines, text)]).as_deref(), Ok(expected));
        }
    }

    #[test]
    fn suggestions_for_the_same_line_must_agree() {
        let agreeing = [(1..2, "Y"), (0..1, "X\nX"), (1..2, "Y")];
        assert_eq!(put("a\nb\n", &agreeing).as_deref(), Ok("X\nX\nY\n"));
        assert_eq!(
            put("a\nb\n", &[(0..2, "X"), (1..2, "Y")]).unwrap_err(),
            "findings 1 and 2 suggest different text for line 2"
        );
    }
}
