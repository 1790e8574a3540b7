//! `gdd peers`: the capability matrix, the allowlist, and a real round trip.

use std::time::Duration;

use gdd_bandit::{PeerDelta, Posterior};
use gdd_peer_registry::{Check, Peer};
use gdd_tandem::Peers;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::context::Context;
use crate::failure::{Exit, Failure};
use crate::{Outcome, peers, ui};

const USUAL_ROWS: [&str; 5] = ["codex", "gemini", "cursor", "copilot", "qwen"];
/// Each column's title and least width.
const COLUMNS: [(&str, usize); 5] = [
    ("Peer", 7),
    ("Installed", 9),
    ("Allowlisted", 11),
    ("Claimed roles", 24),
    ("Posterior delta vs local", 24),
];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Also list Claude Code, opencode, the model APIs and your own peers when they are not enabled
    #[arg(long)]
    all: bool,

    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Let these peers be sent this project's code
    Enable {
        /// With none, confirms the allowlist that came with the repository
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Take these peers off the allowlist
    Disable {
        /// The peers
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Send each peer a short prompt, and say what to fix. Exits 1 if any fails
    Check {
        /// NAME or NAME:MODEL. With none, every enabled peer
        #[arg(value_name = "PEER")]
        names: Vec<String>,

        /// Give up on a peer after this long
        #[arg(long, value_name = "SECS", default_value = "120", value_parser = peers::seconds)]
        timeout: Duration,
    },
}

pub(crate) fn run(args: Args, context: &Context) -> Outcome {
    let mut peers = peers::load(context)?;
    match args.action {
        None => {
            peers.ignored_edit().iter().for_each(ui::warn);
            matrix(&peers, args.all, context)
        }
        Some(Action::Enable { names }) => enable(&mut peers, names, context),
        Some(Action::Disable { names }) => {
            context.prepare_state();
            peers.disable(&names)?;
            show_allowlist(&peers, context)
        }
        Some(Action::Check { names, timeout }) => {
            let chosen = match names.as_slice() {
                [] => peers.require_enabled()?,
                _ => names
                    .iter()
                    .map(|name| peers.named(name))
                    .collect::<Result<_, _>>()?,
            };
            peers::run(check(chosen, timeout, context.json))
        }
    }
}

fn matrix(peers: &Peers, all: bool, context: &Context) -> Outcome {
    let every = peers.registry().peers();
    let shown: Vec<Peer> = every
        .filter(|peer| all || USUAL_ROWS.contains(&peer.name()) || peers.is_enabled(peer))
        .collect();
    let posterior = read_posterior(context).unwrap_or_else(|error| {
        ui::warn(error);
        None
    });
    let delta = |peer: &Peer| {
        (posterior.as_ref()).map_or(PeerDelta::NoData, |it| it.peer_delta(peer.name()))
    };

    context.prepare_state();
    let record = json!({
        "peers_detected": names(shown.iter().filter(|peer| peer.is_detected())),
        "peers_allowlisted": names(shown.iter().filter(|peer| peers.is_enabled(peer))),
        "had_posterior": posterior.is_some(),
    });
    if let Err(error) = context.project.record_skill("gdd-peers", &record) {
        ui::warn(error);
    }

    if context.json {
        let row = |peer: &Peer| {
            let percent = match delta(peer) {
                PeerDelta::Equal => Some(0),
                PeerDelta::Percent(percent) => Some(percent),
                _ => None,
            };
            json!({
                "peer": peer.name(),
                "kind": peer.kind().as_str(),
                "detected": peer.is_detected(),
                "enabled": peers.is_enabled(peer),
                "roles": peer.roles(),
                "delta_percent": percent,
            })
        };
        let rows: Vec<Value> = shown.iter().map(row).collect();
        ui::json(&json!({"peers": rows, "unconfirmed": peers.unconfirmed()}))?;
    } else {
        let mark = |yes: bool| if yes { "✓" } else { "✗" }.to_owned();
        let rows = shown.iter().map(|peer| {
            let roles = ui::one_line(&peer.roles().join(", "), 200);
            let roles = if roles.is_empty() {
                "-".to_owned()
            } else {
                roles
            };
            let delta = match (peer.is_detected(), peers.is_enabled(peer)) {
                (false, _) if peer.kind().is_program() => "(not installed)".to_owned(),
                (false, _) => "(not configured)".to_owned(),
                (true, false) => "(opt-in disabled)".to_owned(),
                (true, true) => delta(peer).to_string(),
            };
            [
                peer.name().to_owned(),
                mark(peer.is_detected()),
                mark(peers.is_enabled(peer)),
                roles,
                delta,
            ]
        });
        ui::out(format!(
            "## Peer-CLI Capability Matrix\n\n{}",
            markdown(&rows.collect::<Vec<_>>())
        ))?;
    }

    if !peers.unconfirmed().is_empty() {
        warn_of_unconfirmed(peers);
    } else if peers.enabled().is_empty() && !context.json {
        ui::hint(
            "`gdd peers enable NAME` adds a peer to peer_cli.enabled_peers in .design/config.json",
        );
    }
    Ok(Exit::Done)
}

fn read_posterior(context: &Context) -> Result<Option<Posterior>, gdd_tandem::Error> {
    let mut bandit = context.project.bandit()?;
    let posterior = bandit.path().exists().then(|| bandit.load()).transpose()?;
    bandit.take_warnings().iter().for_each(ui::warn);
    Ok(posterior)
}

fn markdown(rows: &[[String; 5]]) -> String {
    let widths: [usize; 5] = std::array::from_fn(|n| {
        rows.iter()
            .map(|row| row[n].width())
            .fold(COLUMNS[n].1, usize::max)
    });
    let line = |cells: &[String; 5]| {
        let padded = cells
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width())));
        format!("| {} |", padded.collect::<Vec<_>>().join(" | "))
    };
    let header = line(&COLUMNS.map(|(title, _)| title.to_owned()));
    let rule = format!("|{}|", widths.map(|width| "-".repeat(width + 2)).join("|"));
    let lines = [header, rule].into_iter().chain(rows.iter().map(line));
    lines.collect::<Vec<_>>().join("\n")
}

