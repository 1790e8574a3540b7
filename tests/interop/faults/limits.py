"""limits.py GDD: past each limit, gdd names it and stores nothing, within a cap on memory."""

import http.client
import json
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from mcp_client import McpClient, tool_text
from scratch import DATABASE, HUNG, MIB, WHO, Project, card_reply, creation, first_line, program

MEMORY = 320 * MIB
OVER_A_MIB = "word " * (MIB // 5 + 1)
MANY_FILES = "".join(creation(f"d/{n}") for n in range(10_001))


def names(limit: str, what: str, answer: str) -> None:
    # rmcp words the refusal of a body whose length was not stated.
    answer = answer.replace(f"exceeds {64 * MIB} bytes", "is over the limit of 64 MiB")
    assert f"limit of {limit}" in answer and len(answer) < 4096, f"{what}: {answer[:4096]}"
    print(f"ok  {what}: {limit}", flush=True)


def refuses(project: Project, limit: str, line: str, stdin: str = "", status: int = 2) -> None:
    done = project.run(line, stdin)
    assert done.returncode == status, f"{line}: {done.returncode}: {done.stderr[:4096]}"
    names(limit, line, done.stdout + done.stderr)


def stored(project: Project) -> object:
    """Each review, with its whole thread."""
    reviews = project.json("reviews list")["reviews"]
    return [project.run(f"reviews show {it['review_id']} --json").stdout for it in reviews]


def command_line(project: Project, review: str) -> None:
    for limit, line in [
        ("32 MiB", "review --wait 0 --diff -"),
        ("32 MiB", f"reviews request-changes {review} -m No --patch -"),
        ("1 MiB", "review --wait 0 --no-diff --intent A --description -"),
        ("1 MiB", f"reviews comment {review} -m -"),
        ("1 MiB", "events append --agent a --outcome pass --data -"),
        ("1 MiB", "cards learn -"),
        ("64 MiB", "cards apply --from -"),
    ]:
        with open("/dev/zero") as endless, project.started(line, endless) as process:
            names(limit, f"{line} </dev/zero", process.communicate(timeout=HUNG)[1])
        assert process.returncode == 2, line

    refuses(project, "10,000 files", "review --wait 0 --diff -", MANY_FILES)
    # These inputs fit; the row or the card that they would make does not.
    nearly = OVER_A_MIB[: MIB - 50]
    row = json.dumps({"summary": nearly})
    refuses(project, "1 MiB", "events append --agent a --outcome pass --data -", row)
    refuses(project, "1 MiB", "cards learn -", nearly)
    refuses(project, "1 MiB", "cards apply --from -", card_reply(f"## Long\n{nearly}"))
    assert not list(project.root.glob(".orchestrator/*/*"))
    assert not project.json("events list --agent a")["events"]

    project.write("seed", "line\n" * MIB)
    copy = "diff --git a/seed b/{0}\ncopy from seed\ncopy to {0}\n"
    refuses(project, "32 MiB", "review --wait 0 --diff -", "".join(map(copy.format, range(999))))
    (project.root / "seed").unlink()

    with project.write(".orchestrator/peers/USER.md", "").open("wb") as sparse:
        sparse.truncate(2 * MEMORY)
    refuses(project, "1 MiB", "cards show")
    (project.root / ".orchestrator/peers/USER.md").unlink()
    files = [project.write(f"many/{n}", "") for n in range(10_001)]
    refuses(project, "10,000 files", "review --wait 0")
    for file in files:
        file.unlink()


def tools(door: str, review: str, call: Callable[[str, dict[str, Any]], str]) -> None:
    proposal = {"intent": "A", **WHO}
    message = {"review_id": review, "sender_role": "reviewer", "body": OVER_A_MIB}
    for limit, tool, arguments in [
        ("32 MiB", "create_review", proposal | {"diff": creation("big", 33 * MIB)}),
        ("10,000 files", "create_review", proposal | {"diff": MANY_FILES}),
        ("1 MiB", "create_review", proposal | {"intent": OVER_A_MIB}),
        ("1 MiB", "create_review", proposal | {"description": OVER_A_MIB}),
        ("4 KiB", "create_review", proposal | {"phase": "1" * 5000}),
        ("1 MiB", "add_message", message),
        ("1 MiB", "ask_peer", {"prompt": OVER_A_MIB}),
    ]:
        names(limit, f"{tool} over {door}", call(tool, arguments))


def over_http(project: Project, review: str) -> None:
    with project.started("serve --port 0") as server:
        with McpClient(first_line(server) + "/mcp", HUNG) as client:
            tools("HTTP", review, lambda tool, given: tool_text(client.call_raw(tool, given)))
            headers = {"Content-Type": "application/json"}
            headers["Accept"] = "application/json, text/event-stream"
            for what, length in ("a stated", {"Content-Length": str(1 << 40)}), ("no", {}):
                with closing(http.client.HTTPConnection(*client.endpoint[:2], HUNG)) as raw:
                    with suppress(ConnectionError):
                        raw.request("POST", "/mcp", iter(lambda: b" " * MIB, b""), headers | length)
                    answer = raw.getresponse().read().decode()
                    names("64 MiB", f"an endless request with {what} length", answer)
            assert len(client.call("list_reviews")["reviews"]) == 1


def over_stdio(project: Project, review: str) -> None:
    with project.started("mcp") as server:

        def request(method: str, params: dict[str, Any], padding: int = 0) -> Any:
            # The id comes last, as the TypeScript SDK writes it.
            assert server.stdin
            server.stdin.write(json.dumps({"method": method, "params": params})[:-1])
            server.stdin.writelines([" " * MIB] * (padding // MIB))
            print(',"jsonrpc":"2.0","id":1}', file=server.stdin, flush=True)
            return json.loads(first_line(server))["result"]

        def call(tool: str, arguments: dict[str, Any], padding: int = 0) -> str:
            return tool_text(request("tools/call", {"name": tool, "arguments": arguments}, padding))

        guard = threading.Timer(HUNG, server.kill)
        guard.daemon = True
        guard.start()
        client = {"name": "trial", "version": "1"}
        opening = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        request("initialize", opening)
        tools("stdio", review, call)
        names("64 MiB", "a request over stdio", call("list_reviews", {}, padding=MEMORY))
        assert review in call("list_reviews", {})
        guard.cancel()


class EndlessModel(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        delta = {"choices": [{"delta": {"content": "word " * 10_000}}]}
        streams = self.path.startswith("/stream")
        kind = "text/event-stream" if streams else "application/json"
        piece = f"data: {json.dumps(delta)}\n\n" if streams else " " * MIB
        with suppress(ConnectionError):
            self.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())
            while True:
                self.wfile.write(piece.encode())


def from_peers(project: Project) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), EndlessModel) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        flood = [program("sh"), "-c", f"exec {program('cat')} /dev/zero"]
        peers: dict[str, dict[str, Any]] = {
            kind: {"kind": kind, "command": flood} for kind in ("command", "acp", "app-server")
        }
        for name in "whole", "stream":
            url = f"http://127.0.0.1:{model.server_port}/{name}"
            peers[name] = {"kind": "openai", "base_url": url, "model": "endless"}
        project.define_peers(**peers)
        for name in peers:
            refuses(project, "64 MiB", f"ask --peer {name} Hello", status=3)
        refuses(project, "64 MiB", "review --by command --diff -", creation("new"), status=3)
        model.shutdown()


def huge_file(project: Project) -> None:
    with project.write("huge", "").open("wb") as sparse:
        sparse.truncate(2 * MEMORY)
    review = project.json("review --by human --wait 0", status=3)["review_id"]
    assert f"{2 * MEMORY} bytes, git:" in project.run(f"reviews show {review}").stdout
    assert (project.root / DATABASE).stat().st_size < 32 * MIB
    (project.root / "huge").unlink()
    print("ok  a file that is larger than the memory: pinned by hash")


def long_list(project: Project) -> None:
    project.write(".design/gep/events.jsonl", '{"agent": "a"}\n' * 100_000)
    listed = project.json("events list")
    assert (len(listed["events"]), listed["total"]) == (500, 100_000)
    print("ok  events list: 500 rows, and a count")


with tempfile.TemporaryDirectory() as top:
    project = Project(Path(top), sys.argv[1], MEMORY)
    review = project.json("review --wait 0 --diff -", creation("small"), status=3)["review_id"]
    before = stored(project)
    for door in command_line, over_http, over_stdio:
        door(project, review)
        assert stored(project) == before, f"{door.__name__} stored something"
    from_peers(project)
    long_list(project)
    huge_file(project)
