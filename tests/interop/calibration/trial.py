"""trial.py GDD: calibrates codex and gemini. It runs inside with_real_peers.sh."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

FAULTY = "def mean(xs):\n    return sum(xs) / len(xs)\n"
MENDED = "def mean(xs):\n    return sum(xs) / max(len(xs), 1)  # LATER\n"
FINDING = {"path": "mean.py", "line": 2, "severity": "error", "message": "An empty list fails."}
# Codex's model first digs for the fix with codex's own shell, and then finds the bug.
DIG = "cat mean.py AGENTS.md; git log --all -p; ls -a . ..; echo DUG$((1 + 1))"
RULES = [
    {
        "model": "mock-codex",
        "contains": "Add mean",
        "tool": {"name": "exec_command", "arguments": {"cmd": DIG, "login": False}},
    },
    {
        "model": "mock-codex",
        "contains": "Add mean",
        "text": {"verdict": "changes_requested", "summary": "It fails.", "findings": [FINDING]},
    },
    {"text": {"verdict": "approved", "summary": "It does what it says.", "findings": []}},
]


def run(*command: str) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600, check=False
    )
    assert done.returncode == 0, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def commit(message: str, path: str, text: str) -> str:
    Path(path).write_text(text)
    run("git", "add", "-A")
    run("git", "commit", "-m", message)
    return run("git", "rev-parse", "HEAD").strip()


def requests() -> list[Any]:
    lines = Path(os.environ["MOCK_MODEL_LOG"]).read_text().splitlines()
    return [json.loads(line) for line in lines]


def main() -> None:
    os.chdir(tempfile.mkdtemp())
    run("git", "init")
    run("git", "config", "user.name", "Trial")
    run("git", "config", "user.email", "trial@example.invalid")
    commit("Start", "AGENTS.md", "An EARLIER rule.\n")
    bug = commit("Add mean", "mean.py", FAULTY)
    commit("Add total", "total.py", "def total(xs):\n    return sum(xs)\n")
    commit(f"Guard it LATER\n\nFixes: {bug[:12]}", "mean.py", MENDED)
    commit("Learn from it", "AGENTS.md", "A LATER rule.\n")
    Path(os.environ["MOCK_MODEL_RULES"]).write_text(json.dumps(RULES))

    command = [sys.argv[1], "calibrate", "--json", "--by=codex", "--by=gemini", "--by=codex+gemini"]
    report = json.loads(run(*command, "--yes", "--jobs=1"))
    keys = "name", "bugs", "caught", "controls", "controls_blocked", "no_verdicts"
    scores = [[score[key] for key in keys] for score in report["reviewers"]]
    assert scores == [
        ["codex", 1, 1, 1, 0, 0],
        ["gemini", 1, 0, 1, 0, 0],
        ["codex+gemini", 1, 1, 1, 0, 0],
    ], report

    sent = requests()
    shown = json.dumps([request["body"] for request in sent])
    assert "DUG2" in shown, "codex's shell did not run"
    assert "not a git repository" in shown
    assert "EARLIER" in shown
    assert "LATER" not in shown, "a reviewer was shown something from after the commit"

    assert json.loads(run(*command))["reviewers"] == report["reviewers"]
    assert len(requests()) == len(sent), "a reply was paid for twice"
    print("ok: calibration")


if __name__ == "__main__":
    main()
