//! The findings in a review's text: `- ERROR path:line what is wrong`, and its usual variants.

use crate::Citation;
use crate::outcome::{Finding, Severity};
use crate::text::{self, FencePosition, regex};

/// In characters, which keeps a message under the 1 MiB that a review takes.
const LONGEST_MESSAGE: usize = 200_000;
const LONGEST_PATH: usize = 500;

/// Every finding, in order. A heading such as `### Errors` gives its severity to the items under it.
pub(crate) fn findings(review: &str) -> Vec<Finding> {
    let mut found: Vec<(Severity, String)> = Vec::new();
    let (mut section, mut wraps) = (None, false);
    for (line, place) in text::lines(review) {
        let cells = line
            .trim()
            .strip_prefix('|')
            .map(|row| row.replace('|', " "));
        let item = cells
            .as_deref()
            .map(str::trim)
            .or_else(|| text::list_item(line));
        let words = item.unwrap_or(line.trim().trim_start_matches(['#', ' ']));
        let is_indented = line.starts_with([' ', '\t']);
        let is_heading = line.starts_with('#');
        let heading = regex!(r"(?i)^(error|warning|info)s?$").captures(trim_marks(words));
        if place != FencePosition::Prose || words.is_empty() {
            wraps = false;
        } else if let Some(heading) = heading {
            (section, wraps) = (Some(severity(&heading[1])), false);
        } else if let Some((severity, rest)) = strip_severity(words) {
            found.push((severity, rest.to_owned()));
            wraps = true;
        } else if let Some((_, last)) =
            (found.last_mut()).filter(|_| wraps && !is_heading && (is_indented || item.is_none()))
        {
            last.extend([" ", words]);
        } else {
            section = section.filter(|_| item.is_some());
            found.extend(section.map(|severity| (severity, words.to_owned())));
            wraps = section.is_some();
        }
    }
    let says_none = regex!(
        r"(?i)^((none|nothing|n/a|no (errors?|warnings?|issues?|findings?))( (found|to report))?|없음|없습니다|0)?$"
    );
    (found.iter())
        .map(|(severity, words)| (*severity, text::one_line(words, LONGEST_MESSAGE)))
        .filter(|(_, words)| !says_none.is_match(trim_marks(words)))
        .map(|(severity, words)| parse_finding(severity, &words))
        .collect()
}

/// The words without the marks around them. In a pattern, `\W` would take Hangul for marks too.
fn trim_marks(words: &str) -> &str {
    words.trim_matches(|c: char| !c.is_alphanumeric())
}

/// What a seat did not call harmless is not taken to be.
fn severity(word: &str) -> Severity {
    match word.to_ascii_lowercase().as_str() {
        "info" | "low" | "nit" | "note" | "style" | "suggestion" | "p3" | "p4" => Severity::Info,
        "warning" | "warn" | "medium" | "minor" | "moderate" | "p2" => Severity::Warning,
        _ => Severity::Error,
    }
}

/// The severity with which the text starts, and the rest. "Error handling is sound" has none.
fn strip_severity(words: &str) -> Option<(Severity, &str)> {
    let label = regex!(
        r"^[*_`\[(]*(?:(ERROR|WARNING|INFO)\b|((?i)error|warning|info)(?:[:\])*]|\s+[-–—]|\s+(?:\S+|[`\x22][^`\x22]+[`\x22]?):\d))"
    );
    // Other labels count before a place, and the gravest without one.
    let other = regex!(
        r"^[*_`\[(]*(?:(CRITICAL|BLOCKER|FATAL)\b|([A-Z]{3,}|P\d|(?i:critical|blocker|fatal|severe|major|high|bug|medium|minor|low|nit))[*_`\]):]*\s+(?:[-–—]\s+)?[`\x22(]?[^\s:]+:\d)"
    );
    let start = text::head(words, 300);
    let label = label.captures(start).or_else(|| other.captures(start))?;
    let word = label.get(1).or(label.get(2))?;
    let rest = words.get(word.end()..)?;
    let rest = rest.trim_start_matches(|c: char| "*_`])".contains(c));
    Some((severity(word.as_str()), rest.trim_start_matches(is_joint)))
}

