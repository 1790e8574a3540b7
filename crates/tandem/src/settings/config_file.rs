use std::collections::HashSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gdd_files::screen::is_misspelling;
use jsonc_parser::ast;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;

/// A JSON settings file, read once. A missing or blank file has no settings.
///
/// Other tools keep their keys in the same files, so unknown keys are let be. A setting is an
/// error if it is given twice or misspelt, since it would otherwise be ignored without a word.
#[derive(Debug, Clone)]
pub struct ConfigFile {
    path: PathBuf,
    root: Value,
    /// The dotted keys that their object has more than once.
    repeated: Vec<String>,
}

impl ConfigFile {
    /// Reads the file. One that does not parse is an error that names the line.
    pub fn load(path: &Path) -> Result<ConfigFile, Error> {
        let text = gdd_files::read_text(path)
            .map_err(Error::io(path))?
            .unwrap_or_default();
        ConfigFile::parse(path, &text)
    }

    /// Reads settings that are not on disk. Errors call them `path`.
    pub(crate) fn parse(path: &Path, text: &str) -> Result<ConfigFile, Error> {
        let mut file = ConfigFile {
            path: path.to_owned(),
            root: Value::Object(Map::new()),
            repeated: Vec::new(),
        };
        if !text.trim().is_empty() {
            file.root = serde_json::from_str(text)
                .map_err(|error| file.fault(format!("not valid JSON: {error}")))?;
        }
        if !file.root.is_object() {
            return Err(file.fault("line 1 must open a JSON object".to_owned()));
        }
        // Only this parser keeps both values of a repeated key.
        let tree = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        if let Some(root) = tree.ok().and_then(|tree| tree.value) {
            find_repeated(&root, "", &mut file.repeated);
        }
        Ok(file)
    }

    /// Where the file is, or would be.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The value at a dotted key such as `review.max_rounds`; `None` if it is absent or null.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let mut value = &self.root;
        let mut start = 0;
        for part in key.split('.') {
            value = match value {
                Value::Object(table) => {
                    self.check_spelling(table, key, start..start + part.len())?;
                    start += part.len() + 1;
                    table.get(part).unwrap_or(&Value::Null)
                }
                Value::Null => break,
                other => {
                    return Err(self.fault(format!("`{key}`: expected an object, found {other}")));
                }
            };
        }
        serde::Deserialize::deserialize(value)
            .map_err(|error| self.fault(format!("`{key}`: {error}")))
    }

    /// Refuses a table in which `key[part]` is written in a way that would not be read.
    fn check_spelling(
        &self,
        table: &Map<String, Value>,
        key: &str,
        part: Range<usize>,
    ) -> Result<(), Error> {
        let (so_far, rest, name) = (&key[..part.end], &key[part.start..], &key[part]);
        if self.repeated.iter().any(|it| it == so_far) {
            return Err(self.given_twice(so_far));
        }
        for found in table.keys() {
            if is_misspelling(found, name) {
                return Err(self.fault(format!("`{found}` must be spelt `{name}`")));
            }
            if rest != name && (found == rest || is_misspelling(found, rest)) {
                let nested = (rest.rsplit('.')).fold("…".to_owned(), |inner, outer| {
                    format!("{{\"{outer}\": {inner}}}")
                });
                return Err(self.fault(format!("`{found}` must be nested, as in {nested}")));
            }
        }
        Ok(())
    }

    fn given_twice(&self, key: &str) -> Error {
        self.fault(format!("`{key}` is given twice; join the two into one"))
    }

    /// The whole file as one value.
    pub(crate) fn whole<T: DeserializeOwned>(&self) -> Result<T, Error> {
        if let Some(key) = self.repeated.first() {
            return Err(self.given_twice(key));
        }
        serde::Deserialize::deserialize(&self.root).map_err(|error| self.fault(error.to_string()))
    }

    /// Whether the two hold the same settings, however they are laid out.
    pub(crate) fn says_the_same_as(&self, other: &ConfigFile) -> bool {
        self.root == other.root
    }

    pub(crate) fn fault(&self, problem: String) -> Error {
        Error::Config {
            path: self.path.clone(),
            problem,
        }
    }
}

fn find_repeated(value: &ast::Value, prefix: &str, repeated: &mut Vec<String>) {
    let mut seen = HashSet::new();
    for member in value.as_object().iter().flat_map(|it| &it.properties) {
        let key = format!("{prefix}{}", member.name.as_str());
        find_repeated(&member.value, &format!("{key}."), repeated);
        if !seen.insert(member.name.as_str()) {
            repeated.push(key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<ConfigFile, Error> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("config.json");
        std::fs::write(&path, text).unwrap();
        ConfigFile::load(&path)
    }

    #[test]
    fn reads_nested_keys_from_a_file_saved_on_windows() {
        let file = load("\u{feff}\r\n{\"review\": {\"max_rounds\": 2, \"by\": null}}\r\n").unwrap();
        assert_eq!(file.get::<u32>("review.max_rounds").unwrap(), Some(2));
        assert_eq!(file.get::<String>("review.by").unwrap(), None);
        assert_eq!(file.get::<u32>("absent.key").unwrap(), None);
        assert_eq!(load(" \n").unwrap().get::<u32>("a").unwrap(), None);
    }

    #[test]
    fn faults_name_the_line_or_the_key() {
        let broken = load("{\n\"a\": 1,\n}").unwrap_err().to_string();
        assert!(
            broken.contains("config.json") && broken.contains("line 3"),
            "{broken}"
        );
        let mistyped = load(r#"{"a": {"b": "x"}}"#)
            .unwrap()
            .get::<u32>("a.b")
            .unwrap_err();
        assert!(
            mistyped.to_string().contains("`a.b`: invalid type"),
            "{mistyped}"
        );
    }
}
