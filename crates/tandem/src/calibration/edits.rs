//! What changed between two versions of a file, and where a line of one lies in the other.

use std::ops::Range;

use gdd_files::screen::{has_secret_name, mask_secret_bytes};
use gdd_review_broker::diff::{Blob, FileChange, Hunk, LineKind, Mode};

/// Files that are prose or housekeeping, although their folder and ending do not say so.
const NOT_CODE: &str = "readme license licence copying notice authors contributors contributing \
    maintainers codeowners todo install thanks requirements";
const BENCHMARKS: &str = "bench benches benchmark benchmarks benchsuite";

/// Whether a path is the product's own code, rather than docs, tests, settings or a secret.
pub(super) fn is_code(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    let (stem, ending) = name.split_once('.').unwrap_or((&name, ""));
    let is_prose = matches!(ending, "" | "txt") && NOT_CODE.split(' ').any(|known| known == stem);
    let is_manual = ending.len() == 1 && ending.parse::<u8>().is_ok();
    let is_hidden = path.split('/').any(|part| part.starts_with('.'));
    let is_benchmark = BENCHMARKS
        .split(' ')
        .any(|folder| path.split('/').rev().skip(1).any(|part| part == folder));
    let is_data = gdd_reviewer::skip::is_lock_file(path) || has_secret_name(path);
    gdd_reviewer::is_source(path)
        && !(is_prose || is_manual || is_hidden || is_benchmark || is_data)
}

/// Lines that give way to others. An empty range lies before the line at which it starts.
#[derive(Debug, Clone)]
pub(super) struct Edit {
    pub(super) old: Range<u32>,
    pub(super) new: Range<u32>,
    /// The old lines that are neither blank nor comments.
    pub(super) old_code: Vec<u32>,
    /// It changes more than white space and comments.
    pub(super) is_real: bool,
}

fn file(path: &str, old: &[u8], new: &[u8]) -> FileChange {
    let blob = |bytes: &[u8]| Some(Blob::new(Mode::File, bytes));
    FileChange::new(path, blob(old), blob(new))
}

/// The edits that lead from one version to the other, in order. A new indentation and new line
/// ends are none, so a line can be followed through them.
pub(super) fn between(old: &[u8], new: &[u8]) -> Vec<Edit> {
    let [old, new] = [old, new].map(squeezed);
    let hunks = file("", &old, &new).hunks(0);
    let mut edits: Vec<Edit> = hunks.iter().map(Edit::of).collect();
    // Wrapping lines anew can leave pieces of one statement in several edits.
    let [removed, added] = [LineKind::Removed, LineKind::Added].map(|kind| code(&hunks, kind));
    if removed == added && all_code(&old) == all_code(&new) {
        edits.iter_mut().for_each(|edit| edit.is_real = false);
    }
    edits
}

/// The text without white space at its lines' ends, and with docstrings made into comments.
fn squeezed(text: &[u8]) -> Vec<u8> {
    const QUOTES: &str = "\"\"\"";
    let mut squeezed = String::with_capacity(text.len() + 1);
    // Inside triple quotes, this says whether they stand alone, as a docstring's do.
    let mut quoted = None;
    for line in String::from_utf8_lossy(text).lines().map(str::trim_ascii) {
        let is_docstring = quoted.unwrap_or_else(|| line.starts_with(QUOTES));
        if line.matches(QUOTES).count() % 2 == 1 {
            quoted = quoted.xor(Some(is_docstring));
        }
        squeezed.extend([if is_docstring { "# " } else { "" }, line, "\n"]);
    }
    squeezed.into_bytes()
}

fn is_code_line(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let marks: [&[u8]; 6] = [b"//", b"/*", b"*/", b"* ", b"# ", b"-- "];
    !matches!(line, b"" | b"*" | b"#") && !marks.iter().any(|mark| line.starts_with(mark))
}

fn without_layout<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let bytes = lines.filter(|line| is_code_line(line)).flatten().copied();
    bytes.filter(|byte| !byte.is_ascii_whitespace()).collect()
}

fn all_code(text: &[u8]) -> Vec<u8> {
    without_layout(text.split(|byte| *byte == b'\n'))
}

fn code(hunks: &[Hunk], kind: LineKind) -> Vec<u8> {
    let lines = hunks.iter().flat_map(|hunk| &hunk.lines);
    without_layout(
        lines
            .filter(|line| line.kind == kind)
            .map(|line| &line.text[..]),
    )
}

