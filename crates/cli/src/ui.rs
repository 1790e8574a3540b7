//! The terminal: results on stdout; progress, warnings and hints on stderr.
//!
//! Text from a diff, a model or a file goes through [`safe`], [`one_line`] or [`paint`], so that
//! it cannot move the cursor or recolour the screen.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::{Display, Write as _};
use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anstyle::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::failure::{Exit, Failure};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

static READER_LEFT: AtomicBool = AtomicBool::new(false);

/// Prints a result and a newline. Colours are dropped unless stdout is a terminal.
///
/// A closed pipe is no error, and leaves the exit status as it would have been.
pub(crate) fn out(text: impl Display) -> Result<(), Failure> {
    write_result(anstream::stdout().lock(), &format!("{text}\n"))
}

/// Prints a result as one line of JSON.
pub(crate) fn json(value: &impl Serialize) -> Result<(), Failure> {
    json_text(&(serde_json::to_string(value)? + "\n"))
}

/// Prints JSON text, or a piece of it, as it is.
pub(crate) fn json_text(text: &str) -> Result<(), Failure> {
    write_result(std::io::stdout().lock(), text)
}

/// Prints foreign bytes exactly into a pipe or a file, and made safe on a terminal.
pub(crate) fn raw(bytes: &[u8]) -> Result<(), Failure> {
    match std::io::stdout().is_terminal() {
        true => out(safe(&String::from_utf8_lossy(bytes)).trim_end()),
        false => write_result(std::io::stdout().lock(), bytes),
    }
}

fn write_result(mut stdout: impl Write, text: &(impl AsRef<[u8]> + ?Sized)) -> Result<(), Failure> {
    match stdout
        .write_all(text.as_ref())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            READER_LEFT.store(true, Ordering::Relaxed);
            Ok(())
        }
        Err(error) => Err(Failure::new(format!("cannot write the result: {error}"))),
        Ok(()) => Ok(()),
    }
}

/// Whether stdout's reader has gone, as `head` does. A command that streams should then stop.
pub(crate) fn reader_left() -> bool {
    READER_LEFT.load(Ordering::Relaxed)
}

/// Prints a line of progress, which may hold colours.
pub(crate) fn status(text: impl Display) {
    // There is nowhere left to report a failure of stderr.
    let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
}

pub(crate) fn error(text: impl Display) {
    labelled("error:", RED, text);
}

pub(crate) fn warn(text: impl Display) {
    labelled("warning:", YELLOW, text);
}

impl Failure {
    pub(crate) fn report(self) -> Exit {
        error(self.message());
        self.hints.iter().for_each(hint);
        self.exit
    }
}

/// Says each warning once, however often the learner tries again.
pub(crate) fn warn_once(warning: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut said = SAID.lock().unwrap_or_else(PoisonError::into_inner);
    if said.insert(warning.to_owned()) {
        warn(warning);
    }
}

/// Prints what gdd's libraries log as warnings, and nothing of their dependencies'.
pub(crate) fn show_library_warnings() {
    struct Logger;
    impl log::Log for Logger {
        fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
            metadata.target().starts_with("gdd_")
        }
        fn log(&self, record: &log::Record<'_>) {
            if self.enabled(record.metadata()) {
                warn_once(&record.args().to_string());
            }
        }
        fn flush(&self) {}
    }
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

pub(crate) fn hint(text: impl Display) {
    labelled("hint:", CYAN, text);
}

fn labelled(label: &str, style: Style, text: impl Display) {
    status(format!(
        "{} {}",
        paint(style.bold(), label),
        safe(&text.to_string())
    ));
}

/// The text, made [`safe`], in a style.
pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", safe(&text.to_string()))
}

/// The text with control and direction-changing characters spelled out. Newlines and tabs stay,
/// and CRLF becomes a newline.
pub(crate) fn safe(text: &str) -> Cow<'_, str> {
    fn acts(c: char) -> bool {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
    }
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if acts(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// The text, made [`safe`], on one line of at most `most` characters.
pub(crate) fn one_line(text: &str, most: usize) -> String {
    let line = safe(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= most {
        return line;
    }
    line.chars()
        .take(most.saturating_sub(1))
        .chain(['…'])
        .collect()
}

/// Lines up cells, which may hold colours, under a bold header.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let width = |cell: &str| {
        anstream::adapter::strip_str(cell)
            .map(str::width)
            .sum::<usize>()
    };
    let header = header.iter().map(|title| paint(BOLD, title)).collect();
    let rows: Vec<Vec<String>> = std::iter::once(header).chain(rows).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns)
        .map(|n| {
            rows.iter()
                .filter_map(|row| row.get(n))
                .map(|cell| width(cell))
                .max()
                .unwrap_or(0)
        })
        .collect();
    let lines = rows.iter().map(|row| {
        let mut line = String::new();
        for (cell, wanted) in row.iter().zip(&widths) {
            let _ = write!(line, "{cell}{:1$}", "", wanted - width(cell) + 2);
        }
        line.trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// What is going on now: one live line on a terminal, plain lines elsewhere.
#[derive(Debug, Clone)]
pub(crate) struct Spinner(indicatif::ProgressBar);

impl Spinner {
    pub(crate) fn new() -> Spinner {
        let style = indicatif::ProgressStyle::with_template("{spinner} {elapsed:.dim} {wide_msg}");
        let bar =
            indicatif::ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
        Spinner(
            style
                .into_iter()
                .fold(bar, indicatif::ProgressBar::with_style),
        )
    }

    /// Replaces the live line.
    pub(crate) fn doing(&self, text: String) {
        if self.0.is_hidden() {
            return status(text);
        }
        self.glimpse(text);
    }

    /// Replaces the live line with what is not worth a line of its own off a terminal.
    pub(crate) fn glimpse(&self, text: String) {
        if self.0.is_hidden() {
            return;
        }
        self.0.set_message(text);
        self.0
            .enable_steady_tick(std::time::Duration::from_millis(100));
    }

    /// Prints a line that stays.
    pub(crate) fn say(&self, text: impl Display) {
        self.0.suspend(|| status(text));
    }

    /// Prints a warning that stays.
    pub(crate) fn warn(&self, text: impl Display) {
        self.0.suspend(|| warn(text));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_drive_the_terminal() {
        assert_eq!(
            safe("a\x1b[2Jb\rc\u{202e}\r\n\t"),
            "a\\u{1b}[2Jb\\rc\\u{202e}\n\t"
        );
        assert_eq!(one_line("one\n  twö three", 8), "one twö…");
    }

    #[test]
    fn columns_line_up_around_colours_and_wide_letters() {
        let rows = [
            vec![paint(RED, "潮"), "1".into()],
            vec!["abc".into(), "2".into()],
        ];
        let plain = anstream::adapter::strip_str(&table(&["A", "B"], rows)).to_string();
        assert_eq!(plain, "A    B\n潮   1\nabc  2");
    }
}