fn is_joint(c: char) -> bool {
    c.is_whitespace() || "*:,-–—".contains(c)
}

fn parse_finding(severity: Severity, words: &str) -> Finding {
    let leading =
        regex!(r#"^(?:[`"]([^`":]+)[`"]?|\(?([^\s`":(]+)):(\d+)(?:[-–:]\d+)*[`")]*(?:[\s*:,]|$)"#);
    let leading = leading.captures(words).and_then(|place| {
        let path = place.get(1).or(place.get(2))?.as_str().to_owned();
        let rest = words
            .get(place.get(0)?.end()..)?
            .trim_start_matches(is_joint);
        Some((path, place[3].parse().ok()?, rest))
    });
    let (place, message) = match leading {
        Some((path, line, "")) => (Some((path, line)), words),
        Some((path, line, rest)) => (Some((path, line)), rest),
        None => {
            let cited = Citation::find(words).into_iter().next();
            let place = cited.and_then(|it| Some((it.path, u32::try_from(it.start).ok()?)));
            (place, words)
        }
    };
    let (path, line) = place.filter(|(path, _)| path.len() <= LONGEST_PATH).unzip();
    Finding {
        severity,
        path: path.map(|path| path.trim_start_matches("./").to_owned()),
        line,
        message: message.to_owned(),
        seat: None,
        in_answer: false,
        refuted: false,
    }
}

#[cfg(test)]
mod tests {
    fn read(review: &str) -> Vec<String> {
        let shown = |it: crate::outcome::Finding| {
            let (path, line) = (it.path.unwrap_or_default(), it.line.unwrap_or(0));
            format!("{}|{path}|{line}|{}", it.severity, it.message)
        };
        super::findings(review).into_iter().map(shown).collect()
    }

    #[test]
    fn findings_are_read_however_they_are_dressed() {
        for (review, finding) in [
            ("- ERROR src/a.rs:3 It leaks.", "error|src/a.rs|3|It leaks."),
            (
                "1. **WARNING** `./a.rs:3-5` — slow,\r\n   and racy",
                "warning|a.rs|3|slow, and racy",
            ),
            ("* [info] LICENSE:1: old year", "info|LICENSE|1|old year"),
            (
                "- Error \"my file.py\":2 off by one",
                "error|my file.py|2|off by one",
            ),
            ("- error a.py:2 off by one", "error|a.py|2|off by one"),
            (
                "- CRITICAL a.py:5 SQL injection",
                "error|a.py|5|SQL injection",
            ),
            ("- **High:** `a.py:5` leaks", "error|a.py|5|leaks"),
            ("- SECURITY a.py:5 - leaks", "error|a.py|5|leaks"),
            ("- NIT a.py:5 a typo", "info|a.py|5|a typo"),
            (
                "| Level | Place | Fault |\n|---|---|---|\n| ERROR | a.py:5 | leaks |",
                "error|a.py|5|leaks",
            ),
            ("ERROR: see a.py:9 too", "error|a.py|9|see a.py:9 too"),
            (
                "- ERROR 빈 목록에서 실패합니다",
                "error||0|빈 목록에서 실패합니다",
            ),
            (
                "### Errors\n\n- a.rs:1 wrong\n\n## Fixes\n- mend it",
                "error|a.rs|1|wrong",
            ),
        ] {
            assert_eq!(read(review), [finding], "{review}");
        }
    }

    #[test]
    fn talk_of_errors_is_no_finding() {
        let review = "- Error handling is sound.\n- High coverage, see a.py:3.\n- ERROR: none.\n\n```\nERROR a.rs:1 log\n```\n\
                      **Errors**\n- None found\n- WARNING 없음";
        assert_eq!(read(review), [""; 0]);
    }
}
