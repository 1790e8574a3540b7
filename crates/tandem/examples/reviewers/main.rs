//! Does `auto` find the careful reviewer? A seeded simulation through gdd's own wiring: the broker,
//! the runner, the audit log, the rewards and the posterior's file. Only the models and the person
//! are simulated.
//!
//! Half of the changes are faulty. The careful reviewer is right nine times in ten, the rubber
//! stamp approves everything, and the nitpicker objects to every first draft. The proposer obeys
//! every finding. A person, who is always right, judges one first draft in five after its reviewer.
//!
//! Each seed is run twice: from nothing, and after a calibration on 20 past bugs and 10 controls
//! has been applied. It takes the number of seeds (20), and fails unless the careful reviewer gets:
//!
//! - from nothing, on average 80% of the last 50 of 200 reviews. About one seed in 20 is misled by
//!   luck, which would sink the mean of a few, so a shorter run leaves its worst seed out;
//! - after calibration, 80% of the first 50 and of the last 50, in every seed.
#![allow(clippy::print_stdout, reason = "an example")]

mod history;

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};

use gdd_review_broker::reviewer::{Brief, Reading, Reply, Reviewer};
use gdd_review_broker::{
    Actor, Broker, Decision, Diff, Identity, Judgement, Origin, Remark, Severity, Submission,
};
use gdd_tandem::calibration::{Calibration, Cases, USUAL_BUGS, USUAL_CONTROLS};
use gdd_tandem::{Bench, ConfigFile, Peers, Project, ReviewSettings};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USUAL_SEEDS: u32 = 20;
const REVIEWS: usize = 200;
const COUNTED: usize = 50;
const GOAL: f64 = 0.8;
/// Much of a run is waiting for the disk.
const AT_ONCE: usize = 5;
const FAULT: &str = "a_real_fault";

/// The careful one is last, so that going in order would never reach it.
const NAMES: [&str; 3] = ["stamp", "nitpicker", "careful"];

struct Model {
    name: &'static str,
    random: Mutex<Xoshiro256PlusPlus>,
}

impl Reviewer for Model {
    fn name(&self) -> &str {
        self.name
    }

    fn read<'a>(&'a self, brief: &'a Brief) -> Reading<'a> {
        let mut random = self.random.lock().unwrap_or_else(PoisonError::into_inner);
        let objects = match self.name {
            "careful" => brief.material().contains(FAULT) == random.random_bool(0.9),
            "nitpicker" => brief.review().round == 1,
            _ => false,
        };
        let mut words = brief.material().split('"');
        let path = words.find(|word| word.ends_with(".py")).unwrap_or_default();
        Box::pin(std::future::ready(Reply::judgement(judgement(
            objects, path,
        ))))
    }
}

fn judgement(objects: bool, path: &str) -> Judgement {
    if !objects {
        return Judgement::new(Decision::Approved).because("I read it, and found no fault.");
    }
    let mut judgement = Judgement::new(Decision::ChangesRequested);
    judgement.findings = vec![Remark::new(Severity::Error, "Change this line").at(path, 1)];
    judgement
}

fn draft(line: &str, revises: Option<&str>) -> Submission {
    let mut submission = Submission::new("A change", Identity::new("coder", "proposer", "1"));
    let diff = format!("--- /dev/null\n+++ b/code.py\n@@ -0,0 +1 @@\n+{line}\n");
    submission.diff = Some(Diff::Text(diff.into()));
    submission.revises = revises.map(str::to_owned);
    submission
}

/// Tries the models on the past bugs in `repository`, and gives the results to `project`'s bandit.
async fn calibrate(
    repository: &Path,
    models: &[Arc<dyn Reviewer>],
    project: &Project,
) -> Result<()> {
    let past = Project::at(repository)?;
    let settings = ReviewSettings::load(&past, None)?;
    let cases = Cases::find(&past, &settings, USUAL_BUGS, USUAL_CONTROLS)?;
    let peers = Peers::load(&past, None, [])?;
    let mut calibration = Calibration::new(Bench::new(past, peers, settings), cases)?;
    // One at a time, so that each seed's draws fall on the same cases in every run.
    calibration.jobs = 1;
    for model in models {
        calibration.add_reviewer(model.clone());
    }
    let report = calibration.run(|_| {}).await?;
    let careful = report
        .reviewers
        .iter()
        .find(|score| score.name == "careful");
    if careful.is_none_or(|score| score.caught != score.blocked) {
        return Err("a finding on the faulty line was not taken as a catch".into());
    }
    report.apply(project, |warning| println!("warning: {warning}"))?;
    Ok(())
}

