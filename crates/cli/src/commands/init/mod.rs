//! `gdd init`: set up agents and git to go through gdd, or undo that.

mod questions;

use std::io::IsTerminal;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use gdd_tandem::setup::{Client, Forge, Part, Plan, Setup};
use serde_json::json;

use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::reviewing::{DatabaseFlag, Queue, actor, is_attended};
use crate::{Outcome, peers, ui};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "With no flag that names a part, it asks what to set up, or with --yes sets up the clients that are on PATH, \
                        and --remove takes out everything."
)]
pub(crate) struct Args {
    /// Give this agent gdd's tools, and instructions to use them; may be repeated
    #[arg(long = "client", value_name = "NAME", value_delimiter = ',', value_parser = client_names())]
    clients: Vec<Client>,

    /// Have git, and Claude Code if it is set up, stop commits that no review has approved
    #[arg(long)]
    hook: bool,

    /// Have Claude Code's plans reviewed before you are asked to approve them
    #[arg(long)]
    plans: bool,

    /// Add review checkpoints to an installed get-shit-done
    #[arg(long)]
    gsd: bool,

    /// List your SSH key as a signer, attest at each push, and write the CI job that checks it
    #[arg(long)]
    team: bool,

    /// The forge to write that job for [default: the one that origin is on]
    #[arg(long, value_name = "NAME", requires = "team", value_parser = forge_names())]
    forge: Option<Forge>,

    /// Take out what was added
    #[arg(long)]
    remove: bool,

    /// Do not ask first
    #[arg(long, short)]
    yes: bool,

    /// Show every changed line, and write nothing
    #[arg(long)]
    dry_run: bool,
}

fn client_names() -> impl TypedValueParser<Value = Client> {
    PossibleValuesParser::new(Client::ALL.iter().map(|it| it.name())).try_map(|name| name.parse())
}

fn forge_names() -> impl TypedValueParser<Value = Forge> {
    let names = PossibleValuesParser::new(["github", "gitlab", "gitea", "forgejo"]);
    names.map(|name| match name.as_str() {
        "github" => Forge::GitHub,
        "gitlab" => Forge::GitLab,
        _ => Forge::Gitea,
    })
}

/// This user's set-up of the project.
pub(super) fn setup(context: &Context) -> Result<Setup, Failure> {
    let home = std::env::home_dir().filter(|it| it.is_absolute());
    let (Some(home), Some(user_config)) = (home, crate::context::user_config_path()) else {
        return Err(
            Failure::new("there is no home folder, where the agents keep their settings")
                .hint("set HOME"),
        );
    };
    Ok(Setup::new(&context.project, &home, &user_config)
        .with_environment(std::env::vars_os())
        .with_program(&std::env::current_exe()?))
}

pub(crate) fn run(context: &Context, args: Args) -> Outcome {
    let setup = setup(context)?.with_forge(args.forge);
    let found = setup.available();
    let mut parts: Vec<Part> = args.clients.iter().copied().map(Part::Client).collect();
    parts.extend(args.hook.then_some(Part::Hook));
    parts.extend(args.plans.then_some(Part::Plans));
    parts.extend(args.gsd.then_some(Part::Gsd));
    parts.extend(args.team.then_some(Part::Team));
    let may_ask = is_attended() && !(args.yes || args.dry_run || context.json);
    let mut reviewers = Vec::new();
    let plan = match (args.remove, parts.is_empty()) {
        (true, true) => setup.remove_all()?,
        (true, false) => setup.remove(&parts)?,
        (false, true) if may_ask => {
            reviewers = questions::reviewers(&peers::load(context)?)?;
            setup.install(&questions::parts(&found)?)?
        }
        (false, true) => {
            parts.extend(found.iter().filter(|it| matches!(it, Part::Client(_))));
            setup.install(&parts)?
        }
        (false, false) => setup.install(&parts)?,
    };

    let has_work = plan.edits().next().is_some() || !reviewers.is_empty();
    let mut report = report(context, &found, &plan);
    if !context.json {
        ui::out(preview(context, &setup, &found, &plan, args.dry_run))?;
        if !reviewers.is_empty() {
            ui::out(format!("Reviewers to enable: {}", reviewers.join(", ")))?;
        }
        plan.notes().iter().for_each(ui::hint);
    }
    let agreed = args.dry_run || args.yes || !has_work || confirm(context)?;
    // With no file to change, applying still records that this project relies on the user's files.
    let mut is_approved = false;
    if agreed && !args.dry_run {
        // Where this cannot be worked out, the files need a review like any other.
        let own_edits = (has_work && !args.remove && is_attended())
            .then(|| setup.own_edits(&plan, !reviewers.is_empty()).ok());
        plan.apply().map_err(|error| match error {
            gdd_tandem::Error::Io { .. } => Failure::from(error)
                .hint("some files may be set up already; run the command again to finish"),
            other => other.into(),
        })?;
        if !reviewers.is_empty() {
            context.prepare_state();
            peers::load(context)?.enable(&reviewers)?;
        }
        let is_gated = |part: &Part| matches!(part, Part::Hook | Part::Team);
        if let Some(own_edits) = own_edits.flatten()
            && setup.installed().iter().any(is_gated)
        {
            let queue = Queue::create_later(context, &DatabaseFlag::default())?;
            is_approved = own_edits.approve(&queue.broker, &actor())?;
        }
        report["applied"] = has_work.into();
    }

    if context.json {
        ui::json(&report)?;
    } else if !agreed || (has_work && args.dry_run) {
        ui::out("Nothing was written.")?;
    } else {
        ui::out(if has_work {
            "Done."
        } else {
            "Nothing to change."
        })?;
        if !args.remove && !args.dry_run {
            next_steps(context, &setup, &found, has_work, is_approved);
        }
    }
    Ok(if agreed { Exit::Done } else { Exit::No })
}

