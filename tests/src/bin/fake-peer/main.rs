//! A scripted peer. Its arguments choose the protocol, as the real programs' do: `--acp` or `acp`,
//! `app-server`, `-p` for Claude Code, or none of those for a one-shot command.
//!
//! It works in `$HOME/fake-peers/<the name it was started by>/`, where `rules.json` holds one rule
//! or a list. A string stands for `{"text": ...}`. The first rule that fits the prompt answers;
//! with none, the answer is `fake reply`.
//!
//! | Key | Meaning |
//! |---|---|
//! | `contains`, `not_contains` | Fits only if the prompt holds each, or none, of these: a string or a list |
//! | `times` | Fits only this many calls |
//! | `text` | The answer. What is not a string is sent as JSON |
//! | `usage` | `[input, output]` tokens; a command has no way to report them |
//! | `error` | Fails with this message, such as `"HTTP 429"`, in the protocol's way |
//! | `cut_off` | Says that the answer ran out of room (ACP and Claude Code) |
//! | `finish` | Gives this, which may be null, as the reason why the turn ended |
//! | `delay_ms`, `held` | First sleeps; first waits for the file `released` |
//! | `child` | First starts a process that outlasts it; `"detached"` puts that in its own group |
//! | `noise` | First writes lines that are not the protocol's, and a lot to stderr |
//! | `send` | First sends these protocol messages, and awaits the reply to each request |
//! | `act` | In place of an answer: `hang`, `crash`, `flood` (one endless line) or `babble` (endless lines) |
//! | `replay` | Plays back the peer's lines of this recorded conversation in place of the turn |
//! | `refuse` | In the first rule: `{method: error}` for requests that come before the prompt. Null leaves one unanswered |
#![allow(
    clippy::unwrap_used,
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "a test double"
)]

mod protocol;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio, exit};
use std::time::Duration;

use serde_json::{Value, json};

/// Longer than any test waits, yet a failed test leaves nothing for good.
const FOREVER: Duration = Duration::from_secs(600);

struct Fake {
    folder: PathBuf,
    arguments: Vec<String>,
    rules: Vec<Value>,
}

fn main() {
    let mut arguments = std::env::args();
    let name = PathBuf::from(arguments.next().unwrap());
    let arguments: Vec<String> = arguments.collect();
    let given = |word: &str| arguments.iter().any(|argument| argument == word);
    let folder = match arguments.as_slice() {
        [flag, folder] if flag == "--linger" => PathBuf::from(folder),
        _ => Path::new(&std::env::var_os("HOME").unwrap())
            .join("fake-peers")
            .join(name.file_stem().unwrap()),
    };
    let alive = File::create(folder.join("alive.lock")).unwrap();
    alive.lock_shared().unwrap();
    if given("--linger") {
        eprintln!("lingering");
        return std::thread::sleep(FOREVER);
    }

    let rules = match serde_json::from_slice(&fs::read(folder.join("rules.json")).unwrap()).unwrap()
    {
        Value::Array(rules) => rules,
        rule => vec![rule],
    };
    let fake = Fake {
        folder,
        arguments: arguments.clone(),
        rules,
    };
    if given("--acp") || given("acp") || given("app-server") {
        return protocol::serve(&fake);
    }

    let mut prompt = String::new();
    std::io::stdin().read_to_string(&mut prompt).unwrap();
    let rule = fake.begin(&prompt);
    for message in rule["send"].as_array().into_iter().flatten() {
        println!("{message}");
    }
    misbehave(&rule);
    match (given("-p"), rule["error"].as_str()) {
        (true, error) => println!(
            "{}",
            json!({
                "type": "result",
                "subtype": "success",
                "is_error": error.is_some(),
                "result": error.map_or_else(|| text(&rule), str::to_owned),
                "stop_reason": stop_reason(&rule),
                "usage": {"input_tokens": rule["usage"][0], "output_tokens": rule["usage"][1]},
                "total_cost_usd": 0.25,
                "modelUsage": {"fake-model": {}},
            })
        ),
        (false, Some(error)) => eprintln!("{error}"),
        (false, None) => print!("{}", text(&rule)),
    }
    std::io::stdout().flush().unwrap();
    exit(i32::from(rule["error"].is_string()));
}

