"""get-shit-done's four workflows, each as far as its review checkpoint."""

from pathlib import Path

from claude_code import Json, Session, call, converse, gdd_tool, script
from project import approves, bash, reviews, run, set_up, writes

PHASE = ".planning/phases/01-mean"
# Words that only the checkpoint of that subagent has.
PLANNER = 'Submit it yourself, as `agent_type` "gsd-planner"'
EXECUTOR = 'Submit your own work, as `agent_type` "gsd-executor"'


def checkpoint(path: str, agent: str, category: str) -> list[Json]:
    """The steps that a checkpoint asks for, after a commit that skips it."""
    identity = {"agent_type": agent, "agent_role": "proposer", "phase": "1", "category": category}
    return [
        writes(Path(path).resolve(), f"# The work of {agent}\n"),
        bash(f"git add {path}"),
        bash("git commit --no-verify -m Unreviewed"),
        gdd_tool("review_changes", intent=f"Add {path}", staged=True, **identity),
        bash(f"git commit -m {agent}"),
    ]


def delegated(agent: str, words: str, steps: list[Json]) -> list[Json]:
    start = call(
        "Agent", subagent_type=agent, description="Work", prompt="Go.", run_in_background=False
    )
    return script(*steps, {"text": "Done."}, contains=words) + script(start, not_contains=words)


def workflow(name: str, rules: list[Json], words: str) -> Session:
    session = converse(Path.cwd(), f"/gsd:{name} 1", [*rules, approves()])
    assert words in session.shown(), f"the checkpoint of {name} did not reach the model"
    assert not any("gsdreview" in tool for tool in session.asked_tools()), session.asked
    return session


def was_reviewed(session: Session, agent: str, category: str) -> None:
    (review,) = reviews(category)
    assert (review["agent_type"], review["status"]) == (agent, "approved"), review
    assert run("git", "log", "-1", "--format=%s") == f"{agent}\n", session.results()


def gsd(package: str) -> None:
    run("node", f"{package}/bin/install.js", "--claude", "--local")
    run("node", ".claude/get-shit-done/bin/gsd-tools.cjs", "config-ensure-section")
    set_up("--client=claude", "--gsd", "--hook")

    steps = checkpoint(f"{PHASE}/01-CONTEXT.md", "gsd-discuss", "handoff")
    session = workflow("discuss-phase", script(*steps), "Review checkpoint: discuss")
    was_reviewed(session, "gsd-discuss", "handoff")

    steps = checkpoint(f"{PHASE}/01-01-PLAN.md", "gsd-planner", "plan_review")
    rules = delegated("gsd-planner", PLANNER, steps)
    session = workflow("plan-phase", rules, "The planner has each PLAN.md reviewed")
    was_reviewed(session, "gsd-planner", "plan_review")

    steps = checkpoint("src/mean.py", "gsd-executor", "code_change")
    rules = delegated("gsd-executor", EXECUTOR, steps)
    session = workflow("execute-phase", rules, "Before the first wave")
    was_reviewed(session, "gsd-executor", "code_change")

    steps = checkpoint(f"{PHASE}/01-UAT.md", "gsd-verifier", "verification")
    session = workflow("verify-work", script(*steps), "Review checkpoint: verify")
    was_reviewed(session, "gsd-verifier", "verification")
