//! Finds `path:line` citations, and measures how much of an answer rests on them.

use serde::{Deserialize, Serialize};

use crate::enums::string_enum;
use crate::text::{self, FencePosition};

/// More than any honest answer holds. It bounds the files that one reply can make gdd open.
const MOST: usize = 500;

string_enum! {
    /// What became of a citation. `verified` says that the lines exist, not that they support
    /// the claim.
    CitationCheck {
        /// The lines exist in the target.
        Verified = "verified",
        /// The file has no such lines.
        BadLine = "bad_line",
        /// The target has no such file.
        NotFound = "not_found",
        /// Several files match.
        Ambiguous = "ambiguous",
        /// The path leaves the target, and was not opened.
        Outside = "outside",
        /// There is no target to check it against, or the file could not be read.
        Unchecked = "unchecked",
    }
}

/// A reference to lines of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    /// The path, as it was written.
    pub path: String,
    /// The first line, from 1.
    pub start: u64,
    /// The last line.
    pub end: u64,
    /// What the check found.
    pub check: CitationCheck,
}

impl Citation {
    /// Each distinct citation in a text, unchecked. URLs, `host:port` and times are not citations.
    pub(crate) fn find(text: &str) -> Vec<Citation> {
        let mut found = Vec::new();
        for citation in text::path_words(text).filter_map(Citation::read) {
            if found.len() < MOST && !found.contains(&citation) {
                found.push(citation);
            }
        }
        found
    }

    fn read(word: &str) -> Option<Citation> {
        let (path, lines) = text::split_lines(word).filter(|(path, _)| text::is_file_name(path))?;
        let lines = lines.split(':').next()?;
        let (start, end) = lines.split_once(['-', '–']).unwrap_or((lines, lines));
        Some(Citation {
            path: path.trim_start_matches("./").replace('\\', "/"),
            start: start.parse().ok()?,
            end: end.parse().ok()?,
            check: CitationCheck::Unchecked,
        })
    }

    pub(crate) fn is_verified(&self) -> bool {
        self.check == CitationCheck::Verified
    }

    pub(crate) fn is_fabricated(&self) -> bool {
        matches!(self.check, CitationCheck::BadLine | CitationCheck::NotFound)
    }
}

impl std::fmt::Display for Citation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.path, self.start)?;
        if self.end != self.start {
            write!(f, "-{}", self.end)?;
        }
        Ok(())
    }
}

/// Whether the text holds one of the `checked` citations for which `wanted` is true.
pub(crate) fn cites(text: &str, checked: &[Citation], wanted: impl Fn(&Citation) -> bool) -> bool {
    Citation::find(text).iter().any(|found| {
        (checked.iter().filter(|it| wanted(it)))
            .any(|it| (&it.path, it.start, it.end) == (&found.path, found.start, found.end))
    })
}

string_enum! {
    /// How much of the council's answer rests on citations.
    CoverageLabel {
        /// At least 70% of its points cite lines that exist, and none is fabricated.
        EvidenceBased = "evidence-based",
        /// At least 30% do.
        Partial = "partial",
        /// Fewer do, or it has no list of points.
        NarrativeBased = "narrative-based",
    }
}

/// The share of the answer's list items that carry a citation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The list items outside code fences.
    pub items: usize,
    /// Those with a verified citation; without a target, those with any citation.
    pub cited: usize,
    /// There was a target to check the citations against.
    pub verified: bool,
    /// The verdict.
    pub label: CoverageLabel,
}

impl Coverage {
    pub(crate) fn of(answer: &str, citations: &[Citation], verified: bool) -> Coverage {
        let mut items: Vec<String> = Vec::new();
        let mut continues = false;
        for (line, place) in text::lines(answer) {
            if place != FencePosition::Prose || line.trim().is_empty() || line.starts_with('#') {
                continues = false;
            } else if let Some(item) = text::list_item(line) {
                items.push(item.to_owned());
                continues = true;
            } else if let Some(last) = items.last_mut().filter(|_| continues) {
                last.extend([" ", line]);
            }
        }
        let cited = (items.iter())
            .filter(|item| cites(item, citations, |it| !verified || it.is_verified()))
            .count();
        let sound = verified && !citations.iter().any(Citation::is_fabricated);
        let label = match cited * 100 / items.len().max(1) {
            70.. if sound => CoverageLabel::EvidenceBased,
            30.. => CoverageLabel::Partial,
            _ => CoverageLabel::NarrativeBased,
        };
        Coverage {
            items: items.len(),
            cited,
            verified,
            label,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_with_lines_are_citations() {
        let text = "See `src/a.rs:3`, (./src/a.rs:3), b.py:10-12, c.go:7:15 and d.ts:4에서. Not \
                    http://x.io/a.rs:80, db.example.com:5432, 127.0.0.1:80, localhost:3000 or 12:30.";
        let found: Vec<String> = Citation::find(text)
            .iter()
            .map(Citation::to_string)
            .collect();
        assert_eq!(found, ["src/a.rs:3", "b.py:10-12", "c.go:7", "d.ts:4"]);
    }

    #[test]
    fn coverage_counts_list_items_outside_fences() {
        let label = |good: usize, bare: usize, extra: &str, verified: bool| {
            let answer =
                "- x\n  a.rs:1\n".repeat(good) + &"1. y\n".repeat(bare) + "```\n- z\n```\n" + extra;
            let mut citations = Citation::find(&answer);
            for citation in citations.iter_mut().filter(|_| verified) {
                let exists = citation.path == "a.rs";
                citation.check = if exists {
                    CitationCheck::Verified
                } else {
                    CitationCheck::NotFound
                };
            }
            Coverage::of(&answer, &citations, verified)
                .label
                .to_string()
        };
        assert_eq!(label(7, 3, "", true), "evidence-based");
        assert_eq!(label(7, 3, "gone.rs:1", true), "partial");
        assert_eq!(label(7, 3, "", false), "partial");
        assert_eq!(label(3, 7, "", true), "partial");
        assert_eq!(label(2, 7, "", true), "narrative-based");
        assert_eq!(label(0, 0, "", true), "narrative-based");
    }
}