fn names<'a>(peers: impl IntoIterator<Item = &'a Peer>) -> Vec<&'a str> {
    peers.into_iter().map(Peer::name).collect()
}

fn warn_of_unconfirmed(peers: &Peers) {
    let listed = peers.unconfirmed().join(" ");
    ui::warn(format!(
        "the allowlist is tracked by git, and you have not confirmed all of it; to do so, run `gdd peers enable {listed}`"
    ));
}

fn enable(peers: &mut Peers, mut names: Vec<String>, context: &Context) -> Outcome {
    if names.is_empty() {
        names = peers.unconfirmed().to_vec();
    }
    if names.is_empty() && peers.enabled().is_empty() {
        return Err(Failure::new("name the peers to enable").hint("`gdd peers --all` lists them"));
    } else if names.is_empty() {
        ui::status("There is nothing left to confirm.");
        return show_allowlist(peers, context);
    }
    context.prepare_state();
    let chosen = peers.enable(&names)?;
    for error in chosen.iter().filter_map(|peer| peer.ready().err()) {
        ui::warn(&error);
        error.fix().into_iter().for_each(ui::hint);
    }
    show_allowlist(peers, context)
}

fn show_allowlist(peers: &Peers, context: &Context) -> Outcome {
    let enabled = peers.enabled();
    match names(&enabled) {
        names if context.json => {
            ui::json(&json!({"enabled_peers": names, "unconfirmed": peers.unconfirmed()}))?
        }
        names if names.is_empty() => ui::out("No peer is enabled.")?,
        names => ui::out(format!("Enabled: {}", names.join(", ")))?,
    }
    if !peers.unconfirmed().is_empty() {
        warn_of_unconfirmed(peers);
    }
    peers.ignored_edit().iter().for_each(ui::warn);
    Ok(Exit::Done)
}

async fn check(peers: Vec<Peer>, timeout: Duration, as_json: bool) -> Outcome {
    ui::status(ui::paint(
        ui::DIM,
        format!("Asking {}…", names(&peers).join(", ")),
    ));
    let probes: Vec<_> = peers
        .iter()
        .cloned()
        .map(|peer| tokio::spawn(async move { peer.check(timeout).await }))
        .collect();
    let (mut results, mut exit) = (Vec::new(), Exit::Done);
    for (peer, probe) in peers.iter().zip(probes) {
        let Check {
            outcome, warnings, ..
        } = probe.await?;
        if outcome.is_err() {
            exit = Exit::No;
        }
        if as_json {
            let mut result = peers::outcome_json(peer, &outcome);
            result["ok"] = json!(outcome.is_ok());
            result["warnings"] = json!(warnings);
            results.push(result);
            continue;
        }
        let (mark, line, fix) = match &outcome {
            Ok(answer) => (
                ui::paint(ui::GREEN, "✓"),
                format!("{peer}: {}", peers::spending(answer)),
                None,
            ),
            Err(error) => (
                ui::paint(ui::RED, "✗"),
                format!("{error} [{}]", error.class()),
                error.fix(),
            ),
        };
        ui::out(format!("{mark} {}", ui::safe(&line)))?;
        for detail in fix.map(|fix| format!("fix: {fix}")).iter().chain(&warnings) {
            ui::out(format!("  {}", ui::one_line(detail, 1000)))?;
        }
    }
    if as_json {
        ui::json(&json!({"ok": exit == Exit::Done, "peers": results}))?;
    }
    Ok(exit)
}
