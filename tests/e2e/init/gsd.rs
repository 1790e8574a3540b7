//! `gdd init --gsd`.

use super::*;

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
