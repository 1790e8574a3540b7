"""speed.py GDD FLOOR [STAGE...]: each figure beside its floor and its target, from one run.

Exits 1 if a target is missed.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import broker_load as load
import scratch
from mcp_client import McpClient
from scratch import DATABASE

REPOSITORY_SIZES = 10_000, 100_000
# A peer that notes when it was started, takes as long as it is told to, and approves.
SLEEPER = """{date} +%s.%N >> "$1"; {cat} > /dev/null; {sleep} "$2"
echo '{{"findings": [], "summary": "It does what it says.", "verdict": "approved"}}'
"""


@dataclass
class Row:
    name: str
    figure: str
    value: float
    most: float
    unit: str

    def __str__(self) -> str:
        missed = "" if self.value <= self.most else " MISSED"
        cells = [
            self.name,
            self.figure,
            f"{self.value:.3g}{self.unit}",
            f"{self.most:g}{self.unit}",
        ]
        return f"| {' | '.join(cells)}{missed} |"


def report(rows: Iterable[Row]) -> int:
    """Prints each row as it is measured. Returns the exit status: 1 if a target is missed."""
    missed = False
    for row in rows:
        print(row, flush=True)
        missed |= row.value > row.most
    return int(missed)


@dataclass
class Server:
    url: str
    pid: int


class Project(scratch.Project):
    def __init__(self, top: Path, gdd: str) -> None:
        super().__init__(Path(tempfile.mkdtemp(dir=top)), gdd)
        self.gdd = [gdd]

    @contextmanager
    def serving(self, *command: str) -> Iterator[Server]:
        with subprocess.Popen(
            command or [*self.gdd, "serve", "--port", "0"],
            cwd=self.root,
            env=self.environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                yield Server(scratch.first_line(process) + "/mcp", process.pid)
            finally:
                process.terminate()

    def commit_files(self, count: int) -> None:
        for number in range(count):
            self.write(f"src/{number // 100}/{number}.txt", f"file {number}\n")
        self.git("config", "gc.auto", "0")
        self.commit()
        self.git("repack", "-adq")
        self.git("status")  # Files as new as the index are read again until it is refreshed.

    def review_by_sleeper(self, source: str, seconds: int) -> tuple[float, list[float]]:
        """The seconds that a review takes, and after how many of them each call began."""
        log = self.write("../calls", "")
        programs = {name: scratch.program(name) for name in ("date", "cat", "sleep")}
        script = SLEEPER.format(**programs)
        command = [scratch.program("sh"), "-c", script, "sleeper", str(log), str(seconds)]
        self.define_peers(sleeper={"kind": "command", "command": command, "context_tokens": 16_000})
        began = time.time()
        self.json(f"review {source} --by sleeper")
        return time.time() - began, [float(line) - began for line in log.read_text().split()]

    def cpu_ms(self, *command: str, status: int = 0) -> float:
        """The CPU time of a command and of the children that it waited for."""
        quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
        with chdir(self.root):
            pid = os.posix_spawn(command[0], command, self.environment, file_actions=quiet)
            _, ending, usage = os.wait4(pid, 0)
        assert os.waitstatus_to_exitcode(ending) == status, command
        return (usage.ru_utime + usage.ru_stime) * 1000


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - began) * 1000


def settled_cpu_ms(pid: int) -> float:
    """The server's CPU time once it is idle, so that work done after an answer counts too."""
    while True:
        before = load.server_cpu_seconds(pid)
        time.sleep(1.5)
        if load.server_cpu_seconds(pid) - before < 0.015:
            return load.server_cpu_seconds(pid) * 1000


def latency(new: Callable[[], Project], floor: str) -> Iterator[Row]:
    project = new()
    with project.serving() as gdd, project.serving(floor, "../floor.db") as bare:
        driver, cycles = load.Driver(bare.url), 1000
        call_cpu, cycle_cpu = [], []
        # In turns, so that a change in the machine's speed falls on both.
        for _ in range(5):
            before = settled_cpu_ms(bare.pid)
            for _ in range(4 * cycles):
                driver.call("insert")
            call_cpu.append((settled_cpu_ms(bare.pid) - before) / (4 * cycles))
            before = settled_cpu_ms(gdd.pid)
            load.cycle_worker(gdd.url, cycles, 60)
            cycle_cpu.append((settled_cpu_ms(gdd.pid) - before) / cycles)
        call, cycle = median(call_cpu), median(cycle_cpu)
        figure = f"{cycle:.2f} ms; a floor call {call:.2f} ms"
        yield Row("Server CPU for a cycle", figure, cycle / (4 * call), 2.5, "× four floor calls")

        options, wakes, trips = Namespace(url=gdd.url, seconds=30), [], []
        for _ in range(15):
            wakes.append(load.measure_wake(options, 1, 9, settle=0.15)["p50_ms"])
            trips += [milliseconds(driver.call, "insert") for _ in range(200)]
        wake, trip = median(wakes), median(trips)
        figure = f"{wake:.2f} ms; a floor round trip {trip:.2f} ms"
        yield Row("Verdict to waiter, median", figure, wake / trip, 8, "× a round trip")
        crowds = [load.measure_wake(options, 200, 1, settle=5)["p50_ms"] for _ in range(3)]
        yield Row("200 waiters, median", "", median(crowds), 60, " ms")


