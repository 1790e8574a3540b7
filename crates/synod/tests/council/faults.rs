use std::time::Duration;

use gdd_synod::outcome::DegradationKind::*;
use gdd_synod::outcome::{Standing, Winner};
use gdd_synod::{Archive, Effort, Error, Fault, FaultKind, Fitness, Model, Phase, Request, Seat};

use crate::harness::*;

fn chained(name: &str) -> Seat {
    Seat::new(name)
        .with_model(Model::new(format!("{name}-main")).with_cold_start(Duration::from_secs(30)))
        .with_model(Model::new(format!("{name}-small")).small())
}

fn with_chains(pairs: &str) -> Request {
    Request::new("Explain how jobs should wait.")
        .settings(settings(pairs))
        .seats(SEATS.map(chained))
}

#[tokio::test(start_paused = true)]
async fn each_class_of_fault_has_its_own_recovery() {
    let limited = |seconds| {
        Fault::new(FaultKind::RateLimited, "busy").retry_after(Duration::from_secs(seconds))
    };
    // What birch's main model says; the attempts on it; the seconds that the first round takes.
    for (said, tier, attempts, seconds) in [
        (fails(FaultKind::Transient), "standard", 3, 7..=9),
        (fails(FaultKind::RateLimited), "standard", 3, 16..=16),
        (Err(limited(10)), "standard", 3, 24..=24),
        (Err(limited(121)), "standard", 1, 2..=2),
        (fails(FaultKind::ModelGone), "standard", 1, 2..=2),
        (fails(FaultKind::ContextOverflow), "standard", 1, 2..=2),
        (says("<think>only thoughts</think>"), "standard", 1, 2..=2),
        (fails(FaultKind::Timeout), "standard", 1, 121..=121),
        (fails(FaultKind::Timeout), "deep", 2, 481..=481),
    ] {
        let label = format!("{said:?}");
        let seats = Script::new(move |call| match call.model.as_deref() {
            Some("birch-main") => said.clone(),
            _ => quarrelling(call),
        });
        let outcome = seats.run(with_chains(&format!("tier={tier}"))).await;
        let mut tried = seats.calls();
        tried.retain(|call| call.model.as_deref() == Some("birch-main"));
        assert_eq!(tried.len(), attempts, "{label}");
        assert!(tier != "deep" || tried[1].effort == Effort::Medium);
        assert!(
            seconds.contains(&(outcome.usage[0].wall_ms / 1000)),
            "{label} {:?}",
            outcome.usage
        );
        assert_eq!(degraded(&outcome), [(Fallback, "birch")], "{label}");
        assert_eq!(outcome.panel[1].model.as_deref(), Some("birch-small"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_seat_costs_three_limits_at_most() {
    let seats = Script::new(|call| {
        if call.seat == "birch" {
            fails(FaultKind::Timeout)
        } else {
            agreeing(call)
        }
    });
    let outcome = seats.run(with_chains("tier=deep timeout=10")).await;
    assert_eq!(
        (outcome.usage[0].wall_ms, degraded(&outcome)),
        (30_000, vec![(LostSeat, "birch")])
    );
}

#[tokio::test(start_paused = true)]
async fn a_spent_quota_drops_every_seat_of_its_provider() {
    let seats = Script::new(|call| {
        if call.seat == "ash" {
            fails(FaultKind::Quota)
        } else {
            quarrelling(call)
        }
    });
    let panel = [
        chained("ash").with_provider("p"),
        chained("birch").with_provider("p"),
        chained("cedar"),
    ];
    let outcome = seats.run(Request::new("Explain jobs").seats(panel)).await;
    assert_eq!(
        seats
            .calls()
            .iter()
            .filter(|call| call.provider == "p")
            .count(),
        2
    );
    assert_eq!(
        degraded(&outcome),
        [
            (LostSeat, "ash"),
            (LostSeat, "birch"),
            (ChairReplaced, "cedar")
        ]
    );
    assert!(
        outcome
            .report()
            .contains("ash: lost in the solver phase (quota: scripted)")
    );
}

#[tokio::test(start_paused = true)]
async fn one_answer_is_no_council_and_a_resume_asks_only_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let archive = Archive::new(folder.path());
    let session = archive.create(request("").plan().unwrap()).unwrap();
    let id = session.id().to_owned();
    let broken = Script::new(|call| {
        if call.seat == "ash" {
            agreeing(call)
        } else {
            fails(FaultKind::Auth)
        }
    });
    assert!(matches!(
        session.run(&broken).await,
        Err(Error::NoQuorum { answered: 1, .. })
    ));
    let status = archive.status(&id).unwrap();
    assert!(
        status.can_resume && status.errors[0].contains("birch: lost in the solver phase (auth")
    );
    assert_eq!(
        (status.status, archive.outcome(&id).unwrap()),
        (gdd_synod::State::Failed, None)
    );

    let mended = Script::new(agreeing);
    let outcome = archive.resume(&id).unwrap().run(&mended).await.unwrap();
    assert_eq!(
        (
            mended.calls().len(),
            outcome.panel.len(),
            outcome.degradation
        ),
        (3, 3, vec![])
    );
}

#[tokio::test(start_paused = true)]
async fn when_nobody_can_write_the_leading_answer_is_labelled() {
    let seats = Script::new(|call| match call.phase {
        Phase::Synthesis => fails(FaultKind::Refused),
        _ => quarrelling(call),
    });
    let outcome = seats.run(request("")).await;
    assert_eq!(
        (outcome.written_by.as_deref(), outcome.answer.as_str()),
        (None, "In full: Queues absorb bursts!")
    );
    assert!(
        outcome
            .report()
            .contains("> **Not synthesised: this is the answer of ash alone")
    );
}

#[tokio::test(start_paused = true)]
async fn a_lost_judge_is_replaced_and_lost_counsel_settles_nothing() {
    let losing = |seat: &'static str| {
        Script::new(move |call| match call.phase {
            Phase::Court if call.seat == seat => fails(FaultKind::Auth),
            _ => quarrelling(call),
        })
    };
    let outcome = losing("birch").run(request("rounds=3")).await;
    assert_eq!(
        degraded(&outcome),
        [(LostSeat, "birch"), (JudgeConflict, "ash")]
    );

    let outcome = losing("cedar").run(request("rounds=3")).await;
    assert_eq!(degraded(&outcome), [(LostSeat, "cedar"), (NoRuling, "")]);
    assert_eq!(
        outcome
            .claims
            .iter()
            .filter(|it| it.standing == Standing::Unresolved)
            .count(),
        1
    );
    assert_eq!(outcome.ruling.unwrap().winner, Winner::Undecided);
}

#[tokio::test(start_paused = true)]
async fn the_limit_on_calls_holds_and_keeps_one_for_the_synthesis() {
    for most in 4..=15 {
        let seats = Script::new(|call| match call.model.as_deref() {
            Some("birch-main") => fails(FaultKind::Transient),
            _ => quarrelling(call),
        });
        let outcome = seats
            .run(with_chains(&format!("tier=deep rounds=4 max_calls={most}")))
            .await;
        assert!(
            seats.calls().len() <= most && outcome.written_by.is_some(),
            "{most}"
        );
        assert!(
            outcome.degradation.iter().any(|it| it.kind == CallLimit),
            "{most}"
        );
    }
    assert_eq!(
        request("max_calls=3").plan().unwrap_err().to_string(),
        "3 seats need at least 4 calls"
    );
}

#[tokio::test(start_paused = true)]
async fn one_family_is_labelled_and_a_repeated_seat_is_numbered() {
    let outcome = Script::new(agreeing)
        .run(Request::new("Jobs?").seats(["ash", "ash"].map(Seat::new)))
        .await;
    assert_eq!(
        (outcome.panel[1].seat.as_str(), degraded(&outcome)),
        ("ash#2", vec![(OneFamily, "")])
    );
    assert!(
        Request::new("Jobs?")
            .seats([Seat::new("ash")])
            .plan()
            .is_err()
    );
}

#[tokio::test(start_paused = true)]
async fn adaptive_limits_start_cold_and_are_then_learned() {
    let folder = tempfile::tempdir().unwrap();
    let first_limit = async |pairs: &str| {
        let seats = Script::new(agreeing);
        let session = Archive::new(folder.path()).create(with_chains(pairs).plan().unwrap());
        session.unwrap().run(&seats).await.unwrap();
        seats.calls()[0].timeout.as_millis()
    };
    assert_eq!(
        first_limit("tier=standard adaptive_timeout=1").await,
        30_000
    );
    for _ in 0..4 {
        assert_eq!(first_limit("tier=standard").await, 120_000);
    }
    assert_eq!(first_limit("tier=standard adaptive_timeout=1").await, 6_250);
    assert_eq!(
        first_limit("tier=standard adaptive_timeout=1 timeout=7").await,
        7_000
    );
    assert_eq!(
        first_limit("tier=ultra adaptive_timeout=1").await,
        1_800_000
    );
    assert_eq!(first_limit("tier=fast adaptive_timeout=1").await, 60_000);
}

#[tokio::test(start_paused = true)]
async fn models_that_failed_their_trial_are_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let archive = Archive::new(folder.path());
    let seats = Script::new(|call| match call.model.as_deref() {
        Some("ash-main") => fails(FaultKind::ModelGone),
        None => fails(FaultKind::Timeout),
        _ => says("ready"),
    });
    let trials = archive
        .setup(&[chained("ash"), Seat::new("birch")], &seats)
        .await
        .unwrap();
    let fitness: Vec<Fitness> = trials.iter().map(|trial| trial.status).collect();
    assert_eq!(
        fitness,
        [Fitness::Failed, Fitness::Recommended, Fitness::Timeout]
    );
    assert_eq!(
        archive
            .vet(chained("ash"))
            .0
            .unwrap()
            .models()
            .collect::<Vec<_>>(),
        ["ash-small"]
    );
    assert_eq!(archive.vet(Seat::new("birch")).0, None);
    assert_eq!(
        archive.vet(Seat::new("cedar")),
        (Some(Seat::new("cedar")), vec![])
    );
}
