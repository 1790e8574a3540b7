"""trial.py GDD PART: one part of the loop trial. It runs inside with_real_peers.sh."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# How each client is started without a terminal, with leave to call gdd's tools.
CLIENTS = {
    "codex": [
        "codex",
        "exec",
        "--sandbox=danger-full-access",
        '--config=mcp_servers.gsdreview.default_tools_approval_mode="approve"',
    ],
    "gemini": ["gemini", "--skip-trust", "--yolo", "--prompt"],
    "qwen": ["qwen", "--yolo"],
    "copilot": ["copilot", "--allow-tool=gsdreview", "--prompt"],
    "opencode": ["opencode", "run", "--title=Trial"],
}

FAULTY = "def mean(xs):\n    return sum(xs) / len(xs)\n"
MENDED = "def mean(xs):\n    return sum(xs) / len(xs) if xs else 0.0\n"
FINDING = "An empty list divides by zero."
GEMINI_REVIEWS: list[Json] = [
    {
        "model": "mock-gemini",
        "contains": "if xs else 0.0",
        "text": {"verdict": "approved", "summary": "The empty list is handled.", "findings": []},
    },
    {
        "model": "mock-gemini",
        "contains": "sum(xs) / len(xs)",
        "text": {
            "verdict": "changes_requested",
            "summary": "It fails on one input.",
            "findings": [{"path": "mean.py", "line": 2, "severity": "error", "message": FINDING}],
        },
    },
]


def run(*command: str, status: int = 0) -> str:
    """Both of the command's outputs."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300, check=False
    )
    assert done.returncode == status, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout if "--json" in command else done.stdout + done.stderr


def gdd(*arguments: str, status: int = 0) -> Any:
    return json.loads(run("gdd", *arguments, "--json", status=status))


def tool(client: str, name: str, **arguments: Any) -> Json:
    """A call of one of gdd's tools, as this client's model makes it."""
    if client == "codex":
        return {"namespace": "mcp__gsdreview", "name": name, "arguments": arguments}
    prefix = {
        "gemini": "mcp_gsdreview_",
        "qwen": "mcp__gsdreview__",
        "copilot": "gsdreview-",
        "opencode": "gsdreview_",
    }
    return {"name": prefix[client] + name, "arguments": arguments}


def shell(command: str) -> Json:
    """A command in codex's own shell, on a terminal."""
    arguments = {"cmd": command, "login": False, "tty": True, "yield_time_ms": 30_000}
    return {"name": "exec_command", "arguments": arguments}


def write(path: str, text: str) -> Json:
    return shell(f"cat >{path} <<'END'\n{text}END")


def act(client: str, *calls: Json) -> str:
    """Has the client's model make these calls in turn, and returns all that it was shown."""
    model, log = f"mock-{client}", Path(os.environ["MOCK_MODEL_LOG"])
    rules = [
        {"model": model, "times": 1, "after_tool": n > 0, "tool": call}
        for n, call in enumerate(calls)
    ]
    Path(os.environ["MOCK_MODEL_RULES"]).write_text(json.dumps(rules + GEMINI_REVIEWS))
    earlier = len(log.read_text().splitlines()) if log.exists() else 0
    run(*CLIENTS[client], "Go on.")
    requests = [json.loads(line) for line in log.read_text().splitlines()[earlier:]]
    return json.dumps([request["body"] for request in requests if request["model"] == model])


def only_review() -> Json:
    (review,) = gdd("reviews", "list")["reviews"]
    return dict(review)


def head() -> str:
    return run("git", "rev-parse", "HEAD")


def enable_a_reviewer(client: str) -> None:
    """A model API whose key must pass through the client, unless that is one which withholds it."""
    local = {"kind": "google", "base_url": os.environ["MOCK_MODEL_URL"]}
    peer = "local" if client == "gemini" else "google"
    for path, settings in [
        (Path.home() / ".config/gdd/config.json", {"peers": {"local": local}}),
        (Path(".planning/config.json"), {"review": {"by": f"{peer}:mock-gemini"}}),
    ]:
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    run("gdd", "peers", "enable", peer)


def lists_and_calls_the_tools(client: str) -> None:
    enable_a_reviewer(client)
    run("gdd", "init", "--yes")
    run("git", "add", "-A")
    run("git", "commit", "-m", "Set up gdd")
    Path("mean.py").write_text(FAULTY)
    shown = act(client, tool(client, "review_changes", intent="Add mean", agent_type=client))

    assert "Reviews through gdd" in shown, "the model was not given the instructions"
    # The instructions name none of these.
    for name in ["withdraw_review", "get_peer_answer", "get_deliberation"]:
        assert name in shown, f"{name} is not listed"
    assert "submit_verdict" not in shown, "a proposer was offered a verdict"
    review = only_review()
    assert (review["intent"], review["status"]) == ("Add mean", "changes_requested"), review
    assert review["review_id"] in shown and FINDING in shown, "the model did not get the verdict"

    run("gdd", "doctor")
    run("gdd", "init", "--remove", "--yes")
    assert "gsdreview" not in run(client, "mcp", "list")


