//! Adds runs of lines to a text, and takes them out again without a trace.

use std::ops::Range;

/// The line ending that the text uses last.
pub(super) fn newline(text: &str) -> &'static str {
    match text.rsplit_once('\n') {
        Some((before, _)) if before.ends_with('\r') => "\r\n",
        _ => "\n",
    }
}

/// Adds a paragraph at the end. Whether the text ends in a newline stays as it was.
pub(super) fn append(text: &mut String, paragraph: &str) {
    let newline = newline(text);
    let end = text.strip_suffix(newline).unwrap_or(text).len();
    insert(text, end, &paragraph.replace('\n', newline), newline);
}

fn insert(text: &mut String, at: usize, paragraph: &str, newline: &str) {
    let addition = match (text.is_empty(), at) {
        (true, _) => format!("{paragraph}{newline}"),
        (false, 0) => format!("{paragraph}{newline}{newline}"),
        (false, _) => format!("{newline}{newline}{paragraph}"),
    };
    text.insert_str(at, &addition);
}

/// Removes a paragraph, with the line breaks that were added to set it apart.
pub(super) fn cut(text: &mut String, paragraph: Range<usize>) {
    let newline = newline(&text[paragraph.clone()]);
    let (mut before, mut after) = (&text[..paragraph.start], &text[paragraph.end..]);
    let is_first = before.is_empty();
    for _ in 0..2 {
        before = before.strip_suffix(newline).unwrap_or(before);
        if is_first {
            after = after.strip_prefix(newline).unwrap_or(after);
        }
    }
    *text = format!("{before}{after}");
}

/// Each line, without its ending, and where it is.
pub(super) fn spans(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut next = 0;
    text.split_inclusive('\n').map(move |whole| {
        let (start, line) = (next, whole.trim_end_matches(['\r', '\n']));
        next += whole.len();
        (start..start + line.len(), line)
    })
}

/// Lines of gdd's, between two comments that mark them.
#[derive(Debug, Clone)]
pub(super) struct Block {
    begin: String,
    end: String,
    body: String,
    indent: String,
    is_script: bool,
}

impl Block {
    /// A section at the end of a Markdown file.
    pub(super) fn markdown(name: &str, body: &str) -> Block {
        let (begin, end) = crate::managed_section::markers(name);
        Block {
            begin,
            end,
            // A checkout of gdd's own source may have given the text CRLF endings.
            body: body.trim().replace("\r\n", "\n"),
            indent: String::new(),
            is_script: false,
        }
    }

    /// Commands at the top of a shell script.
    pub(super) fn script(name: &str, body: String) -> Block {
        Block {
            begin: format!("# gdd:begin {name} (managed by gdd init)"),
            end: format!("# gdd:end {name}"),
            body,
            indent: String::new(),
            is_script: true,
        }
    }

    /// Lines at the end of a file whose comments start with `#`, each after `indent`.
    pub(super) fn comment(name: &str, indent: &str, body: String) -> Block {
        Block {
            indent: indent.to_owned(),
            is_script: false,
            ..Block::script(name, body)
        }
    }

    /// The text with this block after the line that ends at `line_end`.
    pub(super) fn inserted(&self, text: &str, line_end: usize) -> String {
        let newline = newline(text);
        let mut text = text.to_owned();
        insert(
            &mut text,
            line_end,
            &self.lines().replace('\n', newline),
            newline,
        );
        text
    }

    fn lines(&self) -> String {
        let Block {
            begin,
            body,
            end,
            indent,
            ..
        } = self;
        format!("{indent}{begin}\n{body}\n{end}").replace('\n', &format!("\n{indent}"))
    }

    pub(super) fn find(&self, text: &str) -> Result<Option<Range<usize>>, String> {
        let marks =
            spans(text).filter(|(_, line)| [&*self.begin, &self.end].contains(&line.trim()));
        match marks.collect::<Vec<_>>().as_slice() {
            [] => Ok(None),
            [(first, begin), (last, end)]
                if begin.trim() == self.begin && end.trim() == self.end =>
            {
                Ok(Some(first.start..last.end))
            }
            _ => Err(format!(
                "`{}` and `{}` must each occur once, in that order; mend or delete that section",
                self.begin, self.end
            )),
        }
    }

    pub(super) fn add(&self, text: &mut String) -> Result<(), String> {
        let block = self.lines();
        match self.find(text)? {
            Some(span) => {
                let newline = newline(&text[span.clone()]);
                text.replace_range(span, &block.replace('\n', newline));
            }
            None if !self.is_script => append(text, &block),
            None if text.starts_with("#!") => {
                insert(text, text.find('\n').unwrap_or(text.len()), &block, "\n");
            }
            None => insert(text, 0, &block, "\n"),
        }
        Ok(())
    }

    pub(super) fn remove(&self, text: &mut String) -> Result<(), String> {
        if let Some(span) = self.find(text)? {
            cut(text, span);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_blocks_leave_any_text_as_it_was_in_either_order() {
        let pieces = ["", "\n", "\r\n", "é", "#!/bin/sh", " "];
        let texts = (0..pieces.len().pow(4)).map(|number| {
            let piece = |place| pieces[number / pieces.len().pow(place) % pieces.len()];
            (0..4).map(piece).collect::<String>()
        });
        let pairs = [
            ["a", "b"].map(|name| Block::markdown(name, "one\ntwo")),
            ["a", "b"].map(|name| Block::script(name, "one\ntwo".to_owned())),
        ];
        for original in texts {
            for ([a, b], flip) in pairs.iter().flat_map(|it| [(it, false), (it, true)]) {
                let mut text = original.clone();
                a.add(&mut text).unwrap();
                b.add(&mut text).unwrap();
                let once = text.clone();
                a.add(&mut text).unwrap();
                assert_eq!(text, once);
                for block in if flip { [b, a] } else { [a, b] } {
                    block.remove(&mut text).unwrap();
                }
                assert_eq!(text, original, "{once:?}");
            }
        }
    }

    #[test]
    fn a_block_that_lost_its_end_is_not_guessed_at() {
        let mut text = "<!-- gdd:begin a (managed by gdd init) -->\nold\nmine\n".to_owned();
        assert!(Block::markdown("a", "new").remove(&mut text).is_err());
        assert!(text.ends_with("mine\n"));
    }
}
