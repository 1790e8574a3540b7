//! The order in which files are shown, and which of them belong together.

use std::collections::{BTreeMap, HashMap};

use gdd_diff::FileChange;

use crate::functions::is_among;

/// What a file is for, as far as its path tells. The order is that of a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    /// The proposal's own words: a plan, a description or commit messages.
    Account,
    Source,
    /// Settings and data.
    Settings,
    Test,
    Docs,
    Changelog,
}

const TEST_FOLDERS: &str = "test tests testing testdata __tests__ spec specs e2e fixtures";
const TEST_ENDINGS: &str = "_tests _test -test _spec Tests Test";

/// A path's folder, its name up to the first dot, and the rest of its name.
fn pieces(path: &str) -> (&str, &str, &str) {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extensions) = name.split_once('.').unwrap_or((name, ""));
    (folder, stem, extensions)
}

/// The name of the thing that a file is about: `parser` for `test_parser.py`.
fn topic(stem: &str) -> &str {
    let bare = (TEST_ENDINGS.split(' ')).find_map(|ending| stem.strip_suffix(ending));
    bare.or(stem.strip_prefix("test_")).unwrap_or(stem)
}

impl Role {
    pub(crate) fn of(path: &str) -> Role {
        let (folder, stem, extensions) = pieces(path);
        let is_under = |list| folder.split('/').any(|name| is_among(list, name));
        let is_marked = |list| extensions.split('.').any(|name| is_among(list, name));
        let is_prose = is_marked("md mdx rst adoc");
        let is_log = is_among("changelog changes history news", &stem.to_lowercase());
        if is_log && (is_prose || matches!(extensions, "" | "txt")) || is_under(".changeset") {
            Role::Changelog
        } else if is_prose || is_under("doc docs man") {
            Role::Docs
        } else if is_under(TEST_FOLDERS)
            || is_marked("test spec")
            || topic(stem) != stem
            || stem == "tests"
        {
            Role::Test
        } else if is_marked("json yml yaml toml xml") {
            Role::Settings
        } else {
            Role::Source
        }
    }
}

/// Whether a path looks like source code, rather than tests, docs or settings.
pub fn is_source(path: &str) -> bool {
    Role::of(path) == Role::Source
}

/// The files' indexes in groups: each source file with its header and its tests. Groups with source
/// come first, and those of one folder are side by side.
pub(crate) fn groups(files: &[FileChange]) -> Vec<Vec<usize>> {
    let is_header = |extensions| is_among("h hh hpp hxx", extensions);
    let mut homes: HashMap<&str, Vec<&str>> = HashMap::new();
    for file in files {
        let (folder, stem, extensions) = pieces(&file.path);
        if Role::of(&file.path) == Role::Source && !is_header(extensions) {
            homes.entry(stem).or_default().push(folder);
        }
    }
    homes
        .values_mut()
        .for_each(|folders| folders.sort_unstable());

    let mut groups: BTreeMap<(Role, &str, &str), Vec<usize>> = BTreeMap::new();
    for (index, file) in files.iter().enumerate() {
        let (folder, stem, _) = pieces(&file.path);
        let role = Role::of(&file.path);
        let folders = homes.get(topic(stem)).filter(|_| role <= Role::Test);
        let home =
            folders.and_then(|folders| folders.get(folders.binary_search(&folder).unwrap_or(0)));
        let key = home.map_or((role, folder, stem), |home| {
            (Role::Source, home, topic(stem))
        });
        groups.entry(key).or_default().push(index);
    }
    groups.into_values().collect()
}
