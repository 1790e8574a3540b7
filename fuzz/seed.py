"""Writes each target's first inputs and its dictionary, from the strings in tests and parsers."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

FUZZ = Path(__file__).parent
CRATES = FUZZ.parent / "crates"
# Rust's raw strings and plain strings; comments and `'"'` are matched so as to be passed over.
LITERAL = re.compile(r'//[^\n]*|\'\\?"\'|r#"(.*?)"#|"((?:[^"\\]|\\.)*)"', re.DOTALL)
ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|x(\w\w)|\n\s*|(.))")


def unescape(found: re.Match[str]) -> str:
    if digits := found[1] or found[2]:
        return chr(int(digits, 16))
    return {"n": "\n", "r": "\r", "t": "\t", "0": "\0"}.get(found[3], found[3] or "")


def strings(*patterns: str) -> Iterator[str]:
    for path in (path for pattern in patterns for path in CRATES.glob(pattern)):
        for raw, plain in LITERAL.findall(path.read_text()):
            if raw or plain:
                yield raw or ESCAPE.sub(unescape, plain)


def diffs() -> Iterator[str]:
    """Each diff, after a file that it fits."""
    for text in strings("diff/tests/diff/*.rs"):
        hunks = text.partition("@@")[2].splitlines(keepends=True)[1:]
        labels = "--- a/f\n+++ b/f\n" if text.startswith("@@") else ""
        for side in " -", " +":
            content = "".join(line[1:] for line in hunks if line[0] in side)
            yield f"{content}\f{labels}{text}"


def verdicts() -> Iterator[str]:
    texts = list(strings("reviewer/src/reply/tests.rs"))
    approval = next(text for text in texts if '"approved"' in text)
    return (text.replace("{YES}", approval).replace("{object}", approval) for text in texts)


def cards() -> Iterator[str]:
    for case in CRATES.glob("peer-cards/tests/fixtures/merge/*"):
        yield "\f".join((case / name).read_bytes().decode() for name in ("card.md", "reply.md"))


def rows() -> Iterator[str]:
    lines = (CRATES / "event-chain/tests/fixtures/events.jsonl").read_bytes().decode().split("\n")
    yield from ("\n".join(lines[at : at + 3]) for at in range(len(lines)))
    yield from strings("event-chain/tests/chain/*.rs", "event-chain/src/scan.rs")


def records() -> Iterator[str]:
    yield (CRATES / "tandem/tests/fixtures/record-1.json").read_text()
    yield "tree 0\n\ngdd records, format 1\n\n-----BEGIN SSH SIGNATURE-----\n"


TARGETS = {
    "diff": (diffs(), "diff/src/*.rs"),
    "verdict": (verdicts(), "reviewer/src/reply/*.rs"),
    "seat": (strings("synod/src/parse/*.rs", "synod/tests/council/*.rs"), "synod/src/parse/*.rs"),
    "card": (cards(), "peer-cards/src/merge/properties.rs"),
    "chain": (rows(), "event-chain/src/*.rs"),
    "record": (records(), "tandem/src/attest/record.rs"),
    "shell": (strings("tandem/src/gate/claude_hook/*.rs"), "tandem/src/gate/claude_hook/*.rs"),
    "forge": (strings("forge/src/*.rs"), "forge/src/*.rs"),
}

for target, (inputs, sources) in TARGETS.items():
    folder = FUZZ / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for seed in map(str.encode, inputs):
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    words = sorted({text.encode() for text in strings(sources) if 1 < len(text) <= 32})
    spelled = ("".join(f"\\x{byte:02x}" for byte in word) for word in words)
    folder.with_suffix(".dict").write_text("".join(f'"{word}"\n' for word in spelled))
