//! One of gdd's hooks in Claude Code's settings. What the user adds to it outlasts a repair.

use serde_json::{Map, Value, json};

use super::shell;
use crate::settings::json_edit::{self, Originals};

/// The matcher that gdd 0.1 wrote. Any other that is found is the user's choice.
const FORMER_MATCHER: &str = "Bash";

#[derive(Debug, Clone)]
pub(super) struct ClaudeHook {
    /// The path to the list of its event's hooks.
    list: &'static [&'static str],
    matcher: Option<&'static str>,
    program: String,
    /// The arguments by which it is recognised.
    subcommand: &'static str,
    flags: Option<String>,
    fields: Map<String, Value>,
}

impl ClaudeHook {
    pub(super) fn new(
        list: &'static [&'static str],
        program: &str,
        subcommand: &'static str,
    ) -> ClaudeHook {
        ClaudeHook {
            list,
            matcher: None,
            program: shell::quote(program),
            subcommand,
            flags: None,
            fields: Map::new(),
        }
    }

    pub(super) fn for_tools(mut self, matcher: &'static str) -> ClaudeHook {
        self.matcher = Some(matcher);
        self
    }

    /// Ends the command with flags, which the user may change.
    pub(super) fn with_flags(mut self, flags: String) -> ClaudeHook {
        self.flags = Some(flags);
        self
    }

    /// Gives it a field, which the user may change.
    pub(super) fn with(mut self, key: &str, value: impl Into<Value>) -> ClaudeHook {
        self.fields.insert(key.to_owned(), value.into());
        self
    }

    pub(super) fn add(&self, text: &mut String, originals: &mut Originals) -> Result<(), String> {
        let Some((index, found)) = self.find(text)? else {
            return json_edit::push(text, self.list, &self.repaired(Map::new()), originals);
        };
        let wanted = self.repaired(found.as_object().cloned().unwrap_or_default());
        if wanted == found {
            return Ok(());
        }
        json_edit::push(text, self.list, &wanted, originals)?;
        json_edit::remove_child(text, self.list, index, originals)
    }

    pub(super) fn remove(
        &self,
        text: &mut String,
        originals: &mut Originals,
    ) -> Result<(), String> {
        match self.find(text)? {
            Some((index, _)) => json_edit::remove_child(text, self.list, index, originals),
            None => Ok(()),
        }
    }

    /// The entry, with whatever it lacks.
    fn repaired(&self, mut entry: Map<String, Value>) -> Value {
        if let Some(matcher) = self.matcher
            && (entry.is_empty() || entry.get("matcher") == Some(&json!(FORMER_MATCHER)))
        {
            entry.insert("matcher".to_owned(), matcher.into());
        }
        let found = entry.get("hooks").and_then(|hooks| hooks[0].as_object());
        let mut hook = found.cloned().unwrap_or_default();
        let usual_flags = self.flags.iter().map(|flags| format!(" {flags}"));
        let flags = (hook
            .get("command")
            .and_then(|command| self.flags_in(command)))
        .map_or_else(|| usual_flags.collect(), str::to_owned);
        let command = format!("{} {}{flags}", self.program, self.subcommand);
        hook.insert("type".to_owned(), "command".into());
        hook.insert("command".to_owned(), command.into());
        for (key, value) in &self.fields {
            hook.entry(key).or_insert_with(|| value.clone());
        }
        entry.insert("hooks".to_owned(), json!([hook]));
        entry.into()
    }

    /// What follows the subcommand, if this is the hook's command.
    fn flags_in<'a>(&self, command: &'a Value) -> Option<&'a str> {
        let (_, flags) = (command.as_str()?).split_once(&format!(" {}", self.subcommand))?;
        Some(flags)
    }

    fn find(&self, text: &str) -> Result<Option<(usize, Value)>, String> {
        super::edit::find(text, self.list, |entry| {
            matches!(entry["hooks"].as_array().map(Vec::as_slice), Some([only])
                if self.flags_in(&only["command"]).is_some())
        })
    }
}
