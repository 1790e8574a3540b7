//! Whose answer won, who dissents, and what each seat found.

use gdd_synod::outcome::{Decision, Severity};
use gdd_synod::{Call, FaultKind, Outcome, Phase, Request, Seat};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::harness::*;

const OPTIONS: [&str; 3] = ["Postgres", "SQLite", "Redis"];
const WORDINGS: [&str; 3] = ["{}", "Use {}.", "Go with {}"];

/// A seat's answer, and what the critics make of it.
#[derive(Debug, Clone)]
struct View {
    option: usize,
    wording: usize,
    vote: &'static str,
    one_sidedness: f64,
}

#[derive(Debug, Clone, Copy)]
enum Chair {
    /// Opens with this seat's option.
    Writes(usize),
    /// Names this seat in its tag.
    Names(usize),
    /// Names this seat, and claims that all the others agree.
    NamesAll(usize),
    IsVague,
    Fails,
}

fn seat(index: usize) -> String {
    format!("seat{index}")
}

fn reply(views: &[View], chair: Chair, margin: u8, call: &Call) -> Said {
    let letter = |index: usize| {
        let ending = format!(". Fact {index} holds");
        let line = call.prompt.lines().find(|line| line.ends_with(&ending))?;
        line.chars().next()
    };
    match (call.phase, chair) {
        (Phase::Solver, _) => {
            let index: usize = call.seat["seat".len()..].parse().unwrap();
            let view = &views[index];
            let verdict = WORDINGS[view.wording].replace("{}", OPTIONS[view.option]);
            says(answer(
                "My view.",
                &verdict,
                90,
                &format!("Fact {index} holds"),
            ))
        }
        (Phase::Critic, _) => {
            let (mut votes, mut grades) = (String::new(), String::new());
            for (index, view) in views.iter().enumerate() {
                let Some(letter) = letter(index) else {
                    continue;
                };
                votes += &format!("{letter}1: {}\n", view.vote);
                grades += &format!("{letter}: C=0.7 R=0.7 I=0.7 S={}\n", view.one_sidedness);
            }
            says(format!(
                "<votes>\n{votes}</votes><grades>\n{grades}</grades>"
            ))
        }
        (Phase::Court, _) if is_judge(call) => {
            let marks =
                ('A'..='F').map(|letter| format!("{letter}1: refuted - counter-example: x\n"));
            says(format!(
                "<scores>defence: correctness={margin} evidence=5 edge_cases=5\n\
                 prosecution: correctness=5 evidence=5 edge_cases=5</scores><rulings>{}</rulings>",
                marks.take(margin.into()).collect::<String>()
            ))
        }
        (Phase::Court, _) => says("I hold my ground."),
        (_, Chair::Writes(index)) => says(format!(
            "## Decision\n\nUse {}.",
            OPTIONS[views[index].option]
        )),
        (_, Chair::Names(index)) => says(format!("That one.\n<follows>{}</follows>", seat(index))),
        (_, Chair::NamesAll(index)) => {
            let all: Vec<String> = [index]
                .into_iter()
                .chain(0..views.len())
                .map(seat)
                .collect();
            says(format!("That one.\n<follows>{}</follows>", all.join(", ")))
        }
        (_, Chair::IsVague) => says("That one."),
        (_, Chair::Fails) => fails(FaultKind::Refused),
    }
}

fn councils() -> impl Strategy<Value = (Vec<View>, Chair)> {
    let votes = prop::sample::select(vec!["support", "dispute - no", "unsure"]);
    let grades = prop::sample::select(vec![0.2, 0.5, 1.0]);
    let view = (0..3_usize, 0..3_usize, votes, grades).prop_map(
        |(option, wording, vote, one_sidedness)| View {
            option,
            wording,
            vote,
            one_sidedness,
        },
    );
    prop::collection::vec(view, 2..=6).prop_flat_map(|views| {
        let seats = 0..views.len();
        let chair = prop_oneof![
            seats.clone().prop_map(Chair::Writes),
            seats.clone().prop_map(Chair::Names),
            seats.prop_map(Chair::NamesAll),
            Just(Chair::IsVague),
            Just(Chair::Fails),
        ];
        (Just(views), chair)
    })
}

