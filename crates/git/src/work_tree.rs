//! Stages the whole working tree in a scratch index, and says what had to be left out.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use gdd_diff::{DiffError, Mode};

use crate::command::stdout_of;
use crate::raw::{RAW, entries, literal, records, utf8};
use crate::{Error, Git, Scratch};

/// Past this many warnings, the rest are only counted.
const MOST_WARNINGS: usize = 10;

/// What differs from the index on disk.
#[derive(Default)]
struct Survey {
    /// The files that git will read.
    files: BTreeSet<String>,
    bytes: u64,
    /// The tracked files that are deleted or cannot be read.
    missing: Vec<String>,
    /// The paths that git must not try to add.
    skipped: Vec<String>,
    warnings: Vec<String>,
}

impl Git {
    /// A scratch index that holds the working tree, and a warning for each thing that it lacks.
    pub fn stage_everything(&self) -> Result<(Scratch, Vec<String>), Error> {
        self.require_merged()?;
        let scratch = Scratch::over(self)?;
        let survey = scratch.git.survey()?;
        DiffError::past_file_limit(survey.files.iter().map(String::as_str))?;
        scratch.git.with_time_for(survey.bytes).add(&survey)?;

        let mut warnings = scratch.git.unfinished_submodules();
        warnings.extend(survey.warnings);
        if warnings.len() > MOST_WARNINGS + 1 {
            let more = warnings.split_off(MOST_WARNINGS).len();
            warnings.push(format!(
                "{more} more paths are left out; `git status` lists them"
            ));
        }
        Ok((scratch, warnings))
    }

    fn survey(&self) -> Result<Survey, Error> {
        // Git tells of a folder that it cannot open only in a warning, which must be in English.
        let git = self.clone().with_variable("LC_ALL", "C");
        let list = [
            "ls-files",
            "-z",
            "-t",
            "--others",
            "--modified",
            "--exclude-standard",
        ];
        let finished = git.output_on_tree(&list)?;
        let complaints = String::from_utf8_lossy(&finished.stderr).into_owned();
        let output = stdout_of(finished, &list)?;

        let mut survey = Survey::default();
        for (folder, cause) in complaints.lines().filter_map(unopened_folder) {
            survey.warnings.push(unreadable(folder, cause));
        }
        for record in records(&output) {
            let is_untracked = record.starts_with(b"?");
            let path = utf8(record.get(2..).unwrap_or_default())?;
            // A repository that merely lies inside this one is listed with a slash.
            if path.ends_with('/') {
                survey.warnings.push(format!(
                    "{} is a repository of its own, so the work in it is left out; review it from \
                     inside, or add it to .gitignore",
                    path.escape_debug()
                ));
                survey.skipped.push(path);
                continue;
            }
            match readable_size(&self.work_tree.join(&path)) {
                Ok(size) => {
                    survey.bytes = survey.bytes.saturating_add(size);
                    survey.files.insert(path);
                }
                Err(cause) if is_untracked && cause.kind() != ErrorKind::NotFound => {
                    survey.warnings.push(unreadable(&path, &cause.to_string()));
                    survey.skipped.push(path);
                }
                // A tracked file was deleted, or else `git add` will fail and say why.
                Err(_) => survey.missing.push(path),
            }
        }
        Ok(survey)
    }

    /// The index must be a scratch one.
    fn add(&self, survey: &Survey) -> Result<(), Error> {
        let mut add = vec![
            "add",
            "--all",
            "--no-ignore-errors",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        if self.path("info/sparse-checkout")?.exists() {
            add.push("--sparse");
        }
        let mut pathspecs = Vec::new();
        if self.within.is_empty() {
            pathspecs.extend(self.whole_tree());
            let skipped = survey.skipped.iter();
            pathspecs.extend(skipped.map(|path| format!(":(exclude,literal){path}")));
        } else {
            // Git refuses a pathspec that matches nothing, or a tracked file in an ignored folder.
            add.push("--force");
            let differing = survey.files.iter().chain(&survey.missing);
            pathspecs.extend(differing.map(|path| literal(path)));
        }
        if pathspecs.is_empty() {
            return Ok(());
        }
        self.run(&add, pathspecs.join("\0").as_bytes()).map(drop)
    }

    /// Warns of each submodule that still differs from the index once everything has been added.
    fn unfinished_submodules(&self) -> Vec<String> {
        let listed = self.run_on_tree(&[&["diff-files"], &RAW[..]].concat());
        let mut files = match listed.and_then(|output| entries(&output)) {
            Ok(files) => files,
            Err(error) => return vec![format!("any work inside submodules is left out: {error}")],
        };
        files.retain(|file| matches!(file.sides[1], Some((Mode::Submodule, _))));
        let warnings = files.iter().map(|file| {
            format!(
                "the submodule {} has uncommitted work, which is left out; review and commit it \
                 from inside the submodule",
                file.path.escape_debug()
            )
        });
        warnings.collect()
    }
}

fn readable_size(path: &Path) -> io::Result<u64> {
    let metadata = path.symlink_metadata()?;
    if metadata.is_file() {
        fs::File::open(path)?;
    }
    Ok(metadata.len())
}

/// The folder and the cause in one of git's warnings.
fn unopened_folder(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix("warning: could not open directory '")?
        .rsplit_once("': ")
}

fn unreadable(path: &str, cause: &str) -> String {
    format!(
        "{} cannot be read, so it is left out: {cause}; make it readable, or add it to .gitignore",
        path.escape_debug()
    )
}
