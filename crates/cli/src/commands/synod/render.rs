//! The report: Markdown for a pipe, and the same text styled for a terminal.

use std::io::IsTerminal;
use std::ops::Range;

use anstyle::Style;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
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

/// Lays out fenced code and tables. The rest keeps its writer's lines and indents.
fn styled(markdown: &str, width: usize) -> String {
    let mut shown = Vec::new();
    let mut done = 0;
    let mut events = Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let Event::Start(tag @ (Tag::CodeBlock(CodeBlockKind::Fenced(_)) | Tag::Table(_))) = event
        else {
            continue;
        };
        let before = slice(markdown, done..range.start).trim_end_matches([' ', '\t']);
        shown.extend(before.lines().map(|line| prose(line, width)));
        let inside = events
            .by_ref()
            .take_while(|(event, _)| *event != Event::End(tag.to_end()));
        if let Tag::Table(_) = tag {
            shown.push(table(cells(markdown, inside), width));
        } else {
            let code: String = inside.map(|(_, range)| slice(markdown, range)).collect();
            shown.extend(
                code.lines()
                    .map(|line| format!("    {}", paint(CYAN, line))),
            );
        }
        let end = range.start + slice(markdown, range).trim_end().len();
        done = markdown[end..]
            .find('\n')
            .map_or(markdown.len(), |at| end + at + 1);
    }
    shown.extend(markdown[done..].lines().map(|line| prose(line, width)));
    shown.join("\n")
}

fn slice(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

/// One line of a heading, a quotation, a list or a paragraph.
fn prose(line: &str, width: usize) -> String {
    let text = line.trim_start();
    let (mark, words) = match (Parser::new(text).next(), text.split_once(' ')) {
        (Some(Event::Start(Tag::Heading { .. })), Some((_, title))) if text == line => {
            return paint(BOLD.underline(), title);
        }
        (Some(Event::Start(Tag::BlockQuote(_))), Some((">", warning))) if text == line => {
            let bar = paint(YELLOW, "▌ ");
            return wrapped([&bar, &bar], &spans(warning, YELLOW), width);
        }
        (Some(Event::Start(Tag::List(None))), Some(("-" | "*", item))) => ("• ".to_owned(), item),
        (Some(Event::Start(Tag::List(Some(_)))), Some((number, item))) => {
            (format!("{} ", ui::safe(number)), item)
        }
        _ => (String::new(), text),
    };
    let first = " ".repeat(line.len() - text.len()) + &mark;
    let margins = [first.as_str(), &" ".repeat(first.width())];
    wrapped(margins, &spans(words, Style::new()), width)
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

/// A line with its `code` and **bold** spans styled. Other marks, such as a link's, stay as they are.
fn spans(line: &str, base: Style) -> String {
    let mut shown = String::new();
    let mut done = 0;
    let mut style = base;
    for (event, Range { start, end }) in Parser::new(line).into_offset_iter() {
        let is_starred = slice(line, start..end).starts_with('*');
        let (mark, code, next_style) = match &event {
            Event::Code(code) => (start..end, paint(CYAN, code), style),
            Event::Start(Tag::Strong) if is_starred => {
                (start..start + 2, String::new(), base.bold())
            }
            Event::End(TagEnd::Strong) if is_starred => (end - 2..end, String::new(), base),
            _ => continue,
        };
        shown.extend([paint(style, slice(line, done..mark.start)), code]);
        done = mark.end;
        style = next_style;
    }
    shown + &paint(style, slice(line, done..line.len()))
}

/// The text of a table's cells, row by row.
fn cells<'a>(
    markdown: &str,
    events: impl Iterator<Item = (Event<'a>, Range<usize>)>,
) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    let mut row: Vec<Range<usize>> = Vec::new();
    for (event, range) in events {
        match (event, row.last_mut()) {
            (Event::Start(Tag::TableCell), _) => row.push(range),
            (Event::End(TagEnd::TableHead | TagEnd::TableRow), Some(last)) => {
                // The parser drops cells that have no column, so the last one takes their text.
                let line = slice(markdown, range.clone()).trim_end();
                last.end = range.start + line.strip_suffix('|').unwrap_or(line).len();
                let text = |cell| slice(markdown, cell).trim().replace("\\|", "|");
                rows.push(row.drain(..).map(text).collect());
            }
            _ => {}
        }
    }
    rows
}

/// Aligned columns. A last column of long text goes under each row, where it can wrap.
fn table(mut rows: Vec<Vec<String>>, width: usize) -> String {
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

    #[test]
    fn no_words_are_hidden() {
        let prose = "[a](b) <c> __init__\n\n[d]: e\n";
        let markdown =
            format!("{prose}\n| A |\n| - |\n| x | y |\n\n- z\n  ```\n  f\n\n  ```\n\nEnd");
        let shown = anstream::adapter::strip_str(&super::styled(&markdown, 80)).to_string();
        assert_eq!(
            shown,
            format!("{prose}\nA\nx | y\n\n• z\n    f\n    \n\nEnd")
        );
    }
}
