//! Diffs that are ambiguous, hide something, leave the tree or pass a limit.

use gdd_diff::{FileChange, MAX_BYTES};

use super::*;

const EDIT: &str = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n";

#[test]
fn a_refusal_names_the_file_the_hunk_and_the_cause() {
    let text = format!("{EDIT}@@ -4,2 +4,2 @@\n d\n-e\n+E\n");
    assert_eq!(
        Change::check(text.as_bytes(), &f("a\nb\nc\nd\n\x1b[2J\n"))
            .unwrap_err()
            .to_string(),
        "f, hunk 2: its lines are not in the file (line 5 is `\\u{1b}[2J`, not `e`); \
         make the diff again from the file as it is now"
    );
}

#[test]
fn text_with_no_change_is_refused() {
    for text in ["", "prose\n"] {
        refused(text, &f("a\n"), "holds no diff");
    }
    refused("diff --git a/f b/f\n", &f("a\n"), "no hunk follows");
    refused(of_f("@@ -1 +1 @@\n-a\n+a\n"), &f("a\n"), "changes nothing");
}

#[test]
fn a_hunk_that_fits_twice_needs_its_line_number() {
    let twice = f("a\nb\nc\na\nb\nc\n");
    sound(
        EDIT.replace("-1,3 +1,3", "-4,3 +4,3"),
        &twice,
        &f("a\nb\nc\na\nB\nc\n"),
    );
    refused(
        EDIT.replace("-1,3 +1,3", "-2,3 +2,3"),
        &twice,
        "at line 1 and at line 4",
    );
    refused(of_f("@@\n+x\n"), &twice, "no context");
}

#[test]
fn a_file_that_fits_both_sides_is_refused() {
    refused(
        of_f("@@ -1,2 +1,3 @@\n x\n+x\n x\n"),
        &f("x\nx\nx\n"),
        "fits both sides",
    );
}

#[test]
fn a_partly_applied_diff_is_refused() {
    let append = "@@ -4 +4,2 @@\n d\n+e\n";
    refused(
        format!("{EDIT}{append}"),
        &f("a\nb\nc\nd\ne\n"),
        "already in the file",
    );
    refused(
        format!("{EDIT}{}", creates("b/g")),
        &f("a\nB\nc\n"),
        "already in the file",
    );
}

#[test]
fn a_diff_that_is_mostly_applied_is_blamed_on_the_file_that_is_not() {
    let text = [EDIT, &EDIT.replace("/f", "/g"), &creates("b/h")].concat();
    let tree = files(&[("f", "a\nB\nc\n"), ("g", "other\n"), ("h", "x\n")]);
    refused(text, &tree, "g, hunk 1: its lines are not in the file");
}

#[test]
fn a_stale_removal_is_not_taken_for_an_applied_one() {
    refused(
        of_f("@@ -1,3 +1,2 @@\n a\n b\n-c\n"),
        &f("a\nb\nother\n"),
        "not in the file",
    );
    refused(
        of_f("@@ -2 +1,0 @@\n-gone\n"),
        &f("a\nb\n"),
        "not in the file",
    );
}

#[test]
fn creating_and_deleting_must_account_for_the_whole_file() {
    refused(creates("b/f"), &f("x\ny\n"), "already exists");
    refused(
        "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
        &f("a\nb\n"),
        "holds more",
    );
    refused(
        "--- /dev/null\n+++ b/g\n@@ -0,0 +1,90 @@\n+a\n+hal",
        &f(""),
        "cut off",
    );
}

#[test]
fn a_diff_that_is_indented_unevenly_is_refused() {
    let text = "    --- a/f\n    +++ b/f\n    @@ -1,2 +1,2 @@\n  -a\n    +A\n     b\n";
    let refusal = Change::check(text.as_bytes(), &f("a\nb\n")).unwrap_err();
    assert!(refusal.to_string().contains("indented"), "{refusal}");
}

#[test]
fn no_change_can_hide_in_ignored_text() {
    for (extra, cause) in [
        ("...\n+more\n", "outside any hunk"),
        ("text\n--- a/g\n+++ b/g\n", "outside any hunk"),
        ("```\n```diff\n-c\n+C\n```\n", "outside any hunk"),
        ("new mode 100755\n", "outside any hunk"),
        ("```\n@@ -3 +3 @@\n-c\n+C\n", "no `---`"),
        (
            "```\n  --- a/g\n  +++ b/g\n  @@ -0,0 +1 @@\n  +x\n",
            "indented",
        ),
        (
            "```\n*** g\n--- g\n***************\n*** 0 ****\n",
            "another format",
        ),
        ("Index: g\n1c1\n< a\n", "another format"),
        ("Only in new: g\n", "-ruN"),
        ("Binary files a/g and b/h differ\n", "--binary"),
        ("diff --cc g\n", "combined diff"),
        (
            "Symbolic links old/g and new/g differ\n",
            "without its content",
        ),
    ] {
        refused(format!("{EDIT}{extra}"), &f("a\nb\nc\n"), cause);
    }
}

