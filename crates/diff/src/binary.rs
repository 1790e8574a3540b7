//! Git's object ids, and its binary patches: zlib data in base 85, either whole or as a delta.

use std::io::{Read, Write};

use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::MAX_BYTES;
use super::error::{DiffError, refuse};
use super::input::Input;

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// A line's first letter says how many bytes it holds, from 1.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

const DAMAGED: &str = "its binary data is damaged; make the diff again with `git diff --binary`";

fn hash<Hasher: Digest>(bytes: &[u8]) -> String {
    let digest = Hasher::new()
        .chain_update(format!("blob {}\0", bytes.len()))
        .chain_update(bytes)
        .finalize();
    gdd_files::hex(&digest)
}

/// The id that a SHA-1 repository gives to this content.
pub(super) fn object_id(bytes: &[u8]) -> String {
    hash::<Sha1>(bytes)
}

/// Whether `id`, perhaps shortened, names this content in either kind of repository.
pub(super) fn has_id(bytes: &[u8], id: &str) -> bool {
    id.len() >= 7 && (object_id(bytes).starts_with(id) || hash::<Sha256>(bytes).starts_with(id))
}

/// One direction of a binary patch, still compressed.
#[derive(Debug)]
pub(super) struct Data {
    is_delta: bool,
    size: usize,
    deflated: Vec<u8>,
}

impl Data {
    /// Reads a `literal` or `delta` block, if one comes next.
    pub(super) fn read(input: &mut Input) -> Result<Option<Data>, DiffError> {
        let line = input.header();
        let is_delta = line.starts_with(b"delta ");
        let size = line.strip_prefix(if is_delta {
            &b"delta "[..]
        } else {
            b"literal "
        });
        let Some(size) = size.and_then(super::body::number) else {
            return Ok(None);
        };
        DiffError::past_limits(0, size)?;
        input.advance();
        let mut deflated = Vec::new();
        while !input.header().is_empty() {
            decode(input.header(), &mut deflated).ok_or_else(|| DiffError::new(DAMAGED))?;
            input.advance();
        }
        input.advance();
        Ok(Some(Data {
            is_delta,
            size,
            deflated,
        }))
    }

    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// The content that this block makes of `base`.
    pub(super) fn apply(&self, base: &[u8]) -> Result<Vec<u8>, DiffError> {
        let mut bytes = Vec::new();
        let mut inflated = ZlibDecoder::new(self.deflated.as_slice()).take(self.size as u64 + 1);
        if inflated.read_to_end(&mut bytes).ok() != Some(self.size) {
            return refuse(DAMAGED);
        }
        if !self.is_delta {
            return Ok(bytes);
        }
        let mut delta = bytes.as_slice();
        let sizes = varint(&mut delta).zip(varint(&mut delta));
        let Some((_, size)) = sizes.filter(|sizes| sizes.0 == base.len()) else {
            return refuse("the binary patch was made for other content");
        };
        DiffError::past_limits(0, size)?;
        undelta(delta, base, size).ok_or_else(|| DiffError::new(DAMAGED))
    }
}

fn decode(line: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (length, digits) = line.split_first()?;
    let length = 1 + memchr::memchr(*length, LENGTHS)?;
    if digits.len() != length.div_ceil(4) * 5 {
        return None;
    }
    let end = out.len() + length;
    for group in digits.chunks(5) {
        let word = group.iter().try_fold(0u32, |word, digit| {
            let value = memchr::memchr(*digit, DIGITS)? as u32;
            word.checked_mul(85)?.checked_add(value)
        })?;
        out.extend(word.to_be_bytes());
    }
    out.truncate(end);
    Some(())
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0u64;
    for shift in (0..63).step_by(7) {
        let byte = *rest.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return value.try_into().ok();
        }
    }
    None
}

/// Runs a delta's instructions, each of which copies from `base` or inserts bytes.
fn undelta(mut delta: &[u8], base: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(size.min(MAX_BYTES));
    while let Some(&instruction) = delta.split_off_first() {
        let piece = match instruction {
            0 => return None,
            1..0x80 => delta.split_off(..usize::from(instruction))?,
            _ => {
                // Seven flags say which bytes of the offset (4) and the length (3) follow.
                let mut fields = [0usize; 2];
                for bit in (0..7).filter(|bit| instruction >> bit & 1 == 1) {
                    fields[bit / 4] |= usize::from(*delta.split_off_first()?) << (bit % 4 * 8);
                }
                let length = if fields[1] == 0 { 0x10000 } else { fields[1] };
                base.get(fields[0]..)?.get(..length)?
            }
        };
        if out.len() + piece.len() > size {
            return None;
        }
        out.extend(piece);
    }
    (out.len() == size).then_some(out)
}

/// Writes a `literal` block.
pub(super) fn write(bytes: &[u8], out: &mut Vec<u8>) -> Result<(), DiffError> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    let deflated = (encoder.write_all(bytes).and_then(|()| encoder.finish()))
        .map_err(|cause| DiffError::new(format!("it could not be compressed: {cause}")))?;
    out.extend(format!("literal {}\n", bytes.len()).bytes());
    for line in deflated.chunks(LENGTHS.len()) {
        out.push(LENGTHS[line.len() - 1]);
        for group in line.chunks(4) {
            let mut word = [0; 4];
            word[..group.len()].copy_from_slice(group);
            let word = u32::from_be_bytes(word);
            let digit = |place| DIGITS[(word / 85u32.pow(place) % 85) as usize];
            out.extend([4, 3, 2, 1, 0].map(digit));
        }
        out.push(b'\n');
    }
    out.push(b'\n');
    Ok(())
}
