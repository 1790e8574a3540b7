//! Reads a reviewer's answer to a question about its finding.

use super::scan::{Scan, Wanted};
use super::text_field;

const ANSWERS: Wanted = Wanted {
    keys: &["answer"],
    accepts: |value| value["answer"].is_string(),
};

/// The words of an answer, or `None` if there are none. A person reads them and nothing is decided
/// by them, so a reply that is not the JSON that was asked for is taken as it is.
pub fn read_answer(reply: &str) -> Option<String> {
    let scan = Scan::of_reply(reply, ANSWERS);
    let text = match scan.objects.last() {
        Some(object) => text_field(&object.value, &["answer"])?,
        None => reply,
    };
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
