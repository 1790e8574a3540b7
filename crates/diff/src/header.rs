//! Reads the lines above a file's hunks, and works out which path they mean.

use super::body::ranges;
use super::error::{DiffError, excerpt, printable, refuse};
use super::input::Input;
use super::path::{MAX_PATH_BYTES, unquote};
use super::repairs::Repairs;
use super::section::{Binary, Section};
use super::{Mode, Operation};

/// The first words of the lines that may follow `diff --git`.
const FIELDS: [&str; 11] = [
    "old mode ",
    "new mode ",
    "deleted file mode ",
    "new file mode ",
    "rename from ",
    "rename to ",
    "copy from ",
    "copy to ",
    "similarity index ",
    "dissimilarity index ",
    "index ",
];

/// What people add to the name of a file's other version.
const BACKUP_ENDINGS: [&str; 5] = [".orig", ".old", ".bak", ".new", "~"];

pub(super) fn is_field(line: &[u8]) -> bool {
    field(line).is_some_and(|(name, _)| name != "index ")
}

fn field(line: &[u8]) -> Option<(&'static str, &[u8])> {
    (FIELDS.iter()).find_map(|name| Some((*name, line.strip_prefix(name.as_bytes())?)))
}

/// The first folders of the old and new names above, for files that have only one name.
#[derive(Default)]
pub(super) struct Prefixes(Option<[String; 2]>);

/// One side's name on a `---` or `+++` line.
struct Label {
    /// `None` for `/dev/null`.
    name: Option<String>,
    is_from_1970: bool,
}

impl Label {
    fn read(input: &mut Input) -> Result<Label, DiffError> {
        let mut parts = input.header()[4..].splitn(2, |byte| *byte == b'\t');
        input.advance();
        let name = parts.next().unwrap_or_default();
        let stamp = parts.next();
        let name = unquote(if stamp.is_some() {
            name
        } else {
            name.trim_ascii_end()
        })?;
        let name = (name != "/dev/null").then_some(name);
        Ok(Label {
            is_from_1970: stamp.is_some_and(is_epoch),
            name,
        })
    }
}

/// `diff -N` dates a missing file at the start of 1970, in local time.
fn is_epoch(stamp: &[u8]) -> bool {
    let time = jiff::Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", stamp);
    time.is_ok_and(|time| time == jiff::Timestamp::UNIX_EPOCH)
}

