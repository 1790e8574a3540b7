"""trial.py GDD: the council trial. It runs inside with_real_peers.sh."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

VIEWS = {"codex": "a queue", "gemini": "polling", "qwen": "callbacks", "copilot": "timers"}


def gdd(*arguments: str, status: int = 0) -> Any:
    command = [sys.argv[1], *arguments, "--json"]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=1200, check=False
    )
    assert done.returncode == status, f"{command}: {done.returncode}\n{done.stdout!r}"
    return json.loads(done.stdout)


def debate() -> None:
    seats = [f"--seat={seat}" for seat in VIEWS]
    outcome = gdd("synod", *seats, "--rounds=3", "--timeout=300", "Explain how jobs should wait.")
    assert outcome["degradation"] == [], outcome["degradation"]
    assert {it["seat"]: it["verdict"] for it in outcome["panel"]} == VIEWS
    assert {it["trust"]["basis"] for it in outcome["panel"]} == {"peer"}
    calls = {it["phase"]: it["calls"] for it in outcome["usage"]}
    assert calls == {"solver": 4, "critic": 4, "court": 3, "synthesis": 1}, calls
    assert outcome["ruling"]["winner"] == "defence"
    assert outcome["answer"] == "## Answer\n\nUse a bounded queue."
    assert outcome["winner"] == "codex"
    assert [entry["holder"] for entry in outcome["dissent"]] == ["gemini", "qwen", "copilot"]


def review() -> None:
    gdd("peers", "enable", "codex", "gemini")
    Path("mean.py").write_text("def mean(xs):\n    return sum(xs) / len(xs)\n")
    verdict = gdd("review", "--by=council", status=1)
    found = [(it["path"], it["line"], it["severity"], it["verified"]) for it in verdict["findings"]]
    assert found == [("mean.py", 2, "error", True)], found
    gdd("events", "verify")


os.chdir(tempfile.mkdtemp())
subprocess.run(["git", "init", "-q"], check=True)
debate()
review()
print("ok: a debate of four real CLIs, and a review by two")
