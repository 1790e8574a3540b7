//! What a bare `gdd init` asks on a terminal.

use gdd_tandem::Peers;
use gdd_tandem::setup::{Client, Part};

use crate::failure::Failure;
use crate::ui;

/// The peers to enable, if none is yet. Nobody is sent code by default.
pub(super) fn reviewers(peers: &Peers) -> Result<Vec<String>, Failure> {
    let detected = peers.registry().peers().filter(|peer| peer.is_detected());
    let names: Vec<String> = detected.map(|peer| peer.name().to_owned()).collect();
    if !peers.enabled().is_empty() {
        return Ok(Vec::new());
    }
    choose(
        "Who may review your changes, and be sent your code?",
        &names,
        "none",
    )
}

/// Which of the parts that were found to set up.
pub(super) fn parts(found: &[Part]) -> Result<Vec<Part>, Failure> {
    let mut parts = found.to_vec();
    parts.retain(|part| matches!(part, Part::Client(_)));
    let names: Vec<String> = parts.iter().map(Part::to_string).collect();
    let chosen = choose("Which agents should ask gdd for reviews?", &names, "all")?;
    parts.retain(|part| chosen.contains(&part.to_string()));
    let has_claude = parts.contains(&Part::Client(Client::Claude));
    for (part, is_offered, question) in [
        (
            Part::Hook,
            found.contains(&Part::Hook),
            "Stop commits that no review has approved?",
        ),
        (
            Part::Plans,
            has_claude,
            "Have Claude Code's plans reviewed before you are asked?",
        ),
        (
            Part::Gsd,
            found.contains(&Part::Gsd),
            "Add review checkpoints to get-shit-done?",
        ),
    ] {
        if is_offered && agrees(question)? {
            parts.push(part);
        }
    }
    Ok(parts)
}

pub(super) fn agrees(question: &str) -> Result<bool, Failure> {
    let answer = answer(&format!("{question} [y/N]"))?;
    Ok(matches!(answer.as_str(), "y" | "yes"))
}

/// Asks until the answer is some of the names, `all` or `none`.
fn choose(question: &str, names: &[String], default: &str) -> Result<Vec<String>, Failure> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let question = format!("{question} {}, all or none [{default}]", names.join(", "));
    loop {
        let answer = answer(&question)?;
        let answer = if answer.is_empty() { default } else { &answer };
        let words = answer.split([',', ' ']).filter(|word| !word.is_empty());
        let chosen: Vec<String> = match answer {
            "all" => names.to_vec(),
            "none" => Vec::new(),
            _ => words.map(str::to_owned).collect(),
        };
        match chosen.iter().find(|name| !names.contains(name)) {
            Some(unknown) => ui::warn(format!("`{unknown}` is not one of those")),
            None => return Ok(chosen),
        }
    }
}

fn answer(question: &str) -> Result<String, Failure> {
    ui::status(question);
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_lowercase())
}
