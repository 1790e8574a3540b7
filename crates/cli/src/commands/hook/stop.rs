//! The `Stop` hook: a reminder of unreviewed work.

use std::path::PathBuf;

use gdd_tandem::gate::Gate;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Failure;
use crate::reviewing::report::count;
use crate::reviewing::{DatabaseFlag, trusts_scripts};
use crate::ui;

/// How many files a reminder names.
const LISTED: usize = 10;

#[derive(Debug, Deserialize)]
struct Event {
    cwd: PathBuf,
    permission_mode: Option<String>,
    /// The agent is going on only because a hook kept it from stopping.
    #[serde(default)]
    stop_hook_active: bool,
}

pub(super) fn answer(context: &Context, database: &DatabaseFlag) -> Value {
    remind(context, database).unwrap_or_else(|failure| {
        ui::warn(format!("cannot look for unreviewed work: {failure}"));
        json!({})
    })
}

fn remind(context: &Context, database: &DatabaseFlag) -> Result<Value, Failure> {
    let event: Event = super::read_event()?;
    if event.stop_hook_active || event.permission_mode.as_deref() == Some("plan") {
        return Ok(json!({}));
    }
    let context = context.for_hook(&event.cwd)?;
    let project = &context.project;
    let gate = Gate::new(project, database.path(project)?);
    let files = gate
        .with_trusted_scripts(trusts_scripts(&context)?)
        .take_reminder()?;
    if files.is_empty() {
        return Ok(json!({}));
    }
    let named = files.iter().take(LISTED);
    let mut names: Vec<String> = named.map(|file| ui::one_line(&file.path, 200)).collect();
    names.extend((files.len() > LISTED).then(|| "…".to_owned()));
    let reason = format!(
        "gdd has no approval for {} in {}: {}. If that is your work and it is ready, call \
         review_changes with that folder as `worktree`. Otherwise tell the user that it is \
         unreviewed, and stop. This reminder is not repeated.",
        count(files.len(), "uncommitted file"),
        project.work_tree().display(),
        names.join(", ")
    );
    Ok(json!({"decision": "block", "reason": reason}))
}
