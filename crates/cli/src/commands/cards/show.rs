use gdd_peer_cards::{Card, Cards, Target};
use jiff::Timestamp;
use serde_json::json;

use super::report;
use crate::context::Context;
use crate::failure::Exit;
use crate::{Outcome, ui};

pub(super) fn run(context: &Context, cards: &Cards) -> Outcome {
    let now = Timestamp::now();
    let mut found = Vec::new();
    for target in Target::ALL {
        found.extend(cards.card(*target)?);
    }
    let conflicts: Vec<_> = found.iter().flat_map(Card::conflicts).collect();

    if context.json {
        let describe = |card: &Card| {
            json!({
                "target": card.target().name(),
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
            json!({"cards": described, "pending": cards.has_pending()}),
        )?;
        return Ok(Exit::Done);
    }

    let pages: Vec<_> = found.iter().map(|card| page(card, now)).collect();
    ui::out(if pages.is_empty() {
        "No cards yet.".to_owned()
    } else {
        pages.join("\n\n")
    })?;
    report::conflicts(&conflicts, ui::warn);
    if cards.has_pending() {
        ui::hint("a proposal is pending; `gdd cards apply --dry-run` shows it");
    } else if found.is_empty() || found.iter().any(|card| card.is_stale(now)) {
        ui::hint(
            "record what you notice with `gdd cards learn \"...\"`, then run `gdd cards derive`",
        );
    }
    Ok(Exit::Done)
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
