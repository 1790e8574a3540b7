//! What holds for any bytes that a ref of records may hold. The `record` target in `fuzz/` runs this.
#![allow(clippy::unwrap_used, reason = "a find is a panic")]

use super::record::{Record, Verdict};
use super::signed_commit;

/// The input is taken for a commit, and for a record.
pub fn check(bytes: &[u8]) {
    // Nothing in a commit is outside both its signature and the text that is signed.
    if let Some((text, _, signature)) = signed_commit::split(bytes) {
        assert_eq!([text, signature].concat().as_bytes(), bytes);
    }
    let Ok(record) = Record::parse(bytes) else {
        return;
    };
    assert_eq!(Record::parse(&record.to_bytes()).unwrap(), record);
    assert!(record.time().is_some() && !record.keys().is_empty());

    // A revocation is never found in place of what it revokes.
    if record.verdict != Verdict::Revoked {
        let revocation = Record::parse(&record.revocation("id").to_bytes()).unwrap();
        assert!(revocation.keys().is_disjoint(&record.keys()));
    }
}

#[test]
fn a_record_of_format_1_is_read_whole_and_one_that_says_more_is_not_read() {
    let sample = include_str!("../../tests/fixtures/record-1.json");
    let record = Record::parse(sample.as_bytes()).unwrap();
    assert_eq!(record.to_bytes(), format!("{}\n", sample.trim()).as_bytes());
    for end in 0..=sample.len() {
        check(&sample.as_bytes()[..end]);
    }
    for (old, new, fault) in [
        ("verdict:v1", "verdict:v2", "unknown type"),
        (
            r#""recorded""#,
            r#""expires":1,"recorded""#,
            "unknown field",
        ),
        (r#""name":"a.txt""#, r#""name":"b.txt""#, "contradicts"),
        ("100644", "100600", "contradicts"),
        (r#""approved""#, r#""revoked""#, "incomplete"),
    ] {
        let error = Record::parse(sample.replace(old, new).as_bytes()).unwrap_err();
        assert!(error.contains(fault), "{error}");
    }
}
