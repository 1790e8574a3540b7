"""hot.py GDD: rewrites crates/cli/hot-functions.txt from what the short commands run.

Needs valgrind, nm, and a release build that has its symbols:

    cargo build --release --config profile.release.strip=false
    PYTHONPATH=tests/interop/tools python3 tests/bench/hot.py target/release/gdd
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from scratch import program
from speed import SHORT_COMMANDS, Project

LIST = Path(__file__).parents[2] / "crates/cli/hot-functions.txt"
HEAD = """\
# The functions that short commands run, for build.rs. Written by tests/bench/hot.py.
# A name that is out of date costs only speed.
"""


def defined(gdd: str) -> set[str]:
    """Callgrind cannot tell whose a function is once it has been gathered."""
    listing = subprocess.check_output([program("nm"), "--defined-only", gdd], text=True)
    return set(re.findall(r" [tT] (\S+)", listing))


def pattern(name: str) -> str:
    """The name without the hashes and suffixes that differ from build to build."""
    if name.startswith("_ZN"):
        return re.sub(r"17h[0-9a-f]{16}E.*", "17h*", name)
    if name.startswith("_R"):
        return re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", re.sub(r"\..*", "*", name))
    return re.sub(r"\..*", ".*", name)


def main() -> None:
    gdd, called = str(Path(sys.argv[1]).resolve()), set[str]()
    with tempfile.TemporaryDirectory() as top:
        project, profile = Project(Path(top), gdd), Path(top) / "profile"
        project.stage_an_approved_file()
        options = ["--demangle=no", "--compress-strings=no", f"--callgrind-out-file={profile}"]
        project.gdd = [program("valgrind"), "--tool=callgrind", *options, gdd]
        for command in SHORT_COMMANDS:
            done = project.run(command)
            assert done.returncode == 0, done
            called.update(re.findall(r"^fn=([\w$.]+)", profile.read_text(), re.MULTILINE))
    patterns = set(map(pattern, called & defined(gdd)))
    if not any("gdd_tandem" in it for it in patterns):
        sys.exit(f"valgrind found no names in {gdd}; build it as the top of this file says")
    LIST.write_text(HEAD + "".join(f"{it}\n" for it in sorted(patterns)))


if __name__ == "__main__":
    main()
