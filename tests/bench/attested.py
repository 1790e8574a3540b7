"""attested.py GDD: checking a 100-commit range against 10,000 signed records, and ten times as many.

The range's own records are written by `gdd attest`. The others are made up here, on earlier
versions of the same files, and are shared among five signers. Exits 1 if a target is missed.
"""

import hashlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import scratch
from follow import APPROVER
from speed import Project, Row, milliseconds, report

COMMITS, FILES, FILES_A_COMMIT, LINES, SIGNERS = 100, 50, 3, 200, 5
FEW, MANY = 10_000, 100_000
CHECK = "gate --range main...HEAD --attested"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def entries(record: str) -> list[str]:
    """Where a record is filed, as crates/tandem/src/attest/index.rs has it."""
    about = json.loads(record)["predicate"]
    file = about["files"][0]
    keys = [f"review\0{review['id']}" for review in about["reviews"]]
    for end, side in ("from", "before"), ("to", "after"):
        keys.append(f"{end}\0{file['path']}\0{file[side]['sha256']}")
    return [f"{key[:2]}/{key[2:4]}/{key[4:32]}.{digest(record)[:32]}" for key in map(digest, keys)]


class Team(Project):
    def __init__(self, top: Path, gdd: str) -> None:
        super().__init__(top, gdd)
        (self.top / "bin/ssh-keygen").symlink_to(scratch.program("ssh-keygen"))
        approver = [scratch.program("sh"), "-c", APPROVER.format(cat=scratch.program("cat"))]
        self.define_peers(approver={"kind": "command", "command": approver})
        self.keys = [self.top / f"key{number}" for number in range(SIGNERS)]
        for key in self.keys:
            self.pipe("", "ssh-keygen", "-qt", "ed25519", "-N", "", "-f", str(key))
        allowed = (f"{key.name} {key.with_suffix('.pub').read_text()}" for key in self.keys)
        self.write(".planning/allowed_signers", "".join(allowed))
        self.git("config", "gdd.signingKey", str(self.keys[0]))
        self.git("config", "gc.auto", "0")
        for number in range(FILES):
            self.write(f"src/{number}.txt", "".join(f"{number} {at}\n" for at in range(LINES)))
        self.commit()
        self.git("branch", "-M", "main")
        self.git("checkout", "-qb", "topic")
        for number in range(COMMITS):
            for offset in range(FILES_A_COMMIT):
                self.edit((number * FILES_A_COMMIT + offset) % FILES, number)
            self.commit()
            review = self.json("review HEAD --by approver")["review_id"]
            self.json(f"reviews close {review}")
        signed = self.json("attest main...HEAD")
        self.count: int = signed["approvals"]
        self.refs = [signed["ref"], *(f"refs/gdd/signers/{key.name}" for key in self.keys[1:])]
        filed = self.git("ls-tree", "-r", "--name-only", signed["ref"]).decode().split()
        self.sample = self.git("show", f"{signed['ref']}:{filed[0]}").decode()
        assert filed[0] in entries(self.sample), "the records' layout has changed"

    def pipe(self, text: str, *command: str) -> str:
        return subprocess.check_output(
            command, input=text, text=True, cwd=self.root, env=self.environment
        )

    def edit(self, number: int, line: int) -> None:
        path = self.root / f"src/{number}.txt"
        lines = path.read_text().splitlines(keepends=True)
        lines[line] = f"changed {number} {line}\n"
        path.write_text("".join(lines))

    def made_up(self, number: int) -> str:
        statement: Any = json.loads(self.sample)
        path = f"src/{number % FILES}.txt"
        before, after = digest(str(number)), digest(str(number + FILES))
        file, reviews = statement["predicate"]["files"][0], statement["predicate"]["reviews"]
        file["path"], file["before"]["sha256"], file["after"]["sha256"] = path, before, after
        reviews[:] = [reviews[0] | {"id": f"review {number // FILES_A_COMMIT}", "path": path}]
        statement["subject"] = [{"name": path, "digest": {"sha256": after}}]
        return json.dumps(statement) + "\n"

    def grow_to(self, count: int) -> None:
        for first, (key, ref) in enumerate(zip(self.keys, self.refs, strict=True), self.count):
            records = [self.made_up(number) for number in range(first, count, SIGNERS)]
            stream, files = [], []
            for mark, record in enumerate(records, 1):
                stream.append(f"blob\nmark :{mark}\ndata {len(record)}\n{record}")
                files += [f"M 100644 :{mark} {entry}\n" for entry in entries(record)]
            stream.append(f"commit {ref}\ncommitter Test <> 0 +0000\ndata 0\n")
            stream.append(self.git("for-each-ref", "--format=from %(objectname)", ref).decode())
            self.pipe("".join(stream + files), "git", "fast-import", "--quiet")
            text = self.git("cat-file", "commit", ref).decode() + "gdd records, format 1\n\n"
            text += self.pipe(text, "ssh-keygen", "-qY", "sign", "-n", "gdd-attest", "-f", str(key))
            commit = self.pipe(text, "git", "hash-object", "-wt", "commit", "--stdin")
            self.git("update-ref", ref, commit.strip())
        self.count = count
        self.git("repack", "-adq")  # A clone has one pack.

    def check_ms(self) -> float:
        decision = self.json(CHECK)
        assert decision["file_count"] == FILES and not decision["warnings"], decision
        return median(milliseconds(self.json, CHECK) for _ in range(5))


def rows(top: Path, gdd: str) -> Iterator[Row]:
    team = Team(top, gdd)
    team.grow_to(FEW)
    few = team.check_ms()
    name = f"The attested gate, {COMMITS} commits and {FEW:,} records"
    yield Row(name, f"{FILES} files, {SIGNERS} signers", few / 1000, 1, " s")
    team.grow_to(MANY)
    many = team.check_ms()
    figure = f"{many:.0f} ms; with {FEW:,}, {few:.0f} ms"
    yield Row(f"The same with {MANY:,} records", figure, many / few, 2, "×")


def main() -> int:
    gdd = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory(dir=Path(gdd).parent) as top:
        return report(rows(Path(top), gdd))


if __name__ == "__main__":
    sys.exit(main())
