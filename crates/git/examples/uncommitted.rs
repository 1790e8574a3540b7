//! Lists the uncommitted work of the repository around the current folder.
#![allow(clippy::print_stdout, reason = "a program")]

use gdd_git::{Git, Repository, Source};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let repository = Repository::around(&std::env::current_dir()?).ok_or("no repository here")?;
    if let Some(found) = Git::at(&repository.work_tree).change(&Source::Uncommitted)? {
        for file in found.change.files {
            println!("{} +{} -{}", file.path, file.added, file.removed);
        }
    }
    Ok(())
}
