//! Derives a card in a scratch project, with a canned reply where a model's would go.
#![allow(clippy::print_stdout, reason = "an example shows its results")]

use gdd_peer_cards::{Cards, Learning, Merge, Reply, Settings};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let project = tempfile::tempdir()?;
    let cards = Cards::new(project.path());
    let now = jiff::Timestamp::now();

    let learning =
        Learning::with_id("comment-17", "Unrequested renames get reverted.").kind("anti-pattern");
    cards.record_learning(&learning, now)?;

    let prompt = cards.inputs(now)?.prompt(&Settings::new())?;
    println!("{}\n", prompt.text());

    let reply =
        Reply::parse("````diff\n# target: agent\n## Scope\n\n- Rename nothing unasked.\n````");
    let outcome = cards.receive(&prompt, &reply, &Merge::new(now))?;
    for change in outcome.changes() {
        println!("{}", change.diff());
    }
    for conflict in outcome.conflicts() {
        println!("{}: {}", conflict.kind().as_str(), conflict.message());
    }
    println!("{}", cards.guidance()?);
    Ok(())
}
