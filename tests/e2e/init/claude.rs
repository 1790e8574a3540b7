//! What `gdd init` gives Claude Code, and what becomes of the set-up that 0.1.0 gave it.

use super::*;

const LOCAL: &str = ".claude/settings.local.json";
const SHARED: &str = ".claude/settings.json";
const EVERYTHING: [&str; 3] = ["--client=claude", "--hook", "--plans"];

#[test]
fn the_local_settings_have_the_hooks_and_the_permission() {
    let sandbox = project();
    round_trip(&sandbox, &EVERYTHING, || {
        let gate = json!({"matcher": "Bash|PowerShell|Monitor", "hooks": [
            {"type": "command", "command": "gdd gate --hook claude", "timeout": 60},
        ]});
        assert_eq!(
            json_in(&sandbox, SHARED),
            json!({"hooks": {"PreToolUse": [gate]}})
        );
        let mut strict_gate = gate;
        strict_gate["hooks"][0]["onFailure"] = json!("block");
        let plans = json!({"matcher": "ExitPlanMode", "hooks": [{
            "type": "command", "command": "gdd hook claude-plan --wait 900", "timeout": 960,
            "statusMessage": "The plan is under review; see `gdd status`",
        }]});
        let stop = json!({"hooks": [{"type": "command", "command": "gdd hook claude-stop", "timeout": 60}]});
        assert_eq!(
            json_in(&sandbox, LOCAL),
            json!({
                "permissions": {"allow": ["mcp__gsdreview__*"]},
                "hooks": {"PreToolUse": [plans, strict_gate], "Stop": [stop]},
            })
        );
        assert_eq!(sandbox.git(&["check-ignore", LOCAL]).trim(), LOCAL);
        assert!(!sandbox.root().join("CLAUDE.md").exists());
        let command = sandbox.read(".claude/commands/gdd-peers.md");
        let front_matter = command.split("---\n").nth(1).unwrap();
        assert!(front_matter.contains("\nallowed-tools: [\"Bash(gdd peers)\"]\n"));
        assert_eq!(diagnosis(&sandbox, "plans", 0)["status"], "ok");
    });
}

#[test]
fn each_part_leaves_by_itself() {
    let sandbox = project();
    let nothing = everything(&sandbox);
    init(&sandbox, &["--plans"])
        .exits(2)
        .says("--client claude");
    init(&sandbox, &["--client=claude"])
        .exits(0)
        .says("--plans");
    let client_alone = everything(&sandbox);
    for flag in ["--plans", "--hook"] {
        init(&sandbox, &[flag]).exits(0).prints(LOCAL);
        init(&sandbox, &[flag, "--remove"]).exits(0);
        assert_unchanged(&sandbox, &client_alone);
    }
    init(&sandbox, &["--plans"]).exits(0);
    init(&sandbox, &["--client=claude", "--remove"]).exits(0);
    assert_unchanged(&sandbox, &nothing);
}

#[test]
fn the_users_own_permission_and_limits_stay() {
    let sandbox = project();
    sandbox.write(
        LOCAL,
        r#"{"permissions": {"allow": ["mcp__gsdreview__*"]}}"#,
    );
    round_trip(&sandbox, &EVERYTHING, || {
        let longer = sandbox
            .read(LOCAL)
            .replace("900", "1800")
            .replace("960", "1860");
        sandbox.write(LOCAL, longer.replace("gdd hook", "/moved/gdd hook"));
        assert_eq!(diagnosis(&sandbox, "plans", 1)["fix"], "gdd init --plans");
        init(&sandbox, &["--plans"]).exits(0);
        let hook = &json_in(&sandbox, LOCAL)["hooks"]["PreToolUse"][1]["hooks"][0];
        assert_eq!(hook["command"], "gdd hook claude-plan --wait 1800");
        assert_eq!(hook["timeout"], 1860);
    });
}

