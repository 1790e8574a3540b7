//! Runs a diff's sections over a tree, to learn each file's content before and after.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::rc::Rc;

use super::binary::has_id;
use super::error::{DiffError, printable, refuse};
use super::file::SUBMODULE_LINE;
use super::place::{self, Direction, Effort};
use super::repairs::Repairs;
use super::section::{Binary, Section};
use super::{Basis, Blob, FileChange, Mode, Operation, Tree, check_path};
use crate::{FileSummary, Pin};

const PARTLY_MISSING: &str =
    "other files of the diff are already changed, but this one is not; make the diff again";

type Entry = Option<Rc<Blob>>;

pub(super) struct Found {
    pub(super) files: Vec<FileChange>,
    pub(super) basis: Basis,
    pub(super) repairs: Repairs,
}

pub(super) fn against(sections: &[Section], tree: &dyn Tree) -> Result<Found, DiffError> {
    for section in sections {
        check_path(&section.path)?;
        check_path(section.source())?;
    }
    if let Some(first) = sections.first().filter(|_| sections.iter().all(is_opaque)) {
        let cause = "the diff says only that this binary file differs; make it with \
                     `git diff --binary`";
        return Err(DiffError::new(cause).in_file(&first.path));
    }
    let mut reader = Reader::new(tree);
    let effort = Effort::new();
    let mut run = |direction| {
        let mut run = Run {
            direction,
            reader: &mut reader,
            effort: &effort,
            made: HashMap::new(),
            displaced: HashMap::new(),
            made_bytes: 0,
            sections_done: 0,
            repairs: Repairs::default(),
        };
        let outcome = run.all(sections);
        (
            run.sections_done,
            outcome.and_then(|()| run.finish(sections)),
        )
    };
    match run(Direction::Apply) {
        (applied, Err(fault)) if !fault.is_too_large() => match run(Direction::Undo) {
            // The direction that got further is the one whose complaint will make sense.
            (undone, Err(_)) if undone <= applied => Err(fault),
            (_, outcome) => outcome,
        },
        (_, outcome) => outcome,
    }
}

/// Whether the tree holds each file as it is on one side or the other.
pub fn holds(files: &[FileSummary], tree: &dyn Tree) -> Result<bool, DiffError> {
    let mut reader = Reader::new(tree);
    let mut pin_at = |path| Ok::<_, DiffError>(reader.get(path)?.as_deref().map(Pin::of));
    let is_known = |file: &&FileSummary| file.before.is_some() || file.after.is_some();
    for file in files.iter().filter(is_known) {
        let found = pin_at(&file.path)?;
        let is_before = match &file.old_path {
            Some(source) => found.is_none() && pin_at(source)? == file.before,
            None => found == file.before,
        };
        if !is_before && found != file.after {
            return Ok(false);
        }
    }
    Ok(true)
}

fn is_opaque(section: &Section) -> bool {
    matches!(section.binary, Some(Binary::Omitted))
}

/// The folders above a path, outermost first.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// Reads each path once, and never below a link.
struct Reader<'a> {
    tree: &'a dyn Tree,
    known: HashMap<String, Entry>,
    bytes: usize,
}

