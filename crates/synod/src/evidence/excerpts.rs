//! Line-numbered contents for the prompt: a model cannot cite lines that it has not seen.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::PathBuf;

use gdd_files::screen::{has_secret_name, mask_secrets};
use serde::{Deserialize, Serialize};

use super::target::{SentFile, Target};
use crate::text;

const NO_ROOM: &str = "no room";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Excerpts {
    #[serde(skip)]
    pub(crate) text: String,
    /// Each file that was not sent, and why.
    pub(crate) left_out: Vec<(String, String)>,
}

impl Excerpts {
    /// Takes the files that the prompt names, then the changed ones, then the rest by path, and
    /// notes in the target what was taken.
    pub(crate) fn gather(
        target: &mut Target,
        files: &[String],
        prompt: &str,
        changed: &[PathBuf],
        budget: usize,
    ) -> Excerpts {
        let known: BTreeSet<&String> = files.iter().collect();
        let named = text::file_names(prompt)
            .take(200)
            .filter_map(|name| target.resolve(name, files).ok());
        let changed = changed
            .iter()
            .filter_map(|path| target.relative(&dunce::canonicalize(target.root.join(path)).ok()?));
        let order: Vec<String> = named.chain(changed).chain(files.iter().cloned()).collect();

        let mut excerpts = Excerpts::default();
        let mut seen = BTreeSet::new();
        for file in order.iter().filter(|file| seen.insert(*file)) {
            let room = budget.saturating_sub(excerpts.text.len());
            let shown = if known.contains(file) {
                numbered(target, file, &known, room)
            } else {
                Err("ignored")
            };
            match shown {
                Ok((text, sent)) => {
                    excerpts.text.push_str(&text);
                    target.sent.insert(file.clone(), sent);
                }
                Err(why) => excerpts.left_out.push((file.clone(), why.to_owned())),
            }
        }
        excerpts
    }

    /// What was left out, in one line.
    pub(crate) fn omissions(&self, most: usize) -> Option<String> {
        let mut entries: Vec<String> = (self.left_out.iter().take(most))
            .map(|(file, why)| format!("{file} ({why})"))
            .collect();
        if self.left_out.len() > most {
            entries.push(format!("and {} more", self.left_out.len() - most));
        }
        (!entries.is_empty()).then(|| entries.join(", "))
    }
}

fn numbered(
    target: &Target,
    file: &str,
    known: &BTreeSet<&String>,
    room: usize,
) -> Result<(String, SentFile), &'static str> {
    let real = dunce::canonicalize(target.root.join(file)).map_err(|_| "unreadable")?;
    // A link is judged by what it leads to as well.
    let real_name = target
        .relative(&real)
        .ok_or("a link that leaves the target")?;
    if has_secret_name(file) || has_secret_name(&real_name) {
        return Err("may hold secrets");
    }
    if !known.contains(&real_name) {
        return Err("ignored");
    }
    if real.metadata().is_ok_and(|about| about.len() > room as u64) {
        return Err(NO_ROOM);
    }
    let bytes = target.read(file)?;
    let content = gdd_files::decode(&bytes)
        .ok()
        .filter(|it| !it.contains('\0'))
        .ok_or("binary")?;
    let mut shown = format!("=== {file} ===\n");
    for (index, line) in mask_secrets(&content).lines().enumerate() {
        let _ = writeln!(shown, "{}| {line}", index + 1);
    }
    if shown.len() > room {
        return Err(NO_ROOM);
    }
    let lines = content.lines().count() as u64;
    Ok((
        shown,
        SentFile {
            sha256: text::sha256(&bytes),
            lines,
        },
    ))
}
