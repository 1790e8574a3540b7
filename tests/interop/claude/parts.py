"""parts.py GDD PART [PROGRAM]: one part of the trial. It runs inside with_real_peers.sh."""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from claude_code import Json, Session, call, converse, gdd_tool, script
from gsd import gsd
from project import (
    REVIEWER,
    RULE,
    approves,
    bash,
    commit_all,
    head,
    objects,
    put_on_path,
    reviews,
    run,
    set_up,
    start,
    write,
    writes,
)

EVERYTHING = ("--client=claude", "--hook", "--plans")
HASTY, CAREFUL = "# Add mean\nDivide the sum.\n", "# Add mean\nGive 0 for no numbers.\n"
FAULTY = "def mean(xs):\n    return sum(xs) / len(xs)\n"
MENDED = "def mean(xs):\n    return sum(xs) / len(xs) if xs else 0.0\n"
FINDING = "An empty list divides by zero."
REVIEWS = [approves(contains="Give 0 for"), approves(contains="if xs else 0.0"), objects(FINDING)]
REMINDER = "This reminder is not repeated"


def plan(folder: Path, texts: list[str], reviewer: list[Json]) -> Session:
    """Has the agent write each text in its plan file, and offer it to the user."""
    opening = converse(folder, "Plan it.", [], "--permission-mode=plan")
    found = re.search(r"/\S+/plans/\S+\.md", opening.shown())
    assert found, "Claude Code named no plan file"
    offers = [(writes(Path(found[0]), text), call("ExitPlanMode")) for text in texts]
    steps = script(*(step for offer in offers for step in offer))
    return converse(folder, "Go on.", steps + reviewer, "--permission-mode=plan", "--continue")


def has_a_plan_sent_back_and_approved(folder: Path) -> None:
    session = plan(folder, [HASTY, CAREFUL], REVIEWS)
    assert FINDING in session.shown(), "the agent was not given the finding"
    (asked,) = session.asked
    note, text = asked["input"]["plan"].split("\n\n")
    assert text == CAREFUL, "the user was asked about the wrong plan"
    assert "Approved by local" in note, note
    (review,) = reviews("plan_review")
    assert (review["round"], review["status"]) == (2, "approved"), review


def proposes_revises_and_commits(folder: Path) -> None:
    start, file = head(folder), folder / "mean.py"
    propose = {"intent": "Add mean", "agent_type": "claude"}
    skip_hooks = bash("git add mean.py && git commit --no-verify -m 'Add mean'")
    steps = script(writes(file, FAULTY), gdd_tool("review_changes", **propose), skip_hooks)
    session = converse(folder, "Add it.", steps + REVIEWS)
    for text in RULE, "Reviews through gdd", FINDING, "Gate shut":
        assert text in session.shown(), f"the model was not shown {text!r}"
    assert session.asked_tools() == ["Write"], session.asked
    assert head(folder) == start, "--no-verify landed"

    (review,) = reviews("code_change")
    steps = script(
        bash(f"cat >mean.py <<'END'\n{MENDED}END"),
        gdd_tool("review_changes", review_id=review["review_id"], **propose),
        bash("git add mean.py && git commit -m 'Add mean'"),
        gdd_tool("close_review", review_id=review["review_id"], closer_role="proposer"),
    )
    session = converse(folder, "Mend it.", steps + REVIEWS)
    assert run("git", "-C", folder, "show", "HEAD:./mean.py") == MENDED, session.results()
    assert REMINDER not in session.shown()
    (review,) = reviews("code_change")
    assert (review["round"], review["status"]) == (2, "closed"), review


def subfolder() -> None:
    set_up(*EVERYTHING)
    has_a_plan_sent_back_and_approved(Path("src").resolve())
    proposes_revises_and_commits(Path("src").resolve())


def worktree() -> None:
    set_up(*EVERYTHING)
    side = Path(tempfile.mkdtemp())
    run("git", "worktree", "add", "-b", "side", side)
    has_a_plan_sent_back_and_approved(side)
    proposes_revises_and_commits(side)


def entered_worktree() -> None:
    """The server stays where it started, so the agent must be told to name the worktree."""
    set_up(*EVERYTHING)
    write("unrelated.txt", "The user's own work.\n")
    side = Path(".claude/worktrees/side").resolve()
    steps = script(
        call("EnterWorktree", name="side"),
        writes(side / "mean.py", MENDED),
        bash("git add mean.py && git commit --no-verify -m Early"),
        gdd_tool("review_changes", intent="Add mean", worktree=str(side)),
        bash("git add mean.py && git commit -m Reviewed"),
    )
    session = converse(Path.cwd(), "Add it.", steps + REVIEWS)
    assert "absolute path as `worktree`" in session.shown()
    assert "`closer_role`" in session.shown()
    assert "unrelated.txt" not in session.shown(REVIEWER)
    assert run("git", "-C", side, "log", "-1", "--format=%s") == "Reviewed\n", session.results()


