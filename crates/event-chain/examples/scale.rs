//! Times the chain's operations on large files, and compares them with Python's JSON parser.
//!
//! ```text
//! cargo run --release -p gdd-event-chain --example scale -- [ROWS]
//! ```
//!
//! Each operation runs in a process of its own, five times, and the best time counts. On Linux
//! that is CPU time, and peak memory is shown too; elsewhere it is wall time.
#![allow(clippy::print_stdout, reason = "a program")]

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use gdd_event_chain::{Chain, Gap, NewEvent};

type Fallible<T> = Result<T, Box<dyn std::error::Error>>;

const PYTHON: &str = "\
import json, sys, time
start = time.process_time()
for line in open(sys.argv[1], encoding='utf-8'):
    json.loads(line)
print(time.process_time() - start, '-')";

/// Each shape's name, the length of its stories, how often a row is a gap, and how many intents
/// the gaps have.
const SHAPES: [(&str, u64, u64, u64); 3] = [
    ("stories of 10, 5% gaps", 10, 20, 200),
    ("one unbroken story", u64::MAX, u64::MAX, 1),
    ("gaps, all different", 1, 1, u64::MAX),
];

fn main() -> Fallible<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let rows: u64 = match &arguments[..] {
        [operation, path, id] => return operate(operation, &Chain::new(path), id),
        [rows] => rows.parse()?,
        _ => 1_000_000,
    };
    let own = std::env::current_exe()?;
    for (shape, story, gap_every, intents) in SHAPES {
        for rows in [rows / 10, rows] {
            let folder = tempfile::tempdir()?;
            let path = folder.path().join("events.jsonl");
            let last = generate(&path, rows, story, gap_every, intents)?;
            println!(
                "{shape}: {rows} rows, {} MB",
                path.metadata()?.len() / 1_000_000
            );
            let python = best_of(Command::new("python3").args(["-c", PYTHON]).arg(&path)).ok();
            if let Some((seconds, _)) = python {
                println!("  {:<12}{:>9.1} ms", "json.loads", seconds * 1e3);
            }
            for operation in ["walk", "gaps", "verify", "append×1000"] {
                let (seconds, memory) =
                    best_of(Command::new(&own).arg(operation).arg(&path).arg(&last))?;
                let python = python.as_ref().filter(|_| !operation.starts_with("append"));
                let share = python.map(|it| format!("{:>7.2} of Python", seconds / it.0));
                let share = share.unwrap_or_default();
                println!(
                    "  {operation:<12}{:>9.1} ms{memory:>7} MiB{share}",
                    seconds * 1e3
                );
            }
        }
    }
    Ok(())
}

/// Writes the file, and returns the id at the end of its last whole story.
fn generate(path: &Path, rows: u64, story: u64, gap_every: u64, intents: u64) -> Fallible<String> {
    let id = |row: u64| {
        let scattered = u128::from(row + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835);
        uuid::Uuid::from_u128(scattered).to_string()
    };
    let (chain, now, mut batch) = (Chain::new(path), jiff::Timestamp::now(), Vec::new());
    for row in 0..rows {
        let event = if row % gap_every == gap_every / 2 {
            let intent = format!("translate screen {}", row / gap_every % intents);
            Gap::router(&intent).into_event("router-cli", now)?
        } else {
            NewEvent::new("executor", "pass")
        };
        let parent = (row % story > 0).then(|| id(row - 1));
        batch.push(event.id(id(row)).field("parent_event_id", parent));
        if batch.len() == 1000 || row + 1 == rows {
            chain.append_all(&std::mem::take(&mut batch))?;
        }
    }
    Ok(id(rows.saturating_sub(1)))
}

fn best_of(command: &mut Command) -> Fallible<(f64, String)> {
    let mut best = (f64::INFINITY, String::new());
    for _ in 0..5 {
        let output = command.output()?;
        let printed = String::from_utf8(output.stdout)?;
        let failure = String::from_utf8_lossy(&output.stderr);
        let (seconds, memory) = printed.trim().split_once(' ').ok_or(failure)?;
        best = (best.0.min(seconds.parse()?), memory.to_owned());
    }
    Ok(best)
}

/// Does one operation, and prints the seconds and MiB that it took.
fn operate(operation: &str, chain: &Chain, id: &str) -> Fallible<()> {
    let start = Instant::now();
    match operation {
        "walk" => {
            // As `gdd events walk` does: the nearest steps, then the root.
            let mut walk = chain.walk(id)?;
            walk.by_ref()
                .take(500)
                .try_for_each(|event| event.map(drop))?;
            walk.finish()?;
        }
        "gaps" => drop(chain.gaps(500)?),
        "verify" if chain.verify(None)?.is_intact() => {}
        "verify" => return Err("the chain is broken".into()),
        _ => (0..1000).try_for_each(|_| chain.append(&NewEvent::new("a", "pass")).map(drop))?,
    }
    // Yielding brings the scheduler's count of this thread's time up to date.
    std::thread::yield_now();
    let number_after = |file: &str, label: &str| -> Option<f64> {
        let text = std::fs::read_to_string(file).ok()?;
        text.split_once(label)?
            .1
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    let cpu = number_after("/proc/self/schedstat", "").map(|nanoseconds| nanoseconds / 1e9);
    let peak =
        number_after("/proc/self/status", "VmHWM:").map(|kib| format!("{:.1}", kib / 1024.0));
    let seconds = cpu.unwrap_or(start.elapsed().as_secs_f64());
    println!("{seconds} {}", peak.as_deref().unwrap_or("-"));
    Ok(())
}
