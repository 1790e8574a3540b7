use crate::markdown::{self, Fence, Line};
use crate::{Conflict, ConflictKind, SIZE_LIMIT, Target};

/// A model's answer: at most one block of whole `## ` sections for each card.
///
/// A block is a code fence of backticks tagged `diff`. It names its card on the fence line
/// (`target=user`) or on its first line (`# target: user`). Everything else is ignored.
#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub(crate) blocks: Vec<Block>,
    /// The blocks as they were written. Parsing this gives the same blocks and conflicts.
    pub(crate) source: String,
    pub(crate) too_many_lines: bool,
    pub(crate) ignored_blocks: usize,
    pub(crate) model: Option<String>,
    pub(crate) input_tokens: Option<u64>,
    pub(crate) output_tokens: Option<u64>,
}

/// What a reply proposes for one card.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Block {
    pub(crate) target: Target,
    /// With LF line ends, and no sentinels.
    pub(crate) text: String,
    pub(crate) conflicts: Vec<Conflict>,
}

impl Reply {
    /// Reads any text. What is wrong with it shows as conflicts when it is merged.
    pub fn parse(text: &str) -> Reply {
        let text = text.trim_start_matches('\u{feff}');
        let mut reply = Reply::default();
        // A list of lines takes many times the room of short lines.
        if markdown::lines(text).nth(SIZE_LIMIT).is_some() {
            reply.too_many_lines = true;
            return reply;
        }
        let lines: Vec<Line<'_>> = markdown::lines(text).collect();
        let mut rest = lines.as_slice();
        while let [first, below @ ..] = rest {
            rest = below;
            let Some(opener) = block_opener(first.text) else {
                continue;
            };
            let (target, heading_lines) = find_target(&opener, below);
            let inside = &below[heading_lines..];
            let closer = find_closer(&opener, inside);
            rest = closer.map_or(&[], |at| &inside[at + 1..]);
            let Some(target) = target else {
                reply.ignored_blocks += 1;
                continue;
            };

            let mut block = Block::new(
                target,
                &inside[..closer.unwrap_or(inside.len())],
                opener.indent,
            );
            let end = match (closer, find_stray_fence(&opener, rest)) {
                (None, _) => {
                    block.report(
                        ConflictKind::UnterminatedBlock,
                        "the reply's block never closes; it may have been cut short",
                    );
                    text.len()
                }
                (Some(_), Some(stray)) => {
                    block.report(
                        ConflictKind::AmbiguousFence,
                        "a bare code fence makes it unclear where the reply's block ends; \
                         the block needs a longer fence than any inside it",
                    );
                    stray.end()
                }
                (Some(at), None) => inside[at].end(),
            };
            reply.source += &markdown::with_line_ends(&text[first.start..end], "\n");
            reply.source += "\n\n";
            match reply
                .blocks
                .iter_mut()
                .find(|earlier| earlier.target == target)
            {
                Some(earlier) => earlier.report(
                    ConflictKind::DuplicateTarget,
                    "a further block for this card was left out",
                ),
                None => reply.blocks.push(block),
            }
        }
        reply.source.pop();
        reply
    }

    /// Names the model that answered, for the pending proposal's record.
    #[must_use]
    pub fn model(mut self, name: impl Into<String>) -> Reply {
        self.model = Some(name.into());
        self
    }

    /// Gives the tokens that the call used, for the pending proposal's record.
    #[must_use]
    pub fn usage(mut self, input_tokens: u64, output_tokens: u64) -> Reply {
        self.input_tokens = Some(input_tokens);
        self.output_tokens = Some(output_tokens);
        self
    }
}

impl Block {
    fn new(target: Target, lines: &[Line<'_>], indent: usize) -> Block {
        let mut block = Block {
            target,
            text: String::new(),
            conflicts: Vec::new(),
        };
        for line in lines {
            if holds_sentinel(line.text) {
                block.report(
                    ConflictKind::SentinelInProposal,
                    "a proposed line held a region's sentinel, and was dropped",
                );
                continue;
            }
            let own_indent = line.text.len() - line.text.trim_start_matches([' ', '\t']).len();
            block.text += &line.text[own_indent.min(indent)..];
            block.text += "\n";
        }
        block
    }

    fn report(&mut self, kind: ConflictKind, message: &str) {
        if self.conflicts.iter().all(|known| known.kind() != kind) {
            self.conflicts
                .push(Conflict::new(kind, self.target, message));
        }
    }
}

fn holds_sentinel(line: &str) -> bool {
    markdown::sentinels(line).next().is_some()
}

fn block_opener(line: &str) -> Option<Fence<'_>> {
    let fence = Fence::parse(line)?;
    let language = fence.info.split(|c: char| !c.is_alphanumeric()).next()?;
    (!fence.tildes && language.eq_ignore_ascii_case("diff")).then_some(fence)
}

/// The block's target, and how many of its first lines only serve to name it.
fn find_target(opener: &Fence<'_>, lines: &[Line<'_>]) -> (Option<Target>, usize) {
    let value = |text: &str| {
        let text = text
            .trim_start()
            .strip_prefix("target")?
            .trim_start()
            .strip_prefix(['=', ':'])?;
        Target::named(text.split_whitespace().next()?.trim_matches(['"', '\'']))
    };
    let info = opener.info.to_ascii_lowercase();
    let on_fence = info.find("target").and_then(|at| value(&info[at..]));
    let on_first_line = lines
        .iter()
        .position(|line| !line.text.trim().is_empty())
        .and_then(|at| {
            let line = lines[at].text.trim().to_ascii_lowercase();
            Some((value(line.strip_prefix('#')?)?, at + 1))
        });
    match on_first_line {
        Some((target, used)) if on_fence.is_none_or(|named| named == target) => {
            (Some(target), used)
        }
        _ => (on_fence, 0),
    }
}

fn find_closer(opener: &Fence<'_>, lines: &[Line<'_>]) -> Option<usize> {
    let mut inner: Option<Fence<'_>> = None;
    for (at, line) in lines.iter().enumerate() {
        // A line with a sentinel will be dropped, so it must not open a fence.
        match (
            Fence::parse(line.text).filter(|_| !holds_sentinel(line.text)),
            inner,
        ) {
            (Some(fence), Some(open)) if fence.closes(&open) => inner = None,
            // A deeper fence belongs to a list item.
            (Some(fence), None) if fence.closes(opener) && fence.indent < opener.indent + 2 => {
                return Some(at);
            }
            (Some(fence), None) => inner = Some(fence),
            _ => {}
        }
    }
    None
}

/// A bare fence after a block, which suggests that the block's "end" really opened an inner fence.
fn find_stray_fence<'a>(opener: &Fence<'_>, lines: &[Line<'a>]) -> Option<Line<'a>> {
    let mut open: Option<Fence<'_>> = None;
    for line in lines
        .iter()
        .take_while(|line| block_opener(line.text).is_none())
    {
        match (Fence::parse(line.text), open) {
            (Some(fence), Some(prose)) if fence.closes(&prose) => open = None,
            (Some(fence), None) if fence.closes(opener) => return Some(*line),
            (Some(fence), None) => open = Some(fence),
            _ => {}
        }
    }
    None
}
