//! Prints the prompt for a change, and reads the reply that a model might give.
#![allow(clippy::print_stdout, reason = "an example shows its result")]

use gdd_diff::{Blob, Change, FileChange, Mode};
use gdd_reviewer::{Parts, Subject, read_reply};

const ROOM: usize = 72_000;
const REPLY: &str = r#"{"verdict": "changes_requested", "summary": "It subtracts.", "findings":
    [{"path": "sum.py", "line": 1, "severity": "error", "message": "Use a plus."}]}"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = |text: &str| Some(Blob::new(Mode::File, text));
    let edit = FileChange::new("sum.py", file("a + b\n"), file("a - b\n"));
    let change = Change::pinned(vec![edit])?;
    let subject = Subject::new("Tidy the sum", Some(&change));
    let prompt = Parts::new(&subject, &|_| false, ROOM).next_prompt(ROOM);
    println!("{}", prompt.text());
    println!("{:#?}", read_reply(REPLY, &[prompt.material()]));
    Ok(())
}
