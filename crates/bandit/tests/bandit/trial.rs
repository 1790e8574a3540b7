//! Evidence from a trial: bounded, counted once, replaced by the next, and open to correction.

use gdd_bandit::{Arm, Bandit, Bin, Policy, Posterior};
use jiff::{SignedDuration, Timestamp};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn arm(reviewer: &str) -> Arm {
    Arm::reviewer("code_change", Bin::Tiny, reviewer)
}

#[track_caller]
fn assert_close(found: (f64, f64), wanted: (f64, f64)) {
    let distance = (found.0 - wanted.0).abs() + (found.1 - wanted.1).abs();
    assert!(distance < 1e-6, "{found:?} is not {wanted:?}");
}

#[test]
fn a_large_trial_weighs_twenty_outcomes_in_all() {
    let mut posterior = Posterior::new();
    let small = Arm::reviewer("code_change", Bin::Small, "a");
    let outcomes = [(arm("a"), 750.0), (small.clone(), 250.0)];
    assert!(posterior.set_trial("one", &outcomes, 0.8, NOW).unwrap());
    assert_close(posterior.belief(&arm("a"), NOW), (17.0, 8.0));
    assert_close(posterior.belief(&small, NOW), (9.0, 6.0));
}

#[test]
fn a_trial_counts_once_and_the_next_replaces_it_but_not_real_outcomes() {
    let folder = tempfile::tempdir().unwrap();
    let mut bandit = Bandit::new(folder.path().join("posterior.json"));
    let set = |bandit: &mut Bandit, id, reward, now| {
        let outcomes = [(arm("a"), 10.0)];
        let change = |posterior: &mut Posterior| posterior.set_trial(id, &outcomes, reward, now);
        bandit.edit(now, change).unwrap()
    };
    assert!(set(&mut bandit, "one", 1.0, NOW));
    assert!(!set(&mut bandit, "one", 1.0, NOW));
    assert_close(bandit.load().unwrap().belief(&arm("a"), NOW), (15.0, 5.0));

    let later = NOW + SignedDuration::from_hours(24 * 60);
    let real = |posterior: &mut Posterior| posterior.update(&arm("a"), 1.0, later);
    bandit.edit(later, real).unwrap();
    assert!(set(&mut bandit, "two", 0.0, later));
    assert_close(bandit.load().unwrap().belief(&arm("a"), later), (6.0, 15.0));

    bandit.reset(later, |_| true).unwrap();
    assert!(set(&mut bandit, "two", 0.0, later));
}

#[test]
fn real_outcomes_overturn_a_misleading_trial() {
    for policy in [Policy::Pooled, Policy::Thompson] {
        let mut posterior = Posterior::new();
        let arms = [arm("flattered"), arm("slighted")];
        for (arm, reward) in arms.iter().zip([0.95, 0.55]) {
            let outcomes = [(arm.clone(), 1000.0)];
            posterior.set_trial("one", &outcomes, reward, NOW).unwrap();
        }
        let mut picks = Vec::new();
        for turn in 0..100 {
            let choice = posterior.pick(&arms, policy, NOW, turn).unwrap();
            let is_slighted = *choice.arm() == arms[1];
            let reward = if is_slighted { 0.9 } else { 0.3 };
            posterior.update(choice.arm(), reward, NOW).unwrap();
            picks.push(is_slighted);
        }
        let count = |picks: &[bool]| picks.iter().filter(|pick| **pick).count();
        assert!(count(&picks[..5]) <= 2, "{policy:?}: {picks:?}");
        assert!(count(&picks[80..]) >= 18, "{policy:?}: {picks:?}");
    }
}
