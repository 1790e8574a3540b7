//! The YAML between a file's two `---` lines: reading it, a card's rules, and edits in place.

use std::ops::Range;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::Target;
use crate::markdown::{self, spliced};
use crate::printable_json::printable_json;

pub(crate) type Fields = Map<String, Value>;

/// Where the YAML is, and where the body starts. `None` if there is no frontmatter.
pub(crate) fn locate(text: &str) -> Option<(Range<usize>, usize)> {
    let (yaml, body) = gdd_files::split_front_matter(text)?;
    Some((yaml, body?))
}

/// Parses the YAML at `range`. A fault names its line in the whole text.
pub(crate) fn read(text: &str, range: Range<usize>) -> Result<Fields, String> {
    let lines_above = "\n".repeat(text[..range.start].matches('\n').count());
    parse(&(lines_above + &text[range]))
}

fn parse(yaml: &str) -> Result<Fields, String> {
    if gdd_files::screen::is_costly_yaml(yaml) {
        return Err("the frontmatter must be flat, with no aliases or deep nesting".to_owned());
    }
    let value: yaml_serde::Value = yaml_serde::from_str(yaml)
        .map_err(|error| format!("the frontmatter is not YAML: {error}"))?;
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Fields::new()),
        _ => Err("the frontmatter must be `key: value` lines".to_owned()),
    }
}

/// The rules that a card's fields break.
pub(crate) fn problems(fields: &Fields, target: Target) -> Vec<String> {
    let text = |key: &str| fields.get(key).and_then(scalar);
    let absent = |key: &str| fields.get(key).is_none_or(Value::is_null);
    let list = |key: &str| {
        absent(key)
            || fields[key]
                .as_array()
                .is_some_and(|items| items.iter().all(|item| scalar(item).is_some()))
    };
    let title_fits = |title: String| (1..=200).contains(&title.chars().count());
    let id_fits = |id: String| (2..=128).contains(&id.len()) && markdown::slug(&id) == id;
    let a_time = "a UTC time such as \"2026-03-01T08:00:00Z\"";
    [
        (
            "id",
            text("id").is_some_and(id_fits),
            "2 to 128 lowercase letters and digits, joined by single hyphens",
        ),
        (
            "type",
            text("type").as_deref() == Some("peer-card"),
            "peer-card",
        ),
        (
            "target",
            text("target").as_deref() == Some(target.as_str()),
            target.as_str(),
        ),
        ("created", time(fields, "created").is_some(), a_time),
        ("updated", time(fields, "updated").is_some(), a_time),
        (
            "source_sessions",
            list("source_sessions"),
            "a list of strings",
        ),
        (
            "title",
            absent("title") || text("title").is_some_and(title_fits),
            "1 to 200 characters",
        ),
        ("tags", list("tags"), "a list of strings"),
    ]
    .into_iter()
    .filter(|(_, holds, _)| !holds)
    .map(|(key, _, wanted)| format!("`{key}` must be {wanted}"))
    .collect()
}

/// A value as text. People do not quote a tag or a title that happens to be a number.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// A field of the form `YYYY-MM-DDTHH:MM:SS`, up to three decimals, `Z`.
pub(crate) fn time(fields: &Fields, key: &str) -> Option<Timestamp> {
    let text = fields.get(key)?.as_str()?;
    let shape = text.replace(|c: char| c.is_ascii_digit(), "0");
    let decimals = shape
        .strip_prefix("0000-00-00T00:00:00")?
        .strip_suffix('Z')?;
    ["", ".0", ".00", ".000"]
        .contains(&decimals)
        .then(|| text.parse().ok())?
}

/// `["a", "b"]`
pub(crate) fn inline_list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    format!(
        "[{}]",
        items.into_iter().map(quoted).collect::<Vec<_>>().join(", ")
    )
}

pub(crate) fn quoted(text: &str) -> String {
    printable_json(&text.into())
}

/// Everything above a new card's body.
pub(crate) fn for_new_card(target: Target, now: Timestamp, session: Option<&str>) -> String {
    let (now, sessions) = (crate::stamp(now), inline_list(session));
    format!(
        "---\nid: {target}-card\ntype: peer-card\ntarget: {target}\ncreated: \"{now}\"\n\
         updated: \"{now}\"\nsource_sessions: {sessions}\n---\n"
    )
}

/// The YAML with a new `updated` value. `None` if it is written in a form that cannot be edited.
pub(crate) fn with_updated(yaml: &str, now: Timestamp) -> Option<String> {
    let mut wanted = parse(yaml).ok()?;
    let now = crate::stamp(now);
    let old = wanted.insert("updated".into(), now.as_str().into())?;
    let old = old.as_str()?;
    let entry = value_of(yaml, "updated")?;
    let edits = [format!("\"{old}\""), format!("'{old}'"), old.to_owned()]
        .into_iter()
        .filter_map(|form| {
            let start = entry.start + yaml[entry.clone()].find(&form)?;
            Some((start..start + form.len(), quoted(&now)))
        });
    first_that_gives(yaml, edits, &wanted)
}

