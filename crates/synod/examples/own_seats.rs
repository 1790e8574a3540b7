//! A council of your own seats: `cargo run -p gdd-synod --example own_seats`.

use std::io::Write;

use gdd_synod::{Archive, Ask, Call, Fault, Phase, Reply, Request, Seat};

struct Canned;

impl Ask for Canned {
    async fn ask(&self, call: &Call) -> Result<Reply, Fault> {
        // Send `call.prompt` to the model behind `call.seat` here.
        Ok(Reply::new(match call.phase {
            Phase::Synthesis => "## Answer\n\nUse a bounded queue.",
            _ => {
                "<verdict>A bounded queue</verdict> <confidence score=\"90\"></confidence>
                  <semantic_focus>1. A bound gives back-pressure.</semantic_focus>"
            }
        }))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let seats = ["first", "second", "third"].map(Seat::new);
    let plan = Request::new("What is the best way for jobs to wait?")
        .seats(seats)
        .plan()?;
    let outcome = Archive::new(folder.path())
        .create(plan)?
        .run(&Canned)
        .await?;
    Ok(std::io::stdout().write_all(outcome.report().as_bytes())?)
}
