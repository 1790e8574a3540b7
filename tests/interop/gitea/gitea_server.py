"""A real Gitea in a scratch folder. Its port is fixed, so it needs a network namespace."""

import json
import os
import pwd
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scratch import HUNG

SITE = "http://127.0.0.1:3000"
SETTINGS = f"""
[server]
HTTP_ADDR = 127.0.0.1
ROOT_URL = {SITE}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + HUNG
    while time.monotonic() < deadline:
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.2)
    raise TimeoutError("Gitea did not get there")


def call(token: str, path: str, body: Any = None, method: str | None = None) -> Any:
    """The answer as JSON, or as text if it is not that."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": f"token {token}", "Content-Type": "application/json"}
    request = urllib.request.Request(f"{SITE}/api/v1{path}", data, headers, method=method)
    with urllib.request.urlopen(request, timeout=HUNG) as answer:
        text = answer.read().decode()
        return json.loads(text) if answer.headers.get_content_subtype() == "json" else text


@contextmanager
def running(binary: str, home: Path, users: dict[str, str]) -> Iterator[dict[str, str]]:
    """Serves at SITE, and yields a token for each user, with the scopes that `users` gives."""
    # Gitea refuses to run as root, whose folders another user cannot read, so it gets a copy.
    account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
    (home / "app.ini").write_text(f"RUN_USER = {account.pw_name}{SETTINGS}")
    gitea = [shutil.copy(binary, home / "gitea"), "--config", home / "app.ini"]
    options: dict[str, Any] = {
        "cwd": home,
        "env": {"HOME": str(home), "PATH": "/usr/bin:/bin", "GITEA_WORK_DIR": str(home)},
    }
    if os.geteuid() == 0:
        for path in home, home / "app.ini":
            os.chown(path, account.pw_uid, account.pw_gid)
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}

    def run(line: str) -> str:
        command = [*gitea, *line.split()]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=HUNG, check=False, **options
        )
        assert done.returncode == 0, done
        return str(done.stdout)

    run("migrate")
    tokens = {}
    for name, scopes in users.items():
        user = f"--username {name} --email {name}@example.invalid --random-password"
        run(f"admin user create {user} --must-change-password=false")
        token = run(f"admin user generate-access-token --username {name} --scopes {scopes} --raw")
        tokens[name] = token.split()[-1]
    with subprocess.Popen([*gitea, "web", "--quiet"], **options) as server:
        try:
            until(lambda: all(call(token, "/user") for token in tokens.values()))
            yield tokens
        finally:
            server.kill()
