//! `gdd bandit`: the posterior, by hand or from a script.

use gdd_bandit::{
    Agent, Agents, Arm, ArmStatus, Bandit, Bin, Choice, Delegation, LOCAL, Request, TIERS, fixed,
};
use jiff::Timestamp;
use serde_json::json;

use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::{Outcome, ui};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Choose a tier and a delegate for an agent, whatever adaptive_mode says
    Pick(Pick),
    /// Record how a piece of work went
    Update(Update),
    /// Show what each arm has earned
    Status(Selection),
    /// Propose better default tiers and cheaper runtimes
    Arbitrage,
    /// Forget all arms, or the selected ones, after saving a copy
    Reset(Selection),
}

#[derive(Debug, clap::Args)]
struct Work {
    /// The agent that does the work
    #[arg(long, value_name = "NAME")]
    agent: String,

    /// The size of the work: tiny, small, medium or large [default: medium]
    #[arg(long)]
    bin: Option<Bin>,

    /// How many files it touches, in place of --bin
    #[arg(long, value_name = "N", conflicts_with = "bin")]
    files: Option<usize>,
}

#[derive(Debug, clap::Args)]
struct Pick {
    #[command(flatten)]
    work: Work,

    /// Choose among these tiers [default: haiku,sonnet,opus]
    #[arg(long, value_delimiter = ',')]
    tier: Vec<String>,

    /// Choose among these peers, with `none` for local work [default: none, and the agent's
    /// delegate_to if that peer is enabled]
    #[arg(long, value_name = "PEER", value_delimiter = ',')]
    delegate: Vec<String>,

    /// Say why, and how each candidate scored
    #[arg(long)]
    why: bool,

    /// Make the choice repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("result").required(true))]
struct Update {
    #[command(flatten)]
    work: Work,

    /// The tier that did it
    #[arg(long)]
    tier: String,

    /// The peer that did it, or `none` for local work
    #[arg(long, value_name = "PEER", default_value = LOCAL)]
    delegate: String,

    /// The reward, from 0 to 1
    #[arg(long, group = "result", allow_negative_numbers = true)]
    reward: Option<f64>,

    /// It succeeded: the reward is 1, less up to 0.3 for its cost
    #[arg(long, group = "result")]
    success: bool,

    /// It failed or was undone: the reward is 0
    #[arg(long, group = "result")]
    failure: bool,

    /// What it cost
    #[arg(long, value_name = "USD", conflicts_with = "reward")]
    cost: Option<f64>,
}

#[derive(Debug, clap::Args)]
struct Selection {
    /// Only this agent's arms
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,

    /// Only arms for this size: tiny, small, medium or large
    #[arg(long)]
    bin: Option<Bin>,

    /// Only arms of this tier
    #[arg(long)]
    tier: Option<String>,

    /// Only this peer's arms, or `none` for local ones
    #[arg(long, value_name = "PEER")]
    delegate: Option<String>,
}

impl Work {
    fn bin(&self) -> Bin {
        self.bin
            .or(self.files.map(Bin::for_files))
            .unwrap_or_default()
    }

