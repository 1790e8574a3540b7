//! Writes the command and MCP reference from the binary, and checks the manual's links.

use std::fs;
use std::path::{Path, PathBuf};

use gdd_tests::Sandbox;
use serde_json::{Value, json};

use crate::sandbox;

fn top() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn check(page: &str, fresh: &str) {
    let path = top().join(page);
    if std::env::var_os("GDD_UPDATE_DOCS").is_some() {
        fs::write(&path, fresh).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap_or_default();
    assert!(
        kept == fresh,
        "{page} is out of date; run this test with GDD_UPDATE_DOCS=1"
    );
}

/// The help of a command and of those beneath it. The global options stand once, at the top.
fn help(sandbox: &Sandbox, command: &[&str]) -> String {
    let text = sandbox
        .gdd(&[command, &["--help"]].concat())
        .exits(0)
        .stdout;
    let text: String = text
        .lines()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect();
    let blocks = text.split("\n\n");
    let own: Vec<_> = blocks
        .filter(|it| command.is_empty() || !it.starts_with("Global options:"))
        .collect();
    let level = "#".repeat(command.len().max(1) + 1);
    let title = [&["gdd"], command].concat().join(" ");
    let mut page = format!(
        "\n{level} {title}\n\n```text\n{}\n```\n",
        own.join("\n\n").trim_end()
    );

    let listed = own
        .iter()
        .filter_map(|block| block.split_once(":\n"))
        .filter(|(title, _)| title.starts_with("Commands") || *title == "Daily commands")
        .map(|(_, lines)| lines);
    for line in listed
        .flat_map(str::lines)
        .filter(|line| !line.starts_with("   "))
    {
        let name = line.split_whitespace().next().unwrap();
        if name != "help" {
            page += &help(sandbox, &[command, &[name]].concat());
        }
    }
    page
}

#[test]
fn the_command_reference_is_current() {
    let head = "# Commands\n\nThis page is generated from `gdd --help`.\n";
    check(
        "docs/commands.md",
        &(head.to_owned() + &help(&sandbox(), &[])),
    );
}

#[test]
fn the_settings_reference_is_current() {
    check(
        "docs/settings.md",
        &sandbox().gdd(&["settings"]).exits(0).stdout,
    );
}

fn arguments(schema: &Value, prefix: &str) -> String {
    let mut rows = String::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|it| it.contains(&json!(name)));
        let kind = match property["items"]["type"].as_str() {
            Some(item) => format!("list of {item}s"),
            None => property["type"].as_str().unwrap().to_owned(),
        };
        let required = if is_required { ", required" } else { "" };
        let about = property["description"]
            .as_str()
            .unwrap_or_default()
            .replace('\n', " ");
        rows += &format!("| `{prefix}{name}` | {kind}{required} | {about} |\n");
        rows += &arguments(&property["items"], &format!("{name}[]."));
    }
    rows
}

#[test]
fn the_mcp_reference_is_current() {
    let sandbox = sandbox();
    let tools = |role: &[&str]| {
        let mut listed = sandbox.mcp(role).request("tools/list", json!({}));
        serde_json::from_value::<Vec<Value>>(listed["tools"].take()).unwrap()
    };
    let shares = ["proposer", "reviewer"].map(|role| (role, tools(&["--role", role])));
    let mut page = "# MCP tools\n\nThis page is generated from `tools/list`. [Reviewing](reviewing.md#over-mcp) \
        has the order of calls and the refusals.\n".to_owned();
    for tool in tools(&[]) {
        let having = shares.iter().filter(|(_, share)| share.contains(&tool));
        let roles: Vec<_> = having.map(|(role, _)| *role).collect();
        let [name, about] = ["name", "description"].map(|key| tool[key].as_str().unwrap());
        page += &format!("\n## {name}\n\n{about} Role: {}.\n", roles.join(" or "));
        let rows = arguments(&tool["inputSchema"], "");
        if !rows.is_empty() {
            page += &format!("\n| Argument | Type | Meaning |\n|---|---|---|\n{rows}");
        }
    }
    check("docs/mcp.md", &page);
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let docs = fs::read_dir(top().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = docs
        .chain([top().join("README.md")])
        .filter(|path| path.is_file());
    let anchor = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut broken = Vec::new();
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, part) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let content = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = content.lines().filter(|line| line.starts_with('#'));
            if !target.exists() || !(part.is_empty() || headings.any(|it| anchor(it) == part)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
