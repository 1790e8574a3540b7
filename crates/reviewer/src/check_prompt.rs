//! The requests about particular findings, with as much of the change as fits.

use std::fmt::Write;
use std::ops::Range;

use gdd_files::screen::{holds_mask, mask_secrets};

use crate::background::Background;
use crate::excerpt::Excerpt;
use crate::finding::{Finding, path_spellings};
use crate::listing::{Context, Row};
use crate::prompt::{Prompt, Task, data, shortened};
use crate::room::share;

/// A warning that would get less room than this is left out, and so stays unchecked.
const LEAST_WARNING: usize = 200;
const PARTLY: &str = "\nFor lack of room, not all of the change is shown.\n";

pub(crate) fn check_prompt(
    background: &Background,
    excerpts: &[Excerpt],
    warnings: &[&Finding],
    room: usize,
) -> Prompt {
    let list = format!("The warnings:\n{}", warning_list(warnings, share(room) * 4));
    around(Task::Check, background, excerpts, warnings, &list, room)
}

pub(crate) fn question_prompt(
    background: &Background,
    excerpts: &[Excerpt],
    finding: &Finding,
    conversation: &[String],
    room: usize,
) -> Prompt {
    let mut list = format!(
        "The finding:\n{}\nThe conversation about it:\n",
        warning_list(&[finding], share(room))
    );
    // The last message is the question, so it is the earliest ones that give way.
    let mut left = share(room) * 3;
    let mut entries = Vec::new();
    for message in conversation.iter().rev() {
        let entry = shortened(&mask_secrets(message).replace('\n', "\n    "), left);
        left = left.saturating_sub(entry.len());
        entries.push(format!("- {entry}\n"));
        if left < LEAST_WARNING {
            break;
        }
    }
    list.extend(entries.into_iter().rev());
    around(
        Task::Question,
        background,
        excerpts,
        &[finding],
        &list,
        room,
    )
}

/// The code around some findings, followed by `list`, which describes them.
fn around(
    task: Task,
    background: &Background,
    excerpts: &[Excerpt],
    warnings: &[&Finding],
    list: &str,
    room: usize,
) -> Prompt {
    let purpose = background.purpose(room);
    let advice = background.advice(room);
    let prompt = |change: &str, has_masks: bool| {
        let mut paragraphs = advice.clone();
        paragraphs.extend(background.legend(has_masks));
        paragraphs.push(data(&format!("{purpose}{change}\n{list}")));
        Prompt::new(task, background, paragraphs.join("\n\n"), room)
    };
    let notice = |shown: &[Excerpt]| format!("{PARTLY}{}", background.file_list(shown, room));
    let space = prompt(&notice(&[]), true).spare();

    let chosen = choose(excerpts, warnings, space);
    let shown: Vec<Excerpt> = chosen.iter().map(|(excerpt, _)| excerpt.clone()).collect();
    let is_whole = |excerpt: &&Excerpt| excerpt.rows.len() == excerpt.listing.rows.len();
    let mut change = String::new();
    if shown.iter().filter(is_whole).count() < excerpts.len() {
        change = notice(&shown);
    }
    change.extend(
        chosen
            .iter()
            .map(|(excerpt, context)| excerpt.text(*context)),
    );
    let has_masks =
        [purpose.as_str(), change.as_str(), list].map(|text| holds_mask(text.as_bytes()));
    prompt(&change, has_masks.contains(&true))
}

