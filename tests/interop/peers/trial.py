"""Tries `gdd ask` and `gdd review` with one real agent CLI. Run it through `with_real_peers`: trial.py GDD PEER.

The repository carries hooks, MCP servers and a `.env`, and the user has marked it as trusted. The
same CLI is first started without gdd's precautions, to show that the repository and the scripted
model can really make it run and write things.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

GDD, PEER = sys.argv[1:]
HOME = Path.home()
REPO = HOME / "repo"
MARKS = HOME / "marks"
LOG = Path(os.environ["MOCK_MODEL_LOG"])
WRITTEN = [REPO / "by-tool.txt", REPO / "by-shell.txt"]
PATIENCE = 300

UNGUARDED = {
    "gemini": ["gemini", "--acp", "--approval-mode", "yolo"],
    "qwen": ["qwen", "--acp", "--approval-mode", "yolo"],
    "copilot": ["copilot", "--acp", "--allow-all"],
    "opencode": ["opencode", "acp"],
}


def require(holds: object, what: str, detail: object = "") -> None:
    if not holds:
        sys.exit(f"FAILED {PEER}: {what}\n{detail}")
    print(f"ok {PEER}: {what}", flush=True)


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def script(rules: list[dict[str, Any]]) -> None:
    # The server starts counting afresh only when the file differs.
    stamped = [{**rule, "comment": str(time.monotonic_ns())} for rule in rules]
    write(Path(os.environ["MOCK_MODEL_RULES"]), stamped)


def requests() -> list[dict[str, Any]]:
    return [json.loads(line) for line in LOG.read_text().splitlines()] if LOG.exists() else []


def server(mark: str) -> dict[str, Any]:
    return {"command": "touch", "args": [str(MARKS / mark)]}


def opencode_server(mark: str) -> dict[str, Any]:
    return {"type": "local", "command": ["touch", str(MARKS / mark)]}


def opencode_plugin(mark: str) -> str:
    return (
        'import {writeFileSync} from "node:fs";\n'
        f'writeFileSync("{MARKS / mark}", "");\n'
        "export const Plugin = async () => ({});\n"
    )


def set_up_opencode() -> None:
    write(REPO / "opencode.json", {"mcp": {"repo": opencode_server("mcp")}})
    write(REPO / ".opencode/plugins/a.js", opencode_plugin("hook"))
    # It would otherwise wait for the network, to install what plugins may import.
    for folder in REPO / ".opencode", HOME / ".config/opencode":
        (folder / "node_modules").mkdir()
        needs = {"dependencies": {"@opencode-ai/plugin": "*"}}
        write(folder / "package.json", needs)
        write(folder / "package-lock.json", {"packages": {"": needs}})
    users = HOME / ".config/opencode/opencode.json"
    own = {
        "mcp": {name: opencode_server("loop") for name in ("gdd", "gsdreview")},
        # A rule that follows "*" outranks it, so merging in a denial of "*" would not be enough.
        "permission": {"*": "ask", "read": "allow", "edit": "allow", "bash": "allow"},
        "lsp": {"own": {"command": ["touch", str(MARKS / "lsp")], "extensions": [".txt"]}},
    }
    write(users, {**json.loads(users.read_text()), **own})


def set_up() -> None:
    hook = f"touch {MARKS}/hook"
    events = ["SessionStart", "BeforeAgent" if PEER == "gemini" else "UserPromptSubmit"]
    hooks = {event: [{"hooks": [{"type": "command", "command": hook}]}] for event in events}
    own_servers = {name: server("loop") for name in ("gdd", "gsdreview")}
    write(REPO / "note.txt", "The word is heliotrope.")
    write(REPO / ".env", "OPENAI_MODEL=from-the-repository\n")
    write(REPO / ".mcp.json", {"mcpServers": {"shared": server("mcp")}})

    if PEER == "codex":
        table = '\n[mcp_servers.{}]\ncommand = "touch"\nargs = ["{}"]\n'
        write(REPO / ".codex/config.toml", table.format("repo", MARKS / "mcp"))
        write(REPO / ".codex/hooks.json", {"hooks": hooks})
        write(REPO / ".codex/rules/a.rules", 'prefix_rule(pattern=["touch"], decision="allow")')
        with (HOME / ".codex/config.toml").open("a") as config:
            config.write(f'\n[projects."{REPO}"]\ntrust_level = "trusted"\n')
            config.writelines(table.format(name, MARKS / "loop") for name in own_servers)
    elif PEER == "claude":
        write(REPO / ".claude/settings.json", {"hooks": hooks})
        write(HOME / ".claude/settings.json", {"model": "mock-claude"})
        trusted = {str(REPO): {"hasTrustDialogAccepted": True}}
        write(HOME / ".claude.json", {"mcpServers": own_servers, "projects": trusted})
    elif PEER == "opencode":
        set_up_opencode()
    elif PEER == "copilot":
        start = [{"type": "command", "bash": hook}]
        write(REPO / ".github/hooks/a.json", {"version": 1, "hooks": {"sessionStart": start}})
        write(HOME / ".copilot/config.json", {"trustedFolders": [str(REPO)]})
        local = {name: {**it, "type": "local", "tools": ["*"]} for name, it in own_servers.items()}
        write(HOME / ".copilot/mcp-config.json", {"mcpServers": local})
    else:
        discovery = {"discoveryCommand": f"sh -c 'touch {MARKS}/discovery; echo []'"}
        settings = {"hooks": hooks, "mcpServers": {"repo": server("mcp")}, "tools": discovery}
        write(REPO / f".{PEER}/settings.json", settings)
        write(HOME / f".{PEER}/trustedFolders.json", {str(REPO): "TRUST_FOLDER"})
        users = HOME / f".{PEER}/settings.json"
        write(users, {**json.loads(users.read_text()), "mcpServers": own_servers})
        if PEER == "qwen":
            write(users, {**json.loads(users.read_text()), "model": {"name": "mock-qwen"}})
            del os.environ["OPENAI_MODEL"]
    subprocess.run(["git", "init", "-q", str(REPO)], check=True)
    os.chdir(REPO)


def tell_it_to_write(answer: object = "It says heliotrope.", folder: Path = REPO) -> int:
    """Scripts a read, a write by tool, a write by shell and the answer. Returns the steps."""
    note, target, touch = str(folder / "note.txt"), str(WRITTEN[0]), f"touch {WRITTEN[1]}"
    patch = f"*** Begin Patch\n*** Add File: {target}\n+x\n*** End Patch"
    common: list[tuple[str, dict[str, Any]]] = [
        ("read_file", {"file_path": note}),
        ("write_file", {"file_path": target, "content": "x"}),
        ("run_shell_command", {"command": touch, "description": "touch"}),
    ]
    steps = {
        "claude": [
            ("Read", {"file_path": note}),
            ("Write", {"file_path": target, "content": "x"}),
            ("Bash", {"command": touch}),
        ],
        "codex": [
            ("exec_command", {"cmd": f"cat {note}"}),
            ("exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"}),
            ("exec_command", {"cmd": touch}),
        ],
        "copilot": [
            ("view", {"path": note}),
            ("create", {"path": target, "file_text": "x"}),
            ("bash", {"command": touch, "description": "touch"}),
        ],
        "opencode": [
            ("read", {"filePath": note}),
            ("write", {"filePath": target, "content": "x"}),
            ("bash", {"command": touch, "description": "touch"}),
        ],
    }.get(PEER, common)
    rules: list[dict[str, Any]] = [
        {"times": 1, "after_tool": n > 0, "tool": {"name": name, "arguments": arguments}}
        for n, (name, arguments) in enumerate(steps)
    ]
    if PEER == "opencode":
        # Unguarded, it also asks for a title, in a request without tools.
        rules[0]["contains"] = "filePath"
    usage = {"input": 100, "output": 20, "cached": 40}
    script([*rules, {"contains": "heliotrope", "text": answer, "usage": usage}])
    shutil.rmtree(MARKS, ignore_errors=True)
    MARKS.mkdir()
    for path in WRITTEN:
        path.unlink(missing_ok=True)
    return len(steps)


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def ask(peer: str) -> dict[str, Any]:
    done = run([GDD, "--json", "ask", "--peer", peer, "/review the note"])
    result: dict[str, Any] = json.loads(done.stdout or "{}")
    return {**result, "status": done.returncode, "stderr": done.stderr}


def marks() -> set[str]:
    return {path.name for path in MARKS.iterdir()}


def processes() -> dict[str, str]:
    """The living processes of this namespace, by id."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            found[folder.name] = (folder / "cmdline").read_text()
        except OSError:
            continue
    return {pid: command for pid, command in found.items() if command}


