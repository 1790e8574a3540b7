//! `gdd route`: which path, tiers and models serve an intent.

use gdd_bandit::{Router, Runtime};

use crate::context::{Context, path_variable, text_argument};
use crate::failure::Exit;
use crate::{Outcome, ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A command such as /gdd:plan, an agent's name, or what you want done; `-` reads stdin
    intent: String,

    /// The target files, separated by commas; they do not change the answer
    #[arg(value_name = "FILES")]
    _files: Option<String>,

    /// Route a dry run, which is one class lower
    #[arg(long)]
    dry_run: bool,

    /// Treat `verify` and `plan` as stages of a pipeline
    #[arg(long)]
    pipeline: bool,
}

pub(crate) fn run(args: Args, context: &Context) -> Outcome {
    let intent = text_argument(&args.intent, 1)?;
    let project = &context.project;
    let (agents, settings) = (project.agents(), project.routing_settings()?);
    agents
        .warnings()
        .iter()
        .chain(settings.warnings())
        .for_each(ui::warn);

    let router = Router::new(&agents, &settings)
        .with_runtime(Runtime::detect(|name| path_variable(name).is_some()))
        .with_dry_run(args.dry_run)
        .with_pipeline(args.pipeline);
    let session = std::env::var("GDD_SESSION_ID")
        .ok()
        .filter(|id| !id.is_empty());
    let session = session.as_deref().unwrap_or("router-cli");
    ui::json(&project.route(router, &intent, session, |warning| ui::warn(warning))?)?;
    Ok(Exit::Done)
}
