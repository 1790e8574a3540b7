#!/usr/bin/env python3
"""Make each call of an answers file, and compare: objects as subsets, averages to within 0.1.

Usage: expected_answers.py URL ANSWERS.json
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from mcp_client import McpClient


def differences(got: object, want: object, where: str) -> Iterator[str]:
    if isinstance(want, dict) and isinstance(got, dict):
        for key, value in want.items():
            yield from differences(got.get(key, "(absent)"), value, f"{where}.{key}")
    elif isinstance(want, list) and isinstance(got, list) and len(got) == len(want):
        for index, (item, wanted) in enumerate(zip(got, want, strict=True)):
            yield from differences(item, wanted, f"{where}[{index}]")
    elif ".avg_" in where and isinstance(want, float) and isinstance(got, float):
        if round(abs(got - want), 6) > 0.1:
            yield f"{where}: wanted about {want}, got {got}"
    elif got != want or isinstance(got, bool) != isinstance(want, bool):
        yield f"{where}: wanted {want!r:.200}, got {got!r:.200}"


def main() -> int:
    url, answers = sys.argv[1:]
    calls = json.loads(Path(answers).read_text(encoding="utf-8"))["calls"]
    failed = 0
    with McpClient(url) as client:
        for call in calls:
            got = client.call(call["tool"], **call["arguments"])
            found = list(differences(got, call["result"], f"{call['tool']}{call['arguments']}"))
            failed += bool(found)
            for line in found:
                print(f"FAIL  {line}")
    print(f"{len(calls) - failed} passed, {failed} failed")
    return 1 if failed or not calls else 0


if __name__ == "__main__":
    sys.exit(main())