impl<'a> Reader<'a> {
    fn new(tree: &'a dyn Tree) -> Reader<'a> {
        let (known, bytes) = (HashMap::new(), 0);
        Reader { tree, known, bytes }
    }

    fn get(&mut self, path: &str) -> Result<Entry, DiffError> {
        for folder in folders(path) {
            if self.read(folder)?.is_some() {
                return Ok(None);
            }
        }
        self.read(path)
    }

    fn read(&mut self, path: &str) -> Result<Entry, DiffError> {
        if let Some(entry) = self.known.get(path) {
            return Ok(entry.clone());
        }
        let entry = self.tree.entry(path).and_then(|entry| match entry {
            Some(blob) if blob.is_hash_only() => Err(ErrorKind::FileTooLarge.into()),
            loaded => Ok(loaded),
        });
        let entry = entry.map_err(|cause| {
            match cause.kind() {
                ErrorKind::FileTooLarge => DiffError::too_large("it is past the limit of 32 MiB"),
                _ => DiffError::new(format!("it cannot be read: {cause}")),
            }
            .in_file(path)
        })?;
        self.bytes += entry.as_ref().map_or(0, |blob| blob.bytes.len());
        DiffError::past_limits(0, self.bytes)?;
        let entry = entry.map(Rc::new);
        self.known.insert(path.to_owned(), entry.clone());
        Ok(entry)
    }
}

/// One pass over the sections, in one direction.
struct Run<'a, 'tree> {
    direction: Direction,
    reader: &'a mut Reader<'tree>,
    effort: &'a Effort,
    /// The paths written so far, over the tree.
    made: HashMap<String, Entry>,
    /// What the tree's side holds where that is not what was read: stated modes and submodules.
    displaced: HashMap<String, Entry>,
    made_bytes: usize,
    sections_done: usize,
    repairs: Repairs,
}

impl Run<'_, '_> {
    fn all(&mut self, sections: &[Section]) -> Result<(), DiffError> {
        let mut commits: Vec<_> = sections.chunk_by(|a, b| a.commit == b.commit).collect();
        if self.direction == Direction::Undo {
            commits.reverse();
        }
        for commit in commits {
            // A copy or a rename starts from the source as it was before the commit.
            let mut order: Vec<&Section> = commit.iter().filter(|it| !is_opaque(it)).collect();
            order.sort_by_key(|section| match section.operation {
                Operation::Copy => 0,
                _ => 1,
            });
            if self.direction == Direction::Undo {
                order.reverse();
            }
            for section in order {
                self.one(section)
                    .map_err(|fault| fault.in_file(&section.path))?;
                self.sections_done += 1;
            }
        }
        Ok(())
    }

    fn get(&mut self, path: &str) -> Result<Entry, DiffError> {
        match self.made.get(path) {
            Some(entry) => Ok(entry.clone()),
            None => self.reader.get(path),
        }
    }

    fn set(&mut self, path: &str, entry: Entry) -> Result<(), DiffError> {
        let size = |entry: &Entry| entry.as_ref().map_or(0, |blob| blob.bytes.len());
        self.made_bytes += size(&entry);
        self.made_bytes -= size(&self.made.insert(path.to_owned(), entry).flatten());
        DiffError::past_limits(0, self.made_bytes)
    }

    fn one(&mut self, section: &Section) -> Result<(), DiffError> {
        let (from, to) = self.direction.sides();
        let mut paths = [
            (section.operation != Operation::Create).then(|| section.source()),
            (section.operation != Operation::Delete).then_some(section.path.as_str()),
        ];
        let mut held = match paths[from] {
            Some(path) => self.held(section, path)?,
            None => None,
        };
        // Some tools show a new file as lines added to an empty one.
        if self.direction == Direction::Apply
            && held.is_none()
            && section.operation == Operation::Modify
            && matches!(&section.hunks[..], [hunk] if hunk.sides[0].is_empty() && hunk.above == Some([0, 0]))
        {
            paths[0] = None;
        }
        if let Some(path) = paths[from].filter(|_| held.is_none()) {
            let cause = match self.direction {
                Direction::Apply => "there is no such file; give paths from the top of the project",
                Direction::Undo => PARTLY_MISSING,
            };
            return Err(DiffError::new(cause).in_file(path));
        }

        let content = held.as_ref().map_or(&[][..], |blob| &blob.bytes);
        self.effort.spend(content.len())?;
        let mode = match (section.modes, &held) {
            ([Some(old), Some(new)], Some(blob)) if old == new => blob.mode,
            (modes, held) => modes[to]
                .or(held.as_ref().map(|it| it.mode))
                .unwrap_or(Mode::File),
        };
        if paths[to].is_some() && held.as_ref().is_some_and(|blob| !blob.mode.same_kind(mode)) {
            return refuse("a mode line cannot change a file's kind; delete it and create it anew");
        }
        let bytes = self.content(section, held.as_deref())?;
        let made = match paths[to] {
            Some(_) => Some(Rc::new(blob(mode, bytes)?)),
            None if bytes.is_empty() => None,
            None => {
                return refuse("the file holds more than the diff deletes; make the diff again");
            }
        };

        if section.operation == Operation::Copy && self.direction == Direction::Undo {
            let source = self.get(section.source())?;
            if source.as_ref().map(|it| &it.bytes) != made.as_ref().map(|it| &it.bytes) {
                return refuse("it is not a copy of its source");
            }
            return self.set(&section.path, None);
        }
        if let Some(path) = paths[to].filter(|_| paths[to] != paths[from])
            && self.get(path)?.is_some()
        {
            let cause = match self.direction {
                Direction::Apply => {
                    "the diff creates it, but it already exists; make the diff again"
                }
                Direction::Undo => PARTLY_MISSING,
            };
            return Err(DiffError::new(cause).in_file(path));
        }
        if let Some(path) = paths[from].filter(|_| section.operation != Operation::Copy) {
            if !self.made.contains_key(path) {
                self.displaced.insert(path.to_owned(), held.take());
            }
            self.set(path, None)?;
        }
        paths[to].map_or(Ok(()), |path| self.set(path, made))
    }

