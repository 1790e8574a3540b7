//! What `gdd ask` takes from stdin, and whom it asks when no one is named.

use serde_json::json;

use crate::{fake_peer, sandbox};

#[test]
fn piped_text_follows_the_prompt() {
    let sandbox = sandbox();
    let peer = fake_peer(&sandbox, "script", json!("Because."));
    for input in ["\u{feff}a log\n", "", "\n"] {
        let mut command = sandbox.command(&["ask", "--peer", "script", "Why?"]);
        sandbox.run(&mut command, input.as_bytes()).exits(0);
    }
    assert_eq!(peer.prompts(), ["Why?\n\na log\n", "Why?", "Why?"]);
}

#[test]
fn a_stdin_that_stays_open_does_not_hang_the_call() {
    let sandbox = sandbox();
    let peer = fake_peer(&sandbox, "script", json!("Because."));
    let mut silent = sandbox.start(&["ask", "--peer", "script", "Why?"]);
    silent.stderr_line("stdin was silent");
    silent.stdout_line("Because.");

    let mut endless = sandbox.start(&["ask", "--peer", "script", "--timeout", "0.2", "Why?"]);
    endless.send(b"half of a log");
    endless.stderr_line("stdin did not end within 0.2 s");
    assert_eq!(peer.prompts(), ["Why?"]);
}

#[test]
fn with_no_flag_the_first_enabled_peer_that_is_installed_is_asked() {
    let sandbox = sandbox();
    let ask = || sandbox.gdd(&["--json", "ask", "Why?"]);
    let gemini = fake_peer(&sandbox, "gemini", json!([]));
    fake_peer(&sandbox, "qwen", json!([]));
    ask().exits(2).says("no peer is enabled");
    sandbox.gdd(&["peers", "enable", "codex"]).exits(0);
    ask().exits(3).says("codex: not installed");
    sandbox.gdd(&["peers", "enable", "qwen"]).exits(0);
    assert_eq!(ask().exits(0).json()["peer"], "qwen");
    assert!(gemini.calls().is_empty());
}
