use std::fmt;
use std::io;

use gdd_files::hex;
use serde::Serialize;

use crate::lines::{Hash, Lines};
use crate::{Chain, Error, Skipped, scan};

/// What [`Chain::verify`] found. Lines are numbered from 1; blank ones are not counted.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// How many lines the file holds.
    pub lines: u64,
    /// How many of them carry a `prev_hash`.
    pub linked: u64,
    /// How many lines could change unnoticed because the next one has no `prev_hash`. The last
    /// line, which only the head hash covers, is not among them.
    pub uncovered: u64,
    /// The first of those.
    pub first_uncovered: Option<u64>,
    /// The hash of the last line. Keep it elsewhere, and pass it to a later check.
    pub head: Option<String>,
    /// `head` vouches for every line from this one on.
    pub head_covers_from: Option<u64>,
    /// The line that has the earlier head, if one was given.
    pub given_head_line: Option<u64>,
    /// The first thing that is wrong.
    #[serde(rename = "break")]
    pub first_break: Option<Break>,
    /// The lines that are not rows. They are hashed like any other.
    #[serde(skip)]
    pub skipped: Skipped,
}

impl Verification {
    /// Whether every link holds, and the earlier head, if given, is still there.
    pub fn is_intact(&self) -> bool {
        self.first_break.is_none()
    }
}

/// Where the chain stops holding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Break {
    /// What happened, as far as hashes can tell.
    pub kind: BreakKind,
    /// The first line that cannot be trusted.
    pub line: u64,
    /// The line whose `prev_hash` does not fit; for a missing head, the last line.
    pub noticed_at: u64,
}

/// What happened to the chain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BreakKind {
    /// The line's own `prev_hash` was edited.
    Altered,
    /// The line was edited, or what followed it is gone. One hash cannot tell these apart.
    AlteredOrRemoved,
    /// The start of the file is gone.
    Removed,
    /// The line that it was written after now comes later.
    Reordered,
    /// The line stands between two that were written one after the other, or is a copy.
    Inserted,
    /// No line has the earlier head: the end was cut off, edited or rewritten.
    HeadMissing,
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, noticed) = (self.line, self.noticed_at);
        match self.kind {
            BreakKind::Altered => write!(f, "line {line} was altered: its prev_hash was edited"),
            BreakKind::AlteredOrRemoved => write!(
                f,
                "line {line} was altered, or a line was removed between it and line {noticed}"
            ),
            BreakKind::Removed => write!(f, "what came before line {line} was removed"),
            BreakKind::Reordered => write!(
                f,
                "line {line} was reordered: the line that it was written after now comes later"
            ),
            BreakKind::Inserted if line == noticed => write!(
                f,
                "line {line} was inserted: it is a copy of an earlier line"
            ),
            BreakKind::Inserted => write!(
                f,
                "line {line} was inserted or moved: it was not there when line {noticed} was written"
            ),
            BreakKind::HeadMissing if line == 0 => write!(f, "every line was removed"),
            BreakKind::HeadMissing => write!(
                f,
                "no line up to the last (line {noticed}) has that head: \
                 rows were removed from the end, altered or rewritten"
            ),
        }
    }
}

/// A line's `prev_hash`.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Link {
    Start,
    After(Hash),
    Malformed,
}

impl Link {
    fn parse(raw: &[u8]) -> Link {
        if raw == b"null" {
            return Link::Start;
        }
        parse_hash(raw).map_or(Link::Malformed, Link::After)
    }
}

/// Reads a JSON string of 64 lowercase hex digits.
fn parse_hash(raw: &[u8]) -> Option<Hash> {
    let digits: &[u8; 64] = scan::unquoted(raw)?.try_into().ok()?;
    let value = |digit| memchr::memchr(digit, b"0123456789abcdef");
    let mut hash = Hash::default();
    for (byte, &[high, low]) in hash.iter_mut().zip(digits.as_chunks().0) {
        *byte = (value(high)? * 16 + value(low)?) as u8;
    }
    Some(hash)
}

