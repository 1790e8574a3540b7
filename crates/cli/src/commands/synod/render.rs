//! The report: Markdown for a pipe, and the same text styled for a terminal.

use std::io::IsTerminal;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::Outcome;
use crate::context::Context;
use crate::failure::Exit;
use crate::ui::{self, BOLD, CYAN, DIM, YELLOW, paint};

/// Longer lines of prose are hard to read.
const WIDEST: usize = 100;

pub(super) fn outcome(context: &Context, outcome: &gdd_synod::Outcome) -> Outcome {
    if context.json {
        ui::json(outcome)?;
    } else if std::io::stdout().is_terminal() {
        let columns = terminal_size::terminal_size().map_or(80, |(width, _)| width.0.into());
        ui::out(format!(
            "\n{}",
            styled(&outcome.report(), WIDEST.min(columns))
        ))?;
    } else {
        ui::out(ui::safe(outcome.report().trim_end()))?;
    }
    Ok(Exit::Done)
}

fn styled(markdown: &str, width: usize) -> String {
    let mut shown = Vec::new();
    let mut lines = markdown.lines().peekable();
    while let Some(line) = lines.next() {
        let start = line.trim_start();
        if let Some(mark @ ('`' | '~')) = start.chars().next()
            && let fence = &start[..start.len() - start.trim_start_matches(mark).len()]
            && fence.len() >= 3
            && !start[fence.len()..].contains('`')
        {
            let closes = |line: &str| {
                line.trim().starts_with(fence) && line.trim().chars().all(|c| c == mark)
            };
            let code = lines.by_ref().take_while(|line| !closes(line));
            shown.extend(code.map(|line| format!("    {}", paint(CYAN, line))));
        } else if start.starts_with('|') {
            let rows = std::iter::once(line).chain(std::iter::from_fn(|| {
                lines.next_if(|it| it.starts_with('|'))
            }));
            shown.push(table(rows, width));
        } else if let Some(title) = line
            .strip_prefix('#')
            .and_then(|it| it.trim_start_matches('#').strip_prefix(' '))
        {
            shown.push(paint(BOLD.underline(), title));
        } else if let Some(warning) = line.strip_prefix("> ") {
            let bar = paint(YELLOW, "▌ ");
            shown.push(wrapped([&bar, &bar], &spans(warning, YELLOW), width));
        } else {
            let (mark, words) = match start.split_once(' ') {
                Some(("-" | "*", item)) => ("• ".to_owned(), item),
                Some((mark, item))
                    if mark
                        .strip_suffix('.')
                        .is_some_and(|it| it.parse::<u8>().is_ok()) =>
                {
                    (format!("{mark} "), item)
                }
                _ => (String::new(), start),
            };
            let first = " ".repeat(line.len() - start.len()) + &mark;
            let margins = [first.as_str(), &" ".repeat(first.width())];
            shown.push(wrapped(margins, &spans(words, Style::new()), width));
        }
    }
    shown.join("\n")
}

/// Styled text broken between words, with a margin for its first line and one for the others.
fn wrapped([first, later]: [&str; 2], text: &str, width: usize) -> String {
    let seen = |text: &str| {
        anstream::adapter::strip_str(text)
            .map(str::width)
            .sum::<usize>()
    };
    let (mut shown, mut column) = (first.to_owned(), seen(first));
    for (index, word) in text.split(' ').enumerate() {
        let size = seen(word);
        if index > 0 && size > 0 && column + 1 + size > width {
            shown.extend(["\n", later]);
            column = seen(later);
        } else if index > 0 {
            shown.push(' ');
            column += 1;
        }
        shown.push_str(word);
        column += size;
    }
    shown
}

/// A line with its `code` and **bold** spans styled. Marks that do not pair up stay as they are.
fn spans(line: &str, base: Style) -> String {
    fn pieces<'a>(text: &'a str, mark: &'a str) -> Vec<(bool, &'a str)> {
        if text.matches(mark).count() % 2 == 1 {
            return vec![(false, text)];
        }
        [false, true]
            .into_iter()
            .cycle()
            .zip(text.split(mark))
            .collect()
    }
    let words = |text| {
        pieces(text, "**")
            .into_iter()
            .map(|(bold, text)| paint(if bold { base.bold() } else { base }, text))
    };
    (pieces(line, "`").into_iter())
        .map(|(code, text)| {
            if code {
                paint(CYAN, text)
            } else {
                words(text).collect()
            }
        })
        .collect()
}

/// Aligned columns. A last column of long text goes under each row, where it can wrap.
fn table<'a>(lines: impl Iterator<Item = &'a str>, width: usize) -> String {
    let mut rows: Vec<Vec<String>> = lines
        .filter(|line| line.contains(|c| !"|-: ".contains(c)))
        .map(|line| {
            let line = line.trim().replace("\\|", "¦");
            line.trim_matches('|')
                .split('|')
                .map(|cell| cell.trim().replace('¦', "|"))
                .collect()
        })
        .collect();
    let long = rows
        .iter()
        .any(|row| row.len() > 1 && row.last().is_some_and(|cell| cell.chars().count() > 40));
    let notes: Vec<Option<String>> = rows.iter_mut().map(|row| row.pop_if(|_| long)).collect();
    let Some((header, body)) = rows.split_first() else {
        return String::new();
    };
    let header: Vec<&str> = header.iter().map(String::as_str).collect();
    let body = body
        .iter()
        .map(|row| row.iter().map(|cell| spans(cell, Style::new())).collect());
    let aligned = ui::table(&header, body);
    let lines = aligned.lines().zip(notes).map(|(line, note)| match note {
        Some(note) => format!(
            "{line}\n{}",
            wrapped(["  ", "  "], &spans(&note, DIM), width)
        ),
        None => line.to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn prose_wraps_between_words_under_its_own_start() {
        let shown = super::styled("10. one **two three** four\n  - 한글 한글 한글", 14);
        assert_eq!(
            anstream::adapter::strip_str(&shown).to_string(),
            "10. one two\n    three four\n  • 한글 한글\n    한글"
        );
    }

    #[test]
    fn markdown_is_styled_and_cannot_drive_the_terminal() {
        let markdown = "## Fix\n- use `a**b` **now**\x1b[2J\n2 ** 3\n```\n# kept\n```\n| A | B |\n| --- | --- |\n| x \\| y | 1 |";
        let shown = anstream::adapter::strip_str(&super::styled(markdown, 80)).to_string();
        assert_eq!(
            shown,
            "Fix\n• use a**b now\\u{1b}[2J\n2 ** 3\n    # kept\nA      B\nx | y  1"
        );
    }
}
