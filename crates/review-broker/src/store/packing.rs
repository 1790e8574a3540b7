//! Makes bytes small: as edits to a base that shares lines with them, and deflated.
//!
//! The first byte of the result holds the flags [`DEFLATED`] and [`EDITS`]. Edits are a series of
//! steps, each of which begins with the number `length × 4 + kind`:
//!
//! | Kind | Then | Gives |
//! |---|---|---|
//! | 0 | `length` bytes | Those bytes |
//! | 1 | A jump | `length` bytes of the base |
//! | 2 | A jump and a mark | The same, with the mark before each line, as in a diff |
//!
//! A jump counts from the end of the last copy: `2n` is `n` bytes on, and `2n - 1` is `n` back.
//! Numbers are unsigned LEB128.

use std::collections::HashMap;
use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;

/// The most bytes that are packed at once.
pub(super) const PIECE: usize = 1 << 20;
/// A larger base would take too much memory to index.
pub(super) const LARGEST_BASE: usize = 16 << 20;
/// Fewer bytes than this are kept as they are.
pub(super) const SMALLEST: usize = 200;
/// A shorter line is copied only in the wake of another.
const SHORTEST_LINE: usize = 16;

const DEFLATED: u8 = 1;
const EDITS: u8 = 2;

/// Bytes to copy from, with the place of each line.
pub(super) struct Base<'a> {
    bytes: &'a [u8],
    lines: HashMap<&'a [u8], usize>,
}

impl<'a> Base<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Base<'a> {
        let mut index = HashMap::new();
        let mut start = 0;
        for line in lines(bytes) {
            if line.len() >= SHORTEST_LINE {
                index.entry(line).or_insert(start);
            }
            start += line.len();
        }
        Base {
            bytes,
            lines: index,
        }
    }

    /// Where the base has this line, as it is or without a diff's mark. `next` is tried first.
    fn find(&self, line: &[u8], next: usize) -> Option<Copy> {
        let marked = match line {
            [mark @ (b' ' | b'+' | b'-'), rest @ ..] if !rest.is_empty() => {
                Some((Some(*mark), rest))
            }
            _ => None,
        };
        let mut forms = [(None, line)].into_iter().chain(marked);
        let copy = |mark, start, text: &[u8]| Copy {
            mark,
            start,
            end: start + text.len(),
        };
        let following = self.bytes.get(next..).unwrap_or_default();
        if let Some((mark, text)) = forms.clone().find(|(_, text)| following.starts_with(text)) {
            return Some(copy(mark, next, text));
        }
        forms.find_map(|(mark, text)| Some(copy(mark, *self.lines.get(text)?, text)))
    }
}

struct Copy {
    mark: Option<u8>,
    start: usize,
    end: usize,
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
        let line;
        (line, rest) = rest.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}

/// Packs at most [`PIECE`] bytes. The base is used only if it saves a quarter of them.
pub(super) fn pack(bytes: &[u8], base: Option<&Base<'_>>, level: Compression) -> Vec<u8> {
    let edits = base.map(|base| edits(bytes, base));
    let (flags, body) = match &edits {
        Some(edits) if edits.len() < bytes.len() / 4 * 3 => (EDITS, &edits[..]),
        _ => (0, bytes),
    };
    if body.len() >= SMALLEST {
        let mut encoder = DeflateEncoder::new(vec![flags | DEFLATED], level);
        if let Ok(packed) = encoder.write_all(body).and_then(|()| encoder.finish())
            && packed.len() <= body.len()
        {
            return packed;
        }
    }
    [&[flags], body].concat()
}

pub(super) fn needs_base(packed: &[u8]) -> bool {
    packed.first().is_some_and(|flags| flags & EDITS != 0)
}

/// The inverse of [`pack`]. `None` if the bytes are damaged.
pub(super) fn unpack(packed: &[u8], base: &[u8]) -> Option<Vec<u8>> {
    let (flags, body) = packed
        .split_first()
        .filter(|(flags, _)| **flags <= (DEFLATED | EDITS))?;
    let mut bytes = Vec::new();
    if flags & DEFLATED == 0 {
        bytes.extend_from_slice(body);
    } else {
        let mut decoder = DeflateDecoder::new(body).take(PIECE as u64);
        decoder.read_to_end(&mut bytes).ok()?;
    }
    if flags & EDITS == 0 {
        Some(bytes)
    } else {
        apply(&bytes, base)
    }
}

