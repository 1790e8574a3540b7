//! Snapshots of commits, and reading and searching their files.

use gdd_git::Snapshot;

use super::*;

#[test]
fn a_snapshot_holds_the_stored_bytes_under_either_hash_and_runs_no_filter() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let repo = Repo::init(&[format]);
        let attributes = (".gitattributes", "*.txt filter=broken eol=crlf\n");
        repo.commit("Start", &[attributes, ("a/b.txt", "old\n"), ("c/d", "")]);
        let found = repo.library().change(&rev("HEAD")).unwrap().unwrap();
        assert_eq!(found.base, None);
        repo.commit("Next", &[("a/b.txt", "new\n")]);
        repo.git(&["config", "filter.broken.smudge", "false"]);
        repo.git(&["config", "filter.broken.required", "true"]);

        let mut snapshot = Snapshot::of_commit(&repo.library(), &found.head.unwrap()).unwrap();
        let top = snapshot.path().to_owned();
        snapshot.remove("c/d").unwrap();
        let file = Blob::new(gdd_diff::Mode::File, "a file now");
        snapshot.write("c", &file).unwrap();
        assert!(snapshot.write("../escape", &file).is_err());
        snapshot.make_read_only().unwrap();
        Snapshot::sweep();

        assert_eq!(fs::read(top.join("a/b.txt")).unwrap(), b"old\n");
        assert_eq!(fs::read(top.join("c")).unwrap(), file.bytes);
        for path in ["", "a", "a/b.txt", "c"] {
            assert!(top.join(path).metadata().unwrap().permissions().readonly());
        }
        assert!(Git::at(&top).head().is_err());
        drop(snapshot);
        assert!(!top.parent().unwrap().exists());
    }
}

#[test]
fn a_partial_clone_fetches_what_a_snapshot_needs() {
    let repo = Repo::with(&[("a", "old\n")]);
    let old = repo.git(&["rev-parse", "HEAD"]);
    repo.commit("Next", &[("a", "new\n")]);
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    repo.git(&["clone", "--no-local", "--filter=blob:none", ".", "../clone"]);
    let clone = Git::at(&repo.scratch.path().join("clone"));
    let snapshot = Snapshot::of_commit(&clone, &old).unwrap();
    assert_eq!(fs::read(snapshot.path().join("a")).unwrap(), b"old\n");
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_within_a_commit_and_a_snapshot_has_none() {
    let repo = Repo::with(&[("rules", "Be brief.\n"), ("folder/a", "")]);
    repo.write("../outside", "private");
    for (link, target) in [("in", "rules"), ("out", "../outside"), ("lost", "nothing")] {
        std::os::unix::fs::symlink(target, repo.top.join(link)).unwrap();
    }
    repo.commit("Link", &[]);
    let (git, head) = (repo.library(), repo.git(&["rev-parse", "HEAD"]));
    let paths = ["out", "lost", "folder", "no 1", "a\nb", "rules/a", "in"].map(String::from);
    let mut contents = git.contents_in(&head, &paths).unwrap();
    assert_eq!(contents.pop().flatten().unwrap(), b"Be brief.\n");
    assert_eq!(contents, vec![None; 6]);
    let snapshot = Snapshot::of_commit(&git, &head).unwrap();
    let link = fs::read(snapshot.path().join("out")).unwrap();
    assert_eq!(link, b"../outside");
}

#[test]
fn a_search_covers_a_commit_or_what_git_does_not_ignore() {
    let repo = Repo::with(&[(".gitignore", "private\n"), ("a", "-tide\n")]);
    for (path, text) in [("a", ""), ("new", "-tide\n"), ("private", "-tide\n")] {
        repo.write(path, text);
    }
    let git = repo.library();
    assert_eq!(git.paths_with("-tide", Some("HEAD")).unwrap(), ["a"]);
    assert_eq!(git.paths_with("-tide", None).unwrap(), ["new"]);
    assert!(git.paths_with("ebb", None).unwrap().is_empty());
    assert_eq!(git.listed_files().unwrap(), ["new", ".gitignore", "a"]);
    assert!(git.ignores("private").unwrap() && !git.ignores(":!a").unwrap());
}
