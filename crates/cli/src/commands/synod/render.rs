//! The report: Markdown for a pipe, and the same text styled for a terminal.

use std::io::IsTerminal;

use anstyle::Style;

use crate::Outcome;
use crate::context::Context;
use crate::failure::Exit;
use crate::ui::{self, BOLD, CYAN, DIM, YELLOW, paint};

pub(super) fn outcome(context: &Context, outcome: &gdd_synod::Outcome) -> Outcome {
    if context.json {
        ui::json(outcome)?;
    } else if std::io::stdout().is_terminal() {
        ui::out(format!("\n{}", styled(&outcome.report())))?;
    } else {
        ui::out(ui::safe(outcome.report().trim_end()))?;
    }
    Ok(Exit::Done)
}

fn styled(markdown: &str) -> String {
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
            shown.push(table(rows));
        } else if let Some(title) = line
            .strip_prefix('#')
            .and_then(|it| it.trim_start_matches('#').strip_prefix(' '))
        {
            shown.push(paint(BOLD.underline(), title));
        } else if let Some(warning) = line.strip_prefix("> ") {
            shown.push(format!("{} {}", paint(YELLOW, "▌"), spans(warning, YELLOW)));
        } else if let Some(item) = start.strip_prefix("- ") {
            shown.push(format!(
                "{}• {}",
                " ".repeat(line.len() - start.len()),
                spans(item, Style::new())
            ));
        } else {
            shown.push(spans(line, Style::new()));
        }
    }
    shown.join("\n")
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
fn table<'a>(lines: impl Iterator<Item = &'a str>) -> String {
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
        Some(note) => format!("{line}\n  {}", spans(&note, DIM)),
        None => line.to_owned(),
    });
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn markdown_is_styled_and_cannot_drive_the_terminal() {
        let markdown = "## Fix\n- use `a**b` **now**\x1b[2J\n2 ** 3\n```\n# kept\n```\n| A | B |\n| --- | --- |\n| x \\| y | 1 |";
        let shown = anstream::adapter::strip_str(&super::styled(markdown)).to_string();
        assert_eq!(
            shown,
            "Fix\n• use a**b now\\u{1b}[2J\n2 ** 3\n    # kept\nA      B\nx | y  1"
        );
    }
}
