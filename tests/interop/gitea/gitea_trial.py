"""gitea_trial.py GDD GITEA: one pull request, from its first review to the attested gate."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from gitea_server import SITE, call, running, until
from scratch import program
from scripted_clone import APPROVAL, FAULTY, FIXED, OBJECTION, START, SUGGESTION, Clone

REPOSITORY = "/repos/author/tables"
REQUEST = f"{REPOSITORY}/pulls/1"
REVIEW = "review --pr 1 --by judge --post"
# The reviewer's token has only the scopes that the manual asks for.
USERS = {"author": "all", "bystander": "all", "reviewer": "read:user,write:repository"}


class Team:
    """A private repository, whose `main` trusts the reviewer's key, with a faulty request open."""

    def __init__(self, top: Path, tokens: dict[str, str]) -> None:
        self.top, self.tokens = top, tokens
        self.api("/user/repos", {"name": "tables", "private": True, "default_branch": "main"})
        for user in "reviewer", "bystander":
            self.api(f"{REPOSITORY}/collaborators/{user}", {"permission": "write"}, "PUT")
        self.key = top / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        signers = f"reviewer@example.invalid {(top / 'key.pub').read_text()}"
        self.author = self.clone("author", "author")
        self.author.push("main", {"mean.py": START, ".planning/allowed_signers": signers})
        self.author.push("mean", {"mean.py": FAULTY})
        until(lambda: self.api(f"{REPOSITORY}/branches/mean"))
        self.api(f"{REPOSITORY}/pulls", {"title": "Take the mean", "head": "mean", "base": "main"})

    def api(self, path: str, body: Any = None, method: str | None = None) -> Any:
        return call(self.tokens["author"], path, body, method)

    def clone(self, name: str, user: str) -> Clone:
        url = SITE.replace("//", f"//{user}:{self.tokens[user]}@") + "/author/tables.git"
        clone = Clone(self.top / name, sys.argv[1], url)
        clone.environment |= {"GITEA_INSTANCE_URL": SITE, "GITEA_TOKEN": self.tokens[user]}
        (clone.top / "bin/ssh-keygen").symlink_to(program("ssh-keygen"))
        return clone

    def push(self, text: str) -> str:
        head = self.author.push("mean", {"mean.py": text})
        until(
            lambda: self.author.git("ls-remote", "origin", "refs/pull/1/head").startswith(
                head.encode()
            )
        )
        until(lambda: self.api(REQUEST)["head"]["sha"] == head)
        return head

    def reviews(self) -> list[Any]:
        pages = (self.api(f"{REQUEST}/reviews?limit=2&page={page}") for page in itertools.count(1))
        return [review for page in itertools.takewhile(bool, pages) for review in page]

    def comments(self) -> list[Any]:
        lists = (self.api(f"{REQUEST}/reviews/{one['id']}/comments") for one in self.reviews())
        return sorted(itertools.chain(*lists), key=lambda comment: comment["id"])

    def status(self) -> str:
        [status] = self.api(f"{REPOSITORY}/commits/{self.author.head()}/status")["statuses"]
        assert status["context"] == "gdd/review/main", status
        return str(status["status"])

    def mentions_bystander(self) -> bool:
        found = call(self.tokens["bystander"], "/repos/issues/search?type=pulls&mentioned=true")
        return bool(found)


def findings_land_on_their_lines_once(team: Team, reviewer: Clone) -> None:
    reviewer.script(OBJECTION)
    reviewer.json(REVIEW, status=1)
    [review] = team.reviews()
    assert (review["state"], review["commit_id"]) == ("COMMENT", team.author.head()), review
    assert "This limit is never read." in review["body"], review
    comments = team.comments()
    lines = [comment["diff_hunk"].splitlines()[-1] for comment in comments]
    assert lines == ["+    total = sum(xs)", "-    return 0", " def mean(xs):"], lines
    assert f"````\n{SUGGESTION}\n````" in comments[0]["body"], comments[0]
    assert team.status() == "failure"

    assert "bystander" in comments[2]["body"] and not team.mentions_bystander()
    team.api(f"{REPOSITORY}/issues/1/comments", {"body": "This does reach @bystander"})
    until(team.mentions_bystander)

    reviewer.json(REVIEW, status=1)
    job = team.clone("job", "reviewer")
    job.script(OBJECTION)
    job.json(f"review --pr {SITE}/author/tables/pulls/1/files --by judge --post", status=1)
    assert (len(team.reviews()), len(team.comments())) == (1, 3)
    print("ok: the findings are on their lines, once, after three runs on two machines")


def a_fix_is_approved(team: Team, reviewer: Clone) -> None:
    team.push(FIXED)
    reviewer.script(APPROVAL)
    report = reviewer.json(REVIEW)
    assert (report["round"], team.status()) == (2, "success"), report

    reviewer.as_person(
        "reviews", "request-changes", report["review_id"], "-m", "Let me look first."
    )
    reviewer.json(REVIEW, status=1)
    assert team.status() == "failure"
    reviewer.as_person("reviews", "approve", report["review_id"])
    reviewer.json(REVIEW)
    reviewer.json(REVIEW)

    own = team.author.json("review --pr 1 --by human --wait 0", status=3)
    team.author.as_person("reviews", "approve", own["review_id"])
    team.author.json("review --pr 1 --post")
    states = [(review["user"]["login"], review["state"]) for review in team.reviews()]
    verdicts = ["COMMENT", "COMMENT", "REQUEST_CHANGES", "APPROVED"]
    assert states == [("reviewer", state) for state in verdicts] + [("author", "COMMENT")], states
    assert (len(team.comments()), team.status()) == (3, "success")
    print(
        "ok: the fix is approved, and only a person's verdicts on another's request are their own"
    )


def the_attested_gate_opens_only_for_what_was_approved(team: Team, reviewer: Clone) -> None:
    reviewer.git("config", "user.signingkey", str(team.key))
    reviewer.git("config", "gpg.format", "ssh")
    reviewer.json(f"attest origin/main...{team.author.head()} --push")

    gate = "gate --range origin/main...origin/mean --attested"
    fresh = team.clone("fresh", "author")
    fresh.check_out("main")
    fresh.git("fetch", "-q", "origin", "+refs/gdd/*:refs/gdd/*")
    assert fresh.json(gate)["open"]
    team.push(FIXED + "print('tampered')\n")
    fresh.git("fetch", "-q", "origin")
    assert [file["path"] for file in fresh.json(gate, status=1)["uncovered"]] == ["mean.py"]
    print("ok: a fresh clone's attested gate opens for the request, and shuts for a later commit")


with (
    tempfile.TemporaryDirectory() as scratch,
    tempfile.TemporaryDirectory() as home,
    running(sys.argv[2], Path(home), USERS) as tokens,
):
    team = Team(Path(scratch), tokens)
    reviewer = team.clone("reviewer", "reviewer")
    reviewer.git("fetch", "-q", "origin", "main")
    reviewer.git("checkout", "-q", "-B", "main", "origin/main")
    findings_land_on_their_lines_once(team, reviewer)
    a_fix_is_approved(team, reviewer)
    the_attested_gate_opens_only_for_what_was_approved(team, reviewer)
