use gdd_bandit::{Arm, Bin, Policy, Posterior, TIERS};
use serde_json::json;

use crate::world::{Player, Suite};
use crate::{Scratch, arm, fixture, list, now, row};

fn suite() -> Suite {
    serde_json::from_value(fixture("scenarios")).unwrap()
}

fn mean_regret(name: &str, runs: u64, player: Player) -> f64 {
    let scenario = suite()
        .scenarios
        .into_iter()
        .find(|it| it.name == name)
        .unwrap();
    (0..runs)
        .map(|run| scenario.play(run, player).unwrap().player)
        .sum::<f64>()
        / runs as f64
}

#[test]
fn the_simulated_worlds_are_the_expected_ones() {
    for (scenario, file) in suite()
        .scenarios
        .iter()
        .zip(list(&fixture("scenarios")["scenarios"]))
    {
        let found = scenario.play(0, Player::Baseline).unwrap().uniform;
        let wanted = file["expected"]["uniform_regret_run0"].as_f64().unwrap();
        assert!((found - wanted).abs() < 1e-6, "{}: {found}", scenario.name);
    }
}

/// The `regret` example plays every scenario; the shortest is quick enough for a debug build.
#[test]
fn pooling_halves_the_regret_of_a_cold_start() {
    let file = fixture("scenarios");
    let scenario = list(&file["scenarios"])
        .iter()
        .find(|it| it["name"] == "cold-start");
    let expected = |key: &str| scenario.unwrap()["expected"][key].as_f64().unwrap();
    let (baseline, margin) = (
        expected("baseline_regret"),
        4.0 * expected("baseline_stderr"),
    );
    for plain in [Player::Baseline, Player::Library(Policy::Thompson)] {
        assert!((mean_regret("cold-start", suite().runs, plain) - baseline).abs() < margin);
    }
    assert!(mean_regret("cold-start", 12, Player::Library(Policy::Pooled)) < 0.5 * baseline);
}

/// A posterior in which haiku has served three agents well, and the other tiers have not.
fn taught() -> Posterior {
    let mut posterior = Posterior::new();
    for agent in ["x", "y", "z"].repeat(10) {
        for (tier, reward) in TIERS.into_iter().zip([1.0, 0.3, 0.3]) {
            posterior
                .update(&Arm::new(agent, Bin::Small, tier), reward, now())
                .unwrap();
        }
    }
    posterior
}

fn haiku_picks(posterior: &Posterior, policy: Policy) -> usize {
    let choices = (0..100).map(|seed| {
        posterior
            .choose(&TIERS.map(arm), policy, now(), seed)
            .unwrap()
    });
    choices
        .filter(|choice| choice.arm().tier() == "haiku")
        .count()
}

#[test]
fn a_new_agent_learns_from_the_others_only_when_pooling() {
    assert_eq!(haiku_picks(&taught(), Policy::Pooled), 100);
    assert!((1..35).contains(&haiku_picks(&taught(), Policy::Thompson)));
}

#[test]
fn an_agents_own_evidence_outweighs_the_others() {
    let mut posterior = taught();
    for _ in 0..15 {
        posterior.update(&arm("haiku"), 0.0, now()).unwrap();
        posterior.update(&arm("opus"), 1.0, now()).unwrap();
    }
    assert_eq!(haiku_picks(&posterior, Policy::Pooled), 0);
}

#[test]
fn reviewing_and_working_do_not_inform_each_other() {
    let reviewers = ["codex", "gemini"].map(|peer| Arm::reviewer("code", Bin::Tiny, peer));
    let workers = ["codex", "gemini"].map(|peer| arm("opus").via(peer));
    let scores = |posterior: &Posterior, arms: &[Arm]| {
        posterior
            .choose(arms, Policy::Pooled, now(), 1)
            .unwrap()
            .scores()
            .to_vec()
    };
    for (taught, other) in [(&reviewers, &workers), (&workers, &reviewers)] {
        let mut posterior = Posterior::new();
        (0..9).for_each(|_| posterior.update(&taught[0], 0.0, now()).unwrap());
        assert_eq!(scores(&posterior, taught)[0].arm.delegate(), Some("gemini"));
        assert_eq!(scores(&posterior, other), scores(&Posterior::new(), other));
    }
}

#[test]
fn extreme_arms_give_finite_scores_and_no_arms_an_error() {
    let arms = [
        ("haiku", 1e-300, 1e-300),
        ("sonnet", 1e15, 1e-9),
        ("opus", 0.01, 1e15),
    ];
    let posterior =
        Scratch::with_arms(&arms.map(|(tier, alpha, beta)| row(tier, alpha, beta, json!({}))))
            .load();
    for policy in [Policy::Pooled, Policy::Thompson] {
        let choice = posterior.choose(&TIERS.map(arm), policy, now(), 3).unwrap();
        assert!(choice.scores().iter().all(|it| it.score.is_finite()));
        assert!(posterior.choose(&[], policy, now(), 3).is_err());
    }
}
