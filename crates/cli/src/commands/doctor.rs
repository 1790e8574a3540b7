//! `gdd doctor`: check the set-up, and name each fix.

use gdd_tandem::setup::Health;
use serde_json::json;

use crate::context::Context;
use crate::failure::Exit;
use crate::{Outcome, ui};

pub(crate) fn run(context: &Context) -> Outcome {
    let checks = super::init::setup(context)?.check();
    let healthy = checks.iter().all(|it| it.status != Health::Fault);
    if context.json {
        ui::json(&json!({"healthy": healthy, "checks": checks}))?;
    } else {
        let rows = checks.iter().flat_map(|check| {
            let status = match check.status {
                Health::Ok => ui::paint(ui::GREEN, "ok"),
                Health::Off => ui::paint(ui::YELLOW, "off"),
                _ => ui::paint(ui::RED.bold(), "fault"),
            };
            let found = vec![
                ui::one_line(&check.name, 40),
                status,
                ui::one_line(&check.detail, 1000),
            ];
            let fix = check.fix.as_ref().map(|fix| {
                let fix = format!(
                    "{} {}",
                    ui::paint(ui::CYAN, "fix:"),
                    ui::one_line(fix, 1000)
                );
                vec![String::new(), String::new(), fix]
            });
            std::iter::once(found).chain(fix)
        });
        ui::out(ui::table(&["CHECK", "STATE", "DETAIL"], rows))?;
    }
    Ok(if healthy { Exit::Done } else { Exit::No })
}
