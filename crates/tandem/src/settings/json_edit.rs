//! Splices values into JSON, which may hold comments, and leaves every other byte alone.
//!
//! A container that loses its last value goes too, unless [`Originals`] says that it was there.
//!
//! `jsonc_parser::cst` cannot do this job: it spreads a one-line object over several lines when it
//! adds a member, so taking the member out again does not restore the file.

use std::collections::BTreeMap;
use std::ops::Range;

use gdd_files::TextFormat;
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};
use serde_json::{Value, json};

/// The text that gdd replaced in one file, by place.
pub(crate) type Originals = BTreeMap<String, String>;

/// The value at a path of keys.
pub(crate) fn get(text: &str, path: &[&str]) -> Result<Option<Value>, String> {
    if text.trim().is_empty() {
        return Ok(None);
    }
    let document = Document::parse(text)?;
    let (node, depth) = document.descend(path)?;
    Ok((depth == path.len()).then(|| node.clone().into()))
}

/// Sets the value at a path, and returns the text of the value that it replaced.
pub(crate) fn set(
    text: &mut String,
    path: &[&str],
    value: Value,
    originals: &mut Originals,
) -> Result<Option<String>, String> {
    let is_new = text.trim().is_empty();
    if is_new {
        *text = "{}\n".to_owned();
    }
    let document = Document::parse(text)?;
    let (node, depth) = document.descend(path)?;
    let (found, missing) = path.split_at(depth);
    let Some((key, below)) = missing.split_first() else {
        let old = text[span(node)].to_owned();
        let new = document.layout(&value, document.indent_at(node.start()));
        text.replace_range(span(node), &new);
        return Ok(Some(old));
    };
    if !is_new && document.holds_only(node, 0) {
        originals.insert(pointer(found), text[span(node)].to_owned());
    }
    let value = below.iter().rfold(value, |inner, key| json!({*key: inner}));
    *text = document.with_child(node, Some(key), &value);
    Ok(None)
}

/// Adds an item to the list at a path.
pub(crate) fn push(
    text: &mut String,
    path: &[&str],
    item: &Value,
    originals: &mut Originals,
) -> Result<(), String> {
    if get(text, path)?.is_none() {
        return set(text, path, json!([item]), originals).map(drop);
    }
    let document = Document::parse(text)?;
    let (list, _) = document.descend(path)?;
    if list.as_array().is_none() {
        return Err(format!("`{}` must be a list", path.join(".")));
    }
    if document.holds_only(list, 0) {
        originals.insert(pointer(path), text[span(list)].to_owned());
    }
    *text = document.with_child(list, None, item);
    Ok(())
}

/// Removes the value at a path, or puts back the one in `originals`.
pub(crate) fn unset(
    text: &mut String,
    path: &[&str],
    originals: &mut Originals,
) -> Result<(), String> {
    let document = Document::parse(text)?;
    if let Some(original) = originals.remove(&pointer(path)) {
        let place = span(document.descend(path)?.0);
        text.replace_range(place, &original);
        return Ok(());
    }
    match path.split_last() {
        None if document.has_only_root() => text.clear(),
        None => text.replace_range(span(&document.root), "{}"),
        Some((key, above)) => {
            let members = document.descend(above)?.0.as_object();
            let index = members.and_then(|it| {
                it.properties
                    .iter()
                    .rposition(|it| it.name.as_str() == *key)
            });
            if let Some(index) = index {
                return remove_child(text, above, index, originals);
            }
        }
    }
    Ok(())
}

/// Removes one item or member of the container at a path.
pub(crate) fn remove_child(
    text: &mut String,
    path: &[&str],
    index: usize,
    originals: &mut Originals,
) -> Result<(), String> {
    let document = Document::parse(text)?;
    let (container, _) = document.descend(path)?;
    if document.holds_only(container, 1) {
        return unset(text, path, originals);
    }
    if let Some(child) = children(container).get(index) {
        *text = document.without(child);
    }
    Ok(())
}

