use gdd_review_broker::diff::{Basis, FileChange, MAX_BYTES, Mode};

use super::*;

/// Each file as `path: before > after`, with `-` for a side that does not exist.
fn listing(change: &Change) -> Vec<String> {
    let side = |blob: &Option<Blob>| {
        blob.as_ref()
            .map_or("-".into(), |it| it.bytes.escape_ascii().to_string())
    };
    let line = |it: &FileChange| format!("{}: {} > {}", it.path, side(&it.before), side(&it.after));
    change.files.iter().map(line).collect()
}

#[track_caller]
fn fails(project: &Project, source: &Source, cause: &str) {
    let error = project.change(source).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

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
fn with_no_commits_the_base_is_the_empty_tree() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let repo = Repo::init(&[format]);
        assert_eq!(repo.project().change(&Source::Staged).unwrap(), None);
        fails(&repo.project(), &rev("HEAD"), "not a commit");
        repo.write("a", "1");
        assert_eq!(listing(&repo.change(&Source::Uncommitted)), ["a: - > 1"]);
        repo.git(&["add", "a"]);
        assert_eq!(listing(&repo.change(&Source::Staged)), ["a: - > 1"]);
        repo.commit("Root", &[]);
        assert_eq!(listing(&repo.change(&rev("HEAD"))), ["a: - > 1"]);
    }
}

#[test]
fn commits_ranges_and_merges() {
    let repo = Repo::with(&[("a", "1")]);
    repo.git(&["checkout", "-qb", "side"]);
    repo.commit("Add b\n\nBecause.", &[("b", "2")]);
    repo.commit("Add c...", &[("c", "3")]);
    repo.git(&["tag", "-am", "Tag", "v1"]);
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Move on", &[("a", "4")]);
    let taken = |name| {
        let taken = repo.project().change(&rev(name)).unwrap().unwrap();
        format!(
            "{:?} {:?} {}",
            taken.subject,
            taken.body,
            listing(&taken.change).join(", ")
        )
    };
    assert_eq!(taken("side~"), r#"Some("Add b") Some("Because.") b: - > 2"#);
    for name in ["v1", ":/Add c", "side~..side"] {
        assert_eq!(taken(name), r#"Some("Add c...") None c: - > 3"#);
    }
    let both = r#"None Some("- Add b\n- Add c...")"#;
    assert_eq!(taken("...side"), format!("{both} b: - > 2, c: - > 3"));
    assert_eq!(
        taken("main..side"),
        format!("{both} a: 4 > 1, b: - > 2, c: - > 3")
    );
    repo.git(&["merge", "-qm", "Merge", "side"]);
    assert_eq!(taken("HEAD"), r#"Some("Merge") None b: - > 2, c: - > 3"#);

    for name in [
        "nope",
        "",
        "--all",
        "--output=x",
        "^HEAD",
        "HEAD:a",
        "HEAD..-x",
        "a",
    ] {
        fails(&repo.project(), &rev(name), "not a commit");
    }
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
fn contents_are_as_git_stores_them() {
    let repo = Repo::with(&[("a", "1\n")]);
    repo.git(&["config", "core.autocrlf", "true"]);
    repo.git(&["config", "core.safecrlf", "true"]);
    repo.write("a", "2\r\n");
    repo.write("b", "3\n");
    assert_eq!(
        listing(&repo.change(&Source::Uncommitted)),
        [r"a: 1\n > 2\n", r"b: - > 3\n"]
    );
}

#[test]
fn files_outside_a_sparse_checkout_are_not_deleted() {
    let repo = Repo::with(&[("in/a", "1"), ("out/b", "2")]);
    repo.git(&["sparse-checkout", "set", "--cone", "--sparse-index", "in"]);
    repo.write("in/a", "3");
    repo.write("elsewhere/c", "4");
    assert_eq!(
        listing(&repo.change(&Source::Uncommitted)),
        ["elsewhere/c: - > 4", "in/a: 1 > 3"]
    );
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

#[test]
fn a_shallow_clones_oldest_commit_is_not_taken_for_a_root() {
    let repo = Repo::with(&[("a", "1")]);
    repo.commit("Second", &[("b", "2")]);
    repo.git(&["clone", "-q", "--no-local", "--depth=1", ".", "../clone"]);
    let lacks_parent = |project: Project| {
        project
            .change(&rev("HEAD"))
            .unwrap()
            .unwrap()
            .caveat
            .is_some()
    };
    assert!(lacks_parent(
        Project::at(&repo.top.join("../clone")).unwrap()
    ));
    assert!(!lacks_parent(repo.project()));
}

#[test]
fn conflicts_and_damage_are_errors_rather_than_no_changes() {
    let repo = Repo::with(&[("a", "1")]);
    repo.git(&["checkout", "-qb", "side"]);
    repo.commit("Side", &[("a", "2")]);
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Main", &[("a", "3")]);
    repo.try_git(&["merge", "side"]);
    let project = repo.project();
    let both_fail =
        |cause| [Source::Staged, Source::Uncommitted].map(|it| fails(&project, &it, cause));
    both_fail("a has a merge conflict");
    repo.git(&["merge", "--abort"]);
    for damage in ["1".repeat(40), "nonsense".to_owned()] {
        repo.write(".git/refs/heads/main", damage);
        both_fail("");
    }
    repo.write(".git/index", "nonsense");
    both_fail("`git ls-files` failed");
}

/// Each file's path, with the size of what it will hold if that is pinned by hash only.
fn unstored(change: &Change) -> Vec<(&str, Option<u64>)> {
    let files = change.files.iter().map(|file| {
        let after = file.after.as_ref().filter(|blob| blob.is_hash_only());
        (file.path.as_str(), after.map(Blob::size))
    });
    files.collect()
}

#[test]
fn a_change_past_the_limit_pins_its_largest_file_by_hash() {
    let repo = Repo::with(&[("a", "1")]);
    repo.write("a", "2");
    let size = MAX_BYTES as u64;
    let dump = fs::File::create(repo.top.join("dump")).unwrap();
    dump.set_len(size).unwrap();
    let change = repo.change(&Source::Uncommitted);
    assert_eq!(unstored(&change), [("a", None), ("dump", Some(size))]);

    // Nor does git make anything of the diff's text.
    repo.remove("dump");
    repo.write("a", "1");
    repo.write("../change.diff", &change.text);
    assert!(!repo.try_git(&["apply", "../change.diff"]).status.success());
    assert_eq!(repo.git(&["status", "--short"]), "");
}

#[test]
fn files_that_fit_are_pinned_by_hash_if_their_diff_does_not() {
    let size = MAX_BYTES / 2 + 1;
    let repo = Repo::with(&[("a", "1"), ("dump", &"x".repeat(size))]);
    repo.commit("Rewrite", &[("a", "2"), ("dump", &"y".repeat(size))]);
    let change = repo.change(&rev("HEAD"));
    assert_eq!(
        unstored(&change),
        [("a", None), ("dump", Some(size as u64))]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_is_a_clear_error() {
    use std::os::unix::ffi::OsStrExt;
    let repo = Repo::new();
    fs::write(repo.top.join(std::ffi::OsStr::from_bytes(b"mar\xe9e")), "1").unwrap();
    fails(
        &repo.project(),
        &Source::Uncommitted,
        r"mar\xe9e is not UTF-8",
    );
    repo.commit("Add", &[]);
    fails(&repo.project(), &rev("HEAD"), r"mar\xe9e is not UTF-8");
}
