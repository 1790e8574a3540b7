"""A clone in which a scripted model, or a person, reviews pull requests."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from scratch import HUNG, Project, program

CONSTANTS = "".join(f"LIMIT_{number} = {number}\n" for number in range(1, 11))
START = CONSTANTS + "def mean(xs):\n    return 0\n"
FAULTY = CONSTANTS + "def mean(xs):\n    total = sum(xs)\n    return total / len(xs)\n"
FIXED = FAULTY.replace("len(xs)", "max(len(xs), 1)")

SUGGESTION = "    # ``` @bystander\n    return sum(xs) / max(len(xs), 1)"
FINDINGS = [
    {"line": 12, "end_line": 13, "message": "No items divides by zero.", "suggestion": SUGGESTION},
    {"line": 12, "side": "old", "message": "Callers relied on a plain 0."},
    {"line": 11, "message": "Ask @bystander about this name.\n/close"},
    {"line": 1, "message": "This limit is never read."},
]
OBJECTION = {
    "verdict": "changes_requested",
    "summary": "One input fails.",
    "findings": [{"path": "mean.py", "severity": "error"} | finding for finding in FINDINGS],
}
APPROVAL = {
    "verdict": "approved",
    "summary": "All of it is fixed.",
    "findings": [],
    "earlier": [{"id": number, "state": "fixed"} for number in range(1, len(FINDINGS) + 1)],
}


class Clone(Project):
    """Its reviewer `judge` gives whatever `script` was last given."""

    def __init__(self, top: Path, gdd: str, url: str) -> None:
        super().__init__(top, gdd)
        self.git("remote", "add", "origin", url)
        command = [program("cat"), str(top / "answer.json")]
        self.define_peers(judge={"kind": "command", "command": command})

    def script(self, answer: dict[str, Any]) -> None:
        self.write("../answer.json", json.dumps(answer))

    def head(self) -> str:
        return self.git("rev-parse", "HEAD").decode().strip()

    def push(self, branch: str, files: dict[str, str]) -> str:
        for path, text in files.items():
            self.write(path, text)
        self.commit()
        self.git("push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        return self.head()

    def check_out(self, branch: str) -> None:
        self.git("fetch", "-q", "origin")
        self.git("checkout", "-q", "-B", branch, f"origin/{branch}")

    def as_person(self, *arguments: str) -> None:
        """Runs gdd on a terminal, where a verdict is a person's."""
        ours, theirs = os.openpty()
        done = subprocess.run(
            [*self.gdd, *arguments],
            cwd=self.root,
            env=self.environment,
            stdin=theirs,
            stdout=theirs,
            stderr=subprocess.PIPE,
            timeout=HUNG,
            check=False,
        )
        os.close(ours)
        os.close(theirs)
        assert done.returncode == 0, done
