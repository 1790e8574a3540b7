//! A change's files without their contents, each version named by its hash.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::file::{Blob, FileChange, Operation};

/// What a diff does to one file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FileSummary {
    /// The path from the top of the work tree.
    pub path: String,
    /// What happens to it.
    pub operation: Operation,
    /// The source of a rename or a copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    /// Lines added.
    pub added: usize,
    /// Lines removed.
    pub removed: usize,
    /// Whether it is not text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub binary: bool,
    /// Its content before. `None` for a new file, and in an unchecked diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Pin>,
    /// Its content after. `None` for a deleted file, and in an unchecked diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Pin>,
    /// The size in bytes of the content before, given only if that is pinned by hash and not stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unstored_before: Option<u64>,
    /// The same for the content after.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unstored_after: Option<u64>,
}

/// Names a file's exact content and mode.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias("hash", "FileVersion"))]
pub struct Pin {
    /// The mode as git writes it, such as `100644`.
    pub mode: String,
    /// The SHA-256 of the bytes, in lower-case hex. A file of more than 32 MiB is never read, and
    /// has `git:` and its object id here.
    pub sha256: String,
}

/// The SHA-256 of some bytes, in lower-case hex.
pub fn sha256(bytes: &[u8]) -> String {
    gdd_files::hex(&Sha256::digest(bytes))
}

impl Pin {
    /// The pin of this content.
    pub fn of(blob: &Blob) -> Pin {
        Pin {
            mode: blob.mode.as_str().to_owned(),
            sha256: match blob.given_hash() {
                Some(hash) => hash.to_owned(),
                None => sha256(&blob.bytes),
            },
        }
    }
}

impl FileSummary {
    /// The summary of this file.
    pub fn of(file: &FileChange) -> FileSummary {
        let unstored = |side: &Option<Blob>| {
            let hash_only = side.as_ref().filter(|blob| blob.is_hash_only());
            hash_only.map(Blob::size)
        };
        FileSummary {
            path: file.path.clone(),
            operation: file.operation,
            old_path: file.old_path.clone(),
            added: file.added,
            removed: file.removed,
            binary: file.binary,
            before: file.before.as_ref().map(Pin::of),
            after: file.after.as_ref().map(Pin::of),
            unstored_before: unstored(&file.before),
            unstored_after: unstored(&file.after),
        }
    }
}
