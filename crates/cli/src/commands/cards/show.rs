use gdd_peer_cards::{Card, Cards, Learnings, Target};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::report;
use crate::context::Context;
use crate::failure::Exit;
use crate::{Outcome, ui};

const USUAL_LIMIT: usize = 20;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Show the N most confident learnings
    #[arg(long, value_name = "N", default_value_t = USUAL_LIMIT)]
    limit: usize,

    /// Pass over the N most confident first
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
}

impl Default for Args {
    fn default() -> Args {
        Args {
            limit: USUAL_LIMIT,
            offset: 0,
        }
    }
}

pub(super) fn run(args: &Args, context: &Context, cards: &Cards) -> Outcome {
    let now = Timestamp::now();
    let mut found = Vec::new();
    for target in Target::ALL {
        found.extend(cards.card(*target)?);
    }
    let conflicts: Vec<_> = found.iter().flat_map(Card::conflicts).collect();
    let Learnings { rows, warnings, .. } = cards.learnings(now).unwrap_or_else(|error| {
        ui::warn(format!("the learnings are left out: {error}"));
        Learnings::default()
    });
    warnings.iter().for_each(ui::warn);
    let shown: Vec<_> = rows.iter().skip(args.offset).take(args.limit).collect();

    if context.json {
        let describe = |card: &Card| {
            json!({
                "target": card.target().as_str(),
                "path": card.target().path(),
                "age_days": card.age_days(now),
                "stale": card.is_stale(now),
                "frontmatter": card.frontmatter(),
                "guidance": card.guidance(),
            })
        };
        let described: Vec<_> = found.iter().map(describe).collect();
        report::json(
            "ok",
            &conflicts,
            json!({"cards": described, "pending": cards.has_pending(), "learnings": shown, "total": rows.len()}),
        )?;
        return Ok(Exit::Done);
    }

    let pages: Vec<_> = found.iter().map(|card| page(card, now)).collect();
    ui::out(if pages.is_empty() {
        "No cards yet.".to_owned()
    } else {
        pages.join("\n\n")
    })?;
    if !shown.is_empty() {
        let lines = shown.iter().copied().map(learning);
        ui::out(format!(
            "\n{}",
            ui::table(&["Id", "Confidence", "Type", "Learning"], lines)
        ))?;
    }
    report::conflicts(&conflicts, ui::warn);
    let next = args.offset.saturating_add(shown.len());
    if next < rows.len() {
        ui::hint(format!(
            "there are {} learnings; --offset {next} shows the next ones",
            rows.len()
        ));
    }
    if cards.has_pending() {
        ui::hint("a proposal is pending; `gdd cards apply --dry-run` shows it");
    } else if found.is_empty() || found.iter().any(|card| card.is_stale(now)) {
        ui::hint(if rows.is_empty() {
            "record what you notice with `gdd cards learn \"...\"`, then run `gdd cards derive`"
        } else {
            "`gdd cards derive` turns learnings into guidance"
        });
    }
    Ok(Exit::Done)
}

/// Other tools write these rows too, so any field may be missing.
fn learning(row: &Map<String, Value>) -> Vec<String> {
    let text = |key: &str| row.get(key).and_then(Value::as_str);
    let confidence = row.get("confidence").and_then(Value::as_f64);
    vec![
        ui::one_line(text("id").unwrap_or("-"), 60),
        confidence.map_or("-".to_owned(), |it| format!("{it:.2}")),
        ui::one_line(text("type").unwrap_or("-"), 30),
        ui::one_line(text("insight").or(text("subject")).unwrap_or("-"), 200),
    ]
}

fn page(card: &Card, now: Timestamp) -> String {
    let age = match card.age_days(now) {
        None => ui::paint(ui::RED, "invalid"),
        Some(0) => ui::paint(ui::DIM, "updated less than a day ago"),
        Some(1) => ui::paint(ui::DIM, "updated 1 day ago"),
        Some(days) if card.is_stale(now) => {
            ui::paint(ui::YELLOW, format!("stale: updated {days} days ago"))
        }
        Some(days) => ui::paint(ui::DIM, format!("updated {days} days ago")),
    };
    let title = ui::paint(ui::BOLD, card.target().path());
    format!("{title} ({age})\n\n{}", ui::safe(&card.guidance()))
}
