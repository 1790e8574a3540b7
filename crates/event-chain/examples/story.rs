//! Records how a change came to be approved, tells that story, and notices an edit to it.
#![allow(clippy::print_stdout, reason = "a program")]

use gdd_event_chain::{Chain, NewEvent};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let chain = Chain::new(folder.path().join("events.jsonl"));

    let proposal = NewEvent::new("executor", "proposed").summary("Retry failed uploads");
    let mut last = chain.append(&proposal)?;
    for step in [
        NewEvent::new("reviewer", "changes_requested").summary("The retries never end"),
        NewEvent::new("executor", "revised").summary("Stop after five tries"),
        NewEvent::new("reviewer", "approved"),
    ] {
        last = chain.append(&step.parent(last))?;
    }

    for event in chain.walk(&last)? {
        let event = event?;
        let summary = event.summary().unwrap_or_default();
        println!("{} {} {summary}", event.agent(), event.outcome());
    }

    let edited = std::fs::read_to_string(chain.path())?.replace("five", "nine");
    std::fs::write(chain.path(), edited)?;
    if let Some(fault) = chain.verify(None)?.first_break {
        println!("after an edit: {fault}");
    }
    Ok(())
}
