//! Finds controls: for a bug, a commit of like size and age that nobody blames, and whose lines
//! `HEAD` still has.

use std::collections::HashSet;

use gdd_git::LogEntry;

use super::case::{Case, Evidence};
use super::edits::{self, Edit};
use super::find::Mention;
use super::history::History;
use super::messages::is_cosmetic;
use crate::Error;

/// How many commits on each side of a bug are considered: first its neighbours, then a wider ring.
const REACHES: [usize; 2] = [30, 150];
/// How many of them are read closely, for one bug and one reach.
const MOST_TRIES: usize = 8;

pub(super) fn find(
    history: &mut History,
    mentions: &[Mention],
    bugs: &[Case],
    count: usize,
) -> Result<Vec<Case>, Error> {
    let in_cases = bugs
        .iter()
        .flat_map(|bug| bug.fix.iter().chain([&bug.commit]));
    let mut spent: HashSet<usize> = in_cases.filter_map(|id| history.place_of(id)).collect();
    spent.extend(mentions.iter().map(|mention| mention.bug));
    let mut controls = Vec::new();
    for reach in REACHES {
        let mut models: Vec<&Case> = bugs.iter().collect();
        // Every other bug goes first, so that fewer controls than bugs still span all their ages.
        models = (models.iter().step_by(2))
            .chain(models.iter().skip(1).step_by(2))
            .copied()
            .collect();
        while !models.is_empty() {
            let mut fruitful = Vec::new();
            for bug in models {
                if controls.len() >= count {
                    return Ok(controls);
                }
                if let Some(control) = control_for(history, bug, reach, &mut spent)? {
                    controls.push(control);
                    fruitful.push(bug);
                }
            }
            models = fruitful;
        }
    }
    Ok(controls)
}

fn control_for(
    history: &mut History,
    bug: &Case,
    reach: usize,
    spent: &mut HashSet<usize>,
) -> Result<Option<Case>, Error> {
    let Some(centre) = history.place_of(&bug.commit) else {
        return Ok(None);
    };
    let nearby = centre.saturating_sub(reach)..history.log.len().min(centre + reach + 1);
    let is_open =
        |place: &usize| !spent.contains(place) && !is_cosmetic(history.log[*place].subject());
    let mut places: Vec<usize> = nearby.filter(is_open).collect();
    history.load(places.iter().copied())?;
    places.retain(|place| history.is_fit(&history.log[*place]));
    // Sizes within a factor of two count as alike, and then the nearer commit goes first.
    places.sort_by_key(|place| {
        let lines = history.lines(&history.log[*place]);
        let ratio = (lines.max(bug.lines) + 1) / (lines.min(bug.lines) + 1);
        (ratio.ilog2(), place.abs_diff(centre))
    });
    for place in places.into_iter().take(MOST_TRIES) {
        spent.insert(place);
        let commit = &history.log[place];
        if has_survived(history, commit)? {
            return Ok(Some(history.case(commit, Evidence::Survived)));
        }
    }
    Ok(None)
}

/// Whether the commit adds code, and all of that is in `HEAD` with nothing put in between.
fn has_survived(history: &History, commit: &LogEntry) -> Result<bool, Error> {
    let files = history.code_files(commit);
    let paths = || files.iter().map(|file| &file.path);
    let today = history.contents(history.log.first().map(|head| &head.id), paths())?;
    let before = history.contents(
        commit.parents.first(),
        files.iter().map(|file| &file.old_path),
    )?;
    let after = history.contents(Some(&commit.id), paths())?;
    let mut adds_code = false;
    for ((before, after), today) in before.into_iter().zip(after).zip(today) {
        let [before, after, today] = [before, after, today].map(Option::unwrap_or_default);
        let mut added = edits::between(&before, &after);
        added.retain(|edit| edit.is_real && !edit.new.is_empty());
        adds_code |= !added.is_empty();
        let disturbs = |later: &Edit| added.iter().any(|edit| later.disturbs(&edit.new));
        let since = edits::between(&after, &today);
        if since.iter().any(|later| later.is_real && disturbs(later)) {
            return Ok(false);
        }
    }
    Ok(adds_code)
}
