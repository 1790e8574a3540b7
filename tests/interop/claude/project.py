"""The trial's project, and its scripted reviewer."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from claude_code import HUNG, Json, call

REVIEWER = "mock-reviewer"
RULE = "Name every variable after a bird."


def run(*command: str | Path, status: int = 0) -> str:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=HUNG, check=False
    )
    assert done.returncode == status, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def write(path: str | Path, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def put_on_path(name: str, program: str) -> None:
    link = Path.home() / "bin" / name
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(program)


def start(gdd: str) -> None:
    """Enters a new repository that has an AGENTS.md, and a reviewer enabled."""
    put_on_path("gdd", gdd)
    os.environ["PATH"] = f"{Path.home()}/bin:{os.environ['PATH']}"
    os.chdir(tempfile.mkdtemp())
    run("git", "init")
    run("git", "config", "user.name", "Trial")
    run("git", "config", "user.email", "trial@example.invalid")
    peer = {"kind": "google", "base_url": os.environ["MOCK_MODEL_URL"], "model": REVIEWER}
    peer["api_key_env"] = "GEMINI_API_KEY"
    settings = {"peers": {"local": peer}, "enabled_peers": ["local"]}
    write(Path.home() / ".config/gdd/config.json", json.dumps(settings))
    write("AGENTS.md", f"{RULE}\n")
    write("src/README.md", "The sources.\n")
    commit_all()


def commit_all() -> None:
    run("git", "add", "-A")
    run("git", "-c", "core.hooksPath=/dev/null", "commit", "-m", "A step of the trial")


def set_up(*flags: str) -> None:
    run("gdd", "init", "--yes", *flags)
    commit_all()
    run("gdd", "doctor")


def reviews(category: str) -> list[Json]:
    listed = json.loads(run("gdd", "reviews", "list", "--json"))["reviews"]
    return [review for review in listed if review["category"] == category]


def head(folder: Path) -> str:
    return run("git", "-C", folder, "rev-parse", "HEAD")


def approves(**conditions: Any) -> Json:
    verdict = {"verdict": "approved", "summary": "It is sound.", "findings": []}
    return {"model": REVIEWER, "text": verdict, **conditions}


def objects(message: str) -> Json:
    findings = [{"severity": "error", "message": message}]
    verdict = {"verdict": "changes_requested", "summary": "It has a fault.", "findings": findings}
    return {"model": REVIEWER, "text": verdict}


def bash(command: str) -> Json:
    return call("Bash", command=command)


def writes(path: Path, text: str) -> Json:
    return call("Write", file_path=str(path), content=text)
