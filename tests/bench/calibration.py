"""calibration.py GDD: finding cases in a long history, beside `git log --numstat` over it.

Exits 1 if a target is missed.
"""

import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from speed import Project, Row, milliseconds, report

COMMITS, FILES, LINES = 30_000, 1_000, 120
MOST = 3
# What each history's fixes are like, and how many bugs that gives.
HISTORIES = {"named": 20, "unnamed": 20, "untraceable": 0}


def stream(kind: str) -> Iterator[str]:
    """Input for fast-import. Each commit rewrites a few lines of one file, and a tenth are fixes."""
    chance = random.Random(1)
    files = [[f"value_{file}_{line} = 0\n" for line in range(LINES)] for file in range(FILES)]
    recent: list[tuple[int, int, int]] = []
    for number in range(COMMITS):
        file, line, count = chance.randrange(FILES), chance.randrange(10, LINES - 10), 8
        message = f"Rework step {number}\n\nIt now does a little more than it did before."
        if number % 10 == 9 and len(recent) > 300:
            bug, file, line = recent[-chance.randrange(1, 300)]
            message, count = f"Fix a wrong value in part {file}", 1
            if kind == "named":
                message += f'\n\nFixes: 0123456789ab ("Rework step {bug}")'
            elif kind == "untraceable":
                # Nothing but the first commit has touched this line, so each search goes far back.
                file, line = number // 10 % FILES, number // 10 // FILES
        else:
            recent.append((number, file, line))
        files[file][line : line + count] = [f"step_{number}_{n} = 1\n" for n in range(count)]
        yield f"commit refs/heads/long\ncommitter T <t@example.invalid> {10**9 + number} +0000\n"
        yield f"data {len(message)}\n{message}\n"
        for index in range(FILES) if number == 0 else [file]:
            text = "".join(files[index])
            yield f"M 100644 inline src/{index // 40}/part{index}.py\ndata {len(text)}\n{text}\n"


def measure(project: Project, kind: str) -> Row:
    history = "".join(stream(kind)).encode()
    fast_import = ["git", "fast-import", "--quiet"]
    subprocess.run(
        fast_import, input=history, cwd=project.root, env=project.environment, check=True
    )
    project.git("checkout", "-q", "long")
    project.git("repack", "-adfq")
    floors, times = [], []
    for _ in range(3):
        floors.append(milliseconds(project.git, "log", "--numstat"))
        times.append(milliseconds(project.json, "calibrate --list"))
    found = project.json("calibrate --list")
    assert len(found["cases"]) == HISTORIES[kind], found
    assert len(found["controls"]) == HISTORIES[kind] // 2, found
    time, floor = median(times), median(floors)
    name = f"Finding cases in {COMMITS:,} commits, with {kind} fixes"
    figure = f"{time:.0f} ms; git takes {floor:.0f} ms"
    return Row(name, figure, time / floor, MOST, "× git log --numstat")


def main() -> int:
    gdd = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as top:
        return report(measure(Project(Path(top), gdd), kind) for kind in sys.argv[2:] or HISTORIES)


if __name__ == "__main__":
    sys.exit(main())
