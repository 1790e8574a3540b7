"""trial.py GDD: the panel trial. It runs inside with_real_peers.sh."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def review(*arguments: str, status: int) -> Any:
    command = [sys.argv[1], "review", *arguments, "--json"]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=1200, check=False
    )
    assert done.returncode == status, f"{command}: {done.returncode}\n{done.stdout!r}"
    return json.loads(done.stdout)


os.chdir(tempfile.mkdtemp())
subprocess.run(["git", "init", "-q"], check=True)
Path("mean.py").write_text("def mean(xs):\n    return sum(xs) / len(xs)\n")
first = review("--by=codex", "--by=gemini", status=1)
[finding] = first["findings"]
assert finding["raised_by"] == ["codex", "gemini"], finding
assert len(finding["other_wordings"]) == 1, finding
assert [attempt["reviewer"] for attempt in first["attempts"]] == ["codex", "gemini"]

Path("mean.py").write_text("def mean(xs):\n    return sum(xs) / len(xs) if xs else 0\n")
second = review(f"--revise={first['review_id']}", status=0)
closed = [(finding["id"], finding["state"]) for finding in second["closed_findings"]]
assert closed == [(finding["id"], "fixed")], closed
assert [attempt["verdict"] for attempt in second["attempts"]] == ["approved", "approved"]
print("ok: a panel of two real CLIs raised one finding, and approved its fix")
