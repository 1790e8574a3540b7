//! The entry that registers `gdd mcp` in a client's settings.
//!
//! An entry that already starts gdd as a proposer keeps whatever the user added to it. Any other
//! entry of that name, such as the Python broker's, is replaced, and put back on removal.

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::{Value, json};
use toml_edit::{Document, Item, Table};

use super::lines;
use crate::settings::json_edit::{self, Originals};

const NAME: &str = "gsdreview";
const ARGUMENTS: [&str; 3] = ["mcp", "--role", "proposer"];
const JSON_PATH: [&str; 2] = ["mcpServers", NAME];
const OPENCODE_PATH: [&str; 2] = ["mcp", NAME];
const TOML_TABLE: &str = "mcp_servers";

#[derive(Debug, Clone)]
pub(super) struct ServerEntry {
    pub(super) program: String,
    pub(super) format: Format,
}

#[derive(Debug, Clone)]
pub(super) enum Format {
    /// A command and its `args` under `mcpServers`, with these other fields.
    Json(Value),
    /// One list of words under `mcp`.
    Opencode,
    /// A TOML table, with the variables that it asks for: codex passes on no other.
    Codex(BTreeSet<String>),
}

fn starts_gdd<'a>(arguments: impl Iterator<Item = &'a str>) -> bool {
    let arguments: Vec<&str> = arguments.collect();
    arguments.windows(ARGUMENTS.len()).any(|it| it == ARGUMENTS)
}

impl ServerEntry {
    pub(super) fn add(&self, text: &mut String, originals: &mut Originals) -> Result<(), String> {
        match &self.format {
            Format::Json(fields) => self.add_object(fields, text, originals),
            Format::Opencode => self.add_words(text, originals),
            Format::Codex(variables) => {
                self.add_table(variables, text, originals)?;
                add_variables(text, variables)
            }
        }
    }

    fn add_words(&self, text: &mut String, originals: &mut Originals) -> Result<(), String> {
        match json_edit::get(text, &OPENCODE_PATH)?.filter(is_our_entry) {
            Some(mut entry) => {
                if let Some([program, first, ..]) =
                    entry["command"].as_array_mut().map(Vec::as_mut_slice)
                    && *program != self.program
                    && !is_wrapped(first.as_str())
                {
                    *program = json!(self.program);
                    let path = [OPENCODE_PATH[0], NAME, "command"];
                    json_edit::set(text, &path, entry["command"].take(), originals)?;
                }
                Ok(())
            }
            None => {
                let words = [&[self.program.as_str()], &ARGUMENTS[..]].concat();
                let entry = json!({"type": "local", "command": words});
                replace_entry(text, &OPENCODE_PATH, entry, originals)
            }
        }
    }

    fn add_object(
        &self,
        fields: &Value,
        text: &mut String,
        originals: &mut Originals,
    ) -> Result<(), String> {
        match json_edit::get(text, &JSON_PATH)?.filter(is_our_entry) {
            Some(entry)
                if entry["command"] == self.program || is_wrapped(entry["args"][0].as_str()) => {}
            Some(_) => {
                let path = [JSON_PATH[0], NAME, "command"];
                json_edit::set(text, &path, json!(self.program), originals)?;
            }
            None => {
                let mut entry = fields.clone();
                entry["command"] = json!(self.program);
                entry["args"] = json!(ARGUMENTS);
                replace_entry(text, &JSON_PATH, entry, originals)?;
            }
        }
        Ok(())
    }

    pub(super) fn remove(
        &self,
        text: &mut String,
        originals: &mut Originals,
    ) -> Result<(), String> {
        let path = match self.format {
            Format::Json(_) => JSON_PATH,
            Format::Opencode => OPENCODE_PATH,
            Format::Codex(_) => return remove_table(text, originals),
        };
        match json_edit::get(text, &path)?.filter(is_our_entry) {
            Some(_) => json_edit::unset(text, &path, originals),
            None => Ok(()),
        }
    }

