"""github_trial.py GDD GH: every kind of call that gdd makes to GitHub's REST API."""

import json
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from scratch import HUNG, first_line, program
from scripted_clone import APPROVAL, FAULTY, FIXED, OBJECTION, START, Clone


def call(method: str, url: str, body: Any = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    headers = {"Authorization": "Bearer made-up-login"}
    request = urllib.request.Request(url, data, headers, method=method)
    try:
        return json.load(urllib.request.urlopen(request, timeout=HUNG))
    except urllib.error.HTTPError as refusal:
        return json.load(refusal)


def trial(top: Path, site: str) -> None:
    gdd, gh = sys.argv[1:]
    clone = Clone(top, gdd, f"{site}/tides/tables.git")
    clone.git("init", "-q", "--bare", "../origin")
    clone.git("config", f"url.{top}/origin.insteadOf", f"{site}/tides/tables.git")
    (top / "bin/gh").symlink_to(gh)
    login = {site.removeprefix("http://"): {"user": "reviewer", "oauth_token": "made-up-login"}}
    clone.write("../home/.config/gh/hosts.yml", json.dumps(login))
    # `gh` would offer this to any host, in place of its login.
    clone.environment["GH_ENTERPRISE_TOKEN"] = "made-up-token-for-another-host"
    review = f"review --pr {site}/tides/tables/pull/7 --by judge --post"

    base = clone.push("main", {"mean.py": START})
    faulty = clone.push("mean", {"mean.py": FAULTY})
    call("PUT", f"{site}/trial", {"base": base, "head": faulty})
    clone.script(OBJECTION)
    review_id = clone.json(review, status=1)["review_id"]
    clone.json(review, status=1)
    clone.as_person("reviews", "request-changes", review_id, "-m", "I agree.")
    clone.json(review, status=1)

    fixed = clone.push("mean", {"mean.py": FIXED})
    call("PUT", f"{site}/trial", {"head": fixed})
    clone.json(f"{review} --wait 0", status=3)
    clone.script(APPROVAL)
    clone.json(review)
    clone.as_person("reviews", "request-changes", review_id, "-m", "Wait.")
    clone.as_person("reviews", "approve", review_id)
    clone.json(review)

    seen = call("GET", f"{site}/trial")
    assert seen["faults"] == [], seen["faults"]
    events = [review["event"] for review in seen["reviews"]]
    assert events == ["COMMENT", "REQUEST_CHANGES", "COMMENT", "APPROVE"], events
    places = [(found.get("start_line"), found["line"], found["side"]) for found in seen["comments"]]
    assert places == [(12, 13, "RIGHT"), (None, 12, "LEFT"), (None, 11, "RIGHT")], places
    statuses = [[faulty, "failure"]] * 3 + [[fixed, "pending"]] + [[fixed, "success"]] * 2
    assert seen["statuses"] == statuses, seen["statuses"]

    # The stand-in does refuse what the description does not allow.
    reviews = f"{site}/api/v3/repos/tides/tables/pulls/7/reviews"
    call("POST", reviews, {"event": "APPROVED"})
    call("POST", reviews, {"comments": [{"path": "a", "body": "b", "new_position": 1}]})
    call("GET", f"{reviews}?limit=50")
    assert len(call("GET", f"{site}/trial")["faults"]) == 3
    calls = seen["calls"]
    print(f"ok: {len(calls)} calls to {len(set(calls))} operations fit GitHub's description")


with (
    tempfile.TemporaryDirectory() as scratch,
    subprocess.Popen(
        [program("node"), "stand_in.js"], env={}, stdout=subprocess.PIPE, text=True
    ) as stand_in,
):
    try:
        trial(Path(scratch), first_line(stand_in))
    finally:
        stand_in.terminate()
