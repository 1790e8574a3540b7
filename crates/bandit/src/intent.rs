//! Finds the command or agent that an intent means.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use crate::{Agent, Agents};

/// How much work an intent is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Class {
    /// A look-up.
    S,
    /// One agent's work.
    M,
    /// One stage.
    L,
    /// A pipeline.
    XL,
}

const COMMAND_PREFIXES: [&str; 4] = ["/gdd:", "gdd:", "/gdd-", "$gdd-"];

/// Words that say nothing about which agent is meant.
const COMMON_WORDS: &str = "\
    about after again agent agents all also am an and any are as at be been before but by can \
    could did do does each for from gdd get had has have he her here his how if in into is it its \
    just let like ll make may me more most must my need needs no not now of on once one only or \
    other our out over per please re she should so some such than that the their them then there \
    these they this those to too up us use used uses using ve very via want was we were what when \
    where which while who why will with would you your";

pub(crate) struct Match<'a> {
    pub(crate) class: Class,
    pub(crate) agents: Vec<&'a Agent>,
}

pub(crate) fn resolve<'a>(
    intent: &str,
    agents: &'a Agents,
    in_pipeline: bool,
) -> Option<Match<'a>> {
    let intent = intent.to_lowercase();
    let terms: Vec<&str> = intent
        .split_whitespace()
        .filter(|it| !it.starts_with("--"))
        .collect();
    let first = terms.first()?;
    // A bare word is a command only on its own: "do the dishes" is not `/gdd:do`.
    let command =
        without_prefix(first).or((terms.len() == 1).then(|| first.trim_start_matches('/')));
    if let Some((command, class)) = command.and_then(|it| Some((it, class_of(it, in_pipeline)?))) {
        let serves = |agent: &&Agent| {
            let description = agent.description().to_lowercase();
            let mut terms = description.split(|it: char| !is_name(it) && !"/:$".contains(it));
            terms.any(|term| without_prefix(term.trim_end_matches(':')) == Some(command))
        };
        let agents = agents.iter().filter(serves).collect();
        return Some(Match { class, agents });
    }
    let text = terms.join(" ");
    let agent = by_name(&text, agents)
        .or_else(|| by_description(&text, agents, str::to_owned))
        .or_else(|| by_description(&text, agents, without_plural))?;
    Some(Match {
        class: Class::M,
        agents: vec![agent],
    })
}

fn without_prefix(term: &str) -> Option<&str> {
    COMMAND_PREFIXES
        .iter()
        .find_map(|prefix| term.strip_prefix(prefix))
}

fn class_of(command: &str, in_pipeline: bool) -> Option<Class> {
    Some(match command {
        "help" | "stats" | "note" | "health" => Class::S,
        "scan" | "brief" | "sketch" | "spike" | "fast" => Class::M,
        "verify" | "plan" if in_pipeline => Class::XL,
        "explore" | "discover" | "verify" | "plan" => Class::L,
        "next" | "do" | "autonomous" | "audit" => Class::XL,
        _ => return None,
    })
}

fn is_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '-' | '_')
}

/// The agent that the intent names first.
fn by_name<'a>(intent: &str, agents: &'a Agents) -> Option<&'a Agent> {
    let mut terms = intent.split(|character| !is_name(character));
    agents
        .get(intent)
        .or_else(|| terms.find_map(|term| agents.get(term)))
}

fn by_description<'a>(
    intent: &str,
    agents: &'a Agents,
    form: fn(&str) -> String,
) -> Option<&'a Agent> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        let words = text.split(|character: char| !character.is_alphanumeric());
        words.filter(|word| word.len() > 1)
    }
    let common: BTreeSet<&str> = COMMON_WORDS.split(' ').collect();
    let telling = |text: &str| -> BTreeSet<String> {
        words(text)
            .filter(|word| !common.contains(word))
            .map(form)
            .collect()
    };
    let wanted = telling(intent);
    let overlaps = agents.iter().map(|agent| {
        let offered = telling(&agent.description().to_lowercase());
        (offered.intersection(&wanted).count(), agent)
    });
    // Agents come sorted by name, and the first of equal minima is returned.
    let best = overlaps.min_by_key(|(overlap, _)| Reverse(*overlap))?;
    (best.0 > 0).then_some(best.1)
}

/// One form for "verify" and "verifies", or "fix" and "fixes".
fn without_plural(word: &str) -> String {
    if let Some(stem) = word.strip_suffix("ies") {
        return format!("{stem}y");
    }
    let hissing = ["sses", "xes", "ches", "shes"]
        .iter()
        .any(|end| word.ends_with(end));
    let stem = word.strip_suffix(if hissing { "es" } else { "s" });
    stem.filter(|stem| stem.len() > 2 && !word.ends_with("ss"))
        .unwrap_or(word)
        .to_owned()
}
