"""upgrade.py RELEASED_GDD GDD: what the first stored is whole in the second."""

import json
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from mcp_client import McpClient
from scratch import DATABASE, WHO, Project, creation, first_line

RELEASED, CURRENT = sys.argv[1:]
KILLS = 40


def use(project: Project, gdd: str) -> Project:
    project.gdd[-1] = gdd
    return project


def stored_by_the_release(top: Path) -> Project:
    """Reviews in each state. `approved.txt` is staged, and `rejected.txt` is not."""
    project = Project(top, RELEASED)
    project.write("../home/.config/gdd/config.json", json.dumps({"trust_script_verdicts": True}))
    for name, moves in {
        "closed": ["approve", "close"],
        "withdrawn": ["withdraw"],
        "pending": ["comment -m Reading"],
        "rejected": ["request-changes -m No"],
        "approved": ["approve"],
    }.items():
        project.git("reset", "-q")
        project.write(f"{name}.txt", f"{name}\n" * 200_000)
        project.git("add", f"{name}.txt")
        review = project.json("review --staged --wait 0", status=3)["review_id"]
        for move in moves:
            project.json(f"reviews {move} {review}")
    return project


def answers(project: Project) -> list[Any]:
    reviews = project.json("reviews list")
    shown = [project.json(f"reviews show {row['review_id']}") for row in reviews["reviews"]]
    reports = [project.json(line) for line in ("gate", "reviews stats", "events verify")]
    return [reviews, shown, reports]


def holds(new: Any, old: Any) -> bool:
    """Whether the new answer is the old one, but for keys that were added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return bool(new == old)


def dump(database: Path) -> list[str]:
    with closing(sqlite3.connect(database)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return list(db.iterdump())


def racing_commands_give_the_same_answers(project: Project) -> None:
    before, rows = answers(project), dump(project.root / DATABASE)
    use(project, CURRENT)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(project.json, ["reviews list", "gate", "events verify"] * 2))
    assert holds(answers(project), before)
    [backup] = (project.root / ".planning").glob("*.bak")
    assert dump(backup) == rows

    assert project.json("review --staged --wait 0")["approved"]
    project.git("add", "rejected.txt")
    assert project.json("gate", status=1)["uncovered"][0]["reason"] == "rejected"
    refused = use(project, RELEASED).run("reviews list")
    assert refused.returncode == 2 and "upgrade gdd" in refused.stderr, refused


def the_released_server_is_told_to_restart(project: Project) -> None:
    with project.started("serve --port 0") as server:
        client = McpClient(first_line(server) + "/mcp")
        first = client.call("create_review", intent="Before", diff=creation("one"), **WHO)
        before = answers(use(project, CURRENT))
        for refused in (
            client.call("create_review", intent="After", diff=creation("two"), **WHO),
            client.call("claim_review", review_id=first["review_id"], reviewer_id="old"),
        ):
            assert "a newer gdd has upgraded" in refused["error"], refused
        assert answers(project) == before


def a_killed_upgrade_loses_nothing(project: Project) -> None:
    state, saved = project.root / ".planning", project.top / "saved"
    shutil.copytree(state, saved)
    old_rows = dump(project.root / DATABASE)
    began = time.monotonic()
    use(project, CURRENT).json("reviews list")
    duration, new_rows = time.monotonic() - began, dump(project.root / DATABASE)
    during = 0
    for kill in range(KILLS):
        shutil.rmtree(state)
        shutil.copytree(saved, state)
        with project.started("reviews list") as process:
            time.sleep(duration * kill / KILLS)
            process.kill()
        during += any(state.glob("*.bak*")) and dump(project.root / DATABASE) == old_rows
        project.json("reviews list")
        assert dump(project.root / DATABASE) == new_rows
        assert all(dump(backup) == old_rows for backup in state.glob("*.bak"))
    print(f"{during} of {KILLS} kills came between the start of the backup and the upgrade's end")


TRIALS: list[Callable[[Project], None]] = [
    racing_commands_give_the_same_answers,
    the_released_server_is_told_to_restart,
    a_killed_upgrade_loses_nothing,
]
for trial in TRIALS:
    with tempfile.TemporaryDirectory() as top:
        trial(stored_by_the_release(Path(top).resolve()))
    print("ok", trial.__name__)
