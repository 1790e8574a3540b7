//! Lays a proposal out for a reviewer, in as many parts as it takes.

use std::collections::HashSet;
use std::sync::Arc;

use gdd_diff::{Change, FileChange};
use gdd_files::screen::{holds_mask, mask_secret_bytes};

use crate::background::{Background, ListedFile};
use crate::check_prompt::{check_prompt, question_prompt};
use crate::excerpt::Excerpt;
use crate::finding::{Finding, path_spellings};
use crate::functions::slide_past_closers;
use crate::listing::{Context, Listing, REACH};
use crate::opinion::Opinion;
use crate::prompt::{Prompt, Task, data, fill};
use crate::room::{LEAST_ROOM, share};
use crate::since::{Shown, since};
use crate::skip::{self, Skipped};
use crate::subject::Subject;
use crate::{order, secrets};

/// A change that takes more calls than this goes to a person, rather than draining a quota.
pub const MOST_PARTS: usize = 40;
/// The least that a part shows of the change, however much else there is to say.
const LEAST_SPACE: usize = LEAST_ROOM / 6;

/// The marks that `prompts/since.md` explains.
const EDITED: char = '~';
const UNCHANGED: char = '=';

/// Files that belong in one part if they fit in one.
type Group = Vec<Excerpt>;

/// All that there is to show of one proposal, with its secrets masked.
#[derive(Debug, Clone)]
pub struct Layout {
    background: Arc<Background>,
    excerpts: Vec<Excerpt>,
    parts: Vec<Part>,
}

impl Layout {
    /// Lays the subject out for a reviewer who can read `room` bytes at once. The same arguments
    /// give the same prompts.
    pub fn new(subject: &Subject<'_>, is_excluded: &dyn Fn(&str) -> bool, room: usize) -> Layout {
        let room = room.max(LEAST_ROOM);
        let mut background = Background::new(subject, is_excluded);
        let whole_text = |title, text: &[u8]| {
            let listing = Listing::of_text(title, &mask_secret_bytes(text));
            vec![vec![Excerpt::whole(listing)]]
        };
        let groups = match subject.change {
            None => whole_text("The plan", subject.description.as_bytes()),
            Some(change) if change.files.is_empty() => {
                whole_text("The diff, which does not parse", &change.text)
            }
            Some(change) => list_files(
                change,
                subject.last_read,
                is_excluded,
                room,
                &mut background,
            ),
        };
        let background = Arc::new(background);
        Layout {
            excerpts: groups.concat(),
            parts: parts(&background, groups, None, room),
            background,
        }
    }

    /// The parts, of which there are none if nothing may be shown. More than [`MOST_PARTS`] means
    /// that the change is too large: the list then stops short of its end.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The files that no prompt shows.
    pub fn skipped(&self) -> &[Skipped] {
        &self.background.skipped
    }

    /// Asks a second reader to refute these warnings, which it numbers from 1.
    pub fn check_prompt(&self, warnings: &[&Finding], room: usize) -> Prompt {
        let room = room.max(LEAST_ROOM);
        check_prompt(&self.background, &self.excerpts, warnings, room)
    }

    /// Asks a finding's reviewer to answer the last of the messages about it.
    pub fn question_prompt(
        &self,
        finding: &Finding,
        conversation: &[String],
        room: usize,
    ) -> Prompt {
        let room = room.max(LEAST_ROOM);
        question_prompt(
            &self.background,
            &self.excerpts,
            finding,
            conversation,
            room,
        )
    }
}

/// As much of a proposal as one call shows.
#[derive(Debug, Clone)]
pub struct Part {
    background: Arc<Background>,
    groups: Vec<Group>,
    /// Which part this is, unless it is the whole.
    label: Option<String>,
    prompt: Prompt,
}

impl Part {
    /// The request for a verdict on it.
    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    /// Whether it shows all of a diff, so that a reviewer could rewrite that.
    pub fn invites_patch(&self) -> bool {
        invites_patch(&self.background, self.label.as_deref())
    }

    /// Whether the reviewer is asked about any earlier finding.
    pub fn has_open_findings(&self) -> bool {
        !self.background.open_findings.is_empty()
    }

    /// Keeps what an answer to this part can know: nothing of an earlier finding in another part's
    /// file, and no old line number in a file whose old side is an earlier round's.
    pub fn confine(&self, opinion: &mut Opinion) {
        let background = &self.background;
        let listed = |path: &String| background.files.iter().find(|file| file.path == *path);
        let shown: HashSet<&String> = (self.groups.iter().flatten())
            .flat_map(|own| &own.listing.path)
            .collect();
        opinion.rechecks.retain(|(id, _)| {
            let asked = background
                .open_findings
                .iter()
                .find(|finding| finding.id == *id);
            asked.is_some_and(|finding| {
                finding
                    .path
                    .as_ref()
                    .is_none_or(|path| shown.contains(path) || listed(path).is_none())
            })
        });
        for finding in opinion
            .findings
            .iter_mut()
            .filter(|finding| finding.is_on_old_side)
        {
            let mut spellings = finding.path.iter().flat_map(|path| path_spellings(path));
            if spellings
                .any(|path| listed(&path).is_some_and(|file| file.read_mark == Some(EDITED)))
            {
                (finding.line, finding.end_line) = (None, None);
            }
        }
    }

