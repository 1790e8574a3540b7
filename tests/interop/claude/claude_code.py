"""Runs the real Claude Code as a host program does, with a script in place of its model."""

import json
import os
import subprocess
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

MODEL = "mock-claude"
HUNG = 600  # seconds; it never measures speed


@dataclass
class Session:
    """What came of one prompt."""

    requests: list[Json] = field(default_factory=list)
    events: list[Json] = field(default_factory=list)
    # The calls for which Claude Code asked its user. Each was allowed.
    asked: list[Json] = field(default_factory=list)

    def shown(self, model: str = MODEL) -> str:
        """All the text that a model was sent."""
        return "\n".join(strings([r["body"] for r in self.requests if r["model"] == model]))

    def results(self) -> list[Json]:
        """The answers to the calls of the main agent and its subagents, in order."""
        turns = [event["message"]["content"] for event in self.events if event["type"] == "user"]
        blocks = [block for turn in turns if isinstance(turn, list) for block in turn]
        return [block for block in blocks if block["type"] == "tool_result"]

    def told(self) -> str:
        """What Claude Code had to tell its user, apart from the conversation."""
        return "\n".join(strings([event for event in self.events if event["type"] == "system"]))

    def asked_tools(self) -> list[str]:
        return [request["tool_name"] for request in self.asked]


def strings(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in strings(item)]
    return [value] if isinstance(value, str) else []


def call(name: str, /, **arguments: Any) -> Json:
    """A step of a script: the model calls a tool."""
    return {"tool": {"name": name, "arguments": arguments}}


def gdd_tool(name: str, **arguments: Any) -> Json:
    return call(f"mcp__gsdreview__{name}", **arguments)


def script(*steps: Json, **conditions: Any) -> list[Json]:
    """Rules by which one conversation's model takes these steps in turn."""
    return [
        {"model": MODEL, "times": 1, "after_tool": number > 0, **conditions, **step}
        for number, step in enumerate(steps)
    ]


def converse(folder: Path, prompt: str, rules: list[Json], *flags: str) -> Session:
    """Starts Claude Code in the folder, and answers yes whenever it asks."""
    log = Path(os.environ["MOCK_MODEL_LOG"])
    earlier = len(log.read_text().splitlines()) if log.exists() else 0
    # The comment makes the file differ from the last, so that each rule's count starts anew.
    last = {"comment": f"after {earlier} requests", "model": MODEL, "text": "Finished."}
    Path(os.environ["MOCK_MODEL_RULES"]).write_text(json.dumps([*rules, last]))
    command = ["claude", "-p", "--model", MODEL, "--verbose", "--permission-prompt-tool=stdio"]
    command += ["--input-format=stream-json", "--output-format=stream-json", *flags]
    session = Session()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command,
            cwd=folder,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as claude,
    ):
        watchdog = threading.Timer(HUNG, claude.kill)
        watchdog.daemon = True
        watchdog.start()
        host(claude, prompt, session)
        status = claude.wait()
        watchdog.cancel()
        errors.seek(0)
        assert status == 0, f"claude exited with {status}: {errors.read()}{session.events[-1:]}"
    session.requests = [json.loads(line) for line in log.read_text().splitlines()[earlier:]]
    return session


def host(claude: subprocess.Popen[str], prompt: str, session: Session) -> None:
    assert claude.stdin and claude.stdout
    message = {"type": "user", "message": {"role": "user", "content": prompt}}
    print(json.dumps(message), file=claude.stdin, flush=True)
    for line in claude.stdout:
        event = json.loads(line)
        session.events.append(event)
        if event["type"] == "control_request":
            session.asked.append(event["request"])
            allow = {"behavior": "allow", "updatedInput": event["request"]["input"]}
            answer = {"subtype": "success", "request_id": event["request_id"], "response": allow}
            reply = {"type": "control_response", "response": answer}
            print(json.dumps(reply), file=claude.stdin, flush=True)
        elif event["type"] == "result":
            claude.stdin.close()
