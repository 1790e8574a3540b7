//! Does `auto` find the careful reviewer? A seeded simulation through gdd's own wiring: the broker,
//! the runner, the audit log, the rewards and the posterior's file. Only the models and the person
//! are simulated.
//!
//! Half of the changes are faulty. The careful reviewer is right nine times in ten, the rubber
//! stamp approves everything, and the nitpicker objects to every first draft. The proposer obeys
//! every finding. A person, who is always right, judges one first draft in five after its reviewer.
//!
//! It takes the number of seeds (20), and fails unless the careful reviewer gets on average 80% of
//! the last 50 of 200 reviews.
#![allow(clippy::print_stdout, reason = "an example")]

use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};

use gdd_review_broker::reviewer::{Brief, Reading, Reply, Reviewer};
use gdd_review_broker::{
    Actor, Broker, Decision, Diff, Identity, Judgement, Origin, Remark, Severity, Submission,
};
use gdd_tandem::{Bench, ConfigFile, Peers, Project, ReviewSettings};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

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
        Box::pin(std::future::ready(Reply::judgement(judgement(objects))))
    }
}

fn judgement(objects: bool) -> Judgement {
    if !objects {
        return Judgement::new(Decision::Approved).because("I read it, and found no fault.");
    }
    let mut judgement = Judgement::new(Decision::ChangesRequested);
    judgement.findings = vec![Remark::new(Severity::Error, "Change this line").at("code.txt", 1)];
    judgement
}

fn draft(line: &str, revises: Option<&str>) -> Submission {
    let mut submission = Submission::new("A change", Identity::new("coder", "proposer", "1"));
    let diff = format!("--- /dev/null\n+++ b/code.txt\n@@ -0,0 +1 @@\n+{line}\n");
    submission.diff = Some(Diff::Text(diff.into()));
    submission.revises = revises.map(str::to_owned);
    submission
}

/// Each reviewer's share of the last reviews.
#[tokio::main(flavor = "current_thread")]
async fn simulate(seed: u64) -> Result<[f64; 3]> {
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
    let broker = Broker::in_memory(project)?;
    let runner = bench.runner(&broker, &bench.named("auto")?)?;

    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let models = NAMES.map(|name| -> Arc<dyn Reviewer> {
        let random = Mutex::new(Xoshiro256PlusPlus::seed_from_u64(random.random()));
        Arc::new(Model { name, random })
    });
    let person = Actor::new("person", Origin::Page);
    let mut shares = [0.0; 3];
    for number in 0..REVIEWS {
        let (is_faulty, is_checked) = (random.random_bool(0.5), random.random_bool(0.2));
        // No two are alike, or a person's no to one would keep the models from the next.
        let kind = if is_faulty { FAULT } else { "sound" };
        let first = draft(&format!("change {number}: {kind}"), None);
        let id = broker.submit(first)?.review.id;
        let mut review = runner.run(&id, &models).await?;
        for (share, name) in shares.iter_mut().zip(NAMES) {
            if number >= REVIEWS - COUNTED && review.claimed_by.as_deref() == Some(name) {
                *share += 1.0 / COUNTED as f64;
            }
        }
        if is_checked {
            review = broker.judge(&id, &person, judgement(is_faulty))?;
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
    Ok(shares)
}

fn main() -> Result<ExitCode> {
    let seeds: u32 = std::env::args().nth(1).map_or(Ok(20), |it| it.parse())?;
    let line = |shares: [f64; 3]| {
        let cells = NAMES.iter().zip(shares);
        let cells: Vec<_> = cells
            .map(|(name, share)| format!("{name} {:5.1}%", share * 100.0))
            .collect();
        cells.join("  ")
    };
    let mut means = [0.0; 3];
    for together in Vec::from_iter(0..seeds).chunks(AT_ONCE) {
        let start = |&seed: &u32| (seed, std::thread::spawn(move || simulate(seed.into())));
        for (seed, run) in Vec::from_iter(together.iter().map(start)) {
            let shares = run.join().map_err(|_| "a simulation panicked")??;
            println!("seed {seed:3}  {}", line(shares));
            for (mean, share) in means.iter_mut().zip(shares) {
                *mean += share / f64::from(seeds);
            }
        }
    }
    println!("mean      {}", line(means));
    let [.., careful] = means;
    Ok(ExitCode::from(u8::from(careful < GOAL)))
}
