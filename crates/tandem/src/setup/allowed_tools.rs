//! Adds gdd's tools to the list in an agent's or a command's front matter, and takes them out.

use std::ops::Range;

use super::lines::{self, Block};
use crate::settings::json_edit::Originals;

pub(super) const TOOLS: &str = "mcp__gsdreview__*";
const LIST_ITEM: &str = "- mcp__gsdreview__*";

/// The key in [`Originals`] of a file whose owner had allowed the tools already.
const ALLOWED_BEFORE: &str = "tools";

/// The lines of the front matter's list of tools. Without one, every tool is allowed.
fn tool_lines(text: &str) -> Vec<(Range<usize>, &str)> {
    let Some((front_matter, _)) = gdd_files::split_front_matter(text) else {
        return Vec::new();
    };
    let is_key = |line: &str| line.starts_with("tools:") || line.starts_with("allowed-tools:");
    let mut rest = lines::spans(text)
        .filter(|(span, _)| front_matter.contains(&span.start))
        .filter(|it| !it.1.trim().is_empty() && !it.1.trim().starts_with('#'))
        .skip_while(|it| !is_key(it.1));
    let key = rest.next();
    key.into_iter()
        .chain(rest.take_while(|it| it.1.starts_with([' ', '-'])))
        .collect()
}

pub(super) fn allow_tools(
    text: &mut String,
    is_first_time: bool,
    originals: &mut Originals,
) -> Result<(), String> {
    let lines = tool_lines(text);
    let is_allowed = lines.iter().any(|it| it.1.contains(TOOLS));
    if is_first_time {
        originals.clear();
        originals.extend(is_allowed.then(|| (ALLOWED_BEFORE.to_owned(), TOOLS.to_owned())));
    }
    let (at, addition) = match lines.as_slice() {
        _ if is_allowed => return Ok(()),
        [] => return Ok(()),
        [(span, line)] if !line.trim_end().ends_with([':', '>', '|']) => {
            let value = line.split(" #").next().unwrap_or(line).trim_end();
            let is_closed = value
                .split_once(':')
                .is_some_and(|it| it.1.trim().starts_with(['[', '"', '\'']));
            let inside = value
                .strip_suffix([']', '"', '\''])
                .filter(|_| is_closed)
                .unwrap_or(value);
            (span.start + inside.len(), format!(", {TOOLS}"))
        }
        [.., (span, last)] if last.trim_start().starts_with("- ") => {
            let indent = &last[..last.len() - last.trim_start().len()];
            (
                span.end,
                format!("{}{indent}{LIST_ITEM}", lines::newline(&text[..span.start])),
            )
        }
        _ => {
            return Err(format!(
                "its list of tools is in a form that gdd does not edit; add `{TOOLS}` to it by hand"
            ));
        }
    };
    text.insert_str(at, &addition);
    Ok(())
}

/// Puts gdd's own list at the end of a command's front matter, unless the user has written one.
pub(super) fn allow_commands(text: &mut String, list: &Block) -> Result<(), String> {
    if list.find(text)?.is_some() {
        return list.add(text);
    }
    if let Some((front_matter, Some(_))) = gdd_files::split_front_matter(text)
        && tool_lines(text).is_empty()
    {
        let end = text[..front_matter.end].trim_end().len();
        *text = list.inserted(text, end);
    }
    Ok(())
}

pub(super) fn disallow_tools(text: &mut String, originals: &mut Originals) {
    if originals.remove(ALLOWED_BEFORE).is_some() {
        return;
    }
    let inline = format!(", {TOOLS}");
    let added = tool_lines(text).into_iter().find_map(|(span, line)| {
        if line.trim() == LIST_ITEM {
            return Some(span.start - lines::newline(&text[..span.start]).len()..span.end);
        }
        let start = span.start + line.find(&inline)?;
        Some(start..start + inline.len())
    });
    if let Some(added) = added {
        text.replace_range(added, "");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tools_join_each_form_of_list_and_leave_it_again() {
        for (before, after) in [
            (
                "tools: Read, Bash # few",
                "tools: Read, Bash, mcp__gsdreview__* # few",
            ),
            (
                "tools: [Read, \"Bash\"]",
                "tools: [Read, \"Bash\", mcp__gsdreview__*]",
            ),
            ("tools: \"Read\"", "tools: \"Read, mcp__gsdreview__*\""),
            (
                "allowed-tools:\r\n  - Read\r\n# more\r\n  - Bash\r\nrequires:\r\n  - x",
                "allowed-tools:\r\n  - Read\r\n# more\r\n  - Bash\r\n  - mcp__gsdreview__*\r\nrequires:\r\n  - x",
            ),
            (
                "tools: Read, mcp__gsdreview__*",
                "tools: Read, mcp__gsdreview__*",
            ),
            ("name: all", "name: all"),
        ] {
            let file = |front_matter| format!("---\n{front_matter}\n---\ntools: Read\n");
            let (mut text, mut originals) = (file(before), Originals::new());
            allow_tools(&mut text, true, &mut originals).unwrap();
            assert_eq!(text, file(after));
            disallow_tools(&mut text, &mut originals);
            assert_eq!(text, file(before));
        }
    }
}
