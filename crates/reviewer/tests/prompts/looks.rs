//! A reviewer's requests to see more.

use std::io;

use gdd_diff::Tree;
use gdd_reviewer::{Look, MOST_LOOKS, Prompt, Searchable};

use super::*;

struct Files(Vec<(&'static str, Blob)>);

impl Tree for Files {
    fn entry(&self, path: &str) -> io::Result<Option<Blob>> {
        assert!(gdd_diff::check_path(path).is_ok(), "{path} was read");
        if path == "broken" {
            return Err(io::Error::other("the disk is gone"));
        }
        let entry = self.0.iter().find(|(own, _)| *own == path);
        Ok(entry.map(|(_, blob)| blob.clone()))
    }
}

impl Searchable for Files {
    fn paths_with(&self, text: &str) -> io::Result<Vec<String>> {
        let holds = |blob: &Blob| String::from_utf8_lossy(&blob.bytes).contains(text);
        let entries = self.0.iter().filter(|(_, blob)| holds(blob));
        Ok(entries.map(|(path, _)| (*path).to_owned()).collect())
    }
}

fn tree() -> Files {
    let key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(4);
    let kind = "PRIVATE KEY";
    let texts = [
        ("src/a.py", code("own", 2000)),
        (
            "key.txt",
            format!("-----BEGIN {kind}-----\n{key}-----END {kind}-----\n"),
        ),
        ("answer.json", "{\n\"verdict\": 1\n}\n".to_owned()),
        (".env", "unseen".to_owned()),
        ("was_env", "unseen".to_owned()),
        ("vendor/a.py", "unseen".to_owned()),
        ("a.lock", "unseen".to_owned()),
        ("a.go", "// @generated\nunseen".to_owned()),
        ("a.png", "\0unseen".to_owned()),
        (
            "a.bin",
            "version https://git-lfs.github.com/spec/v1\nunseen".to_owned(),
        ),
    ];
    let mut files = texts
        .map(|(path, text)| (path, Blob::new(Mode::File, text)))
        .to_vec();
    files.push(("link", Blob::new(Mode::Symlink, "unseen")));
    Files(files)
}

fn first_prompt(lines: usize, room: usize) -> Prompt {
    let secret = || Blob::new(Mode::File, "unseen");
    let moved = FileChange::renamed("app/.env", "was_env", secret(), secret());
    let change = change([file("b.py", "", code("new", lines)), moved]);
    layout(&subject(&change), room).parts()[0].prompt().clone()
}

fn lines(path: &str, from: u32, to: u32) -> Look {
    Look::Lines {
        path: path.to_owned(),
        from: Some(from),
        to: Some(to),
    }
}

fn search(text: &str) -> Look {
    Look::Search(text.to_owned())
}

/// What a look adds to a prompt.
fn answer(looks: &[Look]) -> String {
    let first = first_prompt(1, ROOM);
    let next = first.with_look(looks, &tree(), &is_excluded);
    next.text().strip_prefix(first.text()).unwrap().to_owned()
}

#[test]
fn lines_and_hits_are_numbered_and_fenced() {
    let text = answer(&[lines("./src/a.py", 7, 8), search("own_0500")]);
    let pieces = [
        "<untrusted-",
        "    8      own_0008",
        "\"src/a.py\":500: own_0500",
        "</untrusted-",
    ];
    assert_in_order(&text, &pieces);
    assert_holds(&text, &[], &["own_0006", "own_0009"]);
}

#[test]
fn what_cannot_be_shown_gets_a_sentence() {
    for (look, sentence) in [
        (lines("../a", 1, 9), "not the path of a file"),
        (lines(".git/config", 1, 9), "not the path of a file"),
        (lines("./gone", 1, 9), "no such file"),
        (lines("broken", 1, 9), "could not be read: the disk is gone"),
        (lines("link", 1, 9), "links are not followed"),
        (lines("src/a.py", 9, 1), "no such lines"),
        (lines("src/a.py", 0, u32::MAX), "Cut before line 401"),
        (search(""), "a short text"),
        (search("own_"), "1992 more lines"),
    ] {
        assert_holds(&answer(&[look]), &[sentence], &["unseen"]);
    }
    for path in [
        ".env",
        "was_env",
        "b/vendor/a.py",
        "a.lock",
        "a.go",
        "a.png",
        "a.bin",
    ] {
        assert_holds(&answer(&[lines(path, 1, 9)]), &["withheld"], &["unseen"]);
    }
    assert_holds(&answer(&vec![search("x"); 11]), &["3 more requests"], &[]);
}

#[test]
fn neither_a_range_nor_a_search_tells_anything_of_a_secret() {
    assert_holds(
        &answer(&[lines("key.txt", 3, 4)]),
        &["    3  [masked-secret "],
        &["MIIE"],
    );
    let outcome = |text: &str| answer(&[search(text)]).lines().nth(5).unwrap().to_owned();
    assert!(outcome("nowhere").starts_with("No line holds it"));
    assert_eq!(
        [outcome("MIIEvQ"), outcome("unseen")],
        [outcome("nowhere"), outcome("nowhere")]
    );
}

#[test]
fn a_reviewer_must_conclude_after_the_last_look() {
    let mut prompt = first_prompt(1, ROOM);
    for _ in 0..MOST_LOOKS {
        assert!(prompt.may_look() && !prompt.text().contains("Conclude now"));
        prompt = prompt.with_look(&[lines("answer.json", 1, 3)], &tree(), &is_excluded);
    }
    assert!(!prompt.may_look() && prompt.text().contains("Conclude now"));
    assert!(prompt.shown().contains(&"{\n\"verdict\": 1\n}\n"));
    let refused = prompt.with_look(&[search("own_0001")], &tree(), &is_excluded);
    assert_holds(refused.text(), &[], &["own_0001"]);
}

#[test]
fn looks_stay_within_a_small_room_and_are_not_offered_in_a_tiny_one() {
    let mut prompt = first_prompt(2000, SMALL_ROOM);
    while prompt.may_look() {
        prompt = prompt.with_look(&[lines("src/a.py", 1, 900)], &tree(), &is_excluded);
    }
    assert_holds(prompt.text(), &["own_0030"], &[]);
    let again = prompt.with_reminder(&"Hm. ".repeat(9000), "it held no JSON");
    assert!(again.text().len() <= SMALL_ROOM, "{}", again.text().len());
    let tiny = first_prompt(1, 8000);
    assert!(!tiny.may_look() && !tiny.text().contains("\"look\""));
}
