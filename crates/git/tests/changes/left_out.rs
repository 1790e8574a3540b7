//! What a change from the working tree cannot hold.

use super::*;

/// The paths of the uncommitted change, and its warnings up to their first comma.
fn taken(repo: &Repo) -> (Vec<String>, Vec<String>) {
    let warnings = repo.library().left_out(&Source::Uncommitted).unwrap();
    let mut paths = Vec::new();
    if let Some(found) = repo.library().change(&Source::Uncommitted).unwrap() {
        assert_eq!(found.warnings, warnings);
        paths.extend(found.change.files.into_iter().map(|file| file.path));
    }
    let start = |warning: &String| warning.split(',').next().unwrap().to_owned();
    (paths, warnings.iter().map(start).collect())
}

#[test]
fn too_many_files_are_traced_to_their_folder() {
    let repo = Repo::with(&[("a", "1")]);
    repo.write("web/index.js", "");
    for number in 0..10_000 {
        repo.write(
            &format!("web/node_modules/p{}/{number}.js", number % 50),
            "",
        );
    }
    let refuses = |source| {
        let error = repo.library().change(&source).unwrap_err().to_string();
        let cause = "10000 of them are in web/node_modules/; add that folder to .gitignore";
        assert!(error.contains(cause), "{error}");
    };
    refuses(Source::Uncommitted);
    repo.git(&["add", "-A"]);
    refuses(Source::Staged);
}

#[test]
fn work_inside_a_submodule_is_mentioned_even_if_nothing_else_differs() {
    let repo = Repo::with(&[("a", "1")]);
    let inside = |arguments: &[&str]| repo.git(&[&["-C", "library"], arguments].concat());
    repo.git(&["init", "-q", "library"]);
    repo.write("library/code", "1");
    inside(&["add", "code"]);
    inside(&["commit", "-qm", "Start"]);
    inside(&["config", "status.showUntrackedFiles", "no"]);
    repo.commit("Add", &[]);
    repo.git(&["config", "diff.ignoreSubmodules", "all"]);
    assert_eq!(taken(&repo), (vec![], vec![]));

    let warned = vec!["the submodule library has uncommitted work".to_owned()];
    repo.write("library/new", "1");
    assert_eq!(taken(&repo), (vec![], warned.clone()));
    repo.remove("library/new");
    repo.write("library/code", "2");
    repo.write("a", "2");
    assert_eq!(taken(&repo), (vec!["a".to_owned()], warned));
    inside(&["commit", "-qam", "Step"]);
    assert_eq!(
        taken(&repo),
        (vec!["a".to_owned(), "library".to_owned()], vec![])
    );
}

#[test]
fn a_nested_repository_is_mentioned_unless_it_is_ignored() {
    let repo = Repo::with(&[(".gitignore", "ignored/\n")]);
    repo.git(&["init", "-q", "deep/stray"]);
    repo.git(&["init", "-q", "ignored"]);
    let warned = vec!["deep/stray/ is a repository of its own".to_owned()];
    assert_eq!(taken(&repo), (vec![], warned));
}

#[cfg(unix)]
#[test]
fn unreadable_untracked_files_and_folders_are_passed_over() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let repo = Repo::with(&[("a", "1"), ("tracked", "1")]);
    if repo.top.metadata().unwrap().uid() == 0 {
        return rerun_unprivileged(
            "left_out::unreadable_untracked_files_and_folders_are_passed_over",
        );
    }
    let permit = |path: &str, mode| {
        fs::set_permissions(repo.top.join(path), fs::Permissions::from_mode(mode)).unwrap();
    };
    for path in ["a", "volume/db.lock", "volume/data/1", "volume/notes"] {
        repo.write(path, "2");
    }
    permit("volume/db.lock", 0);
    permit("volume/data", 0);
    let (paths, warnings) = taken(&repo);
    permit("volume/data", 0o700);
    assert_eq!(paths, ["a", "volume/notes"]);
    assert_eq!(
        warnings,
        [
            "volume/data/ cannot be read",
            "volume/db.lock cannot be read"
        ]
    );

    // A change to a tracked file is never passed over.
    repo.write("tracked", "22");
    permit("tracked", 0);
    let error = repo.library().change(&Source::Uncommitted).unwrap_err();
    assert!(error.to_string().contains("tracked"), "{error}");
}

/// Runs one of these tests as `nobody`, because root can read anything.
#[cfg(unix)]
fn rerun_unprivileged(test: &str) {
    use std::os::unix::process::CommandExt;
    use std::path::PathBuf;
    use std::process::Command;

    // On Linux, this name reaches the program even below a folder that only root may enter.
    let program = match cfg!(target_os = "linux") {
        true => PathBuf::from("/proc/self/exe"),
        false => std::env::current_exe().unwrap(),
    };
    let mut command = Command::new(program);
    command.args(["--exact", test]).uid(65534).current_dir("/");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap());
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}
