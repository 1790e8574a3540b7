use proptest::prelude::*;

use super::debate::Mark;
use super::tags::{escape, without_reasoning};
use super::*;
use crate::outcome::Standing;
use crate::prompts;

fn read(reply: &str) -> Answer {
    Answer::read(&without_reasoning(reply), 8)
}

#[test]
fn tags_are_read_in_any_case_spacing_and_order() {
    let answer = read(
        "Use a < b && c.\r\n< Semantic-Focus >\r\n1) one\r\n   wrapped\r\n* two\r\n</semantic_focus>\r\n\
         <CONFIDENCE  score = '85%'><can_exit> Yes </can_exit></ confidence><verdict>A queue.</verdict>",
    );
    assert_eq!(answer.body, "Use a < b && c.");
    assert_eq!(answer.claims, ["one wrapped", "two"]);
    assert_eq!((answer.confidence, answer.can_exit), (Some(85), true));
    assert_eq!(answer.verdict.as_deref(), Some("A queue."));
}

#[test]
fn scores_come_in_many_forms() {
    for (written, score) in [
        ("85", Some(85)),
        ("85/100", Some(85)),
        ("8.5/10", Some(85)),
        ("0.85", Some(85)),
        ("1.0", Some(100)),
        ("1", Some(1)),
        ("250", Some(100)),
        ("-5", Some(0)),
        ("0-100", None),
        ("[0 to 100]", None),
        ("high", None),
    ] {
        let reply = format!("<confidence score=\"{written}\"></confidence>");
        assert_eq!(read(&reply).confidence, score, "{written}");
    }
}

#[test]
fn the_last_closed_block_outside_a_fence_counts() {
    for (reply, verdict, unclear) in [
        ("<verdict>a</verdict> <verdict>b</verdict>", "b", true),
        (
            "<verdict>a</verdict>\n```\n<verdict>b</verdict>\n```",
            "a",
            true,
        ),
        ("```\n<verdict>b</verdict>\n```", "b", true),
        ("<verdict>cut o", "cut o", true),
        (
            "<think><verdict>a</verdict></think><verdict>b</verdict>",
            "b",
            false,
        ),
        (
            "<verdict>a</verdict></think><verdict>b</verdict>",
            "b",
            false,
        ),
        (
            "<verdict>[approve or changes]</verdict><verdict>b</verdict>",
            "b",
            false,
        ),
    ] {
        let answer = read(reply);
        assert_eq!(
            (answer.verdict.as_deref(), answer.verdict_unclear),
            (Some(verdict), unclear),
            "{reply}"
        );
    }
    assert_eq!(
        without_reasoning("<think>never ends <verdict>a</verdict>"),
        ""
    );
}

#[test]
fn only_the_plain_word_approves() {
    let approves = |verdict: &str| read(&format!("<verdict>{verdict}</verdict>")).approves();
    assert_eq!(approves("**Approved.**"), Some(true));
    assert_eq!(approves("changes_requested"), Some(false));
    for hedge in [
        "do not approve",
        "approve with changes",
        "approve?",
        "approve\nif fixed",
        "",
    ] {
        assert_eq!(approves(hedge), None, "{hedge}");
    }
}

#[test]
fn an_echoed_template_is_no_answer() {
    for mode in [crate::Mode::Review, crate::Mode::Idea] {
        let answer = read(&prompts::solver_tags(mode));
        assert_eq!(
            (answer.verdict, answer.confidence, answer.claims),
            (None, None, vec![])
        );
    }
    assert_eq!(Critique::read(prompts::CRITIC_TAGS), Critique::default());
    assert_eq!(concessions(prompts::COUNSEL_TAGS), [""; 0]);
    let judgement = Judgement::read(prompts::JUDGE_TAGS);
    assert_eq!((judgement.scores, judgement.marks.len()), (None, 0));
}

#[test]
fn a_reply_without_tags_gets_marked_defaults() {
    let mut answer = read(
        "# Title that is long enough\nShort. The lock is held across the await. It starves every other task!",
    );
    answer.fill_defaults();
    assert_eq!(
        answer.claims,
        [
            "The lock is held across the await.",
            "It starves every other task!"
        ]
    );
    assert_eq!((answer.score(), answer.format_warning), (50, true));
}

#[test]
fn a_dispute_needs_a_reason_and_a_grade_needs_its_scale() {
    let critique = Critique::read(
        "<votes>\n- **A1**: Support\na2 - dispute: it leaks\n  on retry\nA3: dispute\nA4: perhaps\n</votes>\
         <grades>\nPanelist C: C=0.8, R: .5 I=9/10 S=0\nB: C=8 R=8 I=8 S=2\nollama:q3: c=1 r=1 i=1 s=1</grades>",
    );
    let votes: Vec<_> = critique.votes.into_values().collect();
    assert_eq!(
        votes,
        [
            Stance::Support,
            Stance::Dispute("it leaks on retry".into()),
            Stance::Unsure
        ]
    );
    assert_eq!(
        critique.grades.keys().collect::<Vec<_>>(),
        ["c", "ollama:q3"]
    );
    let grade = critique.grades["c"];
    assert_eq!(
        [
            grade.credibility,
            grade.reliability,
            grade.relevance,
            grade.one_sidedness
        ],
        [0.8, 0.5, 0.9, 0.1]
    );
}

#[test]
fn concessions_are_only_the_listed_ids() {
    assert_eq!(
        concessions("<concede>a1, B2 and C3 (but not C1)</concede>"),
        ["A1", "B2", "C3"]
    );
    assert_eq!(concessions("<concede>None; A1 stands.</concede>"), [""; 0]);
}

#[test]
fn code_adds_up_the_judges_scores() {
    let judgement = Judgement::read(
        "<scores>Prosecution: correctness=3 evidence=4/10 edge cases=5 total=30\n\
         Defense:\n correctness: 7\n evidence: 7\n edge_cases: 7</scores><rulings>A1: refuted - test: it fails</rulings>",
    );
    assert_eq!(judgement.scores, Some((21.0, 12.0)));
    assert_eq!(
        judgement.marks["A1"],
        Mark {
            standing: Standing::Refuted,
            reason: "test: it fails".into()
        }
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_panics_and_escaped_text_has_no_tags(
        reply in "(</?(verdict|VOTES|think|grades|scores|confidence score=.|semantic focus|rulings|concede)>|[<>/`\n İ한=:.]|```\n|A1: dispute|defence|c=1|[0-9]|a\\.rs){0,40}"
    ) {
        read(&reply).fill_defaults();
        let _ = (Critique::read(&reply), Judgement::read(&reply), concessions(&reply));
        let _ = crate::Citation::find(&reply);
        let quoted = read(&escape(&reply));
        prop_assert_eq!((quoted.verdict, quoted.confidence, quoted.claims.len()), (None, None, 0));
    }
}
