use gdd_bandit::{
    AdaptiveMode, Agent, Agents, Delegation, LOCAL, Outcome, Policy, Request, Settings,
};
use serde_json::{Value, json};

use crate::{Scratch, assert_close, now};

pub(crate) fn agent(front_matter: &str) -> Agent {
    Agent::parse(&format!("---\n{front_matter}\n---\nname: body\n")).unwrap()
}

pub(crate) fn settings(budget: Value) -> Settings {
    Settings::load(&Scratch::holding(budget.to_string()).path).unwrap()
}

#[test]
fn the_first_source_that_applies_gives_the_tier() {
    let full = json!({"adaptive_mode": "full", "tier_overrides": {"a": "haiku"}});
    for (budget, front_matter, tier, source) in [
        (full, "tier_override: opus", "haiku", "tier_override_bypass"),
        (
            json!({"adaptive_mode": "full"}),
            "tier_override: opus",
            "opus",
            "tier_override_bypass",
        ),
        (
            json!({"adaptive_mode": "hedge"}),
            "default-tier: opus\nreasoning-class: low",
            "opus",
            "frontmatter",
        ),
        (json!({}), "default_tier: Haiku", "haiku", "frontmatter"),
        (json!({}), "reasoning-class: high", "opus", "frontmatter"),
        (
            json!({"adaptive_mode": "bold"}),
            "",
            "sonnet",
            "frontmatter",
        ),
    ] {
        let (file, agent) = (
            Scratch::missing(),
            agent(&format!("name: a\n{front_matter}")),
        );
        let decision = file
            .bandit()
            .decide(&Request::new(&agent), &settings(budget), now())
            .unwrap();
        let found = json!(decision);
        assert_eq!(
            (&found["tier"], &found["decision_log"]["source"]),
            (&json!(tier), &json!(source))
        );
        file.bandit()
            .record(&decision, Outcome::success(), now())
            .unwrap();
        assert!(!file.path.exists());
    }
}

#[test]
fn in_full_mode_the_bandit_picks_and_learns_the_cost() {
    let (file, agent) = (Scratch::missing(), Agent::named("a"));
    let request = Request::new(&agent).delegate("codex").tier("opus");
    let decision = file
        .bandit()
        .decide(&request, &settings(json!({"adaptive_mode": "full"})), now())
        .unwrap();
    let log = &json!(decision)["decision_log"];
    assert_eq!(
        (&log["source"], &log["delegate"]),
        (&json!("bandit_pull_with_delegate"), &json!("codex"))
    );

    // However long the work took, its cost still counts.
    let later = now() + jiff::SignedDuration::from_secs(100);
    file.bandit()
        .record(&decision, Outcome::success().cost_usd(2.5), later)
        .unwrap();
    assert_close(
        &file.json()["arms"][0],
        json!({"agent": "a", "bin": "medium", "tier": "opus", "alpha": 7.95, "beta": 3.05,
               "last_used": "2026-06-01T00:01:40.000Z", "count": 1, "delegate": "codex"}),
    );
}

#[test]
fn delegate_to_none_keeps_the_work_local() {
    let agent = agent("name: a\ndelegate_to: none");
    let request = Request::new(&agent)
        .delegate("codex")
        .delegate(LOCAL)
        .in_any_mode();
    let file = Scratch::missing();
    let decision = file
        .bandit()
        .decide(&request, &Settings::default(), now())
        .unwrap();
    assert_eq!(json!(decision)["decision_log"]["source"], "bandit_pull");
    assert_eq!(decision.choice().unwrap().scores().len(), 3);
}

#[test]
fn a_bad_setting_warns_and_spares_the_rest() {
    let found = settings(json!({
        "adaptive_mode": "bold", "cache_ttl_seconds": "long", "bandit_policy": "thompson",
        "tier_overrides": {"a": 3, "b": "Opus"},
    }));
    assert_eq!(found.warnings().len(), 3);
    assert_eq!(
        (found.adaptive_mode, found.policy),
        (AdaptiveMode::Static, Policy::Thompson)
    );
    assert_eq!(
        (json!(found.tier_overrides), found.cache_ttl_seconds),
        (json!({"b": "opus"}), 3600)
    );
    let error = Settings::load(&Scratch::holding("{\n\"a\": 1,\n}").path).unwrap_err();
    assert!(error.to_string().contains("line 3"), "{error}");
}

#[test]
fn front_matter_is_read_as_people_write_it() {
    let is_wanted = |it: &Delegation| matches!(it, Delegation::To { peer, role, .. } if peer == "gemini" && role == "deep-research");
    for description in [
        "Use when: tests fail",
        "\"Use when: tests fail\"",
        ">\n  Use when:\n  tests fail",
        "'Use when: tests fail' # why\ntools:\n- a: [",
    ] {
        let text = format!(
            "\u{feff}\n---\nname: \"a\"\ndescription: {description}\n\ndelegate_to: gemini-deep-research # peer\n---\n"
        );
        assert!(Agent::parse(&text.replace('\n', "\r")).is_some());
        let agent = Agent::parse(&text.replace('\n', "\r\n")).unwrap();
        assert_eq!(
            (
                agent.name(),
                agent.description(),
                is_wanted(agent.delegation())
            ),
            ("a", "Use when: tests fail", true)
        );
    }
    for text in [
        "",
        "# Notes\nname: a",
        "---\ndescription: x\n---\nname: a",
        "---\nname:\n---",
    ] {
        assert!(Agent::parse(text).is_none(), "{text}");
    }
}

#[test]
fn the_first_folder_wins_and_an_unreadable_file_only_warns() {
    let scratch = Scratch::missing();
    let at = |path: &str| scratch.folder.path().join(path);
    for (path, text) in [
        ("one/x.md", &b"---\nname: a\ndefault-tier: opus\n---"[..]),
        ("one/notes.txt", b"---\nname: c\n---"),
        ("two/a.md", b"---\nname: a\n---"),
        ("two/b.md", b"---\nname: b\n---"),
        ("two/latin.md", b"---\nname: caf\xe9\n---"),
    ] {
        gdd_files::replace(&at(path), text).unwrap();
    }
    let agents = Agents::load(["one", "none", "two"].map(at));
    let found: Vec<_> = agents
        .iter()
        .map(|it| (it.name(), it.default_tier()))
        .collect();
    assert_eq!(found, [("a", "opus"), ("b", "sonnet")]);
    assert!(agents.warnings().len() == 1 && agents.warnings()[0].contains("latin.md"));
}

#[test]
fn aliases_and_deep_nesting_are_passed_over_and_the_agent_is_kept() {
    let laughs: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)))
        .collect();
    for intricate in [
        format!("a0: &a0 {}\n{laughs}", "ha".repeat(100_000)),
        format!("tools: {}\n", "[".repeat(500_000)),
        format!("tools: {}\n", "{".repeat(900)).repeat(1000),
        format!("tools:\n{}x\n", "- ".repeat(100_000)),
    ] {
        let text = format!("---\nname: planner\n{intricate}default-tier: 'opus' # dear\n---\n");
        let agent = Agent::parse(&text).unwrap();
        assert_eq!((agent.name(), agent.default_tier()), ("planner", "opus"));
    }
}
