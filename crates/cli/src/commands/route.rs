//! `gdd route`: which path, tiers and models serve an intent.

use gdd_bandit::{Route, Router, Runtime};
use gdd_event_chain::Gap;
use jiff::Timestamp;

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

    let mut router = Router::new(&agents, &settings)
        .runtime(Runtime::detect(|name| path_variable(name).is_some()))
        .dry_run(args.dry_run)
        .in_pipeline(args.pipeline);
    if let Err(error) = router.load_cache(&project.state_root().join(".design/cache-manifest.json"))
    {
        ui::warn(format!("no cache hits are reported: {error}"));
    }

    let now = Timestamp::now();
    let route = router.route(&intent, now)?.unwrap_or_else(|| {
        if let Err(error) = record_gap(&intent, now, context) {
            ui::warn(format!("the capability gap was not recorded: {error}"));
        }
        Route::fallback()
    });
    ui::json(&route)?;
    Ok(Exit::Done)
}

fn record_gap(intent: &str, now: Timestamp, context: &Context) -> Result<(), gdd_tandem::Error> {
    let session = std::env::var("GDD_SESSION_ID")
        .ok()
        .filter(|id| !id.is_empty());
    let event = Gap::router(intent).into_event(session.as_deref().unwrap_or("router-cli"), now)?;
    context.prepare_state();
    context.project.chain()?.append(&event)?;
    Ok(())
}
