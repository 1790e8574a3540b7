use std::io;
use std::ops::Range;

use gdd_files::TextFormat;
use jiff::Timestamp;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::managed_regions::Layout;
use crate::{Conflict, ConflictKind, Target, frontmatter, markdown};

const STALE_ABOVE_DAYS: u64 = 30;

/// A card as it stands on disk, valid or not.
///
/// ```markdown
/// ---
/// id: user-card
/// type: peer-card
/// target: user
/// created: "2026-03-01T08:00:00.000Z"
/// updated: "2026-03-02T10:00:00.000Z"
/// source_sessions: []
/// ---
///
/// Text outside a region is the person's.
///
/// <!-- BEGIN MANAGED: commits -->
/// ## Commit style
///
/// - A merge may replace this section.
/// <!-- END MANAGED: commits -->
/// ```
///
/// `title`, `tags` and any other key may be added.
#[derive(Debug, Clone)]
pub struct Card {
    target: Target,
    pub(crate) format: TextFormat,
    pub(crate) text: String,
    pub(crate) yaml: Range<usize>,
    pub(crate) body_start: usize,
    fields: Map<String, Value>,
    problems: Vec<String>,
}

impl Card {
    pub(crate) fn parse(target: Target, bytes: &[u8]) -> io::Result<Card> {
        let text = gdd_files::decode(bytes)?;
        let place = frontmatter::locate(&text);
        let fields = match &place {
            Some((yaml, _)) => frontmatter::read(&text, yaml.clone()),
            None => Err(
                "the card must start with `id`, `type`, `target`, `created` and `updated` \
                         between two `---` lines"
                    .to_owned(),
            ),
        };
        let (fields, problems) = match fields {
            Ok(fields) => {
                let problems = frontmatter::problems(&fields, target);
                (fields, problems)
            }
            Err(problem) => (Map::new(), vec![problem]),
        };
        let (yaml, body_start) = place.unwrap_or_default();
        Ok(Card {
            target,
            format: TextFormat::of(bytes),
            text,
            yaml,
            body_start,
            fields,
            problems,
        })
    }

    /// Whom the card describes, going by its file name.
    pub fn target(&self) -> Target {
        self.target
    }

    /// Every key of the frontmatter, in order. Empty if the frontmatter is unreadable.
    pub fn frontmatter(&self) -> &Map<String, Value> {
        &self.fields
    }

    /// Everything below the frontmatter.
    pub fn body(&self) -> &str {
        &self.text[self.body_start..]
    }

    /// The body as a reader wants it: trimmed, with LF line ends and without the regions' sentinels.
    pub fn guidance(&self) -> String {
        let body = markdown::with_line_ends(self.body(), "\n");
        let regions = Layout::of(&body).regions;
        let cuts = regions
            .into_iter()
            .flat_map(|region| [region.begin, region.end])
            .map(|cut| {
                let starts_line = cut.start == 0 || body[..cut.start].ends_with('\n');
                let whole_line = starts_line && body[cut.end..].starts_with('\n');
                cut.start..cut.end + usize::from(whole_line)
            });
        markdown::without(&body, cuts).trim().to_owned()
    }

    /// Whole days since `updated`. `None` if that is unreadable.
    pub fn age_days(&self, now: Timestamp) -> Option<u64> {
        let age = now.duration_since(frontmatter::time(&self.fields, "updated")?);
        Some(u64::try_from(age.as_hours() / 24).unwrap_or(0))
    }

    /// Whether the card is more than 30 days old. One with no readable age is invalid, not stale.
    pub fn is_stale(&self, now: Timestamp) -> bool {
        self.age_days(now)
            .is_some_and(|days| days > STALE_ABOVE_DAYS)
    }

    /// What any merge into this card would report. Empty for a sound card.
    pub fn conflicts(&self) -> Vec<Conflict> {
        let conflict = |kind, message| Conflict::new(kind, self.target, message);
        let mut found = Vec::new();
        if !self.problems.is_empty() {
            found.push(conflict(
                ConflictKind::InvalidFrontmatter,
                self.problems.join("; "),
            ));
        }
        let layout = Layout::of(self.body());
        let (mut counted, mut line) = (0, 1);
        for (name, offset) in &layout.orphans {
            line += self.text[counted..self.body_start + offset]
                .matches('\n')
                .count();
            counted = self.body_start + offset;
            let message = format!(
                "the region that begins on line {line} never ends; add `<!-- END MANAGED: {name} -->` where it should"
            );
            found.push(conflict(ConflictKind::OrphanBegin, message));
        }
        for name in layout.shared_names() {
            let message = format!(
                "several regions are named `{name}`, so they stay as they are; give each its own name"
            );
            found.push(conflict(ConflictKind::DuplicateSection, message));
        }
        found
    }
}

/// The SHA-256 of a card's file, in hex. A missing card counts as an empty file.
pub(crate) fn digest(card: Option<&Card>) -> String {
    let bytes = card
        .map(|card| card.format.encode(&card.text))
        .unwrap_or_default();
    gdd_files::hex(&Sha256::digest(bytes))
}