fn warning_list(warnings: &[&Finding], most: usize) -> String {
    let count = warnings.len().min(most / LEAST_WARNING);
    let mut list = String::new();
    for (index, warning) in warnings.iter().take(count).enumerate() {
        let path = warning.path.as_ref().map(|path| format!("{path:?}"));
        let mut text = path.unwrap_or_else(|| "The proposal".to_owned());
        if let Some(line) = warning.line {
            let side = if warning.is_on_old_side { "old " } else { "" };
            let _ = write!(text, ", {side}line {line}");
            text.extend(warning.end_line.map(|end| format!(" to {end}")));
        }
        let _ = write!(text, ": {}", warning.message);
        text.extend(
            warning
                .quote
                .iter()
                .map(|quote| format!("\nIt quotes: {quote}")),
        );
        // Later lines are set in, so that no text can pass for a warning of its own.
        let text = mask_secrets(&text).replace('\n', "\n    ");
        let fair = most.saturating_sub(list.len()) / (count - index);
        let _ = writeln!(
            list,
            "{}. {}",
            index + 1,
            shortened(&text, fair.saturating_sub(45))
        );
    }
    if count < warnings.len() {
        let _ = writeln!(
            list,
            "({} more are left out for lack of room)",
            warnings.len() - count
        );
    }
    list
}

/// What to show within `space`: the warnings' files or else their lines, and then other files.
fn choose(excerpts: &[Excerpt], warnings: &[&Finding], space: usize) -> Vec<(Excerpt, Context)> {
    let paths = |warning: &&Finding| {
        warning
            .path
            .iter()
            .flat_map(|path| path_spellings(path))
            .collect()
    };
    let spellings: Vec<Vec<String>> = warnings.iter().map(paths).collect();
    let with_warnings = excerpts.iter().map(|excerpt| {
        let own = warnings.iter().zip(&spellings).filter(|(_, paths)| {
            (excerpt.listing.path.as_ref()).map_or(paths.is_empty(), |path| paths.contains(path))
        });
        (
            excerpt,
            own.map(|(warning, _)| *warning).collect::<Vec<_>>(),
        )
    });
    let (mut named, others): (Vec<_>, Vec<_>) = with_warnings.partition(|(_, own)| !own.is_empty());
    // Small files go first, so that the room which they leave goes to the large ones.
    named.sort_by_cached_key(|(excerpt, _)| excerpt.size(Context::Widest));

    let mut chosen = Vec::new();
    let mut left = space;
    for (index, (excerpt, own)) in named.iter().enumerate() {
        let fair = left / (named.len() - index);
        for window in windows(excerpt, own, fair) {
            if let Some(rest) = left.checked_sub(window.size(Context::Widest)) {
                left = rest;
                chosen.push((window, Context::Widest));
            }
        }
    }
    let size = |context| {
        others
            .iter()
            .map(|(excerpt, _)| excerpt.size(context))
            .sum::<usize>()
    };
    let context = (Context::WIDEST_FIRST.into_iter()).find(|context| size(*context) <= left);
    let context = context.unwrap_or(Context::ThreeLines);
    for (excerpt, _) in others {
        if let Some(rest) = left.checked_sub(excerpt.size(context)) {
            left = rest;
            chosen.push((excerpt.clone(), context));
        }
    }
    chosen
}

/// The whole file if it fits in `space`, and otherwise as many rows around each warning as do.
fn windows(file: &Excerpt, warnings: &[&Finding], space: usize) -> Vec<Excerpt> {
    let rows = &file.listing.rows;
    // Lines that only the other side has come before the line whose number they carry.
    let centre = |warning: &&Finding| {
        let number = |row: &Row| {
            if warning.is_on_old_side {
                row.old
            } else {
                row.new
            }
        };
        let line = warning.line.unwrap_or_default();
        rows.partition_point(|row| number(row) <= line)
            .saturating_sub(1)
    };
    let mut centres: Vec<usize> = warnings.iter().map(centre).collect();
    centres.sort_unstable();
    let mut reach = rows.len();
    loop {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for centre in &centres {
            let range = centre.saturating_sub(reach)..rows.len().min(centre + reach + 1);
            match ranges.last_mut() {
                Some(last) if last.end >= range.start => last.end = range.end,
                _ => ranges.push(range),
            }
        }
        let windows: Vec<Excerpt> = ranges
            .into_iter()
            .map(|rows| file.with_rows(rows))
            .collect();
        let size: usize = windows
            .iter()
            .map(|window| window.size(Context::Widest))
            .sum();
        if size <= space || reach == 0 {
            return windows;
        }
        reach = reach * 3 / 4;
    }
}
