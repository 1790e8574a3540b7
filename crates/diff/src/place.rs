//! Finds where a file's hunks belong in its content, and applies or undoes them.

use std::cell::Cell;

use memchr::memmem;

use super::binary::has_id;
use super::body::{Stated, is_all_crlf, with_line_ends};
use super::error::{DiffError, excerpt, refuse};
use super::hunk::{count_lines, lines};
use super::{MAX_BYTES, section::Section};

/// Which way a diff is run over the tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    /// The tree holds the old side.
    Apply,
    /// The tree holds the new side.
    Undo,
}

impl Direction {
    /// The side that the tree holds and the side that is made, as places in an old-and-new pair.
    pub(super) fn sides(self) -> (usize, usize) {
        match self {
            Direction::Apply => (0, 1),
            Direction::Undo => (1, 0),
        }
    }

    fn opposite(self) -> Direction {
        match self {
            Direction::Apply => Direction::Undo,
            Direction::Undo => Direction::Apply,
        }
    }
}

/// The bytes that one check may still scan, so that no input makes it quadratic.
pub(super) struct Effort(Cell<usize>);

impl Effort {
    pub(super) fn new() -> Effort {
        Effort(Cell::new(16 * MAX_BYTES))
    }

    pub(super) fn spend(&self, bytes: usize) -> Result<(), DiffError> {
        let left = self.0.get().checked_sub(bytes);
        self.0.set(left.unwrap_or(0));
        left.map(drop)
            .ok_or_else(|| DiffError::too_large("the diff takes too much searching to place"))
    }
}

/// A file's other side.
pub(super) struct Placed {
    pub(super) bytes: Vec<u8>,
    pub(super) repairs: Vec<&'static str>,
    /// Whether every hunk was at its line number, with the context that a diff tool would give.
    exact: bool,
    /// Whether the hunks fitted byte for byte.
    as_written: bool,
}

/// Why hunks did not fit.
struct Misfit {
    error: DiffError,
    /// Whether the lines were there, but in doubt. Then no repair is tried.
    in_doubt: bool,
}

impl From<DiffError> for Misfit {
    fn from(error: DiffError) -> Misfit {
        let in_doubt = true;
        Misfit { error, in_doubt }
    }
}

const PARTLY_APPLIED: &str =
    "it is already in the file, but the rest of the diff is not; make the diff again";

/// Runs a section's hunks over `content`, unless they were more likely meant the other way.
pub(super) fn run(
    section: &Section,
    content: &[u8],
    direction: Direction,
    effort: &Effort,
) -> Result<Placed, DiffError> {
    let attempt = |direction: Direction| {
        let id = section.ids[direction.sides().0].as_deref();
        let attempt = Attempt {
            direction,
            effort,
            // The `index` line can prove which side the file is.
            certain: content.is_empty() || id.is_some_and(|id| has_id(content, id)),
        };
        (
            attempt.certain,
            attempt.with_repairs(&section.hunks, content),
        )
    };
    let (certain, placed) = attempt(direction);
    let placed = placed.map_err(|misfit| misfit.error)?;
    if certain || section.operation != super::Operation::Modify {
        return Ok(placed);
    }
    // A diff that changes only line ends or a last newline fits either way once it is repaired.
    let rank = |placed: &Placed| (placed.as_written, placed.exact);
    match attempt(direction.opposite()) {
        (true, Ok(_)) => refuse(PARTLY_APPLIED),
        (_, Ok(other)) if rank(&other) > rank(&placed) => refuse(PARTLY_APPLIED),
        (_, Ok(other)) if rank(&other) == rank(&placed) && other.bytes != placed.bytes => refuse(
            "the file fits both sides of the diff, so it may or may not be applied already; \
             make the diff with more context",
        ),
        (_, Err(misfit)) if misfit.error.is_too_large() => Err(misfit.error),
        _ => Ok(placed),
    }
}

struct Attempt<'a> {
    direction: Direction,
    effort: &'a Effort,
    certain: bool,
}

/// The start of a line.
#[derive(Clone, Copy, Default, PartialEq)]
struct Spot {
    byte: usize,
    line: usize,
}

const BOM: &[u8] = b"\xEF\xBB\xBF";

