//! Finds tokens and private keys in a text, and masks them.

mod files;
mod private_keys;
#[cfg(test)]
mod tests;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr_iter, memmem};
use sha2::{Digest, Sha256};

pub use files::{has_secret_name, secret_file_lines};

/// The word that every mask has.
const MASK_WORD: &str = "masked-secret";

/// A token or a private key that was found in a text. It does not hold the value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    kind: &'static str,
    digest: [u8; 32],
    line: usize,
    /// Where the value is, in order. No piece has a line end in it.
    pieces: Vec<Range<usize>>,
}

impl Secret {
    fn new(kind: &'static str, text: &[u8], pieces: Vec<Range<usize>>) -> Secret {
        let value = pieces.iter().filter_map(|piece| text.get(piece.clone()));
        // Quoting and wrapping add and drop these two, and the key stays the same.
        let value = value.flatten().filter(|byte| !b"+\\".contains(byte));
        Secret {
            kind,
            digest: Sha256::digest(value.copied().collect::<Vec<u8>>()).into(),
            line: 1,
            pieces,
        }
    }

    fn start(&self) -> usize {
        self.pieces.first().map_or(0, |piece| piece.start)
    }

    /// What it is, such as `GitHub token` or `private key`.
    pub fn kind(&self) -> &'static str {
        self.kind
    }

    /// The line on which its value begins, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// A hash that is the same wherever the same value is found.
    pub fn digest(&self) -> [u8; 32] {
        self.digest
    }

    /// The start of the digest in hex, which its mask shows to tell it from other secrets.
    pub fn label(&self) -> String {
        crate::hex(&self.digest[..6])
    }
}

/// The private keys, and the tokens of well-known shapes, in order. Placeholders are not listed.
pub fn find_secrets(bytes: &[u8]) -> Vec<Secret> {
    let mut secrets = private_keys::find(bytes);
    secrets.extend(tokens::find(bytes));
    secrets.sort_by_key(Secret::start);
    let (mut counted, mut line) = (0, 1);
    for secret in &mut secrets {
        let between = bytes.get(counted..secret.start()).unwrap_or_default();
        line += memchr_iter(b'\n', between).count();
        counted = secret.start();
        secret.line = line;
    }
    secrets
}

/// Whether the bytes hold a token of a well-known shape, or so much as a private key's first or
/// last line.
pub fn holds_secret(bytes: &[u8]) -> bool {
    private_keys::has_marker(bytes) || !tokens::find(bytes).is_empty()
}

/// The text with a mask in place of each value that [`find_secrets`] finds. Every line keeps its
/// number, and equal values get equal masks.
///
/// ```
/// let text = format!("token = 'ghp_{}'\n", "a1".repeat(18));
/// let masked = gdd_files::screen::mask_secrets(&text);
/// assert!(masked.starts_with("token = '[masked-secret "));
/// assert!(masked.ends_with(": GitHub token]'\n"));
/// ```
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    match mask_secret_bytes(text.as_bytes()) {
        Cow::Borrowed(_) => text.into(),
        // Only ASCII was replaced, so nothing is lost here.
        Cow::Owned(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
    }
}

/// As [`mask_secrets`], for text in any encoding that extends ASCII.
pub fn mask_secret_bytes(bytes: &[u8]) -> Cow<'_, [u8]> {
    let secrets = find_secrets(bytes);
    if secrets.is_empty() {
        return bytes.into();
    }
    let mut pieces = Vec::new();
    for secret in &secrets {
        pieces.extend(secret.pieces.iter().map(|piece| (piece, secret)));
    }
    pieces.sort_by_key(|(piece, _)| piece.start);
    let mut masked = Vec::with_capacity(bytes.len());
    let mut copied = 0;
    for (piece, secret) in pieces {
        if piece.end > copied {
            masked.extend_from_slice(bytes.get(copied..piece.start).unwrap_or_default());
            masked.extend(format!("[{MASK_WORD} {}: {}]", secret.label(), secret.kind).bytes());
            copied = piece.end;
        }
    }
    masked.extend_from_slice(bytes.get(copied..).unwrap_or_default());
    masked.into()
}

/// Whether the bytes hold a mask, or what is left of one that was copied carelessly.
pub fn holds_mask(bytes: &[u8]) -> bool {
    memmem::find(bytes, MASK_WORD.as_bytes()).is_some()
}

/// Whether the bytes read as a name or a path. Of random base64, only two fifths is lower case.
fn reads_as_words(bytes: &[u8]) -> bool {
    let is_plain = |byte: &&u8| byte.is_ascii_lowercase() || **byte == b'/';
    let has_variety = bytes.iter().any(|byte| Some(byte) != bytes.first());
    has_variety && bytes.iter().filter(is_plain).count() * 4 >= bytes.len() * 3
}

fn has_both_cases(bytes: &[u8]) -> bool {
    bytes.iter().any(u8::is_ascii_lowercase) && bytes.iter().any(u8::is_ascii_uppercase)
}

/// How many of the bytes are left without what manuals write in place of a value.
fn length_without_filler(bytes: &[u8]) -> usize {
    const FILLERS: [&str; 4] = ["example", "placeholder", "redacted", "changeme"];
    let lower = bytes.to_ascii_lowercase();
    let repeated: usize = (lower.chunk_by(|left, right| left == right))
        .filter(|run| run.len() >= 4 && matches!(run.first(), Some(b'x' | b'0')))
        .map(<[u8]>::len)
        .sum();
    let words = FILLERS.map(|word| memmem::find_iter(&lower, word).count() * word.len());
    (bytes.len()).saturating_sub(repeated + words.iter().sum::<usize>())
}

/// The stretches of base64 within `range`, each with its padding.
fn base64_runs(text: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    let text = text.get(..range.end).unwrap_or(text);
    let mut runs = Vec::new();
    let mut at = range.start;
    while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
        let starts_line = at == 0 || text.get(at - 1) == Some(&b'\n');
        let mut length = 0;
        // At the start of a line, a plus may be a diff's sign, which must stay in sight.
        if !(starts_line && rest.starts_with(b"+")) {
            while let Some([byte, after @ ..]) = rest.get(length..) {
                let is_escaped_slash = *byte == b'\\' && after.starts_with(b"/");
                if !(byte.is_ascii_alphanumeric() || b"+/".contains(byte) || is_escaped_slash) {
                    break;
                }
                length += 1;
            }
        }
        if length == 0 {
            let is_escape = matches!(rest, [b'\\', b'n' | b'r' | b't', ..]);
            at += 1 + usize::from(is_escape);
            continue;
        }
        let padding = rest.iter().skip(length).take(2);
        length += padding.take_while(|byte| **byte == b'=').count();
        if rest.iter().take(length).any(u8::is_ascii_alphanumeric) {
            runs.push(at..at + length);
        }
        at += length;
    }
    runs
}
