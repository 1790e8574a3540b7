//! Checks where findings point, and stores them.

use std::collections::HashMap;

use gdd_files::screen::holds_mask;

use super::edit::Edit;
use crate::diff::{Change, FileChange};
use crate::store::{Result, records};
use crate::{Actor, Broker, Error, Finding, Proposal, Remark, Side};

/// A remark with its path as the change spells it, and whether its place exists.
pub(super) struct Located {
    remark: Remark,
    verified: bool,
}

impl Broker {
    pub(super) fn locate_findings(
        &self,
        proposal: &Proposal,
        remarks: Vec<Remark>,
    ) -> Result<Vec<Located>, Error> {
        let diff = proposal.diff.as_ref().filter(|_| !remarks.is_empty());
        let change = diff.map(|diff| self.change(diff)).transpose()?;
        let files = change.as_ref().map(last_lines).unwrap_or_default();
        let description_lines = proposal
            .description
            .as_deref()
            .map_or(0, |text| text.lines().count());

        let place = |mut remark: Remark| {
            if let Some(change) = &change {
                let mut finding = gdd_reviewer::Finding::from(remark);
                finding.follow_quote(change);
                remark = finding.into();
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
        Ok(remarks.into_iter().map(place).collect())
    }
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
pub(super) fn as_text(findings: &[Located]) -> String {
    let line = |Located { remark, .. }: &Located| match (&remark.path, remark.line) {
        (Some(path), Some(line)) => format!("{path}:{line}: {}", remark.message),
        (Some(path), None) => format!("{path}: {}", remark.message),
        (None, Some(line)) => format!("line {line}: {}", remark.message),
        (None, None) => remark.message.clone(),
    };
    findings.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(super) fn store(
    edit: &Edit<'_>,
    findings: Vec<Located>,
    author: &Actor,
    verdict_id: Option<i64>,
) -> Result<Vec<i64>> {
    let add = |Located { remark, verified }| {
        let finding = Finding {
            id: 0,
            round: edit.review.round,
            proposal_id: edit.review.proposal_id,
            verdict_id,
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
            author: author.name.clone(),
            origin: author.origin,
            dismissal: None,
            created_at: edit.now,
        };
        records::add_finding(edit.db, &edit.review.id, &finding)
    };
    findings.into_iter().map(add).collect()
}
