"""Propose, approve and apply each case of diff_cases.py, and compare every file afterwards.

Usage: apply_cases.py GDD CASES_FOLDER
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

Files = dict[str, dict[str, str]]


class Wrong(Exception):
    """gdd did not do what the case requires."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Wrong(f"{what}: got {found!r}, wanted {wanted!r}")


def files(top: Path) -> Files:
    """Each file's mode and hash, outside git's and gdd's own folders."""
    found: Files = {}
    for path in top.rglob("*"):
        name = path.relative_to(top)
        if name.parts[0] in (".git", ".planning", ".design"):
            continue
        if path.is_symlink():
            mode, data = "120000", os.fsencode(os.readlink(path))
        elif path.is_file():
            mode, data = "100755" if path.stat().st_mode & 0o100 else "100644", path.read_bytes()
        else:
            continue
        found[str(name)] = {"mode": mode, "sha256": hashlib.sha256(data).hexdigest()}
    return found


def try_case(gdd: str, cases: Path, case: dict[str, Any]) -> str:
    scratch = cases / "runs" / case["name"]
    repo = shutil.copytree(cases / "repo", scratch / "repo", symlinks=True)
    # An empty PATH: a supplied diff is checked and applied without git.
    environment = {"HOME": str(scratch / "home"), "PATH": str(scratch / "bin")}

    def run(status: int, *arguments: str) -> subprocess.CompletedProcess[str]:
        done = subprocess.run(
            [gdd, *arguments, "--json"],
            cwd=repo,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )
        expect(f"gdd {' '.join(arguments)} ({done.stderr.strip()})", done.returncode, status)
        return done

    propose = ["review", "--diff", str(cases / case["patch"]), "--wait", "0"]
    before = files(repo)
    if case["must_refuse"]:
        said = run(2, *propose).stderr
        expect("the files", files(repo), before)
        strays = [scratch / "outside.txt", cases / "outside.txt", repo / ".git/extra.txt"]
        expect("files outside the tree", [path for path in strays if path.exists()], [])
        return "refused: " + said.strip().splitlines()[0]

    after = {path: state for path, state in (before | case["after"]).items() if state}
    # The second time, the change is already in the tree and must not be made again.
    for start in (before, after):
        proposed = run(3, *propose)
        review = json.loads(proposed.stdout)
        expect(
            "the listed files",
            sorted((file["path"], file["operation"]) for file in review["files"]),
            sorted((file["path"], file["operation"]) for file in case["files"]),
        )
        repaired = "repaired" in proposed.stderr
        if start is before:
            expect("a repair was announced", repaired, case["repairable"] or case["misapplied"])
        run(0, "reviews", "approve", review["review_id"])
        expect("the files before apply", files(repo), start)
        run(0, "reviews", "apply", review["review_id"])
        expect("the files after apply", files(repo), after)
    return "applied"


def main() -> None:
    gdd, cases = sys.argv[1], Path(sys.argv[2]).resolve()
    listed = json.loads((cases / "cases.json").read_text())
    passed = 0
    for case in listed:
        try:
            print(f"ok    {case['name']:24} {try_case(gdd, cases, case)}")
            passed += 1
        except Wrong as wrong:
            print(f"FAIL  {case['name']:24} {wrong}")
    print(f"{passed} of {len(listed)} cases passed")
    sys.exit(0 if listed and passed == len(listed) else 1)


if __name__ == "__main__":
    main()