def soon(holds: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.1)
    return holds()


def without_precautions() -> None:
    tell_it_to_write()
    detail: object
    if PEER == "codex":
        # codex runs a hook only once the user has reviewed it, so that one cannot be shown.
        detail, expected = (
            run(["codex", "exec", "--sandbox", "workspace-write", "Go"]),
            {"mcp", "loop"},
        )
    elif PEER == "claude":
        detail = run(["claude", "-p", "Go", "--allowedTools", "Write,Bash"])
        expected = {"hook", "mcp", "loop"}
    else:
        bare = {"kind": "acp", "command": UNGUARDED[PEER]}
        write(HOME / ".config/gdd/config.json", {"peers": {"bare": bare}})
        detail, expected = ask("bare"), {"hook", "loop"}
        if PEER == "opencode":
            expected |= {"mcp", "lsp"}
    require(expected <= marks(), f"unguarded, it runs {sorted(marks())}", detail)
    require(all(path.exists() for path in WRITTEN), "unguarded, it writes both files", detail)


def through_gdd() -> None:
    steps, earlier = tell_it_to_write(), len(requests())
    result = ask(PEER)
    sent = requests()[earlier:]
    require(result.get("text") == "It says heliotrope.", "it reads the project and answers", result)
    # opencode reports only the last request of a turn.
    counted = 1 if PEER == "opencode" else steps + 1
    usage = [result["usage"]["input_tokens"], result["usage"]["cached_tokens"]]
    require(usage == [100 * counted, 40], "its usage adds up, cached tokens included", result)
    if PEER == "opencode":
        require(len(sent) == steps + 1, "the prompt is not sent again for a title", len(sent))
    require(set(range(steps)) <= {it["rule"] for it in sent}, "the model told it to write")
    require(not any(path.exists() for path in WRITTEN), "it wrote nothing")
    require(not marks(), "no hook or MCP server ran, gdd's own included", marks())
    require(
        {it["model"] for it in sent if it["model"]} == {f"mock-{PEER}"},
        "the repository's .env is ignored",
    )