/// The key of a path in [`Originals`].
pub(crate) fn pointer(path: &[&str]) -> String {
    format!("/{}", path.join("/"))
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn children(container: &Node) -> Vec<Range<usize>> {
    match container {
        Node::Object(object) => object.properties.iter().map(span).collect(),
        Node::Array(array) => array.elements.iter().map(span).collect(),
        _ => Vec::new(),
    }
}

fn is_comment(token: &Token) -> bool {
    matches!(token, Token::CommentLine(_) | Token::CommentBlock(_))
}

struct Document<'a> {
    text: &'a str,
    line_end: &'static str,
    root: Node<'a>,
    tokens: Vec<TokenAndRange<'a>>,
}

impl<'a> Document<'a> {
    fn parse(text: &'a str) -> Result<Document<'a>, String> {
        let collect = CollectOptions {
            comments: CommentCollectionStrategy::AsTokens,
            tokens: true,
        };
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let parsed = jsonc_parser::parse_to_ast(text, &collect, &options)
            .map_err(|error| format!("not valid JSON: {error}; mend it and try again"))?;
        match parsed.value {
            Some(root @ Node::Object(_)) => Ok(Document {
                text,
                line_end: TextFormat::of(text.as_bytes()).line_end(),
                root,
                tokens: parsed.tokens.unwrap_or_default(),
            }),
            _ => Err("the file must hold a JSON object".to_owned()),
        }
    }

    /// The deepest value on the path, and how many of its keys lead there.
    fn descend(&self, path: &[&str]) -> Result<(&Node<'a>, usize), String> {
        let mut node = &self.root;
        for (depth, key) in path.iter().enumerate() {
            let Node::Object(object) = node else {
                return Err(format!("`{}` must be an object", path[..depth].join(".")));
            };
            // Of two members with one name, the clients read the last.
            match object
                .properties
                .iter()
                .rfind(|it| it.name.as_str() == *key)
            {
                Some(member) => node = &member.value,
                None => return Ok((node, depth)),
            }
        }
        Ok((node, path.len()))
    }

    /// Whether a container holds this many values, and no comment beside them.
    fn holds_only(&self, container: &Node, count: usize) -> bool {
        let mut comments = self.tokens.iter().filter(|it| is_comment(&it.token));
        children(container).len() == count
            && !comments.any(|it| span(container).contains(&it.range.start))
    }

    fn has_only_root(&self) -> bool {
        self.text.trim().len() == span(&self.root).len()
    }

    fn indent_at(&self, offset: usize) -> &'a str {
        let line = self.text[..offset].rsplit('\n').next().unwrap_or_default();
        &line[..line.len() - line.trim_start().len()]
    }

