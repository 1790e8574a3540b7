//! Merging findings, knowing them again, and following their code.

use gdd_reviewer::{Answer, Finding, Recheck, Severity, Source, merge, panel_verdict, read_reply};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const ZERO: [&str; 3] = [
    "An empty list makes this divide by zero.",
    "Division by zero when the list is empty; return early.",
    "mean([]) raises ZeroDivisionError, because nothing guards an empty input.",
];
const LEAK: &str = "The file is opened and never closed, so its handle leaks.";

fn raised(by: &str, line: u32, severity: Severity, message: &str) -> Finding {
    let mut finding = Finding::new(severity, message);
    (finding.path, finding.line) = (Some("mean.py".to_owned()), Some(line));
    finding.raised_by = vec![by.to_owned()];
    finding
}

fn merged(lists: &[Vec<Finding>]) -> Vec<Finding> {
    let lists: Vec<&[Finding]> = lists.iter().map(Vec::as_slice).collect();
    merge(&lists, &|_| String::new())
}

#[test]
fn one_fault_in_three_wordings_becomes_one_finding_with_the_gravest_severity() {
    let found = merged(&[
        vec![
            raised("a", 4, Severity::Error, LEAK),
            raised("a", 5, Severity::Warning, ZERO[0]),
        ],
        vec![raised("b", 6, Severity::Error, ZERO[1])],
        vec![raised("c", 5, Severity::Info, ZERO[2])],
    ]);
    let [zero, leak] = &found[..] else {
        panic!("{found:?}")
    };
    assert_eq!(
        (zero.message.as_str(), zero.severity),
        (ZERO[1], Severity::Error)
    );
    assert_eq!(zero.raised_by, ["a", "b", "c"]);
    assert_eq!(zero.other_wordings, [ZERO[0], ZERO[2]]);
    assert_eq!((leak.message.as_str(), leak.raised_by.len()), (LEAK, 1));
}

#[test]
fn the_same_words_in_another_place_or_from_the_same_reviewer_stay_apart() {
    let at = |by, line| raised(by, line, Severity::Error, ZERO[0]);
    let mut other_file = at("b", 5);
    other_file.path = Some("median.py".to_owned());
    assert_eq!(
        merged(&[vec![at("a", 5)], vec![at("b", 40), other_file]]).len(),
        3
    );
    let near = merged(&[vec![at("a", 5), at("a", 7)], vec![at("b", 7)]]);
    let votes: Vec<_> = near
        .iter()
        .map(|finding| (finding.line, finding.raised_by.len()))
        .collect();
    assert_eq!(votes, [(Some(7), 2), (Some(5), 1)]);
}

#[test]
fn naming_the_same_code_does_not_make_two_faults_one() {
    let code = "rows = run_query(user_name)";
    let dismissed = raised(
        "a",
        3,
        Severity::Error,
        "run_query with user_name allows SQL injection.",
    );
    let repeats =
        |line, message| raised("b", line, Severity::Error, message).repeats(&dismissed, code);
    assert!(repeats(3, "An attacker can inject SQL through the name."));
    assert!(!repeats(
        3,
        "run_query for user_name has no timeout and may hang."
    ));
    assert!(!repeats(4, &dismissed.message));
}

#[test]
fn any_objection_blocks_and_an_approval_needs_everyone() {
    let (yes, no) = (Some(true), Some(false));
    for (votes, verdict) in [
        (vec![yes, yes], yes),
        (vec![yes, no], no),
        (vec![None, no], no),
        (vec![yes, None], None),
        (vec![], None),
    ] {
        assert_eq!(panel_verdict(votes), verdict);
    }
}

#[test]
fn only_a_plain_word_closes_an_earlier_finding() {
    let reply = |earlier: &str| {
        format!(
            r#"{{"earlier": {earlier}, "findings": [], "summary": "Fine.", "verdict": "approved"}}"#
        )
    };
    let listed = r##"[{"id": 1, "state": "Fixed"}, {"id": "#2", "state": "partly fixed"}, {"id": 3, "status": "withdrawn"}]"##;
    let Ok(Answer::Final(opinion)) = read_reply(&reply(listed), &[]) else {
        panic!()
    };
    assert_eq!(
        opinion.rechecks,
        [
            (1, Recheck::Fixed),
            (2, Recheck::Open),
            (3, Recheck::Withdrawn)
        ]
    );
    for unusable in [r#"[{"state": "open"}]"#, r#""the first is still there""#] {
        read_reply(&reply(unusable), &[]).unwrap_err();
    }
}

