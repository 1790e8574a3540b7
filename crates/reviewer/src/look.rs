//! A reviewer's requests to see more of the code, and gdd's answers.

use std::io;

use gdd_diff::Tree;

/// How often a reviewer may ask to see more before it must conclude.
pub const MOST_LOOKS: usize = 3;

/// One thing that a reviewer asks to see.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Look {
    /// Some lines of a file.
    Lines {
        /// The file, as the reviewer wrote it.
        path: String,
        /// The first line, from 1.
        from: Option<u32>,
        /// The last line.
        to: Option<u32>,
    },
    /// The lines that hold this text, in any file.
    Search(String),
}

/// The project's files as they are after the change.
pub trait Searchable: Tree {
    /// The paths of the text files that hold `text`, in order.
    fn paths_with(&self, text: &str) -> io::Result<Vec<String>>;
}
