//! The gate's words, for other commands that list what it does not cover.

use gdd_tandem::gate::{Decision, Gate, Uncovered};
use serde_json::Value;

use super::Args;
use super::report::{Report, explain};
use crate::context::Context;
use crate::failure::Failure;
use crate::reviewing::DatabaseFlag;

fn args(range: Option<&str>, database: &DatabaseFlag) -> Args {
    Args {
        range: range.map(str::to_owned),
        attested: false,
        amend: false,
        hook: None,
        bypass: None,
        database: database.flag().map(DatabaseFlag::of).unwrap_or_default(),
    }
}

pub(crate) fn gate(context: &Context, database: &DatabaseFlag) -> Result<Gate, Failure> {
    args(None, database).gate(context)
}

pub(crate) fn why(file: &Uncovered) -> String {
    explain(file.reason, file.review_id.as_deref())
}

/// The command that leads to the approvals which a range, or else the uncommitted work, lacks.
pub(crate) fn next(
    decision: &Decision,
    range: Option<&str>,
    database: &DatabaseFlag,
) -> Result<Option<String>, Failure> {
    let report: Value = serde_json::to_value(Report::new(decision, &args(range, database)))?;
    Ok(report["next"].as_str().map(str::to_owned))
}
