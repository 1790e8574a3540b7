//! Odd bytes, long lines and notebooks: bulk is cut, and an edit never is.

use super::*;

fn base64(seed: usize, length: usize) -> String {
    let digits = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digit = |index: usize| char::from(digits[(index * 7 + index / 64 + seed) % 64]);
    (0..length).map(digit).collect()
}

#[test]
fn bytes_that_cannot_be_seen_stay_distinct() {
    let text = shown("a", b"Malm\xF6\n", b"Malm\xE4\n");
    assert_holds(&text, &["-Malm\\xF6\n", "+Malm\\xE4\n", "not UTF-8"], &[]);
    assert_holds(&shown("a", "x\n", "x\r\n"), &["-x\n", "+x\\r\n"], &[]);
    assert_holds(&shown("a", "", "x\r=== y\n"), &["+x\\u{d}=== y\n"], &[]);
}

#[test]
fn a_long_pair_of_lines_shows_where_they_differ() {
    for bulk in [base64(0, 50_000), "é word ".repeat(9000)] {
        let text = shown(
            "a",
            format!("{bulk}.old.{bulk}\n"),
            format!("{bulk}.new.{bulk}\n"),
        );
        assert_holds(&text, &[".old.", ".new.", "bytes unchanged"], &[]);
        assert!(text.len() < 5000);
    }
}

#[test]
fn data_and_unchanged_lines_are_cut_with_a_note() {
    let context = "word ".repeat(9000);
    let after = format!("{context}\nrun('{}', evil)\n", base64(0, 90_000));
    let text = shown("a", format!("{context}\n"), after);
    assert_holds(
        &text,
        &[
            "more bytes are left out",
            "bytes of encoded data",
            "', evil)\n",
        ],
        &[],
    );
    assert!(text.len() < 5000);
}

#[test]
fn a_long_added_line_of_code_is_shown_whole_over_parts() {
    let change = change([file("a.js", "", "ж(a1+B2);".repeat(3000))]);
    let all = texts(&subject(&change), SMALL_ROOM).concat();
    assert_eq!(all.matches('ж').count(), 3000);
    assert_holds(&all, &[" (the line goes on)\n", "\n  ...  "], &[]);
}

#[test]
fn a_notebook_shows_its_source_and_little_of_its_outputs() {
    let notebook = |seed: usize| {
        let rows: String = (0..500)
            .map(|row| format!("  \"] {seed} {row}\",\n"))
            .collect();
        let picture = base64(seed, 400_000);
        let source = code(&format!("plot{seed}"), 30);
        format!(" \"outputs\": [\n  \"{picture}\",\n{rows}     ], \"source\": [\n{source}")
    };
    let text = shown("a.ipynb", notebook(1), notebook(2));
    let present = [
        "+[... 491 lines of output are left out",
        "plot1_0030",
        "plot2_0030",
    ];
    assert_holds(&text, &present, &["] 2 20\""]);
    assert!(text.len() < 8000);
}

#[test]
fn a_function_s_name_holds_no_secret() {
    let before = format!("def run(key='{}'):\n{}", token(), code("own", 400));
    let text = shown("a.py", &before, before.replace("own_0300", "edit"));
    assert_holds(&text, &["@@ def run(key='[masked-secret "], &["ghp_a1"]);
}
