//! The commands that move a review on.

use gdd_review_broker::{Commits, History, Proposal};
use gdd_tandem::{Project, Source};

use super::short;

/// The command that proposes the next round from where this one came, or from the edits since.
pub(crate) fn revise(project: &Project, history: &History) -> String {
    if matches!(project.change(&Source::Uncommitted), Ok(Some(_))) {
        return revise_with_edits(project, history).0;
    }
    let (source, _) = source(project, history);
    format!("gdd review{source} --revise {}", short(&history.review.id))
}

/// The advice on a request for changes. `typed` is the arguments that named this round's change, if
/// it was this command that proposed it.
pub(crate) fn after_fix(project: &Project, history: &History, typed: &str) -> String {
    let commits = own_proposal(history).and_then(|proposal| proposal.commits.as_ref());
    let head = commits.and_then(|commits| commits.head.as_deref());
    let words = typed.trim_start();
    let (revision, rest) = words.split_at(words.find(' ').unwrap_or(words.len()));
    // After another commit, `HEAD` or `HEAD~2..HEAD` would name other work than was reviewed.
    let start = revision.split_once("..").map(|(start, _)| start);
    let slides = !revision.starts_with('-')
        && start.is_none_or(|start| start.contains("HEAD") || start.contains('@'))
        && head.is_some_and(|head| project.is_at(head));
    let (when, source) = if slides {
        ("the fix is committed", source(project, history).0 + rest)
    } else if typed.is_empty() && head.is_none() {
        ("it is fixed", source(project, history).0)
    } else {
        ("it is fixed", typed.to_owned())
    };
    format!(
        "when {when}, run `gdd review{source} --revise {}`",
        short(&history.review.id)
    )
}

/// The command that proposes edits to the working tree as the next round, and the advice that it
/// is part of. The review comes before any commit, which a hook would refuse or review again.
pub(crate) fn revise_with_edits(project: &Project, history: &History) -> (String, String) {
    let commits = own_proposal(history).and_then(|proposal| proposal.commits.as_ref());
    let local = commits.filter(|commits| commits.head.is_some() && commits.pull_request.is_none());
    let (source, before, after) = match local {
        Some(commits) if is_whole_branch(project, commits) => (
            " --branch".to_owned(),
            "",
            ", then `git commit -a --amend`".to_owned(),
        ),
        Some(commits) => {
            let mut after = ", then commit them. That approves only the edits".to_owned();
            if let Some(base) = &commits.base {
                after += &format!("; `gdd review {base:.12}..HEAD` then covers all of the work");
            }
            (String::new(), "", after)
        }
        None => {
            let (source, before) = source(project, history);
            (source, before, String::new())
        }
    };
    let command = format!("gdd review{source} --revise {}", short(&history.review.id));
    let advice = format!("{before}run `{command}`{after}");
    (command, advice)
}

/// Whether the branch has one commit, which starts where these do.
fn is_whole_branch(project: &Project, commits: &Commits) -> bool {
    let starts_there = |source: Source| {
        let found = project.change(&source).ok().flatten();
        found.is_some_and(|found| found.base.is_some() && found.base == commits.base)
    };
    starts_there(Source::Revision("HEAD".to_owned())) && starts_there(Source::Branch)
}

fn own_proposal(history: &History) -> Option<&Proposal> {
    let mut proposals = history.proposals.iter();
    proposals.rfind(|proposal| proposal.from_counter_patch.is_none())
}

/// Also says what must be done with uncommitted edits before that source has them.
fn source(project: &Project, history: &History) -> (String, &'static str) {
    let own = own_proposal(history);
    let commits = own.and_then(|proposal| proposal.commits.as_ref());
    if let Some(url) = commits.and_then(|commits| commits.pull_request.as_ref()) {
        return (format!(" --pr {}", quoted(url)), "push them and ");
    }
    match commits.map(|commits| (&commits.base, &commits.head)) {
        Some((Some(base), Some(_))) => (format!(" {base:.12}..HEAD"), "commit them and "),
        Some((None, Some(_))) => (" HEAD".to_owned(), "commit them and "),
        Some((Some(base), None)) if !project.is_at(base) => (" --branch".to_owned(), ""),
        Some((_, None)) => (" --staged".to_owned(), "stage them and "),
        None if own.is_some_and(|proposal| proposal.diff.is_none()) => {
            (" --no-diff --description TEXT".to_owned(), "")
        }
        None => (String::new(), ""),
    }
}

/// A word as a shell would take it.
pub(crate) fn quoted(word: &str) -> String {
    if !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_alphanumeric() || "._/-~:+".contains(c))
    {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
