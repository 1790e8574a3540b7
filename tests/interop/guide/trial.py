"""trial.py GDD: runs the manual's `console` blocks. It runs inside with_real_peers.sh.

Each line that a page shows must be printed, in that order; `…` stands for any text. A command
that shows nothing must succeed. A comment above a block says what the reader does besides:

    <!-- file: NAME -->       saves the block as that file
    <!-- type: WORD... -->    answers gdd's questions
    <!-- beside: COMMAND -->  runs in a second terminal while gdd waits for a verdict
"""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
BLOCK = re.compile(r"(?:<!-- (\w+): (.*?) -->\n)?```(\w+)\n((?s:.*?))```")
CURSOR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def in_terminal(command: str, typed: str = "", beside: str = "") -> tuple[int, list[str]]:
    ours, theirs = pty.openpty()
    child = subprocess.Popen(["sh", "-c", command], stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, "".join(f"{word}\n" for word in typed.split()).encode())
    printed = b""
    while True:
        assert select.select([ours], [], [], 600)[0], f"{command} hangs:\n{printed.decode()}"
        try:
            printed += os.read(ours, 65536)
        except OSError:  # The last process has left the terminal.
            break
        if beside and b"Waiting for a verdict" in printed:
            status, lines = in_terminal(beside)
            assert status == 0, lines
            beside = ""
    os.close(ours)
    return child.wait(), CURSOR.sub("", printed.decode()).splitlines()


def check(command: str, shown: list[str], typed: str = "", beside: str = "") -> None:
    status, lines = in_terminal(command, typed, beside)
    printed = "\n".join([f"$ {command}", *lines, f"(exit {status})"])
    assert shown or status == 0, printed
    rest = iter(lines)
    for line in shown:
        pattern = ".*".join(map(re.escape, line.split("…")))
        assert any(re.fullmatch(pattern, one.rstrip()) for one in rest), f"{line}\n{printed}"


def follow(page: str) -> int:
    """Returns the number of commands."""
    count = 0
    for action, argument, language, text in BLOCK.findall((SOURCE / page).read_text()):
        if action == "file":
            Path(argument).write_text(text)
        elif language == "console":
            besides = {"typed" if action == "type" else action: argument} if action else {}
            for step in f"\n{text}".split("\n$ ")[1:]:
                command, *shown = step.splitlines()
                check(command, shown, **besides)
                count += 1
    return count


def new_project() -> None:
    """Goes to a new branch of a fresh clone, as a user who has no settings for gdd."""
    os.chdir(tempfile.mkdtemp())
    os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp()
    check("git init -q --bare -b main remote.git && git clone -q remote.git clone", [])
    os.chdir("clone")
    check("git config user.name Trial && git config user.email trial@example.com", [])
    check("git commit -q --allow-empty -m Start && git push -q origin HEAD:main", [])
    check("git remote set-head origin main && git checkout -qb topic", [])


programs = Path(tempfile.mkdtemp())
(programs / "gdd").symlink_to(sys.argv[1])
os.environ.update(PATH=f"{programs}:{os.environ['PATH']}", BROWSER="true", TERM="xterm")
check("mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519", [])

new_project()
Path("mean.py").write_text("\n\n\n\ndef mean(numbers):\n    return sum(numbers) / len(numbers)\n")
assert 1 <= follow("README.md") <= 3
print("ok: the README reaches a real CLI's verdict within three commands")

new_project()
assert follow("docs/guide.md") > 10
print("ok: the guide does what it shows")

new_project()
Path("AGENTS.md").write_text("A rule that nobody has reviewed.\n")
asked = ["Who may review…codex…", "Which agents…claude…", "Stop commits…", "Have…plans…", "Done."]
check("gdd init", asked, typed="nobody codex claude,codex y y y")
check("gdd doctor", ["…codex  …ok…", "client claude  …ok…", "hook  …ok…"])
check("git add -A && git commit -qm 'Set up gdd'", ["Gate shut: 1 file…", "  AGENTS.md: …"])
check("git reset -q AGENTS.md && git commit -qm 'Set up gdd'", [])
check("gdd init --remove", ["…stay…codex_review_broker.sqlite3…", "Done."], typed="y")
print("ok: a bare `gdd init` sets up what was answered, and approves only its own edits")
