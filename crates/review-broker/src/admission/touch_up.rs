//! Tells an approved change that a formatter or a small fix has touched from other work on its files.
//!
//! Changes are compared by the pairs of neighbouring words that they add and remove, because a
//! formatter leaves those alone and unrelated code shares few of them.

use std::collections::HashMap;

use gdd_reviewer::skip::is_lock_file;
use rusqlite::Connection;

use crate::FileSummary;
use crate::diff::{Blob, FileChange};
use crate::difference::Difference;
use crate::store::{Result, diffs};

/// About how many words a line has, for the files that need not be read.
const WORDS_IN_A_LINE: usize = 4;
/// A fix of this many words is small, however small the approved change was.
const SMALL_FIX: usize = 60;
/// The most bytes that are compared, since the comparison holds up other writers.
const MOST_BYTES: usize = 2 << 20;

/// Whether a proposal keeps at least half of what was `approved` in its files, and adds little.
///
/// `approved` has the files of each approved round, oldest first. `proposed` and `contents` are the
/// proposal's files, in the same order.
pub(super) fn is_of(
    db: &Connection,
    approved: &[FileSummary],
    proposed: &[FileSummary],
    contents: &[FileChange],
) -> Result<bool> {
    let approved: HashMap<&str, &FileSummary> =
        (approved.iter().map(|file| (source(file), file))).collect();
    let (mut kept, mut lost, mut added, mut room) = (0, 0, 0, MOST_BYTES);
    for (file, content) in proposed.iter().zip(contents) {
        let then = (approved.get(source(file))).filter(|then| then.before == file.before);
        let (before, after) = (bytes(&content.before), bytes(&content.after));
        match then {
            Some(then) if then.after == file.after => kept += words(file).max(1),
            Some(then) if !file.binary && before.len() + after.len() <= room => {
                room -= before.len() + after.len();
                let stored = |pin: &crate::Pin| diffs::blob(db, &pin.mode, &pin.sha256);
                let approved_after = then.after.as_ref().map(stored).transpose()?;
                let [then, now] = compare(before, [bytes(&approved_after), after]);
                let shared = then.shared_with(&now);
                kept += shared;
                lost += then.size() - shared;
                added += now.size() - shared;
            }
            _ => added += words(file),
        }
    }
    let whole: usize = approved.values().map(|file| words(file)).sum();
    Ok(kept > 0 && kept >= lost && added <= SMALL_FIX.max(whole / 2))
}

/// What the approved version and the proposed one each change.
fn compare(before: &[u8], afters: [&[u8]; 2]) -> [Difference; 2] {
    let by_words = afters.map(|after| Difference::of(word_pairs(before), word_pairs(after)));
    if by_words[0].size() > 0 {
        return by_words;
    }
    // The approved change is to signs or spaces alone.
    afters.map(|after| Difference::of_lines(before, after))
}

fn word_pairs(text: &[u8]) -> impl Iterator<Item = [&[u8]; 2]> {
    let words = text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    let earlier = std::iter::once(&b""[..]).chain(words.clone());
    earlier.zip(words).map(Into::into)
}

fn source(file: &FileSummary) -> &str {
    file.old_path.as_ref().unwrap_or(&file.path)
}

/// A lock file's lines say nothing of how much work a change is.
fn words(file: &FileSummary) -> usize {
    match is_lock_file(&file.path) {
        true => 0,
        false => (file.added + file.removed) * WORDS_IN_A_LINE,
    }
}

fn bytes(blob: &Option<Blob>) -> &[u8] {
    blob.as_ref().map_or(&[], |blob| &blob.bytes)
}
