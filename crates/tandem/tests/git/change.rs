use gdd_review_broker::diff::{Basis, Mode};

use super::*;

#[test]
fn git_applies_the_diff_that_gdd_writes_and_gdd_reads_gits() {
    let repo = every_kind_of_change();
    let (change, after) = (repo.change(&rev("HEAD")), snapshot(&repo.top));
    assert_eq!(change.basis, Basis::Pinned);
    let gits = repo
        .try_git(&["diff", "--binary", "-M", "HEAD~", "HEAD"])
        .stdout;
    assert!(String::from_utf8_lossy(&gits).contains("\ndelta "));
    let read = |text: &[u8]| {
        let read = Change::check(text, &*disk(&repo.top)).unwrap();
        assert_eq!((&read.files, read.text.as_slice()), (&change.files, text));
        read.basis
    };
    assert_eq!([read(&gits), read(&change.text)], [Basis::Applied; 2]);
    repo.git(&["checkout", "-q", "HEAD~"]);
    assert_eq!([read(&gits), read(&change.text)], [Basis::Unapplied; 2]);

    repo.write("../change.diff", &change.text);
    repo.git(&["apply", "--index", "../change.diff"]);
    assert_eq!(snapshot(&repo.top), after);
}

#[test]
fn uncommitted_work_has_untracked_files_and_leaves_the_repository_alone() {
    let repo = Repo::with(&[
        ("a", "1"),
        ("b", "2"),
        ("c", "3"),
        (".gitignore", "ignored"),
    ]);
    assert_eq!(repo.project().change(&Source::Uncommitted).unwrap(), None);
    repo.write("a", "staged");
    repo.write("planned", "4");
    repo.git(&["add", "a"]);
    repo.git(&["add", "-N", "planned"]);
    repo.remove("c");
    for (path, text) in [("a", "later"), ("b", "5"), ("s/new", "6"), ("ignored", "7")] {
        repo.write(path, text);
    }
    let git_folder = snapshot(&repo.top.join(".git"));

    let from_below = Project::at(&repo.top.join("s")).unwrap();
    assert_eq!(
        listing(
            &from_below
                .change(&Source::Uncommitted)
                .unwrap()
                .unwrap()
                .change
        ),
        [
            "a: 1 > later",
            "b: 2 > 5",
            "c: 3 > -",
            "planned: - > 4",
            "s/new: - > 6"
        ]
    );
    assert_eq!(listing(&repo.change(&Source::Staged)), ["a: 1 > staged"]);
    assert_eq!(snapshot(&repo.top.join(".git")), git_folder);
}

#[test]
fn settings_do_not_change_the_answer() {
    let repo = every_kind_of_change();
    let plain = repo.change(&rev("HEAD"));
    repo.write(".git/info/attributes", "* diff=odd\n*.txt -diff\n");
    repo.write(".git/order", "tail\n");
    for setting in [
        "color.ui=always",
        "core.abbrev=4",
        "core.quotePath=true",
        "core.splitIndex=true",
        "diff.context=0",
        "diff.external=false",
        "diff.ignoreSubmodules=all",
        "diff.mnemonicPrefix=true",
        "diff.noprefix=true",
        "diff.odd.textconv=false",
        "diff.orderFile=.git/order",
        "diff.relative=true",
        "diff.renameLimit=1",
        "diff.renames=false",
        "i18n.logOutputEncoding=UTF-16",
        "log.showSignature=true",
        "status.showUntrackedFiles=no",
    ] {
        let (name, value) = setting.split_once('=').unwrap();
        repo.git(&["config", name, value]);
    }
    let blobs = ["HEAD:tail", "HEAD:empty"].map(|name| repo.git(&["rev-parse", name]));
    repo.git(&["replace", &blobs[0], &blobs[1]]);
    let taken = repo.project().change(&rev("HEAD")).unwrap().unwrap();
    assert_eq!(
        (&taken.change, taken.subject.as_deref()),
        (&plain, Some("Change"))
    );
    repo.git(&["reset", "-q", "--soft", "HEAD~"]);
    assert_eq!(repo.change(&Source::Staged), plain);
    repo.git(&["reset", "-q"]);
    assert_eq!(repo.change(&Source::Uncommitted), plain);
}

#[test]
fn gdds_own_state_never_shows() {
    let repo = Repo::with(&[("a", "1")]);
    for path in [
        ".planning/codex_review_broker.sqlite3-wal",
        "s/.design/synod/1/run.json",
        "a",
    ] {
        repo.write(path, "2");
    }
    assert_eq!(listing(&repo.change(&Source::Uncommitted)), ["a: 1 > 2"]);
    repo.commit("With state", &[]);
    assert_eq!(listing(&repo.change(&rev("HEAD"))), ["a: 1 > 2"]);
    repo.project().hide_state_from_git().unwrap();
    repo.commit("Ignore", &[(".gitignore", ".planning/\n.design/\n")]);
    repo.write(".design/synod/2", "3");
    repo.write("a", "3");
    assert_eq!(listing(&repo.change(&Source::Uncommitted)), ["a: 2 > 3"]);
}

#[test]
fn a_submodule_is_its_commit_and_a_stray_repository_is_nothing() {
    let repo = Repo::with(&[("a", "1")]);
    let step = || {
        repo.git(&["-C", "sub", "commit", "-q", "--allow-empty", "-m", "Step"]);
        Some(Blob::new(
            Mode::Submodule,
            repo.git(&["-C", "sub", "rev-parse", "HEAD"]),
        ))
    };
    repo.git(&["init", "-q", "sub"]);
    let old = step();
    repo.commit("Add", &[]);
    let new = step();
    repo.git(&["init", "-q", "stray"]);
    repo.git(&["config", "diff.ignoreSubmodules", "all"]);
    let change = repo.change(&Source::Uncommitted);
    let sides: Vec<_> = change
        .files
        .iter()
        .map(|it| (&it.before, &it.after))
        .collect();
    assert_eq!(sides, [(&old, &new)]);
    assert!(repo.project().apply(&change).unwrap().written.is_empty());
    step();
    assert!(
        repo.project()
            .apply(&change)
            .unwrap_err()
            .to_string()
            .contains("submodule")
    );
}

#[test]
fn a_linked_worktree_is_read_and_checked_there() {
    let repo = Repo::with(&[("a", "1\n")]);
    repo.git(&["worktree", "add", "-q", "../side"]);
    repo.commit("Move on", &[("a", "2\n")]);
    repo.write("../side/a", "3\n");
    let side = Project::at(&repo.top.join("../side")).unwrap();
    let change = side.change(&Source::Uncommitted).unwrap().unwrap().change;
    assert_eq!(listing(&change), [r"a: 1\n > 3\n"]);
    assert_eq!(
        Change::check(&change.text, &*disk(side.root()))
            .unwrap()
            .basis,
        Basis::Applied
    );
    assert!(Change::check(&change.text, &*disk(&repo.top)).is_err());
}
