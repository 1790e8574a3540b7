//! Reads one hunk, checking its header's counts against its lines.

use super::error::{DiffError, excerpt, refuse};
use super::hunk::{Hunk, LineKind, lines};
use super::input::Input;

/// A hunk as the text has it. In each pair the old side comes first.
#[derive(Debug, Clone, Default)]
pub(super) struct Stated {
    /// How many lines the header puts above it, if the header has numbers.
    pub(super) above: Option<[usize; 2]>,
    /// The text before and after.
    pub(super) sides: [Vec<u8>; 2],
    /// Lines removed and added.
    pub(super) changed: [usize; 2],
    /// Whether context comes above the first change, and below the last.
    pub(super) context: [bool; 2],
    /// Whether the header's counts bear out where it ends.
    pub(super) is_counted: bool,
    /// How many of its last lines are empty, and so may be no part of it.
    blank_tail: usize,
    kinds: Vec<LineKind>,
}

impl Stated {
    pub(super) fn has_blank_tail(&self) -> bool {
        self.blank_tail > 0
    }

    pub(super) fn drop_blank_tail(&mut self) {
        for _ in 0..std::mem::take(&mut self.blank_tail) {
            self.kinds.pop();
            for side in &mut self.sides {
                side.truncate(side.len() - 1 - usize::from(side.ends_with(b"\r\n")));
            }
        }
        self.context[1] = self.kinds.last() == Some(&LineKind::Context);
    }

    pub(super) fn shown(&self) -> Hunk {
        let [mut old, mut new] = self.sides.each_ref().map(|side| lines(side));
        let lines = self.kinds.iter().map(|&kind| {
            let old = (kind != LineKind::Added).then(|| old.next()).flatten();
            let new = (kind != LineKind::Removed).then(|| new.next()).flatten();
            (kind, old.or(new).unwrap_or_default())
        });
        Hunk::numbered(self.above.unwrap_or_default().into(), lines)
    }
}

pub(super) fn number(digits: &[u8]) -> Option<usize> {
    let digits = str::from_utf8(digits).ok()?;
    let value: u32 = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
    value.try_into().ok()
}

pub(super) fn is_all_crlf(text: &[u8]) -> bool {
    lines(text).all(|line| line.ends_with(b"\r\n") || !line.ends_with(b"\n"))
}

/// The text with every line end replaced by `end`.
pub(super) fn with_line_ends(text: &[u8], end: &[u8]) -> Vec<u8> {
    let mut out = Vec::with_capacity(text.len());
    for line in lines(text) {
        match line.strip_suffix(b"\n") {
            Some(line) => {
                out.extend(line.strip_suffix(b"\r").unwrap_or(line));
                out.extend(end);
            }
            None => out.extend(line),
        }
    }
    out
}

/// The first line and the count of each side, from `@@ -1,2 +1,3 @@`.
pub(super) fn ranges(header: &[u8]) -> Option<[(usize, usize); 2]> {
    let mut words = header.strip_prefix(b"@@ ")?.split(|byte| *byte == b' ');
    let mut range = |sign: &[u8]| {
        let mut numbers = words
            .next()?
            .strip_prefix(sign)?
            .splitn(2, |it| *it == b',');
        Some((
            number(numbers.next()?)?,
            numbers.next().map_or(Some(1), number)?,
        ))
    };
    let ranges = [range(b"-")?, range(b"+")?];
    words.next()?.starts_with(b"@@").then_some(ranges)
}

/// What a line would be inside a hunk. Editors strip the space from a blank line of context.
fn kind(input: &Input) -> Option<LineKind> {
    match input.line() {
        [b' ', ..] | b"\n" | b"\r\n" => Some(LineKind::Context),
        [b'+', ..] => Some(LineKind::Added),
        [b'-', ..] => Some(LineKind::Removed),
        _ => None,
    }
}

fn on_sides(kind: LineKind) -> [bool; 2] {
    [kind != LineKind::Added, kind != LineKind::Removed]
}

pub(super) fn past_blanks(mut input: Input) -> Input {
    while !input.is_done() && input.header().is_empty() {
        input.advance();
    }
    input
}