/// The YAML with `session` in `source_sessions`, whichever way that list is written.
pub(crate) fn with_session(yaml: &str, session: &str, line_end: &str) -> Option<String> {
    const KEY: &str = "source_sessions";
    let mut wanted = parse(yaml).ok()?;
    let mut sessions = wanted
        .get(KEY)
        .and_then(Value::as_array)
        .cloned()
        .unwrap_or_default();
    if sessions
        .iter()
        .any(|known| scalar(known).as_deref() == Some(session))
    {
        return Some(yaml.to_owned());
    }
    sessions.push(session.into());
    wanted.insert(KEY.into(), sessions.into());

    let (item, list) = (quoted(session), inline_list([session]));
    let Some(entry) = value_of(yaml, KEY) else {
        return Some(format!("{yaml}{KEY}: {list}{line_end}"));
    };
    let value = &yaml[entry.clone()];
    let mut edits = Vec::new();
    let mut insert =
        |at: usize, text: String| edits.push((entry.start + at..entry.start + at, text));
    // A comment after the list may hold brackets too.
    for (bracket, _) in value.rmatch_indices(']').take(8) {
        insert(bracket, format!(", {item}"));
        insert(bracket, item.clone());
    }
    if let Some(last) = markdown::lines(value)
        .filter(|line| line.text.trim_start().starts_with("- "))
        .last()
    {
        let indent = &last.text[..last.text.len() - last.text.trim_start().len()];
        insert(last.end(), format!("{line_end}{indent}- {item}"));
    }
    insert(0, format!(" {list}"));
    for null in ["null", "~"] {
        edits.extend(value.find(null).map(|at| {
            (
                entry.start + at..entry.start + at + null.len(),
                list.clone(),
            )
        }));
    }
    first_that_gives(yaml, edits, &wanted)
}

/// From the colon after a top-level key to the next top-level key.
fn value_of(yaml: &str, key: &str) -> Option<Range<usize>> {
    let mut lines = markdown::lines(yaml);
    let start = lines.find_map(|line| {
        let (name, _) = line.text.split_once(':')?;
        (name.trim_end().trim_matches(['"', '\'']) == key).then_some(line.start + name.len() + 1)
    })?;
    let next = lines.find(|line| line.text.starts_with(|c: char| !" \t-#]".contains(c)));
    Some(start..next.map_or(yaml.len(), |line| line.start))
}

/// Editing text keeps comments and layout, and parsing the result shows that an edit was right.
fn first_that_gives(
    yaml: &str,
    edits: impl IntoIterator<Item = (Range<usize>, String)>,
    wanted: &Fields,
) -> Option<String> {
    edits
        .into_iter()
        .map(|edit| spliced(yaml, [edit]))
        .find(|edited| parse(edited).is_ok_and(|fields| fields == *wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_session_joins_a_list_in_any_style() {
        for (before, after) in [
            ("id: x\n", "id: x\nsource_sessions: [\"s\"]\n"),
            (
                "source_sessions: []\nz: 1\n",
                "source_sessions: [\"s\"]\nz: 1\n",
            ),
            (
                "source_sessions: [a] # [old]\n",
                "source_sessions: [a, \"s\"] # [old]\n",
            ),
            (
                "source_sessions:\n  - a # one\n# two\nz: 1\n",
                "source_sessions:\n  - a # one\n  - \"s\"\n# two\nz: 1\n",
            ),
            (
                "source_sessions:\n- a\n",
                "source_sessions:\n- a\n- \"s\"\n",
            ),
            (
                "source_sessions: # none yet\n",
                "source_sessions: [\"s\"] # none yet\n",
            ),
            ("source_sessions: null\n", "source_sessions: [\"s\"]\n"),
            ("source_sessions: [s]\n", "source_sessions: [s]\n"),
        ] {
            assert_eq!(with_session(before, "s", "\n").as_deref(), Some(after));
        }
    }

    #[test]
    fn only_the_value_of_updated_changes() {
        let old = "2026-03-01T08:00:00Z";
        let now = "2026-04-01T00:00:00Z".parse().unwrap();
        for value in [old.to_owned(), format!("'{old}'"), format!("\"{old}\"")] {
            assert_eq!(
                with_updated(&format!("created: {old}\nupdated:  {value} # mine\n"), now).unwrap(),
                format!("created: {old}\nupdated:  \"2026-04-01T00:00:00.000Z\" # mine\n")
            );
        }
    }

    #[test]
    fn any_text_survives_quoting() {
        let text = "a, \"b\" \\ \n \u{7f}\u{85}\u{2028} 潮";
        assert_eq!(
            parse(&format!("key: {}", quoted(text))).unwrap()["key"],
            text
        );
    }
}
