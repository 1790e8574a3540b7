//! Has git hash a line, within a minute and a kilobyte of output.
#![allow(clippy::print_stdout, reason = "a program")]

use std::process::Command;
use std::time::Duration;

fn main() -> Result<(), gdd_process::Error> {
    let mut git = Command::new("git");
    git.args(["hash-object", "--stdin"]);
    let output = gdd_process::run(git, b"hello\n", Duration::from_secs(60), 1024)?;
    assert!(output.status.success());
    print!("{}", String::from_utf8_lossy(&output.stdout));
    Ok(())
}
