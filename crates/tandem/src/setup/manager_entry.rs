//! gdd's entry in a hook manager's configuration, which has the manager run a script of gdd's.
//!
//! The script is in the git folder, so the entry names no path of one machine, and does nothing in
//! a clone where `gdd init --hook` was not run.

use std::path::Path;

use serde_json::{Value, json};

use super::lines::{self, Block};
use crate::settings::json_edit::{self, Originals};

/// The script that lefthook's hooks read, as a word of the shell.
pub(super) const LEFTHOOK_SCRIPT: &str = r#""$(git rev-parse --git-common-dir)/gdd/lefthook.sh""#;

const PRE_COMMIT_ID: &str = "gdd-gate";
const PRE_COMMIT_COMMAND: &str = r#"sh -c 'gate="$(git rev-parse --git-common-dir)/gdd/pre-commit.sh"; [ ! -f "$gate" ] || . "$gate"'"#;

/// The stages of a commit and of a merge, as pre-commit names them from 3.2 on, and before that.
pub(super) const STAGES: [&str; 2] = ["pre-commit", "pre-merge-commit"];
pub(super) const OLD_STAGES: [&str; 2] = ["commit", "merge-commit"];

const NAME: &str = "gate";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Yaml,
    Json,
    Toml,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum ManagerEntry {
    /// lefthook's `rc`. A job would not do: jobs may run at once, are skipped when files are only
    /// deleted, and can end before the fixed files are staged.
    Lefthook(Format),
    /// The last of pre-commit's hooks, for these stages.
    PreCommit([&'static str; 2]),
}

impl Format {
    pub(super) fn of(path: &Path, text: &str) -> Format {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("toml") => Format::Toml,
            Some("json" | "jsonc") => Format::Json,
            _ if serde_json::from_str::<Value>(text).is_ok() => Format::Json,
            _ => Format::Yaml,
        }
    }

    /// The `rc` of one of lefthook's files.
    pub(super) fn rc(self, text: &str) -> Result<Option<String>, String> {
        let rc = match self {
            Format::Yaml => parse_yaml(text)?["rc"].as_str().map(str::to_owned),
            Format::Json => {
                json_edit::get(text, &["rc"])?.and_then(|rc| Some(rc.as_str()?.to_owned()))
            }
            Format::Toml => {
                let document = toml_edit::Document::parse(text);
                let document = document.map_err(|error| format!("not valid TOML: {error}"))?;
                document
                    .get("rc")
                    .and_then(|rc| Some(rc.as_str()?.to_owned()))
            }
        };
        Ok(rc.filter(|rc| !rc.is_empty()))
    }
}

impl ManagerEntry {
    pub(super) fn add(self, text: &mut String, originals: &mut Originals) -> Result<(), String> {
        match self {
            ManagerEntry::Lefthook(format) => add_rc(format, text, originals),
            ManagerEntry::PreCommit(stages) => add_last_hook(stages, text),
        }
    }

    pub(super) fn remove(self, text: &mut String, originals: &mut Originals) -> Result<(), String> {
        match self {
            ManagerEntry::Lefthook(Format::Json) => match Format::Json.rc(text)?.as_deref() {
                Some(LEFTHOOK_SCRIPT) => json_edit::unset(text, &["rc"], originals),
                _ => Ok(()),
            },
            ManagerEntry::Lefthook(_) => Block::comment(NAME, "", String::new()).remove(text),
            ManagerEntry::PreCommit(_) => remove_hook(text),
        }
    }
}

fn add_rc(format: Format, text: &mut String, originals: &mut Originals) -> Result<(), String> {
    if format.rc(text)?.as_deref() == Some(LEFTHOOK_SCRIPT) {
        return Ok(());
    }
    match format {
        Format::Yaml => Block::comment(NAME, "", format!("rc: '{LEFTHOOK_SCRIPT}'")).add(text)?,
        // In TOML, only a key above every table belongs to none.
        Format::Toml => Block::script(NAME, format!("rc = '{LEFTHOOK_SCRIPT}'")).add(text)?,
        Format::Json => drop(json_edit::set(
            text,
            &["rc"],
            LEFTHOOK_SCRIPT.into(),
            originals,
        )?),
    }
    match format.rc(text) {
        Ok(Some(rc)) if rc == LEFTHOOK_SCRIPT => Ok(()),
        _ => Err(format!(
            "gdd cannot add a key to this layout; set `rc` to '{LEFTHOOK_SCRIPT}' yourself"
        )),
    }
}

/// Whether a configuration of pre-commit has the gate after all its other hooks.
pub(super) fn ends_with_gate(text: &str) -> bool {
    parse_yaml(text).is_ok_and(|config| {
        let last_of = |list: &Value| list.as_array().and_then(|list| list.last()).cloned();
        let hook = last_of(&config["repos"]).and_then(|repo| last_of(&repo["hooks"]));
        hook.is_some_and(|hook| hook["id"] == PRE_COMMIT_ID && hook["entry"] == PRE_COMMIT_COMMAND)
    })
}

fn local_repository(stages: [&str; 2]) -> Value {
    json!({"repo": "local", "hooks": [{
        "id": PRE_COMMIT_ID, "name": "gdd gate", "entry": PRE_COMMIT_COMMAND, "language": "system",
        "always_run": true, "pass_filenames": false, "stages": stages,
    }]})
}

/// Tries each place where the list could end, and keeps the one that a YAML parser agrees with.
fn add_last_hook(stages: [&str; 2], text: &mut String) -> Result<(), String> {
    if ends_with_gate(text) {
        return Ok(());
    }
    remove_hook(text)?;
    let mut wanted = parse_yaml(text)?;
    let repos = wanted.get_mut("repos").and_then(Value::as_array_mut);
    let repos = repos.ok_or("it has no list of `repos`; `pre-commit migrate-config` makes one")?;
    let entry = local_repository(stages);
    repos.push(entry.clone());

    let on_one_line = text.rmatch_indices(']').flat_map(|(end, _)| {
        let (before, after) = text.split_at(end);
        [", ", ""].map(|comma| format!("{before}{comma}{entry}{after}"))
    });
    let edited = with_block_item(text, stages)
        .into_iter()
        .chain(on_one_line)
        .find(|edited| parse_yaml(edited).is_ok_and(|found| found == wanted));
    *text = edited.ok_or_else(|| {
        format!("gdd cannot add a hook to this layout; end `repos` with {entry} yourself")
    })?;
    Ok(())
}

/// The text with gdd's item after each top-level key's last line in turn.
fn with_block_item(text: &str, [commit, merge]: [&str; 2]) -> Vec<String> {
    let is_content = |line: &str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let content: Vec<_> = lines::spans(text)
        .filter(|(_, line)| is_content(line))
        .collect();
    let from_repos = content
        .iter()
        .skip_while(|(_, line)| !line.starts_with("repos"));
    let mut leads = from_repos.filter_map(|(_, line)| Some(line.split_once('-')?.0));
    let indent = leads
        .find(|lead| lead.trim().is_empty())
        .unwrap_or_default();
    let item = format!(
        "- repo: local
  hooks:
    - id: {PRE_COMMIT_ID}
      name: gdd gate
      entry: {PRE_COMMIT_COMMAND}
      language: system
      always_run: true
      pass_filenames: false
      stages: [{commit}, {merge}]"
    );
    let block = Block::comment(NAME, indent, item);
    let starts_key = |line: &str| !line.starts_with([' ', '-']);
    let is_last = |index: &usize| {
        content
            .get(index + 1)
            .is_none_or(|(_, next)| starts_key(next))
    };
    let ends = (0..content.len())
        .filter(is_last)
        .map(|index| content[index].0.end);
    ends.map(|end| block.inserted(text, end)).collect()
}

fn remove_hook(text: &mut String) -> Result<(), String> {
    for entry in [STAGES, OLD_STAGES].map(local_repository) {
        for comma in [", ", ""] {
            *text = text.replace(&format!("{comma}{entry}"), "");
        }
    }
    Block::comment(NAME, "", String::new()).remove(text)
}

fn parse_yaml(text: &str) -> Result<Value, String> {
    yaml_serde::from_str(text).map_err(|error| format!("not valid YAML: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds the entry twice and removes it, and returns the text as it was in between.
    fn round_trip(entry: ManagerEntry, original: &str) -> String {
        let (mut text, mut originals) = (original.to_owned(), Originals::new());
        entry.add(&mut text, &mut originals).unwrap();
        let once = text.clone();
        entry.add(&mut text, &mut originals).unwrap();
        assert_eq!(text, once);
        entry.remove(&mut text, &mut originals).unwrap();
        assert_eq!(text, original);
        once
    }

    #[test]
    fn the_gate_becomes_the_last_hook_in_any_layout() {
        for original in [
            "repos:\n- repo: meta\n  hooks:\n  - id: identity\n",
            "---\nci:\n  skip:\n  - a\nrepos:\n    # é\n    -   repo: meta\n        hooks: []\n\n# Last.\nfail_fast: true",
            "repos:\r\n  - repo: meta\r\n    hooks: [{id: identity}]\r\n...\r\n",
            "repos: []\n",
            r#"{"repos": [{"repo": "meta", "hooks": []}], "default_stages": ["manual"]}"#,
        ] {
            let added = round_trip(ManagerEntry::PreCommit(STAGES), original);
            assert!(ends_with_gate(&added), "{added}");
            let crlf = added.matches("\r\n").count();
            assert!(crlf == 0 || crlf == added.matches('\n').count());
        }
    }

    #[test]
    fn the_gate_moves_behind_a_hook_that_was_added_after_it() {
        let entry = ManagerEntry::PreCommit(STAGES);
        let (first, later) = ("repos:\n- repo: a\n", "- repo: b\n");
        let mut text = round_trip(entry, first) + later;
        assert!(!ends_with_gate(&text));
        entry.add(&mut text, &mut Originals::new()).unwrap();
        assert_eq!(text, round_trip(entry, &format!("{first}{later}")));
    }

    #[test]
    fn lefthook_gets_an_rc_in_each_of_its_formats() {
        for (name, original) in [
            ("lefthook.yml", "# Only an example.\n"),
            ("lefthook.yml", "pre-commit:\r\n  parallel: true"),
            ("lefthook.yml", r#"{"pre-commit": {}}"#),
            ("lefthook.toml", "[pre-commit]\nparallel = true\n"),
            ("lefthook.jsonc", "{\n  // Ours.\n  \"pre-commit\": {}\n}\n"),
        ] {
            let format = Format::of(Path::new(name), original);
            let added = round_trip(ManagerEntry::Lefthook(format), original);
            assert_eq!(format.rc(&added).unwrap().unwrap(), LEFTHOOK_SCRIPT);
        }
    }
}
