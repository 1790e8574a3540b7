//! Lists the files that differ, from git's raw diff format.

use std::process::Output;

use gdd_diff::Mode;

use crate::command::stdout_of;
use crate::{Error, Git};

/// A file's mode and object id.
pub type Object = (Mode, String);

/// What is at a path, or `None` where there is no file.
pub type Version = Option<Object>;

/// A file that differs.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Its path from the top of the work tree.
    pub path: String,
    pub(crate) old_path: Option<String>,
    /// The mode and object id before and after, where the file exists.
    pub sides: [Version; 2],
}

impl Entry {
    pub(crate) fn new(path: &str, before: Version, after: Version) -> Entry {
        Entry {
            path: path.to_owned(),
            old_path: None,
            sides: [before, after],
        }
    }

    /// Where the old version was.
    pub(crate) fn source(&self) -> &str {
        self.old_path.as_ref().unwrap_or(&self.path)
    }

    /// The ids of its versions that are blobs. A submodule's names a commit of another repository.
    pub(crate) fn blob_ids(&self) -> impl Iterator<Item = &str> {
        self.sides.iter().filter_map(blob_id)
    }
}

pub(crate) fn blob_id(version: &Version) -> Option<&str> {
    let (mode, id) = version.as_ref()?;
    (*mode != Mode::Submodule).then_some(id)
}

/// The options that make a diff print what [`entries`] reads.
pub(crate) const RAW: [&str; 4] = ["--raw", "-z", "--no-abbrev", "--ignore-submodules=none"];

impl Git {
    pub(crate) fn require_merged(&self) -> Result<(), Error> {
        let output = self.run(&["ls-files", "-z", "--unmerged"], b"")?;
        let first = records(&output).next().map(String::from_utf8_lossy);
        match first.as_deref().and_then(|line| line.split_once('\t')) {
            Some((_, path)) => Err(Error::git(format!(
                "{} has a merge conflict; resolve it and `git add` it first",
                path.escape_debug()
            ))),
            None => Ok(()),
        }
    }

    /// Runs a command on the whole tree, less the excluded paths.
    pub(crate) fn run_on_tree(&self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        stdout_of(self.output_on_tree(arguments)?, arguments)
    }

    pub(crate) fn output_on_tree(&self, arguments: &[&str]) -> Result<Output, Error> {
        let pathspecs = self.whole_tree();
        let mut arguments = [arguments, &["--"]].concat();
        arguments.extend(pathspecs.iter().map(String::as_str));
        self.output(&arguments, b"")
    }

    /// The pathspecs for the whole tree or [its named parts](Git::within), less the excluded paths.
    pub(crate) fn whole_tree(&self) -> Vec<String> {
        let mut pathspecs: Vec<String> = self.within.iter().map(|path| literal(path)).collect();
        if pathspecs.is_empty() {
            pathspecs.push(".".to_owned());
        }
        for pattern in self.excluded {
            let below = if pattern.ends_with('/') { "**" } else { "" };
            pathspecs.push(format!(":(exclude,glob){pattern}{below}"));
        }
        pathspecs
    }
}

pub(crate) fn literal(path: &str) -> String {
    format!(":(literal){path}")
}

pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
}

pub(crate) fn utf8(path: &[u8]) -> Result<String, Error> {
    String::from_utf8(path.to_vec()).map_err(|_| {
        let name = path.escape_ascii();
        Error::git(format!(
            "the name {name} is not UTF-8; rename the file, or ignore it"
        ))
    })
}

/// Reads records of the form `:MODE MODE ID ID STATUS`, each followed by one path or two.
pub(crate) fn entries(output: &[u8]) -> Result<Vec<Entry>, Error> {
    let mut records = records(output);
    let mut entries = Vec::new();
    while let Some(record) = records.next() {
        let record = String::from_utf8_lossy(record);
        let strange = || {
            Error::git(format!(
                "git's diff has a line that gdd cannot read: {record}"
            ))
        };
        let fields: Vec<&str> = record.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = fields[..] else {
            return Err(strange());
        };
        let side = |mode: &str, id: &str| match mode {
            "000000" if status != "U" => Ok(None),
            _ => Ok::<_, Error>(Some((
                Mode::parse(mode).ok_or_else(strange)?,
                id.to_owned(),
            ))),
        };
        let mut path = || utf8(records.next().ok_or_else(strange)?);
        entries.push(Entry {
            old_path: status.starts_with('R').then(&mut path).transpose()?,
            path: path()?,
            sides: [side(old_mode, old_id)?, side(new_mode, new_id)?],
        });
    }
    Ok(entries)
}
