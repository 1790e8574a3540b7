//! The secrets in a change: which it adds, and its hunks with all of them masked.
//!
//! Both read the same two versions of each file. So whatever a mask hides from a reviewer is either
//! in the base already, or reported as added.
//!
//! A secret that is copied from a file which the change does not touch counts as added. A new
//! secret file counts unless it has only comments, blanks, placeholders or certificates, or is
//! encrypted. An edit to other values of a tracked secret file does not count, but the file is
//! skipped.

use std::borrow::Cow;
use std::collections::HashSet;

use gdd_diff::{Blob, Change, FileChange, Hunk, Line, LineKind, Mode, Operation};
use gdd_files::screen::{
    Secret, find_secrets, has_secret_name, holds_mask, mask_secret_bytes, secret_file_lines,
};

use crate::finding::{Finding, Severity};

/// One version of a file, or as much of it as an unchecked diff shows.
struct Version<'a> {
    text: Cow<'a, [u8]>,
    /// The number of each line, if the text is only a part of the file.
    numbers: Option<Vec<Option<u32>>>,
}

impl<'a> Version<'a> {
    /// The file before and after the change.
    fn both(file: &'a FileChange, hunks: &[Hunk]) -> [Version<'a>; 2] {
        if file.is_known() {
            return [&file.before, &file.after].map(|blob| Version::whole(blob.as_ref()));
        }
        let lines = || hunks.iter().flat_map(|hunk| &hunk.lines);
        [LineKind::Added, LineKind::Removed].map(|other_side| {
            let own = lines().filter(|line| line.kind != other_side);
            Version::partial(own.map(|line| (line.new, line.text.as_slice())))
        })
    }

    fn whole(blob: Option<&'a Blob>) -> Version<'a> {
        let bytes = blob.map_or(&[][..], |blob| &blob.bytes);
        // Windows tools save UTF-16, which has zero bytes and so is never shown to a reviewer.
        let is_wide = matches!(bytes, [0xFF, 0xFE, _, 0, ..] | [0xFE, 0xFF, 0, ..]);
        let decoded = is_wide.then(|| gdd_files::decode(bytes).ok()).flatten();
        Version {
            text: decoded.map_or(bytes.into(), |text| text.into_bytes().into()),
            numbers: None,
        }
    }

    fn partial<'b>(lines: impl Iterator<Item = (Option<u32>, &'b [u8])>) -> Version<'a> {
        let (mut text, mut numbers) = (Vec::new(), Vec::new());
        for (number, line) in lines {
            text.extend_from_slice(line.strip_suffix(b"\n").unwrap_or(line));
            text.push(b'\n');
            numbers.push(number);
        }
        Version {
            text: text.into(),
            numbers: Some(numbers),
        }
    }

    /// The number in the file of the text's line `line`, counted from 1.
    fn number(&self, line: usize) -> Option<u32> {
        match &self.numbers {
            Some(numbers) => *numbers.get(line.checked_sub(1)?)?,
            None => u32::try_from(line).ok(),
        }
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| *byte == b'\n')
}

/// Masks the secrets in a file's hunks. Each version is read whole, since a hunk may begin in the
/// middle of a private key.
pub(crate) fn mask_hunks(file: &FileChange, hunks: &mut [Hunk]) {
    let versions = Version::both(file, hunks);
    let masked = (versions.each_ref()).map(|version| mask_secret_bytes(&version.text));
    if let [Cow::Borrowed(_), Cow::Borrowed(_)] = masked {
        return;
    }
    let [old, new] = (masked.each_ref()).map(|text| lines(text).collect::<Vec<_>>());
    let (mut old_count, mut new_count) = (0, 0);
    for line in hunks.iter_mut().flat_map(|hunk| &mut hunk.lines) {
        let Line { kind, text, .. } = line;
        let index = |number: Option<u32>, count: &mut usize| {
            *count += 1;
            let number = number.filter(|_| file.is_known());
            number
                .map_or(*count, |number| number as usize)
                .checked_sub(1)
        };
        let after = (*kind != LineKind::Removed).then(|| new.get(index(line.new, &mut new_count)?));
        let before = (*kind != LineKind::Added).then(|| old.get(index(line.old, &mut old_count)?));
        // An unchanged line may be part of a key in only one of the versions.
        let bare = text.strip_suffix(b"\n").unwrap_or(text);
        let mut forms = [after, before].into_iter().flatten().flatten();
        if let Some(form) = forms.find(|form| **form != bare) {
            *text = [form, text.get(bare.len()..).unwrap_or_default()].concat();
        }
    }
}

