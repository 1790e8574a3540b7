//! How large a diff may be.

/// The most bytes in a diff, in the files that it starts from, and in those that it produces.
pub const MAX_BYTES: usize = 32 << 20;

/// The most files in a diff.
pub(crate) const MAX_FILES: usize = 10_000;