def fill(server: Server, stored: int) -> None:
    options = Namespace(
        url=server.url, stored=stored, fill_seconds=1200, reads=1, seconds=1, pid=None
    )
    if not load.measure_stored(options)["reached_target"]:
        sys.exit(f"could not store {stored} reviews in time")
    settled_cpu_ms(server.pid)


def read_ms(clients: list[McpClient], name: str, samples: int) -> list[float]:
    tool, arguments = load.READS[name]
    times = [[milliseconds(it.call_raw, tool, arguments) for it in clients] for _ in range(samples)]
    return [median(column) for column in zip(*times, strict=True)]


@contextmanager
def serving_copy(source: Project, copy: Project, script: str = "") -> Iterator[McpClient]:
    """A second server, over the database as it is now and after `script`."""
    (copy.root / DATABASE).parent.mkdir()
    with closing(sqlite3.connect(source.root / DATABASE)) as db:
        db.execute("VACUUM INTO ?", [str(copy.root / DATABASE)])
    with closing(sqlite3.connect(copy.root / DATABASE)) as db:
        db.executescript(script)
    with copy.serving() as server, McpClient(server.url) as client:
        settled_cpu_ms(server.pid)
        yield client


def stored(new: Callable[[], Project], _floor: str) -> Iterator[Row]:
    full = new()
    with full.serving() as gdd, McpClient(gdd.url) as client:
        fill(gdd, 10_000)
        [stats] = read_ms([client], "stats", 50)
        yield Row("Statistics over 10,000 reviews", "", stats, 20, " ms")

        emptying = "DELETE FROM reviews WHERE status = 'closed'; VACUUM"
        with serving_copy(full, new(), emptying) as light:
            heavy, lean = read_ms([client, light], "list_pending", 300)
        figure = f"{heavy:.2f} ms; with the closed ones gone {lean:.2f} ms"
        yield Row("100 pending of 10,000 stored", figure, heavy / lean, 1.2, "×")

        # In turns with the smaller store, because the machine's speed drifts while this one fills.
        with serving_copy(full, new()) as smaller:
            fill(gdd, 100_000)
            many, few = read_ms([client, smaller], "stats", 50)
        figure = f"{many:.1f} ms; over 10,000 {few:.1f} ms"
        yield Row("Statistics over 100,000", figure, many / few, 10, "×")
        beside = cycles_beside(gdd, lambda: read_ms([client], "stats", 100))
        figure = f"{median(beside):.2f} ms"
        yield Row(
            "A write beside those statistics", figure, median(beside) / many, 0.25, "× their time"
        )


def cycles_beside(server: Server, work: Callable[[], object]) -> list[float]:
    """The time of each write that another client makes while `work` runs."""
    driver, thread = load.Driver(server.url), threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        driver.finish(driver.create())
    return [seconds * 1000 for times in driver.seconds.values() for seconds in times]