/// Reads a file's headers, which start at `diff --git` or at `---`.
pub(super) fn read(
    input: &mut Input,
    prefixes: &mut Prefixes,
    repairs: &mut Repairs,
) -> Result<Section, DiffError> {
    let mut section = Section::modifying(String::new());
    let first = *input;
    let at_first = |cause: &str| {
        let (number, line) = (first.number, excerpt(first.header()));
        DiffError::new(format!("line {number} of the diff, {line}: {cause}"))
    };
    let git_names = first.header().strip_prefix(b"diff --git ");
    if git_names.is_some() {
        input.advance();
        while let Some((name, value)) = field(input.header()) {
            input.advance();
            set_field(&mut section, name, value).map_err(|it| at_first(&it.to_string()))?;
        }
    }
    let labels = match input.at("--- ") && input.ahead().at("+++ ") {
        true => Some([Label::read(input)?, Label::read(input)?]),
        false => None,
    };
    let label = |side: usize| labels.as_ref().and_then(|it| it[side].name.as_deref());
    let mut repair = None;

    // Where git's own headers and the labels could disagree, tools differ over which to believe.
    let moves = matches!(section.operation, Operation::Rename | Operation::Copy);
    let mut git_pairs = git_names.into_iter().flat_map(splits);
    let mut has_prefix = true;
    if moves {
        let sides = [section.source(), &section.path];
        let agree =
            |name: &str, side: usize| name == sides[side] || strip(name) == Some(sides[side]);
        if section.old_path.is_none()
            || !git_pairs.any(|[old, new]| agree(&old, 0) && agree(&new, 1))
            || (0..2).any(|side| label(side).is_some_and(|name| !agree(name, side)))
        {
            return Err(at_first("the headers below it name different files"));
        }
    } else {
        let from_git = git_pairs.find_map(|[old, new]| common_path(&old, &new, prefixes));
        let from_labels = match (label(0), label(1)) {
            (Some(old), Some(new)) => common_path(old, new, prefixes),
            (Some(old), None) => Some(prefixes.lone(old, 0)),
            (None, Some(new)) => Some(prefixes.lone(new, 1)),
            (None, None) => None,
        };
        let found = if git_names.is_some() {
            from_git
        } else {
            from_labels
        };
        (section.path, has_prefix) = found.ok_or_else(|| {
            at_first("the old and new names differ; to move a file, use `git diff -M`")
        })?;
        let agrees = |name: &str| name == section.path || strip(name) == Some(&section.path);
        if git_names.is_some() && !(0..2).filter_map(label).all(agrees) {
            return Err(at_first("the headers below it name different files"));
        }
    }
    let mut names = (0..2).filter_map(label);
    if names.any(|name| name == section.path) || !has_prefix {
        // Without a folder in its name, `git apply` finds the file all the same.
        if git_names.is_some() || section.path.contains('/') {
            repair = Some("added the `a/` and `b/` prefixes");
        }
    }
    let first_name = git_names.map(String::from_utf8_lossy);
    let mut names = (0..2).filter_map(label).chain(first_name.as_deref());
    // Not every tool reads such a prefix, and the stored diff should suit them all.
    if names.any(|name| strip_double_slash(name).is_some()) {
        repair = Some("replaced the prefixes with `a/` and `b/`");
    }

    if let Some(labels) = &labels {
        // A file may really date from 1970, as in a reproducible archive, but then it has lines.
        let is_empty = |side: usize| ranges(input.header()).is_some_and(|it| it[side] == (0, 0));
        let missing =
            |side: usize| label(side).is_none() || (labels[side].is_from_1970 && is_empty(side));
        let said = match (missing(0), missing(1)) {
            (true, false) => Operation::Create,
            (false, true) => Operation::Delete,

            _ => section.operation,
        };
        if said != section.operation && section.operation != Operation::Modify {
            return Err(at_first("its headers disagree on what happens to the file"));
        } else if said != section.operation && git_names.is_some() {
            repair = Some("added the line that says that the file is new or deleted");
        }
        section.operation = said;
    } else if input.at("@@") {
        repair = Some("added the missing `---` and `+++` lines");
    }
    if let Some(repair) = repair {
        repairs.note(format!("{}: {repair}", printable(&section.path, 300)));
    }
    Ok(section)
}

/// The file in `Binary files old/x and new/x differ`, which `diff -r` prints with no headers.
pub(super) fn binary_stub(line: &[u8], prefixes: &mut Prefixes) -> Option<Section> {
    let names = str::from_utf8(
        line.strip_prefix(b"Binary files ")?
            .strip_suffix(b" differ")?,
    )
    .ok()?;
    let (path, _) = names
        .match_indices(" and ")
        .take(32)
        .find_map(|(at, and)| common_path(&names[..at], &names[at + and.len()..], prefixes))?;
    Some(Section {
        binary: Some(Binary::Omitted),
        ..Section::modifying(path)
    })
}

