//! The merge of one block into one card, as a function of their text.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use jiff::Timestamp;

use crate::grounding::Grounds;
use crate::managed_regions::Layout;
use crate::markdown::{self, Section, heading_key, spliced, with_line_ends};
use crate::reply::Block;
use crate::{Card, Conflict, ConflictKind, frontmatter};

#[cfg(test)]
mod properties;

/// How to merge a reply.
#[derive(Debug, Clone)]
#[must_use]
pub struct Merge {
    pub(crate) now: Timestamp,
    pub(crate) preview: bool,
    pub(crate) force: bool,
    pub(crate) allow_emptying: bool,
    pub(crate) session: Option<String>,
}

impl Merge {
    /// A merge that writes the cards, and marks those that change as updated at `now`.
    pub fn new(now: Timestamp) -> Merge {
        Merge {
            now,
            preview: false,
            force: false,
            allow_emptying: false,
            session: None,
        }
    }

    /// Works out the changes, but writes no card.
    pub fn preview(self, preview: bool) -> Merge {
        Merge { preview, ..self }
    }

    /// Merges into a card even though it changed after the model saw it.
    pub fn force(self, force: bool) -> Merge {
        Merge { force, ..self }
    }

    /// Lets a section with nothing under its heading replace one that says something.
    pub fn allow_emptying(self, allow_emptying: bool) -> Merge {
        Merge {
            allow_emptying,
            ..self
        }
    }