def large_diff(new: Callable[[], Project], _floor: str) -> Iterator[Row]:
    with new().serving() as gdd, McpClient(gdd.url) as client:
        arguments = {"intent": "Large", "agent_type": "a", "agent_role": "proposer", "phase": "1"}
        params = {
            "name": "create_review",
            "arguments": arguments | {"diff": load.new_file_diff(900_000)},
        }
        # Encoded beforehand, or this process would hold up its own other thread.
        body = json.dumps(
            {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        ).encode()
        assert len(body) > 30 << 20
        replies: list[bytes] = []
        slowest = max(cycles_beside(gdd, lambda: replies.append(client.post(body).body)))
        assert b'"pending"' in replies[0], replies[0][:300]
        figure = f"peak memory {load.server_memory(gdd.pid)['peak_rss_mib']:.0f} MiB"
        yield Row("Slowest write beside a 30 MiB diff", figure, slowest, 500, " ms")


def start_up(new: Callable[[], Project], _floor: str) -> Iterator[Row]:
    project, times = new(), []
    for _ in range(21):
        began = time.perf_counter()
        with project.serving() as gdd, McpClient(gdd.url) as client:
            client.call("list_reviews")
            times.append((time.perf_counter() - began) * 1000)
    yield Row("Start to first answer", "", median(times), 50, " ms")
    with project.serving() as gdd, McpClient(gdd.url) as client:
        client.list_tools()
        load.cycle_worker(gdd.url, 5, 10)
        time.sleep(3)
        yield Row("Idle memory", "", load.server_memory(gdd.pid)["rss_mib"], 30, " MiB")


def commands(new: Callable[[], Project], _floor: str) -> Iterator[Row]:
    git = scratch.program("git")
    for size in REPOSITORY_SIZES:
        project = new()
        project.write("../home/.config/gdd/config.json", '{"trust_script_verdicts": true}')
        project.commit_files(size)
        floors, reviews, gates = [], [], []
        for turn in range(11):
            project.write("src/0/0.txt", f"turn {turn}\n")
            floors.append(project.cpu_ms(git, "status") + project.cpu_ms(git, "diff", "HEAD"))
            reviews.append(project.cpu_ms(*project.gdd, "review", "--wait", "0", status=3))
            project.json(
                "reviews approve " + project.json("review --wait 0", status=3)["review_id"]
            )
            project.git("add", "src/0/0.txt")
            gates.append(project.cpu_ms(*project.gdd, "gate"))
            project.commit()
        floor = median(floors)
        for name, times in ("review", reviews), ("gate", gates):
            what, figure = f"CPU for `gdd {name}`, {size:,} files", f"git takes {floor:.0f} ms"
            yield Row(what, figure, median(times), round(4 * floor + 30), " ms")


def calls(new: Callable[[], Project], _floor: str) -> Iterator[Row]:
    def review(files: int) -> tuple[float, int]:
        project = new()
        for file in range(files):
            lines = (f"total_{file}_{line:03} = add(total, rate)\n" for line in range(450))
            project.write(f"part{file}/sums.py", "".join(lines))
        seconds, starts = project.review_by_sleeper("", 3)
        return seconds, len(starts)

    (one, clean_calls), (four, parts) = review(1), review(4)
    yield Row("A clean review", "", clean_calls, 1, " call")
    assert parts == 4, f"the change was shown in {parts} parts"
    figure = f"{four:.2f} s; a call sleeps 3 s, and a review in one part takes {one:.2f} s"
    yield Row("A change in 4 parts", figure, four / 3, 1.2, "× one call")


def snapshot(new: Callable[[], Project], _floor: str) -> Iterator[Row]:
    """What a large tree adds to a commit's review, before the peer starts and after it ends."""
    large, small, size = new(), new(), REPOSITORY_SIZES[0]
    large.commit_files(size)
    copy, index = large.top / "tmp/copy", large.top / "tmp/index"
    check_out = ["--work-tree", str(copy), "read-tree", "--reset", "-u", "HEAD"]

    def review_ms(project: Project, turn: int) -> tuple[float, float]:
        project.write("src/0/0.txt", f"turn {turn}\n")
        project.commit()
        whole, [start] = project.review_by_sleeper("HEAD", 0)
        return start * 1000, (whole - start) * 1000

    floors, makings, removals = [], [], []
    for turn in range(7):
        before, after = review_ms(large, turn)
        usual_before, usual_after = review_ms(small, turn)
        makings.append(before - usual_before)
        removals.append(after - usual_after)

        copy.mkdir()
        large.environment["GIT_INDEX_FILE"] = str(index)
        floors.append(milliseconds(large.git, *check_out))
        del large.environment["GIT_INDEX_FILE"]
        shutil.rmtree(copy)
        index.unlink()
    making, floor = median(makings), median(floors)
    figure = f"{making:.0f} ms, and {median(removals):.0f} ms to remove; git takes {floor:.0f} ms"
    yield Row(f"A snapshot of {size:,} files", figure, making / floor, 1.5, "× git's checkout")


def main() -> int:
    gdd, floor = (str(Path(it).resolve()) for it in sys.argv[1:3])
    every_stage = latency, stored, large_diff, start_up, commands, calls, snapshot
    stages = {stage.__name__: stage for stage in every_stage}
    print("| What | Measured | Result | At most |\n|---|---|---|---|")
    # Beside the binary, because the temporary folder may be in memory, where syncing is free.
    with tempfile.TemporaryDirectory(dir=Path(gdd).parent) as top:
        chosen = (stages[name] for name in sys.argv[3:] or stages)
        return max(report(stage(lambda: Project(Path(top), gdd), floor)) for stage in chosen)


if __name__ == "__main__":
    sys.exit(main())
