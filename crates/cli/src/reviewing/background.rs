//! Starting the background worker, and being it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use gdd_process::detach;
use gdd_review_broker::{Broker, Review};
use gdd_tandem::background::{self, Background};
use gdd_tandem::{Bench, Lineup, Project};

use super::by::TimeoutFlag;
use super::{DatabaseFlag, Queue};
use crate::Outcome;
use crate::context::{Context, block_on, interrupted, path_variable};
use crate::failure::{Exit, Failure};

/// The variables that may name a file from the caller's folder, which is not the worker's.
const PATH_VARIABLES: [&str; 3] = ["GDD_CONFIG", "BROKER_CONFIG_PATH", "TMPDIR"];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Start the worker, with its stderr appended to this file, and exit
    #[arg(long, value_name = "FILE")]
    launch: Option<PathBuf>,
}

/// Leaves a review to the worker. Returns whether the worker has it.
pub(crate) fn send(
    queue: &Queue,
    bench: &Bench,
    lineup: &Lineup,
    review: &Review,
) -> Result<bool, Failure> {
    let Some(background) = Background::of(&queue.broker) else {
        return Ok(false);
    };
    background.send(&queue.project, review, bench, lineup)?;
    let is_sent = background.has(review)?;
    wake(&queue.project, &queue.broker)?;
    Ok(is_sent)
}

/// Starts a worker if there are jobs and none is running, and says whether it did.
pub(crate) fn wake(project: &Project, broker: &Broker) -> Result<bool, Failure> {
    let (Some(background), Some(database)) = (Background::of(broker), broker.path()) else {
        return Ok(false);
    };
    Ok(background.wake(|log| {
        let mut arguments = worker_arguments(project, database);
        arguments.extend(["--launch".into(), log.into()]);
        detach::launch(&std::env::current_exe()?, &arguments)
    })?)
}

/// The worker runs in the main checkout, since a linked one may be removed under it.
fn worker_arguments(project: &Project, database: &Path) -> Vec<OsString> {
    let home = project.state_root();
    let root = if home.is_dir() { home } else { project.root() };
    let words = ["reviews", "worker", "--db"].map(OsString::from);
    [&["-C".into(), root.into()], &words[..], &[database.into()]].concat()
}

/// `gdd reviews worker`, which only gdd itself runs.
pub(crate) fn run(context: &Context, database: &DatabaseFlag, args: &Args) -> Outcome {
    let path = database.path(&context.project)?;
    if let Some(log) = &args.launch {
        detach::spawn(worker_command(&context.project, &path)?, log)?;
        return Ok(Exit::Done);
    }
    let queue = Queue::open(context, database)?;
    let open = move |project| {
        let context = Context::of(project);
        let load = || -> Result<(Broker, Bench), Failure> {
            let queue = Queue::open(&context, &DatabaseFlag::of(&path))?;
            let bench = TimeoutFlag::default().bench(&context, &queue.settings)?;
            Ok((queue.broker, bench))
        };
        load().map_err(|failure| failure.to_string())
    };
    if let Some(background) = Background::of(&queue.broker) {
        block_on(async { Ok(background.work(open, interrupted()?).await?) })?;
    }
    Ok(Exit::Done)
}

fn worker_command(project: &Project, database: &Path) -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(worker_arguments(project, database));
    command.current_dir(project.root());
    for (name, _) in std::env::vars_os().filter(|(name, _)| !background::is_inherited(name)) {
        command.env_remove(name);
    }
    for name in PATH_VARIABLES {
        if let Some(path) = path_variable(name) {
            command.env(name, std::path::absolute(path)?);
        }
    }
    Ok(command)
}
