use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::Sandbox;

const BUILT_IN: [&str; 7] = [
    "codex", "gemini", "cursor", "copilot", "qwen", "claude", "opencode",
];
const PATIENCE: Duration = Duration::from_secs(120);

/// The scripted program `fake-peer`, installed in a sandbox under a peer's name.
#[derive(Debug)]
pub struct FakePeer {
    folder: PathBuf,
}

impl FakePeer {
    /// A built-in name such as `codex` speaks that peer's protocol. Any other name is added to the
    /// user's settings as a `command`, so call this after [`Sandbox::user_config`].
    pub fn install(
        sandbox: &Sandbox,
        program: impl AsRef<Path>,
        name: &str,
        rules: &Value,
    ) -> FakePeer {
        let binary = if name == "cursor" {
            "cursor-agent"
        } else {
            name
        };
        sandbox.install(binary, program);
        if !BUILT_IN.contains(&name) {
            let saved =
                fs::read(sandbox.scratch("home/.config/gdd/config.json")).unwrap_or_default();
            let mut config: Value = serde_json::from_slice(&saved).unwrap_or_default();
            if config["peers"][name].is_null() {
                config["peers"][name] = json!({"kind": "command", "command": [name]});
            }
            sandbox.user_config(&config);
        }
        let peer = FakePeer {
            folder: sandbox.scratch("home/fake-peers").join(binary),
        };
        fs::create_dir_all(&peer.folder).unwrap();
        peer.script(rules);
        peer
    }

    /// Replaces the rules for later calls.
    pub fn script(&self, rules: &Value) {
        let _ = fs::remove_dir_all(self.folder.join("used"));
        fs::write(self.folder.join("rules.json"), rules.to_string()).unwrap();
    }

    /// Each call that got as far as its prompt: `prompt`, `arguments`, `folder` and `environment`.
    pub fn calls(&self) -> Vec<Value> {
        self.log("calls.jsonl")
    }

    /// The prompt of each call.
    pub fn prompts(&self) -> Vec<String> {
        let calls = self.calls();
        calls
            .iter()
            .map(|call| call["prompt"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Every protocol message that the peer has read.
    pub fn messages(&self) -> Vec<Value> {
        self.log("messages.jsonl")
    }

    /// Waits until this many prompts have arrived.
    #[track_caller]
    pub fn wait_for_calls(&self, count: usize) {
        wait("the peer was not called", || self.calls().len() >= count);
    }

    /// Lets calls whose rule says `"held": true` go on, now and later.
    pub fn release(&self) {
        fs::write(self.folder.join("released"), "").unwrap();
    }

    /// Waits until no process of this peer is left, children included.
    #[track_caller]
    pub fn wait_until_gone(&self) {
        let lock = fs::File::create(self.folder.join("alive.lock")).unwrap();
        wait("a process was left behind", || lock.try_lock().is_ok());
    }

    fn log(&self, name: &str) -> Vec<Value> {
        let text = fs::read_to_string(self.folder.join(name)).unwrap_or_default();
        // A line that is still being written does not parse.
        text.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }
}

#[track_caller]
fn wait(complaint: &str, done: impl Fn() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !done() {
        assert!(Instant::now() < deadline, "{complaint}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
