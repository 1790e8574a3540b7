//! Reads a file of the user's own cases.

use std::path::Path;

use gdd_git::LogEntry;
use serde::Deserialize;

use super::case::{Case, Cases, Evidence};
use super::fix::Fix;
use super::history::History;
use super::{controls, find};
use crate::{Error, Project, ReviewSettings};

/// A commit, and its fix unless it is a control.
#[derive(Deserialize)]
struct Row {
    commit: String,
    fix: Option<String>,
}

/// What `--list --json` prints.
#[derive(Deserialize)]
struct Lists {
    cases: Vec<Row>,
    #[serde(default)]
    controls: Vec<Row>,
}

impl Cases {
    /// The cases in `text`: a line `COMMIT FIX` for each bug and `COMMIT` for each control, or these
    /// cases' own JSON. `path` is what errors call it.
    ///
    /// The first `limit` bugs and `controls` controls are kept. If it lists no control, they are
    /// found as by [`Cases::find`], by default 10.
    pub fn listed(
        project: &Project,
        settings: &ReviewSettings,
        (path, text): (&Path, &str),
        limit: Option<usize>,
        controls: Option<usize>,
    ) -> Result<Cases, Error> {
        let fault = |problem: String| Error::Config {
            path: path.to_owned(),
            problem,
        };
        let mut history = History::read(project, settings)?;
        let mut cases = Cases::default();
        for row in rows(text).map_err(fault)? {
            let commit = load(&mut history, &row.commit, &fault)?;
            let mut known = cases.bugs.iter().chain(&cases.controls);
            if known.any(|case| case.commit == commit.id) {
                return Err(fault(format!(
                    "`{:.80}` is listed twice; keep one",
                    row.commit
                )));
            }
            match &row.fix {
                None => cases.controls.push(history.case(&commit, Evidence::Listed)),
                Some(fix) => {
                    let fix = load(&mut history, fix, &fault)?;
                    cases.bugs.push(bug(&history, &commit, &fix, &fault)?);
                }
            }
        }
        cases.bugs.truncate(limit.unwrap_or(usize::MAX));
        if cases.controls.is_empty() {
            let mentions = find::mentions(&history);
            let count = controls.unwrap_or(super::USUAL_CONTROLS);
            cases.controls = controls::find(&mut history, &mentions, &cases.bugs, count)?;
        }
        cases.controls.truncate(controls.unwrap_or(usize::MAX));
        Ok(cases)
    }
}

fn rows(text: &str) -> Result<Vec<Row>, String> {
    let text = text.trim_start_matches('\u{feff}');
    let unreadable = |error| format!("{error}; it should be as `--list --json` prints it");
    if text.trim_start().starts_with('[') {
        return serde_json::from_str(text).map_err(unreadable);
    }
    if text.trim_start().starts_with('{') {
        let lists: Lists = serde_json::from_str(text).map_err(unreadable)?;
        return Ok(lists.cases.into_iter().chain(lists.controls).collect());
    }
    let mut rows = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        let words = line.split_whitespace();
        let mut words = words
            .take_while(|word| !word.starts_with('#'))
            .map(str::to_owned);
        let Some(commit) = words.next() else { continue };
        rows.push(Row {
            commit,
            fix: words.next(),
        });
        if words.next().is_some() {
            return Err(format!(
                "line {number} has more than a commit and its fix; start a comment with `#`"
            ));
        }
    }
    Ok(rows)
}

fn load(
    history: &mut History,
    name: &str,
    fault: &dyn Fn(String) -> Error,
) -> Result<LogEntry, Error> {
    let problem = match history.git.log_entry(name)? {
        None => "is not a commit in this repository; `git log --oneline` lists them",
        Some(commit) if commit.parents.len() > 1 => "is a merge; name one of the commits in it",
        Some(commit) => {
            history.load_ids(vec![commit.id.clone()])?;
            return Ok(commit);
        }
    };
    Err(fault(format!(
        "`{:.80}` {problem}",
        name.escape_debug().to_string()
    )))
}

fn bug(
    history: &History,
    commit: &LogEntry,
    fix: &LogEntry,
    fault: &dyn Fn(String) -> Error,
) -> Result<Case, Error> {
    let (id, fix_id) = (&commit.id, &fix.id);
    // The reviewer would find the fix in the commit's own files.
    let ancestry = ["merge-base", "--is-ancestor", fix_id, id];
    if history.git.optional_line(&ancestry)?.is_some() {
        return Err(fault(format!(
            "{fix_id:.12} does not come after {id:.12}; write the commit first, and then its fix"
        )));
    }
    let case = Fix::read(history, fix)?.case(history, commit, Evidence::Listed)?;
    if case.fixed_lines.is_empty() {
        return Err(fault(format!(
            "{fix_id:.12} changes no code that {id:.12} has, apart from docs, tests and \
             formatting; leave that case out"
        )));
    }
    Ok(case)
}