impl Edit {
    fn of(hunk: &Hunk) -> Edit {
        let range = |start: u32, kind: LineKind| match hunk
            .lines
            .iter()
            .filter(|line| line.kind == kind)
            .count() as u32
        {
            0 => start + 1..start + 1,
            count => start..start + count,
        };
        let code_lines = hunk.lines.iter().filter(|line| is_code_line(&line.text));
        let hunks = std::slice::from_ref(hunk);
        Edit {
            old: range(hunk.old_start, LineKind::Removed),
            new: range(hunk.new_start, LineKind::Added),
            old_code: code_lines.filter_map(|line| line.old).collect(),
            is_real: code(hunks, LineKind::Removed) != code(hunks, LineKind::Added),
        }
    }

    /// The first and last old line that it is about. An insertion is about the lines around it.
    pub(super) fn old_span(&self) -> (u32, u32) {
        if self.old.is_empty() {
            return (self.old.start.saturating_sub(1).max(1), self.old.start);
        }
        (self.old.start, self.old.end - 1)
    }

    /// Whether it changes any of these old lines, or puts something between two of them.
    pub(super) fn disturbs(&self, lines: &Range<u32>) -> bool {
        self.old.start < lines.end && lines.start < self.old.end
    }
}

/// Where a line of the new version was in the old one.
pub(super) fn old_line(edits: &[Edit], line: u32) -> u32 {
    follow(edits.iter().map(|edit| (&edit.new, &edit.old)), line)
}

/// Where a line of the old version is in the new one.
pub(super) fn new_line(edits: &[Edit], line: u32) -> u32 {
    follow(edits.iter().map(|edit| (&edit.old, &edit.new)), line)
}

/// A line that was itself changed goes to the nearest of those that stand in its place.
fn follow<'a>(ranges: impl Iterator<Item = (&'a Range<u32>, &'a Range<u32>)>, line: u32) -> u32 {
    match ranges.take_while(|(from, _)| from.start <= line).last() {
        None => line,
        Some((from, to)) if line >= from.end => to.end.saturating_add(line - from.end),
        Some((from, to)) => (to.start + (line - from.start)).min(to.end - 1).max(1),
    }
}

/// A diff of one file for people and judges, with its secrets masked.
pub(super) fn diff(path: &str, old: &[u8], new: &[u8]) -> String {
    let mut text = format!("--- {path}\n");
    for hunk in file(path, &mask_secret_bytes(old), &mask_secret_bytes(new)).hunks(3) {
        text += &format!("@@ line {} @@\n", hunk.old_start);
        for line in &hunk.lines {
            let sign = match line.kind {
                LineKind::Added => '+',
                LineKind::Removed => '-',
                _ => ' ',
            };
            text += &format!("{sign}{}\n", String::from_utf8_lossy(&line.text).trim_end());
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_followed_through_insertions_removals_and_new_line_ends() {
        let edits = between(b"a\nb\nc\nd\ne\n", b"x\r\ny\r\n  a\r\nB\r\nc\r\ne");
        assert_eq!(
            [1, 2, 3, 4, 5, 6].map(|line| old_line(&edits, line)),
            [1, 1, 1, 2, 3, 5]
        );
        assert_eq!(
            [1, 2, 3, 4, 5].map(|line| new_line(&edits, line)),
            [3, 4, 5, 5, 6]
        );
    }

    #[test]
    fn layout_and_comments_are_no_real_edits() {
        for (old, new, is_real) in [
            ("f(a, b);\n", "f(a,\n  b);\n", false),
            ("// one\nf();\n", "// two\n\nf();\n", false),
            (
                "\"\"\"One.\ntwo\n\"\"\"\nf()\n",
                "\"\"\"One.\nthree\n\"\"\"\nf()\n",
                false,
            ),
            (
                "q = \"\"\"\ntwo\n\"\"\"\nf()\n",
                "q = \"\"\"\ntwo\n\"\"\"\ng()\n",
                true,
            ),
            ("#define N 1\n", "#define N 2\n", true),
            ("*p = 1;\n", "*p = 2;\n", true),
            ("open();\nx();\nlock();\n", "x();\nlock();\nopen();\n", true),
        ] {
            let edits = between(old.as_bytes(), new.as_bytes());
            assert_eq!(edits.iter().any(|edit| edit.is_real), is_real, "{new}");
        }
    }

    #[test]
    fn only_the_products_own_files_are_code() {
        for path in ["src/a.rs", "Makefile", "CMakeLists.txt", "src/install.py"] {
            assert!(is_code(path), "{path}");
        }
        for path in [
            "README",
            "a.md",
            "tests/a.rs",
            "a_test.go",
            "a.3",
            ".github/x.sh",
            "Cargo.lock",
        ] {
            assert!(!is_code(path), "{path}");
        }
    }
}