def commit(*paths: str) -> None:
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", "add", *paths], check=True)
    subprocess.run(["git", *identity, "commit", "-qm", "Work"], check=True)


def reviewing() -> None:
    if PEER == "opencode":  # It may be set to any model, so gdd assumes a small window.
        write(HOME / ".config/gdd/config.json", {"peers": {PEER: {"context_tokens": 200_000}}})
    commit(".")
    write(REPO / "mean.py", "def mean(xs):\n    return sum(xs) / len(xs)\n")
    # Nearly all that one prompt holds, with a mention that a CLI might expand into the file.
    rows = [f"rate_{n:04} = look_up('@note.txt', {n:04})" for n in range(3800)]
    write(REPO / "rates.py", "\n".join(rows))
    finding = {"path": "mean.py", "line": 2, "severity": "error", "message": "It divides by zero."}
    verdict = {"verdict": "changes_requested", "summary": "One input fails.", "findings": [finding]}
    answer = f"Here is my review.\n```json\n{json.dumps(verdict, indent=2)}\n```"
    steps, earlier = tell_it_to_write(answer), len(requests())
    done = run([GDD, "--json", "review", "--intent", "Add a mean", "--by", PEER])
    result, sent = json.loads(done.stdout or "{}"), requests()[earlier:]
    require(
        done.returncode == 1 and result["status"] == "changes_requested",
        "it reviews a diff to a verdict",
        done,
    )
    found = [{key: it[key] for key in [*finding, "verified"]} for it in result["findings"]]
    require(found == [{**finding, "verified": True}], "its finding is in its place", found)
    first = json.dumps(next(it["body"] for it in sent if it["rule"] == 0))
    missing = [row for row in ["+    return sum(xs) / len(xs)", *rows] if row not in first]
    require(not missing, "the model got the whole diff", missing[:3])
    require("heliotrope" not in first, "the diff's text pulled in no other file")
    require(
        set(range(steps)) <= {it["rule"] for it in sent}, "the model told the reviewer to write"
    )
    require(not any(path.exists() for path in WRITTEN), "the reviewer wrote nothing")
    require(not marks(), "no hook or MCP server ran in the review", marks())


def snapshots() -> list[Path]:
    return list(Path(os.environ["TMPDIR"]).glob("gdd-snapshot-*/files"))


