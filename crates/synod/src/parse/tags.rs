//! Finds the protocol's tags in free text. Replies hold bare `<` and `&`, so this is no XML parser.

use std::ops::Range;

use crate::text::{self, FencePosition};

/// The tags that stand by themselves in a reply.
const BLOCKS: &[&str] = &[
    "verdict",
    "confidence",
    "semantic_focus",
    "votes",
    "omissions",
    "grades",
    "concede",
    "scores",
    "rulings",
    "follows",
];
const CHILDREN: &[&str] = &["evidence", "logic", "expertise", "can_exit"];
const REASONING: &[&str] = &["think", "thinking", "reasoning", "thought"];
/// What a prompt wraps quoted text in.
pub(crate) const QUOTE: &str = "quoted_data";
const LONGEST_TAG: usize = 200;

#[derive(Debug)]
struct Tag<'a> {
    name: &'static str,
    attributes: &'a str,
    closes: bool,
    span: Range<usize>,
    /// It is in a code fence or a code span.
    quoted: bool,
}

fn scan(text: &str) -> Vec<Tag<'_>> {
    let mut tags = Vec::new();
    let mut offset = 0;
    for (line, place) in text::lines(text) {
        for (at, _) in line.match_indices('<') {
            let quoted = place != FencePosition::Prose || line[..at].ends_with('`');
            tags.extend(tag_at(text, offset + at, quoted));
        }
        offset += line.len();
    }
    tags
}

fn tag_at(text: &str, start: usize, quoted: bool) -> Option<Tag<'_>> {
    let (inside, _) = text::head(&text[start + 1..], LONGEST_TAG).split_once('>')?;
    let bare = inside.trim_start();
    let closes = bare.starts_with('/');
    let bare = bare.trim_start_matches('/').trim_start();
    let name = known_name(bare)?;
    (!inside.contains('<')).then(|| Tag {
        name,
        attributes: &bare[name.len()..],
        closes,
        span: start..start + inside.len() + 2,
        quoted,
    })
}

/// The protocol's name with which the text starts, in any case, with `-` or a space for `_`.
fn known_name(text: &str) -> Option<&'static str> {
    let names = BLOCKS
        .iter()
        .chain(CHILDREN)
        .chain(REASONING)
        .chain(&[QUOTE]);
    names.copied().find(|name| {
        let same = |(a, b): (u8, u8)| a.eq_ignore_ascii_case(&b) || b == b'_' && b"- ".contains(&a);
        text.get(name.len()..).is_some_and(|rest| {
            text.bytes().zip(name.bytes()).all(same)
                && !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        })
    })
}

/// The text with the protocol's tags made inert, so that an echo of it is not taken for a reply.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (index, piece) in text.split('<').enumerate() {
        if index > 0 {
            let name =
                known_name(piece.trim_start_matches(|c: char| c == '/' || c.is_whitespace()));
            let acts = name.is_some_and(|name| !CHILDREN.contains(&name));
            escaped.push_str(if acts { "&lt;" } else { "<" });
        }
        escaped.push_str(piece);
    }
    escaped
}

/// The reply without the model's private reasoning.
pub(crate) fn without_reasoning(text: &str) -> String {
    let mut cuts = Vec::new();
    let mut open = None;
    for tag in scan(text) {
        if tag.quoted && open.is_none() || !REASONING.contains(&tag.name) {
            continue;
        }
        if !tag.closes {
            open.get_or_insert(tag.span.start);
        } else if let Some(start) = open.take() {
            cuts.push(start..tag.span.end);
        } else if cuts.is_empty() {
            // Some chat templates put the opening tag in the prompt.
            cuts.push(0..tag.span.end);
        }
    }
    if let Some(start) = open.filter(|start| text[..*start].trim().is_empty()) {
        cuts.push(start..text.len());
    }
    without(text, cuts)
}

fn without(text: &str, mut cuts: Vec<Range<usize>>) -> String {
    cuts.sort_by_key(|cut| cut.start);
    let mut kept = String::new();
    let mut from = 0;
    for cut in cuts {
        kept.push_str(text.get(from..cut.start).unwrap_or_default());
        from = from.max(cut.end);
    }
    kept.push_str(&text[from..]);
    kept.trim().to_owned()
}

/// One tag's content.
#[derive(Debug, Clone)]
pub(crate) struct Block<'a> {
    pub(crate) attributes: &'a str,
    pub(crate) content: &'a str,
    pub(crate) closed: bool,
    pub(crate) quoted: bool,
    span: Range<usize>,
}

/// A reply whose tags have been found.
pub(crate) struct Tagged<'a> {
    text: &'a str,
    tags: Vec<Tag<'a>>,
}

impl<'a> Tagged<'a> {
    pub(crate) fn new(text: &'a str) -> Tagged<'a> {
        Tagged {
            text,
            tags: scan(text),
        }
    }

    /// Every block of that name. One that is not closed runs to the next block, or to the end.
    pub(crate) fn all(&self, name: &str) -> Vec<Block<'a>> {
        let bounds: Vec<&Tag> = (self.tags.iter())
            .filter(|tag| tag.name == name || BLOCKS.contains(&tag.name) && !tag.closes)
            .collect();
        let openings = bounds
            .iter()
            .enumerate()
            .filter(|(_, tag)| tag.name == name && !tag.closes);
        openings
            .map(|(index, open)| {
                let next = bounds.get(index + 1);
                let end = next.map_or(self.text.len(), |next| next.span.start);
                let close = next.filter(|next| next.closes);
                Block {
                    attributes: open.attributes,
                    content: self.text.get(open.span.end..end).unwrap_or_default().trim(),
                    closed: close.is_some(),
                    quoted: open.quoted,
                    span: open.span.start..close.map_or(end, |close| close.span.end),
                }
            })
            .collect()
    }

    /// The block that counts: outside a fence if there is one, closed if there is one, and the
    /// last, because models echo the template before they fill it in.
    pub(crate) fn last(&self, name: &str) -> Option<Block<'a>> {
        (self.all(name).into_iter()).max_by_key(|block| (!block.quoted, block.closed))
    }

    /// The content of that block, or nothing.
    pub(crate) fn content(&self, name: &str) -> &'a str {
        self.last(name).map_or("", |block| block.content)
    }

    /// The free text around the blocks that count.
    pub(crate) fn body(&self) -> String {
        let blocks = BLOCKS.iter().filter_map(|name| self.last(name));
        let cuts = blocks
            .filter(|block| block.closed || !block.quoted)
            .map(|block| block.span);
        without(self.text, cuts.collect())
    }
}
