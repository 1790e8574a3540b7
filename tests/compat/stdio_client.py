"""A client for `gdd mcp`."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from typing import Any

from mcp_client import PROTOCOL_VERSION
from scratch import HUNG, Project, first_line


class Client:
    def __init__(self, server: subprocess.Popen[str]) -> None:
        self.server, self.last_id = server, 0

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.server.stdin, flush=True)

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        while line := first_line(self.server):
            reply = json.loads(line)
            if reply.get("id") == self.last_id:
                assert "result" in reply, (params, reply)
                return reply["result"]
        raise AssertionError(f"the server ended before it answered {method} {params}")


@contextmanager
def connect(project: Project, flags: str = "") -> Iterator[Client]:
    with project.started(f"mcp {flags}") as server:
        deadline = Timer(HUNG, server.kill)
        deadline.start()
        try:
            client = Client(server)
            hello = {"capabilities": {}, "clientInfo": {"name": "compat", "version": "1"}}
            client.request("initialize", {"protocolVersion": PROTOCOL_VERSION, **hello})
            client.send({"method": "notifications/initialized"})
            yield client
        finally:
            deadline.cancel()
