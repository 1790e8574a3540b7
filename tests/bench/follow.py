"""follow.py GDD: what following approvals costs the gate, with few and with many of them for one file.

Exits 1 if a target is missed.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import scratch
from speed import Project, Row, report

LINES = 2000
FEW, MANY = 2, 200
APPROVER = """{cat} > /dev/null
echo '{{"findings": [], "summary": "It does what it says.", "verdict": "approved"}}'
"""


def gate_ms(top: Path, gdd: str, approvals: int) -> dict[str, float]:
    """The gate's CPU time for each kind of step, after this many approvals that never landed."""
    project = Project(top, gdd)
    script = APPROVER.format(cat=scratch.program("cat"))
    command = [scratch.program("sh"), "-c", script]
    project.define_peers(approver={"kind": "command", "command": command})

    def stage(*changed: int) -> None:
        lines = (f"{'new' if number in changed else 'old'} {number}\n" for number in range(LINES))
        project.write("long.txt", "".join(lines))
        project.git("add", "long.txt")

    def measure(status: int) -> float:
        return median(project.cpu_ms(gdd, "gate", status=status) for _ in range(15))

    stage()
    project.commit()
    for number in range(approvals):
        stage(5 * number)
        review = project.json("review --staged --by approver")["review_id"]
        project.json(f"reviews close {review}")
    last, upstream = 5 * (approvals - 1), LINES - 1
    figures = {"plain": measure(0)}
    stage(upstream)
    project.commit()
    stage(upstream, last)
    figures["carried"] = measure(0)
    stage(upstream, upstream - 10)
    figures["unreviewed"] = measure(1)
    return figures


def rows(top: Path, gdd: str) -> Iterator[Row]:
    few, many = gate_ms(top, gdd, FEW), gate_ms(top, gdd, MANY)
    for name, figures, kind, most in [
        (f"The gate, {MANY} approvals of the file", many, "plain", 1.5),
        ("The gate after a clean rebase", few, "carried", 2.5),
        (f"The same with {MANY} approvals", many, "carried", 4),
        (f"A shut gate with {MANY} approvals", many, "unreviewed", 4),
    ]:
        figure = f"{figures[kind]:.0f} ms; the plain gate {few['plain']:.0f} ms"
        yield Row(name, figure, figures[kind] / few["plain"], most, "× the plain gate")


def main() -> int:
    gdd = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory(dir=Path(gdd).parent) as top:
        return report(rows(Path(top), gdd))


if __name__ == "__main__":
    sys.exit(main())
