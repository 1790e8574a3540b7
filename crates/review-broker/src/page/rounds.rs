//! The difference between two rounds: how the files as one would leave them differ from the other's.

use std::collections::BTreeMap;

use axum::extract::{Path, State};
use axum::response::Response;

use super::site::{Shared, missing, refusal};
use super::{files, reads};
use crate::diff::{Basis, Blob, FileChange, Mode, Operation};
use crate::{Broker, Commits, Error, Side};

/// What one proposal consists of.
#[derive(Default)]
struct Round {
    description: String,
    files: Vec<FileChange>,
    commits: Commits,
}

/// One file that differs. The description has an empty path.
struct Difference {
    file: FileChange,
    /// The later round leaves this file alone.
    is_dropped: bool,
}

pub(super) async fn comparison(
    State(site): Shared,
    Path((id, from, to)): Path<(String, i64, i64)>,
) -> Response {
    site.answer(move |broker| {
        let differences = compare(broker, &id, from, to)?;
        let mut drawn = files::of_files(differences.iter().map(|difference| &difference.file));
        for (file, difference) in drawn.iter_mut().zip(&differences) {
            file.path.take_if(|path| path.is_empty());
            file.dropped = difference.is_dropped;
        }
        Ok(drawn)
    })
    .await
}

pub(super) async fn picture(
    State(site): Shared,
    Path((id, from, to, index, side)): Path<(String, i64, i64, usize, Side)>,
) -> Response {
    let found = site.host.broker.unblock(move |broker| {
        let difference = compare(broker, &id, from, to)?.into_iter().nth(index);
        reads::picture_of(difference.map(|difference| difference.file), side)
    });
    found.await.unwrap_or_else(refusal)
}

fn compare(broker: &Broker, id: &str, from: i64, to: i64) -> Result<Vec<Difference>, Error> {
    let history = broker.history(id)?;
    let load = |wanted: i64| {
        let proposal = history
            .proposals
            .iter()
            .find(|proposal| proposal.id == wanted);
        let proposal = proposal.ok_or_else(|| missing("round"))?;
        let files = match &proposal.diff {
            Some(diff) if diff.basis == Basis::Unchecked => {
                return Err(Error::invalid(
                    "an unchecked diff cannot be compared with another round",
                ));
            }
            Some(diff) => broker.change(diff)?.files,
            None => Vec::new(),
        };
        Ok(Round {
            description: proposal.description.clone().unwrap_or_default(),
            files,
            commits: proposal.commits.clone().unwrap_or_default(),
        })
    };
    Ok(between(&load(from)?, &load(to)?))
}

fn between(earlier: &Round, later: &Round) -> Vec<Difference> {
    let (was, is) = (touched(&earlier.files), touched(&later.files));
    let starts_from_result = |(path, [before, after]): (&&str, &[Option<&Blob>; 2])| {
        before != after && is.get(path).is_some_and(|[start, _]| start == after)
    };
    let builds_on_earlier = (earlier.commits.head.is_some()
        && later.commits.base == earlier.commits.head)
        || was.iter().any(starts_from_result);

    // A path that the later round leaves alone is as that round found it.
    let mut paths = BTreeMap::new();
    for (path, [before, after]) in &was {
        paths.insert(
            *path,
            [*after, if builds_on_earlier { *after } else { *before }],
        );
    }
    for (path, [before, after]) in &is {
        paths.entry(*path).or_insert([*before, None])[1] = *after;
    }
    let mut files = Vec::new();
    for (path, [then, now]) in paths {
        // A binary file whose data the diff left out may have changed, for all that is known.
        let is_unknown = is.get(path) == Some(&[None, None]);
        if then != now || is_unknown {
            let mut file = FileChange::new(path, then.cloned(), now.cloned());
            file.binary |= is_unknown;
            files.push(file);
        }
    }

    let description = (earlier.description != later.description).then(|| {
        let [before, after] = [earlier, later].map(|round| {
            Some(Blob::new(
                Mode::File,
                format!("{}\n", round.description.trim_end()),
            ))
        });
        FileChange::new("", before, after)
    });
    let files = description
        .into_iter()
        .chain(join_renames(files, earlier, later));
    files
        .map(|file| Difference {
            is_dropped: !file.path.is_empty() && !is.contains_key(file.path.as_str()),
            file,
        })
        .collect()
}

