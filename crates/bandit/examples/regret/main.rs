//! Measures a policy's regret on simulated projects, against plain Thompson sampling.
//!
//! ```text
//! cargo run --release -p gdd-bandit --example regret -- [FILE] [--json] [--only NAME] [--runs N] [--policy NAME]
//! ```
#![allow(clippy::print_stdout, clippy::print_stderr, reason = "a program")]

mod world;

use std::process::ExitCode;

use gdd_bandit::Policy;
use serde_json::{Map, json};

use crate::world::{Fallible, Player, Regret, Scenario, Suite};

const USAGE: &str =
    "usage: regret [FILE] [--json] [--only NAME] [--runs N] [--policy pooled|thompson]";

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run() -> Fallible<()> {
    let mut file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/scenarios.json").to_owned();
    let (mut as_json, mut only, mut runs, mut policy) = (false, None, None, Policy::default());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or(USAGE);
        match argument.as_str() {
            "--json" => as_json = true,
            "--only" => only = Some(value()?),
            "--runs" => runs = Some(value()?.parse()?),
            "--policy" => policy = value()?.parse()?,
            flag if flag.starts_with('-') => return Err(USAGE.into()),
            _ => file = argument,
        }
    }
    let read = || -> Fallible<Suite> {
        let text = gdd_files::read_text(file.as_ref())?.ok_or("no such file")?;
        Ok(serde_json::from_str(&text)?)
    };
    let mut suite = read().map_err(|error| format!("{file}: {error}"))?;
    suite
        .scenarios
        .retain(|it| only.as_ref().is_none_or(|name| *name == it.name));
    let runs = runs.unwrap_or(suite.runs);
    if runs == 0 || suite.scenarios.is_empty() {
        return Err("there is no scenario or no run to measure".into());
    }

    let (mut report, mut log_ratios) = (Map::new(), 0.0);
    if !as_json {
        println!(
            "{:<28}{:>10}{:>10}{:>8}",
            "scenario", "regret", "baseline", "ratio"
        );
    }
    for scenario in &suite.scenarios {
        let name = &scenario.name;
        let measure =
            |player| play_all(scenario, runs, player).map_err(|it| format!("{name}: {it}"));
        let (ours, baseline) = (
            measure(Player::Library(policy))?,
            measure(Player::Baseline)?,
        );
        let mean = |all: &[Regret]| all.iter().map(|it| it.player).sum::<f64>() / runs as f64;
        let (regret, baseline_regret) = (mean(&ours), mean(&baseline));
        let ratio = regret / baseline_regret;
        log_ratios += ratio.ln();
        let row = json!({
            "regret": regret,
            "baseline_regret": baseline_regret,
            "uniform_regret_run0": ours[0].uniform,
        });
        report.insert(name.clone(), row);
        if !as_json {
            println!("{name:<28}{regret:>10.1}{baseline_regret:>10.1}{ratio:>8.2}");
        }
    }
    if as_json {
        println!("{:#}", json!(report));
    } else {
        let mean = (log_ratios / suite.scenarios.len() as f64).exp();
        println!("{:<48}{mean:>8.3}", "geometric mean");
    }
    Ok(())
}

/// Plays the runs on all cores. Each has its own seed, so the result does not depend on them.
fn play_all(scenario: &Scenario, runs: u64, player: Player) -> Fallible<Vec<Regret>> {
    let runs: Vec<u64> = (0..runs).collect();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let play = |share: &[u64]| -> Fallible<Vec<Regret>> {
            share
                .iter()
                .map(|run| scenario.play(*run, player))
                .collect()
        };
        let shares = runs.chunks(runs.len().div_ceil(cores));
        let threads: Vec<_> = shares
            .map(|share| scope.spawn(move || play(share)))
            .collect();
        let mut all = Vec::new();
        for thread in threads {
            all.extend(thread.join().map_err(|_| "a run panicked")??);
        }
        Ok(all)
    })
}