fn set_field(section: &mut Section, name: &str, value: &[u8]) -> Result<(), DiffError> {
    let mode = |value: &[u8]| {
        let mode = str::from_utf8(value.trim_ascii())
            .ok()
            .and_then(Mode::parse);
        mode.ok_or_else(|| DiffError::new(format!("{} is not a file's mode", excerpt(value))))
    };
    let operation = match name {
        "new file mode " => Operation::Create,
        "deleted file mode " => Operation::Delete,
        "rename from " | "rename to " => Operation::Rename,
        "copy from " | "copy to " => Operation::Copy,
        _ => section.operation,
    };
    let mut agree = [Operation::Modify, operation].contains(&section.operation);
    section.operation = operation;
    let mut set_mode = |side: usize, mode: Mode| {
        agree &= *section.modes[side].get_or_insert(mode) == mode;
    };
    match name {
        "old mode " | "deleted file mode " => set_mode(0, mode(value)?),
        "new mode " | "new file mode " => set_mode(1, mode(value)?),
        "rename from " | "copy from " => {
            agree &= section.old_path.replace(unquote(value)?).is_none();
        }
        "rename to " | "copy to " => {
            agree &= std::mem::replace(&mut section.path, unquote(value)?).is_empty();
        }
        // Models make these lines up, so one that cannot be read is no fault.
        "index " => {
            let value = String::from_utf8_lossy(value);
            let (ids, stated) = value.split_once(' ').unwrap_or((&value, ""));
            if let Some((old, new)) = ids.split_once("..") {
                section.ids = [old, new].map(|id| Some(id.to_owned()));
            }
            if let Some(stated) = Mode::parse(stated) {
                section.modes = section.modes.map(|known| known.or(Some(stated)));
            }
        }
        _ => {}
    }
    match agree {
        true => Ok(()),
        false => refuse("its headers disagree on what happens to the file"),
    }
}

/// The ways to read `diff --git`'s two names, which may hold spaces.
fn splits(names: &[u8]) -> impl Iterator<Item = [String; 2]> {
    // Two names of one file meet at the middle, give or take their prefixes. The other places
    // are tried for renames, and only so many, to keep the time linear.
    let names = names.trim_ascii_end();
    let mut spaces: Vec<usize> = memchr::memchr_iter(b' ', names)
        .take(MAX_PATH_BYTES)
        .collect();
    spaces.sort_by_key(|at| at.abs_diff(names.len() / 2));
    (spaces.into_iter().take(32))
        .filter_map(|at| Some([unquote(&names[..at]).ok()?, unquote(&names[at + 1..]).ok()?]))
}

/// The name without its first folder. An absolute name has none to lose.
fn strip(name: &str) -> Option<&str> {
    let (prefix, path) = name.split_once('/')?;
    strip_double_slash(name).or((!prefix.is_empty()).then_some(path))
}

/// The name without a prefix that ends in two slashes, such as `src://`. After git's usual
/// prefixes, a second slash starts an absolute path instead.
fn strip_double_slash(name: &str) -> Option<&str> {
    let (prefix, rest) = name.split_once('/')?;
    let is_usual = matches!(prefix, "" | "." | ".." | "a" | "b");
    rest.strip_prefix('/').filter(|_| !is_usual)
}

/// The path that both names mean, and whether they had prefixes.
fn common_path(old: &str, new: &str, prefixes: &mut Prefixes) -> Option<(String, bool)> {
    fn original<'a>(one: &'a str, other: &'a str) -> Option<&'a str> {
        let adds_ending = |long: &str, short: &str| {
            (long.strip_prefix(short)).is_some_and(|end| BACKUP_ENDINGS.contains(&end))
        };
        if one == other || adds_ending(one, other) {
            Some(other)
        } else {
            adds_ending(other, one).then_some(one)
        }
    }
    if let Some(name) = original(old, new) {
        prefixes.0 = Some([String::new(), String::new()]);
        let stripped = name.strip_prefix("./").or(strip_double_slash(name));
        return Some((stripped.unwrap_or(name).to_owned(), stripped.is_some()));
    }
    let (old_path, new_path) = (strip(old)?, strip(new)?);
    let path = original(old_path, new_path)?;
    let prefix = |name: &str, path: &str| name[..name.len() - path.len()].to_owned();
    prefixes.0 = Some([prefix(old, old_path), prefix(new, new_path)]);
    Some((path.to_owned(), true))
}

impl Prefixes {
    /// The path of a file that is named on one side only, and whether it had a prefix.
    fn lone(&self, name: &str, side: usize) -> (String, bool) {
        let learnt = self.0.as_ref().map(|known| known[side].as_str());
        let path = (learnt.filter(|prefix| !prefix.is_empty()).into_iter())
            .chain([["a/", "b/"][side], "./"])
            .find_map(|prefix| name.strip_prefix(prefix));
        let path = strip_double_slash(name).or(path);
        (path.unwrap_or(name).to_owned(), path.is_some())
    }
}