/// Where a line of one version is in another: its number, and whether it reads the same.
fn followed(before: &str, line: u32, after: &str) -> (u32, bool) {
    let anchor = Source::new(before.as_bytes()).anchor(line, None).unwrap();
    let spot = Source::new(after.as_bytes()).find(&anchor).unwrap();
    (spot.line, spot.is_same_code)
}

#[test]
fn a_line_is_followed_past_a_formatter_and_told_from_its_twin() {
    let twins = "def a(s):\n    return eval(s)\n# middle\nx = 1\ny = 2\ndef b(s):\n    return eval(s)\n# end\n";
    let formatted =
        format!("\u{feff}import os\n\n{}", twins.replace("    ", "\t")).replace('\n', "\r\n");
    assert_eq!(followed(twins, 2, &formatted), (4, true));
    assert_eq!(followed(twins, 7, &formatted), (9, true));
    assert_eq!(
        followed(twins, 2, &twins.replacen("eval", "int", 1)),
        (2, false)
    );
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(16), cases: 128, ..Config::default() })]

    #[test]
    fn a_merge_loses_no_wording_no_vote_and_no_severity(
        picks in prop::collection::vec(prop::collection::vec((0..4_usize, 1..12_u32, 0..3_usize), 0..5), 1..5),
    ) {
        let texts = [ZERO[0], ZERO[1], ZERO[2], LEAK];
        let severities = [Severity::Error, Severity::Warning, Severity::Info];
        let list = |(by, picks): (usize, &Vec<(usize, u32, usize)>)| {
            let finding = |&(text, line, severity): &(usize, u32, usize)| raised(&by.to_string(), line, severities[severity], texts[text]);
            picks.iter().map(finding).collect()
        };
        let lists: Vec<Vec<Finding>> = picks.iter().enumerate().map(list).collect();
        let found = merged(&lists);
        let votes: usize = found.iter().map(|finding| finding.raised_by.len()).sum();
        prop_assert_eq!(votes, lists.concat().len());
        for own in lists.concat() {
            let is_kept = found.iter().any(|kept| {
                kept.raised_by.contains(&own.raised_by[0])
                    && kept.severity <= own.severity
                    && (kept.message == own.message || kept.other_wordings.contains(&own.message))
            });
            prop_assert!(is_kept);
        }
    }

    #[test]
    fn a_line_is_found_wherever_others_are_put_in(line in 0..20_usize, places in prop::collection::vec(0..20_usize, 0..8)) {
        let mut lines: Vec<String> = (0..20).map(|number| format!("step({number})\n")).collect();
        let (before, wanted) = (lines.concat(), lines[line].clone());
        places.into_iter().for_each(|place| lines.insert(place, "pass\n".to_owned()));
        let now = lines.iter().position(|text| *text == wanted).unwrap();
        prop_assert_eq!(followed(&before, line as u32 + 1, &lines.concat()), (now as u32 + 1, true));
    }
}

#[test]
fn the_words_that_any_report_holds_make_no_two_faults_one() {
    for (one, other) in [
        (
            "This crashes when the count is zero.",
            "This crashes when the row is None.",
        ),
        (
            "The id is not validated, so SQL injection is possible.",
            "The row is not validated, so a None dereference is possible.",
        ),
    ] {
        let [one, other] =
            [("a", one), ("b", other)].map(|(by, text)| raised(by, 5, Severity::Error, text));
        assert!(!other.repeats(&one, ""));
        assert_eq!(merged(&[vec![one], vec![other]]).len(), 2);
    }
}

#[test]
fn a_dismissed_note_covers_no_error() {
    let [note, error] =
        [Severity::Info, Severity::Error].map(|severity| raised("a", 5, severity, LEAK));
    assert!(note.repeats(&error, "") && !error.repeats(&note, ""));
}