/// Makes one rename of a file that goes and one that comes, if they have one source or one content.
fn join_renames(files: Vec<FileChange>, earlier: &Round, later: &Round) -> Vec<FileChange> {
    let (old_sources, new_sources) = (sources(earlier), sources(later));
    let (mut gone, mut files): (Vec<_>, Vec<_>) =
        (files.into_iter()).partition(|file| file.before.is_some() && file.after.is_none());
    for file in files.iter_mut().filter(|file| file.before.is_none()) {
        let source = new_sources
            .get(file.path.as_str())
            .copied()
            .unwrap_or(&file.path);
        let has_source = |old: &FileChange| {
            old.path == source || old_sources.get(old.path.as_str()) == Some(&source)
        };
        let found = (gone.iter().position(has_source))
            .or_else(|| gone.iter().position(|old| old.before == file.after));
        if let Some(old) = found.map(|index| gone.remove(index))
            && let (Some(before), Some(after)) = (old.before, file.after.clone())
        {
            *file = FileChange::renamed(old.path, file.path.clone(), before, after);
        }
    }
    files.extend(gone);
    files.sort_by(|one, other| one.path.cmp(&other.path));
    files
}

/// The old path of each file that a round renames, by its new one.
fn sources(round: &Round) -> BTreeMap<&str, &str> {
    let renames = round
        .files
        .iter()
        .filter(|file| file.operation == Operation::Rename);
    renames
        .filter_map(|file| Some((file.path.as_str(), file.old_path.as_deref()?)))
        .collect()
}

/// Each path's content before and after. A rename counts as a deletion and a creation.
fn touched(files: &[FileChange]) -> BTreeMap<&str, [Option<&Blob>; 2]> {
    let mut paths = BTreeMap::new();
    for file in files {
        let before = file.before.as_ref().filter(|_| file.old_path.is_none());
        paths.insert(file.path.as_str(), [before, file.after.as_ref()]);
    }
    for file in files
        .iter()
        .filter(|file| file.operation == Operation::Rename)
    {
        if let Some(source) = &file.old_path {
            paths.entry(source.as_str()).or_default()[0] = file.before.as_ref();
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blob(text: &str) -> Blob {
        Blob::new(Mode::File, text)
    }

    fn edit(path: &str, before: &str, after: &str) -> FileChange {
        FileChange::new(path, Some(blob(before)), Some(blob(after)))
    }

    fn round(files: impl Into<Vec<FileChange>>) -> Round {
        Round {
            files: files.into(),
            ..Round::default()
        }
    }

    #[track_caller]
    fn check(earlier: &Round, later: &Round, expected: &[&str]) {
        let show = |Difference { file, is_dropped }: Difference| {
            let [before, after] = [file.before, file.after]
                .map(|blob| String::from_utf8(blob.unwrap().bytes.clone()).unwrap());
            let source = file
                .old_path
                .map(|path| format!("{path} to "))
                .unwrap_or_default();
            let state = if is_dropped { " dropped" } else { "" };
            format!(
                "{source}{}{state}: {} {}",
                file.path,
                before.trim(),
                after.trim()
            )
        };
        assert_eq!(
            between(earlier, later)
                .into_iter()
                .map(show)
                .collect::<Vec<_>>(),
            expected
        );
    }

    #[test]
    fn two_rounds_are_compared_by_what_they_would_leave() {
        let mut earlier = round([
            edit("again", "0", "1"),
            edit("same", "0", "1"),
            edit("undone", "0", "1"),
        ]);
        let mut later = round([
            edit("again", "0", "2"),
            edit("fresh", "0", "2"),
            edit("same", "0", "1"),
        ]);
        (earlier.description, later.description) = ("Why".into(), "How".into());
        check(
            &earlier,
            &later,
            &[
                ": Why How",
                "again: 1 2",
                "fresh: 0 2",
                "undone dropped: 1 0",
            ],
        );
    }

    #[test]
    fn a_round_that_starts_from_the_earlier_one_reverts_nothing() {
        let mut earlier = round([edit("a", "0", "1"), edit("b", "0", "1")]);
        check(&earlier, &round([edit("a", "1", "2")]), &["a: 1 2"]);
        let mut later = round([edit("c", "0", "1")]);
        (earlier.commits.head, later.commits.base) = (Some("abc".into()), Some("abc".into()));
        check(&earlier, &later, &["c: 0 1"]);
    }

    #[test]
    fn a_rename_between_rounds_is_one_file() {
        let renamed = |path| round([FileChange::renamed("a", path, blob("0"), blob(path))]);
        let created = |path| round([FileChange::new(path, None, Some(blob("1")))]);
        check(
            &round([edit("a", "0", "1")]),
            &renamed("b"),
            &["a to b: 1 b"],
        );
        check(&renamed("b"), &renamed("c"), &["b to c: b c"]);
        check(&created("a"), &created("b"), &["a to b: 1 1"]);
        check(&renamed("b"), &renamed("b"), &[]);
    }
}
