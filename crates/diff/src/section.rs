use crate::binary::Data;
use crate::body::Stated;
use crate::{FileChange, Mode, Operation};

/// What a diff says about one file.
#[derive(Debug)]
pub(super) struct Section {
    pub(super) path: String,
    pub(super) old_path: Option<String>,
    pub(super) operation: Operation,
    /// The old mode and the new, where they are stated.
    pub(super) modes: [Option<Mode>; 2],
    /// The old object id and the new, where they are stated.
    pub(super) ids: [Option<String>; 2],
    pub(super) hunks: Vec<Stated>,
    pub(super) binary: Option<Binary>,
    /// Which commit of a series it belongs to.
    pub(super) commit: usize,
}

#[derive(Debug)]
pub(super) enum Binary {
    /// Only "Binary files differ".
    Omitted,
    Included {
        forward: Data,
        reverse: Option<Data>,
    },
}

impl Section {
    pub(super) fn modifying(path: String) -> Section {
        Section {
            path,
            old_path: None,
            operation: Operation::Modify,
            modes: [None; 2],
            ids: [None, None],
            hunks: Vec::new(),
            binary: None,
            commit: 0,
        }
    }

    /// The path that the old content comes from.
    pub(super) fn source(&self) -> &str {
        self.old_path.as_ref().unwrap_or(&self.path)
    }

    /// The file as the text alone describes it.
    pub(super) fn listing(&self) -> FileChange {
        FileChange {
            old_path: self.old_path.clone(),
            operation: self.operation,
            added: self.hunks.iter().map(|hunk| hunk.changed[1]).sum(),
            removed: self.hunks.iter().map(|hunk| hunk.changed[0]).sum(),
            binary: self.binary.is_some(),
            ..FileChange::new(&self.path, None, None)
        }
    }
}
