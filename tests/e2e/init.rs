//! `gdd init`, `gdd doctor` and `gdd completions`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use gdd_tests::{Output, Sandbox};
use serde_json::{Value, json};

const ALL_CLIENTS: &str = "--client=claude,codex,gemini,cursor,copilot,qwen";

/// A repository, with the gdd under test on `PATH`.
fn project() -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.install("gdd", sandbox.command(&[]).get_program());
    fs::create_dir(sandbox.scratch("home/.config")).unwrap();
    sandbox
}

fn gdd(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    // Where `install` makes a copy, only the copy is the gdd on PATH.
    let mut command = sandbox.program(sandbox.scratch("bin/gdd"));
    sandbox.run(command.args(arguments), b"")
}

fn init(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    gdd(sandbox, &[&["init", "--yes"], arguments].concat())
}

/// Every folder, link and file of the project and the home folder, with permissions and bytes.
fn everything(sandbox: &Sandbox) -> BTreeMap<PathBuf, String> {
    fn walk(path: &Path, found: &mut BTreeMap<PathBuf, String>) {
        let about = path.symlink_metadata().unwrap();
        let bytes = fs::read(path).unwrap_or_default();
        let (mode, link) = (about.permissions(), path.read_link().ok());
        found.insert(
            path.to_owned(),
            format!("{mode:?} {link:?} {}", bytes.escape_ascii()),
        );
        for entry in about
            .is_dir()
            .then(|| fs::read_dir(path).unwrap())
            .into_iter()
            .flatten()
        {
            walk(&entry.unwrap().path(), found);
        }
    }
    let mut found = BTreeMap::new();
    walk(&sandbox.root(), &mut found);
    walk(&sandbox.scratch("home"), &mut found);
    found
}

#[track_caller]
fn assert_unchanged(sandbox: &Sandbox, before: &BTreeMap<PathBuf, String>) {
    let now = everything(sandbox);
    for path in before.keys().chain(now.keys()) {
        assert_eq!(now.get(path), before.get(path), "{}", path.display());
    }
}

/// Sets up twice, calls `inspect`, and removes.
fn round_trip(sandbox: &Sandbox, flags: &[&str], inspect: impl FnOnce()) {
    let before = everything(sandbox);
    init(sandbox, flags).exits(0).prints("Done.");
    let once = everything(sandbox);
    init(sandbox, flags).exits(0).prints("Nothing to change.");
    assert_unchanged(sandbox, &once);
    inspect();
    init(sandbox, &["--remove"]).exits(0).prints("Done.");
    assert_unchanged(sandbox, &before);
    init(sandbox, &["--remove"])
        .exits(0)
        .prints("Nothing to change.");
}

fn json_in(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.read(file)).unwrap()
}

/// The doctor's line for one check.
fn diagnosis(sandbox: &Sandbox, name: &str, exit: i32) -> Value {
    let report = gdd(sandbox, &["doctor", "--json"]).exits(exit).json();
    let checks = report["checks"].as_array().unwrap();
    checks
        .iter()
        .find(|it| it["name"] == name)
        .unwrap_or_else(|| panic!("{report}"))
        .clone()
}

fn install_gsd(sandbox: &Sandbox, folder: &str) {
    sandbox.write(&format!("{folder}/get-shit-done/VERSION"), "1");
    for name in [
        "discuss-phase",
        "plan-phase",
        "execute-phase",
        "verify-work",
    ] {
        sandbox.write(
            &format!("{folder}/commands/gsd/{name}.md"),
            "---\nallowed-tools:\n  - Read\n---\nGo.\n",
        );
    }
    for name in ["planner", "executor"] {
        sandbox.write(
            &format!("{folder}/agents/gsd-{name}.md"),
            "---\ntools: Read\n---\nGo.\n",
        );
    }
}

