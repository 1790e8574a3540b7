use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::path::PathBuf;

use crate::lines::Lines;
use crate::{Chain, Error, Event, Skipped, scan};

/// Why a walk stopped.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum WalkEnd {
    /// The last event has no parent.
    Root,
    /// No row has the id that was asked for.
    UnknownId,
    /// No row has this id, which the last event names as its parent.
    MissingParent(String),
    /// The last event's parent is this one, which the walk has already passed.
    Repeat(String),
}

/// An event, then its parent, and so on up to the root.
#[derive(Debug)]
#[doc(alias = "ancestors")]
pub struct Walk {
    path: PathBuf,
    lines: Lines,
    /// One sorted word per row: a hash of its id, with its offset in the bits of `offset_mask`.
    index: Vec<u64>,
    offset_mask: u64,
    /// Whether the walk has passed each row of the index.
    passed: Vec<bool>,
    wanted: Option<String>,
    end: Option<WalkEnd>,
    skipped: Skipped,
}

impl Chain {
    /// Walks up from the event with this id, or the only one whose id starts this way.
    ///
    /// A parent may be anywhere in the file, and the last row with an id wins. This reads the file
    /// once and keeps nine bytes per row, however long the walk is.
    pub fn walk(&self, id: &str) -> Result<Walk, Error> {
        let io = Error::io(&self.path);
        let mut lines = Lines::open(&self.path).map_err(io)?;
        let offset_mask = lines.length().next_power_of_two() - 1;
        let (mut index, mut skipped) = (Vec::new(), Skipped::default());
        let mut is_exact = false;
        let mut examples: Vec<String> = Vec::new();
        while let Some(line) = lines.next().map_err(io)? {
            match id_of(line.bytes) {
                None => skipped.add(&line),
                Some(found) if found.is_empty() => {}
                Some(found) => {
                    is_exact |= *found == *id.as_bytes();
                    if examples.len() < 2 && !id.is_empty() && found.starts_with(id.as_bytes()) {
                        examples.push(String::from_utf8_lossy(&found).into_owned());
                        examples.dedup();
                    }
                    index.push(fingerprint(&found) & !offset_mask | line.offset);
                }
            }
        }
        index.sort_unstable();
        let prefix = id.to_owned();
        let wanted = match examples.len() {
            _ if is_exact => Some(prefix),
            0 | 1 => examples.pop(),
            _ => return Err(Error::Ambiguous { prefix, examples }),
        };
        Ok(Walk {
            path: self.path.clone(),
            lines,
            passed: vec![false; index.len()],
            index,
            offset_mask,
            end: wanted.is_none().then_some(WalkEnd::UnknownId),
            wanted,
            skipped,
        })
    }

    /// The whole id that is `prefix`, or else the only one that starts with it.
    pub fn resolve(&self, prefix: &str) -> Result<Option<String>, Error> {
        Ok(self.walk(prefix)?.wanted)
    }
}

impl Walk {
    /// Why the walk stopped; `None` while it can go on, and after an error.
    pub fn end(&self) -> Option<&WalkEnd> {
        self.end.as_ref()
    }

    /// The lines of the file that are not rows.
    pub fn skipped(&self) -> &Skipped {
        &self.skipped
    }

    /// Ends the walk, and returns how many events were left and the last of them.
    pub fn finish(&mut self) -> Result<Option<(u64, Event)>, Error> {
        let mut last = None;
        for (count, event) in (1..).zip(self) {
            last = Some((count, event?));
        }
        Ok(last)
    }

    /// The last row with this id, and its place in the index.
    fn find(&mut self, id: &str) -> io::Result<Option<(usize, Event)>> {
        let highest = fingerprint(id.as_bytes()) | self.offset_mask;
        let after = self.index.partition_point(|word| *word <= highest);
        for (place, word) in self.index[..after].iter().enumerate().rev() {
            if word | self.offset_mask != highest {
                break;
            }
            let line = self.lines.at(word & self.offset_mask)?;
            let event = line.and_then(|line| Event::parse(line.bytes));
            if let Some(event) = event.filter(|event| event.id() == id) {
                return Ok(Some((place, event)));
            }
        }
        Ok(None)
    }
}

impl Iterator for Walk {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let id = self.wanted.take()?;
        let (place, event) = match self.find(&id) {
            Ok(Some(found)) => found,
            Ok(None) => {
                self.end = Some(WalkEnd::MissingParent(id));
                return None;
            }
            Err(error) => return Some(Err(Error::io(&self.path)(error))),
        };
        if self.passed[place] {
            self.end = Some(WalkEnd::Repeat(id));
            return None;
        }
        self.passed[place] = true;
        self.wanted = event.parent().map(str::to_owned);
        if self.wanted.is_none() {
            self.end = Some(WalkEnd::Root);
        }
        Some(Ok(event))
    }
}

/// `None` if the line is not a row. The id is empty if the row has none.
pub(crate) fn id_of(line: &[u8]) -> Option<Cow<'_, [u8]>> {
    let mut id: &[u8] = b"";
    let is_row = scan::members(line, |key, value| {
        if key == b"event_id" {
            id = value;
        }
    });
    is_row.then(|| scan::bytes(id).unwrap_or_default())
}

fn fingerprint(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}
