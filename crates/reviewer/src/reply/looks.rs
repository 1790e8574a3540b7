//! Reads a request to see more of the code.

use serde_json::Value;

use super::findings::{line_number, split_path};
use super::scan::{Object, Wanted, quotations};
use super::text_field;
use crate::look::Look;

const LOOKS: Wanted = Wanted {
    keys: &["look"],
    accepts: |value| !looks(value).is_empty(),
};

/// The last request among these objects that was not copied from the untrusted text.
pub(super) fn own_looks(
    objects: &[Object],
    untrusted: &[&str],
) -> Result<Option<Vec<Look>>, String> {
    let mut requests: Vec<_> = objects.iter().map(|object| looks(&object.value)).collect();
    requests.retain(|request| !request.is_empty());
    if requests.is_empty() {
        return Ok(None);
    }
    let quoted: Vec<_> = quotations(untrusted, LOOKS)?.iter().map(looks).collect();
    Ok(requests
        .into_iter()
        .rfind(|request| !quoted.contains(request)))
}

/// What an object's `look` asks for.
pub(super) fn looks(object: &Value) -> Vec<Look> {
    match &object["look"] {
        Value::Array(items) => items.iter().flat_map(item_looks).collect(),
        item @ Value::Object(_) => item_looks(item),
        _ => Vec::new(),
    }
}

fn item_looks(item: &Value) -> Vec<Look> {
    let search = text_field(item, &["search"]);
    let bare = item.as_str().filter(|text| !text.trim().is_empty());
    let mut looks = Vec::new();
    if let Some(place) = bare.or_else(|| text_field(item, &["path", "file"])) {
        let (path, lines) = split_path(place);
        let (first, last) = lines.unzip();
        let from = line_number(&item["from"]).or(first);
        let to = line_number(&item["to"]).or(last.flatten());
        // Beside a search, a path without lines only says where the text is expected.
        if search.is_none() || from.or(to).is_some() {
            let path = path.to_owned();
            looks.push(Look::Lines { path, from, to });
        }
    }
    looks.extend(search.map(|text| Look::Search(text.to_owned())));
    looks
}
