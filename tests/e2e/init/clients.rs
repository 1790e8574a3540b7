//! `gdd init --client`, and what every kind of set-up promises.

use super::*;

#[test]
fn every_client_gets_the_proposers_tools_and_instructions() {
    let sandbox = project();
    let local =
        json!({"kind": "openai", "base_url": "http://127.0.0.1:1", "api_key_env": "LOCAL_KEY"});
    sandbox.user_config(&json!({"peers": {"local": local}}));
    round_trip(&sandbox, &[ALL_CLIENTS, "--hook"], || {
        for file in [
            ".mcp.json",
            ".cursor/mcp.json",
            "../home/.gemini/settings.json",
            "../home/.qwen/settings.json",
            "../home/.copilot/mcp-config.json",
        ] {
            let entry = &json_in(&sandbox, file)["mcpServers"]["gsdreview"];
            assert_eq!(entry["command"], "gdd");
            assert_eq!(entry["args"], json!(["mcp", "--role", "proposer"]));
        }
        assert_eq!(
            json_in(&sandbox, "opencode.json"),
            json!({
                "$schema": "https://opencode.ai/config.json",
                "mcp": {"gsdreview": {"type": "local", "command": ["gdd", "mcp", "--role", "proposer"]}},
                "instructions": [".agents/gdd-opencode.md"],
            })
        );
        let codex = sandbox.read("../home/.codex/config.toml");
        let (entry, variables) = codex.split_once("env_vars = ").unwrap();
        assert_eq!(
            entry,
            "[mcp_servers.gsdreview]\ncommand = \"gdd\"\nargs = [\"mcp\", \"--role\", \"proposer\"]\n"
        );
        let variables: Vec<&str> = serde_json::from_str(variables).unwrap();
        for name in [
            "XDG_CONFIG_HOME",
            "OPENAI_API_KEY",
            "OPENAI_BASE_URL",
            "LOCAL_KEY",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_CUSTOM_HEADERS",
            "CLAUDE_CONFIG_DIR",
        ] {
            assert!(variables.contains(&name), "{name}");
        }
        for file in [
            ".claude/rules/gdd.md",
            ".agents/gdd-opencode.md",
            "AGENTS.md",
            "GEMINI.md",
            "QWEN.md",
            ".cursor/rules/gdd.mdc",
            ".github/copilot-instructions.md",
        ] {
            assert!(sandbox.read(file).contains("`review_changes`"), "{file}");
        }
        for name in ["synod", "synod-setup", "cancel-synod", "gdd-peers"] {
            assert!(
                sandbox
                    .read(&format!(".claude/commands/{name}.md"))
                    .starts_with("---\ndescription: ")
            );
        }
        let hook = &json_in(&sandbox, ".claude/settings.json")["hooks"]["PreToolUse"][0];
        assert_eq!(hook["hooks"][0]["command"], "gdd gate --hook claude");
        assert_eq!(diagnosis(&sandbox, "client codex", 0)["status"], "ok");
    });
}

