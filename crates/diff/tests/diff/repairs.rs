//! What models, editors and shells do to a diff.

use super::*;

const EDIT: &str = "--- a/f\n+++ b/f\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n";

#[track_caller]
fn repairs_edit(text: impl AsRef<[u8]>, repair: &str) {
    repaired(text, &f("a\nb\nc\n"), &f("a\nB\nc\n"), repair);
}

#[test]
fn counts_are_checked_against_the_body() {
    for header in ["-1,2 +1,2", "-1,9 +1,9", "-1,3 +1,4", "-1 +1", "-1,0 +1,0"] {
        repairs_edit(EDIT.replace("-1,3 +1,3", header), "corrected the header");
    }
    let text = "--- /dev/null\n+++ b/f\n@@ -0,0 +1,2 @@\n+a\n+b\n+c\n+d\n";
    repaired(
        text,
        &Files::default(),
        &f("a\nb\nc\nd\n"),
        "it has 0 and 4",
    );
}

#[test]
fn high_counts_swallow_neither_the_next_file_nor_blank_lines() {
    let high = EDIT.replace("-1,3 +1,3", "-1,4 +1,4");
    repairs_edit(format!("{high}\n"), "corrected the header");
    let before = files(&[("f", "a\nb\nc\n"), ("g", "a\nb\nc\n")]);
    let after = files(&[("f", "a\nB\nc\n"), ("g", "a\nB\nc\n")]);
    repaired(
        high + &EDIT.replace("/f", "/g"),
        &before,
        &after,
        "f, hunk 1",
    );
}

#[test]
fn hunks_need_no_numbers() {
    for header in ["@@", "@@ ... @@", "@@ fn main() @@"] {
        repairs_edit(EDIT.replace("@@ -1,3 +1,3 @@", header), "line numbers");
    }
}

#[test]
fn a_diff_may_be_saved_in_any_way() {
    repairs_edit(EDIT.trim_end(), "last newline");
    let moved = "diff --git a/f b/g\nrename from f\nrename to g";
    repaired(moved, &f("a\n"), &files(&[("g", "a\n")]), "last newline");
    repairs_edit(format!("\u{feff}{EDIT}"), "byte-order mark");
    let windows = EDIT.replace('\n', "\r\n");
    repairs_edit(&windows, "CRLF");
    repairs_edit(windows.trim_end_matches('\n'), "CRLF");
    let units = format!("\u{feff}{windows}");
    repairs_edit(
        units
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
        "UTF-16",
    );
}

#[test]
fn a_diff_may_be_indented_as_a_whole() {
    for indent in [" ", "    ", "\t"] {
        let text: String = EDIT
            .lines()
            .map(|line| format!("{indent}{line}\n"))
            .collect();
        repairs_edit(&text, "indentation");
        repairs_edit(text.replace('\n', "\r\n"), "indentation");
        repairs_edit(format!("Try this:\n\n{text}\nIt works.\n"), "indentation");
    }
    let trimmed = "  --- a/f\n  +++ b/f\n  @@ -1,3 +1,3 @@\n   a\n\n  -b\n  +B\n";
    repaired(trimmed, &f("a\n\nb\n"), &f("a\n\nB\n"), "indentation");
}

#[test]
fn a_file_keeps_its_own_line_ends() {
    let (before, after) = (f("a\r\nb\r\nc\r\n"), f("a\r\nB\r\nc\r\n"));
    repaired(EDIT, &before, &after, "own line ends");
    repaired(EDIT.replace('\n', "\r\n"), &before, &after, "own line ends");
    let crlf = of_f("@@ -1,3 +1,3 @@\n a\r\n-b\r\n+B\r\n c\r\n");
    repaired(crlf.trim_end(), &before, &after, "last newline");
    repairs_edit(crlf, "own line ends");
}

#[test]
fn what_a_writer_cannot_see_in_a_file_stays() {
    repaired(EDIT, &f("a\nb\nc"), &f("a\nB\nc"), "no final newline");
    repaired(
        EDIT,
        &f("\u{feff}a\nb\nc\n"),
        &f("\u{feff}a\nB\nc\n"),
        "byte-order mark",
    );
}

#[test]
fn missing_prefixes_and_headers_are_added() {
    let (before, after) = (
        files(&[("s/f", "a\nb\nc\n")]),
        files(&[("s/f", "a\nB\nc\n")]),
    );
    for labels in ["--- s/f\n+++ s/f", "--- s/f.orig\n+++ s/f"] {
        repaired(
            EDIT.replace("--- a/f\n+++ b/f", labels),
            &before,
            &after,
            "prefixes",
        );
    }
    repaired(
        creates("s/f"),
        &Files::default(),
        &files(&[("s/f", "x\n")]),
        "prefixes",
    );
    repairs_edit(
        EDIT.replace("--- a/f\n+++ b/f", "diff --git a/f b/f"),
        "missing `---`",
    );
}

#[test]
fn a_hunk_without_context_below_gains_it() {
    let (before, after) = (f("a\nb\nc\n"), f("a\nb\nnew\nc\n"));
    for hunk in ["@@ -2,0 +3 @@\n+new\n", "@@ -1,2 +1,3 @@\n a\n b\n+new\n"] {
        repaired(of_f(hunk), &before, &after, "context");
    }
    let change = means(of_f("@@ -1 +1 @@\n-a\n+A\n"), &before, &f("A\nb\nc\n"));
    assert_eq!(change.files[0].operation, Operation::Modify);
}

#[test]
fn prose_fences_and_stripped_blank_lines_need_no_repair() {
    let text = of_f("@@ -1,4 +1,4 @@\n a\n\n-b\n+B\n\n");
    let text = format!("Here it is:\n\n```diff\n{text}```\n\n- It is better.\n");
    sound(text, &f("a\n\nb\n\n"), &f("a\n\nB\n\n"));
}

#[test]
fn a_bare_change_is_not_made_again_on_a_line_that_looks_the_same() {
    means(
        of_f("@@ -1 +1 @@\n-a\n+b\n"),
        &f("a\nx\na\n"),
        &f("b\nx\na\n"),
    );
}

#[test]
fn prefixes_that_end_in_two_slashes_are_replaced() {
    let (before, after) = (files(&[("s/f", "a\n")]), files(&[("s/f", "b\n")]));
    let repair = "replaced the prefixes";
    for (old, new) in [("src://", "dst://"), ("x://", "x://"), ("old//", "new//")] {
        let labels = format!("--- {old}s/f\n+++ {new}s/f\n@@ -1 +1 @@\n-a\n+b\n");
        let header = format!("diff --git {old}s/f {new}s/f\n");
        repaired(&labels, &before, &after, repair);
        repaired(format!("{header}{labels}"), &before, &after, repair);
        let created = files(&[("s/f", "x\n")]);
        repaired(
            creates(&format!("{new}s/f")),
            &Files::default(),
            &created,
            repair,
        );
        let rename = format!("diff --git {old}s/f {new}g\nrename from s/f\nrename to g\n");
        repaired(rename, &before, &files(&[("g", "a\n")]), repair);
    }
    refused(creates("dst:///etc/x"), &before, "absolute");
    refused(creates("dst://../x"), &before, "`..`");
}
