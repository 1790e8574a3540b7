"""storage.py GDD [REPOSITORY]: the database's size for each review of a real history.

It reviews and approves each of the repository's last 200 commits on its first-parent line, oldest
first, and reads each back. The repository, by default gdd's own, is only read. Run it with
tests/interop/tools on PYTHONPATH. Exits 1 if the target is missed.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import scratch

COMMITS = 200
MOST_KB = 20


def review_history(project: scratch.Project, repository: Path) -> list[str]:
    """Returns the ids of the reviews. A commit that changes nothing, or has no parent, gets none."""
    project.git(
        "-c", "safe.directory=*", "fetch", "-q", "--update-shallow", str(repository), "HEAD"
    )
    project.git("update-ref", "HEAD", "FETCH_HEAD")
    listed = project.git("rev-list", "--first-parent", "--min-parents=1", f"-{COMMITS}", "HEAD")
    reviews = []
    for commit in reversed(listed.decode().split()):
        if not project.git("diff-tree", "-r", f"{commit}^", commit):
            continue
        proposed = project.run(f"review {commit} --by human --wait 0 --json")
        assert proposed.returncode in (0, 3), proposed
        # The very same change may have been approved before.
        if proposed.returncode == 3:
            reviews.append(json.loads(proposed.stdout)["review_id"])
            project.json(f"reviews approve {reviews[-1]}")
    return reviews


def main(gdd: str, repository: str = str(Path(__file__).parents[2])) -> int:
    with tempfile.TemporaryDirectory() as top:
        project = scratch.Project(Path(top), str(Path(gdd).resolve()))
        project.write("../home/.config/gdd/config.json", '{"trust_script_verdicts": true}')
        reviews = review_history(project, Path(repository).resolve())
        for review in reviews:
            assert project.json(f"reviews show {review}")["diff"]
        database = project.root / scratch.DATABASE
        with closing(sqlite3.connect(database)) as db:
            (files,) = db.execute("SELECT count(*) FROM steps").fetchone()
        each = database.stat().st_size / 1000 / len(reviews)
        pruned = project.json("reviews prune --before 0s")
    figure = (
        f"{len(reviews)} reviews of {files / len(reviews):.1f} files each; "
        f"{pruned['bytes_after'] / 1000 / len(reviews):.1f} KB after pruning {len(pruned['reviews'])}"
    )
    missed = "" if each <= MOST_KB else " MISSED"
    print(f"| Database, for each review | {figure} | {each:.1f} KB | {MOST_KB} KB{missed} |")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