fn edits(bytes: &[u8], base: &Base<'_>) -> Vec<u8> {
    let mut edits = Vec::new();
    let mut copied_to = 0;
    let mut lines = lines(bytes).peekable();
    let mut literal = Vec::new();
    while let Some(line) = lines.next() {
        let Some(mut copy) = base.find(line, copied_to) else {
            literal.extend_from_slice(line);
            continue;
        };
        while let Some(line) = lines.peek()
            && let Some(text) = line.strip_prefix(copy.mark.as_slice())
            && !text.is_empty()
            && base.bytes[copy.end..].starts_with(text)
        {
            copy.end += text.len();
            lines.next();
        }
        put_literal(&mut edits, &mut literal);
        let kind = if copy.mark.is_some() { 2 } else { 1 };
        put_number(&mut edits, (copy.end - copy.start) * 4 + kind);
        let jump = copy.start.abs_diff(copied_to) * 2 - usize::from(copy.start < copied_to);
        put_number(&mut edits, jump);
        edits.extend(copy.mark);
        copied_to = copy.end;
    }
    put_literal(&mut edits, &mut literal);
    edits
}

fn put_literal(edits: &mut Vec<u8>, literal: &mut Vec<u8>) {
    if !literal.is_empty() {
        put_number(edits, literal.len() * 4);
        edits.append(literal);
    }
}

fn put_number(edits: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        edits.push(number as u8 | 0x80);
        number >>= 7;
    }
    edits.push(number as u8);
}

fn take_number(edits: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for shift in [0, 7, 14, 21] {
        let byte = *edits.split_off_first()?;
        number |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

fn apply(mut edits: &[u8], base: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut copied_to: usize = 0;
    while !edits.is_empty() && bytes.len() <= PIECE {
        let step = take_number(&mut edits)?;
        let (length, kind) = (step / 4, step % 4);
        if kind == 0 {
            bytes.extend_from_slice(edits.split_off(..length)?);
            continue;
        }
        let start = match take_number(&mut edits)? {
            jump if jump % 2 == 0 => copied_to + jump / 2,
            jump => copied_to.checked_sub(jump.div_ceil(2))?,
        };
        copied_to = start + length;
        let copied = base.get(start..copied_to)?;
        match kind {
            1 => bytes.extend_from_slice(copied),
            2 => {
                let mark = *edits.split_off_first()?;
                for line in lines(copied) {
                    bytes.push(mark);
                    bytes.extend_from_slice(line);
                }
            }
            _ => return None,
        }
    }
    (bytes.len() <= PIECE).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn text() -> impl Strategy<Value = Vec<u8>> {
        let parts = vec![
            "a line that is long enough\n",
            "another of about that length\r\n",
            "with no end to the line",
            "}\n",
            "\n",
            "+",
            "-",
            " ",
            "\0",
        ];
        let parts = prop::collection::vec(prop::sample::select(parts), 0..60);
        parts.prop_map(|parts| parts.concat().into_bytes())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_bytes_come_back_from_any_base(bytes in text(), base in text()) {
            let index = Base::new(&base);
            prop_assert_eq!(apply(&edits(&bytes, &index), &base), Some(bytes.clone()));
            let packed = pack(&bytes, Some(&index), Compression::fast());
            prop_assert!(packed.len() <= bytes.len() + 1);
            prop_assert_eq!(unpack(&packed, &base), Some(bytes));
        }
    }

    /// These bytes are the format.
    #[test]
    fn a_diff_is_packed_as_marked_copies_and_damage_is_refused() {
        let base = b"the first line of it\nthe second line of it\n";
        let diff = b"@@\n-the second line of it\n+the first line of it\n+the second line of it\n";
        let packed = [EDITS, 12, b'@', b'@', b'\n', 90, 42, b'-', 174, 1, 85, b'+'];
        assert_eq!(
            pack(diff, Some(&Base::new(base)), Compression::fast()),
            packed
        );
        assert_eq!(unpack(&packed, base).unwrap(), diff);

        assert_eq!(unpack(&packed, &base[..30]), None);
        for damaged in [
            &packed[..11],
            &[],
            &[4],
            &[EDITS, 7, 0],
            &[EDITS, 5, 1],
            &[DEFLATED, 255],
        ] {
            assert_eq!(unpack(damaged, base), None, "{damaged:?}");
        }
    }
}