/// An error for each secret that the change adds. None quotes a value, and each has the same words
/// whenever the same secret is found again. `keys` are secrets whatever their shape.
pub fn added(change: &Change, keys: &[String]) -> Vec<Finding> {
    let files = versions(change);
    let old_texts = || files.iter().map(|(_, [old, _])| &*old.text);
    let mut known: Option<HashSet<[u8; 32]>> = None;
    let mut old_lines: Option<HashSet<&[u8]>> = None;
    let mut findings = Vec::new();
    for (file, [_, new]) in &files {
        let finding = |line: usize, message: String| Finding {
            path: file.map(|file| file.path.clone()),
            line: (file.filter(|file| !file.binary)).and_then(|_| new.number(line)),
            ..Finding::new(Severity::Error, message)
        };
        let mut secrets = find_secrets(&new.text);
        let mut seen = HashSet::new();
        secrets.retain(|secret| {
            let known = known.get_or_insert_with(|| {
                let secrets = old_texts().flat_map(find_secrets);
                secrets.map(|secret| secret.digest()).collect()
            });
            !known.contains(&secret.digest()) && seen.insert(secret.digest())
        });
        findings.extend((secrets.iter()).map(|secret| finding(secret.line(), describe(secret))));
        for key in keys {
            let holds = |text: &[u8]| memchr::memmem::find(text, key.as_bytes()).is_some();
            if holds(&new.text)
                && !old_texts().any(holds)
                && let Some(index) = lines(&new.text).position(holds)
                && secrets.iter().all(|secret| secret.line() != index + 1)
            {
                findings.push(finding(index + 1, OWN_KEY.to_owned()));
            }
        }

        if let Some(file) = file.filter(|file| secrets.is_empty() && is_new_secret_file(file)) {
            let old_lines = old_lines.get_or_insert_with(|| {
                old_texts()
                    .flat_map(lines)
                    .map(<[u8]>::trim_ascii)
                    .collect()
            });
            let mut values = secret_file_lines(&file.path, &new.text).into_iter();
            if let Some((line, _)) = values.find(|(_, text)| !old_lines.contains(text)) {
                findings.push(finding(line, NEW_FILE.to_owned()));
            }
        }
    }
    findings
}

const OWN_KEY: &str = "This adds a secret: the key of one of your peers. Take it out and read it \
    from the environment.";
const NEW_FILE: &str = "This adds a file of a kind that holds secrets. Leave it out of the change and \
    list it in .gitignore. If it is meant to be committed, a person can approve the change.";

fn describe(secret: &Secret) -> String {
    format!(
        "This adds a secret ({} {}). Take it out and read it from the environment; if it is real, \
         revoke it. If it is harmless, a person can dismiss this finding or approve the change.",
        secret.kind(),
        secret.label()
    )
}

/// Each file with its two versions. A diff that does not parse counts as one file with no name.
fn versions(change: &Change) -> Vec<(Option<&FileChange>, [Version<'_>; 2])> {
    if change.files.is_empty() {
        let sides = [b"+", b"-"].map(|other_sign| {
            let own = lines(&change.text).filter(|line| !line.starts_with(other_sign));
            Version::partial(own.map(|line| (None, line)))
        });
        return vec![(None, sides)];
    }
    let is_known = change.files.iter().all(FileChange::is_known);
    let stated = if is_known { Vec::new() } else { change.hunks() };
    let files = change.files.iter().enumerate().map(|(index, file)| {
        let hunks = stated.get(index).map_or(&[][..], Vec::as_slice);
        (Some(file), Version::both(file, hunks))
    });
    files.collect()
}

fn is_new_secret_file(file: &FileChange) -> bool {
    let is_new = match &file.old_path {
        Some(old_path) => !has_secret_name(old_path),
        None => file.operation == Operation::Create,
    };
    let is_file = (file.after.as_ref()).is_none_or(|blob| blob.mode.same_kind(Mode::File));
    is_new && is_file && has_secret_name(&file.path)
}

/// The first file into which a counter-patch would write a mask. A line that the base or the
/// proposal has already is the project's own text, however it looks.
pub fn writes_mask<'a>(patch: &'a Change, proposed: Option<&Change>) -> Option<&'a str> {
    fn masked_lines(blob: &Option<Blob>) -> impl Iterator<Item = &[u8]> {
        let texts = blob.iter().filter(|blob| holds_mask(&blob.bytes));
        (texts.flat_map(|blob| lines(&blob.bytes))).filter(|line| holds_mask(line))
    }
    let base = patch.files.iter().map(|file| &file.before);
    let proposed = proposed.iter().flat_map(|change| &change.files);
    let own = base.chain(proposed.map(|file| &file.after));
    let own: HashSet<&[u8]> = own.flat_map(masked_lines).collect();
    let mut files = patch.files.iter();
    let file = files.find(|file| masked_lines(&file.after).any(|line| !own.contains(line)))?;
    Some(&file.path)
}
