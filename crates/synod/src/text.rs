//! Small text tools that several stages share.

use regex_lite::Regex;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

/// Compiles one of this crate's own patterns.
#[expect(
    clippy::expect_used,
    reason = "the patterns are constants, and tests compile each"
)]
pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// A pattern that is compiled at its first use.
macro_rules! regex {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| $crate::text::pattern($source));
        &*COMPILED
    }};
}
pub(crate) use regex;

/// Where a line stands in relation to Markdown code fences.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum FencePosition {
    Prose,
    Opening,
    Code,
    Closing,
}

/// Each line, with its line end, and its place.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (&str, FencePosition)> {
    let mut open: Option<&str> = None;
    text.split_inclusive('\n').map(move |line| {
        let place = match (open, fence(line)) {
            (None, Some((marks, rest))) if !rest.contains('`') => {
                open = Some(marks);
                FencePosition::Opening
            }
            (None, _) => FencePosition::Prose,
            (Some(opened), Some((marks, ""))) if marks.starts_with(opened) => {
                open = None;
                FencePosition::Closing
            }
            (Some(_), _) => FencePosition::Code,
        };
        (line, place)
    })
}

/// The marks of a fence line, and what follows them.
pub(crate) fn fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    let marks = &line[..line.len() - rest.len()];
    (marks.len() >= 3).then_some((marks, rest))
}

/// The text of a list item, if the line starts one with `1.`, `1)`, `-`, `*` or `+`.
pub(crate) fn list_item(line: &str) -> Option<&str> {
    let line = line.trim();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits.len() < line.len() {
        after_digits.strip_prefix(['.', ')'])?
    } else {
        line.strip_prefix(['-', '*', '+', '•'])?
    };
    rest.starts_with(char::is_whitespace).then(|| rest.trim())
}

/// The text on one line of at most `most` characters.
pub(crate) fn one_line(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().nth(most).is_none() {
        return line;
    }
    (line.chars().take(most.saturating_sub(1)))
        .chain(['…'])
        .collect()
}

/// The longest start of the text that fits in `bytes`.
pub(crate) fn head(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len()))
        .rev()
        .find_map(|end| text.get(..end))
        .unwrap_or_default()
}

/// The longest end of the text that fits in `bytes`.
pub(crate) fn tail(text: &str, bytes: usize) -> &str {
    (text.len().saturating_sub(bytes)..=text.len())
        .find_map(|start| text.get(start..))
        .unwrap_or_default()
}

pub(crate) fn is_hangul(c: char) -> bool {
    matches!(c, '\u{AC00}'..='\u{D7A3}' | '\u{1100}'..='\u{11FF}' | '\u{3130}'..='\u{318F}')
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    gdd_files::hex(&Sha256::digest(bytes))
}

/// `items` in an order that depends on the seed alone, on every platform and in every version.
pub(crate) fn shuffled(seed: &str, items: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut items: Vec<usize> = items.collect();
    items.sort_by_cached_key(|item| sha256(format!("{seed}/{item}")));
    items
}

/// The extensions by which a word is known to be a file's name and not a host's.
const EXTENSIONS: &str = "bash bat c cc cfg cjs clj cmake conf cpp cs css csv cxx dart env erl ex \
    exs fs go gradle graphql h hcl hpp hs html ini ipynb java jl js json jsonl jsx kt kts lock lua \
    m md mjs mk ml mm mod nix php pl properties proto ps1 py pyi r rb rs rst scala scss sh sol sql \
    svelte swift tex tf toml ts tsx txt vue xml yaml yml zig zsh";

/// Whether a word names a file: by a known extension or name, or a folder and any extension.
pub(crate) fn is_file_name(word: &str) -> bool {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    if word.contains("://") || word.contains('@') && name == word {
        return false;
    }
    match name.rsplit_once('.') {
        Some((stem, extension)) => {
            let known = (EXTENSIONS.split(' ')).any(|it| it.eq_ignore_ascii_case(extension));
            let plausible = extension.starts_with(|c: char| c.is_ascii_alphabetic())
                && extension.chars().all(|c| c.is_ascii_alphanumeric());
            (known && !stem.is_empty()) || (plausible && name != word)
        }
        None => ["Makefile", "Dockerfile", "Gemfile", "Justfile", "Rakefile"].contains(&name),
    }
}

/// The words that might be paths, with a `:line` or `:start-end` still attached.
pub(crate) fn path_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || "_-./\\:@~+–".contains(c)))
        .map(|word| {
            // Korean particles attach directly to a name.
            word.trim_end_matches(|c| is_hangul(c) || ".:-–".contains(c))
        })
        .filter(|word| !word.is_empty())
}

/// Splits `path:12`, `path:12-20` or `path:12:5` into the path and what follows its colon.
pub(crate) fn split_lines(word: &str) -> Option<(&str, &str)> {
    let path = word.trim_end_matches(|c: char| c.is_ascii_digit() || ":-–".contains(c));
    let colon = path.len() + word[path.len()..].find(':')?;
    Some((&word[..colon], &word[colon + 1..]))
}

/// The file names in the text, in order, without line numbers.
pub(crate) fn file_names(text: &str) -> impl Iterator<Item = &str> {
    path_words(text)
        .map(|word| split_lines(word).map_or(word, |(path, _)| path))
        .filter(|word| is_file_name(word))
}

/// Lower-case words without punctuation. Signs that change a meaning stay: `C++`, `-1`, `x < y`.
pub(crate) fn normalised(text: &str) -> String {
    let text = text
        .nfc()
        .collect::<String>()
        .to_lowercase()
        .replace('’', "'");
    let words = text
        .split(|c: char| !(c.is_alphanumeric() || "+#-.'<>=/%^!".contains(c)))
        .map(|word| word.trim_end_matches(['.', '!', '-']).trim_matches('\''))
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_closes_only_on_its_own_marks() {
        let places: Vec<FencePosition> = lines("a\n````md\n```\n````\r\n```x``` b")
            .map(|it| it.1)
            .collect();
        use FencePosition::*;
        assert_eq!(places, [Prose, Opening, Code, Closing, Prose]);
    }

    #[test]
    fn file_names_are_told_from_hosts_and_prose() {
        let text = "See src/a.rs:3-4, `b.py` and infra/s3.tf야. Not e.g. example.com:80, and/or \
                    https://x.io/c.js or 1.5/2.0.";
        assert_eq!(
            file_names(text).collect::<Vec<_>>(),
            ["src/a.rs", "b.py", "infra/s3.tf"]
        );
    }

    #[test]
    fn cuts_fall_on_character_boundaries() {
        assert_eq!((head("한글", 4), tail("한글", 4)), ("한", "글"));
        assert_eq!(one_line("한\n글 abc", 4), "한 글…");
    }
}