    fn agent(&self, context: &Context) -> Agent {
        let known = agents(context).get(&self.agent).cloned();
        known.unwrap_or_else(|| Agent::named(&self.agent))
    }
}

impl Selection {
    fn admits(&self, arm: &Arm) -> bool {
        let fits = |wanted: &Option<String>, name: &str| {
            wanted
                .as_ref()
                .is_none_or(|it| it.eq_ignore_ascii_case(name))
        };
        fits(&self.agent, arm.agent())
            && fits(&self.tier, arm.tier())
            && fits(&self.delegate, arm.delegate().unwrap_or(LOCAL))
            && self.bin.is_none_or(|bin| bin.as_str() == arm.bin())
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Outcome {
    let mut bandit = context.project.bandit()?;
    context.prepare_state();
    if matches!(args.action, Action::Status(_) | Action::Reset(_)) {
        crate::reviewing::learning::catch_up(context);
    }
    let done = match args.action {
        Action::Pick(args) => pick(&args, &mut bandit, context),
        Action::Update(args) => update(&args, &mut bandit, context),
        Action::Status(selection) => status(&selection, &mut bandit, context),
        Action::Arbitrage => arbitrage(&mut bandit, context),
        Action::Reset(selection) => reset(&selection, &mut bandit, context),
    };
    bandit.take_warnings().iter().for_each(ui::warn);
    done.map(|()| Exit::Done)
}

fn agents(context: &Context) -> Agents {
    let agents = context.project.agents();
    agents.warnings().iter().for_each(ui::warn);
    agents
}

fn load(bandit: &mut Bandit) -> Result<gdd_bandit::Posterior, Failure> {
    bandit.load().map_err(|error| match error {
        gdd_bandit::Error::Damaged { .. } => Failure::from(error)
            .hint("repair it, or run `gdd bandit reset` to save a copy and start afresh"),
        _ => error.into(),
    })
}

fn tier_name(given: &str) -> String {
    let tier = given.trim().to_lowercase();
    if !TIERS.contains(&tier.as_str()) && !tier.is_empty() {
        let known = TIERS.join(", ");
        ui::warn(format!(
            "`{tier}` is not one of {known}, so it is a tier of its own"
        ));
    }
    tier
}

fn pick(args: &Pick, bandit: &mut Bandit, context: &Context) -> Result<(), Failure> {
    let settings = context.project.routing_settings()?;
    settings.warnings().iter().for_each(ui::warn);
    let agent = args.work.agent(context);

    let mut request = Request::new(&agent).bin(args.work.bin()).in_any_mode();
    for tier in &args.tier {
        request = request.tier(&tier_name(tier));
    }
    for delegate in &args.delegate {
        request = request.delegate(delegate);
    }
    match agent.delegation() {
        Delegation::To { .. } if args.delegate.is_empty() => {
            for delegate in crate::peers::load(context)?.default_delegates(&agent) {
                request = request.delegate(&delegate);
            }
        }
        Delegation::Never if args.delegate.iter().any(|name| name != LOCAL) => {
            ui::warn(format!(
                "{} has `delegate_to: none`, so it stays local",
                agent.name()
            ));
        }
        _ => {}
    }
    if let Some(seed) = args.seed {
        request = request.seed(seed);
    }

    let decision = bandit.decide(&request, &settings, Timestamp::now())?;
    if context.json {
        return ui::json(&decision);
    }
    ui::out(ui::paint(ui::BOLD, served_by(decision.arm())))?;
    if args.why {
        ui::out(format!("Why: {}", ui::safe(decision.reason())))?;
        if let Some(choice) = decision.choice() {
            ui::out(format!("\n{}", scores(choice)))?;
        }
    }
    Ok(())
}

fn served_by(arm: &Arm) -> String {
    let via = arm.delegate().map(|peer| format!(" via {peer}"));
    format!("{}{}", arm.tier(), via.unwrap_or_default())
}

fn name(text: &str) -> String {
    ui::one_line(text, 60)
}

fn scores(choice: &Choice) -> String {
    let rows = choice.scores().iter().map(|it| {
        vec![
            name(it.arm.delegate().unwrap_or("-")),
            name(it.arm.tier()),
            format!("{} ± {}", fixed(it.mean, 3), fixed(it.stddev, 3)),
            fixed(it.evidence, 1),
            fixed(it.score, 3),
        ]
    });
    ui::table(
        &[
            "Delegate",
            "Tier",
            "Expected reward",
            "Own outcomes",
            "Score",
        ],
        rows,
    )
}

fn update(args: &Update, bandit: &mut Bandit, context: &Context) -> Result<(), Failure> {
    let outcome = if args.success {
        gdd_bandit::Outcome::success()
    } else {
        gdd_bandit::Outcome::failure()
    };
    let earned = outcome.cost_usd(args.cost.unwrap_or(0.0)).reward()?;
    let given = args.reward.unwrap_or(earned);
    let arm = Arm::new(
        args.work.agent(context).name(),
        args.work.bin(),
        &tier_name(&args.tier),
    );
    let (arm, now) = (arm.via(&args.delegate), Timestamp::now());
    let (alpha, beta) = bandit.edit(now, |posterior| {
        posterior.update(&arm, given, now)?;
        Ok(posterior.belief(&arm, now))
    })?;

    let reward = given.clamp(0.0, 1.0);
    if reward != given {
        ui::warn(format!(
            "a reward is from 0 to 1, so {given} counted as {reward}"
        ));
    }
    if context.json {
        let mut report = serde_json::to_value(&arm)?;
        for (key, value) in [("reward", reward), ("alpha", alpha), ("beta", beta)] {
            report[key] = value.into();
        }
        return ui::json(&report);
    }
    let (reward, mean) = (fixed(reward, 3), fixed(alpha / (alpha + beta), 3));
    ui::out(ui::safe(&format!(
        "{arm}: recorded {reward}, and the mean is now {mean}"
    )))
}

fn status(selection: &Selection, bandit: &mut Bandit, context: &Context) -> Result<(), Failure> {
    let present = bandit.path().exists();
    let mut arms = load(bandit)?.status();
    let record = json!({"arms_seen": arms.len(), "posterior_present": present});
    if let Err(error) = context.project.record_skill("gdd-bandit-status", &record) {
        ui::warn(format!("the skill record was not written: {error}"));
    }
    let stored = arms.len();
    arms.retain(|it| selection.admits(&it.arm));
    if context.json {
        return ui::json(&json!({"posterior_present": present, "arms": arms}));
    }
    if stored == 0 {
        ui::out("There are no arms to show yet.")?;
        ui::hint(
            "run `gdd bandit pick --agent NAME`, or set \"adaptive_mode\": \"full\" in .design/budget.json",
        );
        return Ok(());
    }
    if arms.is_empty() {
        return ui::out(format!("None of the {stored} arms matches."));
    }

    let header = [
        "Agent",
        "Bin",
        "Delegate",
        "Tier",
        "Alpha",
        "Beta",
        "Mean",
        "Stddev",
        "Count",
        "Last Used",
        "0  95% interval  1",
    ];
    ui::out(ui::table(&header, arms.iter().map(status_row)))?;
    arms.retain(|it| it.best);
    if arms.is_empty() {
        return Ok(());
    }
    let best = arms.iter().map(|it| {
        let (low, high) = it.interval;
        vec![
            name(it.arm.agent()),
            name(it.arm.bin()),
            name(&served_by(&it.arm)),
            fixed(it.mean, 3),
            format!("{} to {}", fixed(low, 2), fixed(high, 2)),
        ]
    });
    let header = ["Agent", "Bin", "Best arm", "Mean", "95% interval"];
    ui::out(format!("\n{}", ui::table(&header, best)))
}

fn status_row(it: &ArmStatus) -> Vec<String> {
    let last_used = it
        .last_used
        .map(|time| time.strftime("%Y-%m-%d %H:%M").to_string());
    vec![
        name(it.arm.agent()),
        name(it.arm.bin()),
        name(it.arm.delegate().unwrap_or("-")),
        name(it.arm.tier()),
        fixed(it.alpha, 2),
        fixed(it.beta, 2),
        fixed(it.mean, 3),
        fixed(it.stddev, 3),
        it.count.to_string(),
        last_used.unwrap_or_else(|| "-".into()),
        bar(it),
    ]
}

/// The interval and the mean on a scale from 0 to 1.
fn bar(it: &ArmStatus) -> String {
    const WIDTH: usize = 18;
    let cell = |value: f64| ((value * WIDTH as f64) as usize).min(WIDTH - 1);
    let mean = cell(it.mean);
    let (low, high) = (cell(it.interval.0).min(mean), cell(it.interval.1).max(mean));
    let span = format!("{}●{}", "━".repeat(mean - low), "━".repeat(high - mean));
    let rest = |cells: usize| ui::paint(ui::DIM, "·".repeat(cells));
    let colour = if it.best { ui::GREEN } else { ui::CYAN };
    [rest(low), ui::paint(colour, span), rest(WIDTH - 1 - high)].concat()
}

fn arbitrage(bandit: &mut Bandit, context: &Context) -> Result<(), Failure> {
    let (agents, posterior) = (agents(context), load(bandit)?);
    let tiers = posterior.arbitrage(|name| agents.get(name).map(Agent::default_tier));
    let log = context.project.cost_log()?;
    log.warnings().iter().for_each(ui::warn);
    let costs = log.arbitrage();
    if context.json {
        return ui::json(&json!({"bandit_arbitrage": tiers, "cost_arbitrage": costs}));
    }
    if tiers.is_empty() && costs.is_empty() {
        ui::out(
            "Nothing to propose: no default tier is clearly beaten, and no runtime is much cheaper.",
        )?;
        if agents.iter().next().is_none() {
            ui::hint(
                "default tiers come from agents/*.md and .claude/agents/*.md, and there is no agent there",
            );
        }
    }
    let tiers = tiers.iter().map(|it| &it.proposal);
    let mut proposals = tiers.chain(costs.iter().map(|it| &it.proposal));
    proposals.try_for_each(|proposal| ui::out(ui::safe(proposal)))
}

fn reset(selection: &Selection, bandit: &mut Bandit, context: &Context) -> Result<(), Failure> {
    let reset = bandit.reset(Timestamp::now(), |arm| selection.admits(arm))?;
    if context.json {
        return ui::json(&reset);
    }
    let Some(copy) = reset.copy else {
        return ui::out("There is nothing to forget.");
    };
    let removed = reset.removed.len();
    let arms = if removed == 1 { "arm" } else { "arms" };
    ui::out(ui::safe(&format!(
        "Forgot {removed} {arms}. The old file is saved as {}",
        copy.display()
    )))
}