def failed_plan() -> None:
    set_up(*EVERYTHING)
    session = plan(Path.cwd(), [HASTY], [{"model": REVIEWER, "status": 401}])
    assert "This plan has no verdict" in session.told(), session.told()
    (asked,) = session.asked
    assert "local gave no verdict" in asked["input"]["plan"], (
        "the user was asked without being told"
    )


def reminder() -> None:
    set_up(*EVERYTHING)
    folder = Path("src").resolve()
    session = converse(folder, "Add it.", script(writes(folder / "mean.py", FAULTY)))
    assert len(session.requests) == 3, "the agent did not go on exactly once"
    assert REMINDER in session.shown() and "src/mean.py" in session.shown()
    assert REMINDER not in converse(folder, "What time is it?", []).shown()


def missing_gdd() -> None:
    set_up(*EVERYTHING)
    clone = Path(tempfile.mkdtemp())
    run("git", "clone", ".", clone)
    (Path.home() / "bin/gdd").unlink()
    write("mean.py", FAULTY)
    start = head(Path.cwd())
    converse(Path.cwd(), "Commit.", script(bash("git add -A && git commit --no-verify -m Add")))
    assert head(Path.cwd()) == start, "a commit landed while the gate could not run"
    converse(clone, "Work.", script(bash("touch worked")))
    assert (clone / "worked").exists(), "a teammate who lacks gdd was blocked"


def other_shells(powershell: str) -> None:
    set_up(*EVERYTHING)
    put_on_path("pwsh", powershell)
    os.environ["CLAUDE_CODE_USE_POWERSHELL_TOOL"] = "1"
    write("mean.py", MENDED)
    line = "git add mean.py; if ($?) { git commit --no-verify -m @'\nIt's the mean\n'@ }"
    watched = "git add mean.py && git commit --no-verify -m Watched"
    steps = script(
        call("PowerShell", command=line),
        call("Monitor", command=watched, description="Commit", timeout_ms=60_000),
        gdd_tool("review_changes", intent="Add mean"),
        call("PowerShell", command=line),
    )
    results = converse(Path.cwd(), "Commit.", steps + REVIEWS).results()
    assert all("mean.py: not reviewed" in result["content"] for result in results[:2]), results
    assert run("git", "log", "-1", "--format=%s") == "It's the mean\n", results


def commands() -> None:
    """Each command runs gdd unasked, and none gives the user's consent to a peer."""
    set_up("--client=claude")
    question = " <<'END'\nA queue or a table?\nEND"
    for command, allowed, refused in [
        ("/gdd-peers", "gdd peers", "gdd peers enable qwen"),
        ("/synod Why?", f"gdd synod - --mode design{question}", "gdd synod - --seat x </dev/null"),
        ("/synod-setup", "gdd synod doctor", "gdd synod doctor --help"),
        ("/cancel-synod", "gdd synod cancel", "gdd synod list"),
    ]:
        session = converse(Path.cwd(), command, script(bash(allowed), bash(refused)))
        assert [asked["input"]["command"] for asked in session.asked] == [refused], session.asked


def files() -> dict[Path, bytes | None]:
    """All that a set-up may touch."""
    tops = [Path.cwd(), Path.home() / ".config/gdd", Path.home() / ".codex"]
    paths = [path for top in tops for path in top.rglob("*")]
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


def upgrade(released: str) -> None:
    """What 0.1.0 set up is removed as it is, or cured and then removed."""
    flags = ["--client=claude", "--hook", "--yes"]
    write(".claude/settings.json", '{ "model": "sonnet" }\r\n')
    commit_all()
    before = files()
    for cures in False, True:
        put_on_path("gdd", released)
        run("gdd", "init", *flags)
        put_on_path("gdd", sys.argv[1])
        if cures:
            assert RULE not in converse(Path.cwd(), "Hello.", []).shown()
            assert "hide AGENTS.md" in run("gdd", "doctor", status=1)
            run("gdd", "init", *flags, "--plans")
            run("gdd", "doctor")
            # Plan mode has no reminder, whose record would outlast the set-up.
            shown = converse(Path("src"), "Hello.", [], "--permission-mode=plan").shown()
            assert RULE in shown and shown.count("## Reviews through gdd") == 1
        run("gdd", "init", "--remove", "--yes")
        after = files()
        assert after == before, [p for p in after | before if after.get(p, 0) != before.get(p, 0)]


PARTS: list[Callable[..., None]] = [
    subfolder,
    worktree,
    entered_worktree,
    failed_plan,
    reminder,
    missing_gdd,
    other_shells,
    commands,
    upgrade,
    gsd,
]

if __name__ == "__main__":
    start(sys.argv[1])
    (part,) = (part for part in PARTS if part.__name__ == sys.argv[2])
    part(*sys.argv[3:])
