//! Checks where new findings point.

use std::collections::HashMap;

use gdd_files::screen::holds_mask;

use crate::broker::Edit;
use crate::diff::{Change, FileChange};
use crate::{Actor, Broker, Error, Finding, FindingState, Proposal, Remark, Side};

/// A remark with its path as the change spells it, and whether its place exists.
pub(crate) struct Located {
    pub(crate) remark: Remark,
    verified: bool,
}

impl Broker {
    pub(crate) fn locate_findings(
        &self,
        proposal: &Proposal,
        remarks: Vec<Remark>,
    ) -> Result<Vec<Located>, Error> {
        let diff = proposal.diff.as_ref().filter(|_| !remarks.is_empty());
        let change = diff.map(|diff| self.change(diff)).transpose()?;
        Ok(locate(
            change.as_ref(),
            proposal.description.as_deref(),
            remarks,
        ))
    }
}

pub(crate) fn locate(
    change: Option<&Change>,
    description: Option<&str>,
    remarks: Vec<Remark>,
) -> Vec<Located> {
    let files = change
        .filter(|_| !remarks.is_empty())
        .map(last_lines)
        .unwrap_or_default();
    let description_lines = description.map_or(0, |text| text.lines().count());

    let place = |mut remark: Remark| {
        if let Some(change) = change {
            let is_suppressed = remark.is_suppressed;
            let mut finding = gdd_reviewer::Finding::from(remark);
            finding.follow_quote(change);
            remark = Remark {
                is_suppressed,
                ..finding.into()
            };
        }
        remark.path = remark.path.filter(|path| !path.trim().is_empty());
        let last_line = match remark.path.as_deref() {
            None => Some(description_lines),
            Some(path) => gdd_reviewer::path_spellings(path)
                .find_map(|path| files.get(path.as_str()))
                .map(|found| {
                    let (file, [old, new]) = *found;
                    remark.path = Some(file.path.clone());
                    if file.operation == crate::diff::Operation::Delete {
                        remark.side = Side::Old;
                    }
                    if remark.side == Side::Old { old } else { new }
                }),
        };
        let last = last_line.and_then(|last| u32::try_from(last).ok());
        let end_line = remark.end_line.map(|end| end.min(last.unwrap_or(end)));
        remark.end_line = end_line.filter(|end| remark.line.is_some_and(|line| line < *end));
        // Whoever took such a suggestion would write the mask in place of their secret.
        remark
            .suggestion
            .take_if(|text| holds_mask(text.as_bytes()));
        let exists = |last| {
            remark
                .line
                .is_none_or(|line| (1..=last).contains(&(line as usize)))
        };
        Located {
            verified: last_line.is_some_and(exists),
            remark,
        }
    };
    remarks.into_iter().map(place).collect()
}

/// Each changed file, under its new and old paths, with its last line before and after.
fn last_lines(change: &Change) -> HashMap<&str, (&FileChange, [usize; 2])> {
    let unchecked = change.basis == crate::diff::Basis::Unchecked;
    let hunks = if unchecked {
        change.hunks()
    } else {
        Vec::new()
    };
    let mut files = HashMap::new();
    for (index, file) in change.files.iter().enumerate() {
        let mut last = [&file.before, &file.after].map(|blob| {
            blob.as_ref().map_or(0, |blob| {
                blob.bytes.split_inclusive(|byte| *byte == b'\n').count()
            })
        });
        for line in hunks
            .get(index)
            .into_iter()
            .flatten()
            .flat_map(|hunk| &hunk.lines)
        {
            last[0] = last[0].max(line.old.unwrap_or(0) as usize);
            last[1] = last[1].max(line.new.unwrap_or(0) as usize);
        }
        files.insert(file.path.as_str(), (file, last));
        if let Some(old_path) = &file.old_path {
            files.entry(old_path.as_str()).or_insert((file, last));
        }
    }
    files
}

/// The findings as lines of text, for clients that know nothing of findings.
pub(crate) fn as_text(findings: &[Located]) -> String {
    let line = |Located { remark, .. }: &Located| match (&remark.path, remark.line) {
        (Some(path), Some(line)) => format!("{path}:{line}: {}", remark.message),
        (Some(path), None) => format!("{path}: {}", remark.message),
        (None, Some(line)) => {
            // Its reader may have no numbered copy of the description.
            let quote = remark.quote.as_ref().map(|quote| format!(" {quote:?}"));
            format!(
                "line {line}{}: {}",
                quote.unwrap_or_default(),
                remark.message
            )
        }
        (None, None) => remark.message.clone(),
    };
    findings.iter().map(line).collect::<Vec<_>>().join("\n")
}

impl Located {
    /// The finding that this would be, were it new.
    pub(crate) fn into_finding(self, edit: &Edit<'_>, author: &Actor) -> Finding {
        let Located {
            mut remark,
            verified,
        } = self;
        if remark.raised_by.is_empty() {
            remark.raised_by.push(author.name.clone());
        }
        // Of a panel, the author is the first member to have raised it.
        let mut raisers = remark.raised_by.iter();
        let member = raisers.find(|name| crate::panel::includes(&author.name, name));
        Finding {
            id: 0,
            round: edit.review.round,
            proposal_id: edit.review.proposal_id,
            verdict_id: None,
            path: remark.path,
            line: remark.line,
            end_line: remark.end_line,
            side: remark.side,
            severity: remark.severity,
            message: remark.message,
            quote: remark.quote,
            suggestion: remark.suggestion,
            check: remark.check,
            verified,
            author: member.unwrap_or(&author.name).clone(),
            raised_by: remark.raised_by,
            other_wordings: remark.other_wordings,
            state: FindingState::Open,
            closed_in_round: None,
            earlier: Vec::new(),
            raised_on: edit.review.proposal_id,
            origin: author.origin,
            dismissal: None,
            created_at: edit.now,
        }
    }
}
