use std::borrow::Cow;
use std::io;

use serde::{Deserialize, Serialize};

/// The kind of a tree's entry, as git records it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// An ordinary file.
    File,
    /// A file that may be run.
    Executable,
    /// A symbolic link.
    Symlink,
    /// A commit of another repository.
    Submodule,
}

impl Mode {
    /// Git's octal form, such as `100644`.
    pub fn as_str(self) -> &'static str {
        match self {
            Mode::File => "100644",
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
            Mode::Submodule => "160000",
        }
    }

    /// Reads git's octal form.
    pub fn parse(text: &str) -> Option<Mode> {
        match text {
            // Early versions of git recorded the group's write bit.
            "100644" | "100664" => Some(Mode::File),
            "100755" | "100775" => Some(Mode::Executable),
            "120000" => Some(Mode::Symlink),
            "160000" => Some(Mode::Submodule),
            _ => None,
        }
    }

    /// Whether the two differ by no more than the executable bit.
    pub fn same_kind(self, other: Mode) -> bool {
        let is_file = |mode| matches!(mode, Mode::File | Mode::Executable);
        self == other || (is_file(self) && is_file(other))
    }
}

/// One version of one file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blob {
    /// Its kind.
    pub mode: Mode,
    /// Its content. A link's is its target, and a submodule's its commit id in hex.
    ///
    /// It is empty, whatever the file holds, if the blob [is only a hash](Self::is_hash_only).
    pub bytes: Vec<u8>,
    omitted: Option<Omitted>,
}

/// What is known of content that was too large to load.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Omitted {
    size: u64,
    hash: String,
}

/// How a diff shows a submodule's commit.
pub(super) const SUBMODULE_LINE: &[u8] = b"Subproject commit ";

impl Blob {
    /// A file of this kind with this content.
    pub fn new(mode: Mode, bytes: impl Into<Vec<u8>>) -> Blob {
        Blob {
            mode,
            bytes: bytes.into(),
            omitted: None,
        }
    }

    /// A file that is too large for a review to hold. `hash` becomes its
    /// [`Pin::sha256`](crate::Pin::sha256).
    pub fn hash_only(mode: Mode, size: u64, hash: impl Into<String>) -> Blob {
        let hash = hash.into();
        Blob {
            mode,
            bytes: Vec::new(),
            omitted: Some(Omitted { size, hash }),
        }
    }

    /// Whether only the size and the hash are known. Such a blob cannot be shown or written.
    pub fn is_hash_only(&self) -> bool {
        self.omitted.is_some()
    }

    /// The length of the content in bytes, whether or not it was loaded.
    pub fn size(&self) -> u64 {
        match &self.omitted {
            Some(omitted) => omitted.size,
            None => self.bytes.len() as u64,
        }
    }

    /// The hash that was given in place of the content.
    pub(crate) fn given_hash(&self) -> Option<&str> {
        self.omitted.as_ref().map(|omitted| omitted.hash.as_str())
    }

    /// Git's test: a zero byte near the start. Content that was not loaded has no lines either.
    pub(super) fn is_binary(&self) -> bool {
        self.is_hash_only() || self.bytes[..self.bytes.len().min(8000)].contains(&0)
    }

    /// The content as a diff shows it.
    pub(super) fn shown(&self) -> Cow<'_, [u8]> {
        match self.mode {
            Mode::Submodule => [SUBMODULE_LINE, &self.bytes, b"\n"].concat().into(),
            _ => self.bytes.as_slice().into(),
        }
    }
}

/// The files that a diff is checked against.
pub trait Tree: Send + Sync {
    /// The entry at `path`, which has `/` between its parts. Links are never followed. A missing
    /// path and a folder are both `None`.
    ///
    /// A file past [`MAX_BYTES`](super::MAX_BYTES) may be refused with
    /// [`io::ErrorKind::FileTooLarge`].
    fn entry(&self, path: &str) -> io::Result<Option<Blob>>;
}

/// What happens to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Operation {
    /// It is new.
    Create,
    /// Its content, mode or kind changes.
    Modify,
    /// It goes.
    Delete,
    /// It moves, and may change.
    Rename,
    /// It is new, and starts from another file's content.
    Copy,
}

impl Operation {
    /// The name used in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Operation::Create => "create",
            Operation::Modify => "modify",
            Operation::Delete => "delete",
            Operation::Rename => "rename",
            Operation::Copy => "copy",
        }
    }
}

/// What a change does to one file.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileChange {
    /// The path from the top of the tree.
    pub path: String,
    /// The source of a rename or a copy.
    pub old_path: Option<String>,
    /// What happens to it.
    pub operation: Operation,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
    /// Whether it is not text, and so has no lines.
    pub binary: bool,
    /// What it held; for a rename or a copy, what `old_path` held.
    pub before: Option<Blob>,
    /// What it will hold. `None` is a deletion only if [`is_known`](Self::is_known).
    pub after: Option<Blob>,
}

impl FileChange {
    /// A file that is created, modified or deleted, according to which sides it has.
    pub fn new(path: impl Into<String>, before: Option<Blob>, after: Option<Blob>) -> FileChange {
        FileChange {
            path: path.into(),
            old_path: None,
            operation: match (&before, &after) {
                (None, Some(_)) => Operation::Create,
                (Some(_), None) => Operation::Delete,
                _ => Operation::Modify,
            },
            added: 0,
            removed: 0,
            binary: before.iter().chain(&after).any(Blob::is_binary),
            before,
            after,
        }
    }

    /// A file that moves from `old_path` to `path`.
    pub fn renamed(
        old_path: impl Into<String>,
        path: impl Into<String>,
        before: Blob,
        after: Blob,
    ) -> FileChange {
        FileChange {
            old_path: Some(old_path.into()),
            operation: Operation::Rename,
            ..FileChange::new(path, Some(before), Some(after))
        }
    }

    /// Whether the contents are known. They are not in an unchecked change, nor for a binary file
    /// whose data the diff leaves out. No approval can cover such a file, and it cannot be written.
    pub fn is_known(&self) -> bool {
        self.before.is_some() || self.after.is_some()
    }

    /// Whether the file is pinned by hash only, so that no reviewer can be shown its content.
    pub(crate) fn is_hash_only(&self) -> bool {
        self.before
            .iter()
            .chain(&self.after)
            .any(Blob::is_hash_only)
    }
}
