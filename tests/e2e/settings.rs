//! The reference and the schemas say what gdd really reads.

use gdd_tests::Sandbox;
use serde_json::{Value, json};

use crate::sandbox;

fn schema(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.gdd(&["settings", "--schema", file]).exits(0).json()
}

/// Each setting's path and schema.
fn leaves<'a>(schema: &'a Value, path: &[&'a str]) -> Vec<(Vec<&'a str>, &'a Value)> {
    if schema["type"] != "object" {
        return vec![(path.to_vec(), schema)];
    }
    let named = schema["properties"].as_object().into_iter().flatten();
    let named = named.map(|(name, inner)| (name.as_str(), inner));
    let any = (schema.get("additionalProperties")).map(|inner| ("openai", inner));
    let all = named.chain(any);
    all.flat_map(|(name, inner)| leaves(inner, &[path, &[name]].concat()))
        .collect()
}

/// Whether a command that reads the file objects to this one setting.
fn objects(sandbox: &Sandbox, file: &str, path: &[&str], value: &Value) -> bool {
    let nested = (path.iter().rev()).fold(value.clone(), |inner, key| json!({*key: inner}));
    match file {
        "planning" => sandbox.write(".planning/config.json", nested.to_string()),
        "design" => sandbox.write(".design/config.json", nested.to_string()),
        "routing" => sandbox.write(".design/budget.json", nested.to_string()),
        _ => sandbox.user_config(&nested),
    }
    let commands: &[&[&str]] = match (file, path[0]) {
        (_, "synod") => &[&["synod", "doctor"]],
        ("routing", _) => &[&["route", "help"]],
        ("planning", _) => &[&["reviews", "list"], &["gate"]],
        _ => &[&["doctor"], &["gate"], &["cost"]],
    };
    commands.iter().any(|command| {
        let said = sandbox.gdd(command).to_string();
        let is_about_file = |line: &str| line.contains(".json") || line.contains("setting");
        (said.lines()).any(|line| is_about_file(line) && line.contains(path[0]))
    })
}

#[test]
fn a_wrong_value_for_any_listed_key_is_noticed() {
    for file in ["planning", "design", "routing", "user"] {
        let sandbox = sandbox();
        let schema = schema(&sandbox, file);
        let mut settings = leaves(&schema, &[]);
        // The reference says that these take their defaults in silence.
        settings.retain(|(path, _)| path[0] != "capability_gap_gate");
        for (path, leaf) in settings {
            let wrong = match leaf["type"].as_str() {
                Some("array") => json!(7),
                _ => json!([[7]]),
            };
            assert!(objects(&sandbox, file, &path, &wrong), "{file}: {path:?}");
        }
    }
}

#[test]
fn the_listed_words_and_bounds_are_taken() {
    for file in ["planning", "routing"] {
        let sandbox = sandbox();
        let schema = schema(&sandbox, file);
        for (path, leaf) in leaves(&schema, &[]) {
            let words = leaf["enum"].as_array().into_iter().flatten();
            for value in words.chain(leaf.get("minimum")).chain(leaf.get("maximum")) {
                assert!(!objects(&sandbox, file, &path, value), "{path:?}: {value}");
            }
        }
    }
}

#[test]
fn every_key_of_a_peer_is_listed() {
    let sandbox = sandbox();
    let schema = schema(&sandbox, "user");
    let listed = &schema["properties"]["peers"]["additionalProperties"]["properties"];
    sandbox.user_config(&json!({"peers": {"openai": {"unknown": 1}}}));
    let refusal = sandbox.gdd(&["peers"]).exits(2).stderr;
    let (_, known) = refusal.split_once("expected one of").unwrap();
    for key in known.lines().next().unwrap().split('`').skip(1).step_by(2) {
        assert!(listed.get(key).is_some(), "{key}");
    }
}

#[test]
fn as_json_the_reference_is_each_files_schema() {
    let sandbox = crate::sandbox();
    let all = sandbox.gdd(&["settings", "--json"]).exits(0).json();
    for file in ["planning", "design", "routing", "user"] {
        assert_eq!(all[file], schema(&sandbox, file));
    }
}
