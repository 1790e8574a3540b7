//! What the page asks about a person's unsent work.

use axum::Json;
use axum::extract::{Path, State};
use axum::response::Response;
use serde::Deserialize;
use serde_json::json;

use super::files;
use super::site::{Shared, missing};
use crate::broker::drafts::DraftChange;
use crate::diff::{Blob, FileChange, Mode, merge_lines};
use crate::store::drafts;
use crate::{Broker, Error};

/// The ids of the reviews with something unsent.
pub(super) async fn drafted(State(site): Shared) -> Response {
    site.answer(|broker| broker.read(drafts::reviews)).await
}

pub(super) async fn save(
    State(site): Shared,
    Path(id): Path<String>,
    Json(changes): Json<Vec<DraftChange>>,
) -> Response {
    site.answer(move |broker| broker.save_drafts(&id, &changes))
        .await
}

/// A file as a person has edited it, with LF line ends.
#[derive(Deserialize)]
pub(super) struct Edited {
    path: String,
    text: String,
    /// The proposal whose file was edited.
    proposal: i64,
    /// A later proposal, and the file's path in it.
    onto: Option<(i64, String)>,
}

/// The edit as a diff, and the later proposal's file with that edit, unless the two conflict.
pub(super) async fn edit(
    State(site): Shared,
    Path(id): Path<String>,
    Json(edited): Json<Edited>,
) -> Response {
    site.answer(move |broker| {
        let base = proposed_text(broker, &id, edited.proposal, &edited.path)?;
        let later =
            (edited.onto).map(|(proposal, path)| proposed_text(broker, &id, proposal, &path));
        let merged = later.transpose()?.and_then(|later| {
            let merged = merge_lines(base.as_bytes(), later.as_bytes(), edited.text.as_bytes());
            String::from_utf8(merged.ok()?).ok()
        });
        let [before, after] = [base, edited.text].map(|text| Some(Blob::new(Mode::File, text)));
        let diff = files::of_files(&[FileChange::new(edited.path, before, after)]).pop();
        Ok(json!({"diff": diff, "merged": merged}))
    })
    .await
}

fn proposed_text(broker: &Broker, id: &str, proposal_id: i64, path: &str) -> Result<String, Error> {
    let mut proposals = broker.history(id)?.proposals.into_iter();
    let diff = proposals
        .find(|proposal| proposal.id == proposal_id)
        .and_then(|proposal| proposal.diff);
    let change = broker.change(&diff.ok_or_else(|| missing("round"))?)?;
    let blob = change
        .files
        .into_iter()
        .find(|file| file.path == path)
        .and_then(|file| file.after);
    let blob = blob.ok_or_else(|| missing("file"))?;
    Ok(files::decode(&blob.bytes).replace("\r\n", "\n"))
}
