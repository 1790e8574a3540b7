//! The hidden line by which a later run knows what has been posted.
//!
//! Each body starts with one line, `<!-- gdd JSON -->`, where the JSON is a [`Marker`] and all of
//! its names are digests. Only a body's first line is read, so no text below it can pass for one.

use gdd_diff::{Change, Pin, sha256};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, State};

const VERSION: u64 = 1;
const OPENING: &str = "<!-- gdd ";
const CLOSING: &str = " -->";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Marker {
    version: u64,
    /// The review that posted the body.
    pub(crate) review: String,
    /// The findings that the body has in full.
    pub(crate) findings: Vec<FindingMark>,
    /// Only a review's own body has this, and that is posted last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) verdict: Option<VerdictMark>,
    #[serde(default)]
    pub(crate) given: Given,
}

/// When the verdict was given, which may be long before it was posted, and by whom.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Given {
    /// In Unix milliseconds.
    pub(crate) at: i64,
    pub(crate) is_by_person: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FindingMark {
    /// Names the finding within its review.
    pub(crate) id: String,
    /// Names what it is about, in a way that another review would too.
    pub(crate) subject: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct VerdictMark {
    pub(crate) change: String,
    pub(crate) state: State,
    pub(crate) reviewer: String,
}

impl Marker {
    pub(crate) fn new(
        review: &str,
        findings: Vec<FindingMark>,
        verdict: Option<VerdictMark>,
    ) -> Marker {
        Marker {
            version: VERSION,
            review: review.to_owned(),
            findings,
            verdict,
            given: Given::default(),
        }
    }

    pub(crate) fn read(body: &str) -> Result<Option<Marker>, Error> {
        let line = body.lines().next().unwrap_or_default().trim_end();
        let text = line.strip_prefix(OPENING);
        let text = text.and_then(|rest| rest.strip_suffix(CLOSING));
        let value: Value = serde_json::from_str(text.unwrap_or_default()).unwrap_or_default();
        if value["version"].as_u64() > Some(VERSION) {
            return Err(Error::new(
                "a newer gdd has posted to this request; upgrade gdd to post to it",
            ));
        }
        Ok(serde_json::from_value(value).ok())
    }

    /// The body with this marker above it.
    pub(crate) fn above(&self, body: &str) -> String {
        format!("{OPENING}{}{CLOSING}\n\n{body}", json!(self))
    }
}

pub(crate) fn digest(value: &Value) -> String {
    format!("{:.16}", sha256(value.to_string().as_bytes()))
}

/// Names a change by its files' contents, which a new commit message leaves as they are.
pub(crate) fn change_digest(change: &Change) -> String {
    let files = change.files.iter().map(|file| {
        let pins = [&file.before, &file.after].map(|blob| blob.as_ref().map(Pin::of));
        json!([file.old_path, file.path, pins])
    });
    digest(&files.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_line_is_a_marker() {
        let marker = Marker::new("ab", Vec::new(), None);
        let body = marker.above("Text");
        let edited = body.replace('\n', "\r\n");
        assert_eq!(Marker::read(&edited).unwrap(), Some(marker));
        assert_eq!(Marker::read(&format!("> {body}")).unwrap(), None);
        assert_eq!(Marker::read(&format!("Text\n{body}")).unwrap(), None);
    }

    #[test]
    fn a_newer_marker_is_refused() {
        let error = Marker::read(r#"<!-- gdd {"version":2} -->"#).unwrap_err();
        assert!(error.to_string().contains("upgrade gdd"));
    }
}
