//! Wall time against the critical path, with three seats that take a second for each call:
//! `cargo bench -p gdd-synod`. Sessions are written to the system's temporary folder.

use std::io::Write;
use std::time::{Duration, Instant};

use gdd_synod::{Archive, Ask, Call, Fault, Reply, Request, Seat, Settings};

const CALL: Duration = Duration::from_secs(1);

struct Seats {
    agree: bool,
}

impl Ask for Seats {
    async fn ask(&self, call: &Call) -> Result<Reply, Fault> {
        tokio::time::sleep(CALL).await;
        let view = if self.agree { "shared" } else { &call.seat };
        Ok(Reply::new(format!(
            "{}<verdict>{view}</verdict><confidence score=\"90\"></confidence>
            <semantic_focus>1. Take {view}</semantic_focus>
            <votes>A1: dispute - no\nB1: dispute - no</votes>",
            "An answer of ordinary length goes on for a while.\n".repeat(80)
        )))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let mut worst: f64 = 0.0;
    // The last column is how many calls must follow one another.
    for (name, agree, rounds, steps) in [
        ("agreement", true, "4", 2),
        ("2 rounds", false, "2", 3),
        ("3 rounds", false, "3", 5),
        ("4 rounds", false, "4", 6),
    ] {
        let started = Instant::now();
        let mut settings = Settings::default();
        settings.set("rounds", rounds)?;
        let request = Request::new("Explain how jobs should wait.").settings(settings);
        let plan = request
            .seats(["ash", "birch", "cedar"].map(Seat::new))
            .plan()?;
        let outcome = Archive::new(folder.path())
            .create(plan)?
            .run(&Seats { agree })
            .await?;
        let ratio = started.elapsed().div_duration_f64(CALL * steps);
        let calls: usize = outcome.usage.iter().map(|usage| usage.calls).sum();
        writeln!(
            std::io::stdout(),
            "{name:10} {calls:2} calls  {ratio:.3} x the critical path of {steps} s"
        )?;
        worst = worst.max(ratio);
    }
    if worst > 1.05 {
        Err("a run took over 5% more than its critical path".into())
    } else {
        Ok(())
    }
}