    /// Adds a session's id to the `source_sessions` of each card that changes.
    pub fn session(self, id: impl Into<String>) -> Merge {
        Merge {
            session: Some(id.into()),
            ..self
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Merged {
    /// The card's new text. `None` if it stays as it is.
    pub(crate) text: Option<String>,
    pub(crate) conflicts: Vec<Conflict>,
    /// The block says nothing, and the card does.
    pub(crate) would_empty: bool,
}

pub(crate) fn merge(
    card: Option<&Card>,
    block: &Block,
    grounds: &Grounds,
    options: &Merge,
) -> Merged {
    let mut merged = Merged {
        conflicts: block.conflicts.clone(),
        ..Merged::default()
    };
    let blocked = |conflicts: &[Conflict]| conflicts.iter().any(|it| it.kind().blocks_card());
    let body = card.map_or("", Card::body);
    merged.would_empty = !options.allow_emptying
        && !blocked(&merged.conflicts)
        && !markdown::has_content(&block.text)
        && markdown::has_content(body);
    merged
        .conflicts
        .extend(card.map(Card::conflicts).unwrap_or_default());
    if merged.would_empty || blocked(&merged.conflicts) {
        return merged;
    }

    let mut report = |kind, message: String| {
        merged
            .conflicts
            .push(Conflict::new(kind, block.target, message))
    };
    let sections = markdown::sections(&block.text);
    let preamble = sections
        .first()
        .map_or(block.text.len(), |first| first.start);
    if !block.text[..preamble].trim().is_empty() {
        report(
            ConflictKind::UnmappedPreamble,
            "text above the first `## ` heading was left out".into(),
        );
    }

    let layout = Layout::of(body);
    let mut draft = Draft::new(
        body,
        &layout,
        card.map_or("\n", |card| card.format.line_end()),
    );
    let mut seen = HashSet::new();
    for section in &sections {
        let may_be_empty = options.allow_emptying && !section.heading.is_empty();
        let objection = if !seen.insert(heading_key(section.heading)) {
            Some((
                ConflictKind::DuplicateHeading,
                "the reply has that heading already".into(),
            ))
        } else if !may_be_empty && !markdown::has_content(section.text) {
            Some((
                ConflictKind::WouldEmptySection,
                "it has nothing under its heading".into(),
            ))
        } else {
            grounds
                .objection(section)
                .or_else(|| draft.place(section).err())
        };
        if let Some((kind, reason)) = objection {
            report(
                kind,
                format!("\"{}\" was left out: {reason}", section.heading),
            );
        }
    }

    let text = draft.finish().and_then(|new_body| {
        new_body
            .map(|new_body| match card {
                Some(card) => Ok(updated_head(card, options).ok_or_else(uneditable)? + &new_body),
                None => Ok(frontmatter::for_new_card(
                    block.target,
                    options.now,
                    options.session.as_deref(),
                ) + &new_body),
            })
            .transpose()
    });
    match text {
        Ok(text) => merged.text = text,
        Err((kind, message)) => report(kind, message),
    }
    merged
}

type Objection = (ConflictKind, String);

fn uneditable() -> Objection {
    let message = "`updated` and `source_sessions` must be plain `key: value` lines";
    (ConflictKind::InvalidFrontmatter, message.into())
}

/// Everything above the card's body, after a change.
fn updated_head(card: &Card, options: &Merge) -> Option<String> {
    let mut yaml = frontmatter::with_updated(&card.text[card.yaml.clone()], options.now)?;
    if let Some(session) = &options.session {
        yaml = frontmatter::with_session(&yaml, session, card.format.line_end())?;
    }
    let head = spliced(&card.text[..card.body_start], [(card.yaml.clone(), yaml)]);
    Some(if head.ends_with('\n') {
        head
    } else {
        head + card.format.line_end()
    })
}

/// A body, and the edits planned for it.
struct Draft<'a> {
    body: &'a str,
    layout: &'a Layout<'a>,
    line_end: &'static str,
    /// The managed section for each heading key, or `None` where it is unclear which is meant.
    managed: HashMap<String, Option<&'a Section<'a>>>,
    names: HashSet<String>,
    /// The last number tried for each name, so that many like headings stay cheap.
    numbers: HashMap<String, usize>,
    replacements: Vec<(Range<usize>, String)>,
    new_regions: Vec<String>,
    /// What the result's outline must be.
    outline: Vec<(String, Vec<String>)>,
}

impl<'a> Draft<'a> {
    fn new(body: &'a str, layout: &'a Layout<'a>, line_end: &'static str) -> Draft<'a> {
        let shared = layout.shared_names();
        let mut managed = HashMap::new();
        for region in &layout.regions {
            for section in &region.sections {
                managed
                    .entry(heading_key(section.heading))
                    .and_modify(|earlier| *earlier = None)
                    .or_insert((!shared.contains(region.name)).then_some(section));
            }
        }
        Draft {
            body,
            layout,
            line_end,
            managed,
            names: layout
                .regions
                .iter()
                .map(|region| region.name.to_owned())
                .collect(),
            numbers: HashMap::new(),
            replacements: Vec::new(),
            new_regions: Vec::new(),
            outline: layout.outline(),
        }
    }

    fn place(&mut self, section: &Section<'_>) -> Result<(), Objection> {
        let key = heading_key(section.heading);
        match self.managed.get(&key) {
            Some(Some(old)) => self.replace(old, section),
            Some(None) => {
                let reason = "the card has that heading, or its region's name, more than once";
                return Err((ConflictKind::DuplicateSection, reason.into()));
            }
            None if self.layout.own_headings.contains(&key) => {
                return Err((
                    ConflictKind::HandOwnedHeading,
                    "that heading was written by hand".into(),
                ));
            }
            None => self.append(key, section),
        }
        Ok(())
    }

    fn replace(&mut self, old: &Section<'_>, new: &Section<'_>) {
        if with_line_ends(old.text, "\n") == new.text {
            return;
        }
        let end = old.start + old.text.len();
        let mut text = with_line_ends(new.text, self.line_end);
        // The END sentinel shared the old section's last line.
        if !self.body[end..]
            .trim_start_matches([' ', '\t', '\r'])
            .starts_with('\n')
        {
            text += self.line_end;
        }
        self.replacements.push((old.start..end, text));
    }

    fn append(&mut self, key: String, section: &Section<'_>) {
        let stem = Some(markdown::slug(section.heading))
            .filter(|slug| !slug.is_empty())
            .unwrap_or_else(|| "section".into());
        let number = self.numbers.entry(stem.clone()).or_insert(1);
        let mut name = stem.clone();
        while !self.names.insert(name.clone()) {
            *number += 1;
            name = format!("{stem}-{number}");
        }
        let region = format!(
            "<!-- BEGIN MANAGED: {name} -->\n{}\n<!-- END MANAGED: {name} -->",
            section.text
        );
        self.new_regions
            .push(with_line_ends(&region, self.line_end));
        self.outline.push((name, vec![key]));
    }

    /// The new body, or `None` if nothing changes.
    fn finish(mut self) -> Result<Option<String>, Objection> {
        if self.replacements.is_empty() && self.new_regions.is_empty() {
            return Ok(None);
        }
        self.replacements.sort_by_key(|(range, _)| range.start);
        let mut body = spliced(self.body, self.replacements);
        for region in &self.new_regions {
            if !body.is_empty() && !body.ends_with('\n') {
                body += self.line_end;
            }
            if !body
                .lines()
                .next_back()
                .is_some_and(|last| last.trim().is_empty())
            {
                body += self.line_end;
            }
            body += region;
            body += self.line_end;
        }
        // A fence in the new text can close one that was left open above it, and so turn
        // headings and sentinels into quoted text. The next merge would then misread the card.
        let result = Layout::of(&body);
        if result.outline() != self.outline
            || result.own_headings != self.layout.own_headings
            || !result.orphans.is_empty()
        {
            let message = "the card has a code fence that never closes, which would swallow the new text; close it";
            return Err((ConflictKind::AmbiguousFence, message.into()));
        }
        Ok(Some(body))
    }
}
