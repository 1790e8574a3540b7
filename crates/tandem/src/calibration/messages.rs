//! What a commit's message says: whether it is a fix, and which earlier commit it blames.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::case::Evidence;

/// How a message points at a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Pointer {
    /// The start of an id, and the subject that was quoted with it. A rebase changes only the id.
    Id(String, Option<String>),
    Subject(String),
    PullRequest(String),
}

/// An id, bare or at the end of a link, which may be followed by its subject as the kernel writes it.
const ID: &str = r#"(?:\S*/commits?/)?`?(?<id>[0-9a-f]{7,64})\b`?(?:\s+\("(?<subject>[^\n]*)"\))?"#;
const FILLER: &str = r"(?:[\s:]+(?:the|commit|pr|pull request))*[\s:(]+";
const BLAME: &str = r"(?:(?:regression|regressed|broken?|bug|crash)(?:\s+(?:introduced|caused))?|caused|introduced)\s+(?:in|by|from|since|with)";

static POINTERS: LazyLock<Vec<(Evidence, Regex)>> = LazyLock::new(|| {
    let patterns = [
        (Evidence::Fixes, format!(r"\bfix(?:es)?{FILLER}{ID}")),
        (Evidence::Revert, format!(r"\breverts?{FILLER}{ID}")),
        (Evidence::Revert, r#"\Arevert "(?<subject>[^\n]+)""#.into()),
        (Evidence::Regression, format!(r"\b{BLAME}{FILLER}{ID}")),
        (
            Evidence::Regression,
            format!(r"\b{BLAME}{FILLER}#(?<number>\d+)"),
        ),
        (
            Evidence::Regression,
            format!(r"\b{ID}\s+(?:broke|regressed)\b"),
        ),
    ];
    let compile =
        |(evidence, pattern)| Some((evidence, Regex::new(&format!("(?i){pattern}")).ok()?));
    patterns.into_iter().filter_map(compile).collect()
});

const FIX_WORDS: &str = "fix fixes fixed fixing bugfix hotfix bug regression regressed broke broken \
    crash crashes leak leaks overflow deadlock segfault";
const COSMETIC_WORDS: &str = "typo typos spelling grammar wording doc docs docstring docstrings \
    documentation comment comments readme changelog whitespace indentation indent reformat \
    formatting fmt rustfmt gofmt prettier black style lint lints linter clippy flake8 mypy pyright \
    ruff pylint eslint typing annotation annotations warning warnings test tests ci cleanup";

fn has_word(text: &str, list: &str) -> bool {
    let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.any(|word| {
        list.split(' ')
            .any(|known| known.eq_ignore_ascii_case(word))
    })
}

/// Whether a subject says that its commit mends a fault in the code.
pub(super) fn is_fix(subject: &str) -> bool {
    has_word(subject, FIX_WORDS) && !is_cosmetic(subject)
}

/// Whether a subject says that its commit is about docs, tests or formatting.
pub(super) fn is_cosmetic(subject: &str) -> bool {
    // "Fix the parser, and add a test" is about the parser.
    let lower = subject.to_lowercase();
    let clauses = [" and add ", " with test", " with a test"].iter();
    let main = clauses
        .filter_map(|clause| Some(lower.split_once(clause)?.0))
        .next();
    has_word(main.unwrap_or(&lower), COSMETIC_WORDS)
}

/// The earlier commits that a message blames, the plainest evidence first.
pub(super) fn blamed(message: &str) -> Vec<(Evidence, Pointer)> {
    let mut found = Vec::new();
    if !may_point(message) {
        return found;
    }
    for (evidence, pattern) in POINTERS.iter() {
        // "Extend the API introduced in 1a2b3c4" blames nobody.
        if *evidence == Evidence::Regression && !has_word(message, FIX_WORDS) {
            continue;
        }
        for parts in pattern.captures_iter(message) {
            let part = |name| parts.name(name).map(|part| part.as_str().to_owned());
            let pointer = match (part("id"), part("subject")) {
                (Some(id), subject) => Some(Pointer::Id(id.to_lowercase(), subject)),
                (None, Some(subject)) => Some(Pointer::Subject(subject)),
                (None, None) => part("number").map(Pointer::PullRequest),
            };
            found.extend(pointer.map(|pointer| (*evidence, pointer)));
        }
    }
    found
}

/// A quick test that spares nearly every message of a long history the patterns.
fn may_point(message: &str) -> bool {
    let lower = message.to_ascii_lowercase();
    let mut runs = lower.as_bytes().split(|byte| !byte.is_ascii_hexdigit());
    let has_any = |starts: &[&str]| starts.iter().any(|start| lower.contains(start));
    let blames = has_any(&["regress", "broke", "introduced", "caused", "bug ", "crash "]);
    lower.starts_with("revert ")
        || (blames && lower.contains('#'))
        || ((blames || has_any(&["fix", "revert"])) && runs.any(|run| run.len() >= 7))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_ways_to_blame_a_commit_are_read() {
        let id = || Pointer::Id("1a2b3c4d".into(), None);
        let quoted = Pointer::Id("1a2b3c4d".into(), Some("Add a (small) cache".into()));
        for (message, evidence, pointer) in [
            (
                "Close it\n\nFixes: 1a2b3c4d (\"Add a (small) cache\")",
                Evidence::Fixes,
                quoted,
            ),
            (
                "Close it\r\n\r\nfixes commit 1A2B3C4D.\r\n",
                Evidence::Fixes,
                id(),
            ),
            (
                "Fixes: https://example.invalid/o/r/commit/1a2b3c4d",
                Evidence::Fixes,
                id(),
            ),
            (
                "Undo\n\nThis reverts commit 1a2b3c4d.",
                Evidence::Revert,
                id(),
            ),
            (
                "Revert \"Add a cache\"",
                Evidence::Revert,
                Pointer::Subject("Add a cache".into()),
            ),
            (
                "Close it\n\nA regression in\n`1a2b3c4d`.",
                Evidence::Regression,
                id(),
            ),
            (
                "Fix a leak that was introduced by commit 1a2b3c4d",
                Evidence::Regression,
                id(),
            ),
            (
                "Close it\n\nCommit 1a2b3c4d broke this.",
                Evidence::Regression,
                id(),
            ),
            (
                "Close it (regression from #12)",
                Evidence::Regression,
                Pointer::PullRequest("12".into()),
            ),
        ] {
            assert_eq!(blamed(message), [(evidence, pointer)], "{message}");
        }
    }

    #[test]
    fn a_mention_is_no_blame() {
        for message in [
            "Extend the API introduced in 1a2b3c4d",
            "Close it\n\nFixes: #1234567",
            "Add a test\n\nThis was fixed in 1a2b3c4d.",
            "Fix a leak\n\nSee also 1a2b3c4d.",
            "Prefixes 1a2b3c4d",
        ] {
            assert_eq!(blamed(message), [], "{message}");
        }
    }

    #[test]
    fn a_fix_is_told_from_tidying() {
        for (subject, is_real) in [
            ("fix(parser): keep the last line", true),
            ("Fix the parser and add a test", true),
            ("Fix a crash in format_help", true),
            ("Fix a typo", false),
            ("docs: fix the link", false),
            ("Add a prefix option", false),
        ] {
            assert_eq!(is_fix(subject), is_real, "{subject}");
        }
    }
}
