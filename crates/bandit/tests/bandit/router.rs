use gdd_bandit::{Agents, Class, Router, Runtime, Settings};
use serde_json::json;

use crate::decide::{agent, settings};
use crate::{Scratch, now};

fn agents() -> Agents {
    let mut agents = Agents::default();
    agents.extend(
        [
            "name: planner\ndescription: Breaks the work into tasks. Run by /gdd:plan.\ndefault-tier: opus\nsize_budget: XXL",
            "name: plan-checker\ndescription: Checks tasks (/gdd:plan)\ndefault-tier: haiku\nsize_budget: S",
            "name: tester\ndescription: Fixes flaky tests\nsize_budget: LARGE",
            "name: auditor\ndescription: Verifies tests and contrast\nsize_budget: huge",
        ]
        .map(agent),
    );
    agents
}

#[test]
fn commands_have_their_class_and_a_dry_run_is_one_lower() {
    let (agents, settings) = (Agents::default(), Settings::default());
    let router = Router::new(&agents, &settings);
    for (commands, class, path, lower) in [
        ("help stats note health", Class::S, "fast", Class::S),
        ("scan brief sketch spike fast", Class::M, "fast", Class::S),
        ("explore discover verify plan", Class::L, "quick", Class::M),
        ("next do autonomous audit", Class::XL, "full", Class::L),
    ] {
        for command in commands.split(' ') {
            let route = |intent: &str| router.route(intent, now()).unwrap().unwrap();
            let found = route(&format!("/gdd:{command} the login page"));
            assert_eq!((found.complexity_class, found.path), (class, path));
            assert_eq!(found.estimated_cost_usd, (class == Class::S).then_some(0.0));
            assert_eq!(
                route(&format!("{command} --dry-run")).complexity_class,
                lower
            );
        }
    }
    let staged = router.with_pipeline(true).route("/gdd:verify", now());
    assert_eq!(staged.unwrap().unwrap().complexity_class, Class::XL);
}

#[test]
fn an_intent_finds_its_agent_or_none() {
    let (agents, settings) = (agents(), Settings::default());
    let router = Router::new(&agents, &settings);
    for (intent, wanted) in [
        ("Tester", Some("tester")),
        (
            "have the plan-checker look at flaky tests",
            Some("plan-checker"),
        ),
        ("my FLAKY tests!", Some("tester")),
        ("tests", Some("auditor")),
        ("verify this", Some("auditor")),
        ("fix it", Some("tester")),
        ("do the dishes", None),
        ("/gdd:nonesuch", None),
        ("--dry-run", None),
    ] {
        let route = router.route(intent, now()).unwrap();
        let found = route.map(|it| it.model_tier_overrides.into_keys().collect::<String>());
        assert_eq!(found.as_deref(), wanted, "{intent}");
    }
    assert!(router.route(" \n", now()).is_err());
    assert!(router.route(&"x".repeat((1 << 20) + 1), now()).is_err());
}

#[test]
fn a_route_has_tiers_models_cost_and_fresh_cache_entries() {
    let agents = agents();
    let settings = settings(
        json!({"tier_overrides": {"planner": "sonnet", "tester": "huge"}, "cache_ttl_seconds": 7200}),
    );
    let hour_ago = "2026-05-31T23:00:00Z";
    let manifest = json!({
        "fresh": {"agent": "planner", "expires_at": "2026-06-01T00:00:01Z"},
        "stale": {"agent": "planner", "expires_at": "2026-06-01T00:00:00Z"},
        "short": {"agent": "planner", "written_at": hour_ago, "ttl_seconds": 60},
        "long": {"agent": "plan-checker", "written_at": hour_ago},
        "other": {"agent": "auditor", "written_at": hour_ago},
        "junk": null,
    });
    let mut router =
        Router::new(&agents, &settings).with_runtime(Runtime::detect(|it| it == "CODEX_HOME"));
    router
        .load_cache(&Scratch::holding(manifest.to_string()).path)
        .unwrap();
    let route = |intent| json!(router.route(intent, now()).unwrap());
    assert_eq!(
        route("/gdd:plan"),
        json!({
            "path": "quick", "complexity_class": "L",
            "model_tier_overrides": {"plan-checker": "haiku", "planner": "sonnet"},
            "resolved_models": {"plan-checker": "gpt-5-nano", "planner": "gpt-5-mini"},
            "estimated_cost_usd": 0.414,
            "cache_hits": ["plan-checker:long", "planner:fresh"],
        })
    );
    assert_eq!(route("auditor")["estimated_cost_usd"], 0.0675);
    assert_eq!(route("tester")["resolved_models"], json!({"tester": null}));
    assert_eq!(route("tester")["estimated_cost_usd"], json!(null));
}
