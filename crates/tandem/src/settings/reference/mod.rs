//! Every setting, as a page of the manual and as JSON Schemas.

mod keys;

use serde_json::{Value, json};

use crate::council::settings::{USERS_OWN, variable_of};

/// Stands in a key for any name that the user chooses.
const ANY: &str = "NAME";

/// A file that gdd reads settings from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum SettingsFile {
    /// `.planning/config.json`.
    Planning,
    /// `.design/config.json`.
    Design,
    /// `.design/budget.json`.
    Routing,
    /// The user's `gdd/config.json`.
    User,
}

/// A dotted key, its values, its default as JSON (empty if it has none), and its meaning.
type Row = (&'static str, Kind, &'static str, &'static str);

#[derive(Debug, Clone, Copy)]
enum Kind {
    Boolean,
    /// A boolean that may also be written as 0 or 1.
    Switch,
    Text,
    Texts,
    TextOrTexts,
    OneOf(&'static [&'static str]),
    /// The least, and perhaps the most.
    Integer(u32, Option<u32>),
    Number(u32, Option<u32>),
}

struct Setting {
    key: String,
    kind: Kind,
    default: Option<Value>,
    meaning: String,
}

impl SettingsFile {
    /// The reference of all the files, in Markdown.
    pub fn reference() -> String {
        use SettingsFile::{Design, Planning, Routing, User};
        let mut page = include_str!("introduction.md").to_owned();
        let shared = |setting: &Setting| Design.settings().iter().any(|own| own.key == setting.key);
        for file in [Planning, Design, Routing, User] {
            let (title, place) = file.heading();
            page += &format!("\n## {title}\n\n{place}\n\n");
            page += "| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
            let settings = file.settings();
            let settings = settings.iter();
            page.extend((settings.filter(|own| file != User || !shared(own))).map(Setting::row));
        }
        page
    }

    /// A JSON Schema for editors. It allows other keys, since other tools share these files.
    pub fn schema(self) -> Value {
        let mut schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": format!("gdd: {}", self.heading().0),
        });
        for setting in self.settings() {
            let leaf = setting.key.split('.').fold(&mut schema, |table, part| {
                table["type"] = "object".into();
                match part {
                    ANY => &mut table["additionalProperties"],
                    _ => &mut table["properties"][part],
                }
            });
            *leaf = setting.schema();
        }
        schema
    }

    fn heading(self) -> (&'static str, &'static str) {
        match self {
            SettingsFile::Planning => ("Reviews and the gate", "In `.planning/config.json`."),
            SettingsFile::Design => ("Peers and the council", "In `.design/config.json`."),
            SettingsFile::Routing => ("Routing", "In `.design/budget.json`."),
            SettingsFile::User => (
                "Your own file",
                "In `gdd/config.json` in your config folder. It also takes the `synod` keys above, \
                 which a project's file overrides.",
            ),
        }
    }

    fn settings(self) -> Vec<Setting> {
        let tables: &[&[Row]] = match self {
            SettingsFile::Planning => &[keys::PLANNING, keys::BUDGET],
            SettingsFile::Design => &[keys::DESIGN],
            SettingsFile::Routing => &[keys::ROUTING],
            SettingsFile::User => &[keys::USER, keys::BUDGET],
        };
        let mut settings: Vec<Setting> = tables.concat().into_iter().map(Setting::new).collect();
        let council = keys::COUNCIL.iter().filter(|(key, ..)| match self {
            SettingsFile::Design => !USERS_OWN.contains(key),
            file => file == SettingsFile::User,
        });
        settings.extend(council.map(Setting::of_council));
        settings
    }
}

impl Setting {
    fn new((key, kind, default, meaning): Row) -> Setting {
        Setting {
            key: key.to_owned(),
            kind,
            default: default.parse().ok(),
            meaning: meaning.to_owned(),
        }
    }

