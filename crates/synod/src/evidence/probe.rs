//! Reads a target's manifest, tests and changelog. It runs nothing.

use serde::{Deserialize, Serialize};

use super::Target;
use crate::text::{self, regex};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Toolchain {
    Rust,
    Python,
    Node,
    Go,
}

impl Toolchain {
    /// The toolchain whose manifest is at the top of the target, and that manifest's name.
    pub(crate) fn of(target: &Target) -> Option<(Toolchain, &'static str)> {
        let manifests = [
            (Toolchain::Rust, "Cargo.toml"),
            (Toolchain::Python, "pyproject.toml"),
            (Toolchain::Node, "package.json"),
            (Toolchain::Go, "go.mod"),
            (Toolchain::Python, "setup.py"),
        ];
        (manifests.into_iter())
            .find(|(_, name)| target.only.is_none() && target.root.join(name).is_file())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Probe {
    language: Option<Toolchain>,
    file_count: usize,
    /// The first 200 paths.
    file_tree: Vec<String>,
    test_count: usize,
    manifest_version: Option<String>,
    changelog_version: Option<String>,
    score: u8,
    status: Health,
    pub(crate) findings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Health {
    Ok,
    Degraded,
    Broken,
}

impl Probe {
    pub(crate) fn of(target: &Target, files: &[String]) -> Probe {
        let toolchain = Toolchain::of(target);
        let mut probe = Probe {
            language: toolchain.map(|(language, _)| language),
            file_count: files.len(),
            file_tree: files.iter().take(200).cloned().collect(),
            test_count: 0,
            manifest_version: None,
            changelog_version: changelog_version(target, files),
            score: 10,
            status: Health::Ok,
            findings: Vec::new(),
        };
        if let Some((_, name)) = toolchain {
            match manifest_version(name, target.text(name)) {
                Ok(version) => probe.manifest_version = version,
                Err(problem) => probe.breaks(format!("{name} does not parse: {problem}")),
            }
        }
        for file in files {
            let Some(openings) = test_openings(file) else {
                continue;
            };
            let Some(source) = target.text(file) else {
                probe.find(1, Health::Ok, format!("could not list the tests in {file}"));
                continue;
            };
            let opens_test =
                |line: &&str| openings.iter().any(|it| line.trim_start().starts_with(it));
            probe.test_count += source.lines().filter(opens_test).count();
        }
        if probe.test_count == 0 {
            probe.find(2, Health::Degraded, "no tests were found".to_owned());
        }
        if let (Some(manifest), Some(changelog)) =
            (&probe.manifest_version, &probe.changelog_version)
            && manifest != changelog
        {
            let finding = format!("the manifest says {manifest} and the changelog {changelog}");
            probe.find(2, Health::Degraded, finding);
        }
        probe
    }

    fn find(&mut self, cost: u8, health: Health, finding: String) {
        self.score = self.score.saturating_sub(cost);
        self.status = self.status.max(health);
        // The gravest first; and a target full of unreadable files must not fill the prompt.
        self.findings.insert(
            if health == Health::Ok {
                self.findings.len()
            } else {
                0
            },
            finding,
        );
        self.findings.truncate(12);
    }

    pub(crate) fn breaks(&mut self, finding: String) {
        self.find(4, Health::Broken, finding);
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.status == Health::Broken
    }

    pub(crate) fn facts(&self) -> String {
        let language = self
            .language
            .map_or("no known manifest".to_owned(), |it| format!("{it:?}"));
        let mut lines = vec![
            format!("Language: {language}"),
            format!(
                "Files: {}; tests declared (not run): {}",
                self.file_count, self.test_count
            ),
            format!("Health: {:?}, {} out of 10", self.status, self.score),
        ];
        lines.extend(
            self.manifest_version
                .iter()
                .map(|version| format!("Version: {version}")),
        );
        lines.extend(
            self.findings
                .iter()
                .map(|finding| format!("Finding: {finding}")),
        );
        lines.push(format!(
            "Tree: {}",
            text::one_line(&self.file_tree.join(" "), 2_000)
        ));
        lines.join("\n")
    }
}

fn manifest_version(name: &str, text: Option<String>) -> Result<Option<String>, String> {
    let text = text.ok_or("it is not readable text")?;
    match name {
        "package.json" => {
            let manifest: serde_json::Value =
                serde_json::from_str(&text).map_err(|error| error.to_string())?;
            Ok(manifest["version"].as_str().map(str::to_owned))
        }
        "Cargo.toml" | "pyproject.toml" => {
            let manifest =
                toml_edit::Document::parse(text).map_err(|error| error.message().to_owned())?;
            let version = |table: &str| {
                let mut keys = table.split('.').chain(["version"]);
                keys.try_fold(manifest.as_item(), |item, key| item.get(key))?
                    .as_str()
            };
            let tables = ["package", "workspace.package", "project", "tool.poetry"];
            Ok(tables.into_iter().find_map(version).map(str::to_owned))
        }
        "go.mod"
            if !text
                .lines()
                .any(|line| line.trim_start().starts_with("module")) =>
        {
            Err("it names no module".to_owned())
        }
        _ => Ok(None),
    }
}

fn changelog_version(target: &Target, files: &[String]) -> Option<String> {
    let name = files
        .iter()
        .find(|file| regex!(r"(?i)^(changelog|changes|history)(\.\w+)?$").is_match(file))?;
    let heading = regex!(r"(?i)^(#+\s*)?(version\s)?\[?v?(\d+\.\d+(\.\d+)?(-[a-z][\w.]*)?)");
    (target.text(name)?.lines()).find_map(|line| Some(heading.captures(line)?[3].to_owned()))
}

/// How a line that declares a test starts, in a file that can hold tests.
fn test_openings(file: &str) -> Option<&'static [&'static str]> {
    let named_for_tests = file.contains("test") || file.contains("spec");
    match file.rsplit_once('.')?.1 {
        "rs" => Some(&["#[test]", "#[tokio::test", "#[rstest"]),
        "py" if named_for_tests => Some(&["def test", "async def test"]),
        "go" if named_for_tests => Some(&["func Test"]),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" if named_for_tests => {
            Some(&["it(", "test(", "it.each", "test.each"])
        }
        _ => None,
    }
}
