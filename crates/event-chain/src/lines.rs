//! The file as lines, in bounded memory. Every reader and the writer agree on what a line is here.

use std::fmt;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use sha2::{Digest, Sha256};

/// Longer lines are hashed but not read. Other writers have no limit, so this is above ours.
const LONGEST_LINE: usize = 4 << 20;
const BLOCK: usize = 64 << 10;
const MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) type Hash = [u8; 32];

/// A line that is not a row.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BadLine {
    number: u64,
    oversize: bool,
}

impl BadLine {
    /// Its number in the file, from 1.
    pub fn number(&self) -> u64 {
        self.number
    }
}

impl fmt::Display for BadLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.oversize {
            write!(f, "line {} is over {} MiB", self.number, LONGEST_LINE >> 20)
        } else {
            write!(f, "line {} is not a JSON object", self.number)
        }
    }
}

/// The lines that a reader passed over, such as one cut short by a crash.
#[derive(Debug, Clone, Default)]
pub struct Skipped {
    count: u64,
    first: Vec<BadLine>,
}

impl Skipped {
    /// How many there were.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The first twenty.
    pub fn first(&self) -> &[BadLine] {
        &self.first
    }

    pub(crate) fn add(&mut self, line: &Line<'_>) {
        self.count += 1;
        if self.first.len() < 20 {
            self.first.push(BadLine {
                number: line.number,
                oversize: line.oversize.is_some(),
            });
        }
    }
}

/// Where a reader has got to.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Position {
    pub(crate) offset: u64,
    newlines: u64,
}

/// A line that is not blank.
pub(crate) struct Line<'a> {
    pub(crate) number: u64,
    pub(crate) offset: u64,
    /// Just after its newline, or the end of the file.
    pub(crate) end: u64,
    pub(crate) terminated: bool,
    /// Without a byte-order mark or line end. Empty if the line is oversize.
    pub(crate) bytes: &'a [u8],
    oversize: Option<Hash>,
}

impl Line<'_> {
    pub(crate) fn hash(&self) -> Hash {
        self.oversize
            .unwrap_or_else(|| Sha256::digest(self.bytes).into())
    }
}

/// The key by which a later format names itself. A row without it is in format 1.
pub(crate) const VERSION_KEY: &str = "chain_version";

fn is_newer(line: &[u8]) -> bool {
    let mut newer = false;
    let is_row = crate::scan::members(line, |key, value| {
        newer |= key == VERSION_KEY.as_bytes() && value != b"1";
    });
    is_row && newer
}

/// Reads a file as it was when opened: what is appended later is not seen.
#[derive(Debug)]
pub(crate) struct Lines {
    file: Option<File>,
    length: u64,
    /// The buffer holds the file's bytes from `base`.
    buffer: Vec<u8>,
    base: u64,
    position: Position,
}

