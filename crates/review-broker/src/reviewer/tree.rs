use std::io;
use std::path::PathBuf;

use gdd_reviewer::Searchable;

/// A project's files as they are after the change that is under review. Its methods may block.
pub trait ReviewedTree: Searchable + std::fmt::Debug {
    /// A folder that holds these files, for a program to read. It lasts as long as this value.
    fn folder(&self) -> io::Result<PathBuf>;
}
