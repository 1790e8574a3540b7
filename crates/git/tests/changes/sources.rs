use gdd_diff::MAX_BYTES;

use super::*;

#[track_caller]
fn fails(git: &Git, source: &Source, cause: &str) {
    let error = git.change(source).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn with_no_commits_the_base_is_the_empty_tree() {
    for format in ["--object-format=sha1", "--object-format=sha256"] {
        let repo = Repo::init(&[format]);
        assert_eq!(repo.library().change(&Source::Staged).unwrap(), None);
        fails(&repo.library(), &rev("HEAD"), "not a commit");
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
        let taken = repo.library().change(&rev(name)).unwrap().unwrap();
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
        fails(&repo.library(), &rev(name), "not a commit");
    }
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
fn a_shallow_clones_oldest_commit_is_not_taken_for_a_root() {
    let repo = Repo::with(&[("a", "1")]);
    repo.commit("Second", &[("b", "2")]);
    repo.git(&["clone", "-q", "--no-local", "--depth=1", ".", "../clone"]);
    let lacks_parent = |git: Git| git.change(&rev("HEAD")).unwrap().unwrap().caveat.is_some();
    assert!(lacks_parent(Git::at(&repo.top.join("../clone"))));
    assert!(!lacks_parent(repo.library()));
}

#[test]
fn conflicts_and_damage_are_errors_rather_than_no_changes() {
    let repo = Repo::with(&[("a", "1")]);
    repo.git(&["checkout", "-qb", "side"]);
    repo.commit("Side", &[("a", "2")]);
    repo.git(&["checkout", "-q", "main"]);
    repo.commit("Main", &[("a", "3")]);
    repo.try_git(&["merge", "side"]);
    let git = repo.library();
    let both_fail = |cause| [Source::Staged, Source::Uncommitted].map(|it| fails(&git, &it, cause));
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
        &repo.library(),
        &Source::Uncommitted,
        r"mar\xe9e is not UTF-8",
    );
    repo.commit("Add", &[]);
    fails(&repo.library(), &rev("HEAD"), r"mar\xe9e is not UTF-8");
}