    /// The file that a section starts from, with the mode that the section gives it.
    fn held(&mut self, section: &Section, path: &str) -> Result<Entry, DiffError> {
        let (from, to) = self.direction.sides();
        let (stated, other) = (section.modes[from], section.modes[to]);
        let Some(found) = self.get(path)? else {
            // A submodule is a folder on disk, so its commit is known only from the diff.
            return match &section.hunks[..] {
                [hunk] if stated == Some(Mode::Submodule) && !self.made.contains_key(path) => Ok(
                    Some(Rc::new(blob(Mode::Submodule, hunk.sides[from].clone())?)),
                ),
                _ => Ok(None),
            };
        };
        let only_moves = section.hunks.is_empty() && section.binary.is_none() && stated.is_none();
        if !only_moves && !found.mode.same_kind(stated.unwrap_or(Mode::File)) {
            return refuse("the diff takes it for another kind of file (a link is not a file)");
        }
        // Not every file system keeps the executable bit, so a stated change of it is believed.
        let sets_mode =
            section.operation == Operation::Create || other.is_some_and(|it| Some(it) != stated);
        Ok(Some(match stated {
            Some(mode) if mode != found.mode && sets_mode => {
                Rc::new(Blob::new(mode, found.bytes.clone()))
            }
            _ => found,
        }))
    }

    fn content(&mut self, section: &Section, held: Option<&Blob>) -> Result<Vec<u8>, DiffError> {
        let content = held.map(Blob::shown).unwrap_or_default();
        let Some(Binary::Included { forward, reverse }) = &section.binary else {
            let placed = place::run(section, &content, self.direction, self.effort)?;
            for repair in placed.repairs {
                self.repairs
                    .note(format!("{}: {repair}", printable(&section.path, 300)));
            }
            return Ok(placed.bytes);
        };
        let (from, to) = self.direction.sides();
        let is_side = |side: usize, bytes: &[u8]| {
            section.ids[side].as_ref().is_some_and(|id| {
                has_id(bytes, id) || (bytes.is_empty() && id.bytes().all(|digit| digit == b'0'))
            })
        };
        let data = [reverse.as_ref(), Some(forward)];
        let Some(data) = data[to].filter(|_| is_side(from, &content)) else {
            return refuse("the binary patch was made for other content; make the diff again");
        };
        self.effort.spend(data.size())?;
        let bytes = data.apply(&content)?;
        self.effort.spend(bytes.len())?;
        // When undoing, the data that a reader would apply has not been looked at yet.
        if !is_side(to, &bytes) || (to == 0 && forward.apply(&bytes)? != *content) {
            return refuse(
                "the binary patch does not give the content that its `index` line names",
            );
        }
        Ok(bytes)
    }

    /// What a path holds before the diff and after it.
    fn sides(&mut self, path: &str) -> Result<[Entry; 2], DiffError> {
        let in_tree = match self.displaced.get(path) {
            Some(entry) => entry.clone(),
            None => self.reader.get(path)?,
        };
        let made = self.get(path)?;
        Ok(match self.direction {
            Direction::Apply => [in_tree, made],
            Direction::Undo => [made, in_tree],
        })
    }