impl Lines {
    /// A file that does not exist is empty.
    pub(crate) fn open(path: &Path) -> io::Result<Lines> {
        let mut lines = Lines {
            file: None,
            length: 0,
            buffer: Vec::new(),
            base: 0,
            position: Position::default(),
        };
        match std::fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(lines),
            Err(error) => return Err(error),
            // Opening a pipe would wait for ever.
            Ok(found) if !found.is_file() => return Err(io::Error::other("not a regular file")),
            Ok(_) => {}
        }
        let file = File::open(path)?;
        lines.length = file.metadata()?.len();
        lines.file = Some(file);
        if let [0xFF, 0xFE] | [0xFE, 0xFF] = lines.load(0, 2)? {
            let cause = "it is UTF-16; save the file as UTF-8";
            return Err(io::Error::new(ErrorKind::InvalidData, cause));
        }
        if lines.last()?.is_some_and(|line| is_newer(line.bytes)) {
            let cause = "its last row is in a newer format; upgrade gdd to open it";
            return Err(io::Error::new(ErrorKind::InvalidData, cause));
        }
        lines.seek(0);
        Ok(lines)
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }

    pub(crate) fn position(&self) -> Position {
        self.position
    }

    pub(crate) fn resume(&mut self, position: Position) {
        self.position = position;
    }

    /// Moves to the start of a line. Line numbers count from there.
    pub(crate) fn seek(&mut self, offset: u64) {
        self.resume(Position {
            offset,
            newlines: 0,
        });
    }

    pub(crate) fn starts_line(&mut self, offset: u64) -> io::Result<bool> {
        Ok(offset == 0 || self.load(offset - 1, 1)? == b"\n")
    }

    /// The line at a known offset. Its neighbours are read too, as they are often wanted next.
    pub(crate) fn at(&mut self, offset: u64) -> io::Result<Option<Line<'_>>> {
        if self.buffered(offset).is_empty() {
            self.load(offset.saturating_sub(12 << 10), 16 << 10)?;
        }
        self.seek(offset);
        self.next()
    }

    /// The last line, at a cost that does not depend on what comes before it.
    pub(crate) fn last(&mut self) -> io::Result<Option<Line<'_>>> {
        let mut end = self.length;
        while let Some(last) = self.last_before(end, |byte| !byte.is_ascii_whitespace())? {
            let newline = self.last_before(last, |byte| *byte == b'\n')?;
            end = newline.map_or(0, |newline| newline + 1);
            // Only a byte-order mark on a line of its own sends this round again.
            if self.at(end)?.is_some() {
                return self.at(end);
            }
        }
        Ok(None)
    }

    fn last_before(&mut self, mut end: u64, wanted: fn(&u8) -> bool) -> io::Result<Option<u64>> {
        while end > 0 {
            let from = end.saturating_sub(4096);
            let block = self.load(from, (end - from) as usize)?;
            if let Some(found) = block.iter().rposition(wanted) {
                return Ok(Some(from + found as u64));
            }
            end = from;
        }
        Ok(None)
    }

    pub(crate) fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        let mut oversize: Option<Sha256> = None;
        let mut offset = self.position.offset;
        loop {
            let at = self.position.offset;
            let held = self.buffered(at);
            let newline = memchr::memchr(b'\n', held);
            if newline.is_none() && at + (held.len() as u64) < self.length {
                let wanted = (held.len() * 2).clamp(BLOCK, LONGEST_LINE);
                if held.len() >= LONGEST_LINE {
                    // The last byte waits, in case it is the CR of a line end.
                    let piece = &held[..held.len() - 1];
                    let mark = if oversize.is_none() { MARK } else { b"" };
                    let hasher = oversize.get_or_insert_default();
                    hasher.update(piece.strip_prefix(mark).unwrap_or(piece));
                    self.position.offset += piece.len() as u64;
                }
                self.load(self.position.offset, wanted)?;
                continue;
            }
            if held.is_empty() {
                return Ok(None);
            }

            let raw = &held[..newline.unwrap_or(held.len())];
            let marked = oversize.is_none() && raw.starts_with(MARK);
            let from = if marked { MARK.len() } else { 0 };
            let to = raw.len() - usize::from(raw.ends_with(b"\r"));
            let blank = raw[from..to].iter().all(u8::is_ascii_whitespace);
            let number = self.position.newlines + 1;
            self.position = Position {
                offset: at + raw.len() as u64 + u64::from(newline.is_some()),
                newlines: self.position.newlines + u64::from(newline.is_some()),
            };
            if blank && oversize.is_none() {
                offset = self.position.offset;
                continue;
            }
            let bytes = &self.buffered(at)[from..to];
            return Ok(Some(Line {
                number,
                offset,
                end: self.position.offset,
                terminated: newline.is_some(),
                bytes: if oversize.is_some() { b"" } else { bytes },
                oversize: oversize.map(|hasher| hasher.chain_update(bytes).finalize().into()),
            }));
        }
    }

    /// What the buffer holds from `offset` on.
    fn buffered(&self, offset: u64) -> &[u8] {
        let from = offset.checked_sub(self.base).map(usize::try_from);
        from.and_then(|from| self.buffer.get(from.ok()?..))
            .unwrap_or_default()
    }

    /// Replaces the buffer with up to `wanted` bytes from `offset`.
    fn load(&mut self, offset: u64, wanted: usize) -> io::Result<&[u8]> {
        let wanted = self.length.saturating_sub(offset).min(wanted as u64) as usize;
        self.buffer.resize(wanted, 0);
        self.base = offset;
        if let Some(file) = self.file.as_mut().filter(|_| wanted > 0) {
            file.seek(SeekFrom::Start(offset))
                .and_then(|_| file.read_exact(&mut self.buffer))
                .inspect_err(|_| self.buffer.clear())?;
        }
        Ok(&self.buffer)
    }
}
