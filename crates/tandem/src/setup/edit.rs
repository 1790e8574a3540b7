//! The kinds of addition that gdd makes to a file, each with its inverse.

use std::path::PathBuf;

use serde_json::Value;

use super::allowed_tools::{TOOLS, allow_commands, allow_tools, disallow_tools};
use super::claude_hook::ClaudeHook;
use super::lines::Block;
use super::manager_entry::ManagerEntry;
use super::server_entry::ServerEntry;
use crate::settings::json_edit::{self, Originals};

/// The key in [`Originals`] of a file that existed with nothing of the user's in it.
const WHOLE_FILE: &str = "file";
/// The key in [`Originals`] of an [`Edit::RecordedItem`] that gdd has added.
const ADDED: &str = "added";

/// One addition to one file.
#[derive(Debug, Clone)]
pub(super) struct Step {
    pub(super) path: PathBuf,
    pub(super) purpose: &'static str,
    pub(super) edit: Edit,
    /// What a new file starts with.
    pub(super) opening: String,
    /// The file is the user's own, and so serves all of their projects.
    pub(super) is_shared: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Edit {
    /// A section in a file that others write to as well.
    Section(Block),
    /// The body of a file that is gdd's alone. Another file of that name is left as it is.
    OwnFile(Block),
    /// The part of a slash command's front matter that says what it may run.
    AllowedCommands(Block),
    ClaudeHook(ClaudeHook),
    /// Commands in a git hook, with the place to put a hook that cannot hold them.
    Hook(Block, PathBuf),
    Manager(ManagerEntry),
    Server(ServerEntry),
    /// An item of a JSON list, and how to tell it from the user's.
    Item(&'static [&'static str], Value, fn(&Value) -> bool),
    /// An item that the user may have too. It is removed only if gdd recorded that it added it.
    RecordedItem(&'static [&'static str], &'static str),
    /// A JSON value, unless the user has set one.
    Setting(&'static [&'static str], Value),
    /// A section of a command or an agent, and gdd's tools in its front matter.
    Checkpoint(Block),
}

impl Step {
    pub(super) fn new(path: PathBuf, purpose: &'static str, edit: Edit) -> Step {
        Step {
            path,
            purpose,
            edit,
            opening: String::new(),
            is_shared: false,
        }
    }

    pub(super) fn opening(self, opening: impl Into<String>) -> Step {
        let opening = opening.into();
        Step { opening, ..self }
    }

    pub(super) fn is_same(&self, other: &Step) -> bool {
        (&self.path, self.purpose) == (&other.path, other.purpose)
    }

    /// Whether nothing in the addition shows that it is gdd's, so that the user may have made it.
    pub(super) fn is_unmarked(&self) -> bool {
        match &self.edit {
            Edit::Item(_, item, _) => item == TOOLS,
            edit => matches!(edit, Edit::Setting(..)),
        }
    }

    /// Whether the file holds some version of this addition.
    pub(super) fn is_present(&self) -> bool {
        let before = super::file::Draft::read(&self.path)
            .ok()
            .and_then(|it| it.before);
        before.is_some_and(|before| {
            let mut text = before.clone();
            let mut originals = Originals::from([(ADDED.to_owned(), String::new())]);
            match self.edit.remove(&mut text, &mut originals) {
                Ok(()) => text != before,
                Err(_) => before.contains("gsdreview") || before.contains("gdd:begin"),
            }
        })
    }

    pub(super) fn add(
        &self,
        file: &mut Option<String>,
        originals: &mut Originals,
    ) -> Result<(), String> {
        match file {
            None => originals.clear(),
            Some(text) if self.has_only_opening(text) => {
                originals.insert(WHOLE_FILE.to_owned(), text.clone());
            }
            Some(_) => {}
        }
        self.edit
            .add(file.get_or_insert_with(|| self.opening.clone()), originals)
    }

    pub(super) fn remove(
        &self,
        file: &mut Option<String>,
        originals: &mut Originals,
    ) -> Result<(), String> {
        let Some(text) = file.as_mut().filter(|it| !self.has_only_opening(it)) else {
            return Ok(());
        };
        self.edit.remove(text, originals)?;
        if self.has_only_opening(text) {
            *file = originals.remove(WHOLE_FILE);
        }
        Ok(())
    }

    fn has_only_opening(&self, text: &str) -> bool {
        text.trim().is_empty() || text.lines().eq(self.opening.lines())
    }
}

impl Edit {
    fn add(&self, text: &mut String, originals: &mut Originals) -> Result<(), String> {
        match self {
            Edit::Section(block) | Edit::OwnFile(block) | Edit::Hook(block, _) => block.add(text),
            Edit::AllowedCommands(list) => allow_commands(text, list),
            Edit::ClaudeHook(hook) => hook.add(text, originals),
            Edit::Manager(entry) => entry.add(text, originals),
            Edit::Server(server) => server.add(text, originals),
            Edit::Item(path, item, is_ours) => match find(text, path, *is_ours)? {
                Some(_) => Ok(()),
                None => json_edit::push(text, path, item, originals),
            },
            Edit::RecordedItem(path, item) => {
                if find(text, path, |found| found == item)?.is_none() {
                    json_edit::push(text, path, &Value::from(*item), originals)?;
                    originals.insert(ADDED.to_owned(), String::new());
                }
                Ok(())
            }
            Edit::Setting(path, value) => match json_edit::get(text, path)? {
                Some(_) => Ok(()),
                None => json_edit::set(text, path, value.clone(), originals).map(drop),
            },
            Edit::Checkpoint(block) => {
                allow_tools(text, block.find(text)?.is_none(), originals)?;
                block.add(text)
            }
        }
    }

    fn remove(&self, text: &mut String, originals: &mut Originals) -> Result<(), String> {
        match self {
            Edit::Section(block)
            | Edit::OwnFile(block)
            | Edit::Hook(block, _)
            | Edit::AllowedCommands(block) => block.remove(text),
            Edit::ClaudeHook(hook) => hook.remove(text, originals),
            Edit::RecordedItem(path, item) => {
                let found = find(text, path, |found| found == item)?;
                match originals.remove(ADDED).and(found) {
                    Some((index, _)) => json_edit::remove_child(text, path, index, originals),
                    None => Ok(()),
                }
            }
            Edit::Manager(entry) => entry.remove(text, originals),
            Edit::Server(server) => server.remove(text, originals),
            Edit::Item(path, _, is_ours) => match find(text, path, *is_ours)? {
                Some((index, _)) => json_edit::remove_child(text, path, index, originals),
                None => Ok(()),
            },
            Edit::Setting(path, value) => match json_edit::get(text, path)? {
                Some(found) if found == *value => json_edit::unset(text, path, originals),
                _ => Ok(()),
            },
            Edit::Checkpoint(block) => {
                if block.find(text)?.is_some() {
                    disallow_tools(text, originals);
                }
                block.remove(text)
            }
        }
    }
}

/// The first item of a JSON list that is gdd's, with its index.
pub(super) fn find(
    text: &str,
    path: &[&str],
    is_ours: impl Fn(&Value) -> bool,
) -> Result<Option<(usize, Value)>, String> {
    Ok(match json_edit::get(text, path)? {
        Some(Value::Array(items)) => items.into_iter().enumerate().find(|(_, it)| is_ours(it)),
        _ => None,
    })
}