    /// Refuses a path that lies below a link or a file, on either side of the diff.
    fn check_folders(&mut self, path: &str, links: &HashSet<String>) -> Result<(), DiffError> {
        let exists = self.sides(path)?.map(|side| side.is_some());
        self.effort
            .spend(folders(path).count().pow(2) * path.len() / 8)?;
        for folder in folders(path) {
            let sides = self.sides(folder)?;
            let obstacle = (0..2).find_map(|side| sides[side].as_ref().filter(|_| exists[side]));
            let kind = match obstacle.map(|blob| blob.mode) {
                Some(Mode::Symlink) => "a symbolic link",
                Some(_) => "not a folder",
                None if exists[1] && links.contains(&folder.to_lowercase()) => "a symbolic link",
                None => continue,
            };
            let cause = format!(
                "the path goes through `{}`, which is {kind}",
                printable(folder, 300)
            );
            return Err(DiffError::new(cause).in_file(path));
        }
        Ok(())
    }

    /// Lists the net change to each file, in the diff's order.
    fn finish(mut self, sections: &[Section]) -> Result<Found, DiffError> {
        let mut links = HashSet::new();
        for section in sections {
            if self.sides(&section.path)?[1]
                .as_ref()
                .is_some_and(|it| it.mode == Mode::Symlink)
            {
                // Many file systems ignore case.
                links.insert(section.path.to_lowercase());
            }
        }
        let mut files = Vec::new();
        let mut listed = HashSet::new();
        let mut moved = HashSet::new();
        let mut bytes = 0;
        let mut all_in_tree = true;
        for section in sections {
            if is_opaque(section) {
                files.push(section.listing());
                continue;
            }
            for path in [section.path.as_str(), section.source()] {
                if !listed.insert(path) {
                    continue;
                }
                self.check_folders(path, &links)?;
                let [mut before, after] = self.sides(path)?;
                if before == after {
                    continue;
                }
                all_in_tree &= self.reader.get(path)? == after;
                let mut origin = None;
                if before.is_none() && path != section.source() {
                    let [source, stays] = self.sides(section.source())?;
                    let moves = section.operation == Operation::Rename && stays.is_none();
                    origin =
                        source
                            .is_some()
                            .then(|| match moves && moved.insert(section.source()) {
                                true => Operation::Rename,
                                false => Operation::Copy,
                            });
                    before = source;
                }
                bytes += before.as_ref().map_or(0, |blob| blob.bytes.len());
                DiffError::past_limits(0, bytes)?;
                let mut file =
                    FileChange::new(path, before.as_deref().cloned(), after.as_deref().cloned());
                if let Some(operation) = origin {
                    (file.operation, file.old_path) = (operation, section.old_path.clone());
                }
                files.push(file);
            }
        }
        files.retain(|file| !moved.contains(file.path.as_str()));
        let mut paths = HashSet::new();
        if let Some(file) = files.iter().find(|file| !paths.insert(&file.path)) {
            let cause = "it changes twice, once without its data; make the diff with `--binary`";
            return Err(DiffError::new(cause).in_file(&file.path));
        }
        if files.is_empty() {
            return refuse("the diff changes nothing");
        }
        within_limits(&files)?;
        let applied = self.direction == Direction::Undo || all_in_tree;
        Ok(Found {
            files,
            basis: if applied {
                Basis::Applied
            } else {
                Basis::Unapplied
            },
            repairs: self.repairs,
        })
    }
}

/// A file from its content as a diff shows it.
fn blob(mode: Mode, shown: Vec<u8>) -> Result<Blob, DiffError> {
    match mode {
        Mode::Submodule => {
            let id = shown
                .strip_prefix(SUBMODULE_LINE)
                .map(<[u8]>::trim_ascii_end);
            match id
                .filter(|id| matches!(id.len(), 40 | 64) && id.iter().all(u8::is_ascii_hexdigit))
            {
                Some(id) => Ok(Blob::new(mode, id)),
                None => refuse("the submodule is not at a commit; commit the work inside it"),
            }
        }
        Mode::Symlink if shown.is_empty() || shown.contains(&0) => {
            refuse("a link cannot have that target")
        }
        _ => Ok(Blob::new(mode, shown)),
    }
}

pub(crate) fn within_limits(files: &[FileChange]) -> Result<(), DiffError> {
    DiffError::past_file_limit(files.iter().map(|file| file.path.as_str()))?;
    let size = |blob: &Option<Blob>| blob.as_ref().map_or(0, |blob| blob.bytes.len());
    let before: usize = files.iter().map(|file| size(&file.before)).sum();
    let after: usize = files.iter().map(|file| size(&file.after)).sum();
    DiffError::past_limits(files.len(), before.max(after))
}