    fn add_table(
        &self,
        variables: &BTreeSet<String>,
        text: &mut String,
        originals: &mut Originals,
    ) -> Result<(), String> {
        // JSON's strings and lists are also TOML's.
        let command = json!(self.program).to_string();
        let arguments = ARGUMENTS.map(|it| json!(it).to_string()).join(", ");
        let mut table = format!("[{TOML_TABLE}.{NAME}]\ncommand = {command}\nargs = [{arguments}]");
        if !variables.is_empty() {
            table += &format!("\nenv_vars = {}", json!(variables));
        }
        let by_hand = || {
            format!(
                "`{TOML_TABLE}` is written in a form that gdd does not edit; give it this by hand:\n{table}"
            )
        };

        let document = parse(text)?;
        match document.get(TOML_TABLE).and_then(|it| it.get(NAME)) {
            None => lines::append(text, &table),
            Some(entry) if is_our_table(entry) => {
                let first = entry.get("args").and_then(|it| it.get(0)?.as_str());
                let stale = entry
                    .get("command")
                    .filter(|it| it.as_str() != Some(&self.program) && !is_wrapped(first));
                if let Some(span) = stale.and_then(Item::span) {
                    text.replace_range(span, &command);
                }
            }
            Some(entry) => {
                let sections = entry.as_table().and_then(sections).ok_or_else(by_hand)?;
                let whole = adjoining(text, &sections).ok_or_else(by_hand)?;
                originals.insert(NAME.to_owned(), text[whole.clone()].to_owned());
                text.replace_range(whole, &table.replace('\n', lines::newline(text)));
            }
        }
        parse(text).map(drop).map_err(|_| by_hand())
    }
}

fn replace_entry(
    text: &mut String,
    path: &[&str],
    entry: Value,
    originals: &mut Originals,
) -> Result<(), String> {
    if let Some(old) = json_edit::set(text, path, entry, originals)? {
        originals.insert(json_edit::pointer(path), old);
    }
    Ok(())
}

/// Completes the entry's `env_vars`. One that the user has emptied or deleted stays so.
fn add_variables(text: &mut String, variables: &BTreeSet<String>) -> Result<(), String> {
    let document = parse(text)?;
    let entry = document.get(TOML_TABLE).and_then(|table| table.get(NAME));
    let Some(listed) = entry.and_then(|entry| entry.get("env_vars")?.as_array()) else {
        return Ok(());
    };
    let names = listed
        .iter()
        .filter_map(|item| match item.as_inline_table() {
            Some(table) => table.get("name")?.as_str(),
            None => item.as_str(),
        });
    let names: BTreeSet<&str> = names.collect();
    let missing = variables
        .iter()
        .filter(|name| !names.contains(name.as_str()));
    let addition: String = missing.map(|name| format!(",{}", json!(name))).collect();
    if let Some(last) = listed.iter().last().and_then(toml_edit::Value::span) {
        text.insert_str(last.end, &addition);
    }
    Ok(())
}

/// Whether the command is the user's own way to start gdd, such as `env` or `mise`.
fn is_wrapped(first_argument: Option<&str>) -> bool {
    !matches!(first_argument, Some("mcp" | "-C"))
}

fn is_our_entry(entry: &Value) -> bool {
    let words = entry["command"].as_array().or(entry["args"].as_array());
    starts_gdd(words.into_iter().flatten().filter_map(Value::as_str))
}

fn is_our_table(entry: &Item) -> bool {
    let arguments = entry.get("args").and_then(Item::as_array);
    starts_gdd(arguments.into_iter().flatten().filter_map(|it| it.as_str()))
}

fn parse(text: &str) -> Result<Document<String>, String> {
    Document::parse(text.to_owned()).map_err(|error| {
        let before = error
            .span()
            .and_then(|it| text.get(..it.start))
            .unwrap_or_default();
        let line = before.split('\n').count();
        format!(
            "not valid TOML: {} on line {line}; mend it and try again",
            error.message().trim()
        )
    })
}

fn remove_table(text: &mut String, originals: &mut Originals) -> Result<(), String> {
    let document = parse(text)?;
    let entry = document.get(TOML_TABLE).and_then(|it| it.get(NAME));
    let Some(entry) = entry.filter(|it| is_our_table(it)) else {
        return Ok(());
    };
    let sections = entry.as_table().and_then(sections).ok_or_else(|| {
        format!(
            "`{TOML_TABLE}.{NAME}` is written in a form that gdd does not edit; delete it by hand"
        )
    })?;
    let mut original = originals.remove(NAME);
    for (index, section) in sections.into_iter().enumerate().rev() {
        match original.take_if(|_| index == 0) {
            Some(original) => text.replace_range(section, &original),
            None => lines::cut(text, section),
        }
    }
    Ok(())
}