    /// The same material, for a smaller room. The list stops just past [`MOST_PARTS`].
    pub fn split(&self, room: usize) -> Vec<Part> {
        let label = self.label.as_deref();
        parts(
            &self.background,
            self.groups.clone(),
            label,
            room.max(LEAST_ROOM),
        )
    }
}

fn invites_patch(background: &Background, label: Option<&str>) -> bool {
    background.has_diff
        && background.skipped.is_empty()
        && !background.is_incremental()
        && label.is_none()
}

/// Lists the files that may be shown, until there are too many for [`MOST_PARTS`]. Every file is
/// noted in `background`, as shown or as skipped.
fn list_files(
    change: &Change,
    last_read: Option<&Change>,
    is_excluded: &dyn Fn(&str) -> bool,
    room: usize,
    background: &mut Background,
) -> Vec<Group> {
    let reason = |file| skip::reason(file, is_excluded);
    let reasons: Vec<_> = change.files.iter().map(reason).collect();
    let skipped = change.files.iter().zip(&reasons);
    let skipped = skipped.filter_map(|(file, reason)| Some(Skipped::new(&file.path, (*reason)?)));
    background.skipped = skipped.collect();

    let mut shown = last_read.map_or_else(Vec::new, |read| {
        since(change, read, &background.open_findings)
    });
    let is_new = |(shown, reason): (&Shown, &Option<_>)| {
        reason.is_none() && !matches!(shown, Shown::Nothing)
    };
    // A verdict needs something to be about.
    if !shown.iter().zip(&reasons).any(is_new) {
        shown.clear();
    } else {
        let paths: HashSet<&String> = change.files.iter().map(|file| &file.path).collect();
        let read = last_read
            .iter()
            .flat_map(|read| &read.files)
            .map(|file| &file.path);
        background.dropped = read.filter(|path| !paths.contains(path)).cloned().collect();
    }

    let is_known = change.files.iter().all(FileChange::is_known);
    let stated = if is_known { Vec::new() } else { change.hunks() };
    let mut groups = Vec::new();
    let mut size = 0;
    for indexes in order::groups(&change.files) {
        let mut group = Vec::new();
        for index in indexes {
            let (Some(file), Some(None)) = (change.files.get(index), reasons.get(index)) else {
                continue;
            };
            let (read_mark, to_show) = match shown.get(index) {
                Some(Shown::Nothing) => (Some(UNCHANGED), None),
                Some(Shown::Edit(edit)) => (Some(EDITED), Some(&**edit)),
                Some(Shown::Whole) | None => (None, Some(file)),
            };
            background.files.push(ListedFile {
                path: file.path.clone(),
                added: file.added,
                removed: file.removed,
                read_mark,
            });
            let Some(file) = to_show.filter(|_| size <= room.saturating_mul(MOST_PARTS + 1)) else {
                continue;
            };
            let stated = stated.get(index).filter(|_| !file.is_known());
            let mut hunks = stated.cloned().unwrap_or_else(|| file.hunks(REACH));
            for hunk in &mut hunks {
                slide_past_closers(&mut hunk.lines);
            }
            secrets::mask_hunks(file, &mut hunks);
            let excerpt = Excerpt::whole(Listing::of_file(file, &hunks));
            // Titles are not counted, since only a title can make a part larger than its room.
            size += excerpt.size(Context::ThreeLines) - excerpt.listing.title.len();
            group.push(excerpt);
        }
        groups.extend((!group.is_empty()).then_some(group));
    }
    groups
}

/// Makes as few parts as there can be, with as much context as those have room for. `within` is the
/// label of the part that is being split.
fn parts(
    background: &Arc<Background>,
    mut groups: Vec<Group>,
    within: Option<&str>,
    room: usize,
) -> Vec<Part> {
    if groups.is_empty() {
        return Vec::new();
    }
    // A long account is shown once and whole, so that it does not crowd every part.
    let mut background = Arc::clone(background);
    let is_long = |text: &String| text.len() > share(room);
    if background.accounts.iter().any(|(_, text)| is_long(text)) {
        let accounts = &mut Arc::make_mut(&mut background).accounts;
        let long = accounts.extract_if(.., |(_, text)| is_long(text));
        let long = long.map(|(name, text)| {
            let title = format!("The {}", name.to_lowercase());
            vec![Excerpt::whole(Listing::of_text(&title, text.as_bytes()))]
        });
        groups.splice(..0, long);
    }

    let excerpts = || groups.iter().flatten();
    let mut rows = excerpts().flat_map(|excerpt| &excerpt.listing.rows);
    let has_masks = rows.any(|row| holds_mask(row.text.as_bytes()));
    let frame = Frame::new(&background, has_masks, room);
    let space = |label: Option<&str>| frame.prompt(label, &[], "").spare();
    let whole_space = space(within);
    let least: usize = excerpts()
        .map(|excerpt| excerpt.size(Context::ThreeLines))
        .sum();
    let label = |number: usize, count: usize| match within {
        _ if count == 1 => within.map(str::to_owned),
        Some(outer) => Some(format!("{outer}, piece {number} of {count}")),
        None => Some(format!("part {number} of {count}")),
    };
    let (space, context, packed) = if least <= whole_space {
        (whole_space, Context::ThreeLines, vec![groups])
    } else {
        let space = space(label(MOST_PARTS, MOST_PARTS).as_deref()).max(LEAST_SPACE);
        let ways =
            Context::WIDEST_FIRST.map(|context| (space, context, pack(&groups, space, context)));
        let best = ways.into_iter().min_by_key(|(.., packed)| packed.len());
        best.unwrap_or((space, Context::Widest, Vec::new()))
    };
    let count = packed.len();
    let part = |(groups, number): (Vec<Group>, usize)| {
        let label = label(number, count);
        let mut excerpts = groups.concat();
        excerpts.sort_by_key(|excerpt| excerpt.listing.role);
        let body = widest_text(&excerpts, context, space);
        Part {
            prompt: frame.prompt(label.as_deref(), &excerpts, &body),
            background: Arc::clone(&background),
            groups,
            label,
        }
    };
    packed.into_iter().zip(1..).map(part).collect()
}