impl Fake {
    fn log(&self, name: &str, entry: &Value) {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(self.folder.join(name))
            .unwrap();
        file.write_all(format!("{entry}\n").as_bytes()).unwrap();
    }

    /// Picks the rule, records the call, and does what the rule puts before the answer.
    fn begin(&self, prompt: &str) -> Value {
        let rule = match self
            .rules
            .iter()
            .enumerate()
            .find(|(n, rule)| self.fits(*n, rule, prompt))
        {
            Some((_, Value::String(text))) => json!({"text": text}),
            Some((_, rule)) => rule.clone(),
            None => json!({}),
        };
        if !rule["child"].is_null() {
            self.leave_a_child(rule["child"] == "detached");
        }
        self.log("calls.jsonl", &json!({
            "prompt": prompt,
            "arguments": self.arguments,
            "folder": std::env::current_dir().unwrap(),
            "environment": std::env::vars().map(|(name, value)| (name, json!(value))).collect::<Value>(),
        }));
        std::thread::sleep(Duration::from_millis(
            rule["delay_ms"].as_u64().unwrap_or(0),
        ));
        while rule["held"] == true && self.folder.exists() && !self.folder.join("released").exists()
        {
            std::thread::sleep(Duration::from_millis(10));
        }
        if rule["noise"] == true {
            std::io::stdout()
                .write_all(b"Update available!\n\n\xff\xfe\n[1]\n{\"id\": 99, \"result\": {}}\n")
                .unwrap();
            eprint!("{}", "debug: busy\n".repeat(50_000));
        }
        rule
    }

    fn fits(&self, n: usize, rule: &Value, prompt: &str) -> bool {
        let holds = |key: &str| -> Vec<bool> {
            let texts = rule[key]
                .as_array()
                .cloned()
                .unwrap_or_else(|| vec![rule[key].clone()]);
            texts
                .iter()
                .filter_map(Value::as_str)
                .map(|text| prompt.contains(text))
                .collect()
        };
        // Each use creates a file, so that calls running at once count correctly.
        let take_a_turn = |times: u64| {
            let used = self.folder.join("used");
            fs::create_dir_all(&used).unwrap();
            (0..times).any(|turn| File::create_new(used.join(format!("{n}-{turn}"))).is_ok())
        };
        !holds("contains").contains(&false)
            && !holds("not_contains").contains(&true)
            && rule["times"].as_u64().is_none_or(take_a_turn)
    }

    #[allow(clippy::zombie_processes, reason = "gdd is to end it")]
    fn leave_a_child(&self, detached: bool) {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .arg("--linger")
            .arg(&self.folder)
            .stdin(Stdio::null())
            .stderr(Stdio::piped());
        if detached {
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
        }
        let mut child = command.spawn().unwrap();
        BufReader::new(child.stderr.take().unwrap())
            .read_line(&mut String::new())
            .unwrap();
    }
}

fn text(rule: &Value) -> String {
    match &rule["text"] {
        Value::Null => "fake reply".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn stop_reason(rule: &Value) -> Value {
    match rule.get("finish") {
        Some(reason) => reason.clone(),
        None if rule["cut_off"] == true => json!("max_tokens"),
        None => json!("end_turn"),
    }
}

fn misbehave(rule: &Value) {
    let endless = |piece: &str| {
        let block = piece.repeat(1 << 15);
        while std::io::stdout().write_all(block.as_bytes()).is_ok() {}
        std::thread::sleep(FOREVER);
    };
    match rule["act"].as_str() {
        None => return,
        Some("hang") => std::thread::sleep(FOREVER),
        Some("flood") => endless("xxxx"),
        Some("babble") => endless("and so on\n"),
        Some(_) => eprintln!("fatal: the fake peer crashed"),
    }
    exit(7);
}