/// Where a table and the tables under it are, in order, each from its header to its last value.
/// `None` for a table that has no header.
fn sections(table: &Table) -> Option<Vec<Range<usize>>> {
    fn collect(table: &Table, found: &mut Vec<Range<usize>>) {
        if let Some(header) = table
            .span()
            .filter(|_| !table.is_implicit() && !table.is_dotted())
        {
            let ends = table
                .get_values()
                .into_iter()
                .filter_map(|(_, value)| value.span());
            found.push(header.start..ends.fold(header.end, |end, it| end.max(it.end)));
        }
        for inner in table.iter().filter_map(|(_, item)| item.as_table()) {
            collect(inner, found);
        }
    }
    let mut found = Vec::new();
    collect(table, &mut found);
    found.sort_by_key(|it| it.start);
    (!table.is_implicit() && !table.is_dotted()).then_some(found)
}

/// One span for sections that have no other table between them.
fn adjoining(text: &str, sections: &[Range<usize>]) -> Option<Range<usize>> {
    let mut gaps = sections
        .windows(2)
        .flat_map(|it| text[it[0].end..it[1].start].lines());
    let whole = sections.first()?.start..sections.last()?.end;
    gaps.all(|line| !line.trim_start().starts_with('['))
        .then_some(whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codex(program: &str) -> ServerEntry {
        ServerEntry {
            program: program.to_owned(),
            format: Format::Codex(BTreeSet::new()),
        }
    }

    #[test]
    fn toml_is_given_back_as_it_was() {
        for original in [
            "",
            "model = 'a' # mine",
            "[mcp_servers.other]\r\ncommand = 'x'\r\n\r\n# the end\r\n",
            "[mcp_servers.gsdreview]\nurl = 'u' # old\n\n[mcp_servers.gsdreview.http_headers]\na = 'b'\n[x]\n",
        ] {
            let (mut text, mut originals) = (original.to_owned(), Originals::new());
            let server = codex(r"C:\Program Files\gdd.exe");
            server.add(&mut text, &mut originals).unwrap();
            let document = parse(&text).unwrap();
            let entry = document[TOML_TABLE][NAME].as_table().unwrap();
            assert_eq!(
                (entry["command"].as_str(), entry.len()),
                (Some(&*server.program), 2)
            );
            server.remove(&mut text, &mut originals).unwrap();
            assert_eq!(text, original);
        }
    }

    #[test]
    fn what_codex_adds_later_is_told_apart() {
        let (mut text, mut originals) = ("a = 1\n".to_owned(), Originals::new());
        codex("/old/gdd").add(&mut text, &mut originals).unwrap();
        text +=
            "env_vars = ['K']\n\n[projects.p]\nb = 2\n\n[mcp_servers.gsdreview.tools.t]\nc = 3\n";
        let moved = text.replace("/old/gdd", "gdd");
        codex("gdd").add(&mut text, &mut originals).unwrap();
        assert_eq!(text, moved);
        codex("gdd").remove(&mut text, &mut originals).unwrap();
        assert_eq!(text, "a = 1\n\n[projects.p]\nb = 2\n");
    }

    #[test]
    fn missing_variables_join_the_users_own() {
        let wanted = BTreeSet::from(["A", "B", "C"].map(str::to_owned));
        for (before, after) in [
            ("['MINE', 'B']", r#"['MINE', 'B',"A","C"]"#),
            (
                "[\n  {name = 'A'}, # one\n]",
                "[\n  {name = 'A'},\"B\",\"C\", # one\n]",
            ),
            ("[]", "[]"),
        ] {
            let table = |list| format!("[mcp_servers.gsdreview]\nenv_vars = {list}\n");
            let mut text = table(before);
            add_variables(&mut text, &wanted).unwrap();
            assert_eq!(text, table(after));
        }
    }

    #[test]
    fn an_inline_table_is_left_to_its_owner() {
        let mut text = "mcp_servers = { other = { command = 'x' } }\n".to_owned();
        let problem = codex("gdd")
            .add(&mut text, &mut Originals::new())
            .unwrap_err();
        assert!(problem.contains("by hand"), "{problem}");
    }
}
