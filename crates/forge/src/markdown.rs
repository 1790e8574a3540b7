//! Writes untrusted text as Markdown that stays text.
//!
//! Emphasis, lists, links and code are kept. HTML and images are not, and every fence is closed,
//! so that no text can hide what follows it.

use gdd_files::screen::{holds_mask, mask_secrets};

/// Invisible, and no part of a name or a command.
const JOINER: char = '\u{2060}';
const LONGEST_SUGGESTION: usize = 16_000;

/// Text as blocks of Markdown, cut to `limit` bytes.
pub(crate) fn text(text: &str, limit: usize) -> String {
    // A secret is masked before it can be cut in two.
    let masked = mask_secrets(text);
    let mut room = limit;
    loop {
        let start = start_of(&masked, room);
        let mut written = blocks(start);
        if start.len() < masked.len() {
            written += "\n\n*The rest is too long to post.*";
        }
        if written.len() <= limit || room == 0 {
            return written;
        }
        room = room * 3 / 4;
    }
}

/// The start of some text, on one line.
pub(crate) fn line(text: &str, characters: usize) -> String {
    prose(&defused(&plain_line(text, characters)))
}

/// The same without Markdown.
pub(crate) fn plain_line(text: &str, characters: usize) -> String {
    let text = without_controls(&mask_secrets(text));
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    if words.chars().count() <= characters {
        return words;
    }
    let start = words.chars().take(characters.saturating_sub(1));
    start.chain(['…']).collect()
}

/// A name, such as a path, as a code span.
pub(crate) fn name(name: &str) -> String {
    let name = defused(&plain_line(name, 300));
    let ticks = "`".repeat(longest_ticks(&name) + 1);
    let space = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{space}{name}{space}{ticks}")
}

/// A fence around exactly this code, or `None` if it cannot be posted unaltered.
pub(crate) fn exact_code(info: &str, code: &str) -> Option<String> {
    let code = code.replace("\r\n", "\n");
    let is_fit = code.len() + 2 * longest_ticks(&code) <= LONGEST_SUGGESTION
        && without_controls(&code) == code
        && !holds_mask(mask_secrets(&code).as_bytes())
        && !code.lines().any(is_command);
    is_fit.then(|| fenced(info, &code))
}

/// Code to read, which need not be exact.
pub(crate) fn code(code: &str) -> String {
    exact_code("", code).unwrap_or_else(|| text(&fenced("", code), LONGEST_SUGGESTION))
}

/// Bots, and older GitLabs, obey such a line even inside a fence.
fn is_command(line: &str) -> bool {
    let word = line.split_whitespace().next().unwrap_or_default();
    word.strip_prefix('/').is_some_and(|name| {
        name.starts_with(char::is_alphabetic)
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c))
    })
}

fn start_of(text: &str, bytes: usize) -> &str {
    let mut ends = (0..=bytes.min(text.len())).rev();
    ends.find_map(|end| text.get(..end)).unwrap_or_default()
}