fn report(context: &Context, found: &[Part], plan: &Plan) -> serde_json::Value {
    let changes = plan.edits().map(|it| {
        json!({"path": it.path().to_string_lossy(), "action": it.action(), "purpose": it.purpose(), "diff": it.diff()})
    });
    json!({
        "project": context.project.root().to_string_lossy(),
        "found": found.iter().map(Part::to_string).collect::<Vec<_>>(),
        "changes": changes.collect::<Vec<_>>(),
        "notes": plan.notes(),
        "applied": false,
    })
}

fn preview(
    context: &Context,
    setup: &Setup,
    found: &[Part],
    plan: &Plan,
    with_lines: bool,
) -> String {
    let names = found.iter().map(|part| match part {
        Part::Hook => "a git repository".to_owned(),
        Part::Gsd => "get-shit-done".to_owned(),
        client => client.to_string(),
    });
    let names = names.collect::<Vec<_>>().join(", ");
    let mut text = format!(
        "Project: {}\nFound:   {}\n",
        ui::safe(&context.project.root().to_string_lossy()),
        if found.is_empty() {
            "no agent CLI on PATH, and no git repository"
        } else {
            &names
        }
    );
    let path = |it: &gdd_tandem::setup::FileEdit| ui::one_line(&setup.show(it.path()), usize::MAX);
    let rows: Vec<_> = plan
        .edits()
        .map(|it| vec![it.action().to_owned(), path(it), it.purpose()])
        .collect();
    if !rows.is_empty() {
        text += &format!("\n{}\n", ui::table(&["CHANGE", "FILE", "WHAT"], rows));
    }
    for edit in plan.edits().filter(|_| with_lines) {
        text += &format!("\n{}\n", ui::paint(ui::BOLD, path(edit)));
        for line in edit.diff().lines() {
            let style = match line.chars().next() {
                Some('+') => ui::GREEN,
                Some('-') => ui::RED,
                _ => ui::DIM,
            };
            text += &(ui::paint(style, line) + "\n");
        }
    }
    text
}

fn confirm(context: &Context) -> Result<bool, Failure> {
    if context.json || !std::io::stdin().is_terminal() {
        return Err(
            Failure::new("nothing was written, since there is nobody to ask")
                .hint("add --yes to make these changes, or --dry-run to see each line"),
        );
    }
    questions::agrees("Make these changes?")
}

fn next_steps(context: &Context, setup: &Setup, found: &[Part], changed: bool, is_approved: bool) {
    let installed = setup.installed();
    let is_agent = |part: &Part| !matches!(part, Part::Hook | Part::Team);
    if !installed.iter().any(is_agent) {
        ui::hint("`gdd init --client NAME` gives an agent gdd's tools");
    } else if changed {
        ui::hint("restart any agent that is running, so that it reads its settings again");
    }
    if is_approved {
        ui::hint("you have approved gdd's own edits, so they can be committed");
    } else if changed && installed.contains(&Part::Hook) {
        ui::hint(
            "from now on each commit needs an approval, even one of gdd's set-up: `gdd review`",
        );
    }
    for (part, effect) in [
        (Part::Hook, "stops commits that no review has approved"),
        (Part::Gsd, "adds review checkpoints to get-shit-done"),
    ] {
        if found.contains(&part) && !installed.contains(&part) {
            ui::hint(format!("`gdd init --{part}` {effect}"));
        }
    }
    if installed.contains(&Part::Client(Client::Claude)) && !installed.contains(&Part::Plans) {
        ui::hint("`gdd init --plans` has Claude Code's plans reviewed before you are asked");
    }
    if let Ok(Err(nobody)) = peers::load(context).map(|it| it.require_enabled()) {
        ui::hint(format!("reviews will wait for you, as {nobody}"));
    }
}