/// The excerpts' text with at least this context. Any space that is left buys more, for source first.
fn widest_text(excerpts: &[Excerpt], least: Context, space: usize) -> String {
    let mut left = space.saturating_sub(excerpts.iter().map(|excerpt| excerpt.size(least)).sum());
    let mut chosen: Vec<_> = excerpts.iter().map(|excerpt| (excerpt, least)).collect();
    for peers in chosen.chunk_by_mut(|(one, _), (next, _)| one.listing.role == next.listing.role) {
        for wider in (Context::WIDEST_FIRST.into_iter().rev()).filter(|wider| *wider > least) {
            for (excerpt, context) in peers.iter_mut() {
                let free = left.saturating_add(excerpt.size(*context));
                if let Some(rest) = free.checked_sub(excerpt.size(wider)) {
                    (left, *context) = (rest, wider);
                }
            }
        }
    }
    chosen
        .iter()
        .map(|(excerpt, context)| excerpt.text(*context))
        .collect()
}

/// Fills parts in order. A group, or else a file, that fits in a part of its own is not split.
fn pack(groups: &[Group], space: usize, context: Context) -> Vec<Vec<Group>> {
    let mut parts: Vec<Vec<Group>> = Vec::new();
    let mut left = 0;
    let mut place = |group: Group, size: usize, left: &mut usize| {
        match parts.last_mut() {
            Some(part) if size <= *left => part.push(group),
            _ => {
                parts.push(vec![group]);
                *left = space;
            }
        }
        *left = left.saturating_sub(size);
        parts.len() <= MOST_PARTS
    };
    'groups: for group in groups {
        let size: usize = group.iter().map(|excerpt| excerpt.size(context)).sum();
        if size <= space {
            if !place(group.clone(), size, &mut left) {
                break;
            }
            continue;
        }
        for excerpt in group {
            let starts_here = excerpt.size(context) > space && left >= space / 2;
            let mut limit = if starts_here { left } else { space };
            let mut rest = Some(excerpt.clone());
            while let Some(excerpt) = rest {
                let head;
                (head, rest) = excerpt.cut(limit, context);
                let size = head.size(context);
                if !place(vec![head], size, &mut left) {
                    break 'groups;
                }
                if rest.is_some() {
                    (left, limit) = (0, space);
                }
            }
        }
    }
    parts
}

/// What the prompts of all the parts have in common.
struct Frame<'a> {
    background: &'a Background,
    /// The paragraphs before the first data.
    lead: Vec<String>,
    /// The data that every part repeats.
    shared: String,
    room: usize,
}

impl<'a> Frame<'a> {
    fn new(background: &'a Background, has_masks: bool, room: usize) -> Frame<'a> {
        let shared =
            background.purpose(room) + &background.history(room) + &background.open_list(room);
        let mut lead = background.advice(room);
        lead.extend(background.legend(has_masks || holds_mask(shared.as_bytes())));
        Frame {
            background,
            lead,
            shared,
            room,
        }
    }

    fn prompt(&self, label: Option<&str>, excerpts: &[Excerpt], body: &str) -> Prompt {
        let mut paragraphs = self.lead.clone();
        match label {
            None if self.background.is_incremental() => {
                let files = self.background.file_list(excerpts, self.room);
                paragraphs.push(data(&format!("{}\n{files}{body}", self.shared)));
            }
            None => paragraphs.push(data(&format!("{}{body}", self.shared))),
            // What the parts share has a fence of its own, so that their prompts begin alike.
            Some(label) => paragraphs.extend([
                data(&self.shared),
                fill(include_str!("prompts/part.md"), &[("label", label)]),
                data(&(self.background.file_list(excerpts, self.room) + body)),
            ]),
        }
        let task = Task::Review {
            invites_patch: invites_patch(self.background, label),
        };
        Prompt::new(task, self.background, paragraphs.join("\n\n"), self.room)
    }
}