#[test]
fn local_settings_that_git_tracks_block_no_teammate() {
    let sandbox = project();
    sandbox.write(LOCAL, "{}");
    sandbox.commit("Share them");
    init(&sandbox, &EVERYTHING).exits(0);
    let settings = sandbox.read(LOCAL);
    assert!(settings.contains("--hook claude") && !settings.contains("onFailure"));
}

#[test]
fn a_linked_worktree_sets_up_the_main_ones_local_settings() {
    let sandbox = project();
    sandbox.write("app/a.txt", "a\n");
    sandbox.commit("Start");
    sandbox.git(&["worktree", "add", "-q", "../side"]);
    let before = everything(&sandbox);
    init(&sandbox, &["--client=claude", "--plans", "-C", "../side"]).exits(0);
    assert!(sandbox.read(LOCAL).contains("claude-plan"));
    init(&sandbox, &["--remove", "-C", "../side"]).exits(0);
    assert_unchanged(&sandbox, &before);

    init(&sandbox, &["--client=claude", "-C", "app"])
        .exits(0)
        .says("only when it starts in");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../home", sandbox.root().join(".claude")).unwrap();
        init(&sandbox, &["--client=claude", "-C", "../side"])
            .exits(2)
            .says(".claude");
    }
}

/// Lays out what `gdd init --client claude,codex --hook` of 0.1.0 wrote in a project with an
/// `AGENTS.md` and empty settings. Returns all that was there before.
#[cfg(unix)]
fn set_up_by_the_release(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    use std::os::unix::fs::PermissionsExt;

    sandbox.write("AGENTS.md", "Use tabs.\n");
    sandbox.write(SHARED, "{ }\n");
    let before = everything(sandbox);
    let files = include_str!("../../fixtures/formats/0.1.0/set-up.json");
    let files: BTreeMap<String, String> = serde_json::from_str(files).unwrap();
    let top = sandbox.root().canonicalize().unwrap();
    for (path, text) in files {
        sandbox.write(
            &path,
            text.replace("$TMP", top.parent().unwrap().to_str().unwrap()),
        );
        if text.starts_with("#!") {
            fs::set_permissions(top.join(path), fs::Permissions::from_mode(0o755)).unwrap();
        }
    }
    before
}

#[cfg(unix)]
#[test]
fn the_set_up_of_0_1_0_is_removed_as_it_is() {
    let sandbox = project();
    let before = set_up_by_the_release(&sandbox);
    init(&sandbox, &["--remove"]).exits(0).prints("CLAUDE.md");
    assert_unchanged(&sandbox, &before);
}

#[cfg(unix)]
#[test]
fn the_set_up_of_0_1_0_is_diagnosed_cured_and_removed() {
    let sandbox = project();
    let before = set_up_by_the_release(&sandbox);
    for (check, fault) in [
        ("client claude", "can hide AGENTS.md) in CLAUDE.md"),
        ("client claude", "permission for gdd's tools"),
        ("client claude", "a command in .claude/commands/synod.md"),
        ("client codex", "the MCP server in ~/.codex/config.toml"),
        ("hook", "the gate in .claude/settings.json"),
        ("hook", "unreviewed work in .claude/settings.local.json"),
    ] {
        let found = diagnosis(&sandbox, check, 1);
        assert!(found["detail"].as_str().unwrap().contains(fault), "{found}");
    }

    let flags = ["--client=claude,codex", "--hook"];
    init(&sandbox, &flags).exits(0);
    gdd(&sandbox, &["doctor"]).exits(0);
    assert!(!sandbox.root().join("CLAUDE.md").exists());
    assert!(
        sandbox
            .read("../home/.codex/config.toml")
            .contains("CLAUDE_CODE_OAUTH_TOKEN")
    );
    let fresh = project();
    init(&fresh, &flags).exits(0);
    for file in [
        LOCAL,
        SHARED,
        ".claude/rules/gdd.md",
        ".claude/commands/synod.md",
    ] {
        assert_eq!(sandbox.read(file), fresh.read(file), "{file}");
    }
    init(&sandbox, &["--remove"]).exits(0);
    assert_unchanged(&sandbox, &before);
}
