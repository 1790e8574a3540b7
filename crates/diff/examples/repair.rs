//! Checks a diff whose header miscounts its lines, and prints it as `git apply` would take it.
#![allow(clippy::print_stdout, reason = "an example shows its result")]

use gdd_diff::{Blob, Change, DiffError, Mode, Tree};

struct OneFile;

impl Tree for OneFile {
    fn entry(&self, path: &str) -> std::io::Result<Option<Blob>> {
        Ok((path == "tide.txt").then(|| Blob::new(Mode::File, "high\nslack\n")))
    }
}

fn main() -> Result<(), DiffError> {
    let text = b"--- a/tide.txt\n+++ b/tide.txt\n@@ -1 +1 @@\n high\n-slack\n+ebb\n";
    let change = Change::check(text, &OneFile)?;
    println!("Repaired: {}", change.repairs.join("; "));
    print!("{}", String::from_utf8_lossy(&change.text));
    Ok(())
}
