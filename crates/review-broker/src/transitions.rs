//! What identifies a change: each file's content and mode before and after. The text of its diff
//! does not.

use std::collections::BTreeMap;

use crate::diff::{Basis, Blob, Change, Mode, Operation};
use crate::{FileSummary, Pin};

/// One version of a file: its mode and hash, or nothing where there is no file.
pub(crate) type State = String;

pub(crate) fn state(pin: Option<&Pin>) -> State {
    pin.map_or_else(State::new, |pin| format!("{} {}", pin.mode, pin.sha256))
}

/// The inverse of [`state`].
pub(crate) fn pin(state: &str) -> Option<Pin> {
    let (mode, hash) = state.split_once(' ')?;
    Some(Pin::of(&Blob::hash_only(Mode::parse(mode)?, 0, hash)))
}

/// One file's way from one version to another. `None` is no file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("FileTransition"))]
pub struct Step {
    /// The path from the top of the work tree.
    pub path: String,
    /// The old version.
    pub before: Option<Pin>,
    /// The new version.
    pub after: Option<Pin>,
}

impl Step {
    /// A step. Give a rename as a deletion and a creation.
    pub fn new(path: impl Into<String>, before: Option<Pin>, after: Option<Pin>) -> Step {
        let path = path.into();
        Step {
            path,
            before,
            after,
        }
    }

    pub(crate) fn ends(&self) -> [State; 2] {
        [&self.before, &self.after].map(|pin| state(pin.as_ref()))
    }
}

/// One version of a file, or its absence.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Version {
    pub(crate) state: State,
    /// If it was read from disk with CRLF line ends: the same with LF, as git may store it.
    pub(crate) with_lf: Option<State>,
}

impl Version {
    pub(crate) fn exact(state: State) -> Version {
        let with_lf = None;
        Version { state, with_lf }
    }

    fn of(pin: Option<&Pin>, on_disk: Option<&Blob>) -> Version {
        let converted = on_disk.and_then(with_lf).map(|blob| Pin::of(&blob));
        Version {
            state: state(pin),
            with_lf: converted.map(|pin| state(Some(&pin))),
        }
    }

    /// Its exact state and its state with LF, which are often the same.
    pub(crate) fn names(&self) -> [&State; 2] {
        [&self.state, self.with_lf.as_ref().unwrap_or(&self.state)]
    }

    /// Whether the two may be one version, read once from disk and once from git.
    pub(crate) fn matches(&self, other: &Version) -> bool {
        self.names().iter().any(|name| other.names().contains(name))
    }
}

fn with_lf(blob: &Blob) -> Option<Blob> {
    let mut line_ends = memchr::memmem::find_iter(&blob.bytes, b"\r\n").peekable();
    line_ends.peek()?;
    let mut bytes = Vec::with_capacity(blob.bytes.len());
    let mut start = 0;
    for end in line_ends {
        bytes.extend_from_slice(&blob.bytes[start..end]);
        start = end + 1;
    }
    bytes.extend_from_slice(&blob.bytes[start..]);
    Some(Blob::new(blob.mode, bytes))
}

/// What a change does to one path.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Transition {
    pub(crate) before: Version,
    pub(crate) after: Version,
}

/// The transitions of a change's files, in the diff's order; `None` where the contents are not
/// known. A rename is two, as it is in a tree: one file goes and another comes.
pub(crate) fn list(change: &Change, files: &[FileSummary]) -> Vec<(String, Option<Transition>)> {
    let is_from_disk = change.basis != Basis::Pinned;
    let mut transitions = Vec::new();
    for (index, file) in files.iter().enumerate() {
        if file.before.is_none() && file.after.is_none() {
            transitions.push((file.path.clone(), None));
            continue;
        }
        let on_disk = change.files.get(index).filter(|_| is_from_disk);
        let mut before = Version::of(
            file.before.as_ref(),
            on_disk.and_then(|file| file.before.as_ref()),
        );
        let after = Version::of(
            file.after.as_ref(),
            on_disk.and_then(|file| file.after.as_ref()),
        );
        if let Some(old_path) = &file.old_path {
            let source = Transition {
                before: std::mem::take(&mut before),
                after: Version::default(),
            };
            if file.operation == Operation::Rename {
                transitions.push((old_path.clone(), Some(source)));
            }
        }
        transitions.push((file.path.clone(), Some(Transition { before, after })));
    }
    transitions
}

/// The known transitions of a change, by path.
#[derive(Debug, Clone, Default)]
pub(crate) struct Transitions(BTreeMap<String, Transition>);

impl FromIterator<(String, Option<Transition>)> for Transitions {
    fn from_iter<I: IntoIterator<Item = (String, Option<Transition>)>>(list: I) -> Transitions {
        let mut by_path = BTreeMap::<String, Transition>::new();
        for (path, transition) in list {
            // A path comes twice when one file leaves it and another takes its place.
            match (by_path.get_mut(&path), transition) {
                (_, None) => {}
                (None, Some(transition)) => _ = by_path.insert(path, transition),
                (Some(known), Some(gone)) if gone.after.state.is_empty() => {
                    known.before = gone.before;
                }
                (Some(known), Some(come)) => known.after = come.after,
            }
        }
        Transitions(by_path)
    }
}

impl Transitions {
    pub(crate) fn of_steps(steps: &[Step]) -> Transitions {
        let transition = |step: &Step| {
            let [before, after] = step.ends().map(Version::exact);
            (step.path.clone(), Some(Transition { before, after }))
        };
        steps.iter().map(transition).collect()
    }

    /// The same change with some files under their former paths, which are given by present path.
    pub(crate) fn under(&self, former_paths: &BTreeMap<String, String>) -> Transitions {
        let renamed = |(path, transition): (&String, &Transition)| {
            let path = former_paths.get(path).unwrap_or(path);
            (path.clone(), Some(transition.clone()))
        };
        self.iter().map(renamed).collect()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&String, &Transition)> {
        self.0.iter()
    }

    pub(crate) fn get(&self, path: &str) -> Option<&Transition> {
        self.0.get(path)
    }

    /// Whether the two are one change, wherever each was read from.
    pub(crate) fn matches(&self, other: &Transitions) -> bool {
        let is_shared = |(path, own): (&String, &Transition)| {
            other.get(path).is_some_and(|theirs| {
                own.before.matches(&theirs.before) && own.after.matches(&theirs.after)
            })
        };
        self.0.len() == other.0.len() && self.iter().all(is_shared)
    }

    /// Whether this change makes that transition, byte for byte.
    pub(crate) fn has(&self, path: &str, transition: &Transition) -> bool {
        self.get(path).is_some_and(|own| {
            own.before.state == transition.before.state && own.after.state == transition.after.state
        })
    }
}
