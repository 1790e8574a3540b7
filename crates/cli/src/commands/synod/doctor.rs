//! `doctor` looks at the set-up without a call. `setup` tries it with real ones.

use gdd_peer_registry::Peer;
use gdd_tandem::Council;
use serde_json::json;

use super::council::failure;
use crate::Outcome;
use crate::context::Context;
use crate::failure::Exit;
use crate::ui::{self, DIM, GREEN, RED, paint};

pub(super) fn doctor(context: &Context, council: &Council) -> Outcome {
    let (peers, settings) = (council.peers(), council.settings());
    let all: Vec<Peer> = peers.registry().peers().collect();
    let links: Vec<Peer> = (all.iter().filter(|peer| peer.is_detected()))
        .flat_map(|peer| std::iter::once(peer.clone()).chain(peer.fallbacks()))
        .collect();
    let aliases: Vec<_> = (links.iter())
        .filter_map(|link| Some((link.name(), link.model_alias()?, link.model()?)))
        .collect();
    let unwritable = council
        .archive()
        .check_writable()
        .err()
        .map(|error| error.to_string());
    let (seats, unseated) = match council.seats() {
        Ok(seats) => (
            seats.iter().map(|seat| seat.name().to_owned()).collect(),
            None,
        ),
        Err(error) => (Vec::new(), Some(error.to_string())),
    };
    let problems: Vec<String> = unseated.into_iter().chain(unwritable.clone()).collect();

    if context.json {
        let listed = all.iter().map(|peer| {
            json!({
                "peer": peer.name(), "enabled": peers.is_enabled(peer), "detected": peer.is_detected(),
                "api_key_env": peer.key_variable(), "base_url": peer.base_url(),
            })
        });
        let aliases: Vec<_> = (aliases.iter())
            .map(|(peer, alias, model)| json!({"peer": peer, "alias": alias, "model": model}))
            .collect();
        ui::json(&json!({
            "settings": settings, "peers": listed.collect::<Vec<_>>(), "aliases": aliases,
            "seats": seats, "problems": problems,
        }))?;
    } else {
        let setting_rows = settings.iter().map(|it| {
            vec![
                it.key.clone(),
                paint(DIM, &it.origin),
                ui::one_line(it.value.as_deref().unwrap_or("-"), 200),
            ]
        });
        let peer_rows = all.iter().map(|peer| {
            let found = match (
                peer.ready().is_ok(),
                peer.is_detected(),
                peer.key_variable(),
            ) {
                (true, ..) if peer.kind().is_program() => paint(GREEN, "installed"),
                (false, ..) if peer.kind().is_program() => paint(DIM, "not installed"),
                (false, _, key) => paint(DIM, format!("{} is not set", key.unwrap_or("its key"))),
                (true, false, _) => paint(DIM, "not configured"),
                (true, true, Some(key)) if std::env::var_os(key).is_some() => {
                    paint(GREEN, format!("{key} is set"))
                }
                (true, true, _) => paint(GREEN, "needs no key"),
            };
            let enabled = if peers.is_enabled(peer) { "yes" } else { "no" };
            vec![
                peer.name().to_owned(),
                enabled.to_owned(),
                found,
                ui::one_line(&peer.base_url().unwrap_or_default(), 200),
            ]
        });
        let mut parts = vec![
            ui::table(&["Setting", "From", "Value"], setting_rows),
            ui::table(&["Peer", "Enabled", "Found", "Base URL"], peer_rows),
        ];
        if !aliases.is_empty() {
            let lines: String = (aliases.iter())
                .map(|(peer, alias, model)| format!("\n  {peer}:{alias} is {model}"))
                .collect();
            parts.push(format!("Aliases{}", ui::safe(&lines)));
        }
        let good = [
            (!seats.is_empty()).then(|| format!("Seats: {}", seats.join(", "))),
            unwritable
                .is_none()
                .then(|| "The session folder is writable".to_owned()),
        ];
        let verdicts = (good.iter().flatten().map(|it| paint(GREEN, it)))
            .chain(problems.iter().map(|it| paint(RED, it)));
        parts.push(verdicts.collect::<Vec<_>>().join("\n"));
        ui::out(parts.join("\n\n"))?;
    }
    Ok(if problems.is_empty() {
        Exit::Done
    } else {
        Exit::No
    })
}

pub(super) fn setup(context: &Context, council: &Council) -> Outcome {
    let candidates = council.candidates().map_err(failure)?;
    let names: Vec<String> = candidates.iter().map(Peer::to_string).collect();
    ui::status(format!(
        "Sending one short prompt to each model of {}",
        ui::safe(&names.join(", "))
    ));
    context.prepare_state();
    let trials = crate::peers::run(async { council.setup().await.map_err(failure) })?;

    let working = trials.iter().filter(|trial| trial.error.is_none()).count();
    if context.json {
        ui::json(&json!({"models": trials, "working": working}))?;
    } else {
        let rows = trials.iter().map(|trial| {
            vec![
                trial.provider.clone(),
                ui::one_line(trial.model.as_deref().unwrap_or("-"), 80),
                paint(
                    if trial.error.is_none() { GREEN } else { RED },
                    trial.status,
                ),
                format!("{:.1} s", trial.latency_ms as f64 / 1000.0),
                ui::one_line(trial.error.as_deref().unwrap_or_default(), 600),
            ]
        });
        ui::out(ui::table(
            &["Peer", "Model", "Result", "Time", "Error"],
            rows,
        ))?;
    }
    if working < 2 {
        ui::warn(format!(
            "a council needs 2 working models, and has {working}"
        ));
        return Ok(Exit::No);
    }
    Ok(Exit::Done)
}