/// Where the hunk ends if `counts` are right, which they are not if more of it follows.
fn end_by_counts(mut input: Input, mut counts: [usize; 2], is_git: bool) -> Option<usize> {
    while counts != [0, 0] || input.at("\\") {
        if !input.at("\\") {
            // Counts that are too high by one would swallow the next file's two labels.
            if !is_git && input.at("--- a/") && input.at_labels() {
                return None;
            }
            for (count, on_side) in counts.iter_mut().zip(on_sides(kind(&input)?)) {
                *count = count.checked_sub(on_side.into())?;
            }
        }
        input.advance();
    }
    let next = past_blanks(input);
    let is_over = kind(&next).is_none() || next.at_labels() || next.at_signature();
    is_over.then_some(input.number)
}

/// Where the lines that can belong to a hunk end.
fn end_by_shape(mut input: Input) -> usize {
    let mut end = input.number;
    while (kind(&input).is_some() || input.at("\\")) && !input.at_labels() && !input.at_signature()
    {
        if !input.header().is_empty() {
            end = input.number + 1;
        }
        input.advance();
    }
    end
}

pub(super) fn read(
    input: &mut Input,
    is_git: bool,
    repair: &mut dyn FnMut(&str),
) -> Result<Stated, DiffError> {
    if input.at("@@@") {
        return refuse("it is from a merge's combined diff; send the diff against one parent");
    }
    let ranges = ranges(input.header());
    let counts = ranges.map(|ranges| ranges.map(|(_, count)| count));
    input.advance();
    let end = (counts.and_then(|counts| end_by_counts(*input, counts, is_git)))
        .unwrap_or_else(|| end_by_shape(*input));

    let mut hunk = Stated::default();
    let mut found = [0; 2];
    let mut finished = [false; 2];
    while input.number < end {
        let Some(kind) = kind(input) else {
            return refuse("a `\\ No newline` marker follows no line");
        };
        let line = input.line();
        let text = if input.header().is_empty() {
            line
        } else {
            &line[1..]
        };
        let bare = text.strip_suffix(b"\n");
        let is_blank = text.len() == line.len() && bare.is_some();
        hunk.blank_tail = if is_blank { hunk.blank_tail + 1 } else { 0 };
        // Trimming the diff takes the whole of a last CRLF.
        let lost_return = bare.is_none()
            && !text.ends_with(b"\r")
            && hunk.sides.iter().any(|side| side.ends_with(b"\r\n"));
        input.advance();
        let is_last = input.at("\\");
        if is_last {
            if !input.at("\\ ") || bare.is_some_and(<[u8]>::is_empty) {
                return refuse(format!("{} makes no sense here", excerpt(input.line())));
            }
            input.advance();
        }
        for side in (0..2).filter(|side| on_sides(kind)[*side]) {
            if finished[side] {
                return refuse("lines follow the one that is marked as the file's last");
            }
            finished[side] = is_last;
            found[side] += 1;
            hunk.changed[side] += usize::from(kind != LineKind::Context);
            hunk.sides[side].extend(bare.unwrap_or(text));
            hunk.sides[side].extend(lost_return.then_some(b'\r'));
            hunk.sides[side].extend((!is_last).then_some(b'\n'));
        }

        hunk.kinds.push(kind);
    }
    if hunk.changed == [0, 0] {
        return refuse("it adds and removes nothing; start changed lines with `+` or `-`");
    }
    let is_context = |kind: Option<&LineKind>| kind == Some(&LineKind::Context);
    hunk.context = [hunk.kinds.first(), hunk.kinds.last()].map(is_context);
    hunk.above = ranges.map(|ranges| {
        [0, 1].map(|side| ranges[side].0.saturating_sub(usize::from(found[side] > 0)))
    });

    hunk.is_counted = counts == Some(found);
    let [old, new] = found;
    match counts {
        None => repair("added its line numbers"),
        Some(counts) if counts == found => {}
        Some([said_old, said_new]) => {
            let counts = format!(
                "its header counts {said_old} old and {said_new} new lines, but it has {old} and {new}"
            );
            let falls_short = old <= said_old && new <= said_new;
            // Lost context takes as much from one side as from the other, and changes nothing.
            let lost_changes = falls_short && said_old - old != said_new - new;
            if lost_changes && !hunk.context[1] && past_blanks(*input).is_done() {
                return refuse(format!(
                    "{counts}, so the diff may be cut off; send all of it"
                ));
            }
            repair(&format!("{counts}; corrected the header"));
        }
    }
    Ok(hunk)
}
