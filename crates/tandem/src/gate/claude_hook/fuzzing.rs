//! What holds for any command line that an agent runs. The `shell` target in `fuzz/` runs this.

use std::path::Path;

use super::git_commands::{Kind, parse};
use super::shell::Dialect;

/// The input is a command line, which is read in each dialect.
pub fn check(line: &str) {
    for dialect in [Dialect::Posix, Dialect::PowerShell] {
        let read = |line: &str| parse(line, dialect, Path::new("."), &|_| None);
        // Staging matters only if a commit follows.
        let last = read(line).pop();
        assert!(!last.is_some_and(|last| matches!(last.kind, Kind::Add(_))));
        // Nothing that follows a commit hides it.
        assert!(!read(&format!("git commit -m x\n{line}")).is_empty());
    }
}

#[test]
fn every_start_of_a_line_is_read() {
    let line = "cd 'a b' && git add \"$(ls `é`)\" <<E @'\nE\n'@; (git commit -am \\\"x) 2>&1";
    line.char_indices().for_each(|(end, _)| check(&line[..end]));
}