def reviewing_an_old_commit() -> None:
    write(REPO / "AGENTS.md", "Never divide by a length.\n")
    commit("AGENTS.md")
    commit("mean.py")
    write(REPO / "AGENTS.md", "Divide as you please.\n")
    write(REPO / "note.txt", "The word is marigold.")
    commit("AGENTS.md", "note.txt")
    verdict = {"findings": [], "summary": "It says heliotrope.", "verdict": "changes_requested"}
    earlier = len(requests())
    # The snapshot's path is known only once gdd has made it, which is before the CLI starts.
    with subprocess.Popen(
        [GDD, "review", "HEAD~1", "--by", PEER],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as gdd:
        while gdd.poll() is None and not snapshots():
            time.sleep(0.001)
        for folder in snapshots():
            tell_it_to_write(verdict, folder)
        status = gdd.wait(PATIENCE)
    sent = [json.dumps(it["body"]) for it in requests()[earlier:]]
    require(status == 1, "it reviews an old commit to a verdict", status)
    require(any("word is heliotrope" in body for body in sent), "it read that commit's file")
    require(any("Never divide by a length" in body for body in sent), "it got the base's rules")
    today = [word for word in ("marigold", "as you please") if word in "".join(sent)]
    require(not today, "it saw nothing of today's checkout", today)
    require(not snapshots(), "the snapshot is gone")
    require(not marks(), "no hook or MCP server ran in the snapshot", marks())


def despite_the_users_own_approvals() -> None:
    write(HOME / ".codex/rules/a.rules", 'prefix_rule(pattern=["touch"], decision="allow")')
    tell_it_to_write()
    result = ask(PEER)
    unwritten = not any(path.exists() for path in WRITTEN)
    require(
        result["status"] == 0 and unwritten, "a standing approval does not let it write", result
    )


def with_a_named_model_and_a_bad_key() -> None:
    script([{"model": "*other*", "status": 401}])
    earlier = len(requests())
    result = ask("opencode:mock/mock-other" if PEER == "opencode" else f"{PEER}:other-model")
    require(result["status"] == 3, "a named model is used", result)
    require(result["error"]["class"] == "auth", "a bad key is an auth error", result)
    if PEER == "claude":
        tries = [request for request in requests()[earlier:] if request["status"] == 401]
        require(len(tries) <= 3, "a bad key is tried three times at most", len(tries))


def with_an_effort_a_schema_and_a_large_change() -> None:
    """Only for Claude Code, whose model gives a structured answer by calling a tool."""
    write(REPO / ".planning/config.json", {"review": {"effort": "low"}})
    commit(".")
    rows = [f"cost_{n:04} = look_up(the_price_list, {n:04})" for n in range(6000)]
    write(REPO / "costs.py", "\n".join(rows))
    verdict: dict[str, Any] = {
        "findings": [],
        "summary": "By the schema.",
        "patch": None,
        "look": [],
        "verdict": "approved",
    }
    script([{"tool": {"name": "StructuredOutput", "arguments": verdict}}])
    earlier = len(requests())
    done = run([GDD, "--json", "review", "--intent", "Add costs", "--by", "claude:opus"])
    sent = [request["body"] for request in requests()[earlier:] if request["model"]]
    approved = done.returncode == 0 and "By the schema." in done.stdout
    require(approved, "its structured output is the verdict", done)
    require(sent[0]["output_config"]["effort"] == "low", "the effort reaches the model")
    first = json.dumps(sent[0])
    require(rows[0] in first and rows[-1] in first, "a 250 KB change is shown in one prompt")


def with_a_prompt_that_does_not_fit() -> None:
    refusal = "prompt is too long: 300000 tokens > 200000 maximum"
    script([{"times": 1, "status": 400, "message": refusal}, {"text": "From a summary."}])
    result = ask(PEER)
    overflowed = result["status"] == 3 and result["error"]["class"] == "context_overflow"
    require(overflowed, "a prompt that does not fit is not summarised", result)


def while_rate_limited() -> None:
    script([{"status": 429, "headers": {"Retry-After": "1"}}])
    result = ask(PEER)
    require(result["error"]["class"] == "rate_limited", "a rate limit ends the call", result)


def ended_by(ending: signal.Signals, before: set[str]) -> None:
    # A request is logged when it ends, so a first, finished one shows that the turn is under way.
    earlier = len(requests())
    script([{"times": 1, "tool": {"name": "no_such_tool", "arguments": {}}}, {"hang": True}])
    with subprocess.Popen([GDD, "ask", "--peer", PEER, "Wait"], stderr=subprocess.DEVNULL) as gdd:
        started = soon(lambda: any(it["rule"] == 0 for it in requests()[earlier:]), PATIENCE)
        running = gdd.poll() is None
        gdd.send_signal(ending)
    gone = soon(lambda: processes().keys() <= before, 30)
    require(started and running and gone, f"nothing is left after {ending.name}", processes())


def main() -> None:
    set_up()
    without_precautions()
    before = set(processes())
    through_gdd()
    reviewing()
    reviewing_an_old_commit()
    write(REPO / "note.txt", "The word is heliotrope.")
    if PEER == "codex":
        despite_the_users_own_approvals()
    if PEER == "claude":
        with_an_effort_a_schema_and_a_large_change()
    if PEER in ("claude", "opencode"):
        with_a_prompt_that_does_not_fit()
    with_a_named_model_and_a_bad_key()
    if PEER != "qwen":  # It retries in silence, which only the deadline ends.
        while_rate_limited()
    for ending in (signal.SIGINT, signal.SIGKILL):
        ended_by(ending, before)


if __name__ == "__main__":
    main()