fn without_controls(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

fn blocks(text: &str) -> String {
    let text = without_controls(text);
    let mut lines = text.trim().lines().map(defused);
    let mut written = Vec::new();
    while let Some(line) = lines.next() {
        let Some((fence, info)) = opening_fence(&line) else {
            written.push(prose(&line));
            continue;
        };
        let closes = |line: &str| {
            opening_fence(line).is_some_and(|(end, info)| end.starts_with(fence) && info.is_empty())
        };
        let code = lines.by_ref().take_while(|line| !closes(line));
        let code: String = code.map(|line| line + "\n").collect();
        let is_language = info.chars().all(|c| c.is_ascii_alphanumeric())
            && !info.to_lowercase().starts_with("suggestion");
        let language = if is_language { info } else { "" };
        written.push(format!("\n{}\n", fenced(language, &code)));
    }
    written.join("\n").trim().to_owned()
}

/// A fence's marks, and what follows them.
fn opening_fence(line: &str) -> Option<(&str, &str)> {
    let line = line.trim();
    let mark = line.chars().next().filter(|mark| "`~".contains(*mark))?;
    let (fence, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !info.contains('`')).then_some((fence, info.trim()))
}

fn fenced(info: &str, code: &str) -> String {
    let fence = "`".repeat(longest_ticks(code).max(2) + 1);
    let is_ended = code.is_empty() || code.ends_with('\n');
    let end = if is_ended { "" } else { "\n" };
    format!("{fence}{info}\n{code}{end}{fence}")
}

fn longest_ticks(text: &str) -> usize {
    let runs = text.split(|c| c != '`');
    runs.map(str::len).max().unwrap_or(0)
}

/// A line with no mention and no slash command. Bots read the raw text, so code is no exception.
fn defused(line: &str) -> String {
    let mut written = String::with_capacity(line.len());
    let mut is_leading = true;
    let mut previous = ' ';
    for (index, c) in line.char_indices() {
        let rest = &line[index + c.len_utf8()..];
        if c == '/' && is_leading && rest.starts_with(char::is_alphabetic) {
            written.push(JOINER);
        }
        written.push(c);
        let is_mention = c == '@' && !previous.is_ascii_alphanumeric();
        let is_entity = c == '&' && (rest.starts_with('#') || rest.starts_with("commat"));
        if is_mention || is_entity {
            written.push(JOINER);
        }
        is_leading &= c.is_whitespace();
        previous = c;
    }
    written
}

/// A line with its code spans as they are, and the marks around them escaped.
fn prose(line: &str) -> String {
    let mut written = String::with_capacity(line.len());
    let mut rest = line;
    while let Some(c) = rest.chars().next() {
        let length = match c {
            '`' => rest.len() - rest.trim_start_matches('`').len(),
            _ => c.len_utf8(),
        };
        let (mark, after) = rest.split_at(length);
        rest = after;
        match c {
            '`' => match end_of_span(after, length) {
                Some(end) => {
                    written.extend([mark, &after[..end]]);
                    rest = &after[end..];
                }
                None => written += &"\\`".repeat(length),
            },
            '<' => written += "&lt;",
            '>' => written += "&gt;",
            '&' => written += "&amp;",
            '\\' | '~' | '$' | '|' => written.extend(['\\', c]),
            '[' if written.ends_with('!') => written += "\\[",
            // A finding's number is not an issue's.
            '#' if after.starts_with(|c: char| c.is_ascii_digit()) => written.extend([c, JOINER]),
            _ => written.push(c),
        }
    }
    written
}

/// Where the first run of exactly this many backticks ends.
fn end_of_span(text: &str, ticks: usize) -> Option<usize> {
    let mut end = 0;
    loop {
        let start = end + text[end..].find('`')?;
        end = text.len() - text[start..].trim_start_matches('`').len();
        if end - start == ticks {
            return Some(end);
        }
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    fn shown(written: &str) -> String {
        written.replace(JOINER, "^")
    }

    #[test]
    fn ordinary_markdown_is_kept() {
        let plain =
            "**Bad**: `Vec<&T>` in a/b, says me@example.invalid\n\n- [one](https://a.example)";
        assert_eq!(text(plain, 1000), plain);
        assert_eq!(
            text("So:\n~~~rust\n// a < b\n~~~\nDone", 1000),
            "So:\n\n```rust\n// a < b\n```\n\nDone"
        );
    }

    #[test]
    fn text_mentions_nobody_and_runs_nothing() {
        for (given, expected) in [
            (
                "@all, _@org/team_ `@bot go`",
                "@^all, _@^org/team_ `@^bot go`",
            ),
            ("&#64;all &commat;all", "&amp;^#^64;all &amp;^commat;all"),
            ("Hm\n/merge\n  /close", "Hm\n^/merge\n  ^/close"),
            ("Hm\r\n\r/me\rrge", "Hm\n^/merge"),
            ("```\n/merge", "```\n^/merge\n```"),
            ("```suggestion\nx\n```", "```\nx\n```"),
        ] {
            assert_eq!(shown(&text(given, 1000)), expected);
        }
    }

    #[test]
    fn no_mix_of_marks_makes_html_or_an_image_or_hides_what_follows() {
        let marks = [
            "`", "```", "~~~", "\n", "\\", "<!--", "<img>", "![a](b)", "- ", "> ", "    ", "|",
        ];
        for number in 0..marks.len().pow(4) {
            let pick = |place: u32| marks[number / marks.len().pow(place) % marks.len()];
            let given: String = (0..4).map(pick).collect();
            let page = text(&given, 1000) + "\n\n# End";
            let events: Vec<Event> = Parser::new_ext(&page, Options::all()).collect();
            let is_active = |event: &Event| {
                use Event::{Html, InlineHtml, Start};
                matches!(event, Html(_) | InlineHtml(_) | Start(Tag::Image { .. }))
            };
            assert!(!events.iter().any(is_active), "{given:?}");
            let heading = &events[events.len() - 3];
            assert!(
                matches!(heading, Event::Start(Tag::Heading { .. })),
                "{given:?}"
            );
        }
    }

    #[test]
    fn long_text_is_cut_to_its_limit_and_says_so() {
        for given in ["é".repeat(5000), "<".repeat(5000), "```\n@".repeat(900)] {
            let written = text(&given, 1000);
            assert!((300..=1000).contains(&written.len()), "{}", written.len());
            assert!(written.ends_with("too long to post.*"));
        }
    }

    #[test]
    fn a_suggestion_is_whole_or_is_not_offered() {
        assert_eq!(
            exact_code("suggestion", "@cache\r\n````\n/usr/bin/x").unwrap(),
            "`````suggestion\n@cache\n````\n/usr/bin/x\n`````"
        );
        assert_eq!(exact_code("suggestion", "").unwrap(), "```suggestion\n```");
        for unfit in ["```\n/merge now", "/me\rrge", &"x".repeat(20_000)] {
            assert_eq!(exact_code("suggestion", unfit), None);
        }
        assert_eq!(shown(&code("a\n/merge")), "```\na\n^/merge\n```");
    }

    #[test]
    fn a_name_stays_in_its_span() {
        assert_eq!(shown(&name("`a\n/b @c")), "`` `a /b @^c ``");
    }
}