impl Chain {
    /// Checks each `prev_hash` against the line before it, in constant memory.
    ///
    /// `earlier_head` is the [`Verification::head`] of an earlier check, or at least 12 of its
    /// first digits. Some line must still have it; rows may have been added since.
    ///
    /// Hashes take no key. Without an earlier head, this cannot notice a changed last line, a
    /// cut-off end, or someone who recomputed every later hash.
    pub fn verify(&self, earlier_head: Option<&str>) -> Result<Verification, Error> {
        let wanted = earlier_head.map(head_digits).transpose()?;
        let checked = Lines::open(&self.path).and_then(|lines| check(lines, wanted.as_deref()));
        checked.map_err(Error::io(&self.path))
    }
}

fn head_digits(head: &str) -> Result<String, Error> {
    let digits = head.trim().to_ascii_lowercase();
    if (12..=64).contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Ok(digits);
    }
    Err(Error::Invalid(format!(
        "`{head}` is not a head hash; give 12 to 64 of its hex digits"
    )))
}

fn check(mut lines: Lines, wanted: Option<&str>) -> io::Result<Verification> {
    let mut report = Verification::default();
    let mut previous: Option<(u64, Hash)> = None;
    let mut misfit = None;
    while let Some(line) = lines.next()? {
        let mut link = None;
        let is_row = scan::members(line.bytes, |key, value| {
            if key == b"prev_hash" {
                link = Some(Link::parse(value));
            }
        });
        if !is_row {
            report.skipped.add(&line);
            link = None;
        }
        let hash = line.hash();
        let fits = link == Some(previous.map_or(Link::Start, |(_, hash)| Link::After(hash)));
        match (link, previous) {
            (Some(link), before) if !fits => {
                let number = line.number;
                misfit.get_or_insert(HashMismatch {
                    number,
                    hash,
                    link,
                    before,
                });
            }
            (None, Some((number, _))) => {
                report.uncovered += 1;
                report.first_uncovered.get_or_insert(number);
            }
            _ => {}
        }
        if !fits || previous.is_none() {
            report.head_covers_from = Some(line.number);
        }
        report.lines += 1;
        report.linked += u64::from(link.is_some());

        if wanted.is_some_and(|wanted| hex(&hash).starts_with(wanted)) {
            report.given_head_line = Some(line.number);
        }
        previous = Some((line.number, hash));
    }
    report.head = previous.map(|(_, hash)| hex(&hash));

    if let Some(misfit) = misfit {
        let ((kind, line), noticed_at) = (misfit.diagnose(&mut lines)?, misfit.number);
        report.first_break = Some(Break {
            kind,
            line,
            noticed_at,
        });
    } else if wanted.is_some() && report.given_head_line.is_none() {
        let line = previous.map_or(0, |(number, _)| number);
        let kind = BreakKind::HeadMissing;
        report.first_break = Some(Break {
            kind,
            line,
            noticed_at: line,
        });
    }
    Ok(report)
}

/// A line whose `prev_hash` is not the hash of the line before it.
struct HashMismatch {
    number: u64,
    hash: Hash,
    link: Link,
    before: Option<(u64, Hash)>,
}

impl HashMismatch {
    /// Looks for the line that it names, to tell what happened and where.
    fn diagnose(&self, lines: &mut Lines) -> io::Result<(BreakKind, u64)> {
        lines.seek(0);
        let named = match self.link {
            Link::Malformed => return Ok((BreakKind::Altered, self.number)),
            Link::Start => return self.diagnose_insertion(lines),
            Link::After(hash) => hash,
        };
        // Unrelated hashes do not agree in a quarter of their bytes.
        let agreeing = |hash: Hash| hash.iter().zip(named).filter(|(a, b)| **a == *b).count();
        if self.before.is_some_and(|(_, hash)| agreeing(hash) >= 8) {
            return Ok((BreakKind::Altered, self.number));
        }
        while let Some(line) = lines.next()? {
            if line.hash() != named {
                continue;
            }
            if line.number > self.number {
                return Ok((BreakKind::Reordered, self.number));
            }
            return self.diagnose_insertion(lines);
        }
        Ok(match self.before {
            Some((number, _)) => (BreakKind::AlteredOrRemoved, number),
            None => (BreakKind::Removed, self.number),
        })
    }

    /// The next line stands where this one was written, unless this one is a copy of it.
    fn diagnose_insertion(&self, lines: &mut Lines) -> io::Result<(BreakKind, u64)> {
        let other = lines.next()?.filter(|line| line.hash() != self.hash);
        Ok((
            BreakKind::Inserted,
            other.map_or(self.number, |line| line.number),
        ))
    }
}
