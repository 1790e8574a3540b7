"""trial.py GDD SCHEMA: checks SARIF against its schema, and runs the action's steps."""

import functools
import http.server
import json
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import tomllib
from pathlib import Path

GDD, SCHEMA = sys.argv[1:]
SOURCE = Path(__file__).resolve().parents[3]
TARGET = "x86_64-unknown-linux-gnu"
scratch = tempfile.TemporaryDirectory()
ROOT = Path(scratch.name)
ENVIRONMENT = {"HOME": str(ROOT), "PATH": "/usr/bin:/bin"}


def run(*command: str | Path, cwd: Path = ROOT, status: int = 0, **variables: str) -> str:
    done = subprocess.run(
        command,
        cwd=cwd,
        env=ENVIRONMENT | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == status, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def tool(name: str) -> str:
    found = shutil.which(name)
    assert found, f"{name} is not installed"
    return found


def repository(name: str) -> Path:
    folder = ROOT / name
    run("git", "init", "-q", "-b", "main", folder)
    run("git", "config", "user.name", "Trial", cwd=folder)
    run("git", "config", "user.email", "trial@example.com", cwd=folder)
    return folder


class Files(http.server.SimpleHTTPRequestHandler):
    """Serves a release's files, and answers any POST as a model would."""

    review: object = None

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        choice = {"message": {"content": json.dumps(self.review)}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def sarif(server: str) -> None:
    path = "a b/ü#1%.py"
    findings: list[dict[str, object]] = [
        {"path": path, "line": 1, "end_line": 2, "message": "Wrong {0}.", "suggestion": "x = 3"},
        {"path": path, "line": 3, "message": "Unused.", "severity": "info"},
        {"path": "../elsewhere", "line": 9, "message": "A caller breaks."},
        {"message": "No test covers it."},
    ]
    replies = [
        (1, "changes_requested", [{"severity": "error", **finding} for finding in findings], 4),
        (0, "approved", [], 0),
        (3, "unsure", [], 0),
    ]
    for status, verdict, raised, results in replies:
        folder = repository(verdict)
        (folder / path).parent.mkdir()
        (folder / path).write_text("x = 1\ny = 2\nz = 3\n")
        (folder / "logo.png").write_bytes(b"\x89PNG\0\0")
        Files.review = {"verdict": verdict, "summary": "Read.", "findings": raised}
        model = {"OPENAI_BASE_URL": f"{server}/v1", "OPENAI_API_KEY": "made-up"}
        command = [GDD, "review", "--by=openai", "--format=sarif"]
        log = run(*command, cwd=folder, status=status, **model)
        assert len(json.loads(log)["runs"][0]["results"]) == results, log
        (ROOT / "log.sarif").write_text(log)
        run(tool("check-jsonschema"), "--regex-variant=python", "--schemafile", SCHEMA, "log.sarif")
    print("ok: SARIF for a no, a yes and no verdict fits the schema")


def schemas() -> None:
    for file, sound, faulty in [
        ("planning", {"review": {"by": ["codex"]}, "other": 1}, {"review": {"max_rounds": 0}}),
        ("design", {"synod": {"anonymize": 0}}, {"synod": {"tier": "slow"}}),
        ("routing", {"tier_overrides": {"planner": "opus"}}, {"tier_overrides": {"planner": 1}}),
        ("user", {"peers": {"mine": {"kind": "acp"}}}, {"peers": {"mine": {"command": "x"}}}),
    ]:
        (ROOT / "schema.json").write_text(run(GDD, "settings", "--schema", file))
        for status, settings in enumerate([sound, faulty]):
            (ROOT / "config.json").write_text(json.dumps(settings))
            run(tool("check-jsonschema"), "--schemafile=schema.json", "config.json", status=status)
    print("ok: each settings file's schema takes a sound file, and refuses a faulty one")


def jobs() -> None:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
    files = []
    for forge in "github", "gitea":
        folder = repository(forge)
        run("git", "config", "gdd.signingKey", ROOT / "key.pub", cwd=folder)
        run(GDD, "init", "--team", "--forge", forge, "--yes", cwd=folder)
        [job] = folder.glob(".*/workflows/gdd.yml")
        files.append(job)
    for page in "teams", "pull-requests":
        text = (SOURCE / f"docs/{page}.md").read_text()
        [block] = re.findall(r"```yaml\n([^`]*runs-on[^`]*)```", text)
        files.append(ROOT / f"{page}.yml")
        files[-1].write_text(block)
    run(tool("actionlint"), *files)
    print("ok: actionlint passes the jobs that `gdd init --team` writes, and the manual's")


def release(server: str) -> None:
    workspace = tomllib.loads((SOURCE / "Cargo.toml").read_text())
    version = workspace["workspace"]["package"]["version"]
    program = ROOT / "built/gdd"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho packaged\n")
    program.chmod(0o755)
    archives = ROOT / f"releases/download/v{version}"
    run(SOURCE / ".github/scripts/package", program, TARGET, archives)

    manifest = tomllib.loads((SOURCE / "crates/cli/Cargo.toml").read_text())
    wanted = manifest["package"]["metadata"]["binstall"]["pkg-url"]
    for key, value in {"repo": ROOT, "version": version, "name": "gdd", "target": TARGET}.items():
        wanted = wanted.replace(f"{{ {key} }}", str(value))
    assert Path(wanted).is_file(), wanted

    def install(status: int, version: str = "") -> str:
        runner = Path(tempfile.mkdtemp(dir=ROOT))
        said = run(
            SOURCE / ".github/scripts/install",
            status=status,
            GDD_VERSION=version,
            GDD_RELEASES=f"{server}/releases/download",
            GITHUB_PATH=str(runner / "path"),
            RUNNER_TEMP=str(runner),
            RUNNER_OS="Linux",
            RUNNER_ARCH="X64",
        )
        if status != 0:
            assert not (runner / "path").exists()
            return said
        return run(Path((runner / "path").read_text().strip()) / "gdd")

    assert install(0) == install(0, f"v{version}") == "packaged\n"
    assert "set `version` to a release" in install(1, "99.0.0")
    Path(wanted).write_bytes(Path(wanted).read_bytes()[:-1])
    assert "does not match its checksum" in install(1)
    print("ok: the action installs a release's archive, which is where `cargo binstall` looks")


handler = functools.partial(Files, directory=str(ROOT))
with scratch, http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as listener:
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{listener.server_port}"
    sarif(address)
    schemas()
    jobs()
    release(address)