#[test]
fn the_users_files_keep_every_byte() {
    let sandbox = project();
    let utf16: Vec<u8> = "\u{feff}# Règles\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let gemini = "\u{feff}{\r\n\t// mine\r\n\t\"n\": 1.50, /* é */\r\n\t\"mcpServers\": { }\r\n}";
    sandbox.write("../home/.gemini/settings.json", gemini);
    sandbox.write("../home/.qwen/settings.json", "");
    sandbox.write("../home/.copilot/mcp-config.json", "{}");
    sandbox.write(
        "../home/.codex/config.toml",
        "\u{feff}model = 'x' # mine\r\n[a]\r\nb = 1",
    );
    sandbox.write(
        ".mcp.json",
        r#"{"mcpServers":{"gsdreview":{"type":"http","url":"old"},"b":{}}}"#,
    );
    sandbox.write(
        ".claude/settings.json",
        r#"{"hooks": {"PreToolUse": [{"matcher": "Edit"}]}}"#,
    );
    sandbox.write(".claude/commands/synod.md", "Mine.\n");
    sandbox.write("QWEN.md", "No newline");
    sandbox.write(".claude/settings.local.json", "{\r\n\t\"hooks\": {}\r\n}");
    sandbox.write(
        "opencode.jsonc",
        "{ // mine\n  \"mcp\": {\"gsdreview\": {\"type\": \"remote\"}},\n  \"instructions\": [\"a.md\",],\n}",
    );
    sandbox.write("AGENTS.md", "");
    sandbox.write("GEMINI.md", &utf16);
    fs::create_dir(sandbox.root().join(".cursor")).unwrap();

    round_trip(&sandbox, &[ALL_CLIENTS, "--hook", "--plans"], || {
        let edited = sandbox.read("../home/.gemini/settings.json");
        assert!(
            edited.starts_with(gemini.split(" }").next().unwrap()),
            "{edited}"
        );
        assert!(!edited.replace("\r\n", "").contains('\n'));
        assert!(
            fs::read(sandbox.root().join("GEMINI.md"))
                .unwrap()
                .starts_with(&utf16)
        );
        assert_eq!(
            json_in(&sandbox, ".mcp.json")["mcpServers"]["gsdreview"]["url"],
            Value::Null
        );
        assert_eq!(sandbox.read(".claude/commands/synod.md"), "Mine.\n");
    });
}

#[test]
fn what_the_user_adds_later_outlasts_a_repair_and_a_removal() {
    let sandbox = project();
    init(&sandbox, &["--client", "claude"]).exits(0);
    let mut settings = json_in(&sandbox, ".mcp.json");
    settings["mcpServers"]["gsdreview"]["env"] = json!({"A": "b"});
    settings["mcpServers"]["mine"] = json!({});
    let wanted = settings.clone();
    settings["mcpServers"]["gsdreview"]["command"] = json!("/moved/gdd");
    sandbox.write(".mcp.json", settings.to_string());
    let rules = ".claude/rules/gdd.md";
    sandbox.write(rules, sandbox.read(rules) + "\nMine.\n");

    assert_eq!(
        diagnosis(&sandbox, "client claude", 1)["fix"],
        "gdd init --client claude"
    );
    init(&sandbox, &["--client", "claude"]).exits(0);
    assert_eq!(json_in(&sandbox, ".mcp.json"), wanted);
    init(&sandbox, &["--client", "claude", "--remove"]).exits(0);
    assert_eq!(sandbox.read(".mcp.json"), r#"{"mcpServers":{"mine":{}}}"#);
    assert_eq!(sandbox.read(rules), "Mine.\n");
}

#[test]
fn nothing_is_written_without_a_yes_or_past_a_broken_file() {
    let sandbox = project();
    sandbox.write("../home/.qwen/settings.json", "{\n\"a\": 1\n\"b\": 2}");
    sandbox.write("../home/.codex/config.toml", "a = 1\nb =\n");
    sandbox.write(".cursor/mcp.json", r#"{"mcpServers": []}"#);
    let before = everything(&sandbox);
    gdd(&sandbox, &["init", "--client", "claude"])
        .exits(2)
        .says("--yes")
        .prints(".claude/rules/gdd.md");
    init(&sandbox, &["--client", "claude", "--dry-run"])
        .exits(0)
        .prints("+    \"gsdreview\": {");
    init(&sandbox, &["--client", "claude,qwen"])
        .exits(2)
        .says("settings.json: not valid JSON");
    init(&sandbox, &["--client", "claude,codex"])
        .exits(2)
        .says("on line 2");
    init(&sandbox, &["--client", "cursor"])
        .exits(2)
        .says("`mcpServers` must be an object");
    init(&sandbox, &["--client", "vim"])
        .exits(2)
        .says("possible values: claude");
    init(&sandbox, &["--hook", "--gsd"])
        .exits(2)
        .says("npx get-shit-done-cc");
    assert_unchanged(&sandbox, &before);
    Sandbox::new(env!("CARGO_BIN_EXE_gdd-under-test"))
        .gdd(&["init", "--hook", "--yes"])
        .exits(2)
        .says("git init");
}

#[test]
fn by_default_only_the_clients_on_path_are_set_up() {
    let mut sandbox = project();
    crate::fake_peer(&sandbox, "codex", json!([]));
    sandbox.set("CODEX_HOME", sandbox.scratch("home/elsewhere"));
    let report = init(&sandbox, &["--json"]).exits(0).json();
    let changes = report["changes"].as_array().unwrap().iter();
    let paths: Vec<_> = changes
        .map(|it| sandbox.redact(it["path"].as_str().unwrap()))
        .collect();
    assert_eq!(
        paths,
        ["$TMP/home/elsewhere/config.toml", "$TMP/project/AGENTS.md"]
    );
    assert_eq!(
        (&report["found"], &report["applied"]),
        (&json!(["codex", "hook"]), &json!(true))
    );
}

#[test]
fn another_program_named_gdd_is_not_registered() {
    let sandbox = crate::sandbox();
    sandbox.install("gdd", env!("CARGO_BIN_EXE_fake-peer"));
    sandbox
        .gdd(&["init", "--client", "cursor", "--yes"])
        .exits(0);
    let command = &json_in(&sandbox, ".cursor/mcp.json")["mcpServers"]["gsdreview"]["command"];
    assert!(
        command.as_str().unwrap().contains("/gdd-under-test"),
        "{command}"
    );
}

#[test]
fn the_users_own_settings_stay_until_the_last_project_leaves() {
    let sandbox = project();
    fs::create_dir(sandbox.scratch("other")).unwrap();
    let before = everything(&sandbox);
    init(&sandbox, &["--client", "codex"]).exits(0);
    init(&sandbox, &["--client", "codex", "-C", "../other"]).exits(0);
    init(&sandbox, &["--remove"]).exits(0).says("uses too");
    assert!(
        sandbox
            .read("../home/.codex/config.toml")
            .contains("gsdreview")
    );
    init(&sandbox, &["--remove", "-C", "../other"]).exits(0);
    assert_unchanged(&sandbox, &before);
}

#[test]
fn a_newer_receipt_is_refused() {
    let sandbox = project();
    sandbox.write("../home/.config/gdd/setup.json", r#"{"version": 2}"#);
    init(&sandbox, &["--client", "codex"])
        .exits(2)
        .says("newer gdd");
}

#[test]
fn a_moved_gdd_and_a_new_override_are_followed() {
    let sandbox = project();
    init(&sandbox, &["--client", "opencode,codex"]).exits(0);
    let settings = sandbox.read("opencode.json");
    sandbox.write(
        "opencode.json",
        settings.replace("\"gdd\"", "\"/moved/gdd\""),
    );
    sandbox.write("AGENTS.override.md", "Mine.\n");
    for client in ["client opencode", "client codex"] {
        assert_eq!(diagnosis(&sandbox, client, 1)["status"], "fault");
    }
    init(&sandbox, &["--client", "opencode,codex"]).exits(0);
    assert_eq!(sandbox.read("opencode.json"), settings);
    assert!(
        sandbox
            .read("AGENTS.override.md")
            .contains("`review_changes`")
    );
    assert!(!sandbox.root().join("AGENTS.md").exists());
}