    /// The council states its own defaults and variables.
    fn of_council(&(key, kind, meaning): &(&str, Kind, &str)) -> Setting {
        let defaults = serde_json::to_value(gdd_synod::Settings::default()).unwrap_or_default();
        let variable = variable_of(key).map(|name| format!(" `{name}` overrides it."));
        Setting {
            key: format!("synod.{key}"),
            kind,
            default: defaults.get(key).filter(|value| !value.is_null()).cloned(),
            meaning: meaning.to_owned() + &variable.unwrap_or_default(),
        }
    }

    fn row(&self) -> String {
        let range = |noun: &str, least: u32, most: Option<u32>| match most {
            Some(most) => format!("{noun}, {least} to {most}"),
            None => format!("{noun}, from {least}"),
        };
        let values = match self.kind {
            Kind::Boolean | Kind::Switch => "true or false".to_owned(),
            Kind::Text => "text".to_owned(),
            Kind::Texts => "list".to_owned(),
            Kind::TextOrTexts => "text or list".to_owned(),
            Kind::OneOf(words) => format!("`{}`", words.join("`, `")),
            Kind::Integer(least, most) => range("integer", least, most),
            Kind::Number(least, most) => range("number", least, most),
        };
        let default = self.default.as_ref().map(|value| format!("`{value}`"));
        let (key, meaning) = (&self.key, &self.meaning);
        let default = default.unwrap_or_default();
        format!("| `{key}` | {values} | {default} | {meaning} |\n")
    }

    fn schema(&self) -> Value {
        let range = |kind: &str, least: u32, most: Option<u32>| {
            let mut schema = json!({"type": kind, "minimum": least});
            most.inspect(|most| schema["maximum"] = json!(most));
            schema
        };
        let mut schema = match self.kind {
            Kind::Boolean => json!({"type": "boolean"}),
            Kind::Switch => json!({"enum": [true, false, 0, 1]}),
            Kind::Text => json!({"type": "string"}),
            Kind::Texts => json!({"type": "array", "items": {"type": "string"}}),
            Kind::TextOrTexts => json!({"type": ["string", "array"], "items": {"type": "string"}}),
            Kind::OneOf(words) => json!({"enum": words}),
            Kind::Integer(least, most) => range("integer", least, most),
            Kind::Number(least, most) => range("number", least, most),
        };
        schema["description"] = self.meaning.as_str().into();
        if let Some(default) = &self.default {
            schema["default"] = default.clone();
        }
        schema
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::{Project, ReviewSettings};

    fn keys(file: SettingsFile) -> Vec<String> {
        let settings = file.settings().into_iter();
        settings.map(|setting| setting.key).collect()
    }

    #[test]
    fn every_key_that_is_read_is_listed() {
        let listed = keys(SettingsFile::Planning);
        let read = regex_lite::Regex::new(r#""((?:review|reviewer_pool)\.[a-z_.]+)""#).unwrap();
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/settings");
        for name in ["gate.rs", "planning.rs", "review.rs"] {
            let source = std::fs::read_to_string(folder.join(name)).unwrap();
            assert!(read.is_match(&source));
            for found in read.captures_iter(&source) {
                assert!(listed.contains(&found[1].to_owned()), "{}", &found[1]);
            }
        }
        let listed = keys(SettingsFile::User);
        for (key, _) in gdd_synod::Settings::default().entries() {
            assert!(listed.contains(&format!("synod.{key}")), "{key}");
        }
    }

    #[test]
    fn stating_the_defaults_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (project, file) = (Project::at(folder.path()).unwrap(), folder.path().join("c"));
        let resolved = |settings: &Value| {
            std::fs::write(&file, settings.to_string()).unwrap();
            let text = format!("{:?}", ReviewSettings::load(&project, Some(&file)).unwrap());
            text.split_once(", path: ").unwrap().0.to_owned()
        };
        let mut stated = json!({});
        for setting in SettingsFile::Planning.settings() {
            let parts = setting.key.split('.');
            *parts.fold(&mut stated, |table, part| &mut table[part]) = json!(setting.default);
        }
        assert_eq!(resolved(&stated), resolved(&json!({"reviewer_pool": {}})));
    }
}
