//! The commands that move a review on.

use gdd_review_broker::History;
use gdd_tandem::Project;

use super::short;

/// The command that proposes the next round from where this one came.
pub(crate) fn revise(project: &Project, history: &History) -> String {
    let (source, _) = source(project, history);
    format!("gdd review{source} --revise {}", short(&history.review.id))
}

/// What must be done with edits to the working tree before [`revise`] sees them.
pub(crate) fn before_revising(project: &Project, history: &History) -> &'static str {
    source(project, history).1
}

fn source(project: &Project, history: &History) -> (String, &'static str) {
    let mut proposals = history.proposals.iter();
    let own = proposals.rfind(|proposal| proposal.from_counter_patch.is_none());
    let commits = own.and_then(|proposal| proposal.commits.as_ref());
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
