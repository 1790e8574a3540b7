//! The commands that move a review on.

use gdd_review_broker::History;

use super::short;

/// The command that proposes the next round from where this one came.
pub(crate) fn revise(history: &History) -> String {
    let mut proposals = history.proposals.iter();
    let own = proposals.rfind(|proposal| proposal.from_counter_patch.is_none());
    let commits = own.and_then(|proposal| proposal.commits.as_ref());
    let source = match commits.map(|commits| (&commits.base, &commits.head)) {
        Some((Some(base), Some(_))) => format!(" {base:.12}..HEAD"),
        Some((None, Some(_))) => " HEAD".to_owned(),
        Some((_, None)) => " --staged".to_owned(),
        None if own.is_some_and(|proposal| proposal.diff.is_none()) => {
            " --no-diff --description TEXT".to_owned()
        }
        None => String::new(),
    };
    format!("gdd review{source} --revise {}", short(&history.review.id))
}

/// What must be done with edits to the working tree before [`revise`] sees them.
pub(crate) fn before_revising(history: &History) -> &'static str {
    let mut proposals = history.proposals.iter();
    let own = proposals.rfind(|proposal| proposal.from_counter_patch.is_none());
    match own.and_then(|proposal| proposal.commits.as_ref()) {
        Some(commits) if commits.head.is_some() => "commit them and ",
        Some(_) => "stage them and ",
        None => "",
    }
}

/// A word as a shell would take it.
pub(crate) fn quoted(word: &str) -> String {
    if word
        .chars()
        .all(|c| c.is_alphanumeric() || "._/-~:+".contains(c))
    {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
