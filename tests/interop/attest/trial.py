"""trial.py GDD: a team signs with real SSH keys, and the jobs that gdd writes judge its requests."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import scratch

PASSPHRASE = "made up for this trial"
APPROVER = (
    """cat > /dev/null; echo '{"findings": [], "summary": "It is sound.", "verdict": "approved"}'"""
)
TOOLS = "ssh-keygen", "ssh-add", "sh", "cat", "mktemp", "base64", "false"


class Member(scratch.Project):
    """One machine, with a key of its own and a clone of the remote."""

    def __init__(self, top: Path, gdd: str, remote: Path, kind: str, passphrase: str = "") -> None:
        super().__init__(top, gdd)
        for name in TOOLS:
            (top / "bin" / name).symlink_to(scratch.program(name))
        (top / "bin/gdd").symlink_to(gdd)
        self.define_peers(approver={"kind": "command", "command": ["sh", "-c", APPROVER]})
        self.key = top / "home/key"
        self.does("ssh-keygen", "-qt", kind, "-N", passphrase, "-f", str(self.key))
        self.git("config", "user.signingKey", "~/key")
        self.git("config", "user.email", f"{top.name}@example.invalid")
        self.git("remote", "add", "origin", remote.as_uri())

    def does(self, *command: str, status: int = 0, **variables: str) -> str:
        """Runs a program with no terminal, and returns all that it printed."""
        done = subprocess.run(
            command,
            cwd=self.root,
            env=self.environment | variables,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            timeout=scratch.HUNG,
            check=False,
        )
        assert done.returncode == status, done
        return done.stdout

    def on_terminal(self, *command: str, shows: str | None = None) -> str:
        """Runs a program on a terminal, and types the passphrase if it is asked for."""
        pid, terminal = pty.fork()
        if pid == 0:
            os.chdir(self.root)
            os.execvpe(command[0], command, self.environment)
        said = ""
        try:
            while shows is None or shows not in said:
                assert select.select([terminal], [], [], scratch.HUNG)[0], said
                said += os.read(terminal, 4096).decode()
                if said.rstrip().endswith(":") and "passphrase" in said.splitlines()[-1]:
                    os.write(terminal, f"{PASSPHRASE}\n".encode())
        except OSError:
            pass  # The program has ended.
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
            os.close(terminal)
        return said

    def branch(self, name: str) -> None:
        self.git("fetch", "-q", "origin")
        self.git("checkout", "-q", "--no-track", "-B", name, "origin/main")

    def approved_line(self, line: int, text: str) -> str:
        lines = (self.root / "tide.txt").read_text().splitlines(keepends=True)
        lines[line] = f"{text}\n"
        self.write("tide.txt", "".join(lines))
        self.commit()
        return str(self.json("review HEAD --by approver")["review_id"])

    def push(self, *refspecs: str, remote: str = "origin") -> str:
        return self.does("git", "push", "-qf", remote, *refspecs)

    @contextmanager
    def agent(self) -> Iterator[None]:
        socket = self.top / "agent"
        command = [scratch.program("ssh-agent"), "-D", "-a", str(socket)]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE) as agent:
            try:
                assert agent.stdout and agent.stdout.readline()
                self.environment["SSH_AUTH_SOCK"] = str(socket)
                yield
            finally:
                self.environment.pop("SSH_AUTH_SOCK")
                agent.terminate()


class Runner:
    """Runs a job's script as a forge would. Its `cargo` does nothing, as gdd is installed."""

    def __init__(self, machine: Member, remote: Path, jobs: list[str]) -> None:
        self.machine, self.remote, self.jobs = machine, remote, jobs
        (machine.top / "bin/cargo").symlink_to(scratch.program("true"))

    def judge(self, author: Member, status: int, fork: Path | None = None, **given: str) -> str:
        author.git("push", "-qf", "--no-verify", "origin", "HEAD:refs/pull/1/head")
        head = author.git("rev-parse", "HEAD").decode().strip()
        url, source = self.remote.as_uri(), (fork or self.remote).as_uri()
        server, request = "https://forge.invalid", "refs/pull/1/head"
        actions = {"SERVER": server, "LOGIN": "made:up", "URL": url, "FORK": source}
        actions |= {"DEFAULT": "main", "BASE": "main", "REQUEST": request, "HEAD_SHA": head}
        gitlab = {"CI_SERVER_URL": server, "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_SHA": head}
        gitlab |= {
            "CI_MERGE_REQUEST_PROJECT_URL": url.removesuffix(".git"),
            "CI_MERGE_REQUEST_SOURCE_PROJECT_URL": source.removesuffix(".git"),
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "CI_MERGE_REQUEST_REF_PATH": request,
        }
        said = ""
        for job, variables in zip(self.jobs, [actions, gitlab], strict=True):
            script = textwrap.dedent(re.split(r"\|\n|# gdd:end", job)[1])
            variables |= {"GDD_SOURCE": "unused"} | given
            said = self.machine.does("sh", "-ec", script, status=status, **variables)
        return said