    fn indent_unit(&self) -> &'a str {
        let first = children(&self.root)
            .first()
            .map(|it| self.indent_at(it.start));
        first.filter(|it| !it.is_empty()).unwrap_or("  ")
    }

    /// The value over several lines, in this file's style, for a line with this indent.
    fn layout(&self, value: &Value, indent: &str) -> String {
        let pretty = format!("{value:#}");
        let lines = pretty.lines().map(|line| {
            let words = line.trim_start();
            self.indent_unit().repeat((line.len() - words.len()) / 2) + words
        });
        let separator = format!("{}{indent}", self.line_end);
        lines.collect::<Vec<_>>().join(&separator)
    }

    fn with_child(&self, container: &Node, key: Option<&str>, value: &Value) -> String {
        let mut text = self.text.to_owned();
        let outer = self.indent_at(container.start());
        if self.holds_only(container, 0) {
            let whole = key.map_or_else(|| json!([value]), |key| json!({key: value}));
            text.replace_range(span(container), &self.layout(&whole, outer));
            return text;
        }
        let last = children(container).pop();
        let label = key
            .map(|key| format!("{}: ", json!(key)))
            .unwrap_or_default();
        let mut addition = if self.text[span(container)].contains('\n') {
            let indent = last.as_ref().map_or_else(
                || format!("{outer}{}", self.indent_unit()),
                |last| self.indent_at(last.start).to_owned(),
            );
            let newline = self.line_end;
            format!("{newline}{indent}{label}{}", self.layout(value, &indent))
        } else {
            format!(" {label}{value}")
        };
        let has_comma = last
            .as_ref()
            .is_some_and(|it| self.comma_after(it).is_some());
        addition.extend(has_comma.then_some(','));
        text.insert_str(self.text[..container.end() - 1].trim_end().len(), &addition);
        if let Some(last) = last.filter(|_| !has_comma) {
            text.insert(last.end, ',');
        }
        text
    }

    fn without(&self, child: &Range<usize>) -> String {
        let mut earlier = self
            .tokens
            .iter()
            .rev()
            .filter(|it| it.range.end <= child.start);
        let previous = earlier.clone().next();
        // What follows on the child's line must not be pulled up into a comment.
        let rest = self.text[child.end..].lines().next().unwrap_or_default();
        let is_exposed = previous.is_some_and(|it| matches!(it.token, Token::CommentLine(_)))
            && !rest.trim_matches([',', ' ', '\t']).is_empty();
        let start = match is_exposed {
            true => child.start,
            false => self.text[..child.start].trim_end().len(),
        };
        let mut text = self.text.to_owned();
        let comma_after = self.comma_after(child);
        if let Some(comma) = comma_after {
            text.remove(comma);
        }
        text.replace_range(start..child.end, "");
        if comma_after.is_none()
            && let Some(comma) = earlier.find(|it| !is_comment(&it.token))
            && comma.token == Token::Comma
        {
            text.remove(comma.range.start);
        }
        text
    }

    fn comma_after(&self, child: &Range<usize>) -> Option<usize> {
        let mut later = self.tokens.iter().filter(|it| it.range.start >= child.end);
        let next = later.find(|it| !is_comment(&it.token))?;
        (next.token == Token::Comma).then_some(next.range.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Containers with every kind of filling that people write.
    fn fillings(open: char, child: &str, close: char) -> Vec<String> {
        let gaps = ["", " ", "\n\t", "\r\n", " // é, \n", "/* , */"];
        let mut all = Vec::new();
        for inner in [
            "",
            child,
            &format!("{child},"),
            &format!("{child} , {child}"),
        ] {
            for (before, after) in gaps.iter().flat_map(|a| gaps.map(|b| (a, b))) {
                all.push(format!("{open}{before}{inner}{after}{close}"));
            }
        }
        all
    }

    #[test]
    fn a_member_comes_and_goes_without_a_trace() {
        let objects = fillings('{', r#""x": {"y": 1.50}"#, '}');
        let nested = objects.iter().map(|it| format!("// top\n{{\"a\": {it}}}"));
        for original in nested.chain(objects.iter().cloned()) {
            let (mut text, mut originals) = (original.clone(), Originals::new());
            let value = json!({"k": ["v"]});
            set(&mut text, &["a", "b"], value.clone(), &mut originals).unwrap();
            assert_eq!(get(&text, &["a", "b"]), Ok(Some(value)), "{text}");
            unset(&mut text, &["a", "b"], &mut originals).unwrap();
            assert_eq!((text, originals.len()), (original, 0));
        }
    }

    #[test]
    fn an_item_comes_and_goes_without_a_trace() {
        for list in fillings('[', "\"x\"", ']') {
            let original = format!("{{\"a\": {list}}}\n");
            let (mut text, mut originals) = (original.clone(), Originals::new());
            push(&mut text, &["a"], &json!("new"), &mut originals).unwrap();
            let items = get(&text, &["a"]).unwrap().unwrap();
            let items = items.as_array().unwrap();
            assert_eq!(items.last().unwrap(), "new", "{text}");
            remove_child(&mut text, &["a"], items.len() - 1, &mut originals).unwrap();
            assert_eq!(text, original);
        }
    }

    #[test]
    fn an_addition_follows_the_files_style() {
        let mut text = "{\r\n\t\"x\": 1 // one\r\n}\r\n".to_owned();
        set(&mut text, &["a", "b"], json!(2), &mut Originals::new()).unwrap();
        assert_eq!(
            text,
            "{\r\n\t\"x\": 1, // one\r\n\t\"a\": {\r\n\t\t\"b\": 2\r\n\t}\r\n}\r\n"
        );
    }

    #[test]
    fn a_neighbour_on_the_same_line_stays_out_of_a_comment() {
        let mut text = "{ // note\n\"a\": 1, \"b\": 2\n}".to_owned();
        unset(&mut text, &["a"], &mut Originals::new()).unwrap();
        assert_eq!(get(&text, &[]), Ok(Some(json!({"b": 2}))));
    }
}