impl Attempt<'_> {
    /// Tries the hunks as they are, then allowing for what a writer cannot see in a file.
    fn with_repairs(&self, hunks: &[Stated], content: &[u8]) -> Result<Placed, Misfit> {
        let misfit = match self.all(hunks, content) {
            Err(misfit) if !misfit.in_doubt => misfit,
            outcome => return outcome,
        };
        let sides = || hunks.iter().flat_map(|hunk| &hunk.sides);
        let has_crlf = |text: &[u8]| memmem::find(text, b"\r\n").is_some();
        let end: &[u8] = if has_crlf(content) { b"\r\n" } else { b"\n" };
        let other_ends = match has_crlf(content) {
            true => !sides().any(|side| has_crlf(side)),
            false => sides().any(|side| has_crlf(side)) && sides().all(|side| is_all_crlf(side)),
        };
        let unmarked_end = content.last().is_some_and(|last| *last != b'\n')
            && sides().all(|side| side.last().is_none_or(|last| *last == b'\n'));
        let unseen_mark = content.starts_with(BOM) && !sides().any(|side| side.starts_with(BOM));
        let repairs = [
            (other_ends, "gave the hunks the file's own line ends"),
            (unmarked_end, "allowed for the file having no final newline"),
            (unseen_mark, "allowed for the file's byte-order mark"),
            (
                hunks.iter().any(Stated::has_blank_tail),
                "left out the blank lines after a hunk and corrected the header",
            ),
        ];
        let repairs: Vec<_> = repairs.iter().filter(|it| it.0).map(|it| it.1).collect();
        if repairs.is_empty() {
            return Err(misfit);
        }

        let mut hunks = hunks.to_vec();
        hunks.iter_mut().for_each(Stated::drop_blank_tail);
        if other_ends {
            let sides = hunks.iter_mut().flat_map(|hunk| &mut hunk.sides);
            sides.for_each(|side| *side = with_line_ends(side, end));
        }
        let (mark, content) = content.split_at(if unseen_mark { BOM.len() } else { 0 });
        let end = if unmarked_end { end } else { b"" };
        let mut placed = match self.all(&hunks, &[content, end].concat()) {
            // In a file of mixed line ends, the first complaint is the true one.
            Err(second) if !second.in_doubt && !is_all_crlf(content) => return Err(misfit),
            outcome => outcome?,
        };
        if !placed.bytes.is_empty() {
            placed.bytes = [
                mark,
                placed.bytes.strip_suffix(end).unwrap_or(&placed.bytes),
            ]
            .concat();
        }
        placed.repairs.extend(repairs);
        placed.as_written = false;
        Ok(placed)
    }

    fn all(&self, hunks: &[Stated], content: &[u8]) -> Result<Placed, Misfit> {
        self.effort.spend(content.len())?;
        let (from, to) = self.direction.sides();
        let mut placed = Placed {
            bytes: Vec::with_capacity(content.len()),
            repairs: Vec::new(),
            exact: true,
            as_written: true,
        };
        let mut done = Spot::default();
        // How far the last hunk was from its line number, and how much the file has grown.
        let (mut drift, mut growth) = (0isize, 0isize);
        let mut lacks_context = false;
        for (index, hunk) in hunks.iter().enumerate() {
            let in_hunk = |misfit: Misfit| Misfit {
                error: misfit.error.in_hunk(index),
                ..misfit
            };
            // Writers get the old side's number right more often, so the new one is derived.
            let stated = hunk.above.map(|[old, _]| old.saturating_add_signed(growth));
            if self.direction == Direction::Undo {
                growth += hunk.changed[1] as isize - hunk.changed[0] as isize;
            }
            let (wanted, made) = (&hunk.sides[from], &hunk.sides[to]);
            let spot = self
                .find([wanted, made], content, done, stated, drift)
                .map_err(in_hunk)?;
            let end = spot.byte + wanted.len();
            let snug = (self.is_snug(hunk, content, spot.byte, end))
                .map_err(|error| in_hunk(error.into()))?;
            drift = stated.map_or(0, |stated| {
                (spot.line as isize).wrapping_sub_unsigned(stated)
            });
            placed.exact &= snug && stated == Some(spot.line);
            lacks_context |= !hunk.context[1] && end < content.len();

            for piece in [&content[done.byte..spot.byte], made] {
                append(&mut placed.bytes, piece).map_err(|error| error.in_hunk(index))?;
            }
            done = Spot {
                byte: end,
                line: spot.line + count_lines(wanted),
            };
        }
        append(&mut placed.bytes, &content[done.byte..])?;
        // `git apply` would put such a hunk at the end of the file, or refuse it.
        if lacks_context {
            placed.repairs.push("added the context below its changes");
        }
        Ok(placed)
    }

    /// Whether the hunk's context holds it on both sides. One that is not so held can fit where
    /// it was not meant to: an addition on top of itself, or a removal that never happened.
    fn is_snug(
        &self,
        hunk: &Stated,
        content: &[u8],
        start: usize,
        end: usize,
    ) -> Result<bool, DiffError> {
        let snug = (hunk.context[0] || start == 0) && (hunk.context[1] || end == content.len());
        if snug || self.certain {
            return Ok(snug);
        }
        let (from, to) = self.direction.sides();
        let made = &hunk.sides[to];
        let is_there = made.len() > end - start
            && (content[start..].starts_with(made)
                || (end > start && content[..end].ends_with(made)));
        if is_there {
            refuse(PARTLY_APPLIED)
        } else if self.direction == Direction::Undo && hunk.changed[from] == 0 {
            refuse("the lines that it removes are not in the file")
        } else {
            // With no context at all, as from `diff -U0`, the changed lines are what holds it.
            Ok(hunk.context == [false; 2] && end > start)
        }
    }

    /// The one place at or after `done` where `wanted` belongs.
    fn find(
        &self,
        [wanted, made]: [&[u8]; 2],
        content: &[u8],
        done: Spot,
        stated: Option<usize>,
        drift: isize,
    ) -> Result<Spot, Misfit> {
        let is_whole =
            |end: usize| wanted.last().is_none_or(|it| *it == b'\n') || end == content.len();
        let fits =
            |byte: usize| content[byte..].starts_with(wanted) && is_whole(byte + wanted.len());
        let at_line = |line: Option<usize>| match line {
            Some(line) => self.seek(content, done, line),
            None => Ok(None),
        };
        let expected = at_line(stated.and_then(|line| line.checked_add_signed(drift)))?;
        if wanted.is_empty() {
            let spot = expected.or(content.is_empty().then_some(done));
            let cause = "it has no context, and no line number that is in the file";
            return Ok(spot.ok_or_else(|| DiffError::new(cause))?);
        }
        let as_stated = if drift == 0 { None } else { at_line(stated)? };
        let mut spots: Vec<Spot> = expected.into_iter().chain(as_stated).collect();
        spots.retain(|spot| fits(spot.byte));

        if spots.is_empty() {
            let rest = &content[done.byte..];
            self.effort.spend(rest.len())?;
            let mut starts = Vec::from_iter(fits(done.byte).then_some(0));
            let needle = [b"\n", wanted].concat();
            // Lines without a final newline can only be the file's last.
            let mut from = match wanted.ends_with(b"\n") {
                true => 0,
                false => rest.len().saturating_sub(needle.len()),
            };
            while starts.len() < 2
                && let Some(at) = memmem::find(&rest[from..], &needle)
            {
                from += at + 1;
                starts.push(from);
            }
            spots.extend(starts.into_iter().map(|start| Spot {
                byte: done.byte + start,
                line: done.line + count_lines(&rest[..start]),
            }));
        }
        match spots[..] {
            [spot] => Ok(spot),
            [] => Err(Misfit {
                error: mismatch([wanted, made], content, expected),
                in_doubt: false,
            }),
            [one, other, ..] => Err(Misfit::from(DiffError::new(format!(
                "it fits at line {} and at line {}; give it the right line number or more context",
                one.line + 1,
                other.line + 1
            )))),
        }
    }

    fn seek(&self, content: &[u8], done: Spot, line: usize) -> Result<Option<Spot>, DiffError> {
        let Some(distance) = line.checked_sub(done.line) else {
            return Ok(None);
        };
        let mut spot = done;
        for passed in lines(&content[done.byte..]).take(distance) {
            spot.byte += passed.len();
            spot.line += 1;
        }
        // Walking lines costs more for each than a scan does.
        self.effort
            .spend(spot.byte - done.byte + (spot.line - done.line))?;
        Ok((spot.line == line).then_some(spot))
    }
}

