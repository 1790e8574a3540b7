use std::io::{self, ErrorKind};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How a text file was saved: its encoding, its byte-order mark and its line ends.
///
/// ```
/// let saved = b"\xFF\xFEa\0\r\0\n\0";
/// let format = gdd_files::TextFormat::of(saved);
/// let text = gdd_files::decode(saved)? + "b" + format.line_end();
/// assert_eq!(format.encode(&text), b"\xFF\xFEa\0\r\0\n\0b\0\r\0\n\0");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default)]
pub struct TextFormat {
    marked_as: Option<&'static Encoding>,
    is_crlf: bool,
}

impl TextFormat {
    /// The format of a file with these bytes. That of an empty file is plain UTF-8 with `\n`.
    pub fn of(bytes: &[u8]) -> TextFormat {
        let mut format = TextFormat {
            marked_as: Encoding::for_bom(bytes).map(|(encoding, _)| encoding),
            is_crlf: false,
        };
        let feed = format.encode_part("\n");
        if let Some(index) = bytes.chunks(feed.len()).position(|unit| unit == feed) {
            format.is_crlf = bytes[..index * feed.len()].ends_with(&format.encode_part("\r"));
        }
        format
    }

    /// Whether the file is UTF-16, and so cannot be split into lines before it is decoded.
    pub fn is_utf16(self) -> bool {
        self.marked_as.is_some_and(|encoding| encoding != UTF_8)
    }

    /// The end of the file's first line, which is the one to give new lines.
    pub fn line_end(self) -> &'static str {
        if self.is_crlf { "\r\n" } else { "\n" }
    }

    /// The bytes of a whole file. Line ends are not converted, so a file may keep a mix of them.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mark = self.marked_as.map_or("", |_| "\u{feff}");
        self.encode_part(&format!("{mark}{text}"))
    }

    /// The bytes of text to append to the file, which have no byte-order mark.
    pub fn encode_part(self, text: &str) -> Vec<u8> {
        // `encoding_rs` reads UTF-16, but does not write it.
        if self.marked_as == Some(UTF_16LE) {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.marked_as == Some(UTF_16BE) {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into()
        }
    }
}

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark, and drops the mark.
///
/// Line ends stay as they are. Other encodings are an [`ErrorKind::InvalidData`] error.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text.into_owned());
    }
    let cause = if encoding == UTF_8 {
        let valid = &bytes[..Encoding::utf8_valid_up_to(bytes)];
        let line = 1 + memchr::memchr_iter(b'\n', valid).count();
        format!("line {line} is not UTF-8")
    } else {
        "it starts as UTF-16 but is damaged".to_owned()
    };
    let message = format!("{cause}; save the file as UTF-8");
    Err(io::Error::new(ErrorKind::InvalidData, message))
}

/// Reads a file with [`decode`]. A file that does not exist is `None`.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    match std::fs::read(path) {
        Ok(bytes) => decode(&bytes).map(Some),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::{TextFormat, decode};

    #[test]
    fn every_marked_encoding_gives_the_same_text() {
        let text = "marée 🌊\r\n";
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), text);
            assert_eq!(TextFormat::of(bytes).encode(text), bytes);
            assert_eq!(TextFormat::of(bytes).line_end(), "\r\n");
        }
    }

    #[test]
    fn other_encodings_are_refused_with_the_line() {
        let error = decode(b"ok\nmar\xe9e\n").unwrap_err();
        assert_eq!(
            error.to_string(),
            "line 2 is not UTF-8; save the file as UTF-8"
        );
        assert!(decode(b"\xff\xfea\0b").is_err());
        assert!(decode(b"\xff\xfe\x00\xd8a\0").is_err());
        assert!(decode(b"\xef\xbb").is_err());
    }
}
