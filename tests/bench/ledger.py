"""ledger.py GDD: a call under a budget takes no longer when the ledger is large.

Exits 1 if the target is missed. Run it with PYTHONPATH=tests/interop/tools.
"""

import json
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from scratch import Project, program

ROWS = 500_000
RUNS = 31
MOST = 1.2
CAPS = {"daily_usd": 1e9, "daily_calls": 10**9}
# Every row is a call of today, by the same peer in the same project, with a review of its own.
FILL = """
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows})
INSERT INTO calls (started_at, project, review, peer, outcome, output_tokens, cost_usd)
SELECT started_at, project, n, peer, outcome, 100, 0.01 FROM numbers, calls WHERE id = 1;
INSERT INTO sums SELECT 'review ' || review, 1, 0.01, 0 FROM calls WHERE review IS NOT NULL;
"""


def with_rows(top: Path, rows: int) -> Project:
    project = Project(top, str(Path(sys.argv[1]).resolve()))
    echo = {"kind": "command", "command": [program("cat")]}
    settings = {"peers": {"echo": echo}, "budget": CAPS}
    file = project.write("../home/.config/gdd/config.json", json.dumps(settings))
    call_ms(project)
    with closing(sqlite3.connect(file.with_name("ledger.sqlite3"))) as ledger:
        ledger.executescript(FILL.format(rows=rows))
    assert project.json("cost --limit 0")["calls"] == rows + 1
    return project


def call_ms(project: Project) -> float:
    began = time.perf_counter()
    project.json("ask --peer echo Why?")
    return (time.perf_counter() - began) * 1000


def main() -> int:
    with tempfile.TemporaryDirectory() as top:
        small, large = (with_rows(Path(top, str(rows)), rows) for rows in (1, ROWS))
        times = [(call_ms(small), call_ms(large)) for _ in range(RUNS)]
    floor, figure = (median(column) for column in zip(*times, strict=True))
    missed = figure > MOST * floor
    cells = [
        f"A call under a budget, with {ROWS:,} rows in the ledger",
        f"{figure:.1f} ms; {floor:.1f} ms with a new ledger",
        f"{figure / floor:.2f}x",
        f"{MOST}x{' MISSED' if missed else ''}",
    ]
    print(f"| {' | '.join(cells)} |")
    return int(missed)


sys.exit(main())