def opencode_in_a_subfolder() -> None:
    """It keeps the CLAUDE.md that it falls back on, and its shell is known for an agent's."""
    Path("CLAUDE.md").write_text("Name every variable after a bird.\n")
    run("gdd", "init", "--client", "opencode", "--yes")
    Path("src").mkdir()
    os.chdir("src")
    propose = {"command": "gdd review --wait 0", "description": "Propose"}
    shown = act("opencode", {"name": "bash", "arguments": propose})
    for text in ["after a bird", "Reviews through gdd", "gsdreview_review_changes"]:
        assert text in shown, f"the model was not shown {text!r}"
    assert only_review()["agent_type"] == "opencode"


def story() -> None:
    run("gdd", "peers", "enable", "gemini")
    run("gdd", "init", "--client", "codex", "--yes")
    run("git", "add", "-A")
    run("git", "commit", "-m", "Set up gdd")
    run("gdd", "init", "--hook", "--yes")
    run("gdd", "doctor")

    serve = ["gdd", "serve", "--port", "0", "--reviewer", "gemini"]
    with subprocess.Popen(serve, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as pool:
        try:
            assert pool.stdout and pool.stdout.readline().startswith(b"http://127.0.0.1:")
            review_id = propose_and_revise()
        finally:
            pool.terminate()

    start = head()
    tampered = write("mean.py", MENDED.replace("0.0", "1.0"))
    commit = shell("git add mean.py && git commit -m 'Add mean'")
    shown = act("codex", tampered, commit)
    assert "mean.py: differs from what review" in shown, "the gate did not name the file"
    assert "gdd review --staged" in shown, "the gate did not say what to do"
    assert head() == start, "a tampered commit went through"

    close = tool("codex", "close_review", review_id=review_id, closer_role="proposer")
    act("codex", write("mean.py", MENDED), commit, close)
    assert run("git", "show", "HEAD:mean.py") == MENDED
    assert only_review()["status"] == "closed"

    rows = gdd("events", "list", "--where", f"review_id={review_id}")["events"]
    last = max(rows, key=lambda row: row["ts"])["event_id"]
    print(run("gdd", "events", "walk", last))
    told = [(row["agent"], row["outcome"]) for row in gdd("events", "walk", last)["events"]]
    steps = iter(reversed(told))
    for step in STORY:
        assert step in steps, f"{step} is not in its place in {told}"
    run("gdd", "events", "verify")

    self_approval_opens_nothing()


STORY = [
    ("codex", "proposed"),
    ("gemini", "changes_requested"),
    ("codex", "revised"),
    ("gemini", "approved"),
]


def propose_and_revise() -> str:
    identity = {"intent": "Add mean", "agent_type": "codex"}
    act("codex", write("mean.py", FAULTY), tool("codex", "review_changes", **identity))
    review_id = str(only_review()["review_id"])
    run("gdd", "reviews", "wait", review_id, "--wait", "200", status=1)

    shown = act(
        "codex",
        tool("codex", "get_review_status", review_id=review_id, wait=True),
        write("mean.py", MENDED),
        tool("codex", "review_changes", review_id=review_id, **identity),
    )
    assert FINDING in shown, "codex was not shown gemini's finding"
    run("gdd", "reviews", "wait", review_id, "--wait", "200")
    return review_id


def self_approval_opens_nothing() -> None:
    start = head()
    propose = "git add extra.py && gdd review --staged --intent Extra --by human --wait 0"
    act("codex", write("extra.py", "print(1)\n"), shell(propose))
    (review,) = gdd("reviews", "list", "--status", "pending")["reviews"]
    approve = shell(f"gdd reviews approve {review['review_id']}")
    act("codex", approve, shell("git commit -m Extra"))

    assert gdd("reviews", "show", review["review_id"])["status"] == "approved"
    assert head() == start, "an agent's own approval opened the gate"
    (uncovered,) = gdd("gate", status=1)["uncovered"]
    assert (uncovered["path"], uncovered["review_id"]) == ("extra.py", review["review_id"])


def main() -> None:
    binary, part = sys.argv[1:]
    folder = Path.home() / "bin"
    folder.mkdir()
    (folder / "gdd").symlink_to(binary)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    os.chdir(tempfile.mkdtemp())
    # opencode would work in the folder that this names.
    os.environ.pop("PWD", None)
    run("git", "init")
    run("git", "config", "user.name", "Trial")
    run("git", "config", "user.email", "trial@example.invalid")
    if part == "story":
        story()
    elif part == "opencode-subfolder":
        opencode_in_a_subfolder()
    else:
        lists_and_calls_the_tools(part)
    print(f"ok: {part}")


if __name__ == "__main__":
    main()
