use gdd_bandit::{Arm, Bin, CostLog, PeerDelta, Policy, Posterior, fixed};
use serde_json::{Value, json};

use crate::{LEGACY, Scratch, assert_close, fixture, list, now, row};

fn without_proposals(reports: impl serde::Serialize) -> Value {
    let mut reports = json!(reports);
    for report in reports.as_array_mut().unwrap() {
        report.as_object_mut().unwrap().remove("proposal").unwrap();
    }
    reports
}

#[test]
fn peer_deltas_are_as_expected() {
    let (expected, posterior) = (fixture("reports"), Scratch::holding(LEGACY).load());
    for case in list(&expected["peer_delta"]) {
        assert_eq!(
            posterior
                .peer_delta(case["peer"].as_str().unwrap())
                .to_string(),
            case["cell"]
        );
    }
    for case in list(&expected["peer_delta_edges"]) {
        let side = |key: &str, delegate: &str| {
            let mean = case[key].as_f64().unwrap();
            row("opus", mean, 1.0 - mean, json!({"delegate": delegate}))
        };
        let file = Scratch::with_arms(&[side("peer_mean", "p"), side("local_mean", "none")]);
        assert_eq!(
            file.load().peer_delta("p").to_string(),
            case["cell"],
            "{case}"
        );
    }
}

#[test]
fn reviewers_stay_out_of_the_peer_delta() {
    let mut posterior = Scratch::holding(LEGACY).load();
    for peer in ["codex", "cursor"].repeat(20) {
        let arm = [Arm::reviewer("code", Bin::Tiny, peer)];
        posterior.pick(&arm, Policy::Pooled, now(), 0).unwrap();
        posterior.update(&arm[0], 0.0, now()).unwrap();
    }
    assert_eq!(posterior.peer_delta("codex"), PeerDelta::Percent(7));
    assert_eq!(posterior.peer_delta("cursor"), PeerDelta::NoData);
}

#[test]
fn tier_arbitrage_matches_the_earlier_tool() {
    let (expected, posterior) = (fixture("reports"), Scratch::holding(LEGACY).load());
    let found = posterior.arbitrage(|agent| expected["default_tiers"][agent].as_str());
    assert_close(without_proposals(found), &expected["bandit_arbitrage"]);
}

#[test]
fn tier_arbitrage_compares_with_the_default_and_sees_through_twin_rows() {
    let best = |arms: &[Value], default: &'static str| {
        let found = Scratch::with_arms(arms).load().arbitrage(|_| Some(default));
        found.first().map(|it| it.posterior_best_tier.clone())
    };
    let at = |tier, alpha: f64| row(tier, alpha, 200.0 - alpha, json!({}));
    let two_good = [at("haiku", 190.0), at("sonnet", 180.0), at("opus", 60.0)];
    assert_eq!(best(&two_good, "opus").unwrap(), "haiku");
    assert_eq!(best(&two_good, "sonnet"), None);
    assert_eq!(best(&two_good[..2], "opus"), None);
    assert_eq!(best(&two_good[..1], "opus"), None);
    assert_eq!(
        best(
            &[row("haiku", 19.0, 2.0, json!({})), at("opus", 60.0)],
            "opus"
        ),
        None
    );

    let full = row("haiku", 190.0, 10.0, json!({"delegate": "none"}));
    let empty = row("haiku", 5.6, 4.4, json!({"count": 0}));
    assert_eq!(
        best(&[empty, full, at("opus", 60.0)], "opus").unwrap(),
        "haiku"
    );
}

#[test]
fn cost_arbitrage_matches_the_earlier_tool_and_states_the_true_saving() {
    let expected = fixture("reports");
    for place in ["payload", "top", "_meta"] {
        let mut text = "\u{feff}".to_owned();
        for mut event in list(&expected["cost_events"]).iter().cloned() {
            let runtime = event["payload"]["runtime"].take();
            *(if place == "top" {
                &mut event["runtime"]
            } else {
                &mut event[place]["runtime"]
            }) = runtime;
            text += &format!("{event}\r\n");
        }
        let log = CostLog::load(&Scratch::holding(text + "null\n{\"type\":\"cost.update\"").path)
            .unwrap();
        assert!(log.warnings()[0].ends_with("the first on line 38"));
        assert!(log.arbitrage()[0].proposal.ends_with("a saving of 62%."));
        assert_close(
            without_proposals(log.arbitrage()),
            &expected["cost_arbitrage"],
        );
    }
}

#[test]
fn status_is_sorted_and_marks_the_best_arm_of_each_context() {
    let status = Scratch::holding(LEGACY).load().status();
    let executor = status.iter().filter(|it| it.arm.agent() == "executor");
    let order: Vec<_> = executor
        .map(|it| (it.arm.delegate(), it.arm.tier(), it.best))
        .collect();
    let codex = Some("codex");
    assert_eq!(
        order,
        [
            (None, "opus", false),
            (None, "sonnet", false),
            (None, "haiku", false),
            (codex, "opus", true),
            (codex, "sonnet", false),
            (codex, "haiku", false),
        ]
    );
    let tied = [
        row("opus", 5.0, 5.0, json!({})),
        row("haiku", 5.0, 5.0, json!({"count": 4})),
    ];
    assert!(Scratch::with_arms(&tied).load().status()[1].best);
    assert!(Posterior::new().status().is_empty());
}

#[test]
fn intervals_match_closed_forms_and_survive_extremes() {
    let status = |alpha, beta| {
        Scratch::with_arms(&[row("x", alpha, beta, json!({}))])
            .load()
            .status()
            .remove(0)
    };
    // The quantiles of Beta(a, 1) are p^(1/a).
    for alpha in [1.0, 7.5, 400.0] {
        let (low, high) = status(alpha, 1.0).interval;
        assert!((low - 0.025f64.powf(1.0 / alpha)).abs() < 1e-7);
        assert!((high - 0.975f64.powf(1.0 / alpha)).abs() < 1e-7);
    }
    let sizes = [1e-300, 0.01, 3.0, 9_999.0, 1e15];
    for (alpha, beta) in sizes
        .iter()
        .flat_map(|alpha| sizes.map(|beta| (*alpha, beta)))
    {
        let (low, high) = status(alpha, beta).interval;
        assert!(0.0 <= low && low <= high && high <= 1.0, "{alpha} {beta}");
    }
}

#[test]
fn an_exact_half_rounds_away_from_zero() {
    for (value, decimals, text) in [
        (12.5, 0, "13"),
        (-12.5, 0, "-13"),
        (0.0625, 3, "0.063"),
        (1.005, 2, "1.00"),
        (2.0, 1, "2.0"),
    ] {
        assert_eq!(fixed(value, decimals), text);
    }
}
