use std::path::PathBuf;

use jiff::Timestamp;

use crate::lines::{Lines, Position};
use crate::{Chain, Error, Event, Skipped, scan};

/// Which rows to read. The default lets all through; each condition narrows it.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Filter {
    equal: Vec<(String, String)>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
}

impl Filter {
    /// Rows whose top-level `key` is this string, or a number or boolean spelled this way.
    pub fn field(mut self, key: impl Into<String>, value: impl Into<String>) -> Filter {
        self.equal.push((key.into(), value.into()));
        self
    }

    /// Rows from this time on.
    pub fn since(mut self, time: Timestamp) -> Filter {
        self.since = Some(time);
        self
    }

    /// Rows before this time.
    pub fn until(mut self, time: Timestamp) -> Filter {
        self.until = Some(time);
        self
    }

    /// `None` if the line is not a row.
    fn admits(&self, line: &[u8]) -> Option<bool> {
        let mut met = vec![false; self.equal.len()];
        let mut ts: &[u8] = b"";
        let is_row = scan::members(line, |key, value| {
            if key == b"ts" {
                ts = value;
            }
            for ((name, wanted), met) in self.equal.iter().zip(met.iter_mut()) {
                if key == name.as_bytes() {
                    *met = scan::bytes(value).as_deref().unwrap_or(value) == wanted.as_bytes();
                }
            }
        });
        let in_time = || {
            let time = scan::text(ts).and_then(|ts| ts.parse::<Timestamp>().ok());
            time.is_some_and(|time| {
                self.since.is_none_or(|since| time >= since)
                    && self.until.is_none_or(|until| time < until)
            })
        };
        let timeless = self.since.is_none() && self.until.is_none();
        is_row.then(|| !met.contains(&false) && (timeless || in_time()))
    }
}

/// Rows in file order, read as they are asked for.
#[derive(Debug)]
pub struct Rows {
    path: PathBuf,
    lines: Lines,
    filter: Filter,
    skipped: Skipped,
    /// The start of a last line that is neither a row nor finished: its writer may yet finish it.
    unfinished: Option<Position>,
    following: bool,
    failed: bool,
}

impl Chain {
    /// Streams the rows that the file holds now.
    pub fn rows(&self, filter: Filter) -> Result<Rows, Error> {
        Ok(Rows {
            path: self.path.clone(),
            lines: Lines::open(&self.path).map_err(Error::io(&self.path))?,
            filter,
            skipped: Skipped::default(),
            unfinished: None,
            following: false,
            failed: false,
        })
    }

    /// The same for the rows that start at byte `offset` or later. Line numbers count from there.
    pub fn rows_from(&self, offset: u64, filter: Filter) -> Result<Rows, Error> {
        let (mut rows, io) = (self.rows(filter)?, Error::io(&self.path));
        let offset = offset.min(rows.lines.length());
        let is_whole = rows.lines.starts_line(offset).map_err(io)?;
        rows.lines.seek(offset);
        if !is_whole
            && rows
                .lines
                .next()
                .map_err(io)?
                .is_some_and(|line| line.offset > offset)
        {
            // The rest of the cut line was blank, so that was a whole one.
            rows.lines.seek(offset);
        }
        Ok(rows)
    }
}

impl Rows {
    /// Hands over the lines skipped since the last call.
    pub fn take_skipped(&mut self) -> Skipped {
        std::mem::take(&mut self.skipped)
    }

    /// Passes over all but the last `most` of the remaining rows, and says how many remained.
    pub fn keep_last(&mut self, most: u64) -> Result<u64, Error> {
        let (start, skipped) = (self.lines.position(), self.skipped.clone());
        let mut total = 0u64;
        while self.advance(|_| Some(()))?.is_some() {
            total += 1;
        }
        self.lines.resume(start);
        (self.skipped, self.unfinished) = (skipped, None);
        for _ in 0..total.saturating_sub(most) {
            self.advance(|_| Some(()))?;
        }
        Ok(total)
    }

    /// Looks at the file again, so that the iterator goes on with what was appended since. A file
    /// that has shrunk is read from its start. From now on a half-written last line is awaited,
    /// not skipped.
    pub fn refresh(&mut self) -> Result<(), Error> {
        let mut lines = Lines::open(&self.path).map_err(Error::io(&self.path))?;
        let position = self.unfinished.take().unwrap_or(self.lines.position());
        if position.offset <= lines.length() {
            lines.resume(position);
        }
        (self.lines, self.following, self.failed) = (lines, true, false);
        Ok(())
    }

    fn advance<T>(&mut self, read: impl Fn(&[u8]) -> Option<T>) -> Result<Option<T>, Error> {
        loop {
            let before = self.lines.position();
            let Some(line) = self.lines.next().map_err(Error::io(&self.path))? else {
                return Ok(None);
            };
            match self.filter.admits(line.bytes) {
                Some(true) => return Ok(read(line.bytes)),
                Some(false) => {}
                None => {
                    if !line.terminated {
                        self.unfinished = Some(before);
                    }
                    if line.terminated || !self.following {
                        self.skipped.add(&line);
                    }
                }
            }
        }
    }
}

impl Iterator for Rows {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        let next = self.advance(Event::parse);
        self.failed = next.is_err();
        next.transpose()
    }
}
