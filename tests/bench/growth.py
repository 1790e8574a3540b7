"""growth.py GDD [CASE...]: CPU time and peak memory at a tenth of each limit, and just below it.

Exits 1 if ten times the input costs more than 15 times either. Git's share is included.

    PYTHONPATH=tests/interop/tools python3 tests/bench/growth.py target/release/gdd
"""

import json
import os
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from scratch import MIB, Project, card_reply, creation, program

# What to run: the arguments, stdin and exit status.
Command = tuple[str, str, int]
DIFF, FILES, TEXT, REPLY = 31 * MIB, 9_990, MIB - 2048, 63 * MIB
SUBMIT = "review --wait 0 --diff -"
APPROVAL = '{"verdict": "approved", "summary": "Sound.", "findings": []}'


def filled(size: int, piece: Callable[[int], str]) -> str:
    """As many numbered pieces as fit."""
    return "".join(map(piece, range(size // len(piece(size)))))


def answering(project: Project, reply: str) -> None:
    script = (
        f"{program('cat')} >/dev/null; exec {program('cat')} {project.write('../reply', reply)}"
    )
    peer = {"kind": "command", "command": [program("sh"), "-c", script]}
    project.define_peers(peer=peer, other=peer)


def diff_bytes(_: Project, size: int) -> Command:
    return SUBMIT, creation("new", size), 3


def diff_files(_: Project, count: int) -> Command:
    return SUBMIT, "".join(creation(f"d{n % 100}/{n}") for n in range(count)), 3


def hunks(project: Project, size: int, shift: int = 0) -> Command:
    def line(number: int) -> str:
        return f"line {number:9} of the file\n"

    def hunk(n: int) -> str:
        at = 8 * n + 1 + shift
        return (
            f"@@ -{at},3 +{at},3 @@\n {line(8 * n)}-{line(8 * n + 1)}+changed\n {line(8 * n + 2)}"
        )

    content = filled(size, line)
    project.write("file", content)
    return (
        SUBMIT,
        "--- a/file\n+++ b/file\n" + "".join(map(hunk, range(content.count("\n") // 8))),
        3,
    )


def misnumbered_hunks(project: Project, size: int) -> Command:
    return hunks(project, size, shift=5)


def worktree_files(project: Project, count: int) -> Command:
    for n in range(count):
        project.write(f"d{n % 100}/{n}", f"{n}\n")
    return "review --wait 0", "", 3


def shuffled_lines(project: Project, size: int) -> Command:
    # The diff holds each line twice.
    lines = filled(size * 9 // 20, lambda n: f"line {n:9} of the file\n").splitlines(keepends=True)
    project.write("file", "".join(lines))
    project.commit()
    random.Random(1).shuffle(lines)
    project.write("file", "".join(lines))
    return "review --wait 0", "", 3


def gate_files(project: Project, count: int) -> Command:
    worktree_files(project, count)
    project.write("../home/.config/gdd/config.json", '{"trust_script_verdicts": true}')
    project.git("add", "-A")
    review = project.json("review --staged --wait 0", status=3)["review_id"]
    project.json(f"reviews approve {review}")
    return "gate", "", 0


def message(project: Project, size: int) -> Command:
    review = project.json(SUBMIT, creation("new"), status=3)["review_id"]
    return f"reviews comment {review} -m -", filled(size, lambda _: "a *b [c `d\n"), 0


def card(project: Project, size: int) -> Command:
    def sections(text: str) -> str:
        return card_reply("".join(f"## Topic {n}\n- {text}\n" for n in range(size // 100)))

    project.json("cards apply --from -", sections("Old."))
    return "cards apply --from -", sections("New."), 0


def chain_row(_: Project, size: int) -> Command:
    data = json.dumps({f"k{n:07}": 1 for n in range(size // 15)})
    return "events append --agent a --outcome pass --data -", data, 0


def reply(project: Project, size: int) -> Command:
    answering(project, filled(size, lambda _: "A line of plain prose, as models write.\n"))
    return "ask --peer peer Hello", "", 0


def verdict(project: Project, size: int) -> Command:
    answering(project, filled(size, lambda _: "In `fn f() { g::<T>() }` all is well.\n") + APPROVAL)
    return "review --by peer --diff -", creation("new"), 0


def verdict_with_thoughts(project: Project, size: int) -> Command:
    answering(project, filled(size, lambda _: '<think>Hm.</think> {"a": 1} ') + APPROVAL)
    return "review --by peer --diff -", creation("new"), 0


def seat_reply(project: Project, size: int) -> Command:
    tags = "<verdict>Yes</verdict><confidence score='95'></confidence><semantic_focus>\n"
    answering(project, tags + filled(size - 100, lambda n: f"- Claim {n} is that a < b.\n"))
    return "synod --seat peer --seat other Why?", "", 0


CASES: list[tuple[Callable[[Project, int], Command], int]] = [
    (diff_bytes, DIFF),
    (diff_files, FILES),
    (hunks, DIFF),
    (misnumbered_hunks, DIFF),
    (shuffled_lines, DIFF),
    (worktree_files, FILES),
    (gate_files, FILES),
    (message, TEXT),
    (card, TEXT),
    (chain_row, TEXT),
    (reply, REPLY),
    (verdict, 3 * MIB),
    (verdict_with_thoughts, 3 * MIB),
    (seat_reply, REPLY),
]


def measure(gdd: str, case: Callable[[Project, int], Command], size: int) -> tuple[float, float]:
    """Seconds of CPU, and MiB."""
    with tempfile.TemporaryDirectory() as top:
        project = Project(Path(top), gdd)
        line, stdin, status = case(project, size)
        # A child of this script would start with the script's own peak.
        project.gdd[:0] = [program("time"), "-q", "-f%M", f"-o{top}/peak"]
        before = os.times()
        done = project.run(line, stdin)
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        assert done.returncode == status, f"{case.__name__}: {done.stderr[:2000]}"
        return max(seconds, 0.01), int(Path(top, "peak").read_text()) / 1024


print("| Input | Size | CPU: a tenth | All | Ratio | Memory: a tenth | All | Ratio |")
print("|---" * 8 + "|")
worst = 0.0
for case, size in CASES:
    if case.__name__ in (sys.argv[2:] or [case.__name__]):
        gdd = str(Path(sys.argv[1]).resolve())
        (cpu, memory), (all_cpu, all_memory) = (measure(gdd, case, it) for it in (size // 10, size))
        worst = max(worst, all_cpu / cpu, all_memory / memory)
        shown = f"{size:,}" if size == FILES else f"{size / MIB:.0f} MiB"
        print(
            f"| {case.__name__.replace('_', ' ').capitalize()} | {shown} "
            f"| {cpu:.2f} s | {all_cpu:.2f} s | {all_cpu / cpu:.1f} "
            f"| {memory:.0f} MiB | {all_memory:.0f} MiB | {all_memory / memory:.1f} |",
            flush=True,
        )
sys.exit(worst > 15)
