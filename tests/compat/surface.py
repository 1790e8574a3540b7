"""Lists what scripts and agents can rely on in a gdd binary, one fact to a line.

surface.py record GDD FAKE_PEER    prints the list
surface.py check GDD FAKE_PEER     fails if a line of a release's `surface.txt` is not in it
"""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scenario import Scenario
from scratch import Project
from stdio_client import connect

HERE = Path(__file__).resolve().parent
# How a flag may be written, by what follows it in the help.
VALUE_FORMS = {None: [""], " <": [" VALUE"], " [<": ["", " VALUE"]}


def command_line(project: Project, command: str = "") -> Iterator[str]:
    """Subcommands, flags and their listed values, and the positional arguments, from the help."""
    done = project.run(f"{command} -h")
    assert done.returncode == 0, done
    name = f"gdd {command}".strip()
    yield f"command {name}"
    for section in done.stdout.split("\n\n"):
        heading, _, body = section.partition(":\n")
        entries = [" ".join(entry.split()) for entry in re.split(r"\n(?= {2,6}\S)", body)]
        if "commands" in heading.lower() and "\n" not in heading:
            for subcommand in {entry.split()[0] for entry in entries} - {"help"}:
                yield from command_line(project, f"{command} {subcommand}".strip())
        for position, entry in enumerate(entries, 1):
            if heading == "Arguments":
                subjects = [f"argument {position}"]
            elif flags := re.match(r"(-\w)?(?:, )?(--[\w-]+)?( \[?<)?", entry):
                forms = VALUE_FORMS[flags[3]]
                subjects = [flag + form for flag in flags.group(1, 2) if flag for form in forms]
            listed = re.search(r"\[possible values: (.*?)\]", entry)
            for subject in subjects:
                yield f"flag {name} {subject}"
                for value in listed[1].split(", ") if listed else []:
                    yield f"flag {name} {subject} = {value}"


def arguments(schema: dict[str, Any], prefix: str) -> Iterator[str]:
    """An argument that was optional has a line for that, so that requiring it is caught."""
    for name, argument in schema.get("properties", {}).items():
        yield f"{prefix}{name}: {argument.get('type')}"
        if name not in schema.get("required", []):
            yield f"{prefix}{name} is optional"
        yield from arguments(argument.get("items", {}), f"{prefix}{name}[].")


def tools(project: Project) -> Iterator[str]:
    for role in "any", "proposer", "reviewer":
        with connect(project, "" if role == "any" else f"--role {role}") as client:
            for tool in client.request("tools/list", {})["tools"]:
                yield f"tool {tool['name']} for {role}"
                yield from arguments(tool["inputSchema"], f"argument {tool['name']} ")


def key_paths(value: Any, path: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, child in value.items():
            yield f"{path}.{key}"
            yield from key_paths(child, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from key_paths(child, f"{path}[]")


def surface(gdd: str, fake_peer: str) -> set[str]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Project(Path(scratch), str(Path(gdd).resolve()))
        facts = {*command_line(project), *tools(project)}
        for source, answer in Scenario(project, Path(fake_peer).resolve()).play():
            facts |= {f"key {source} {path}" for path in key_paths(answer)}
        return facts


def check(today: set[str]) -> None:
    for recorded in sorted(HERE.glob("*/surface.txt")):
        released, release = recorded.read_text().splitlines(), recorded.parent.name
        if gone := [fact for fact in released if fact not in today]:
            sys.exit("\n".join([*gone, f"FAILED: {release} had the above, which must come back"]))
        print(f"ok: gdd keeps the {len(released)} commands, flags, tools and keys of {release}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["record", gdd_program, peer_program]:
            print("\n".join(sorted(surface(gdd_program, peer_program))))
        case ["check", gdd_program, peer_program]:
            check(surface(gdd_program, peer_program))
        case _:
            sys.exit(__doc__)
