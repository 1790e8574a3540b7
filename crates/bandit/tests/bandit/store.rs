use std::time::Duration;

use gdd_bandit::{Arm, Bin, Error, Outcome, Policy, Posterior};
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::{LEGACY, Scratch, arm, assert_close, fixture, list, now, row};

const NOW: &str = "2026-06-01T00:00:00.000Z";

#[test]
fn rewards_priors_and_bins_match_the_earlier_tool() {
    let expected = fixture("reward");
    for case in list(&expected["cases"]) {
        let input = &case["input"];
        let number = |key: &str, default: f64| input[key].as_f64().unwrap_or(default);
        let kept = input["solidify_pass"] == true && input["user_undo_in_session"] != true;
        let outcome = if kept {
            Outcome::success()
        } else {
            Outcome::failure()
        }
        .cost_usd(number("cost_usd", 0.0))
        .took(Duration::from_millis(number("wall_time_ms", 0.0) as u64));
        let weighed = input.get("lambda").or(input.get("epsilon"));
        let weighed =
            weighed.map(|_| outcome.weights(number("lambda", 0.3), number("epsilon", 0.05)));
        assert_close(
            weighed.unwrap_or(outcome).reward().unwrap(),
            &case["reward"],
        );
    }
    for prior in list(&expected["priors"]) {
        let belief =
            Posterior::new().belief(&arm(prior["tier"].as_str().unwrap()).via("codex"), now());
        assert_close(belief, [&prior["alpha"], &prior["beta"]]);
    }
    for case in list(&expected["bins"]) {
        assert_eq!(
            Bin::for_files(case["files"].as_u64().unwrap() as usize).as_str(),
            case["bin"]
        );
    }
}

#[test]
fn decay_matches_the_earlier_tool() {
    let expected = fixture("decay");
    assert_eq!(expected["now"], NOW);
    for case in list(&expected["cases"]) {
        let tier = case["arm"]["tier"].as_str().unwrap();
        let file = Scratch::with_arms(&[row(tier, 1.0, 1.0, case["arm"].clone())]);
        let decayed = &case["decayed"];
        assert_close(
            file.load().belief(&arm(tier), now()),
            [&decayed["alpha"], &decayed["beta"]],
        );
    }
}

#[test]
fn a_promoted_arm_decays_to_its_own_prior() {
    let fields = json!({"prior_class": "promoted_incubator", "last_used": "2000-01-01T00:00:00Z"});
    let file = Scratch::with_arms(&[row("opus", 30.0, 9.0, fields)]);
    assert_close(file.load().belief(&arm("opus"), now()), [2, 8]);
}

#[test]
fn what_is_not_finite_is_refused_and_the_rest_is_clamped() {
    let file = Scratch::missing();
    for bad in [f64::NAN, f64::INFINITY] {
        assert!(Outcome::success().cost_usd(bad).reward().is_err());
        assert!(
            file.bandit()
                .edit(now(), |it| it.update(&arm("opus"), bad, now()))
                .is_err()
        );
    }
    assert!(!file.path.exists());
    file.update(&arm("opus"), 7.0);
    file.update(&arm("opus"), -7.0);
    assert_close(file.load().belief(&arm("opus"), now()), [8.1, 3.9]);
}

#[test]
fn an_update_with_no_pick_is_stored_so_that_it_decays() {
    let file = Scratch::missing();
    file.update(&arm("other"), 1.0);
    let wanted = json!({"schema_version": "1.0.0", "generated_at": NOW, "arms": [
        {"agent": "a", "bin": "tiny", "tier": "other", "alpha": 6.0, "beta": 5.0, "last_used": NOW, "count": 0},
    ]});
    assert_eq!(
        String::from_utf8(file.bytes()).unwrap(),
        format!("{wanted:#}\n")
    );
    let tomorrow = now() + SignedDuration::from_hours(24);
    assert_close(file.load().belief(&arm("other"), tomorrow), [5.988, 5.0]);
}

#[test]
fn a_pick_after_a_year_leaves_old_evidence_old() {
    let file = Scratch::with_arms(&[row(
        "sonnet",
        206.8,
        3.2,
        json!({"last_used": "2025-06-01T00:00:00Z"}),
    )]);
    let pick = |it: &mut Posterior| it.pick(&[arm("sonnet")], Policy::Pooled, now(), 0);
    file.bandit().edit(now(), pick).unwrap();
    let wanted = row(
        "sonnet",
        9.239578347669264,
        3.2,
        json!({"last_used": NOW, "count": 4}),
    );
    assert_close(&file.json()["arms"], [wanted]);
}

