"""A scratch project for gdd, with a cleared environment and a cap on memory."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

KIB, MIB = 1 << 10, 1 << 20
HUNG = 300  # seconds; it never measures speed
DATABASE = ".planning/codex_review_broker.sqlite3"
WHO = {"agent_type": "test", "agent_role": "proposer", "phase": "1"}


def program(name: str) -> str:
    found = shutil.which(name)
    assert found, f"{name} is not installed"
    return found


class Project:
    """A git repository with one commit. Its home and temporary folder are beside it."""

    def __init__(self, top: Path, gdd: str, memory: int | str = "unlimited") -> None:
        self.top, self.root = top, top / "project"
        for folder in "project", "home", "bin", "tmp":
            (top / folder).mkdir(parents=True)
        (top / "bin/git").symlink_to(program("git"))
        self.environment = {"GIT_CONFIG_NOSYSTEM": "1"} | {
            name: str(top / folder)
            for name, folder in [("HOME", "home"), ("PATH", "bin"), ("TMPDIR", "tmp")]
        }
        self.gdd = [program("prlimit"), f"--data={memory}", gdd]
        self.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n")
        self.git("init", "-q", "--template=")
        self.commit()

    def write(self, path: str, content: str | bytes) -> Path:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    def define_peers(self, **peers: dict[str, Any]) -> None:
        self.write("../home/.config/gdd/config.json", json.dumps({"peers": peers}))

    def git(self, *arguments: str) -> bytes:
        return subprocess.check_output(["git", *arguments], cwd=self.root, env=self.environment)

    def commit(self) -> None:
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "A commit")

    @contextmanager
    def started(self, line: str, stdin: Any = subprocess.PIPE) -> Iterator[subprocess.Popen[str]]:
        with subprocess.Popen(
            [*self.gdd, *line.split()],
            cwd=self.root,
            env=self.environment,
            text=True,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            try:
                yield process
            finally:
                process.terminate()

    def run(self, line: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        with self.started(line) as process:
            stdout, stderr = process.communicate(stdin, timeout=HUNG)
        return subprocess.CompletedProcess(line, process.returncode, stdout, stderr)

    def json(self, line: str, stdin: str = "", status: int = 0) -> Any:
        done = self.run(f"{line} --json", stdin)
        assert done.returncode == status, done
        return json.loads(done.stdout)


def first_line(process: subprocess.Popen[str]) -> str:
    assert process.stdout
    return process.stdout.readline().strip()


def creation(path: str, size: int = 0, line: str = "+" + "x" * 62 + "\n") -> str:
    """A diff of about this size that creates a file."""
    count = max(1, size // len(line))
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{count} @@\n{line * count}"


def card_reply(sections: str) -> str:
    return f"```diff\n# target: user\n{sections}\n```\n"
