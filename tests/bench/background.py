"""background.py GDD: how long `gdd review --background` keeps its caller waiting.

Exits 1 if the median is over 200 ms, or if a process is left once the verdict is in.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import scratch

MOST_MS = 200
FILES = 1000
TURNS = 11
REVIEWER = """{cat} > /dev/null; {sleep} 1
echo '{{"findings": [], "summary": "It does what it says.", "verdict": "approved"}}'
"""


def processes(project: scratch.Project) -> int:
    """How many processes have the project's scratch home."""
    mark = f"HOME={project.environment['HOME']}\0".encode()
    count = 0
    for variables in Path("/proc").glob("[0-9]*/environ"):
        try:
            count += mark in variables.read_bytes()
        except OSError:
            continue
    return count


def submit_ms(project: scratch.Project, flag: str, text: str) -> float:
    """The time until the command has ended and both its pipes have closed."""
    project.write("src/0.txt", text)
    began = time.perf_counter()
    project.json(f"review --by slow {flag}", status=3)
    return (time.perf_counter() - began) * 1000


def main() -> int:
    gdd = str(Path(sys.argv[1]).resolve())
    # Beside the binary, because the temporary folder may be in memory, where syncing is free.
    with tempfile.TemporaryDirectory(dir=Path(gdd).parent) as top:
        project = scratch.Project(Path(top), gdd)
        for number in range(FILES):
            project.write(f"src/{number}.txt", f"file {number}\n")
        project.commit()
        script = REVIEWER.format(cat=scratch.program("cat"), sleep=scratch.program("sleep"))
        command = [scratch.program("sh"), "-c", script]
        project.define_peers(slow={"kind": "command", "command": command})
        floors, times, left = [], [], 0
        for turn in range(TURNS):
            floors.append(submit_ms(project, "--wait 0", f"floor {turn}\n"))
            times.append(submit_ms(project, "--background", f"turn {turn}\n"))
            project.json("reviews wait")
            deadline = time.monotonic() + 5
            while processes(project) and time.monotonic() < deadline:
                time.sleep(0.02)
            left += processes(project)
    taken, floor = median(times), median(floors)
    missed = taken > MOST_MS or left > 0
    figure = f"`--wait 0` takes {floor:.0f} ms; {left} processes left"
    print("| What | Measured | Result | At most |\n|---|---|---|---|")
    print(f"| `--background` | {figure} | {taken:.0f} ms | {MOST_MS} ms{' MISSED' * missed} |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
