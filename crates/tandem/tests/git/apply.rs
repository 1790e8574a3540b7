use gdd_review_broker::diff::{FileChange, Mode};
use gdd_tandem::{Applied, Error};

use super::*;

fn creating(paths: &[&str]) -> Vec<FileChange> {
    let create = |path: &&str| FileChange::new(*path, None, Some(Blob::new(Mode::File, "new\n")));
    paths.iter().map(create).collect()
}

#[track_caller]
fn refused(repo: &Repo, change: &Change) -> Error {
    let before = snapshot(&repo.top);
    let error = repo.project().apply(change).unwrap_err();
    assert_eq!(snapshot(&repo.top), before);
    error
}

#[test]
fn every_kind_of_change_is_written_once() {
    let repo = every_kind_of_change();
    let (change, after) = (repo.change(&rev("HEAD")), snapshot(&repo.top));
    repo.git(&["checkout", "-q", "HEAD~"]);
    let applied = repo.project().apply(&change).unwrap();
    assert_eq!(snapshot(&repo.top), after);
    assert_eq!(
        applied.deleted,
        [
            "becomes-file/inner",
            "becomes-folder",
            "gone.txt",
            "old/moved.txt"
        ]
    );
    assert_eq!(repo.project().apply(&change).unwrap(), Applied::default());
}

#[test]
fn one_file_that_moved_on_stops_them_all() {
    let repo = every_kind_of_change();
    let change = repo.change(&rev("HEAD"));
    repo.git(&["checkout", "-q", "HEAD~"]);
    repo.write("tail", "mine");
    assert!(matches!(refused(&repo, &change), Error::Conflict { path, .. } if path == "tail"));
}

#[test]
fn a_failure_at_the_last_file_puts_the_others_back() {
    let repo = every_kind_of_change();
    let files = [repo.change(&rev("HEAD")).files, creating(&["zz"])].concat();
    repo.git(&["checkout", "-q", "HEAD~"]);
    repo.write("zz/mine", "in the way");
    assert!(matches!(
        refused(&repo, &Change::pinned(files).unwrap()),
        Error::Io { .. }
    ));
}

#[test]
fn unknown_contents_and_unsafe_paths_are_refused() {
    let repo = Repo::with(&[("p", "\0")]);
    let text = "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+x\n";
    let unchecked = Change::unchecked(text.as_bytes()).unwrap();
    assert!(matches!(
        refused(&repo, &unchecked),
        Error::CannotApply { .. }
    ));
    let text = format!("{text}diff --git a/p b/p\nBinary files a/p and b/p differ\n");
    let stub = Change::check(text.as_bytes(), &*disk(&repo.top)).unwrap();
    assert!(matches!(refused(&repo, &stub), Error::CannotApply { .. }));
    for path in ["../outside", ".git/hooks/pre-commit"] {
        let change = Change::pinned(creating(&["fine", path])).unwrap();
        assert!(matches!(refused(&repo, &change), Error::Diff(_)));
    }
}

#[test]
fn a_checkout_that_converts_line_ends_keeps_them() {
    let repo = Repo::with(&[("a", "1\n2\n"), ("gone", "3\n")]);
    repo.remove("gone");
    repo.commit("Change", &[("a", "1\n4\n"), ("new", "5\n")]);
    let change = repo.change(&rev("HEAD"));
    repo.git(&["checkout", "-q", "HEAD~"]);
    repo.write("a", "1\r\n2\r\n");
    assert!(matches!(refused(&repo, &change), Error::Conflict { .. }));

    repo.git(&["config", "core.autocrlf", "true"]);
    repo.write("gone", "3\r\n");
    repo.project().apply(&change).unwrap();
    let file = |path: &str, text| (path.to_owned(), Some(Blob::new(Mode::File, text)));
    assert_eq!(
        snapshot(&repo.top),
        [file("a", "1\r\n4\r\n"), file("new", "5\r\n")].into()
    );
    assert_eq!(repo.project().apply(&change).unwrap(), Applied::default());
}

#[cfg(unix)]
#[test]
fn a_link_that_appears_after_the_review_is_not_followed() {
    let repo = Repo::new();
    let change = Change::pinned(creating(&["a", "s/x"])).unwrap();
    repo.write("../outside/secret", "1");
    std::os::unix::fs::symlink("../outside", repo.top.join("s")).unwrap();
    assert!(
        refused(&repo, &change)
            .to_string()
            .contains("`s` is a link")
    );
    assert_eq!(snapshot(&repo.top.join("../outside")).len(), 1);
    assert_eq!(disk(&repo.top).entry("s/secret").unwrap(), None);
    assert!(disk(&repo.top).entry("../outside/secret").is_err());
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let repo = Repo::with(&[("a", "1"), ("b", "1")]);
    let file = |mode, text| Some(Blob::new(mode, text));
    let change = Change::pinned(vec![
        FileChange::new("a", file(Mode::File, "1"), file(Mode::File, "2")),
        FileChange::new("b", file(Mode::File, "1"), file(Mode::Executable, "1")),
    ]);
    for path in ["a", "b"] {
        fs::set_permissions(repo.top.join(path), fs::Permissions::from_mode(0o640)).unwrap();
    }
    repo.project().apply(&change.unwrap()).unwrap();
    let bits = |path| repo.top.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([bits("a"), bits("b")], [0o640, 0o750]);
}

#[cfg(unix)]
#[test]
fn pipes_and_huge_files_are_refused_unread() {
    let repo = Repo::new();
    nix::unistd::mkfifo(&repo.top.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    fs::File::create(repo.top.join("huge"))
        .unwrap()
        .set_len(1 << 32)
        .unwrap();
    let check = |path: &str| {
        let text = format!("--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a\n+b\n");
        Change::check(text.as_bytes(), &*disk(&repo.top)).unwrap_err()
    };
    assert!(check("pipe").to_string().contains("pipe, a socket"));
    assert!(check("huge").is_too_large());
}
