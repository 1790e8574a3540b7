//! What a fix changed, and where those lines were in the commit that brought the bug.

use std::collections::HashMap;

use gdd_files::screen::mask_secrets;
use gdd_git::LogEntry;
use gdd_reviewer::clip;

use super::case::{Case, Evidence, FixText, Place};
use super::edits::{self, Edit};
use super::history::History;
use crate::Error;

const LONGEST_MESSAGE: usize = 4_000;
const LONGEST_DIFF: usize = 20_000;

/// A fix's changes to the product's code, less those to layout and comments.
pub(super) struct Fix<'a> {
    pub(super) commit: &'a LogEntry,
    pub(super) files: Vec<FixedFile>,
}

pub(super) struct FixedFile {
    /// Its path before the fix.
    pub(super) path: String,
    pub(super) edits: Vec<Edit>,
    before: Vec<u8>,
    after: Vec<u8>,
}

impl FixedFile {
    /// How many lines it had before the fix.
    pub(super) fn length(&self) -> u32 {
        self.before.split_inclusive(|byte| *byte == b'\n').count() as u32
    }
}

impl<'a> Fix<'a> {
    /// Reads a loaded commit. A file that it creates held no bug, and is left out.
    pub(super) fn read(history: &History, commit: &'a LogEntry) -> Result<Fix<'a>, Error> {
        let stats = history.code_files(commit);
        let old_paths = stats.iter().map(|file| &file.old_path);
        let before = history.contents(commit.parents.first(), old_paths)?;
        let after = history.contents(Some(&commit.id), stats.iter().map(|file| &file.path))?;
        let mut files = Vec::new();
        for ((stat, before), after) in stats.iter().zip(before).zip(after) {
            let Some(before) = before else { continue };
            let after = after.unwrap_or_default();
            let mut edits = edits::between(&before, &after);
            edits.retain(|edit| edit.is_real);
            if !edits.is_empty() {
                files.push(FixedFile {
                    path: stat.old_path.clone(),
                    edits,
                    before,
                    after,
                });
            }
        }
        Ok(Fix { commit, files })
    }

    /// The case of a loaded commit that this fixes. It has no fixed lines if the commit has none of
    /// the fix's files.
    pub(super) fn case(
        &self,
        history: &History,
        bug: &LogEntry,
        evidence: Evidence,
    ) -> Result<Case, Error> {
        let mut paths: Vec<String> = self.files.iter().map(|file| file.path.clone()).collect();
        let mut contents = history.contents(Some(&bug.id), &paths)?;
        if let Some(parent) = self.commit.parents.first()
            && contents.contains(&None)
        {
            let mut renames: HashMap<String, String> = history.git.renames(parent, &bug.id)?;
            for path in &mut paths {
                *path = renames.remove(path).unwrap_or(path.clone());
            }
            contents = history.contents(Some(&bug.id), &paths)?;
        }
        let mut fixed_lines = Vec::new();
        for ((file, path), content) in self.files.iter().zip(paths).zip(contents) {
            let Some(content) = content else { continue };
            let since = edits::between(&content, &file.before);
            let spans = file.edits.iter().map(Edit::old_span);
            fixed_lines.extend(spans.map(|(first, last)| Place {
                path: path.clone(),
                line: edits::old_line(&since, first),
                end_line: edits::old_line(&since, last),
            }));
        }
        fixed_lines.dedup();
        Ok(Case {
            fix: Some(self.commit.id.clone()),
            fix_subject: Some(self.commit.subject().to_owned()),
            fixed_lines,
            fix_text: Some(self.text()),
            ..history.case(bug, evidence)
        })
    }

    fn text(&self) -> FixText {
        let files = self.files.iter();
        let diff: String = files
            .map(|file| edits::diff(&file.path, &file.before, &file.after))
            .collect();
        let message = mask_secrets(&self.commit.message);
        FixText {
            message: clip(&message, LONGEST_MESSAGE).to_owned(),
            diff: clip(&diff, LONGEST_DIFF).to_owned(),
        }
    }
}