/// The careful reviewer's share of the first reviews, and of the last.
#[tokio::main(flavor = "current_thread")]
async fn simulate(seed: u64, history: Option<&Path>) -> Result<[f64; 2]> {
    let folder = tempfile::tempdir()?;
    let project = Project::at(folder.path())?;
    // The peers make the lineup. Their turns are taken by the models, so nothing is called.
    let peer = json!({"kind": "openai", "base_url": "http://127.0.0.1:1/v1", "model": "none"});
    let user = json!({"enabled_peers": NAMES, "peers": {"stamp": peer, "nitpicker": peer, "careful": peer}});
    let path = folder.path().join("user.json");
    std::fs::write(&path, user.to_string())?;
    let peers = Peers::load(&project, Some(&ConfigFile::load(&path)?), [])?;
    let settings = ReviewSettings::load(&project, None)?;
    let bench = Bench::new(project.clone(), peers, settings)
        .with_seed(seed << 32)
        .on_warning(|warning| println!("warning: {warning}"));
    let broker = Broker::in_memory(project.clone())?;
    let runner = bench.runner(&broker, &bench.named("auto")?)?;

    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let models = NAMES.map(|name| -> Arc<dyn Reviewer> {
        let random = Mutex::new(Xoshiro256PlusPlus::seed_from_u64(random.random()));
        Arc::new(Model { name, random })
    });
    let person = Actor::new("person", Origin::Page);
    if let Some(history) = history {
        calibrate(history::copy(history)?.path(), &models, &project).await?;
    }
    let mut was_careful = Vec::new();
    for number in 0..REVIEWS {
        let (is_faulty, is_checked) = (random.random_bool(0.5), random.random_bool(0.2));
        // No two are alike, or a person's no to one would keep the models from the next.
        let kind = if is_faulty { FAULT } else { "sound" };
        let first = draft(&format!("change {number}: {kind}"), None);
        let id = broker.submit(first)?.review.id;
        let mut review = runner.run(&id, &models).await?;
        was_careful.push(review.claimed_by.as_deref() == Some("careful"));
        if is_checked {
            review = broker.judge(&id, &person, judgement(is_faulty, "code.py"))?;
        }
        while !review.approved && review.needs_person.is_none() {
            broker.submit(draft(
                &format!("change {number}: obeyed in round {}", review.round),
                Some(&id),
            ))?;
            review = runner.run(&id, &models).await?;
        }
        if review.approved {
            broker.close(&id)?;
        }
    }
    if let Some(failed) = broker.reviewer_totals()?.iter().find(|it| it.failures > 0) {
        return Err(format!("a reply of {} was taken as no verdict", failed.reviewer).into());
    }
    let share =
        |reviews: &[bool]| reviews.iter().filter(|was| **was).count() as f64 / COUNTED as f64;
    Ok([
        share(&was_careful[..COUNTED]),
        share(&was_careful[REVIEWS - COUNTED..]),
    ])
}

fn main() -> Result<ExitCode> {
    let seeds = match std::env::args().nth(1) {
        None => USUAL_SEEDS,
        Some(count) => (count.parse().ok().filter(|count| *count > 0))
            .ok_or("the argument is the number of seeds, 1 or more")?,
    };
    let history = history::write(USUAL_BUGS)?;
    let show = |label: &str, shares: [f64; 4]| {
        let cells = shares.map(|share| format!("{:9.1}%", share * 100.0));
        println!("{label:8}{}", cells.concat());
    };
    println!("The careful reviewer's share:");
    println!("{:8}{:>20}{:>20}", "", "from nothing", "calibrated");
    println!(
        "{:8}{}",
        "",
        format!("{:>10}{:>10}", "first 50", "last 50").repeat(2)
    );
    let (mut means, mut least) = ([0.0; 4], [1.0_f64; 4]);
    for together in Vec::from_iter(0..seeds).chunks(AT_ONCE) {
        let start = |&seed: &u32| {
            let history = history.path().to_owned();
            let both = move || -> Result<[f64; 4]> {
                let [first, last] = simulate(seed.into(), None)?;
                let [informed_first, informed_last] = simulate(seed.into(), Some(&history))?;
                Ok([first, last, informed_first, informed_last])
            };
            (seed, std::thread::spawn(both))
        };
        for (seed, run) in Vec::from_iter(together.iter().map(start)) {
            let shares = run.join().map_err(|_| "a simulation panicked")??;
            show(&format!("seed {seed}"), shares);
            for (column, share) in shares.into_iter().enumerate() {
                means[column] += share / f64::from(seeds);
                least[column] = least[column].min(share);
            }
        }
    }
    show("mean", means);
    show("least", least);
    let uninformed = if (2..USUAL_SEEDS).contains(&seeds) {
        (means[1] * f64::from(seeds) - least[1]) / f64::from(seeds - 1)
    } else {
        means[1]
    };
    let is_met = [uninformed, least[2], least[3]]
        .iter()
        .all(|share| *share >= GOAL);
    Ok(ExitCode::from(u8::from(!is_met)))
}