fn holders(outcome: &Outcome) -> Vec<&str> {
    let dissent = outcome.dissent.iter();
    dissent.map(|entry| entry.holder.as_str()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_seat_that_lost_appears_once_with_its_answer_and_the_winner_never(
        (views, chair) in councils(),
        margin in 0..10_u8,
        rounds in 2..=4,
    ) {
        let request = Request::new("Explain where jobs should wait.")
            .settings(settings(&format!("rounds={rounds} anonymize=0")))
            .seats((0..views.len()).map(|index| Seat::new(seat(index))));
        let scripted = views.clone();
        let seats = Script::new(move |call| reply(&scripted, chair, margin, call));
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().unwrap();
        let outcome = runtime.block_on(seats.run(request));

        let winner = (0..views.len()).find(|index| outcome.winner == Some(seat(*index))).unwrap();
        let won = views[winner].option;
        if let Chair::Writes(index) | Chair::Names(index) | Chair::NamesAll(index) = chair {
            prop_assert_eq!(won, views[index].option);
        } else if let Some(ruling) = &outcome.ruling {
            let victor = if margin <= 2 { &ruling.prosecution } else { &ruling.defence };
            prop_assert_eq!(&seat(winner), &victor.seat);
        }
        let lost: Vec<usize> = (0..views.len()).filter(|index| views[*index].option != won).collect();
        prop_assert_eq!(holders(&outcome), Vec::from_iter(lost.iter().copied().map(seat)));

        let report = outcome.report();
        let section = report.split("## ").find(|part| part.starts_with("Dissent")).unwrap();
        prop_assert!(!section.contains(OPTIONS[won]) && !report.contains("<follows>"));
        prop_assert_eq!(section.matches("seat").count(), lost.len());
        for (index, entry) in lost.iter().zip(&outcome.dissent) {
            prop_assert!(entry.claim.contains(OPTIONS[views[*index].option]));
            let line = format!("- **{}**: {}\n", entry.holder, entry.claim);
            prop_assert!(section.contains(&line));
        }
        let has_reason = |why: &String| why.starts_with("court: ") || why.starts_with("debate: ");
        prop_assert_eq!(outcome.skipped.iter().any(has_reason), outcome.ruling.is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn the_chair_can_join_rewordings_and_can_conclude_what_no_seat_did() {
    for (follows, winner, lost) in [
        ("Panelist {birch} and {ash}", Some("birch"), &["cedar"][..]),
        ("none", None, &SEATS),
        ("[somebody]", Some("ash"), &["birch", "cedar"]),
    ] {
        let seats = Script::new(move |call| match (call.phase, call.seat.as_str()) {
            (Phase::Solver, "ash") => says(answer("So.", "Move to PostgreSQL", 90, idea("ash"))),
            (Phase::Solver, "birch") => says(answer("So.", "Yes, Postgres", 90, idea("birch"))),
            (Phase::Synthesis, _) => {
                let named = SEATS.iter().fold(follows.to_owned(), |text, seat| {
                    text.replace(
                        &format!("{{{seat}}}"),
                        &letter(call, seat).unwrap().to_string(),
                    )
                });
                says(format!("So be it.\n\n<follows>{named}</follows>"))
            }
            _ => quarrelling(call),
        });
        let outcome = seats.run(request("")).await;
        assert_eq!(
            (
                outcome.answer.as_str(),
                outcome.winner.as_deref(),
                &holders(&outcome)[..]
            ),
            ("So be it.", winner, lost)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_review_keeps_every_seats_findings_and_those_who_approved_dissent() {
    let long = "It leaks. ".repeat(300) + "Close it.";
    let found = long.clone();
    let seats = Script::new(move |call| {
        let (body, verdict) = match (call.phase, call.seat.as_str()) {
            (Phase::Solver, "ash") => ("- INFO b.rs:2 A typo.".to_owned(), "approve"),
            (Phase::Solver, "birch") => (format!("- ERROR a.rs:1 {found}"), "changes"),
            (Phase::Solver, _) => {
                let notes = (2..62).map(|line| format!("- INFO b.rs:{line} A typo.\n"));
                (
                    notes.collect::<String>() + "- ERROR a.rs:1 It races.",
                    "changes",
                )
            }
            (Phase::Synthesis, _) => return says("- ERROR a.rs:1 A leak."),
            _ => return agreeing(call),
        };
        says(answer(&body, verdict, 90, idea(&call.seat)))
    });
    let outcome = seats.run(request("mode=review")).await;
    assert_eq!(outcome.decision, Some(Decision::Changes));
    assert_eq!(holders(&outcome), ["ash"]);
    let raised = |severity, line| -> Vec<_> {
        (outcome.findings.iter())
            .filter(|finding| (finding.severity, finding.line) == (severity, Some(line)))
            .map(|finding| {
                (
                    finding.seat.as_deref(),
                    finding.message.as_str(),
                    finding.is_left_out(),
                )
            })
            .collect()
    };
    assert_eq!(
        raised(Severity::Error, 1),
        [
            (None, "A leak.", false),
            (Some("birch"), &long, false),
            (Some("cedar"), "It races.", false)
        ]
    );
    assert_eq!(
        raised(Severity::Info, 2),
        [
            (Some("ash"), "A typo.", true),
            (Some("cedar"), "A typo.", true)
        ]
    );
    assert_eq!(outcome.findings.len(), 64);
}

#[tokio::test(start_paused = true)]
async fn the_report_has_these_headings_and_says_why_no_court_sat() {
    let report = Script::new(quarrelling).run(request("")).await.report();
    let headings = report.lines().filter_map(|line| line.strip_prefix("## "));
    assert_eq!(
        Vec::from_iter(headings),
        [
            "Answer",
            "Dissent",
            "Open claims",
            "Agreement",
            "Panel",
            "Degradation",
            "Usage"
        ]
    );
    assert!(report.contains("- Skipped the court: it needs 3 rounds, and this run has 2\n"));
}