#[test]
fn a_fence_that_lost_its_space_does_not_end_the_hunk_quietly() {
    let text = of_f("@@ -1,3 +1,3 @@\n-a\n+A\n```\n-c\n+C\n");
    refused(text, &f("a\n```\nc\n"), "outside any hunk");
}

#[test]
fn headers_must_agree() {
    let tree = files(&[("f", "a\nb\nc\n"), ("g", "a\nb\nc\n")]);
    for (headers, cause) in [
        ("diff --git a/g b/g\n", "different files"),
        (
            "diff --git a/f b/h\nrename from f\nrename to h\n",
            "different files",
        ),
        ("diff --git a/f b/f\nrename from g\n", "different files"),
        (
            "diff --git a/f b/f\nnew file mode 100644\ndeleted file mode 100644\n",
            "disagree",
        ),
        (
            "diff --git a/f b/f\nold mode 100644\nnew mode 120000\n",
            "kind",
        ),
        (
            "diff --git a/f b/f\nold mode 100644\nnew mode 104755\n",
            "mode",
        ),
    ] {
        refused(format!("{headers}{EDIT}"), &tree, cause);
    }
    refused(EDIT.replace("b/f", "b/g"), &tree, "names differ");
}

#[test]
fn paths_stay_in_the_tree_and_out_of_git() {
    let tree = f("").with("up", Mode::Symlink, "..");
    for (label, cause) in [
        ("b/../x", "`..`"),
        ("b/s/../../x", "`..`"),
        ("b/..\\x", "`..`"),
        ("\"b/\\056\\056/x\"", "`..`"),
        ("/tmp/x", "absolute"),
        ("b//tmp/x", "absolute"),
        ("b/C:/x", "absolute"),
        ("b/.git/config", "`.git`"),
        ("b/s/.GiT/config", "`.git`"),
        ("b/.git. /config", "`.git`"),
        ("b/GIT~1/config", "`.git`"),
        ("b/.git::$INDEX_ALLOCATION/config", "`.git`"),
        ("b/.g\u{200c}it/config", "`.git`"),
        ("\"b/x\\000y\"", "not the path"),
        ("\"b/\\351\"", "not UTF-8"),
        ("b/up/x", "symbolic link"),
        ("b/f/x", "not a folder"),
    ] {
        refused(creates(label), &tree, cause);
    }
    refused(
        "diff --git a/../s b/x\ncopy from ../s\ncopy to x\n",
        &tree,
        "`..`",
    );
    refused(EDIT.replace("/f", "/up"), &tree, "another kind");
}

#[test]
fn a_link_made_by_the_same_diff_is_not_followed() {
    let link = "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+..\n\
                \\ No newline at end of file\n";
    for through in [creates("b/l/x"), creates("b/L/x")] {
        refused(format!("{link}{through}"), &f(""), "symbolic link");
        refused(format!("{through}{link}"), &f(""), "symbolic link");
    }
}

#[test]
fn limits_refuse_every_kind_of_change() {
    let many = |count| {
        (0..count)
            .map(|n| creates(&format!("b/{n}")))
            .collect::<String>()
    };
    assert_eq!(
        Change::check(many(10_000).as_bytes(), &f(""))
            .unwrap()
            .files
            .len(),
        10_000
    );
    for text in [many(10_001).into_bytes(), vec![b'x'; MAX_BYTES + 1]] {
        assert!(Change::check(&text, &f("")).unwrap_err().is_too_large());
        assert!(Change::unchecked(&text).unwrap_err().is_too_large());
    }
    let large = Blob::new(Mode::File, vec![0; MAX_BYTES + 1]);
    assert!(
        Change::pinned(vec![FileChange::new("f", None, Some(large))])
            .unwrap_err()
            .is_too_large()
    );

    let copies = (0..40).map(|n| format!("diff --git a/f b/{n}\ncopy from f\ncopy to {n}\n"));
    let error = Change::check(
        copies.collect::<String>().as_bytes(),
        &f(&"x".repeat(1 << 20)),
    );
    assert!(error.unwrap_err().is_too_large());
}

#[test]
fn a_file_that_is_only_a_hash_is_not_taken_for_an_empty_one() {
    let large = Blob::hash_only(Mode::File, 40 << 20, "git:abc");
    let tree = Files([("f".to_owned(), large)].into());
    refused(of_f("@@ -0,0 +1 @@\n+x\n"), &tree, "past the limit");
}
