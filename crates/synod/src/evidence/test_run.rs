//! Runs a target's own build and tests. The commands are fixed here: none comes from a model.

use std::ffi::OsString;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use gdd_process::Tree;
use serde::{Deserialize, Serialize};

use super::Target;
use super::probe::Toolchain;
use crate::text::regex;

const LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    Timeout,
    Skipped,
    Error,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct TestRun {
    status: Status,
    command: String,
    pub(crate) build_failed: bool,
    /// The last 30 lines.
    output: String,
}

impl TestRun {
    /// Whether the run shows anything about the code.
    pub(crate) fn settles(&self) -> bool {
        matches!(self.status, Status::Passed | Status::Failed)
    }

    pub(crate) fn summary(&self) -> String {
        match self.status {
            Status::Passed => format!("`{}` passed", self.command),
            Status::Failed => format!("`{}` failed", self.command),
            Status::Timeout => {
                format!("`{}` was stopped after {} s", self.command, LIMIT.as_secs())
            }
            Status::Skipped | Status::Error => format!("the tests were not run: {}", self.output),
        }
    }

    pub(crate) fn facts(&self) -> String {
        format!(
            "Test run: {}. Its last lines:\n{}",
            self.summary(),
            self.output
        )
    }
}

pub(crate) async fn run_tests(
    target: &Target,
    mut environment: Vec<(OsString, OsString)>,
) -> TestRun {
    let secret = regex!(r"(?i)KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|_BASE_URL$");
    environment.retain(|(name, _)| !secret.is_match(&name.to_string_lossy()));

    let python = if cfg!(windows) {
        "python -m pytest -q"
    } else {
        "python3 -m pytest -q"
    };
    let commands: &[&str] = match Toolchain::of(target) {
        Some((Toolchain::Rust, _)) => &["cargo test --no-run", "cargo test"],
        Some((Toolchain::Go, _)) => &["go build ./...", "go test ./..."],
        Some((Toolchain::Node, _)) => &["npm test"],
        Some((Toolchain::Python, _)) => &[python],
        None => &[],
    };
    let mut run = TestRun {
        status: Status::Skipped,
        command: String::new(),
        build_failed: false,
        output: "the target has no known manifest".to_owned(),
    };
    let deadline = tokio::time::Instant::now() + LIMIT;
    for (index, command) in commands.iter().enumerate() {
        let ran = tokio::time::timeout_at(deadline, execute(command, &target.root, &environment));
        let nothing_ran =
            regex!(r"No module named pytest|no tests ran|Missing script|no test specified");
        (run.status, run.output) = match ran.await {
            Ok(Ok((true, output))) => (Status::Passed, output),
            Ok(Ok((false, output))) if nothing_ran.is_match(&output) => (Status::Skipped, output),
            Ok(Ok((false, output))) => (Status::Failed, output),
            Ok(Err(error)) => (Status::Error, format!("`{command}`: {error}")),
            Err(_) => (Status::Timeout, String::new()),
        };
        run.command = (*command).to_owned();
        run.build_failed = run.status == Status::Failed && index + 1 < commands.len();
        if run.status != Status::Passed {
            break;
        }
    }
    run
}

async fn execute(
    line: &str,
    folder: &Path,
    environment: &[(OsString, OsString)],
) -> io::Result<(bool, String)> {
    let mut words = line.split(' ');
    let path = environment
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let program = which::which_in(
        words.next().unwrap_or_default(),
        path.map(|(_, value)| value),
        folder,
    )
    .map_err(|_| io::Error::other("the program is not on PATH"))?;
    // A file, unlike a pipe, cannot be held open by a process that the tests leave behind.
    let mut log = tempfile::tempfile()?;
    let mut command = tokio::process::Command::new(program);
    command
        .args(words)
        .current_dir(folder)
        .env_clear()
        .envs(environment.iter().cloned())
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log.try_clone()?);
    let mut tree = Tree::spawn(command)?;
    let passed = tree.wait().await?.success();
    drop(tree);

    let mut end = Vec::new();
    log.seek(SeekFrom::Start(log.metadata()?.len().saturating_sub(8_000)))?;
    log.take(8_000).read_to_end(&mut end)?;
    let end = String::from_utf8_lossy(&end);
    let end = gdd_files::screen::mask_secrets(&end);
    let lines: Vec<&str> = end.lines().collect();
    Ok((passed, lines[lines.len().saturating_sub(30)..].join("\n")))
}