#[test]
fn every_client_gets_the_proposers_tools_and_instructions() {
    let sandbox = project();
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
            sandbox.read("../home/.codex/config.toml"),
            "[mcp_servers.gsdreview]\ncommand = \"gdd\"\nargs = [\"mcp\", \"--role\", \"proposer\"]\n"
        );
        for file in [
            "CLAUDE.md",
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
    sandbox.write("CLAUDE.md", "No newline");
    sandbox.write("AGENTS.md", "");
    sandbox.write("GEMINI.md", &utf16);
    fs::create_dir(sandbox.root().join(".cursor")).unwrap();

    round_trip(&sandbox, &[ALL_CLIENTS, "--hook"], || {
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
    sandbox.write("CLAUDE.md", sandbox.read("CLAUDE.md") + "\nMine.\n");

    assert_eq!(
        diagnosis(&sandbox, "client claude", 1)["fix"],
        "gdd init --client claude"
    );
    init(&sandbox, &["--client", "claude"]).exits(0);
    assert_eq!(json_in(&sandbox, ".mcp.json"), wanted);
    init(&sandbox, &["--client", "claude", "--remove"]).exits(0);
    assert_eq!(sandbox.read(".mcp.json"), r#"{"mcpServers":{"mine":{}}}"#);
    assert_eq!(sandbox.read("CLAUDE.md"), "Mine.\n");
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
        .prints("CLAUDE.md");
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
fn get_shit_done_gains_checkpoints_wherever_it_is_installed() {
    for folder in [".claude", "../home/.claude"] {
        let sandbox = project();
        install_gsd(&sandbox, folder);
        sandbox.write(".planning/config.json", "{\n  \"mode\": \"yolo\"\n}");
        round_trip(&sandbox, &["--gsd"], || {
            let executor = format!("{folder}/agents/gsd-executor.md");
            assert!(
                sandbox
                    .read(&executor)
                    .starts_with("---\ntools: Read, mcp__gsdreview__*\n---\nGo.\n")
            );
            assert!(
                sandbox
                    .read(&executor)
                    .contains("`agent_type` \"gsd-executor\"")
            );
            assert_eq!(
                json_in(&sandbox, ".planning/config.json")["review"],
                json!({"required_gates": {"notes": false}})
            );

            // An update of get-shit-done writes its files anew.
            install_gsd(&sandbox, folder);
            assert_eq!(diagnosis(&sandbox, "gsd", 1)["fix"], "gdd init --gsd");
            init(&sandbox, &["--gsd", "--client", "claude"]).exits(0);
            init(&sandbox, &["--client", "claude", "--remove"]).exits(0);
            assert_eq!(diagnosis(&sandbox, "gsd", 0)["status"], "ok");
        });
    }
}

#[test]
fn a_permission_that_the_user_gave_is_not_taken_away() {
    let sandbox = project();
    install_gsd(&sandbox, ".claude");
    sandbox.write(
        ".claude/settings.json",
        r#"{"permissions": {"allow": ["mcp__gsdreview__*"]}}"#,
    );
    round_trip(&sandbox, &["--gsd"], || {});
}

#[test]
fn the_doctor_names_each_fault_and_writes_nothing() {
    for (file, content, check, fix) in [
        (".planning/config.json", "{", "settings", "mend that file"),
        (
            ".planning/config.json",
            r#"{"review": {"by": "codex"}}"#,
            "review.by",
            "enable a peer",
        ),
        (
            "../home/.config/gdd/config.json",
            r#"{"enabled_peers": ["codex"]}"#,
            "peer codex",
            "npm install",
        ),
        (
            ".design/telemetry/posterior.json",
            "[",
            "bandit",
            "gdd bandit reset",
        ),
        (
            ".orchestrator/peers/USER.md",
            "No front matter",
            "cards",
            "gdd cards show",
        ),
    ] {
        let sandbox = project();
        assert_eq!(diagnosis(&sandbox, "hook", 0)["fix"], "gdd init --hook");
        sandbox.write(file, content);
        let before = everything(&sandbox);
        let found = diagnosis(&sandbox, check, 1);
        assert!(found["fix"].as_str().unwrap().contains(fix), "{found}");
        assert_unchanged(&sandbox, &before);
    }
}

#[test]
fn the_doctor_sees_a_damaged_or_tracked_database_and_a_broken_chain() {
    let sandbox = project();
    for outcome in ["first", "second"] {
        gdd(
            &sandbox,
            &["events", "append", "--agent", "a", "--outcome", outcome],
        )
        .exits(0);
    }
    assert_eq!(
        diagnosis(&sandbox, "events", 0)["detail"],
        "2 in an intact chain"
    );
    let (chain, database) = (
        ".design/gep/events.jsonl",
        ".planning/codex_review_broker.sqlite3",
    );
    sandbox.write(chain, sandbox.read(chain).replace("first", "other"));
    assert_eq!(diagnosis(&sandbox, "events", 1)["status"], "fault");
    sandbox.write(
        database,
        "not a database, though long enough to be taken for one",
    );
    assert_eq!(diagnosis(&sandbox, "reviews", 1)["status"], "fault");
    sandbox.git(&["add", "-f", database]);
    assert_eq!(
        diagnosis(&sandbox, "reviews", 1)["fix"],
        format!("git rm --cached {database}")
    );
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let sandbox = crate::sandbox();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        sandbox
            .gdd(&["completions", shell])
            .exits(0)
            .prints("doctor")
            .prints("dry-run");
    }
}

#[cfg(unix)]
mod hooks {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn script(sandbox: &Sandbox, file: &str, text: &str) {
        sandbox.write(file, text);
        fs::set_permissions(sandbox.root().join(file), fs::Permissions::from_mode(0o750)).unwrap();
    }

    fn commit_in(sandbox: &Sandbox, folder: &str) -> Output {
        sandbox.run(
            sandbox
                .program("git")
                .args(["-C", folder, "commit", "-m", "x"]),
            b"",
        )
    }

    fn approve_staged(sandbox: &Sandbox, folder: &str) {
        sandbox.user_config(&json!({"trust_script_verdicts": true}));
        let proposal = [
            "-C", folder, "review", "--staged", "--intent", "x", "--wait", "0", "--json",
        ];
        let review = gdd(sandbox, &proposal).json();
        gdd(
            sandbox,
            &[
                "-C",
                folder,
                "reviews",
                "approve",
                review["review_id"].as_str().unwrap(),
            ],
        )
        .exits(0);
    }

    /// An unreviewed commit is stopped, and goes through once it is approved.
    fn assert_gated(sandbox: &Sandbox, folder: &str) -> Output {
        sandbox.write(&format!("{folder}/tide.txt"), "ebb\n");
        sandbox.git(&["-C", folder, "add", "tide.txt"]);
        commit_in(sandbox, folder).exits(1).says("tide.txt");
        approve_staged(sandbox, folder);
        commit_in(sandbox, folder).exits(0)
    }

    fn install(sandbox: &Sandbox) {
        round_trip(sandbox, &["--hook"], || {
            assert_eq!(diagnosis(sandbox, "hook", 0)["status"], "ok")
        });
        init(sandbox, &["--hook"]).exits(0);
    }

    #[test]
    fn the_users_hook_runs_first_and_cannot_slip_an_edit_past_the_gate() {
        let sandbox = project();
        let hook = "#!/bin/sh\necho mine ran\n[ ! -e refuse ] || exit 1\n\
                    if [ -e format ]; then echo tidy >tide.txt; git add tide.txt; fi\nexit 0\n";
        script(&sandbox, ".git/hooks/pre-commit", hook);
        install(&sandbox);
        assert_eq!(
            assert_gated(&sandbox, ".")
                .stderr
                .matches("mine ran")
                .count(),
            1
        );

        sandbox.write("tide.txt", "flood\n");
        sandbox.git(&["add", "tide.txt"]);
        approve_staged(&sandbox, ".");
        sandbox.write("refuse", "");
        commit_in(&sandbox, ".").exits(1);
        fs::rename(sandbox.root().join("refuse"), sandbox.root().join("format")).unwrap();
        commit_in(&sandbox, ".").exits(1).says("tide.txt");
    }

    #[test]
    fn a_linked_hook_still_runs_and_a_disabled_one_stays_off() {
        let sandbox = project();
        script(
            &sandbox,
            "tools/check",
            "#!/bin/sh\necho \"ran as ${0##*/}\"\n",
        );
        sandbox.write(".git/hooks/post-commit", "#!/bin/sh\necho disabled\n");
        symlink(
            "../../tools/check",
            sandbox.root().join(".git/hooks/pre-commit"),
        )
        .unwrap();
        install(&sandbox);
        assert!(
            !assert_gated(&sandbox, ".")
                .says("ran as pre-commit")
                .stderr
                .contains("disabled")
        );
        assert!(!sandbox.read("tools/check").contains("gdd"));
    }

    #[test]
    fn a_hooks_path_in_the_project_is_followed() {
        let sandbox = project();
        sandbox.git(&["config", "core.hooksPath", "our hooks"]);
        install(&sandbox);
        assert_gated(&sandbox, ".");

        let hook = sandbox.root().join("our hooks/pre-commit");
        fs::set_permissions(hook, fs::Permissions::from_mode(0o644)).unwrap();
        assert_eq!(diagnosis(&sandbox, "hook", 1)["fix"], "gdd init --hook");
        init(&sandbox, &["--hook"]).exits(0);
        assert_eq!(diagnosis(&sandbox, "hook", 0)["status"], "ok");
    }

    #[test]
    fn a_global_hooks_path_gates_this_repository_alone() {
        let sandbox = project();
        sandbox.git(&["config", "--global", "core.hooksPath", "~/hooks"]);
        install(&sandbox);
        assert_gated(&sandbox, ".");
        sandbox.git(&["init", "-q", "../other"]);
        sandbox.write("../other/a", "");
        sandbox.git(&["-C", "../other", "add", "a"]);
        commit_in(&sandbox, "../other").exits(0);
    }

    #[test]
    fn one_hook_serves_every_worktree() {
        let sandbox = project();
        sandbox.commit("start");
        sandbox.git(&["worktree", "add", "-q", "../side"]);
        init(&sandbox, &["--hook", "-C", "../side"]).exits(0);
        init(&sandbox, &["--hook"])
            .exits(0)
            .prints("Nothing to change.");
        assert_gated(&sandbox, "../side");
    }

    #[test]
    fn a_project_below_the_top_is_gated_by_its_own_reviews() {
        let sandbox = project();
        sandbox.write("it's here/.planning/config.json", "{}");
        init(&sandbox, &["--hook", "-C", "it's here"]).exits(0);
        assert_gated(&sandbox, "it's here");
    }

    #[test]
    fn links_are_followed_inside_the_project_only() {
        let sandbox = project();
        sandbox.write("AGENTS.md", "Ours.\n");
        symlink("AGENTS.md", sandbox.root().join("CLAUDE.md")).unwrap();
        round_trip(&sandbox, &["--client", "claude,codex"], || {
            assert!(sandbox.root().join("CLAUDE.md").is_symlink())
        });
        sandbox.write("../home/notes", "Private.\n");
        symlink("../home/notes", sandbox.root().join("QWEN.md")).unwrap();
        init(&sandbox, &["--client", "qwen"])
            .exits(2)
            .says("leaves the project");
    }
}
