use std::io::{self, ErrorKind};
use std::path::Path;

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark, and drops the mark.
///
/// Line ends stay as they are. Other encodings are an [`ErrorKind::InvalidData`] error.
pub fn decode(bytes: &[u8]) -> io::Result<String> {
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => match str::from_utf8(rest) {
            Ok(text) => Ok(text.to_owned()),
            Err(error) => {
                let valid = rest.iter().take(error.valid_up_to());
                let line = 1 + valid.filter(|byte| **byte == b'\n').count();
                Err(invalid(&format!("line {line} is not UTF-8")))
            }
        },
    }
}

/// Reads a file with [`decode`]. A file that does not exist is `None`.
pub fn read_text(path: &Path) -> io::Result<Option<String>> {
    match std::fs::read(path) {
        Ok(bytes) => decode(&bytes).map(Some),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> io::Result<String> {
    let (pairs, odd) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<String, _>>()
        .ok()
        .filter(|_| odd.is_empty())
        .ok_or_else(|| invalid("it starts as UTF-16 but is damaged"))
}

fn invalid(cause: &str) -> io::Error {
    io::Error::new(
        ErrorKind::InvalidData,
        format!("{cause}; save the file as UTF-8"),
    )
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_marked_encoding_gives_the_same_text() {
        let text = "marée 🌊\r\n";
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
            assert_eq!(decode(bytes).unwrap(), text);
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
    }
}