#[test]
fn a_rewrite_changes_one_row_and_keeps_everything_else_in_order() {
    let mut before: Value = serde_json::from_str(LEGACY).unwrap();
    before["mine"] = json!({"z": 1, "a": 2});
    before["arms"][21]["note"] = "kept".into();
    let file = Scratch::holding(format!("\u{feff}{before:#}").replace('\n', "\r\n"));
    let local = Arm::new("executor", Bin::Small, "sonnet");
    assert_eq!(file.update(&local, 1.0), [""; 0]);

    // Of that arm's two rows, the one with no `delegate` is written to.
    before["generated_at"] = NOW.into();
    before["arms"][21]["alpha"] = (8.700000000000001 + 1.0).into();
    before["arms"][21]["last_used"] = NOW.into();
    assert_eq!(file.json().to_string(), before.to_string());
}

#[test]
fn absent_and_none_are_one_arm() {
    let named = row("sonnet", 16.8, 4.2, json!({"delegate": "none"}));
    let file = Scratch::with_arms(&[named.clone(), row("sonnet", 8.8, 6.2, json!({}))]);
    assert_close(file.load().belief(&arm("sonnet"), now()), [18.8, 7.2]);
    assert_eq!(file.load().status()[0].count, 6);

    let file = Scratch::with_arms(&[named]);
    file.update(&arm("sonnet"), 1.0);
    let wanted = row(
        "sonnet",
        17.8,
        4.2,
        json!({"delegate": "none", "last_used": NOW}),
    );
    assert_close(&file.json()["arms"], [wanted]);
}

#[test]
fn an_invalid_arm_is_reported_ignored_and_kept() {
    let with = |fields: Value| row("opus", 90.0, 3.0, fields);
    for bad in [
        json!(null),
        with(json!({"alpha": "7"})),
        with(json!({"beta": 0})),
        with(json!({"alpha": 1e308})),
        with(json!({"last_used": "last week"})),
        with(json!({"count": -1})),
        with(json!({"delegate": 5})),
    ] {
        let file = Scratch::with_arms(std::slice::from_ref(&bad));
        let warnings = file.update(&arm("opus"), 1.0);
        assert!(
            warnings.len() == 1 && warnings[0].contains("arm 1 is ignored"),
            "{warnings:?}"
        );
        assert_eq!(file.json()["arms"][0], bad);
        assert_close(file.load().belief(&arm("opus"), now()), [8.1, 2.9]);
    }
}

#[test]
fn a_damaged_file_is_left_by_readers_and_copied_by_writers() {
    let file = Scratch::missing();
    let damaged: [&[u8]; 5] = [
        &LEGACY.as_bytes()[..900],
        b"",
        b"[]",
        b"{\"arms\":{}}",
        b"\xe9",
    ];
    for (number, bytes) in (1..).zip(damaged) {
        std::fs::write(&file.path, bytes).unwrap();
        assert!(matches!(file.bandit().load(), Err(Error::Damaged { .. })));
        assert_eq!(file.bytes(), bytes);

        let warnings = file.update(&arm("opus"), 1.0);
        let suffix = if number == 1 {
            String::new()
        } else {
            format!("-{number}")
        };
        let copy = format!("file.json.damaged-20260601T000000Z{suffix}");
        assert!(warnings[0].contains(&copy), "{warnings:?}");
        assert_eq!(std::fs::read(file.folder.path().join(copy)).unwrap(), bytes);
        assert_eq!(file.load().status().len(), 1);
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let text = r#"{"schema_version": "2.0.0", "arms": {}}"#;
    let file = Scratch::holding(text);
    assert!(matches!(
        file.bandit().edit(now(), |_| Ok(())),
        Err(Error::Newer { .. })
    ));
    assert!(matches!(
        file.bandit().reset(now(), |_| true),
        Err(Error::Newer { .. })
    ));
    assert_eq!(file.bytes(), text.as_bytes());
}

#[test]
fn a_reset_keeps_a_copy_the_other_arms_and_the_cursors() {
    let file = Scratch::holding(LEGACY);
    let advance = |it: &mut Posterior| {
        it.set_cursor("reviews", it.cursor("reviews") + 7);
        Ok(())
    };
    file.bandit().edit(now(), advance).unwrap();
    let before = file.bytes();
    let reset = file
        .bandit()
        .reset(now(), |arm| arm.agent() == "executor")
        .unwrap();
    assert_eq!(
        (
            reset.removed.len(),
            std::fs::read(reset.copy.unwrap()).unwrap()
        ),
        (6, before)
    );
    assert_eq!(
        (
            list(&file.json()["arms"]).len(),
            file.load().cursor("reviews")
        ),
        (15, 7)
    );
    assert_eq!(
        file.bandit().reset(now(), |_| false).unwrap(),
        gdd_bandit::Reset::default()
    );
}

#[test]
fn a_name_typed_with_capitals_or_spaces_is_the_same_arm() {
    let file = Scratch::with_arms(&[row(" Opus", 9.0, 3.0, json!({"bin": "TINY "}))]);
    assert_close(file.load().belief(&arm("opus"), now()), [9, 3]);
}
