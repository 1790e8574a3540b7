"""rounds.py GDD: a panel's time beside its slowest member's, and a later round's prompt beside
the first. Exits 1 if a target is missed.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import scratch
from speed import Row, report

APPROVAL = json.dumps({"findings": [], "summary": "It does what it says.", "verdict": "approved"})


def peer(project: scratch.Project, seconds: float) -> dict[str, object]:
    """A peer that keeps its prompt, takes this long, and approves."""
    cat, sleep = scratch.program("cat"), scratch.program("sleep")
    script = f"{cat} > '{project.top}/prompt'; {sleep} {seconds}; echo '{APPROVAL}'"
    return {"kind": "command", "command": [scratch.program("sh"), "-c", script]}


def panel(project: scratch.Project) -> Iterator[Row]:
    project.define_peers(**{f"takes{seconds}": peer(project, seconds) for seconds in (1, 2, 3)})

    def review(by: str) -> float:
        project.write("total.py", f"total = '{by}'\n")
        began = time.perf_counter()
        project.json(f"review --by {by}")
        seconds = time.perf_counter() - began
        project.commit()
        return seconds

    slowest, all_three = review("takes3"), review("takes1+takes2+takes3")
    figure = f"{all_three:.2f} s; its slowest member alone takes {slowest:.2f} s"
    yield Row("A panel of three", figure, all_three / slowest, 1.1, "× its slowest")


def later_round(project: scratch.Project) -> Iterator[Row]:
    project.define_peers(judge=peer(project, 0))

    def module(number: int) -> str:
        functions = (
            f"def rate_{number}_{step}(total):\n    return total * {step}\n\n" for step in range(20)
        )
        return "".join(functions)

    def review() -> tuple[int, int]:
        answer = project.json("review --by judge")
        return answer["round"], (project.top / "prompt").stat().st_size

    for number in range(12):
        project.write(f"rates_{number}.py", module(number))
    _, first = review()
    project.write("rates_5.py", module(5) + "DEFAULT = rate_5_1\n")
    round_number, second = review()
    assert round_number == 2, "the small fix did not continue the approved review"
    figure = f"{second:,} bytes; the first round's has {first:,}"
    yield Row(
        "The prompt after one more line in 12 files", figure, second / first, 0.2, "× the first"
    )


def main() -> int:
    gdd = str(Path(sys.argv[1]).resolve())
    status = 0
    for stage in panel, later_round:
        with tempfile.TemporaryDirectory() as top:
            status |= report(stage(scratch.Project(Path(top), gdd)))
    return status


if __name__ == "__main__":
    sys.exit(main())
