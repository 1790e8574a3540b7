"""disk.py GDD: a command that cannot write says why, harms nothing, and works once it can."""

import json
import re
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from mcp_client import McpClient
from scratch import DATABASE, HUNG, KIB, WHO, Project, card_reply, creation, first_line, program

FULL = "No space left on device|disk is full"
UNWRITABLE = "Read-only file system|Permission denied|can be written"
PAGE = 4 * KIB
# More than fits in what is left of a file's last page, so that a write can stop halfway.
LONG = "Long enough to need new pages. " * 400


def commands(peer: str, client: str) -> dict[str, str]:
    """Each command that writes, with its input. Other names make it write something new."""
    return {
        "review --wait 0 --description -": LONG + peer,
        "serve --port 0": "",
        "events append --agent a --outcome pass --data -": json.dumps({"summary": LONG}),
        "bandit update --agent a --tier opus --reward 1": "",
        "cards learn -": LONG + peer,
        "cards apply --from -": card_reply(f"## For {peer}\n\n{LONG}"),
        f"peers enable {peer}": "",
        f"init --yes --hook --client {client}": "",
    }


@contextmanager
def small_disk(gdd: str) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as top:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "small", top], check=True)
        try:
            project = Project(Path(top), gdd)
            # No longer the namespace's root, whom permissions do not stop.
            project.gdd[:0] = [program("unshare"), "--map-user=1000", "--map-group=1000"]
            project.write("AGENTS.md", LONG)
            project.write(".design/config.json", json.dumps({"note": LONG}))
            project.commit()
            project.write("new.txt", "To be reviewed.\n")
            yield project
        finally:
            subprocess.run(["umount", "--lazy", top], check=True)


@contextmanager
def full(project: Project, room: int = 0) -> Iterator[None]:
    with tempfile.TemporaryFile(dir=project.top, buffering=0) as filler:
        filler.write(bytes(8 << 20))
        filler.truncate(filler.tell() - room)
        yield


@contextmanager
def mounted_read_only(project: Project) -> Iterator[None]:
    subprocess.run(["mount", "-o", "remount,bind,ro", project.top], check=True)
    yield
    subprocess.run(["mount", "-o", "remount,bind,rw", project.top], check=True)


@contextmanager
def without_permission(project: Project) -> Iterator[None]:
    modes = {it: it.stat().st_mode for it in [project.root, *project.root.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    yield
    for path, mode in modes.items():
        path.chmod(mode)


def contents(project: Project) -> dict[str, object]:
    """All that a person would miss, and any draft that was left behind."""
    files = (it for it in project.top.rglob("*") if it.is_file() and not it.is_symlink())
    found: dict[str, object] = {
        str(file): file.read_bytes()
        for file in files
        if file.stat().st_size
        and not re.search(r"\.sqlite3|/info/exclude$|/(confirmed-peers|setup).json", str(file))
    }
    if (project.root / DATABASE).exists():
        with closing(sqlite3.connect(project.root / DATABASE)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            found |= {
                it: "a row" for it in database.iterdump() if it.startswith('INSERT INTO "rev')
            }
    return found


def attempt(project: Project, line: str, stdin: str) -> str | None:
    """The error, if the command failed."""
    with project.started(line) as process:
        if line.startswith("serve") and first_line(process):
            return None
        stderr = process.communicate(stdin, timeout=HUNG)[1]
    assert process.returncode in (0, 2, 3), f"{line}: {process.returncode}: {stderr}"
    return stderr if process.returncode == 2 else None


def faults(project: Project) -> Iterator[tuple[AbstractContextManager[None], str]]:
    """Each fault with its cause; the full disk has more room each time."""
    yield mounted_read_only(project), UNWRITABLE
    yield without_permission(project), UNWRITABLE
    pages = 0
    while pages < 1000:
        yield full(project, pages * PAGE), FULL
        pages += 1 + pages // 2


def until_it_works(project: Project, line: str, stdin: str) -> None:
    before, after_failures = contents(project), []
    for fault, cause in faults(project):
        with fault:
            error = attempt(project, line, stdin)
        if error is None:
            break
        assert re.search(f"error: .*({cause})", error), f"{line}: {error}"
        assert "again to finish" in error or not line.startswith("init"), error
        after_failures.append(contents(project))
    assert error is None and len(after_failures) > 2, f"{line}: {error or 'it wrote nothing'}"
    # Only `init` writes several files. Each is as it was or as it will be.
    whole = contents(project) if line.startswith("init") else before
    for found in after_failures:
        for key in before | found:
            assert found.get(key) in (before.get(key), whole.get(key, 0)), f"{line}: {key[:200]}"
    print(f"ok  {line}: refused {len(after_failures)} times, then worked", flush=True)


def each_command(gdd: str) -> None:
    with small_disk(gdd) as project:
        # First in a new project, then over what that wrote.
        for names in ("codex", "codex"), ("gemini", "claude"):
            for line, stdin in commands(*names).items():
                until_it_works(project, line, stdin)
        assert len(project.json("reviews list")["reviews"]) == 2
        assert project.json("events verify")["uncovered"] == 0
        derive = "cards derive --print-prompt --budget-tokens 99999"
        for line in "events list", derive, "bandit status", "init --remove --yes":
            done = project.run(line)
            assert (done.returncode, "warning" in done.stderr) == (0, False), done
        assert (project.root / "AGENTS.md").read_text() == LONG


def running_server(gdd: str) -> None:
    with small_disk(gdd) as project, project.started("serve --port 0") as server:
        with McpClient(first_line(server) + "/mcp", HUNG) as client:
            answers: list[dict[str, str]] = []
            for room in 4096, 0, 64, 256, 0, 4096:
                with full(project, room * KIB):
                    for _ in range(3):
                        diff = creation(f"file{len(answers)}", 20 * KIB)
                        answers.append(client.call("create_review", intent="A", diff=diff, **WHO))
                    listed = client.call("list_reviews")["reviews"]
            errors = [it["error"] for it in answers if "error" in it]
            assert errors and all(re.search(FULL, it) for it in errors), errors
            assert "error" not in answers[-1], answers[-1]
            acknowledged = [it["review_id"] for it in answers if "error" not in it]
            assert sorted(it["id"] for it in listed) == sorted(acknowledged)
        server.terminate()
        server.wait(HUNG)
        rows = project.json("events list --outcome proposed")["events"]
        assert sorted(it["review_id"] for it in rows) == sorted(acknowledged)
        print(f"ok  a running server kept {len(acknowledged)} reviews, and refused {len(errors)}")


each_command(sys.argv[1])
running_server(sys.argv[1])
