//! Follows a file whose line ends have all been changed since the review.

use gdd_review_broker::diff::{Blob, Mode};

pub(super) fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

/// The two sides of an edit with the line ends of `now`. `None` if they need no converting.
pub(super) fn like(now: &Blob, sides: [Option<&Blob>; 2]) -> Option<[Option<Blob>; 2]> {
    let wanted = only_end(now)?;
    let is_converted = only_end(sides[0].or(sides[1])?)? != wanted;
    (is_converted && sides.into_iter().flatten().all(is_text))
        .then(|| sides.map(|side| side.map(|blob| with_end(blob, wanted))))
}

fn is_text(blob: &Blob) -> bool {
    blob.mode.same_kind(Mode::File) && !blob.bytes.contains(&0)
}

/// The end that all lines of a text have, but for a last line with none.
fn only_end(blob: &Blob) -> Option<&'static [u8]> {
    let mut ends = lines(&blob.bytes).into_iter().filter_map(end_of);
    let first = ends.next()?;
    (is_text(blob) && ends.all(|end| end == first)).then_some(first)
}

fn end_of(line: &[u8]) -> Option<&'static [u8]> {
    let ends: [&'static [u8]; 2] = [b"\r\n", b"\n"];
    ends.into_iter().find(|end| line.ends_with(end))
}

fn with_end(blob: &Blob, end: &[u8]) -> Blob {
    let mut bytes = Vec::with_capacity(blob.bytes.len());
    for line in lines(&blob.bytes) {
        match end_of(line).and_then(|own| line.strip_suffix(own)) {
            Some(text) => bytes.extend(text.iter().chain(end)),
            None => bytes.extend(line),
        }
    }
    Blob::new(blob.mode, bytes)
}
