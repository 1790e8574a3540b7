//! File names: which are safe, and how git quotes them.

use super::error::{DiffError, excerpt, refuse};

pub(super) const MAX_PATH_BYTES: usize = 4096;
const MAX_DEPTH: usize = 128;

/// Git's one-letter escapes, and the bytes that they stand for.
const ESCAPES: [(u8, u8); 9] = [
    (b'a', 7),
    (b'b', 8),
    (b't', b'\t'),
    (b'n', b'\n'),
    (b'v', 11),
    (b'f', 12),
    (b'r', b'\r'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

/// Refuses a path that, on any system, could name something outside the tree or inside `.git`.
///
/// Only the name is judged. Whoever reads or writes the path must also not follow links.
pub fn check_path(path: &str) -> Result<(), DiffError> {
    fault(path).map_or(Ok(()), |cause| Err(DiffError::new(cause).in_file(path)))
}

fn fault(path: &str) -> Option<&'static str> {
    let parts = || path.split(['/', '\\']);
    let has_drive = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    // Windows drops the spaces at the end of a name.
    let climbs = |part: &str| part.trim_end_matches(' ') == "..";
    if path.len() > MAX_PATH_BYTES || parts().count() > MAX_DEPTH {
        Some("the path is too long")
    } else if path.starts_with(['/', '\\']) || has_drive {
        Some("the path is absolute; give paths from the top of the project")
    } else if parts().any(climbs) {
        Some("the path goes through `..`; give paths from the top of the project")
    } else if parts().any(is_git_folder) {
        Some("the path is inside `.git`, which a diff may not change")
    } else if path.contains('\0') || path.split('/').any(|part| matches!(part, "" | ".")) {
        Some("that is not the path of a file")
    } else if cfg!(windows) && path.split('/').any(is_special_on_windows) {
        Some("Windows cannot have a file of that name")
    } else {
        None
    }
}

/// Whether NTFS, HFS+ or any system that ignores case takes this name for `.git`.
fn is_git_folder(part: &str) -> bool {
    let invisible = |character: &char| {
        matches!(
            character,
            '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}'
        )
    };
    let before_stream = part.chars().take_while(|character| *character != ':');
    let name: String = before_stream.filter(|it| !invisible(it)).collect();
    let name = name.trim_end_matches(['.', ' ']);
    name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case("git~1")
}

fn is_special_on_windows(part: &str) -> bool {
    let stem = part.split('.').next().unwrap_or(part).trim_end();
    let device = matches!(
        stem.to_ascii_uppercase().as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | b"CONIN$"
            | b"CONOUT$"
            | [b'C', b'O', b'M', b'1'..=b'9']
            | [b'L', b'P', b'T', b'1'..=b'9']
    );
    device || part.ends_with(['.', ' ']) || part.contains(['\\', ':', '<', '>', '"', '|', '?', '*'])
}

/// Reads a name that may be in git's quotes.
pub(super) fn unquote(label: &[u8]) -> Result<String, DiffError> {
    let bytes = match label {
        [b'"', inner @ .., b'"'] => unescape(inner),
        [b'"', ..] => None,
        _ => Some(label.to_vec()),
    };
    match bytes.map(String::from_utf8) {
        Some(Ok(name)) => Ok(name),
        Some(Err(_)) => refuse(format!(
            "the name {} is not UTF-8; rename the file",
            excerpt(label)
        )),
        None => refuse(format!("the name {} is badly quoted", excerpt(label))),
    }
}

fn unescape(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return Some(bytes),
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                rest @ ..,
            ] => ((a & 7) << 6 | (b & 7) << 3 | (c & 7), rest),
            [b'\\', letter, rest @ ..] => (ESCAPES.iter().find(|it| it.0 == *letter)?.1, rest),
            [b'\\' | b'"', ..] => return None,
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
    }
}

/// Writes a name as git does with `core.quotePath` off, so that it stays readable.
pub(super) fn quote(prefix: &str, path: &str) -> String {
    let special = |character: char| character.is_control() || matches!(character, '"' | '\\');
    if !path.contains(special) && !path.ends_with(' ') {
        return format!("{prefix}{path}");
    }
    let mut quoted = format!("\"{prefix}");
    for character in path.chars() {
        if !special(character) {
            quoted.push(character);
            continue;
        }
        for byte in character.to_string().bytes() {
            quoted += &match ESCAPES.iter().find(|it| it.1 == byte) {
                Some((letter, _)) => format!("\\{}", char::from(*letter)),
                None => format!("\\{byte:03o}"),
            };
        }
    }
    quoted + "\""
}
