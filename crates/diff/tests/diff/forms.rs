//! Well-formed diffs, in the forms that tools print.

use gdd_diff::{FileChange, LineKind};

use super::*;

const EDIT: &str = "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n";

fn listing(change: &Change) -> Vec<String> {
    let describe = |file: &FileChange| {
        let from = file
            .old_path
            .as_ref()
            .map_or(String::new(), |old| format!("{old} > "));
        let (verb, path) = (file.operation.as_str(), &file.path);
        format!("{verb} {from}{path} +{} -{}", file.added, file.removed)
    };
    change.files.iter().map(describe).collect()
}

#[test]
fn quoted_and_spaced_names_are_read_as_they_really_are() {
    for (name, old, new) in [
        (
            "résumé.md",
            r#""a/r\303\251sum\303\251.md""#,
            r#""b/r\303\251sum\303\251.md""#,
        ),
        ("say \"hi\"\t", r#""a/say \"hi\"\t""#, r#""b/say \"hi\"\t""#),
        ("x b/y z", "a/x b/y z", "b/x b/y z"),
    ] {
        let text = format!("diff --git {old} {new}\n--- {old}\t\n+++ {new}\t\n{EDIT}");
        if cfg!(windows) && name.contains('"') {
            refused(text, &Files::default(), "Windows cannot have");
            continue;
        }
        sound(
            text,
            &files(&[(name, "a\nb\nc\n")]),
            &files(&[(name, "a\nB\nc\n")]),
        );
    }
}

#[test]
fn any_pair_of_prefixes_is_accepted() {
    let (before, after) = (
        files(&[("s/f", "a\nb\nc\n")]),
        files(&[("s/f", "a\nB\nc\n")]),
    );
    for (old, new) in [("i", "w"), ("c", "i"), ("tide-1.0", "tide-1.1"), (".", ".")] {
        sound(
            format!("--- {old}/s/f\n+++ {new}/s/f\n{EDIT}"),
            &before,
            &after,
        );
    }
}

#[test]
fn crlf_lines_stay_and_can_be_changed() {
    sound(
        of_f("@@ -1,2 +1,2 @@\n a\r\n-b\r\n+B\r\n"),
        &f("a\r\nb\r\n"),
        &f("a\r\nB\r\n"),
    );
    sound(of_f("@@ -1 +1 @@\n-a\r\n+a\n"), &f("a\r\n"), &f("a\n"));
}

#[test]
fn the_final_newline_is_tracked_for_each_side() {
    let mark = "\\ No newline at end of file\n";
    sound(
        of_f(&format!("@@ -1 +1 @@\n-a\n{mark}+b\n{mark}")),
        &f("a"),
        &f("b"),
    );
    sound(
        of_f(&format!("@@ -1 +1 @@\n-a\n{mark}+a\n")),
        &f("a"),
        &f("a\n"),
    );
    sound(
        of_f(&format!("@@ -1 +1 @@\n-a\n+a\n{mark}")),
        &f("a\n"),
        &f("a"),
    );
    sound(
        of_f(&format!("@@ -1,2 +1,2 @@\n-a\n+b\n z\n{mark}")),
        &f("a\nz"),
        &f("b\nz"),
    );
}

#[test]
fn changes_with_no_hunk_are_listed() {
    let text = "diff --git a/old b/new\nsimilarity index 100%\nrename from old\nrename to new\n\
                diff --git a/run b/run\nold mode 100644\nnew mode 100755\n\
                diff --git a/empty b/empty\nnew file mode 100644\nindex 0000000..e69de29\n";
    let before = files(&[("old", "a\n"), ("run", "b\n")]);
    let after = files(&[("new", "a\n"), ("empty", "")]).with("run", Mode::Executable, "b\n");
    assert_eq!(
        listing(&sound(text, &before, &after)),
        [
            "rename old > new +0 -0",
            "modify run +0 -0",
            "create empty +0 -0"
        ]
    );
}

#[test]
fn a_copy_starts_from_its_source_as_it_was() {
    let text = format!(
        "diff --git a/f b/f\n{}diff --git a/f b/g\ncopy from f\ncopy to g\n",
        of_f(EDIT)
    );
    let after = files(&[("f", "a\nB\nc\n"), ("g", "a\nb\nc\n")]);
    let change = sound(text, &f("a\nb\nc\n"), &after);
    assert_eq!(listing(&change), ["modify f +1 -1", "copy f > g +0 -0"]);
}

#[test]
fn a_series_of_mails_gives_its_net_change() {
    let mail = |diff: &str| {
        format!(
            "From {} Mon Sep 17 00:00:00 2001\nSubject: x\n\n- a list\n--flag\n---\n f | 2 +-\n\n\
             {diff}-- \n2.0.0\n\n",
            "1".repeat(40)
        )
    };
    let text = mail(&format!("diff --git a/f b/f\n{}", of_f(EDIT)))
        + &mail(
            "diff --git a/f b/g\nrename from f\nrename to g\n--- a/f\n+++ b/g\n@@ -2,2 +2,2 @@\n B\n-c\n+C\n",
        );
    let change = sound(text, &f("a\nb\nc\n"), &files(&[("g", "a\nB\nC\n")]));
    assert_eq!(listing(&change), ["rename f > g +2 -2"]);
}

#[test]
fn a_change_of_kind_is_one_modification() {
    let text = "diff --git a/f b/f\ndeleted file mode 100644\n--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n\
                diff --git a/f b/f\nnew file mode 120000\n--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+g\n\
                \\ No newline at end of file\n";
    let after = Files::default().with("f", Mode::Symlink, "g");
    assert_eq!(listing(&sound(text, &f("a\n"), &after)), ["modify f +1 -1"]);
}

#[test]
fn a_submodule_is_known_from_the_diff_alone() {
    let (old, new) = ("1".repeat(40), "2".repeat(40));
    let text = format!(
        "diff --git a/s b/s\nindex 1111111..2222222 160000\n--- a/s\n+++ b/s\n@@ -1 +1 @@\n\
         -Subproject commit {old}\n+Subproject commit {new}\n"
    );
    let change = Change::check(text.as_bytes(), &Files::default()).unwrap();
    let [old, new] = [old, new].map(|id| Some(Blob::new(Mode::Submodule, id)));
    assert_eq!(
        (&change.files[0].before, &change.files[0].after),
        (&old, &new)
    );
    change.still_fits(&Files::default()).unwrap();
}

#[test]
fn diff_n_marks_missing_files_by_their_date() {
    let (never, now) = (
        "1969-12-31 19:00:00.000000000 -0500",
        "2024-01-02 03:04:05.000000000 -0500",
    );
    let text = format!(
        "diff -ruN o/f n/f\n--- o/f\t{now}\n+++ n/f\t{never}\n@@ -1 +0,0 @@\n-a\n\
         diff -ruN o/g n/g\n--- o/g\t{never}\n+++ n/g\t{now}\n@@ -0,0 +1 @@\n+b\n"
    );
    sound(text, &f("a\n"), &files(&[("g", "b\n")]));
}

#[test]
fn a_file_that_really_dates_from_1970_is_only_modified() {
    let text =
        format!("--- o/f\t1970-01-01 00:00:00 +0000\n+++ n/f\t2024-01-02 03:04:05 +0000\n{EDIT}");
    sound(text, &f("a\nb\nc\n"), &f("a\nB\nc\n"));
}

#[test]
fn lines_that_look_like_headers_are_lines() {
    let text = of_f("@@ -1,3 +1,2 @@\n--- note\n+++ plus\n z\n-- \n");
    sound(text, &f("-- note\nz\n- \n"), &f("++ plus\nz\n"));
}

#[test]
fn hunks_need_not_be_utf8() {
    let [before, after] =
        [b"\xe9\n", b"\xe8\n"].map(|it| Files::default().with("f", Mode::File, it));
    sound(
        b"--- a/f\n+++ b/f\n@@ -1 +1 @@\n-\xe9\n+\xe8\n",
        &before,
        &after,
    );
}

#[test]
fn binary_data_is_decoded_and_has_no_lines() {
    let text = format!(
        "diff --git a/f b/f\nnew file mode 100644\nindex {}..8352675d67aed6625ece79af41c27fdb4ee2e867\n\
         GIT binary patch\nliteral 3\nKcmZQzWC8#H2LJ>B\n\nliteral 0\nHcmV?d00001\n\n",
        "0".repeat(40)
    );
    let change = sound(&text, &Files::default(), &f("\0\x01\x02"));
    assert!(change.files[0].binary);
    assert_eq!(change.hunks(), [[]]);
    refused(
        text.replace("8352675", "9352675"),
        &Files::default(),
        "`index` line",
    );
    refused(text.replace("WC8", "WC9"), &Files::default(), "damaged");
    refused(
        text.replace("literal 3", "literal 40000000"),
        &Files::default(),
        "32 MiB",
    );
}

#[test]
fn a_binary_without_data_leaves_the_other_files_to_review() {
    let tree = files(&[("f", "a\nb\nc\n"), ("p and q", "\0")]);
    for header in [
        "diff --git a/p and q b/p and q\nindex 1234567..89abcde 100644\n",
        "",
    ] {
        let stub = format!("{header}Binary files a/p and q and b/p and q differ\n");
        let change = Change::check(format!("{stub}{}", of_f(EDIT)).as_bytes(), &tree).unwrap();
        let facts: Vec<_> = change
            .files
            .iter()
            .map(|it| (&*it.path, it.binary, it.is_known()))
            .collect();
        assert_eq!(facts, [("p and q", true, false), ("f", false, true)]);
        refused(stub, &tree, "--binary");
    }
}

#[test]
fn wrong_line_numbers_are_no_repair_and_renderers_get_the_true_ones() {
    let text = of_f("@@ -70,3 +70,3 @@\n a\n-b\n+B\n c\n");
    let change = sound(&text, &f("x\na\nb\nc\n"), &f("x\na\nB\nc\n"));
    let changed = |change: &Change| -> Vec<_> {
        let lines = change
            .hunks()
            .concat()
            .into_iter()
            .flat_map(|hunk| hunk.lines);
        let lines = lines.filter(|line| line.kind != LineKind::Context);
        lines.map(|line| (line.old, line.new, line.text)).collect()
    };
    let at = |line| {
        [
            (Some(line), None, b"b\n".to_vec()),
            (None, Some(line), b"B\n".to_vec()),
        ]
    };
    assert_eq!(changed(&change), at(3));
    assert_eq!(
        changed(&Change::unchecked(text.as_bytes()).unwrap()),
        at(71)
    );
}

#[test]
fn an_addition_or_removal_at_either_end_is_never_applied_twice() {
    for (hunk, before, after) in [
        ("@@ -1,2 +1,3 @@\n a\n b\n+c\n", "a\nb\n", "a\nb\nc\n"),
        ("@@ -1,3 +1,2 @@\n a\n b\n-c\n", "a\nb\nc\n", "a\nb\n"),
        ("@@ -1,2 +1,3 @@\n+z\n a\n b\n", "a\nb\n", "z\na\nb\n"),
        ("@@ -1,3 +1,2 @@\n-z\n a\n b\n", "z\na\nb\n", "a\nb\n"),
        ("@@ -9,2 +9,3 @@\n a\n b\n+c\n", "a\nb\n", "a\nb\nc\n"),
        ("@@ -2,2 +2,3 @@\n x\n x\n+x\n", "x\nx\nx\n", "x\nx\nx\nx\n"),
        ("@@ -0,0 +1 @@\n+a\n", "", "a\n"),
    ] {
        sound(of_f(hunk), &f(before), &f(after));
    }
}

#[test]
fn an_unchecked_diff_lists_what_can_be_read() {
    assert_eq!(Change::unchecked(b"prose\n").unwrap().files, []);
    let text = format!("{}@@ nonsense\n{}", of_f(EDIT), creates("b/../x"));
    let change = Change::unchecked(text.as_bytes()).unwrap();
    assert_eq!(listing(&change), ["modify f +1 -1", "create ../x +1 -0"]);
    change.still_fits(&Files::default()).unwrap();
}

#[test]
fn a_diff_still_fits_until_its_own_lines_change() {
    let change = Change::check(of_f(EDIT).as_bytes(), &f("a\nb\nc\n")).unwrap();
    for fits in ["a\nb\nc\n", "a\nB\nc\n", "x\na\nb\nc\ny\n", "x\na\nB\nc\n"] {
        change.still_fits(&f(fits)).unwrap();
    }
    assert!(change.still_fits(&f("a\nq\nc\n")).is_err());
    assert!(change.still_fits(&Files::default()).is_err());
    Change::pinned(change.files)
        .unwrap()
        .still_fits(&Files::default())
        .unwrap();
}

#[test]
fn a_signature_that_lost_its_space_is_no_removed_line() {
    let mail = |hunk: &str, signature: &str| {
        format!(
            "Subject: [PATCH] Edit\n\n---\n{}--\n{signature}\n\n",
            of_f(hunk)
        )
    };
    for (rest, signature) in [("", "2.39.5"), ("-\n", "2.39.5"), ("-\n", "Ann")] {
        let before = f(&format!("a\nb\nc\n{rest}"));
        let after = f(&format!("a\nB\nc\n{rest}"));
        sound(mail(EDIT, signature), &before, &after);
        let miscounted = EDIT.replace("-1,3 +1,3", "-1,9 +1,9");
        repaired(mail(&miscounted, signature), &before, &after, "corrected");
    }
    // A line that holds only a dash can still be removed, in a mail or not.
    sound(
        mail("@@ -1,2 +1 @@\n a\n--\n", "2.39.5"),
        &f("a\n-\n"),
        &f("a\n"),
    );
    means(of_f("@@\n a\n--\nThat is all.\n"), &f("a\n-\n"), &f("a\n"));
}
