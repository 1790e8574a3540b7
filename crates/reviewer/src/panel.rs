//! Several reviewers as one.

use crate::merge::{CodeOf, merge};
use crate::opinion::{KEPT_BYTES, Opinion};
use crate::prompt::clip;

/// Whether a panel approves, given whether each member does. `None` is no verdict.
///
/// Any objection blocks, and an approval needs every member.
pub fn panel_verdict(votes: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let votes: Vec<Option<bool>> = votes.into_iter().collect();
    if votes.contains(&Some(false)) {
        return Some(false);
    }
    (!votes.is_empty() && !votes.contains(&None)).then_some(true)
}

impl Opinion {
    /// A panel's opinion by [`panel_verdict`], with its members' findings [merged](merge()). Each
    /// member comes with its name, and its opinion or the reason why it has none.
    pub fn of_panel(
        mut members: Vec<(&str, Result<Opinion, &str>)>,
        code_of: CodeOf<'_>,
    ) -> Option<Opinion> {
        let votes = members
            .iter()
            .map(|(_, opinion)| Some(opinion.as_ref().ok()?.approves));
        let mut whole = Opinion {
            approves: panel_verdict(votes)?,
            ..Opinion::default()
        };
        for (name, opinion) in &mut members {
            let raised = opinion
                .iter_mut()
                .flat_map(|own| own.findings.iter_mut().chain(&mut own.suppressed));
            for finding in raised.filter(|finding| finding.raised_by.is_empty()) {
                finding.raised_by.push((*name).to_owned());
            }
        }
        let opinions = || {
            members
                .iter()
                .filter_map(|(_, opinion)| opinion.as_ref().ok())
        };
        let lists: Vec<_> = opinions().map(|own| own.findings.as_slice()).collect();
        whole.findings = merge(&lists, code_of);
        let lists: Vec<_> = opinions().map(|own| own.suppressed.as_slice()).collect();
        whole.suppressed = merge(&lists, code_of);

        let (is_alone, share) = (members.len() == 1, KEPT_BYTES / (members.len() + 1));
        let mut paragraphs = Vec::new();
        for (name, opinion) in members {
            let own = match opinion {
                Ok(own) => own,
                Err(why) => {
                    paragraphs.push(format!("{name} gave no verdict: {}", clip(why, share)));
                    continue;
                }
            };
            let said = if own.approves {
                "approves"
            } else {
                "requests changes"
            };
            paragraphs.extend(match own.summary {
                summary if is_alone => summary,
                Some(summary) => Some(format!("{name} {said}: {}", clip(&summary, share))),
                None => Some(format!("{name} {said}.")),
            });
            if whole.patch.is_some() && own.patch.is_some() {
                paragraphs.push(format!(
                    "(A verdict has one patch, so {name}'s was left out.)"
                ));
            }
            whole.patch = whole.patch.or(own.patch);
            whole.rechecks.extend(own.rechecks);
            for file in own.skipped {
                if whole.skipped.iter().all(|listed| listed.path != file.path) {
                    whole.skipped.push(file);
                }
            }
        }
        whole.summary = (!paragraphs.is_empty()).then(|| paragraphs.join("\n\n"));
        Some(whole)
    }
}