def every_form_of_key_signs(member: Member, runner: Runner) -> None:
    member.branch("locked")
    member.approved_line(1, "with no terminal")
    assert "ssh-add" in member.push("locked"), "a locked key warns, and stops no push"
    assert "no signed records" in runner.judge(member, 1)
    said = member.on_terminal("git", "push", "origin", "locked:typed", shows="[new branch]")
    assert "Signed 1 approval" in said, said
    runner.judge(member, 0)

    # An agent's shell has the user's terminal, but nobody there reads what it prints.
    member.approved_line(2, "in an agent's shell")
    said = member.on_terminal("sh", "-c", "gdd attest 2>&1 | cat")
    assert "could not sign" in said and "Enter passphrase" not in said, said

    askpass = member.write("../askpass", f"#!/bin/sh\necho '{PASSPHRASE}'\n")
    askpass.chmod(0o755)
    with member.agent():
        asking = {"SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"}
        member.does("ssh-add", str(member.key), status=0, **asking)
        member.key.unlink()
        public = member.key.with_suffix(".pub")
        for line, form in enumerate([str(public), f"key::{public.read_text().strip()}"], 3):
            member.git("config", "user.signingKey", form)
            member.approved_line(line, "through the agent")
            assert "Signed" in member.push("locked")
            runner.judge(member, 0)


def records_outlast_a_rebase_and_not_a_withdrawal(member: Member, runner: Runner) -> None:
    member.key.with_suffix(".pub").unlink()
    member.branch("topic")
    review = member.approved_line(10, "mine")
    member.push("topic")
    member.branch("main")
    member.approved_line(30, "theirs")
    member.push("main")
    member.git("rebase", "-q", "main", "topic")
    runner.judge(member, 0)
    member.json(f"reviews withdraw {review}")
    assert member.json("attest --push")["revocations"] == 1
    assert "was revoked" in runner.judge(member, 1)


def a_forks_records_count(member: Member, runner: Runner, fork: Path) -> None:
    member.git("init", "-q", "--bare", str(fork))
    member.branch("forked")
    member.approved_line(20, "from a fork")
    member.push("forked", remote=fork.as_uri())
    runner.judge(member, 1)
    runner.judge(member, 0, fork)


def only_a_listed_keys_own_signature_counts(member: Member, other: Member, runner: Runner) -> None:
    other.branch("stranger")
    other.approved_line(15, "from a stranger")
    signed = other.json("attest --push")
    assert f"{signed['ref']} is signed with no key" in runner.judge(other, 1)

    # The stranger's records under a member's signature, and under that member's signed commit.
    own = member.json("attest --push")
    member.git("fetch", "-q", "origin", signed["ref"])
    tree = f"{signed['commit']}^{{tree}}"
    rest = member.git("cat-file", "commit", own["commit"]).decode().split("\n", 1)[1]
    text = member.write("../commit", f"tree {member.git('rev-parse', tree).decode()}{rest}")
    sign = ["-c", "gpg.format=ssh", "commit-tree", "-S", "-m", "gdd records, format 1", tree]
    for command, fault in [
        (["hash-object", "-wt", "commit", str(text)], "was forged or altered"),
        (sign, "is not a signed commit of records"),
    ]:
        member.push(f"{member.git(*command).decode().strip()}:{own['ref']}")
        assert f"{own['ref']} {fault}" in runner.judge(other, 1)


def main(top: Path, gdd: str) -> None:
    remote = top / "remote.git"
    first = Member(top / "first", gdd, remote, "rsa")
    second = Member(top / "second", gdd, remote, "ed25519", PASSPHRASE)
    stranger = Member(top / "stranger", gdd, remote, "ecdsa")
    first.git("init", "-q", "--bare", "-b", "main", str(remote))
    first.write("tide.txt", "".join(f"line {number}\n" for number in range(40)))
    for member, forge in (first, "github"), (second, "gitlab"):
        if member is second:
            member.branch("main")
        member.json(f"init --team --forge {forge} --yes")
        member.commit()
        member.push("HEAD:refs/heads/main")
    doctor = json.loads(second.run("doctor --json").stdout)
    assert "your key is listed" in str(doctor), doctor

    jobs = ".github/workflows/gdd.yml", ".gitlab/gdd.yml"
    machine = Member(top / "runner", gdd, remote, "ed25519")
    runner = Runner(machine, remote, [(second.root / job).read_text() for job in jobs])
    assert "Set GDD_SOURCE" in runner.judge(second, 1, GDD_SOURCE="")

    every_form_of_key_signs(second, runner)
    records_outlast_a_rebase_and_not_a_withdrawal(first, runner)
    a_forks_records_count(first, runner, top / "fork.git")
    only_a_listed_keys_own_signature_counts(first, stranger, runner)
    print("attest: ok")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1])
