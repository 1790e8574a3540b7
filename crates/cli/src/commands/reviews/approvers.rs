//! `gdd reviews list --commit`: who approved a commit.

use gdd_review_broker::Decision;
use serde_json::{Value, json};

use crate::Outcome;
use crate::commands::gate::uncovered;
use crate::context::Context;
use crate::failure::Exit;
use crate::reviewing::report::{count, door};
use crate::reviewing::{DatabaseFlag, Queue, short};
use crate::ui;

pub(super) fn list(
    context: &Context,
    queue: &Queue,
    database: &DatabaseFlag,
    revision: &str,
) -> Outcome {
    let decision = uncovered::gate(context, database)?.coverage(revision)?;
    decision.warnings.iter().for_each(ui::warn);
    let (mut rows, mut reviews) = (Vec::new(), Vec::<Value>::new());
    for id in &decision.review_ids {
        let history = queue.broker.history(id)?;
        let mut approvals = history.verdicts.iter();
        let approval = approvals.rfind(|verdict| verdict.decision == Decision::Approved);
        let review = &history.review;
        let mut shown = json!(review);
        shown["approval"] = json!(approval);
        reviews.push(shown);
        rows.extend(approval.map(|approval| {
            vec![
                short(id),
                ui::one_line(&approval.reviewer, 60) + &door(approval.origin),
                approval
                    .created_at
                    .strftime("%Y-%m-%d %H:%M UTC")
                    .to_string(),
                ui::one_line(&review.intent, 60),
            ]
        }));
    }
    if context.json {
        ui::json(&json!({
            "total": reviews.len(),
            "reviews": reviews,
            "uncovered": decision.uncovered,
            "overridden": decision.overridden,
        }))?;
        return Ok(Exit::Done);
    }
    let mut lines = vec![match (rows.is_empty(), decision.file_count) {
        (true, 0) => "It has no file that needs an approval.".to_owned(),
        (true, _) => "Nobody has approved it.".to_owned(),
        (false, _) => ui::table(&["ID", "APPROVED BY", "WHEN", "INTENT"], rows),
    }];
    if !decision.uncovered.is_empty() {
        lines.push(format!(
            "{} not covered:",
            count(decision.uncovered.len(), "file")
        ));
    }
    for file in &decision.uncovered {
        let path = ui::one_line(&file.path, 400);
        lines.push(format!("  {path}: {}", uncovered::why(file)));
    }
    for path in &decision.overridden {
        lines.push(format!(
            "Let through by an override: {}",
            ui::one_line(path, 400)
        ));
    }
    ui::out(lines.join("\n"))?;
    Ok(Exit::Done)
}