fn append(out: &mut Vec<u8>, piece: &[u8]) -> Result<(), DiffError> {
    if !piece.is_empty() && out.last().is_some_and(|last| *last != b'\n') {
        return refuse("it puts lines after one that has no newline");
    }
    out.extend(piece);
    Ok(())
}

/// Says how the file differs from what a hunk expects.
fn mismatch([wanted, made]: [&[u8]; 2], content: &[u8], expected: Option<Spot>) -> DiffError {
    let has = |text: &[u8]| {
        let starts_line = |at: usize| at == 0 || content[at - 1] == b'\n';
        text.ends_with(b"\n") && memmem::find(content, text).is_some_and(starts_line)
    };
    if has(wanted) {
        return DiffError::new("it overlaps or comes above the hunk before it; put hunks in order");
    } else if made.len() >= wanted.len() && has(made) {
        return DiffError::new(PARTLY_APPLIED);
    }
    let detail = expected.and_then(|spot| {
        let mut found = lines(&content[spot.byte..]);
        lines(wanted)
            .zip(spot.line + 1..)
            .find_map(|(wanted, number)| match found.next() {
                Some(found) if found == wanted => None,
                Some(found) if excerpt(found) == excerpt(wanted) => {
                    Some(format!(" (line {number} ends differently)"))
                }
                Some(found) => Some(format!(
                    " (line {number} is {}, not {})",
                    excerpt(found),
                    excerpt(wanted)
                )),
                None => Some(format!(" (the file ends before {})", excerpt(wanted))),
            })
    });
    DiffError::new(format!(
        "its lines are not in the file{}; make the diff again from the file as it is now",
        detail.unwrap_or_default()
    ))
}
